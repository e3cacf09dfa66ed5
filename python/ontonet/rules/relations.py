"""Rules that place one object relative to another."""

from functools import partial
from typing import ClassVar

import numpy as np

from ontonet.checks import Ints, require, values
from ontonet.errors import InputError, one_of
from ontonet.rules.base import Axis, Numbers, PairRule
from ontonet.scenes.lowering import CENTRE, FAR_FACE, INF, NEAR_FACE, Lowering

UP = -1


def _beside(to: Lowering, a: Ints, b: Ints, axis: int, sense: int, gap: Numbers, own: bool) -> None:
    gap = values(gap, "gap", len(a))
    lower, upper = (gap, INF) if sense > 0 else (-INF, -gap)
    to.build.span(a, b, axis, lower, upper, NEAR_FACE, NEAR_FACE, own)


def _enclose(to: Lowering, a: Ints, b: Ints, axes: int, own: bool) -> None:
    for axis in range(axes):
        to.build.span(a, b, axis, 0, 0, NEAR_FACE, FAR_FACE, own)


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
    """a lies wholly above b (+z, or +y in 2-D), by at least `gap`."""

    _direction = UP, 1


class Below(_Side, word="below"):
    """a lies wholly below b (−z, or −y in 2-D), by at least `gap`."""

    _direction = UP, -1


class SideOf(PairRule, word="side_of"):
    """a lies to b's own left or right, by at least `gap`, its centre within b's depth."""

    gap: Numbers = 0.0

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.require_plane()
        to.build.span(a, b, 1, 0, 0, CENTRE, FAR_FACE, True)
        to.choose(len(a), [partial(_beside, to, a, b, 0, s, self.gap, True) for s in (-1, 1)])


class On(PairRule, word="on"):
    """a rests on the top of box b, wholly within its footprint."""

    physical = True

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        up = _up(to)
        require(
            to.objects.radii[b] == 0,
            lambda row: f"{to.objects.name(b[row])!r} is a ball, which has no flat top",
        )
        _enclose(to, a, b, up, own=up == 2)
        _beside(to, a, b, up, 1, 0, own=False)
        to.build.span(a, b, up, -INF, 0, FAR_FACE, FAR_FACE, False)
        if to.is_binding:  # they must touch, whatever gap others keep
            to.build.exempt(a, b, False)


class Inside(PairRule, word="inside"):
    """a lies wholly within b. It may overlap b, and whatever b is inside, despite no_overlap."""

    physical = True

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        round_ = ~to.objects.is_box[b] & (to.objects.dim > 1)
        if to.depth and round_.any() and not round_.all():
            raise InputError("inside a choice, the containers must be all boxes or all balls")
        to.build.in_ball(a[round_], b[round_])
        _enclose(to, a[~round_], b[~round_], min(to.objects.dim, 3), own=True)
        to.build.exempt(a, b, True)


class Order(PairRule, word="order"):
    """On one coordinate, the centre of b exceeds the centre of a by at least `gap`."""

    axis: Axis = 0
    gap: Numbers = 0.0

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        axis = to.objects.axis(self.axis)
        if np.size(axis) not in (1, len(a)):
            raise InputError(f"axis must be one number or {len(a)}; got {np.size(axis)}")
        to.build.difference(a, axis, b, axis, -INF, -values(self.gap, "gap", len(a)))
