"""Graphs in files: tables of edges, and the edge lists that NetworkX writes."""

import ast
import copy
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.errors import InputError, located
from ontonet.io.cells import fold, is_number, spelt_twice
from ontonet.io.layout import INDEX, Row
from ontonet.io.tables import Kind, Options, Table, few, find_column
from ontonet.io.text import decode
from ontonet.io.workbooks import is_workbook
from ontonet.logos.curvature import HEAVIEST, LIGHTEST

_PAIRS = [  # the words by which the names of the two ends differ; the earlier pair wins
    ("source", "target"), ("source", "destination"), ("source", "dest"), ("src", "dst"),
    ("src", "dest"), ("src", "tgt"), ("from", "to"), ("parent", "child"), ("head", "tail"),
    ("start", "end"), ("origin", "destination"), ("origin", "dest"), ("sender", "receiver"),
]  # fmt: skip
_NUMBERED = [("1", "2"), ("a", "b"), ("u", "v"), ("i", "j")]
_WEIGHT = re.compile("(edge)?weights?|w|value")
_STRENGTH = re.compile(".*(weight|strength|score|count|similarity|cost|capacity|distance|length)")
_OTHER_FORMS = {
    "Matrix Market": r"%%MatrixMarket",
    "Pajek": r"(?i)\*(vertices|network)\b",
    "GML or DOT": r"(strict )?(di)?graph\b[^\n,;]*[\[{]\s*\n",
    "XML": r"<(\?xml|graphml|gexf)",
    "JSON": r'\{\s*"|\[\s*[\[{]',
    "an adjacency list": r"#.*\n# GMT ",
}
_ATTRIBUTES = re.compile(r"(.*?)([ \t,;|])(\{(?:\}|['\"\d].*\}))\s*")
_ONLY_WEIGHT = re.compile(r"\{'weight': ([\d.e+-]+)\}")
_TUPLE = re.compile(r"\((?:[^()]|\([^()]*\))*\)")


class Edges(NamedTuple):
    ends: NDArray[np.int64]  # places among the nodes
    weights: Floats | None
    nodes: list[str]
    summary: str  # what was taken as what


def read_edges(
    data: bytes,
    source: str,
    options: Options | None = None,
    ends: Sequence[str] = (),
    weight: str | bool = True,
) -> Edges:
    """Two nodes and perhaps a weight: in that order, or in any under a header that names them.

    `ends` and `weight` may name the columns. A `weight` of False leaves the weights out.
    """
    options, stream = options or Options(), io.BytesIO(data)
    if not is_workbook(stream):
        text = decode(data, source)
        for form, sign in _OTHER_FORMS.items():
            if re.match(sign, text[:4096].lstrip()):
                raise InputError(f"{source}: this is {form}; save the graph as an edge list")
        if found := _from_networkx(text, source, weight):
            text, separator, weight = found
            stream, options = io.BytesIO(text.encode()), Options(False, separator, ".")
        del text

    def knows(row: Row) -> bool:
        return set(map(fold, ends)) <= set(map(fold, row)) if ends else bool(_ends(row, _PAIRS))

    table = _open(stream, source, Kind(knows), options)
    if not table.names:
        return Edges(np.zeros((0, 2), np.int64), None, [], f"{source}: no edges")
    with located(f"{source}, line {table.top_line}"):
        nodes, weights = _columns(table, ends, weight)
    places = defaultdict[str, int](count().__next__)
    found_ends, values = [np.zeros(0, np.int64)], [np.zeros(0)]
    for block in table.blocks():
        numbers, words = block.read(weights, nodes)
        named = words.astype(bool).T
        filled = named.any(axis=0) | ~np.isnan(numbers).all(axis=1)
        if (lacking := filled & ~named.all(axis=0)).any():
            raise block.fault(int(lacking.argmax()), "an edge needs two nodes")
        if (odd := filled & ~((numbers >= LIGHTEST) & (numbers <= HEAVIEST)).all(axis=1)).any():
            wanted = f"but a weight must be positive, from {LIGHTEST:g} to {HEAVIEST:g}"
            raise block.cell_fault(int(odd.argmax()), weights[0], wanted)
        found_ends.append(np.fromiter(map(places.__getitem__, words[filled].flat), np.int64))
        values.append(numbers[filled].ravel())
    pairs = np.concatenate(found_ends).reshape(-1, 2)
    summary = (
        f"{source}: {len(pairs):,} edges, {table.summary()}; "
        f"nodes in {few([table.names[k] for k in nodes])}; "
        + (f"weights in {table.names[weights[0]]!r}" if weights else "no weights")
    )
    if twice := spelt_twice(places):
        summary += f"\nWarning: {twice} are two nodes"
    return Edges(pairs, np.concatenate(values) if weights else None, list(places), summary)


def _open(stream: io.BytesIO, source: str, kind: Kind, options: Options) -> Table:
    """protein1 and protein2 are names of columns, unless the nodes are called so too."""
    if options.header is not None:
        return Table(stream, source, kind, options)
    table = Table(stream, source, kind, copy.replace(options, header=True))
    if table.sample and (ends := _ends(table.names, _NUMBERED)):
        stem = fold(table.names[ends[0]])[:-1]
        nodes = {fold(cell) for row in table.sample for cell in row}
        letters = not stem and fold(table.names[ends[0]]) not in "ui"
        if not letters and not any(n.startswith(stem) if stem else n in "uvij" for n in nodes if n):
            return table
    return Table(stream, source, kind, options)


