"""An object's room, and the rules about its walls."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from ontonet.checks import Bools, Floats, Ints, values
from ontonet.errors import InputError, one_of
from ontonet.rules.base import NOBODY, Dropped, Rule, Selector
from ontonet.rules.regions import WALL_NORMALS, Within, keep_inside
from ontonet.scenes.lowering import CENTRE, FAR_FACE, INF, NEAR_FACE, NONE, Lowering
from ontonet.scenes.objects import Objects
from ontonet.scenes.polygon import Wall


def rooms_among(scene: Objects, rules: Sequence[Rule]) -> list[Within]:
    """The hard Within rules, the innermost first. Those that may be dropped come last."""

    def extent(room: Within) -> tuple[bool, int, float]:
        corners = room.outline(scene)
        assert corners is not None
        if np.isfinite(corners).all():
            x, y = (corners - corners[0]).T
            return room.priority is not None, 0, abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))
        return room.priority is not None, int(np.isinf(corners).sum()), min(np.ptp(corners, axis=0))

    stated = (rule.rule if isinstance(rule, Dropped) else rule for rule in rules)
    rooms = [rule for rule in stated if isinstance(rule, Within) and rule.weight is None]
    return sorted(rooms, key=extent) if len(rooms) > 1 else rooms


def holds(room: Within, scene: Objects) -> Bools:
    held = np.zeros(len(scene), bool)
    held[scene.select(room.objects)] = True
    return held


def all_walls(room: Within, scene: Objects) -> list[Wall]:
    """Those of its polygon, and those of its box."""
    walls = room.walls(scene)
    return walls if room.polygon is None else walls + Within(room.lower, room.upper).walls(scene)


def floor_levels(scene: Objects, rules: Sequence[Rule]) -> Floats:
    """For each object, the bottom of the innermost of its rooms that has one; or else 0."""
    levels = np.zeros(len(scene))
    for room in reversed(rooms_among(scene, rules)):
        room.walls(scene)  # refuses corners that are parameters
        bottom = room.corners(scene)[0][scene.dim - 1]
        if scene.dim == 2 and (corners := room.outline(scene)) is not None:
            bottom = max(bottom, corners[:, 1].min())
        if bottom > -INF:
            levels[scene.select(room.objects)] = bottom
    return levels


def _walled_rooms(to: Lowering) -> list[tuple[Bools, Callable[[], list[Wall]]]]:
    """Whom each room holds, and its walls, which may be unknown if nobody needs them."""
    scene = to.objects
    return [
        (holds(room, scene), cache(partial(room.walls, scene)))
        for room in rooms_among(scene, to.rules)
    ]


class AgainstWall(Rule, word="against_wall"):
    """a stands at most `gap` from a wall of its innermost room, and has its back to it if `back`.

    `wall` is "left", "right", "back" (lowest y), "front", or a polygon's wall number.
    """

    physical = turning = True
    a: Selector
    wall: str | int | None = None
    gap: float = 0.0
    back: bool = True

    def turned(self, objects: Objects) -> Ints:
        members = objects.select(self.a)
        return members[objects.is_box[members]] if self.back else NOBODY

    def constrain(self, to: Lowering) -> None:
        to.require_plane()
        gap = float(values(self.gap, "gap", 1, least=0).item())
        members = np.unique(to.objects.select(self.a))
        backed = to.turns & to.objects.is_box & bool(self.back)
        for held, walls_of_room in to.once(_walled_rooms):
            housed = held[members]
            if not housed.any() or not (walls := walls_of_room()):
                continue
            walls = self._allowed(walls)
            for turning in (False, True):
                group = members[housed & (backed[members] == turning)]
                touch = partial(self._touch, to, group, gap, turning)
                to.choose(len(group), [partial(touch, wall) for wall in walls])
            members = members[~housed]
        if members.size:
            name = to.objects.name(int(members[0]))
            raise InputError(f"{name!r} has no walls: add a hard within rule that covers it")

    def _allowed(self, walls: list[Wall]) -> list[Wall]:
        if self.wall is None:
            return walls
        if isinstance(self.wall, str):
            normal = WALL_NORMALS[one_of("wall", self.wall, WALL_NORMALS)]
            chosen = [wall for wall in walls if wall.normal @ normal > 0.7]
        else:
            chosen = [wall for number, wall in enumerate(walls) if number == self.wall]
        if not chosen:
            raise InputError(f"the room has no wall {self.wall!r}")
        return chosen

    @staticmethod
    def _touch(to: Lowering, group: Ints, gap: float, turning: bool, wall: Wall) -> None:
        if turning:
            to.build.heading(group, NONE, wall.yaw, 0)
        keep_inside(to, group, [wall], NEAR_FACE)
        to.build.plane(
            group,
            NONE,
            wall.normal[0],
            wall.normal[1],
            -INF,
            wall.offset + gap,
            FAR_FACE,
            CENTRE,
            False,
        )
        to.build.plane(
            group, NONE, wall.along[0], wall.along[1], wall.low, wall.high, CENTRE, CENTRE, False
        )
