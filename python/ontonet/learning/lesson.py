"""What a stage learns from: its own rows, and samples from the memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ontonet.checks import Floats, Ints
from ontonet.learning.knowledge import Knowledge, offsets_for
from ontonet.learning.memory import Gaussian, unexplained
from ontonet.learning.scaling import Singles

NOISE = 1.1  # samples spread a little wider than the rows did
DOUBT = 20  # a class of n rows gets this / (n + 1) of the usual variance, in every direction
BALANCE = 0.7  # a class of n rows is drawn in proportion to n to this power
COARSE = 0.25  # the weight of rows that name only an ancestor of their class


def own_cells(known: Knowledge, cells: Sequence[list[Gaussian]]) -> list[list[bool]]:
    """By output and cell: whether it stands for the class itself, and not for its subclasses."""
    flags = []
    for output, number in enumerate(known.classes):
        finer = [
            cells[other] for other in known.below[known.catalogue.ids[number]] if other != output
        ]
        flags.append(unexplained(cells[output], finer) if finer else [True] * len(cells[output]))
    return flags


@dataclass(frozen=True)
class Lesson:
    """Sources are the real rows, and then the cells. See cpp/network/sampler.hpp."""

    arrays: dict[str, Any]
    shares: Floats  # of the samples, by source

    def drawn(self, count: int, rng: np.random.Generator) -> dict[str, Any]:
        """The engine's arrays. Each source is drawn as often as its share, to within one."""
        counts = np.diff(
            np.floor(count * np.cumsum(self.shares[:-1]) + rng.random()).clip(0, count),
            prepend=0,
            append=count,
        )
        draws = np.repeat(np.arange(len(counts), dtype=np.int32), counts.astype(np.int64))
        rng.shuffle(draws)
        normals = rng.standard_normal(65_536 + 4 * self.arrays["rows"].shape[1], np.float32)
        return self.arrays | {"draws": draws, "normals": normals}

    def rarest_share(self, outputs: Ints) -> float:
        shares = np.bincount(self.arrays["labels"], self.shares, outputs.max(initial=0) + 1)[
            outputs
        ]
        return float(shares[shares > 0].min(initial=1))


def plan_lesson(
    known: Knowledge,
    rows: Singles,
    outputs: Ints,
    cells: Sequence[list[Gaussian]],
    own: Sequence[list[bool]] | None,
) -> Lesson:
    """Without `own`, there is no replay: only the real rows, among only their classes.

    With it, a class's new rows come half real and half sampled, or the network would learn to tell
    real rows from sampled ones. The label `output` is exact, and `count + output` is any outcome at
    or below that class.
    """
    count, real = len(known.classes), np.bincount(outputs, minlength=len(known.classes))
    competing = set(known.outcomes if own is not None else outputs.tolist())
    sets = [[output] for output in range(count)]
    sets += [
        [k for k in known.below[known.catalogue.ids[n]] if k in competing] for n in known.classes
    ]
    is_leaf = np.array([own is None or sets[count + k] == [k] for k in range(count)])
    labels, weights = [outputs], [np.where(is_leaf, 0.5, 0)[outputs]]
    blocks = [np.zeros((0, rows.shape[1]), np.float32)]
    if own is not None:
        sizes = [sum(cell.size for cell in group) for group in cells]
        usual = (
            sum(c.size * c.variance for group in cells for c in group) / sum(sizes) / rows.shape[1]
        )
        for output, group in enumerate(cells):
            sampled = 1 - is_leaf[output] * real[output] / sizes[output] / 2
            labels.append(np.where(own[output], output, count + output))
            weights.append(sampled * np.array([cell.size for cell in group]))
            doubt = usual * min(DOUBT / (sizes[output] + 1), 4)
            blocks += [
                np.vstack([c.mean, np.sqrt(NOISE**2 * c.residual + doubt), NOISE * c.factors])
                for c in group
            ]
    label, weight = np.concatenate(labels), np.concatenate(weights)
    weight *= np.maximum(np.bincount(label, weight), 1e-9)[label] ** (BALANCE - 1)
    weight[label >= count] *= COARSE
    arrays = {
        "rows": rows,
        "cells": np.concatenate(blocks),
        "starts": np.cumsum(list(map(len, blocks))),
        "labels": label,
        "label_starts": np.cumsum([0, *map(len, sets)]),
        "label_outputs": np.concatenate(sets),
        "offsets": offsets_for(competing, count),
    }
    return Lesson(arrays, weight / weight.sum())
