"""Ontologies in tables: entries, pairs, levels or paths."""

import copy
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ontonet.errors import InputError, located
from ontonet.io.cells import MISSING, fold, is_number
from ontonet.io.layout import INDEX, Row
from ontonet.io.tables import Kind, Options, Table, few
from ontonet.ontology import headers
from ontonet.ontology.graph import Id, Ontology, split_path
from ontonet.ontology.links import NO_PARENT, from_entries, from_pairs

_NAME_THEM = "name the columns in a header, or with `ontonet ontology --columns` (columns=)"
_KIND = Kind(
    headers.are_known,
    ragged=True,
    header_advice="give the file a header such as parent,child, "
    "or say which with `ontonet ontology --header` or `--no-header` (header=)",
)


@dataclass
class _Rows:
    """A whole table without its empty rows and columns."""

    source: str
    names: Row
    rows: list[Row]
    lines: list[int]

    def column(self, place: int) -> Row:
        return [row[place] for row in self.rows]

    def fault(self, row: int, message: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {message}")


def are_paths(lines: Sequence[str]) -> bool:
    return 4 * sum(">" in line for line in lines) > len(lines)


def is_header(line: str) -> bool:
    """Whether a line of text has names of columns that we know."""
    row = re.split("[\t,;|]", line)
    return len(row) > 1 and bool(headers.are_known(row) or headers.level_columns(row))


def from_table(
    data: bytes, source: str, options: Options, columns: Sequence[str]
) -> tuple[Ontology, str]:
    """The ontology, and what was taken as what. `columns` stands in for a header."""
    stream = io.BytesIO(data)
    table = Table(stream, source, _KIND, copy.replace(options, header=True))
    top, levels = table.names, headers.level_columns(table.names)
    paths = [k for k in range(len(top)) if are_paths(["".join(r[k : k + 1]) for r in table.sample])]
    lone = len(top) == 1 and 2 * sum(len(row) > 1 for row in table.sample) <= len(table.sample)
    if options.header is None and (lone or paths):
        headed = bool(levels or headers.are_known(top)) or fold(top[0]) in ("name", "label", "id")
        options = copy.replace(options, header=headed and not are_paths(top))
    if not options.header:
        table = Table(stream, source, _KIND, options)
    found = _whole(table, columns)
    ontology, form = _from_rows(found, bool(table.header or columns), table.dialect.separator)
    return ontology, f"a table, {table.summary()}; {form}"


def _whole(table: Table, columns: Sequence[str]) -> _Rows:
    rows, lines = list[Row](), list[int]()
    for block in table.blocks():
        for place, row in enumerate(block.rows):
            if any(row) and row != table.header:  # joined files repeat their header
                rows.append(row)
                lines.append(block.line(place))
    width = max(map(len, rows), default=0)
    header_line = table.dialect.head.rstrip("\r\n").rpartition("\n")[2]
    if table.header and width > max(
        len(table.header), header_line.count(table.dialect.separator) + 1
    ):
        wide = next(k for k, row in enumerate(rows) if len(row) > len(table.header))
        raise table.fault(
            lines[wide], f"{len(rows[wide])} cells, under a row of {len(table.names)}"
        )
    names = (
        [*table.header, *[""] * width]
        if table.header
        else [f"column {k + 1}" for k in range(width)]
    )
    for row in rows:
        row += [""] * (width - len(row))
    used = [k for k in range(width) if (table.header and names[k]) or any(row[k] for row in rows)]
    rows = [[row[k] for k in used] for row in rows] if len(used) < width else rows
    names = [names[k] for k in used]
    if columns and len(columns) != len(names):
        raise InputError(f"{table.source}: {len(columns)} names for {len(names)} columns")
    return _Rows(table.source, list(columns) or names, rows, lines)


def _from_rows(table: _Rows, headed: bool, separator: str) -> tuple[Ontology, str]:
    names = table.names
    if not table.rows:
        return Ontology({}), "no rows"
    if headed and (roles := headers.entry_roles(names)):
        parts = zip(("class", "name", "parent", "children"), roles, strict=True)
        form = ", ".join(
            f"{role} in {names[k]!r}"
            for role, k in parts
            if k is not None and (role, k) != ("name", roles.key)
        )
        return _from_entries(table, roles), form
    levels = headers.level_columns(names) if headed else []
    paths = [k for k in levels or range(len(names)) if are_paths(table.column(k))]
    if len(paths) == 1 and (len(levels) < 2 or not headers.rank_columns(names)):
        if not headed and not all(map(is_number, (r[0] for r in table.rows))) and len(names) > 1:
            raise table.fault(0, f"paths stand beside other cells; {_NAME_THEM}")
        levels = paths
    elif len(levels) < 2:
        levels = [k for k, name in enumerate(names) if not (headed and INDEX.fullmatch(name))]
        if separator == " ":
            _check_words(table)
        if len(names) == 2 == len(levels):
            return _from_pairs(table, headed), f"parents in {names[0]!r}, children in {names[1]!r}"
        levels = _unnamed_levels(table, levels, headed)
    elif not headers.rank_columns(names):
        _check_order(table, levels)
    form = f"levels in {few([names[k] for k in levels])}"
    if others := [name for k, name in enumerate(names) if k not in levels]:
        form += f"; left out: {few(others)}"
    return _from_levels(table, levels), form


def _is_numeric(cells: Iterable[str]) -> bool:
    return all(map(is_number, filter(None, cells)))


def _check_words(table: _Rows) -> None:
    """Spaces separate only where each line is a pair, or a root."""
    advice = "put a tab or a comma between the names"
    if len(table.names) > 2:
        if wide := [k for k, row in enumerate(table.rows) if any(row[2:])]:
            raise table.fault(wide[0], f"more than two words; {advice}")
        raise InputError(f"{table.source}: the header has more than two words; {advice}")
    words = [cell for row in table.rows for cell in row if cell]
    if "" in table.column(-1) and len(set(words)) == len(words):
        raise table.fault(0, f"the lines may be pairs or names of two words; {advice}")


def _from_pairs(table: _Rows, headed: bool) -> Ontology:
    firsts, seconds = table.column(0), table.column(1)
    if headed and headers.with_role("id", table.names[:1]) == 0:
        raise table.fault(0, f"no column of {few(table.names)} holds parents; {_NAME_THEM}")
    codes = len(set(firsts)) == len(firsts) > 1 and all(re.search(r"\d", cell) for cell in firsts)
    if codes and set(firsts).isdisjoint(seconds) and not all(re.search(r"\d", s) for s in seconds):
        raise table.fault(0, f"the rows may be codes with their names, or pairs; {_NAME_THEM}")
    if firsts[0] and not any(a and b for a, b in table.rows):  # each name in a row of its own
        return _from_levels(table, [0, 1])
    if _is_numeric(firsts) != _is_numeric(seconds) and (headed or _is_numeric(firsts)):
        raise table.fault(0, f"numbers beside names may be codes, depths or classes; {_NAME_THEM}")
    if not all(firsts) and firsts[0] and not {b for a, b in table.rows if not a} & set(firsts):
        raise table.fault(
            firsts.index(""), f"the empty cell may mean a root, or the name above it; {_NAME_THEM}"
        )
    pairs = [(a, b) if a and b else (None, a or b) for a, b in table.rows]
    with located(table.source):
        return from_pairs(pairs, f"{_NAME_THEM}: child,parent or parent,child")


def _unnamed_levels(table: _Rows, columns: list[int], headed: bool) -> list[int]:
    """Columns that no header explains are levels only if they look it, after any row numbers."""
    first = table.column(columns[0]) if columns else []
    if len(columns) > 1 and all(map(str.isdigit, first)) and len(set(first)) == len(first):
        if any(set(table.column(k)) <= {*first, "", *NO_PARENT} for k in columns[1:]):
            raise table.fault(0, "the columns need a header, such as id, parent, name")
        columns = columns[1:]
    if len(columns) < 2 and len(table.names) > 1:
        raise table.fault(0, f"no column of {few(table.names)} holds parents; {_NAME_THEM}")
    if len(columns) == 1:
        odd = (
            k for k, name in enumerate(first) if not re.fullmatch(r"\w[\w'\u2019&+ -]{0,60}", name)
        )
        if not are_paths(first) and (row := next(odd, None)) is not None:
            raise table.fault(
                row,
                f"{first[row][:60]!r} is in no form that we know, and no line has a parent; "
                "write paths as A > B > C",
            )
        return columns
    for upper, lower in pairwise(columns):
        above, below = set(table.column(upper)) - {""}, set(table.column(lower)) - {""}
        linked = set(table.column(columns[0])) & below - {""}
        weights = bool(below) and _is_numeric(below) != _is_numeric(above)
        relation = any(fold(cell) in ("isa", "subclassof", "partof", "broader") for cell in below)
        if weights or relation or any(len(cell.split()) > 12 for cell in below):
            raise table.fault(
                0,
                f"{few([table.names[upper], table.names[lower]])} are hardly levels; {_NAME_THEM}",
            )
        if any(row[lower] in linked and row[lower] != row[columns[0]] for row in table.rows):
            raise table.fault(0, f"the rows may be paths, or links with more cells; {_NAME_THEM}")
    _check_order(table, columns)
    return columns


def _check_order(table: _Rows, columns: list[int]) -> None:
    """Refuse levels that make a tree when read from the right, and only chains from the left."""
    rows = {tuple(row[k] for k in columns) for row in table.rows if all(row[k] for k in columns)}
    tops, ends = {row[0] for row in rows}, {row[-1] for row in rows}
    numbered = all(re.search(r"\d|level", fold(table.names[k])) for k in columns)
    numbered &= not table.names[columns[0]].startswith("column ")
    if len(rows) == len(table.rows) and len(ends) < len(tops) == len(rows) and not numbered:
        raise table.fault(
            0, f"the levels may run from the bottom up; {_NAME_THEM}: level 3,level 2,level 1"
        )


def _from_entries(table: _Rows, roles: headers.Roles) -> Ontology:
    key, name, parent, children = roles
    parents: dict[Id, list[Id]] = {}
    names: dict[Id, str] = {}
    known, below = {*table.column(key), *table.column(name)}, list[tuple[Id, Id]]()

    def listed(row: Row, column: int | None) -> list[Id]:
        """A cell may list several classes: a|b, a; b, or ['a', 'b']."""
        if column is None or not (cell := row[column]):
            return []
        if cell in known:
            return [cell]
        parts = [
            p.strip("'\" ") for p in re.split("[|;,]", re.sub(r"^[\[{](.*)[\]}]$", r"\1", cell))
        ]
        plural = fold(table.names[column]).endswith(("s", "children"))
        for pieces in parts, cell.split():
            if known.issuperset(filter(None, pieces)):
                return list(filter(None, pieces))
        return list(filter(None, parts)) if plural else [cell]

    for index, row in enumerate(table.rows):
        above = listed(row, parent)
        if not row[key] and (name != key or len(above) != 1):
            raise table.fault(index, "the class has no id")
        if name != key and row[name] and names.setdefault(row[key], row[name]) != row[name]:
            raise table.fault(index, f"the id {row[key]!r} is also that of {names[row[key]]!r}")
        parents.setdefault(row[key] or above[0], []).extend(above if row[key] else [])
        below += [(row[key], child) for child in listed(row, children)]
    if name != key and parent is not None:  # parent_name, for parents with no row of their own
        for k in (k for k, word in enumerate(table.names) if fold(word) == "parentname"):
            for row in (row for row in table.rows if row[k] and row[parent] not in known):
                if row[parent].lower() not in ("", *NO_PARENT) and k != parent:
                    parents.setdefault(row[parent], [])
                    names[row[parent]] = row[k]
    with located(table.source):
        word = fold(table.names[key])
        zero = parent is not None and "0" in table.column(parent) and not word.endswith("id")
        if names or below or not (zero or re.match("child|narrower|sub", word)):
            return from_entries(parents, names, children=below)
        # Rows of links: a parent needs no row of its own, and may be called NA or 0.
        unset = {"null", "none", "nan", "-"} - set(map(str.lower, known))
        return Ontology(
            {
                child: [p for p in above if p != child and str(p).lower() not in unset]
                for child, above in parents.items()
            }
        )


def _from_levels(table: _Rows, columns: list[int]) -> Ontology:
    """Empty cells at the left repeat the row above, as in an outline. A rank may be left out."""
    paths: list[Row] = [[]]
    ranks = bool(headers.rank_columns(table.names))
    above: Row = []
    for index, row in enumerate(table.rows):
        cells = split_path(row[columns[0]]) if len(columns) == 1 else [row[k] for k in columns]
        while cells and not cells[-1]:
            cells.pop()
        blank = next((k for k, cell in enumerate(cells) if cell), 0)
        if not ranks and ("" in cells[blank:] or blank > len(above)):
            raise table.fault(index, "a level is empty, above one that is not")
        above = [*above, *[""] * blank][:blank] + cells[blank:]
        paths.append([cell for cell in above if cell.lower() not in MISSING] if ranks else above)
    with located(table.source):
        return Ontology.from_paths(paths)
