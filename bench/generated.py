"""A first benchmark: ontonet against SciPy and scikit-learn, on generated data.

It needs nothing but ontonet. Seeds are fresh in each run, and our times include building.
"""

import warnings
from functools import partial

from common import duration, heading, quick, table, timed

import numpy as np
import scipy.optimize
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import ontonet as on

rng = np.random.default_rng()


def slsqp(start, clearances, slopes):
    """The nearest point at which no clearance is negative."""
    return scipy.optimize.minimize(
        lambda x: ((x - start) @ (x - start) / 2, x - start),
        start,
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": clearances, "jac": slopes},
        options={"ftol": 1e-10},
    ).x


def boxes(count):
    """Overlapping boxes. A pair's clearance is that along its better axis."""
    x, sizes = rng.uniform(0, np.sqrt(4 * count), (count, 2)), rng.uniform(0.5, 1.5, (count, 2))
    x[1] = x[0] + 0.2
    a, b = np.triu_indices(count, 1)
    pairs = np.arange(len(a))

    def by_axis(y):
        return np.abs(y.reshape(-1, 2)[a] - y.reshape(-1, 2)[b]) - (sizes[a] + sizes[b]) / 2

    def clearances(y):
        return by_axis(y).max(axis=1)

    def slopes(y):
        axis, rows = by_axis(y).argmax(axis=1), np.zeros((len(a), 2 * count))
        sense = np.sign(y[2 * a + axis] - y[2 * b + axis])
        rows[pairs, 2 * a + axis], rows[pairs, 2 * b + axis] = sense, -sense
        return rows

    def ours():
        return on.repair(on.Scene(x, sizes=sizes, rules=[on.NoOverlap()]), threads=1).positions

    return x, ours, partial(slsqp, x.ravel(), clearances, slopes), clearances


def rows(count, width=20):
    """A batch under the same linear inequalities."""
    x, matrix = rng.normal(size=(count, width)), rng.normal(size=(2 * width, width))

    def clearances(y):
        return 1 - y.reshape(-1, width) @ matrix.T

    def ours():
        return on.Projector([on.Linear(matrix, upper=1)], (width,))(x, threads=1).positions

    def theirs():
        return np.array([slsqp(row, lambda y: 1 - matrix @ y, lambda _: -matrix) for row in x])

    return x, ours, theirs, clearances


def repairs():
    heading("Repair")
    row = table("Job", "ontonet", "SLSQP", "Ratio", "Our cost over its", "Legal: ours, its")
    jobs = {"10 boxes": (boxes, 10), "40 boxes": (boxes, 40), "256 rows of 20": (rows, 256)}
    for name, (make, size) in jobs.items():
        runs = []
        for _ in range(1 if quick() else 9):
            x, *solvers, clearances = make(size)
            for y, seconds in (timed(solve, 0.05) for solve in solvers):
                cost = ((y.ravel() - x.ravel()) ** 2).sum()
                runs.append((seconds, cost, clearances(y.ravel()).min() > -1e-5))
        seconds, costs, legal = np.reshape(runs, (-1, 2, 3)).T
        ratio = f"{np.median(seconds[1] / seconds[0]):.1f}×"
        shares = ", ".join(f"{share:.0%}" for share in legal.mean(axis=1))
        times = map(duration, np.median(seconds, axis=1))
        row(name, *times, ratio, f"{np.mean(costs[0] / costs[1]):.3f}", shares)


def learning():
    heading("scikit-learn's digits, taught two classes at a time")
    X, y = load_digits(return_X_y=True)
    test = rng.random(len(y)) < 0.3
    stages = [~test & (y // 2 == stage) for stage in range(5)]

    def ours():
        model = on.OntologyClassifier(threads=1)
        for stage in stages:
            model.partial_fit(X[stage], y[stage])
        return model.score(X[test], y[test])

    def mlp(parts):
        model = MLPClassifier()
        for part in parts:
            for _ in range(100):
                model.partial_fit(X[part] / 16, y[part], classes=np.arange(10))
        return model.score(X[test] / 16, y[test])

    row = table("Learner", "Accuracy", "Time")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name, learn in {
        "ontonet, in five stages": ours,
        "scikit-learn's MLP, in five stages": partial(mlp, stages),
        "scikit-learn's MLP, with all rows at once": partial(mlp, [~test]),
    }.items():
        accuracy, seconds = timed(learn, most=1)
        row(name, f"{accuracy:.1%}", duration(seconds))


if __name__ == "__main__":
    repairs()
    learning()
