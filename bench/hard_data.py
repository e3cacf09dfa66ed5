"""The classifier beyond clean embeddings: tiny classes, strange rows, words, several labels a row.

Words on the command line choose among the parts.
"""

import multiprocessing
import warnings
from pathlib import Path

from common import chosen, cpu_timed, duration, heading, memory_of, quick, table, verdict

import curricula
import numpy as np
import pandas as pd
from learning import SEEDS, classifier, random_features, taught
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import ontonet as on


def accuracy_and_calibration(model, test):
    """In %. The second is the expected calibration error, over 15 equal bins of confidence."""
    confidence, right = model.predict_proba(test.x).max(axis=1), model.predict(test.x) == test.y
    gaps = np.bincount((confidence * 15).astype(int).clip(max=14), confidence - right)
    return 100 * right.mean(), 100 * np.abs(gaps).sum() / len(right)


def stages():
    heading("Many small classes, and calibration without `calibrate`, %")
    row = table("Curriculum", "Accuracy", "Calibration error", "Random features", "Targets")
    peers, one_fit = [], None
    for seed in SEEDS:
        curriculum = curricula.diatoms(seed)
        scale = StandardScaler().fit(curriculum.train.x).transform
        splits = (split._replace(x=scale(split.x)) for split in curriculum[:3])
        scaled = curricula.Curriculum(*splits, curriculum.stage)
        peers.append(100 * random_features(scaled, seed).score(*scaled.test[:2]))

    def measure(make):
        found = ((taught(classifier(seed), one := make(seed)), one.test) for seed in SEEDS)
        return np.mean([accuracy_and_calibration(*pair) for pair in found], axis=0)

    for count in 1, 10, 51:
        accuracy, error = measure(lambda seed, count=count: curricula.diatoms(seed, count))
        one_fit = one_fit or accuracy
        met = verdict(accuracy >= max(70, one_fit - 1) and error <= 5)
        cells = (f"{value:.1f}" for value in (accuracy, error, np.mean(peers)))
        row(f"Diatoms, {count} stage(s)", *cells, f"70, within 1 of one fit; 5: {met}")
    accuracy, error = measure(curricula.clinc)
    row("CLINC150, 10 stages", f"{accuracy:.1f}", f"{error:.1f}", "", f"5: {verdict(error <= 5)}")


def novelty():
    heading("CLINC150's out-of-scope requests, after 10 stages, %")
    row = table("Measure", "AUROC", "Found at 95% acceptance", "In scope, above 0.95", "Targets")
    found, strange = [], curricula.out_of_scope()
    for seed in SEEDS:
        model = taught(classifier(seed), curriculum := curricula.clinc(seed))
        x = np.vstack([curriculum.test.x, strange])
        outside = np.arange(len(x)) >= len(curriculum.test.x)
        found.append([
            (
                roc_auc_score(outside, values),
                np.mean(values[outside] > np.quantile(values[~outside], 0.95)),
                np.mean(values[~outside] > 0.95),
            )
            for values in (model.novelty(x), -model.decision_function(x).max(axis=1))
        ])  # fmt: skip
    (area, recall, lost), plain = 100 * np.mean(found, axis=0)
    met = verdict(area >= 97.5 and recall >= 88 and 3 <= lost <= 8)
    row("`novelty`", f"{area:.1f}", f"{recall:.1f}", f"{lost:.1f}", f"97.5, 88, 3 to 8: {met}")
    row("The top score alone", f"{plain[0]:.1f}", f"{plain[1]:.1f}", "", "")


def _on_words(words, seed):
    """With no seed, the peer. The memory is the peak of the whole process."""
    train, _, test, _ = curricula.clinc(0, words)
    model = LinearSVC() if seed is None else classifier(seed)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    seconds = cpu_timed(lambda: model.fit(train.x, train.y))[1]
    return 100 * model.score(test.x, test.y), seconds, memory_of("VmHWM")


def words():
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


def several_labels():
    heading("Cellcycle, with several of 499 classes a row: micro average precision")
    row, found = table("One fit", "A top branch at a time", "scikit-learn's MLP", "Targets"), []
    for seed in SEEDS:
        (train, _, test, _), classes, edges = curricula.cellcycle(seed)
        ontology = on.Ontology(
            {name: edges[edges[:, 1] == name, 0].tolist() for name in classes.tolist()}
        )
        whole, staged = (classifier(seed, ontology=ontology, multilabel=True) for _ in range(2))
        whole.fit(train.x, frame := pd.DataFrame(train.y, columns=classes))
        for top in np.random.default_rng(seed).permutation(ontology.roots).tolist():
            # A stage has only the rows with a class in its branch, and only those classes.
            if (rows := frame[top].to_numpy()).any():
                staged.extend(train.x[rows], frame.loc[rows, [top, *ontology.descendants(top)]])
        scores = [model.predict_proba(test.x, classes=classes) for model in (whole, staged)]
        mlp = MLPClassifier(256, alpha=1, max_iter=2 if quick() else 100, random_state=seed)
        with warnings.catch_warnings(action="ignore"):
            peer = make_pipeline(SimpleImputer(), StandardScaler(), mlp).fit(train.x, train.y)
        scores.append(peer.predict_proba(test.x))
        found.append([average_precision_score(test.y.ravel(), one.ravel()) for one in scores])
    whole, staged, peer = np.mean(found, axis=0)
    met = f"0.25: {verdict(whole >= 0.25)}; within 0.01: {verdict(staged >= whole - 0.01)}"
    row(f"{whole:.3f}", f"{staged:.3f}", f"{peer:.3f}", met)


if __name__ == "__main__":
    for part in chosen(stages, novelty, words, several_labels):
        part()
