"""Outlines as users give them, and as Shapely geometry. Shapely is imported on first use."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet.checks import LARGEST, Floats, brief, floats
from ontonet.errors import InputError

# From Python a Shapely geometry will do too. At run time this says what a file may hold.
if TYPE_CHECKING:
    type Geometry = Any
    type Outline = Any
else:
    Outline = list[list[float | list[float]]] | str

MOST_CORNERS = 20_000
LONGEST_EDGE = 1e9  # times the median one
DEEPEST = 8  # brackets in well-known text


def is_geometry(value: object) -> bool:
    return hasattr(value, "geom_type")


def require_proportion(corners: Floats, what: str) -> None:
    """A corner that lies far from all the rest would round their places away."""
    edges = np.abs(corners - np.roll(corners, 1, axis=0)).max(axis=1)
    edges = np.sort(edges[edges > 0])
    if len(edges) and edges[-1] > LONGEST_EDGE * edges[(len(edges) - 1) // 2]:
        far = corners[np.abs(corners - np.median(corners, axis=0)).max(axis=1).argmax()]
        raise InputError(
            f"{what} has a corner at {far.tolist()}, whose edge is over {LONGEST_EDGE:g} times as "
            "long as most, the limit"
        )


def _count_rings(geometry: Any) -> int:
    """Each repeats its first corner."""
    import shapely

    return len(shapely.get_rings(shapely.get_parts(geometry)))


def read_outline(given: Any, what: str) -> Geometry:
    """From corners, from rings of which the first holds the rest, or from well-known text.

    Two corners make a line.
    """
    import shapely

    with np.errstate(invalid="ignore"):
        if isinstance(given, shapely.Geometry):
            geometry = given
        else:
            geometry = (
                _from_text(given, what) if isinstance(given, str) else _from_lists(given, what)
            )
    corners = shapely.get_coordinates(geometry)
    count = len(corners) - (len(corners) > MOST_CORNERS and _count_rings(geometry))
    if not 0 < count <= MOST_CORNERS:
        raise InputError(f"{what} must have 1 to {MOST_CORNERS:,} corners; got {count:,}")
    if not (np.abs(corners) <= LARGEST).all():
        raise InputError(f"{what} needs finite corners, within ±{LARGEST:g}")
    require_proportion(corners, what)
    if not geometry.is_valid:
        reason = shapely.is_valid_reason(geometry)
        raise InputError(f"{what} is not valid: {reason}. shapely.make_valid can mend it")
    return shapely.force_2d(geometry)


def _from_text(text: str, what: str) -> Geometry:
    import shapely

    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall("[()]", text))
    if max(depths, default=0) > DEEPEST:
        raise InputError(f"{what} may be nested at most {DEEPEST} deep")
    try:
        return shapely.from_wkt(text)
    except (shapely.errors.ShapelyError, NotImplementedError, ValueError) as error:
        raise InputError(f"{what} is not well-known text: {error}; got {brief(text)}") from None


def has_rings(given: Any) -> bool:
    """Whether lists hold several rings, and not the corners of one."""
    try:
        return len(given[0][0]) >= 0
    except TypeError, LookupError:
        return False


def _from_lists(given: Any, what: str) -> Geometry:
    import shapely

    rings = [floats(ring, what) for ring in (given if has_rings(given) else [given])]
    if any(ring.ndim != 2 or ring.shape[1] != 2 or not np.isfinite(ring).all() for ring in rings):
        raise InputError(f"{what} must be a list of finite [x, y] corners; got {brief(given)}")
    if len(rings) == 1 and len(rings[0]) == 2:
        return shapely.LineString(rings[0])
    if min(map(len, rings)) < 3:
        raise InputError(f"{what} needs 3 corners in each ring, or 2 for a line")
    return shapely.Polygon(rings[0], rings[1:])


def write_outline(geometry: Geometry) -> Any:
    """The plainest form that a file can hold."""
    import shapely

    if geometry.geom_type != "Polygon":
        return shapely.to_wkt(geometry, rounding_precision=-1)
    rings = [shapely.get_coordinates(ring)[:-1].tolist() for ring in shapely.get_rings(geometry)]
    return rings if len(rings) > 1 else rings[0]


def simple_parts(geometry: Geometry) -> Iterator[Geometry]:
    """Its polygons, lines and points."""
    if hasattr(geometry, "geoms"):
        for part in geometry.geoms:
            yield from simple_parts(part)
    elif not geometry.is_empty:
        yield geometry


def rings_of(geometry: Geometry) -> list[Floats]:
    """Closed paths with the inside on their left. A line's goes there and back."""
    import shapely

    rings = []
    for part in simple_parts(shapely.orient_polygons(geometry)):
        if part.geom_type == "Polygon":
            rings += [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(part)]
        else:
            corners = shapely.get_coordinates(part)
            rings.append(np.concatenate([corners, corners[-2:0:-1]]))
    return rings


def placed(geometry: Geometry, centre: Floats, yaw: float = 0) -> Geometry:
    """Turned about the origin by so many degrees, and then moved."""
    import shapely

    cos, sin = np.cos(np.radians(yaw)), np.sin(np.radians(yaw))
    turn = np.array([[cos, sin], [-sin, cos]])
    turn = turn.round() if yaw % 90 == 0 else turn
    return shapely.transform(geometry, lambda corners: corners @ turn + centre)
