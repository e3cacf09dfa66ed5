"""Every feature through each interface, on tiny, usual and ten times usual inputs.

Seeds are fresh in each run. A cell is the least time, and the memory that the first call added.
Words on the command line choose the features whose names hold one.
"""

import copy
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from common import duration, heading, memory_of, quick, table, timed, verdict

import numpy as np
import pandas as pd

import ontonet as on

CASES = {}
COMMAND = """
import atexit, pathlib
atexit.register(lambda: pathlib.Path("status").write_text(open("/proc/self/status").read()))
from ontonet.cli import main
main()
"""
rng = np.random.default_rng()


def case(name, unit, *sizes):
    """The function prepares its input in the current folder, and returns the work to time."""
    return lambda prepare: CASES.setdefault((name, unit, sizes), prepare)


def command(*words):
    return partial(subprocess.run, [sys.executable, "-c", COMMAND, *words], capture_output=True)


# Inputs


def taxonomy(count):
    return [(f"class {rng.integers(k // 9, k // 8 + 1)}", f"class {k}") for k in range(1, count)]


def boxes(count, **more):
    side = np.sqrt(count / 0.2)
    return {
        "positions": rng.uniform(0, side, (count, 2)),
        "sizes": rng.uniform(0.5, 1.5, (count, 2)),
        "names": [f"box {k}" for k in range(count)],
        "rules": [on.Within([-1, -1], [side + 1, side + 1]), on.NoOverlap()],
    } | more


def scene_file(count, scenes=1):
    on.write_scenes([on.Scene(**boxes(count)) for _ in range(scenes)], "scenes.jsonl")
    return "scenes.jsonl"


def rows(count, classes=20, first=0):
    y = first + np.arange(count) % classes
    return rng.normal(rng.normal(size=(classes, 384))[y - first], 3).astype("f4"), y


def model(classes=20):
    return on.OntologyClassifier(threads=1, steps=5).fit(*rows(25 * classes, classes))


def data_file(count, suffix, first=0):
    x, y = rows(count, first=first)
    frame = pd.DataFrame(x).add_prefix("f").assign(label=y)
    write = {"csv": partial(frame.to_csv, float_format="%.4f"), "parquet": frame.to_parquet}
    write.get(suffix, partial(np.savez, X=x, y=y))(f"rows.{suffix}")
    return f"rows.{suffix}"


