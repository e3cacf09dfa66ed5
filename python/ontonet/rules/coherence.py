"""The rule that scores obey an ontology."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ontonet.checks import Ints, brief
from ontonet.errors import InputError, located
from ontonet.ontology.graph import Id, Ontology
from ontonet.rules.base import Rule
from ontonet.scenes.lowering import INF, NONE, Lowering

MOST_EXCLUSIONS = 100_000


class Coherent(Rule):
    """Each state is a row of scores in which no class exceeds an ancestor. If the ontology has
    disjoint classes, no score is below 0, and each such group sums to at most 1.

    Args:
        ontology: The classes and their parents.
        classes: The class of each coordinate. Default: `list(ontology)`.
    """

    word = "coherent"
    ontology: Ontology
    classes: Sequence[Id] | None = None

    def constrain(self, to: Lowering) -> None:
        columns = self.columns()
        count, width = to.objects.positions.shape
        if len(columns) != width:
            raise InputError(f"needs a coordinate for each of {len(columns)} classes; got {width}")
        members = np.arange(count)[:, None]
        own, parents, children = np.broadcast_arrays(members, *_links(self.ontology, columns).T)
        to.build.difference(own, children, own, parents, -INF, 0)
        if groups := self.exclusions():
            to.build.difference(*np.broadcast_arrays(members, np.arange(width)), NONE, 0, 0, INF)
            starts, entries = np.cumsum([0, *map(len, groups)]), np.concatenate(groups)
            to.build.rows(starts, entries, np.ones(len(entries)), -INF, 1, None, True)

    def columns(self) -> dict[Id, int]:
        ontology = self.ontology
        if not isinstance(ontology, Ontology):
            raise InputError(f"expected an Ontology; got {brief(ontology)}")
        with located("classes"):
            keys = list(ontology if self.classes is None else map(ontology.resolve, self.classes))
        columns = {key: column for column, key in enumerate(keys)}
        if len(columns) < len(keys):
            twice = next(key for column, key in enumerate(keys) if columns[key] != column)
            raise InputError(f"classes: {ontology.name(twice)!r} has two columns")
        return columns

    def exclusions(self) -> list[list[int]]:
        """The groups of columns that must sum to at most 1."""
        return _exclusions(self.ontology, self.columns()) if self.ontology.disjoint else []


def _links(ontology: Ontology, columns: dict[Id, int]) -> Ints:
    """From each class's nearest ancestors that have a column, the deepest parents first."""
    nearest: dict[Id, list[int]] = {}  # the class itself, if it has a column
    below: dict[int, list[int]] = {}
    for key in ontology._depths:  # parents first
        above = [column for parent in ontology._parents[key] for column in nearest[parent]]
        nearest[key] = [columns[key]] if key in columns else list(dict.fromkeys(above))
        if key in columns:
            below[columns[key]] = []
            for column in above:
                below[column].append(columns[key])
    pairs = [(parent, child) for parent in reversed(below) for child in below[parent]]
    return np.array(pairs, np.int32).reshape(-1, 2)


def _exclusions(ontology: Ontology, columns: dict[Id, int]) -> list[list[int]]:
    """A disjoint class without a column stands for each of its highest descendants with one."""

    def standing_for(key: Id) -> list[int]:
        inside = {key, *([] if key in columns else ontology.descendants(key))}
        present = [one for one in inside if one in columns]
        tops = (one for one in present if inside.isdisjoint(columns.keys() & ontology.parents(one)))
        return sorted(columns[one] for one in tops)

    groups: list[list[int]] = []
    for group in ontology.disjoint:
        choices = [found for key in group if (found := standing_for(key))]
        if len(groups) + math.prod(map(len, choices)) > MOST_EXCLUSIONS:
            raise InputError(f"over {MOST_EXCLUSIONS:,} exclusions; give columns to {brief(group)}")
        groups += map(list, product(*choices)) if len(choices) > 1 else ()
    return groups
