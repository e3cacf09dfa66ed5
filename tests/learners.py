"""Small classifiers and small data, for the tests of learning."""

import tempfile
from pathlib import Path

import numpy as np

import ontonet as on
from ontonet.learning.files import checksums

WORLD, UNSEEN = on.toy_world(600), on.toy_world(600, seed=1)
PATHS = np.c_[WORLD.category, WORLD.kind]


def make(ontology=None, **settings):
    return on.OntologyClassifier(ontology, **{"width": 32, "branch_width": 4} | settings)


def blobs(labels, rows=40, seed=0, spread=0.3):
    """Each label has a fixed centre of its own."""
    centres = [np.random.default_rng(list(str(label).encode())).normal(size=12) for label in labels]
    x = np.random.default_rng(seed).normal(np.repeat(centres, rows, axis=0), spread)
    return x, np.repeat(labels, rows, axis=0)


def state_of(model):
    """Its settings, and all that its files would hold."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        return model.get_params(), checksums(Path(folder, "model"))
