"""From a column's cells to the solver's numbers, and back.

A cell is first read as a raw number: its value, its seconds since 1970, or its place among the
column's texts. The survey of the whole table then fixes how those become variables.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time, timedelta
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pyarrow as arrow
from numpy.typing import NDArray
from pyarrow import compute, types

from ontonet.checks import LARGEST, Bools, Floats
from ontonet.errors import InputError
from ontonet.io.cells import MISSING, is_number
from ontonet.tables import spelling
from ontonet.tables.columns import DAY, Column

type Fault = Callable[[int, str], InputError]  # of a row's cell

MOST_CATEGORIES = 1_000_000
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
_PRECISIONS = {16: 2**-9, 32: 2**-22, 64: 2**-52}  # by the bits of a float
_CALENDAR = (-62_135_596_800, 253_402_214_400)  # the years 1 to 9999, in seconds


def is_text(kind: arrow.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def distinct(array: arrow.Array) -> tuple[list[str], NDArray[np.intp]]:
    """The texts in order of appearance, and each cell's place among them. A null is empty."""
    coded = compute.fill_null(array.cast(arrow.large_string()), "").dictionary_encode()
    return [text.strip() for text in coded.dictionary.to_pylist()], coded.indices.to_numpy()


class Cells:
    """One ruled column's way of writing its values."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.words: set[str] = set()  # that the rules compare it with
        self.type: arrow.DataType | None = None
        self.forms: list[spelling.DateForm] = []  # that fit every date so far
        self.texts: dict[str, int] = {}  # of a category, with their raw numbers
        self.counts: Counter[str] = Counter()
        self.codes: Floats = np.zeros(0)  # by raw number
        self.binary = False  # it stands alone as a condition, and holds only 0 and 1 so far
        self.in_words = False  # a yes/no column of text
        self.zoned = False  # its times name their zone
        self.midnights = True  # and are all midnight there, so far
        self.local = False  # it is read by the clock of that zone
        self._doubt = ""  # a date that the forms read differently

    @property
    def is_known(self) -> bool:
        """Whether further cells could not change how it is read."""
        if self.zoned and self.midnights:
            return False
        if self.type is None or not is_text(self.type):
            return self.type is not None
        return bool(self.column.example) and len(self.forms) < 2

    @property
    def is_spelt_number(self) -> bool:
        numeric = self.column.kind in ("number", "boolean") and not self.in_words
        return numeric and is_text(self.type)

    @property
    def is_of_integers(self) -> bool:
        """Whether its cells are whole numbers, repaired or not."""
        return self.column.whole and not self.column.declared and not self.binary

    # ---- What it holds ----

    def sniff(self, array: arrow.Array, missing: frozenset[str]) -> None:
        """`missing` holds the words that stand for no category."""
        if types.is_null(array.type):
            self.type = self.type or array.type
            return
        self.type, column = array.type, self.column
        if getattr(array.type, "tz", None):
            clock, self.zoned = compute.local_timestamp(array), True
            days = compute.floor_temporal(clock, unit="day")
            self.midnights &= not compute.any(compute.not_equal(clock, days)).as_py()
        if not is_text(array.type):
            return self._take_type(array.type)
        texts = [text for text in distinct(array)[0] if not self._is_missing(text, missing)]
        dated = [text for text in texts if text.lower() not in MISSING]
        if not column.example and dated:
            self._take_example(dated[0])
        for text in dated:
            if len(self.forms) < 2:
                break
            readings = {form: found for form in self.forms if (found := form.read(text))}
            self.forms = list(readings) or self.forms[:1]  # the full reading names the fault
            self._doubt = text if len(set(readings.values())) > 1 else self._doubt
        if self.zoned and self.midnights:
            moments = filter(None, map(self.forms[0].read, dated))
            self.midnights = all(moment.time() == time() for moment in moments)

    def _take_type(self, kind: arrow.DataType) -> None:
        column = self.column
        if types.is_boolean(kind):
            column.make_boolean()
        elif types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
            column.kind = column.kind or "number"
            if types.is_floating(kind):
                column.precision = max(column.precision, _PRECISIONS[kind.bit_width])
            elif column.declared is None or (column.whole and column.kind == "number"):
                self._take_range(kind)
            if column.declared == "number" and not types.is_floating(kind):
                self.type = arrow.float64()
        elif column.declared:
            raise InputError(f"{column.name!r} is of the type {kind}, so it holds no numbers")
        elif types.is_date(kind) or types.is_timestamp(kind):
            column.kind, column.zone = "date", getattr(kind, "tz", None)
            column.limits = (-9.2e9, 9.2e9) if getattr(kind, "unit", "") == "ns" else _CALENDAR
        elif types.is_duration(kind):
            column.kind = "duration"
        else:
            raise InputError(f"the column {column.name!r} is of the type {kind}; no rule applies")

    def _take_range(self, kind: arrow.DataType) -> None:
        column = self.column
        if types.is_decimal(kind):
            column.step = 1 if column.whole else Fraction(10) ** -kind.scale
            most = 10.0 ** (kind.precision - kind.scale) - float(column.step)
            least = -most
        else:
            known = np.iinfo(kind.to_pandas_dtype())
            least, most = known.min, known.max
        column.whole = True
        column.limits = (
            least if least > -LARGEST else -math.inf,
            most if most < LARGEST else math.inf,
        )

    def _take_example(self, text: str) -> None:
        column = self.column
        column.example = text
        truth = text.lower() in spelling.TRUTHS and not text.isdecimal()
        if column.declared:
            self.in_words = column.kind == "boolean" and truth
        elif forms := spelling.date_forms(text):
            column.kind, column.limits, self.forms = "date", _CALENDAR, forms
            self.zoned = spelling.offset_of(text) is not None
        elif truth and not self.words:
            column.make_boolean()
            self.in_words = True
        elif is_number(text) and not self.words:
            column.kind, column.whole = "number", True  # until a cell has a decimal mark
        else:
            column.kind = "category"

    def end_sniffing(self, by_calendar: bool) -> None:
        """With `by_calendar`, the times of a zone stand for its days, whatever their length."""
        column, self.local = self.column, self.zoned and by_calendar
        column.zone = None if self.local else column.zone
        if len(self.forms) > 1 and self._doubt:
            raise InputError(
                f"in the column {column.name!r}, {self._doubt!r} may give the day or the month "
                "first, and no other cell shows which; write the dates as 2024-01-31"
            )
        if column.kind is None and self.words:
            dated = all(spelling.DateForm(None).read(word) for word in self.words)
            column.kind = "date" if dated else "category"
        if column.kind in ("date", "duration"):
            column.whole, column.step = True, DAY  # until a cell has a time of day

    def _is_missing(self, text: str, missing: frozenset[str]) -> bool:
        return text.lower() in missing and not (text and text in self.words)

    # ---- Cells to numbers ----

    def raw(self, array: arrow.Array, missing: frozenset[str], fault: Fault) -> Floats:
        """NaN stands for a missing cell."""
        kind = array.type
        if is_text(kind):
            texts, places = distinct(array)
            numbers = np.array([self._read(text, missing) for text in texts], np.float64)[places]
        elif types.is_date(kind) or types.is_timestamp(kind) or types.is_duration(kind):
            array = array.cast(arrow.timestamp("s")) if types.is_date(kind) else array
            array = compute.local_timestamp(array) if self.local else array
            numbers = _floats(array.cast(arrow.int64())) / _TICKS[array.type.unit]
        else:
            numbers = _floats(array)
        limit = LARGEST * min(float(self.column.step), 1)
        if max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) > limit:
            wanted = "a yes or a no" if self.in_words else "a date like the others"
            if not is_text(kind):
                wanted = f"finite, or is beyond the limit of {limit:g}"
            raise fault(int((np.abs(numbers) > limit).argmax()), f"which is not {wanted}")
        return numbers

    def _read(self, text: str, missing: frozenset[str]) -> float:
        """Infinity for a cell that cannot be read."""
        if self.column.kind == "category":
            if self._is_missing(text, missing):
                return math.nan
            if len(self.texts) == MOST_CATEGORIES and text not in self.texts:
                raise InputError(
                    f"{self.column.name!r} has over the limit of {MOST_CATEGORIES:,} categories"
                )
            return self.texts.setdefault(text, len(self.texts))
        if text.lower() in MISSING or text == "NaT":
            return math.nan
        if self.in_words:
            return spelling.TRUTHS.get(text.lower(), math.inf)
        moment = self.forms[0].read(text) if self.forms else None
        if moment is None:
            return math.inf
        return spelling.seconds(moment.replace(tzinfo=None) if self.local else moment)

    def variables(self, raw: Floats) -> Floats:
        if self.column.kind == "category":
            return self.codes[np.nan_to_num(raw, nan=-1).astype(np.intp)]  # the last is NaN
        return raw if self.column.step == 1 else np.rint(raw / float(self.column.step))

    # ---- Numbers to cells ----

    def values(self, variables: Floats) -> list[Any]:
        """As Python's numbers, dates and texts."""
        column = self.column
        if column.kind == "category":
            return [column.classes[int(code)].value for code in variables]
        numbers = (variables * column.step.numerator / column.step.denominator).tolist()
        if column.kind == "date":
            origin = datetime(1970, 1, 1, tzinfo=UTC if column.zone else None)
            moments = [origin + timedelta(seconds=number) for number in numbers]
            return [m.date() for m in moments] if column.step == DAY else list(moments)
        if column.kind == "duration":
            return [timedelta(seconds=number) for number in numbers]
        return list(numbers)

    def spelt(self, variables: Floats, mark: str = ".") -> Sequence[str]:
        column = self.column
        if column.kind == "date":
            form = (self.forms or [spelling.DateForm(None)])[0]
            ahead = (self.local and spelling.offset_of(column.example)) or 0
            seconds = (variables * int(column.step) - ahead).tolist()
            return [form.write(second, column.example) for second in seconds]
        if self.in_words:
            return [spelling.truth_like(column.example, bool(value)) for value in variables]
        if column.kind in ("category", "duration") or column.step != 1:
            return list(map(str, self.values(variables)))
        marked = "." in column.example or "," in column.example
        if column.whole and not marked:
            return list(map(str, variables.astype(np.int64).tolist()))
        texts = list(map(repr, (variables + 0.0).tolist()))
        texts = texts if marked else [text.removesuffix(".0") for text in texts]
        return texts if mark == "." else [text.replace(".", mark) for text in texts]

    def array(self, variables: Floats) -> arrow.Array:
        """In the column's own type."""
        kind, step = self.type or arrow.null(), self.column.step
        if is_text(kind) or (types.is_null(kind) and self.column.kind in ("category", "date")):
            texts = arrow.array(self.spelt(variables), arrow.string())
            return texts if types.is_null(kind) else texts.cast(kind)
        if types.is_date(kind):
            return arrow.array(variables.astype(np.int32), arrow.date32()).cast(kind)
        if types.is_timestamp(kind) or types.is_duration(kind):
            seconds, ticks = variables * int(step), _TICKS[kind.unit]
            whole = np.floor(seconds)
            parts = np.rint(np.round(seconds - whole, 6) * ticks).astype(np.int64)
            counts = arrow.array(whole.astype(np.int64) * ticks + parts)
            if self.local:  # where clocks change at midnight, the first moment of the day
                clock = counts.cast(arrow.timestamp(kind.unit))
                counts = compute.assume_timezone(
                    clock, kind.tz, ambiguous="earliest", nonexistent="latest"
                )
            return counts.cast(kind)
        if types.is_decimal(kind):
            power = 0 if step == 1 else -kind.scale
            return arrow.array([f"{int(count)}e{power}" for count in variables]).cast(kind)
        numbers = arrow.array(variables + 0.0)
        return numbers if types.is_null(kind) else numbers.cast(kind, safe=False)


class Edit(NamedTuple):
    """The changes to a column of a chunk."""

    cells: Cells
    rows: Bools
    variables: Floats  # of those rows

    @classmethod
    def of_nothing(cls, cells: Cells, count: int) -> Edit:
        return cls(cells, np.zeros(count, bool), np.zeros(0))

    def array(self) -> arrow.Array:
        return self.cells.array(self.variables)

    def for_sheet(self, mark: str) -> tuple[Sequence[Any], Sequence[str]]:
        """The new cells as values, and as text for those that were text."""
        values, example = self.cells.values(self.variables), self.cells.column.example
        truths = example.lower() in ("true", "false")
        values = list(map(bool, values)) if truths else values
        return values, self.cells.spelt(self.variables, mark)


type Edits = dict[int, Edit]  # by the columns' places in the table


def _floats(array: arrow.Array) -> Floats:
    numbers: Floats = array.cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False)
    return numbers
