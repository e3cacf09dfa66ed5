"""LOGOS and the Deep Delta operator: Algorithms 2 and 1 of the paper."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ontonet import _core
from ontonet.checks import Floats, between, brief, flag, floats, whole
from ontonet.errors import ArgumentError, InputError, one_of, unknown
from ontonet.logos.curvature import METHODS
from ontonet.logos.tasks import Observed, as_observed, lower_task
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene

REFERENCE_WEIGHTS = np.array([1.0, 10.0, 2.0])
TARGETS = ("none", "printed", "real")  # in the core's order
DECISIONS = np.array(["continue", "shrink", "branch"])
KEPT_NUMBERS = 2_000_000  # of states in a trace, by default

_PLAIN: dict[str, Any] = dict.fromkeys(
    ["normalise", "clip_gradient", "physics_start", "gate", "projection"], False
)
_PRESETS: dict[str, dict[str, Any]] = {
    "baseline": {**_PLAIN, "target": "none"},
    "v1": {**_PLAIN, "target": "none", "curvature": 0.5},
    "v2": {"target": "printed", "beta": 0.8, "curvature": 0.5, "projection": False},
}
_RANGES = {
    "data": (0, 1e12), "physics": (0, 1e12), "logic": (0, 1e12), "beta": (0, 2), "alpha": (0, 1e12),
    "tolerance": (0, 1e12), "curvature": (-1, 1),
}  # fmt: skip


def deep_delta(
    x: ArrayLike, gradient: ArrayLike, beta: ArrayLike, target: ArrayLike, *, clip: bool = False
) -> Floats:
    """x + β · k · kᵀ(target − x), where k is the unit gradient, along the last axis.

    β = 0 does nothing, 1 projects onto the plane through the target, and 2 reflects in it. Where
    the gradient is shorter than 1e-8, x stays as it is; elsewhere `clip` keeps it within ±1.

    Args:
        x: The states, along the last axis.
        gradient: Gives the direction of each step.
        beta: The gate, from 0 to 2: one number, or one for each state.
        target: A point of the plane that each step aims at.
        clip: Whether to keep the result within ±1.
    """
    given = {"x": x, "gradient": gradient, "target": target, "beta": beta}
    arrays = {name: floats(value, name) for name, value in given.items()}
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{name} must be finite")
    *vectors, gate = arrays.values()
    if ((gate < 0) | (gate > 2)).any():
        raise InputError(f"beta must be from 0 to 2; got {brief(beta)}")
    try:
        state, slope, goal = np.broadcast_arrays(*vectors)
        squared = np.einsum("...k,...k", slope, slope)
        np.broadcast_shapes(gate.shape, squared.shape)
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"the shapes do not fit: {shapes}") from None
    gain = np.asarray(_core.delta_gain(gate, squared, np.einsum("...k,...k", slope, goal - state)))
    moved: Floats = state + gain[..., None] * slope
    vanished = np.asarray(_core.delta_gain(1, squared, 1))[..., None] == 0
    return np.where(vanished, moved, moved.clip(-1, 1)) if clip else moved


class Trace(NamedTuple):
    """One entry for the start, and one for each step. The projection is not part of it."""

    losses: Floats
    parts: Floats  # the weighted data, physics and logic losses
    gradient_norms: Floats
    decisions: NDArray[np.str_]  # of the gate
    states: Floats  # steps × N × d
    state_steps: NDArray[np.int64]  # the steps that `states` holds


class LogosResult(Result):
    """A repair result, with the energy of its state."""

    energy: float  # Eq. 5, under the settings' weights
    reference_energy: float  # under the weights (1, 10, 2), which makes settings comparable
    parts: Floats  # the mean squares: data, physics and logic
    loop_violation: float  # the largest violation before the projection
    trace: Trace

    @property
    def steps(self) -> int:
        """How many steps the loop took."""
        return len(self.trace.losses) - 1

    def __str__(self) -> str:
        return f"{super().__str__()}\n  the energy is {self.energy:.6g} after {self.steps} steps"


@dataclass(frozen=True, kw_only=True)
class Logos:
    """Settings for LOGOS. The default ends on a state that obeys the hard rules.

    Args:
        data, physics, logic: The weights of the loss's three parts.
        beta: The Delta operator's gate, from 0 to 2.
        alpha: The learning rate, which the real target does without.
        steps, tolerance: The loop ends after that many steps, or once the loss is below that.
        normalise: Divide each part by its number of nodes or constraints.
        clip_gradient: Keep the whole gradient's norm within 1.
        clip_states: Keep every coordinate within ±1, the printed reading of the projection.
        physics_start: Begin at the nearest state that obeys the physical rules.
        target: "real" aims at the nearest points of the violated constraints; "printed" at
            s − α·g; "none" is gradient descent, without the Delta operator.
        curvature: How strongly a node's curvature scales its step, from −1 to 1; 0 is off.
        curvature_method: A method of `forman_curvature`.
        gate: Take back and shrink a step that raises the loss; at a stall, branch and then stop.
        projection: End with `repair`.
        seed: For the gate's branches.
    """

    data: float = 1.0
    physics: float = 10.0
    logic: float = 2.0
    beta: float = 1.0
    alpha: float = 0.01
    steps: int = 200
    tolerance: float = 1e-6
    normalise: bool = True
    clip_gradient: bool = True
    clip_states: bool = False
    physics_start: bool = True
    target: str = "real"
    curvature: float = 0.0
    curvature_method: str = "onn"
    gate: bool = True
    projection: bool = True
    seed: int = 0

    def __new__(cls, **settings: Any) -> Self:
        for key in settings.keys() - cls.__dataclass_fields__:
            raise ArgumentError(f"Logos: {unknown('setting', key, cls.__dataclass_fields__)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        settings = vars(self)
        settings.update({key: getattr(self, key) for key in self.__dataclass_fields__})
        if self.curvature is True:
            settings["curvature"] = 0.5
        for key, (low, high) in _RANGES.items():
            settings[key] = between(settings[key], key, low, high)
        for key in (*_PLAIN, "clip_states"):
            settings[key] = flag(settings[key], key)
        settings["steps"], settings["seed"] = (
            whole(self.steps, "steps", 0),
            whole(self.seed, "seed", 0),
        )
        settings["target"] = one_of("target", self.target, TARGETS)
        settings["curvature_method"] = one_of("method", self.curvature_method, METHODS)

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """The paper's "baseline", "v1" or "v2", as printed. None of them projects.

        Args:
            name: "baseline", "v1" or "v2".
            changes: Settings that differ from it.
        """
        return cls(**_PRESETS[one_of("preset", name, _PRESETS)] | changes)

    def replace(self, **changes: Any) -> Self:
        """These settings, with some `changes`."""
        return dataclasses.replace(self, **changes)

    def project(
        self,
        scene: Scene | Observed,
        references: Any = None,
        anchors: Any = None,
        *,
        keep_every: int | None = None,
    ) -> LogosResult:
        """Run LOGOS from the scene's states.

        Args:
            scene: A scene, or one with its observations.
            references: N × d observed states. Default: the scene's own.
            anchors: The objects that were observed. Default: all.
            keep_every: Keep the state of every so many steps in the trace; 0 keeps none. By
                default it is every step, or as many as fit in 16 MB.
        """
        task = as_observed(scene)
        task = task._replace(
            **{
                key: value
                for key, value in (("references", references), ("anchors", anchors))
                if value is not None
            }
        )
        original = task.scene
        if keep_every is None:
            keep_every = 1 + original.positions.size * (self.steps + 1) // KEPT_NUMBERS
        lowered = lower_task(task, with_graph=self.curvature != 0)
        outcome, parts, violation, rows, states = _core.logos(
            lowered, self._settings(), whole(keep_every, "keep_every", 0)
        )

        result, rows = LogosResult(original, outcome, 0.0), rows.reshape(-1, 6)
        result.energy = float(parts @ [self.data, self.physics, self.logic])
        result.reference_energy = float(parts @ REFERENCE_WEIGHTS)
        result.parts, result.loop_violation = parts, violation
        kept = np.arange(0, len(rows), keep_every) if keep_every else np.zeros(0, np.int64)
        stride, (count, dim) = original._problem.stride, original.positions.shape
        states = states.reshape(len(kept), len(result._x) // stride, stride)[:, :count, :dim]
        decisions = DECISIONS[rows[:, 5].astype(int)]
        result.trace = Trace(rows[:, 0], rows[:, 1:4], rows[:, 4], decisions, states, kept)
        return result

    def _settings(self) -> dict[str, object]:
        numbered = {
            "target": TARGETS.index(self.target),
            "curvature_method": METHODS.index(self.curvature_method),
        }
        return vars(self) | numbered
