"""The speed of a training step, of a whole curriculum, of prediction, and of a command."""

import tempfile
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

from common import ROOT, duration, heading, least_cpu, one_core, quick, table, verdict

import curricula
import numpy as np
from commands import run
from learning import classifier, taught
from peers.features import RandomFeatures
from peers.networks import TorchTraining, jax_training
from sklearn.neural_network import MLPClassifier

import ontonet as on
from ontonet.learning.engine import engine, instruction_set
from ontonet.learning.network import Network
from ontonet.learning.recipe import Recipe

SHAPES = {  # (depth, width, batch, skip): the targets against JAX and PyTorch
    (1, 256, 128, True): (2, 5),
    (4, 32, 32, False): (2, 5),
    (4, 128, 32, False): (1.5, 1),
    (4, 512, 256, False): (1, 1),
}


def ratio(theirs, ours, target=None):
    if target is None:
        return f"{theirs / ours:.1f}×"
    return f"{theirs / ours:.1f}× ({target}×: {verdict(theirs / ours >= target)})"


def steps():
    heading(f"A step of AdamW: 384 features, 150 classes, {instruction_set()}")
    row, rng = table("Blocks × width, batch", "ontonet", "JAX", "PyTorch"), np.random.default_rng(0)
    rows, labels = rng.standard_normal((4096, 384), "f4"), rng.integers(150, size=4096)
    for (depth, width, batch, skip), targets in list(SHAPES.items())[: 2 if quick() else None]:
        count = 3 if quick() else 3_000_000 // (batch * width) + 30
        layers = Network.empty(384, depth, skip, 0.01).grown(width, 150, rng).layers
        settings = Recipe.of(
            vars(on.OntologyClassifier(batch_size=batch, threads=1))
        ).engine_settings()
        arrays = {
            "rows": rows, "labels": labels, "draws": rng.integers(4096, size=count * batch),
            "offsets": np.zeros(150), "paces": np.ones(150), "label_starts": np.arange(151),
            "label_outputs": np.arange(150),
        }  # fmt: skip
        masks = [np.ones(m.shape, bool) for m in layers]
        given = layers, (), 0.01, masks, arrays, settings, 0

        def train(kind, given=given, count=count):
            run = kind(*given)
            run.run(count, None)
            return run.layers()

        ours, seconds = least_cpu(partial(train, engine().Training), 1)
        cells = []
        peers = jax_training(layers, 0.01, arrays, settings), partial(train, TorchTraining)
        for peer, target in zip(peers, targets, strict=True):
            found, theirs = least_cpu(peer, 1)
            assert depth > 1 or np.corrcoef(found[-1].ravel(), ours[-1].ravel())[0, 1] > 0.99
            cells.append(ratio(theirs, seconds, target))
        row(
            f"{depth} × {width}, {batch}" + " (the default)" * skip,
            duration(seconds / count),
            *cells,
        )


def whole_tasks():
    heading("CLINC150, a domain at a time")
    row, curriculum = table("Task", "ontonet", "Peer", "Its time", "Ratio"), curricula.clinc(0)
    model, seconds = least_cpu(lambda: taught(classifier(0), curriculum), 5)

    def in_torch():
        with mock.patch.object(engine(), "Training", TorchTraining):
            return taught(classifier(0), curriculum)

    def random_features():
        peer = RandomFeatures(0, 200 if quick() else 5000)
        for stage in curriculum.stages():
            peer.add(stage.x, stage.y)
            peer.solve(300)
        return peer

    for name, peer, target in (
        ("The same recipe in PyTorch", in_torch, 5),
        ("Random features", random_features, 2),
    ):
        other, theirs = least_cpu(peer, 10)
        assert quick() or other.score(*curriculum.test[:2]) > 0.94
        row(
            "All ten stages",
            duration(seconds),
            name,
            duration(theirs),
            ratio(theirs, seconds, target),
        )

    def with_branches():
        model = classifier(0)
        for stage in curriculum.stages():
            model.extend(stage.x, np.c_[stage.coarse, stage.y])

    ours = least_cpu(with_branches, 5)[1]
    row("With neurons for each domain", duration(ours), name, duration(theirs), ratio(theirs, ours))

    with warnings.catch_warnings(action="ignore"):
        mlp = MLPClassifier(model.width, max_iter=1).fit(*curriculum.train[:2])
    x = curriculum.test.x
    plain = classifier(0, skip=False).fit(*curriculum.train.rows(slice(None, None, 5))[:2])
    for task, own, batches, target in (
        ("one row", model, np.split(x, len(x)), 10),
        ("the test set", model, [x], 1.5),
        ("it with `skip=False`", plain, [x], None),
    ):
        ours, theirs = (
            least_cpu(lambda one=one, batches=batches: list(map(one.predict, batches)), 1)[1]
            / len(batches)
            for one in (own, mlp)
        )
        row(
            f"Predict {task}",
            duration(ours),
            "scikit-learn's MLP",
            duration(theirs),
            ratio(theirs, ours, target),
        )


def start_up():
    heading("Whole processes, on a table of 18 rows")
    row, rows = table("Process", "CPU time"), ROOT / "examples" / "plants.csv"
    command = "from ontonet.cli import main; main()"
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        for name, words in {
            "`ontonet learn`": (
                command,
                "learn",
                rows,
                "-o",
                model,
                "--label=category",
                "--label=kind",
            ),
            "`ontonet predict`": (command, "predict", model, rows),
            "Only importing NumPy": ("import numpy",),
            "Only importing scikit-learn's MLP": ("import sklearn.neural_network",),
        }.items():
            row(name, duration(min(run(*words)[0] for _ in range(1 if quick() else 3))))


if __name__ == "__main__":
    one_core()
    steps()
    whole_tasks()
    start_up()
