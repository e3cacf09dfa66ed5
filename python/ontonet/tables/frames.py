"""pandas, Polars and Arrow frames. Only the ruled columns are read, each as an Arrow array."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as arrow
from narwhals.exceptions import DuplicateError
from pyarrow import compute, types

from ontonet.checks import Bools, brief
from ontonet.errors import InputError
from ontonet.io.cells import to_numbers
from ontonet.tables.cells import Edits, distinct, is_text


class Frame:
    """A frame as one `Chunk`."""

    missing = frozenset([""])

    def __init__(self, given: Any, source: str = "", first_row: int = 0) -> None:
        try:
            self.frame = nw.from_native(given, eager_only=True)
        except TypeError:
            kind = type(given).__name__
            raise InputError(
                f"expected a pandas, Polars or Arrow frame in memory; got a {kind}"
            ) from None
        except DuplicateError as error:
            raise InputError(" ".join(str(error).split())) from None
        self._labels = self.frame.columns
        self.names = [str(label) for label in self._labels]
        self._source, self._first_row = source, first_row
        self._arrays: dict[int, arrow.Array] = {}
        self.levels: dict[int, arrow.Array] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def array(self, place: int) -> arrow.Array:
        if place not in self._arrays:
            series = self.frame.get_column(self._labels[place])
            try:
                array = series.to_arrow()
            except (arrow.ArrowException, OverflowError, TypeError) as error:
                name = self.names[place]
                raise InputError(
                    f"the column {name!r} mixes types, or has one that Arrow lacks: {error.args[0]}"
                ) from None
            array = array.combine_chunks() if isinstance(array, arrow.ChunkedArray) else array
            if types.is_decimal128(array.type) and series.dtype == nw.Object:
                array = array.cast(arrow.decimal128(38, array.type.scale))  # no type bounds it
            if types.is_dictionary(array.type):
                values = array.dictionary
                values = values.cast(arrow.large_string()) if is_text(values.type) else values
                self.levels[place], array = values, values.take(array.indices)
            self._arrays[place] = array.cast(arrow.large_string()) if is_text(array.type) else array
        return self._arrays[place]

    def read(self, numbers: Sequence[int], others: Sequence[int]) -> dict[int, arrow.Array]:
        arrays = {place: self.array(place) for place in (*numbers, *others)}
        for place in numbers:
            texts, places = distinct(arrays[place])
            arrays[place] = arrow.array(to_numbers(texts, ".")[places])
        return arrays

    def with_fractions(self, places: Sequence[int]) -> set[int]:
        marked = (compute.match_substring_regex(self.array(k), r"\.|\d[eE]") for k in places)
        return {k for k, found in zip(places, marked, strict=True) if compute.any(found).as_py()}

    def fault(self, place: int, row: int, message: str) -> InputError:
        cell, name = brief(self.array(place)[row].as_py()), self.names[place]
        where = f"{self._source}, row" if self._source else "row"
        return InputError(
            f"{where} {self._first_row + row}: the column {name!r} is {cell}, {message}"
        )

    def edited(self, edits: Edits) -> Any:
        """A frame of the same kind, in which every other cell is as it was."""
        native = self.frame.to_native()
        pandas_like = self.frame.implementation.is_pandas_like()
        native = native.copy(deep=False) if pandas_like else native
        for place, (own, rows, variables) in edits.items():
            old, cells, label = self.array(place), own.array(variables), self._labels[place]
            new = _replaced(old.cast(cells.type, safe=False), rows, cells)
            retyped = old.type != cells.type
            if pandas_like:
                native.isetitem(place, _for_pandas(native.iloc[:, place], new, rows, retyped))
            elif self.frame.implementation.is_polars():
                native = native.with_columns(_for_polars(native[label], new, retyped))
            else:
                field = native.field(place)
                field = field.with_type(new.type) if retyped else field
                if types.is_dictionary(field.type):
                    new = new.cast(field.type.value_type).dictionary_encode()
                native = native.set_column(place, field, new.cast(field.type))
        return native

    def before(self, place: int, rows: Bools) -> arrow.Array:
        return self.array(place).filter(rows)

    def like(self, columns: Mapping[str, Any]) -> Any:
        """A new frame of this kind, from Arrow or NumPy arrays."""
        table = arrow.table(dict(columns))
        return nw.from_arrow(table, backend=self.frame.implementation).to_native()


def _replaced(old: arrow.Array, rows: Bools, cells: arrow.Array) -> arrow.Array:
    if types.is_duration(old.type):  # for which Arrow has no kernel
        return _replaced(old.view(arrow.int64()), rows, cells.view(arrow.int64())).view(old.type)
    return compute.replace_with_mask(old, rows, cells)


def _for_pandas(old: Any, new: arrow.Array, rows: Bools, retyped: bool) -> Any:
    import pandas  # type: ignore[import-untyped]

    dtype = old.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        values = new.filter(rows).to_pandas()
        edited = old.array.add_categories([x for x in values.unique() if x not in dtype.categories])
        edited[rows] = values
        return edited
    if dtype == np.dtype(object):
        edited = old.to_numpy(copy=True)
        edited[rows] = np.array(new.filter(rows).to_pylist(), object)
        return pandas.Series(edited, old.index, object)
    if not retyped and hasattr(dtype, "__from_arrow__"):
        return dtype.__from_arrow__(arrow.chunked_array([new]))
    return np.require(new.to_numpy(zero_copy_only=False), requirements="W")


def _for_polars(old: Any, new: arrow.Array, retyped: bool) -> Any:
    import polars

    edited, dtype = polars.Series(old.name, new), old.dtype
    if isinstance(dtype, polars.Enum):
        known = polars.concat([dtype.categories, edited.drop_nulls()], rechunk=True)
        dtype = polars.Enum(known.unique(maintain_order=True))
    return edited if retyped else edited.cast(dtype)
