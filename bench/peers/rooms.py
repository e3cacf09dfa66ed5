"""SLSQP and SCIP on rooms. Each returns its answer and its seconds, without model building."""

import time
from itertools import combinations

import numpy as np
import scipy.optimize
from checker import Layout
from reference import sides, walls


class Room:
    """A public room as rows on the moves in plan: its walls, and the sides of each pair."""

    def __init__(self, scene, pairs=None, housed=None):
        layout, within = Layout(scene), scene.rules[0]
        free = ~scene.locked.ravel()
        self.lower, self.upper = np.full((2, len(scene), 2), [[[-np.inf]], [[np.inf]]])
        for i in range(len(scene)) if housed is None else housed:
            bounds = [bound for _, bound in walls(layout, i, within.lower, within.upper)]
            self.lower[i], self.upper[i] = bounds[::2], np.negative(bounds[1::2])
        self.choices = []
        for i, j in combinations(range(len(scene)), 2) if pairs is None else pairs:
            options = [(row[free], bound) for row, bound in sides(layout, i, j)]
            if not any(bound <= 0 and not row.any() for row, bound in options):  # apart in height
                self.choices.append([(row, bound) for row, bound in options if row.any()])
        self.lower, self.upper = self.lower.ravel(), self.upper.ravel()


def slsqp(room):
    """The move, or None. Each pair's constraint is its largest clearance."""
    size, constraints = len(room.lower), []
    if room.choices:
        padded = [(options * 2)[:8] for options in room.choices]
        rows = np.array([[row for row, _ in options] for options in padded])
        bounds = np.array([[bound for _, bound in options] for options in padded])
        pair = np.arange(len(rows))
        constraints = {
            "type": "ineq",
            "fun": lambda move: (rows @ move - bounds).max(axis=1),
            "jac": lambda move: rows[pair, (rows @ move - bounds).argmax(axis=1)],
        }
    if (room.lower > room.upper).any():
        return None, 0.0
    limits = scipy.optimize.Bounds(room.lower, room.upper)
    began = time.perf_counter()
    move = scipy.optimize.minimize(
        lambda move: (0.5 * move @ move, move), np.zeros(size), jac=True, method="SLSQP",
        bounds=limits, constraints=constraints,
    ).x  # fmt: skip
    seconds = time.perf_counter() - began
    return move if not constraints or constraints["fun"](move).min() > -1e-4 else None, seconds


def scip(room, limit=60):
    """The least cost: infinity if there is none, and NaN if time ran out."""
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.setParams({"limits/time": limit, "limits/gap": 1e-6})
    lower, upper = room.lower.clip(-1e4), room.upper.clip(None, 1e4)
    if (lower > upper).any():
        return np.inf, 0.0
    moves = [model.addVar(lb=low, ub=high) for low, high in zip(lower, upper, strict=True)]
    squares = [model.addVar() for _ in moves]
    for move, square in zip(moves, squares, strict=True):
        model.addCons(move * move <= square)
    for options in room.choices:
        chosen = [model.addVar(vtype="B") for _ in options]
        model.addCons(pyscipopt.quicksum(chosen) == 1)
        for on, (row, bound) in zip(chosen, options, strict=True):
            slack = max(bound - np.minimum(row * lower, row * upper).sum(), 0)  # the least big M
            along = pyscipopt.quicksum(row[k] * moves[k] for k in np.flatnonzero(row))
            model.addCons(along >= bound - slack * (1 - on))
    model.setObjective(pyscipopt.quicksum(squares))
    began = time.perf_counter()
    model.optimize()
    seconds = time.perf_counter() - began
    if model.getStatus() in ("optimal", "gaplimit"):
        return model.getObjVal(), seconds
    return np.inf if model.getStatus() == "infeasible" else np.nan, seconds
