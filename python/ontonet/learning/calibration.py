"""Fitting the probabilities to held-out rows."""

import numpy as np
import scipy

from ontonet.checks import Bools, Floats

MOST_FACTOR = 20


def temperature(scores: Floats, right: Bools) -> tuple[float, float]:
    """The factor on a softmax's scores that makes the `right` outcomes of each row likeliest."""
    # As in Platt's scaling, n rows that are all right prove a chance of only (n + 1) / (n + 2).
    doubt = 1 / (len(scores) + 2)

    def loss(log_factor: float) -> float:
        shares = scipy.special.softmax(np.exp(log_factor) * scores, axis=1)
        hit, miss = (np.log((shares * side).sum(axis=1) + 1e-12) for side in (right, ~right))
        return float(-np.mean((1 - doubt) * hit + doubt * miss))

    bound = np.log(MOST_FACTOR)
    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-bound, bound)).x)), 0.0


def platt(scores: Floats, truth: Bools) -> tuple[float, float]:
    """One factor and one offset for the sigmoids of all classes."""
    scores, truth = scores[finite := np.isfinite(scores)], truth[finite]
    wanted = np.where(truth, 1 - 1 / (truth.sum() + 2), 1 / ((~truth).sum() + 2))

    def loss(line: Floats) -> tuple[float, Floats]:
        odds = line[0] * scores + line[1]
        slopes = scipy.special.expit(odds) - wanted
        total = np.sum(np.logaddexp(0, odds) - wanted * odds)
        return float(total), np.array([slopes @ scores, slopes.sum()])

    bounds = (1 / MOST_FACTOR, MOST_FACTOR), (-MOST_FACTOR, MOST_FACTOR)
    factor, offset = scipy.optimize.minimize(loss, [1, 0], jac=True, bounds=bounds).x
    return float(factor), float(offset)
