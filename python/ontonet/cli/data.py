"""Rows to learn from or to classify, in CSV, Parquet and NumPy files."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import require
from ontonet.collection import collector_paused
from ontonet.errors import InputError, import_extra, located, unknown
from ontonet.io.cells import SEPARATORS, is_number, table_blocks
from ontonet.io.storage import decode

LABELS = "label", "labels", "class", "target", "y", "category"
IDS = "id", "index", "", "unnamed: 0", "__index_level_0__"  # never features, unless asked for


class Data(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any] | None
    features: list[str] | None  # the names of the columns, if they have any
    labels: list[str] | None
    ids: list[Any] | None


@dataclass(frozen=True)
class Wanted:
    """Columns by name, in any letter case. In an .npz file, each array is a column."""

    labelled: bool
    labels: Sequence[str] = ()
    features: Sequence[str] = ()  # default: all the others
    text: bool = False  # the one feature is text
    ignored: Sequence[str] = ()
    count: int | None = None  # of features, if the model knows it

    def among(self, names: Sequence[str]) -> tuple[list[int], list[int], list[int]]:
        """The places of the features, the labels and the id."""
        exact, folded = dict[str, list[int]](), dict[str, list[int]]()
        for place, name in enumerate(names):
            exact.setdefault(name, []).append(place)
            folded.setdefault(name.strip().casefold(), []).append(place)

        def find(name: str) -> int:
            places = exact.get(name) or folded.get(name.strip().casefold(), [])
            if len(places) > 1:
                raise InputError(f"{len(places)} columns are called {name!r}")
            if not places:
                raise InputError(unknown("column", name, names))
            return places[0]

        given = [name for name in self.labels if self.labelled or name.casefold() in folded]
        labels = list(map(find, given or [name for name in LABELS if name in folded][:1]))
        if self.labelled and not labels:
            raise InputError(
                f"say which column has the classes, with --label; there are {_few(names)}"
            )
        ids = [place for name in IDS for place in folded.get(name, []) if place not in labels]
        others = {*labels, *ids, *map(find, self.ignored)}
        features = list(map(find, self.features)) or [
            k for k in range(len(names)) if k not in others
        ]
        if not features or (self.text and len(features) > 1):
            raise InputError(
                f"say which column has the {'text, with --text' if self.text else 'features'}"
            )
        return features, labels * self.labelled, [k for k in ids if k not in features][:1]


def _few(names: Sequence[str]) -> str:
    return ", ".join(
        map(repr, names) if len(names) < 9 else [*map(repr, names[:4]), "…", *map(repr, names[-4:])]
    )


@collector_paused()
def read_data(data: bytes, source: str, wanted: Wanted) -> Data:
    if data.startswith((b"PAR1", b"PK\3\4", b"\x93NUMPY")):
        with located(source):
            if data.startswith(b"PAR1"):
                return _from_columns(_parquet(data), wanted)
            return _from_columns(numpy_arrays(data), wanted)
    return _from_text(decode(data, source), source, wanted)


def numpy_arrays(data: bytes) -> dict[str, NDArray[Any]]:
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # from zipfile, zlib, and Python's own parser of the header
        raise InputError(f"not a NumPy file of numbers or strings: {error}") from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError("not a NumPy file; save a spreadsheet as CSV")
    return arrays


def _parquet(data: bytes) -> dict[str, NDArray[Any]]:
    arrow, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        table = parquet.ParquetFile(arrow.BufferReader(data)).read()
        table.validate(full=True)
        columns = {name: np.asarray(table[name]) for name in table.column_names}
        lists = [name for name, c in columns.items() if len(c) and isinstance(c[0], np.ndarray)]
        return columns | {name: np.stack(list(columns[name])) for name in lists}
    except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"not a Parquet table, with lists of one length: {error}") from None


def _from_columns(columns: dict[str, NDArray[Any]], wanted: Wanted) -> Data:
    names, arrays = list(columns), list(columns.values())
    features, labels, ids = wanted.among(names)
    for place in features + labels + ids:
        array = arrays[place]
        if array.ndim not in (1, 2) or array.shape[:1] != arrays[features[0]].shape[:1]:
            raise InputError(
                f"{names[place]!r} has the shape {array.shape}, and {names[features[0]]!r} "
                f"{arrays[features[0]].shape}; choose columns with --feature and --label"
            )
        if place in features and not wanted.text and array.dtype.kind not in "biuf":
            raise InputError(f"{names[place]!r} is not all numbers; see --text and --ignore")
    x = np.column_stack([arrays[k] for k in features]) if features[1:] else arrays[features[0]]
    x = x[:, None] if x.ndim == 1 else x
    if not wanted.text:
        require(
            np.isfinite(x), lambda row: f"row {row} has a feature that is missing or not finite"
        )
    y = np.column_stack([arrays[k].astype(object) for k in labels]) if labels else None
    named = [names[k] for k in features] if x.shape[1] == len(features) else None
    levels = [names[k] for k in labels] if y is not None and y.shape[1] == len(labels) else None
    return Data(x, y, named, levels, arrays[ids[0]].tolist() if ids else None)


def _is_header(row: list[str], labels: Sequence[str]) -> bool:
    """Names, or the numbers that pandas gives to columns without any."""
    numbers = [cell for cell in row if is_number(cell)]
    counted = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
    return (
        counted
        or not numbers
        or (len(numbers) < len(row) - 1 and not is_number(row[0]))
        or bool({cell.casefold() for cell in row} & {*LABELS[:4], *map(str.casefold, labels)})
    )


def _from_text(text: str, source: str, wanted: Wanted) -> Data:
    blocks = table_blocks(text, source, SEPARATORS[:-1] if wanted.text else SEPARATORS)
    first = next(blocks)
    headed = _is_header(first.rows[0], wanted.labels) or (wanted.text and len(first.rows[0]) > 1)
    width = len(first.rows[0])
    names = first.pop_header() if headed else []
    with located(source):
        if wanted.text and not wanted.features:
            raise InputError("say which column has the text, with --text")
        if not headed:  # the features come first, and then the labels
            levels = max(len(wanted.labels), 1) * wanted.labelled
            count = 1 if wanted.text else wanted.count or width - levels
            names = [f"column {k + 1}" for k in range(width)]
            if wanted.count and width > count + max(len(wanted.labels), 1):
                raise InputError(f"{width} columns for {count} features need a header")
            wanted = replace(wanted, features=names[:count], labels=names[count:])
        features, labels, ids = wanted.among(names)
    parts: list[NDArray[Any]] = []
    y, keys = list[list[str]](), list[str]()
    for block in chain([first], blocks):
        if wanted.text:
            parts.append(np.array(block.column(features[0]), object)[:, None])
        else:
            parts.append(block.numbers(features, [f"the column {names[k]!r}" for k in features]))
        if labels and "" in (tops := block.column(labels[0])):
            raise block.fault(tops.index(""), f"the column {names[labels[0]]!r} is empty")
        y += [[row[k] for k in labels] for row in block.rows]
        keys += block.column(ids[0]) if ids else []
    if not y:
        raise InputError(f"{source}: the file has no rows")
    chosen = [[names[k] for k in places] if headed else None for places in (features, labels)]
    return Data(
        np.concatenate(parts),
        np.array(y, object) if labels else None,
        chosen[0],
        chosen[1],
        keys or None,
    )
