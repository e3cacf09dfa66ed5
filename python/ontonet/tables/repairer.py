"""Rules compiled for one table, and applied to its chunks."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Floats, Ints, between, brief
from ontonet.errors import InputError, located, one_of
from ontonet.scenes.objects import HEAVIEST, LIGHTEST
from ontonet.scenes.result import Status
from ontonet.tables.cells import Edit, Edits
from ontonet.tables.columns import ColumnFinder
from ontonet.tables.language import Line
from ontonet.tables.statements import compile_lines, compile_records
from ontonet.tables.survey import Survey

SCALES = 1e-50, 1e50
OBJECTIVES = ("squares", "cells")
STATUSES = tuple(Status)  # by the core's codes
INFEASIBLE = STATUSES.index(Status.INFEASIBLE)


class Answer(NamedTuple):
    """The first three have a row for each ruled column."""

    before: Floats
    after: Floats
    changed: Bools
    status: NDArray[np.int8]
    cost: Floats
    conflicts: Ints  # rows of (row, rule)

    @property
    def unknown(self) -> Bools:
        found: Bools = self.status == STATUSES.index(Status.UNKNOWN)
        return found


class Settings:
    """What to minimise. It is checked against the table's names before any row is read."""

    def __init__(
        self,
        names: list[str],
        minimize: str = "squares",
        locked: Any = None,
        weights: Any = None,
        scales: Any = None,
    ) -> None:
        find = ColumnFinder(names)

        def by_column(given: Any, what: str, least: float, most: float) -> dict[int, float]:
            if not hasattr(given, "items"):
                raise InputError(f"{what}s must map columns to numbers; got {brief(given)}")
            with located(f"{what}s"):
                return {
                    find(str(name)): between(value, f"the {what} of {name!r}", least, most)
                    for name, value in given.items()
                }

        self.minimize = one_of("objective", minimize, OBJECTIVES)
        locked = () if locked is None else locked
        with located("locked"):
            listed = isinstance(locked, Iterable) and not isinstance(locked, str)
            self.locked = {find(str(name)) for name in (locked if listed else [locked])}
        self.weights = by_column({} if weights is None else weights, "weight", LIGHTEST, HEAVIEST)
        if scales is not None and not hasattr(scales, "items"):
            self.scales = dict.fromkeys(range(len(names)), between(scales, "scales", *SCALES))
        else:
            self.scales = by_column({} if scales is None else scales, "scale", *SCALES)


class Repairer:
    def __init__(self, lines: list[Line], survey: Survey, settings: Settings) -> None:
        self.survey, self.columns, self.minimize = survey, survey.columns, settings.minimize
        if not self.columns:
            raise InputError("the rules name no column")
        for source, column in zip(survey.sources, self.columns, strict=True):
            column.weight, column.locked = (
                settings.weights.get(source, 1),
                source in settings.locked,
            )
            column.charged = column.kind == "category" or self.minimize == "cells"
            if source in settings.scales and column.kind != "category":
                column.scale = settings.scales[source] / float(column.unit)
        self.formulas = compile_lines(lines, self.columns, survey.places)
        self.titles = [line.title for line in lines] + [
            f"{column.declared} {column.name}" if column.declared else f"type of {column.name}"
            for column in self.columns
        ]
        self._records = compile_records(self.formulas, self.columns)

    @property
    def scales(self) -> Mapping[str, float]:
        return {c.name: float(c.scale * c.unit) for c in self.columns if c.kind != "category"}

    @cached_property
    def contradiction(self) -> list[int]:
        """Rules that can never hold together, if there are any."""
        return self._records.contradiction()

    def check(self, x: Floats, threads: int) -> tuple[Ints, Floats]:
        """Rows of (row, rule), and the amount by which each is broken."""
        return self._records.check(x, threads)

    def repair(self, x: Floats, effort: float, threads: int) -> Answer:
        if self.contradiction:
            rows, status = x.shape[1], np.full(x.shape[1], INFEASIBLE, np.int8)
            y, cost, conflicts = x, np.zeros(rows), np.zeros((0, 2), np.int32)
        else:
            y, status, cost, conflicts = self._records.repair(x, effort, threads)
        changed = (y != x) & (y == y)
        for place, column in enumerate(self.columns):
            # A missing cell that is forced into a class may be any of its values.
            if column.classes:
                filled = np.flatnonzero(changed[place] & np.isnan(x[place]))
                alone = np.array([group.alone for group in column.classes])
                changed[place, filled] = alone[y[place, filled].astype(np.intp)]
        return Answer(x, y, changed, status, cost, conflicts)

    def edits(self, answer: Answer) -> Edits:
        columns = zip(
            self.survey.sources, self.survey.cells, answer.changed, answer.after, strict=True
        )
        return {
            source: Edit(cells, rows, after[rows])
            for source, cells, rows, after in columns
            if rows.any()
        }
