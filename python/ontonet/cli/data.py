"""Rows to learn from or to classify, in tables, Parquet and NumPy files."""

import copy
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, require
from ontonet.collection import collector_paused
from ontonet.errors import InputError, located, unknown
from ontonet.io.cells import fold, is_number, spelt_twice
from ontonet.io.layout import INDEX, SEPARATORS, Row, counts_from_zero
from ontonet.io.tables import Block, Kind, Options, Table, few, find_column
from ontonet.io.workbooks import is_workbook

LABELS = "label", "labels", "class", "target", "y", "category"
_COUNTED = 10  # rows, from which 0, 1, 2, … is hardly chance


class Data(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any] | None
    features: list[str] | None  # the names of the columns, if they have any
    labels: list[str] | None
    ids: list[Any] | None  # one for each of `filled`
    filled: Bools  # which of the file's rows are in x; the others are empty
    summary: str  # what was taken as what


class Roles(NamedTuple):
    """The places of columns."""

    features: list[int]
    labels: list[int]
    ids: list[int]  # at most one

    def describe(self, names: Sequence[str]) -> str:
        used = {*self.features, *self.labels, *self.ids}
        parts = {
            "label": self.labels,
            f"{len(self.features):,} feature column(s)": self.features,
            "id": self.ids,
            "left out": [k for k, name in enumerate(names) if name and k not in used],
        }
        return "".join(
            f"\n  {role}: {few([names[k] for k in places])}"
            for role, places in parts.items()
            if places
        )


@dataclass(frozen=True)
class Wanted:
    """Columns by name, in any letter case. In an .npz file, each array is a column."""

    labelled: bool
    labels: Sequence[str] = ()
    features: Sequence[str] = ()  # default: all the others
    text: bool = False  # the one feature is text
    ignored: Sequence[str] = ()
    count: int | None = None  # of features, if the model knows it
    several: bool = False  # a row may have several labels, or none

    def among(self, names: Sequence[str], index: Collection[str] = ()) -> Roles:
        """`index` has the columns that the file itself calls a frame's index."""
        places = {name: k for k, name in enumerate(names)}
        unique = len(places) == len(names)

        def find(name: str) -> int:
            return places[name] if unique and name in places else find_column(name, names)

        features, ignored = list(map(find, self.features)), set(map(find, self.ignored))
        folded = [name.strip().casefold() for name in names]
        labels = [find(n) for n in self.labels if self.labelled or n.casefold() in folded]
        ids = [k for k, name in enumerate(folded) if INDEX.fullmatch(name) or names[k] in index]
        if not labels and (self.labelled or not features):
            labels = self._usual_label(names, {*features, *ignored}, len(ids))
        if both := set(features) & set(labels) if self.labelled else None:
            raise InputError(f"{names[both.pop()]!r} cannot be both a feature and the label")
        others = {*labels, *ids, *ignored}
        features = features or [find(name) for k, name in enumerate(names) if k not in others]
        if not features or (self.text and len(features) > 1):
            raise InputError(
                f"say which column has the {'text, with --text' if self.text else 'features'}"
            )
        ids = [k for k in ids if k not in features + labels and (names[k] or k == 0)]
        return Roles(features, labels * self.labelled, ids[:1])

    def _usual_label(self, names: Sequence[str], taken: set[int], ids: int) -> list[int]:
        words = [name.strip() for name in names]
        found = [k for k, word in enumerate(words) if word.casefold() in LABELS and k not in taken]
        if len(names) - ids > 2 or not self.labelled:  # beside x, y is a coordinate
            found = [k for k in found if {"y": "x", "Y": "X"}.get(words[k]) not in words]
        if len(found) > 1:
            raise InputError(
                f"{len(found)} columns may hold the classes, {few([names[k] for k in found])}; "
                "say which with --label"
            )
        if self.labelled and not found:
            raise InputError(
                f"say which column has the classes, with --label; there are {few(names)}"
            )
        return found

    def knows(self, row: Row) -> bool | None:
        """Whether a table's row has the names of these columns."""
        names, numbers = set(map(fold, row)), list(filter(is_number, row))
        if self.features and names.issuperset(map(fold, self.features)):
            return True
        if not names.isdisjoint(map(fold, [*LABELS[:4], *self.labels])) and len(row) > 1:
            return not self.text
        if counts_from_zero(numbers) and len(numbers) > 2:
            return len(numbers) > 3 or None
        return False


