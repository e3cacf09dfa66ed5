"""Rules that place one object relative to another."""

from functools import partial
from typing import ClassVar

import numpy as np

from ontonet.checks import Ints, require, values
from ontonet.errors import InputError, one_of
from ontonet.rules.base import Axis, Numbers, PairRule
from ontonet.rules.walls import floor_levels
from ontonet.scenes.lowering import CENTRE, FAR_FACE, INF, NEAR_FACE, NONE, Lowering, pairs
from ontonet.scenes.objects import Objects

UP = -1


def _beside(to: Lowering, a: Ints, b: Ints, axis: int, sense: int, gap: Numbers, own: bool) -> None:
    gap = values(gap, "gap", len(a))
    lower, upper = (gap, INF) if sense > 0 else (-INF, -gap)
    to.build.span(a, b, axis, lower, upper, NEAR_FACE, NEAR_FACE, own)


def _enclose(to: Lowering, a: Ints, b: Ints, axes: int, own: bool, overhang: Numbers = 0) -> None:
    overhang = values(overhang, "overhang", len(a), least=0)
    for axis in range(axes):
        to.build.span(a, b, axis, -overhang, overhang, NEAR_FACE, FAR_FACE, own)
    if own and not np.any(overhang):
        to.keep_on_footprint(a, b)


def _up(to: Lowering) -> int:
    to.require_plane()
    return to.objects.dim - 1


class _Side(PairRule):
    gap: Numbers = 0.0
    frame: str = "world"
    _direction: ClassVar[tuple[int, int]]  # axis and sense

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        axis, sense = self._direction
        if axis != 0:
            to.require_plane()
        own = one_of("frame", self.frame, ("world", "target")) == "target"
        _beside(to, a, b, _up(to) if axis == UP else axis, sense, self.gap, own)


class LeftOf(_Side, word="left_of"):
    """a lies wholly to the left (−x) of b, by at least `gap`. frame "target" uses b's axes."""

    _direction = 0, -1


class RightOf(_Side, word="right_of"):
    """a lies wholly to the right (+x) of b, by at least `gap`. frame "target" uses b's axes."""

    _direction = 0, 1


class InFrontOf(_Side, word="in_front_of"):
    """a lies wholly in front (+y) of b, by at least `gap`. frame "target" uses b's axes."""

    _direction = 1, 1


class Behind(_Side, word="behind"):
    """a lies wholly behind (−y) b, by at least `gap`. frame "target" uses b's axes."""

    _direction = 1, -1


class Above(_Side, word="above"):
    """a is wholly above b (+z; +y in 2-D), by at least `gap`. frame "target" uses b's axes."""

    _direction = UP, 1


class Below(_Side, word="below"):
    """a is wholly below b (−z; −y in 2-D), by at least `gap`. frame "target" uses b's axes."""

    _direction = UP, -1


class SideOf(PairRule, word="side_of"):
    """a lies to b's own left or right, by at least `gap`, its centre within b's depth."""

    gap: Numbers = 0.0

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.require_plane()
        to.build.span(a, b, 1, 0, 0, CENTRE, FAR_FACE, True)
        to.choose(len(a), [partial(_beside, to, a, b, 0, s, self.gap, True) for s in (-1, 1)])


def _hover(to: Lowering, a: Ints, b: Ints, gap: Numbers, overhang: Numbers) -> None:
    up = _up(to)
    require(
        to.objects.radii[b] == 0,
        lambda row: f"{to.objects.name(b[row])!r} is a ball, which has no flat top",
    )
    _enclose(to, a, b, up, up == 2, overhang)
    _beside(to, a, b, up, 1, gap, own=False)


class Over(PairRule, word="over"):
    """a is at least `gap` above box b, and sticks out of its footprint by at most `overhang`."""

    gap: Numbers = 0.0
    overhang: Numbers = 0.0

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        _hover(to, a, b, self.gap, self.overhang)


class On(PairRule, word="on"):
    """a rests on the top of box b, and sticks out of its footprint by at most `overhang`.

    If no object or class is called "floor", that b means the floor of a's room.
    """

    physical = True
    overhang: Numbers = 0.0

    def constrain(self, to: Lowering) -> None:
        if not self.means_floor(to.objects):
            return super().constrain(to)
        up, members = _up(to), to.objects.select(self.a)
        level = floor_levels(to.objects, to.rules)[members]
        to.build.span(members, NONE, up, level, INF, NEAR_FACE, CENTRE, False)
        to.build.span(members, NONE, up, -INF, level, FAR_FACE, CENTRE, False)

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        _hover(to, a, b, 0, self.overhang)
        to.build.span(a, b, _up(to), -INF, 0, FAR_FACE, FAR_FACE, False)
        if to.is_binding:  # they must touch, whatever gap others keep
            to.build.exempt(a, b, False)

    def permit(self, to: Lowering) -> None:
        if not self.means_floor(to.objects):
            to.build.exempt(*pairs(to.objects, self.a, self.b), False)

    def means_floor(self, objects: Objects) -> bool:
        if not isinstance(self.b, str) or self.b != "floor":
            return False
        try:
            return not objects.select("floor").size
        except InputError:
            return True


class Inside(PairRule, word="inside"):
    """a lies wholly within b. It may overlap b, and whatever b is inside, despite no_overlap."""

    physical = True

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        self.enclose(to, a, b)
        to.build.exempt(a, b, True)

    @staticmethod
    def enclose(to: Lowering, a: Ints, b: Ints) -> None:
        """Add what keeps each a[k] within b[k]."""
        round_ = ~to.objects.is_box[b] & (to.objects.dim > 1)
        if to.depth and round_.any() and not round_.all():
            raise InputError("inside a choice, the containers must be all boxes or all balls")
        to.build.in_ball(a[round_], b[round_])
        _enclose(to, a[~round_], b[~round_], min(to.objects.dim, 3), own=True)

    def permit(self, to: Lowering) -> None:
        to.build.exempt(*pairs(to.objects, self.a, self.b), True)


class Order(PairRule, word="order"):
    """Along `axis`, any one coordinate, the centre of b exceeds that of a by at least `gap`."""

    axis: Axis = 0
    gap: Numbers = 0.0

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        axis = to.objects.axis(self.axis)
        if np.size(axis) not in (1, len(a)):
            raise InputError(f"axis must be one number or {len(a)}; got {np.size(axis)}")
        to.build.difference(a, axis, b, axis, -INF, -values(self.gap, "gap", len(a)))
