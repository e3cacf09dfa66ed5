"""Rules on any coordinates of a state."""

from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, Floats, Ints, brief, floats, require, values
from ontonet.errors import InputError, one_of
from ontonet.rules.base import Axis, Numbers, Rule, Selector
from ontonet.rules.distances import length_range
from ontonet.rules.parameter import Parameter
from ontonet.scenes.lowering import INF, MOST_PAIRS, NONE, Lowering
from ontonet.scenes.objects import MOST_NUMBERS, Objects

BLOCKS = {"bound": range(16), "form": range(16, 48), "intent": range(48, 64)}


class Triplets(TypedDict):
    """The non-zero entries of a sparse matrix."""

    rows: list[int]
    columns: list[int]
    values: list[float]
    shape: list[int]


if TYPE_CHECKING:
    type Matrix = Any
    type Bound = Any
else:
    Matrix = list[list[float]] | Triplets
    Bound = float | list[float | None] | None


def _coordinates(scene: Objects, given: Any) -> Ints:
    """From a block's name, a slice or a list; `None` means all."""
    width = scene.positions.shape[1]
    if given is None or isinstance(given, slice):
        given = np.arange(width)[given or slice(None)]
    elif isinstance(given, str) and one_of("block", given, ["position", *BLOCKS]) == "position":
        given = np.arange(scene.dim)
    elif isinstance(given, str):
        if width != 64:
            raise InputError(f"the block {given!r} needs states of 64 coordinates, not {width}")
        given = np.array(BLOCKS[given.strip().lower()])
    coordinates = np.atleast_1d(scene.axis(given))
    if len(np.unique(coordinates)) != len(coordinates) or not coordinates.size:
        raise InputError(f"expected distinct coordinates; got {brief(given)}")
    return coordinates


