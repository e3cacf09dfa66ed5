"""Which neurons hold which classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import whole
from ontonet.errors import InputError
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.targets import Label
from ontonet.ontology.graph import Id


class Ownership:
    """A neuron serves a class if weights other than 0 lead from it to that class's score."""

    def __init__(self, known: Knowledge) -> None:
        self._known, self._catalogue = known, known.catalogue
        used = {*known.outcomes, *(output for one in known.scoring for output in one)}
        self._reaches = known.network.reaches() & np.isin(range(len(known.classes)), list(used))

    def __len__(self) -> int:
        return len(self._reaches)

    def _outputs(self, name: Any) -> list[int]:
        return self._known.below.get(self._catalogue.graph.resolve(name), [])

    def neurons(self, name: Any) -> NDArray[np.intp]:
        """The neurons that hold a class or its descendants, those of the largest weights first.

        Args:
            name: The class.
        """
        network, outputs = self._known.network, self._outputs(name)
        weights = np.linalg.norm(network.from_neurons(network.depth)[:, outputs], axis=1)
        order = np.argsort(-weights, kind="stable")
        return np.compress(self._reaches[order][:, outputs].any(axis=1), order)

    def owned_by(self, name: Any) -> NDArray[np.intp]:
        """The neurons that serve this branch and nothing else.

        Args:
            name: The class at the top of the branch.
        """
        inside = self._reaches[:, self._outputs(name)].sum(axis=1)
        return np.flatnonzero((inside > 0) & (inside == self._reaches.sum(axis=1)))

    def classes(self, neuron: int) -> list[Label]:
        """The classes that a neuron serves.

        Args:
            neuron: Its number, from 0.
        """
        if whole(neuron, "neuron", 0) >= len(self):
            raise InputError(f"the neurons are 0 to {len(self) - 1}; got {neuron}")
        served = np.flatnonzero(self._reaches[neuron])
        numbers = sorted(self._known.classes[output] for output in served)
        return [self._catalogue.labels[number] for number in numbers]

    @property
    def owners(self) -> list[Label | None]:
        """By neuron: the deepest class above all that it serves, or `None` if there is none."""
        found: dict[bytes, Label | None] = {}
        for served in self._reaches:
            if served.tobytes() not in found:
                key = self._common([self._known.classes[k] for k in np.flatnonzero(served)])
                found[served.tobytes()] = None if key is None else self._catalogue.spelling(key)
        return [found[served.tobytes()] for served in self._reaches]

    def _common(self, numbers: list[int]) -> Id | None:
        lineages = [self._catalogue.lineages[number] for number in numbers] or [[]]
        shared = set(lineages[0]).intersection(*lineages)
        above = [key for key in lineages[0] if key in shared]
        return max(above, key=self._catalogue.graph.depth, default=None)
