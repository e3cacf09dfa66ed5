"""Which formulas of a workbook a change to some cells may reach."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError
from openpyxl.utils import range_boundaries

type Place = tuple[str, int, int]  # sheet, row, column

MOST_PASSES = 20  # over the formulas; those that lead further upwards all count as reached
LAST = 1 << 30
_ROVING = ("INDIRECT(", "OFFSET(", "ANCHORARRAY(")  # they read cells that they do not name


class _Area(NamedTuple):
    sheet: str
    rows: range
    columns: range


def _areas(formula: str, own_sheet: str) -> list[_Area] | None:
    """What it reads; or None if that is not plain, as with a name or a table."""
    areas = []
    try:
        for token in Tokenizer(formula).items:
            roving = ":" in token.value or token.value.upper().endswith(_ROVING)
            if token.type == Token.FUNC and roving:
                return None
            if token.subtype == Token.RANGE:
                sheet, _, cells = token.value.rpartition("!")
                left, top, right, bottom = range_boundaries(cells)
                if ":" in sheet or not (":" in cells or (left and top)):
                    return None
                sheet = sheet.strip("'").replace("''", "'") or own_sheet
                rows, columns = (
                    range(top or 1, (bottom or LAST) + 1),
                    range(left or 1, (right or LAST) + 1),
                )
                areas.append(_Area(sheet.casefold(), rows, columns))
    except TokenizerError, ValueError, IndexError:
        return None
    return areas


def affected(formulas: Mapping[Place, str], changed: Iterable[Place]) -> list[Place]:
    """The formulas that read a changed cell, directly or through others; or that may."""
    reached: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))

    def reach(sheet: str, row: int, column: int) -> None:
        insort(reached[sheet.casefold()][column], row)

    def is_reached(area: _Area) -> bool:
        return any(
            bisect_left(rows, area.rows.start) < bisect_left(rows, area.rows.stop)
            for column, rows in reached[area.sheet].items()
            if column in area.columns
        )

    for place in sorted(changed):
        reach(*place)
    waiting = {place: _areas(formula, place[0]) for place, formula in formulas.items()}
    for _ in range(MOST_PASSES):
        before = len(waiting)
        for place, areas in list(waiting.items()):
            if areas is None or any(map(is_reached, areas)):
                reach(*place)
                del waiting[place]
        if len(waiting) == before:
            return [place for place in formulas if place not in waiting]
    return list(formulas)