@collector_paused()
def read_data(data: bytes, source: str, wanted: Wanted, options: Options | None = None) -> Data:
    stream = io.BytesIO(data)
    if data.startswith((b"PAR1", b"PK\3\4", b"\x93NUMPY")) and not is_workbook(stream):
        with located(source):
            columns, index = _parquet(data) if data[:4] == b"PAR1" else (numpy_arrays(data), [])
            found = _from_columns(columns, index, wanted)
    else:
        options = options or Options()
        if wanted.text and not wanted.features:
            raise InputError(f"{source}: say which column has the text, with --text")
        found = _from_table(_open(stream, source, wanted, options), wanted)
    gaps = 0 if wanted.text else np.count_nonzero(np.isnan(found.x))
    missing = f"\n  {gaps:,} missing value(s)" * bool(gaps)
    return found._replace(summary=f"{source}: {len(found.x):,} rows{found.summary}{missing}")


def numpy_arrays(data: bytes) -> dict[str, NDArray[Any]]:
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # from zipfile, zlib, and Python's own parser of the header
        raise InputError(f"not a NumPy file of numbers or strings: {error}") from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError("neither a NumPy file nor a workbook; unpack it")
    return arrays


def _parquet(data: bytes) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The columns, and the names of those that were a frame's index."""
    import pyarrow as arrow
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(arrow.BufferReader(data)).read()
        table.validate(full=True)
        columns = {name: np.asarray(table[name]) for name in table.column_names}
        lists = [name for name, c in columns.items() if len(c) and isinstance(c[0], np.ndarray)]
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        return columns | {name: np.stack(list(columns[name])) for name in lists}, list(index)
    except (arrow.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"not a Parquet table, with lists of one length: {error}") from None


def _from_columns(columns: dict[str, NDArray[Any]], index: list[str], wanted: Wanted) -> Data:
    names, arrays = list(columns), list(columns.values())
    features, labels, ids = roles = wanted.among(names, index)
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
    filled = np.ones(len(x), bool)
    if not labels and x.size:
        filled = (
            np.array([text not in ("", None) for text in x[:, 0]])
            if wanted.text
            else ~np.isnan(x).all(1)
        )
    if not wanted.text:
        require(~np.isinf(x).any(axis=1), lambda row: f"row {row} has a feature that is infinite")
    y = np.column_stack([arrays[k].astype(object) for k in labels]) if labels else None
    named = [names[k] for k in features] if x.shape[1] == len(features) else None
    levels = [names[k] for k in labels] if y is not None and y.shape[1] == len(labels) else None
    keys = arrays[ids[0]].tolist() if ids else None
    x = x if filled.all() else x[filled]
    return Data(x, y, named, levels, keys, filled, roles.describe(names))


def _open(stream: io.BytesIO, source: str, wanted: Wanted, options: Options) -> Table:
    separators = SEPARATORS.strip(" ") if wanted.text else SEPARATORS
    kind = Kind(wanted.knows, separators, comments=False, number_advice="; see --ignore and --text")
    lines = copy.replace(options, header=False, separator=options.separator or "\t")
    if not wanted.text or options.header is not None:
        plain = wanted.text and not wanted.labelled and not options.header
        return Table(stream, source, kind, lines if plain else options)
    # Texts say nothing of a header, so only its names do. Only one column can do without it.
    table = Table(stream, source, kind, copy.replace(options, header=True))
    if wanted.knows(table.names) or (wanted.labelled and len(table.names) > 1):
        return table
    if len(table.names) > 1:
        message = unknown("column", wanted.features[0], table.names)
        raise InputError(f"{source}: {message} (for one text on each line, say --no-header)")
    return Table(stream, source, kind, lines)


