"""Walkways, against the free space that Shapely finds."""

import numpy as np
import pytest
import shapely
from checker import Layout, worst
from generate import furnished_room

import ontonet as on

ROOM = on.Within([0, 0], [4, 6])


def barrier(gap, *rules, width=0.8, **arguments):
    """Two cupboards across the room, with a desk behind them."""
    side = (4 - gap) / 2
    return on.Scene(
        [[side / 2, 3], [4 - side / 2, 3], [2, 5.5]],
        sizes=[[side, 0.5], [side, 0.5], [1, 0.5]],
        names=["left", "right", "desk"],
        rules=[ROOM, on.NoOverlap(), on.Reachable("desk", [1, 0.5], width), *rules],
        **arguments,
    )


def missed(scene):
    return {int(found.objects[0]) for found in on.check(scene) if found.word == "reachable"}


def test_check_agrees_with_shapely():
    blocked = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        count = int(rng.integers(2, 16))
        x, sizes = rng.uniform(0, 6, (count, 2)), rng.uniform(0.1, 1.5, (count, 2))
        radii = rng.uniform(0.1, 0.6, count) * (rng.random(count) < 0.2)
        yaw = rng.uniform(0, 360, count)
        sizes[rng.random((count, 2)) < 0.1] = sizes[radii > 0] = 0
        if seed % 2:  # on a grid, many gaps are exactly as wide as the disc
            x, sizes, yaw = np.round(x * 2) / 2, np.ceil(sizes * 2) / 2, np.round(yaw / 90) * 90
        notched = on.Within(polygon=[[0, 0], [6, 0], [6, 3], [4, 3.5], [4, 6], [0, 6]])
        rule = on.Reachable(None, [0.6, 0.6], rng.choice([0.5, 0.75, 1]), rng.choice([0, 0, 0.3]))
        scene = on.Scene(
            x, sizes=sizes, radii=radii, yaw=yaw, locked=rng.random(count) < 0.3,
            rules=[on.Within([0, 0], [6, 6]) if seed % 3 else notched, rule],
        )  # fmt: skip
        surely, perhaps = (set(Layout(scene).out_of_reach(rule, slack)) for slack in (1e-4, -1e-3))
        assert surely <= missed(scene) <= perhaps, seed
        blocked += len(surely)
    assert 200 < blocked < 800


@pytest.mark.parametrize("seed", range(12))
def test_a_planted_walkway_is_found(seed):
    scene, positions, yaw = furnished_room(seed, count=14, noise=0.5, walkway=0.85)
    result, planted = on.repair(scene), Layout(scene, positions, yaw)
    assert result.feasible
    assert worst(result) <= 1e-5
    assert result.violations == on.check(result.scene) == []
    assert result.cost == pytest.approx(Layout(scene, result.positions, result.yaw).cost())
    assert result.lower_bound <= planted.cost()
    assert result.status == "feasible" or result.cost <= planted.cost()
    layout = Layout(result.scene)
    shapes = [layout.shape(i).buffer(scene.radii[i]) for i in range(len(scene))]
    for way in result.walkways:
        line = shapely.LineString([way.points[0], *way.points])
        assert shapely.distance(line, shapes).min() >= 0.425 - 1e-5


def test_a_gap_as_wide_as_the_disc_is_enough():
    result = on.repair(barrier(0.8))
    assert (result.status, result.cost) == ("optimal", 0)
    (found,) = on.check(barrier(0.799))
    assert (found.rule, found.objects, found.amount) == (2, ("desk",), pytest.approx(0.001))


def test_a_gate_opens_by_the_least_move():
    scene = barrier(0.4, weights=[1, 3, 1])
    wider = on.Within([-0.35, 0], [4.35, 6])
    result = on.repair(scene.replace(rules=[wider, *scene.rules[1:]], locked="y"))
    moves = result.positions[:, 0] - scene.positions[:, 0]
    assert result.status == "feasible"
    assert result.cost <= 0.12 * 1.001  # both give way, by 0.3 and 0.1
    assert np.abs(moves).max() <= 0.301


def test_cupboards_that_fill_the_width_are_staggered():
    result = on.repair(barrier(0.2))
    assert result.feasible
    assert worst(result) <= 1e-6


