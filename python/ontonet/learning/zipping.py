"""The zip: the top block hands its work to the blocks below, and becomes the identity."""

import math
from typing import Any

import numpy as np

from ontonet.checks import Bools
from ontonet.learning.knowledge import overflow
from ontonet.learning.network import Network
from ontonet.learning.rows import Singles
from ontonet.learning.training import Trainer

RAMP, STEPS = 2500, 6000
STRENGTH = 10.0  # λ ends at this / √n
PACE = 1e-3  # the learning rate
SETTLING = 1000  # steps after that, in which the rate falls to 0
FUNCTIONAL = 0.005  # ‖W − I‖ / √n at which the block counts as the identity
ROWS_PER_INPUT, RIDGE = 32, 1e-6  # of the one-shot refit


def refit_rows(network: Network) -> int:
    return ROWS_PER_INPUT * max(len(network.layers[-1]), 64)


def zip_top(method: str, trainer: Trainer, network: Network, masks: list[Bools]) -> Network:
    """Only what the masks leave open changes."""
    if method in ("ramp", "hard"):
        penalty = {
            "identity": STRENGTH / math.sqrt(network.width),
            "ramp": RAMP,
            "hard": method == "hard",
        }
        pace = {"rate": PACE, "cooling": SETTLING / STEPS, "decay": 0.0}
        return trainer.run(
            "zip", network, masks, STEPS, distil=True, functional=FUNCTIONAL, **penalty, **pace
        )
    identity = np.eye(1 + network.width, network.width, -1)
    zipped = _with(network, -2, np.where(masks[-2], identity, network.layers[-2]))
    if method == "one_shot":
        zipped = _refitted(network, zipped, masks, trainer.sample(refit_rows(network)))
    if trainer.watch:
        trainer.watch("zip", 1, 1, 0.0, zipped)
    return zipped


def _refitted(network: Network, zipped: Network, masks: list[Bools], rows: Singles) -> Network:
    """Refit the head to the earlier scores: on the block below as it is, or after that block has
    been refitted to the top block's sums. Whichever changes fewer answers is kept."""
    *_, second, below, _, scores = rows, *_activations(network, rows)
    sums = _with_ones(below) @ network.layers[-2]
    folded = _with(zipped, -3, _ridge(_with_ones(second), sums, zipped.layers[-3], masks[-3]))
    trials = []
    for trial in zipped, folded:
        read = _with_ones(*[rows] * network.skip, _activations(trial, rows)[-2])
        head = _ridge(read, scores, trial.layers[-1], masks[-1])
        changed = np.count_nonzero((read @ head).argmax(axis=1) != scores.argmax(axis=1))
        trials.append((changed, _with(trial, -1, head)))
    return min(trials, key=lambda pair: pair[0])[1]


def _with(network: Network, index: int, layer: Any) -> Network:
    layers = list(network.layers)
    layers[index] = layer
    return network.with_layers(layers)


def _with_ones(*parts: Singles) -> Singles:
    return np.hstack([np.ones((len(parts[0]), 1), np.float32), *parts])


def _activations(network: Network, rows: Singles) -> list[Singles]:
    found = network.predictor().outputs({"rows": rows}, 0, 1)
    if found is None:
        raise overflow()
    return found


def _ridge(read: Singles, wanted: Singles, layer: Singles, mask: Bools) -> Singles:
    """The open weights of a layer, by one solve for each set of columns that read alike."""
    gram, moments = (read.T @ read).astype(float), (read.T @ wanted).astype(float)
    gram += np.diag(RIDGE * (np.diag(gram) + np.diag(gram).mean()))
    layer, alike = layer.copy(), dict[bytes, list[int]]()
    for column in np.flatnonzero(mask.any(axis=0)).tolist():
        alike.setdefault(mask[:, column].tobytes(), []).append(column)
    for columns in alike.values():
        inputs = np.flatnonzero(mask[:, columns[0]])
        block = np.ix_(inputs, np.array(columns))
        layer[block] = np.linalg.solve(gram[np.ix_(inputs, inputs)], moments[block])
    return layer
