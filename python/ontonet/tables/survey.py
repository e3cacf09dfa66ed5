"""What only the whole table shows: its columns' kinds, scales, typical values and categories.

They are fixed before any row is solved, and do not depend on how the table is cut into chunks.
"""

import ast
import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Protocol
from unicodedata import normalize

import numpy as np
import pyarrow as arrow

from ontonet.checks import Floats
from ontonet.errors import InputError
from ontonet.ontology.graph import Ontology
from ontonet.tables.cells import Cells
from ontonet.tables.columns import DAY, Class, Column, declare, find_columns
from ontonet.tables.language import Line, Name

SAMPLED_ROWS, FEWEST_SAMPLED, SAMPLED_CELLS = 50_000, 2000, 4_000_000
MOST_COMPARED = 100  # texts of the rules, and of the cells, in a search for misspellings
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, whose multiples spread evenly over any period


class Chunk(Protocol):
    """Some rows of a frame or a file. Its columns are asked for by their places."""

    missing: frozenset[str]  # the words for a missing category
    levels: dict[int, arrow.Array]  # of the columns read so far: the values that their types allow

    def read(self, numbers: Sequence[int], others: Sequence[int]) -> dict[int, arrow.Array]:
        """The first come as numbers even if they are written as text."""

    def with_fractions(self, places: Sequence[int]) -> set[int]:
        """Those of these columns of text in which some number has a decimal mark or an exponent."""

    def fault(self, place: int, row: int, message: str) -> InputError: ...


