"""Judges the claims on generated scenes.

A claim about the least cost is refuted only by a state that is legal to within rounding, so an
inexact reference can miss a fault but cannot invent one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cases import reordered, rescaled, reweighted, shifted, with_stranger
from checker import Layout, worst
from generate import small_scene
from planting import pick, planted_case
from reference import nearest_on_tangents
from shaped import ShapedLayout, scene_with_strips, shaped_scene
from terms import ROUNDING, Terms

import ontonet as on

GAP = 1.01e-6
MOST_FOR_REFERENCE = 40_000  # terms × coordinates


class Outcome(NamedTuple):
    kind: str
    status: str
    hurried: bool = False  # by a time limit or a low effort, so that no proof is owed


def _solved_near(terms):
    """No less than the least cost, from an independent solve of the terms' tangents."""
    found = nearest_on_tangents(terms) if terms.slopes.size <= MOST_FOR_REFERENCE else None
    if found is None:
        return np.inf
    state, loads = found
    rival = Terms(terms.case, state)
    excess = np.maximum(rival.miss, 0) + rival.rounding
    if (
        len(excess) != len(loads)
        or (rival.miss > rival.rounding + 1e-4 * rival.tolerance())[rival.hard].any()
    ):
        return np.inf
    # cost + multipliers·miss is never below the least cost. Twice them allows for their error.
    return rival.cost() + rival.cost_rounding() + 2 * (loads * rival.hard) @ excess


def ceiling(case, *states):
    """A cost that the least cannot exceed, from the planted state and from any others."""
    terms = Terms(case, case.planted)
    step = ROUNDING * (
        np.abs(case.planted).max(0) + np.ptp(case.planted, axis=0) + case.sizes.max()
    )
    cost = terms.cost() + terms.cost_rounding()
    if case.strain is not None:
        return cost + 2 * (case.strain @ step).sum()
    # The rules hold there only to within rounding, and their multipliers are not known.
    cost += 1e4 * step.max() * case.weights @ np.abs(terms.move).sum(1)
    return min(cost, _solved_near(terms), *(_solved_near(Terms(case, x)) for x in states))


def judge(case, result, *rivals):
    """Raises if the result claims anything false. `rivals` are states that may be nearer."""
    if result.status == "infeasible":
        assert not case.possible, "a legal state was planted"
        assert result.lower_bound == 0, "an infeasible scene has a bound"
        return
    assert result.lower_bound >= 0, "the bound is negative"
    if result.feasible:
        terms = Terms(case, result.positions)
        assert not terms.move[case.locked].any(), "a locked coordinate moved"
        over = terms.miss * terms.hard / (terms.tolerance() + 1e-300)
        assert over.max(initial=0) <= 1, (
            f"rule {terms.rule[over.argmax()]} misses by {over.max():.3g} tolerances"
        )
        assert case.possible, "the rules contradict each other"
        cost, rounding = terms.cost(), terms.cost_rounding()
        assert abs(result.cost - cost) <= 1e-9 * cost + rounding, (
            f"the cost is {cost}, not {result.cost}"
        )
        assert result.lower_bound <= result.cost, "the bound exceeds the cost"
    if case.possible and (result.lower_bound > 0 or result.status == "optimal"):
        least = ceiling(case, *rivals)
        assert result.lower_bound <= least * (1 + 1e-9), (
            f"the bound {result.lower_bound} exceeds {least}"
        )
        if result.status == "optimal":
            assert result.cost * (1 - GAP) <= least + rounding, (
                f"{least} is less than {result.cost}"
            )


def _earlier_result(case, rng):
    """Of the same scene, or of one with other positions, weights or rules."""
    shaken = case.positions + rng.normal(size=case.positions.shape) * np.std(
        case.planted - case.positions
    )
    other = pick(
        rng,
        lambda: case,
        lambda: replace(case, positions=shaken),
        lambda: replace(case, weights=case.weights[::-1]),
        lambda: replace(case, rules=case.rules[:-1]),
        lambda: reordered(case, rng.permutation(len(shaken))),
    )
    return on.repair(other().scene(), threads=1)


def draw(seed, kind=None, count=None):
    """A case, the settings to repair it with, and the generator for whatever else is random."""
    rng = np.random.default_rng(seed)
    case, settings = planted_case(rng, kind, count), {"threads": 1}
    if rng.random() < 0.1:
        settings["start"] = _earlier_result(case, rng)
    if rng.random() < 0.06:
        settings["time_limit"] = pick(rng, 0, *10 ** rng.uniform(-6, -3, 4))
    elif rng.random() < 0.04:
        settings["effort"] = 10 ** rng.uniform(-4, -1)
    return case, settings, rng


