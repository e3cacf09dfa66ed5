"""Writes a repaired table: in its own format cell by cell, or else converted."""

import datetime
import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, product
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as arrow
from pyarrow import parquet

from ontonet.errors import InputError, import_extra, located
from ontonet.io.cells import to_csv
from ontonet.tables.cells import Edit, Edits
from ontonet.tables.frames import Frame
from ontonet.tables.sources import FileChunk, ParquetSource, Source, TextChunk, TextSource
from ontonet.tables.survey import Survey

type Repaired = Iterable[tuple[Any, Edits]]  # chunks of the source

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook", ".xlsm": "workbook"}
_UNWRITTEN = ".xls", ".xlsb", ".ods", ".gz", ".zip", ".feather", ".arrow", ".json", ".jsonl"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]\d+)?")


def format_of(path: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix in _UNWRITTEN:
        raise InputError(f"{path}: cannot write {suffix}; choose .csv, .parquet or .xlsx")
    return _FORMATS.get(suffix, "text")


def write_table(
    stream: BinaryIO, path: str, source: Source, survey: Survey, repaired: Repaired
) -> None:
    """In the format that the path's suffix names."""
    sheet = source.table.dialect.sheet if isinstance(source, TextSource) else None
    tables = (_as_arrow(chunk, edits, survey) for chunk, edits in repaired)
    match format_of(path), source:
        case "parquet", _:
            _write_parquet(stream, source, tables)
        case "workbook", TextSource() if sheet and _is_xlsx(source.stream):
            _edit_workbook(stream, source, survey, repaired, macros=path.lower().endswith("m"))
        case "workbook", _:
            _write_workbook(stream, source.names, tables)
        case _, TextSource() if sheet is None:
            _edit_text(stream, source, repaired)
        case _:
            stream.write(to_csv(source.names, []))
            for table in tables:
                stream.write(to_csv(None, _rows(table, spelt=isinstance(source, TextSource))))


def _edit_text(stream: BinaryIO, source: TextSource, repaired: Repaired) -> None:
    dialect = source.table.dialect
    for text in chain([dialect.head], (chunk.edited(edits) for chunk, edits in repaired)):
        try:
            stream.write(text.encode(dialect.encoding))
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise InputError(
                f"{source.name}: {dialect.encoding} has no {letters!r}; save the file as UTF-8"
            ) from None


def _as_arrow(chunk: FileChunk, edits: Edits, survey: Survey) -> arrow.Table:
    """Each chunk of a table gets the same types. Of text, only ruled numbers become numbers."""
    ruled = dict(zip(survey.sources, survey.cells, strict=True))
    if isinstance(chunk, Frame):
        none = {place: Edit.of_nothing(cells, len(chunk)) for place, cells in ruled.items()}
        retyped = {k: e for k, e in none.items() if e.array().type != chunk.array(k).type}
        return chunk.edited(retyped | edits)
    columns = chunk.columns()
    arrays: list[Any] = [[cell or None for cell in column] for column in columns]
    numbers = chunk.read([place for place, cells in ruled.items() if cells.is_spelt_number], [])
    for place in numbers:
        arrays[place] = numbers[place].to_numpy(writable=True, zero_copy_only=False)
    for place, (cells, rows, variables) in edits.items():
        new = variables if place in numbers else cells.spelt(variables)
        for row, value in zip(rows.nonzero()[0], new, strict=True):
            arrays[place][row] = value
    kinds = dict.fromkeys(numbers, arrow.float64())
    kinds |= {k: arrow.int64() for k in numbers if ruled[k].is_of_integers}
    return arrow.table(
        [
            arrow.array(array, from_pandas=True).cast(kinds.get(place, arrow.string()))
            for place, array in enumerate(arrays)
        ],
        chunk.block.table.names,
    )


def _write_parquet(stream: BinaryIO, source: Source, tables: Iterator[arrow.Table]) -> None:
    empty = arrow.table([arrow.array([], arrow.string())] * len(source.names), source.names)
    first, packing = next(tables, empty), "snappy"
    if isinstance(source, ParquetSource) and source.file.num_row_groups and source.names:
        packing = source.file.metadata.row_group(0).column(0).compression
    with parquet.ParquetWriter(
        stream, first.schema, compression=packing.replace("UNCOMPRESSED", "none")
    ) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


class _Spelt(float):
    """A number that is written as it was."""

    text: str

    def __repr__(self) -> str:
        return self.text

    __str__ = __repr__


def _rows(table: arrow.Table, *, spelt: bool) -> Iterator[tuple[Any, ...]]:
    """If it was `spelt` as text, a cell is a number where that loses no digit: 007 is not."""

    def typed(cell: Any) -> Any:
        if not (isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell)):
            return cell
        number = _Spelt(cell)
        number.text = cell
        return number if float.__repr__(number) in (cell, f"{cell}.0") else cell

    columns = [column.to_pylist() for column in table.columns]
    return zip(*(map(typed, column) if spelt else column for column in columns), strict=True)


