"""A room's outline."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ontonet.checks import LARGEST, Floats, floats
from ontonet.errors import InputError
from ontonet.scenes.outlines import (
    has_rings,
    placed,
    read_outline,
    require_proportion,
    rings_of,
    simple_parts,
)
from ontonet.scenes.shapes import Shape, outside_of

MOST_PLAIN = 500  # corners, of which each pair is compared
SHARPEST = 1e-4  # radians


class Wall(NamedTuple):
    """The room lies where normal · p ≥ offset, and the wall runs from `low` to `high` along it."""

    normal: Floats
    offset: float
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def between(cls, start: Floats, end: Floats) -> Wall:
        """The room is to the left, going from start to end."""
        along = (end - start) / np.hypot(*(end - start))
        normal = np.array([-along[1], along[0]])
        return cls(normal, normal @ start, along @ start, along @ end)

    @property
    def along(self) -> Floats:
        return np.array([self.normal[1], -self.normal[0]])

    @property
    def yaw(self) -> float:
        """Of an object with its back to the wall."""
        return float(np.degrees(np.arctan2(-self.normal[0], self.normal[1])))


def _cross(u: Floats, v: Floats) -> Floats:
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def _read_corners(given: Any) -> tuple[Floats, bool]:
    """Of a simple polygon, and whether they run anticlockwise. This needs no Shapely."""
    corners = floats(given, "polygon")
    if corners.ndim != 2 or corners.shape[1] != 2 or not (np.abs(corners) <= LARGEST).all():
        raise InputError("polygon must be a list of finite [x, y] corners")
    corners = _without_repeats(corners)
    if len(corners) < 3:
        raise InputError(f"polygon must have at least 3 corners; got {len(corners)}")
    require_proportion(corners, "polygon")
    starts, ends = corners, np.roll(corners, -1, axis=0)
    area = _cross(starts - corners[0], ends - corners[0]).sum()
    edges = (ends - starts)[:, None]
    straddles = _cross(edges, starts - starts[:, None]) * _cross(edges, ends - starts[:, None]) < 0
    if (crossings := np.argwhere(straddles & straddles.T)).size:
        raise InputError("the polygon's walls {} and {} cross".format(*crossings[0]))
    if area == 0:
        raise InputError("the polygon has no area")
    return corners, bool(area > 0)


def _without_repeats(corners: Floats) -> Floats:
    return np.asarray(corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)])


class Polygon:
    """A room, which may have holes and several parts. Wall k runs from corner k to the next.

    `corners` go round all of it; and `is_simple` says that they are its only walls.
    """

    def __init__(self, given: Any) -> None:
        self._given = given
        listed = hasattr(given, "__len__") and not isinstance(given, str)
        if listed and len(given) <= MOST_PLAIN and not has_rings(given):
            rings = [_read_corners(given)]
        else:
            rings = list(self._read_rings())
        self.is_simple = len(rings) == 1
        whole = self.is_simple or self.geometry.geom_type == "Polygon"
        self.corners = rings[0][0] if whole else rings_of(self.geometry.convex_hull)[0]
        self._edges = [
            edge if forwards else edge[::-1]
            for corners, forwards in rings
            for edge in zip(corners, np.roll(corners, -1, axis=0), strict=True)
        ]
        self.walls = [Wall.between(start, end) for start, end in self._edges]

    @cached_property
    def geometry(self) -> Any:
        return read_outline(self._given, "polygon")

    def _read_rings(self) -> Iterator[tuple[Floats, bool]]:
        """Each ring's corners, and whether the room is on their left."""
        for part in simple_parts(self.geometry):
            if part.geom_type != "Polygon":
                raise InputError(f"the polygon has no area: it holds a {part.geom_type}")
            for number, ring in enumerate([part.exterior, *part.interiors]):
                yield _without_repeats(np.array(ring.coords)), ring.is_ccw == (number == 0)

    @cached_property
    def sides(self) -> tuple[list[Wall], list[Wall]]:
        """The outer walls, whose lines have the whole room on one side; and the inner ones."""
        outer, inner = list[Wall](), list[Wall]()
        for wall in self.walls:
            depth = self.corners @ wall.normal - wall.offset
            (outer if depth.min() >= -1e-12 * depth.max() else inner).append(wall)
        return outer, inner

    @property
    def has_spike(self) -> bool:
        """Whether two walls meet so sharply that their tolerances overlap far past the corner."""
        normals = np.array([wall.normal for wall in self.walls])
        return bool(np.hypot(*(normals + np.roll(normals, 1, axis=0)).T).min() < SHARPEST)

    def outside(self) -> tuple[Shape, Floats]:
        """All that is not the room, measured from its middle; and that middle."""
        middle = (self.corners.min(axis=0) + self.corners.max(axis=0)) / 2
        return outside_of(placed(self.geometry, -middle)), middle

    def pieces(self) -> Iterator[list[Wall]]:
        """Trapezoids that tile the room, each between two x's and two walls."""
        for left, right in pairwise(np.unique(self.corners[:, 0])):
            middle = (left + right) / 2
            crossing = [
                wall
                for wall, (start, end) in zip(self.walls, self._edges, strict=True)
                if min(start[0], end[0]) <= left and right <= max(start[0], end[0])
            ]
            crossing.sort(key=lambda w: (w.offset - w.normal[0] * middle) / w.normal[1])
            sides = [Wall(np.array([1.0, 0]), left), Wall(np.array([-1.0, 0]), -right)]
            for floor, ceiling in zip(crossing[::2], crossing[1::2], strict=False):
                yield [*sides, floor, ceiling]
