"""What the top of a table shows: its separator, its titles, and whether it has a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from ontonet.io.cells import MISSING, is_number, tidy

type Row = list[str]
type Knows = Callable[[Row], bool | None]  # are these a reader's column names? None: perhaps

SEPARATORS = "\t;|, "
SAMPLE = 200  # rows
SOME = 20  # cells, where a wide table would make all of them slow
MOST_TITLES = 30  # rows
INDEX = re.compile(r"id|index|#|unnamed: \d+(\.\d+)?|__index_level_\d+__|", re.IGNORECASE)
_COMMENT = re.compile(r"[#%](\s|$|[#%])|sep=.?$")
_MARKDOWN = re.compile(r"```\w*|-{3,}|:-+:?|-+:")


def split_rows(text: str, separator: str, *, strict: bool = True) -> Iterator[tuple[int, Row]]:
    """The number of lines up to each row's end, and its cells without the empty ones at the end.

    A `csv.Error` carries the number of lines before the bad row as its last argument.
    """
    text = tidy(text).replace("\t", " ") if separator == " " else tidy(text)
    lines = io.StringIO(text, newline=None)
    reader, end = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 0
    try:
        for cells in reader:
            row = list(map(str.strip, cells))
            while row and not row[-1]:
                row.pop()
            yield (end := reader.line_num), row
    except csv.Error as error:
        raise csv.Error(str(error), end) from None


def sample_rows(text: str, separator: str) -> list[tuple[int, Row]]:
    """The first rows, with comments as empty ones. Faults are left for the full reading."""
    rows, filled = [], 0
    with suppress(csv.Error):
        for end, row in split_rows(text, separator, strict=False):
            rows.append((end, [] if is_comment(row, separator) else row))
            if (filled := filled + bool(rows[-1][1])) == SAMPLE:
                break
    return rows


def is_comment(row: Row, separator: str) -> bool:
    numbering = row[:1] == ["#"] and separator != " " and len(row) > 1  # a header
    return bool(row and not numbering and _COMMENT.match(row[0])) or is_markdown(row)


def is_markdown(row: Row) -> bool:
    """A code fence, or the line under a header."""
    return bool(row) and row[-1][0] in "`:-" and all(map(_MARKDOWN.fullmatch, filter(None, row)))


def find_separator(text: str, choices: str) -> str:
    """The one that cuts most rows to one width. Names have spaces, so those come last."""
    if told := re.match(r'\ufeff?"?sep=(.)"?[\r\n]', text):
        return told[1]
    even, shares, samples = {}, {}, {}
    for separator in filter(text.__contains__, choices):
        rows = samples[separator] = [row for _, row in sample_rows(text, separator) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        shares[separator] = widths.total() / max(len(rows), 1)
        even[separator] = max(widths.values(), default=0)
    fitting = [s for s in shares if shares[s] > 0.5] or [s for s in shares if shares[s] == 0.5]
    if not fitting:  # a short table may have more titles than rows
        fitting = [s for s in shares if s != " " and even[s] > 1 and len(samples[s][-1]) > 1]
    if fitting[-2:] == [",", " "] and all(map(_has_decimal_commas, samples[" "][-5:])):
        fitting.remove(",")
    if "\t" in fitting or not fitting:
        return "\t" if fitting or "," not in choices else ","
    return max(fitting, key=lambda separator: (separator != " ", even[separator]))


def _has_decimal_commas(words: Row) -> bool:
    """As in "a b 1,5"."""
    return len(words) > 2 and all(is_number(w) and w[-1] != "," for w in words if "," in w)


def count_titles(rows: Sequence[Row], knows: Knows, separator: str, *, ragged: bool) -> int:
    """How many rows lie above the table. In a `ragged` table, a short row may be data."""
    places = [k for k, row in enumerate(rows) if row]
    if not places:
        return len(rows)
    filled = {k: len(rows[k]) - rows[k].count("") for k in places}
    widths = Counter(filled[k] for k in places[-max(len(places) // 2, 2) :])
    usual = max(widths, key=lambda width: (widths[width], width))
    top, widest = places[0], max(len(rows[k]) for k in places[len(places) // 2 :])
    for k in places[1:MOST_TITLES]:
        above = [j for j in places if j < k]
        if any(is_number(rows[j][0]) and filled[j] > 1 for j in above):
            break
        set_off = not rows[k - 1]
        if knows(rows[k]) and len(rows[k]) >= usual and k != places[-1]:
            if all(filled[j] < filled[k] and not knows(rows[j]) for j in above):
                return k
            if set_off and not any(knows(rows[j]) and len(rows[j]) == len(rows[k]) for j in above):
                return k
    for k, below in pairwise(places[:MOST_TITLES]):
        row = rows[k]
        if ragged:  # a root may stand alone, and have its children beside or under it
            alone = any(filled[j] == 1 for j in places if j > below) and rows[k + 1]
            title = filled[k] == 1 and widest > 1 and not alone and len(row) == 1
            title = title and (not rows[k + 1] or bool(rows[below][0] and " " in row[0]))
        else:
            title = filled[k] == 1 and (
                len(row) < usual or (k + 1 < below and len(rows[below]) > 1)
            )
            title |= len(row) < usual - 1 or (len(row) < usual and not all(rows[k : k + 4]))
            title &= not is_number(row[0]) and not knows(row)
        sentence = separator == " " and filled[k] > usual > 1 and not is_number(row[-1])
        if not (title or sentence or (row[0].endswith(":") and filled[k] <= 2)):
            break
        top = below
    return top


def has_header(
    top: Row, below: Sequence[Row], known: bool | None, recurs: Callable[[str], bool]
) -> bool | None:
    """Whether the first row names the columns, or None if it has two readings.

    Names that the reader knows speak for a header, and so does a word above a column of numbers.
    A word that comes again below, as a class or a node does, speaks against one.
    """
    numbers = [k for k, cell in enumerate(top) if is_number(cell)]
    words = [k for k, cell in enumerate(top) if cell and not is_number(cell)]
    names = [top[k] for k in numbers]
    numbers, words = ([*places[:SOME], *places[SOME:][-SOME:]] for places in (numbers, words))
    columns = {
        k: [row[k] for row in below if k < len(row) and row[k].lower() not in MISSING]
        for k in numbers + words
    }
    over_numbers = {k for k in words if columns[k] and all(map(is_number, columns[k][:SOME]))}
    over_numbers -= {k for k in words if top[k].lower() in MISSING}
    again = any(recurs(top[k]) for k in words if k not in over_numbers)
    if not below or top in below:
        return bool(known) or (bool(over_numbers) and not numbers)
    if known:
        return None if again and not over_numbers else True
    if over_numbers:
        return None if again or (numbers and len(words) < 2) else True
    if again or (known is False and 1 < len(top) < max(map(len, below)) and not numbers):
        return False

    unlike = [k for k in columns if columns[k] and not _resembles(top[k], columns[k])]
    if counts_from_zero(names) and numbers[0] in unlike:
        return True
    if known is None:
        return None
    if len(set(names)) < len(names) or 0 < len(numbers) < len(words):
        return False
    if not words:  # wavelengths or years, perhaps
        rising = all(map(str.isdecimal, names)) and names == sorted(names, key=float)
        return None if rising and len(unlike) == len(numbers) > 2 else False
    if not numbers and not unlike and all(len(top[k]) > 1 for k in words):
        return False
    others = [cell for k in words for cell in columns[k]]
    repeats = len(set(others)) < len(others)
    return None if repeats or _is_series(names) or set(unlike) & set(numbers or words) else False


def counts_from_zero(cells: Sequence[str]) -> bool:
    """As pandas numbers the rows and the columns that have no names."""
    return len(cells) > 1 and all(cell == str(k) for k, cell in enumerate(cells))


def _is_series(cells: Sequence[str]) -> bool:
    """As in 1, 2, 3, or 2020, 2021."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and (len(cells) > 2 or len(cells[0]) > 2)


def _resembles(cell: str, column: Sequence[str]) -> bool:
    """Is it spelt like some cell of the column: n12 like n7, and 0.5 like 2.25?"""

    def shape(text: str) -> object:
        if is_number(text):
            return "." in text or "," in text
        return re.sub(r"\d+", "0", text) if len(text) > 1 else "letter"

    def digits(text: str) -> int:
        return len(re.split("[.,]", text.lstrip("+-"))[0])

    if is_number(cell):
        return any(shape(x) == shape(cell) and abs(digits(x) - digits(cell)) < 2 for x in column)
    hashes = len(cell) > 15 and all(len(other) == len(cell) for other in column)
    return hashes or shape(cell) in map(shape, column)
