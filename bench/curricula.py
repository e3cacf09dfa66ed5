"""The data sets of the learning benchmarks, each with the stage in which its rows arrive."""

import csv
import gzip
from pathlib import Path
from typing import NamedTuple

from common import DATA, quick

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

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


def _curriculum(train, validation, test, stage):
    few = slice(None, None, 25 if quick() else 1)
    return Curriculum(train.rows(few), validation.rows(few), test.rows(few), stage[few])


def _clinc(counts=False):
    parts, arrays = ("train", "val", "test"), np.load(DATA / "clinc150" / "embeddings.npz")
    xs = [arrays[f"X_{part}"] for part in parts]
    if counts:
        files = [(DATA / "clinc150" / f"{part}.csv").read_text().splitlines() for part in parts]
        texts = [[row["text"] for row in csv.DictReader(lines)] for lines in files]
        words = CountVectorizer(max_features=1000).fit(texts[0])
        xs = [words.transform(one).toarray() for one in texts]
    return [
        Split(x.astype("f4"), arrays[f"intent_{part}"], arrays[f"domain_{part}"])
        for x, part in zip(xs, parts, strict=True)
    ]


def _shuffled_stages(y, size, rng):
    names, which = np.unique(y, return_inverse=True)
    return (rng.permutation(len(names)) // size)[which]


def clinc(seed, counts=False):
    splits = _clinc(counts)
    return _curriculum(*splits, splits[0].coarse)


def clinc_in_threes(seed):
    splits = _clinc()
    return _curriculum(*splits, _shuffled_stages(splits[0].y, 3, np.random.default_rng(seed)))


def clinc_long_tail(seed):
    """6 to 100 rows of each intent. The test set stays balanced."""
    (train, *others), rng = _clinc(), np.random.default_rng([seed, 1])
    which = np.unique(train.y, return_inverse=True)[1]
    train = train.rows(rng.random(len(which)) < rng.permutation(np.geomspace(1, 0.06, 150))[which])
    return _curriculum(train, *others, train.coarse)


def clinc_imbalanced(seed, counts=False):
    """58 classes of 10 to 4,000 rows: 8 are unions of random intents, and 50 are thinned."""
    splits, rng = _clinc(counts), np.random.default_rng([seed, 2])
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
    # With no validation split, the peer may choose its ridge on the test split.
    return _curriculum(train, test, test, train.y // 2)
