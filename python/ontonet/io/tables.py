"""The one reader of tables, for data, edge lists and taxonomies.

A `Table` settles the dialect and the header from the top of a file, and then gives the rest as
`Block`s, so its memory does not grow with the file. Nothing is lost on the way: `dialect.head` and
the `text` of the blocks, joined and encoded in `dialect.encoding`, are the file's bytes.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.errors import InputError, located, unknown
from ontonet.io import cells, layout
from ontonet.io.layout import Knows, Row
from ontonet.io.text import reading, stream_encoding
from ontonet.io.workbooks import is_workbook, sheet_as_csv

type Texts = NDArray[np.object_]

BLOCK = 4_000_000  # characters
_SEARCHED = 4_000_000  # characters, for a word of the first row
_TOP = 100_000  # characters, from which the sample comes, with ten more lines
_BULK = 100_000  # characters; below this, importing Arrow takes longer than Python's parser
_PACKED = b"\x1f\x8b", b"PK\3\4", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PAR1", b"ARROW1", b"%PDF"


@dataclass(frozen=True)
class Options:
    """What the user has settled. The reader works out the rest, or asks for it."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        mark = self.separator
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise InputError(f"separator must be one character, such as ';'; got {mark!r:.40}")


@dataclass(frozen=True)
class Kind:
    """What a reader expects of its tables."""

    knows: Knows = lambda row: False
    separators: str = layout.SEPARATORS
    comments: bool = True  # among the rows too; otherwise a cell there may begin with "# "
    ragged: bool = False  # rows may be of any length
    number_advice: str = ""
    header_advice: str = "say which with --header or --no-header"


@dataclass
class Dialect:
    """How a file is written."""

    encoding: str
    separator: str
    head: str  # all above the first row of data: a byte-order mark, titles and the header
    decimal: str | None  # None until a number shows it
    sheet: str | None  # of a workbook, which is read as CSV


class Record(NamedTuple):
    """A row as it is in the file."""

    line: int
    text: str  # with its line end
    cells: Row  # without their quotes, but otherwise untouched


