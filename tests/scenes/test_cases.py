"""What users of similar tools trip over."""

import numpy as np
import pytest
from checker import Layout, worst
from generate import furnished_room

import ontonet as on


def blamed(result):
    return {(item.rule, item.objects) for item in result.conflict}


def test_contradictory_bounds_name_both_rules():
    result = on.repair(on.Scene([[0.5]], rules=[on.Within([1], [None]), on.Within([None], [0])]))
    assert result.status == "infeasible"
    assert blamed(result) == {(0, ("0",)), (1, ("0",))}


@pytest.mark.parametrize("count", [54, 3000])
def test_a_cycle_among_harmless_rules_is_the_whole_conflict(count):
    positions = np.c_[np.random.default_rng(0).permutation(count) * 2.0, np.zeros(count)]
    rules = [on.LeftOf(k, k + 1) for k in range(2, 52)]
    rules[10:10] = [on.LeftOf(0, 1)]
    rules[30:30] = [on.LeftOf(1, 2)]
    result = on.repair(on.Scene(positions, sizes=[1, 1], rules=[*rules, on.LeftOf(2, 0)]))
    assert result.status == "infeasible"
    assert [item.rule for item in result.conflict] == [10, 30, 52]
    assert {violation.rule for violation in result.violations} <= {10, 30, 52}


@pytest.mark.parametrize("shape", [{"sizes": [1, 1]}, {"radii": 0.5}])
def test_two_locked_bodies_overlap(shape):
    positions = [[0, 0], [0.5, 0], [0, 0.6]]
    scene = on.Scene(
        positions, names=list("abc"), locked=[True, True, False], rules=[on.NoOverlap()], **shape
    )
    result = on.repair(scene)
    assert result.status == "infeasible"
    assert blamed(result) == {(0, ("a", "b"))}
    assert result.positions[:2].tolist() == positions[:2]
    assert [violation.objects for violation in result.violations] == [("a", "b")]


@pytest.mark.parametrize("radius", [None, 0.3])
def test_a_bed_longer_than_its_room(radius):
    scene = on.Scene(
        [[1, 1], [1, 3], [1.2, 3.1], [2.1, 3.9]],
        sizes=[[3, 1], [1, 1], [0.5, 0.5], None if radius else [0.4, 0.4]],
        radii=[None, None, None, radius],
        names=["bed", "desk", "chair", "bin"],
        rules=[on.NoOverlap(), on.Within([0, 0], [2, 4])],
    )
    result = on.repair(scene)
    assert result.status == "infeasible"
    assert blamed(result) == {(1, ("bed",))}
    assert [(v.rule, v.objects) for v in result.violations] == [(1, ("bed",))]
    assert "'bed'" in str(result)
    assert "within" in str(result)


def test_an_allowed_pair_stays():
    scene = on.Scene(
        [[0, 0], [0, 0.4]],
        sizes=[[2, 1], [0.5, 0.5]],
        classes=["table", "chair"],
        rules=[on.NoOverlap(allow=[("chair", "table")])],
    )
    result = on.repair(scene)
    assert result.status == "optimal"
    assert np.array_equal(result.positions, scene.positions)


@pytest.mark.parametrize("seed", range(5))
def test_a_repaired_scene_does_not_change_by_one_bit(seed):
    once = on.repair(furnished_room(seed)[0])
    twice = on.repair(once.scene)
    assert (twice.status, twice.cost) == ("optimal", 0)
    assert twice.positions.tobytes() == once.positions.tobytes()
    assert twice.yaw.tobytes() == once.yaw.tobytes()


@pytest.mark.parametrize("count", [4, 300])
@pytest.mark.parametrize("shape", [{"sizes": [1, 1]}, {"radii": 0.5}])
def test_a_lone_body_far_from_a_pile_stays(count, shape):
    positions = np.vstack([np.random.default_rng(0).normal(size=(count, 2)) / 2, [[99.1, 0.3]]])
    result = on.repair(on.Scene(positions, rules=[on.NoOverlap()], **shape))
    assert result.feasible
    assert result.positions[-1].tolist() == [99.1, 0.3]


@pytest.mark.parametrize("count", [5, 150])
@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("shape", [{"sizes": 1}, {"radii": 0.5}, {"sizes": 1, "yaw": 30}])
def test_identical_bodies_at_one_point_separate(count, dim, shape):
    first, second = (
        on.repair(on.Scene(np.ones((count, dim)), rules=[on.NoOverlap()], **shape))
        for _ in range(2)
    )
    assert first.feasible
    assert worst(first) <= 1e-6
    assert np.array_equal(first.positions, second.positions)
    assert np.abs(first.positions - 1).max() < 1.2 * count ** (1 / dim)


