"""General linear rules, against quadratic programming solvers.

    python bench/linear.py [polyhedra] [hierarchy] [fits] [--each] [--only PEER] [--match NAME]

Every time is CPU time on one thread, and includes the solver's set-up: for ontonet, making the
rule and the scene. A problem is solved when its status is `optimal`, its cost is within a relative
1e-6 of the least, and no row is broken by more than 1e-6 of max(1, Σ|coefficient·x|).
"""

import argparse
import importlib.util
import multiprocessing
import signal
import time
from dataclasses import dataclass
from statistics import geometric_mean

from common import DATA, duration, heading, quick, shared_module, table, verdict

import numpy as np
import scipy.optimize
import scipy.sparse
from peers.quadratic import PEERS

import ontonet as on

ACCURACY = 1e-6
NAMES = {"piqp": "PIQP", "clarabel": "Clarabel", "highspy": "HiGHS", "osqp": "OSQP"}


@dataclass
class Polyhedron:
    """lower ≤ matrix·x ≤ upper and least ≤ x ≤ most, with the point to project."""

    name: str
    point: np.ndarray
    matrix: scipy.sparse.csr_array
    lower: np.ndarray
    upper: np.ndarray
    least: np.ndarray
    most: np.ndarray
    cost: float = np.nan  # the least, which is infinite for an empty polyhedron
    cap: float = 3  # the seconds that a solver may take

    def as_rows(self):
        """Every row and bound that limits something, as (matrix, lower, upper)."""
        unit = scipy.sparse.eye_array(len(self.point))
        matrix = scipy.sparse.vstack([self.matrix, unit], format="csr")
        lower, upper = np.append(self.lower, self.least), np.append(self.upper, self.most)
        limits = np.isfinite(lower) | np.isfinite(upper)
        return matrix[limits], lower[limits], upper[limits]

    def violation(self, x):
        matrix, lower, upper = self.as_rows()
        excess = np.maximum(lower - matrix @ x, matrix @ x - upper)
        return (excess / np.maximum(1, abs(matrix) @ abs(x))).max(initial=0)


@dataclass
class Run:
    status: str
    seconds: float
    cost: float = np.nan
    violation: float = np.nan
    methods: str = ""

    def error(self, problem):
        return self.cost / problem.cost - 1 if np.isfinite(problem.cost) else np.nan

    def right(self, problem):
        if problem.cost == np.inf:
            return self.status == "infeasible"
        exact = not abs(self.error(problem)) > ACCURACY  # the least cost may be unknown
        return self.status == "optimal" and exact and self.violation <= ACCURACY

    def false(self, problem):
        return self.status in ("optimal", "infeasible") and not self.right(problem)


def ontonet(polyhedron):
    matrix, lower, upper = polyhedron.as_rows()

    def work():
        scene = on.Scene(polyhedron.point[:, None], rules=[on.Linear(matrix, lower, upper)])
        result = on.repair(scene, threads=1)
        return result.status, result.positions, *getattr(result, "methods", ())

    return work


def measure(solver, problem, pipe):
    work, times = solver(problem), []
    while not times or (sum(times) < 0.1 and len(times) < 9 and not quick()):
        signal.setitimer(signal.ITIMER_PROF, problem.cap)  # ends the process
        began = time.thread_time()
        status, x, *methods = work()
        times.append(time.thread_time() - began)
    signal.setitimer(signal.ITIMER_PROF, 0)
    outcome = Run(status, min(times), methods=", ".join(methods))
    if status in ("optimal", "feasible"):
        x = np.ravel(x)
        outcome.cost, outcome.violation = ((x - problem.point) ** 2).sum(), problem.violation(x)
    pipe.send(outcome)


def run(solver, problem):
    """In a process of its own, because not every solver can be stopped on time."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    process = fork.Process(target=measure, args=(solver, problem, theirs))
    process.start()
    process.join()
    if process.exitcode == 0:
        return ours.recv()
    return Run("out of time" if process.exitcode == -signal.SIGPROF else "crashed", problem.cap)


def polyhedra():
    paths = sorted((DATA / "polyhedra").glob("*.npz"), key=lambda path: path.stat().st_size)
    if not paths:
        raise SystemExit(f"{DATA / 'polyhedra'} is missing; set ONTONET_SHARED")
    for path in sorted(paths[:4] if quick() else paths):
        with np.load(path) as file:
            entries = file["data"], file["indices"], file["indptr"]
            matrix = scipy.sparse.csr_array(entries, shape=tuple(file["shape"]))
            bounds = (file[f"{of}_{end}"] for of in ("row", "col") for end in ("lower", "upper"))
            yield Polyhedron(path.stem, file["point"], matrix, *bounds, float(file["cost"]))


def hierarchy():
    """Forecasts that must add up. The least cost is taken to be PIQP's."""
    for stores, items in (
        [(10, 30)] if quick() else [(10, 300), (30, 1000), (100, 1000), (300, 3334)]
    ):
        point, matrix = shared_module("instances").hierarchy(stores, items)
        zeros, leaves = np.zeros(matrix.shape[0]), stores * items
        least = np.append(zeros - np.inf, np.zeros(leaves))
        most, cap = np.full(len(point), np.inf), 3 + leaves / 10_000
        yield Polyhedron(
            f"{round(leaves, -3) or leaves:,}", point, matrix, zeros, zeros, least, most, cap=cap
        )


