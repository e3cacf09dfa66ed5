"""Repair as a function for JAX."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import floats
from ontonet.errors import InputError, import_extra
from ontonet.layers import Operations, words
from ontonet.projector import LAST_LEGAL, Projector

if TYPE_CHECKING:
    import jax
else:
    jax = import_extra("jax", "jax")

__all__ = ["Repair", "repair"]

jnp = jax.numpy


def repair(
    projector: Projector, pull: float = 0, *, effort: float = 1, threads: int | None = None
) -> Repair:
    """A function that maps each state to the nearest that obeys the rules, with exact derivatives.

    Args:
        projector: The rules.
        pull: Adds the gradient of pull·‖x − y‖², with y held fixed, to that of x.
        effort, threads: As in a call of the projector.
    """
    return Repair(Operations(projector, pull, effort, threads))


class Repair:
    """What `repair` returns."""

    def __init__(self, operations: Operations) -> None:
        self._operations = operations

    def __call__(self, x: Any, /, **values: Any) -> jax.Array:
        """The repaired states. Raises `InputError`, naming the rows, if any has no legal answer.

        Under `jit` and `vmap`, where nothing can be raised, those rows are NaN.

        Args:
            x: States, of the shape `(..., *projector.shape)`. A row with NaN gives NaN.
            values: The value of each parameter, which broadcasts over the batch.
        """
        return self._run(x, values, True)[0]

    def solve(self, x: Any, /, **values: Any) -> tuple[jax.Array, NDArray[np.str_]]:
        """The states and the words of `Status`. A row that is not legal has no gradient.

        Args:
            x, values: As in a call.
        """
        y, codes = self._run(x, values, False)
        return y, words(np.asarray(codes)[..., 0])

    def attempt(self, x: Any, /, **values: Any) -> tuple[jax.Array, jax.Array]:
        """As `solve`, with a mask of the legal rows, which `jit` and `vmap` can carry.

        Args:
            x, values: As in a call.
        """
        y, codes = self._run(x, values, False)
        return y, codes[..., 0] <= LAST_LEGAL

    def _run(self, x: Any, values: dict[str, Any], strict: bool) -> tuple[jax.Array, jax.Array]:
        projector = self._operations.projector
        numbers = {name: _real(value, name) for name, value in values.items()}
        rows, parameters = projector._align(jnp, _real(x, "x"), numbers)
        y, codes, _ = _solve(self._operations, strict, rows, parameters)
        return y.reshape(y.shape[:-1] + projector.shape), codes


def _real(value: Any, name: str) -> jax.Array:
    """In at least single precision: an answer that is rounded further breaks its rules."""
    traced = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value))
    plain = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    array = jnp.asarray(value if traced or plain else floats(value, name))
    if jnp.iscomplexobj(array):
        raise InputError(f"{name} must be real numbers; got {array.dtype}")
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def _on_host(work: Callable[..., Any], results: Any, *arrays: Any) -> Any:
    return jax.pure_callback(work, results, *arrays, vmap_method="expand_dims")


def _shaped(model: jax.Array, width: int, dtype: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((*model.shape[:-1], width), dtype)  # type: ignore[no-untyped-call]


# JAX would round a tape of doubles unless x64 is on, so it travels as pairs of whole numbers.
def _answers(operations: Operations, strict: bool, *arrays: Any) -> Any:
    y, codes, tape = operations.solve(*map(np.asarray, arrays), strict=strict)
    return y, codes, tape.view(np.uint32)


def _derivative(work: Callable[..., Any], *arrays: Any) -> Any:
    x, parameters, codes, tape, *rest = map(np.asarray, arrays)
    return work(x, parameters, codes, np.ascontiguousarray(tape).view(np.float64), *rest)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _solve(operations: Operations, strict: bool, x: jax.Array, parameters: jax.Array) -> Any:
    if not any(isinstance(array, jax.core.Tracer) for array in (x, parameters)):
        found = _answers(operations, strict, x, parameters)
        return jax.device_put(found, x.device if len(x.devices()) == 1 else None)
    results = (
        _shaped(x, x.shape[-1], x.dtype),
        _shaped(x, 1, np.int8),
        _shaped(x, 2 * operations.tape_width, np.uint32),
    )
    y, codes, tape = _on_host(
        functools.partial(_answers, operations, False), results, x, parameters
    )
    return jnp.where(codes <= LAST_LEGAL, y, jnp.nan) if strict else y, codes, tape


@_solve.defjvp
def _solve_with_change(operations: Operations, strict: bool, inputs: Any, changes: Any) -> Any:
    y, codes, tape = _solve(operations, strict, *inputs)
    x, parameters = _barrier(operations.refusal, inputs) if operations.refusal else inputs
    dx, dparameters = changes
    results = _shaped(x, x.shape[-1], x.dtype), _shaped(x, parameters.shape[-1], parameters.dtype)
    solved = x, parameters, codes, tape

    def push_forward(_: Any, changes: Any) -> Any:
        work = functools.partial(_derivative, operations.push_forward)
        return *_on_host(work, results[:1], *solved, *changes), jnp.zeros_like(changes[1])

    def pull_back(_: Any, gradients: Any) -> Any:
        work = functools.partial(_derivative, operations.pull_back)
        return _on_host(work, results, *solved, gradients[0])

    # This is JAX's way to give a linear map with its transpose. The map must be square.
    changes = dx, jnp.broadcast_to(dparameters, results[1].shape)
    dy, _ = jax.lax.custom_linear_solve(lambda same: same, changes, push_forward, pull_back)
    return (y, codes, tape), (
        dy,
        *(np.zeros(one.shape, jax.dtypes.float0) for one in (codes, tape)),
    )


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _barrier(refusal: str, arrays: Any) -> Any:
    """The identity, which raises when a derivative reaches it."""
    return arrays


@_barrier.defjvp
def _refuse(refusal: str, *_: Any) -> Any:
    raise NotImplementedError(refusal)
