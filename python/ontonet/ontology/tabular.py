"""Ontologies in tables and in lists of paths."""

import re

from ontonet.errors import located
from ontonet.io.cells import Table, parse_table
from ontonet.ontology.graph import Id, Ontology, split_path
from ontonet.ontology.nested import with_parents_found

_THING = r"(unique|class|category|concept|term|node)"
_HEADS = {  # each without its spaces and underscores; the earlier pattern wins
    "parent": [
        rf"parent{_THING}?(id|code)",
        rf"parents?{_THING}?(name)?|broader|super(class)?|isa",
    ],
    "id": [rf"(child|{_THING})?(id|code)", r"child(ren)?(name)?|narrower|subclass"],
    "name": [rf"(child|{_THING})?(name|label|title)", rf"{_THING}"],
}
_LEVEL = re.compile(
    r"(level|tier|lvl|l|cat|category)\d+|(sub)*(category|class|group)|coarse|fine|domain|intent"
    r"|(full|category)?path|taxonomy|department|section"
)
_HEADER_ROWS = 10  # titles may push the header down this far


def _fold(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.casefold())


def _column(row: list[str], head: str) -> int | None:
    cells = list(map(_fold, row))
    found = (
        k for words in _HEADS[head] for k, cell in enumerate(cells) if re.fullmatch(words, cell)
    )
    return next(found, None)


def from_text(text: str, source: str) -> Ontology:
    lines = [line for line in text.splitlines() if line.strip(" \t,;") and line[0] != "#"]
    table = parse_table(text, source) if not _are_paths(lines) else _path_table(text, source)
    for top, row in enumerate(table.rows[:_HEADER_ROWS]):
        parent, key, name = (_column(row, head) for head in _HEADS)
        if parent is not None and (key := name if key is None else key) is not None:
            return _from_records(table, top + 1, parent, key, key if name is None else name)
        levels = [k for k, cell in enumerate(row) if _LEVEL.fullmatch(_fold(cell))]
        paths_below = len(levels) == 1 and _are_paths(table.column(levels[0])[top + 1 :])
        if len(levels) > 1 or (paths_below and top == 0):
            return _from_levels(table, top + 1, levels)
    width = len(table.rows[0]) if table.rows else 0
    if width == 2 and not _are_paths(table.column(1)):
        pairs = ((a, b) if a and b else (None, a or b) for a, b in table.rows)
        with located(source):
            return Ontology.from_edges(pairs)
    if width > 2 and table.separator == " ":
        wide = next(k for k, row in enumerate(table.rows) if row[2])
        raise table.fault(wide, "more than two words; put a tab or a comma between the names")
    numbered = (
        width > 1 and all(map(str.isdigit, ids := table.column(0))) and len(set(ids)) == len(ids)
    )
    if numbered and set(table.column(1)) <= {*ids, "", "0"}:
        raise table.fault(0, "the columns need a header, such as id, parent, name")
    return _from_levels(table, 0, list(range(numbered, width)))


def _are_paths(lines: list[str]) -> bool:
    return 4 * sum(">" in line for line in lines) > len(lines)


def _path_table(text: str, source: str) -> Table:
    """Names in paths have commas and spaces, so these separate only under a header."""
    top = text.lstrip().partition("\n")[0]
    headed = any(_LEVEL.fullmatch(_fold(cell)) for cell in re.split("[,;]", top))
    mixed = headed and re.search(r"[,;]\s*\w", top)
    table = parse_table(text, source, "\t;," if mixed else "\t", otherwise="\t")
    if len(table.rows[0] if table.rows else ()) == 1:
        # "17 - Animals > Birds", as Google's product taxonomy is published.
        numbered = all(re.match(r"\d+ - ", row[0]) for row in table.rows)
        for row in table.rows:
            row[0] = (row[0].partition(" - ")[2] if numbered else row[0]).rstrip(",;")
        set_off = (
            table.rows[1:] and table.lines[1] > table.lines[0] + 1 and ">" not in table.rows[0][0]
        )
        if set_off and not any(row[0].startswith(table.rows[0][0]) for row in table.rows[1:]):
            table.pop_header()  # a title
    return table


def _from_records(table: Table, first: int, parent: int, key: int, name: int) -> Ontology:
    parents: dict[Id, list[Id]] = {}
    names: dict[Id, str] = {}
    for index, row in enumerate(table.rows[first:], first):
        if not row[key] and (name != key or not row[parent]):
            raise table.fault(index, "the class has no id")
        if name != key and row[name] and names.setdefault(row[key], row[name]) != row[name]:
            raise table.fault(index, f"the id {row[key]!r} is also that of {names[row[key]]!r}")
        above = [row[parent]] if row[key] and row[parent] else []
        parents.setdefault(row[key] or row[parent], []).extend(above)
    has_entries = names or _fold(table.rows[first - 1][key]) == "id"
    with located(str(table.source)):
        return with_parents_found(parents, names) if has_entries else Ontology(parents)


def _from_levels(table: Table, first: int, columns: list[int]) -> Ontology:
    """Empty cells at the left repeat the row above, as in an outline."""
    paths: list[list[str]] = [[]]
    for index, row in enumerate(table.rows[first:], first):
        cells = split_path(row[columns[0]]) if len(columns) == 1 else [row[k] for k in columns]
        while cells and not cells[-1]:
            cells.pop()
        blank = next((k for k, cell in enumerate(cells) if cell), 0)
        if "" in cells[blank:] or blank > len(paths[-1]):
            raise table.fault(index, "a level is empty, above one that is not")
        paths.append(paths[-1][:blank] + cells[blank:])
    with located(str(table.source)):
        return Ontology.from_paths(paths)
