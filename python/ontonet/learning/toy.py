"""A small world for experiments, whose every class can be told from ten noisy attributes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats, whole
from ontonet.ontology.graph import Ontology

# In tenths: living, speed, fur, wings, legs, wheels, size, green, wood and loud.
_KINDS = {
    ("mammal", "dog"): "9590903019",
    ("mammal", "cat"): "9490901002",
    ("mammal", "horse"): "9740907004",
    ("plant", "oak"): "9000009790",
    ("plant", "fern"): "9000002900",
    ("plant", "rose"): "9000001450",
    ("vehicle", "car"): "0800096106",
    ("vehicle", "bicycle"): "0400053100",
    ("vehicle", "plane"): "0909039009",
    ("furniture", "chair"): "0000902160",
    ("furniture", "bed"): "0040505050",
    ("furniture", "shelf"): "0000005090",
}


class ToyWorld(NamedTuple):
    X: Floats
    motion: NDArray[np.str_]  # cuts across the living and the made
    category: NDArray[np.str_]
    kind: NDArray[np.str_]
    ontology: Ontology  # of categories and kinds


def toy_world(rows: int = 600, seed: int = 0) -> ToyWorld:
    """Twelve kinds in four categories, in turn, with noise of 0.12 on attributes from 0 to 0.9.

    Args:
        rows: How many. Row k is of kind k mod 12.
        seed: Of the noise. Another seed gives other rows of the same kinds.
    """
    which = np.arange(whole(rows, "rows")) % len(_KINDS)
    means = np.array([list(map(int, tenths)) for tenths in _KINDS.values()])[which] / 10
    category, kind = np.array(list(_KINDS))[which].T
    x = np.random.default_rng(whole(seed, "seed", 0)).normal(means, 0.12)
    motion = np.where(means[:, 1] > 0, "moving", "static")
    return ToyWorld(x, motion, category, kind, Ontology.from_edges(_KINDS))
