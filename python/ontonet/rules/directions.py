"""Rules about which way objects point. They ask `a` to turn."""

import numpy as np

from ontonet.checks import Ints, floats, values
from ontonet.errors import InputError, one_of
from ontonet.rules.base import NOBODY, Numbers, PairRule, Rule
from ontonet.scenes.lowering import CENTRE, INF, Lowering
from ontonet.scenes.objects import TURNS, Objects
from ontonet.scenes.selection import without_some


class Facing(PairRule, word="facing"):
    """In plan, the front (own +y) of a points at the centre of b, to within `max_angle` degrees."""

    turning = True
    max_angle: Numbers = 0.0

    def turned(self, objects: Objects) -> Ints:
        return objects.select(without_some(self.a))

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.require_plane()
        to.build.bearing(a, b, values(self.max_angle, "max_angle", len(a), least=0))

    def sharpened(self) -> Rule:
        return self if self.weight is not None else _FacingWedge(**self.arguments())


class _FacingWedge(Facing):
    """Once a's yaw is settled, b's centre lies in a wedge: two half-planes, and one in front."""

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        super().relate(to, a, b)
        angle = np.broadcast_to(np.radians(floats(self.max_angle, "max_angle")), a.shape)
        settled = ~to.turns[a] | (to.objects.turn[a] == TURNS.index("quarter"))
        convex = settled & (angle < np.pi / 2)
        if to.depth and not convex.all():  # an option's terms come one for each choice
            return
        a, b, angle = a[convex], b[convex], angle[convex]
        for nx, ny in (np.cos(angle), np.sin(angle)), (-np.cos(angle), np.sin(angle)), (0, 1):
            to.build.plane(b, a, nx, ny, 0, INF, CENTRE, CENTRE, True)


class Aligned(PairRule, word="aligned"):
    """a points the way that b does, plus `angle` degrees. With `axis`, their centres share that
    coordinate instead; frame "target" takes it along b's own axes."""

    turning = True
    axis: str | int | None = None
    angle: Numbers = 0.0
    frame: str = "world"

    def turned(self, objects: Objects) -> Ints:
        return objects.select(without_some(self.a)) if self.axis is None else NOBODY

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        angle = values(self.angle, "angle", len(a))
        own = one_of("frame", self.frame, ("world", "target")) == "target"
        if self.axis is None:
            to.require_plane()
            to.build.heading(a, b, angle, 0)
        elif angle.any():
            raise InputError("give axis or angle, not both")
        else:
            for axis in to.objects.axis(self.axis).flat:
                if own and axis < 2:
                    to.require_plane()
                    to.build.span(a, b, axis, 0, 0, CENTRE, CENTRE, True)
                else:
                    to.build.difference(a, axis, b, axis, 0, 0)