class Survey:
    def __init__(self, lines: Sequence[Line], names: list[str], ontology: Ontology | None) -> None:
        found = find_columns(lines, names)
        self.sources = sorted(set(found.values()))  # the ruled columns' places in the table
        ranks = {source: rank for rank, source in enumerate(self.sources)}
        self.places = {name: ranks[source] for name, source in found.items()}
        self.columns = [Column(names[source]) for source in self.sources]
        self.cells = [Cells(column) for column in self.columns]
        self._lines, self._ontology = lines, ontology
        self.doubts: list[tuple[str, str, str]] = []  # a column, a rule's text, and a cell like it
        declare(lines, self.columns, self.places)
        for line in lines:
            for name, word in line.texts():
                self.cells[self.places[name]].words.add(word)
            for name in line.conditions():
                self.cells[self.places[name]].binary = True
        width = len(self.columns)
        self._most = max(min(SAMPLED_ROWS, SAMPLED_CELLS // max(width, 1)), FEWEST_SAMPLED)
        self._rows, self._keys, self._sample = 0, np.zeros(0, np.uint64), np.zeros((width, 0))

    def sniff(self, chunks: Iterable[Chunk]) -> None:
        """Read as far as it takes to tell what each column holds."""
        for chunk in chunks:
            unknown = {
                source: cells
                for source, cells in zip(self.sources, self.cells, strict=True)
                if not cells.is_known
            }
            for source, array in chunk.read([], list(unknown)).items():
                unknown[source].sniff(array, chunk.missing)
            if all(cells.is_known for cells in self.cells):
                break
        by_calendar = all(cells.midnights for cells in self.cells)
        for cells in self.cells:
            cells.type = cells.type or arrow.null()
            cells.end_sniffing(by_calendar)
            cells.binary &= cells.column.kind in ("number", None) and cells.column.step == 1

    def raw(self, chunk: Chunk) -> list[Floats]:
        """The ruled columns of a chunk."""
        pairs = list(zip(self.sources, self.cells, strict=True))
        arrays = chunk.read(
            [source for source, cells in pairs if cells.is_spelt_number],
            [source for source, cells in pairs if not cells.is_spelt_number],
        )
        return [
            cells.raw(arrays[source], chunk.missing, partial(chunk.fault, source))
            for source, cells in pairs
        ]

    def observe(self, chunk: Chunk, raw: list[Floats], *, counted: bool = True) -> None:
        """Unless it is `counted`, a chunk only shows what values there are."""
        whole = {
            source: cells.column
            for source, cells in zip(self.sources, self.cells, strict=True)
            if cells.is_spelt_number and cells.column.whole and not cells.column.declared
        }
        for source in chunk.with_fractions(list(whole)):
            whole[source].whole = False
        for source, cells, numbers in zip(self.sources, self.cells, raw, strict=True):
            column = cells.column
            if column.kind == "category" and source in chunk.levels:  # they are values too
                cells.raw(chunk.levels[source], chunk.missing, partial(chunk.fault, source))
            cells.binary = cells.binary and not (np.abs(numbers * (numbers - 1)) > 0).any()
            if column.kind in ("date", "duration"):
                column.step = 1 if (numbers % DAY > 0).any() else column.step
                column.whole &= not (numbers % 1 > 0).any()
            elif column.kind == "category" and counted:
                counts = np.bincount(numbers[numbers >= 0].astype(np.intp)).tolist()
                cells.counts.update(dict(zip(cells.texts, counts, strict=False)))
        if counted and raw:
            self._draw(raw)

    def _draw(self, raw: list[Floats]) -> None:
        """Keep the rows with the least keys, which depend on their numbers alone."""
        keys = np.arange(self._rows, self._rows + len(raw[0]), dtype=np.uint64) * _GOLDEN
        self._rows += len(keys)
        both = np.concatenate([self._keys, keys])
        cut = np.partition(both, self._most - 1)[self._most - 1] if len(both) > self._most else None
        kept, new = (
            slice(None) if cut is None else np.flatnonzero(k <= cut) for k in (self._keys, keys)
        )
        self._keys = np.concatenate([self._keys[kept], keys[new]])
        self._sample = np.hstack([self._sample[:, kept], [numbers[new] for numbers in raw]])

    def finish(self) -> None:
        for cells in self.cells:
            if cells.binary:
                cells.column.make_boolean()
        ordered = np.sort(self._sample, axis=1)  # NaN comes last
        middles = _medians(ordered)
        spreads = 1.48 * _medians(np.sort(np.abs(ordered - middles[:, None]), axis=1))
        for column, values, middle, spread in zip(
            self.columns, ordered, middles, spreads, strict=True
        ):
            step = float(column.step)
            column.limits = column.limits[0] / step, column.limits[1] / step
            if column.kind in ("category", None) or np.isnan(middle):
                continue
            column.typical = round(middle / step) if column.whole else middle / step
            if column.kind != "boolean":
                size = 0 if column.kind == "date" else abs(middle) / 10  # 1970 is arbitrary
                varies = np.nanmax(values) > values[0] if not (spread or size) else False
                scale = max(spread, size) or (np.nanstd(values) if varies else 0)
                column.scale = max(scale / step, 1e-100) if scale else 1 / float(column.unit)
        for group in self._compared_categories():
            self._classify(group)

    def _compared_categories(self) -> list[list[Cells]]:
        """Columns of categories that rules compare with each other share their codes."""
        groups = {k: [k] for k, column in enumerate(self.columns) if column.kind == "category"}
        for line in self._lines if len(groups) > 1 else ():
            for node in ast.walk(line.tree):
                sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
                named = [self.places[x] for x in map(line.leaf, sides) if isinstance(x, Name)]
                joined = sorted({k for place in named for k in groups.get(place, ())})
                groups.update(dict.fromkeys(joined, joined))
        return [
            [self.cells[k] for k in group] for first, group in groups.items() if first == group[0]
        ]

    def _classify(self, group: list[Cells]) -> None:
        """Codes rise as classes get rarer, so the nearest to 0 is the most typical."""
        words = set().union(*(cells.words for cells in group))
        counts = sum((cells.counts for cells in group), Counter[str]())
        covering, naming = _coverers(words, self._ontology)
        seen = {text for cells in group for text in cells.texts}
        unseen = words - {word for text in seen for word in naming(text)} - {""}
        self.doubts += [
            (group[0].column.name, word, text)
            for word, text in _misspelt(unseen, counts, covering, self._ontology)
        ]
        members: dict[object, list[str]] = {}
        for text in sorted(seen | unseen, key=lambda text: (-counts[text], text)):
            members.setdefault(text if len(group) > 1 else covering(text), []).append(text)
        classes = [
            Class(texts[0], covering(texts[0]), len(texts) == 1) for texts in members.values()
        ]
        codes = {text: code for code, texts in enumerate(members.values()) for text in texts}
        for cells in group:
            column = cells.column
            column.classes, column.whole = classes, True
            column.limits = (0, len(classes) - 1) if classes else column.limits
            cells.codes = np.array([*(codes[text] for text in cells.texts), np.nan])

    def variables(self, raw: list[Floats]) -> Floats:
        """A row for each ruled column."""
        return np.array([c.variables(x) for c, x in zip(self.cells, raw, strict=True)])


def _medians(ordered: Floats) -> Floats:
    """Of each sorted row, without its NaN."""
    if not ordered.size:
        return np.full(len(ordered), np.nan)
    counts, rows = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2


type _Words = Callable[[str], frozenset[str]]


def _misspelt(
    unseen: set[str], counts: Counter[str], covering: _Words, ontology: Ontology | None
) -> Iterator[tuple[str, str]]:
    """Texts of the rules that no cell has, each with a similar cell that no rule covers."""
    common = heapq.nsmallest(MOST_COMPARED, counts, key=lambda text: (-counts[text], text))
    unruled = [text for text in common if not covering(text)] if unseen else []
    for word in sorted(unseen)[:MOST_COMPARED]:
        if ontology is None or not ontology.matches(word):
            yield from ((word, text) for text in get_close_matches(word, unruled, 1, 0.8))


def _caseless(text: str) -> str:
    return normalize("NFC", text).casefold()


def _coverers(words: set[str], ontology: Ontology | None) -> tuple[_Words, _Words]:
    """The words of the rules that cover a cell's text, and those that name it.

    Letter case counts only where the rules tell two words apart by it.
    """
    folded: dict[str, set[str]] = {}
    above: dict[object, set[str]] = {}
    for word in words:
        folded.setdefault(_caseless(word.strip()), set()).add(word)
        if ontology is not None and ontology.matches(word):
            key = ontology.resolve(word)
            for member in key, *ontology.descendants(key):
                above.setdefault(member, set()).add(word)

    def naming(text: str) -> frozenset[str]:
        return frozenset([text] if text in words else folded.get(_caseless(text), ()))

    def covering(text: str) -> frozenset[str]:
        keys = ontology.matches(text) if ontology is not None else []
        shared = set.intersection(*(above.get(key, set()) for key in keys)) if keys else set()
        return naming(text) | shared

    return covering, naming
