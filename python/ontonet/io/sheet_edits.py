"""Changes cells of an .xlsx workbook in its XML, so that all else in the file stays as it is.

A library that loads a workbook and saves it again drops what it does not know, such as shapes.
"""

import datetime
import posixpath
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel
from openpyxl.worksheet.cell_range import CellRange

from ontonet.errors import InputError
from ontonet.io.formulas import Place, affected

BOOK, LINKS, TYPES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "[Content_Types].xml"
CHAIN = "xl/calcChain.xml"  # the order of the formulas, which a spreadsheet makes again
_BEFORE_CALCULATION = "sheets", "functionGroups", "externalReferences", "definedNames"

type Element = etree._Element
type Cell = tuple[int, int]  # row, column


def _coordinate(row: int, column: int) -> str:
    return f"{get_column_letter(column)}{row}"


def _child(parent: Element, name: str, text: str | None = None, **attributes: str) -> Element:
    child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
    child.text = text
    return child


class Sheet:
    """Rows and columns count from 1."""

    def __init__(self, root: Element, epoch: datetime.datetime) -> None:
        self.root, self.epoch = root, epoch
        self._rows: dict[int, Element] = {}
        self.cells = dict(self._numbered())
        self.changed: set[Cell] = set()
        self.formulas: dict[Cell, str] = {}
        merged = root.iterfind("{*}mergeCells/{*}mergeCell")
        self._merged = [CellRange(block.get("ref")) for block in merged]
        self._spilt: set[Cell] = set()  # the cells of formulas that fill several
        shared: dict[str | None, Translator] = {}  # a formula that was filled down is written once
        for place, formula in self._formulas():
            text, kind = f"={formula.text or '?'}", formula.get("t")
            if kind == "shared" and formula.text:
                shared[formula.get("si")] = Translator(text, _coordinate(*place))
            elif kind == "shared":
                text = shared[formula.get("si")].translate_formula(_coordinate(*place))
            elif ":" in formula.get("ref", ""):
                block = CellRange(formula.get("ref"))
                if block.size["rows"] * block.size["columns"] > len(self.cells):
                    raise ValueError(f"the formula in {block} has no values")
                self._spilt.update(cells := self.cells.keys() & block.cells)
                self.formulas |= dict.fromkeys(cells, text)
            self.formulas[place] = text

    def _numbered(self) -> Iterator[tuple[Cell, Element]]:
        """A row or a cell with no number follows the one before."""
        line = 0
        for row in self.root.iterfind("{*}sheetData/{*}row"):
            line, column = int(row.get("r", line + 1)), 0
            self._rows[line] = row
            for cell in row.iterfind("{*}c"):
                column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column + 1
                yield (line, column), cell

    def _formulas(self) -> Iterator[tuple[Cell, Element]]:
        found = ((place, cell.find("{*}f")) for place, cell in self.cells.items())
        return ((place, formula) for place, formula in found if formula is not None)

    def holds_text(self, row: int, column: int) -> bool:
        cell = self.cells.get((row, column))
        return cell is not None and cell.get("t") in ("s", "inlineStr")

    def freeze(self, row: int, column: int) -> None:
        """A formula gives way to its value."""
        if self.formulas.pop((row, column), None) is None:
            return
        if (row, column) in self._spilt:
            raise InputError(f"{_coordinate(row, column)} is in an array formula, and must change")
        formula = (cell := self.cells[row, column]).findall("{*}f")[0]
        etree.strip_elements(cell, "{*}f")
        etree.strip_attributes(cell, "cm")  # the mark of a formula that may spill
        if formula.get("t") == "shared" and formula.text:  # the others need their own now
            for place, other in self._formulas():
                if other.get("si") == formula.get("si"):
                    other.attrib.clear()
                    other.text = self.formulas[place][1:]

    def put(self, row: int, column: int, value: Any) -> None:
        for block in self._merged:
            inside = (
                block.min_row <= row <= block.max_row and block.min_col <= column <= block.max_col
            )
            if inside and (row, column) != (block.min_row, block.min_col):
                raise InputError(f"{_coordinate(row, column)} is merged, and must change")
        self.freeze(row, column)
        cell = self._cell(row, column)
        del cell[:]
        etree.strip_attributes(cell, "t", "vm")
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            _child(_child(cell, "is"), "t", value)
        elif isinstance(value, bool):
            cell.set("t", "b")
            _child(cell, "v", str(int(value)))
        else:
            timed = isinstance(value, datetime.date | datetime.timedelta)
            _child(cell, "v", repr(float(to_excel(value, self.epoch) if timed else value)))
        self.changed.add((row, column))

    def _cell(self, row: int, column: int) -> Element:
        """One that was empty gets the format of its column, without which a date is a number."""
        if (cell := self.cells.get((row, column))) is None:
            if (parent := self._rows.get(row)) is None:
                raise InputError(f"the sheet has no row {row}, though it has cells there")
            before = [k for k in range(column) if (row, k) in self.cells]
            cell = self.cells[row, column] = _child(parent, "c", r=_coordinate(row, column))
            parent.insert(len(before), cell)
        if not len(cell) and cell.get("s") is None:
            near = (self.cells.get((row + k * way, column)) for k in range(100) for way in (1, -1))
            numbers = (c for c in near if c is not None and len(c) and c.get("t", "n") == "n")
            cell.set("s", next((other.get("s", "0") for other in numbers), "0"))
        return cell