# ---- Workbooks ----


def _is_xlsx(stream: BinaryIO) -> bool:
    if not zipfile.is_zipfile(stream):
        return False
    with zipfile.ZipFile(stream) as archive:
        return "xl/workbook.xml" in archive.namelist()


def _for_cell(value: Any) -> Any:
    """What a cell cannot hold as it is becomes text."""
    plain = isinstance(value, str | int | float | datetime.date | datetime.timedelta | None)
    odd = isinstance(value, float) and not math.isfinite(value)
    value = value if plain and not odd and not getattr(value, "tzinfo", None) else str(value)
    if isinstance(value, str) and (found := re.search(r"[\0-\b\v\f\x0e-\x1f]", value)):
        raise InputError(f"a workbook cannot hold the character {found[0]!r}, in {value[:40]!r}")
    return float(value) if isinstance(value, float) else value


def _write_workbook(stream: BinaryIO, names: list[str], tables: Iterator[arrow.Table]) -> None:
    openpyxl = import_extra("openpyxl", "excel")
    book = openpyxl.Workbook()
    rows = chain([names], chain.from_iterable(_rows(table, spelt=True) for table in tables))
    for line, row in enumerate(rows, 1):
        if line > SHEET_ROWS or len(row) > SHEET_COLUMNS:
            raise InputError(f"a sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} cells")
        for place, value in enumerate(row, 1):
            cell = book.active.cell(line, place, _for_cell(value))
            if isinstance(cell.value, str):
                cell.data_type = "s"  # text stays text, though it begins with =
    book.save(stream)


def _edit_workbook(
    stream: BinaryIO, source: TextSource, survey: Survey, repaired: Repaired, *, macros: bool
) -> None:
    """In a changed row, the formulas of ruled columns give way to the values that were judged."""
    for library in "openpyxl", "lxml":
        import_extra(library, "excel")
    from ontonet.io.sheet_edits import Workbook

    edited: list[tuple[TextChunk, Edits]] = list(repaired)
    dialect = source.table.dialect
    try:
        book = Workbook(source.stream)
        sheet = book.sheets[dialect.sheet or ""]
    except MemoryError:
        raise
    except Exception as error:  # from zipfile, the XML parser and openpyxl's own checks
        raise InputError(f"{source.name}: the workbook cannot be edited: {error!r}") from None
    with located(source.name):
        if book.has_macros != macros:
            raise InputError(f"its kind needs an output that ends in .xls{'xm'[book.has_macros]}")
        for chunk, edits in edited:
            for place, edit in edits.items():
                new = edit.for_sheet(dialect.decimal or ".")
                for row, value, text in zip(chunk.kept[edit.rows], *new, strict=True):
                    line = chunk.block.line(int(row))
                    value = text if sheet.holds_text(line, place + 1) else value
                    sheet.put(line, place + 1, _for_cell(value))
        for line, place in product({line for line, _ in sheet.changed}, survey.sources):
            sheet.freeze(line, place + 1)
    book.save(stream)
