"""`repair_table` and `check_table`."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as arrow
from numpy.typing import NDArray
from pyarrow import types

from ontonet.checks import Bools, Floats, Ints, brief, thread_count
from ontonet.errors import InputError, located
from ontonet.ontology.graph import Ontology
from ontonet.projector import STATUS_NAMES
from ontonet.scenes.solve import effort_of
from ontonet.tables.frames import Frame
from ontonet.tables.language import Line, Rules, parse
from ontonet.tables.repairer import Answer, Repairer, Settings
from ontonet.tables.report import Report
from ontonet.tables.survey import Survey


def repair_table(
    frame: Any,
    rules: Rules,
    *,
    minimize: str = "squares",
    locked: Iterable[str] | str | None = None,
    weights: Mapping[str, float] | None = None,
    scales: Mapping[str, float] | float | None = None,
    ontology: Ontology | None = None,
    like: Any = None,
    effort: float = 1,
    threads: int | None = None,
) -> TableResult:
    """Change each row as little as it takes to obey the rules.

    Args:
        frame: A pandas, Polars or Arrow frame. It is not changed.
        rules: A text, a list of lines or a `Path`.
        minimize: `"squares"` for Σ weight · (move / scale)², or `"cells"` for the total weight of
            the cells that change.
        locked: Columns that must not change.
        weights: By column. The default is 1.
        scales: One number, or one by column. The default is each column's robust spread.
        ontology: A class in a rule then covers its descendants.
        like: A frame whose scales, typical values and categories stand for this one's, so that the
            parts of a large table are repaired alike.
        effort: Scales each row's budget of work.
        threads: The answers do not depend on it. Default: every core.
    """
    lines, table = parse(rules), Frame(frame)
    settings = Settings(table.names, minimize, locked, weights, scales)
    effort, threads = effort_of(effort), thread_count(threads)
    survey, x = _survey(table, lines, ontology, like)
    repairer = Repairer(lines, survey, settings)
    return TableResult(table, repairer, repairer.repair(x, effort, threads), threads)


def check_table(frame: Any, rules: Rules, *, ontology: Ontology | None = None) -> Any:
    """A frame of the `row`, the `rule` and the `amount` of each rule that a row breaks.

    A rule that a missing cell could still satisfy is not broken.

    Args:
        frame: A pandas, Polars or Arrow frame. Rows are counted from 0, whatever its index.
        rules: A text, a list of lines or a `Path`.
        ontology: A class in a rule then covers its descendants.
    """
    lines, table = parse(rules), Frame(frame)
    survey, x = _survey(table, lines, ontology, None)
    repairer = Repairer(lines, survey, Settings(table.names))
    broken, amounts = repairer.check(x, thread_count(None))
    return table.like({**_rows_and_rules(repairer, broken), "amount": amounts})


def _survey(table: Frame, lines: list[Line], ontology: Any, like: Any) -> tuple[Survey, Floats]:
    if not isinstance(ontology, Ontology | None):
        raise InputError(f"ontology must be an Ontology; got {brief(ontology)}")
    survey = Survey(lines, table.names, ontology)
    if like is None:
        survey.sniff([table])
    else:
        with located("like"):
            model = Frame(like)
            if model.names != table.names:
                raise InputError("it must have the same columns as the frame")
            survey.sniff([table, model])
            survey.observe(model, survey.raw(model))
    raw = survey.raw(table)
    survey.observe(table, raw, counted=like is None)
    survey.finish()
    return survey, survey.variables(raw)


def _rows_and_rules(repairer: Repairer, pairs: Ints) -> dict[str, arrow.Array]:
    rules = arrow.array(repairer.titles, arrow.string()).take(pairs[:, 1])
    return {"row": arrow.array(pairs[:, 0], arrow.int64()), "rule": rules}


class TableResult:
    """A repaired table. Print it for a report. Rows are counted from 0, whatever the index."""

    table: Any  # the same kind of frame, with its index, order, types and other columns
    cost: Floats  # by row

    def __init__(self, frame: Frame, repairer: Repairer, answer: Answer, threads: int) -> None:
        self._frame, self._repairer, self._answer = frame, repairer, answer
        self._edits, self._threads = repairer.edits(answer), threads
        self.table, self.cost = frame.edited(self._edits), answer.cost

    @cached_property
    def status(self) -> NDArray[np.str_]:
        """The words of `Status`, by row."""
        words: NDArray[np.str_] = STATUS_NAMES[self._answer.status]
        return words

    @property
    def feasible(self) -> Bools:
        """Whether each row now obeys every rule."""
        return self._answer.status < 2

    @property
    def scales(self) -> Mapping[str, float]:
        """Of each ruled column but the categories. Those of dates are in days."""
        return self._repairer.scales

    @cached_property
    def changes(self) -> Any:
        """A frame of the `row` and `column` of each changed cell, and it `before` and `after`.

        Those two are numbers if all the ruled columns are, and otherwise text.
        """
        frame, sources = self._frame, self._repairer.survey.sources
        kinds = [frame.array(source).type for source in sources]
        plain = (
            types.is_integer,
            types.is_floating,
            types.is_boolean,
            types.is_decimal,
            types.is_null,
        )
        numeric = all(any(test(kind) for test in plain) for kind in kinds)
        kind = arrow.float64() if numeric else arrow.string()
        parts = [[arrow.array([], own) for own in (arrow.int64(), arrow.string(), kind, kind)]]
        for source, (own, rows, variables) in self._edits.items():
            after = own.array(variables)
            cells = (c.cast(kind, safe=False) for c in (frame.before(source, rows), after))
            name = arrow.repeat(frame.names[source], len(after))
            parts.append([arrow.array(np.flatnonzero(rows)), name, *cells])
        columns = map(arrow.concat_arrays, map(list, zip(*parts, strict=True)))
        table = arrow.table(list(columns), ["row", "column", "before", "after"]).sort_by("row")
        return frame.like(dict(zip(table.column_names, table.columns, strict=True)))

    @cached_property
    def conflicts(self) -> Any:
        """A frame of each `row` that was not repaired, and each `rule` of its conflict.

        Rules that can never hold together are listed once, with no row.
        """
        repairer = self._repairer
        if not repairer.contradiction:
            return self._frame.like(_rows_and_rules(repairer, self._answer.conflicts))
        titles = arrow.array([repairer.titles[k] for k in repairer.contradiction], arrow.string())
        return self._frame.like({"row": arrow.nulls(len(titles), arrow.int64()), "rule": titles})

    def __str__(self) -> str:
        report = Report(self._repairer)
        report.add_check(
            len(self.cost), self._repairer.check(self._answer.before, self._threads)[0]
        )
        report.add_repair(self._answer)
        return report.text('minimize="cells"')

    __repr__ = __str__
