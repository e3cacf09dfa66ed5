"""Rules that may be dropped. The reference solves the scene once for every set of drops."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, combinations

import jsonschema
import numpy as np
import pytest
from checker import Layout

import ontonet as on


def without(scene, dropped):
    """As if the dropped rules had never been written, and the others had no priority."""
    kept = [rule for k, rule in enumerate(scene.rules) if k not in dropped]
    return scene.replace(rules=[type(r)(**{**r.arguments(), "priority": None}) for r in kept])


def loss(scene, dropped):
    levels = sorted({rule.priority for rule in scene.rules} - {None}, reverse=True)
    return [sum(scene.rules[k].priority == level for k in dropped) for level in levels]


def assert_legal(result):
    kept = without(result.original, result.dropped)
    assert result.feasible
    assert Layout(kept, result.positions, result.yaw).worst() <= 1e-5


def quarrel(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 5))
    rules = [on.Within([0, 0], [4, 4]), on.NoOverlap(gap=rng.choice([0, 0.1]))]
    for _ in range(rng.integers(3, 7)):
        kind = rng.choice([on.LeftOf, on.LeftOf, on.Behind, on.On, on.Inside, on.Order])
        a, b = rng.choice(count, 2, replace=False).tolist()
        rules.append(kind(a, b, priority=int(rng.integers(1 + seed % 3))))
    sizes = rng.uniform(0.3, 1.8, (count, 2))
    return on.Scene(rng.uniform(0, 4, (count, 2)), sizes=sizes, rules=rules)


def cycle(*priorities):
    count = len(priorities)
    rules = [on.Order(k, (k + 1) % count, gap=1, priority=p) for k, p in enumerate(priorities)]
    return on.Scene(np.arange(count)[:, None] / 2, rules=rules)


def test_the_best_drops_are_found_and_proved():
    proved = dropping = 0
    for seed in range(60):
        scene = quarrel(seed)
        result, optional = on.repair(scene), range(2, len(scene.rules))
        every = chain.from_iterable(combinations(optional, k) for k in range(len(optional) + 1))
        answers = {drops: on.repair(without(scene, drops)) for drops in every}
        least, cost = min((loss(scene, d), r.cost) for d, r in answers.items() if r.feasible)
        assert_legal(result)
        assert loss(scene, result.dropped) == least
        assert result.lower_bound <= cost * (1 + 1e-6)
        assert result.cost == pytest.approx(cost, rel=1e-5) or result.status == "feasible"
        proved += result.status == "optimal"
        dropping += bool(result.dropped)
    assert proved >= 55
    assert dropping >= 30


def test_one_rule_outranks_any_number_below_it():
    rules = [on.Order(0, 1, gap=1, priority=0.5)] * 4 + [on.Order(1, 0, gap=1, priority=0.6)]
    assert on.repair(on.Scene([[0], [1]], rules=rules)).dropped == [0, 1, 2, 3]


def test_among_equals_the_nearest_answer_wins():
    result = on.repair(cycle(1, 1, 1))
    assert (result.status, result.dropped, result.cost) == ("optimal", [2], pytest.approx(0.5))
    assert [(found.rule, found.objects) for found in result.violations] == [(2, ("2", "0"))]
    assert "dropped rule 2 (order) on '2', '0'" in str(result)
    assert result.conflict == []


def test_a_rule_without_a_priority_is_never_dropped():
    assert on.repair(cycle(-7, None, None)).dropped == [0]
    hard = cycle(None, None)
    result = on.repair(hard.replace(rules=[on.Order(0, 1, priority=1), *hard.rules]))
    assert (result.status, result.dropped) == ("infeasible", [])
    assert {item.rule for item in result.conflict} == {1, 2}


def test_rules_that_can_hold_change_nothing():
    rules = [on.NoOverlap(priority=1), on.Far(0, 1, 1, priority=2), on.Facing(2, 0, priority=0)]
    scene = on.Scene(np.random.default_rng(0).random((6, 2)), sizes=0.5, rules=rules)
    result, plain = on.repair(scene), on.repair(without(scene, ()))
    assert result.dropped == plain.dropped == []
    assert np.array_equal(result.positions, plain.positions)


def test_a_drop_that_is_not_proved_is_not_optimal():
    ring = on.Custom(lambda s: 1 - (s**4).sum(1) - 2, lambda s: -4 * s**3, priority=1)
    result = on.repair(on.Scene([[1.0, 1.0]], rules=[ring]))
    assert (result.status, result.dropped, result.lower_bound) == ("feasible", [0], 0)


def test_a_dropped_rule_allows_no_overlap_and_no_turn():
    rules = [on.NoOverlap(), on.AllOf(on.Inside(0, 1), on.Facing(0, 1), priority=1)]
    result = on.repair(on.Scene([[0, 0], [0.3, 0.1]], sizes=[[3, 1], [1, 1]], yaw=20, rules=rules))
    assert result.dropped == [1]
    assert result.yaw.tolist() == [20, 20]
    assert_legal(result)


def test_a_room_may_be_dropped_and_keep_its_walls():
    rules = [on.Within([0, 0], [1, 5], priority=1), on.AgainstWall(0, "back")]
    result = on.repair(on.Scene([[0.5, 3]], sizes=[2, 1], rules=rules))
    assert result.dropped == [0]
    assert result.positions[0] == pytest.approx([0.5, 0.5])


def test_many_separate_conflicts_each_lose_their_dearest_rule():
    first = 2 * np.arange(30)
    rules = [on.Order(k + s, k + 1 - s, gap=1, priority=1) for k in first.tolist() for s in (1, 0)]
    result = on.repair(on.Scene(np.arange(60)[:, None], rules=rules))
    assert (result.dropped, result.cost) == (first.tolist(), 0)


def test_a_time_limit_covers_all_the_solves():
    rng = np.random.default_rng(0)
    pairs = [rng.choice(40, 2, replace=False).tolist() for _ in range(600)]
    rules = [on.NoOverlap(), *(on.LeftOf(a, b, priority=1) for a, b in pairs)]
    began = time.perf_counter()
    result = on.repair(on.Scene(rng.uniform(0, 9, (40, 2)), sizes=1, rules=rules), time_limit=0.5)
    assert time.perf_counter() - began < 10
    assert_legal(result)


def test_every_way_of_calling_gives_the_same():
    scenes = [cycle(1, 0, 1), cycle(None, None), cycle(3, 2, 1)]
    seen = []
    with ThreadPoolExecutor(2) as pool:
        for results in (
            on.repair_many(scenes, progress=seen.append),
            on.repair_many(scenes, executor=pool),
            [pickle.loads(pickle.dumps(on.repair(scene))) for scene in scenes],
            [on.repair(scene, start=on.repair(scenes[0])) for scene in scenes],
        ):
            assert [result.dropped for result in results] == [[1], [], [2]]
            assert results[2].positions.ravel() == pytest.approx([-0.5, 0.5, 1.5])
    assert seen[-1].done == 3


def test_files_hold_priorities_and_drops():
    document = on.scene_to_dict(on.repair(cycle(2, 1.5, None)))
    jsonschema.validate(document, on.scene_schema())
    assert document["result"]["dropped"] == [1]
    assert [rule.priority for rule in on.scene_from_dict(document).rules] == [2, 1.5, None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cycle("high", 1), r"rule 0 \(order\): priority must be"),
        (lambda: cycle(1, np.nan), r"rule 1 \(order\): priority must be"),
        (lambda: on.Scene([[0]], rules=[on.NoOverlap(weight=1, priority=1)]), "not both"),
        (lambda: on.AnyOf(on.Order(0, 1, priority=1)), "priority to AnyOf itself"),
        (lambda: on.Projector(cycle(1, 1).rules, shape=(2, 1)), "rule 0 .* only repair"),
        (lambda: on.Logos().project(cycle(None, 1)), "rule 1 .* only repair"),
    ],
)
def test_bad_priorities_are_refused(call, message):
    with pytest.raises(on.InputError, match=message):
        call()


def test_contradictory_rooms_lose_one_relation(data):
    for scene in on.read_scenes(data / "layouts" / "programs.jsonl")[:10:3]:
        ranked = [type(rule)(**rule.arguments(), priority=1) for rule in scene.rules[2:]]
        result = on.repair(scene.replace(rules=[*scene.rules[:2], *ranked]))
        assert len(result.dropped) == 1
        assert_legal(result)


def test_a_drop_that_takes_a_permission_away_rules_out_no_other():
    rules = [
        on.NoOverlap(),
        on.Order(0, 1, gap=3, priority=1),
        on.Distance(0, 1, max=0.2, priority=2),
        on.Inside(0, 1, priority=1),
    ]
    result = on.repair(on.Scene([[0, 0], [0.1, 0]], sizes=[[1, 1], [2, 2]], rules=rules))
    assert (result.dropped, result.cost) == ([1], 0)
