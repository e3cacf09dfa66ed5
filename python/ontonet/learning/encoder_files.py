"""Finding a sentence encoder's files, and reading the settings that sentence-transformers saves."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec

from ontonet.errors import InputError, import_extra

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
USUAL_TOKENS = 256  # for an encoder that sentence-transformers did not save
WHOLE = "whole:"  # begins a checksum of all the files and settings; format 1 had the graph's alone

_GRAPHS = "onnx/model.onnx", "model.onnx"
_SMALL_FILES = (
    "tokenizer.json", "tokenizer_config.json", "config.json", "modules.json",
    "sentence_bert_config.json", "config_sentence_transformers.json", "*Pooling/config.json",
)  # fmt: skip
_POOLING_FLAGS = {  # older settings, in the order in which their vectors are joined
    "cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens", "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}  # fmt: skip
_COUNT_FROM_PADDING = "roberta", "xlm-roberta", "camembert", "mpnet"


class Remembered(str):
    """An encoder's name that came from a model file, and so may not start a download."""

    __slots__ = ()


class Fingerprint(NamedTuple):
    """What a model keeps of the encoder that it learned with."""

    digest: str
    revision: str | None = None  # the commit on the hub


class Settings(msgspec.Struct, frozen=True):
    pooling: tuple[str, ...] = ("mean",)
    output: str | None = None  # by default the graph's first
    tokens: int = USUAL_TOKENS
    cut_side: str = "right"
    prompt: str = ""
    lower_case: bool = False
    first_position: int | None = None  # `None`: every position id is 0, as in format 1
    dimensions: int | None = None


class EncoderFiles(NamedTuple):
    graph: Path
    vocabulary: Path
    settings: Settings
    fingerprint: Fingerprint


type Fetch = Callable[..., Path]  # gets the files that match its patterns, and gives their folder


def find_encoder(name: str, expected: Fingerprint | None) -> EncoderFiles:
    """From a folder, the hub's cache or the hub. Nothing in the files has been run yet."""
    failure = None
    for fetch in _sources(name, expected):
        try:
            found = _read(fetch, expected, on_hub=not os.path.isdir(name))
            if expected is None or found.fingerprint.digest == expected.digest:
                return found
            failure = "its checksum differs from that of the one that the model learned with"
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            failure = (str(error).strip() or repr(error)).splitlines()[0]
    if isinstance(name, Remembered) and name != DEFAULT_ENCODER and not os.path.isdir(name):
        failure = (
            "it is not on this machine, and a model file may not choose a download; if you trust "
            "it, or have it in a folder, name it with load(path, encoder=...) or --encoder"
        )
    raise InputError(f"the encoder {name!r}: {failure}")


def _sources(name: str, expected: Fingerprint | None) -> Iterator[Fetch]:
    def on_hub(revision: str | None, *, cached: bool) -> Fetch:
        def fetch(*patterns: str) -> Path:
            nonlocal revision
            try:
                folder = import_extra("huggingface_hub", "text").snapshot_download(
                    name, revision=revision, allow_patterns=[*patterns], local_files_only=cached
                )
            except (OSError, ValueError) as error:
                raise OSError(f"it is no folder, and the hub did not give it: {error}") from None
            revision = Path(folder).name  # so that all files are of one commit
            return Path(folder)

        return fetch

    if os.path.isdir(name):
        yield lambda *_: Path(name)
        return
    revision = expected.revision if expected else None
    revision = revision or (DEFAULT_REVISION if name == DEFAULT_ENCODER else None)
    if revision or expected or isinstance(name, Remembered):
        yield on_hub(revision, cached=True)
    # A stranger can add a commit to any repository, so a file may not choose the revision either.
    if name == DEFAULT_ENCODER:
        yield on_hub(DEFAULT_REVISION, cached=False)
    elif not isinstance(name, Remembered):
        yield on_hub(revision, cached=False)


