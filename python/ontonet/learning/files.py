"""Model files: safetensors, with all that is not an array as JSON in the header.

`m` is for sharing, and gives every answer. `m.memory` holds the same, and the memory too.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ontonet.errors import InputError
from ontonet.io.storage import PathLike, is_stream, read_bytes, replacing
from ontonet.learning.contents import About, Header, assembled, memory_arrays, shared_parts
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.turns import turn_at

FORMAT, VERSION = "ontonet-model", 2
SUFFIX = ".memory"

type Checksums = tuple[str | None, ...]  # of the two files; `None` where there is no model


class Loaded(NamedTuple):
    known: Knowledge
    about: About
    checksums: Checksums


def paths_of(path: PathLike) -> tuple[Path, Path]:
    """The shared file and the private one, given either."""
    given = Path(path)
    given = given.resolve() if given.is_symlink() and not is_stream(given) else given
    shared = given.with_suffix("") if given.suffix == SUFFIX else given
    return shared, shared.parent / (shared.name + SUFFIX)


def _digest(header: str, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


def _encoded(text: str, arrays: dict[str, NDArray[Any]]) -> bytes:
    metadata = {"format": FORMAT, "version": str(VERSION), "model": text}
    return safetensors.numpy.save(arrays, metadata | {"sha256": _digest(text, arrays)})


def write_model(path: PathLike, known: Knowledge, about: About) -> None:
    """Both are drafted before either takes its place, and the memory's does first.

    A model that was loaded without its memory leaves that file alone.
    """
    (shared, private), (header, arrays) = paths_of(path), shared_parts(known, about)
    text = msgspec.json.encode(header).decode()
    with ExitStack() as drafts:
        draft = drafts.enter_context(replacing(shared))
        draft.write(_encoded(text, arrays))
        draft.flush()
        if not (is_stream(path) or isinstance(known.memory, str)):
            draft = drafts.enter_context(replacing(private, private=True))
            draft.write(_encoded(text, arrays | memory_arrays(known)))


def checksums(path: PathLike) -> Checksums:
    """Those that the two files state."""

    def stated(file: Path) -> str | None:
        with suppress(OSError, safetensors.SafetensorError):
            if file.is_file():
                with safetensors.safe_open(file, "numpy") as opened:
                    return (opened.metadata() or {}).get("sha256")
        return None

    return tuple(map(stated, paths_of(path)))


def read_model(path: PathLike) -> Loaded:
    """With the memory, if the file holds it, or if it lies beside and matches."""
    private = paths_of(path)[1]
    with turn_at(path, shared=True):
        known, about, checksum = _read(path)
        if known.memory is None:
            try:
                whole, _, shared = _read(private)
                known = replace(known, memory=f"{private} is of another version; load it by itself")
                known = whole if shared == checksum and whole.memory is not None else known
            except InputError as error:
                known = replace(known, memory=f"that cannot be read: {error}")
        return Loaded(known, about, checksums(path))


def _read(path: PathLike) -> tuple[Knowledge, About, str]:
    """Also the checksum of all but the memory."""
    data = read_bytes(path)
    try:
        arrays = safetensors.numpy.load(data)
        # The header is JSON, after its length in 8 bytes.
        metadata = (
            json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
        )
        if metadata.get("format") != FORMAT:
            raise ValueError("it holds something else")
        if (version := int(metadata["version"])) > VERSION:
            raise InputError(
                f"{path}: the model's format {version} is newer than this ontonet, "
                f"which reads up to {VERSION}; upgrade ontonet"
            )
        if (checksum := metadata["sha256"]) != _digest(metadata["model"], arrays):
            raise ValueError("its checksum does not match")
        shared = {name: array for name, array in arrays.items() if not name.startswith("memory.")}
        if len(shared) < len(arrays):
            checksum = _digest(metadata["model"], shared)
        header = msgspec.json.decode(metadata["model"], type=Header)
        return assembled(header, arrays, version), header.about, checksum
    except (
        safetensors.SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        OverflowError,
    ) as error:
        if isinstance(error, InputError) and str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: not an ontonet model, or a damaged one: {error}") from None
