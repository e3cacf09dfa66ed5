"""What a repair or a check found, added up over a table's chunks."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ontonet.checks import Ints, brief
from ontonet.tables.repairer import STATUSES, Answer, Repairer

MOST_LISTED = 12
MOST_KEPT = 1000  # sets of rules in conflict
VERY_LARGE, FEW = 10, 0.2  # a move, in scales; and a share of the cells


class Report:
    def __init__(self, repairer: Repairer) -> None:
        self._repairer, width = repairer, len(repairer.columns)
        self.rows = self.broken_rows = self.changed_rows = self.far_cells = 0
        self._broken = np.zeros(len(repairer.titles), np.int64)
        self._statuses = np.zeros(len(STATUSES), np.int64)
        self._changed, self._filled = np.zeros((2, width), np.int64)
        self._largest = np.zeros(width)
        self._conflicts: Counter[tuple[int, ...]] = Counter()

    @property
    def failed_rows(self) -> int:
        return int(self._statuses[2:].sum())

    def add_check(self, rows: int, broken: Ints) -> None:
        self.rows += rows
        self.broken_rows += int(np.count_nonzero(np.diff(broken[:, 0], prepend=-1)))
        self._broken += np.bincount(broken[:, 1], minlength=len(self._broken))

    def add_repair(self, answer: Answer) -> None:
        self._statuses += np.bincount(answer.status, minlength=len(STATUSES))
        self.changed_rows += int(answer.changed.any(axis=0).sum())
        filled = answer.changed & np.isnan(answer.before)
        self._filled += filled.sum(axis=1)
        self._changed += (answer.changed & ~filled).sum(axis=1)
        moves, columns = np.abs(answer.after - answer.before), self._repairer.columns
        self._largest = np.fmax(self._largest, np.fmax.reduce(moves, axis=1, initial=0))
        limits = [np.inf if column.classes else VERY_LARGE * column.scale for column in columns]
        self.far_cells += int((moves > np.c_[limits]).sum())
        rows, rules = answer.conflicts.T
        for group in np.split(rules, np.flatnonzero(np.diff(rows)) + 1) if len(rows) else ():
            key = tuple(group.tolist())
            if key in self._conflicts or len(self._conflicts) < MOST_KEPT:
                self._conflicts[key] += 1

    def _titles(self, rules: Iterable[int]) -> list[str]:
        titles = (self._repairer.titles[rule] for rule in rules)
        return [title if len(title) <= 80 else f"{title[:79]}…" for title in titles]

    def text(self, cells_option: str) -> str:
        lines = [f"{_count(self.rows, 'row')}, of which {self.broken_rows:,} broke a rule"]
        order = [rule for rule in np.argsort(-self._broken, kind="stable") if self._broken[rule]]
        counted = zip(self._broken[order], self._titles(map(int, order)), strict=True)
        lines += _listed([f"{count:>9,}  {title}" for count, title in counted])
        lines += _listed(
            [
                f"No cell of {name!r} is {brief(word)}; did you mean {brief(text)}?"
                for name, word, text in self._repairer.survey.doubts
            ]
        )
        if self._repairer.contradiction:
            lines.append("These rules can never hold together, whatever the row:")
            lines += _listed([f"  {title}" for title in self._titles(self._repairer.contradiction)])
        if not self._statuses.any():
            return "\n".join(lines)
        statuses = (f"{n:,} {word}" for word, n in zip(STATUSES, self._statuses, strict=True) if n)
        lines.append(f"{_count(self.changed_rows, 'row')} changed. Statuses: {', '.join(statuses)}")
        lines += _listed(self._changes())
        if self._conflicts:
            lines.append("Rows that were left as they were, and their rules in conflict:")
            common = sorted(self._conflicts.items(), key=lambda pair: (-pair[1], pair[0]))
            lines += _listed([f"{n:>9,}  {'; '.join(self._titles(rules))}" for rules, n in common])
        cells = self.rows * len(self._repairer.columns)
        if self._repairer.minimize == "squares" and 0 < self.far_cells <= max(FEW * cells, 3):
            lines.append(
                f"{_count(self.far_cells, 'cell')} moved by over {VERY_LARGE} times the scale. "
                f"If a few cells are plain wrong, try {cells_option}."
            )
        return "\n".join(lines)

    def _changes(self) -> list[str]:
        lines = []
        for place in np.argsort(-(self._changed + self._filled), kind="stable"):
            column, changed, filled = (
                self._repairer.columns[place],
                self._changed[place],
                self._filled[place],
            )
            parts = [f"{changed:,} changed"] * bool(changed)
            if changed and column.kind not in ("category", "boolean"):
                days = " days" * (column.kind in ("date", "duration"))
                parts.append(f"by up to {self._largest[place] * float(column.unit):.4g}{days}")
            parts += [f"{filled:,} filled"] * bool(filled)
            lines += [f"{changed + filled:>9,}  {column.name}: {', '.join(parts)}"] * bool(parts)
        return lines


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _listed(lines: list[str]) -> list[str]:
    more = len(lines) - MOST_LISTED
    return lines if more < 2 else [*lines[:MOST_LISTED], f"{'':>9}  and {more:,} more"]
