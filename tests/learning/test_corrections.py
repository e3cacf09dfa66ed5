"""Forgetting, renaming, merging, and stages that add little."""

import numpy as np
import pytest
import safetensors.numpy
from learners import PATHS, UNSEEN, WORLD, blobs, make, state_of

import ontonet as on


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("ontology", [None, WORLD.ontology])
def test_forget_takes_the_descendants_too(ontology, freeze):
    model, kept = make(ontology, freeze=freeze).fit(WORLD.X, PATHS), UNSEEN.category != "plant"
    model.forget("plant")
    assert not {"plant", "oak", "fern", "rose"} & set(model.classes_)
    assert model.score(UNSEEN.X[kept], UNSEEN.kind[kept]) > 0.95
    assert np.mean(model.novelty(UNSEEN.X[~kept]) > 0.95) > 0.9
    assert model.extend(WORLD.X, PATHS).score(UNSEEN.X, UNSEEN.kind) > 0.95


@pytest.mark.parametrize("shift", [3, 1e5])
def test_a_forgotten_class_leaves_no_trace(shift, tmp_path):
    x, y = blobs(["a", "b"], 20)
    secret = blobs(["secret"], 20)[0] + shift
    make().fit(x, y).extend(secret, ["secret"] * 20).forget("secret").save(tmp_path / "model")
    assert b"secret" not in (tmp_path / "model.memory").read_bytes()
    arrays = safetensors.numpy.load_file(tmp_path / "model.memory")
    assert arrays["memory.sizes"].sum() == 40 and "memory.early" not in arrays
    np.testing.assert_allclose(arrays["centre"], x.mean(axis=0), atol=0.05)
    assert b'"bends"' not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.forget("dgo"), "did you mean 'dog'"),
        (lambda model: model.forget(["dog", "oak"]), "never taught 'oak'"),
        (lambda model: model.forget("mammal"), "no class would be left"),
        (lambda model: model.rename({"dog": ""}), "empty"),
        (lambda model: model.rename(["dog"]), "must map"),
        (lambda model: model.merge([model, make(steps=1).fit(np.eye(2), [0, 1])]), "features"),
        (lambda model: model.merge([]), "list of fitted"),
    ],
)
def test_a_bad_correction_changes_nothing(change, message):
    rows = WORLD.category == "mammal"
    model = make(WORLD.ontology, steps=5).fit(WORLD.X[rows], WORLD.kind[rows])
    before = state_of(model)
    with pytest.raises(on.InputError, match=message):
        change(model)
    assert state_of(model) == before


@pytest.mark.parametrize("ontology", [None, WORLD.ontology])
def test_rename_keeps_the_scores(ontology):
    model, names = (
        make(ontology).fit(WORLD.X, PATHS),
        {"dog": "cat", "cat": "dog", "plant": "flora"},
    )
    before = dict(zip(model.classes_, model.decision_function(UNSEEN.X).T, strict=True))
    after = dict(
        zip(model.rename(names).classes_, model.decision_function(UNSEEN.X).T, strict=True)
    )
    assert all((after[names.get(old, old)] == scores).all() for old, scores in before.items())
    renamed = np.vectorize(lambda name: names.get(name, name))(PATHS)
    assert len(model.extend(WORLD.X, renamed).classes_) == len(before)
    assert (model.predict(WORLD.X) == renamed).mean() > 0.97


def test_classes_with_one_name_merge():
    model = make().fit(*blobs(list("abcd"))).rename({"a": "b", "c": "e", "d": "e"})
    assert model.classes_.tolist() == ["b", "e"]
    assert model.score(blobs(list("abcd"), seed=1)[0], np.repeat(["b", "e"], 80)) > 0.98


def test_a_new_taxonomy_renames_one_class_and_drops_another():
    old = on.Ontology({1: [], 2: [], 3: []}, {1: "film", 2: "cars", 3: "pets"})
    x, y = blobs(["film", "cars", "pets"])
    with pytest.warns(UserWarning, match="lacks 1 .*pets"):
        model = (
            make(old).fit(x, y).reorganise(on.Ontology({1: [], 2: []}, {1: "movies", 2: "cars"}))
        )
    assert model.predict(x[::40]).tolist() == ["movies", "cars", "pets"]
    assert model.forget("pets").classes_.tolist() == ["cars", "movies"]


@pytest.mark.parametrize("shards", [np.arange(600) % 5, WORLD.category])
def test_merge_scores_as_one_fit(shards):
    x, unseen = (one.X * 10.0 ** np.arange(10) for one in (WORLD, UNSEEN))
    models = [make().fit(x[shards == key], PATHS[shards == key]) for key in np.unique(shards)]
    before = list(map(state_of, models))
    merged, whole = on.OntologyClassifier.merge(models), make().fit(x, PATHS)
    assert merged.score(unseen, UNSEEN.kind) > whole.score(unseen, UNSEEN.kind) - 0.015
    assert (merged.classes_ == whole.classes_).all() and list(map(state_of, models)) == before


def test_a_small_batch_is_brief_and_sticks():
    model, steps = make().fit(WORLD.X, WORLD.kind), []
    before = model.predict(UNSEEN.X)
    x, y = blobs(["new"], 3, spread=0.05)
    model.extend(UNSEEN.X[:5], UNSEEN.kind[:5], watch=lambda now: steps.append(now.steps))
    assert max(steps) <= 40 and np.mean(model.predict(UNSEEN.X) == before) > 0.99
    assert model.partial_fit(x[:, :10], y).score(x[:, :10], y) == 1
    assert model.score(UNSEEN.X, UNSEEN.kind) > 0.96


def test_a_class_that_comes_row_by_row_catches_up():
    late = WORLD.kind == "dog"
    model = make().fit(WORLD.X[~late], WORLD.kind[~late])
    for row in WORLD.X[late][:20]:
        model.partial_fit([row], ["dog"])
    right = model.predict(UNSEEN.X) == UNSEEN.kind
    assert right[UNSEEN.kind == "dog"].mean() > 0.85 and right.mean() > 0.96


def test_many_gaussian_classes_and_one_more():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 1.2, (801, 24)), np.repeat(np.arange(801), 6)
    x, unseen = rng.normal(centres[y], size=(2, len(y), 24))
    model = make().fit(x[:-6], y[:-6]).extend(x[-6:], y[-6:])
    means = x.reshape(801, 6, 24).mean(axis=1)
    nearest = (unseen @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)
    assert model.score(unseen, y) > np.mean(nearest == y) - 0.015
    assert model.score(x[-6:], y[-6:]) > 0.8


def test_threads_change_no_bit():
    x, y = blobs(list(range(150)), 4)
    x = np.tile(x, 40)
    one, many = (make(width=256, steps=20, threads=n).fit(x, y).network_ for n in (1, 3))
    assert all((a == b).all() for a, b in zip(one.layers, many.layers, strict=True))
