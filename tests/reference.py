"""Plain, slow solvers to compare with."""

from itertools import combinations, product

import numpy as np
from checker import Layout
from scipy.optimize import nnls


def nearest(matrix, bounds, weights):
    """The least Σ weight·move² with matrix·move ≥ bounds, and that move; infinity if there is none.

    This is least-distance programming, by non-negative least squares (Lawson and Hanson, ch. 23).
    """
    if not len(bounds):
        return 0.0, np.zeros(len(weights))
    scaled = np.vstack([(matrix / np.sqrt(weights)).T, bounds])
    target = np.append(np.zeros(len(weights)), 1)
    residual = scaled @ nnls(scaled, target, maxiter=10_000)[0] - target
    if abs(residual[-1]) < 1e-9:
        return np.inf, None
    move = -residual[:-1] / residual[-1]
    return move @ move, move / np.sqrt(weights)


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
