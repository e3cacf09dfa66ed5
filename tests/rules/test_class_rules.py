"""One ontology for both jobs: rules over classes, and coherent scores."""

import itertools
import json
import pickle

import jsonschema
import numpy as np
import pytest
from checker import worst
from click.testing import CliRunner
from reference import nearest

import ontonet as on
from ontonet.cli import main

TREE = {"seat": ["chair", "stool"], "surface": {"table": ["desk"], "shelf": []}, "lamp": None}
ONTOLOGY = on.Ontology.from_dict(TREE)


def study(rules, classes=("desk", "shelf", "stool", "lamp", "lamp"), ontology=ONTOLOGY):
    return on.Scene(
        [[0, 0, 0.4], [3, 0, 0.6], [0.2, 0.3, 0.25], [1, 0, 1], [2.5, 0.5, 0.2]],
        sizes=[[1.6, 0.8, 0.8], [1, 0.4, 1.2], [0.4, 0.4, 0.5], [0.2, 0.2, 0.4], [0.2, 0.2, 0.4]],
        classes=classes,
        rules=rules,
        ontology=ontology,
    )


def test_a_class_covers_its_descendants():
    assert [v.objects for v in on.check(study([on.NoOverlap()]))] == [("0", "2")]
    assert not on.check(study([on.NoOverlap(allow=[("seat", "table")])]))
    assert study([]).select("Surface").tolist() == [0, 1]
    assert not on.check(study([on.LeftOf("chair", "lamp")]))  # there is no chair


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("flipped", [False, True])
def test_some_is_the_best_of_all_assignments(seed, flipped):
    kind, rng = [on.On, on.LeftOf, on.Above][seed % 3], np.random.default_rng(seed)
    every, some = ("lamp", "surface") if seed % 3 == 0 or seed % 2 else ("surface", "surface")
    if flipped and kind is on.On:
        every, some = some, every
    scene = study([]).replace(positions=rng.normal(size=(5, 3)))
    order = slice(None, None, -1 if flipped else 1)
    result = on.repair(scene.replace(rules=[on.NoOverlap(), kind(*[every, on.Some(some)][order])]))
    members, legal = scene.select(every), []
    for picks in itertools.product(scene.select(some), repeat=len(members)):
        if not (members == picks).any():
            plain = scene.replace(rules=[on.NoOverlap(), kind(*[members, list(picks)][order])])
            if (one := on.repair(plain)).feasible:
                moved = plain.replace(positions=result.positions)
                legal.append((one.cost, not on.check(moved), worst(one)))
    assert result.status == ("optimal" if legal else "infeasible")
    if legal:
        assert result.cost == pytest.approx(min(legal)[0]) and min(legal)[1]


def test_some_with_no_candidate_is_a_conflict():
    result = on.repair(study([on.NoOverlap(), on.On("lamp", on.Some("chair"))]))
    assert result.status == "infeasible"
    assert [(item.rule, item.objects) for item in result.conflict] == [(1, ("3",)), (1, ("4",))]
    np.testing.assert_allclose(result.positions[3:], result.original.positions[3:], atol=1e-6)


def test_errors_name_the_place():
    with pytest.raises(
        on.InputError, match=r"object '2': unknown class 'stol'; did you mean 'stool'"
    ):
        study([], ["desk", None, "stol", "lamp", "lamp"])
    with pytest.raises(on.InputError, match=r"rule 0 \(on\).*did you mean 'surface'"):
        study([on.On("lamp", on.Some("surfce"))])
    with pytest.raises(on.InputError, match="a or b"):
        study([on.NoOverlap(objects=on.Some("lamp"))])


def test_files_and_pickles_keep_the_meaning():
    scene = study([on.On("lamp", on.Some("surface")), on.Far("chair", "lamp", 1)])
    document = json.loads(json.dumps(on.scene_to_dict(scene)))
    jsonschema.validate(document, on.scene_schema())
    for twin in on.scene_from_dict(document), pickle.loads(pickle.dumps(scene)):
        assert on.repair(twin).cost == on.repair(scene).cost > 0


@pytest.mark.parametrize("ontology", ["tree.json", TREE, None])
def test_one_rule_book_for_a_batch(tmp_path, ontology):
    rule = {"rule": "on", "a": "lamp", "b": {"some": "surface" if ontology else "desk"}}
    (tmp_path / "tree.json").write_text(json.dumps(TREE))
    (tmp_path / "book.json").write_text(json.dumps({"ontology": ontology, "rules": [rule]}))
    scenes = [study([on.NoOverlap()], ontology=None), study([], ["stool"] * 5, None)]
    on.write_scenes(scenes, tmp_path / "in.jsonl")
    book = ["--rules", str(tmp_path / "book.json")]
    done = CliRunner().invoke(main, ["repair", str(tmp_path / "in.jsonl"), *book])
    first, second = map(json.loads, done.stdout.splitlines())
    assert first["rules"][1:] == second["rules"] == [rule] and first["result"]["cost"] > 0
    assert CliRunner().invoke(main, ["check"], input=done.stdout).exit_code == 0
    again = CliRunner().invoke(main, ["repair", *book], input=done.stdout).stdout.splitlines()
    assert json.loads(again[0])["rules"] == first["rules"]


