"""A model's answers against the truth."""

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.metrics import Evaluation, hierarchical_scores
from ontonet.learning.targets import Targets


def right_answers(known: Knowledge, outputs: NDArray[np.intp], targets: Targets) -> Bools:
    catalogue, numbers = known.catalogue.with_targets(targets)
    below = [set(known.below.get(catalogue.ids[number], ())) for number in numbers]
    rows = zip(outputs.tolist(), targets.which.tolist(), strict=True)
    return np.array([output in below[path] for output, path in rows])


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
