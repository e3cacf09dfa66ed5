"""The layer for JAX."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from projectors import CASES, jacobians, mixed_rows, small_polytope

import ontonet as on

jax = pytest.importorskip("jax")
jnp, repair = jax.numpy, on.jax.repair

PROJECTOR, X, B, H = small_polytope()
Y, JACOBIANS = PROJECTOR(X, b=B, h=H).positions, jacobians(PROJECTOR, X, b=B, h=H)
G = np.random.default_rng(2).normal(size=X.shape)
PULLED = np.einsum("ri,rij->rj", G, JACOBIANS)  # a projection's Jacobian is symmetric
LAYER, BALL = repair(PROJECTOR), repair(on.Projector([on.NormBound()], (6,)))
SECOND_ORDERS = [(a, b) for a in (jax.jacrev, jax.jacfwd) for b in (jax.jacrev, jax.jacfwd)]


def repaired(x, b=B, h=H):
    return LAYER(x, b=b, h=h)


def close(found, expected):
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["dense", "soft rows and weights", "a function", "boxes", "balls"])
def test_both_modes_match_central_differences(name):
    from jax.test_util import check_grads

    projector, *inputs = CASES[name](np.random.default_rng(0))
    layer = jax.jit(lambda x, values: repair(projector)(x, **values))
    with jax.enable_x64():
        check_grads(layer, tuple(inputs), 1, eps=1e-6, atol=1e-6, rtol=1e-5)


def test_doubles_stay_doubles_in_a_long_computation():
    """JAX may run a callback on a thread of its own, which has other settings."""
    with jax.enable_x64():
        work = jax.jit(lambda x, big: repaired(x + (big @ big).sum()))
        assert_allclose(work(X, jnp.zeros((300, 300))), Y, rtol=0, atol=0)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_transforms(wrap):
    close(wrap(repaired)(X), Y)
    close(wrap(jax.vmap(repaired, (1, 0), 1))(X.T, B), Y.T)
    nested = jax.vmap(jax.vmap(repaired, (0, None)), (None, 0))
    close(wrap(nested)(X, B), PROJECTOR(X, b=B[:, None], h=H).positions)
    close(wrap(jax.grad(lambda x: (repaired(x) * G).sum()))(X), PULLED)
    close(wrap(jax.vmap(jax.grad(lambda x, b, g: repaired(x, b) @ g)))(X, B, G), PULLED)
    close(jax.jvp(wrap(repaired), (X,), (G,))[1], PULLED)
    for jacobian in jax.jacrev, jax.jacfwd:
        close(wrap(jax.vmap(jacobian(repaired)))(X, B), JACOBIANS)
    change = (
        PROJECTOR(X, b=B[0] + 1e-6, h=H).positions - PROJECTOR(X, b=B[0], h=H).positions
    ) / 1e-6
    shared = jax.grad(lambda step: (repaired(X, B[0] + step) * G).sum())
    close(wrap(shared)(0.0), (change * G).sum())


def scanned(layer):
    return lambda x: jax.lax.scan(lambda _, row: (None, layer(row)), None, x[None])[1][0]


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, scanned, jax.checkpoint])
@pytest.mark.parametrize(("outer", "inner"), SECOND_ORDERS)
def test_second_derivatives_are_right_or_refused(outer, inner, wrap):
    layer = wrap(lambda x: repaired(x, B[0]))
    close(jax.jit(outer(inner(lambda x: (layer(x) ** 2).sum() / 2)))(X[0]), JACOBIANS[0])
    with pytest.raises(NotImplementedError, match="second derivatives need straight rules"):
        outer(inner(wrap(BALL)))(X[0])


def test_types_and_axes():
    assert repaired(jnp.asarray(X, jnp.bfloat16)).dtype == jnp.float32
    assert repaired([1, 2, 3, 4, 5, 6], 1, 1).dtype == jnp.float32
    assert jax.jit(repaired)(X[:0], B[0]).shape == (0, 6)
    close(repaired(np.stack([X, X])), [Y, Y])
    close(jax.jit(lambda x, b: repaired(x, [b, b]))(X, 0.5), repaired(X, 0.5))
    for twin in copy.deepcopy(LAYER), pickle.loads(pickle.dumps(LAYER)):
        close(twin(X, b=B, h=H), Y)


def test_each_row_has_its_own_fate():
    projector, x, b = mixed_rows()
    layer = repair(projector)
    for call in layer, jax.grad(lambda x, b: layer(x, b=b).sum()):
        with pytest.raises(on.InputError, match="no legal answer for row 2: these cannot all hold"):
            call(x, b=b)
    assert jnp.isnan(layer(x[:2], b=1)[1]).all()
    close(jax.jit(layer)(x, b=b), [[0.5, 0.5], [np.nan] * 2, [np.nan] * 2, [0.6, 0.4]])
    assert layer.solve(x, b=b)[1].tolist() == ["optimal", "unknown", "infeasible", "optimal"]
    assert jax.jit(layer.attempt)(x, b=b)[1].tolist() == [True, False, False, True]
    gradient = jax.grad(lambda x: (layer.solve(x, b=b)[0][:, 0] ** 2).sum())(x)
    close(gradient, [[0.5, -0.5], [0, 0], [0, 0], [0.6, -0.6]])


def test_pull():
    layer = repair(PROJECTOR, pull=0.25)

    def loss(x, b=B, g=G):
        return (layer(x, b=b, h=H) * g).sum()

    for gradient in jax.grad(loss), jax.jit(jax.vmap(jax.grad(loss))), jax.grad(jax.jit(loss)):
        close(gradient(X, B, G), PULLED + 0.5 * (X - Y))
    for refused in jax.jacfwd(loss), jax.hessian(loss), jax.jacrev(lambda x: layer(x, b=B, h=H)):
        with pytest.raises(RuntimeError, match="pull"):
            jax.block_until_ready(refused(X))
