"""Tables in files, as chunks that can be read again and again."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO

import numpy as np
import pyarrow as arrow
from numpy.typing import NDArray
from pyarrow import parquet

from ontonet.checks import Bools
from ontonet.errors import InputError
from ontonet.io.cells import MISSING, fold
from ontonet.io.layout import Row
from ontonet.io.tables import Block, Kind, Options, Table
from ontonet.tables.cells import Edits
from ontonet.tables.frames import Frame

PARQUET_CELLS = 1_000_000  # in a chunk

_QUOTED = r'"(?:[^"]|"")*+"'
_NO_ROW = re.compile(r"\n[ \r\n]|\r[ \r]")


class TextChunk:
    """A block of a table of text or of a sheet. Blank lines are not among its rows."""

    missing = MISSING

    def __init__(self, block: Block) -> None:
        self.block, self._dialect = block, block.table.dialect
        self._plain = '"' not in block.text
        self.levels: dict[int, arrow.Array] = {}

    @cached_property
    def _lines(self) -> list[str]:
        """One for each of the block's rows, with its end."""
        if self._plain:
            return list(io.StringIO(self.block.text, newline=""))
        return [record.text for record in self.block.records()]

    @cached_property
    def kept(self) -> NDArray[np.intp]:
        """The places of its rows among the block's."""
        text, block = self.block.text, self.block
        if self._dialect.sheet is not None:
            return np.flatnonzero(list(map(any, block.rows)))
        if _NO_ROW.search(f"\n{text}") or "```" in text:
            return np.flatnonzero([line.strip(" \r\n") not in ("", "```") for line in self._lines])
        return np.arange(block.line_count if self._plain else len(self._lines))

    def __len__(self) -> int:
        return len(self.kept)

    def read(self, numbers: Sequence[int], others: Sequence[int]) -> dict[int, arrow.Array]:
        values, texts = self.block.read(numbers, others)
        if len(self) < len(values):
            values, texts = values[self.kept], texts[self.kept]
        found = {place: arrow.array(values[:, k]) for k, place in enumerate(numbers)}
        return found | {p: arrow.array(texts[:, k], arrow.string()) for k, p in enumerate(others)}

    def with_fractions(self, places: Sequence[int]) -> set[int]:
        if not places:
            return set()
        marks, texts = f"eE{self._dialect.decimal or '.'}", self.block.read([], places)[1]
        marked = re.compile(rf"\d[{marks}]|[{marks}]\d")
        return {p for k, p in enumerate(places) if marked.search(" ".join(set(texts[:, k])))}

    def fault(self, place: int, row: int, message: str) -> InputError:
        return self.block.cell_fault(int(self.kept[row]), place, message)

    def before(self, place: int, rows: Bools) -> arrow.Array:
        return arrow.array([self.block.rows[k][place] for k in self.kept[rows]], arrow.string())

    def edited(self, edits: Edits) -> str:
        """Its text, in which every other character is as it was."""
        if not edits:
            return self.block.text
        lines, separator = list(self._lines), self._dialect.separator
        touched = self.kept[np.any([edit.rows for edit in edits.values()], axis=0)].tolist()
        bare = {k: lines[k].rstrip("\r\n") for k in touched}
        rows = {k: _split(line, separator) for k, line in bare.items()}
        for place, (cells, chosen, variables) in edits.items():
            texts = cells.spelt(variables, self._dialect.decimal or ".")
            odd = re.compile(rf'[{re.escape(separator)}"\r\n]')
            simple = self._plain and " " not in self.block.text and not odd.search("".join(texts))
            for k, text in zip(self.kept[chosen].tolist(), texts, strict=True):
                row = rows[k]
                row += [""] * (place + 1 - len(row))
                row[place] = text if simple else _like(row[place], text, bool(odd.search(text)))
        for k, row in rows.items():
            lines[k] = separator.join(row) + lines[k][len(bare[k]) :]
        return "".join(lines)

    def columns(self) -> list[list[str]]:
        """Each cell, without its quotes."""
        rows = [record.cells for record in self.block.records()]
        rows = [rows[k] for k in self.kept]
        width = len(self.block.table.names)
        return [[row[k] if k < len(row) else "" for row in rows] for k in range(width)]


def _split(line: str, separator: str) -> list[str]:
    """Cells with their quotes and padding, which the separator joins into the line again."""
    if separator == " ":
        return re.findall(rf"(?:^|[ \t])([ \t]*(?:{_QUOTED}|[^ \t]*))", line)
    if '"' not in line:
        return line.split(separator)
    edge = re.escape(separator)
    return re.findall(rf"{edge}((?: *{_QUOTED})?[^{edge}]*)", separator + line)


def _like(old: str, text: str, needs_quotes: bool) -> str:
    """In the padding and the quotes of the old cell."""
    core = old.strip()
    if needs_quotes or core.startswith('"'):
        text = '"' + text.replace('"', '""') + '"'
    return old.replace(core, text, 1)


class TextSource:
    """CSV and its kin, or a sheet of a workbook."""

    def __init__(self, stream: BinaryIO, name: str, ruled: Iterable[str], options: Options) -> None:
        wanted = set(map(fold, ruled)) - {""}

        def knows(row: Row) -> bool:
            return 2 * len(wanted.intersection(map(fold, row))) >= max(len(wanted), 1)

        # Rules name their columns, so a table has a header unless it is said to have none.
        header = options.header is not False
        options = Options(header, options.separator, options.decimal, options.sheet)
        self.table = Table(stream, name, Kind(knows, comments=False), options)
        self.stream, self.name, self.names = stream, name, self.table.names
        if not self.names:
            raise InputError(f"{name}: the file has no columns")

    def chunks(self) -> Iterator[TextChunk]:
        return map(TextChunk, self.table.blocks())


class ParquetSource:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.stream, self.name = stream, name
        with self._reading():
            self.file = parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            self.schema = self.file.schema_arrow
            self.names: list[str] = self.schema.names

    def chunks(self) -> Iterator[Frame]:
        """At least one, which shows the types."""
        first, size = 0, max(PARQUET_CELLS // max(len(self.names), 1), 1)
        with self._reading():
            for batch in self.file.iter_batches(size, use_threads=False):
                batch.validate(full=True)
                yield Frame(arrow.Table.from_batches([batch]), self.name, first)
                first += len(batch)
        if not first:
            yield Frame(self.schema.empty_table(), self.name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{self.name}: not a Parquet table: {error}") from None


type Source = TextSource | ParquetSource
type FileChunk = TextChunk | Frame


def open_source(stream: BinaryIO, name: str, ruled: Iterable[str], options: Options) -> Source:
    """The stream must be able to seek."""
    stream.seek(0)
    if stream.read(4) == b"PAR1":
        return ParquetSource(stream, name)
    return TextSource(stream, name, ruled, options)
