"""The engine against a plain NumPy network and finite differences, at each instruction set."""

import importlib

import numpy as np
import pytest
import scipy.sparse
from scipy.special import log_softmax, logsumexp

from ontonet import _core

LEAK, BATCH = 0.1, 21
PLAIN = {
    "batch": BATCH, "adam": False, "rate": 1.0, "cooling": 0.0, "decay": 0.0, "clip": 1e9,
    "smoothing": 0.0, "distil": False, "identity": 0.0, "ramp": 1, "hard": False,
    "functional": 0.0, "lasso": 0.0, "spared": 0, "table_rate": 0.0, "group": 0, "threads": 1,
}  # fmt: skip
SETS = [[0], [1], [2], [0, 2, 4]]


@pytest.fixture(params=_core.instruction_sets())
def engine(request):
    return importlib.import_module(f"ontonet._network_{request.param}")


def with_ones(*parts):
    return np.hstack([np.ones((len(parts[0]), 1)), *parts])


def forward(layers, x):
    hidden = x
    for layer in layers[:-1]:
        sums = with_ones(hidden) @ layer
        hidden = np.where(sums > 0, sums, LEAK * sums)
    return with_ones(*[x] * (len(layers[-1]) > 1 + hidden.shape[1]), hidden) @ layers[-1]


class Case:
    def __init__(self, engine, features=7, width=19, depth=3, outputs=6, skip=True):
        self.engine, rng = engine, np.random.default_rng(width)
        shapes = [
            (features, width),
            *[(width, width)] * (depth - 1),
            (skip * features + width, outputs),
        ]
        self.layers = [(rng.normal(size=(1 + a, b)) / a**0.5).astype("f4") for a, b in shapes]
        self.masks = [np.ones(layer.shape, bool) for layer in self.layers]
        self.x, self.labels = (
            rng.normal(size=(BATCH, features)).astype("f4"),
            rng.integers(4, size=BATCH),
        )
        self.offsets = np.where(np.arange(outputs) == 3, -np.inf, 0)

    def arrays(self, steps):
        return {
            "rows": self.x, "labels": self.labels, "paces": np.ones(len(self.offsets)),
            "draws": np.tile(np.arange(BATCH), steps), "label_starts": [0, 1, 2, 3, 6],
            "label_outputs": np.concatenate(SETS), "offsets": self.offsets,
        }  # fmt: skip

    def train(self, steps, arrays=None, **settings):
        arrays = self.arrays(steps) | (arrays or {})
        run = self.engine.Training(self.layers, [], LEAK, self.masks, arrays, PLAIN | settings, 0)
        run.run(steps, None)
        return [layer.astype(float) for layer in run.layers()]

    def loss(self, layers, smoothing=0.0):
        logs = log_softmax(forward(layers, self.x) + self.offsets, axis=1)
        inside = [logsumexp(row[SETS[label]]) for row, label in zip(logs, self.labels, strict=True)]
        return -(1 - smoothing) * np.mean(inside) - smoothing * logs[:, self.offsets == 0].mean()


def gradient(loss, layers):
    layers = [layer.astype(float) for layer in layers]
    slopes = [np.zeros_like(layer) for layer in layers]
    for layer, slope in zip(layers, slopes, strict=True):
        for index in np.ndindex(layer.shape):
            for sign in 1, -1:
                layer[index] += sign * 1e-7
                slope[index] += sign * loss(layers) / 2e-7
                layer[index] -= sign * 1e-7
    return slopes


def assert_slope(loss, before, after):
    """One SGD step of size 1 is the gradient: compare along a random direction in each layer."""
    rng = np.random.default_rng(0)
    for index, layer in enumerate(before):
        for direction in rng.normal(size=(4, *layer.shape)):
            up, down = (
                loss([*before[:index], layer + h * direction, *before[index + 1 :]])
                for h in (1e-8, -1e-8)
            )
            found = np.vdot(layer - after[index], direction)
            assert found == pytest.approx((up - down) / 2e-8, rel=1e-3, abs=3e-5)


@pytest.mark.parametrize("skip", [True, False])
@pytest.mark.parametrize("shape", [(7, 19, 3, 6), (1, 1, 1, 5), (40, 70, 2, 133), (16, 144, 4, 16)])
def test_gradients(engine, shape, skip):
    case = Case(engine, *shape, skip)
    assert_slope(lambda layers: case.loss(layers, 0.2), case.layers, case.train(1, smoothing=0.2))