def _by_place(table: Table, wanted: Wanted) -> Wanted:
    """Without a header, the features come first, and then the labels."""
    ignored = [find_column(name, table.names) for name in wanted.ignored]
    names = [table.names[k] for k in table.columns if k not in ignored]
    labels = [name for name in wanted.labels if name in names]
    if wanted.features and set(wanted.features) <= set(names):
        return copy.replace(wanted, labels=labels or names[-1:] * wanted.labelled)
    counted = len(table.sample) >= _COUNTED and counts_from_zero([row[0] for row in table.sample])
    if counted and 0 not in ignored and len(names) != wanted.count:
        raise InputError(
            "the first column counts the rows, as an index does; "
            "leave it out with --ignore 'column 1', or name the features with --feature"
        )
    if labels:
        return copy.replace(wanted, features=())
    levels = max(len(wanted.labels), 1)
    count = 1 if wanted.text else wanted.count or len(names) - levels * wanted.labelled
    if wanted.count and len(names) > count + levels:
        raise InputError(f"{len(names)} columns for {count} features need a header")
    split = table.dialect.separator == "," and all(
        "".join(r).lstrip("-").isdigit() for r in table.sample
    )
    if split and (count, len(names)) == (1, 2) and not (wanted.labelled or table.options.separator):
        raise InputError(
            "the comma may be a decimal mark; say --separator semicolon if it is, "
            "or --separator comma"
        )
    return copy.replace(wanted, features=names[:count], labels=names[count:])


def _from_table(table: Table, wanted: Wanted) -> Data:
    names = table.names
    with located(table.source):
        if not table.sample:
            raise InputError("the file has no rows")
        roles = (wanted if table.header else _by_place(table, wanted)).among(names)
    roles = roles._replace(ids=[k for k in roles.ids if k in table.columns])
    parts = [_from_block(block, roles, wanted) for block in table.blocks()]
    x, texts, filled = (np.concatenate(part) for part in zip(*parts, strict=True))
    y = texts[:, : len(roles.labels)][filled] if roles.labels else None
    ids = texts[:, -1].tolist() if roles.ids else None
    # Empty rows below the last of the data are not rows of the table.
    used = np.flatnonzero(filled | (texts[:, -1] != "") if roles.ids else filled)
    if not used.size or (roles.labels and not filled.any()):
        raise InputError(f"{table.source}: the file has no rows")
    filled, ids = filled[: used[-1] + 1], ids and ids[: used[-1] + 1]
    shown = [name or f"column {k + 1}" * (k in table.columns) for k, name in enumerate(names)]
    summary = f", {table.summary()}{roles.describe(shown)}"
    if y is not None:
        with located(table.source):
            summary += _check_labels(x, y, names[roles.labels[0]], named=bool(wanted.labels))
    features, labels = ([names[k] for k in ks] if table.header else None for ks in roles[:2])
    return Data(x, y, features, labels, ids, filled, summary)


def _from_block(
    block: Block, roles: Roles, wanted: Wanted
) -> tuple[NDArray[Any], NDArray[Any], Bools]:
    """The features of the rows that have any; each row's labels and id; and which rows have any."""
    (features, labels, ids), text = roles, wanted.text
    numbers, texts = block.read([] if text else features, features * text + labels + ids)
    x, texts = (texts[:, :1], texts[:, 1:]) if text else (numbers, texts)
    missing = x == "" if text else np.isnan(numbers)
    filled = ~missing.all(axis=1) if missing.any() else np.ones(len(x), bool)
    if labels:
        written = texts.astype(bool)
        if not text and (bare := written[:, : len(labels)].any(axis=1) & ~filled).any():
            raise block.fault(int(bare.argmax()), "the row has a label, but no features")
        filled |= text & written.any(axis=1)
        if not wanted.several and (unlabelled := filled & ~written[:, 0]).any():
            name = block.table.names[labels[0]]
            raise block.fault(int(unlabelled.argmax()), f"the column {name!r} is empty")
    return x if filled.all() else x[filled], texts, filled


def _check_labels(x: NDArray[Any], y: NDArray[Any], column: str, *, named: bool) -> str:
    """Refuse measurements and a row of totals, and warn of classes that are spelt two ways."""
    classes = list(dict.fromkeys(y.ravel().tolist()))
    fractions = [re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", name) for name in classes]
    if not named and any(fractions) and 2 * len(classes) > len(y) and all(map(is_number, classes)):
        raise InputError(
            f"{column!r} has numbers such as {next(compress(classes, fractions))}, which may be "
            "measurements; say which column has the classes, with --label"
        )
    total = re.fullmatch("(grand)?totals?|sum", fold(y[-1, 0])) and x.dtype != object
    if total and np.allclose(x[:-1].sum(axis=0), x[-1], rtol=0.01):
        raise InputError(f"the last row, {y[-1, 0]!r}, is the sum of the others; remove it")
    twice = spelt_twice(classes)
    return f"\nWarning: {twice} are two classes" if twice else ""
