"""Sentence encoders in ONNX form: from texts to vectors."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import brief
from ontonet.errors import InputError, MissingExtraError, import_extra, located, one_of
from ontonet.learning.encoder_files import DEFAULT_ENCODER as DEFAULT_ENCODER
from ontonet.learning.encoder_files import Fingerprint, find_encoder
from ontonet.learning.rows import Singles
from ontonet.progress import Reporter, timed_reports

BATCH_TOKENS = 2048
_POOLING: dict[str, Callable[[Any], Any]] = {  # of texts × tokens × dimensions
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
    "max": lambda states: states.max(1),
    "mean": lambda states: states.mean(1),
    "mean_sqrt_len_tokens": lambda states: states.sum(1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, 1, np.arange(1, states.shape[1] + 1)),
}
_INPUTS = "input_ids", "attention_mask", "token_type_ids", "position_ids"
_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}


class Encoder:
    """With `expected`, it is an error, before anything is run, unless the files match it."""

    def __init__(self, name: str, expected: Fingerprint | None, threads: int) -> None:
        if sys.version_info >= (3, 15) and not importlib.util.find_spec("onnxruntime"):
            raise MissingExtraError(
                "texts need onnxruntime, which has no build for Python 3.15 yet; "
                "use Python 3.14, or embed the texts yourself and pass the vectors"
            )
        runtime = import_extra("onnxruntime", "text")
        tokenizers = import_extra("tokenizers", "text")
        graph, vocabulary, self._settings, self.fingerprint = find_encoder(name, expected)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        with located(f"the encoder {name!r}"):
            modes = (one_of("pooling_mode", mode, _POOLING) for mode in self._settings.pooling)
            self._pooling = [_POOLING[mode] for mode in modes]
            try:
                self._tokenizer = self._read_tokenizer(tokenizers, str(vocabulary))
                self._session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            except Exception as error:  # both libraries raise bare exceptions
                raise InputError(f"it is damaged: {error}") from None
            self._inputs = {
                one_of("input", given.name, _INPUTS): _TYPES.get(given.type, np.int64)
                for given in self._session.get_inputs()
            }

    def _read_tokenizer(self, tokenizers: Any, path: str) -> Any:
        """Version 1 changed these calls, and transformers still needs the one before it."""
        tokenizer = tokenizers.Tokenizer.from_file(path)
        length, side = self._settings.tokens, self._settings.cut_side
        if tokenizers.__version__.startswith("0."):
            tokenizer.no_padding()
            tokenizer.enable_truncation(length, direction=side)
            return tokenizer
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(length, direction=side)
        return tokenizer.compile()

    def __call__(self, given: Any, report: Reporter) -> Singles:
        """Vectors of length 1. A batch has texts of one length, so that nothing is padded."""
        texts = [self._settings.prompt + text for text in _texts(given)]
        cased = map(str.lower, texts) if self._settings.lower_case else texts
        # One by one, because `encode_batch` takes every core whatever `threads` says.
        tokens = [self._tokenizer.encode(text).ids for text in cased]
        lengths, tell = np.array(list(map(len, tokens))), timed_reports(report, len(tokens))
        order, found = np.argsort(lengths, kind="stable"), list[Singles]()
        done = 0
        while done < len(order):
            batch = order[done : done + 1 + BATCH_TOKENS // max(int(lengths[order[done]]), 1)]
            ids = np.array([tokens[row] for row in batch if lengths[row] == lengths[batch[0]]])
            found.append(self._pooled(ids)[:, : self._settings.dimensions])
            tell(done := done + len(ids))
        vectors = np.concatenate(found)[np.argsort(order)].astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors[np.abs(vectors) < 1e-6] = 0  # a dead dimension holds nothing but rounding
        return vectors

    def _pooled(self, ids: NDArray[Any]) -> NDArray[Any]:
        first, output = self._settings.first_position, self._settings.output
        positions = 0 if first is None else first + np.arange(ids.shape[1])
        values = dict(zip(_INPUTS, (ids, 1, 0, positions), strict=True))
        feed: dict[str, Any] = {
            name: np.full(ids.shape, values[name], kind) for name, kind in self._inputs.items()
        }
        states: NDArray[Any] = self._session.run(output and [output], feed)[0]
        return states if states.ndim == 2 else np.hstack([pool(states) for pool in self._pooling])


def _texts(given: Any) -> list[str]:
    table = np.asarray(given, object)
    if not table.size or table.shape not in ((table.size,), (table.size, 1)):
        raise InputError(f"with an encoder, X must be a list of texts; got {brief(given)}")
    texts: list[str] = table.ravel().tolist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"row {row} of X is {brief(text)}, not a text")
    return texts


_recent = functools.lru_cache(maxsize=2, typed=True)(Encoder)


def load_encoder(name: str, expected: Fingerprint | None, threads: int) -> Encoder:
    """A first stage reads the files afresh, since they may have changed."""
    return (_recent if expected else Encoder)(name, expected, threads)
