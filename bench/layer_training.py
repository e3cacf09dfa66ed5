"""Training through the layer, beside a penalty, on the two examples.

    python bench/layer_training.py [dc3] [layouts] [--quick]

Each way of training gets the same network, seed and steps. Its weight is picked on the validation
rows, and only that network meets the test rows. Every output is repaired before it is scored.
"""

import sys
import time

from common import ROOT, duration, heading, quick, table, verdict

import numpy as np
import torch

sys.path.append(str(ROOT / "examples"))


def compare(example, ways, judge, title, form):
    """`ways` has, by name, the weights to try and what makes a loss of one. Gives the scores."""
    row = table("Training", "Weights tried", "Picked", title, "Violation", "Time to train")
    scores = {}
    for name, (weights, loss_of) in ways.items():
        runs = []
        for weight in weights[: 1 if quick() else None]:
            began = time.process_time()
            network = example.train(loss_of(weight), *[5] * quick())
            seconds = time.process_time() - began
            runs.append((judge(network, "validation")[0], weight, seconds, network))
        _, weight, seconds, network = min(runs, key=lambda run: run[0])
        scores[name], violation = judge(network, "test")
        tried = (", ".join(map(str, weights)), weight) if len(weights) > 1 else ("", "")
        row(name, *tried, format(scores[name], form), f"{violation:.0e}", duration(seconds))
    return scores


def dc3():
    import learn_to_solve as example

    objective = example.objective
    arrays = example.A, np.linalg.pinv(example.A), example.G, example.h
    A, inverse, G, h = (torch.tensor(array, dtype=torch.float32) for array in arrays)

    def penalty(weight):
        """The stronger kind: the equalities hold by construction."""

        def loss(x, b):
            y = x - (x @ A.T - b) @ inverse.T
            return objective(y) + weight * (y @ G.T - h).relu().square().sum(1)

        return loss

    rows = {"validation": example.validation, "test": example.test}
    rows = {name: b[: 8 if quick() else None] for name, b in rows.items()}
    best = {name: example.local_optimum(b) for name, b in rows.items()}
    ways = {
        "Without the rules": ([0], lambda _: lambda x, b: objective(x)),
        "Equalities solved, and a penalty": ([0.03, 0.1, 0.3], penalty),
        "Through the layer": ([0], example.through_the_layer),
        "With `pull`": ([0.0001, 0.001, 0.01], example.through_the_layer),
    }
    heading("DC3's non-convex problem")
    scores = compare(
        example, ways, lambda network, name: example.judge(network, rows[name], best[name]),
        "Above the local optimum", ".3%",
    )  # fmt: skip
    print(f"\nWithin 0.05% of the local optimum: {verdict(scores['With `pull`'] <= 0.0005)}.")


def layouts():
    import learn_layouts as example

    def penalty(weight):
        return lambda x, sizes, spots: (
            example.objective(x, spots) + weight * example.intrusions(x, sizes).square().sum((1, 2))
        )

    def judge(network, name):
        return example.judge(network, getattr(example, name)[: 8 if quick() else None])

    ways = {
        "Without the rules": ([0], penalty),
        "With a penalty": ([0.3, 1, 3], penalty),
        "Through the layer": ([0], example.through_the_layer),
        "With `pull`": ([0.03, 0.1, 0.3], example.through_the_layer),
    }
    heading("Layouts of five boxes")
    compare(example, ways, judge, "Objective", ".3f")


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if word != "--quick"]
    for part in dc3, layouts:
        if part.__name__ in chosen or not chosen:
            part()