@pytest.mark.parametrize("hard", [False, True])
def test_the_zip_superposes_two_gradients(engine, hard):
    case = Case(engine)
    teacher, settings = (
        forward(case.layers, case.x),
        {"distil": True, "identity": 0.3, "hard": hard},
    )
    second, third = case.train(2, **settings), case.train(3, **settings)

    def loss(layers):
        seen = [*layers[:-2], second[-2], layers[-1]] if hard else layers
        top = layers[-2]
        penalty = ((top[1:] - np.eye(19)) ** 2).sum() + 0.05 * (top[0] ** 2).sum()
        return ((forward(seen, case.x) - teacher) ** 2).mean() / 2 + 0.3 / 2 * penalty

    assert_slope(loss, second, third)


def test_adamw_with_clipping_and_cooling(engine):
    case = Case(engine, 3, 4, 2)
    layers = [layer.astype(float) for layer in case.layers]
    means, squares = [0] * 3, [0] * 3
    for step, rate in enumerate([0.01, 0.01, 0.01, 0.005], 1):
        for k, slope in enumerate(gradient(case.loss, layers)):
            slope = slope.clip(-0.05, 0.05)
            means[k], squares[k] = (
                0.9 * means[k] + 0.1 * slope,
                0.999 * squares[k] + 0.001 * slope**2,
            )
            layers[k][1:] *= 1 - rate * 0.3
            layers[k] -= (
                rate * means[k] / (1 - 0.9**step) / (np.sqrt(squares[k] / (1 - 0.999**step)) + 1e-8)
            )
    found = case.train(4, adam=True, rate=0.01, cooling=0.5, decay=0.3, clip=0.05)
    for ours, theirs in zip(found, layers, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_locked_neurons_keep_their_bits_and_the_rest_learn_as_ever(engine):
    case = Case(engine, 7, 50, 3, 40)
    for layer, locked in zip(case.layers[1:], [35, 35, 20], strict=True):
        layer[-15:, :locked] = 0  # locked neurons read only locked ones
    free = case.train(1)
    for mask, locked in zip(case.masks, [35, 35, 35, 20], strict=True):
        mask[:, :locked] = False
    for ours, theirs, old, mask in zip(case.train(1), free, case.layers, case.masks, strict=True):
        assert (ours[~mask] == old[~mask]).all()
        np.testing.assert_allclose(ours[mask], theirs[mask], atol=1e-6)


def test_the_lasso_leaves_exact_zeros_and_spares_the_strongest(engine):
    layers = Case(engine).train(300, adam=True, rate=0.01, lasso=2.0, spared=5)
    assert np.any([layer[-19:].any(axis=1) for layer in layers[1:]], axis=0).sum() == 5


def test_scores_do_not_depend_on_the_batch(engine):
    case, x = Case(engine, 33, 150, 2, 141), np.random.default_rng(0).normal(size=(1700, 33))
    predictor = engine.Predictor(case.layers, [], LEAK, np.zeros(33), case.offsets)
    scores = predictor.outputs({"rows": x}, 0, 2)[2]
    np.testing.assert_allclose(scores, forward(case.layers, x), atol=1e-4)
    assert (predictor.best({"rows": x}, 2) == (scores + case.offsets).argmax(axis=1)).all()
    for count in 1, 2, 3, 5, 7, 97:
        assert (
            predictor.outputs({"rows": x[-count:]}, 2, 1)[0].tobytes() == scores[-count:].tobytes()
        )


@pytest.mark.parametrize("features", [4, 70])
def test_samples_have_the_cells_moments(engine, features):
    rng = np.random.default_rng(0)
    means, steps, residuals = rng.random((3, 2, features)) * [[[1]], [[0.005]], [[1]]]
    loadings = rng.integers(-127, 128, (5, features), "i1")
    arrays = {
        "rows": np.zeros((0, features)), "means": means, "steps": steps, "residuals": residuals,
        "loadings": loadings, "starts": [0, 3, 5], "doubts": [0.5, 0], "donors": [1],
        "draws": [0] * 50_000, "normals": rng.normal(size=65_536),
    }  # fmt: skip
    rows, factors = engine.sample(arrays, 1), (loadings[:3] * steps[0], loadings[3:] * steps[1])
    own, donor = (f.T @ f + np.diag(r**2) for f, r in zip(factors, residuals, strict=True))
    np.testing.assert_allclose(rows.mean(axis=0), means[0], atol=0.05)
    np.testing.assert_allclose(np.cov(rows.T), own + 0.25 * donor, atol=0.06)


def test_the_gradient_of_sigmoids_with_scopes_and_dropout(engine):
    case, scopes = Case(engine, depth=1), np.array([[1] * 6, [1, 0, 1, 0, 1, 1]])
    scope_of, keep = np.arange(BATCH) % 2, 1.5  # all windows into a constant table are alike
    marks = np.array([np.isin(range(6), SETS[label]) for label in case.labels])

    def loss(layers):
        scores = forward([keep * layers[0], layers[1]], case.x)
        return ((np.logaddexp(0, scores) - marks * scores) * scopes[scope_of]).sum() / BATCH

    arrays = {"scopes": scopes, "scope_of": scope_of, "keeps": np.full(99, keep)}
    assert_slope(loss, case.layers, case.train(1, arrays))


def test_a_group_learns_as_if_the_other_outputs_were_absent(engine):
    case = Case(engine, outputs=40)
    groups = [[0, 1, 2, 4, 17, 39], [0, 1, 2, 4, 5, 20]]
    found = case.train(2, {"groups": groups}, group=6, rate=0.1)
    for group in groups:
        case.offsets = np.where(np.isin(range(40), group), 0, -np.inf)
        case.layers = case.train(1, rate=0.1)
    for ours, theirs in zip(found, case.layers, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_threads_change_no_bit(engine):
    case = Case(engine, 500, 300, 2, 200)
    arrays = {"draws": np.arange(500) % BATCH, "jitter": 0.1, "normals": np.sin(np.arange(999))}
    one, three = (case.train(5, arrays, batch=100, adam=True, rate=0.01, threads=k) for k in (1, 3))
    np.testing.assert_equal(one, three)


def test_sparse_rows_give_the_scores_and_the_gradient_of_dense_ones(engine):
    case = Case(engine, BATCH * 2, depth=2)
    case.x *= np.arange(BATCH * 2) // 2 == np.arange(BATCH)[:, None]  # no two share a feature
    x, (first, middle, head) = scipy.sparse.csr_array(case.x), case.layers
    rows = {"indptr": x.indptr, "indices": x.indices, "data": x.data}
    tables = [first[1:].copy(), head[1:-19].copy()]
    layers = [first[:1], middle, np.vstack([head[:1], head[-19:]])]
    scores = engine.Predictor(layers, tables, LEAK, [], case.offsets).outputs(rows, 2, 1)[0]
    np.testing.assert_allclose(scores, forward(case.layers, case.x), atol=1e-5)

    arrays, masks = case.arrays(1) | rows, [np.ones(layer.shape, bool) for layer in layers]
    del arrays["rows"]
    engine.Training(layers, tables, LEAK, masks, arrays, PLAIN | {"table_rate": 1}, 0).run(1, None)
    for table, old, new in zip(tables, case.layers[::2], case.train(1)[::2], strict=True):
        slopes = BATCH * (old - new)[1 : 1 + len(table)]
        adagrad = slopes / np.sqrt(0.01 + (slopes**2).sum(axis=1, keepdims=True))
        np.testing.assert_allclose(old[1 : 1 + len(table)] - table, adagrad, atol=1e-3)


def test_the_floating_point_state_is_restored(engine):
    Case(engine).train(1)
    assert np.float32(1e-30) * np.float32(1e-10) > 0


@pytest.mark.parametrize(
    "change",
    [{"draws": [BATCH] * BATCH}, {"draws": [-1] * BATCH}, {"labels": [4] * BATCH}, {"labels": [0]},
     {"label_outputs": [9] * 6}, {"label_starts": [0, 1, 2, 3, 7]}, {"offsets": [0]},
     {"starts": [0, 2]}, {"rows": np.zeros((BATCH, 8))}, {"paces": [1]}, {"doubts": [0]},
     {"scopes": [1] * 6, "scope_of": [1] * BATCH}, {"keeps": [1]}, {"jitter": 1.0}],
)  # fmt: skip
def test_a_lesson_that_does_not_fit_is_refused(engine, change):
    case = Case(engine)
    with pytest.raises(ValueError, match="not fit"):
        engine.Training(case.layers, [], LEAK, case.masks, case.arrays(1) | change, PLAIN, 0)
