"""Generated scenes and damaged inputs. The tests run a few; for many:

    python tests/fuzz.py KIND FIRST_SEED COUNT

`scenes` are the cases of planting.py, and `bodies` are small scenes of mixed bodies that may turn.
`shapes` and `strips` are the scenes of shaped.py; `outlines` are damaged ones, judged by Shapely.
`inputs` are damaged files of every kind.
`arrays` and `gradients` are the batches of batches.py. `rules` are random rules over small
integers, against brute force; `language` is damaged rules, on a frame with every kind of column.
With a COUNT of 1, a failure is shown in full.
"""

import faulthandler
import functools
import io
import json
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from batches import check_arrays, check_gradients
from claims import check_clearances, check_mixed_bodies, check_scene, check_shapes
from click.testing import CliRunner
from generate import furnished_room, small_scene
from ontology.test_ontology import FILES
from planting import CONVEX
from records import check_language, check_rules
from shaped import check_outline, shaped_scene

import ontonet as on
from ontonet.cli import main as command
from ontonet.cli.data import Wanted, read_data
from ontonet.learning.files import _digest
from ontonet.logos.edge_lists import read_edges

TOKENS = (
    *'0 -1 1e308 1e-320 99999999999999999999 2147483648 NaN null true [] {} [[]] "" "x" ,'.split(),  # noqa: SIM905
    *("\n", "\t", '"', ";", " > ", "\0", "é", "#", "*a", "<", "\\ud800", '{"some":0}', "3", "0.5"),
)


def damaged(data, rng):
    parts = re.findall(rb'"[^"\n]*"|[\w.+-]+|[\s\S]', data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        here, there = rng.randrange(len(parts)), rng.randrange(len(parts))
        values = [
            k
            for k in range(here, min(here + 9, len(parts)))
            if len(parts[k]) > 1 or parts[k].isdigit()
        ]
        kind = rng.randrange(8)
        if kind < 3:  # a value of another kind, which often keeps the syntax
            parts[(values or [here])[0]] = rng.choice(TOKENS).encode()
        elif kind == 3:
            parts[(values or [here])[0]] = parts[there]
        elif kind == 4:
            parts[here] = rng.randbytes(len(parts[here]))
        elif kind == 5:
            parts[here:here] = parts[there : there + rng.randrange(12)] * rng.choice([1, 300])
        elif len(parts) > 4:
            del parts[max(here, 1) : here + rng.choice([1, 3, len(parts)])]
    return b"".join(parts)


def use_scenes(path):
    on.write_scenes(on.repair_many(on.read_scenes(path), time_limit=0.02), path)


def use_rules(path):
    scene = path.with_name("for-rules.json")
    scene.write_bytes(samples()["classes.json"][0])
    on.check(on.read_scenes(scene, rules=path)[0])


def use_ontology(path):
    ontology = on.Ontology.read(path)
    return ontology.tree(), ontology.problems


def use_model(path):
    model, x = on.OntologyClassifier.load(path), np.ones((2, 10))
    model.predict(x), model.predict(x, min_confidence=0.5), model.decision_function(x)
    model.novelty(x)
    model.set_params(steps=1, zip=None, batch_size=2).extend(x, ["dog", "oak"]).summary()


def use_header(path):
    """A model whose header was changed, and its checksum with it."""
    arrays, text = safetensors.numpy.load(samples()["model"][0]), path.read_text(errors="replace")
    metadata = {"format": "ontonet-model", "version": "2", "model": text}
    safetensors.numpy.save_file(arrays, path, metadata | {"sha256": _digest(text, arrays)})
    use_model(path)


def use_data(path):
    data = read_data(path.read_bytes(), path.name, Wanted(labelled=True))
    assert len(data.x) == len(data.y) and not np.isinf(data.x).any()


def use_edges(path):
    on.forman_curvature(*read_edges(path.read_bytes(), path.name)[:2])


@functools.cache
def workbook():
    """The parts of one that needs repair, by name."""
    frame = pd.DataFrame({"a": [1, None, 3], "t": [1, 2, 9], "c": ["=A2", "=SUM(B:B)", "x"]})
    frame.to_excel(saved := io.BytesIO(), engine="openpyxl", index=False)
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def use_part(name, path):
    with zipfile.ZipFile(book := path.with_name("book.xlsx"), "w") as archive:
        for key, data in (workbook() | {name: path.read_bytes()}).items():
            archive.writestr(key, data)
    (rules := path.with_name("book.rules")).write_text("a == t")
    words = (
        "table",
        "repair",
        book,
        "--rules",
        rules,
        "-o",
        path.with_name("out.xlsx"),
        "--lock",
        "t",
    )
    done = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)
    if done.exit_code == 2:
        raise on.InputError(done.output)


