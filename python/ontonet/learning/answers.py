"""From the network's outputs to classes, levels and probabilities."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.scaling import Singles
from ontonet.learning.targets import Label, word
from ontonet.ontology.graph import Id


def as_array(labels: Sequence[Label | None]) -> NDArray[Any]:
    """Of the labels' own type or, if they have several, of objects."""
    return np.array(labels, None if len(set(map(type, labels))) == 1 else object)


class Answers:
    """The outcomes share a softmax, and a class has the sum of those at or below it.

    So no class is likelier than an ancestor. Every level is read off the path of the likeliest
    outcome, so levels never disagree.
    """

    def __init__(self, known: Knowledge) -> None:
        self.known, catalogue = known, known.catalogue
        self.keys = list(dict.fromkeys([*catalogue.ids, *known.below]))  # taught ones first
        self.places = {key: place for place, key in enumerate(self.keys)}
        self.words = [catalogue.spelling(key) for key in self.keys]

        uses = Counter(map(word, catalogue.labels))
        unique = [
            label if uses[word(label)] == 1 else key
            for key, label in zip(catalogue.ids, catalogue.labels, strict=True)
        ]
        texts = any(isinstance(label, str) for label in unique)
        self.classes, self.order = np.unique(
            [word(label) for label in unique] if texts else unique, return_index=True
        )

        routes = [[self.places[key] for key in catalogue.route(n)] for n in known.classes]
        levels = max(catalogue.columns, *map(len, routes))
        self.routes = np.array([route + [-1] * (levels - len(route)) for route in routes])
        # By output. One that is no outcome never wins, and must not affect the answers' type.
        outputs = np.arange(len(routes))
        outputs[~np.isin(outputs, known.outcomes)] = known.outcomes[0]
        self.best = self.spelt(
            (self.routes if catalogue.columns else np.array(known.classes))[outputs]
        )

        lineages = [catalogue.lineages[known.classes[output]] for output in known.outcomes]
        columns = [self.places[key] for lineage in lineages for key in lineage]
        starts = np.cumsum([0, *map(len, lineages)])
        shape = len(lineages), len(self.keys)
        self.members = scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape)

    def spelt(self, places: NDArray[np.int64]) -> NDArray[Any]:
        """−1 is an empty level or, in a flat answer, `None`."""
        used, which = np.unique(places, return_inverse=True)
        blank = self.known.catalogue.blank if places.ndim == 2 else None
        labels = as_array([self.words[place] if place >= 0 else blank for place in used])
        return np.reshape(labels[which], places.shape)

    def scores(self, outputs: Singles) -> Singles:
        """A column for each entry of `classes`; −∞ for a class that has nothing below it."""
        sets = [self.known.scoring[number] for number in self.order]
        scores = outputs[:, [one[0] if one else 0 for one in sets]]
        for column, one in enumerate(sets):
            if len(one) != 1:
                scores[:, column] = np.logaddexp.reduce(outputs[:, list(one)], axis=1)
        return np.ascontiguousarray(scores)

    def probabilities(self, outputs: Singles, places: Any = slice(None)) -> Floats:
        outcomes = list(self.known.outcomes)
        shares = scipy.special.softmax(self.known.sharpness * outputs[:, outcomes].astype(float), 1)
        return np.asarray(np.minimum(shares @ self.members[:, places], 1), order="C")

    def of_classes(self, outputs: Singles, keys: Sequence[Id]) -> Floats:
        """The probabilities of any classes of the graph; 0 for one that has no rows below it."""
        found = self.probabilities(outputs, [self.places.get(key, 0) for key in keys])
        return np.where([key in self.places for key in keys], found, 0)

    def fallen_back(self, outputs: Singles, level: int | None, confidence: float) -> NDArray[Any]:
        """Places: the likeliest outcome's path, cut at a level and below a confidence."""
        outcomes = np.array(self.known.outcomes)
        winners = outputs[:, outcomes].argmax(axis=1)
        routes = self.routes[outcomes[winners], : None if level is None else level + 1]
        if confidence > 0:
            chances = self.probabilities(outputs)
            if level is None and not self.known.catalogue.columns:
                # Any ancestor will do, not only those on the path: the deepest, then the likeliest.
                depths = np.array([self.known.catalogue.graph.depth(key) for key in self.keys])
                sure = (chances >= confidence) & (self.members[winners].toarray() > 0)
                deepest = (sure * (2 * depths + chances)).argmax(axis=1)
                return np.asarray(np.where(sure.any(axis=1), deepest, -1))
            routes = np.where(np.take_along_axis(chances, routes, 1) >= confidence, routes, -1)
        if level is None and self.known.catalogue.columns:
            return np.asarray(routes)
        return np.asarray(routes[np.arange(len(routes)), (routes >= 0).sum(axis=1) - 1])