@pytest.mark.parametrize("seconds", [0, 1e-3, 5e-3])
@pytest.mark.parametrize("shape", [{"sizes": [1, 1]}, {"radii": 0.5}])
def test_a_budget_too_small(seconds, shape):
    positions = np.random.default_rng(0).uniform(0, 60, (3000, 2))
    scene = on.Scene(positions, rules=[on.Within([0, 0], [66, 66]), on.NoOverlap()], **shape)
    result = on.repair(scene, time_limit=seconds)
    assert result.feasible == (not on.check(result.scene))
    assert result.feasible or (result.status == "unknown" and result.conflict)
    assert result.max_violation <= max(violation.amount for violation in on.check(scene))


def test_nothing_ends_in_a_keep_out_zone():
    scene = on.Scene(
        [[0.6, 0.3, 0.5], [0.9, 0.5, 0.2], [0.5, 0.5, 2]],
        sizes=[[0.5, 0.5, 1], None, None],
        radii=[0, 0.2, 0],
        yaw=[20, 0, 0],
        rules=[on.Within([0, 0, 0], [4, 3, 3]), on.KeepOut([0.2, 0], [1.2, 0.9]), on.NoOverlap()],
    )
    assert Layout(scene).worst() > 0.2
    result = on.repair(scene)
    assert result.feasible
    assert worst(result) <= 1e-6


@pytest.mark.parametrize(("typed", "meant"), [("face to", "facing"), ("leftof", "left_of")])
def test_a_misspelt_rule_gets_a_suggestion(typed, meant):
    document = {"objects": [], "rules": [{"rule": "no_overlap"}, {"rule": typed}]}
    with pytest.raises(on.InputError, match=f"rule 1: .*'{typed}'.*'{meant}'"):
        on.scene_from_dict(document)


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(on.InputError, match=r"rule 0 \(left_of\): .*'lmap'.*'lamp'"):
        on.Scene(np.zeros((2, 2)), names=["lamp", "bed"], rules=[on.LeftOf("lmap", "bed")])


@pytest.mark.parametrize("seed", range(20))
def test_units_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    positions, sizes = rng.uniform(0, 4, (7, 2)), rng.uniform(0.5, 1.7, (7, 2))
    radii = np.append(np.zeros(6), 0.3 * (seed % 2))
    sizes[radii > 0] = 0

    def repaired(unit):
        rules = [on.Within([0, 0], [4 * unit, 4 * unit]), on.NoOverlap(0.05 * unit)]
        return on.repair(
            on.Scene(positions * unit, sizes=sizes * unit, radii=radii * unit, rules=rules)
        )

    metres, millimetres = repaired(1), repaired(1000)
    assert metres.status == millimetres.status
    np.testing.assert_allclose(metres.positions, millimetres.positions / 1000, atol=1e-5)


@pytest.mark.parametrize(
    "fault",
    [
        {"names": ["desk", "desk"]},
        {"sizes": [[1, 1], [1, -1]]},
        {"positions": [[0, 0], [np.nan, 0]]},
        {"positions": [[0, 0], [0, 0, 0]]},
        {"sizes": [[1, 1], [1, 1, 1]]},
        {"radii": [0, np.inf]},
        {"weights": [1, 0]},
        {"yaw": [0, np.nan]},
        {"sizes": [1, 1], "radii": [0, 1]},
        {"locked": [True, ["w"]]},
        {"turn": [None, "sideways"]},
    ],
)
def test_a_bad_object_is_named(fault):
    with pytest.raises(on.InputError, match="'desk'"):
        on.Scene(**{"positions": np.zeros((2, 2)), "names": ["bed", "desk"], **fault})


@pytest.mark.parametrize("positions", [[], np.zeros((0, 2)), [[1, 2]], [[1, 2], [1, 2]]])
@pytest.mark.parametrize("rules", [[], [on.NoOverlap(), on.Within([0, 0], [5, 5])]])
def test_trivial_scenes(positions, rules):
    result = on.repair(on.Scene(positions, rules=rules))
    assert (result.status, result.cost, result.conflict, result.violations) == (
        "optimal",
        0,
        [],
        [],
    )
    assert result.positions.tolist() == np.asarray(positions).tolist()
    assert "optimal" in str(result)
