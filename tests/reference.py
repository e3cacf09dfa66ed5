"""Plain, slow solvers to compare with."""

from itertools import combinations, product

import numpy as np
from checker import Layout
from scipy.optimize import nnls


def least_distance(matrix, bounds):
    """The shortest move with matrix·move ≥ bounds, and its multipliers; None if there is none.

    This is least-distance programming, by non-negative least squares (Lawson and Hanson, ch. 23).
    """
    if not len(bounds):
        return np.zeros(matrix.shape[1]), np.zeros(0)
    stacked, target = np.vstack([matrix.T, bounds]), np.append(np.zeros(matrix.shape[1]), 1)
    loads = nnls(stacked, target, maxiter=10_000)[0]
    residual = stacked @ loads - target
    if abs(residual[-1]) < 1e-9:
        return None
    return -residual[:-1] / residual[-1], -2 * loads / residual[-1]


def nearest(matrix, bounds, weights):
    """The least Σ weight·move² with matrix·move ≥ bounds, and that move; or else infinity."""
    found = least_distance(np.reshape(matrix, (-1, len(weights))) / np.sqrt(weights), bounds)
    return (np.inf, None) if found is None else (found[0] @ found[0], found[0] / np.sqrt(weights))


def nearest_on_tangents(terms):
    """The nearest state that obeys the terms as they are linearised, and their multipliers.

    A soft term has a slack of its own, which costs its weight. Rows and moves are scaled to 1.
    """
    case, soft = terms.case, ~terms.hard
    mobility = (~case.locked / np.sqrt(case.weights)[:, None]).ravel()
    slacks = np.eye(len(soft))[:, soft] / np.sqrt(terms.weight[soft])
    matrix = np.hstack([-terms.slopes * mobility, slacks])
    norms = np.sqrt((matrix**2).sum(1))
    norms[norms == 0] = np.inf  # nothing in the term can move
    bounds = (terms.miss - terms.slopes @ terms.move.ravel()) / norms
    scale = np.sqrt(terms.cost()) or 1
    found = least_distance(matrix / norms[:, None], bounds / scale)
    if found is None:
        return None
    move = scale * mobility * found[0][: len(mobility)]
    return case.positions + move.reshape(case.positions.shape), scale * found[1] / norms


def sides(layout, i, j, gap=0.0):
    """Each way for two boxes to be apart, as a row and a bound on the moves."""
    options = []
    normals = {
        tuple(np.round(s * n, 12) + 0.0) for k in (i, j) for n in layout.axes(k) for s in (1, -1)
    }
    for normal in map(np.array, sorted(normals)):
        row = np.zeros(layout.x.shape)
        row[i], row[j] = normal, -normal
        options.append(
            (row.ravel(), gap + layout.extent(j, normal)[1] - layout.extent(i, normal)[0])
        )
    return options


def walls(layout, i, lower, upper):
    for axis, normal in enumerate(np.eye(layout.dim)):
        row = np.zeros(layout.x.shape)
        row[i] = normal
        low, high = layout.extent(i, normal)
        if lower[axis] is not None:
            yield row.ravel(), lower[axis] - low
        if upper[axis] is not None:
            yield -row.ravel(), high - upper[axis]


def brute_force(scene, yaw=None):
    """The least cost of a scene whose rules are [Within, NoOverlap], over every choice of sides."""
    layout, (room, spacing) = Layout(scene, yaw=yaw), scene.rules
    free = ~scene.locked.ravel()
    weights = np.repeat(scene.weights, scene.dim)[free]
    fixed = [row for i in range(len(scene)) for row in walls(layout, i, room.lower, room.upper)]
    choices = [sides(layout, i, j, spacing.gap) for i, j in combinations(range(len(scene)), 2)]
    best = np.inf
    for chosen in product(*choices):
        matrix, bounds = map(np.array, zip(*fixed, *chosen, strict=True))
        best = min(best, nearest(matrix[:, free], bounds, weights)[0])
    return best + layout.cost()
