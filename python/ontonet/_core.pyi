from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int8]
_Finding = tuple[int, list[int], float, bool]
_Outcome = tuple[int, float, float, float, int, _Floats, list[_Finding], object]
_Poll = Callable[[int, float, float], object] | None
_A = ArrayLike
_Bound = ArrayLike | range  # a range holds a parameter's slots

METHODS: tuple[str, ...]

# See cpp/model/structure.hpp. An argument is one number, or one for each statement.
class Shape:
    def __init__(
        self,
        pieces: list[tuple[list[tuple[float, float]], float, float, bool]],
        hull: list[tuple[float, float]],
        volume: float,
        outside: Shape | None,
        /,
    ) -> None: ...

class Structure:
    def __init__(
        self,
        count: int,
        dim: int,
        space: int,
        locked: _A | None,
        turns: _A | None,
        classes: _A | None,
        /,
    ) -> None: ...
    def begin_rule(self, rule: int, softness: float, /) -> None: ...
    def obstacle(self, centre: _A, half: _A, degrees: float, open_sides: int, /) -> int: ...
    def span(
        self,
        a: _A,
        b: _A,
        axis: _A,
        lower: _A,
        upper: _A,
        reach_a: int,
        reach_b: int,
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
        reach_a: int,
        reach_b: int,
        in_frame: bool,
        /,
    ) -> None: ...
    def difference(self, a: _A, axis_a: _A, b: _A, axis_b: _A, lower: _A, upper: _A, /) -> None: ...
    def radial(self, a: _A, b: _A, first: _A, count: _A, lower: _A, upper: _A, /) -> None: ...
    def gap(self, a: _A, b: _A, lower: _A, upper: _A, /) -> None: ...
    def apart(self, a: _A, b: _A, gap: _A, /) -> None: ...
    def parted(self, a: _A, b: _A, gap: _A, /) -> None: ...
    def shapes(self, by_object: list[Shape | None], /) -> None: ...
    def zone(self, origin: _A, shape: Shape, /) -> int: ...
    def anchors(self, members: _A, /) -> int: ...
    def in_shape(self, a: _A, b: _A, /) -> None: ...
    def in_ball(self, a: _A, b: _A, /) -> None: ...
    def heading(self, a: _A, b: _A, degrees: _A, leeway: _A, /) -> None: ...
    def bearing(self, a: _A, b: _A, leeway: _A, /) -> None: ...
    def whole(self, a: _A, axis: _A, step: _A, /) -> None: ...
    def never(self, a: _A, /) -> None: ...
    def exempt(self, a: _A, b: _A, contained: bool, /) -> None: ...
    def box(self, members: _A, lower: _Bound, upper: _Bound, /) -> None: ...
    def room(
        self, members: _A, lower: _Bound, upper: _Bound, corners: list[_Floats], /
    ) -> None: ...
    def rows(
        self,
        starts: _A,
        columns: _A,
        values: _A,
        lower: _Bound,
        upper: _Bound,
        members: _A | None,
        each: bool,
        /,
    ) -> int: ...
    def custom(
        self,
        objects: list[int],
        function: Callable[[_Floats], tuple[_Floats, _Floats]],
        lower: _A,
        upper: _A,
        /,
    ) -> None: ...
    def group(self, members: _A, allowed: list[int], sets: list[int], gap: float, /) -> None: ...
    def begin_strip(self, object: int, lower: _A, upper: _A, /) -> None: ...
    def end_strip(self) -> None: ...
    def begin_choices(self, count: int, /) -> None: ...
    def begin_option(self) -> None: ...
    def end_choices(self) -> None: ...
    def finish(self) -> None: ...

class Records:
    def __init__(
        self,
        structure: Structure,
        columns: list[tuple[float, float, float, float, float, float]],
        atoms: list[tuple[float, float]],
        kernel: object,
        /,
    ) -> None: ...
    def repair(
        self, x: _Floats, effort: float, threads: int, /
    ) -> tuple[_Floats, NDArray[np.int8], _Floats, NDArray[np.int32]]: ...
    def check(self, x: _Floats, threads: int, /) -> tuple[NDArray[np.int32], _Floats]: ...
    def contradiction(self) -> list[int]: ...

