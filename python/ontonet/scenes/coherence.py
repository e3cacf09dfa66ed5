"""Scores from any classifier, repaired so that they obey an ontology."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, Floats, Ints, brief, floats, require, thread_count
from ontonet.errors import InputError, located
from ontonet.ontology.graph import Id, Ontology

MOST_EXCLUSIONS = 100_000


def coherent_scores(
    ontology: Ontology,
    scores: Any,
    classes: Sequence[Id] | None = None,
    *,
    threads: int | None = None,
) -> Floats:
    """The nearest scores, by least squares, in which no class exceeds an ancestor, and each group
    of disjoint classes sums to at most 1.

    Args:
        scores: One row or many. Where classes are disjoint, they must be from 0 to 1.
        classes: The class of each column. Default: a data frame's columns, or `list(ontology)`.
    """
    if not isinstance(ontology, Ontology):
        raise InputError(f"expected an Ontology; got {brief(ontology)}")
    with located("classes"):
        words = getattr(scores, "columns", ontology) if classes is None else classes
        keys = list(ontology if words is ontology else map(ontology.resolve, words))
    columns = {key: column for column, key in enumerate(keys)}
    if len(columns) < len(keys):
        twice = next(key for column, key in enumerate(keys) if columns[key] != column)
        raise InputError(f"classes: {ontology.name(twice)!r} has two columns")
    given = floats(scores, "scores")
    if given.ndim not in (1, 2) or given.shape[-1] != len(keys) or not keys:
        raise InputError(f"scores need a column for each of {len(keys)} classes; got {given.shape}")
    rows, links = np.atleast_2d(given), _links(ontology, columns)
    groups = _exclusions(ontology, columns)
    low, high = (0, 1) if groups else (-LARGEST, LARGEST)
    require(
        (rows >= low) & (rows <= high),
        lambda row: f"row {row} of the scores must be from {low:g} to {high:g}, with no NaN",
    )
    return _core.order_rows(links, groups, rows, thread_count(threads)).reshape(given.shape)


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
