"""Scores from any classifier, repaired so that they obey an ontology."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ontonet.checks import LARGEST, Floats, floats, require
from ontonet.errors import InputError
from ontonet.ontology.graph import Id, Ontology
from ontonet.projector import Projector
from ontonet.rules.coherence import Coherent


def coherent_scores(
    ontology: Ontology,
    scores: Any,
    classes: Sequence[Id] | None = None,
    *,
    threads: int | None = None,
) -> Floats:
    """The nearest scores, by least squares, in which no class exceeds an ancestor, and each group
    of disjoint classes sums to at most 1. For many calls, keep a `Projector` of `Coherent` instead.

    Args:
        ontology: The classes and their parents.
        scores: One row or many. Where classes are disjoint, they must be from 0 to 1.
        classes: The class of each column. Default: a data frame's columns, or `list(ontology)`.
        threads: The answers do not depend on it. Default: every core.
    """
    words = getattr(scores, "columns", None) if classes is None else classes
    rule = Coherent(ontology, None if words is None else list(words))
    width, given = len(rule.columns()), floats(scores, "scores")
    if given.ndim not in (1, 2) or given.shape[-1] != width or not width:
        raise InputError(f"scores need a column for each of {width} classes; got {given.shape}")
    low, high = (0, 1) if rule.exclusions() else (-LARGEST, LARGEST)
    require(
        np.atleast_2d((given >= low) & (given <= high)),
        lambda row: f"row {row} of the scores must be from {low:g} to {high:g}, with no NaN",
    )
    batch = Projector([rule], (width,))(given, threads=threads)
    if not batch.feasible.all():
        raise RuntimeError(
            f"the solver found no coherent scores for row {np.argmin(batch.feasible)}"
        )
    return batch.positions
