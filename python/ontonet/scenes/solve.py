"""Repair and check scenes."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import brief, positive, thread_count
from ontonet.errors import InputError
from ontonet.progress import Progress, Reporter
from ontonet.scenes.priorities import repair_by_priority
from ontonet.scenes.result import Result, Violation, find_violations
from ontonet.scenes.rounds import Rounds, recall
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
        scene: The objects and their rules.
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
    poll = None if progress is None else _Poll(progress, 1)
    if scene._takes_rounds:
        rounds = Rounds(absolute, seconds, thread_count(threads), poll)
        result = repair_by_priority(scene, rounds, effort_of(effort), start)
        if poll:
            poll.report(1, result.max_violation)
        return result
    warm = None if start is None else recall(scene, start)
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
    """Repair each scene, side by side. The results are in order.

    Args:
        scenes: Any scenes; they need not be alike.
        tolerance, time_limit, effort, progress: As for `repair`. The time limit is for each scene.
        threads: Default: every core, or one for each worker of an executor.
        executor: A process pool, a Dask client or the like, whose workers do the work.
    """
    if not np.iterable(scenes):
        raise InputError(f"expected a list of scenes; got {brief(scenes)}")
    batch = [_require_scene(scene) for scene in scenes]
    absolute, seconds = _limits(tolerance, time_limit)
    effort = effort_of(effort)
    poll = None if progress is None else _Poll(progress, len(batch))
    if executor is None:
        results = _repair_here(batch, absolute, seconds, effort, thread_count(threads), poll)
    else:
        task = partial(_repair_remotely, absolute, seconds, effort, thread_count(threads or 1))
        states = _distribute(executor, task, batch, poll)
        results = [_restored(scene, state) for scene, state in zip(batch, states, strict=True)]
    if poll:
        poll.report(len(batch), max((result.max_violation for result in results), default=0))
    return results


def check(
    scene: Scene, *, tolerance: float | None = None, threads: int | None = None
) -> list[Violation]:
    """List the rules that the scene breaks as it stands, soft ones too.

    Args:
        scene: The scene, whose objects stay where they are.
        tolerance, threads: As for `repair`.
    """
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


class _Poll:
    def __init__(self, progress: Reporter, total: int) -> None:
        if not callable(progress):
            raise InputError(f"progress must be a function; got {brief(progress)}")
        self._progress, self._total, self._began = progress, total, time.perf_counter()

    def __call__(self, done: int, _seconds: float, violation: float) -> None:
        self._progress(Progress(done, self._total, time.perf_counter() - self._began, violation))

    def report(self, done: int, violation: float) -> None:
        self(done, 0, violation)


def _repair_here(
    scenes: list[Scene],
    tolerance: float,
    seconds: float,
    effort: float,
    threads: int,
    poll: _Poll | None = None,
) -> list[Result]:
    if not any(scene._takes_rounds for scene in scenes):
        problems = [scene._problem for scene in scenes]
        outcomes = _core.repair_many(problems, tolerance, seconds, effort, threads, poll)
        return [Result(*both, tolerance) for both in zip(scenes, outcomes, strict=True)]

    from concurrent.futures import ThreadPoolExecutor

    def task(chunk: list[Scene]) -> list[Result]:
        each = partial(Rounds, tolerance, seconds, max(1, threads // len(scenes)), stop_if_failed)
        return [repair_by_priority(scene, each(), effort, None) for scene in chunk]

    def stop_if_failed(*_: object) -> None:
        if ended:
            raise KeyboardInterrupt

    ended = False
    with ThreadPoolExecutor(threads) as pool:
        try:
            return _distribute(pool, task, scenes, poll)
        finally:
            ended = True


def _repair_remotely(
    tolerance: float, seconds: float, effort: float, threads: int, scenes: list[Scene]
) -> list[dict[str, Any]]:
    """Each result's attributes, without its scene, which the caller has."""
    return [
        {key: value for key, value in result.__getstate__().items() if value is not result.original}
        for result in _repair_here(scenes, tolerance, seconds, effort, threads)
    ]


def _restored(scene: Scene, state: dict[str, Any]) -> Result:
    result = object.__new__(Result)
    vars(result).update({"original": scene, "_solved": scene, **state})
    return result


def _distribute[T](
    executor: Executor,
    task: Callable[[list[Scene]], list[T]],
    scenes: list[Scene],
    poll: _Poll | None,
) -> list[T]:
    size = 1 + len(scenes) // MOST_TASKS
    chunks = (scenes[first : first + size] for first in range(0, len(scenes), size))
    futures = [executor.submit(task, chunk) for chunk in chunks]
    outcomes: list[T] = []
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
