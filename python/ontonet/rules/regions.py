"""Rules about rooms and zones."""

from functools import partial
from typing import Any

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, NO_BOUND, Floats, Ints, brief, floats, values
from ontonet.errors import InputError
from ontonet.rules.base import Corner, Numbers, Rule, Selector
from ontonet.rules.parameter import Parameter
from ontonet.scenes.lowering import CENTRE, INF, NEAR_FACE, NONE, Lowering
from ontonet.scenes.objects import Objects
from ontonet.scenes.outlines import Outline, placed, read_outline, rings_of
from ontonet.scenes.polygon import Polygon, Wall
from ontonet.scenes.selection import is_list
from ontonet.scenes.shapes import Layer, Shape, box_in_plan

WALL_NORMALS = {"left": (1, 0), "right": (-1, 0), "back": (0, 1), "front": (0, -1)}
NO_TOP_OR_BOTTOM = 0b110000  # an obstacle's open sides: +x, −x, +y, −y, +z, −z, from the right
# A term for each wall and object lets the search prove its answer. Beyond these limits a room is
# one shape, whose walls are looked at only near each object.
FEW_WALLS, FEW_OBJECTS, MOST_WALLS, MOST_TERMS = 16, 48, 500, 1_000_000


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
    polygon: Outline | None = None

    def corners(self, scene: Objects) -> tuple[Floats, Floats]:
        """With a bound for each coordinate of a state."""
        width = scene.positions.shape[1]
        return (
            _padded(_corner(self.lower, "lower", -INF, scene), width, -INF),
            _padded(_corner(self.upper, "upper", INF, scene), width, INF),
        )

    def rings(self, scene: Objects) -> list[Floats]:
        """Its borders, to draw; infinite where it is open."""
        (left, back, *_), (right, front, *_) = (
            np.append(corner, end)
            for corner, end in zip(self.corners(scene), (-INF, INF), strict=True)
        )
        return [np.array([[left, back], [right, back], [right, front], [left, front]])]

    def outline(self, scene: Objects) -> Floats | None:
        return _Region.rings(self, scene)[0]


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
    """Whole bodies lie inside a box, a polygon in plan, or both.

    Args:
        lower, upper: The corners of the box, or a `Parameter` for each. `None` leaves a side open,
            and two numbers in 3-D leave z open.
        objects: Names, classes or indices. Default: all.
        polygon: Corners; rings, of which the first holds the others; or a Shapely geometry.
    """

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
        """A box or a ball is inside if its centre is, and it crosses no wall."""
        walls = len(room.walls)
        plain = room.is_simple and walls <= MOST_WALLS and walls * len(members) <= MOST_TERMS
        outer, inner = room.sides if plain else ([], [])
        if inner:
            plain = (walls <= FEW_WALLS or len(members) <= FEW_OBJECTS) and not room.has_spike
            plain &= not (to.objects.has_shapes and to.objects.is_shaped[members].any())
        if not plain:
            to.build.box(members, room.corners.min(axis=0), room.corners.max(axis=0))
            return to.keep_off(members, *room.outside())
        keep_inside(to, members, outer, NEAR_FACE)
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

    def rings(self, scene: Objects) -> list[Floats]:
        if self.polygon is None:
            return super().rings(scene)
        room = Polygon(self.polygon)
        return [room.corners] if room.is_simple else rings_of(room.geometry)


class KeepOut(_Region, word="keep_out"):
    """No body enters a zone: a box, a polygon in plan, or what they share.

    Args:
        lower, upper: The corners of the box. `None` leaves a side open.
        objects: Names, classes or indices. Default: all.
        polygon: Corners; rings, of which the first holds the others; or a Shapely geometry.
    """

    def constrain(self, to: Lowering) -> None:
        dim = to.objects.dim
        if dim > 3:
            raise InputError(f"needs a scene of at most 3 dimensions, not {dim}")
        members = to.objects.select(self.objects)
        lower, upper = (corner[:dim] for corner in self.corners(to.objects))
        endless = self.polygon is None and np.isinf(np.r_[lower, upper]).all()
        if not (lower < upper).all() or endless:
            raise InputError(
                f"needs lower < upper, or a polygon; got {self.lower} and {self.upper}"
            )
        if self.polygon is None and np.isfinite(np.r_[lower, upper]).sum() == 1:
            # A half-space leaves no side to choose.
            above = np.where(np.isfinite(upper), upper, -INF)
            return to.build.box(members, above, np.where(np.isfinite(lower), lower, INF))
        if self.polygon is None:
            return to.build.apart(members, _zone(to, lower, upper), 0)
        to.require_plane()
        plan = self.plan(to.objects)
        middle = np.reshape(plan.bounds, (2, 2)).mean(axis=0)
        layer = Layer(placed(plan, -middle), *lower[2:].tolist(), *upper[2:].tolist())
        to.keep_off(members, Shape((layer,)), middle)

    def plan(self, scene: Objects) -> Any:
        """What the polygon and the box share, as Shapely geometry."""
        plan = read_outline(self.polygon, "polygon")
        lower, upper = (corner[:2] for corner in self.corners(scene))
        if np.isfinite(np.r_[lower, upper]).any():
            plan = plan & box_in_plan(lower.clip(-2 * LARGEST), upper.clip(max=2 * LARGEST))
        if plan.envelope.length == 0:
            raise InputError("the polygon has no extent between lower and upper")
        return plan

    def outline(self, scene: Objects) -> Floats | None:
        if self.polygon is None:
            return super().outline(scene)
        return rings_of(self.plan(scene).convex_hull)[0]

    def rings(self, scene: Objects) -> list[Floats]:
        return super().rings(scene) if self.polygon is None else rings_of(self.plan(scene))


class MaxMove(Rule, word="max_move"):
    """No object ends further than `max` from where the scene has it.

    Args:
        max: One length, or one for each of the objects.
        objects: Names, classes or indices. Default: all.
    """

    physical = True
    max: Numbers
    objects: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        members = to.objects.select(self.objects)
        most = values(self.max, "max", len(members), least=0)
        starts = to.build.anchors(members) + np.arange(len(members))
        to.build.radial(members, starts, 0, to.objects.dim, -INF, most)
