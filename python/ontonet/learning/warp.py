"""How dense features reach the network, so that wild cells and heavy tails do no harm."""

from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import LARGEST, Bools, Floats, Ints
from ontonet.learning.rows import Matrix, Singles, as_dense, chunks

SURVEYED = 1000  # rows of a stage
BULK, LEAST_BULK = 0.6, 8  # the share of a column that is never wild, and its least varied cells
GAP, WIDE_GAP = 5, 20  # cells so many times as far from the median as all nearer ones are wild
MARGIN = 1.5  # a fence stands at this many times the bulk's reach
SLIPS = 0.1  # the share of a column that slips may have
RARE = 0.02  # wild cells up to this share are mended, and not only clipped
HEAVY, LEAST_VALUES = 12, 24  # the kurtosis of a heavy tail, and the distinct values that show it

BLUR = 0.02  # a bend may lower the share of the variance that the classes explain by this much

type Pairs = dict[int, tuple[float, float]]  # by feature


@dataclass(frozen=True)
class Warp:
    """A feature is clipped to its fence, bent to asinh((x − origin) / scale), and centred.

    Most have neither a fence nor a bend. A missing value becomes the centre.
    """

    centre: Floats
    fences: Pairs = field(default_factory=dict)  # low, high
    bends: Pairs = field(default_factory=dict)  # origin, scale
    unseen: tuple[int, ...] = ()  # features that have always been missing

    @classmethod
    def common(cls, warps: list[Warp], extents: list[Singles]) -> Self:
        """For rows that are regrouped: fences that hold them all, and the first bend of each
        feature, unless the rows that called for it have gone."""
        bounds = np.array([w.unwarped(e) for w, e in zip(warps, extents, strict=True)])
        bends = {
            column: (origin, scale)
            for warp in warps[::-1]
            for column, (origin, scale) in warp.bends.items()
            if np.abs(bounds[..., column] - origin).max() > WIDE_GAP / 2 * scale
        }
        for warp, bound in zip(warps, bounds, strict=True):
            for column, fence in warp.fences.items():
                bound[:, column] = fence
        fenced = sorted({column for warp in warps for column in warp.fences})
        fences = {k: (float(bounds[:, 0, k].min()), float(bounds[:, 1, k].max())) for k in fenced}
        unseen = tuple(np.flatnonzero(np.all([warp.is_unseen for warp in warps], 0)).tolist())
        return cls(0 * warps[0].centre, fences, bends, unseen)

    @property
    def is_unseen(self) -> Bools:
        return np.isin(np.arange(self.features), self.unseen)

    @property
    def features(self) -> int:
        return len(self.centre)

    def warped(self, x: Matrix) -> Floats:
        """Not yet centred, and with its missing values."""
        rows = np.array(as_dense(x), float)
        if self.fences:
            rows[:, list(self.fences)] = rows[:, list(self.fences)].clip(*_parts(self.fences))
        if self.bends:
            origin, scale = _parts(self.bends)
            rows[:, list(self.bends)] = np.arcsinh((rows[:, list(self.bends)] - origin) / scale)
        return rows

    def unwarped(self, centred: NDArray[Any]) -> Floats:
        rows = centred + self.centre
        if self.bends:
            origin, scale = _parts(self.bends)
            bent = origin + scale * np.sinh(rows[:, list(self.bends)].clip(-200, 200))
            rows[:, list(self.bends)] = bent.clip(-LARGEST, LARGEST)
        return np.asarray(rows)

    def filled(self, x: Matrix) -> Floats:
        """What the engine reads. It subtracts the centre itself."""
        rows = self.warped(x)
        np.copyto(rows, self.centre, where=np.isnan(rows))
        return rows

    def centred(self, x: Matrix, order: NDArray[Any] | None = None) -> Singles:
        rows = np.empty((x.shape[0] if order is None else len(order), self.features), np.float32)
        for chunk in chunks(*rows.shape):
            rows[chunk] = self.filled(x[chunk if order is None else order[chunk]]) - self.centre
        return rows

    def centred_on(self, x: NDArray[Any], weights: Floats, features: Bools) -> Self:
        """With the mean of these rows as the centre of these features."""
        present = ~np.isnan(rows := self.warped(x)[:, features])
        first = np.nan_to_num(np.fmax.reduce(rows))  # so that a constant is its own mean, exactly
        moves = weights @ np.where(present, rows - first, 0)
        centre = self.centre.copy()
        centre[features] = first + moves / np.maximum(weights @ present, 1e-300)
        return replace(self, centre=centre)

    def guarded(
        self, x: NDArray[Any], sample: Floats, classes: Ints, old: Bools, at: Bools
    ) -> Self:
        """With a fence against far cells that are mistakes, and a bend for those that are not.

        Args:
            x: A stage's rows.
            sample: Some of them, and rows that span the earlier ones.
            classes: Of each row of x.
            old: By class: whether it had rows before.
            at: The features to look at.
        """
        fences, bends, chosen = dict(self.fences), dict(self.bends), np.flatnonzero(at)
        ordered, counts, medians = _ordered(sample[:, chosen])
        distances = np.sort(np.abs(ordered - medians[:, None]), axis=1)
        gaps = distances[:, 1:] > GAP * distances[:, :-1]
        gaps &= np.cumsum(distances[:, :-1] > 0, axis=1) >= LEAST_BULK
        gaps &= np.arange(1, len(sample)) >= BULK * counts[:, None]
        for k in np.flatnonzero(gaps.any(axis=1) | np.isin(chosen, list(fences))):
            column, median, values = int(chosen[k]), float(medians[k]), x[:, chosen[k]]
            low, high = fences.get(column, (-LARGEST, LARGEST))
            if gaps[k].any():
                reach, beyond = distances[k, gaps[k].argmax() :][:2].tolist()
                far = np.abs(values - median) > MARGIN * reach
                if _are_mistakes(values[far], far, classes, old):
                    if low == -LARGEST and values[far].min() < median:
                        low = median - MARGIN * reach
                    if high == LARGEST and values[far].max() > median:
                        high = median + MARGIN * reach
                    values = values[~far]
                elif beyond > WIDE_GAP * reach and far.any():
                    bends.setdefault(column, (median, reach))
            if (low, high) != (-LARGEST, LARGEST):  # it widens to hold all that is not wild
                low, high = (
                    np.fmin.reduce(values, initial=low),
                    np.fmax.reduce(values, initial=high),
                )
                fences[column] = float(low), float(high)
        return replace(self, fences=fences, bends=bends)

    def mended(self, x: NDArray[Any], classes: Ints) -> NDArray[Any]:
        """With rare wild cells at the median of their class, whose spread they would swell.

        Frequent ones go to the fence, where the network must learn to meet them.
        """
        if not self.fences:
            return x
        x = np.array(x, float)
        for column, (low, high) in self.fences.items():
            values = x[:, column]
            wild = (values < low) | (values > high)
            values.clip(low, high, out=values)
            for key in np.unique(classes[wild]) if wild.mean() <= RARE else ():
                values[wild & (classes == key)] = np.nanmedian(values[classes == key])
        return x

    def tamed(self, sample: Floats) -> Self:
        """With a bend for each heavy tail."""
        ordered, counts, medians = _ordered(Warp(self.centre, self.fences).warped(sample))
        # Cells at the median do not count, so a column that is mostly 0 is judged by the rest.
        squares = np.square(np.nan_to_num(ordered - medians[:, None]))
        fourth = np.count_nonzero(squares, axis=1) * np.einsum("ij,ij->i", squares, squares)
        varied = np.count_nonzero(np.diff(ordered, axis=1) > 0, axis=1) >= LEAST_VALUES
        heavy = np.flatnonzero(varied & (fourth > HEAVY * squares.sum(axis=1) ** 2)).tolist()
        new = {k: _bend_for(ordered[k, : counts[k]]) for k in heavy if k not in self.bends}
        return replace(self, bends=self.bends | new)

    def sparing(self, earlier: Warp, x: NDArray[Any], classes: Ints) -> Self:
        """Without the new bends that blur the classes, as where a tail is a few classes' mark."""
        if not (new := [column for column in self.bends if column not in earlier.bends]):
            return self
        plain, bent = (_explained(w.warped(x)[:, new], classes) for w in (earlier, self))
        blurring = set(compress(new, bent < plain - BLUR))
        return replace(self, bends={k: v for k, v in self.bends.items() if k not in blurring})

    def only_at(self, features: Bools, earlier: Warp) -> Self:
        """The other features keep their earlier fences and bends."""

        def mixed(new: Pairs, old: Pairs) -> Pairs:
            return old | {key: pair for key, pair in new.items() if features[key]}

        return replace(
            self, fences=mixed(self.fences, earlier.fences), bends=mixed(self.bends, earlier.bends)
        )


