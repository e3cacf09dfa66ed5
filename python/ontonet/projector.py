"""Rules compiled once, and applied to a batch of states in one call."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ontonet import _core
from ontonet.checks import (
    LARGEST,
    Bools,
    Floats,
    brief,
    floats,
    positive,
    require,
    thread_count,
    whole,
)
from ontonet.errors import ArgumentError, InputError, unknown
from ontonet.learning.engine import engine
from ontonet.ontology.graph import Ontology
from ontonet.rules.base import Rule, require_one_solve
from ontonet.rules.logic import as_rules
from ontonet.rules.parameter import Parameter
from ontonet.scenes.lowering import NONE, Lowering
from ontonet.scenes.objects import HEAVIEST, LIGHTEST, MOST_NUMBERS, Objects
from ontonet.scenes.result import Conflict, Status, name_conflict
from ontonet.scenes.solve import effort_of

type Shape = tuple[int, ...]

STATUS_NAMES = np.array([str(status) for status in Status])  # by the core's codes
LAST_LEGAL = tuple(Status).index(Status.FEASIBLE)


class Projector:
    """Rules compiled once. Calling it repairs each state of a batch, as `repair` would.

    Args:
        rules: The rules. Bounds of `Linear` and `Within` may be a `Parameter`.
        shape: That of one state: `(d,)` is one object, and `(N, d)` is N.
        sizes, radii, weights: As in a `Scene`, or a `Parameter`. Weights may also be given for each
            coordinate, and a parameter's are for the shape `(d,)`.
        outlines, parts, yaw, names, classes, locked, turn, ontology, dim: As in a `Scene`.
        tolerance: As in `repair`.
    """

    def __init__(
        self,
        rules: Iterable[Rule],
        shape: Sequence[int] | int,
        *,
        sizes: Any = None,
        radii: Any = None,
        outlines: Any = None,
        parts: Any = None,
        yaw: Any = None,
        names: Sequence[str | None] | None = None,
        classes: Sequence[str | None] | None = None,
        weights: Any = None,
        locked: Any = None,
        turn: str | Sequence[str | None] | None = None,
        ontology: Ontology | None = None,
        dim: int | None = None,
        tolerance: float | None = None,
    ) -> None:
        self.rules = as_rules(rules)
        self.shape = _read_shape(shape)
        table = (1, *self.shape)[-2:]
        if (
            len(self.shape) == 1
            and np.shape(locked) == self.shape
            and not isinstance(locked[0], str)
        ):
            locked = np.reshape(locked, table)
        if isinstance(sizes, Parameter) and isinstance(radii, Parameter):
            raise InputError("only one of sizes and radii can be a parameter")
        shared: dict[str, Any] = {
            "yaw": yaw, "names": names, "classes": classes, "locked": locked, "turn": turn,
            "ontology": ontology, "dim": dim, "outlines": outlines, "parts": parts,
        }  # fmt: skip
        objects = self._objects = _plain_objects(table, sizes, radii, shared)
        if objects.has_shapes and isinstance(sizes, Parameter):
            raise InputError("sizes cannot be a parameter where objects have outlines or parts")
        lowering = _Compiling(objects, self.rules)
        extents = {"sizes": objects._given.get("sizes"), "radii": objects._given.get("radii")}
        if isinstance(weights, Parameter):
            masses = np.ones(self.shape[:1])
        else:
            masses = self._read_weights(weights)
        firsts = [
            lowering.extent_slots(sizes, extents["sizes"], len(self.shape)),
            lowering.extent_slots(radii, extents["radii"], len(self.shape)),
            lowering.take(weights, masses.shape, LIGHTEST, HEAVIEST).start
            if isinstance(weights, Parameter)
            else NONE,
        ]
        self._core = _core.Batch(
            lowering.finish(), extents["sizes"], extents["radii"], objects._given.get("yaw"),
            masses, firsts, lowering.least, lowering.most,
            0 if tolerance is None else positive(tolerance, "tolerance"), engine().dense_kernel,
        )  # fmt: skip
        self._layout = list(lowering.taken)
        self._shapes = dict(self._layout)
        self._least, self._most = lowering.least, lowering.most
        given = {"sizes": sizes, "radii": radii, "weights": weights}
        kept = {**extents, "weights": masses}
        self._arguments = {
            **shared, "rules": self.rules, "shape": self.shape, "tolerance": tolerance,
            "names": objects._names, "classes": objects.classes, "yaw": objects._given.get("yaw"),
            "locked": objects._given.get("locked"), "outlines": objects.outlines,
            "parts": objects.parts,
            "turn": None if turn is None else objects.turn_words,
            **{key: one if isinstance(one, Parameter) else kept[key] for key, one in given.items()},
        }  # fmt: skip

    @property
    def parameters(self) -> dict[str, Shape]:
        """The shape that each parameter has for one state, by name."""
        return dict(self._layout)

    def __call__(
        self, x: ArrayLike, /, *, threads: int | None = None, effort: float = 1, **values: ArrayLike
    ) -> Batch:
        """Repair each state. A bad one spoils no other: it ends `unknown`, with NaN for an answer.

        Args:
            x: States, of the shape `(..., *shape)`.
            threads: The answers do not depend on it. Default: every core.
            effort: Scales every budget of work. At 1, a pile of boxes is made legal at once, and
                proved only if that is cheap; `repair` searches about 700 times as long.
            values: The value of each parameter, which broadcasts over the batch.
        """
        cores = thread_count(threads)

        def own(value: Any, name: str) -> Floats:  # the batch reads it again, when it is asked to
            is_plain = type(value) is np.ndarray and value.dtype == np.float64
            return self._core.copy(value, cores) if is_plain else floats(value, name)

        numbers = {name: own(value, name) for name, value in values.items()}
        return Batch(self, *self._align(np, own(x, "x"), numbers), effort_of(effort), cores)

    def _align(self, xp: ModuleType, x: Any, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """States and parameters, each flat after the batch's axes. Those are 1 if all share them.

        `xp` is NumPy or a library like it, so that gradients flow back through this.
        """
        for name in values:
            if name not in self._shapes:
                raise ArgumentError(unknown("parameter", name, self._shapes))
        if tuple(x.shape[-len(self.shape) :]) != self.shape:
            raise InputError(f"x must end in the shape {self.shape}; got {tuple(x.shape)}")
        axes, shared = tuple(x.shape[: -len(self.shape)]), True
        for name, shape in self._layout:
            if name not in values:
                raise ArgumentError(
                    f"the parameter {name!r} needs a value, whose shape ends in {shape}"
                )
            given = tuple(values[name].shape)
            both = _broadcast(axes + shape, given)
            if both is None or both[-len(shape) :] != shape:
                raise InputError(f"{name} must broadcast to the shape {axes + shape}; got {given}")
            axes = both[: -len(shape)]
            shared = shared and all(length == 1 for length in given[: -len(shape)])

        def flat(array: Any, lead: Shape, shape: Shape) -> Any:
            if tuple(array.shape) != lead + shape:
                array = xp.broadcast_to(array, lead + shape)
            return array if len(shape) == 1 else array.reshape(*lead, math.prod(shape))

        rows, lead = flat(x, axes, self.shape), (1,) * len(axes) if shared else axes
        parts = [flat(values[name], lead, shape) for name, shape in self._layout]
        if not parts:
            return rows, xp.zeros((*lead, 0), dtype=x.dtype, device=getattr(x, "device", None))
        return rows, parts[0] if len(parts) == 1 else xp.concatenate(parts, -1)

    def _read_weights(self, given: Any) -> Floats:
        count = len(self._objects)
        weights = floats(1 if given is None else given, "weights", none=1)
        if weights.shape not in ((), (count,), self.shape):
            raise InputError(
                f"expected one weight, {count}, or the shape {self.shape}; got {weights.shape}"
            )
        require(
            (weights >= LIGHTEST) & (weights <= HEAVIEST),
            lambda row: f"weight {row} must be from {LIGHTEST:g} to {HEAVIEST:g}",
        )
        return weights if weights.ndim else np.full(count, weights)

    # A pickle holds arrays and Python objects only, and is compiled again where it is loaded.
    def __getstate__(self) -> dict[str, Any]:
        return self._arguments

    def __setstate__(self, state: dict[str, Any]) -> None:
        Projector.__init__(self, **state)

    def __repr__(self) -> str:
        named = f", parameters {', '.join(self.parameters)}" if self._layout else ""
        return f"<Projector: shape {self.shape}, {len(self.rules)} rules{named}>"


class Batch:
    """A projector's answers. Each array begins with the axes of the batch."""

    positions: Floats  # unless a state is `feasible`, a best effort
    cost: Floats

    def __init__(
        self, projector: Projector, x: Floats, parameters: Floats, effort: float, threads: int
    ) -> None:
        axes, x, parameters = x.shape[:-1], as_table(x), as_table(parameters)
        self._projector, self._inputs, self._axes = projector, (x, parameters), axes
        self._effort, self._threads = effort, threads
        y, self._codes, cost, self._tape = projector._core.solve(
            x, parameters, False, effort, threads
        )
        self.positions, self.cost = y.reshape(axes + projector.shape), cost.reshape(axes)

    @cached_property
    def status(self) -> NDArray[np.str_]:
        """The words of `Status`."""
        return np.reshape(STATUS_NAMES[self._codes], self._axes)

    @cached_property
    def feasible(self) -> Bools:
        """Whether every hard rule holds."""
        return (self._codes <= LAST_LEGAL).reshape(self._axes)

    @cached_property
    def yaw(self) -> Floats:
        """Of each object, in degrees."""
        turns = self._projector._core.turns(*self._inputs, self._codes, self._tape)
        yaw: Floats = self._projector._objects.yaw + np.degrees(turns)
        return yaw.reshape(self._axes + self._projector.shape[:-1])

    @cached_property
    def multipliers(self) -> Floats:
        """One for each row of the `Linear` rules, in order: positive where a lower bound pushes.

        Under such rules alone, positions = x + multipliers · matrix / weights.
        """
        found = self._projector._core.multipliers(
            *self._inputs, self._codes, self._tape, self._threads
        )
        return found.reshape(self._axes + found.shape[1:])

    def conflict(self, *index: int) -> list[Conflict]:
        """The rules that cannot hold together for the state at this index, if there are any."""
        row = int(np.arange(len(self._codes)).reshape(self._axes)[index])
        if self.feasible[index] or np.isnan(self.cost[index]):
            return []
        x, parameters = self._inputs
        outcome = self._projector._core.explain(
            x[[row]], parameters[[row % len(parameters)]], self._effort
        )
        return name_conflict(self._projector._objects, self._projector.rules, outcome[6])

    def _cause(self, *index: int) -> str:
        """Why the state at this index has no legal answer."""
        projector, (x, parameters) = self._projector, self._inputs
        row = np.arange(len(x)).reshape(self._axes)[index]
        if not (abs(x[row]) <= LARGEST).all():
            return f"x must be at most {LARGEST:g} in size"
        names = (name for name, shape in projector._layout for _ in range(math.prod(shape)))
        ranges = names, parameters[row % len(parameters)], projector._least, projector._most
        for name, value, least, most in zip(*ranges, strict=True):
            if not least <= value <= most:
                return f"{name} must be from {least:g} to {most:g}, and is {value:g}"
        proved = self.status[index] == Status.INFEASIBLE
        rules = "; ".join(map(str, self.conflict(*index)[:3]))
        return f"{'these cannot all hold' if proved else 'these stay broken'}: {rules}"

    def __repr__(self) -> str:
        counts = zip(Status, np.bincount(self._codes, minlength=len(Status)), strict=True)
        return f"<Batch: {', '.join(f'{n} {status}' for status, n in counts if n) or 'empty'}>"