class Workbook:
    def __init__(self, stream: BinaryIO) -> None:
        self._archive = zipfile.ZipFile(stream)
        self._parts: dict[str, Element] = {}
        self.has_macros = any("macroEnabled" in p.get("ContentType", "") for p in self._part(TYPES))
        settings = self._part(BOOK).find("{*}workbookPr")
        mac = settings is not None and settings.get("date1904") in ("1", "true")
        links = {link.get("Id"): link.get("Target", "") for link in self._part(LINKS)}
        self.sheets = {
            sheet.get("name", ""): Sheet(
                self._part(posixpath.join("/xl", links[value])[1:]),
                MAC_EPOCH if mac else WINDOWS_EPOCH,
            )
            for sheet in self._part(BOOK).iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }

    def _part(self, name: str) -> Element:
        if name not in self._parts:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            self._parts[name] = etree.fromstring(self._archive.read(name), parser)
        return self._parts[name]

    def save(self, stream: BinaryIO) -> None:
        changed = [(name, *cell) for name, sheet in self.sheets.items() for cell in sheet.changed]
        rewritten = self._outdate(changed) if changed else {}
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in self._archive.namelist():
                if name in rewritten:
                    tree = etree.tostring(rewritten[name], encoding="UTF-8", standalone=True)
                    archive.writestr(name, tree)
                elif not (changed and name == CHAIN):
                    with self._archive.open(name) as old, archive.open(name, "w") as new:
                        shutil.copyfileobj(old, new)

    def _outdate(self, changed: list[Place]) -> Mapping[str, Element]:
        """Drops the values that the changes have made wrong. Returns the parts to write."""
        book, sheets = self._part(BOOK), self.sheets
        formulas = {
            (name, *cell): text for name in sheets for cell, text in sheets[name].formulas.items()
        }
        for name, row, column in affected(formulas, changed):
            etree.strip_elements(cell := sheets[name].cells[row, column], "{*}v")
            cell.attrib.pop("t", "")
        if (calculation := book.find("{*}calcPr")) is None:
            earlier = [part for part in book if etree.QName(part).localname in _BEFORE_CALCULATION]
            earlier[-1].addnext(calculation := _child(book, "calcPr"))
        calculation.set("fullCalcOnLoad", "1")
        for root, key in (self._part(TYPES), "PartName"), (self._part(LINKS), "Target"):
            root[:] = [entry for entry in root if not entry.get(key, "").endswith("calcChain.xml")]
        return self._parts
