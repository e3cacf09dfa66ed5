"""What all rules share. A rule's fields are its Python arguments and its JSON keys."""

import copy
import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike

from ontonet.checks import LARGEST, Floats, Ints, between, brief, positive
from ontonet.errors import ArgumentError, InputError, unknown
from ontonet.ontology.graph import Ontology
from ontonet.scenes.lowering import Lowering, pairs
from ontonet.scenes.objects import Objects
from ontonet.scenes.selection import Some

# From Python any array will do. At run time these say what a file may hold.
if TYPE_CHECKING:
    Selector = ArrayLike
    Numbers = ArrayLike
    Axis = ArrayLike
    type Corner = Any
    type Table = Any
else:
    Selector = str | int | list[str | int]
    Numbers = float | list[float]
    Axis = str | int | list[int]
    Corner = list[float | None]
    Table = list[list[float]]

RULES: dict[str, type[Rule]] = {}
NOBODY: Ints = np.zeros(0, np.int32)


_UNCHANGING = frozenset({int, float, bool, str, type(None), slice, range})


def _own_copy(value: Any) -> Any:
    """The value as it is now, whatever its owner does to it later."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) in (list, tuple):
        return type(value)([e if type(e) in _UNCHANGING else _own_copy(e) for e in value])
    if getattr(value, "format", None) in ("csr", "csc"):  # SciPy's own copy checks it all again
        twin = object.__new__(type(value))
        vars(twin).update({key: _own_copy(part) for key, part in vars(value).items()})
        return twin
    if type(value) in _UNCHANGING or callable(value) or isinstance(value, Ontology):
        return value
    try:
        return copy.deepcopy(value)
    except (
        TypeError,
        RuntimeError,
        RecursionError,
    ):  # no array; the rule will say so when it is read
        return value


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Declared:
    """Makes each subclass a frozen dataclass, and registers it under its `word`."""

    def __init_subclass__(cls, word: str | None = None) -> None:
        dataclass(cls, frozen=True, eq=False, repr=False, init="__init__" not in vars(cls))
        if word:
            cls.word = word  # type: ignore[attr-defined]
            RULES[word] = cls  # type: ignore[assignment]


class Rule(_Declared):
    """A rule is hard, unless it has a `weight`: then it costs weight · violation².

    A hard rule with a `priority` may be dropped. Those with larger numbers are kept first.
    """

    word: ClassVar[str] = "rule"
    physical: ClassVar[bool] = False  # which part of the LOGOS energy it counts in; else logic
    turning: ClassVar[bool] = False  # whether it may ask objects to turn
    by_cuts: ClassVar[bool] = False  # whether it takes several solves to meet
    weight: float | None = field(default=None, kw_only=True)
    priority: float | None = field(default=None, kw_only=True)

    def __new__(cls, *_: Any, **named: Any) -> Self:
        for key in named:
            if key not in cls.fields():
                raise ArgumentError(f"{cls.__name__}: {unknown('argument', key, cls.fields())}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        given = vars(self)
        for name, value in given.items():
            if type(value) not in _UNCHANGING:
                given[name] = _own_copy(value)

    def constrain(self, to: Lowering) -> None:
        """Add the rule's primitives."""
        raise NotImplementedError

    def turned(self, objects: Objects) -> Ints:
        """The objects that the rule asks to turn."""
        return NOBODY

    def sharpened(self) -> Rule:
        """The same rule, with straight terms that follow from it, on which proofs can rest."""
        return self

    def permit(self, to: Lowering) -> None:
        """Add only what the rule allows that others forbid, and nothing that it asks for."""

    def outline(self, scene: Objects) -> Floats | None:
        """The corners of a region to draw; infinite where it is open."""
        return None

    def softness(self) -> float:
        if self.priority is not None:
            between(self.priority, "priority", -LARGEST, LARGEST)
            if self.weight is not None:
                raise InputError("give weight or priority, not both: a soft rule is never dropped")
        if self.weight is None:
            return 0.0
        if not 1e-12 <= positive(self.weight, "weight") <= 1e12:
            raise InputError(f"weight must be from 1e-12 to 1e12; got {self.weight}")
        return 1 / float(self.weight)

    @classmethod
    @cache
    def fields(cls) -> dict[str, dataclasses.Field[Any]]:
        """In the order of the arguments."""
        ordered = sorted(dataclasses.fields(cls), key=lambda entry: entry.kw_only is True)
        return {entry.name: entry for entry in ordered}

    def arguments(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        given = ((entry, getattr(self, name)) for name, entry in self.fields().items())
        return {
            entry.name: value
            for entry, value in given
            if not (isinstance(value, type(entry.default)) and value == entry.default)
        }

    def __repr__(self) -> str:
        shown = (f"{key}={brief(value)}" for key, value in self.arguments().items())
        return f"{type(self).__name__}({', '.join(shown)})"


def require_one_solve(rules: Iterable[Rule]) -> None:
    for index, rule in enumerate(rules):
        if rule.priority is not None:
            raise InputError(
                f"rule {index} ({rule.word}) has a priority, which only repair can honour; "
                "give it a weight instead"
            )
        if rule.by_cuts:
            raise InputError(f"rule {index} ({rule.word}) is one that only repair can meet")


class Dropped(Rule):
    """Holds a dropped rule's place in a scene, so that the others keep their numbers.

    If it is `lenient`, the turns and overlaps that the rule allowed stay allowed. What is
    impossible even so is impossible with the rule too.
    """

    turning = True
    rule: Rule
    lenient: bool = False

    def __post_init__(self) -> None:
        """A rule never changes, so it needs no copy."""

    def turned(self, objects: Objects) -> Ints:
        return self.rule.turned(objects) if self.lenient else NOBODY

    def constrain(self, to: Lowering) -> None:
        if self.lenient:
            self.rule.permit(to)


class PairRule(Rule):
    """A rule on pairs of objects."""

    a: Selector | Some
    b: Selector | Some

    def constrain(self, to: Lowering) -> None:
        a, b = pairs(to.objects, self.a, self.b)
        if isinstance(self.a, Some) and isinstance(self.b, Some):
            raise InputError("only one of a and b can be some")
        if isinstance(self.b, Some):
            self._choose(to, to.objects.select(self.a), a, b, partial(self.relate, to))
        elif isinstance(self.a, Some):
            self._choose(to, to.objects.select(self.b), b, a, lambda b, a: self.relate(to, a, b))
        else:
            self.relate(to, a, b)

    @staticmethod
    def _choose(
        to: Lowering, every: Ints, own: Ints, other: Ints, relate: Callable[[Ints, Ints], None]
    ) -> None:
        """Each of `every` relates to one of those that it is paired with."""
        to.build.never(np.setdiff1d(every, own))
        order = np.argsort(own, kind="stable")
        members, firsts, counts = np.unique(own[order], return_index=True, return_counts=True)
        for count in np.unique(counts):  # an object is no option for itself, so it has one fewer
            alike = counts == count
            options = (other[order[firsts[alike] + k]] for k in range(count))
            relations = [partial(relate, members[alike], option) for option in options]
            to.choose(int(alike.sum()), relations)

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        """Add the primitives for each a[k] and b[k]."""
        raise NotImplementedError
