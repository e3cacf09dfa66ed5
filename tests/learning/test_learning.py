import _thread

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from learners import PATHS, UNSEEN, WORLD, blobs, make, state_of
from sklearn.utils.estimator_checks import check_estimator

import ontonet as on


def by_branch(model):
    for category in dict.fromkeys(WORLD.category):
        model.extend(WORLD.X[WORLD.category == category], WORLD.kind[WORLD.category == category])
    return model


def test_scikit_learns_checks():
    check_estimator(on.OntologyClassifier(), on_skip=None)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("stages", [[[1, 2], [3, 4, 5]], [[3], [1], [5], [2, 4]]])
def test_every_stage_is_kept(freeze, stages):
    model = make(freeze=freeze)
    for labels in stages:
        model.extend(*blobs(labels))
    x, y = blobs([1, 2, 3, 4, 5], seed=1)
    assert model.classes_.tolist() == [1, 2, 3, 4, 5]
    assert (model.predict(x) == y).mean() > 0.98
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)


def test_without_replay_it_forgets():
    assert by_branch(make(replay=False)).score(UNSEEN.X, UNSEEN.kind) < 0.8


def test_a_class_with_one_row_and_a_class_with_none():
    ontology = on.Ontology.from_edges([("all", name) for name in "abcd"])
    model = make(ontology).fit(*blobs(["a", "b"], 300)).extend(*blobs(["c"], 1))
    x, y = blobs(list("abcd"), seed=1, spread=0.1)
    assert (model.predict(x)[:120] == y[:120]).all()
    assert "d" not in model.predict(x)
    assert not model.predict_proba(x, classes="d").any()


def test_paths_of_uneven_depth():
    paths = [["animal", "dog"], ["animal", "cat"], ["stone", ""], ["animal", ""]]
    x, y = blobs(paths)
    for given in y, [[step for step in path if step] for path in y.tolist()]:
        model = make().fit(x, given)
        assert (model.predict(x) == y).all()
        chances = pd.DataFrame(model.predict_proba(x), columns=model.classes_)
        assert chances.stone[80:120].min() > 0.8
        assert (chances.animal >= chances.dog + chances.cat - 1e-12).all()


def test_unsure_siblings_give_their_parent():
    ontology = on.Ontology.from_paths(["animal > dog", "animal > wolf", "plant > oak"])
    x = np.vstack([blobs(["dog"], 200)[0], blobs(["oak"], 100)[0]])
    y = np.array(["dog", "wolf"] * 100 + ["oak"] * 100)
    probe = blobs(["dog", "oak"], 1, spread=0)[0]
    assert make(ontology).fit(x, y).predict(probe, min_confidence=0.9).tolist() == ["animal", "oak"]
    columns = make().fit(x, [ontology.path(label) for label in y])
    assert columns.predict(probe, min_confidence=0.9).tolist() == [["animal", ""], ["plant", "oak"]]
    assert make().fit(x, y).predict(probe, min_confidence=0.9).tolist() == [None, "oak"]


def test_no_class_is_likelier_than_either_parent():
    edges = [("pet", "dog"), ("mammal", "dog"), ("pet", "carp"), ("mammal", "whale")]
    model = make(on.Ontology.from_edges(edges)).fit(*blobs(["dog", "carp", "whale"]))
    x = np.random.default_rng(0).normal(size=(500, 12))
    for edge in edges:
        parent, child = model.predict_proba(x, classes=edge).T
        assert (child <= parent).all() and parent.max() <= 1


@pytest.mark.parametrize("freeze", [False, True])
def test_a_new_taxonomy_moves_one_class_and_drops_another(freeze):
    model = by_branch(make(WORLD.ontology, freeze=freeze))
    edges = [("vehicle" if c == "horse" else p, c) for p, c in WORLD.ontology.edges if c != "oak"]
    with pytest.warns(UserWarning, match="lacks 1 .*oak"):
        model.reorganise(on.Ontology.from_edges(edges))
    assert model.score(UNSEEN.X, UNSEEN.kind) > 0.95
    assert set(model.predict(UNSEEN.X[UNSEEN.kind == "horse"], level=0)) == {"vehicle"}
    assert model.ontology_.parents("oak") == ["plant"]


def test_features_need_no_scaling():
    def odd(x):
        return np.c_[x * 10.0 ** np.arange(-3, 7) + 1e9, np.full(len(x), 0.1), np.zeros(len(x))]

    model = make()
    for part in np.split(np.argsort(WORLD.category), 4):
        model.extend(odd(WORLD.X[part]), WORLD.kind[part])
    assert model.score(odd(UNSEEN.X), UNSEEN.kind) > 0.95


@pytest.mark.parametrize("freeze", [False, True])
def test_a_feature_that_wakes_up_later(freeze):
    first, second = blobs([0, 1]), blobs([2, 3])
    model = make(freeze=freeze).fit(np.c_[first[0], np.zeros(80)], first[1])
    x = np.c_[np.tile(second[0][:40], (2, 1)), np.repeat([5e4, 9e4], 40)]
    assert model.extend(x, second[1]).score(x, second[1]) == 1
    assert model.score(np.c_[first[0], np.zeros(80)], first[1]) == 1


