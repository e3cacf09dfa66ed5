"""Tiny classes in many stages, the calibration of the probabilities, and strange rows.

Words on the command line choose among the parts.
"""

from common import chosen, heading, table, verdict

import curricula
import numpy as np
from learning import SEEDS, classifier, random_features, taught
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler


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


if __name__ == "__main__":
    for part in chosen(stages, novelty):
        part()
