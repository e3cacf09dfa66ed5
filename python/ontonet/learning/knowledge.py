"""All that a model has learned. It never changes: a stage makes a new one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.errors import InputError
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.kept import Kept
from ontonet.learning.memory import Cells
from ontonet.learning.network import Network
from ontonet.learning.rows import Matrix, Singles, check_size, chunks, for_engine
from ontonet.learning.vocabulary import Vocabulary
from ontonet.learning.warp import Warp
from ontonet.ontology.graph import Id

if TYPE_CHECKING:
    from ontonet.learning._engine import Predictor
    from ontonet.learning.novelty import Novelty

CHUNK = 1 << 21  # numbers that prediction holds at a time


@dataclass(frozen=True)
class Knowledge:
    """Each class that had rows of its own has an output of the network."""

    catalogue: Catalogue
    intake: Warp | Vocabulary  # from the user's features to the network's
    network: Network
    memory: Cells | Kept | str | None = None  # a text says why it is lacking
    early: Floats | None = None  # the features' first values, until they suffice to judge tails
    classes: tuple[int, ...] = ()  # by output
    outcomes: tuple[int, ...] = ()  # the outputs that compete; subclasses have replaced the rest
    scoring: tuple[tuple[int, ...], ...] = ()  # by class: its score is their log-sum-exp
    branches: tuple[Id | None, ...] = ()  # by neuron: whose classes may read it; None for all
    capacity: int = 0  # neurons, with the dead ones
    arrivals: tuple[int, ...] = ()  # by stage: the number of classes after it
    rows: int = 0  # in the memory
    rested: int = 0  # the rows at the last stage of full length
    young: int = 0  # the last so many outputs have had only brief stages
    linear: bool = False  # the head began as the linear discriminant
    sharpness: float = 1.0  # of the softmax; it undoes label smoothing
    calibration: tuple[float, float] = (1.0, 0.0)  # a further factor on the scores, and an offset
    novelty: Novelty | None = None  # `None`: it follows from the memory

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def remembered(self) -> Cells | Kept:
        if not isinstance(self.memory, Cells | Kept):
            raise InputError(f"this needs the model's memory, but {self.memory}")
        return self.memory

    def unlearned(self, classes: tuple[int, ...] = ()) -> Knowledge:
        """With no weights: nothing of earlier training is left."""
        blank: dict[str, Any] = dict.fromkeys(["outcomes", "scoring", "branches"], ())
        network = self.network.blank()
        return replace(
            self, network=network, classes=classes, capacity=0, novelty=None, early=None, **blank
        )

    @cached_property
    def predictor(self) -> Predictor:
        centre = self.intake.centre if isinstance(self.intake, Warp) else None
        return self.network.predictor(centre, self.offsets)

    @cached_property
    def offsets(self) -> Singles:
        return offsets_for(self.outcomes, self.network.outputs)

    @cached_property
    def _direct(self) -> bool:
        return isinstance(self.intake, Warp) and not (self.intake.fences or self.intake.bends)

    def _run[T](self, x: Matrix, run: Callable[[dict[str, Any]], T | None]) -> list[T]:
        """Most rows go to the engine as they are. The rest are prepared, a chunk at a time."""
        dense = isinstance(x, np.ndarray)
        if dense and self._direct and (whole := run({"rows": x})) is not None:
            return [whole]
        check_size(x)
        width = x.shape[1] if dense or isinstance(self.intake, Warp) else x.nnz // x.shape[0]
        parts = []
        for chunk in chunks(x.shape[0], width, CHUNK):
            if (part := run(for_engine(self.intake.filled(x[chunk])))) is None:
                raise overflow()
            parts.append(part)
        return parts

    def outputs(self, x: Matrix, threads: int, first: int | None = None) -> list[Singles]:
        """What each layer writes, from the first on. By default, only the head's."""
        start = self.network.depth if first is None else first
        parts = self._run(x, lambda rows: self.predictor.outputs(rows, start, threads))
        return list(map(np.vstack, zip(*parts, strict=True))) if parts[1:] else parts[0]

    def outputs_of(self, prepared: dict[str, Any]) -> Singles:
        if (found := self.predictor.outputs(prepared, self.network.depth, 1)) is None:
            raise overflow()
        return found[0]

    def best(self, x: Matrix, threads: int) -> NDArray[np.intp]:
        """The likeliest outcome of each row."""
        parts = self._run(x, lambda rows: self.predictor.best(rows, threads))
        return np.concatenate(parts) if parts[1:] else parts[0]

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


def overflow() -> InputError:
    return InputError("the scores overflow: X lies far outside all that the model has learned from")
