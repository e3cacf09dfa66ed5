"""From the network's outputs to classes, levels and probabilities."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.novelty import Novelty
from ontonet.learning.rows import Matrix, Singles
from ontonet.learning.targets import Label, as_array, word
from ontonet.ontology.graph import Id


class Answers:
    """The outcomes share a softmax, and a class has the sum of those at or below it.

    So no class is likelier than an ancestor. Every level is read off the path of the likeliest
    outcome, so levels never disagree.
    """

    def __init__(self, known: Knowledge) -> None:
        self.known, self.order = known, known.catalogue.order
        self.classes = known.catalogue.names[self.order]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.known,)

    @cached_property
    def novelty(self) -> Novelty:
        return self.known.novelty or Novelty.of(self.known)

    def strangeness(self, x: Matrix, outputs: Singles) -> Floats:
        return self.novelty.strangeness(self.known, self.known.intake.centred(x), outputs)

    def trust(self, x: Matrix, outputs: Singles) -> Floats:
        return self.novelty.trust(self.strangeness(x, outputs))

    @cached_property
    def places(self) -> dict[Id, int]:
        """Of the taught classes, and then of their other ancestors."""
        keys = dict.fromkeys([*self.known.catalogue.ids, *self.known.below])
        return {key: place for place, key in enumerate(keys)}

    @cached_property
    def words(self) -> list[Label]:
        """By place. Flat answers are texts if `classes` are."""
        labels = list(map(self.known.catalogue.spelling, self.places))
        texts = self.classes.dtype.kind == "U" and not self.known.catalogue.columns
        return list(map(word, labels)) if texts else labels

    @cached_property
    def routes(self) -> NDArray[np.int64]:
        """Outputs × levels: places, or −1."""
        catalogue = self.known.catalogue
        routes = [[self.places[key] for key in catalogue.route(n)] for n in self.known.classes]
        levels = max(catalogue.columns, *map(len, routes))
        return np.array([route + [-1] * (levels - len(route)) for route in routes])

    @cached_property
    def best(self) -> NDArray[Any]:
        """By output. One that is no outcome never wins, and must not affect the answers' type."""
        known = self.known
        outputs = np.arange(len(known.classes))
        outputs[~np.isin(outputs, known.outcomes)] = known.outcomes[0]
        places = self.routes if known.catalogue.columns else np.array(known.classes)
        return self.spelt(places[outputs])

    @cached_property
    def members(self) -> Any:
        """Outcomes × places: whether the one lies at or below the other."""
        known = self.known
        lineages = [known.catalogue.lineages[known.classes[output]] for output in known.outcomes]
        columns = [self.places[key] for lineage in lineages for key in lineage]
        starts = np.cumsum([0, *map(len, lineages)])
        shape = len(lineages), len(self.places)
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape)

    @cached_property
    def _scoring(self) -> tuple[NDArray[np.intp], dict[int, list[int]]]:
        """An output for each of `classes`; and the outputs of columns with more, or none."""
        sets = [self.known.scoring[number] for number in self.order]
        odd = {column: list(one) for column, one in enumerate(sets) if len(one) != 1}
        return np.array([one[0] if one else 0 for one in sets]), odd

    def spelt(self, places: NDArray[np.int64]) -> NDArray[Any]:
        """−1 is an empty level or, in a flat answer, `None`."""
        used, which = np.unique(places, return_inverse=True)
        blank = self.known.catalogue.blank if places.ndim == 2 else None
        labels = as_array([self.words[place] if place >= 0 else blank for place in used])
        return np.reshape(labels[which], places.shape)

    def scores(self, outputs: Singles) -> Singles:
        """A column for each entry of `classes`; −∞ for a class that has nothing below it."""
        firsts, odd = self._scoring
        scores = outputs.take(firsts, axis=1)
        for column, several in odd.items():
            scores[:, column] = np.logaddexp.reduce(outputs[:, several], axis=1)
        return scores

    def probabilities(self, outputs: Singles, trust: Any, places: Any = slice(None)) -> Floats:
        """As `trust` falls from 1 to 0, the outcomes become equally likely."""
        known = self.known
        scores = outputs[:, list(known.outcomes)].astype(float)
        shares = scipy.special.softmax(known.sharpness * known.calibration[0] * scores, 1)
        shares = trust * shares + (1 - trust) / len(known.outcomes)
        return np.asarray(np.minimum(shares @ self.members[:, places], 1), order="C")

    def chances(self, outputs: Singles, trust: Any, threads: int) -> Floats:
        """For each of `classes`."""
        return self.probabilities(outputs, trust, self.order)

    def of_classes(self, outputs: Singles, trust: Any, keys: Sequence[Id], threads: int) -> Floats:
        """The probabilities of any classes of the graph; 0 for one that has no rows below it."""
        found = self.probabilities(outputs, trust, [self.places.get(key, 0) for key in keys])
        return np.where([key in self.places for key in keys], found, 0)

    def fallen_back(
        self, outputs: Singles, trust: Any, level: int | None, confidence: float
    ) -> NDArray[Any]:
        """Places: the likeliest outcome's path, cut at a level and below a confidence."""
        outcomes = np.array(self.known.outcomes)
        winners = outputs[:, outcomes].argmax(axis=1)
        routes = self.routes[outcomes[winners], : None if level is None else level + 1]
        if confidence > 0:
            chances = self.probabilities(outputs, trust)
            if level is None and not self.known.catalogue.columns:
                # Any ancestor will do, not only those on the path: the deepest, then the likeliest.
                depths = np.array([self.known.catalogue.graph.depth(key) for key in self.places])
                sure = (chances >= confidence) & (self.members[winners].toarray() > 0)
                deepest = (sure * (2 * depths + chances)).argmax(axis=1)
                return np.asarray(np.where(sure.any(axis=1), deepest, -1))
            routes = np.where(np.take_along_axis(chances, routes, 1) >= confidence, routes, -1)
        if level is None and self.known.catalogue.columns:
            return np.asarray(routes)
        return np.asarray(routes[np.arange(len(routes)), (routes >= 0).sum(axis=1) - 1])
