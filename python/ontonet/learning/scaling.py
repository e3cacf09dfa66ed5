"""The units in which a stage trains, so that users need not scale their features."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Floats

Singles = NDArray[np.float32]
RMS = 0.5
ALIKE = 2  # features within this factor of the median share one unit, as pixels and counts should
_CHUNK = 1 << 17  # numbers at a time, which stay in the cache


def _chunks(x: NDArray[Any]) -> list[slice]:
    rows = 1 + _CHUNK // x.shape[1]
    return [slice(first, first + rows) for first in range(0, len(x), rows)]


class Frame(NamedTuple):
    """A stage sees (x − centre − shift) / unit."""

    centre: Floats
    shift: Floats
    unit: Floats
    varies: Bools  # a feature that has been constant gets no weights

    def rows(self, x: NDArray[Any]) -> Singles:
        seen = np.empty(x.shape, np.float32)
        for chunk in _chunks(x):
            seen[chunk] = (x[chunk] - (self.centre + self.shift)) / self.unit
        return seen


@dataclass(frozen=True)
class Moments:
    """Sums of the powers 0, 1, 2 and 4 of each feature, about the first stage's mean."""

    centre: Floats
    sums: Floats

    @classmethod
    def about(cls, x: NDArray[Any]) -> Self:
        centre = x.mean(axis=0, dtype=np.float64).clip(x.min(axis=0), x.max(axis=0))
        return cls(centre, np.zeros((4, x.shape[1])))

    def with_rows(self, x: NDArray[Any]) -> Self:
        sums = self.sums.copy()
        for chunk in _chunks(x):
            offsets = x[chunk] - self.centre
            squares = offsets * offsets
            sums[0] += len(offsets)
            sums[1:] += offsets.sum(0), squares.sum(0), np.einsum("ij,ij->j", squares, squares)
        return type(self)(self.centre, sums)

    def frame(self) -> Frame:
        shift, second, fourth = self.sums[1:] / self.sums[0]
        # √(E x⁴ / E x²) is the size of a feature when it is not 0: a rare one is not blown up.
        sizes = np.sqrt(fourth / np.maximum(second, 1e-300))
        varies = sizes > 1e-20
        usual = np.median(sizes[varies]) if varies.any() else 1.0
        sizes[~varies] = usual
        unit = sizes / (sizes / usual).clip(1 / ALIKE, ALIKE)
        spread = np.sqrt(np.mean((second - shift**2).clip(0) / unit**2))
        return Frame(self.centre, shift, unit * max(spread, 1e-3) / RMS, varies)
