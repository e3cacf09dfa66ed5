"""General solvers on the synthetic families.

Each returns its positions and the seconds that it took, without the time to build its model.
Pairs come from a neighbour list, which is extended, and the solve repeated, if it missed one.
"""

import ctypes
import functools
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from common import OUTPUT

import numpy as np
import scipy.optimize
import scipy.sparse
from families import clearance, near_pairs

TOLERANCE = 1e-6
MARGIN = 0.5


class Stopwatch:
    def __init__(self, limit):
        self.limit, self.spent = limit, 0.0

    @contextmanager
    def running(self):
        began = time.perf_counter()
        yield
        self.spent += time.perf_counter() - began

    @property
    def left(self):
        return max(self.limit - self.spent, 1e-3)


class Rows:
    """Linear rows A·x ≥ gap, then distances ≥ length; those marked `equal` hold exactly."""

    def __init__(self, instance):
        self.instance = instance
        self.count, self.dim = instance.x0.shape
        self.pairs = np.zeros((0, 2), int)
        self.linear, self.gap = instance.lin_ij, instance.lin_gap
        self.edges, self.length = instance.dist_ij, instance.dist_len
        self.extend(instance.x0, MARGIN if instance.half is None else 0)

    def extend(self, x, margin):
        """Add the near pairs that are new, a box on its shallowest side. Returns how many."""
        instance = self.instance
        pairs = near_pairs(instance, x, margin)
        key = np.array([self.count, 1])
        pairs = pairs[~np.isin(pairs @ key, self.pairs @ key)]
        self.pairs = np.vstack([self.pairs, pairs])
        i, j = pairs.T
        if instance.half is not None:
            need, offset = instance.half[i] + instance.half[j], x[j] - x[i]
            axis = (np.abs(offset) - need).argmax(axis=1)
            chosen = np.arange(len(pairs)), axis
            ordered = np.where(offset[chosen][:, None] > 0, pairs, pairs[:, ::-1])
            self.linear = np.vstack([self.linear, ordered * self.dim + axis[:, None]])
            self.gap = np.concatenate([self.gap, need[chosen]])
        elif instance.radius is not None:
            self.edges = np.vstack([self.edges, pairs])
            self.length = np.concatenate([self.length, instance.radius[i] + instance.radius[j]])
        self.equal = np.zeros(len(self.gap) + len(self.length), bool)
        self.equal[: len(instance.lin_eq)] = instance.lin_eq
        self.equal[len(self.gap) :][: len(instance.dist_len)] = True
        entries = (
            np.tile([-1.0, 1], len(self.gap)),
            self.linear.ravel(),
            2 * np.arange(len(self.gap) + 1),
        )
        self.matrix = scipy.sparse.csr_array(entries, shape=(len(self.gap), instance.x0.size))
        return len(pairs)

    def missed(self, x):
        """Extend the list if some pair outside it overlaps."""
        pairs = near_pairs(self.instance, x)
        key = np.array([self.count, 1])
        fresh = pairs[~np.isin(pairs @ key, self.pairs @ key)]
        if not (clearance(self.instance, x, fresh) < -TOLERANCE).any():
            return False
        return self.extend(x, MARGIN if self.instance.half is None else 0) > 0


def slsqp(instance, limit):
    rows, watch, start = Rows(instance), Stopwatch(limit), instance.x0.ravel()
    bounds = scipy.optimize.Bounds(instance.lo.ravel(), instance.hi.ravel())
    x = start
    while True:
        constraints = [
            _slsqp_rows(rows, equal) for equal in (True, False) if (rows.equal == equal).any()
        ]
        with watch.running():
            x = scipy.optimize.minimize(
                lambda x: (0.5 * (x - start) @ (x - start), x - start),
                x, jac=True, method="SLSQP", bounds=bounds, constraints=constraints,
                options={"ftol": 3e-7, "maxiter": 200},
            ).x  # fmt: skip
        if watch.spent > limit or not rows.missed(x.reshape(instance.x0.shape)):
            return x.reshape(instance.x0.shape), watch.spent


def _slsqp_rows(rows, equal):
    straight, curved = np.split(rows.equal == equal, [len(rows.gap)])
    matrix, gap = rows.matrix.toarray()[straight], rows.gap[straight]
    (i, j), length = rows.edges[curved].T, rows.length[curved]
    jacobian = np.vstack([matrix, np.zeros((len(i), matrix.shape[1]))])
    blocks, line = jacobian[len(gap) :].reshape(len(i), rows.count, rows.dim), np.arange(len(i))

    def values(x):
        if not len(i):
            return matrix @ x - gap
        points = x.reshape(-1, rows.dim)
        offset = points[i] - points[j]
        return np.concatenate([matrix @ x - gap, np.sqrt((offset * offset).sum(1)) - length])

    def slopes(x):
        if len(i):
            points = x.reshape(-1, rows.dim)
            offset = points[i] - points[j]
            offset /= np.sqrt((offset * offset).sum(1))[:, None]
            blocks[line, i], blocks[line, j] = offset, -offset
        return jacobian

    return {"type": "eq" if equal else "ineq", "fun": values, "jac": slopes}


