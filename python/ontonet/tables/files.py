"""A table in a file, read twice: to survey it, and then to check or repair it chunk by chunk."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ontonet.checks import Floats
from ontonet.ontology.graph import Ontology
from ontonet.tables.cells import Edits
from ontonet.tables.language import Line
from ontonet.tables.repairer import Answer, Repairer, Settings
from ontonet.tables.report import Report
from ontonet.tables.sources import FileChunk, Source
from ontonet.tables.survey import Survey

type Listener = Callable[[list[tuple[Any, ...]]], object]  # takes rows of a list


class TableFile:
    """`progress(done, total)` counts bytes, over both readings."""

    def __init__(
        self,
        source: Source,
        lines: list[Line],
        settings: Settings,
        ontology: Ontology | None,
        progress: Callable[[int, int], object],
    ) -> None:
        self._source, self._progress = source, progress
        self._size, self._rows = source.stream.seek(0, os.SEEK_END), 0
        self.survey = survey = Survey(lines, source.names, ontology)
        survey.sniff(source.chunks())
        for chunk in source.chunks():
            survey.observe(chunk, survey.raw(chunk))
            self._rows += len(chunk)
            progress(source.stream.tell() // 4, self._size)
        survey.finish()
        self._repairer = Repairer(lines, survey, settings)
        self.report = Report(self._repairer)

    def _chunks(self) -> Iterator[tuple[int, FileChunk, Floats]]:
        first = 0
        for chunk in self._source.chunks():
            yield first, chunk, self.survey.variables(self.survey.raw(chunk))
            first += len(chunk)
            self._progress(int(self._size * (1 + 3 * first / max(self._rows, 1)) / 4), self._size)

    def check(self, threads: int, listen: Listener | None) -> None:
        """`listen` gets (row, rule, amount)."""
        titles = self._repairer.titles
        for first, chunk, x in self._chunks():
            broken, amounts = self._repairer.check(x, threads)
            self.report.add_check(len(chunk), broken)
            if listen:
                found = zip(broken.tolist(), amounts.tolist(), strict=True)
                listen([(first + row, titles[rule], amount) for (row, rule), amount in found])

    def repair(
        self, effort: float, threads: int, changes: Listener | None, conflicts: Listener | None
    ) -> Iterator[tuple[FileChunk, Edits]]:
        """`changes` gets (row, column, before, after), and `conflicts` (row, status, rule)."""
        repairer = self._repairer
        if conflicts:
            conflicts([(None, "infeasible", repairer.titles[k]) for k in repairer.contradiction])
        for first, chunk, x in self._chunks():
            answer = repairer.repair(x, effort, threads)
            edits = repairer.edits(answer)
            self.report.add_check(len(chunk), repairer.check(x, threads)[0])
            self.report.add_repair(answer)
            if changes:
                changes(self._changes(first, chunk, edits))
            if conflicts:
                conflicts(self._conflicts(first, answer))
            yield chunk, edits

    def _changes(self, first: int, chunk: FileChunk, edits: Edits) -> list[tuple[Any, ...]]:
        found = []
        for place, (cells, rows, variables) in edits.items():
            name, before = self._source.names[place], chunk.before(place, rows).to_pylist()
            each = zip(np.flatnonzero(rows).tolist(), before, cells.spelt(variables), strict=True)
            found += [(first + row, name, old, new) for row, old, new in each]
        return sorted(found, key=lambda change: change[0])

    def _conflicts(self, first: int, answer: Answer) -> list[tuple[Any, ...]]:
        titles = self._repairer.titles
        proved = [(first + row, "infeasible", titles[k]) for row, k in answer.conflicts.tolist()]
        unknown = [(first + row, "unknown", "") for row in np.flatnonzero(answer.unknown).tolist()]
        return sorted(proved + unknown, key=lambda conflict: conflict[0])