def sample_of(x: NDArray[Any], order: NDArray[Any]) -> Floats:
    few = x[order[:: 1 + (len(order) - 1) // SURVEYED]]
    ends = [np.fmin.reduce(x), np.fmax.reduce(x)] if len(few) < len(order) else []
    return np.vstack([few, *ends], dtype=float)


def _parts(pairs: Pairs) -> Floats:
    return np.array(list(pairs.values())).T


def _ordered(sample: Floats) -> tuple[Floats, NDArray[np.intp], Floats]:
    """Each column as a sorted row, whose missing values come last; their numbers; their medians."""
    ordered = np.sort(sample.T, axis=1)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    return ordered, counts, ordered[np.arange(len(ordered)), counts // 2]


def _are_mistakes(values: NDArray[Any], far: Bools, classes: Ints, old: Bools) -> bool:
    """Far cells are slips if they are few, or codes such as −999, and no class is made of them."""
    counts, sizes = np.bincount(classes, far, len(old)), np.bincount(classes, None, len(old))
    usual_for_class = (2 * counts >= sizes) & (counts >= np.where(old, 3, 1))
    few = len(values) <= SLIPS * len(far) or len(np.unique(values)) <= 3
    return bool(len(values) and few and not usual_for_class.any())


def _explained(columns: Floats, classes: Ints) -> Floats:
    """The share of each column's variance that lies between the classes, beyond chance."""
    _, which, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    present = ~np.isnan(columns)
    columns = np.where(present, columns - np.nansum(columns, 0) / present.sum(0).clip(1), 0)
    means = np.zeros((len(sizes), columns.shape[1]))
    np.add.at(means, which, columns / sizes[which, None])
    if 2 * len(sizes) > len(which):  # too few rows to tell
        return np.zeros(columns.shape[1])
    within = np.square(columns - means[which]).sum(axis=0) / (len(which) - len(sizes))
    return np.asarray(1 - within / columns.var(axis=0, ddof=1).clip(1e-300))


def _bend_for(ordered: Floats) -> tuple[float, float]:
    """The origin and scale that make the column's quantiles most nearly normal."""
    levels = (np.arange(50) + 0.5) / 50
    quantiles = np.quantile(np.unique(ordered), levels)
    normal = np.array([NormalDist().inv_cdf(level) for level in levels])
    scales = (quantiles[37] - quantiles[12]) * 2.0 ** np.arange(2, -10, -1)
    origin, scale = (part.ravel() for part in np.meshgrid(quantiles[[25, 0, -1]], scales))
    bent = np.arcsinh((quantiles - origin[:, None]) / scale[:, None])
    best = (bent @ normal / bent.std(axis=1)).argmax()
    return float(origin[best]), float(scale[best])
