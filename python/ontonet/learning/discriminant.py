"""The linear discriminant, in closed form from the cells.

Where many small classes are one Gaussian in different places, no classifier beats it, and a
network that is left to itself learns each class's chance quirks instead.
"""

import numpy as np

from ontonet.checks import Floats
from ontonet.learning.lesson import BALANCE
from ontonet.learning.memory import LEVELS, Cells
from ontonet.learning.rows import Singles, chunks
from ontonet.learning.scaling import Frame

LEAST_CLASSES, MOST_FEATURES = 30, 2048
SPREADS, SHAPES = 1.6, 1.15  # how much more than by chance the classes may differ in these


def shared_covariance(cells: Cells, frame: Frame) -> Floats | None:
    """The covariance within the classes, if they differ in it no more than by chance."""
    features, varied = len(frame.unit), cells.sizes > 1
    split = len(cells.sizes) - len(np.unique(cells.outputs))
    if varied.sum() < LEAST_CLASSES or 20 * split > len(cells.sizes) or features > MOST_FEATURES:
        return None
    # Each cell's scatter: its covariance times its rows.
    sizes = (cells.deviations * (np.sqrt(cells.sizes)[:, None] / frame.unit)).astype(np.float32)
    owners = np.repeat(np.arange(len(sizes)), cells.ranks)
    scatter, strengths = np.diag(np.square(sizes * cells.residuals).sum(0, float)), []
    for chunk in chunks(len(owners), features, 1 << 19):
        factors = cells.loadings[chunk] * sizes[owners[chunk]] / LEVELS
        scatter += factors.T @ factors
        strengths.append(np.einsum("ij,ij->i", factors, factors).astype(float))
    freedom = cells.sizes[varied] - 1
    covariance = scatter / freedom.sum()
    trace, square = np.trace(covariance), np.vdot(covariance, covariance)
    # For a Wishart matrix S with m degrees of freedom and the mean Σ,
    # var tr S = 2 tr Σ² / m, and E tr S² = tr Σ² + (tr Σ² + tr² Σ) / m.
    traces = np.square(sizes[varied]).sum(axis=1) / freedom
    squares = np.bincount(owners, np.concatenate(strengths) ** 2, len(sizes))[varied] / freedom**2
    spreads = np.mean(freedom * (traces - trace) ** 2) < SPREADS * 2 * square
    shapes = squares.sum() < SHAPES * np.sum(square + (square + trace**2) / freedom)
    return _shrunk(covariance, int(freedom.sum()), frame) if spreads and shapes else None


def _shrunk(covariance: Floats, freedom: int, frame: Frame) -> Floats:
    """Correlations shrink by the oracle approximation (Chen, Wiesel, Eldar and Hero)."""
    variances = np.diag(covariance) + 1e-3 * np.diag(covariance).mean()
    off = np.sum(covariance**2 / np.outer(variances, variances)) - frame.varies.sum()
    count = len(variances)
    share = np.clip((off + count + count**2) / ((freedom + 1) * max(off, 1e-9)), 1e-3, 1)
    return np.asarray((1 - share) * covariance + share * np.diag(variances))


def discriminant(cells: Cells, frame: Frame, covariance: Floats) -> Singles:
    """A bias and then the features' weights, for each output.

    A class of one row gets zeros, since its weights would give the row away.
    """
    masses = np.bincount(cells.outputs, cells.masses)
    means = np.zeros((len(masses), len(frame.unit)))
    shares = (cells.masses / masses[cells.outputs])[:, None]
    np.add.at(means, cells.outputs, shares * frame.rows(cells.means.copy()))
    weights = np.linalg.inv(covariance) @ means.T * frame.varies[:, None]
    biases = BALANCE * np.log(masses / masses.max()) - np.einsum("ij,ji->i", means, weights) / 2
    several = np.bincount(cells.outputs, cells.sizes) > 1
    return np.asarray(np.vstack([biases, weights]) * several, np.float32)
