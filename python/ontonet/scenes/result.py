"""What `repair` and `check` return."""

import html
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import Floats
from ontonet.collection import collector_paused
from ontonet.errors import InputError
from ontonet.io.storage import PathLike
from ontonet.rules.base import Rule
from ontonet.rules.reachable import Floor, Reachable
from ontonet.scenes.geometries import Geometries, geometries_at
from ontonet.scenes.objects import Objects
from ontonet.scenes.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 8
MANY = 1000  # violations, for which the garbage collector is worth pausing


class Status(StrEnum):
    """What is known of an answer: `optimal`, `feasible`, `unknown` or `infeasible`."""

    OPTIMAL = "optimal"  # every hard rule holds, and no nearer state exists: proved
    FEASIBLE = "feasible"  # every hard rule holds
    UNKNOWN = "unknown"  # no such state was found, and none was ruled out
    INFEASIBLE = "infeasible"  # no state can satisfy the rules: proved


_STATUSES = tuple(Status)  # in the core's order
_VERDICTS = {
    Status.OPTIMAL: "every rule holds, and no nearer layout exists",
    Status.FEASIBLE: "every rule holds",
    Status.UNKNOWN: "no legal layout was found, and none was ruled out",
    Status.INFEASIBLE: "no layout can obey these rules together",
}


def method_names(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in enumerate(_core.METHODS) if bits >> bit & 1)


@dataclass(frozen=True)
class Conflict:
    """A rule, by its index in the scene's rules, on some of its objects."""

    rule: int
    objects: tuple[str, ...]
    word: str

    def __str__(self) -> str:
        names = [*map(repr, self.objects[:MOST_SHOWN]), *["..."][: len(self.objects) > MOST_SHOWN]]
        return f"rule {self.rule} ({self.word}) on {', '.join(names)}"


@dataclass(frozen=True)
class Violation(Conflict):
    """A rule that does not hold, and the length by which it misses."""

    amount: float
    soft: bool

    def __str__(self) -> str:
        return f"{super().__str__()}: off by {self.amount:.4g}{' (soft)' if self.soft else ''}"


@dataclass(frozen=True, eq=False)
class Walkway:
    """The way that a Reachable rule's disc takes to an object. If it is blocked, the best try."""

    rule: int
    object: str
    points: Floats  # that the disc's centre joins, from the start
    miss: float  # the most by which anything on the way would have to move; 0 if it is clear


def find_walkways(scene: Scene, tolerance: float) -> list[Walkway]:
    walkways = []
    for index, rule in enumerate(scene.rules):
        if isinstance(rule, Reachable):
            floor = Floor(rule, scene, scene.rules)
            found = floor.survey(scene.positions, scene.yaw, tolerance, floor.prices())
            ways = zip(found.targets.tolist(), found.ways, found.misses.tolist(), strict=True)
            walkways += [Walkway(index, scene.name(k), way, miss) for k, way, miss in ways]
    return walkways


def _identify(
    scene: Objects, rules: Sequence[Rule], rule: int, objects: list[int]
) -> tuple[int, tuple[str, ...], str]:
    """Walls and zones are objects to the solver, numbered after the scene's own."""
    names = tuple(scene.name(index) for index in objects if index < len(scene))
    return rule, names, rules[rule].word


def name_conflict(
    scene: Objects, rules: Sequence[Rule], findings: list[_core._Finding]
) -> list[Conflict]:
    keys = (_identify(scene, rules, rule, objects) for rule, objects, *_ in findings)
    return [Conflict(*key) for key in dict.fromkeys(keys)]


def find_violations(
    scene: Scene, x: Floats | None, tolerance: float, threads: int
) -> list[Violation]:
    findings = _core.check(scene._problem, x, tolerance, threads)
    if findings is None:
        raise InputError("too many pairs overlap to list: the limit is about 10 million")
    if scene._takes_rounds:
        findings += [
            (way.rule, [scene.index_of[way.object]], way.miss, False)
            for way in find_walkways(scene, tolerance)
            if way.miss
        ]
    worst: dict[tuple[int, tuple[str, ...], str], Violation] = {}
    with collector_paused() if len(findings) > MANY else nullcontext():
        for rule, objects, amount, soft in findings:
            key = _identify(scene, scene.rules, rule, objects)
            if key not in worst or amount > worst[key].amount:
                worst[key] = Violation(*key, amount, soft)
    return list(worst.values())


def listing(items: list[Any], indent: str = "  ") -> list[str]:
    lines = [f"{indent}{item}" for item in items[:MOST_SHOWN]]
    return lines + [f"{indent}and {len(items) - MOST_SHOWN} more"] * (len(items) > MOST_SHOWN)


