"""Accuracy after a curriculum, with no old rows and no task label, against random features."""

import tempfile
from functools import partial
from pathlib import Path

from common import heading, quick, table, verdict

import curricula
import numpy as np
from peers.features import RandomFeatures
from sklearn.feature_extraction.text import CountVectorizer

import ontonet as on

COUNTS = CountVectorizer(max_features=1000)
SEEDS = range(1 if quick() else 3)
CURRICULA = {  # each with its target
    "CLINC150, a domain at a time": (curricula.clinc, 95.4),
    "Split Fashion": (curricula.fashion, 88.5),
    "CLINC150, 50 stages of 3 classes": (curricula.clinc_in_threes, 0),
    "CLINC150, 6 to 100 rows a class": (curricula.clinc_long_tail, 0),
    "58 classes of 10 to 4,000 rows": (curricula.clinc_imbalanced, 0),
    "CLINC150 as 1,000 word counts": (partial(curricula.clinc, words=COUNTS), 0),
    "The 58 classes as word counts": (partial(curricula.clinc_imbalanced, words=COUNTS), 0),
}


def classifier(seed, **settings):
    steps = 5 if quick() else None
    return on.OntologyClassifier(random_state=seed, steps=steps, threads=1, **settings)


def taught(model, curriculum):
    for stage in curriculum.stages():
        model.extend(stage.x, stage.y)
    return model


def megabytes(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        return path.with_suffix(".memory").stat().st_size / 1e6


def random_features(curriculum, seed):
    peer = RandomFeatures(seed, 200 if quick() else 5000)
    for stage in curriculum.stages():
        peer.add(stage.x, stage.y)
    ridge = max([30, 100, 300, 1000], key=lambda r: peer.solve(r).score(*curriculum.validation[:2]))
    return peer.solve(ridge)


def measure(curriculum, seed):
    peer = random_features(curriculum, seed)
    ours, frozen = (taught(classifier(seed, freeze=f), curriculum) for f in (False, True))
    scores = [100 * one.score(*curriculum.test[:2]) for one in (ours, frozen, peer)]
    return *scores, megabytes(ours), peer.nbytes / 1e6


def coarse_then_fine():
    heading("Coarse then fine on CLINC150")
    row, found = table("Domains", "Intents", "Rows whose levels disagree", "97%, 95.5%, none"), []
    for seed in SEEDS:
        train, _, test, _ = curricula.clinc(seed)
        model = (
            classifier(seed)
            .fit(train.x, train.coarse)
            .extend(train.x, np.c_[train.coarse, train.y])
        )
        answers, paths = model.predict(test.x), set(zip(train.coarse, train.y, strict=True))
        answers[:, 0] = model.predict(test.x, level=0)
        right = 100 * (answers == np.c_[test.coarse, test.y]).mean(axis=0)
        found.append([*right, sum(tuple(path) not in paths for path in answers)])
    coarse, fine, odd = np.mean(found, axis=0)
    row(
        f"{coarse:.2f}",
        f"{fine:.2f}",
        f"{odd:g}",
        verdict(coarse >= 97 and fine >= 95.5 and not odd),
    )


def main():
    heading("Accuracy after all stages, %")
    row = table(
        "Curriculum",
        "ontonet",
        "With `freeze`",
        "Random features",
        "The memory's file; the peer's state",
        "Targets",
    )
    first = None
    for name, (make, target) in CURRICULA.items():
        ours, frozen, peer, size, theirs = np.mean([measure(make(s), s) for s in SEEDS], axis=0)
        first = first or ours
        met = {
            "ahead": ours > peer,
            f"{target}%": ours >= target,
            "`freeze` within 1": frozen >= ours - 1,
            "a fifth of the size": not target or size <= theirs / 5,
            "within 0.5 of 10 stages": make is not curricula.clinc_in_threes or ours >= first - 0.5,
        }
        missed = ", ".join(what for what, holds in met.items() if not holds)
        sizes = f"{size:.1f} MB; {theirs:.0f} MB"
        row(
            name,
            *(f"{v:.2f}" for v in (ours, frozen, peer)),
            sizes,
            f"{verdict(not missed)} {missed}".strip(),
        )
    coarse_then_fine()


if __name__ == "__main__":
    main()
