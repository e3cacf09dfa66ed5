"""Repair as a layer for PyTorch.

The three operations are operators, so that compilers and tracers can record them. An operator's own
derivative serves neither `torch.func.grad` nor forward mode, so an `autograd.Function` wraps each.
"""

import functools
import inspect
import secrets
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import floats
from ontonet.errors import InputError, import_extra
from ontonet.layers import Operations, batch_axes, words
from ontonet.projector import LAST_LEGAL, Projector

if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch", "torch")

__all__ = ["Repair"]


class Repair(torch.nn.Module):
    """Maps each state to the nearest that obeys a projector's rules, and has exact derivatives.

    Args:
        projector: The rules.
        pull: Adds the gradient of pull·‖x − y‖², with y held fixed, to that of x.
        effort: As in a call of the projector.
        threads: Default: `torch.get_num_threads()`.
    """

    def __init__(
        self,
        projector: Projector,
        pull: float = 0,
        *,
        effort: float = 1,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self._handle = _Handle(Operations(projector, pull, effort, threads))

    @property
    def projector(self) -> Projector:
        return self._handle.operations.projector

    def forward(self, x: torch.Tensor, /, **values: Any) -> torch.Tensor:
        """The repaired states. Raises `InputError`, naming the rows, if any has no legal answer.

        Args:
            x: States, of the shape `(..., *projector.shape)`. A row with NaN gives NaN.
            values: The value of each parameter, which broadcasts over the batch.
        """
        return self._run(x, values, True)[0]

    def solve(self, x: torch.Tensor, /, **values: Any) -> tuple[torch.Tensor, NDArray[np.str_]]:
        """The states and the words of `Status`. A row that is not legal has no gradient.

        Args:
            x, values: As in a call.
        """
        y, codes = self._run(x, values, False)
        return y, words(np.array(codes.tolist(), np.int8).reshape(codes.shape[:-1]))

    def attempt(self, x: torch.Tensor, /, **values: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """As `solve`, with a mask of the legal rows, which `vmap` and `compile` can carry.

        Args:
            x, values: As in a call.
        """
        y, codes = self._run(x, values, False)
        return y, (codes[..., 0] <= LAST_LEGAL).to(y.device)

    def _run(
        self, x: torch.Tensor, values: dict[str, Any], strict: bool
    ) -> tuple[torch.Tensor, torch.Tensor]:
        operations = self._handle.operations
        numbers = {name: _on_host(value, name) for name, value in values.items()}
        rows, parameters = operations.projector._align(torch, _on_host(x, "x"), numbers)
        solve = torch.ops.ontonet.repair if torch.compiler.is_exporting() else _solve
        y, codes = solve(
            self._handle.key, rows, parameters, operations.tape_width, operations.refusal, strict
        )
        if len(operations.projector.shape) > 1:
            y = y.unflatten(-1, operations.projector.shape)
        return y.to(x.device) if torch.is_tensor(x) and not x.is_cpu else y, codes

    def extra_repr(self) -> str:
        return f"{self.projector}, pull={self._handle.operations.pull:g}"


def _on_host(value: Any, name: str) -> torch.Tensor:
    """In at least single precision: an answer that is rounded further breaks its rules."""
    if not isinstance(value, torch.Tensor):
        if isinstance(value, int | float) or torch.compiler.is_compiling():
            return torch.as_tensor(value, dtype=torch.float64, device="cpu")
        return torch.from_numpy(floats(value, name))
    if value.is_cpu and value.dtype in (torch.float32, torch.float64):
        return value
    if value.is_complex():
        raise InputError(f"{name} must be real numbers; got {value.dtype}")
    return value.to("cpu", torch.promote_types(value.dtype, torch.float32))


_OPERATIONS: dict[int, Operations] = {}


class _Handle:
    """An operator takes only tensors, so one names the operations, for as long as it lives.

    It is random, so that a graph from another process cannot find another layer's rules.
    """

    def __init__(self, operations: Operations) -> None:
        number = secrets.randbits(63)
        with torch.inference_mode(False):
            self.operations, self.key = operations, torch.tensor(number, device="cpu")
        _OPERATIONS[number] = operations
        weakref.finalize(self.key, _OPERATIONS.pop, number)

    def __reduce__(self) -> tuple[type[_Handle], tuple[Operations]]:
        return _Handle, (self.operations,)


def _call(name: str, key: torch.Tensor, *tensors: torch.Tensor, **more: Any) -> Any:
    operations = _OPERATIONS.get(int(key))
    if operations is None:
        raise InputError("this graph was made with a Repair layer that no longer exists")
    arrays = [tensor.numpy() for tensor in tensors]
    found = getattr(operations, name)(*arrays, threads=torch.get_num_threads(), **more)
    return torch.from_numpy(found[0]) if len(found) == 1 else tuple(map(torch.from_numpy, found))


def _define(name: str, signature: str, real: Any, fake: Any) -> Any:
    torch.library.define(f"ontonet::{name}", signature, tags=[torch.Tag.cudagraph_unsafe])
    torch.library.impl(f"ontonet::{name}", "cpu", real)
    torch.library.register_fake(f"ontonet::{name}", fake)
    return getattr(torch.ops.ontonet, name).default


def _empty(model: torch.Tensor, *others: torch.Tensor) -> torch.Tensor:
    return model.new_empty((*batch_axes(model, *others), model.shape[-1]))


def _empty_answers(
    key: torch.Tensor, x: torch.Tensor, parameters: torch.Tensor, tape_width: int, strict: bool
) -> tuple[torch.Tensor, ...]:
    axes = batch_axes(x, parameters)
    codes = x.new_empty((*axes, 1), dtype=torch.int8)
    return _empty(x, parameters), codes, x.new_empty((*axes, tape_width), dtype=torch.float64)


_GIVEN = "Tensor key, Tensor x, Tensor parameters"
_SOLVE = _define(
    "solve",
    f"({_GIVEN}, int tape_width, bool strict) -> (Tensor, Tensor, Tensor)",
    lambda key, x, parameters, _, strict: _call("solve", key, x, parameters, strict=strict),
    _empty_answers,
)
_PUSH_FORWARD = _define(
    "push_forward",
    f"({_GIVEN}, Tensor codes, Tensor tape, Tensor dx, Tensor dparameters) -> Tensor",
    functools.partial(_call, "push_forward"),
    lambda key, *tensors: _empty(*tensors),
)
_PULL_BACK = _define(
    "pull_back",
    f"({_GIVEN}, Tensor codes, Tensor tape, Tensor dy) -> (Tensor, Tensor)",
    functools.partial(_call, "pull_back"),
    lambda key, x, parameters, *rest: (_empty(x, parameters, *rest), _empty(parameters, x, *rest)),
)


class _Function(torch.autograd.Function):
    """Each takes the key first. Under `vmap`, each other tensor gains a leading axis."""

    def __init_subclass__(cls) -> None:
        # PyTorch asks for it at each call, which would take longer than the solve of a small batch.
        cls.forward.__signature__ = inspect.signature(cls.forward)  # type: ignore[attr-defined]

    @classmethod
    def vmap(cls, info: Any, dims: Any, key: Any, *inputs: Any) -> Any:
        def leading(value: Any, dim: int | None) -> Any:
            if not torch.is_tensor(value):
                return value
            return value[None] if dim is None else value.movedim(dim, 0)

        return cls.apply(key, *map(leading, inputs, dims[1:], strict=True)), 0


def _keep(ctx: Any, *solved: torch.Tensor) -> None:
    ctx.save_for_backward(*solved)
    ctx.save_for_forward(*solved)


def _or_zeros(change: torch.Tensor | None, model: torch.Tensor) -> torch.Tensor:
    return torch.zeros_like(model) if change is None else change


class _Solve(_Function):
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return _SOLVE(*inputs[:-1])

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.refusal = inputs[-1]
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)  # or each pass would fill a tape with zeros
        _keep(ctx, *inputs[:3], *output[1:])

    @staticmethod
    def solved(ctx: Any) -> Any:
        key, x, parameters, *rest = ctx.saved_tensors
        if ctx.refusal:
            x, parameters = (_Barrier.apply(ctx.refusal, one) for one in (x, parameters))
        return key, x, parameters, *rest

    @staticmethod
    def backward(ctx: Any, dy: Any, *_: Any) -> Any:
        solved = _Solve.solved(ctx)
        return None, *_PullBack.apply(*solved, _or_zeros(dy, solved[1])), None, None, None

    @staticmethod
    def jvp(ctx: Any, *changes: Any) -> Any:
        solved = _Solve.solved(ctx)
        given = map(_or_zeros, changes[1:3], solved[1:3], strict=True)
        return _PushForward.apply(*solved, *given), None, None


class _Linear(_Function):
    """Linear in what follows a solve's five tensors. Under straight rules, constant in those."""

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _keep(ctx, *inputs[:5])

    @classmethod
    def jvp(cls, ctx: Any, *changes: Any) -> Any:
        return cls.apply(*ctx.saved_tensors, *changes[5:])


class _PushForward(_Linear):
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return _PUSH_FORWARD(*inputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return *[None] * 5, *_PullBack.apply(*ctx.saved_tensors, *gradients)


class _PullBack(_Linear):
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return _PULL_BACK(*inputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return *[None] * 5, _PushForward.apply(*ctx.saved_tensors, *gradients)


class _Barrier(_Function):
    """The identity, which raises when a derivative reaches it."""

    @staticmethod
    def forward(refusal: str, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.refusal = inputs[0]

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise NotImplementedError(ctx.refusal)

    jvp = backward


# Dynamo cannot read a Function that has a forward mode, so it is told not to look.
@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _solve(
    key: torch.Tensor,
    x: torch.Tensor,
    parameters: torch.Tensor,
    tape_width: int,
    refusal: str,
    strict: bool,
) -> Any:
    return _Solve.apply(key, x, parameters, tape_width, strict, refusal)[:2]


# An exported graph keeps no Function, and so no derivative, but it keeps this operator whole.
torch.library.define(
    "ontonet::repair", f"({_GIVEN}, int tape_width, str refusal, bool strict) -> (Tensor, Tensor)"
)
torch.library.impl("ontonet::repair", "CompositeImplicitAutograd", _solve)
