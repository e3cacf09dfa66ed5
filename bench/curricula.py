"""The data sets of the learning benchmarks, each with the stage in which its rows arrive."""

import csv
import gzip
import sys
from pathlib import Path
from typing import NamedTuple

from common import DATA, quick

import numpy as np

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
FASHION_GROUPS = np.array("tops long tops long tops shoes tops shoes bags shoes".split())  # noqa: SIM905


class Split(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    coarse: np.ndarray

    def rows(self, chosen):
        return Split(*(part[chosen] for part in self))


class Curriculum(NamedTuple):
    train: Split
    validation: Split  # on which the peer chooses its ridge
    test: Split
    stage: np.ndarray

    def stages(self):
        return [self.train.rows(self.stage == stage) for stage in np.unique(self.stage)]


def validating():
    """With --validation, no test row is scored. Choose settings so."""
    return "--validation" in sys.argv


def _curriculum(train, validation, test, stage):
    few, test = slice(None, None, 25 if quick() else 1), validation if validating() else test
    return Curriculum(train.rows(few), validation.rows(few), test.rows(few), stage[few])


def _clinc(words=None):
    """As embeddings, or as what this vectorizer makes of the texts."""
    parts, arrays = ("train", "val", "test"), np.load(DATA / "clinc150" / "embeddings.npz")
    xs = [arrays[f"X_{part}"] for part in parts]
    if words:
        files = [(DATA / "clinc150" / f"{part}.csv").read_text().splitlines() for part in parts]
        texts = [[row["text"] for row in csv.DictReader(lines)] for lines in files]
        xs = list(map(words.fit(texts[0]).transform, texts))
        xs = [x.toarray() if x.shape[1] <= 1000 else x for x in xs]
    return [
        Split(x.astype("f4"), arrays[f"intent_{part}"], arrays[f"domain_{part}"])
        for x, part in zip(xs, parts, strict=True)
    ]


def _shuffled_stages(y, size, rng):
    names, which = np.unique(y, return_inverse=True)
    return (rng.permutation(len(names)) // size)[which]


def clinc(seed, words=None):
    splits = _clinc(words)
    return _curriculum(*splits, splits[0].coarse)


def out_of_scope():
    """CLINC150's requests that belong to no intent."""
    arrays = np.load(DATA / "clinc150" / "out_of_scope.npz")
    return arrays["X_val" if validating() else "X_test"].astype("f4")


def clinc_in_threes(seed):
    splits = _clinc()
    return _curriculum(*splits, _shuffled_stages(splits[0].y, 3, np.random.default_rng(seed)))


def clinc_long_tail(seed):
    """6 to 100 rows of each intent. The test set stays balanced."""
    (train, *others), rng = _clinc(), np.random.default_rng([seed, 1])
    which = np.unique(train.y, return_inverse=True)[1]
    train = train.rows(rng.random(len(which)) < rng.permutation(np.geomspace(1, 0.06, 150))[which])
    return _curriculum(train, *others, train.coarse)


def clinc_imbalanced(seed, words=None):
    """58 classes of 10 to 4,000 rows: 8 are unions of random intents, and 50 are thinned."""
    splits, rng = _clinc(words), np.random.default_rng([seed, 2])
    names = np.unique(splits[0].y)
    merged = rng.permutation(np.repeat(np.arange(58), [40, 25, 12, 8, 5, 4, 3, 3, *[1] * 50]))
    kept = np.r_[np.ones(8), np.geomspace(1, 0.1, 50)]
    splits = [split._replace(y=merged[np.searchsorted(names, split.y)]) for split in splits]
    splits = [split.rows(rng.random(len(split.y)) < kept[split.y]) for split in splits]
    return _curriculum(*splits, _shuffled_stages(splits[0].y, 10, rng))


def fashion(seed):
    def read(part):
        images, labels = (
            np.frombuffer(gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()), "u1")
            for kind in ("images-idx3", "labels-idx1")
        )
        return Split(
            images[16:].reshape(-1, 784).astype("f4"), labels[8:], FASHION_GROUPS[labels[8:]]
        )

    train, test = read("train"), read("t10k")
    train, validation = _held_out(train, test, seed)
    return _curriculum(train, validation, test, train.y // 2)


def _held_out(train, test, seed):
    """For a set with no validation split. In a test run, the peer may choose on the test split."""
    held = np.random.default_rng([seed, 3]).permutation(len(train.y)) % 5 == 0
    return (train.rows(~held), train.rows(held)) if validating() else (train, test)


def _stored(name, labels):
    arrays = np.load(DATA / "learning" / f"{name}.npz")
    pairs = ((arrays[f"X_{part}"], arrays[f"{labels}_{part}"]) for part in ("train", "test"))
    return arrays, *(Split(x, y, y) for x, y in pairs)


def diatoms(seed, stages=1):
    """306 classes of about 7 rows each, which arrive in a random order."""
    _, train, test = _stored("diatoms", "y")
    train, validation = _held_out(train, test, seed)
    order = _shuffled_stages(train.y, 1, np.random.default_rng(seed))
    return _curriculum(train, validation, test, order * stages // (order.max() + 1))


def cellcycle(seed):
    """Genes with several of 499 functions each; the functions; and their (parent, child) pairs."""
    arrays, train, test = _stored("cellcycle", "Y")
    train, validation = _held_out(train, test, seed)
    classes = arrays["classes"]
    return (
        _curriculum(train, validation, test, 0 * train.y[:, 0]),
        classes,
        classes[arrays["edges"]],
    )