class TestFailureChangesNothing:
    @pytest.fixture
    def model(self):
        model = make().fit(*blobs(["a", "b", "c"]))
        before = state_of(model)
        yield model
        model.steps, model.progress = None, False
        assert state_of(model) == before

    @pytest.mark.parametrize("method", ["extend", "fit"])
    @pytest.mark.parametrize(
        ("x", "y", "message"),
        [
            (np.full((2, 12), np.inf), ["d", "e"], "row 0, column 0 of X is inf"),
            (np.full((2, 12), 1e300), ["d", "e"], "within"),
            (np.ones((2, 12)), ["d", None], "row 1 of y lacks a label"),
            (np.ones((2, 12)), [["d", "e"], ["", "f"]], "row 1 of y"),
            (np.ones((2, 12)), ["d"], "each of 2 rows"),
            (np.ones((2, 12)), [0.5, 1], "continuous"),
            (np.ones((0, 12)), ["d"], "0 sample"),
        ],
    )
    def test_bad_rows(self, model, method, x, y, message):
        with pytest.raises(on.InputError, match=message):
            getattr(model, method)(x, y)

    def test_the_wrong_number_of_features(self, model):
        with pytest.raises(on.InputError, match="5 features"):
            model.extend(np.ones((2, 5)), ["d", "e"])

    def test_a_class_that_the_ontology_lacks(self, model):
        with pytest.raises(on.InputError, match="did you mean 'horse'"), pytest.warns(UserWarning):
            model.extend(np.ones((1, 12)), ["horsse"], ontology=WORLD.ontology)

    def test_ctrl_c(self, model):
        model.steps, model.progress = 50_000, lambda _: _thread.interrupt_main()
        with pytest.raises(KeyboardInterrupt):
            model.extend(*blobs(["d"]))


@pytest.mark.parametrize(
    "settings", [{}, {"depth": 3, "zip": "one_shot"}, {"depth": 2, "lasso": 1}]
)
def test_frozen_scores_keep_every_bit(settings):
    model, kept = make(freeze=True, **settings), {}
    first = np.isin(WORLD.kind, ["dog", "oak"])
    stages = [
        (first, PATHS),
        (WORLD.category == "vehicle", WORLD.category),
        (~first, PATHS),
        (first, PATHS),
    ]
    for rows, y in stages:
        model.extend(WORLD.X[rows], y[rows])
        for size in 1, 7, 60:
            parts = [
                model.decision_function(UNSEEN.X[k : min(k + size, 60)]) for k in range(0, 60, size)
            ]
            for name, column in zip(model.classes_, np.vstack(parts).T, strict=True):
                assert kept.setdefault(name, column.tobytes()) == column.tobytes()
    assert len(kept) == 16 and model.score(UNSEEN.X, UNSEEN.kind) > 0.9


@pytest.mark.parametrize("freeze", [False, True])
def test_coarse_then_fine(freeze):
    model = make(WORLD.ontology, freeze=freeze).fit(WORLD.X, WORLD.category)
    dogs = UNSEEN.kind == "dog"
    model.extend(UNSEEN.X[dogs], UNSEEN.kind[dogs])
    assert np.mean(model.predict(WORLD.X[WORLD.kind == "horse"]) == "mammal") > 0.95
    assert np.mean(model.predict(WORLD.X[WORLD.kind == "dog"]) == "dog") > 0.9
    fine = model.extend(UNSEEN.X[~dogs], UNSEEN.kind[~dogs]).predict(WORLD.X)
    assert np.mean(fine == WORLD.kind) > 0.96
    assert model.predict(WORLD.X, level=0).tolist() == [WORLD.ontology.parents(k)[0] for k in fine]


def test_repeated_names_and_numbers_in_columns():
    for paths in [["car", "other"], ["boat", "other"], ["other", "car"]], [[0, 0], [0, 1], [1, 0]]:
        x, y = blobs(paths)
        model = make().fit(x, y[:, 0]).extend(x, y)
        assert model.predict(x).dtype == y.dtype and (model.predict(x) == y).all()
        assert len(set(model.classes_)) == len(model.ontology_)


def test_a_coarser_level_can_come_later():
    model = make().fit(WORLD.X, WORLD.kind).extend(WORLD.X[:12], PATHS[:12])
    assert set(model.ontology_.edges) == set(WORLD.ontology.edges)
    assert (model.predict(WORLD.X) == PATHS).mean() > 0.97