def test_a_scene_names_only_files_beside_it(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "tree.txt").write_text("seat chair")
    for folder, name in (tmp_path, "tree.txt"), (tmp_path / "in", "../tree.txt"):
        (folder / "a.json").write_text(json.dumps({"objects": [], "ontology": name}))
    assert len(on.read_scenes(tmp_path / "a.json")[0].ontology) == 2
    with pytest.raises(on.InputError, match="no file in the scene's folder"):
        on.read_scenes(tmp_path / "in" / "a.json")


@pytest.mark.parametrize("seed", range(24))
def test_coherent_scores_are_the_nearest(seed):
    rng, count = np.random.default_rng(seed), [8, 40, 150][seed % 3]
    parents = {
        k: rng.choice(k, min(k, rng.choice(3, p=[0.1, 0.7, 0.2])), False) for k in range(1, count)
    }
    groups = [rng.choice(count, size, replace=False) for size in (2, 3, 5)[: 3 * (seed % 2)]]
    ontology = on.Ontology({0: []} | parents, disjoint=groups)
    hidden = set(rng.choice(count, seed % 4)) - set(np.concatenate([[], *groups]))
    classes = [k for k in rng.permutation(count) if k not in hidden]
    unit = dict(zip(classes, np.eye(len(classes)), strict=True))
    rows = [unit[a] - unit[k] for k in classes for a in ontology.ancestors(k) if a in unit]
    rows = np.array([*rows, *unit.values(), *(-sum(unit[k] for k in group) for group in groups)])
    floors = np.r_[np.zeros(len(rows) - len(groups)), -np.ones(len(groups))]
    scores = rng.random((3, len(classes))) ** (1 + seed % 5)
    found = on.coherent_scores(ontology, scores, classes)
    for given, ours in zip(scores, found, strict=True):
        cost = nearest(rows, floors - rows @ given, np.ones(len(classes)))[0]
        assert ((ours - given) ** 2).sum() == pytest.approx(cost, abs=1e-7)
        assert (rows @ ours >= floors * (1 + 1e-8)).all()
    assert (on.coherent_scores(ontology, found, classes) == found).all() or groups


def test_disjoint_classes_without_columns_and_bad_scores():
    ontology = on.Ontology.from_paths(["a > x", "a > y", "b > z"], disjoint=[("a", "b")])
    found = on.coherent_scores(ontology, [0.9, 0.1, 0.7], ["x", "y", "z"])
    np.testing.assert_allclose(found, [0.6, 0.1, 0.4])
    for scores, message in ([[0] * 5, [2] * 5], "row 1"), ([np.nan] * 5, "NaN"), ([0], "5 classes"):
        with pytest.raises(on.InputError, match=message):
            on.coherent_scores(ontology, scores)


@pytest.mark.parametrize("seed", range(20))
def test_allowed_sets_mean_all_their_pairs(seed):
    rng = np.random.default_rng(seed)
    ontology = on.Ontology.from_edges([(f"c{(k - 1) // 2}", f"c{k}") for k in range(1, 12)])
    pile = on.Scene(
        np.zeros((10, 2)), sizes=1, classes=rng.choice(list(ontology), 10), ontology=ontology
    )
    sides = [*ontology, *(rng.choice(10, size).tolist() for size in range(6))]
    allow = [(sides[a], sides[b]) for a, b in rng.integers(len(sides), size=(3, 2))]
    allowed = {frozenset((i, j)) for a, b in allow for i in pile.select(a) for j in pile.select(b)}
    expected = {frozenset((i, j)) for i in range(10) for j in range(i)} - allowed
    rule = on.NoOverlap(allow=allow)
    for stated in rule, on.AnyOf(rule, rule):
        found = on.check(pile.replace(rules=[stated]))
        assert bool(found) == bool(expected)
    found = on.check(pile.replace(rules=[rule]))
    assert {frozenset(map(int, one.objects)) for one in found} == expected


def test_sets_that_may_overlap_do_not_crowd_a_room():
    def status(allow):
        rules = [on.Within([0, 0], [8.5, 8.5]), on.NoOverlap(allow=allow)]
        grid = 0.5 + np.indices((8, 8)).reshape(2, -1).T
        return on.repair(on.Scene(np.r_[grid, grid + 0.6], sizes=1, rules=rules)).status

    assert status([(range(64), range(64, 128))]) in ("optimal", "feasible")
    assert status([(range(3), range(64, 67))]) == "infeasible"
