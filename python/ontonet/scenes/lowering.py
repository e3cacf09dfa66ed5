"""Turns objects and rules into the solver's primitives."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import Bools, Floats, Ints
from ontonet.errors import InputError, located
from ontonet.scenes.objects import TURNS, Objects, Some, without_some

if TYPE_CHECKING:
    from ontonet.rules.base import Rule

NONE = -1  # no second object: the world
INF = float("inf")
CENTRE, NEAR_FACE, FAR_FACE = 0, -1, 1  # how a body's reach counts in `span` and `plane`
MOST_PAIRS = 20_000_000


def typical_spacing(points: Floats) -> float:
    """The side of a point's share of the space that the middle half of the points fill."""
    if points.size == 0:
        return 1.0
    ordered = np.sort(points[:: 1 + len(points) // 1000], axis=0)
    quarter = len(ordered) // 4
    for spread in 2 * (ordered[-1 - quarter] - ordered[quarter]), ordered[-1] - ordered[0]:
        # A spread of a few roundings is no spread.
        spread = np.sort(spread[spread > 1e-12 * np.abs(ordered).max()])
        if spread.size:
            return float(spread[spread.size // 2] / len(points) ** (1 / min(spread.size, 3)))
    return float(np.abs(ordered).max()) or 1.0


def scales(objects: Objects) -> tuple[float, float]:
    """The size given to points, and to the coordinates of a state beyond its position."""
    has_points = not (objects.is_box | (objects.radii > 0)).all()
    return (
        typical_spacing(objects.positions[:, : objects.dim]) if has_points else 1.0,
        typical_spacing(objects.positions[:, objects.dim :]),
    )


class Lowering:
    """What a rule needs to state itself: the objects, and the builder of primitives."""

    def __init__(self, objects: Objects, rules: Sequence[Rule], scale: tuple[float, float]) -> None:
        self.objects = objects
        self.rules = rules
        self.scale = scale
        self.index = NONE  # of the rule being added
        self.depth = 0  # of open choices
        asked = np.zeros(len(objects), bool)
        self._each_rule(lambda _, rule: asked.put(rule.turned(objects), True))
        self.turns: Bools = objects.turn >= TURNS.index("quarter")
        if asked.any():
            pinned = objects.locked[:, : objects.dim].all(axis=1)
            self.turns |= asked & ~pinned & (objects.turn == TURNS.index("auto"))
        mobility = 1 / objects.weights
        self.build = _core.Builder(
            objects.positions,
            mobility[:, None] * ~objects.locked,
            objects.sizes,
            objects.radii,
            objects.yaw,
            mobility * self.turns,
            objects.class_of,
            objects.dim,
            *scale,
        )

    def finish(self) -> _core.Problem:
        self._each_rule(self._add)
        quarter = np.flatnonzero(self.objects.turn == TURNS.index("quarter"))
        self.build.begin_rule(NONE, 0)
        yaws = (self.objects.yaw[quarter] + turn for turn in (0, 90, -90, 180))
        self.choose(len(quarter), (partial(self.build.heading, quarter, NONE, y, 0) for y in yaws))
        return self.build.finish()

    def choose(self, count: int, options: Iterable[Callable[[], object]]) -> None:
        """Add `count` either-or choices. An option adds its terms in arrays of that length."""
        if count == 0:
            return
        self.depth += 1
        self.build.begin_choices(count)
        for option in options:
            self.build.begin_option()
            option()
        self.build.end_choices()
        self.depth -= 1

    def forbid(self, members: Ints) -> None:
        """Add, for each of these objects, two rows that contradict each other and cancel out."""
        objects = self.objects
        sizes = np.maximum(objects.sizes[members].max(axis=1, initial=0), objects.radii[members])
        x, step = objects.positions[members, 0], np.where(sizes > 0, sizes, self.scale[0])
        self.build.difference(members, 0, NONE, 0, x + step, INF)
        self.build.difference(members, 0, NONE, 0, -INF, x - step)

    def require_plane(self) -> None:
        if self.objects.dim not in (2, 3):
            raise InputError(f"needs a scene of 2 or 3 dimensions, not {self.objects.dim}")

    def _add(self, index: int, rule: Rule) -> None:
        self.index = index
        self.build.begin_rule(index, rule.softness())
        rule.constrain(self)

    def _each_rule(self, visit: Callable[[int, Rule], Any]) -> None:
        for index, rule in enumerate(self.rules):
            with located(f"rule {index} ({rule.word})"):
                visit(index, rule)


def pairs(objects: Objects, a: Any, b: Any) -> tuple[Ints, Ints]:
    """Two lists pair up in order. Otherwise each of `a` goes with each other object of `b`."""
    if a is None or b is None:
        raise InputError("a and b must be names, classes or indices; got None")
    first, second = objects.select(without_some(a)), objects.select(without_some(b))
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
