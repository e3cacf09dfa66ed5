"""The rule that keeps the floor beside an object free."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ontonet.checks import LARGEST, Floats, Ints, between
from ontonet.errors import InputError
from ontonet.rules.base import Rule, Selector
from ontonet.rules.regions import FEW_OBJECTS, MOST_TERMS, Within, keep_inside
from ontonet.rules.walls import all_walls, holds, rooms_among
from ontonet.scenes.lowering import INF, NEAR_FACE, Lowering
from ontonet.scenes.objects import TURNS, Objects
from ontonet.scenes.polygon import Polygon
from ontonet.scenes.shapes import Shape

FACES = {"front": (1, 1), "back": (1, -1), "left": (0, -1), "right": (0, 1)}  # axis and sense


class Clearance(Rule, word="clearance"):
    """Nothing but `ignore` stands in the strips beside the own faces of `a`, which are `front`,
    `back`, `left` and `right` deep, and as wide and high as the face. They lie in its room."""

    physical = True
    a: Selector
    front: float = 0.0
    back: float = 0.0
    left: float = 0.0
    right: float = 0.0
    ignore: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        to.require_plane()
        scene = to.objects
        if not to.knows_extents:
            raise InputError("the faces of objects whose extents are a parameter are not known")
        members = np.unique(scene.select(self.a)).tolist()
        ignored = scene.select([] if self.ignore is None else self.ignore)
        others = np.setdiff1d(scene.select(None), ignored)
        if len(members) * len(others) * len(self.depths()) > MOST_TERMS:
            raise InputError(f"its strips and the objects make more than {MOST_TERMS:,} pairs")
        rooms = to.once(_rooms)
        for owner in members:
            own = [room for room in rooms if room.has[owner]]
            for lower, upper in self.strips(scene, owner):
                try:
                    to.build.begin_strip(owner, lower, upper)
                except ValueError as error:
                    raise InputError(f"{scene.name(owner)!r}: {error}") from None
                for room in [room for room in own if room.is_sure] or own[:1]:
                    room.hold(to, owner)
                _keep_clear(to, owner, others[others != owner])
                to.build.end_strip()

    def depths(self) -> dict[str, float]:
        """Of the strips that there are."""
        depths = {face: between(getattr(self, face), face, 0, LARGEST) for face in FACES}
        return {face: depth for face, depth in depths.items() if depth}

    def strips(self, scene: Objects, owner: int) -> Iterator[Floats]:
        """The lower and the upper corner of each, for that `owner` of the `scene`, in its frame."""
        box = np.zeros((2, 3))
        if scene.has_shapes and (shape := scene.shapes[owner]):
            box[:, : scene.dim] = shape.bounds[:, : scene.dim]
        else:
            box[:, : scene.dim] = np.outer([-1, 1], scene.sizes[owner] / 2 + scene.radii[owner])
        for face, depth in self.depths().items():
            axis, sense = FACES[face]
            if box[0, 1 - axis] == box[1, 1 - axis]:
                raise InputError(f"{scene.name(owner)!r} has no {face} face: it has no width")
            strip, start = box.copy(), box[int(sense > 0), axis]
            strip[:, axis] = sorted([start, start + sense * depth])
            yield strip


class _Room:
    """Half-planes round a room, and the rest of its outside if it is not convex."""

    def __init__(self, room: Within, scene: Objects) -> None:
        self.has, self.is_sure = holds(room, scene), room.priority is None
        self.walls = all_walls(room, scene)
        self.outside: tuple[Shape, Floats] | None = None
        if room.polygon is not None:
            plan = Polygon(room.polygon)
            outer, inner = plan.sides
            self.walls = outer + self.walls[len(plan.walls) :]
            self.outside = plan.outside() if inner else None

    def hold(self, to: Lowering, owner: int) -> None:
        member = np.array([owner], np.int32)
        keep_inside(to, member, self.walls, NEAR_FACE)
        if self.outside:
            to.keep_off(member, *self.outside)


def _rooms(to: Lowering) -> list[_Room]:
    return [_Room(room, to.objects) for room in rooms_among(to.objects, to.rules)]


def _keep_clear(to: Lowering, owner: int, others: Ints) -> None:
    """Two boxes are apart along a face normal of either. Stated as that choice, it can be searched,
    and so proved; other bodies, and those of large scenes, take the true distance."""
    scene = to.objects
    boxes = scene.is_box & ~scene.is_shaped & (len(scene) <= FEW_OBJECTS)
    to.build.apart(owner, others[~boxes[others]], 0)
    others = others[boxes[others]]
    free = to.turns & (scene.turn != TURNS.index("quarter"))
    parallel = ~(free[owner] | free[others]) & ((scene.yaw[others] - scene.yaw[owner]) % 90 == 0)

    def beside(a: Ints | int, b: Ints | int, axis: int, lower: float, upper: float) -> None:
        to.build.span(a, b, axis, lower, upper, NEAR_FACE, NEAR_FACE, True)

    def sides(a: Ints | int, b: Ints | int, axes: int) -> list[partial[None]]:
        ranges = (0, INF), (-INF, 0)
        return [partial(beside, a, b, axis, *ends) for axis in range(axes) for ends in ranges]

    for group, axes in (others[parallel], 0), (others[~parallel], 2):
        to.choose(len(group), sides(group, owner, scene.dim) + sides(owner, group, axes))
