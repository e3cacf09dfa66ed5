"""Exact solvers, and the fields' own tools, on the rules of a table.

Each takes a `Task`, sets itself up once, and returns a function from rows to answers.
"""

import contextlib
import io
import tempfile
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from ontonet.tables.logic import Atom, join

MISSING_WEIGHT = 1e-9  # DAQP needs a positive definite cost
MOST_MOVE = 30  # in scales; without a bound, SCIP does not finish on `houses`


@dataclass
class Task:
    formulas: list
    columns: list
    x: np.ndarray
    minimize: str

    def __post_init__(self):
        self.scales = np.array([column.scale for column in self.columns])
        self.typical = np.array([column.typical for column in self.columns], float)
        self.rules = join(True, self.formulas).parts

    def costs(self, x, y):
        moves = np.nan_to_num((y - x) / self.scales)
        return (moves**2 if self.minimize == "squares" else np.abs(moves) > 1e-6).sum(axis=1)

    def polyhedron(self):
        """In scales: the bounds of the columns, and then those of the matrix's rows."""
        bounds = np.tile([-1e30, 1e30], (len(self.scales), 1))
        rows = [atom for atom in self.rules if len(atom.places) > 1]
        matrix = np.zeros((len(rows), len(self.scales)))
        for row, atom in zip(matrix, rows, strict=True):
            row[list(atom.places)] = atom.factors
        for (place,), _, lower, upper, *_ in (a for a in self.rules if len(a.places) == 1):
            bounds[place] = np.clip([lower, upper] / self.scales[place], *bounds[place])
        norms = np.linalg.norm(matrix * self.scales, axis=1, keepdims=True)
        bounds = np.vstack([bounds, np.clip([a[2:4] for a in rows] / norms, -1e30, 1e30)])
        return matrix * self.scales / norms, *map(np.ascontiguousarray, bounds.T)

    def targets(self, x):
        """The diagonal of H, and c, in ½·zᵀHz + cᵀz."""
        weights = np.where(np.isnan(x), MISSING_WEIGHT, 1)
        return weights, -weights * np.where(np.isnan(x), self.typical, x) / self.scales


def daqp(task):
    """A model for each pattern of missing cells."""
    import daqp

    (matrix, lower, upper), models = task.polyhedron(), {}
    for weights, c in zip(*task.targets(task.x), strict=True):
        if weights.tobytes() not in models:
            model = models[weights.tobytes()] = daqp.Model()
            model.setup(np.diag(weights), c, matrix, upper, lower, np.intc(lower == upper) * 5)

    def solve(x):
        y, solve.own_seconds = np.empty_like(x), 0
        for row, (weights, c) in enumerate(zip(*task.targets(x), strict=True)):
            (model := models[weights.tobytes()]).update(f=c)
            y[row], _, _, info = model.solve()
            solve.own_seconds += info["solve_time"]
        return y * task.scales

    return solve


def piqp(task):
    import piqp

    (matrix, lower, upper), width = task.polyhedron(), len(task.scales)
    low, high, sparse = lower[width:], upper[width:], scipy.sparse.csc_matrix
    same, solver = low == high, piqp.SparseSolver()
    solver.setup(
        sparse(np.eye(width)), np.zeros(width), sparse(matrix[same]), low[same],
        sparse(matrix[~same]), low[~same], high[~same], lower[:width], upper[:width],
    )  # fmt: skip

    def solve(x):
        y = np.empty_like(x)
        for row, c in enumerate(task.targets(x)[1]):
            solver.update(c=c), solver.solve()
            y[row] = solver.result.x
        return y * task.scales

    return solve


def osqp(task):
    import osqp

    (matrix, lower, upper), unit = task.polyhedron(), np.eye(len(task.scales))
    solver, sparse = osqp.OSQP(), scipy.sparse.csc_matrix
    settings = {"verbose": False, "eps_abs": 1e-7, "eps_rel": 1e-7}
    solver.setup(sparse(unit), unit[0], sparse(np.vstack([unit, matrix])), lower, upper, **settings)

    def solve(x):
        y = np.empty_like(x)
        for row, c in enumerate(task.targets(x)[1]):
            solver.update(q=c)
            y[row] = solver.solve(raise_error=True).x
        return y * task.scales

    return solve


