"""Model files: safetensors, with all that is not an array as JSON in the header."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ontonet.errors import InputError
from ontonet.io.storage import PathLike, read_bytes, write_bytes
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.memory import RANK, Cell
from ontonet.learning.network import Network
from ontonet.learning.scaling import Moments
from ontonet.learning.targets import Label
from ontonet.ontology.graph import Id, Ontology

FORMAT, VERSION = "ontonet-model", 1


class About(msgspec.Struct):
    """What the estimator has besides its knowledge."""

    settings: dict[str, str | int | float | bool | None]
    feature_names: list[str] | None
    target_names: list[str] | None
    text_name: str | None
    encoder_digest: str | None
    encoder_revision: str | None = None


class _Header(msgspec.Struct):
    about: About
    graph: list[tuple[Id, list[Id]]]
    names: list[tuple[Id, str]]
    disjoint: list[list[Id]]
    given: bool
    ids: tuple[Id, ...]
    labels: tuple[Label, ...]
    paths: tuple[tuple[int, ...], ...]
    columns: int
    blank: str | None
    depth: int
    leak: float
    cells: list[list[tuple[int, int]]]  # by output: the size and rank of each
    classes: tuple[int, ...]
    outcomes: tuple[int, ...]
    scoring: tuple[tuple[int, ...], ...]
    branches: tuple[Id | None, ...]
    capacity: int
    arrivals: tuple[int, ...]
    sharpness: float


_OF_CATALOGUE = "given", "ids", "labels", "paths", "columns", "blank"
_OF_KNOWLEDGE = "classes", "outcomes", "scoring", "branches", "capacity", "arrivals", "sharpness"


def _fields(source: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _digest(header: str, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


def write_model(path: PathLike, known: Knowledge, about: About) -> str:
    """Returns the checksum."""
    graph, cells = known.catalogue.graph, [cell for group in known.memory for cell in group]
    header = _Header(
        about=about,
        graph=[(key, graph.parents(key)) for key in graph],
        names=list(graph._names.items()),
        disjoint=list(map(list, graph.disjoint)),
        depth=known.network.depth,
        leak=known.network.leak,
        cells=[[(cell.size, len(cell.loadings)) for cell in group] for group in known.memory],
        **_fields(known.catalogue, _OF_CATALOGUE),
        **_fields(known, _OF_KNOWLEDGE),
    )
    arrays: dict[str, NDArray[Any]] = {
        **{f"layer.{index}": layer for index, layer in enumerate(known.network.layers)},
        "centre": known.moments.centre,
        "moments": known.moments.sums,
        "memory.means": np.array([cell.mean for cell in cells]),
        "memory.deviations": np.array([cell.deviation for cell in cells]),
        "memory.loadings": np.ascontiguousarray(np.concatenate([cell.loadings for cell in cells])),
    }
    text = msgspec.json.encode(header).decode()
    metadata = {"format": FORMAT, "version": str(VERSION), "model": text}
    metadata["sha256"] = _digest(text, arrays)
    write_bytes(path, safetensors.numpy.save(arrays, metadata))
    return metadata["sha256"]


def checksum_of(path: PathLike) -> str | None:
    """The one that a model file states. `None` if there is no model."""
    with suppress(OSError, safetensors.SafetensorError):
        if Path(path).is_file():
            with safetensors.safe_open(path, "numpy") as file:
                return (file.metadata() or {}).get("sha256")
    return None


def read_model(path: PathLike) -> tuple[Knowledge, About, str]:
    data = read_bytes(path)
    try:
        arrays = safetensors.numpy.load(data)
        # The header is JSON, after its length in 8 bytes.
        metadata = (
            json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
        )
        if metadata.get("format") != FORMAT:
            raise ValueError("it holds something else")
        if int(metadata["version"]) > VERSION:
            raise InputError(
                f"{path}: the model's format {metadata['version']} is newer than this ontonet, "
                f"which reads up to {VERSION}; upgrade ontonet"
            )
        if metadata["sha256"] != _digest(metadata["model"], arrays):
            raise ValueError("its checksum does not match")
        header = msgspec.json.decode(metadata["model"], type=_Header)
        return _assembled(header, arrays), header.about, metadata["sha256"]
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


def _assembled(header: _Header, arrays: dict[str, NDArray[Any]]) -> Knowledge:
    graph = Ontology(dict(header.graph), dict(header.names), header.disjoint)
    layers = tuple(arrays[f"layer.{index}"] for index in range(header.depth + 1))
    sizes, ranks = np.array([cell for group in header.cells for cell in group], np.int64).T
    loadings = np.split(arrays["memory.loadings"], np.cumsum(ranks)[:-1])
    parts = sizes.tolist(), arrays["memory.means"], arrays["memory.deviations"], loadings
    cells = (Cell(*cell) for cell in zip(*parts, strict=True))
    known = Knowledge(
        Catalogue(graph, **_fields(header, _OF_CATALOGUE)),
        Moments(arrays["centre"], arrays["moments"]),
        Network(layers, header.leak),
        memory=tuple(list(islice(cells, len(group))) for group in header.cells),
        **_fields(header, _OF_KNOWLEDGE),
    )
    features, outputs, classes = known.network.features, known.network.outputs, len(header.ids)
    tables = [arrays[name] for name in arrays if name.startswith(("memory", "moments"))]
    numbers: list[tuple[Any, int]] = [
        ([*header.classes, *(step for path in header.paths for step in path)], classes),
        ([*header.outcomes, *(output for one in header.scoring for output in one)], outputs),
        (ranks, RANK + 1),
        ([header.columns, header.capacity], 1 << 20),
    ]
    if not (
        all(np.isfinite(array).all() for array in arrays.values())
        and all(table.shape[1:] == (features,) for table in tables)
        and all(0 <= value < end for values, end in numbers for value in np.ravel(values))
        and (known.moments.centre.shape, len(known.moments.sums)) == ((features,), 4)
        and classes
        == len(set(header.ids))
        == len(header.labels)
        == len(header.paths)
        == len(header.scoring)
        and outputs == len(header.classes) == len(set(header.classes)) == len(header.cells)
        and len(header.branches) == known.network.width <= header.capacity
        and sizes.max() < 2**40
        and all([*header.cells, header.outcomes, sizes.min() > 0, set(header.ids) <= set(graph)])
    ):
        raise ValueError("its parts do not fit together")
    _ = known.predictor  # checks the layers' shapes
    return known
