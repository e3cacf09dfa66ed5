"""A sheet of a workbook, as the text of a table."""

import csv
import datetime
import io
import re
import zipfile
from contextlib import suppress
from typing import Any, BinaryIO

from ontonet.errors import InputError, import_extra, unknown

MOST_UNPACKED = 2_000_000_000  # bytes
MOST_CELLS = 200_000_000  # in the rectangle that a sheet uses, all of which calamine allocates


def is_workbook(stream: BinaryIO) -> bool:
    """.xlsx, .xlsb, .ods or .xls, whatever the file is called."""
    stream.seek(0)
    start = stream.read(4)
    if start == b"PK\3\4":
        with suppress(Exception), zipfile.ZipFile(stream) as archive:
            return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())
    return start == b"\xd0\xcf\x11\xe0"


def sheet_as_csv(stream: BinaryIO, wanted: str | None) -> tuple[str, str]:
    """The name and the cells of the wanted sheet, or else of the only one in use."""
    calamine = import_extra("python_calamine", "excel")
    try:
        _check_size(stream)
        stream.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(stream)
        if wanted is None:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
                and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            ]
        elif not (names := [n for n in book.sheet_names if n.casefold() == wanted.casefold()]):
            raise InputError(unknown("sheet", wanted, book.sheet_names))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheets = [sheet for sheet in sheets if sheet.height]
        if len(sheets) > 1:
            listed = ", ".join(repr(sheet.name) for sheet in sheets)
            raise InputError(f"the workbook has the sheets {listed}; choose one with --sheet")
        if not sheets:
            return "", ""
        rows = sheets[0].to_python(skip_empty_area=False, preserve_errors=True)
    except InputError, MemoryError, KeyboardInterrupt:
        raise
    except BaseException as error:  # from zipfile, zlib and calamine, whose panic is no Exception
        raise InputError(f"the workbook cannot be read: {error}") from None
    text = io.StringIO()
    csv.writer(text).writerows(map(_spelt, row) for row in rows)
    return sheets[0].name, text.getvalue()


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(getattr(value, "value", value))  # an error, such as #DIV/0!, has a value


def _check_size(stream: BinaryIO) -> None:
    if not zipfile.is_zipfile(stream):
        return
    with zipfile.ZipFile(stream) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED:
            raise InputError(f"the workbook unpacks to over {MOST_UNPACKED:,} bytes, the limit")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            letters = enumerate(reversed(corner[1])) if corner else ()
            if corner and sum((c - 64) * 26**k for k, c in letters) * int(corner[2]) > MOST_CELLS:
                raise InputError(
                    f"a sheet reaches to {(corner[1] + corner[2]).decode()}, "
                    f"past the limit of {MOST_CELLS:,} cells"
                )
