"""Claims about generated scenes whose answers are known. `tests/fuzz.py` runs many more."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from checker import Layout
from claims import CHANGES, ceiling, check_scene, check_shapes, judge, judge_changed
from planting import CONVEX, KINDS, planted_case
from reference import nearest_on_tangents
from terms import Terms

import ontonet as on

PROVED = "optimal", "infeasible"


def cases(kind, seeds, count=None):
    return (planted_case(np.random.default_rng(seed), kind, count) for seed in seeds)


@pytest.mark.parametrize("kind", KINDS)
def test_claims_are_true_and_convex_scenes_are_proved(kind):
    outcomes = [check_scene(seed, kind) for seed in range(150 if kind in CONVEX else 60)]
    unproved = [k for k, one in enumerate(outcomes) if one.status not in PROVED and not one.hurried]
    assert kind not in CONVEX or len(unproved) <= 1, unproved


def test_claims_on_true_shapes_are_true():
    outcomes = [check_shapes(seed) for seed in range(60)]
    assert sum(one.status == "unknown" for one in outcomes) <= 2
    assert sum("dearer" in one.kind for one in outcomes) <= 5


@pytest.mark.parametrize("count", [49, 300])
@pytest.mark.parametrize("kind", CONVEX)
def test_large_convex_scenes_are_proved(kind, count):
    for case in cases(kind, range(4), count):
        result = on.repair(case.scene())
        judge(case, result)
        assert result.status in PROVED


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.__name__.strip("_"))
def test_a_change_of_terms_turns_no_claim_false(change):
    rng, kept = np.random.default_rng(0), []
    for case in cases(None, range(1000, 1080), count=5):
        result = on.repair(case.scene())
        answer = judge_changed(case, result, change, rng)
        kept += [answer.status == result.status] * (case.kind in CONVEX)
    assert kept.count(False) <= 1


@pytest.mark.parametrize("kind", ["linear", "curved", "packed boxes"])
def test_any_time_limit_leaves_only_true_claims(kind):
    for case in cases(kind, range(3), count=40):
        scene = case.scene()
        for seconds in 0, *np.geomspace(1e-6, 3e-3, 15):
            judge(case, on.repair(scene, time_limit=seconds, threads=1))


class TestTheJudge:
    """The generator, the terms and the reference agree with each other, and catch lies."""

    @pytest.mark.parametrize("kind", sorted(set(KINDS) - {"custom"}))
    def test_planted_states_are_legal(self, kind):
        for case in cases(kind, range(30)):
            terms = Terms(case, case.planted)
            assert (terms.miss <= terms.rounding)[terms.hard].all() == case.possible

    def test_the_two_checkers_agree(self):
        for case in cases("packed balls", range(20), count=6):
            terms = Terms(case, case.positions)
            worst = terms.miss[terms.hard].max(initial=0)
            assert Layout(case.scene()).worst() == pytest.approx(worst, abs=terms.rounding.max())

    def test_the_reference_finds_the_planted_optimum(self):
        exact = [case for case in cases("orderings", range(40), 6) if case.strain is not None]
        assert len(exact) > 10
        for case in exact:
            planted = Terms(case, case.planted)
            found = Terms(case, nearest_on_tangents(planted)[0])
            assert found.cost() == pytest.approx(planted.cost(), 1e-6, planted.cost_rounding())

    def test_false_claims_are_caught(self):
        case = next(
            case
            for case in cases("linear", range(99), count=4)
            if case.strain is not None and all("weight" not in rule for _, rule in case.rules)
            if 0 < ceiling(case) < Terms(case, case.planted).cost() * (1 + 1e-9)
        )
        least = Terms(case, case.planted).cost()

        def claim(case=case, status="optimal", x=case.planted, cost=None, bound=least):
            cost = Terms(case, x).cost() if cost is None else cost
            said = {"status": status, "feasible": status != "infeasible", "lower_bound": bound}
            judge(case, SimpleNamespace(positions=x, cost=cost, **said))

        claim()
        loose = "order", {"a": np.array([0]), "b": np.array([1]), "axis": 0, "gap": -1e12}
        at_rest = replace(case, positions=case.planted, rules=[loose], strain=0 * case.strain)
        for message, lie in {
            "was planted": {"status": "infeasible"},
            "misses by": {"x": case.planted + 1e-4 * (case.positions - case.planted)},
            "the cost is": {"cost": least * 1.00001},
            "exceeds": {"bound": least * 1.00001},
            "is less than": {"case": at_rest, "x": case.positions, "bound": 0},
        }.items():
            with pytest.raises(AssertionError, match=message):
                claim(**lie)


@pytest.mark.parametrize("seed", range(30))
def test_zones_hide_no_overlap_among_many_boxes(seed):
    rng = np.random.default_rng(seed)
    x, corners = rng.uniform(0, 12, (100, 2)), rng.uniform(20, 30, (40, 2))
    zones = [on.KeepOut(corner, corner + 1) for corner in corners]
    found = on.check(on.Scene(x, sizes=1, rules=[on.NoOverlap(), *zones]))
    assert len(found) == np.triu(np.abs(x[:, None] - x).max(axis=2) < 1, 1).sum()