def edges(count):
    pairs = rng.integers(count // 4 + 2, size=(count, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]


def taxonomy_file(count, suffix):
    pairs, ids = taxonomy(count), lambda pair: [name.replace("class ", "c:") for name in pair]
    records = [{"id": child, "parent": parent} for parent, child in pairs]
    texts = {
        "csv": "parent,child\n" + "\n".join(map(",".join, pairs)),
        "json": json.dumps(records),
        "yaml": "".join(f"- id: {child}\n  parent: {parent}\n" for parent, child in pairs),
        "obo": "".join("[Term]\nid: {1}\nis_a: {0}\n\n".format(*ids(pair)) for pair in pairs),
        "ttl": "@prefix c: <urn:c:> . @prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
        + "".join("{} s:narrower {} .\n".format(*ids(pair)) for pair in pairs),
    }
    Path(f"classes.{suffix}").write_text(texts[suffix])
    return f"classes.{suffix}"


# Repair

OBJECTS = "objects", 10, 10_000, 100_000
case("`Scene()`", *OBJECTS)(lambda n: partial(on.Scene, **boxes(n)))
case("`repair`", *OBJECTS)(lambda n: partial(on.repair, on.Scene(**boxes(n)), threads=1))
case("`check`", *OBJECTS)(lambda n: partial(on.check, on.Scene(**boxes(n)), threads=1))
case("`read_scenes`", *OBJECTS)(lambda n: partial(on.read_scenes, scene_file(n)))
case("`write_scenes`", *OBJECTS)(
    lambda n: partial(on.write_scenes, on.Scene(**boxes(n)), "out.json")
)
case("`ontonet repair`", *OBJECTS)(lambda n: command("repair", scene_file(n), "--threads", "1"))
case("`ontonet check`", *OBJECTS)(lambda n: command("check", scene_file(n)))
case("`result.plot`", "objects", 10, 1000, 10_000)(
    lambda n: partial(on.repair(on.Scene(**boxes(n))).plot, "out.png")
)
BATCH = "scenes of 10", 10, 1000, 10_000
case("`repair_many`", *BATCH)(
    lambda n: partial(on.repair_many, on.read_scenes(scene_file(10, n)), threads=1)
)
case("`ontonet repair`, a batch", *BATCH)(
    lambda n: command("repair", scene_file(10, n), "--threads", "1")
)


@case("`Scene()` with rules over classes, one for each 10 objects", *OBJECTS)
def _(count):
    ontology = on.Ontology.from_edges(taxonomy(count // 10 + 2))
    given = boxes(count, classes=rng.choice(list(ontology), count), ontology=ontology)
    tops = ontology.children("class 0")
    given["rules"][1] = on.NoOverlap(allow=[(tops[0], tops[-1])])
    given["rules"] += [on.Within([0, 0], [1e4, 1e4], objects=key) for key in ontology]
    return partial(on.Scene, **given)


@case("`repair`, each object near some of 10", "objects", 20, 100, 1000)
def _(count):
    given = boxes(count, classes=["hub"] * 10 + ["leaf"] * (count - 10))
    given["rules"].append(on.Near("leaf", on.Some("hub"), np.sqrt(count) / 2))
    return partial(on.repair, on.Scene(**given), threads=1)


@case("`coherent_scores`, 100 rows", "classes", 10, 1000, 10_000)
def _(count):
    ontology = on.Ontology.from_edges(taxonomy(count))
    return partial(on.coherent_scores, ontology, rng.random((100, count)), threads=1)


@case("`repair`, concave outlines", "objects", 10, 300, 3000)
def _(count):
    given = boxes(count)
    ell = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]) / 2 - 0.5
    given["outlines"] = list(ell * given.pop("sizes")[:, None])
    return lambda: on.repair(on.Scene(**given), threads=1)


@case("`repair`, with three contradictions among priorities", "objects", 10, 100, 1000)
def _(count):
    given = boxes(count)
    given["rules"] += [on.LeftOf(k, k ^ 1, priority=1) for k in range(6)]
    return lambda: on.repair(on.Scene(**given), threads=1)


@case("`repair`, with walkways", "objects", 5, 20, 200)
def _(count):
    given = boxes(count)
    given["rules"].append(on.Reachable(None, [-0.5, -0.5], 0.6, 0.2))
    return lambda: on.repair(on.Scene(**given), threads=1)


@case("`place_labels`", "labels", 10, 100, 1000)
def _(count):
    from matplotlib.figure import Figure

    points = rng.random((count, 2))

    def work():
        axes = Figure(figsize=np.full(2, 2 + np.sqrt(count) / 1.5)).subplots()
        axes.scatter(*points.T)
        on.place_labels([axes.text(x, y, f"label {k}") for k, (x, y) in enumerate(points)])

    return work


# Batches, layers and tables


def polytope(count):
    rules = [on.Linear(rng.normal(size=(40, 20)), upper=1)]
    return on.Projector(rules, (20,)), rng.normal(size=(count, 20))


STATES = "rows of 20", 1, 10_000, 100_000
case("`Projector`, linear rules", *STATES)(lambda n: partial(*polytope(n), threads=1))


@case("`torch.Repair`, forward and back", *STATES)
def _(count):
    import torch

    projector, x = polytope(count)
    layer, x = on.torch.Repair(projector, threads=1), torch.tensor(x, requires_grad=True)
    layer(x[:1]).sum().backward()  # PyTorch loads much on its first call
    return lambda: layer(x).sum().backward()


@case("`Projector`, boxes", "scenes of 5", 1, 1000, 10_000)
def _(count):
    projector = on.Projector([on.Within([0, 0], [4, 4]), on.NoOverlap()], (5, 2), sizes=1)
    return partial(projector, rng.uniform(0, 4, (count, 5, 2)), threads=1)


SUMS = ["total == wages + other", "other >= 0", "if staff == 0 then wages == 0", "staff >= 0"]


def accounts(count):
    wages, other = rng.gamma(2, 50, (2, count)).round(2)
    total = (wages + other + rng.normal(size=count) * (rng.random(count) < 0.3)).round(2)
    staff = rng.poisson(3, count)
    return pd.DataFrame({"total": total, "wages": wages, "other": other, "staff": staff})


def table_command(count, verb, *more):
    accounts(count).to_csv("accounts.csv", index=False)
    Path("sums.rules").write_text("\n".join(SUMS))
    return command("table", verb, "accounts.csv", "--rules", "sums.rules", *more)


RECORDS = "rows", 10, 50_000, 500_000
for goal in "squares", "cells":
    case(f"`repair_table`, by {goal}", *RECORDS)(
        lambda n, g=goal: partial(on.repair_table, accounts(n), SUMS, minimize=g, threads=1)
    )
case("`check_table`", *RECORDS)(lambda n: partial(on.check_table, accounts(n), SUMS))
case("`ontonet table repair`", *RECORDS)(lambda n: table_command(n, "repair", "-o", "out.csv"))
case("`ontonet table check`", *RECORDS)(lambda n: table_command(n, "check"))


# The ONN system

EDGES = "edges", 100, 100_000, 1_000_000
case("`forman_curvature`", *EDGES)(lambda n: partial(on.forman_curvature, edges(n), threads=1))


@case("`ontonet curvature`", *EDGES)
def _(count):
    np.savetxt("edges.csv", edges(count), "%d", ",")
    return command("curvature", "edges.csv")


@case("`Logos().project`", "nodes", 6, 200, 2000)
def _(count):
    return partial(on.Logos().project, on.paper_task(count, int(rng.integers(1e6))))


@case("`tune`, 10 generations", "tasks", 1, 10, 100)
def _(count):
    tasks = [on.paper_task(6, int(seed)) for seed in rng.integers(1e6, size=count)]
    return partial(on.tune, tasks, generations=10, threads=1, progress=False)


# Ontologies and learning

CLASSES = "classes", 10, 10_000, 100_000
for suffix in "csv", "json", "yaml", "obo", "ttl":
    case(f"`Ontology.read`, .{suffix}", *CLASSES)(
        lambda n, s=suffix: partial(on.Ontology.read, taxonomy_file(n, s))
    )
case("`ontonet ontology`", *CLASSES)(lambda n: command("ontology", taxonomy_file(n, "csv")))

ROWS = "rows of 384", 100, 5000, 50_000
case("`fit`", *ROWS)(lambda n: partial(on.OntologyClassifier().fit, *rows(n)))
case("`predict`", *ROWS)(lambda n: partial(model().predict, rows(n)[0]))
case("`novelty`", *ROWS)(lambda n: partial(model().novelty, rows(n)[0]))
case("`evaluate`", *ROWS)(lambda n: partial(model().evaluate, *rows(n)))
for suffix in "csv", "parquet", "npz":
    case(f"`ontonet learn`, .{suffix}", *ROWS)(
        lambda n, s=suffix: command("learn", data_file(n, s), "-o", "model")
    )


def with_model(count, verb, *more):
    model().save("model")
    return command(verb, "model", data_file(count, "parquet", 20 * (verb == "extend")), *more)


case("`ontonet extend`, .parquet", *ROWS)(lambda n: with_model(n, "extend", "-o", "other"))
case("`ontonet predict`, .parquet", *ROWS)(lambda n: with_model(n, "predict"))
case("`ontonet evaluate`, .parquet", *ROWS)(lambda n: with_model(n, "evaluate"))

KNOWN = "classes", 2, 200, 2000
case("`predict`, one row", *KNOWN)(lambda n: partial(model(n).predict, rows(1)[0]))
case("`predict`, 1,000 rows", *KNOWN)(lambda n: partial(model(n).predict, rows(1000)[0]))
case("`predict`, 1,000 rows, `min_confidence`", *KNOWN)(
    lambda n: partial(model(n).predict, rows(1000)[0], min_confidence=0.5)
)
case("`predict_proba`, 1,000 rows", *KNOWN)(
    lambda n: partial(model(n).predict_proba, rows(1000)[0])
)
case("`extend` by 5 classes", *KNOWN)(
    lambda n: partial(model(n).set_params(steps=None).extend, *rows(500, 5, n))
)


@case("`forget` one class", "classes", 3, 200, 2000)
def _(count):
    taught = model(count).set_params(steps=None)
    return lambda: copy.deepcopy(taught).forget([0])


case("`save`", *KNOWN)(lambda n: partial(model(n).save, "model"))
case("`load`", *KNOWN)(
    lambda n: model(n).save("model") or partial(on.OntologyClassifier.load, "model")
)


def measure(key, size):
    global rng
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        work = CASES[key](size)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = memory_of("VmRSS")
        done, seconds = timed(work, most=1)
        memory = memory_of("VmHWM") - before
        if isinstance(done, subprocess.CompletedProcess):
            assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr
            memory = memory_of("VmHWM", "status")
        return (seconds if seconds > 2 or quick() else timed(work, 0.5)[1]), memory


def every_feature(words):
    heading("Every feature")
    row = table("Feature", "Sizes", "Tiny", "Usual", "Ten times usual", "Growth")
    _ = on.OntologyClassifier  # imported once, for all the processes
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for key in CASES:
            name, unit, sizes = key
            if not words or any(word in name for word in words):
                found = [pool.apply(measure, (key, size)) for size in sizes[: 1 if quick() else 3]]
                cells = [f"{duration(seconds)}, {memory:.0f} MB" for seconds, memory in found]
                growth = [] if quick() else [f"{found[2][0] / found[1][0]:.1f}×"]
                row(name, f"{'; '.join(f'{size:,}' for size in sizes)} {unit}", *cells, *growth)


def overheads():
    heading("Start-up and files")
    row = table("What", "Time", "Compared with", "Its time", "Target")
    ours, numpy, start = (
        timed(
            partial(subprocess.run, [sys.executable, *words], capture_output=True),
            0 if quick() else 2,
        )[1]
        for words in (["-c", "import ontonet"], ["-c", "import numpy"], ["-m", "ontonet", "--help"])
    )
    row(
        "`import ontonet`",
        duration(ours),
        "`import numpy`",
        duration(numpy),
        f"+100 ms: {verdict(ours <= numpy + 0.1)}",
    )
    row("`ontonet --help`", duration(start), "", "", "")
    with tempfile.TemporaryDirectory() as folder:
        path, count = Path(folder, "scene.json"), 100 if quick() else 100_000
        scene = on.Scene(**boxes(count))
        document = on.scene_to_dict(scene)
        pairs = {
            "dump": (
                partial(on.write_scenes, scene, path),
                lambda: path.write_text(json.dumps(document)),
            ),
            "load": (partial(on.read_scenes, path), lambda: json.loads(path.read_text())),
        }
        for verb, works in pairs.items():
            ours, theirs = (timed(work, 2 * (not quick()))[1] for work in works)
            target = f"{ours / theirs:.1f}×, at most 3: {verdict(ours <= 3 * theirs)}"
            row(
                f"`{works[0].func.__name__}`, {count:,} objects",
                duration(ours),
                f"`json.{verb}s`",
                duration(theirs),
                target,
            )


if __name__ == "__main__":
    chosen = [word for word in sys.argv[1:] if word != "--quick"]
    if not chosen or "overheads" in chosen:
        overheads()
    every_feature(chosen)
