"""Answers that cannot be proved nearest are still not needlessly far."""

import dataclasses

import numpy as np
import pytest
from checker import worst
from generate import furnished_room
from scipy.optimize import isotonic_regression

import ontonet as on

random = np.random.default_rng


def crowd(seed, count, body, dim=2):
    """Bodies among fixed ones, which trap a descent."""
    rng = random(seed)
    positions = rng.uniform(0, (1.6 * count) ** (1 / dim), (count, dim))
    extents = {
        "box": {"sizes": rng.uniform(0.4, 1.8, (count, dim))},
        "ball": {"radii": rng.uniform(0.3, 0.8, count)},
    }
    fixed = np.arange(count) < count // 4
    rules = [on.NoOverlap(allow=[["fixed", "fixed"]])]
    classes = np.where(fixed, "fixed", "free")
    return on.Scene(positions, **extents[body], locked=fixed, classes=classes, rules=rules)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("body", ["box", "ball"])
def test_no_object_has_a_clearly_nearer_free_place(body, seed):
    scene = crowd(seed, 80, body)
    result = on.repair(scene)
    assert result.feasible
    grid = np.indices((61, 61)).reshape(2, -1).T / 30 - 1
    grid = 0.95 * grid[np.hypot(*grid.T) <= 1]
    moves = np.linalg.norm(result.positions - scene.positions, axis=1)
    for index in np.flatnonzero(moves > 0.1):
        others = np.abs(result.positions - scene.positions[index]).max(axis=1) < moves[index] + 2
        others[index] = False
        offsets = scene.positions[index] + moves[index] * grid[:, None] - result.positions[others]
        if body == "box":
            gaps = (np.abs(offsets) - (scene.sizes[index] + scene.sizes[others]) / 2).max(axis=2)
        else:
            gaps = np.linalg.norm(offsets, axis=2) - scene.radii[index] - scene.radii[others]
        assert gaps.min(axis=1).max() < 0, index


def test_like_boxes_do_not_cross_on_their_way():
    scene = on.Scene(random(0).normal(0, 2, (60, 2)), sizes=1, rules=[on.NoOverlap()])
    result = on.repair(scene)
    places, starts = (np.asarray(x)[:, None] - x for x in (result.positions, scene.positions))
    neighbours = np.abs(places).max(axis=2) < 1.4
    assert (-2 * (places * starts).sum(axis=2))[neighbours].max() < 0.002 * result.cost


@pytest.mark.parametrize("count", [30, 400])
@pytest.mark.parametrize("spread", [0, 0.01, 0.3])
def test_like_boxes_in_a_locked_column_keep_their_order(count, spread):
    rng = random(count)
    x, y = rng.uniform(0, 0.3, count), rng.uniform(0, spread * count, count)
    scene = on.Scene(np.c_[x, y], sizes=[2, 1], locked=["x"], rules=[on.NoOverlap()])
    result, levels = on.repair(scene), np.sort(y) - np.arange(count)
    assert result.cost == pytest.approx(((isotonic_regression(levels).x - levels) ** 2).sum(), 1e-8)
    assert spread == 0 or (np.diff(result.positions[y.argsort(), 1]) > 0).all()


def test_balls_in_a_line_that_is_locked():
    scene = on.Scene([[0, 0], [0.6, 0]], radii=0.5, locked=["x"], rules=[on.NoOverlap()])
    assert on.repair(scene).cost == pytest.approx(0.32, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_tight_packing_ends_legal_and_near(seed):
    """Shelves of boxes that fill about 90% of their room."""
    rng = random(seed)
    widths, heights = rng.dirichlet(np.full(9, 6), 9) * 9, rng.uniform(0.5, 1.5, (9, 1))
    sizes = np.stack([widths * 0.98, heights * rng.uniform(0.85, 1, (9, 9))], axis=-1)
    centres = np.broadcast_arrays(widths.cumsum(1) - widths / 2, heights.cumsum(0) - heights / 2)
    noise = rng.normal(0, 0.25, (81, 2))
    rules = [on.Within([0, 0], [9, heights.sum()]), on.NoOverlap()]
    start = np.stack(centres, axis=-1).reshape(-1, 2) + noise
    result = on.repair(on.Scene(start, sizes=sizes.reshape(-1, 2), rules=rules))
    assert result.feasible and worst(result) < 1e-5
    assert result.cost < 2 * (noise**2).sum()


def test_nothing_is_stranded(data):
    result = on.repair(on.read_scenes(data / "layouts" / "building-boxes.json")[0])
    assert result.feasible and result.cost < 5.1e5


class TestSoftRules:
    def test_they_find_the_side_that_the_hard_rule_does(self):
        def cost(weight):
            rules = [on.Within([0, 0], [4, 4]), on.Far(1, 0, 1.5, weight=weight)]
            return on.repair(on.Scene([[1, 2], [3, 2]], sizes=[[2, 1], [1, 0.5]], rules=rules)).cost

        assert cost(1e4) <= cost(None) * (1 + 1e-9)

    def test_facing_turns_the_object_and_does_not_drag_it(self):
        rules = [on.Facing(1, 0, weight=1e4)]
        scene = on.Scene([[3, 1], [3, 3]], sizes=[[2, 1], [1, 0.5]], turn="quarter", rules=rules)
        assert on.repair(scene).cost == pytest.approx(1.25, rel=1e-3)

    @pytest.mark.parametrize("seed", range(8))
    def test_they_cost_no_more_than_the_same_rules_made_hard(self, seed):
        hard, weight = furnished_room(seed, 10)[0], 10.0 ** (seed - 2)
        rules = [
            dataclasses.replace(rule, weight=weight)
            if rule.word not in ("within", "on", "any_of", "all_of")
            else rule
            for rule in hard.rules
        ]
        assert on.repair(hard.replace(rules=rules)).cost <= on.repair(hard).cost * 1.001

    def test_a_slight_one_changes_little(self):
        scene = on.Scene(random(0).random((400, 2)) * 16, sizes=1, rules=[on.NoOverlap()])
        softer = scene.replace(rules=[*scene.rules, on.LeftOf(0, 1, weight=1e-6)])
        assert on.repair(softer).cost <= 1.001 * on.repair(scene).cost


@pytest.mark.parametrize("body", ["box", "ball"])
def test_more_effort_is_never_worse(body):
    for seed in range(2):
        scene = crowd(seed, 150, body).replace(locked=None, classes=None, rules=[on.NoOverlap()])
        scene = scene.replace(positions=scene.positions * 0.6)
        costs = [on.repair(scene, effort=effort).cost for effort in (1, 1.5, 2, 5)]
        assert costs == sorted(costs, reverse=True)
