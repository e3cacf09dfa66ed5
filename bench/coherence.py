"""Coherent scores against OSQP, and what they do for independent classifiers."""

from common import DATA, duration, heading, quick, table, timed, verdict

import curricula
import numpy as np
import osqp
import scipy.sparse
from sklearn.linear_model import LogisticRegression

import ontonet as on


def by_osqp(ontology, scores, precision):
    """One factorisation for all rows, with a fixed ρ so that it is never made again."""
    columns = {key: column for column, key in enumerate(ontology)}
    unit = scipy.sparse.identity(len(ontology), format="csr")
    parents, children = np.array([[columns[key] for key in edge] for edge in ontology.edges]).T
    solver, rows = osqp.OSQP(), (unit[parents] - unit[children]).tocsc()
    bounds = np.zeros(len(parents)), np.full(len(parents), np.inf)
    settings = {"eps_abs": precision[0], "eps_rel": 0, "rho": precision[1], "adaptive_rho": False}
    solver.setup(
        unit.tocsc(), -scores[0], rows, *bounds, verbose=False, max_iter=100_000, **settings
    )

    def solve(row):
        solver.update(q=-row)
        return solver.solve(raise_error=False).x.copy()

    return timed(lambda: np.array(list(map(solve, scores))), most=1)


def against_osqp():
    heading("Coherent scores, for each row")
    row = table(
        "Ontology", "Scores", "ontonet", "OSQP, at its best ρ", "Largest difference", "Ratio", "20×"
    )
    for name, count in ("goslim_generic.obo", 500), ("physh_skos_compat.ttl", 20):
        ontology, rng = on.Ontology.read(DATA / "taxonomies" / name), np.random.default_rng(0)
        keys, count = list(ontology), 2 if quick() else count
        members = [
            np.isin(keys, [key, *ontology.ancestors(key)])
            for key in rng.choice(keys, count).tolist()
        ]
        noise = rng.normal(size=(count, len(keys)))
        kinds = {
            "uniform": rng.random(noise.shape),
            "a noisy classifier's": 1 / (1 + np.exp(3 - 6 * np.array(members) - 1.5 * noise)),
        }
        for kind, scores in kinds.items():
            ours, seconds = timed(lambda s=scores, o=ontology: on.coherent_scores(o, s, threads=1))
            trials = [(eps, rho) for eps in (1e-6, 1e-7, 1e-8) for rho in (0.5, 1, 2, 4, 8)]
            runs = [by_osqp(ontology, scores, trial) for trial in trials[-1 if quick() else 0 :]]
            theirs, error = min((t, e) for x, t in runs if (e := np.abs(x - ours).max()) <= 1e-6)
            times = duration(seconds / count), duration(theirs / count)
            ratio = theirs / seconds
            row(
                f"{len(keys):,} classes",
                kind,
                *times,
                f"{error:.0e}",
                f"{ratio:.0f}×",
                verdict(ratio >= 20),
            )


def on_clinc():
    heading("Coherence on CLINC150: one logistic regression for each domain and intent")
    train, _, test, _ = curricula.clinc(0)
    edges = sorted(set(zip(train.coarse.tolist(), train.y.tolist(), strict=True)))
    plain = on.Ontology.from_edges(edges)
    siblings = [plain.roots, *map(plain.children, plain.roots)]
    keys, is_domain = np.array(list(plain)), np.isin(list(plain), plain.roots)
    fits = [
        LogisticRegression(alpha=1 / 30).fit(train.x, (train.y == key) | (train.coarse == key))
        for key in keys
    ]
    scores = np.array([fit.predict_proba(test.x)[:, 1] for fit in fits]).T
    truth = (test.y[:, None] == keys) | (test.coarse[:, None] == keys)
    row = table(
        "Scores",
        "Squared error a row",
        "Wrong domain",
        "Wrong intent",
        "Levels disagree",
        "Time a row",
    )
    versions = {
        "As they are": None,
        "No class above its parent": plain,
        "And siblings disjoint": on.Ontology.from_edges(edges, disjoint=siblings),
    }
    for name, ontology in versions.items():
        found, seconds = timed(
            lambda o=ontology: on.coherent_scores(o, scores, threads=1) if o else scores
        )
        # A child that was pooled with its parent may tie with a sibling; the first scores decide.
        domain, intent = (
            keys[m][(found + 1e-6 * scores)[:, m].argmax(1)] for m in (is_domain, ~is_domain)
        )
        odd = [pair not in edges for pair in zip(domain, intent, strict=True)]
        shares = (
            f"{np.mean(wrong):.2%}" for wrong in (domain != test.coarse, intent != test.y, odd)
        )
        row(
            name,
            f"{((found - truth) ** 2).sum(1).mean():.4f}",
            *shares,
            duration(seconds / len(scores)) * bool(ontology),
        )


if __name__ == "__main__":
    against_osqp()
    on_clinc()