class Table:
    """A table in a binary stream that can seek.

    Attributes:
        header: The names of the columns, or None.
        names: The header, or else "column 1" and so on.
        columns: The places of the columns that have a name, or a cell in the sample.
        sample: The first rows that are not empty.
    """

    def __init__(self, stream: BinaryIO, source: str, kind: Kind, options: Options) -> None:
        self.source, self.kind, self.options = source, kind, options
        separator, sheet = options.separator, None
        if is_workbook(stream):
            with located(source):
                sheet, text = sheet_as_csv(stream, options.sheet)
            stream, separator = io.BytesIO(text.encode()), ","
        stream.seek(0)
        if stream.read(8).startswith(_PACKED):
            raise InputError(f"{source}: not a table of text; unpack it, or save it as CSV")
        self._stream, encoding = stream, stream_encoding(stream, source)
        with reading(stream, encoding, source) as reader:
            lines = reader.readlines(_TOP) + list(islice(reader, 10))
        top = "".join(lines)
        separator = separator or layout.find_separator(top, kind.separators)
        numbered = layout.sample_rows(top, separator)
        rows, ends = [row for _, row in numbered], [0, *(end for end, _ in numbered)]
        first = layout.count_titles(rows, kind.knows, separator, ragged=kind.ragged)
        self.titles = sum(map(bool, rows[:first]))
        self.sample, self.top_line = list(filter(None, rows[first:])), ends[first] + 1
        self.header: Row | None = None
        more = len(top) >= _TOP or ends[-1] < len(lines)
        if self.sample and self._is_headed(encoding, lines[: ends[first + 1]], more=more):
            self.header, first = self.sample.pop(0), first + 1
            if rows[first : first + 1] == [[]] and re.match(r"[ |:]*-", lines[ends[first]]):
                first += 1  # the line under a header in Markdown
        elif (
            first
            and not self.titles
            and not kind.comments
            and not lines[0].strip(f"{separator}\r\n")
        ):
            first *= separator not in lines[0]  # empty cells are a row, and a blank line is not
        head = "".join(lines[: ends[first]])
        self.dialect = Dialect(encoding, separator, head, options.decimal, sheet)
        self._first_line = ends[first] + 1
        width = len(self.header or max(self.sample[: None if kind.ragged else 1] or [[]], key=len))
        self.names = self.header or [f"column {k + 1}" for k in range(width)]
        shown = [self.header or [], *self.sample]
        self.columns = [k for k in range(width) if any(any(row[k : k + 1]) for row in shown)]

    def _is_headed(self, encoding: str, above: list[str], *, more: bool) -> bool:
        """`more` says that the file goes on after the sample."""
        if self.options.header is not None:
            return self.options.header
        top, *below = self.sample
        seen, edge = {cell for row in below for cell in row}, r'\s,;|"'

        def recurs(cell: str) -> bool:
            if cell in seen or not more:
                return cell in seen
            with reading(self._stream, encoding, self.source) as reader:
                rest, word = reader.read(_SEARCHED)[sum(map(len, above)) :], re.escape(cell)
            return bool(re.search(rf"{word}(?<![^{edge}]{word})(?![^{edge}])", rest))

        headed = layout.has_header(top, below, self.kind.knows(top), recurs)
        if headed is None:
            raise self.fault(
                self.top_line, f"{few(top)} may be a header or a row; {self.kind.header_advice}"
            )
        return headed

    def fault(self, line: int, message: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {message}")

    def blocks(self) -> Iterator[Block]:
        """The rows under the header, from the first. Each call reads the stream anew."""
        size = BLOCK if self.dialect.sheet is None else -1
        dialect, line = self.dialect, self._first_line
        with reading(self._stream, dialect.encoding, self.source) as reader:
            reader.read(len(dialect.head))
            while text := reader.read(size) + reader.readline():
                opening = 0
                while (opening := _open_quote(text, dialect.separator, opening)) >= 0:
                    if len(text) - opening > csv.field_size_limit() or not (
                        rest := reader.readline()
                    ):
                        break  # and the parser names the fault
                    text += rest
                yield (block := Block(self, text, line))
                line += block.line_count

    def summary(self) -> str:
        """What was taken as the titles, the header and the decimal mark."""
        parts = [
            f"sheet {self.dialect.sheet!r}" if self.dialect.sheet else "",
            f"{self.titles} title row(s) skipped" if self.titles else "",
            f"header on line {self.top_line}" if self.header else "no header",
            "decimal commas" if self.dialect.decimal == "," else "",
        ]
        return ", ".join(filter(None, parts))


class Block:
    """Some whole rows of a table. Empty rows and comments keep their places, as empty cells."""

    def __init__(self, table: Table, text: str, first_line: int) -> None:
        self.table, self.text, self.first_line = table, text, first_line
        returns = text.count("\r") - text.count("\r\n") if "\r" in text else 0
        self.line_count = text.count("\n") + returns + (not text.endswith(("\r", "\n")))

    @cached_property
    def _parsed(self) -> tuple[list[Row], list[int]]:
        table, separator = self.table, self.table.dialect.separator
        rows, ends, width = list[Row](), [0], len(table.names)
        try:
            for end, row in layout.split_rows(self.text, separator):
                if layout.is_comment(row, separator) if table.kind.comments else row == ["```"]:
                    row = []
                if len(row) > width and not table.kind.ragged:
                    message = f"{len(row)} cells, under a row of {width}"
                    raise table.fault(self.first_line + ends[-1], message)
                row += [""] * (width - len(row))
                rows.append(row)
                ends.append(end)
        except csv.Error as error:
            cause, before = error.args
            raise table.fault(self.first_line + before, f"{cause}; check the quotes") from None
        return rows, ends

    @property
    def rows(self) -> list[Row]:
        """Tidy cells, at least one for each column."""
        return self._parsed[0]

    def line(self, row: int) -> int:
        in_sheet = self.table.dialect.sheet is not None
        return self.first_line + (row if in_sheet else self._parsed[1][row])

    def fault(self, row: int, message: str) -> InputError:
        return self.table.fault(self.line(row), message)

    def cell_fault(self, row: int, column: int, message: str) -> InputError:
        name, cell = self.table.names[column], self.rows[row][column]
        return self.fault(row, f"the column {name!r} is {cell[:60]!r}, {message}")

    def records(self) -> Iterator[Record]:
        """Each of `rows` as it was written, for a caller that writes it back."""
        lines, separator = list(io.StringIO(self.text, newline="")), self.table.dialect.separator
        for row, (begin, end) in enumerate(pairwise(self._parsed[1])):
            own = lines[begin:end]
            spaced = re.search(f'[{re.escape(separator)}] +"', own[0]) or separator == " "
            reader = csv.reader(own, delimiter=separator, skipinitialspace=bool(spaced))
            yield Record(self.line(row), "".join(own), next(reader))

    def read(self, numbers: Sequence[int], texts: Sequence[int]) -> tuple[Floats, Texts]:
        """Some columns as a matrix, with NaN where a cell is missing, and some as one of text."""
        dialect = self.table.dialect
        if dialect.decimal is None:
            sample = self.table.sample
            dialect.decimal = cells.decimal_mark(
                row[k] for row in sample for k in numbers if k < len(row)
            )
        if len(self.text) > _BULK and (found := self._read_in_bulk(numbers, texts)):
            return found
        words = np.array([[row[k] for row in self.rows] for k in texts], object)
        return self._numbers(numbers), words.reshape(len(texts), len(self.rows)).T

    def _read_in_bulk(
        self, numbers: Sequence[int], texts: Sequence[int]
    ) -> tuple[Floats, Texts] | None:
        """By Arrow's parser, or None if the block is not plain enough for it to read alike."""
        import pyarrow as arrow
        from pyarrow import csv as arrow_csv

        text, dialect = self.text, self.table.dialect
        odd = ["```", ' "', *["\t", "  "] * (dialect.separator == " ")]
        odd += ["# ", "#\n", "#\r", "#\t", "##", "%"] * self.table.kind.comments
        if any(sign[0] in text and sign[-1] in text and sign in text for sign in odd):
            return None
        if set(numbers) & set(texts):
            return None
        # Whole numbers have one reading, whatever the mark turns out to be.
        kind = arrow.float64() if dialect.decimal else arrow.int64()
        coded = arrow.dictionary(arrow.int32(), arrow.string())
        types = {str(k): kind for k in numbers} | {str(k): coded for k in texts}
        width = len(self.table.names)
        data = text.encode()
        first = data[: data.find(b"\n")].rstrip()
        width += len(first) - len(first.rstrip(dialect.separator.encode()))  # at each row's end
        spare = {str(k): arrow.null() for k in range(len(self.table.names), width)}
        try:
            found = arrow_csv.read_csv(
                arrow.py_buffer(data),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(width))),
                    use_threads=False,
                    block_size=len(data) + 1,
                ),
                arrow_csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=types | spare,
                    include_columns=[*types, *spare],
                    null_values=["", "NA", "NaN"],
                    decimal_point=dialect.decimal or ".",
                ),
            ).combine_chunks()
        except arrow.ArrowInvalid:
            return None
        if found.num_rows != self.line_count:  # a quote has joined lines, perhaps by mistake
            return None
        values = np.zeros((found.num_rows, 0))
        if numbers:
            (batch,) = found.select(list(map(str, numbers))).to_batches()
            values = np.asarray(batch.to_tensor(null_to_nan=True).to_numpy(), np.float64)
        if np.isinf(values).any():
            return None
        words = np.empty((found.num_rows, len(texts)), object)
        for place, k in enumerate(texts):
            column = found[str(k)].chunk(0)
            distinct = [cells.tidy(word).strip() for word in column.dictionary.to_pylist()]
            words[:, place] = np.array(distinct, object)[np.from_dlpack(column.indices)]
        return values, words

    def _numbers(self, columns: Sequence[int]) -> Floats:
        given = [row[k] for row in self.rows for k in columns]

        def fault(place: int, message: str) -> InputError:
            row, column = divmod(place, len(columns))
            return self.cell_fault(row, columns[column], message)

        dialect = self.table.dialect
        if (place := self._doubtful(given, len(columns))) is not None:
            mark, other = ("comma", "point") if "," in given[place] else ("point", "comma")
            raise fault(
                place,
                f"whose {mark} may mark thousands; say --decimal {other} if it does, "
                f"or --decimal {mark}",
            )
        values = cells.to_numbers(given, dialect.decimal or ".")
        if np.isinf(values).any():
            place = int(np.isinf(values).argmax())
            mark = "commas" if dialect.decimal == "," else "points"
            mixed = cells.is_number(given[place]) and cells.decimal_mark([given[place]])
            note = f" in a file with decimal {mark}" if mixed else self.table.kind.number_advice
            raise fault(place, f"which is not a finite number{note}")
        return values.reshape(len(self.rows), len(columns))

    def _doubtful(self, given: Row, width: int) -> int | None:
        """Settle the decimal mark, and find a number that has two readings all the same."""
        dialect = self.table.dialect
        dialect.decimal = dialect.decimal or cells.decimal_mark(given)
        if self.table.options.decimal:
            return None
        strange = "." if dialect.decimal == "," else ","
        marked = [k for k, cell in enumerate(given) if strange in cell]
        twofold = [k for k in marked if cells.has_two_readings(given[k])]
        if twofold:  # 1,200 is in thousands only beside the like of 1,200.5 or 1,200,000
            shown = dialect.decimal and cells.decimal_mark(given[k] for k in marked)
            return None if shown else twofold[0]
        if dialect.decimal:
            return None
        twofold = [k for k, cell in enumerate(given) if "." in cell and cells.is_number(cell)]
        # Semicolons go with decimal commas. Tabs go with either, but 1.200 beside 950 is suspect.
        if twofold and dialect.separator not in ", ":
            column = given[twofold[0] % width :: width]
            if dialect.separator == ";" or any(map(str.isdecimal, column)):
                return twofold[0]
        dialect.decimal = "." if twofold else None
        return None


def find_column(name: str, names: Sequence[str]) -> int:
    """The place of a column. Letter case and punctuation count only where they tell two apart."""
    for plain in str, str.casefold, cells.fold:
        word = plain(name.strip())
        places = [k for k, other in enumerate(names) if plain(other.strip()) == word]
        if len(places) > 1:
            raise InputError(f"{len(places)} columns are called {name!r}")
        if places and (word or not name):
            return places[0]
    raise InputError(unknown("column", name, names))


def few(names: Sequence[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown if len(shown) < 13 else [*shown[:6], "…", *shown[-4:]])


def _open_quote(text: str, separator: str, start: int) -> int:
    """The place of a quote that opens a cell and is not closed, or else -1."""
    if '"' not in text:
        return -1
    edge = re.escape(separator)
    opens = rf'(?:(?<![^{edge}\r\n])|(?<={edge} ))"'
    closed = re.compile(rf'(?:[^"]*+(?:{opens}(?:[^"]*+"")*+[^"]*+"|(?!{opens})"))*+')
    return text.find('"', closed.match(text, start).end())  # type: ignore[union-attr]
