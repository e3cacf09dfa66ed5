"""How right a hierarchical answer is, and how much a curriculum forgets."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ontonet.checks import floats
from ontonet.errors import InputError
from ontonet.ontology.graph import Id, Ontology


class Hierarchical(NamedTuple):
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, shared: int, true: int, predicted: int) -> Hierarchical:
        f1 = 2 * shared / max(true + predicted, 1)
        return cls(shared / max(predicted, 1), shared / max(true, 1), f1)


class Forgetting(NamedTuple):
    accuracy: float  # the mean over the stages' test sets, at the end
    forgetting: float  # the mean fall of an earlier stage from its best
    backward_transfer: float  # the mean change of an earlier stage since it was learned


class Evaluation(NamedTuple):
    rows: int
    accuracy: float  # the answer is the true class, or lies below it
    levels: list[float]  # the accuracy at each level, over the rows that have it
    stages: list[float]  # the accuracy on the classes that each stage brought; NaN without rows
    hierarchical: Hierarchical
    untaught: int  # rows of classes that the model was never taught

    def __str__(self) -> str:
        def shares(values: Iterable[float]) -> str:
            return ", ".join("none" if np.isnan(value) else f"{value:.2%}" for value in values)

        lines = [f"accuracy: {self.accuracy:.2%} of {self.rows:,} rows"]
        if len(self.levels) > 1:
            lines.append(f"by level: {shares(self.levels)}")
        if len(self.levels) != 1:
            lines.append(f"hierarchical precision, recall and F1: {shares(self.hierarchical)}")
        if len(self.stages) > 1:
            lines.append(f"by stage: {shares(self.stages)}")
        if self.untaught:
            lines.append(f"{self.untaught:,} rows are of classes that the model was never taught")
        return "\n".join(lines)


def hierarchical_scores(y_true: Any, y_pred: Any, ontology: Ontology) -> Hierarchical:
    """Precision and recall over each class with its ancestors (Kiritchenko et al., 2006).

    Args:
        y_true, y_pred: One class for each row, or a path. `None` is no answer.
        ontology: Gives the ancestors.
    """

    def lineage(label: Any) -> set[Id]:
        steps = label if isinstance(label, tuple) else [label]
        path = [step for step in steps if step is not None and step == step and step != ""]
        if not path:
            return set()
        key = ontology.resolve(" > ".join(map(str, path)) if path[1:] else path[0])
        return {key, *ontology.ancestors(key)}

    tables = [np.asarray(y, object) for y in (y_true, y_pred)]
    if min(table.ndim for table in tables) == 0 or len(tables[0]) != len(tables[1]):
        raise InputError("y_true and y_pred must have one entry for each row")
    rows = ([tuple(r) if isinstance(r, list | np.ndarray) else r for r in one] for one in tables)
    shared = true = predicted = 0
    for (truth, answer), count in Counter(zip(*rows, strict=True)).items():
        a, b = lineage(truth), lineage(answer)
        shared, true, predicted = (
            shared + count * len(a & b),
            true + count * len(a),
            predicted + count * len(b),
        )
    return Hierarchical.of(shared, true, predicted)


def forgetting_scores(accuracies: Any) -> Forgetting:
    """How much a curriculum forgets.

    Args:
        accuracies: Entry [i][j] is after stage i, on the test set of stage j. Only j ≤ i is read.
    """
    rows = [floats(row, "accuracies") for row in accuracies]
    if not rows or any(row.ndim != 1 or len(row) <= i for i, row in enumerate(rows)):
        raise InputError("row i of accuracies needs an entry for each stage up to i")
    last, earlier = rows[-1][: len(rows)], range(len(rows) - 1)
    falls = [max(row[j] for row in rows[j:-1]) - last[j] for j in earlier]
    changes = [last[j] - rows[j][j] for j in earlier]
    return Forgetting(float(last.mean()), float(np.mean(falls or 0)), float(np.mean(changes or 0)))
