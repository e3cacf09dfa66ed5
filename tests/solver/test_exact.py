"""Claims of `optimal` and `infeasible`, against plain solvers."""

from itertools import product

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from checker import worst
from reference import brute_force, nearest

import ontonet as on


def random_boxes(seed, count, dim, turned, **more):
    rng = np.random.default_rng(seed)
    locked = rng.random((count, dim)) < 0.15
    locked[0] = False
    return on.Scene(
        rng.uniform(0.3, 2, (count, dim)),
        sizes=rng.uniform(0.4, 1.7, (count, dim)),
        yaw=rng.uniform(0, 360, count) * (rng.random(count) < 0.6) if turned else None,
        weights=10 ** rng.uniform(-1, 1, count),
        locked=locked,
        rules=[
            on.Within([0] * dim, rng.uniform(2.2, 3.2, dim)),
            on.NoOverlap(rng.choice([0, 0.1])),
        ],
        **more,
    )


def assert_agrees(result, cost):
    assert result.status == ("optimal" if cost < np.inf else "infeasible")
    if result.feasible:
        assert result.cost == pytest.approx(cost, rel=1e-6, abs=1e-9)
        assert worst(result) <= 1e-6
    assert bool(result.conflict) != result.feasible


@pytest.mark.parametrize(
    ("count", "dim", "turned", "seeds"),
    [(3, 2, True, 60), (4, 2, False, 15), (3, 3, True, 20), (4, 1, False, 10)],
)
def test_small_scenes_agree_with_brute_force(count, dim, turned, seeds):
    for seed in range(seeds):
        scene = random_boxes(seed, count, dim, turned)
        assert_agrees(on.repair(scene), brute_force(scene))


@pytest.mark.parametrize("seed", range(12))
def test_quarter_turns_agree_with_brute_force(seed):
    scene = random_boxes(seed, 3, 2, False, turn="quarter")
    cost = min(brute_force(scene, yaw) for yaw in product([0, 90], repeat=3))
    assert_agrees(on.repair(scene), cost)


@pytest.mark.parametrize(("count", "seed"), list(product([12, 120], range(6))))
def test_orderings_with_weights_locks_and_bounds(count, seed):
    rng = np.random.default_rng(seed)
    start, weights = rng.normal(0, 3, count), 10 ** rng.uniform(-2, 2, count)
    a, b = np.sort([rng.choice(count, 2, replace=False) for _ in range(2 * count)], axis=1).T
    gap, locked = rng.uniform(-0.2, 0.2, len(a)), rng.random(count) < 0.02 * (seed % 2)
    rules = [on.Order(a, b, gap=gap), on.Within([-2], [4], objects=~locked)]
    result = on.repair(on.Scene(start[:, None], weights=weights, locked=locked, rules=rules))
    unit = np.eye(count)
    rows = np.vstack([unit[b] - unit[a], unit[~locked], -unit[~locked]])
    bounds = (
        np.concatenate([gap, np.full((~locked).sum(), -2), np.full((~locked).sum(), -4)])
        - rows @ start
    )
    assert_agrees(result, nearest(rows[:, ~locked], bounds, weights[~locked])[0])


@pytest.mark.parametrize("count", [30, 5000])
def test_a_chain_is_isotonic_regression(count):
    rng = np.random.default_rng(0)
    order, weights = rng.permutation(count), rng.uniform(0.1, 5, count)
    start = rng.normal(size=count) + np.argsort(order) / 100
    result = on.repair(
        on.Scene(start[:, None], weights=weights, rules=[on.Order(order[:-1], order[1:])])
    )
    expected = scipy.optimize.isotonic_regression(start[order], weights=weights[order]).x
    assert result.status == "optimal"
    np.testing.assert_allclose(result.positions[order, 0], expected, atol=1e-8)


@pytest.mark.parametrize(("count", "seed"), list(product([5, 100], range(3))))
def test_sparse_linear_rows(count, seed):
    rng = np.random.default_rng(seed)
    matrix = scipy.sparse.random(2 * count, 3 * count, 2 / count, random_state=seed).tocsr()
    matrix.data = rng.normal(0, 10, matrix.nnz)
    start, weights = rng.normal(size=(count, 3)), rng.uniform(0.5, 2, count)
    lower = matrix @ rng.normal(size=3 * count) - rng.uniform(0, 1, 2 * count)
    result = on.repair(
        on.Scene(start, weights=weights, rules=[on.Linear(matrix, lower)]), tolerance=1e-7
    )
    assert_agrees(
        result, nearest(matrix.toarray(), lower - matrix @ start.ravel(), np.repeat(weights, 3))[0]
    )


def test_a_large_linear_contradiction_is_proved():
    rng = np.random.default_rng(0)
    rules = [
        on.Linear(np.eye(200) + 2 * np.eye(200, k=1), lower=-1),
        on.Linear(np.eye(200)[5] + np.eye(200)[90] + np.eye(200)[7], lower=1),
        on.Within([None], [0], objects=[5, 7, 90]),
    ]
    result = on.repair(on.Scene(rng.normal(size=(200, 1)), rules=rules))
    assert result.status == "infeasible"
    assert {item.rule for item in result.conflict} == {1, 2}
    assert {violation.rule for violation in result.violations} <= {1, 2}
