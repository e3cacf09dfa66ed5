"""What the layers for PyTorch and JAX share: a projector's solve and its two derivatives, in NumPy.

Each array has the batch's axes, and then one more. They broadcast, which is all that `vmap` needs.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import LARGEST, between, brief, thread_count
from ontonet.errors import InputError
from ontonet.projector import LAST_LEGAL, STATUS_NAMES, Batch, Projector, Shape, as_table
from ontonet.scenes.solve import effort_of

type Array = NDArray[Any]

LISTED = 10  # rows in a message


class Operations:
    """A solve leaves a status and a tape for each row, and the derivatives read those."""

    def __init__(
        self, projector: Projector, pull: float, effort: float, threads: int | None
    ) -> None:
        if not isinstance(projector, Projector):
            raise InputError(f"a layer needs a Projector; got {brief(projector)}")
        self.projector, self.effort = projector, effort_of(effort)
        self.pull = between(pull, "pull", 0, LARGEST)
        self.threads = None if threads is None else thread_count(threads)
        # The gradient of the pull is known with the answer, so it travels at the end of the tape.
        self.tape_width = projector._core.tape_width + math.prod(projector.shape) * (self.pull > 0)
        self.refusal = (  # why there is no second derivative
            "a layer with `pull` has no second derivative"
            if self.pull
            else ""
            if projector._core.is_affine
            else "second derivatives need straight rules and fixed weights"
        )

    def solve(
        self, x: Array, parameters: Array, *, strict: bool, threads: int | None = None
    ) -> tuple[Array, Array, Array]:
        """The answers, the codes of their statuses, and the tape."""
        axes = batch_axes(x, parameters)
        batch = Batch(
            self.projector,
            _spread(x, axes),
            _spread_unless_shared(parameters, axes),
            self.effort,
            self._threads(threads),
        )
        rows = batch._inputs[0]
        y, codes, tape = batch.positions.reshape(rows.shape), batch._codes, batch._tape
        if strict and codes.max(initial=0) > LAST_LEGAL:
            _refuse(batch)
        if self.pull:
            legal = codes[:, None] <= LAST_LEGAL
            tape = np.hstack([tape, np.where(legal, 2 * self.pull * (rows - y), 0)])
        return _like(x, y, axes), codes.reshape(*axes, 1), tape.reshape(*axes, self.tape_width)

    def push_forward(self, *arrays: Array, threads: int | None = None) -> tuple[Array]:
        """From x, the parameters, the codes, the tape, and changes in the first two: y's change."""
        if self.pull:
            raise NotImplementedError("`pull` adds to a gradient, so it needs reverse mode")
        axes, (x, parameters, codes, tape, dx, dparameters) = _tables(*arrays)
        dy = self.projector._core.push_forward(
            x, parameters, codes, tape, dx, dparameters, self._threads(threads)
        )
        return (_like(x, dy, axes),)

    def pull_back(self, *arrays: Array, threads: int | None = None) -> tuple[Array, Array]:
        """From the same four, and y's gradient: those of x and the parameters, for each row."""
        axes, (x, parameters, codes, tape, dy) = _tables(*arrays)
        if self.pull and codes.size > arrays[2].size:
            raise NotImplementedError("`pull` adds to one loss's gradient, and spoils a Jacobian")
        width = self.projector._core.tape_width
        dx, dparameters = self.projector._core.pull_back(
            x, parameters, codes, tape[:, :width], dy, self._threads(threads)
        )
        if self.pull:
            dx += tape[:, width:]
        return _like(x, dx, axes), _like(parameters, dparameters, axes)

    def _threads(self, default: int | None) -> int:
        return self.threads or thread_count(default)


def batch_axes(*arrays: Any) -> Shape:
    """The arrays have equally many axes, and each length is the batch's or 1."""
    axes: Shape = arrays[0].shape[:-1]
    for array in arrays[1:]:
        if array.shape[:-1] != axes:
            axes = tuple(b if a == 1 else a for a, b in zip(axes, array.shape[:-1], strict=True))
    return axes


def words(codes: Any) -> NDArray[np.str_]:
    return np.asarray(STATUS_NAMES[codes])


def _spread(array: Array, axes: Shape) -> Array:
    return array if array.shape[:-1] == axes else np.broadcast_to(array, axes + array.shape[-1:])


def _spread_unless_shared(array: Array, axes: Shape) -> Array:
    return array if math.prod(array.shape[:-1]) == 1 else _spread(array, axes)


def _tables(x: Array, parameters: Array, *rest: Array) -> tuple[Shape, list[Array]]:
    axes = batch_axes(x, parameters, *rest)
    others = (_spread(array, axes) for array in rest)
    arrays = _spread(x, axes), _spread_unless_shared(parameters, axes), *others
    return axes, [as_table(array) for array in arrays]


def _like(model: Array, table: Array, axes: Shape) -> Array:
    return table.astype(model.dtype, copy=False).reshape(*axes, table.shape[1])


def _refuse(batch: Batch) -> None:
    """Raise for rows with no legal answer, but not for overflows, which loss scaling must see."""
    projector, (x, parameters) = batch._projector, batch._inputs
    outside = ~((parameters >= projector._least) & (parameters <= projector._most))
    overflown = ~np.isfinite(x).all(1) | (outside & ~np.isfinite(parameters)).any(1)
    failed = np.argwhere(~batch.feasible & ~overflown.reshape(batch._axes))
    if not len(failed):
        return
    places = [
        str(place[0] if len(place) == 1 else tuple(place)) for place in failed[:LISTED].tolist()
    ]
    more = f" and {len(failed) - LISTED} more" * (len(failed) > LISTED)
    rows = f"row{'s' * (len(failed) > 1)} {', '.join(places)}{more}" if batch._axes else "x"
    raise InputError(
        f"no legal answer for {rows}: {'in the first, ' * (len(failed) > 1)}"
        f"{batch._cause(*failed[0])}. Use the layer's `solve` to go on with the other rows"
    )