class _Compiling(Lowering):
    """Also lays the parameters side by side, each with the range that its uses allow."""

    def __init__(self, objects: Objects, rules: Sequence[Rule]) -> None:
        require_one_solve(rules)
        super().__init__(objects, rules)
        self.taken: dict[tuple[str, Shape], range] = {}
        self.least, self.most = np.zeros(0), np.zeros(0)

    def take(self, parameter: Parameter, shape: Shape, least: float, most: Floats | float) -> range:
        key, count = (parameter.name, shape), math.prod(shape)
        if key not in self.taken:
            self.taken[key] = range(len(self.least), len(self.least) + count)
            self.least = np.append(self.least, np.full(count, -np.inf))
            self.most = np.append(self.most, np.full(count, np.inf))
        slots = self.taken[key]
        self.least[slots] = np.maximum(self.least[slots], least)
        self.most[slots] = np.minimum(self.most[slots], most)
        return slots

    def slots(self, parameter: Parameter, count: int, open_end: float) -> range:
        return self.take(parameter, (count,), min(open_end, -LARGEST), max(open_end, LARGEST))

    def extent_slots(self, given: Any, plain: Floats | None, axes: int) -> int:
        """A ball's size, and a box's radius, must be 0."""
        if not isinstance(given, Parameter) or plain is None:
            return NONE
        self.knows_extents = False
        return self.take(given, plain.shape[2 - axes :], 0, LARGEST * plain.ravel()).start


