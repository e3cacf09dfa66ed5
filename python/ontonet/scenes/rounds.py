"""What the several solves of one repair share."""

import time

import numpy as np

from ontonet import _core
from ontonet.checks import brief
from ontonet.errors import InputError
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene


def recall(scene: Scene, start: object) -> _core.WarmStart:
    if not isinstance(start, Result):
        raise InputError(f"start must be an earlier result; got {brief(start)}")
    before = start._solved
    if before.positions.shape[1] != scene.positions.shape[1] and len(before) and len(scene):
        raise InputError("start is the result of a scene of other dimensions")
    if scene._names == before._names:
        earlier = np.arange(min(len(scene), len(before)), dtype=np.int32)
    else:
        earlier = np.array([before.index_of.get(name, -1) for name in scene.names], np.int32)
    return _core.recall(scene._problem, before._problem, start._x, start._memory, earlier)


class Rounds:
    """Solves variants of a scene, within one time limit."""

    def __init__(self, tolerance: float, seconds: float, threads: int, poll: _core._Poll) -> None:
        self.tolerance, self._threads, self._poll = tolerance, threads, poll
        self._deadline = time.perf_counter() + seconds
        self.methods = 0  # a bit for each that has run

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.perf_counter(), 0)

    def solve(self, scene: Scene, effort: float, start: Result | None, share: float = 1) -> Result:
        """It may take that `share` of the time that is left."""
        warm = None if start is None else recall(scene, start)
        seconds = self.seconds_left * share
        outcome = _core.repair(
            scene._problem, self.tolerance, seconds, effort, self._threads, warm, self._poll
        )
        self.methods |= outcome[4]
        if self._poll:  # a short solve ends before the core would call it
            self._poll(0, 0, outcome[2])
        return Result(scene, outcome, self.tolerance)
