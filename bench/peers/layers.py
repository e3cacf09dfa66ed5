"""Layers that project a batch onto a polytope.

Each function sets its layer up, and returns the work to be timed: one pass forward and one back.
That work returns the answers and the gradient of x.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.sparse

PINET_VIOLATION = 1e-4


@dataclass
class Polytope:
    """Rows x, the rules A·y = b and G·y ≤ h, and the gradient of y to be passed back."""

    x: np.ndarray
    A: np.ndarray
    b: np.ndarray
    G: np.ndarray
    h: np.ndarray

    @cached_property
    def gradient(self):
        return np.random.default_rng(1).normal(size=self.x.shape)

    def violation(self, y):
        y = np.asarray(y, float)
        return max((y @ self.G.T - self.h).max(), abs(y @ self.A.T - self.b).max(initial=0))


def through_torch(layer, problem):
    import torch

    x, gradient = torch.tensor(problem.x, requires_grad=True), torch.tensor(problem.gradient)

    def work():
        y = layer(x)
        return y.detach(), *torch.autograd.grad(y, x, gradient)

    return work


def through_jax(layer, problem, dtype=np.float64):
    """The work's arguments go to the layer, so that trying another needs no compiling."""
    import jax

    @jax.jit
    def both(x, gradient, *settings):
        y, pull_back = jax.vjp(lambda x: layer(x, *settings), x)
        return y, *pull_back(gradient)

    arrays = jax.device_put((problem.x.astype(dtype), problem.gradient.astype(dtype)))
    return lambda *settings: jax.block_until_ready(both(*arrays, *settings))


def pinet(problem):
    """In float32, with the fewest iterations at which some setting meets `PINET_VIOLATION`."""
    import jax.numpy as jnp
    import pinet

    def batched(array):
        return jnp.asarray(array, np.float32)

    b, h = batched(problem.b[..., None]), batched(problem.h[None, :, None])
    equalities = (
        pinet.EqualityConstraint(batched(problem.A[None]), b, method=None, var_b=True)
        if b.size
        else None
    )
    given = pinet.EqualityConstraintsSpecification(b=b) if b.size else None
    inequalities = pinet.AffineInequalityConstraint(batched(problem.G[None]), h - np.inf, h)
    layers = [
        pinet.Project(
            equalities, inequalities, equilibration_params=pinet.EquilibrationParams(max_iter=steps)
        )
        for steps in (25, 0)
    ]

    def work_of(layer, iterations):
        def project(x, sigma):
            start = pinet.ProjectionInstance(x=x[..., None], eq=given)
            return layer.call(y_raw=start, n_iter=iterations, n_iter_bwd=25, sigma=sigma)[0].x[
                ..., 0
            ]

        return through_jax(project, problem, np.float32)

    for iterations, layer in itertools.product((25, 50, 100, 200, 400), layers):
        work = work_of(layer, iterations)
        misses = {
            sigma: problem.violation(work(sigma)[0]) for sigma in (0.03, 0.068, 0.2, 0.5, 1.0, 2.0)
        }
        best = min(misses, key=misses.get)
        if misses[best] <= PINET_VIOLATION:
            break
    return lambda: work(best)


def moreau(problem, method):
    import moreau
    import moreau.torch
    import torch

    (count, width), matrix = (
        problem.x.shape,
        scipy.sparse.csr_array(np.vstack([problem.A, problem.G])),
    )
    solver = moreau.torch.Solver(
        width, matrix.shape[0], torch.arange(width + 1), torch.arange(width),
        torch.tensor(matrix.indptr).long(), torch.tensor(matrix.indices).long(),
        moreau.Cones(num_zero_cones=len(problem.A), num_nonneg_cones=len(problem.G)),
        moreau.Settings(device="cpu", solver=method, batch_size=count, enable_grad=True),
    )  # fmt: skip
    bounds = np.hstack([problem.b, np.tile(problem.h, (count, 1))])
    ones, entries, bounds = map(torch.tensor, (np.ones(width), matrix.data, bounds))
    return through_torch(lambda x: solver.solve(ones, entries, -x, bounds).x, problem)


def _tensors(problem):
    import torch

    arrays = np.eye(problem.x.shape[1]), problem.A, problem.b, problem.G, problem.h
    return [torch.tensor(array if array.size else np.zeros(0)) for array in arrays]


def proxsuite(problem):
    from proxsuite.torch.qplayer import QPFunction

    Q, A, b, G, h = _tensors(problem)
    return through_torch(lambda x: QPFunction()(Q, -x, A, b, G, h - 1e20, h)[0], problem)


def qpth(problem):
    from qpth.qp import QPFunction

    Q, A, b, G, h = _tensors(problem)
    return through_torch(
        lambda x: QPFunction(verbose=-1, check_Q_spd=False)(Q, -x, G, h, A, b), problem
    )


def daqp(problem, rounds):
    """The answers, and the seconds on DAQP's own timer: each row's least, from the better start.

    The equalities are removed beforehand, and one workspace serves every row. Neither that nor the
    update of the workspace is timed.
    """
    import daqp

    free = scipy.linalg.null_space(problem.A)
    anchors = problem.b @ np.linalg.pinv(problem.A).T
    slopes, bounds = -problem.x @ free, problem.h - anchors @ problem.G.T
    model = daqp.Model()
    model.setup(np.eye(free.shape[1]), slopes[0], problem.G @ free, bounds[0])
    model.settings = {"primal_tol": 1e-10}
    # From no active set; and from the last row's, if there is another.
    starts = [np.zeros(len(problem.h), np.int32), None][: len(slopes)]
    found, seconds = np.empty_like(slopes), np.empty((len(starts), rounds, len(slopes)))
    for start, lap, row in np.ndindex(seconds.shape):
        model.update(f=slopes[row], bupper=bounds[row], sense=starts[start])
        found[row], _, _, info = model.solve()
        seconds[start, lap, row] = info["solve_time"]
    return anchors + found @ free.T, seconds.min(1).sum(1).min()


# By name: the module that it needs, and its function.
EXACT = {
    "Moreau, active set": ("moreau", lambda problem: moreau(problem, "active_set")),
    "Moreau, interior point": ("moreau", lambda problem: moreau(problem, "ipm")),
    "proxsuite": ("proxsuite", proxsuite),
    "qpth": ("qpth", qpth),
}
