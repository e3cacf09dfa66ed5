"""All that a model has learned. It never changes: a stage makes a new one."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import LARGEST, require
from ontonet.errors import InputError
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.engine import engine
from ontonet.learning.memory import Cell
from ontonet.learning.network import Network
from ontonet.learning.scaling import Moments, Singles
from ontonet.ontology.graph import Id

if TYPE_CHECKING:
    from ontonet.learning._engine import Predictor


@dataclass(frozen=True)
class Knowledge:
    """Each class that had rows of its own has an output of the network."""

    catalogue: Catalogue
    moments: Moments
    network: Network  # reads the features less their centre
    classes: tuple[int, ...] = ()  # by output
    memory: tuple[list[Cell], ...] = ()  # by output
    outcomes: tuple[int, ...] = ()  # the outputs that compete; subclasses have replaced the rest
    scoring: tuple[tuple[int, ...], ...] = ()  # by class: its score is their log-sum-exp
    branches: tuple[Id | None, ...] = ()  # by neuron: whose classes may read it; None for all
    capacity: int = 0  # neurons, with the dead ones
    arrivals: tuple[int, ...] = ()  # by stage: the number of classes after it
    sharpness: float = 1.0  # of the softmax; it undoes label smoothing

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def predictor(self) -> Predictor:
        network, offsets = self.network, offsets_for(self.outcomes, self.network.outputs)
        return engine().Predictor(network.layers, network.leak, self.moments.centre, offsets)

    def outputs(self, x: NDArray[Any], threads: int, first: int | None = None) -> list[Singles]:
        """What each layer writes, from the first on. By default, only the head's."""
        found = self.predictor.outputs(x, self.network.depth if first is None else first, threads)
        if found is None:
            raise overflow(x)
        return found

    @cached_property
    def below(self) -> dict[Id, list[int]]:
        """For each class of the graph, the outputs of it and its descendants, if there are any."""
        found: dict[Id, list[int]] = {}
        for output, number in enumerate(self.classes):
            for key in self.catalogue.lineages[number]:
                found.setdefault(key, []).append(output)
        return found


def offsets_for(outputs: Any, count: int) -> Singles:
    """What to add to the scores so that only these outputs compete."""
    offsets = np.full(count, -np.inf, np.float32)
    offsets[list(outputs)] = 0
    return offsets


def check_size(x: NDArray[Any]) -> None:
    if not max(-x.min(initial=0), x.max(initial=0)) <= LARGEST:
        legal = np.abs(x) <= LARGEST
        require(
            legal,
            lambda row: (
                f"row {row}, column {legal[row].argmin()} of X is {x[row, legal[row].argmin()]}; "
                f"features must be within ±{LARGEST:g}, with no NaN or infinity"
            ),
        )


def overflow(x: NDArray[Any]) -> InputError:
    check_size(x)
    return InputError("the scores overflow: X lies far outside all that the model has learned from")
