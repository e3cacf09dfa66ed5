"""Cuts an outline into the convex pieces that the solver works with."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ontonet.errors import InputError
from ontonet.scenes.outlines import rings_of, simple_parts

if TYPE_CHECKING:
    from ontonet.scenes.outlines import Geometry

type Corners = list[complex]  # anticlockwise

MOST_IN_PIECE = 12  # corners; the core's limit


def _turn(a: complex, b: complex, c: complex) -> float:
    """Twice the triangle's area; negative if it runs clockwise."""
    return ((b - a).conjugate() * (c - a)).imag


def _corners(geometry: Geometry) -> Corners:
    return list(np.ravel(rings_of(geometry)[0] @ [1, 1j]).tolist())


def hull_of(geometry: Geometry) -> Corners:
    return _corners(geometry.convex_hull)


def cut(geometry: Geometry) -> tuple[list[Corners], list[Corners]]:
    """Pieces that tile it, and a kite across each seam between two of those."""
    pieces: list[Corners] = []
    kites: list[Corners] = []
    for part in simple_parts(geometry):
        if part.geom_type != "Polygon":
            path = [complex(*corner) for corner in part.coords]
            pieces += [[a, b] for a, b in pairwise(path) if a != b] or [path[:1]]
        elif len(hull := hull_of(part)) <= MOST_IN_PIECE and part.equals(part.convex_hull):
            pieces.append(hull)
        else:
            _merge(_triangles(part), pieces, kites)
    return pieces, kites


def _triangles(polygon: Geometry) -> list[Corners]:
    import shapely

    try:
        found = shapely.constrained_delaunay_triangles(polygon)
    except shapely.errors.GEOSException as error:
        raise InputError(f"the outline cannot be cut into triangles: {error}") from None
    corners = (shapely.get_coordinates(found) @ [1, 1j]).reshape(-1, 4)[:, :3].tolist()
    return [one if _turn(*one) > 0 else one[::-1] for one in corners if _turn(*one) != 0]


def _merge(triangles: list[Corners], pieces: list[Corners], kites: list[Corners]) -> None:
    """Remove each seam, the longest first, whose two sides make one convex piece."""
    apex = {(one[k - 2], one[k - 1]): one[k] for one in triangles for k in range(3)}
    following = {(a, b): (b, c) for (a, b), c in apex.items()}

    def ring_from(edge: tuple[complex, complex]) -> Corners:
        corners = [edge[0]]
        at = edge
        while (at := following[at]) != edge:
            corners.append(at[0])
        return corners

    seams = [(a, b) for a, b in apex if (b, a) in apex and (a.real, a.imag) < (b.real, b.imag)]
    for a, b in sorted(seams, key=lambda seam: -abs(seam[0] - seam[1])):
        left, right = ring_from((a, b)), ring_from((b, a))
        convex = _turn(left[-1], a, right[2]) >= 0 and _turn(right[-1], b, left[2]) >= 0
        if convex and len(left) + len(right) - 2 <= MOST_IN_PIECE:
            following[left[-1], a] = following.pop((b, a))
            following[right[-1], b] = following.pop((a, b))
        else:
            kites.append([a, _tip(b, a, apex[b, a]), b, _tip(a, b, apex[a, b])])
    while following:
        corners = ring_from(next(iter(following)))
        pieces.append(corners)
        for edge in pairwise([*corners, corners[0]]):
            del following[edge]


def _tip(a: complex, b: complex, apex: complex) -> complex:
    """A point of the triangle, straight in from the middle of its side from a to b."""
    depth = _turn(a, b, apex) / max(abs(apex - a), abs(apex - b)) / 2
    return (a + b) / 2 + 1j * (b - a) / abs(b - a) * depth
