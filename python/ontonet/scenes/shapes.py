"""True shapes: what an object is when it is neither a box nor a ball."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, Floats, brief, floats
from ontonet.errors import InputError, located, unknown
from ontonet.scenes.outlines import read_outline
from ontonet.scenes.pieces import Corners, cut, hull_of

if TYPE_CHECKING:
    from ontonet.scenes.outlines import Geometry

type Part = dict[str, list[float]]

INF = float("inf")
MOST_PARTS = 1000
FAR = 1e4  # the outside of a shape goes on for this many times its size


@dataclass(frozen=True)
class Layer:
    """An outline in plan, from one height to another."""

    plan: Geometry
    bottom: float = -INF
    top: float = INF

    @cached_property
    def pieces(self) -> tuple[list[Corners], list[Corners]]:
        """Those that tile it, and those that cover their seams."""
        return cut(self.plan)


@dataclass(frozen=True)
class Shape:
    """Layers that do not turn or move apart, in their object's own frame."""

    layers: tuple[Layer, ...]

    @classmethod
    def of_outline(cls, given: Any, height: float) -> Shape:
        plan = read_outline(given, "outline")
        if plan.envelope.length == 0:
            raise InputError("outline has no extent; leave it out for a point")
        return cls((Layer(plan, -height / 2, height / 2),))

    @classmethod
    def of_parts(cls, parts: list[Part]) -> Shape:
        layers = []
        for part in parts:
            centre, half = np.array([*part["position"], 0]), np.array([*part["size"], 0]) / 2
            low, high = centre - half, centre + half
            layers.append(Layer(box_in_plan(low, high), float(low[2]), float(high[2])))
        return cls(tuple(layers))

    @cached_property
    def footprint(self) -> Geometry:
        import shapely

        plans = [layer.plan for layer in self.layers]
        return plans[0] if len(plans) == 1 else shapely.union_all(plans)

    @cached_property
    def bounds(self) -> Floats:
        """The lower and the upper corner of the box round it."""
        plans = np.array([layer.plan.bounds for layer in self.layers])
        bottom = min(layer.bottom for layer in self.layers)
        top = max(layer.top for layer in self.layers)
        return np.array([[*plans[:, :2].min(0), bottom], [*plans[:, 2:].max(0), top]])


def box_in_plan(low: Floats, high: Floats) -> Geometry:
    """A line or a point, if it is that thin."""
    import shapely

    box = shapely.box(*low[:2], *high[:2])
    return box if box.area > 0 else shapely.multipoints([low[:2], high[:2]]).convex_hull


def read_parts(given: Any, dim: int) -> list[Part]:
    if isinstance(given, str | Mapping) or not hasattr(given, "__len__"):
        raise InputError(f"parts must be a list of boxes; got {brief(given)}")
    if not 0 < len(given) <= MOST_PARTS:
        raise InputError(f"an object may have 1 to {MOST_PARTS:,} parts; got {len(given):,}")
    parts = []
    for index, part in enumerate(given):
        with located(f"part {index}"):
            if not isinstance(part, Mapping):
                raise InputError(f"expected a position and a size; got {brief(part)}")
            for key in part.keys() - {"position", "size"}:
                raise InputError(unknown("key", key, ["position", "size"]))
            position, size = (_numbers(part, key, dim) for key in ("position", "size"))
            if min(size) < 0 or max(size[:2]) == 0:
                raise InputError(f"needs a size of 0 or more, and some in plan; got {size}")
            parts.append({"position": position, "size": size})
    return parts


def _numbers(part: Mapping[str, Any], key: str, dim: int) -> list[float]:
    numbers = floats(part.get(key, ()), key)
    if numbers.shape != (dim,) or not (np.abs(numbers) <= LARGEST).all():
        raise InputError(f"{key} must be {dim} finite numbers; got {brief(part.get(key))}")
    return list(numbers.tolist())


def _prisms(
    pieces: Iterable[Corners], layer: Layer, covers_seam: bool
) -> list[tuple[list[tuple[float, float]], float, float, bool]]:
    return [(_pairs(piece), layer.bottom, layer.top, covers_seam) for piece in pieces]


def _pairs(corners: Corners) -> list[tuple[float, float]]:
    return [(corner.real, corner.imag) for corner in corners]


def _volume(shape: Shape) -> float:
    """In two dimensions, its area. Layers may overlap."""
    import shapely

    levels = sorted({level for layer in shape.layers for level in (layer.bottom, layer.top)})
    if len(levels) == 1 or np.isinf(levels).any():
        return 0.0 if len(levels) > 1 else float(shape.footprint.area)
    return sum(
        (top - bottom)
        * shapely.union_all(
            [one.plan for one in shape.layers if one.bottom <= bottom < one.top]
        ).area
        for bottom, top in pairwise(levels)
    )


@lru_cache(maxsize=1024)
def compiled(shape: Shape, dim: int, holds: bool = False) -> _core.Shape:
    """The solver's form. One that `holds` other objects knows its outside too."""
    prisms = []
    for layer in shape.layers:
        pieces, kites = layer.pieces
        prisms += _prisms(pieces, layer, False) + _prisms(kites, layer, True)
    plan = shape.footprint
    hollow = holds and plan.area > 0 and not plan.equals(plan.envelope)
    volume = 0.0 if dim == 3 and np.ptp(shape.bounds[:, 2]) == 0 else _volume(shape)
    rest = compiled(outside_of(plan), dim) if hollow else None
    return _core.Shape(prisms, _pairs(hull_of(plan)), volume, rest)


def outside_of(plan: Geometry) -> Shape:
    """A frame round it, which four slabs that overlap continue far out."""
    import shapely

    (left, back), (right, front) = lower, upper = np.reshape(plan.bounds, (2, 2))
    size = (upper - lower).max()
    near, far = size / 20, FAR * size
    frame = shapely.box(*lower - 2 * near, *upper + 2 * near).difference(plan)
    slabs = [
        shapely.box(left - far, back - far, left - near, front + far),
        shapely.box(right + near, back - far, right + far, front + far),
        shapely.box(left - far, back - far, right + far, back - near),
        shapely.box(left - far, front + near, right + far, front + far),
    ]
    return Shape(tuple(map(Layer, [frame, *slabs])))