def scip(task):
    """Logic and kept cells are indicator constraints. A row only changes some bounds."""
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.setParams({"limits/time": 20, "limits/gap": 1e-6, "limits/absgap": 1e-6})
    # Its variables are the moves: squares of the cells themselves would lose too many digits.
    given, moves, y = [], [], []
    for column in task.columns:
        kind, unit = ("I", 1) if column.whole else ("C", column.scale)
        reach = MOST_MOVE * column.scale / unit if task.minimize == "squares" else None
        step = model.addVar(lb=reach and -reach, ub=reach, vtype=kind)
        given.append(model.addVar(lb=None, vtype=kind))
        moves.append(step * (unit / column.scale)), y.append(given[-1] + unit * step)

    def require(inequality, switch):
        model.addCons(inequality) if switch is None else model.addConsIndicator(inequality, switch)

    def state(formula, switch):
        if isinstance(formula, Atom):
            total = sum(a * y[k] for k, a in zip(formula.places, formula.factors, strict=True))
            for sense, bound in (-1, formula.lower), (1, formula.upper):
                if np.isfinite(bound):
                    require(sense * total <= sense * bound, switch)
            return
        own = [switch if formula.needs_all else model.addVar(vtype="B") for _ in formula.parts]
        if not formula.needs_all:
            model.addCons(sum(own) >= (1 if switch is None else switch))
        for part, its in zip(formula.parts, own, strict=True):
            state(part, its)

    for rule in task.rules:
        state(rule, None)
    if task.minimize == "squares":
        for move in moves:
            model.addCons(move * move <= model.addVar(obj=1))
    else:
        for move in moves:
            kept = model.addVar(vtype="B", obj=-1)
            require(move <= 0, kept), require(-move <= 0, kept)

    def solve(x):
        answers = np.empty_like(x)
        for row, cells in enumerate(x):
            model.freeTransform()
            for variable, cell in zip(given, cells, strict=True):
                model.chgVarLb(variable, None), model.chgVarUb(variable, None)
                if not np.isnan(cell):
                    model.chgVarLb(variable, cell), model.chgVarUb(variable, cell)
            model.optimize()
            answers[row] = [model.getVal(variable) for variable in y]
        return answers

    return solve


def clauses(task):
    """As lists of signed numbers, from 1."""
    return [[(a.places[0] + 1) * (1 if a.lower > 0 else -1) for a in r.parts] for r in task.rules]


def rc2(task):
    """It takes no new weights, so each row has a solver of its own over the same hard clauses."""
    from pysat.examples.rc2 import RC2
    from pysat.formula import WCNF

    formula, numbers = WCNF(), np.arange(1, len(task.scales) + 1)
    formula.extend(clauses(task))

    def solve(x):
        y = np.empty_like(x)
        gains = np.rint(np.abs(2 * x - 1) * 1e6).astype(int).tolist()
        for row, wishes in enumerate(np.where(x > 0.5, numbers, -numbers).tolist()):
            formula.soft = [[wish] for wish, gain in zip(wishes, gains[row], strict=True) if gain]
            formula.wght = list(filter(None, gains[row]))
            with RC2(formula) as solver:
                y[row] = np.array(solver.compute()) > 0
        return y

    return solve


def pishield(task):
    import torch
    from pishield.shield_layer import build_shield_layer

    def spelt(literal):
        return f"{'n' * (literal < 0)}{abs(literal) - 1}"

    with tempfile.NamedTemporaryFile("w") as file, contextlib.redirect_stdout(io.StringIO()):
        for head, *rest in clauses(task):
            print("0.0", spelt(head), ":-", *(spelt(-literal) for literal in rest), file=file)
        file.flush()
        order = ",".join(map(str, range(len(task.scales))))
        layer = build_shield_layer(len(task.scales), file.name, "custom", order, "propositional")
    return lambda x: (layer(torch.tensor(x, dtype=torch.float32)) > 0.5).double().numpy()


def min_trace(task):
    """Non-negative and sparse. Residuals whose variances are the scales² give it our cost."""
    from hierarchicalforecast.methods import MinTraceSparse

    sums = [atom.places for atom in task.rules if len(atom.places) > 1]
    summing = np.eye(len(task.scales))
    for total, *parts in sums:
        summing[total] = summing[parts].sum(axis=0)
    summing = scipy.sparse.csr_matrix(summing[:, len(sums) :])
    past = task.scales[:, None] * np.array([1.0, 2, 3])

    def solve(x):
        method = MinTraceSparse("wls_var", nonnegative=True)
        return method.fit_predict(summing, x.T, y_insample=past, y_hat_insample=0 * past)["mean"].T

    return solve
