"""Repair and check scenes."""

import math
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import brief, positive, thread_count
from ontonet.errors import InputError
from ontonet.progress import Progress, Reporter
from ontonet.scenes.result import Result, Violation, find_violations
from ontonet.scenes.scene import Scene

if TYPE_CHECKING:
    from concurrent.futures import Executor

MOST_TASKS = 256  # sent to an executor


def repair(
    scene: Scene,
    *,
    tolerance: float | None = None,
    time_limit: float | None = None,
    effort: float = 1,
    threads: int | None = None,
    start: Result | None = None,
    progress: Reporter | None = None,
) -> Result:
    """Find the nearest state that obeys the scene's rules, or the rules that conflict.

    Args:
        tolerance: The largest violation that counts as none. By default each rule has its own.
        time_limit: Seconds, after which the best state so far is returned. Without it, budgets
            count work, so the answer is the same under any load.
        effort: Scales every budget of work. More may find nearer answers, and more proofs.
        threads: For one large scene; the answer does not depend on it. Default: every core.
        start: The result for an earlier version of the scene. Objects are matched by name.
        progress: Called about 20 times a second, and at the end. What it raises stops the solve.
    """
    _require_scene(scene)
    absolute, seconds = _limits(tolerance, time_limit)
    warm = None if start is None else _recall(scene, start)
    poll = None if progress is None else _Poll(progress, 1)
    outcome = _core.repair(
        scene._problem, absolute, seconds, effort_of(effort), thread_count(threads), warm, poll
    )
    if poll:
        poll.report(1, outcome[2])
    return Result(scene, outcome, absolute)


def repair_many(
    scenes: Iterable[Scene],
    *,
    tolerance: float | None = None,
    time_limit: float | None = None,
    effort: float = 1,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Reporter | None = None,
) -> list[Result]:
    """Repair each scene, side by side. The results are in order; `time_limit` is for each.

    With an `executor`, such as a process pool or a Dask client, its workers do the work, each on
    one thread unless `threads` says otherwise.
    """
    if not np.iterable(scenes):
        raise InputError(f"expected a list of scenes; got {brief(scenes)}")
    batch = [_require_scene(scene) for scene in scenes]
    absolute, seconds = _limits(tolerance, time_limit)
    effort = effort_of(effort)
    poll = None if progress is None else _Poll(progress, len(batch))
    if executor is None:
        problems = [scene._problem for scene in batch]
        outcomes = _core.repair_many(
            problems, absolute, seconds, effort, thread_count(threads), poll
        )
    else:
        settings = {
            "tolerance": tolerance,
            "time_limit": time_limit,
            "effort": effort,
            "threads": threads or 1,
        }
        outcomes = _distribute(executor, batch, settings, poll)
    if poll:
        poll.report(len(batch), max((outcome[2] for outcome in outcomes), default=0))
    return [
        Result(scene, outcome, absolute) for scene, outcome in zip(batch, outcomes, strict=True)
    ]


def check(
    scene: Scene, *, tolerance: float | None = None, threads: int | None = None
) -> list[Violation]:
    """List the rules that the scene breaks as it stands, soft ones too."""
    absolute, _ = _limits(tolerance, None)
    return find_violations(_require_scene(scene), None, absolute, thread_count(threads))


def _require_scene(scene: object) -> Scene:
    if not isinstance(scene, Scene):
        raise InputError(f"expected a Scene; got {brief(scene)}")
    return scene


def effort_of(effort: float) -> float:
    return 1 if effort == 1 and effort is not True else positive(effort, "effort")


def _limits(tolerance: float | None, time_limit: float | None) -> tuple[float, float]:
    if time_limit is None or time_limit in (0, math.inf):
        seconds = math.inf if time_limit is None else time_limit
    else:
        seconds = positive(time_limit, "time_limit")
    return 0.0 if tolerance is None else positive(tolerance, "tolerance"), seconds


def _recall(scene: Scene, start: object) -> _core.WarmStart:
    if not isinstance(start, Result):
        raise InputError(f"start must be an earlier result; got {brief(start)}")
    before = start.original
    if before.positions.shape[1] != scene.positions.shape[1] and len(before) and len(scene):
        raise InputError("start is the result of a scene of other dimensions")
    if scene._names == before._names:
        earlier = np.arange(min(len(scene), len(before)), dtype=np.int32)
    else:
        earlier = np.array([before.index_of.get(name, -1) for name in scene.names], np.int32)
    return _core.recall(scene._problem, before._problem, start._x, start._memory, earlier)


class _Poll:
    def __init__(self, progress: Reporter, total: int) -> None:
        if not callable(progress):
            raise InputError(f"progress must be a function; got {brief(progress)}")
        self._progress, self._total, self._began = progress, total, time.perf_counter()

    def __call__(self, done: int, seconds: float, violation: float) -> None:
        self._progress(Progress(done, self._total, seconds, violation))

    def report(self, done: int, violation: float) -> None:
        self(done, time.perf_counter() - self._began, violation)


def _repair_remotely(scenes: list[Scene], settings: dict[str, Any]) -> list[_core._Outcome]:
    return [result._outcome() for result in repair_many(scenes, **settings)]


def _distribute(
    executor: Executor, scenes: list[Scene], settings: dict[str, Any], poll: _Poll | None
) -> list[_core._Outcome]:
    size = 1 + len(scenes) // MOST_TASKS
    chunks = (scenes[first : first + size] for first in range(0, len(scenes), size))
    futures = [executor.submit(_repair_remotely, chunk, settings) for chunk in chunks]
    outcomes: list[_core._Outcome] = []
    try:
        for future in futures:
            outcomes += future.result()
            if poll:
                poll.report(len(outcomes), math.nan)
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    return outcomes
