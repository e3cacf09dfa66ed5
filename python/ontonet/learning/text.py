"""Sentence encoders in ONNX form, from the model hub or a folder."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from ontonet.checks import brief
from ontonet.errors import InputError, import_extra
from ontonet.learning.scaling import Singles
from ontonet.progress import Reporter, timed_reports

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS, BATCH_TOKENS = 256, 2048
_WEIGHTS = "onnx/model.onnx", "model.onnx"


def _find(name: str, files: tuple[str, ...], *, ask_hub: bool) -> Path | None:
    """The first of the files that the encoder has."""
    if Path(name).is_dir():
        return next((path for file in files if (path := Path(name, file)).is_file()), None)
    hub = import_extra("huggingface_hub", "text")
    for file in files:
        try:
            return Path(hub.hf_hub_download(name, file, local_files_only=not ask_hub))
        except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
            response = getattr(error.__cause__, "response", None)
            if ask_hub and getattr(response, "status_code", None) != 404:
                cause = str(error).strip().splitlines()[0]
                raise InputError(
                    f"the encoder {name!r} is no folder, and the hub did not give it: {cause}"
                ) from None
    return None


class Encoder:
    """Pools the tokens by their mean, unless the model's own settings ask for the first."""

    def __init__(self, name: str) -> None:
        runtime = import_extra("onnxruntime", "text")
        tokenizers = import_extra("tokenizers", "text")
        # The weights come last, so an encoder whose weights are cached needs no network.
        online = _find(name, _WEIGHTS, ask_hub=False) is None
        pooling = _find(name, ("1_Pooling/config.json",), ask_hub=online)
        words = ("tokenizer.json",)
        vocabulary = _find(name, words, ask_hub=False) or _find(name, words, ask_hub=True)
        weights = _find(name, _WEIGHTS, ask_hub=online)
        if weights is None or vocabulary is None:
            raise InputError(f"the encoder {name!r} needs tokenizer.json and {_WEIGHTS[0]}")
        try:
            self._first = bool(
                pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
            )
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(MOST_TOKENS)
            self._session = runtime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime raises bare exceptions
            raise InputError(f"the encoder {name!r} is damaged: {error}") from None
        with weights.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest() + " first" * self._first

    def __call__(self, texts: Any, report: Reporter) -> Singles:
        """Vectors of length 1. A batch has texts of one length, so that nothing is padded."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(_texts(texts))]
        lengths, tell = np.array(list(map(len, tokens))), timed_reports(report, len(tokens))
        order, found = np.argsort(lengths, kind="stable"), list[Singles]()
        done = 0
        while done < len(order):
            batch = order[done : done + 1 + BATCH_TOKENS // max(int(lengths[order[done]]), 1)]
            ids = np.array(
                [tokens[row] for row in batch if lengths[row] == lengths[batch[0]]], np.int64
            )
            feed = {
                given.name: ids
                if given.name == "input_ids"
                else np.full_like(ids, "mask" in given.name)
                for given in self._session.get_inputs()
            }
            states = self._session.run(None, feed)[0]
            found.append(
                states if states.ndim == 2 else states[:, 0] if self._first else states.mean(1)
            )
            tell(done := done + len(ids))
        vectors = np.concatenate(found)[np.argsort(order)].astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors[np.abs(vectors) < 1e-6] = 0  # a dead dimension holds nothing but rounding
        return vectors


def _texts(given: Any) -> list[str]:
    table = np.asarray(given, object)
    if not table.size or table.shape not in ((table.size,), (table.size, 1)):
        raise InputError(f"with an encoder, X must be a list of texts; got {brief(given)}")
    texts: list[str] = table.ravel().tolist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"row {row} of X is {brief(text)}, not a text")
    return texts


load_encoder = functools.lru_cache(maxsize=2)(Encoder)
