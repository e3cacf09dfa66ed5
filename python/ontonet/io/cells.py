"""Tables of text, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from ontonet.checks import Floats
from ontonet.errors import InputError
from ontonet.io.storage import PathLike

SEPARATORS = "\t", ";", ",", "|", " "
_SAMPLE = 200  # rows that decide the separator and the width
_BLOCK = 500_000  # cells
_COMMENT = re.compile(r"[#%](\s|$|[#%])|sep=$|```")
_FORMULA = tuple("=+-@\t\r")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass
class Table:
    """Rows of equal length, without titles, comments or empty rows, and the line of each."""

    source: PathLike
    rows: list[list[str]]
    lines: list[int]
    separator: str

    def pop_header(self) -> list[str]:
        if not self.rows:
            raise InputError(f"{self.source}: the file has no rows")
        self.lines.pop(0)
        return self.rows.pop(0)

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def fault(self, row: int, message: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {message}")

    def numbers(self, columns: Sequence[int], names: Sequence[str]) -> Floats:
        """The finite numbers in some columns, with decimal points or decimal commas."""
        cells = [row[index] for row in self.rows for index in columns]

        def fault(place: int, what: str) -> InputError:
            row, column = divmod(place, len(columns))
            return self.fault(row, f"{names[column]} is {cells[place]!r}, {what}")

        plain, joined = cells, "".join(cells)
        if "," in joined:
            commas = [place for place, cell in enumerate(cells) if "," in cell]
            if "." in joined or all(_GROUPED.fullmatch(cells[k]) for k in commas):
                raise fault(
                    commas[0], "whose comma may mark thousands; write it with a point or none"
                )
            plain = [cell.replace(",", ".") for cell in cells]
        try:
            values = np.array(plain, np.float64)
        except ValueError:
            values = np.array([float(cell) if is_number(cell) else np.nan for cell in plain])
        if not np.isfinite(values).all():
            raise fault(int(np.isfinite(values).argmin()), "which is not a finite number")
        return values.reshape(len(self.rows), len(columns))


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def _split(
    text: str, separator: str, source: PathLike, most: int | None = None, *, comments: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row that has something in it, without its trailing empty cells, and its line.

    Without `comments`, only those at the top count as such: a text may begin with "# ".
    """
    if not text.isascii():  # one spelling for each accent, space and minus
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("−", "-")
    lines = io.TextIOWrapper(  # StringIO would take four bytes for each character
        io.BytesIO((text.replace("\t", " ") if separator == " " else text).encode()), "utf-8"
    )
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=most is None)
    skipping = True
    try:
        for cells in islice(reader, most):
            row = list(map(str.strip, cells))
            while row and not row[-1]:
                row.pop()
            numbering = row[:1] == ["#"] and separator != " " and len(row) > 1  # a header
            if row and (numbering or not (skipping and _COMMENT.match(row[0]))):
                skipping = comments
                yield reader.line_num, row
    except csv.Error as error:
        if most is None:
            raise InputError(
                f"{source}, line {reader.line_num}: {error}; check the quotes"
            ) from None


def _usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_separator(text: str, source: PathLike, choices: Sequence[str]) -> str | None:
    """The first separator that splits most rows, or else half of them."""
    shares = {}
    for separator in choices:
        rows = [row for _, row in _split(text[:1_000_000], separator, source, _SAMPLE)]
        shares[separator] = sum(len(row) > 1 for row in rows) / max(len(rows), 1)
        if shares[separator] > 0.5:
            return separator
    return next((separator for separator in choices if shares[separator] == 0.5), None)


def parse_table(
    text: str, source: PathLike, choices: Sequence[str] = SEPARATORS, otherwise: str = ","
) -> Table:
    separator = find_separator(text, source, choices) or otherwise
    numbered = list(_split(text, separator, source))
    usual = _usual_width([row for _, row in numbered[:_SAMPLE]])
    # A title is a row at the top with a single cell or, between spaces, any other number of them.
    first = 0
    while first < len(numbered) and usual > 1 and _is_title(numbered[first][1], usual, separator):
        first += 1
    lines, rows = [line for line, _ in numbered[first:]], [row for _, row in numbered[first:]]
    width = max(map(len, rows), default=0)
    for row in rows:
        row += [""] * (width - len(row))
    return Table(source, rows, lines, separator)


def table_blocks(text: str, source: PathLike, choices: Sequence[str]) -> Iterator[Table]:
    """A large table, some rows at a time. The first row after any titles sets the width."""
    separator = find_separator(text, source, choices) or ","
    rows = _split(text, separator, source, comments=False)
    top = list(islice(rows, _SAMPLE))
    if not top:
        raise InputError(f"{source}: the file has no rows")
    usual = _usual_width([row for _, row in top])
    first = next(k for k, (_, row) in enumerate(top) if len(row) >= usual)
    if any(len(row) > 1 and len(row) >= usual - 1 for _, row in top[:first]):
        raise InputError(f"{source}, line {top[first][0]}: more cells than in the rows above")
    rows, width = chain(top[first:], rows), len(top[first][1])
    while numbered := list(islice(rows, 2 + _BLOCK // width)):
        for line, row in numbered:
            if len(row) > width:
                raise InputError(f"{source}, line {line}: {len(row)} cells, under a row of {width}")
            row += [""] * (width - len(row))
        yield Table(source, [row for _, row in numbered], [line for line, _ in numbered], separator)


def _is_title(row: list[str], usual: int, separator: str) -> bool:
    filled = len(row) - row.count("")
    return filled == 1 or (separator == " " and filled != usual and not is_number(row[-1]))


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def inert(cell: Any) -> Any:
        risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA)
        return f"'{cell}" if risky and not re.fullmatch(r"[+-][\d.]*", cell) else cell

    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
    return buffer.getvalue().encode()