def test_what_is_walled_in_comes_out_or_is_named():
    assert worst(on.repair(barrier(0.2, locked=[True, True, False]))) <= 1e-6
    result = on.repair(barrier(0.2, locked=True))
    assert result.status == "unknown"
    assert [str(item) for item in result.conflict] == ["rule 2 (reachable) on 'desk'"]
    assert result.max_violation == result.violations[0].amount > 0


def test_other_rules_are_still_refuted():
    assert on.repair(barrier(1, on.LeftOf("left", "right", gap=3))).status == "infeasible"


def test_it_may_be_dropped_or_outrank_others():
    def dropped(first, second):
        scene = barrier(0.2, on.Aligned(0, 1, axis="y", priority=second), locked=[[], [], True])
        rules = list(scene.rules)
        rules[2:3] = on.Reachable("desk", [1, 0.5], 0.8, priority=first), on.Behind([0, 1], 2, 1)
        return on.repair(scene.replace(rules=rules)).dropped

    assert (dropped(1, 2), dropped(2, 1)) == ([2], [4])


def test_it_passes_under_lamps_and_over_rugs():
    def blocked(**settings):
        rules = [on.Within([0, 0, 1], [4, 6, 4]), on.Reachable(2, [1, 0.5], 0.8, **settings)]
        positions = [[2, 2, 3.25], [2, 4, 1], [2, 5.5, 1.5]]
        sizes = [[4, 1, 0.5], [4, 1, 0.01], [1] * 3]
        return bool(missed(on.Scene(positions, sizes=sizes, rules=rules)))

    assert not blocked(height=2, ignore=1)
    assert blocked(height=2.1, ignore=1) and blocked(height=2) and blocked(ignore=1)


@pytest.mark.parametrize("room", [ROOM, on.Within(polygon=[[0, 0], [0, 6], [4, 6], [4, 0]])])
def test_a_start_in_the_doorway_steps_in(room):
    scene = on.Scene([[2, 5]], sizes=1, rules=[room, on.Reachable(0, [0.1, 0], 0.8)])
    assert on.repair(scene).walkways[0].points[0] == pytest.approx([0.4, 0.4])


@pytest.mark.parametrize(("unit", "origin"), [(1e-4, 0), (1e3, 0), (1, 5e6)])
def test_units_and_origins_do_not_matter(unit, origin):
    x = origin + unit * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    rule = on.Reachable(0, [origin + 3 * unit] * 2, unit / 2)  # with no room at all
    result = on.repair(on.Scene(x, sizes=0.99 * unit, rules=[on.NoOverlap(), rule]))
    assert result.feasible
    assert 0 < result.cost < 0.1 * unit**2


def test_files_batches_and_pictures(tmp_path):
    scene = on.scene_from_dict(on.scene_to_dict(barrier(0.6, on.LeftOf(1, 0, gap=9, priority=1))))
    (result,) = on.repair_many([scene])
    assert np.array_equal(result.positions, on.repair(scene).positions)
    after = result.plot(tmp_path / "room.png").axes[1]
    assert after.get_xlabel() == "dropped rule 3 (left_of) on 'right', 'left'"
    drawn = [line for part in after.collections for line in getattr(part, "get_segments", list)()]
    assert np.array_equal(drawn, [result.walkways[0].points])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (on.Reachable(0), "needs start and width"),
        (on.Reachable(0, [1, 1], 0), "width must be"),
        (on.Reachable(0, [1, 1], 1, reach=-1), "reach must be"),
        (on.Reachable(0, [1, 1], 1, height=0), "height must be"),
        (on.Reachable(0, 1, 1), "start must be a point"),
        (on.Reachable(0, [1, np.nan], 1), "start must be finite"),
        (on.Reachable(0, [9, 1], 1), "start must lie in the room"),
        (on.Reachable(0, [1, 1], 1, weight=1), "cannot be soft"),
        (on.AnyOf(on.Reachable(0, [1, 1], 1)), "part of another rule"),
    ],
)
def test_bad_rules_are_refused(rule, message):
    with pytest.raises(on.InputError, match=f"rule 1 .*{message}"):
        on.Scene([[2, 2]], sizes=1, rules=[ROOM, rule])


def test_limits():
    rules = [on.Reachable(0, [1, 1], 1)]
    with pytest.raises(on.InputError, match="at most 1,000"):
        on.Scene(np.zeros((1001, 2)), sizes=1, rules=rules)
    with pytest.raises(on.InputError, match="only repair"):
        on.Projector(rules, shape=(2, 2))
