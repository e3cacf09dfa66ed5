"""Several labels a row: reading them, and answers that obey the ontology."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ontonet.checks import Floats, brief
from ontonet.errors import InputError
from ontonet.learning.answers import Answers
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.rows import Singles, Sparse
from ontonet.learning.targets import Targets, read_label
from ontonet.ontology.graph import Id
from ontonet.scores import coherent_scores


class Marks(NamedTuple):
    classes: Targets  # each once
    marks: Sparse  # rows × those classes
    form: str  # "matrix" or "lists"


def read_marks(y: Any, count: int, catalogue: Catalogue) -> Marks:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None")
    if (matrix := _as_matrix(y)) is not None:
        labels = _column_labels(y, matrix.shape[1], catalogue)
        marks, form = scipy.sparse.csr_array(matrix != 0), "matrix"
    else:
        rows = np.asarray(y, object) if hasattr(y, "columns") else y
        found = [_row_labels(row, number) for number, row in enumerate(rows)]
        places = {label: None for row in found for label in row}
        numbers = {label: number for number, label in enumerate(places)}
        columns = np.array([numbers[label] for row in found for label in row], int)
        parts = np.ones(len(columns), bool), columns, np.cumsum([0, *map(len, found)])
        labels, form = list(places), "lists"
        marks = scipy.sparse.csr_array(parts, (len(found), len(labels)))
    if marks.shape[0] != count:
        raise InputError(f"y needs the classes of each of {count} rows; got {marks.shape[0]}")
    if not labels and not catalogue.ids:
        raise InputError("no row has a class")
    return Marks(Targets.flat(labels), marks, form)


def _as_matrix(y: Any) -> Any:
    """Rows of numbers are a matrix, unless they are Python lists that cannot be one."""
    if scipy.sparse.issparse(y):
        table, values = y, y.tocsr().data
    elif not (np.iterable(y) or hasattr(y, "__array__")) or isinstance(y, str):
        raise InputError(f"y must have a list of classes for each row; got {brief(y)}")
    else:
        try:
            table = np.asarray(y)
            table = values = table.astype(float) if table.dtype == object else table
        except ValueError, TypeError:
            return None
    if table.ndim != 2 or table.dtype.kind not in "biuf":
        return None
    legal = np.isin(values, (0, 1)).all()
    if isinstance(y, list | tuple) and not (legal and table.shape[1] > 1):
        return None
    if not legal:
        raise InputError("a matrix of labels holds only 0 and 1; give other classes as lists")
    return table


def _column_labels(y: Any, width: int, catalogue: Catalogue) -> list[Any]:
    if hasattr(y, "columns"):
        labels = [read_label(name, 0) for name in y.columns]
        if None in labels or len(set(labels)) < width:
            raise InputError("each column needs a name of its own")
        return labels
    graph, known = catalogue.graph, list(catalogue.labels)
    if known and width == len(known):
        return [known[number] for number in catalogue.order]
    if known != list(range(len(known))) or width < len(known):
        raise InputError(
            f"the matrix has {width} columns, and the model {len(known)} classes; "
            "name the columns with a data frame"
        )
    if not catalogue.given or set(graph) >= set(range(width)):
        return list(range(width))
    if width != len(graph):
        raise InputError(
            f"the matrix has {width} columns, and the ontology {len(graph)} classes; "
            "name the columns with a data frame"
        )
    return list(graph)


def _row_labels(row: Any, number: int) -> list[Any]:
    many = np.iterable(row) and not isinstance(row, str | bytes)
    cells = sorted(row, key=str) if isinstance(row, set | frozenset) else row if many else [row]
    labels = (read_label(cell, number) for cell in cells)
    return list(dict.fromkeys(label for label in labels if label is not None))


class MarkAnswers(Answers):
    """Each class has a sigmoid of its own, and `coherent_scores` reconciles them."""

    @cached_property
    def _keys(self) -> list[Id]:
        return [self.known.catalogue.ids[number] for number in self.order]

    def chances(self, outputs: Singles, trust: Any, threads: int) -> Floats:
        """For each of `classes`. A strange row claims no class."""
        factor, offset = self.known.calibration
        alone = trust * scipy.special.expit(factor * self.scores(outputs).astype(float) + offset)
        graph = self.known.catalogue.graph
        return coherent_scores(graph, alone, self._keys, threads=threads).clip(0, 1)

    def of_classes(self, outputs: Singles, trust: Any, keys: Sequence[Id], threads: int) -> Floats:
        """A class that was not taught has the largest probability among its descendants."""
        chances, lineages = self.chances(outputs, trust, threads), self.known.catalogue.lineages
        inside = ([key in lineages[number] for number in self.order] for key in keys)
        found = [chances[:, columns].max(axis=1, initial=0) for columns in inside]
        return np.reshape(found, (len(keys), len(chances))).T

    def shaped(self, chosen: NDArray[np.bool_]) -> NDArray[Any]:
        """Like y: a 0/1 matrix, or a list for each row."""
        if self.known.catalogue.several == "matrix":
            return chosen.astype(int)
        return np.fromiter((self.classes[row].tolist() for row in chosen), object, len(chosen))
