"""Batches under rules that are compiled once."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from batches import check_arrays
from reference import nearest

import ontonet as on

B = on.Parameter("b")
PILE = [on.Within([0, 0], [1, 1]), on.NoOverlap()]


def polytope(seed, width=12, equalities=4, inequalities=20, rows=40):
    rng = np.random.default_rng(seed)
    A, G = rng.normal(size=(equalities, width)), rng.normal(size=(inequalities, width))
    inside = 0.01 * rng.normal(size=(rows, width))
    h = rng.uniform(0.5, 1, inequalities)
    return rng.normal(size=(rows, width)), A, inside @ A.T, G, h


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("varying", [False, True], ids=["dense", "general"])
def test_rows_agree_with_a_plain_solver(seed, varying):
    x, A, b, G, h = polytope(seed)
    weights = 10 ** np.random.default_rng(seed).uniform(-2, 2, 12)
    rules = [on.Linear(A, B, B), on.Linear(G, upper=h)]
    projector = on.Projector(rules, (12,), weights=on.Parameter("w") if varying else weights)
    batch = projector(x, b=b, **{"w": weights} if varying else {})
    assert (batch.status == "optimal").all()
    matrix = np.vstack([A, -A, -G])
    for row, found in enumerate(batch.positions):
        bounds = np.concatenate([b[row] - 1e-11, -b[row] - 1e-11, -h]) - matrix @ x[row]
        cost, move = nearest(matrix, bounds, weights)
        assert batch.cost[row] == pytest.approx(cost, rel=1e-6)
        np.testing.assert_allclose(found, x[row] + move, atol=1e-5)
    pull = batch.multipliers @ np.vstack([A, G]) / weights
    np.testing.assert_allclose(batch.positions, x + pull, atol=1e-7)
    assert (batch.multipliers[:, 4:] <= 0).all()


def test_an_answer_depends_on_neither_its_batch_nor_the_threads():
    x, A, b, G, h = polytope(0, rows=300)
    linear = on.Projector([on.Linear(A, B, B), on.Linear(G, upper=h)], 12)
    boxes = on.Projector(PILE, (6, 2), sizes=0.25)
    for call in (
        (lambda k, **o: linear(x[k], b=b[k], **o)),
        (lambda k, **o: boxes(x[k].reshape(-1, 6, 2), **o)),
    ):
        whole = call(slice(None), threads=1).positions
        assert np.array_equal(whole, call(slice(None), threads=2).positions)
        assert np.array_equal(whole[37:44], call(slice(37, 44)).positions)


@pytest.mark.parametrize("weights", [None, on.Parameter("w")], ids=["dense", "general"])
def test_a_bad_row_spoils_no_other(weights):
    projector = on.Projector(
        [on.Linear([[1, 1]], lower=B), on.Within(None, 1)], (2,), weights=weights
    )
    x, b = [[0, 0], [np.nan, 0], [0, 0], [0, 0], [0, 0]], [[1], [1], [3], [np.nan], [-1e20]]
    batch = projector(x, b=b, **{"w": 1} if weights else {})
    assert batch.status.tolist() == ["optimal", "unknown", "infeasible", "unknown", "optimal"]
    assert batch.feasible.tolist() == [True, False, False, False, True]
    np.testing.assert_allclose(batch.positions[[0, 4]], [[0.5, 0.5], [0, 0]])
    assert np.isnan(batch.positions[[1, 3]]).all()
    assert {item.rule for item in batch.conflict(2)} == {0, 1}
    assert batch.conflict(0) == []


def test_parameters_broadcast_over_any_axes():
    projector = on.Projector([on.Within(B, None)], (2,))
    x, b = np.zeros((3, 4, 2)), np.arange(4.0)[:, None]
    assert np.array_equal(projector(x, b=b).positions, x + b)
    assert np.array_equal(projector(x, b=2).positions, x + 2)
    assert projector([0, 0], b=b).status.shape == (4,)
    assert projector([0, 0], b=1).status == "optimal"
    assert projector(x[:0], b=1).positions.shape == (0, 4, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p([0, 0]), "'b' needs a value"),
        (lambda p: p([0, 0], b=0, c=0), "unknown parameter 'c'"),
        (lambda p: p([0, 0, 0], b=0), r"x must end in the shape \(2,\)"),
        (lambda p: p(np.zeros((3, 2)), b=np.zeros((4, 2))), "b must broadcast"),
        (lambda p: on.Scene([[0, 0]], rules=p.rules), "use a Projector"),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(on.InputError, match=message):
        call(on.Projector([on.Within(B, None)], (2,)))


def test_scenes_get_the_answers_of_repair():
    rng = np.random.default_rng(0)
    x, sizes = rng.random((50, 4, 2)), rng.uniform(0.1, 0.5, (50, 4, 2))
    batch = on.Projector(PILE, (4, 2), sizes=on.Parameter("sizes"), turn="quarter")(
        x, sizes=sizes, effort=100
    )
    for row in range(50):
        alone = on.repair(on.Scene(x[row], sizes=sizes[row], turn="quarter", rules=PILE))
        assert batch.status[row] == alone.status
        assert batch.cost[row] == pytest.approx(alone.cost, rel=1e-6)
        assert not on.check(
            alone.original.replace(positions=batch.positions[row], yaw=batch.yaw[row])
        )


def test_a_pile_is_made_legal():
    x = 0.5 + 0.01 * np.random.default_rng(0).normal(size=(20, 8, 2))
    batch = on.Projector(PILE, (8, 2), sizes=0.21)(x)
    assert batch.feasible.all()
    apart = np.abs(batch.positions[:, :, None] - batch.positions[:, None]).max(axis=3) + np.eye(8)
    assert apart.min() > 0.21 - 1e-6


@pytest.mark.parametrize("order", [1, 2], ids=["forest", "sparse"])
def test_large_rule_sets_match_repair(order):
    x = np.random.default_rng(0).normal(size=(3, 4000, 1))
    rows = scipy.sparse.csr_array(np.diff(np.eye(4000, dtype=np.int8), order, axis=0))
    rules = [on.Linear(rows, -0.5, 0.5)]
    batch = on.Projector(rules, (4000, 1))(x)
    assert (batch.status == "optimal").all()
    np.testing.assert_allclose(
        batch.positions[2], on.repair(on.Scene(x[2], rules=rules)).positions, atol=1e-7
    )


def test_it_pickles_with_its_own_numbers():
    sizes, top = np.full((3, 2), 0.4), np.ones(2)
    projector = on.Projector(
        [on.Within([0, 0], top), on.NoOverlap()],
        (3, 2),
        sizes=sizes,
        locked=[["x"], False, False],
        turn="fixed",
    )
    sizes[:], top[:] = 9, 0
    x = np.random.default_rng(0).uniform(0.2, 0.8, (5, 3, 2))
    assert projector(x).feasible.any()
    assert np.array_equal(
        pickle.loads(pickle.dumps(projector))(x).positions, projector(x).positions
    )


def test_it_runs_on_a_dask_cluster():
    from distributed import Client, LocalCluster

    x, A, b, G, h = polytope(0)
    projector = on.Projector([on.Linear(A, B, B), on.Linear(G, upper=h)], 12)
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        batch = client.submit(projector, x, b=b).result()
    assert np.array_equal(batch.positions, projector(x, b=b).positions)
    assert batch.multipliers.shape == (40, 24)


@pytest.mark.parametrize("first", range(0, 140, 35))
def test_odd_arrays(first):
    assert {"refused", "unknown"} < {check_arrays(seed) for seed in range(first, first + 35)}


def test_a_masked_number_is_missing():
    x = np.ma.masked_equal([[1, 2], [3, -999]], -999)
    assert on.Projector([on.Within(0, 1)], 2)(x).status.tolist() == ["optimal", "unknown"]


def test_a_batch_keeps_its_own_inputs():
    x, b = np.zeros((300_000, 2)), np.ones((300_000, 1))
    batch = on.Projector([on.Linear([[1, 1]], lower=B)], 2)(x, b=b, threads=2)
    x[:], b[:] = np.nan, np.nan
    np.testing.assert_allclose(batch.multipliers, 0.5)
