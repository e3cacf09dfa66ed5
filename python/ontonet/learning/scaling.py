"""The units in which a stage trains, so that users need not scale their features."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Floats
from ontonet.learning.rows import Singles, chunks

RMS = 0.5
ALIKE = 2  # features within this factor of the median share one unit, as pixels and counts should


class Frame(NamedTuple):
    """A stage sees (x − shift) / unit, where x is measured from the model's centre."""

    shift: Floats
    unit: Floats
    varies: Bools  # a feature that has been constant gets no weights

    @classmethod
    def plain(cls, features: int) -> Frame:
        return cls(np.zeros(features), np.ones(features), np.ones(features, bool))

    def rows(self, x: Singles) -> Singles:
        """In place."""
        x -= self.shift.astype(np.float32)
        x /= self.unit.astype(np.float32)
        return x


class Spread(NamedTuple):
    """Gaussians, or rows: those are Gaussians of size 1 with no deviation."""

    means: Singles
    sizes: NDArray[Any]
    deviations: Singles | None = None

    @classmethod
    def of_rows(cls, x: Singles) -> Spread:
        return cls(x, np.ones(len(x)))


def frame_of(parts: list[Spread], bent: Collection[int]) -> Frame:
    count, features = sum(part.sizes.sum() for part in parts), parts[0].means.shape[1]
    pieces = [(part, chunk) for part in parts for chunk in chunks(len(part.sizes), features)]
    shift = sum(part.sizes[chunk] @ part.means[chunk].astype(float) for part, chunk in pieces)
    shift, (second, fourth) = np.asarray(shift / count), np.zeros((2, features))
    for (means, sizes, deviations), chunk in pieces:
        shares, squares = sizes[chunk] / count, np.square(means[chunk] - shift)
        if deviations is not None:
            # With variance v about m, the fourth moment is 3(m² + v)² − 2m⁴.
            fourth -= 2 * (shares @ np.square(squares))
            squares += np.square(deviations[chunk], dtype=float)
        second += shares @ squares
        fourth += (1 if deviations is None else 3) * (shares @ np.square(squares))
    # √(E x⁴ / E x²) is the size of a feature when it is not 0: a rare one is not blown up.
    sizes = np.sqrt(fourth / np.maximum(second, 1e-300))
    sizes[list(bent)] = np.minimum(sizes, 2 * np.sqrt(second))[list(bent)]
    varies = sizes > 1e-20 + 1e-9 * np.abs(shift)
    usual = np.median(sizes[varies]) if varies.any() else 1.0
    sizes[~varies] = usual
    unit = sizes / (sizes / usual).clip(1 / ALIKE, ALIKE)
    spread = np.sqrt(np.mean(second / unit**2))
    return Frame(shift, unit * max(spread, 1e-3) / RMS, varies)
