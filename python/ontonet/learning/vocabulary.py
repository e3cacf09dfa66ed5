"""How sparse features reach the network: only the columns that were taught have weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.errors import InputError
from ontonet.learning.rows import Matrix, Singles, Sparse, as_sparse

ALIKE = 8  # columns whose values are within this factor of the usual share one unit
STRAIGHT = 4  # values beyond so many units grow only as their logarithm
SKETCH = 512  # the dense features that stand for the rows, where distances are needed


def stays_sparse(x: Matrix) -> bool:
    """Narrow or well-filled rows learn better as dense ones."""
    (rows, features), dense = x.shape, isinstance(x, np.ndarray)
    if dense:
        return bool(features > 4096 and np.count_nonzero(x) < 0.02 * x.size)
    return bool(features > 1024 and x.nnz < 0.1 * rows * features) or rows * features > 2e8


@dataclass(frozen=True)
class Vocabulary:
    features: int
    columns: NDArray[np.int64]  # in rising order
    units: Floats  # by column
    usual: float  # the unit of most columns
    gain: float  # gives a usual row the length 1

    @classmethod
    def about(cls, x: Sparse) -> Self:
        """With no columns yet."""
        sizes = np.abs(x.data[np.abs(x.data) > 0])
        if not sizes.size:
            raise InputError("X holds nothing but zeros")
        gain = (x.shape[0] / sizes.size) ** 0.5
        return cls(x.shape[1], np.zeros(0, np.int64), np.zeros(0), float(np.median(sizes)), gain)

    def grown(self, x: Sparse) -> tuple[Self, NDArray[np.intp]]:
        """With the new columns of x; and where among the old ones each is inserted."""
        new = (np.abs(x.data) > 0) & ~np.isin(x.indices, self.columns)
        columns, which = np.unique(x.indices[new], return_inverse=True)
        octaves = np.log2(np.abs(x.data[new]) / self.usual, dtype=float)
        octaves = np.bincount(which, octaves) / np.bincount(which)
        units = self.usual * 2 ** np.round(np.where(np.abs(octaves) > np.log2(ALIKE), octaves, 0))
        places = np.searchsorted(self.columns, columns)
        both = np.insert(self.columns, places, columns), np.insert(self.units, places, units)
        return type(self)(self.features, *both, self.usual, self.gain), places

    def _entries(self, x: Sparse) -> tuple[NDArray[np.intp], NDArray[np.bool_], Singles]:
        """For each entry: its column's place, whether that was taught, and its scaled value."""
        places = np.searchsorted(self.columns, x.indices).clip(max=len(self.columns) - 1)
        taught = self.columns[places] == x.indices
        units = STRAIGHT * np.where(taught, self.units[places], self.usual)
        values = STRAIGHT * self.gain * np.arcsinh(np.nan_to_num(x.data) / units)
        return places, taught, values.astype(np.float32)

    def filled(self, x: Matrix) -> Sparse:
        """What the engine reads. A missing value is 0."""
        places, taught, values = self._entries(x := as_sparse(x))
        starts = np.append(0, np.cumsum(taught))[x.indptr]
        shape = x.shape[0], len(self.columns)
        return scipy.sparse.csr_array((values[taught], places[taught], starts), shape)

    def centred(self, x: Matrix) -> Singles:
        """A signed hash, which keeps distances roughly. Columns that were never taught count."""
        x = as_sparse(x)
        mixed = (x.indices.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> 31) * np.uint64(0xBF58476D1CE4E5B9) >> 40
        values = np.where(mixed & 1, 1, -1).astype(np.float32) * self._entries(x)[2]
        parts = values, (mixed >> 1).astype(np.int32) % SKETCH, x.indptr
        return np.asarray(scipy.sparse.csr_array(parts, (x.shape[0], SKETCH)).toarray())