def _read(fetch: Fetch, expected: Fingerprint | None, *, on_hub: bool) -> EncoderFiles:
    graph_name = next((one for one in _GRAPHS if (fetch(one) / one).is_file()), None)
    if graph_name is None:
        raise ValueError(f"it needs {' or '.join(_GRAPHS)}")
    format_1 = expected is not None and not expected.digest.startswith(WHOLE)
    folder = fetch(*_SMALL_FILES[: 1 if format_1 else None])
    graph, vocabulary = folder / graph_name, folder / _SMALL_FILES[0]
    if not vocabulary.is_file():
        raise ValueError(f"it needs {vocabulary.name}")
    if expected and format_1:
        first = expected.digest.endswith(" first")
        settings = Settings(pooling=("cls" if first else "mean",))
        digest = _sha256(graph) + " first" * first
    else:
        outputs, external = _contents(graph)
        weights = [str(PurePosixPath(graph_name).parent / file) for file in external]
        files = [graph, vocabulary, *(fetch(file) / file for file in weights)]
        settings = _settings(folder, outputs)
        parts = msgspec.json.encode([settings, *map(_sha256, files)])
        digest = WHOLE + hashlib.sha256(parts).hexdigest()
    revision = folder.name if on_hub else None
    return EncoderFiles(graph, vocabulary, settings, Fingerprint(digest, revision))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _contents(graph: Path) -> tuple[list[str], list[str]]:
    """The names of a graph's outputs, and of the files that hold its external weights."""
    onnx, protobuf = import_extra("onnx", "text"), import_extra("google.protobuf.message", "text")

    def locations(message: Any) -> Iterator[str]:
        if isinstance(message, onnx.TensorProto):
            yield from (entry.value for entry in message.external_data if entry.key == "location")
            return
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if isinstance(value, protobuf.Message) else value:
                    yield from locations(part)

    try:
        model = onnx.load(graph, load_external_data=False)
    except protobuf.DecodeError:
        raise ValueError(f"{graph.name} is damaged") from None
    files = sorted(set(locations(model)))
    for file in files:
        if os.path.isabs(file) or ".." in Path(file).parts:
            raise ValueError(f"its weights {file!r} lie outside its folder")
    return [output.name for output in model.graph.output], files


def _settings(folder: Path, outputs: list[str]) -> Settings:
    """As sentence-transformers' `encode` would apply them. What we cannot apply is an error."""

    def read(name: str) -> Any:
        path = folder / name
        return msgspec.json.decode(path.read_bytes()) if path.is_file() else {}

    modules = {one["type"].rpartition(".")[2]: one["path"] for one in read("modules.json")}
    pooling = read(f"{modules.get('Pooling', '1_Pooling')}/config.json")
    model, text = read("config_sentence_transformers.json"), read("sentence_bert_config.json")
    network, tokenizer = read("config.json"), read("tokenizer_config.json")

    prompt = (model.get("prompts") or {}).get(model.get("default_prompt_name")) or ""
    foreign = [] if "sentence_embedding" in outputs else modules.keys() - {"Transformer", "Pooling"}
    refused = [f"module {name}" for name in foreign if name != "Normalize"]
    refused += ["include_prompt=false"] * bool(prompt and not pooling.get("include_prompt", True))
    refused += ["processing_kwargs"] * bool(text.get("processing_kwargs"))
    if refused:
        raise ValueError(f"ontonet cannot apply its {', '.join(sorted(refused))}")

    flagged = [mode for key, mode in _POOLING_FLAGS.items() if pooling.get(f"pooling_mode_{key}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    first_position = (network.get("model_type") in _COUNT_FROM_PADDING) * (
        (network.get("pad_token_id") or 0) + 1
    )
    limits = [
        tokenizer.get("model_max_length"),
        network.get("max_position_embeddings", 0) - first_position,
        None if modules or text else USUAL_TOKENS,
    ]
    stated = [int(limit) for limit in limits if limit and 0 < limit < 1e9]
    preferred = "sentence_embedding", "token_embeddings", "last_hidden_state"
    settings = {
        "pooling": [modes] if isinstance(modes, str) else modes,
        "output": next((name for name in preferred if name in outputs), None),
        "tokens": text.get("max_seq_length") or min(stated, default=USUAL_TOKENS),
        "cut_side": tokenizer.get("truncation_side", "right"),
        "prompt": prompt,
        "lower_case": bool(text.get("do_lower_case")),
        "first_position": first_position,
        "dimensions": model.get("truncate_dim"),
    }
    return msgspec.convert(settings, Settings)


def stored_name(encoder: str, model_file: Path) -> str:
    """A folder is named from the model's own, or by its last part if only the root joins them."""
    if not os.path.isdir(encoder) and not os.path.isabs(encoder):
        return str(encoder)
    folder, home = Path(encoder).resolve(), model_file.resolve().parent
    if folder.parts[:2] != home.parts[:2]:
        return f"./{folder.name}"
    return f"./{folder.relative_to(home, walk_up=True).as_posix()}"


def loaded_name(stored: str, model_file: Path) -> Remembered:
    beside = os.path.normpath(model_file.resolve().parent / stored)
    return Remembered(beside if stored.startswith("./") else stored)