@functools.cache
def samples():
    """By name: the bytes of a good file, and what to do with one."""
    world, folder = on.toy_world(24), Path(tempfile.mkdtemp())
    rules = [{"rule": "near", "a": "dog", "b": {"some": "plant"}, "max": 1}]
    scene = on.Scene(world.X[:6, :2], radii=0.1, classes=world.kind[:6], ontology=world.ontology)
    model = on.OntologyClassifier(world.ontology, width=2, branch_width=1, steps=1)
    model.fit(world.X, np.c_[world.category, world.kind]).save(folder / "model")
    on.tune([on.paper_task(2)], generations=1).save(folder / "run")
    saved, run = ((folder / name).read_bytes() for name in ("model.memory", "run"))
    header = json.loads(saved[8 : 8 + int.from_bytes(saved[:8], "little")])["__metadata__"]["model"]
    table = pd.DataFrame(world.X[:5, :3].round(2)).add_prefix("f").assign(label=world.kind[:5])
    np.savez(arrays := io.BytesIO(), X=world.X[:2, :2], y=world.kind[:2])
    scenes = [furnished_room(k, 5)[0] for k in range(4)] + [small_scene(k)[0] for k in range(4)]
    scenes += [shaped_scene(k)[0] for k in range(4)]
    found = {
        **{
            f"{k}.jsonl": (json.dumps(on.scene_to_dict(s)), use_scenes)
            for k, s in enumerate(scenes)
        },
        **{name: (text, use_ontology) for name, text in FILES.items()},
        "classes.json": (json.dumps(on.scene_to_dict(scene) | {"rules": rules}), use_scenes),
        "book.json": (
            json.dumps({"rules": rules, "ontology": world.ontology.to_dict()}),
            use_rules,
        ),
        "model": (saved, use_model),
        **{f"header {k}": (header, use_header) for k in range(3)},
        "run.json": (run, on.Tuned.load),
        "rows.csv": (table.to_csv(), use_data),
        "bare.csv": (table.to_csv(header=False, index=False, sep=";", decimal=","), use_data),
        "rows.parquet": (table.to_parquet(), use_data),
        "rows.npz": (arrays.getvalue(), use_data),
        "edges.txt": ("a b {'weight': 2, 'kind': 'x'}\nb (0, 1) {'weight': 0.5}\n", use_edges),
        "outline.txt": ("# Classes\n- animal\n  - dog\n- plant\n  1. oak\n", use_ontology),
        **{
            Path(name).name: (workbook()[name], functools.partial(use_part, name))
            for name in ("xl/workbook.xml", "xl/worksheets/sheet1.xml")
        },
        "edges.csv": ("source,target,weight\na,b,1\nb,c,2.5\nc,a,1\n", use_edges),
    }
    return {k: (v if isinstance(v, bytes) else v.encode(), use) for k, (v, use) in found.items()}


def check_input(seed, folder):
    """It is used, or refused with an InputError."""
    name, (data, use) = list(samples().items())[seed % len(samples())]
    (folder / name).write_bytes(damaged(data, random.Random(seed)))
    try:
        with warnings.catch_warnings(action="ignore"):
            use(folder / name)
    except on.InputError:
        return "refused"
    return "read"


def report_proofs(outcomes):
    """The statuses by kind, and the convex scenes that had time for a proof but got none."""
    kinds, unproved, convex = defaultdict(Counter), [], 0
    for seed, (kind, status, hurried) in outcomes.items():
        kinds["hurried" if hurried else kind][status] += 1
        if kind.partition(",")[0] in CONVEX and not hurried:
            convex += 1
            unproved += [seed] * (status not in ("optimal", "infeasible"))
    print(f"{'':26}", *(f"{word:>10}" for word in (*on.Status, "proved")))
    for kind, counts in sorted(kinds.items()):
        proved = (counts["optimal"] + counts["infeasible"]) / counts.total()
        print(f"{kind:26}", *(f"{counts[status]:10}" for status in on.Status), f"{proved:10.2%}")
    if convex:
        print(
            f"Proved: {1 - len(unproved) / convex:.2%} of {convex} convex scenes; not",
            unproved[:40],
        )


def main(kind, first, count):
    outcomes, failures = {}, Counter()
    with tempfile.TemporaryDirectory() as folder:
        inputs = functools.partial(check_input, folder=Path(folder))
        check = {
            "scenes": check_scene,
            "bodies": check_mixed_bodies,
            "shapes": check_shapes,
            "strips": check_clearances,
            "outlines": check_outline,
            "inputs": inputs,
            "arrays": check_arrays,
            "gradients": check_gradients,
            "rules": check_rules,
            "language": check_language,
        }[kind]
        for seed in range(int(first), int(first) + int(count)):
            faulthandler.dump_traceback_later(60, exit=True)  # a hang
            try:
                outcomes[seed] = check(seed)
            except BaseException as error:  # a panic in Rust is no Exception
                if isinstance(error, KeyboardInterrupt) or int(count) == 1:
                    raise
                place = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{Path(place.filename).name}:{place.lineno}"
                print(f"python tests/fuzz.py {kind} {seed} 1  # {error!r:.150} {where}", flush=True)
                failures["false claims" if isinstance(error, AssertionError) else "errors"] += 1
    if kind not in ("scenes", "bodies", "shapes"):
        print(dict(Counter(outcomes.values())))
    else:
        report_proofs(outcomes)
    print(f"{failures['false claims']} false claims and {failures['errors']} errors", end=" ")
    print(f"in {count} {kind}, in {time.process_time():.0f} s of CPU time")
    return failures.total() > 0


if __name__ == "__main__":
    faulthandler.enable()
    sys.exit(main(*sys.argv[1:]))
