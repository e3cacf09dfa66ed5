"""From y and the weights, as users give them, to what a stage is taught."""

from dataclasses import replace
from typing import Any

import numpy as np

from ontonet.checks import Floats, floats, require
from ontonet.errors import InputError, located
from ontonet.learning.catalogue import RENUMBERED, Catalogue
from ontonet.learning.marks import read_marks
from ontonet.learning.rows import Matrix, OneEach, Taught, renumbered
from ontonet.learning.targets import Targets, read_targets, word

_YES_OR_NO = {"0", "1", "False", "True"}


def read_weights(given: Any, count: int) -> Floats:
    weights = floats(1 if given is None else given, "sample_weight")
    if weights.shape not in ((), (count,)):
        raise InputError(
            f"sample_weight needs a number for each of {count} rows; got {weights.shape}"
        )
    weights = np.full(count, weights)
    require(
        (weights == 0) | ((weights >= 1e-30) & (weights <= 1e30)),
        lambda row: f"row {row} of sample_weight is {weights[row]}; it must be 0, or 1e-30 to 1e30",
    )
    return weights


def some_weights(given: Any, count: int) -> Floats:
    if not (weights := read_weights(given, count)).any():
        raise InputError("every sample_weight is zero")
    return weights


def nothing(features: int, catalogue: Catalogue) -> Taught:
    marks = OneEach(np.zeros(0, np.int32), len(catalogue.ids))
    return Taught(np.zeros((0, features)), np.zeros(0), marks)


def announced(catalogue: Catalogue, classes: Any) -> Catalogue:
    """With classes that have no rows yet."""
    with located("classes"):
        if not np.iterable(classes) or isinstance(classes, str):
            raise InputError("they must be a list")
        targets = read_targets(classes := list(classes), len(classes))
        if catalogue.columns and not (targets.columns or catalogue.given):
            return catalogue  # a name alone has no place among the levels
        return catalogue.with_targets(catalogue.spelt_alike(targets))[0]


def read_lesson(
    catalogue: Catalogue, x: Matrix, y: Any, weights: Floats, several: bool
) -> tuple[Catalogue, Taught, list[str] | None]:
    """With y's classes; the rows that have weight; and the names of y's columns."""
    count, kept = x.shape[0], weights > 0
    if not kept.all():
        x, weights = x[kept], weights[kept]
    if several:
        classes, marks, form = read_marks(y, count, catalogue)
        with located("y"):
            grown, numbers = catalogue.with_targets(catalogue.spelt_alike(classes))
        marks = renumbered(marks[kept], numbers, len(grown.ids))
        named = _named(catalogue, grown, numbers, form)
        # Where every row has a mark, the rows were picked by their classes, and the rest lack them.
        partial = named is not None and not np.diff(marks.indptr).all()
        taught = Taught(x, weights, marks, named or tuple(range(len(grown.ids))), partial)
        return replace(grown, several=catalogue.several or form), taught, None
    if hasattr(y, "tocsr"):
        raise InputError("y is a sparse matrix; for several labels a row, set multilabel=True")
    targets = read_targets(y, count, kept)
    with located("y"):
        _refuse_a_matrix(targets, catalogue)
        first = not catalogue.ids
        catalogue, numbers = catalogue.with_targets(catalogue.spelt_alike(targets))
        if first and targets.counts:
            _refuse_renumbered(catalogue)
    marks = OneEach(np.array(numbers, np.int32)[targets.which], len(catalogue.ids))
    names = targets.names if targets.columns == catalogue.columns else None
    return catalogue, Taught(x, weights, marks), names


def _named(old: Catalogue, new: Catalogue, numbers: list[int], form: str) -> tuple[int, ...] | None:
    """The classes that y is about, or `None` for all: a matrix's columns, or the new classes of
    lists that name no others but their ancestors."""
    above = {key for number in numbers if number >= len(old.ids) for key in new.lineages[number]}
    if form == "matrix" or (above and all(new.ids[number] in above for number in numbers)):
        return tuple(number for number in numbers if form == "matrix" or number >= len(old.ids))
    return None


def _refuse_a_matrix(targets: Targets, catalogue: Catalogue) -> None:
    """Unless the model has shown that its levels are named so."""
    words = {word(label) for path in targets.paths for label in path}
    known = set(map(word, catalogue.labels))
    expected = targets.columns == catalogue.columns or (known and known <= _YES_OR_NO)
    if targets.columns and words <= _YES_OR_NO and not expected:
        raise InputError(
            "it looks like a 0/1 matrix, but its columns would be read as levels. For several "
            "labels a row, set multilabel=True; for one, pass y.argmax(axis=1); for levels, "
            "name their classes otherwise"
        )


def _refuse_renumbered(catalogue: Catalogue) -> None:
    """0, 1, 2, … may be ids by chance. That does harm only where one lies below another."""
    nested = any(key in catalogue.numbers for lineage in catalogue.lineages for key in lineage[1:])
    if nested and len(catalogue.ids) < len(catalogue.graph):
        raise InputError(
            f"0 to {len(catalogue.ids) - 1} may be ids of the ontology by chance ({RENUMBERED}). "
            "If they are meant as ids, pass them as texts: y.astype(str)"
        )
