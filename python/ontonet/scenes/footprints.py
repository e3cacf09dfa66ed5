"""Objects seen from above, as convex pieces."""

from typing import NamedTuple

import numpy as np

from ontonet.checks import Floats, Ints
from ontonet.scenes.objects import Objects

_BOX = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) / 2


class Footprints(NamedTuple):
    """A piece is what lies within its radius of a polygon, a line or a point."""

    corners: Floats  # anticlockwise, one piece after another
    counts: Ints
    radii: Floats
    owners: Ints
    bottoms: Floats

    def with_lines(self, ends: Floats, owner: int) -> Footprints:
        count = len(ends) // 2
        more = ends, *(np.full(count, value) for value in (2, 0.0, owner, -np.inf))
        return Footprints(*(np.append(self[k], part, axis=0) for k, part in enumerate(more)))

    def extent(self, owners: Ints, normals: Floats) -> Floats:
        """How far each of those owners goes along its normal."""
        along = normals @ self.corners.T + np.repeat(self.radii, self.counts)
        own = owners[:, None] == np.repeat(self.owners, self.counts)
        furthest: Floats = along.max(axis=1, where=own, initial=-np.inf)
        return furthest


def footprints_of(scene: Objects, positions: Floats, yaw: Floats) -> Footprints:
    plan = scene.sizes[:, :2]
    counts = 2 ** (plan > 0).sum(axis=1, dtype=np.int32)
    corners = (plan[:, None] * _BOX)[:, [0, 2, 1, 3]]  # a line has the first two
    corners[counts == 4] = plan[counts == 4, None] * _BOX
    owners = np.arange(len(scene), dtype=np.int32)
    own = corners[np.arange(4) < counts[:, None]] @ [1, 1j]
    placed = np.repeat(owners, counts)
    points = own * np.exp(1j * np.radians(yaw))[placed] + positions[placed, :2] @ [1, 1j]
    bottoms = np.full(len(scene), -np.inf)
    if scene.dim == 3:
        bottoms = positions[:, 2] - scene.sizes[:, 2] / 2 - scene.radii
    plain = Footprints(np.c_[points.real, points.imag], counts, scene.radii, owners, bottoms)
    return _with_shapes(plain, scene, positions, yaw) if scene.has_shapes else plain


def _with_shapes(plain: Footprints, scene: Objects, positions: Floats, yaw: Floats) -> Footprints:
    """Their pieces take the place of the boxes round them."""
    kept = ~scene.is_shaped
    tables = [(plain.corners[np.repeat(kept, plain.counts)], *(one[kept] for one in plain[1:]))]
    for owner, shape in enumerate(scene.shapes):
        for layer in shape.layers if shape else ():
            pieces = layer.pieces[0]
            points = np.concatenate(pieces) * np.exp(1j * np.radians(yaw[owner]))
            bottom = positions[owner, 2] + layer.bottom if scene.dim == 3 else -np.inf
            corners = np.c_[points.real, points.imag] + positions[owner, :2]
            alike = (np.full(len(pieces), one) for one in (0.0, np.int32(owner), bottom))
            tables.append((corners, np.array(list(map(len, pieces)), np.int32), *alike))
    return Footprints(*map(np.concatenate, zip(*tables, strict=True)))
