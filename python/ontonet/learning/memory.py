"""A compact memory of every class: k-means cells, each a Gaussian of low rank plus a diagonal."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Floats, Ints
from ontonet.learning.rows import Singles, groups
from ontonet.learning.scaling import Frame, Spread

RANK = 16
CELL_ROWS, MOST_CELLS = 25, 128  # a class of n rows has min(n / 25, √n, 128) cells
LEVELS = 127


class Gaussian(NamedTuple):
    """A cell as a stage sees it. Its covariance is factorsᵀ·factors + diag(residual)."""

    size: int  # distinct rows
    mass: float  # their weight
    mean: Singles
    residual: Singles
    factors: Singles

    @property
    def variance(self) -> float:
        return float(self.residual.sum() + np.vdot(self.factors, self.factors))


@dataclass(frozen=True)
class Cells:
    """All the cells, measured from the model's centre. Each array but `loadings` is by cell."""

    outputs: Ints
    sizes: NDArray[np.int64]
    masses: Floats
    means: Singles
    deviations: Singles
    residuals: Singles  # the share of each deviation that the factors leave
    ranks: Ints
    loadings: NDArray[np.int8]  # the factors, in 127ths of each feature's deviation

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def stored(cls, outputs: Sequence[int], cells: Sequence[Gaussian], frame: Frame) -> Self:
        means, deviations, residuals = np.zeros((3, len(cells), len(frame.unit)), np.float32)
        loadings = [np.zeros((0, len(frame.unit)), np.int8)]
        for k, cell in enumerate(cells):
            deviations[k] = np.sqrt(cell.residual + _squares(cell.factors))
            loadings.append(
                np.rint(cell.factors * (LEVELS / deviations[k].clip(1e-15))).astype("i1", "C")
            )
            means[k], residuals[k] = cell.mean, residual_of(loadings[-1])
        return cls(
            np.array(outputs, np.int32),
            np.array([cell.size for cell in cells], np.int64),
            np.array([cell.mass for cell in cells], float),
            (means * frame.unit + frame.shift).astype(np.float32) * frame.varies
            + frame.shift.astype(np.float32) * ~frame.varies,
            (deviations * frame.unit).astype(np.float32) * frame.varies,
            residuals,
            np.array([len(cell.factors) for cell in cells], np.int32),
            np.concatenate(loadings),
        )

    @classmethod
    def empty(cls, features: int) -> Self:
        return cls.stored([], [], Frame.plain(features))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def spread(self) -> Spread:
        return Spread(self.means, self.sizes, self.deviations)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.append(0, np.cumsum(self.ranks))

    def extent(self) -> Singles:
        """Two rows, between which nearly all the taught ones lie."""
        # No row is more than √(n − 1) deviations from the mean of n.
        reach = self.deviations * np.sqrt(self.sizes - 1, dtype=np.float32).clip(max=5)[:, None]
        low, high = self.means - reach, self.means + reach
        return np.array([low.min(axis=0), high.max(axis=0)])

    def only(self, kept: Bools) -> Self:
        by_cell = {field.name: getattr(self, field.name)[kept] for field in fields(self)[:-1]}
        return type(self)(**by_cell, loadings=self.loadings[np.repeat(kept, self.ranks)])

    def seen(self, cell: int, frame: Frame) -> Gaussian:
        deviation = (self.deviations[cell] / frame.unit).astype(np.float32)
        return Gaussian(
            int(self.sizes[cell]),
            float(self.masses[cell]),
            ((self.means[cell] - frame.shift) / frame.unit).astype(np.float32),
            np.square(deviation * self.residuals[cell]),
            self.loadings[self.starts[cell] : self.starts[cell + 1]] * (deviation / LEVELS),
        )

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        """After a rising function of each feature, judged a deviation to either side."""
        low, high = (change(self.means + side * self.deviations.astype(float)) for side in (-1, 1))
        means, deviations = np.array([(low + high) / 2, (high - low) / 2], np.float32)
        return replace(self, means=means, deviations=deviations)

    def with_rows(
        self, rows: Singles, outputs: Ints, weights: Floats, frame: Frame, rng: np.random.Generator
    ) -> Self:
        """The rows are in the frame."""
        added = {
            output: _clustered(rows[places], weights[places], rng)
            for output, places in groups(outputs)
        }
        return self._with(added, frame)

    def compacted(self, frame: Frame) -> Self:
        """After classes or models have merged."""
        crowded = (
            output
            for output, places in groups(self.outputs)
            if len(places) > _cell_count(int(self.sizes[places].sum()))
        )
        return self._with({output: [] for output in crowded}, frame)

    def _with(self, added: dict[int, list[Gaussian]], frame: Frame) -> Self:
        touched = np.isin(self.outputs, list(added))
        for cell in np.flatnonzero(touched).tolist():
            added[int(self.outputs[cell])].append(self.seen(cell, frame))
        cells = [(output, cell) for output, group in added.items() for cell in _fewer(group)]
        new = self.stored([output for output, _ in cells], [cell for _, cell in cells], frame)
        return self.joined([self.only(~touched), new])


