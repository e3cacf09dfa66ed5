"""Progress of long work."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ontonet.checks import brief
from ontonet.errors import InputError

QUIET_SECONDS = 1.0  # shorter work shows no bar


class Progress(NamedTuple):
    done: int  # scenes, generations or training steps
    total: int
    seconds: float
    violation: float  # the solver's latest estimate; NaN if there is none


Reporter = Callable[[Progress], object]


def timed_reports(report: Reporter, total: int) -> Callable[..., object]:
    """A function of the work done, which reports it with the time since now."""
    began = time.perf_counter()
    return lambda done, *_: report(Progress(done, total, time.perf_counter() - began, math.nan))


@contextmanager
def reporter(progress: Reporter | bool | None, unit: str) -> Iterator[Reporter]:
    """The given function or, for `True`, one that shows a bar once the work has taken a while."""
    if callable(progress):
        yield progress
        return
    if not isinstance(progress, int | None):
        raise InputError(f"progress must be a function, True or False; got {brief(progress)}")
    bars: list[Any] = []

    def update(now: Progress) -> None:
        if progress and not bars and now.seconds > QUIET_SECONDS:
            from tqdm import tqdm

            pause = 0.1 if sys.stderr.isatty() else 5
            bars.append(
                tqdm(
                    total=now.total,
                    initial=now.done,
                    unit=unit,
                    leave=False,
                    mininterval=pause,
                    miniters=0,
                )
            )
        for bar in bars:
            bar.total = now.total
            bar.update(now.done - bar.n)

    try:
        yield update
    finally:
        for bar in bars:
            bar.close()