def _rescale(case, rng):
    unit = 10 ** rng.uniform(-2, 2)
    return rescaled(case, unit), lambda x: x / unit


def _shift(case, rng):
    origin = rng.normal(size=case.planted.shape[1]) * np.ptp(case.planted, axis=0).max() * 1e4
    other = shifted(case, origin)
    return other, lambda x: x - origin * (other is not case)


def _reorder(case, rng):
    order = rng.permutation(len(case.planted))
    return reordered(case, order), lambda x: x[np.argsort(order)]


def _reweight(case, rng):
    return reweighted(case, 10 ** rng.uniform(-2, 2)), lambda x: x


def _reweight_each(case, rng):
    """The nearest state changes, but not what is possible."""
    return replace(
        case, weights=10 ** rng.uniform(-6, 6, len(case.weights)), strain=None
    ), lambda x: x


def _add_stranger(case, rng):
    return with_stranger(case, 10 ** rng.uniform(2, 5)), lambda x: x[:-1]


# Each gives the case in other terms, and the way back for a state.
CHANGES = _rescale, _shift, _reorder, _reweight, _reweight_each, _add_stranger


def judge_changed(case, result, change, rng):
    """The claims on the changed case are true, and its answer refutes none on the first."""
    other, back = change(case, rng)
    answer = on.repair(other.scene(), threads=1)
    judge(other, answer)
    if answer.feasible and case.strain is None:
        judge(case, result, back(answer.positions))
    return answer


def check_scene(seed, kind=None, count=None):
    case, settings, rng = draw(seed, kind, count)
    result = on.repair(case.scene(), **settings)
    judge(case, result)
    if result.feasible and rng.random() < 0.1:
        assert all(found.soft for found in on.check(result.scene)), "check refuses the answer"
    if rng.random() < 0.08:
        judge_changed(case, result, pick(rng, *CHANGES), rng)
    kind = case.kind if case.possible else f"{case.kind}, impossible"
    return Outcome(kind, str(result.status), not {"time_limit", "effort"}.isdisjoint(settings))


def check_mixed_bodies(seed):
    """Up to 7 boxes, balls and points that may turn. Each scene has a planted solution."""
    scene, planted, unit = small_scene(seed)
    result = on.repair(scene)
    assert result.status != "infeasible"
    assert result.lower_bound <= Layout(scene, planted).cost() * (1 + 1e-9)
    if result.feasible:
        assert worst(result) <= 1e-5 * unit
        cost = Layout(scene, result.positions, result.yaw).cost()
        assert np.isclose(result.cost, cost, rtol=1e-6, atol=1e-12)
    if result.lower_bound > 0 or result.status == "optimal":
        claimed = result.cost if result.status == "optimal" else result.lower_bound
        assert claimed <= Layout(scene, planted).cost() * (1 + 1e-6)
        other = on.repair(scene.replace(positions=(scene.positions + planted) / 2))
        rival = Layout(scene, other.positions, other.yaw).cost() if other.feasible else np.inf
        assert claimed <= rival * (1 + 1e-4) + 1e-9 * unit**2
    return Outcome("mixed bodies", str(result.status))


def check_shapes(seed):
    """Up to 6 bodies of every kind, true shapes above all. Each scene has a planted solution."""
    return _judge_shapes(*shaped_scene(seed))


def check_clearances(seed):
    """Plain or true shapes, with strips that the planted state leaves free."""
    return _judge_shapes(*scene_with_strips(seed))


def _judge_shapes(scene, positions, yaw):
    planted, result = ShapedLayout(scene, positions, yaw), on.repair(scene)
    assert planted.worst() <= 1e-9, "the planted state is not legal"
    assert result.status != "infeasible"
    claimed = result.cost if result.status == "optimal" else result.lower_bound
    assert claimed <= planted.cost() * (1 + 2e-6)
    broken, flagged = ShapedLayout(scene).worst(), bool(on.check(scene))
    assert flagged == (broken > 0) or 0 < broken < 1e-5, "check and Shapely disagree"
    if result.feasible:
        answer = ShapedLayout(scene, result.positions, result.yaw)
        assert answer.worst() <= 1e-5
        assert np.isclose(result.cost, answer.cost(), rtol=1e-6, atol=1e-12)
    far = result.cost > 1.001 * planted.cost()
    return Outcome("shapes, dearer than planted" if far else "shapes", str(result.status))
