"""Several labels a row, in one fit and in stages."""

import warnings

from common import heading, quick, table, verdict

import curricula
import numpy as np
import pandas as pd
from learning import SEEDS, classifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ontonet as on


def main():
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
    main()
