"""Rows of features, dense or sparse, and what a stage is told about them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ontonet.checks import LARGEST, Floats, Ints
from ontonet.errors import InputError

type Singles = NDArray[np.float32]
type Sparse = Any  # a `csr_array`, whose columns are sorted in each row
type Matrix = Any  # that, or an array of floats

MOST_DENSE_FEATURES, MOST_NUMBERS = 100_000, 2_000_000_000


class Taught(NamedTuple):
    """A stage's rows."""

    x: Matrix
    weights: Floats
    marks: Sparse | OneEach  # rows × the catalogue's classes
    named: tuple[int, ...] | None = None  # with several labels a row: the classes that y is about
    partial: bool = False  # y says nothing of other classes, and earlier rows nothing of new ones


class OneEach(NamedTuple):
    """Marks, with one in each row. They spare a command the slow import of `scipy.sparse`."""

    indices: Ints
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indices), self.width

    def tocsr(self) -> Sparse:
        parts = np.ones(len(self.indices), bool), self.indices, np.arange(len(self.indices) + 1)
        return scipy.sparse.csr_array(parts, self.shape)


def renumbered(marks: Sparse, numbers: Any, width: int) -> Sparse:
    """With column k moved to `numbers[k]`, or dropped if that is −1."""
    if isinstance(marks, OneEach):
        return OneEach(np.array(numbers, np.int32)[marks.indices], width)
    old = np.flatnonzero(np.greater_equal(numbers, 0))
    entries = np.ones(len(old), bool), (old, np.take(numbers, old))
    return marks @ scipy.sparse.csr_array(entries, (marks.shape[1], width))


def as_sparse(x: Matrix) -> Sparse:
    rows = scipy.sparse.csr_array(x)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def as_dense(x: Matrix) -> NDArray[Any]:
    if x.shape[1] > MOST_DENSE_FEATURES or x.shape[0] * x.shape[1] > MOST_NUMBERS:
        raise InputError(
            f"dense rows may have {MOST_DENSE_FEATURES:,} features and {MOST_NUMBERS:,} entries; "
            f"got {x.shape}"
        )
    return x if isinstance(x, np.ndarray) else np.asarray(x.toarray())


def stacked(parts: list[Matrix]) -> Matrix:
    dense = isinstance(parts[0], np.ndarray)
    return np.concatenate(parts) if dense else scipy.sparse.vstack(parts, format="csr")


def for_engine(x: Matrix) -> dict[str, Any]:
    if isinstance(x, np.ndarray):
        return {"rows": x}
    return {"indptr": x.indptr, "indices": x.indices, "data": x.data}


def chunks(rows: int, width: int, numbers: int = 1 << 17) -> Iterator[slice]:
    """Runs of rows. By default each stays in the cache."""
    step = 1 + numbers // max(width, 1)
    return (slice(first, first + step) for first in range(0, rows, step))


def groups(keys: NDArray[Any]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each key, with its places."""
    present, counts = np.unique(keys, return_counts=True)
    places = np.split(np.argsort(keys, kind="stable"), np.cumsum(counts))
    return zip(present.tolist(), places, strict=False)


def distinct(x: NDArray[Any], labels: Ints, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """One of each set of equal rows with one label, and their total weight.

    Their order does not depend on that of x, so a weight of 2 is the very same as a repeat.
    """
    whole = np.ascontiguousarray(x).view(f"V{x.shape[1] * x.itemsize}").ravel()
    order = np.argsort(whole, kind="stable")
    order = order[np.argsort(labels[order], kind="stable")]
    fresh = np.diff(labels[order], prepend=-1) != 0
    for chunk in chunks(len(x) - 1, x.shape[1]):
        fresh[1:][chunk] |= whole[order[1:][chunk]] != whole[order[:-1][chunk]]
    return order[fresh], np.bincount(np.cumsum(fresh) - 1, weights[order])


def check_size(x: Matrix, first_row: int = 0) -> None:
    values = x if isinstance(x, np.ndarray) else x.data
    if (
        np.fmax.reduce(values, None, initial=0)
        <= LARGEST
        >= -np.fmin.reduce(values, None, initial=0)
    ):
        return
    row, column = (int(places[0]) for places in (abs(x) > LARGEST).nonzero())
    raise InputError(
        f"row {first_row + row}, column {column} of X is {x[row, column]}; features must be "
        f"within ±{LARGEST:g}, with no infinity, or NaN where they are missing"
    )
