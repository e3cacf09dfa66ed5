"""A scene as plain data, with what is known of its answer, and the same scene in other terms."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse

import ontonet as on
from ontonet.rules.base import RULES

LENGTHS = "gap", "min", "max", "radii"
PLACES = "lower", "upper", "centre"
INDICES = "a", "b", "objects"


@dataclass
class Case:
    """Each rule is a word and its arguments. A `linear` matrix is rows × objects × coordinates."""

    kind: str
    positions: np.ndarray
    sizes: np.ndarray
    radii: np.ndarray
    yaw: np.ndarray
    weights: np.ndarray
    locked: np.ndarray
    rules: list
    planted: np.ndarray  # legal, unless the case is impossible
    strain: np.ndarray | None = None  # Σ|multiplier·slope|, if the planted state is the nearest
    possible: bool = True

    @cached_property
    def axes(self):
        """Each object's own right, front and up, as rows."""
        count, dim = self.positions.shape
        axes = np.tile(np.eye(dim), (count, 1, 1))
        if self.yaw.any():
            cos, sin = np.cos(np.radians(self.yaw)), np.sin(np.radians(self.yaw))
            axes[:, :2, :2] = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
        return axes

    def reach(self, objects, normals):
        """How far each body extends from its centre along its normal."""
        along = np.abs(self.axes[objects] @ normals[..., None])[..., 0]
        return (along * self.sizes[objects]).sum(-1) / 2 + self.radii[objects]

    def scene(self):
        given = {key: getattr(self, key) for key in ("sizes", "radii", "yaw", "locked")}
        given = {key: value for key, value in given.items() if value.any()}
        rules = [self.rule(*rule) for rule in self.rules]
        return on.Scene(self.positions, weights=self.weights, rules=rules, **given)

    def rule(self, word, arguments):
        arguments = dict(arguments)
        if word == "any_of":
            arguments["rules"] = [self.rule(*option) for option in arguments["rules"]]
        elif word == "linear":
            matrix = arguments["matrix"].reshape(-1, self.positions.size)
            arguments["matrix"] = scipy.sparse.csr_array(matrix) if matrix.size > 2000 else matrix
        elif word == "each":
            word = "linear"
        elif word == "ellipsoid":
            centre, radii = arguments.pop("centre"), arguments.pop("radii")
            return on.Custom(
                lambda states: 1 - (((states - centre) / radii) ** 2).sum(1),
                lambda states: -2 * (states - centre) / radii**2,
                **arguments,
            )
        if len(arguments.get("objects", ())) == len(self.positions):
            del arguments["objects"]
        return RULES[word](**arguments)


def _edit(rules, change):
    """The rules after `change(word, key, value, arguments)` of each argument, in choices too."""
    return [
        (
            word,
            {
                key: _edit(value, change) if key == "rules" else change(word, key, value, arguments)
                for key, value in arguments.items()
            },
        )
        for word, arguments in rules
    ]


def rescaled(case, unit):
    def change(word, key, value, arguments):
        return value * unit if key in LENGTHS + PLACES else value

    lengths = "positions", "sizes", "radii", "planted", *["strain"] * (case.strain is not None)
    arrays = {key: getattr(case, key) * unit for key in lengths}
    return replace(case, rules=_edit(case.rules, change), **arrays)


def shifted(case, origin):
    def change(word, key, value, arguments):
        if key not in PLACES:
            return value
        if word == "linear":
            return value + arguments["matrix"].sum(1) @ origin
        return value + (arguments["matrix"] @ origin if word == "each" else origin)

    if any(word == "norm_bound" for word, _ in case.rules):  # it measures from the origin
        return case
    places = {"positions": case.positions + origin, "planted": case.planted + origin}
    return replace(case, rules=_edit(case.rules, change), **places)


def reweighted(case, factor):
    def change(word, key, value, arguments):
        return value * factor if key == "weight" else value

    rules = _edit(case.rules, change)
    strain = None if case.strain is None else case.strain * factor
    return replace(case, weights=case.weights * factor, strain=strain, rules=rules)


def _arrays(case):
    return {
        key: value
        for key, value in vars(case).items()
        if key in case.__match_args__ and isinstance(value, np.ndarray)
    }


def reordered(case, order):
    """With the objects in that order, and the rules reversed."""
    new_index = np.argsort(order)

    def change(word, key, value, arguments):
        if key == "matrix" and word == "linear":
            return value[:, order]
        return new_index[value] if key in INDICES else value

    arrays = {key: value[order] for key, value in _arrays(case).items()}
    return replace(case, rules=_edit(case.rules, change)[::-1], **arrays)


def with_stranger(case, distance):
    """With a large object far away, which only `no_overlap` covers."""

    def change(word, key, value, arguments):
        padded = key == "matrix" and word == "linear"
        return np.pad(value, [(0, 0), (0, 1), (0, 0)]) if padded else value

    arrays = {key: np.concatenate([value, value[:1]]) for key, value in _arrays(case).items()}
    far = distance * (np.ptp([case.positions, case.planted]) + case.sizes.max() + case.radii.max())
    arrays["positions"][-1] = arrays["planted"][-1] = case.planted[0] + far
    for key in "sizes", "radii":
        arrays[key][-1] *= distance / 100
    if "strain" in arrays:
        arrays["strain"][-1] = 0
    return replace(case, rules=_edit(case.rules, change), **arrays)
