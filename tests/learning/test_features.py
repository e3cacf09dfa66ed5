"""Wild cells, heavy tails, missing values, weights and sparse rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from learners import UNSEEN, WORLD, blobs, make
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.svm import LinearSVC

import ontonet as on


def along_one_feature(seed):
    y = np.repeat(np.arange(4), 75)
    return np.random.default_rng(seed).normal(np.outer(y, [0.1, 0, 0]), [0.01, 0.1, 0.1]), y


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("cells", [{7: -999}, {200: 1e12}, {3: 1e4, 160: -1e6, 290: 77}])
@pytest.mark.parametrize("stages", [1, 2])
def test_wild_cells_in_any_stage(freeze, cells, stages):
    (x, y), model = along_one_feature(0), make(freeze=freeze)
    x[list(cells), 0] = list(cells.values())
    for rows in np.split(np.arange(300), stages):
        model.extend(x[rows], y[rows])
    assert model.score(*along_one_feature(1)) > 0.95


@pytest.mark.parametrize("count", [7, 25])
def test_wild_cells_of_many_sizes(count):
    (x, y), rng = along_one_feature(0), np.random.default_rng(0)
    x[rng.choice(300, count, replace=False), 0] = np.geomspace(10, 1e7, count)
    assert make().fit(x, y).score(*along_one_feature(1)) > 0.95


def test_a_wild_cell_in_a_small_batch():
    model = make().fit(*along_one_feature(0)).partial_fit([[-999, 0, 0]], [2])
    assert model.score(*along_one_feature(1)) > 0.97
    assert model.extend(*along_one_feature(2)).score(*along_one_feature(1)) > 0.97


def test_a_class_far_from_the_others_is_no_mistake():
    x, y = along_one_feature(0)
    far = np.array([[500.0, 0, 0], [510, 0.1, 0], [495, 0, 0.1]])
    for model in (
        make().fit(np.vstack([x, far]), [*y, 9, 9, 9]),
        make().fit(x, y).extend(far, [9] * 3),
    ):
        assert model.score(far * 1.02, [9] * 3) == 1 and model.score(*along_one_feature(1)) > 0.95


@pytest.mark.parametrize("stages", [1, 4])
def test_heavy_tails_cost_little(stages):
    x, y = make_classification(3000, 12, n_informative=8, n_classes=4, class_sep=2, random_state=1)

    def accuracy(x):
        model = make()
        for classes in np.split(np.arange(4), stages):
            rows = np.flatnonzero(np.isin(y[:2000], classes))
            model.extend(x[rows], y[rows])
        return model.score(x[2000:], y[2000:])

    assert accuracy(np.exp(2 * x / x.std(axis=0))) > accuracy(x) - 0.04


def test_missing_values():
    def with_gaps(seed):
        x, y = blobs([0, 1, 2, 3], seed=seed)
        return np.where(np.random.default_rng(seed).random(x.shape) < 0.2, np.nan, x + 100), y

    x, y = with_gaps(0)
    x[:80, 0] = np.nan  # the first stage never sees this feature
    model = make().fit(x[:80], y[:80]).extend(x[80:], y[80:])
    assert model.score(*with_gaps(1)) > 0.95
    assert np.isfinite(model.predict_proba(np.full((1, 12), np.nan))).all()


def test_a_weight_is_a_repeat():
    (x, y), weights = blobs(list("abc")), np.random.default_rng(0).integers(3, size=120)
    weighted = make().fit(x, y, weights)
    repeated = make().fit(x.repeat(weights, axis=0), y.repeat(weights))
    assert (weighted.decision_function(x) == repeated.decision_function(x)).all()


def test_weights_settle_a_tie_and_last_through_later_stages():
    x, y = blobs(["a"], 200)[0], np.tile(["light", "heavy"], 100)
    model = make().fit(x, y, np.where(y == "heavy", 20, 1)).extend(*blobs(["c"]))
    assert model.score(x, y, y == "heavy") > 0.95 > 0.05 > model.score(x, y, y == "light")


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [0, 0], [1, 2, 3]])
def test_bad_weights(weights):
    with pytest.raises(on.InputError, match="sample_weight"):
        make().fit(np.eye(2), ["a", "b"], weights)


def texts(seed, count=600):
    """Each topic favours 20 words of its own."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 6
    words = np.c_[
        20 * y[:, None] + rng.integers(20, size=(count, 3)), rng.integers(3000, size=(count, 8))
    ]
    return HashingVectorizer().transform(" ".join(f"w{k}" for k in row) for row in words), y


@pytest.mark.parametrize("freeze", [False, True])
def test_a_million_sparse_columns(freeze, tmp_path):
    (x, y), unseen = texts(0), texts(1)
    tracemalloc.start()
    model = make(freeze=freeze).fit(x[y < 3], y[y < 3])
    before = model.decision_function(unseen[0])
    model.extend(x[y >= 3], y[y >= 3]).save(tmp_path / "model")
    chances = model.predict_proba(unseen[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and (tmp_path / "model").stat().st_size < 2e6
    assert model.score(*unseen) > LinearSVC().fit(x, y).score(*unseen) - 0.03
    assert not freeze or (model.decision_function(unseen[0])[:, :3] == before).all()
    loaded = on.OntologyClassifier.load(tmp_path / "model")
    assert (loaded.predict_proba(scipy.sparse.coo_matrix(unseen[0])) == chances).all()
    assert loaded.forget([0, 5]).score(unseen[0][y % 5 > 0], y[y % 5 > 0]) > 0.93


def test_a_text_with_no_known_word_is_novel():
    (x, y), unseen = texts(0), texts(1)[0]
    model = make().fit(x, y)
    assert model.novelty(0 * unseen[:1]) > 0.95 > np.median(model.novelty(unseen))


def test_a_column_of_texts_is_named():
    with pytest.raises(on.InputError, match=r"town.*encoder="):
        make().fit(pd.DataFrame({"age": [3, 4], "town": ["Ayr", "Ely"]}), ["a", "b"])


def test_prediction_in_chunks(monkeypatch):
    model, x = make().fit(WORLD.X, WORLD.kind), UNSEEN.X.copy()
    x[::7, 2] = np.nan
    whole = model.predict(x, min_confidence=0.8), model.predict_proba(x)
    for module in "model", "knowledge":
        monkeypatch.setattr(f"ontonet.learning.{module}.CHUNK", 3000)
    assert (model.predict(x, min_confidence=0.8) == whole[0]).all()
    np.testing.assert_allclose(model.predict_proba(x), whole[1], atol=1e-6)
    x[500, 3] = np.inf
    with pytest.raises(on.InputError, match="row 500, column 3"):
        model.predict_proba(x)


def test_a_tail_that_marks_rare_classes_is_left_straight():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(40), 10)
    x = np.c_[rng.normal(np.where(y < 2, 12 + 6 * y, 0)), rng.lognormal(y / 10, 2)]
    assert list(on.OntologyClassifier(steps=1).fit(x, y)._known.intake.bends) == [1]
