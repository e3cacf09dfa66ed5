"""Meets Reachable rules: find the ways that cut least, keep them clear, and solve again.

The first solve leaves those rules out, so its bound and its refutation hold for the whole scene.
The later ones try particular ways, and prove nothing. Only a survey calls a rule met.
"""

import copy

import numpy as np

from ontonet import _core
from ontonet.checks import Floats, floats
from ontonet.rules.base import Rule
from ontonet.rules.distances import Near
from ontonet.rules.reachable import Floor, KeptOpen, Reachable, Survey
from ontonet.rules.relations import Inside, On
from ontonet.rules.walls import AgainstWall
from ontonet.scenes.lowering import pairs
from ontonet.scenes.result import Result, Status
from ontonet.scenes.rounds import Rounds
from ontonet.scenes.scene import Scene

type Surveys = dict[int, Survey]

MOST_ROUNDS, FEWEST_ROUNDS = 24, 6  # at an effort of 1; at any
ROUND_EFFORT = 0.05  # of the caller's
PATIENCE, REARRANGED = 4, 0.5  # after so many rounds, that share of the objects starts elsewhere
POLISHES, DEAR = 2, 1.25  # more rounds for an answer that costs this many times the first solve
MARGIN = 1e-4  # of the width: a way that is opened gets this much more, while there is room
DEARER = 30  # the factor on the price of parting two objects that a rule holds together


def repair_with_walkways(
    scene: Scene, rounds: Rounds, effort: float, start: Result | None, share: float = 1
) -> Result:
    rules = list(scene.rules)
    floors = {k: Floor(r, scene, rules) for k, r in enumerate(rules) if isinstance(r, Reachable)}
    first = state = rounds.solve(scene, effort, start, share)
    if not floors or not first.feasible:
        return first
    fair = {k: floor.prices() * _bonds(scene, floor.width) for k, floor in floors.items()}
    prices, random = copy.deepcopy(fair), np.random.default_rng(0)

    def survey(result: Result) -> Surveys:
        layout = result.positions, result.yaw, rounds.tolerance
        return {k: floor.survey(*layout, prices[k]) for k, floor in floors.items()}

    def solve(variant: Scene, start: Result | None) -> Result:
        return rounds.solve(variant, effort * ROUND_EFFORT, start, share)

    surveys = survey(first)
    best, failed, polishes = (first, surveys), False, POLISHES
    for attempt in range(1, 1 + round(max(FEWEST_ROUNDS, MOST_ROUNDS * effort))):
        polishes -= not _missed(best[1])
        near = best[0].cost <= DEAR * first.cost
        if polishes < (POLISHES if near else 0) or not rounds.seconds_left:
            break
        for k, found in surveys.items():
            rules[k] = _kept_open(found, floors[k].width, gently=not failed)
        trial = solve(scene.replace(rules=rules), state)
        if trial.feasible:
            state, surveys = trial, survey(trial)
            best = min(
                best, (state, surveys), key=lambda pair: (len(_missed(pair[1])), pair[0].cost)
            )
        else:
            failed = True
            for k, found in surveys.items():
                _raise_prices(prices[k], found, [ids for r, ids, *_ in trial._conflict if r == k])
        if attempt % PATIENCE == 0 and _missed(best[1]):
            state, prices = solve(_rearranged(scene, *best, random), None), copy.deepcopy(fair)
        if state is not trial:
            surveys = survey(state)
    return _answer(first, *best, rounds)


def _kept_open(survey: Survey, width: float, *, gently: bool) -> KeptOpen:
    """At first a way gets a margin, and only what is in it may choose where to go."""
    cuts, asking = survey.cuts, survey.shortfalls > 0
    if gently:
        lower = cuts.lower + MARGIN * width * asking[:, None]
        cuts = cuts._replace(lower=lower, has_choice=cuts.has_choice & asking)
    return KeptOpen(cuts)


def _rearranged(
    scene: Scene, state: Result, surveys: Surveys, random: np.random.Generator
) -> Scene:
    """Another layout to look for ways in: what is out of reach goes elsewhere, as do others."""
    positions, plan = state.positions.copy(), state.positions[:, :2]
    moved = random.random(len(scene)) < REARRANGED
    moved[[target for _, (target,), *_ in _missed(surveys)]] = True
    places = random.uniform(plan.min(axis=0), plan.max(axis=0), plan.shape)
    positions[:, :2] = np.where(moved[:, None] & ~scene.locked[:, :2], places, plan)
    return scene.replace(positions=positions)


def _missed(surveys: Surveys) -> list[_core._Finding]:
    return [
        (k, [int(survey.targets[row])], float(survey.misses[row]), False)
        for k, survey in surveys.items()
        for row in np.flatnonzero(survey.misses)
    ]


def _answer(first: Result, state: Result, surveys: Surveys, rounds: Rounds) -> Result:
    missed = _missed(surveys)
    if state is first and not missed:
        return first
    status = Status.UNKNOWN if missed else Status.FEASIBLE
    answer = state._for(first.original, status, min(first.lower_bound, state.cost))
    answer._conflict, answer._methods = missed, rounds.methods
    answer.max_violation = max([state.max_violation, *(miss for _, _, miss, _ in missed)])
    return answer


def _bonds(scene: Scene, width: float) -> Floats:
    """A factor on each price: a way had better not go between things that belong together."""
    factors = np.ones((len(scene) + 1,) * 2)

    def note(rule: Rule) -> None:
        if isinstance(rule, AgainstWall) and rule.gap < width:
            factors[scene.select(rule.a), -1] = DEARER
        elif isinstance(rule, On) and rule.means_floor(scene):
            return
        elif isinstance(rule, On | Inside) or (
            isinstance(rule, Near) and floats(rule.max, "max").max(initial=0) < width
        ):
            factors[pairs(scene, rule.a, rule.b)] = DEARER
        for part in getattr(rule, "rules", ()):
            note(part)

    for rule in scene.rules:
        note(rule)
    return np.maximum(factors, factors.T)


def _raise_prices(prices: Floats, survey: Survey, blamed: list[list[int]]) -> None:
    """Of the cuts that a conflict names, if they asked for a move; or else of all that did."""
    asking = survey.shortfalls > 0
    asked = set(zip(survey.cuts.a[asking].tolist(), survey.cuts.b[asking].tolist(), strict=True))
    named = {(a, b) for a, b in asked if any({a, b} - {-1} == set(ids) for ids in blamed)}
    for a, b in named or asked:  # NONE is −1, and the room comes last
        prices[a, b] = prices[b, a] = prices[a, b] * DEARER
