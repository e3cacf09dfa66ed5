"""Turns objects and rules into the solver's primitives."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import Bools, Floats, Ints
from ontonet.errors import InputError, located
from ontonet.scenes.objects import TURNS, Objects
from ontonet.scenes.selection import Some, without_some
from ontonet.scenes.shapes import Shape, compiled

if TYPE_CHECKING:
    from ontonet.rules.base import Rule
    from ontonet.rules.parameter import Parameter

NONE = -1  # no second object: the world
INF = float("inf")
CENTRE, NEAR_FACE, FAR_FACE = 0, -1, 1  # how a body's reach counts in `span` and `plane`
MOST_PAIRS = 20_000_000


class Lowering:
    """What a rule needs to state itself: the objects, and the structure that it adds to."""

    knows_extents = True  # no size or radius is a parameter

    def __init__(self, objects: Objects, rules: Sequence[Rule]) -> None:
        self.objects = objects
        self.rules = rules
        self.index = NONE  # of the rule being added
        self.depth = 0  # of open choices
        self.probes: list[Callable[[Objects, _core.Problem], None]] = []  # run on each new problem
        self._found: dict[Callable[[Lowering], Any], Any] = {}
        self._holders: set[int] = set()  # objects that others must keep within
        self._turns = self._find_turns()
        self.build = _core.Structure(
            len(objects),
            objects.positions.shape[1],
            objects.dim,
            objects._given.get("locked"),
            self._turns,
            None if objects.classes is None else objects.class_of,
        )

    @property
    def turns(self) -> Bools:
        return np.zeros(len(self.objects), bool) if self._turns is None else self._turns

    @property
    def is_binding(self) -> bool:
        """Whether what is added now must hold: it is neither soft nor an option."""
        return self.depth == 0 and self.rules[self.index].weight is None

    def finish(self) -> _core.Structure:
        for index, rule in enumerate(self.rules):
            self.index = index
            with located(f"rule {self.index} ({rule.word})"):
                self.build.begin_rule(self.index, rule.softness())
                rule.constrain(self)
        if "turn" in self.objects._given:
            quarter = np.flatnonzero(self.objects.turn == TURNS.index("quarter"))
            self.build.begin_rule(NONE, 0)
            yaws = (self.objects.yaw[quarter] + turn for turn in (0, 90, -90, 180))
            self.choose(
                len(quarter), [partial(self.build.heading, quarter, NONE, y, 0) for y in yaws]
            )
        if self.objects.has_shapes:
            self.build.shapes([self._compile(index) for index in range(len(self.objects))])
        try:
            self.build.finish()
        except ValueError as error:
            raise InputError(str(error)) from None
        return self.build

    def choose(self, count: int, options: Sequence[Callable[[], object]]) -> None:
        """Add `count` either-or choices. An option adds its terms in arrays of that length."""
        if count == 0:
            return
        if len(options) == 1:
            options[0]()
            return
        self.depth += 1
        self.build.begin_choices(count)
        for option in options:
            self.build.begin_option()
            option()
        self.build.end_choices()
        self.depth -= 1

    def once[T](self, find: Callable[[Lowering], T]) -> T:
        """What many rules need to know of the whole scene."""
        if find not in self._found:
            self._found[find] = find(self)
        found: T = self._found[find]
        return found

    def keep_on_footprint(self, a: Ints, b: Ints) -> None:
        """In plan, each a avoids what the shape of its b leaves free of the box round it."""
        if self.objects.has_shapes:
            self._holders.update(b.tolist())
            self.build.in_shape(a, b)

    def keep_off(self, members: Ints, zone: Shape, origin: Floats) -> None:
        """The zone's corners are counted from `origin`, which keeps their precision."""
        self.build.apart(members, self.build.zone(origin, compiled(zone, self.objects.dim)), 0)

    def _compile(self, index: int) -> _core.Shape | None:
        if (shape := self.objects.shapes[index]) is None:
            return None
        with located(f"object {self.objects.name(index)!r}"):
            return compiled(shape, self.objects.dim, index in self._holders)

    def slots(self, parameter: Parameter, count: int, open_end: float) -> range:
        """Where a parameter's numbers are, among those that come with each call."""
        raise InputError(f"{parameter} has no value in a Scene; use a Projector")

    def require_plane(self) -> None:
        if self.objects.dim not in (2, 3):
            raise InputError(f"needs a scene of 2 or 3 dimensions, not {self.objects.dim}")

    def _find_turns(self) -> Bools | None:
        objects, asked = self.objects, []
        for index, rule in enumerate(self.rules):
            if rule.turning:
                with located(f"rule {index} ({rule.word})"):
                    asked.append(rule.turned(objects))
        if not asked and "turn" not in objects._given:
            return None
        turns: Bools = objects.turn >= TURNS.index("quarter")
        free = (objects.turn == TURNS.index("auto")) & ~objects.locked[:, : objects.dim].all(axis=1)
        for members in asked:
            turns[members] |= free[members]
        return turns


def pairs(objects: Objects, a: Any, b: Any) -> tuple[Ints, Ints]:
    """Two lists pair up in order. Otherwise each of `a` goes with each other object of `b`."""
    if a is None or b is None:
        raise InputError("a and b must be names, classes or indices; got None")
    first, second = objects.select(without_some(a)), objects.select(without_some(b))
    if len(first) == len(second) == 1 and first[0] != second[0]:
        return first, second
    if all(not isinstance(side, str | Some) and np.ndim(side) > 0 for side in (a, b)):
        if len(first) != len(second) and 1 not in (len(first), len(second)):
            raise InputError(f"a has {len(first)} objects and b has {len(second)}; lists pair up")
        first, second = np.broadcast_arrays(first, second)
    elif len(first) * len(second) > MOST_PAIRS:
        raise InputError(f"covers more than the limit of {MOST_PAIRS:,} pairs")
    elif len(first) != 1 or len(second) != 1:
        first, second = np.repeat(first, len(second)), np.tile(second, len(first))
        return first[first != second], second[first != second]
    elif any(
        isinstance(side, Some) or (isinstance(side, str) and side not in objects.index_of)
        for side in (a, b)
    ):
        return first[first != second], second[first != second]
    if (same := first[first == second]).size:
        raise InputError(f"relates {objects.name(same[0])!r} to itself")
    return first, second