def lbfgsb(instance, limit):
    """L-BFGS-B inside an augmented Lagrangian."""
    rows, watch, start = Rows(instance), Stopwatch(limit), instance.x0.ravel()
    bounded = np.isfinite(instance.lo).any()
    bounds = scipy.optimize.Bounds(instance.lo.ravel(), instance.hi.ravel()) if bounded else None
    x, loads, rho, before = start, np.zeros(len(rows.equal)), 10.0, np.inf
    for _ in range(100):
        straight = len(rows.gap)
        lagrangian = _Lagrangian(rows, loads, rho)
        with watch.running():
            options = {"gtol": min(max(before, 1e-5), 1e-2), "ftol": 0, "maxiter": 300, "maxcor": 5}
            x = scipy.optimize.minimize(
                lagrangian, x, jac=True, method="L-BFGS-B", bounds=bounds, options=options
            ).x
            lagrangian(x)
        loads = lagrangian.next_loads
        worst = np.where(rows.equal, np.abs(lagrangian.slack), -lagrangian.slack).max(initial=0)
        if rows.missed(x.reshape(instance.x0.shape)):
            loads = np.insert(loads, straight, np.zeros(len(rows.gap) - straight))
            loads = np.pad(loads, (0, len(rows.equal) - len(loads)))
            worst = before = np.inf
        elif worst <= TOLERANCE:
            break
        if watch.spent > limit:
            break
        rho, before = min(rho * (3 if worst > 0.25 * before else 1), 1e7), worst
    return x.reshape(instance.x0.shape), watch.spent


class _Lagrangian:
    def __init__(self, rows, loads, rho):
        self.rows, self.loads, self.rho = rows, loads, rho
        entries = (
            np.tile([1.0, -1], len(rows.edges)),
            rows.edges.ravel(),
            2 * np.arange(len(rows.edges) + 1),
        )
        self.incidence = scipy.sparse.csr_array(entries, shape=(len(rows.edges), rows.count))
        self.transposes = rows.matrix.T.tocsr(), self.incidence.T.tocsr()
        self.floor = np.where(rows.equal, -np.inf, 0)

    def __call__(self, x):
        rows = self.rows
        offset = self.incidence @ x.reshape(-1, rows.dim)
        length = np.sqrt(np.einsum("ij,ij->i", offset, offset) + 1e-30)
        self.slack = np.concatenate([rows.matrix @ x - rows.gap, length - rows.length])
        loads = self.next_loads = np.maximum(self.loads - self.rho * self.slack, self.floor)
        move = x - rows.instance.x0.ravel()
        gradient = move - self.transposes[0] @ loads[: len(rows.gap)]
        gradient -= (
            self.transposes[1] @ (offset * (loads[len(rows.gap) :] / length)[:, None])
        ).ravel()
        return 0.5 * (move @ move + loads @ loads / self.rho), gradient


def osqp(instance, limit, rho=None):
    """Its set-up is counted, as that is where it factorises."""
    import osqp

    rows, watch, size = Rows(instance), Stopwatch(limit), instance.x0.size
    identity = scipy.sparse.csc_matrix(scipy.sparse.eye(size))
    bounded = np.isfinite(instance.lo.ravel())
    move = duals = None
    while True:
        slack = rows.gap - rows.matrix @ instance.x0.ravel()
        matrix = scipy.sparse.csc_matrix(scipy.sparse.vstack([identity[bounded], rows.matrix]))
        lower = np.concatenate([(instance.lo - instance.x0).ravel()[bounded], slack])
        upper = np.concatenate(
            [(instance.hi - instance.x0).ravel()[bounded], np.where(rows.equal, slack, np.inf)]
        )
        solver = osqp.OSQP()
        solver.setup(
            identity, np.zeros(size), matrix, lower, upper, eps_abs=TOLERANCE, eps_rel=0,
            verbose=False, max_iter=100_000, time_limit=watch.left, check_termination=10,
            **({"rho": rho, "adaptive_rho": False} if rho else {}),
        )  # fmt: skip
        if move is not None:
            solver.warm_start(move, np.pad(duals, (0, len(lower) - len(duals))))
        found = solver.solve(raise_error=False)
        watch.spent += found.info.setup_time + found.info.solve_time
        if found.info.status != "solved":
            return instance.x0, watch.spent
        move, duals = found.x, found.y
        x = instance.x0 + move.reshape(instance.x0.shape)
        if not rows.missed(x):
            return x, watch.spent


