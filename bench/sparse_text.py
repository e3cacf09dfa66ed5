"""The classifier on sparse words, against a linear SVM."""

import multiprocessing
from pathlib import Path

from common import cpu_timed, duration, heading, memory_of, quick, table, verdict

import curricula
import numpy as np
from learning import SEEDS, classifier
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.svm import LinearSVC


def _on_words(words, seed):
    """With no seed, the peer. The memory is the peak of the whole process."""
    train, _, test, _ = curricula.clinc(0, words)
    model = LinearSVC() if seed is None else classifier(seed)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    seconds = cpu_timed(lambda: model.fit(train.x, train.y))[1]
    return 100 * model.score(test.x, test.y), seconds, memory_of("VmHWM")


def main():
    heading("CLINC150's texts as sparse words and bigrams")
    row = table("Features", "ontonet", "LinearSVC", "Targets")
    vectorizers = {
        "TF-IDF": TfidfVectorizer(ngram_range=(1, 2)),
        "Hashed into 1,048,576 columns": HashingVectorizer(ngram_range=(1, 2)),
    }
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, one in list(vectorizers.items())[: 1 if quick() else 2]:
            ours = np.mean([pool.apply(_on_words, (one, seed)) for seed in SEEDS], axis=0)
            theirs = pool.apply(_on_words, (one, None))
            met = ours[0] >= theirs[0] - 0.5 and ours[1] <= 10 * theirs[1] and ours[2] < 500
            cells = (f"{a:.1f}%, {duration(t)}, {size:.0f} MB" for a, t, size in (ours, theirs))
            row(name, *cells, f"−0.5, 10 times the time, 500 MB: {verdict(met)}")


if __name__ == "__main__":
    main()
