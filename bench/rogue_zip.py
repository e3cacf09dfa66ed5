"""The ROGUE-Zip paper's claims: the zip, and Experiments A and B, each against no zip."""

import copy

from common import OUTPUT, duration, heading, least_cpu, quick, table, verdict

import curricula
import numpy as np

import ontonet as on
from ontonet.learning.history import level_accuracy

SEEDS = range(1 if quick() else 3)


def worlds():
    """Each with its width, and for training and testing: rows, and three ways to label them."""
    yield (
        "Toy world",
        16,
        [
            (w.X, w.motion, w.category, w.kind)
            for w in map(on.toy_world, (600, 3000), (0, 1), strict=True)
        ],
    )
    for name, make in (
        [] if quick() else [("CLINC150", curricula.clinc), ("Fashion", curricula.fashion)]
    ):
        train, _, test, _ = make(0)
        # A label that cuts across the coarse classes: every other fine class.
        odd = np.unique(train.y)[::2]
        yield (
            name,
            128,
            [
                (s.x, np.where(np.isin(s.y, odd), "odd", "even"), s.coarse, s.y.astype(str))
                for s in (train, test)
            ],
        )


def paper(width, seed, **changes):
    return on.OntologyClassifier.preset(
        "paper", threads=1, width=width, random_state=seed, **{"zip": None} | changes
    )


def zips(data):
    heading("Zipping a network of four blocks that knows the fine classes: change in points")
    methods = ["ramp", "one_shot", "hard", "switch", "ramp"]
    row = table(
        "Data",
        "Before",
        "Ramp",
        "One shot",
        "Hard zip",
        "Head switch",
        "Ramp, plain ReLU",
        "‖W − I‖/√n",
        "Ramp, one shot",
        "Targets",
    )
    for name, width, ((x, *_, y), (test, *_, truth)) in data:
        found = []
        for seed in SEEDS:
            models = [paper(width, seed).fit(x, y)] * 4 + [paper(width, seed, leak=0).fit(x, y)]
            found.append([])
            for model, method in zip(models, methods, strict=True):
                zipped, seconds = least_cpu(
                    lambda m=model, how=method, x=x: copy.copy(m).zip_block(how, x)
                )
                before, after = (100 * one.score(test, truth) for one in (model, zipped))
                found[-1].append([before, after - before, zipped.network_.off_identity(), seconds])
        before, change, off, seconds = np.mean(found, axis=0).T
        times = f"{duration(seconds[0])}, {duration(seconds[1])}: {seconds[0] / seconds[1]:.0f}×"
        met = off[0] <= 0.01 and seconds[0] >= 30 * seconds[1] and min(change[:2]) >= -0.2
        row(
            name,
            f"{before[0]:.1f}",
            *(f"{v:+.2f}" for v in change),
            f"{off[0]:.4f}",
            times,
            verdict(met),
        )


def experiments(data):
    heading("Experiments A and B: accuracy on the first level → after the second; on the second")
    variants = {
        "No zip": {},
        "Ramped zip": {"zip": "ramp"},
        "Zip, lasso and lock": {"zip": "ramp", "lasso": 1.0, "freeze": True},
    }
    row = table("Data", "Experiment", *variants, "Neurons after the lasso")
    for name, width, (train, test) in data:
        for letter, title, first, second in (
            ("A", "general to specific", 2, 3),
            ("B", "cross-cutting to general", 1, 2),
        ):
            cells = []
            for variant, settings in variants.items():
                found = []
                for seed in SEEDS:
                    levels = {"first level": test[first][::5], "second level": test[second][::5]}
                    drawn = seed == 0 and variant != "Zip, lasso and lock"
                    history = on.History(test[0][::5], levels) if drawn else None
                    model = paper(width, seed, **settings).fit(
                        train[0], train[first], watch=history
                    )
                    before, alive = (
                        level_accuracy(model, test[0], test[first]),
                        model.network_.width,
                    )
                    model.set_params(zip=None).extend(train[0], train[second], watch=history)
                    found.append(
                        [
                            before,
                            *(level_accuracy(model, test[0], test[k]) for k in (first, second)),
                        ]
                    )
                    if drawn:
                        history.plot(
                            OUTPUT
                            / f"rogue-zip {name} {letter} {variant}.png".lower().replace(" ", "-")
                        )
                cells.append("{:.1f} → {:.1f}; {:.1f}".format(*100 * np.mean(found, axis=0)))
            row(name, f"{letter}: {title}", *cells, f"{alive} of {width}")


if __name__ == "__main__":
    OUTPUT.mkdir(exist_ok=True)
    data = list(worlds())
    zips(data)
    experiments(data)
