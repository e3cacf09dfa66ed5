"""Labels that could be misread, several labels a row, and scikit-learn's habits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from learners import UNSEEN, WORLD, blobs, make
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_predict

import ontonet as on

TREE = on.Ontology.from_paths(["a > a1", "a > a2", "b > b1", "b > b2"])
LEAVES = np.array(["a1", "a2", "b1", "b2"])


def marked(seed):
    """Each leaf is the sign of one feature."""
    x = np.random.default_rng(seed).normal(size=(400, 5))
    x += np.sign(x)
    leaves = pd.DataFrame(x[:, :4] > 0, columns=LEAVES)
    return x, leaves.assign(a=leaves.a1 | leaves.a2, b=leaves.b1 | leaves.b2).astype(int)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[1, 0, 1], [0, 1, 0], [1, 1, 0]], "multilabel=True"),
        (scipy.sparse.eye_array(3), "multilabel=True"),
        ([{"a"}, {"a", "b"}, set()], "multilabel=True"),
        ([1, "a", "b"], "mix"),
        (np.arange(3).astype("M8[ns]"), "as texts"),
        ([["a", "b", "c"], ["a", "", "d"], ["a", "b", ""]], "row 1 of y has an empty level"),
    ],
)
def test_labels_with_two_readings(y, message):
    with pytest.raises(on.InputError, match=message):
        make().fit(np.eye(3), y)


def test_large_numbers_stay_apart():
    y = [1, 2**63, 2**63 + 1]
    model = make().fit(np.eye(3), y)
    assert model.predict(np.eye(3)).tolist() == model.classes_.tolist() == y


def test_an_ensembles_numbers_are_not_taken_for_ids():
    model, y = make(on.Ontology({0: [], 1: [0], 2: [0], 3: [0]})), np.arange(600) % 3
    with pytest.raises(on.InputError, match="leave ontology= out"):
        BaggingClassifier(model, 2).fit(WORLD.X, y + 1)
    assert model.fit(WORLD.X, y + 1).score(WORLD.X, y + 1) > 0.9
    assert model.fit(WORLD.X, y.astype(str)).classes_.tolist() == ["0", "1", "2"]


def test_numbers_that_repeat_across_levels():
    model = make().fit(np.eye(4), [[0, 0], [0, 1], [1, 2], [1, 3]])
    with pytest.raises(on.InputError, match="ambiguous"):
        model.predict_proba(np.eye(4), classes=[1])


def test_partial_fit_with_classes_to_come_and_empty_batches():
    model = make().partial_fit(np.zeros((0, 12)), [], classes=list("abc"))
    x, y = blobs(["a", "c"])
    chances = model.partial_fit(x, y).predict_proba(x)
    assert model.classes_.tolist() == list("abc") and not chances[:, 1].any()
    assert (model.partial_fit(x[:0], y[:0]).predict_proba(x) == chances).all()
    assert model.partial_fit(*blobs(["b"])).score(*blobs(list("abc"), seed=1)) > 0.98


def test_ensembles_work_or_give_the_way_round():
    def answers(ontology):
        model = make(ontology, steps=200)
        yield (
            lambda: (
                VotingClassifier([("m", model)], voting="soft")
                .fit(WORLD.X, WORLD.kind)
                .predict(WORLD.X)
            )
        )
        yield (
            lambda: (
                BaggingClassifier(model, 2, random_state=0)
                .fit(WORLD.X, WORLD.kind)
                .predict(WORLD.X)
            )
        )
        yield lambda: np.unique(WORLD.kind)[
            cross_val_predict(model, WORLD.X, WORLD.kind, cv=2, method="predict_proba").argmax(1)
        ]

    assert all(np.mean(work() == WORLD.kind) > 0.9 for work in answers(None))
    for work in answers(WORLD.ontology):
        with pytest.raises(on.InputError, match="leave ontology= out"):
            work()
    found = cross_val_predict(make(WORLD.ontology), UNSEEN.X, UNSEEN.kind, cv=2)
    assert np.mean(found == UNSEEN.kind) > 0.9


def test_a_notebook_shows_the_summary():
    model = make(steps=1).fit(*blobs(["a", "b"]))
    assert model.summary() in model._repr_mimebundle_()["text/html"]


def test_several_labels_in_every_form(tmp_path):
    (x, frame), (unseen, truth) = marked(0), marked(1)
    model = make(TREE, multilabel=True).fit(x, frame)
    assert (
        model.classes_.tolist() == list(frame)
        and (model.predict(unseen) == truth).mean(axis=None) > 0.98
    )
    lists = make(TREE, multilabel=True).fit(
        x, [list(LEAVES[row > 0]) for row in frame[LEAVES].values]
    )
    assert lists.score(unseen, truth) > 0.93 and isinstance(lists.predict(unseen)[0], list)
    matrix = scipy.sparse.csr_array(np.c_[frame.values, np.zeros(400)])
    make(multilabel=True).fit(x, matrix).save(tmp_path / "model")
    answers = on.OntologyClassifier.load(tmp_path / "model").predict(unseen)
    assert (answers == np.c_[truth, np.zeros(400)]).mean() > 0.98


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("picked", [False, True])
def test_several_labels_in_stages_stay_coherent(freeze, picked):
    (x, frame), (unseen, truth) = marked(0), marked(1)
    model = make(TREE, multilabel=True, freeze=freeze)
    for top in "ab":
        rows = frame[top] >= picked
        model.extend(x[rows], frame.loc[rows, [top, top + "1", top + "2"]])
    assert model.evaluate(unseen, truth).hierarchical.f1 > 0.9
    anywhere = np.random.default_rng(2).normal(size=(300, 5))
    for edge in TREE.edges:
        parent, child = model.predict_proba(anywhere, classes=edge).T
        assert (child <= parent).all()
    assert not model.predict(unseen * 100).any()


def test_corrections_with_several_labels():
    (x, frame), (unseen, truth) = marked(0), marked(1)
    shards = [make(TREE, multilabel=True).fit(x[k::2], frame[k::2]) for k in range(2)]
    model = on.OntologyClassifier.merge(shards).forget("b").calibrate(*marked(2))
    assert model.classes_.tolist() == ["a1", "a2", "a"]
    assert model.score(unseen, truth[model.classes_]) > 0.95
