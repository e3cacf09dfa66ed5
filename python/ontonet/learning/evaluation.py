"""A model's answers against the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.marks import read_marks
from ontonet.learning.metrics import Evaluation, Hierarchical, hierarchical_scores
from ontonet.learning.rows import renumbered
from ontonet.learning.targets import Targets


def right_answers(known: Knowledge, outputs: NDArray[np.intp], targets: Targets) -> Bools:
    catalogue, numbers = known.catalogue.with_targets(targets)
    below = [set(known.below.get(catalogue.ids[number], ())) for number in numbers]
    rows = zip(outputs.tolist(), targets.which.tolist(), strict=True)
    return np.array([output in below[path] for output, path in rows])


def right_outcomes(known: Knowledge, targets: Targets) -> Bools:
    """Rows × outcomes: those at or below each row's class."""
    catalogue, numbers = known.catalogue.with_targets(targets)
    below = (known.below.get(catalogue.ids[number], []) for number in numbers)
    return np.array([np.isin(known.outcomes, outputs) for outputs in below])[targets.which]


def true_marks(known: Knowledge, y: Any, count: int) -> Bools:
    """With several labels a row: rows × `classes_` and then any untaught ones, with ancestors."""
    classes, marks, _ = read_marks(y, count, known.catalogue)
    catalogue, numbers = known.catalogue.with_targets(classes)
    later = range(len(known.catalogue.ids), len(catalogue.ids))
    # An ancestor of taught classes is no news, though y never named it.
    order = [*known.catalogue.order, *(k for k in later if catalogue.ids[k] not in known.below)]
    marks = renumbered(marks, numbers, len(catalogue.ids))[:, order]
    return np.asarray((marks @ catalogue.ancestry(order)).toarray())


def right_marks(chosen: Bools, truth: Bools) -> Bools:
    """Whether each row has exactly its classes."""
    taught, untaught = np.hsplit(truth, [chosen.shape[1]])
    return np.asarray((chosen == taught).all(axis=1) & ~untaught.any(axis=1))


def evaluate_marks(chosen: Bools, truth: Bools) -> Evaluation:
    taught, untaught = np.hsplit(truth, [chosen.shape[1]])
    scores = Hierarchical.of(*(int(one.sum()) for one in (chosen & taught, truth, chosen)))
    accuracy = float(right_marks(chosen, truth).mean())
    return Evaluation(len(truth), accuracy, [], [], scores, int(untaught.any(axis=1).sum()))


def evaluate(known: Knowledge, outputs: NDArray[np.intp], targets: Targets) -> Evaluation:
    catalogue, numbers = known.catalogue.with_targets(targets)
    truths, answers = np.array(numbers)[targets.which], np.array(known.classes)[outputs]
    pairs, counts = np.unique(truths * len(catalogue.ids) + answers, return_counts=True)
    routes = [catalogue.route(number) for number in range(len(catalogue.ids))]
    levels = np.zeros((max(len(routes[number]) for number in numbers), 2))
    stages = np.zeros((len(known.arrivals) + 1, 2))  # the last is for untaught classes
    for truth, answer, count in zip(*np.divmod(pairs, len(catalogue.ids)), counts, strict=True):
        hits = [key in catalogue.lineages[answer] for key in routes[truth]]
        levels[: len(hits)] += [(count * hit, count) for hit in hits]
        stages[np.searchsorted(known.arrivals, truth, "right")] += count * hits[-1], count
    ids = np.array(catalogue.ids, object)
    with np.errstate(invalid="ignore"):
        return Evaluation(
            len(truths),
            float(stages[:, 0].sum() / len(truths)),
            np.divide(*levels.T).tolist(),
            np.divide(*stages[:-1].T).tolist(),
            hierarchical_scores(ids[truths], ids[answers], catalogue.graph),
            int(stages[-1, 1]),
        )
