"""The text of a table's cells: names and numbers, as people spell them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ontonet.checks import Floats

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none"])
_TRUTHS = {"true": 1.0, "false": 0.0}
_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<group>[{other} '\u2019])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_UNSEEN = {"\xa0": " ", "\u202f": " ", "\u2009": " ", "−": "-", "\ufeff": "", "\u200b": ""}
_FORMULA = tuple("=+-@\t\r")


def tidy(text: str) -> str:
    """One spelling for each accent, space and minus."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        for odd, plain in _UNSEEN.items():
            text = text.replace(odd, plain)
    return text.replace("\0", "")


def fold(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def spelt_twice(names: Iterable[str]) -> str | None:
    """Two names that differ only in letter case, width or a final . or .0, if there are any."""
    seen: dict[str, str] = {}
    for name in names:
        word = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").removesuffix(".")
        if (len(word) > 1 or word.isdigit()) and seen.setdefault(word, name) != name:
            return f"{seen[word]!r} and {name!r}"
    return None


def is_number(cell: str) -> bool:
    found = _SPELLINGS["."].fullmatch(cell) or _SPELLINGS[","].fullmatch(cell)
    return bool(found) or cell.lower() in _TRUTHS


def has_two_readings(cell: str) -> bool:
    """1,200 and 1.200 may each be 1200 or 1.2."""
    return bool(_TWO_READINGS.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that can be read with only one of the two."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, form in _SPELLINGS.items() if form.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def to_number(cell: str, mark: str) -> float:
    """NaN for a missing cell, and infinity for one that is no number."""
    if found := _SPELLINGS[mark].fullmatch(cell):
        return float(cell.replace(found["group"] or " ", "").replace(",", "."))
    return math.nan if cell.lower() in MISSING else _TRUTHS.get(cell.lower(), math.inf)


def to_numbers(cells: Sequence[str], mark: str) -> Floats:
    """`to_number` of each cell. NumPy parses them at once if it would read them alike."""
    joined = "".join(cells)
    if _OTHER_MARK[mark] not in joined and "_" not in joined:
        with suppress(ValueError):
            return np.array([cell.replace(",", ".") or "nan" for cell in cells], np.float64)
    return np.array([to_number(cell, mark) for cell in cells], np.float64)


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA)
    return f"'{cell}" if risky and not re.fullmatch(r"[+-][\d.,]*(\de[+-]?\d+)?", cell) else cell


def to_csv(
    header: Sequence[str] | None, rows: Iterable[Sequence[Any]], *, are_inert: bool = False
) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    if header is not None:
        writer.writerow(map(inert, header))
    writer.writerows(rows if are_inert else (map(inert, row) for row in rows))
    return buffer.getvalue().encode()