def ipopt(instance, limit):
    import casadi

    rows, watch = Rows(instance), Stopwatch(limit)
    x = instance.x0
    while True:
        z = casadi.SX.sym("x", instance.x0.size)
        parts = (
            [casadi.DM(scipy.sparse.csc_matrix(rows.matrix)) @ z - casadi.DM(rows.gap)]
            if len(rows.gap)
            else []
        )
        if len(rows.edges):
            points = casadi.reshape(z, rows.dim, rows.count)
            offset = points[:, rows.edges[:, 0].tolist()] - points[:, rows.edges[:, 1].tolist()]
            parts.append(casadi.sqrt(casadi.sum1(offset**2)).T - casadi.DM(rows.length))
        settings = {"print_level": 0, "sb": "yes", "tol": 1e-5, "constr_viol_tol": TOLERANCE / 2,
                    "mu_init": 1e-3, "max_wall_time": watch.left}  # fmt: skip
        model = {
            "x": z,
            "f": casadi.sumsqr(z - casadi.DM(instance.x0.ravel())) / 2,
            "g": casadi.vertcat(*parts),
        }
        solver = casadi.nlpsol("peer", "ipopt", model, {"ipopt": settings, "print_time": False})
        with watch.running():
            found = solver(
                x0=x.ravel(),
                lbx=instance.lo.ravel(),
                ubx=instance.hi.ravel(),
                lbg=0,
                ubg=np.where(rows.equal, 0, np.inf),
            )
        x = np.reshape(found["x"], instance.x0.shape)
        if watch.spent > limit or not solver.stats()["success"] or not rows.missed(x):
            return x, watch.spent


@functools.cache
def _ceres_library():
    source, library = Path(__file__).with_name("ceres.cpp"), OUTPUT / "ceres.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        OUTPUT.mkdir(exist_ok=True)
        flags = ["-O3", "-DNDEBUG", "-std=c++17", "-shared", "-fPIC", "-I/usr/include/eigen3"]
        subprocess.run(["c++", *flags, source, "-o", library, "-lceres", "-lglog"], check=True)
    solve = ctypes.CDLL(library).solve
    solve.restype = ctypes.c_double
    return solve


_ROW = np.dtype(
    [(name, "f8") for name in ("lower", "upper", "load")]
    + [(name, "i4") for name in ("a", "b", "axis", "unused")]
)


def ceres(instance, limit, anchored=True):
    solve, rows, spent = _ceres_library(), Rows(instance), 0.0
    x, rho, dim = instance.x0.copy(), ctypes.c_double(30), rows.dim
    pinned = (instance.lo == instance.hi).all(axis=1)
    bounded = np.flatnonzero(np.isfinite(instance.lo) & ~pinned[:, None])
    loads = {}
    while True:
        upper = np.where(rows.equal, np.concatenate([rows.gap, rows.length]), np.inf)
        table = np.zeros(len(bounded) + len(upper), _ROW)
        table["lower"] = np.concatenate([instance.lo.ravel()[bounded], rows.gap, rows.length])
        table["upper"] = np.concatenate([instance.hi.ravel()[bounded], upper])
        table["a"] = np.concatenate([bounded // dim, rows.linear[:, 1] // dim, rows.edges[:, 0]])
        table["b"] = np.concatenate(
            [-np.ones_like(bounded), rows.linear[:, 0] // dim, rows.edges[:, 1]]
        )
        table["axis"] = np.concatenate(
            [bounded % dim, rows.linear[:, 0] % dim, -np.ones(len(rows.edges))]
        )
        keys = table[["a", "b", "axis", "lower"]].tolist()
        table["load"] = [loads.get(key, 0) for key in keys]
        spent += solve(
            rows.count, dim, instance.x0.ctypes, x.ctypes, pinned.ctypes, len(table), table.ctypes,
            ctypes.byref(rho), anchored, ctypes.c_double(max(limit - spent, 1e-3)),
        )  # fmt: skip
        if spent > limit or not rows.missed(x):
            return x, spent
        loads, rho.value = dict(zip(keys, table["load"], strict=True)), 30


def ceres_least_squares(instance, limit):
    """A rigid network has one solution nearby, so the pull to the start can be left out."""
    return ceres(instance, limit, anchored=False)


def peers_for(instance):
    count = len(instance.x0)
    chosen = {}
    if instance.radius is None and not len(instance.dist_ij):
        chosen["OSQP"] = osqp
    if len(instance.dist_ij):
        chosen["Ceres, no anchor"] = ceres_least_squares
    chosen |= {"L-BFGS-B": lbfgsb, "Ceres": ceres}
    if (
        count <= 5000
        and len(instance.dist_ij) < instance.x0.size - 2 * (instance.lo == instance.hi).all(1).sum()
    ):  # else it refuses
        chosen["IPOPT"] = ipopt
    if count <= 50:
        chosen["SLSQP"] = slsqp
    return chosen