class Result:
    """A repaired scene. Unless it is `feasible`, its positions are a best effort."""

    status: Status
    cost: float  # Σ weight · move², plus the soft rules' penalties
    max_violation: float  # of the hard rules
    lower_bound: float  # no legal state costs less: proved. 0 where nothing more is known
    original: Scene
    _dropped: tuple[int, ...] = ()

    def __init__(self, scene: Scene, outcome: _core._Outcome, tolerance: float) -> None:
        status, self.cost, self.max_violation, self.lower_bound = outcome[:4]
        self._methods, self._x, self._conflict, self._memory = outcome[4:]
        self.status = _STATUSES[status]
        self.original = self._solved = scene  # `_x` is a state of the second
        self._tolerance = tolerance

    @property
    def feasible(self) -> bool:
        """Whether every hard rule holds, but for those that were dropped."""
        return self.status in (Status.OPTIMAL, Status.FEASIBLE)

    @property
    def methods(self) -> tuple[str, ...]:
        """The names of the solver's methods that ran."""
        return method_names(self._methods)

    @property
    def dropped(self) -> list[int]:
        """The indices of the rules with a priority that were given up, so that the rest hold."""
        return list(self._dropped)

    @cached_property
    def positions(self) -> Floats:
        """N × d: where the objects ended."""
        return self._solved._problem.positions(self._x)

    @cached_property
    def yaw(self) -> Floats:
        """In degrees."""
        if not self._may_turn():
            return self.original.yaw.copy()
        turns = np.degrees(self._solved._problem.turns(self._x))
        return np.where(
            turns == 0, self.original.yaw, np.round(self.original.yaw + turns, 10) + 0.0
        )

    @cached_property
    def geometries(self) -> Geometries:
        """Each object's footprint, as Shapely geometry. A ball has its centre."""
        return geometries_at(self.original, self.positions, self.yaw)

    @cached_property
    def scene(self) -> Scene:
        """The scene with its objects moved."""
        original = self.original
        moves = np.abs(self.positions - original.positions)
        moves += 0 if original._moves is None else original._moves
        turned = {"yaw": self.yaw} if self._may_turn() else {}
        return original.replace(positions=self.positions, _moves=moves, **turned)

    @cached_property
    def violations(self) -> list[Violation]:
        """The rules that still do not hold, soft and dropped ones too."""
        if self.original._takes_rounds:
            return find_violations(self.scene, None, self._tolerance, 1)
        return find_violations(self.original, self._x, self._tolerance, 1)

    @cached_property
    def walkways(self) -> list[Walkway]:
        """One for each object of each Reachable rule."""
        return find_walkways(self.scene, self._tolerance)

    @cached_property
    def conflict(self) -> list[Conflict]:
        """Rules that cannot hold together; empty if the result is feasible."""
        return name_conflict(self.original, self.original.rules, self._conflict)

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the scene from above, before and after. With a path, save the picture there."""
        from ontonet.scenes.pictures import plot_results

        return plot_results([self], path)

    def _may_turn(self) -> bool:
        return bool(self._solved._problem.stride > self.original.positions.shape[1])

    def _for(self, scene: Scene, status: Status, lower_bound: float) -> Result:
        """This state as the answer to a scene with other rules, which has its own verdict."""
        answer = object.__new__(Result)
        kept = {key: value for key, value in vars(self).items() if not hasattr(Result, key)}
        vars(answer).update(kept, original=scene, status=status, lower_bound=lower_bound)
        answer._dropped = self._dropped
        return answer

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_memory": None}

    def __repr__(self) -> str:
        return f"<Result: {self.status}, cost {self.cost:.6g}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def __str__(self) -> str:
        scene = self.original
        moves = np.linalg.norm(self.positions - scene.positions, axis=1)
        title = "" if scene.id is None else f"{scene.id}: "
        verdict = _VERDICTS[self.status]
        if self._dropped:
            verdict = verdict.replace("every rule", "every rule that was kept")
        lines = [f"{title}{self.status}: {verdict}", *listing(self.conflict, "    ")]
        lines += listing(describe_dropped(self), "    ")
        summary = f"  {np.count_nonzero(moves)} of {len(scene)} objects moved"
        if turned := np.count_nonzero(self.yaw != scene.yaw):
            summary += f" and {turned} turned"
        summary += f", at a cost of {self.cost:.6g}"
        if self.status == Status.FEASIBLE and 0 < self.cost < np.inf:
            gap = 1 - self.lower_bound / self.cost
            summary += f" (the least is at least {self.lower_bound:.6g}: a gap of {gap:.2%})"
        if moves.any():
            summary += f"; {scene.name(int(moves.argmax()))!r} moved furthest, by {moves.max():.4g}"
        return "\n".join([*lines, summary])


def describe_dropped(result: Result) -> list[str]:
    """A line for each dropped rule, with the objects on which it does not hold."""
    broken: dict[int, dict[str, None]] = {index: {} for index in result.dropped}
    for violation in result.violations if broken else ():
        broken.get(violation.rule, {}).update(dict.fromkeys(violation.objects))
    rules = result.original.rules
    return [
        f"dropped {Conflict(index, tuple(names), rules[index].word)}".removesuffix(" on ")
        for index, names in broken.items()
    ]
