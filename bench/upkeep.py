"""What it costs to change a classifier: corrections, one class more, and small batches.

Times are of one thread. Words on the command line choose among the parts.
"""

import copy
from collections import deque
from functools import partial
from itertools import pairwise, starmap

from common import chosen, cpu_timed, duration, heading, quick, table, verdict

import curricula
import numpy as np
from learning import SEEDS, classifier

import ontonet as on


def corrections():
    heading("Corrections on CLINC150, against a refit on the rows")
    row, found = table("Correction", "Accuracy", "Time", "The refit", "Its time", "Targets"), []
    for seed in SEEDS:
        (train, _, test, _), rng = curricula.clinc(seed), np.random.default_rng(seed)

        def fit(rows=slice(None), train=train, seed=seed):
            return classifier(seed).fit(train.x[rows], train.y[rows])

        def measured(work, test=test):
            model, seconds = cpu_timed(work)
            return 100 * model.score(test.x, test.y), seconds, model

        *refit, whole = measured(fit)
        domain = rng.choice(np.unique(train.coarse))
        rest, gone = test.rows(test.coarse != domain), np.unique(train.y[train.coarse == domain])
        works = partial(whole.forget, gone), partial(fit, train.coarse != domain)
        found.append([[figure for work in works for figure in measured(work, rest)[:2]]])
        classes = np.unique(train.y, return_inverse=True)[1]
        for shard in rng.permutation(len(classes)) % 4, rng.permutation(150)[classes] % 4:
            shards = [fit(shard == k) for k in range(4)]
            found[-1].append([*measured(partial(on.OntologyClassifier.merge, shards))[:2], *refit])
    names = "Forget a domain", "Merge 4 shards of rows", "Merge 4 shards of classes"
    for name, (ours, time, refit, theirs) in zip(names, np.mean(found, axis=0), strict=True):
        met = f"within 0.5, sooner: {verdict(ours >= refit - 0.5 and time < theirs)}"
        row(name, f"{ours:.2f}", duration(time), f"{refit:.2f}", duration(theirs), met)


def gaussians(classes, rows, seed, part):
    """Classes with one covariance, in 128 dimensions, that overlap a little."""
    world, rng = np.random.default_rng(seed), np.random.default_rng([seed, part])
    mixing = np.eye(128) + world.normal(0, 0.04, (128, 128))
    y = np.repeat(np.arange(classes), rows)
    return (rng.normal(world.normal(0, 0.55, (classes, 128))[y]) @ mixing).astype("f4"), y


def streaming_lda(x, y, unseen):
    """Running means and one shrunk covariance (Hayes and Kanan); the order changes nothing."""
    means = x.reshape(y.max() + 1, -1, x.shape[1]).mean(axis=1)
    covariance = np.cov((x - means[y]).T) + 1e-4 * np.eye(x.shape[1])
    weights = np.linalg.solve(covariance, means.T).astype("f4")
    return (unseen @ weights - np.einsum("ij,ji->i", means, weights) / 2).argmax(axis=1)


def many_classes():
    heading("Gaussian classes of 10 rows")
    row = table("Classes", "Accuracy", "Streaming LDA", "Fit", "One class more", "Targets")
    first = None
    for count in (40, 50) if quick() else (500, 5000):
        found = []
        for seed in SEEDS:
            (x, y), (unseen, truth) = (gaussians(count + 1, n, seed, n) for n in (10, 2))
            model, fit = cpu_timed(partial(classifier(seed).fit, x[:-10], y[:-10]))
            more = cpu_timed(partial(model.extend, x[-10:], y[-10:]))[1]
            peer = np.mean(streaming_lda(x, y, unseen) == truth)
            found.append([100 * model.score(unseen, truth), 100 * peer, fit, more])
        ours, peer, fit, more = np.mean(found, axis=0)
        targets = f"within 1: {verdict(ours >= peer - 1)}"
        if first:
            targets += f"; {fit / first:.0f} times the fit above, 20: {verdict(fit <= 20 * first)}"
            targets += f"; 1/{fit / more:.0f} of the fit, 1/30: {verdict(30 * more <= fit)}"
        first = fit
        row(f"{count:,}", f"{ours:.1f}", f"{peer:.1f}", duration(fit), duration(more), targets)


def small_batches():
    heading("200 calls of `partial_fit` with 1 to 10 rows, after a fifth of CLINC150")
    row = table(
        "Median call", "Slowest", "Accuracy", "A refit", "Old answers that a call changes",
        "Single corrections that stick", "Targets",
    )  # fmt: skip
    found = []
    for seed in SEEDS:
        (train, _, test, _), rng = curricula.clinc(seed), np.random.default_rng(seed)
        train = train.rows(rng.permutation(len(train.y)))
        ends = np.cumsum([len(train.y) // 5, *rng.integers(1, 11, 5 if quick() else 200)])
        model, times = classifier(seed).fit(*train.rows(slice(ends[0]))[:2]), []
        versions = deque(maxlen=11)
        for rows in starmap(slice, pairwise(ends)):
            versions.append(copy.copy(model))
            times.append(cpu_timed(partial(model.partial_fit, *train.rows(rows)[:2]))[1])
        churn = np.mean([a != b for a, b in pairwise(one.predict(test.x) for one in versions)])
        refit = classifier(seed).fit(*train.rows(slice(ends[-1]))[:2])
        scores = [one.score(*test[:2]) for one in (model, refit)]
        later = train.rows(slice(ends[-1], None))
        wrong = np.flatnonzero(model.predict(later.x) != later.y)[: 2 if quick() else 50]
        for place in wrong:  # they must last through the later corrections, too
            model.partial_fit(*later.rows([place])[:2])
        stuck = model.score(*later.rows(wrong)[:2])
        found.append([np.median(times), max(times), *(100 * np.r_[scores, churn, stuck])])
    median, slowest, ours, refit, churn, stuck = np.mean(found, axis=0)
    met = f"within 0.5, 85%: {verdict(ours >= refit - 0.5 and stuck >= 85)}"
    cells = f"{ours:.2f}", f"{refit:.2f}", f"{churn:.2f}%", f"{stuck:.0f}%"
    row(duration(median), duration(slowest), *cells, met)


if __name__ == "__main__":
    for part in chosen(corrections, many_classes, small_batches):
        part()