def _ends(names: Row, pairs: Sequence[tuple[str, str]]) -> list[int]:
    """Two columns such as from and to, source_id and target_id, or geneA and geneB."""
    places = {fold(name): k for k, name in enumerate(names)}
    for first, second in pairs:
        if first in places and second in places:
            return [places[first], places[second]]
    for first, second in pairs:
        for word, place in places.items():
            twins = [word.removesuffix(first) + second] if word.endswith(first) else []
            if len(first) > 1 and word.startswith(first):
                twins.append(second + word.removeprefix(first))
            for twin in filter(places.__contains__, twins):
                return [place, places[twin]]
    return []


def _columns(table: Table, ends: Sequence[str], weight: str | bool) -> tuple[list[int], list[int]]:
    names, columns = table.names, table.columns
    if table.header and len(columns) > 2:
        columns = [k for k in columns if not INDEX.fullmatch(names[k])]
    nodes = [find_column(name, names) for name in ends]
    if table.header and not nodes:
        nodes = _ends(names, _PAIRS + _NUMBERED)
    named = [k for k in columns if table.header and _WEIGHT.fullmatch(fold(names[k]))]
    if not nodes and len(columns) > 3:
        raise InputError(
            f"{len(columns)} columns need a header with source, target and weight, "
            "or the options --ends and --weight"
        )
    nodes = nodes or [k for k in columns if k not in named[:1]][:2]
    if len(nodes) < 2:
        raise InputError("an edge needs two nodes")
    others = [k for k in columns if k not in nodes]
    if isinstance(weight, str):
        return nodes, [find_column(weight, names)]
    if not weight or (not table.header and len(others) < 2):
        return nodes, others * weight
    if named := sorted(set(named) - set(nodes), key=lambda k: ("weight" not in fold(names[k]), k)):
        return nodes, named[:1]
    numeric = [k for k in others if any(is_number("".join(r[k : k + 1])) for r in table.sample)]
    if len(others) == 1 and numeric and _STRENGTH.fullmatch(fold(names[numeric[0]])):
        return nodes, numeric
    if numeric:
        raise InputError(
            f"the numbers in {few([names[k] for k in numeric])} may be weights or not; "
            "say --weight COLUMN or --unweighted"
        )
    return nodes, []


def _from_networkx(text: str, source: str, weight: str | bool) -> tuple[str, str, bool] | None:
    """Lines such as `(0, 1) b {'weight': 2}` as a table; its separator; whether it has weights."""
    last = text[-100_000:].rstrip("`\r\n \t").rpartition("\n")[2]
    if not (last.endswith("}") and _ATTRIBUTES.fullmatch(last)):
        pair = re.match(rf"({_TUPLE.pattern})([ \t,;|])\(", last)
        return (_quote_tuples(text), pair[2], bool(weight)) if pair else None
    key = weight if isinstance(weight, str) else "weight"
    rows, separator = list[tuple[str, str]](), " "
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip() or line.startswith(("# ", "```")):
            rows.append(("", ""))
            continue
        with located(f"{source}, line {number}"):
            if not (found := _ATTRIBUTES.fullmatch(line)):
                raise InputError("the edge has no attributes in braces, as the others have")
            nodes, separator, attributes = found.groups()
            if "(" in nodes:
                nodes = _quote_tuples(nodes)
            if re.sub('"[^"]*"', "node", nodes).strip().count(separator) != 1:
                raise InputError("an edge needs two nodes; write it with a delimiter that none has")
            rows.append((nodes + separator, _attribute(attributes, key) if weight else ""))
    weighted = isinstance(weight, str) or any(value for _, value in rows)
    spare = "" if weighted else "1"
    return "\n".join(n and n + (v or spare) for n, v in rows), separator, weighted


def _quote_tuples(text: str) -> str:
    return re.sub(rf"(?m)(?:^|(?<=[ \t,;|])){_TUPLE.pattern}", r'"\g<0>"', text)


def _attribute(attributes: str, key: str) -> str:
    """The text of one value in a dictionary, which is parsed but never evaluated."""
    if key == "weight" and (plain := _ONLY_WEIGHT.fullmatch(attributes)):
        return plain[1]
    if key not in attributes:
        return ""
    try:
        tree = ast.parse(attributes, mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        tree = None
    if not isinstance(tree, ast.Dict):
        raise InputError("the edge's attributes are not a Python dictionary")
    for name, value in zip(tree.keys, tree.values, strict=True):
        if isinstance(name, ast.Constant) and name.value == key:
            if isinstance(value, ast.Call) and len(value.args) == 1:  # np.float64(2.5)
                value = value.args[0]
            if not isinstance(value, ast.Constant) or not is_number(str(value.value)):
                raise InputError(f"the {key} must be a positive number")
            return str(value.value)
    return ""
