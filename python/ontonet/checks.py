"""Checks of numbers and arrays that come from users."""

import math
import numbers
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet import _core
from ontonet.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]

LARGEST = 1e15  # beyond this, doubles cannot tell whole numbers apart
NO_BOUND = 1e20  # solvers' files write this, or more, for an open side


def floats(value: Any, what: str, *, none: float = math.nan) -> Floats:
    """Copy to an array of floats, in which `None` becomes `none`."""
    try:
        array = np.asarray(value)
        if array is not value and isinstance(value, np.ndarray) and np.ma.is_masked(value):
            array = np.ma.filled(value.astype(object), none)
        if array.dtype == object:
            array = np.where(np.equal(array, None), none, array)
        if array.dtype.kind in "biufO":
            return np.array(array, dtype=np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f"{what} must be numbers, in rows of one length; got {brief(value)}")


def brief(value: object) -> str:
    import reprlib

    return reprlib.repr(value)


def require(holds: Bools, complain: Callable[[int], str]) -> None:
    """Raise `complain(row)` for the first row in which something does not hold."""
    if not holds.all():
        raise InputError(complain(int(np.argwhere(~np.atleast_1d(holds))[0, 0])))


def values(
    value: Any, what: str, count: int, *, least: float = -LARGEST, open_end: float | None = None
) -> Floats:
    """One finite number, or `count` of them. `None` or `NO_BOUND` may stand for `open_end`."""
    array = _core.numbers_within(value, least, LARGEST, open_end or 0)
    if array is not None and array.shape in ((), (1,), (count,)):
        return array
    array = floats(value, what, none=math.nan if open_end is None else open_end)
    if open_end is not None:
        array[array * math.copysign(1, open_end) >= NO_BOUND] = open_end
    if array.shape not in ((), (1,), (count,)):
        raise InputError(f"{what} must be one number or {count}; got the shape {array.shape}")
    wanted = "finite" if least == -LARGEST else f"finite and at least {least:g}"
    require(
        ((array >= least) & (array <= LARGEST)) | (array == open_end),
        lambda row: f"{what} must be {wanted} (limit {LARGEST:g}); got {array.flat[row]:g}",
    )
    return array


def positive(value: object, what: str) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and 0 < value < math.inf:  # type: ignore[operator]
        return float(value)
    raise InputError(f"{what} must be a positive number; got {brief(value)}")


def between(value: object, what: str, low: float, high: float) -> float:
    if isinstance(value, numbers.Real) and low <= value <= high:  # type: ignore[operator]
        return float(value)
    raise InputError(f"{what} must be from {low:g} to {high:g}; got {brief(value)}")


def flag(value: object, what: str) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise InputError(f"{what} must be True or False; got {brief(value)}")


def whole(value: object, what: str, least: int = 1) -> int:
    if (
        isinstance(value, int | np.integer)
        and not isinstance(value, bool)
        and least <= value < 2**31
    ):
        return int(value)
    raise InputError(f"{what} must be a whole number, at least {least}; got {brief(value)}")


def thread_count(threads: int | None) -> int:
    """`None` means every core."""
    if threads is None:
        return os.process_cpu_count() or 1
    return (
        threads
        if type(threads) is int and 0 < threads <= 256
        else min(whole(threads, "threads"), 256)
    )