def _squares(factors: NDArray[Any]) -> Singles:
    return np.asarray(np.einsum("ij,ij->j", factors, factors))


def residual_of(loadings: NDArray[np.int8]) -> Singles:
    return np.sqrt(np.maximum(1 - _squares(loadings / np.float32(LEVELS)), 0))


def _compressed(cell: Gaussian) -> Gaussian:
    """Keep the strongest directions. The variance of the rest joins the diagonal."""
    factors = cell.factors
    rank = min(RANK, cell.size - 1, *factors.shape)
    if len(factors) <= factors.shape[1]:
        kept = np.linalg.eigh(factors @ factors.T).eigenvectors[:, ::-1][:, :rank].T @ factors
    else:
        values, vectors = np.linalg.eigh(factors.T @ factors)
        kept = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :rank].T
    lost = np.maximum(_squares(factors) - _squares(kept), 0)
    return cell._replace(residual=cell.residual + lost, factors=kept)


def _merged(a: Gaussian, b: Gaussian) -> Gaussian:
    """With the mean and the variances of the two together."""
    p = a.mass / (a.mass + b.mass)
    q = 1 - p
    factors = np.vstack(
        [p**0.5 * a.factors, q**0.5 * b.factors, (p * q) ** 0.5 * (a.mean - b.mean)]
    )
    mean, residual = p * a.mean + q * b.mean, p * a.residual + q * b.residual
    return _compressed(Gaussian(a.size + b.size, a.mass + b.mass, mean, residual, factors))


def _cell_count(rows: int) -> int:
    return max(1, round(min(rows / CELL_ROWS, math.sqrt(rows), MOST_CELLS)))


def nearest(rows: Singles, means: Singles) -> NDArray[np.intp]:
    return np.asarray((rows @ means.T - _squares(means.T) / 2).argmax(axis=1))


def _clustered(rows: Singles, weights: Floats, rng: np.random.Generator) -> list[Gaussian]:
    count, members = _cell_count(len(rows)), np.ones((1, len(rows)), bool)
    if count > 1:
        # Means of a few rows: in many dimensions, a single row attracts nothing but itself.
        seeds = rng.choice(len(rows), count, replace=False)
        likeness = rows[seeds] @ rows.T - _squares(rows.T) / 2
        means = rows[np.argpartition(-likeness, 5, axis=1)[:, :5]].mean(axis=1)
        for _ in range(8):  # Lloyd's k-means
            which = nearest(rows, means)
            members = np.unique(which)[:, None] == which
            means = (members / members.sum(axis=1, keepdims=True)).astype(np.float32) @ rows
    cells = []
    for chosen in members:
        part, mass = rows[chosen], float(weights[chosen].sum())
        shares = (weights[chosen] / mass).astype(np.float32)
        mean = part[0] + shares @ (part - part[0])  # exact where the rows agree
        factors = (part - mean) * np.sqrt(shares)[:, None]
        cells.append(_compressed(Gaussian(len(part), mass, mean, 0 * mean, factors)))
    return cells


def _fewer(cells: list[Gaussian]) -> list[Gaussian]:
    """The nearest cells of a class merge until few enough are left."""
    while len(cells) > _cell_count(sum(cell.size for cell in cells)):
        means = np.array([cell.mean for cell in cells], float)
        inverse, squares = 1 / np.array([cell.size for cell in cells]), _squares(means.T)
        # Ward's criterion: the variance that a merge adds.
        costs = (squares + squares[:, None] - 2 * means @ means.T) / (inverse + inverse[:, None])
        np.fill_diagonal(costs, np.inf)
        first, second = sorted(divmod(int(costs.argmin()), len(cells)))
        cells[first] = _merged(cells[first], cells.pop(second))
    return cells


def unexplained(cells: Cells, frame: Frame, coarse: Any, finer: Sequence[Any]) -> Bools:
    """Which cells of a class lie away from all its subclasses: none, if they hold few of its rows.

    Rows labelled "animal" may be the dogs that were taught later, or cats that never were.
    `coarse`, and each of `finer`, is the places of one class's cells.
    """

    def seen(places: Any) -> tuple[Floats, Floats, NDArray[np.int64]]:
        variances = _squares((cells.deviations[places] / frame.unit).T).astype(float)
        return cells.means[places] / frame.unit, variances, cells.sizes[places]

    reaches = []
    for centres, variances, sizes in map(seen, finer):
        between = ((centres - np.average(centres, 0, sizes)) ** 2).sum(axis=1)
        reaches += [np.average(between + variances, weights=sizes)] * len(sizes)
    (means, own, sizes), (theirs, _, their_sizes) = seen(coarse), seen(np.concatenate(finer))
    chance = 2 * np.average(own, weights=sizes) * (1 / sizes[:, None] + 1 / their_sizes)
    distances = _squares(means.T)[:, None] + _squares(theirs.T) - 2 * means @ theirs.T
    away = (distances > (own[:, None] + reaches) / 2 + chance + 1e-6).all(axis=1)
    return np.asarray(away & (sizes[away].sum() >= sizes.sum() / 4))