def as_table(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])


def _broadcast(one: Shape, other: Shape) -> Shape | None:
    """As NumPy's, but a compiler's symbolic lengths pass through it."""
    spare = len(other) - len(one)
    pairs = list(zip((1,) * spare + one, (1,) * -spare + other, strict=True))
    if any(a != b and a != 1 and b != 1 for a, b in pairs):
        return None
    return tuple(b if a == 1 else a for a, b in pairs)


def _read_shape(given: Any) -> Shape:
    lengths = tuple(given) if np.iterable(given) else (given,)
    if len(lengths) not in (1, 2):
        raise InputError(f"shape must be (d,) or (N, d); got {brief(given)}")
    shape = tuple(whole(length, "each length of the shape") for length in lengths)
    if math.prod(shape) > MOST_NUMBERS:
        raise InputError(f"a state may hold at most {MOST_NUMBERS:,} coordinates")
    return shape


def _plain_objects(table: Shape, sizes: Any, radii: Any, shared: dict[str, Any]) -> Objects:
    """At the origin. A parameter gives an extent of 1 to each object that has none."""

    def objects(sizes: Any, radii: Any) -> Objects:
        return Objects(np.zeros(table), sizes=sizes, radii=radii, weights=None, **shared)

    if isinstance(sizes, Parameter):
        balls = objects(None, radii)
        return objects(np.outer(balls.radii == 0, np.ones(balls.dim)), radii)
    if isinstance(radii, Parameter):
        return objects(sizes, ~objects(sizes, None).is_box)
    return objects(sizes, radii)
