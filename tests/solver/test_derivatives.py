"""The derivatives of a projector, against central differences."""

import numpy as np
import pytest
import scipy.linalg
from batches import check_gradients, derivatives
from projectors import CASES

import ontonet as on
from ontonet import _core


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", CASES)
def test_both_modes_match_central_differences(name, seed):
    rng = np.random.default_rng(seed)
    projector, x, values = CASES[name](rng)
    batch = projector(x, **values)
    assert batch.feasible
    dx = rng.normal(size=x.shape)
    changes = {key: rng.normal(size=value.shape) * (value != 0) for key, value in values.items()}

    def at(step):
        return projector(x + step * dx, **{k: values[k] + step * changes[k] for k in values})

    measured = (at(1e-6).positions - at(-1e-6).positions).reshape(1, -1) / 2e-6
    solved = *batch._inputs, batch._codes, batch._tape
    tangents = [one[None] for one in projector._align(np, dx, changes)]
    dy = projector._core.push_forward(*solved, *tangents, 1)
    np.testing.assert_allclose(dy, measured, atol=2e-6, rtol=1e-5)

    g = rng.normal(size=dy.shape)
    pulled = projector._core.pull_back(*solved, g, 1)
    along = sum(np.vdot(one, other) for one, other in zip(pulled, tangents, strict=True))
    assert along == pytest.approx(np.vdot(g, dy), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("first", range(0, 120, 40))
def test_degenerate_rules_and_piles(first):
    assert [check_gradients(seed) for seed in range(first, first + 40)].count("smooth") > 30


@pytest.mark.parametrize("weights", [None, on.Parameter("w")], ids=["dense", "general"])
@pytest.mark.parametrize(("weight", "kept"), [(None, 0), (1, 1 / 5)], ids=["hard", "soft"])
def test_an_equality_binds_where_it_already_holds(weights, weight, kept):
    twice = on.Linear([[1, 1], [1, 1]], on.Parameter("low"), on.Parameter("high"), weight=weight)
    projector = on.Projector([twice], 2, weights=weights)
    values = {name: np.array(1.0) for name in projector.parameters}
    y, forward, backward, _ = derivatives(projector, np.array([1.0, 0]), values, np.ones(2))
    assert y.tolist() == [1, 0]
    np.testing.assert_allclose([forward, backward], kept, atol=1e-9)


@pytest.mark.parametrize("level", _core.instruction_sets())
def test_each_instruction_set_with_many_rows_that_push(level, monkeypatch):
    monkeypatch.setattr("ontonet.learning.engine.instruction_set", lambda: level)
    rng = np.random.default_rng(0)
    A, G, x, change = (rng.normal(size=shape) for shape in ((9, 45), (70, 45), (7, 45), 45))
    projector = on.Projector([on.Linear(A, 0, 0), on.Linear(G, upper=1)], 45)
    batch = projector(x := x * np.logspace(-1, 2, 7)[:, None])
    assert (batch.status == "optimal").all()
    _, forward, backward, _ = derivatives(projector, x, {}, change)
    for row, multipliers in enumerate(batch.multipliers):
        free = scipy.linalg.null_space(np.vstack([A, G])[multipliers != 0])
        for found in forward, backward:
            np.testing.assert_allclose(found[row], free @ (change @ free), atol=1e-8)
