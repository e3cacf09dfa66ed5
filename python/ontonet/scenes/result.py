"""What `repair` and `check` return."""

import html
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
from ontonet.scenes.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 8


class Status(StrEnum):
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


def _identify(scene: Scene, rule: int, objects: list[int]) -> tuple[int, tuple[str, ...], str]:
    """Walls and zones are objects to the solver, numbered after the scene's own."""
    names = tuple(scene.name(index) for index in objects if index < len(scene))
    return rule, names, scene.rules[rule].word


@collector_paused()
def find_violations(
    scene: Scene, x: Floats | None, tolerance: float, threads: int
) -> list[Violation]:
    findings = _core.check(scene._problem, x, tolerance, threads)
    if findings is None:
        raise InputError("too many pairs overlap to list: the limit is about 10 million")
    worst: dict[tuple[int, tuple[str, ...], str], Violation] = {}
    for rule, objects, amount, soft in findings:
        key = _identify(scene, rule, objects)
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
    original: Scene

    def __init__(self, scene: Scene, outcome: _core._Outcome, tolerance: float) -> None:
        status, self.cost, self.max_violation, self._x, self._conflict, self._memory = outcome
        self.status = _STATUSES[status]
        self.original = scene
        self._tolerance = tolerance

    @property
    def feasible(self) -> bool:
        """Whether every hard rule holds."""
        return self.status in (Status.OPTIMAL, Status.FEASIBLE)

    @cached_property
    def positions(self) -> Floats:
        return self._table()[:, : self.original.positions.shape[1]].copy()

    @cached_property
    def yaw(self) -> Floats:
        """In degrees."""
        turns = np.degrees(_core.turns(self.original._problem, self._x)[: len(self.original)])
        return np.where(
            turns == 0, self.original.yaw, np.round(self.original.yaw + turns, 10) + 0.0
        )

    @cached_property
    def scene(self) -> Scene:
        """The scene with its objects moved."""
        original = self.original
        return original.replace(positions=self.positions, yaw=self.yaw, _scale=original._scale)

    @cached_property
    def violations(self) -> list[Violation]:
        """The rules that still do not hold, soft ones too."""
        return find_violations(self.original, self._x, self._tolerance, 1)

    @cached_property
    def conflict(self) -> list[Conflict]:
        """Rules that cannot hold together; empty if the result is feasible."""
        keys = (_identify(self.original, rule, objects) for rule, objects, *_ in self._conflict)
        return [Conflict(*key) for key in dict.fromkeys(keys)]

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the scene from above, before and after. With a path, save the picture there."""
        from ontonet.scenes.pictures import plot_results

        return plot_results([self], path)

    def _table(self) -> Floats:
        stride = self.original._problem.stride
        return self._x[: len(self.original) * stride].reshape(-1, stride)

    def _outcome(self) -> _core._Outcome:
        """Without the multipliers, which live in C++."""
        status = _STATUSES.index(self.status)
        return status, self.cost, self.max_violation, self._x, self._conflict, None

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
        lines = [f"{title}{self.status}: {_VERDICTS[self.status]}", *listing(self.conflict, "    ")]
        summary = f"  {np.count_nonzero(moves)} of {len(scene)} objects moved"
        if turned := np.count_nonzero(self.yaw != scene.yaw):
            summary += f" and {turned} turned"
        summary += f", at a cost of {self.cost:.6g}"
        if moves.any():
            summary += f"; {scene.name(int(moves.argmax()))!r} moved furthest, by {moves.max():.4g}"
        return "\n".join([*lines, summary])
