"""Methods are broken on purpose, and the checker must refuse what they then claim."""

import numpy as np
import pytest

import ontonet as on
from ontonet import _core


def chain(rng):
    return on.Scene(rng.normal(size=(30, 1)), rules=[on.Order(np.arange(29), np.arange(1, 30))])


def orderings(rng):
    a, b = np.sort([rng.choice(30, 2, replace=False) for _ in range(60)]).T
    return on.Scene(rng.normal(size=(30, 1)), rules=[on.Order(a, b, gap=0.1)])


def rows(rng):
    return on.Scene(rng.normal(size=(12, 1)), rules=[on.Linear(rng.normal(size=(9, 12)), 0.5)])


def curves(rng):
    rules = [on.Near(np.arange(5), np.arange(1, 6), 0.5)]
    return on.Scene(3 * rng.normal(size=(6, 2)), rules=rules)


def boxes(rng):
    rules = [on.Within([0, 0], [3, 3]), on.NoOverlap()]
    return on.Scene(rng.uniform(1, 2, (5, 2)), sizes=1, rules=rules)


METHODS = [
    ("chain", chain),
    ("forest", orderings),
    ("sparse", rows),
    ("sparse", curves),
    ("search", rows),
    ("search", boxes),
]


def judged(scene, proposal):
    return on.Result(scene, _core.judge(scene._problem, proposal), 0)


@pytest.fixture(params=METHODS, ids=lambda case: f"{case[0]} on {case[1].__name__}")
def solved(request):
    """A scene, an honest proposal for it, its cost, and one for the scene from another start."""
    method, make = request.param
    scene, rng = make(np.random.default_rng(0)), np.random.default_rng(1)
    moved = scene.replace(positions=scene.positions + rng.normal(0, 0.3, scene.positions.shape))
    proposal = _core.propose(scene._problem, method)
    honest = judged(scene, proposal)
    assert honest.status == "optimal"
    assert honest.cost > 0
    return scene, proposal, honest.cost, _core.propose(moved._problem, method)


@pytest.mark.parametrize("factor", [0, 1.05, -1, 1e300, np.nan, np.inf])
def test_wrong_multipliers_prove_nothing(solved, factor):
    scene, proposal, least, _ = solved
    proposal.multipliers = [factor * value for value in proposal.multipliers]
    result = judged(scene, proposal)
    assert result.status == "feasible"
    assert result.lower_bound < least


def test_a_false_ray_proves_nothing(solved):
    scene, proposal, least, _ = solved
    proposal.rays = [True] * len(proposal.rays)
    assert judged(scene, proposal).status == "feasible"
    proposal.x = scene.positions.ravel()
    result = judged(scene, proposal)
    assert result.status == "unknown"
    assert result.lower_bound <= least


def test_a_stale_state_is_not_the_nearest(solved):
    scene, proposal, least, stale = solved
    proposal.x = stale.x
    for mixed in proposal, stale:
        result = judged(scene, mixed)
        assert result.status == "feasible"
        assert result.lower_bound <= least * (1 + 1e-9) < result.cost


@pytest.mark.parametrize("share", [1e-3, np.nan])
def test_a_state_that_stops_short_is_not_legal(solved, share):
    scene, proposal, _, _ = solved
    proposal.x = proposal.x + share * (scene.positions.ravel() - proposal.x)
    assert judged(scene, proposal).status == "unknown"


def test_no_damage_to_the_evidence_raises_the_bound_above_the_least_cost(solved):
    scene, proposal, least, stale = solved
    rng, proposal.x = np.random.default_rng(2), stale.x
    honest = {key: getattr(proposal, key) for key in ("multipliers", "slots", "rays", "cases")}
    for _ in range(200):
        for key, column in honest.items():
            wrong = {
                "multipliers": lambda value: value * rng.normal(1, 2),
                "rays": lambda value: not value,
            }.get(key, lambda _: int(rng.integers(-2, 60)))
            share = rng.choice([0, 0.02, 0.3])
            setattr(proposal, key, [wrong(v) if rng.random() < share else v for v in column])
        result = judged(scene, proposal)
        assert result.status == "feasible"
        assert result.lower_bound <= least * (1 + 1e-6)


@pytest.mark.parametrize("method", ["forest", "sparse", "search"])
def test_a_ray_does_not_carry_over_to_rules_that_can_hold(method):
    def cycle(last_gap):
        rule = on.Order([0, 1, 2], [1, 2, 0], gap=[1, 1, last_gap])
        return on.Scene(np.zeros((3, 1)), rules=[rule])

    proposal = _core.propose(cycle(-1.9)._problem, method)
    assert judged(cycle(-1.9), proposal).status == "infeasible"
    assert judged(cycle(-2), proposal).status != "infeasible"
