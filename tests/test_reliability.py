"""Damaged inputs, odd arrays, failing disks, forks and threads, and the stored formats."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fuzz
import numpy as np
import pyarrow as pa
import pytest

import ontonet as on
from ontonet import _core

STORED = Path(__file__).parent / "stored"
WORLD = on.toy_world(3000)
POINTS = np.random.default_rng(0).uniform(0, 60, (3000, 2))
TABLE = pa.table({"a": np.tile(POINTS[:, 0] - 30, 4), "b": np.tile(POINTS[:, 1], 4)})
EDGES = np.c_[np.arange(60_000) % 5000, 5000 + np.arange(60_000) * 7 % 4999]


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_damaged_inputs(first, tmp_path):
    outcomes = {fuzz.check_input(seed, tmp_path) for seed in range(first, first + 500)}
    assert outcomes == {"read", "refused"}


def laid_out_oddly(array):
    locked, unaligned = array.copy(), np.zeros(array.nbytes + 1, "u1")[1:].view(array.dtype)
    locked.flags.writeable, unaligned[:] = False, array.ravel()
    yield from (locked, unaligned.reshape(array.shape), np.asfortranarray(array), array.tolist())
    yield from (np.repeat(array, 2, axis=1)[:, ::2], array[::-1].copy()[::-1], array.astype(object))
    yield from (array.astype(array.dtype.newbyteorder()), array.astype("u2"))


MODEL = on.OntologyClassifier(width=8, steps=20).fit(WORLD.X[:, :2], WORLD.kind)
CALLS = {
    "repair": lambda a: on.repair(on.Scene(a, radii=1, rules=[on.NoOverlap()])).positions,
    "edges": lambda a: on.SemanticGraph(on.Scene(POINTS[:9], edges=a)).affinities,
    "curvature": on.forman_curvature,
    "coherence": lambda a: on.coherent_scores(on.Ontology.from_edges([("a", "b")]), a),
    "predict": MODEL.decision_function,
    "fit": lambda a: (
        on.OntologyClassifier(steps=2).fit(a, range(len(a))).decision_function([[1, 2]])
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_arrays_of_any_layout_and_type(name):
    array = np.array(
        [[0, 1], [1, 2], [2, 0], [2, 8]], int if name in ("edges", "curvature") else float
    )
    for odd in laid_out_oddly(array):
        np.testing.assert_array_equal(CALLS[name](odd), CALLS[name](array))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    "array",
    [np.zeros((0, 2), int), np.zeros((2, 0)), np.zeros((2, 2, 2)), np.array([[0, 2**62]]),
     np.array([[-(2**63), 1]]), np.array([[2**64 - 1, 1]], "u8"), np.array([[1j, 1]]),
     np.array([[np.inf, 1]]), np.array([["a", "b"]]), np.array([[None, 1]]), np.ones(2)],
    ids=str,
)  # fmt: skip
def test_strange_arrays_give_an_answer_or_an_input_error(name, array):
    try:
        assert np.isfinite(CALLS[name](array)).all()
    except on.InputError as error:
        assert str(error)


SAVES = {
    "scene": "on.write_scenes(on.Scene(np.zeros((5000, 2))), 'file')",
    "model": "on.OntologyClassifier(steps=1).fit(np.eye(50), range(50)).save('file')",
}
FAILURES = {
    "full": "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))",  # writes fail past it
    "killed": "os.fsync = lambda _: os.kill(os.getpid(), 9)",
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("failure", FAILURES)
def test_the_earlier_file_survives(tmp_path, save, failure):
    (tmp_path / "file").write_text("earlier")
    imports = "import os, resource, numpy as np, ontonet as on; on.OntologyClassifier"
    done = python(f"{imports}\n{FAILURES[failure]}\n{SAVES[save]}", cwd=tmp_path)
    assert (tmp_path / "file").read_text() == "earlier"
    if failure == "full":
        assert "too large: 'file'" in done.stderr and os.listdir(tmp_path) == ["file"]
    else:
        assert done.returncode == -signal.SIGKILL


SHARED_SCENE = on.Scene(POINTS, radii=0.3, rules=[on.NoOverlap()])


def all_threaded_paths(_=None):
    boxes = SHARED_SCENE.replace(radii=None, sizes=0.4)
    return [
        on.repair(SHARED_SCENE, threads=2).positions,
        on.repair(boxes, threads=2).positions,
        [result.cost for result in on.repair_many([boxes, SHARED_SCENE], threads=2)],
        on.repair_table(TABLE, ["if a > 0 then a + b == 1"], threads=2).cost,
        on.Projector([on.NoOverlap()], (3, 2), sizes=20)(POINTS.reshape(-1, 3, 2), threads=2).cost,
        on.forman_curvature(EDGES, threads=2),
        on.tune([on.paper_task(4)], generations=2, threads=2).theta,
        on.coherent_scores(WORLD.ontology, np.tile(WORLD.X, 2)[:, :16], threads=2),
        MODEL.decision_function(POINTS),
        on.OntologyClassifier(width=8, steps=20).fit(WORLD.X, WORLD.kind).predict_proba(WORLD.X),
    ]


def test_threads_agree():
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(all_threaded_paths, range(3))
    np.testing.assert_equal(others, [first] * 2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    expected = all_threaded_paths()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(all_threaded_paths).get(120), expected)


@pytest.mark.parametrize("order", ["torch, ontonet as on", "ontonet as on, torch"])
def test_beside_pytorch_and_scikit_learn(order):
    pytest.importorskip("torch")
    done = python(f"""import {order}
from sklearn.model_selection import cross_val_score
world = on.toy_world()
x = torch.tensor(world.X) @ torch.eye(10).double()
assert on.repair(on.Scene(x[:9], radii=1, rules=[on.NoOverlap()])).feasible
print(cross_val_score(on.OntologyClassifier(), x.numpy(), world.kind, cv=2, n_jobs=2).min())""")
    assert float(done.stdout) > 0.95, done.stderr


@pytest.mark.parametrize("instructions", _core.instruction_sets())
def test_the_stored_model_opens_and_can_be_extended(instructions):
    done = python(
        """import json, ontonet as on
model, rows = on.OntologyClassifier.load("format-1.model"), json.load(open("results.json"))["rows"]
print(json.dumps([model.predict(rows).tolist(), model.decision_function(rows).tolist()]))
assert model.extend([[9] * 10] * 3, ["moving"] * 3).predict([[9] * 10])[0, 0] == "moving"
""",
        cwd=STORED,
        env=os.environ | {"ONTONET_INSTRUCTIONS": instructions},
    )
    assert done.returncode == 0, done.stderr
    (answers, scores), recorded = (
        json.loads(done.stdout),
        json.loads((STORED / "results.json").read_text()),
    )
    assert answers == recorded["answers"]
    np.testing.assert_allclose(scores, recorded["scores"], atol=1e-4)


def test_the_stored_scene_opens():
    result = on.repair(on.read_scenes(STORED / "format-1.json")[0])
    recorded = json.loads((STORED / "results.json").read_text())
    assert result.status == recorded["status"]
    np.testing.assert_allclose(result.positions, recorded["positions"], atol=1e-5)
