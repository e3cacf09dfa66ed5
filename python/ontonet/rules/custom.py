"""A rule that the user computes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ontonet import _core
from ontonet.checks import Bools, Floats, Ints, floats, positive, require
from ontonet.errors import InputError, located
from ontonet.rules.base import Rule
from ontonet.rules.states import bounds
from ontonet.scenes.lowering import Lowering
from ontonet.scenes.objects import Objects


class Custom(Rule):
    """lower ≤ function(states) ≤ upper, for each of M objects or groups of objects.

    `objects` selects M objects, so that `states` is M × d, or is an M × k table of groups, so that
    it is M × k × d. `function` returns M values, of which each depends on its own row only, and
    `gradient` returns an array shaped like `states`. Neither is called outside the hard bounds that
    other rules put on single coordinates. Where one is not finite, the solver takes a shorter step.
    """

    word = "custom"
    function: Callable[[Floats], ArrayLike]
    gradient: Callable[[Floats], ArrayLike]
    objects: Any = None
    lower: ArrayLike | None = 0.0
    upper: ArrayLike | None = None

    def constrain(self, to: Lowering) -> None:
        groups = self.groups(to.objects)
        if not callable(self.function) or not callable(self.gradient):
            raise InputError("function and gradient must be callable")
        if groups.size == 0:
            return
        shape = (*groups.shape, to.objects.positions.shape[1])
        place = f"rule {to.index} (custom)"

        def call(inputs: Floats) -> tuple[Floats, Floats]:
            with located(place):
                found, slopes = self.evaluate(inputs.reshape(shape), finite=False)
            return found, slopes.ravel()

        def probe(objects: Objects, problem: _core.Problem) -> None:
            """A start that is clear of the hard bounds has no other place to begin from."""
            lowest, highest = (problem.positions(side)[groups] for side in problem.hard_bounds())
            states = objects.positions[groups]
            clear = ((states > lowest) & (states < highest)).reshape(len(groups), -1).all(axis=1)
            with located(place):
                self.evaluate(np.minimum(np.maximum(states, lowest), highest), finite=clear)

        to.probes.append(probe)
        to.build.custom(groups.ravel().tolist(), call, *bounds(self.lower, self.upper, len(groups)))

    def groups(self, scene: Objects) -> Ints:
        table = np.asarray(self.objects, object)
        if table.ndim < 2:
            return scene.select(self.objects)
        members = scene.select(table.ravel().tolist())
        if table.ndim > 2 or members.size != table.size:
            raise InputError("a table of groups must hold names or indices, not classes")
        ordered = np.sort(members.reshape(table.shape), axis=1)
        require(ordered[:, 1:] != ordered[:, :-1], lambda row: f"group {row} repeats an object")
        return members.reshape(table.shape)

    def evaluate(self, states: Floats, finite: Bools | bool = True) -> tuple[Floats, Floats]:
        """The values and gradients, which must be finite in the rows that `finite` marks."""
        return (
            _checked(self.function(states.copy()), "function", states.shape[:1], finite),
            _checked(self.gradient(states.copy()), "gradient", states.shape, finite),
        )


def _checked(
    returned: ArrayLike, what: str, shape: tuple[int, ...], finite: Bools | bool
) -> Floats:
    array = floats(returned, f"the {what}'s result")
    if array.shape != shape:
        raise InputError(f"the {what} must return the shape {shape}; got {array.shape}")
    if finite is not False:
        fine = np.isfinite(array).reshape(len(array), -1).all(axis=1) | np.logical_not(finite)
        require(fine, lambda row: f"the {what} is not finite in row {row}")
    return array


def check_gradient(rule: Custom, scene: Objects, *, tolerance: float = 1e-5) -> float:
    """Compare a custom rule's gradient with central differences, at the scene's positions.

    Returns the largest error, relative to the largest slope. Raises `InputError`, naming the
    object and coordinate, if that exceeds `tolerance`.
    """
    groups = rule.groups(scene)
    states = scene.positions[groups]
    claimed = rule.evaluate(states)[1]
    measured = np.empty_like(claimed)
    step = 1e-5 * _core.typical_spacing(scene.positions)
    for place in np.ndindex(states.shape[1:]):
        nudge = np.zeros_like(states)
        nudge[:, *place] = step
        rise = rule.evaluate(states + nudge)[0] - rule.evaluate(states - nudge)[0]
        measured[:, *place] = rise / (2 * step)
    scale = max(np.abs(measured).max(initial=0), np.abs(claimed).max(initial=0)) or 1
    errors = np.abs(claimed - measured) / scale
    if errors.max(initial=0) > positive(tolerance, "tolerance"):
        worst = np.unravel_index(errors.argmax(), errors.shape)
        name = scene.name(int(groups[worst[:-1]]))
        raise InputError(
            f"the gradient is {claimed[worst]:g} for coordinate {worst[-1]} of object "
            f"{name!r}, but the function's slope is {measured[worst]:g}"
        )
    return float(errors.max(initial=0))
