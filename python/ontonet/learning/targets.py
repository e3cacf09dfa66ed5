"""Labels as users give them: one for each row, or one for each level."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Ints, brief
from ontonet.errors import InputError

Label = str | int | float | bool


class Targets(NamedTuple):
    paths: list[tuple[Label, ...]]  # the distinct rows of y, without their empty ends
    which: Ints  # the path of each row
    columns: int  # 0 if y was flat
    blank: str | None  # how y fills a level that a path lacks
    names: list[str] | None  # of y's columns

    @classmethod
    def flat(cls, labels: list[Label]) -> Targets:
        return cls([(label,) for label in labels], np.arange(len(labels), dtype="i4"), 0, "", None)

    @property
    def counts(self) -> bool:
        """Whether the labels are the numbers 0, 1, 2, …, as scikit-learn's encoders leave them."""
        return not self.columns and set(self.paths) == {(k,) for k in range(len(self.paths))}


def word(label: Label) -> str:
    """1, 1.0 and "1" are one class."""
    return str(int(label) if isinstance(label, float) else label)


def as_array(labels: Sequence[Label | None]) -> NDArray[Any]:
    """Of the labels' own type or, if they have several, of objects."""
    return exactly(labels) if len(set(map(type, labels))) == 1 else np.array(labels, object)


def exactly(labels: Sequence[Label | None]) -> NDArray[Any]:
    """NumPy would round a mixture of small integers and those from 2⁶³ to floats."""
    array = np.array(labels)
    rounded = array.dtype.kind == "f" and any(isinstance(k, int) and k >= 2**63 for k in labels)
    return np.array(labels, object) if rounded else array


def listed(classes: Any) -> list[Any]:
    """One class, or several."""
    return list(classes) if np.iterable(classes) and not isinstance(classes, str) else [classes]


def read_label(value: Any, row: int) -> Label | None:
    value = value.item() if isinstance(value, np.generic) else value
    value = value.decode() if isinstance(value, bytes) else value
    if isinstance(value, str):
        return value if value.strip() else None
    if value is None or type(value).__name__ == "NAType":  # of pandas
        return None
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return value
    kind = "continuous" if isinstance(value, float) else type(value).__name__
    raise InputError(f"Unknown label type: {kind}. Row {row} of y has {brief(value)}")


def read_targets(y: Any, count: int, kept: Bools | None = None) -> Targets:
    """Of the `kept` rows only, if they are given."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None")
    names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    table = y if isinstance(y, np.ndarray) else np.asarray(y, object)
    if table.ndim == 1 and table.size and all(isinstance(row, list | tuple) for row in table):
        width = max(map(len, table))  # paths of uneven depth
        table = np.array([[*row, *[""] * (width - len(row))] for row in table], object)
    if table.ndim == 2 and table.shape[1] == 1:
        from sklearn.utils.validation import column_or_1d

        table = column_or_1d(table, warn=True)
    if table.ndim not in (1, 2) or len(table) != count or not table.size:
        raise InputError(f"y needs a label or a path for each of {count} rows; got {table.shape}")

    if table.dtype.kind in "mM":
        raise InputError(f"Unknown label type: {table.dtype}. Give the classes as texts")

    places = np.arange(count) if kept is None else np.flatnonzero(kept)
    table = table[places]
    numbers: dict[Any, int] = {}
    rows = table.tolist() if table.ndim == 1 else map(tuple, table.tolist())
    try:
        which = np.array([numbers.setdefault(row, len(numbers)) for row in rows], np.int32)
    except TypeError as error:
        hint = "for several labels a row, set multilabel=True"
        raise InputError(f"Unknown label type in y: {error}; {hint}") from None
    paths, fillers = [], list[Any]()
    for given, row in zip(numbers, places[np.unique(which, return_index=True)[1]], strict=True):
        cells = given if table.ndim == 2 else (given,)
        labels = [read_label(cell, int(row)) for cell in cells]
        path = tuple(label for label in labels if label is not None)
        if path and None in labels[: len(path)]:
            raise InputError(
                f"row {row} of y has an empty level above a class: {brief(given)}; "
                "fill it, for instance with the class above it"
            )
        if not path:
            raise InputError(f"row {row} of y lacks a label (it is empty or NaN): {brief(given)}")
        paths.append(path)
        fillers += cells[len(path) :]
    blank = "" if isinstance((fillers or paths[0])[0], str) else None
    named = [name for name in names if isinstance(name, str)]
    columns = table.shape[1] if table.ndim == 2 else 0
    return Targets(paths, which, columns, blank, named if named == names else None)