def least_convex_cost(y):
    """Fit a line and hinges with slopes ≥ 0, adding the hinge that helps most until none does."""
    t = np.linspace(0, 1, len(y))
    line = np.linalg.qr(np.stack([t**0, t], 1))[0]
    knots, residual = [], y - line @ (line.T @ y)
    target = residual
    while True:
        gains = np.cumsum(np.cumsum(residual))[:-2]  # of a hinge at each inner point
        knot = t[1 + gains.argmax()]
        if knot in knots or gains.max() < 1e-9:
            return residual @ residual
        knots.append(knot)
        hinges = np.maximum(knots - t[:, None], 0)
        hinges -= line @ (line.T @ hinges)
        residual = target - hinges @ scipy.optimize.nnls(hinges, target)[0]


def fits():
    """The convex curve that is nearest to a noisy parabola."""
    for n in [50] if quick() else [50, 200, 1000, 3000, 10_000]:
        y = np.linspace(-1, 1, n) ** 2 + np.random.default_rng(n).normal(0, 0.1, n)
        bends = scipy.sparse.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(n - 2, n))
        none = np.full(n, np.inf)
        limits = np.zeros(n - 2), none[2:], -none, none
        yield Polyhedron(f"{n:,}", y, bends.tocsr(), *limits, least_convex_cost(y))


def race(problems, solvers, each):
    """Each problem, with its runs by solver."""
    for problem in problems:
        runs = {name: run(solver, problem) for name, solver in solvers.items()}
        if np.isnan(problem.cost) and "PIQP" in runs:
            problem.cost = runs["PIQP"].cost
        if each:
            cells = (
                f"{name} {one.status:<11}{' ' if one.right(problem) else '!'}"
                f" cost {one.error(problem):+8.1e} violation {one.violation:7.1e}"
                f" {duration(one.seconds):>8}"
                for name, one in runs.items()
            )
            shape = "{}×{}".format(*problem.matrix.shape)
            print(
                f"{problem.name:<10}{shape:>14}",
                *cells,
                runs["ontonet"].methods,
                sep=" | ",
                flush=True,
            )
        yield problem, runs


def report_totals(raced):
    feasible = sum(problem.cost < np.inf for problem, _ in raced)
    empty = len(raced) - feasible
    row = table(
        "Solver",
        f"Solved of {feasible}",
        f"Infeasible of {empty}",
        "False status",
        "Geometric mean",
        "Speed",
    )
    names = raced[0][1]
    means = {name: geometric_mean(runs[name].seconds for _, runs in raced) for name in names}
    for name, mean in means.items():
        right = [problem.cost < np.inf for problem, runs in raced if runs[name].right(problem)]
        false = sum(runs[name].false(problem) for problem, runs in raced)
        speed = f"{means.get('PIQP', means['ontonet']) / mean:.2f}"
        row(name, right.count(True), right.count(False), false, duration(mean), speed)
    if "PIQP" in means:
        print(f"\nAt least PIQP's speed: {verdict(means['ontonet'] <= means['PIQP'])}.")


def report_sizes(raced, unit, target):
    def cell(one, problem):
        if one.right(problem):
            return duration(one.seconds)
        if one.status == "out of time":
            return f"over {duration(problem.cap)}"
        flaw = f"cost {one.error(problem):+.0e}" if one.status == "optimal" else one.status
        return f"{duration(one.seconds)} ({flaw})"

    row = table(unit, *raced[0][1], f"Times PIQP's speed (target {target})")
    for problem, runs in raced:
        ours, ratio = runs["ontonet"], ""
        if "PIQP" in runs:
            speed = runs["PIQP"].seconds / ours.seconds
            ratio = f"{speed:.1f}, {verdict(speed >= target and ours.right(problem))}"
        row(problem.name, *(cell(one, problem) for one in runs.values()), ratio)


def report_hierarchy(raced):
    report_sizes(raced, "Series", 3)
    ours = {problem.name: runs["ontonet"] for problem, runs in raced}
    if {"100,000", "1,000,000"} <= set(ours):
        growth = ours["1,000,000"].seconds / ours["100,000"].seconds
        met = verdict(growth <= 20 and ours["1,000,000"].status == "optimal")
        print(f"\nA million series take {growth:.1f} times as long as a tenth (at most 20: {met}).")


PARTS = {
    "polyhedra": ("Classic polyhedra", polyhedra, report_totals),
    "hierarchy": ("Forecasts that must add up", hierarchy, report_hierarchy),
    "fits": ("Convex fits", fits, lambda raced: report_sizes(raced, "Points", 1.5)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--each", action="store_true", help="print a line for each problem")
    parser.add_argument(
        "--only",
        nargs="*",
        type=str.lower,
        choices=[name.lower() for name in NAMES.values()],
        help="these peers",
    )
    parser.add_argument("--match", nargs="+", help="only the problems with these names")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    solvers = {"ontonet": ontonet}
    for module, name in NAMES.items():
        wanted = options.only is None or name.lower() in options.only
        if wanted and importlib.util.find_spec(module):
            importlib.import_module(module)  # once, and not in each process
            solvers[name] = PEERS[module]
    for part in options.parts or PARTS:
        title, problems, report = PARTS[part]
        heading(title)
        chosen = (one for one in problems() if not options.match or one.name in options.match)
        if raced := list(race(chosen, solvers, options.each)):
            report(raced)


if __name__ == "__main__":
    main()
