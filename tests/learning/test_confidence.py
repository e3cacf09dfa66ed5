"""Novelty, fading probabilities and calibration."""

import numpy as np
import pytest
import scipy.special
from learners import UNSEEN, WORLD, blobs, make

import ontonet as on


@pytest.mark.parametrize("rows", [5, 30, 300])
def test_novelty_is_a_share_of_usual_rows(rows):
    labels = list(range(20))
    model = make().fit(*blobs(labels[:10], rows)).extend(*blobs(labels[10:], rows))
    usual = model.novelty(blobs(labels, seed=1)[0])
    assert 0.3 < usual.mean() < 0.7 and np.mean(usual > 0.95) < 0.12
    assert np.mean(model.novelty(blobs(["p", "q", "r"])[0]) > 0.95) > (0.6 if rows < 10 else 0.9)


def test_probabilities_fade_towards_uniform():
    model = make().fit(WORLD.X, WORLD.kind)
    for strange in UNSEEN.X * 50, UNSEEN.X + 1e9, -5 * UNSEEN.X:
        np.testing.assert_allclose(model.predict_proba(strange), 1 / len(model.classes_), atol=0.01)
        assert set(model.predict(strange, min_confidence=0.5)) == {None}
    assert np.mean(model.predict(UNSEEN.X, min_confidence=0.5) == UNSEEN.kind) > 0.95


def test_a_taught_class_of_one_row_is_not_declined():
    x, y = blobs(["rare"], 1)
    model = make().fit(*blobs(["a", "b"], 100)).extend(x, y)
    assert model.predict(x, min_confidence=0.5).tolist() == ["rare"]


def test_calibrate_finds_the_true_chances():
    def rows(count, seed):
        y = np.arange(count) % 2
        return np.random.default_rng(seed).normal(np.outer(2 * y - 1, [1, 0])), y

    model, x = make(label_smoothing=0.5).fit(*rows(600, 0)), rows(1000, 1)[0]
    answers = model.predict(x)
    model.calibrate(*rows(2000, 2))
    assert np.abs(model.predict_proba(x)[:, 1] - scipy.special.expit(2 * x[:, 0])).mean() < 0.04
    assert (model.predict(x) == answers).all()
    assert 0.03 < np.mean(model.novelty(x) > 0.95) < 0.07


def test_calibrate_follows_noisy_labels_and_is_saved(tmp_path):
    model, noisy = make().fit(WORLD.X, WORLD.kind), UNSEEN.kind.copy()
    noisy[:240] = np.random.default_rng(0).permutation(noisy[:240])
    model.calibrate(UNSEEN.X, noisy).save(tmp_path / "model")
    sure = on.OntologyClassifier.load(tmp_path / "model").predict_proba(UNSEEN.X).max(axis=1)
    assert sure.mean() == pytest.approx(model.score(UNSEEN.X, noisy), abs=0.1)
    with pytest.raises(on.InputError, match="no row is of a class"):
        model.calibrate(UNSEEN.X[:2], ["p", "q"])