def test_partial_fit_keeps_the_memory_small(tmp_path):
    model = make(steps=40)
    for rows in np.split(np.arange(600), 50):
        model.partial_fit(WORLD.X[rows], WORLD.kind[rows])
    assert model.score(UNSEEN.X, UNSEEN.kind) > 0.93
    known = model._known
    for output, number in enumerate(known.classes):
        cells = known.memory.only(known.memory.outputs == output)
        rows = WORLD.X[WORLD.kind == known.catalogue.labels[number]]
        mean = np.average(cells.means, 0, cells.sizes)
        assert len(cells.sizes) == 2
        np.testing.assert_allclose(mean, known.intake.centred(rows).mean(0), atol=1e-5)


def test_pandas_and_sparse_input():
    x, y = pd.DataFrame(WORLD.X).add_prefix("f"), pd.DataFrame(PATHS, columns=["group", "kind"])
    model, plain = make().fit(x, y), make().fit(WORLD.X, PATHS)
    assert (model.predict(x, level="group") == plain.predict(WORLD.X)[:, 0]).all()
    assert (plain.predict(scipy.sparse.csr_array(WORLD.X)) == plain.predict(WORLD.X)).all()
    with pytest.raises(on.InputError, match="same order"):
        model.predict(x.iloc[:, ::-1])


@pytest.mark.parametrize("settings", [{}, {"freeze": True}, {"depth": 3, "zip": "one_shot"}])
def test_silencing_a_branch_changes_no_score_outside_it(settings):
    model = by_branch(make(WORLD.ontology, **settings))
    owned, inside = (
        model.ownership_.owned_by("plant"),
        np.isin(model.classes_, ["oak", "fern", "rose"]),
    )
    before, after = (one.decision_function(UNSEEN.X) for one in (model, model.silenced(owned)))
    assert len(owned) >= 4 and set(owned) <= set(model.ownership_.neurons("oak"))
    assert (before[:, ~inside] == after[:, ~inside]).all()
    assert (before[:, inside] != after[:, inside]).any()
    assert model.ownership_.classes(owned[0]) == ["oak", "fern", "rose"]
    assert model.ownership_.owners[owned[0]] == "plant"


@pytest.mark.parametrize("method", ["ramp", "one_shot"])
def test_the_zip_frees_the_top_block(method):
    model = on.OntologyClassifier.preset("paper", width=16, zip=None).fit(WORLD.X, WORLD.category)
    before, history = (
        model.score(UNSEEN.X, UNSEEN.category),
        on.History(UNSEEN.X, {"top": UNSEEN.category}),
    )
    model.zip_block(method, watch=history)
    assert np.linalg.norm(model.network_.layers[-2][1:] - np.eye(16)) / 4 <= 0.01
    assert history[-1].accuracy["top"] == model.score(UNSEEN.X, UNSEEN.category) >= before - 0.002
    assert model.extend(WORLD.X, PATHS).network_.off_diagonal() > 0.05  # recycled


def test_reservations_wake_the_dead_and_then_grow():
    model = on.OntologyClassifier.preset(
        "reservations", width=40, zip=None, replay=True, keep=0.5, steps=1500
    )
    model.fit(*blobs([0, 1]))
    assert (model.network_.width, model.free_neurons_) == (20, 20)
    for first in range(2, 14, 2):
        model.extend(*blobs([first, first + 1]))
    assert model.network_.width + model.free_neurons_ > 40
    assert model.score(*blobs(list(range(14)), seed=1)) > 0.9


def test_metrics():
    scores = on.hierarchical_scores(["dog", "dog", "oak"], ["cat", "mammal", None], WORLD.ontology)
    assert scores == pytest.approx((2 / 3, 2 / 6, 4 / 9))
    assert on.forgetting_scores([[0.8], [0.9, 0.7], [0.6, 0.7, 0.5]]) == pytest.approx(
        (0.6, 0.15, -0.1)
    )
    model = make().fit(WORLD.X[:500], PATHS[:500])
    truth = PATHS.copy()
    truth[:30, 1] = "?"
    report, answers = model.evaluate(WORLD.X, truth), model.predict(WORLD.X)
    assert report.levels == pytest.approx((answers == truth).mean(axis=0)) and report.untaught == 30
    assert report.accuracy == pytest.approx(model.score(WORLD.X, truth))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"width": 0}, "width"), ({"zip": "ramp"}, "depth"), ({"optimizer": "adamm"}, "'adam'"),
     ({"freeze": "no"}, "True or False"), ({"ontology": {}}, "Ontology"),
     ({"optimizer": "sgd", "learning_rate": 10, "weight_decay": 10}, "diverged")],
)  # fmt: skip
def test_bad_settings(settings, message):
    with pytest.raises(on.InputError, match=message):
        make(**settings).fit(WORLD.X, WORLD.kind)


def test_names_stay_text_in_pictures_and_notebooks(tmp_path):
    model = make().fit(*blobs([["$\\x$ <b>", "a"], ["$\\x$ <b>", "b"], ["_b", "c"]]))
    model.plot(tmp_path / "model.svg", X=np.ones((3, 12)))
    assert "$\\x$ &lt;b&gt;" in (tmp_path / "model.svg").read_text()
    assert "$\\x$ &lt;b&gt;" in model._repr_html_()
