from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float64]
_Ints = NDArray[np.int32]
_Finding = tuple[int, list[int], float, bool]
_Outcome = tuple[int, float, float, _Floats, list[_Finding], object]
_Poll = Callable[[int, float, float], object] | None
_A = ArrayLike

class Problem:
    @property
    def stride(self) -> int: ...

class WarmStart: ...

class Builder:
    def __init__(
        self,
        positions: _Floats,
        mobility: _Floats,
        sizes: _Floats,
        radii: _Floats,
        yaw: _Floats,
        turn_mobility: _Floats,
        classes: _Ints,
        space: int,
        spacing: float,
        state_spacing: float,
        /,
    ) -> None: ...
    def begin_rule(self, rule: int, softness: float, /) -> None: ...
    def obstacle(self, centre: _A, half: _A, degrees: float, /) -> int: ...
    def span(
        self,
        a: _A,
        b: _A,
        axis: _A,
        lower: _A,
        upper: _A,
        reach_a: _A,
        reach_b: _A,
        in_frame: bool,
        /,
    ) -> None: ...
    def plane(
        self,
        a: _A,
        b: _A,
        nx: _A,
        ny: _A,
        lower: _A,
        upper: _A,
        reach_a: _A,
        reach_b: _A,
        in_frame: bool,
        /,
    ) -> None: ...
    def difference(self, a: _A, axis_a: _A, b: _A, axis_b: _A, lower: _A, upper: _A, /) -> None: ...
    def radial(self, a: _A, b: _A, first: _A, count: _A, lower: _A, upper: _A, /) -> None: ...
    def gap(self, a: _A, b: _A, lower: _A, upper: _A, /) -> None: ...
    def apart(self, a: _A, b: _A, gap: _A, /) -> None: ...
    def in_ball(self, a: _A, b: _A, /) -> None: ...
    def heading(self, a: _A, b: _A, degrees: _A, leeway: _A, /) -> None: ...
    def bearing(self, a: _A, b: _A, leeway: _A, /) -> None: ...
    def exempt(self, a: _A, b: _A, /) -> None: ...
    def linear(self, starts: _A, columns: _A, values: _A, lower: _A, upper: _A, /) -> None: ...
    def custom(
        self,
        objects: _A,
        function: Callable[[_Floats], tuple[_Floats, _Floats]],
        lower: _A,
        upper: _A,
        /,
    ) -> None: ...
    def spacing(self, members: _A, allowed: _A, gap: float, /) -> None: ...
    def begin_choices(self, count: int, /) -> None: ...
    def begin_option(self) -> None: ...
    def end_choices(self) -> None: ...
    def finish(self) -> Problem: ...

def recall(
    problem: Problem, before: Problem, x: _Floats, memory: object, earlier: _A, /
) -> WarmStart: ...
def repair(
    problem: Problem,
    tolerance: float,
    time_limit: float,
    threads: int,
    warm: WarmStart | None,
    progress: _Poll,
    /,
) -> _Outcome: ...
def repair_many(
    problems: Sequence[Problem],
    tolerance: float,
    time_limit: float,
    threads: int,
    progress: _Poll,
    /,
) -> list[_Outcome]: ...
def check(
    problem: Problem, x: _Floats | None, tolerance: float, threads: int, /
) -> list[_Finding] | None: ...
def instruction_sets() -> list[str]: ...
def order_rows(
    links: _Ints, groups: list[list[int]], rows: _Floats, threads: int, /
) -> _Floats: ...
def turns(problem: Problem, x: _Floats, /) -> _Floats: ...
def linearise(problem: Problem, x: _Floats, /) -> tuple[_Floats, _Floats]: ...

class Task:
    def __init__(
        self, problem: Problem, references: _A, anchors: _A, physical: list[bool], edges: _A, /
    ) -> None: ...

def curvature(
    nodes: int,
    ends: _A,
    weights: _A,
    node_weights: _A,
    method: int,
    of_nodes: bool,
    threads: int,
    /,
) -> tuple[_Floats, int]: ...
def logos(
    task: Task, settings: dict[str, object], keep_every: int, /
) -> tuple[_Outcome, _Floats, float, _Floats, _Floats]: ...
def score(tasks: list[Task], settings: list[dict[str, object]], threads: int, /) -> _Floats: ...
def delta_gain(beta: _A, squared_norm: _A, along: _A, /) -> _Floats: ...
def affinity_weight(cosine: _A, /) -> _Floats: ...
def affinities(states: _Floats, edges: _A, /) -> _Floats: ...
