"""Rules about rooms and zones."""

from functools import partial
from typing import Any

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, NO_BOUND, Floats, Ints, brief, floats
from ontonet.errors import InputError
from ontonet.rules.base import Corner, Rule, Selector, Table
from ontonet.rules.parameter import Parameter
from ontonet.scenes.lowering import CENTRE, INF, NEAR_FACE, NONE, Lowering
from ontonet.scenes.objects import Objects, is_list
from ontonet.scenes.polygon import Polygon, Wall

WALL_NORMALS = {"left": (1, 0), "right": (-1, 0), "back": (0, 1), "front": (0, -1)}
NO_TOP_OR_BOTTOM = 0b110000  # an obstacle's open sides: +x, −x, +y, −y, +z, −z, from the right


def _corner(given: Any, what: str, open_end: float, scene: Objects) -> Floats:
    """A bound for each coordinate of a position, or of a state; in 3-D, perhaps only for two."""
    closed = [open_end if one is None else one for one in given] if is_list(given) else given
    corner = _core.numbers_within(closed, -LARGEST, LARGEST, open_end)
    if corner is None:
        corner = floats(given, what, none=open_end)
        corner[corner * np.sign(open_end) >= NO_BOUND] = open_end
        if not ((np.abs(corner) <= LARGEST) | (corner == open_end)).all():
            raise InputError(f"{what} must be finite or None; got {brief(given)}")
    if corner.ndim == 0:
        return np.full(scene.dim, corner)
    fits = len(corner) in (scene.dim, scene.positions.shape[1]) or (len(corner), scene.dim) == (
        2,
        3,
    )
    if corner.ndim != 1 or not (fits or len(scene) == 0):
        raise InputError(f"{what} must have {scene.dim} numbers; got {brief(given)}")
    return corner


def _padded(corner: Floats, width: int, open_end: float) -> Floats:
    return np.concatenate([corner[:width], np.full(max(width - len(corner), 0), open_end)])


class _Region(Rule):
    physical = True
    lower: Corner | None = None
    upper: Corner | None = None
    objects: Selector | None = None

    def corners(self, scene: Objects) -> tuple[Floats, Floats]:
        """With a bound for each coordinate of a state."""
        width = scene.positions.shape[1]
        return (
            _padded(_corner(self.lower, "lower", -INF, scene), width, -INF),
            _padded(_corner(self.upper, "upper", INF, scene), width, INF),
        )

    def outline(self, scene: Objects) -> Floats | None:
        (left, back, *_), (right, front, *_) = (
            np.append(corner, end)
            for corner, end in zip(self.corners(scene), (-INF, INF), strict=True)
        )
        return np.array([[left, back], [right, back], [right, front], [left, front]])


def keep_inside(to: Lowering, members: Ints, walls: list[Wall], reach: int) -> None:
    for wall in walls:
        to.build.plane(
            members, NONE, wall.normal[0], wall.normal[1], wall.offset, INF, reach, CENTRE, False
        )


def _zone(to: Lowering, lower: Floats, upper: Floats) -> int:
    """Add a fixed, upright box, whose infinite sides are open."""
    ends = np.array([_padded(upper, 3, INF), _padded(lower, 3, -INF)])
    is_open = np.isinf(ends)
    high, low = np.where(is_open.all(axis=0), 0, np.where(is_open, ends[::-1], ends))
    open_sides = int(is_open.T.ravel() @ 2 ** np.arange(6))
    return to.build.obstacle((high + low) / 2, (high - low) / 2, 0, open_sides)


class Within(_Region, word="within"):
    """Whole bodies lie inside a box, a polygon in plan, or both. `None` leaves a side open."""

    polygon: Table | None = None

    def constrain(self, to: Lowering) -> None:
        if self.lower is None and self.upper is None and self.polygon is None:
            raise InputError("needs lower, upper or polygon")
        members = to.objects.select(self.objects)
        lower, upper = self._side(to, "lower", -INF), self._side(to, "upper", INF)
        to.build.box(members, lower, upper)
        corners = []
        if self.polygon is not None:
            to.require_plane()
            room = Polygon(self.polygon)
            self._in_polygon(to, members, room)
            corners = list(room.corners)
        to.build.room(members, lower, upper, corners)

    def _side(self, to: Lowering, what: str, open_end: float) -> Floats | range:
        given = getattr(self, what)
        if isinstance(given, Parameter):
            return to.slots(given, to.objects.dim, open_end)
        return _corner(given, what, open_end, to.objects)

    @staticmethod
    def _in_polygon(to: Lowering, members: Ints, room: Polygon) -> None:
        """A body is inside if its centre is, and it crosses no wall."""
        keep_inside(to, members, [wall for wall in room.walls if room.is_outer(wall)], NEAR_FACE)
        inner = [wall for wall in room.walls if not room.is_outer(wall)]
        for wall in inner:
            centre = wall.normal * wall.offset + wall.along * (wall.low + wall.high) / 2
            half = [(wall.high - wall.low) / 2, 0, 0]
            to.build.apart(
                members, to.build.obstacle([*centre, 0], half, wall.yaw, NO_TOP_OR_BOTTOM), 0
            )
        if inner:
            pieces = [partial(keep_inside, to, members, piece, CENTRE) for piece in room.pieces()]
            to.choose(len(members), pieces)

    def walls(self, scene: Objects) -> list[Wall]:
        if isinstance(self.lower, Parameter) or isinstance(self.upper, Parameter):
            raise InputError("the walls of a room whose corners are parameters are not known")
        if self.polygon is not None:
            return Polygon(self.polygon).walls
        lower, upper = self.corners(scene)
        offsets = lower[0], -upper[0], lower[1], -upper[1]
        return [
            Wall(np.array(normal, float), offset)
            for normal, offset in zip(WALL_NORMALS.values(), offsets, strict=True)
            if offset > -INF
        ]

    def outline(self, scene: Objects) -> Floats | None:
        return super().outline(scene) if self.polygon is None else Polygon(self.polygon).corners


class KeepOut(_Region, word="keep_out"):
    """No body enters a zone, such as the space before a door. `None` leaves a side open."""

    def constrain(self, to: Lowering) -> None:
        dim = to.objects.dim
        if dim > 3:
            raise InputError(f"needs a scene of at most 3 dimensions, not {dim}")
        lower, upper = (corner[:dim] for corner in self.corners(to.objects))
        if not (lower < upper).all() or np.isinf(np.r_[lower, upper]).all():
            raise InputError(f"needs lower < upper; got {self.lower} and {self.upper}")
        members = to.objects.select(self.objects)
        if np.isfinite(np.r_[lower, upper]).sum() > 1:
            to.build.apart(members, _zone(to, lower, upper), 0)
        else:  # a half-space leaves no side to choose
            beyond = (
                np.where(np.isfinite(upper), upper, -INF),
                np.where(np.isfinite(lower), lower, INF),
            )
            to.build.box(members, *beyond)
