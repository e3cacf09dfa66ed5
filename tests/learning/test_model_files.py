"""Model files, data files, and the commands that join them."""

import csv
import io
import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import fuzz
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from click.testing import CliRunner
from conftest import ROOT

import ontonet as on
from ontonet.cli import main

STORED = ROOT / "tests" / "stored"
WORLD = on.toy_world(240)
NAMES = {"dog": "NA", "cat": "007", "oak": "=1+1", "fern": "fougère"}
TABLE = (
    pd.DataFrame(WORLD.X.round(4))
    .add_prefix("f")
    .assign(group=WORLD.category, kind=[NAMES.get(k, k) for k in WORLD.kind])
)
LABELS = "--label", "group", "--label", "kind"
ENCODER = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0):
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout if status == 0 else done.stderr


def learn(source, *words):
    run("learn", source, "-o", "model", "--set", "width=16", *words)
    return on.OntologyClassifier.load("model")


@pytest.mark.parametrize("ontology", [None, WORLD.ontology])
@pytest.mark.parametrize("freeze", [False, True])
def test_a_loaded_model_goes_on_as_the_original_does(ontology, freeze):
    y, old = np.c_[WORLD.category, WORLD.kind], WORLD.category != "plant"
    model = on.OntologyClassifier(ontology, freeze=freeze, width=16).fit(WORLD.X[old], y[old])
    model.save("model")
    twins = on.OntologyClassifier.load("model"), pickle.loads(pickle.dumps(model))
    model.extend(WORLD.X[~old], y[~old])
    for twin in twins:
        assert twin.extend(WORLD.X[~old], y[~old]).get_params() == model.get_params()
        assert (twin.decision_function(WORLD.X) == model.decision_function(WORLD.X)).all()
    assert b"_network_" not in pickle.dumps(model)


def test_damaged_and_newer_files(tmp_path):
    on.OntologyClassifier(width=4, steps=1).fit(WORLD.X, WORLD.kind).save("model")
    whole = (tmp_path / "model").read_bytes()
    for data, message in [
        (whole[:-9], "damaged"),
        (whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], "checksum"),
        (whole.replace(b"horse", b"house"), "checksum"),
        (whole.replace(b'"version":"2"', b'"version":"3"'), "newer"),
        (safetensors.numpy.save({"a": np.ones(2)}), "something else"),
        (pickle.dumps({}), "not an ontonet model"),
    ]:
        (tmp_path / "bad").write_bytes(data)
        with pytest.raises(on.InputError, match=f"bad: .*{message}"):
            on.OntologyClassifier.load("bad")


@pytest.mark.parametrize(
    ("old", "new"),
    [('"depth":1,"leak"', f'"depth":{10**20},"leak"'), ('"outcomes":[0,', '"outcomes":[99,')],
)
def test_a_header_that_does_not_fit_despite_its_checksum(tmp_path, old, new):
    header = fuzz.samples()["header 0"][0].decode()
    (tmp_path / "model").write_text(header.replace(old, new))
    with pytest.raises(on.InputError, match="damaged"):
        fuzz.use_header(tmp_path / "model")


def test_two_extends_of_one_file_cannot_both_be_saved():
    on.OntologyClassifier(width=4, steps=1).fit(WORLD.X, WORLD.kind).save("model")
    first, second, idle = (on.OntologyClassifier.load("model") for _ in range(3))
    first.extend(WORLD.X[:1], ["p"]).save("model")
    first.extend(WORLD.X[:1], ["r"]).save("model")
    with pytest.raises(on.InputError, match="someone else"):
        second.extend(WORLD.X[:1], ["q"]).save("model")
    assert "r" in on.OntologyClassifier.load("model").classes_
    second.save("model", overwrite=True)
    assert "q" in on.OntologyClassifier.load("model").classes_
    idle.save("model")  # it has learned nothing, so this is a deliberate return
    assert "q" not in on.OntologyClassifier.load("model").classes_


def test_two_threads_extend_one_model():
    model = on.OntologyClassifier(width=4, steps=500).fit(WORLD.X, WORLD.kind)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: model.extend(WORLD.X[:1], [name]), "pqrs"))
    assert set("pqrs") <= set(model.classes_)


def test_learn_extend_predict_and_evaluate(tmp_path):
    TABLE[TABLE.group != "plant"].to_csv("first.csv", index=False)
    TABLE[TABLE.group == "plant"].iloc[:, ::-1].to_parquet("second.parquet")
    TABLE.to_csv("all.csv")
    learn("first.csv", *LABELS)
    before = (tmp_path / "model").read_bytes()
    TABLE.drop(columns="f3").to_csv("bad.csv")
    assert "unknown column 'f3'" in run("extend", "model", "bad.csv", status=2)
    assert (tmp_path / "model").read_bytes() == before
    run("extend", "model", "second.parquet")
    rows = list(csv.DictReader(io.StringIO(run("predict", "model", "all.csv", "--probabilities"))))
    assert [row["kind"] for row in rows[:5]] == ["NA", "007", "horse", "'=1+1", "fougère"]
    assert rows[3]["id"] == "3" and float(rows[3]["plant"]) > 0.9
    assert run("predict", "model", "first.csv", "--level", "0").split()[:2] == ["label", "mammal"]
    report = json.loads(run("evaluate", "model", "all.csv", "--json"))
    assert report["accuracy"] > 0.95 and len(report["stages"]) == len(report["levels"]) == 2


