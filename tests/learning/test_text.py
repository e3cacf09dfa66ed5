"""Sentence encoders: tiny ones made here, whose vectors NumPy can work out."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import ontonet as on
from ontonet.learning import text
from ontonet.learning.encoder_files import DEFAULT_ENCODER, Fingerprint

runtime = pytest.importorskip("onnxruntime", reason="onnxruntime has no build for Python 3.15")
onnx, tokenizers, hub = map(pytest.importorskip, ["onnx", "tokenizers", "huggingface_hub"])

WORDS = ["?", "red", "green", "blue", "query"]
TABLE, PLACES = np.random.default_rng(0).normal(size=(2, 5, 4)).astype("f4")
TEXTS, LABELS = ["red green blue", "blue", "green red"], ["a", "b", "c"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(files=None, *, positions=False, pooled=False, external=False, folder="encoder"):
    node, tensor = onnx.helper.make_node, onnx.helper.make_tensor_value_info
    nodes = [node("Gather", ["table", "input_ids"], ["words" if positions else "states"])]
    if positions:
        nodes += [node("Gather", ["places", "position_ids"], ["at"])]
        nodes += [node("Add", ["words", "at"], ["states"])]
    if pooled:
        nodes += [node("ReduceMin", ["states"], ["sentence_embedding"], axes=[1], keepdims=0)]
    graph = onnx.helper.make_graph(
        nodes,
        "tiny",
        [tensor(name, 7, ["n", "t"]) for name in ["input_ids", *["position_ids"] * positions]],
        [tensor(name, 1, None) for name in ["states", *["sentence_embedding"] * pooled]],
        list(map(onnx.numpy_helper.from_array, [TABLE, PLACES], ["table", "places"], strict=True)),
    )
    opsets = [onnx.helper.make_opsetid("", 13)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    Path(folder, "1_Pooling").mkdir(parents=True)
    options = {"save_as_external_data": external, "location": "weights", "size_threshold": 0}
    onnx.save(model, f"{folder}/model.onnx", **options)
    vocabulary = tokenizers.models.WordLevel({word: k for k, word in enumerate(WORDS)}, "?")
    tokenizer = tokenizers.Tokenizer(vocabulary)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(f"{folder}/tokenizer.json")
    for name, content in (files or {}).items():
        Path(folder, name).write_text(json.dumps(content))
    return folder


def assert_vector(folder, expected, fingerprint=None):
    found = text.Encoder(folder, fingerprint, 1)(TEXTS, lambda _: None)[0]
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-6)


def fitted(folder, **settings):
    return on.OntologyClassifier(encoder=folder, width=4, **settings).fit(TEXTS, LABELS)


POOLING = "1_Pooling/config.json"
PROMPT = {"prompts": {"q": "query "}, "default_prompt_name": "q"}


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ({}, {}, TABLE[1:4].mean(0)),
        ({POOLING: {"pooling_mode": "cls"}}, {}, TABLE[1]),
        ({POOLING: {"pooling_mode_cls_token": True}}, {}, TABLE[1]),
        ({POOLING: {"pooling_mode": ["lasttoken", "max"]}}, {}, np.r_[TABLE[3], TABLE[1:4].max(0)]),
        ({"sentence_bert_config.json": {"max_seq_length": 2}}, {}, TABLE[1:3].mean(0)),
        ({"config_sentence_transformers.json": PROMPT}, {}, TABLE[1:].mean(0)),
        ({}, {"pooled": True}, TABLE[1:4].min(0)),
        ({}, {"positions": True}, (TABLE[1:4] + PLACES[:3]).mean(0)),
        ({}, {"external": True}, TABLE[1:4].mean(0)),
    ],
)
def test_settings_are_honoured(files, options, expected):
    assert_vector(make(files, **options), expected)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({POOLING: {"pooling_mode": "median"}}, "pooling_mode 'median'"),
        ({"modules.json": [{"type": "models.Dense", "path": "2_Dense"}]}, "module Dense"),
        ({POOLING: {"include_prompt": False}, "config_sentence_transformers.json": PROMPT}, "incl"),
    ],
)
def test_other_settings_are_refused(files, message):
    with pytest.raises(on.InputError, match=message):
        fitted(make(files))


def test_a_model_of_format_1_keeps_its_checksum_and_its_pooling():
    folder = make({POOLING: {"pooling_mode": "cls"}})
    digest = hashlib.sha256(Path(folder, "model.onnx").read_bytes()).hexdigest()
    assert_vector(folder, TABLE[1:4].mean(0), Fingerprint(digest))


@pytest.mark.parametrize("file", ["tokenizer.json", "weights", POOLING])
def test_a_changed_encoder_is_refused_before_it_runs(file, monkeypatch):
    fitted(make({POOLING: {"pooling_mode": "mean"}}, external=True)).save("model")
    path = Path("encoder", file)
    path.write_bytes(path.read_bytes().replace(b"mean", b"max") + b" ")
    monkeypatch.setattr(runtime, "InferenceSession", None)
    with pytest.raises(on.InputError, match="checksum"):
        on.OntologyClassifier.load("model").predict(TEXTS)


def test_a_model_moves_with_its_encoder_and_names_no_absolute_path(tmp_path):
    fitted(tmp_path / make(folder="here/encoder")).save("here/model")
    assert os.fsencode(tmp_path) not in Path("here/model").read_bytes()
    os.rename("here", "there")
    assert on.OntologyClassifier.load("there/model").predict(TEXTS).tolist() == LABELS
    shutil.move("there/encoder", "apart")
    assert on.OntologyClassifier.load("there/model", encoder="apart").score(TEXTS, LABELS) == 1


def test_only_the_caller_chooses_a_download(monkeypatch):
    folder, downloads = make(folder="c0ffee"), []

    def snapshot(name, revision, allow_patterns, local_files_only):
        if local_files_only:
            raise FileNotFoundError("not in the cache")
        downloads.append((name, revision))
        return folder

    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    fitted("someone/encoder").save("model")
    downloads.clear()
    with pytest.raises(on.InputError, match="--encoder"):
        on.OntologyClassifier.load("model").predict(TEXTS)
    assert not downloads
    on.OntologyClassifier.load("model", encoder="someone/encoder").predict(TEXTS)
    assert set(downloads) == {("someone/encoder", "c0ffee")}
    fitted(DEFAULT_ENCODER).save("usual")
    assert on.OntologyClassifier.load("usual").score(TEXTS, LABELS) == 1


def test_threads_reach_the_encoder(monkeypatch):
    counts, session = [], runtime.InferenceSession

    def counting(graph, options, providers):
        counts.append(options.intra_op_num_threads)
        return session(graph, options, providers)

    monkeypatch.setattr(runtime, "InferenceSession", counting)
    fitted(make(), threads=3)
    assert counts == [3]
