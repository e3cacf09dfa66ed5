"""A column as the solver sees it: one variable, with a range and a scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from ontonet.errors import InputError, located
from ontonet.io.tables import find_column
from ontonet.tables.language import Line

type Kind = Literal["number", "boolean", "date", "duration", "category"]

DAY = 86400  # seconds
PRECISION = 1e-14  # relative; spreadsheets and R write 15 digits


class Class(NamedTuple):
    """Categories that no rule tells apart. A cell that must change to it takes its `value`."""

    value: str
    words: frozenset[str]  # the texts of the rules that cover it
    alone: bool  # it has no other value


@dataclass
class Column:
    name: str
    kind: Kind | None = None  # None while no cell has shown it
    declared: str | None = None
    whole: bool = False
    step: int | Fraction = 1  # what 1 of the variable is, in the cells' own numbers or in seconds
    limits: tuple[float, float] = (-math.inf, math.inf)
    precision: float = PRECISION
    scale: float = 1
    typical: float = 0
    zone: str | None = None
    example: str = ""  # its first cell, if it is written as text
    weight: float = 1
    charged: bool = False  # a change costs its weight, however large it is
    locked: bool = False
    classes: list[Class] = field(default_factory=list)  # by their codes

    @property
    def unit(self) -> int | Fraction:
        """What 1 of the variable is in a rule, where times count in days."""
        return Fraction(self.step, DAY) if self.kind in ("date", "duration") else self.step

    def holds(self) -> str:
        return f"{self.name!r} holds text" + f" such as {self.example[:40]!r}" * bool(self.example)

    def make_boolean(self) -> None:
        self.kind, self.whole, self.limits = "boolean", True, (0, 1)


def declare(lines: Iterable[Line], columns: list[Column], places: dict[str, int]) -> None:
    for line in lines:
        for column in (columns[places[name]] for name in line.names if line.declares):
            if column.declared not in (None, line.declares):
                raise InputError(
                    f"{line.place}: {column.name!r} is already declared {column.declared}"
                )
            column.declared, column.kind = line.declares, "number"
            column.whole = line.declares == "integer"
            if line.declares == "boolean":
                column.make_boolean()


def find_columns(lines: Iterable[Line], names: list[str]) -> dict[str, int]:
    """The place among `names` of each name in the rules, and of each name that those mean."""
    finder, places = ColumnFinder(names), dict[str, int]()
    for line in lines:
        with located(line.place):
            for name in line.names:
                if name not in places:
                    places[name] = finder(name)
    return places | {names[place]: place for place in places.values()}


class ColumnFinder:
    def __init__(self, names: list[str]) -> None:
        self._names, self._exact = names, dict[str, int | None]()
        for place, name in enumerate(names):
            self._exact[name] = None if name in self._exact else place

    def __call__(self, name: str) -> int:
        place = self._exact.get(name)
        return find_column(str(name), self._names) if place is None else place