def test_tables_as_people_save_them(tmp_path):
    clean = TABLE.to_csv(index=False)
    header, body = clean.split("\n", 1)
    saved = {
        "clean": clean,
        "semicolons": "\ufeffMy export;;\r\n\r\n"
        + TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        "typed": header.upper().replace(",", " , ") + "\n\n" + body.replace(",", ", ") + ",,\n",
        "tabs": TABLE.to_csv(sep="\t"),
    }
    scores = []
    for name, text in saved.items():
        (tmp_path / name).write_bytes(text.encode())
        model = learn(name, *LABELS, "--set", "steps=5")
        assert set(NAMES.values()) <= set(model.classes_)
        scores.append(model.network_.layers[-1])
    assert (np.array(scores) == scores[0]).all()


def test_numpy_files_and_tables_without_a_header():
    np.savez("both.npz", X=WORLD.X, y=WORLD.kind)
    np.save("x.npy", WORLD.X), np.save("y.npy", WORLD.kind)
    pd.DataFrame(WORLD.X).assign(y=WORLD.kind).to_csv("bare.csv", header=False, index=False)
    pd.DataFrame({"vector": list(WORLD.X), "label": WORLD.kind}).to_parquet("lists.parquet")
    expected = on.OntologyClassifier(width=16).fit(WORLD.X, WORLD.kind).predict(WORLD.X).tolist()
    for words in ["both.npz"], ["x.npy", "--labels", "y.npy"], ["bare.csv"], ["lists.parquet"]:
        learn(*words)
        for source in "x.npy", words[0]:
            assert run("predict", "model", source).split()[1:] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,x\n", "--label"),
        ("a,label\n1,x\n,y\n", "line 3: the row has a label, but no features"),
        ("a,label\n1,x\n2,\n3,y", "line 3: the column 'label' is empty"),
        ("a,label\n1,x\n2,y\n2,5,y\n", "line 4: 3 cells"),
        ("a;label\n1,500;x\n2,250;y\n", "may mark thousands"),
        ("a,label,LABEL \n1,x,y\n".replace("label", "Label"), "2 columns"),
        ("a,label\n", "no rows"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    assert message in run("learn", "bad.csv", "-o", "model", status=2)
    assert not (tmp_path / "model").exists()


def test_text_is_embedded_as_the_public_vectors_were(data):
    pytest.importorskip("onnxruntime", reason="onnxruntime has no build for Python 3.15")
    table = pd.read_csv(data / "clinc150" / "val.csv")[::5]
    table[table.domain == "travel"].to_csv("travel.csv")
    table[table.domain == "work"].to_csv("work.csv")
    try:
        on.OntologyClassifier(encoder=ENCODER, steps=1).fit(["a"], ["b"])
    except on.InputError as error:
        pytest.skip(str(error))
    learn("travel.csv", "--text", "text", "--label", "intent", "--encoder", ENCODER)
    run("extend", "model", "work.csv")
    model, known = on.OntologyClassifier.load("model"), table[table.domain.isin(["travel", "work"])]
    assert model.encoder == ENCODER and model.score(known.text, known.intent) > 0.95
    scores = model.decision_function(known.text)
    vectors = np.load(data / "clinc150" / "embeddings.npz")["X_val"][known.index]
    np.testing.assert_allclose(
        model.set_params(encoder=None).decision_function(vectors), scores, atol=0.1
    )


def holds(array, row):
    """Whether any run of its numbers, along either axis, is a scaled or shifted copy of the row."""
    lines = [line for side in (array, array.T) for line in np.atleast_2d(side).astype(float)]
    windows = np.lib.stride_tricks.sliding_window_view
    runs = [run for line in lines if len(line) >= len(row) for run in windows(line, len(row))[:2]]
    return any(np.ptp(run) and abs(np.corrcoef(run, row)[0, 1]) > 0.999 for run in runs)


@pytest.mark.parametrize(
    "stages", [[[1]], [[1], [1]], [[30, 30, 1]], [[30, 30], [1]], [[5] * 40 + [1]]]
)
@pytest.mark.parametrize("settings", [{}, {"freeze": True}, {"multilabel": True}])
def test_the_shared_file_holds_no_row(stages, settings):
    rng, model, rows = np.random.default_rng(0), on.OntologyClassifier(width=8, **settings), []
    for sizes in stages:
        y = np.repeat(np.arange(len(sizes)), sizes)
        x = rng.normal(rng.normal(0, 2, (len(sizes), 24))[y])
        model.extend(x, [f"{len(rows)}.{k}" for k in y])
        rows.append(x[-1])
    model.save("model")
    shared, private = map(safetensors.numpy.load_file, ("model", "model.memory"))
    copies = [copy for row in rows for copy in (row, row - shared["centre"])]
    assert not any(holds(array, copy) for array in shared.values() for copy in copies)
    assert any(holds(array, copy) for array in private.values() for copy in copies)


def test_the_shared_file_alone_gives_every_answer(tmp_path):
    model = on.OntologyClassifier(width=8).fit(WORLD.X, WORLD.kind)
    model.save("model")
    assert (tmp_path / "model.memory").stat().st_mode & 0o777 == 0o600
    (tmp_path / "model.memory").rename("elsewhere.memory")
    shared = on.OntologyClassifier.load("model")
    for call in "predict", "predict_proba", "decision_function", "novelty":
        assert (getattr(shared, call)(WORLD.X * 1.2) == getattr(model, call)(WORLD.X * 1.2)).all()
    for change in lambda: shared.extend(WORLD.X, WORLD.kind), lambda: shared.forget("dog"):
        with pytest.raises(on.InputError, match=r"model\.memory"):
            change()
    assert "dog" not in on.OntologyClassifier.load("elsewhere.memory").forget("dog").classes_


def test_a_kill_between_the_two_writes_loses_nothing():
    on.OntologyClassifier(width=4, steps=1).fit(WORLD.X, WORLD.kind).save("model")
    code = """import os, ontonet as on
model, replace = on.OntologyClassifier.load("model").extend([[9] * 10], ["new"]), os.replace
os.replace = lambda *paths: (replace(*paths), os._exit(9))
model.save("model")"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    old = on.OntologyClassifier.load("model")
    assert "new" not in old.classes_
    with pytest.raises(on.InputError, match="load it by itself"):
        old.forget("dog")
    on.OntologyClassifier.load("model.memory").save("model")
    assert "new" in on.OntologyClassifier.load("model").forget("dog").classes_


def test_the_commands_that_correct():
    for name, rows in ("a", TABLE.group != "plant"), ("b", TABLE.group == "plant"):
        TABLE[rows].to_csv(f"{name}.csv")
        run("learn", f"{name}.csv", "-o", name, "--set", "width=16", *LABELS)
    run("merge", "a", "b", "-o", "model")
    run("rename", "model", "plant", "flora")
    run("forget", "model", "vehicle", "horse")
    run("calibrate", "model", "a.csv")
    assert "did you mean" in run("forget", "model", "flor", status=2)
    answers = pd.read_csv(io.StringIO(run("predict", "model", "b.csv", "--novelty")))
    assert set(answers.group) == {"flora"} and answers.novelty.between(0, 1).all()
    assert not {"horse", "car"} & set(on.OntologyClassifier.load("model").classes_)


@pytest.mark.parametrize("columns", [["tags"], ["left", "up"]])
def test_several_labels_from_a_table(columns):
    table = pd.DataFrame({"p": [-1, -1, 1, 1], "q": [-1, 1, -1, 1]}).assign(
        tags=["left", "left; up", "", "up"], left=[1, 1, 0, 0], up=[False, True, False, True]
    )
    pd.concat([table[["p", "q", *columns]]] * 9).to_csv("rows.csv", index=False)
    learn("rows.csv", "--multilabel", *(word for one in columns for word in ("--label", one)))
    answers = [row[0] for row in csv.reader(io.StringIO(run("predict", "model", "rows.csv")))]
    assert answers[1:5] == ["left", "left|up", "", "up"]
    assert json.loads(run("evaluate", "model", "rows.csv", "--json"))["accuracy"] == 1


def test_the_commands_do_not_wait_for_scikit_learn():
    TABLE.to_csv("rows.csv")
    code = """import sys
from ontonet.cli import main
main("learn rows.csv -o model --label kind --ignore group".split(), standalone_mode=False)
assert not {"sklearn", "scipy.sparse"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", code], check=True)
    code = code.replace("learn rows.csv -o model --label kind", "predict model rows.csv")
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["format-2.model", "format-2-sparse.model"])
def test_the_stored_models_of_format_2(name):
    """One has a fence, a bend and a calibration; the other sparse rows with several labels."""
    recorded = json.loads((STORED / "format-2-results.json").read_text())[name]
    for path in shutil.copy(STORED / name, "alone"), STORED / f"{name}.memory", STORED / name:
        model = on.OntologyClassifier.load(path)
        x = np.pad(recorded["rows"], ((0, 0), (0, model.n_features_in_ - 10)))
        assert model.predict(x).tolist() == recorded["predict"]
        for call in "decision_function", "predict_proba", "novelty":
            np.testing.assert_allclose(getattr(model, call)(x), recorded[call], atol=1e-3)
    assert "dog" not in model.forget("dog").classes_


def test_a_model_of_format_1_is_saved_as_two_files():
    model = on.OntologyClassifier.load(STORED / "format-1.model")
    model.save("model")
    assert not any("memory" in name for name in safetensors.numpy.load_file("model"))
    again = on.OntologyClassifier.load("model")
    assert (again.decision_function(WORLD.X) == model.decision_function(WORLD.X)).all()
    assert "dog" not in again.forget("dog").classes_