def triplets(matrix: Any) -> tuple[Any, Any, Floats, tuple[int, int]]:
    """Rows, columns, values and shape."""
    if hasattr(matrix, "tocoo"):
        sparse = matrix.reshape(-1, matrix.shape[-1]).tocoo()
        return sparse.row, sparse.col, floats(sparse.data, "matrix"), sparse.shape
    if not isinstance(matrix, dict):
        dense = np.atleast_2d(floats(matrix, "matrix"))
        if dense.ndim != 2:
            raise InputError(f"matrix must have 2 dimensions; got the shape {dense.shape}")
        filled = np.nonzero(dense)
        return filled[0], filled[1], dense[filled], (len(dense), dense.shape[1])
    arrays = [floats(matrix.get(key), key) for key in ("rows", "columns", "values")]
    if len({array.shape for array in arrays}) > 1 or arrays[0].ndim != 1:
        raise InputError("rows, columns and values must be lists of one length")
    places, shape = np.array(arrays[:2]).T, floats(matrix.get("shape"), "shape")
    if shape.shape != (2,) or not ((shape >= 0) & (shape <= [MOST_PAIRS, MOST_NUMBERS])).all():
        raise InputError(f"shape must be [rows, columns], with at most {MOST_PAIRS:,} rows")
    if not ((places >= 0) & (places < shape // 1) & (places == np.floor(places))).all():
        raise InputError("rows and columns must be whole numbers within the shape")
    return (
        places[:, 0].astype(np.int64),
        places[:, 1].astype(np.int64),
        arrays[2],
        (int(shape[0]), int(shape[1])),
    )


def _compressed(matrix: Any) -> tuple[Any, Any, Floats, tuple[int, int]]:
    """Where each row starts, then columns, values and shape."""
    if getattr(matrix, "format", None) == "csr" and len(matrix.shape) == 2:
        starts, columns, data, shape = matrix.indptr, matrix.indices, matrix.data, matrix.shape
    else:
        rows, columns, data, shape = triplets(matrix)
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(shape[0] + 1))
        columns, data = columns[order], data[order]
    finite = _core.numbers_within(data, -LARGEST, LARGEST, 0)
    if finite is None:
        finite = floats(data, "matrix")
        require(
            np.abs(finite) <= LARGEST,
            lambda k: f"row {np.searchsorted(starts, k, 'right') - 1} of the matrix is not finite",
        )
    return starts, columns, finite, shape


def bounds(lower: Any, upper: Any, count: int) -> tuple[Floats, Floats]:
    return (
        np.full(count, values(lower, "lower", count, open_end=-INF)),
        np.full(count, values(upper, "upper", count, open_end=INF)),
    )


class Linear(Rule, word="linear"):
    """lower ≤ matrix · x ≤ upper.

    Args:
        matrix: Dense, or SciPy sparse. With N·d columns, x is all the states, one after another.
            With d columns, it is each state in turn.
        lower, upper: One number, one for each row, or a `Parameter`. `None`, or 1e20 and beyond, is
            no bound.
        objects: The objects whose states it covers. Default: all.
    """

    matrix: Matrix
    lower: Bound = None
    upper: Bound = None
    objects: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        if self.lower is None and self.upper is None:
            raise InputError("needs lower or upper")
        starts, columns, data, (height, width) = _compressed(self.matrix)
        lower, upper = (
            to.slots(given, height, end)
            if isinstance(given, Parameter)
            else values(given, what, height, open_end=end)
            for given, what, end in ((self.lower, "lower", -INF), (self.upper, "upper", INF))
        )
        members = None if self.objects is None else to.objects.select(self.objects)
        count, size = len(to.objects if members is None else members), to.objects.positions.shape[1]
        if width not in (size, count * size):
            raise InputError(f"matrix must have {size} or {count * size} columns")
        try:
            row = to.build.rows(starts, columns, data, lower, upper, members, width == size)
        except ValueError as error:
            raise InputError(str(error)) from None
        if row != NONE:
            raise InputError(f"row {row} is all zeros, so it cannot lie in its range")


class Implies(Rule, word="implies"):
    """In each state, coordinate a is at most coordinate b.

    Args:
        a, b: Coordinates, or lists of them that pair up.
        objects: The objects whose states it covers. Default: all.
    """

    a: Axis
    b: Axis
    objects: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        a, b = np.atleast_1d(to.objects.axis(self.a), to.objects.axis(self.b))
        if len(a) != len(b) and 1 not in (len(a), len(b)):
            raise InputError(f"a has {len(a)} coordinates and b has {len(b)}; lists pair up")
        require(a != b, lambda _: "a and b must be different coordinates")
        members, a, b = np.broadcast_arrays(to.objects.select(self.objects)[:, None], a, b)
        to.build.difference(members, a, members, b, -INF, 0)


class Exclusive(Rule, word="exclusive"):
    """In each state, the coordinates are at least 0, and sum to at most 1, or `exactly` 1.

    Args:
        coordinates: A list, "position", the name of a block, or `None` for all.
        exactly: Whether the sum must be 1.
        objects: The objects whose states it covers. Default: all.
    """

    coordinates: Axis | None = None
    exactly: bool = False
    objects: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        coordinates = _coordinates(to.objects, self.coordinates)
        members = to.objects.select(self.objects)
        to.build.difference(*np.broadcast_arrays(members[:, None], coordinates), NONE, 0, 0, INF)
        ones, least = np.ones(len(coordinates)), 1 if self.exactly else -INF
        to.build.rows([0, len(ones)], coordinates, ones, least, 1, members, True)


class NormBound(Rule, word="norm_bound"):
    """In each state, the length of a block of consecutive coordinates is from `min` to `max`.

    Args:
        coordinates: A list, "position", the name of a block, or `None` for all.
        max, min: The range of the length.
        objects: The objects whose states it covers. Default: all.
    """

    physical = True
    coordinates: Axis | None = None
    max: Numbers | None = 1.0
    min: Numbers = 0.0
    objects: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        block = np.sort(_coordinates(to.objects, self.coordinates))
        if block[-1] - block[0] >= len(block):
            raise InputError(f"coordinates must be consecutive; got {brief(self.coordinates)}")
        members = to.objects.select(self.objects)
        lengths = length_range(self.min, self.max, len(members))
        to.build.radial(members, NONE, block[0], len(block), *lengths)
