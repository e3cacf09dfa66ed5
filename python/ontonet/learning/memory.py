"""A compact memory of every class: k-means cells, each a Gaussian of low rank plus a diagonal."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from ontonet.learning.scaling import Frame, Singles

RANK = 16
CELL_ROWS, MOST_CELLS = 25, 128  # a class of n rows has min(n / 25, √n, 128) cells
_LEVELS = 127


class Gaussian(NamedTuple):
    """A cell as a stage sees it. Its covariance is factorsᵀ·factors + diag(residual)."""

    size: int  # rows
    mean: Singles
    residual: Singles
    factors: Singles

    @property
    def variance(self) -> float:
        return float(self.residual.sum() + np.vdot(self.factors, self.factors))


class Cell(NamedTuple):
    """A cell as it is stored, in the features' own units."""

    size: int
    mean: Singles  # less the centre
    deviation: Singles
    loadings: NDArray[np.int8]  # the factors, in 127ths of each feature's deviation

    def seen(self, frame: Frame) -> Gaussian:
        deviation = (self.deviation / frame.unit).astype(np.float32)
        factors = np.multiply(self.loadings, deviation / _LEVELS, dtype=np.float32)
        residual = np.maximum(deviation**2 - np.einsum("ij,ij->j", factors, factors), 0)
        mean = ((self.mean - frame.shift) / frame.unit).astype(np.float32)
        return Gaussian(self.size, mean, residual, factors)


def _stored(cell: Gaussian, frame: Frame) -> Cell:
    deviation = np.sqrt(cell.residual + np.einsum("ij,ij->j", cell.factors, cell.factors))
    loadings = np.rint(cell.factors * (_LEVELS / np.maximum(deviation, 1e-15))).astype(np.int8, "C")
    mean, deviation = np.array(
        [cell.mean * frame.unit + frame.shift, deviation * frame.unit], np.float32
    )
    return Cell(cell.size, mean, deviation, loadings)


def _compressed(size: int, mean: Singles, residual: Singles | float, factors: Singles) -> Gaussian:
    """Keep the strongest directions. The variance of the rest joins the diagonal."""
    rank = min(RANK, size - 1, *factors.shape)
    if len(factors) <= factors.shape[1]:
        kept = np.linalg.eigh(factors @ factors.T).eigenvectors[:, ::-1][:, :rank].T @ factors
    else:
        values, vectors = np.linalg.eigh(factors.T @ factors)
        kept = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :rank].T
    lost = np.einsum("ij,ij->j", factors, factors) - np.einsum("ij,ij->j", kept, kept)
    return Gaussian(size, mean, residual + np.maximum(lost, 0), kept)


def _merged(a: Gaussian, b: Gaussian) -> Gaussian:
    """With the mean and the variances of the two together."""
    p = a.size / (a.size + b.size)
    q = 1 - p
    factors = np.vstack(
        [p**0.5 * a.factors, q**0.5 * b.factors, (p * q) ** 0.5 * (a.mean - b.mean)]
    )
    return _compressed(
        a.size + b.size, p * a.mean + q * b.mean, p * a.residual + q * b.residual, factors
    )


def _cell_count(rows: int) -> int:
    return max(1, round(min(rows / CELL_ROWS, math.sqrt(rows), MOST_CELLS)))


def _clustered(rows: Singles, rng: np.random.Generator) -> list[Gaussian]:
    count, which = _cell_count(len(rows)), np.zeros(len(rows), int)
    if count > 1:
        # Means of a few rows: in many dimensions, a single row attracts nothing but itself.
        seeds = rng.choice(len(rows), count, replace=False)
        likeness = rows[seeds] @ rows.T - np.einsum("ij,ij->i", rows, rows) / 2
        starts = rows[np.argpartition(-likeness, 5, axis=1)[:, :5]].mean(axis=1)
        with warnings.catch_warnings(action="ignore"):  # about empty clusters
            which = kmeans2(rows, starts, 8, minit="matrix", check_finite=False)[1]
    parts = (rows[which == k] for k in np.unique(which))
    return [
        _compressed(len(part), mean := part.mean(axis=0), 0.0, (part - mean) / len(part) ** 0.5)
        for part in parts
    ]


def remember(
    cells: Sequence[Cell], rows: Singles, frame: Frame, rng: np.random.Generator
) -> list[Cell]:
    """A class's cells, after more of its rows. The nearest merge until few enough are left."""
    cells = [*cells, *(_stored(cell, frame) for cell in _clustered(rows, rng))]
    while len(cells) > _cell_count(sum(cell.size for cell in cells)):
        means = np.array([cell.mean for cell in cells]) / frame.unit
        inverse = 1 / np.array([cell.size for cell in cells])
        squares = np.einsum("ij,ij->i", means, means)
        # Ward's criterion: the variance that a merge adds.
        costs = (squares + squares[:, None] - 2 * means @ means.T) / (inverse + inverse[:, None])
        np.fill_diagonal(costs, np.inf)
        first, second = sorted(divmod(int(costs.argmin()), len(cells)))
        cells[first] = _stored(
            _merged(cells[first].seen(frame), cells.pop(second).seen(frame)), frame
        )
    return cells


def unexplained(coarse: Sequence[Gaussian], finer: Sequence[Sequence[Gaussian]]) -> list[bool]:
    """Which cells of a class lie away from all its subclasses: none, if they hold few of its rows.

    Rows labelled "animal" may be the dogs that were taught later, or cats that never were.
    """
    means, reaches = [], []
    for cells in finer:
        centres, sizes = np.array([c.mean for c in cells]), np.array([c.size for c in cells])
        between = ((centres - np.average(centres, 0, sizes)) ** 2).sum(axis=1)
        variance = np.average(between + [cell.variance for cell in cells], weights=sizes)
        means.append(centres)
        reaches += [(variance, size) for size in sizes]
    sizes, own = np.array([(cell.size, cell.variance) for cell in coarse]).T
    theirs, their_sizes = np.transpose(reaches)
    chance = 2 * np.average(own, weights=sizes) * (1 / sizes[:, None] + 1 / their_sizes)
    distances = cdist([cell.mean for cell in coarse], np.vstack(means), "sqeuclidean")
    away = (distances > (own[:, None] + theirs) / 2 + chance + 1e-6).all(axis=1)
    return list(away & (sizes[away].sum() >= sizes.sum() / 4))
