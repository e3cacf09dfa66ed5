"""Rules about which way objects point. They ask `a` to turn."""

from ontonet.checks import Ints, values
from ontonet.errors import InputError
from ontonet.rules.base import NOBODY, Numbers, PairRule
from ontonet.scenes.lowering import Lowering
from ontonet.scenes.objects import Objects, without_some


class Facing(PairRule, word="facing"):
    """In plan, the front (own +y) of a points at the centre of b, to within `max_angle` degrees."""

    turning = True
    max_angle: Numbers = 0.0

    def turned(self, objects: Objects) -> Ints:
        return objects.select(without_some(self.a))

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.require_plane()
        to.build.bearing(a, b, values(self.max_angle, "max_angle", len(a), least=0))


class Aligned(PairRule, word="aligned"):
    """a points the way that b does, plus `angle` degrees. With `axis`, their centres share that
    coordinate instead."""

    turning = True
    axis: str | int | None = None
    angle: Numbers = 0.0

    def turned(self, objects: Objects) -> Ints:
        return objects.select(without_some(self.a)) if self.axis is None else NOBODY

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        angle = values(self.angle, "angle", len(a))
        if self.axis is None:
            to.require_plane()
            to.build.heading(a, b, angle, 0)
        elif angle.any():
            raise InputError("give axis or angle, not both")
        else:
            for axis in to.objects.axis(self.axis).flat:
                to.build.difference(a, axis, b, axis, 0, 0)