class Problem:
    def __init__(
        self,
        structure: Structure,
        positions: _Floats,
        sizes: _Floats | None,
        radii: _Floats | None,
        yaw: _Floats | None,
        weights: _Floats | None,
        moves: _Floats | None,
        /,
    ) -> None: ...
    @property
    def stride(self) -> int: ...
    def hard_bounds(self) -> tuple[_Floats, _Floats]: ...
    def positions(self, x: _Floats, /) -> _Floats: ...
    def turns(self, x: _Floats, /) -> _Floats: ...

class WarmStart: ...

class Proposal:
    x: _Floats
    multipliers: list[float]
    slots: list[int]
    rays: list[bool]
    cases: list[int]

def propose(problem: Problem, method: str, /) -> Proposal: ...
def judge(problem: Problem, proposal: Proposal, /) -> _Outcome: ...

# See cpp/solver/batch.hpp. A table of parameters may have one row for all.
class Batch:
    def __init__(
        self,
        structure: Structure,
        sizes: _Floats | None,
        radii: _Floats | None,
        yaw: _Floats | None,
        weights: _Floats,
        slots: list[int],
        least: _Floats,
        most: _Floats,
        tolerance: float,
        kernel: object,
        /,
    ) -> None: ...
    @property
    def tape_width(self) -> int: ...
    @property
    def is_affine(self) -> bool: ...
    def solve(
        self, x: _Floats, parameters: _Floats, thorough: bool, effort: float, threads: int, /
    ) -> tuple[_Floats, _Codes, _Floats, _Floats]: ...
    def copy(self, given: _Floats, threads: int, /) -> _Floats: ...
    def explain(self, x: _Floats, parameters: _Floats, effort: float, /) -> _Outcome: ...
    def push_forward(
        self,
        x: _Floats,
        parameters: _Floats,
        status: _Codes,
        tape: _Floats,
        dx: _Floats,
        dparameters: _Floats,
        threads: int,
        /,
    ) -> _Floats: ...
    def pull_back(
        self,
        x: _Floats,
        parameters: _Floats,
        status: _Codes,
        tape: _Floats,
        dy: _Floats,
        threads: int,
        /,
    ) -> tuple[_Floats, _Floats]: ...
    def multipliers(
        self, x: _Floats, parameters: _Floats, status: _Codes, tape: _Floats, threads: int, /
    ) -> _Floats: ...
    def turns(
        self, x: _Floats, parameters: _Floats, status: _Codes, tape: _Floats, /
    ) -> _Floats: ...

def recall(
    problem: Problem, before: Problem, x: _Floats, memory: object, earlier: _A, /
) -> WarmStart: ...
def repair(
    problem: Problem,
    tolerance: float,
    time_limit: float,
    effort: float,
    threads: int,
    warm: WarmStart | None,
    progress: _Poll,
    /,
) -> _Outcome: ...
def repair_many(
    problems: Sequence[Problem],
    tolerance: float,
    time_limit: float,
    effort: float,
    threads: int,
    progress: _Poll,
    /,
) -> list[_Outcome]: ...
def check(
    problem: Problem, x: _Floats | None, tolerance: float, threads: int, /
) -> list[_Finding] | None: ...
def plan_walkways(
    corners: _A,
    counts: _A,
    radii: _A,
    owners: _A,
    blocks: _A,
    prices: _Floats,
    width: float,
    reach: float,
    tolerance: float,
    targets: list[int],
    /,
) -> tuple[_Floats, list[_Floats], _Floats]: ...
def place_labels(
    ink: _A, table: _Floats, margin: _Floats, longest: float, /
) -> NDArray[np.int32]: ...
def instruction_sets() -> list[str]: ...
def linearise(problem: Problem, x: _Floats, /) -> tuple[_Floats, _Floats]: ...
def numbers_within(
    given: object, low: float, high: float, open_end: float, /
) -> _Floats | None: ...
def typical_spacing(table: _Floats, /) -> float: ...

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
