"""Classes, their parents, and which of them exclude each other."""

import graphlib
import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ontonet.checks import brief
from ontonet.errors import InputError, unknown
from ontonet.io.storage import PathLike

type Id = str | int
STEP = " > "  # between the names of a path
MOST_CLASSES, MOST_LEVELS = 5_000_000, 200


def as_id(value: Any) -> Id:
    if isinstance(value, str) and value and not value.isspace():
        return str(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    raise InputError(f"a class must be a name or a whole number; got {brief(value)}")


class Ontology:
    """A graph of classes without cycles. It never changes.

    A class may be asked for by its id, by its name, or by the end of its path, "Cars > Other".

    Args:
        parents: For each id, the ids of its parents.
        names: The names that differ from their ids.
        disjoint: Groups of classes, of which no two share a member.
        notes: What a reader found odd in a file.
    """

    def __init__(
        self,
        parents: Mapping[Any, Iterable[Any]],
        names: Mapping[Any, str] | None = None,
        disjoint: Iterable[Iterable[Any]] = (),
        notes: Iterable[str] = (),
    ) -> None:
        if not isinstance(parents, Mapping) or len(parents) > MOST_CLASSES:
            raise InputError(f"parents must be a mapping of at most {MOST_CLASSES:,} classes")
        self._parents = {as_id(key): _ids(above) for key, above in parents.items()}
        self._children: dict[Id, list[Id]] = {key: [] for key in self._parents}
        for key, above in list(self._parents.items()):
            for parent in above:
                self._parents.setdefault(parent, ())
                self._children.setdefault(parent, []).append(key)
        self._names = {
            key: str(name) for key, name in (names or {}).items() if name and key in self._parents
        }
        self._depths = self._measure_depths()
        self.disjoint = tuple(tuple(map(self.resolve, _ids(group))) for group in disjoint)
        self._notes = tuple(notes)

    def _measure_depths(self) -> dict[Id, int]:
        """In an order that has each class after its parents."""
        depths: dict[Id, int] = {}
        waiting = {key: len(above) for key, above in self._parents.items()}
        level = self.roots
        for depth in range(MOST_LEVELS):
            depths.update(dict.fromkeys(level, depth))
            below = [child for key in level for child in self._children[key]]
            for child in below:
                waiting[child] -= 1
            if not (level := [child for child in dict.fromkeys(below) if not waiting[child]]):
                break
        if level:
            raise InputError(f"{level[0]!r} lies below the limit of {MOST_LEVELS} levels")
        try:
            graphlib.TopologicalSorter(
                {k: self._parents[k] for k in waiting if waiting[k]}
            ).prepare()
        except graphlib.CycleError as error:
            cycle = STEP.join(map(self._describe, error.args[1]))
            raise InputError(f"the classes form a cycle: {cycle}") from None
        return depths

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[Any]],
        names: Mapping[Any, str] | None = None,
        disjoint: Iterable[Iterable[Any]] = (),
    ) -> Ontology:
        """From pairs of classes.

        Args:
            edges: (parent, child) pairs. A parent of `None` makes a root.
            names, disjoint: As for `Ontology`.
        """
        parents: dict[Id, list[Id]] = {}
        for edge in edges:
            if isinstance(edge, str) or not np.iterable(edge) or len(edge) != 2:
                raise InputError(f"an edge must be (parent, child); got {brief(edge)}")
            above = [] if edge[0] is None else [as_id(edge[0])]
            for parent in above:
                parents.setdefault(parent, [])
            parents.setdefault(as_id(edge[1]), []).extend(above)
        return cls(parents, names, disjoint)

    @classmethod
    def from_paths(
        cls, paths: Iterable[str | Sequence[Any]], disjoint: Iterable[Iterable[Any]] = ()
    ) -> Ontology:
        """From "A > B > C", or ("A", "B", "C").

        A name in two places is two classes, whose ids are their paths.

        Args:
            paths: One for each class; its ancestors need none of their own.
            disjoint: As for `Ontology`.
        """
        places: dict[tuple[Id, ...], None] = {}
        for given in paths:
            path = tuple(map(as_id, split_path(given) if isinstance(given, str) else given))
            if len(path) > MOST_LEVELS:
                raise InputError(f"{path[0]!r} has over {MOST_LEVELS} levels, the limit")
            places.update((path[:end], None) for end in range(1, len(path) + 1))
        uses = Counter(path[-1] for path in places)
        ids = {
            path: path[-1] if uses[path[-1]] == 1 else STEP.join(map(str, path)) for path in places
        }
        parents = {key: [ids[path[:-1]]] if path[1:] else [] for path, key in ids.items()}
        names = {key: str(path[-1]) for path, key in ids.items() if key != path[-1]}
        return cls(parents, names, disjoint)

    @classmethod
    def from_dict(cls, document: Any) -> Ontology:
        """From a `document` of nested dictionaries and lists, or one that `to_dict` returned."""
        from ontonet.ontology.nested import from_document

        return from_document(document)

    @classmethod
    def read(
        cls,
        path: PathLike,
        *,
        header: bool | None = None,
        columns: Sequence[str] = (),
        separator: str | None = None,
        sheet: str | None = None,
    ) -> Ontology:
        """Read a table, a workbook, paths, an outline, JSON, YAML, OBO, SKOS or OWL.

        Args:
            path: The file. One that has two readings is refused; the other arguments settle them.
            header: Whether a table's first row names its columns.
            columns: What a table's columns hold, in place of a header: ["child", "parent"].
            separator: The character between a table's cells.
            sheet: The name of a workbook's sheet.
        """
        from ontonet.io.tables import Options
        from ontonet.ontology.files import read_ontology

        return read_ontology(path, Options(header, separator, None, sheet), columns)[0]

    def to_dict(self) -> dict[str, Any]:
        """Plain dictionaries and lists, which JSON can hold."""
        classes = [
            {"id": key, "parents": list(above)}
            | ({"name": self._names[key]} if key in self._names else {})
            for key, above in self._parents.items()
        ]
        return {"classes": classes, "disjoint": list(map(list, self.disjoint))}

    def above(self, words: Iterable[Any]) -> Ontology:
        """The part that holds the classes that `words` mean, and their ancestors."""
        keys = {
            one: None
            for key in map(self.resolve, words)
            for one in [*self.ancestors(key)[::-1], key]
        }
        groups = ([key for key in group if key in keys] for group in self.disjoint)
        names = {key: self._names[key] for key in keys if key in self._names}
        return Ontology(
            {key: self._parents[key] for key in keys}, names, (g for g in groups if g[1:])
        )

    def __len__(self) -> int:
        return len(self._parents)

    def __iter__(self) -> Iterator[Id]:
        return iter(self._parents)

    def __contains__(self, word: object) -> bool:
        return bool(self.matches(word))

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Ontology) and self.to_dict() == other.to_dict())

    def __hash__(self) -> int:
        return hash(tuple(self._parents))

    @cached_property
    def _by_word(self) -> dict[str, list[Id]]:
        found: dict[str, list[Id]] = defaultdict(list)
        for key in self:
            last = re.split("[#/]", key)[-1] if isinstance(key, str) and "://" in key else key
            for word in {
                str(one).strip().casefold() for one in (key, last, self._names.get(key, key))
            }:
                found[word].append(key)
        return dict(found)

    def matches(self, word: Any) -> list[Id]:
        """The ids that a word may mean. Letter case counts only where it tells classes apart."""
        if not isinstance(word, str | int | np.integer):
            return []
        if word in self._parents:
            return [as_id(word)]
        text = str(word).strip()
        found = self._by_word.get(text.casefold(), [])
        if found or ">" not in text:
            exact = [key for key in found if str(key) == text]
            return exact or [key for key in found if self._names.get(key) == text] or list(found)
        steps = split_path(text)[-MOST_LEVELS:] or [""]
        found = self._by_word.get(steps[0].casefold(), [])
        for step in steps[1:]:
            above, named = set(found), self._by_word.get(step.casefold(), [])
            found = [key for key in named if not above.isdisjoint(self._parents[key])]
        return list(found)

    def resolve(self, word: Any) -> Id:
        """The one id that a word means."""
        if type(word) is str and word in self._parents:
            return word
        found = self.matches(word)
        if not found:
            raise InputError(unknown("class", word, map(self.name, self)))
        if len(found) > 1:
            choices = ", ".join(repr(STEP.join(map(self.name, self.path(k)))) for k in found[:5])
            raise InputError(f"the class {word!r} is ambiguous; say one of {choices}")
        return found[0]

    def name(self, word: Any) -> str:
        """The name of the class that `word` means."""
        key = self.resolve(word)
        return self._names.get(key, str(key))

    def _describe(self, key: Id) -> str:
        name = self._names.get(key, str(key))
        return name if str(key).endswith(name) else f"{name} ({key})"

    def parents(self, word: Any) -> list[Id]:
        """The ids of the classes just above `word`."""
        return list(self._parents[self.resolve(word)])

    def children(self, word: Any) -> list[Id]:
        """The ids of the classes just below `word`."""
        return list(self._children[self.resolve(word)])

    def ancestors(self, word: Any) -> list[Id]:
        """The classes above `word`, the nearest first."""
        return _reach(self.resolve(word), self._parents)

    def descendants(self, word: Any) -> list[Id]:
        """The classes below `word`, the nearest first."""
        return _reach(self.resolve(word), self._children)

    def path(self, word: Any) -> list[Id]:
        """From a root down to `word`, by way of each first parent."""
        path = [self.resolve(word)]
        while above := self._parents[path[-1]]:
            path.append(above[0])
        return path[::-1]

    def depth(self, word: Any) -> int:
        """The steps of the longest way up from `word`; 0 for a root."""
        return self._depths[self.resolve(word)]

    @property
    def roots(self) -> list[Id]:
        """The classes with no parent."""
        return [key for key, above in self._parents.items() if not above]

    @property
    def leaves(self) -> list[Id]:
        """The classes with no child."""
        return [key for key in self if not self._children[key]]

    @property
    def edges(self) -> list[tuple[Id, Id]]:
        """The (parent, child) pairs."""
        return [(parent, key) for key, above in self._parents.items() for parent in above]

    @property
    def problems(self) -> list[str]:
        """What is legal, but likely a mistake."""
        from ontonet.ontology.reports import find_problems

        return [*self._notes, *find_problems(self)]

    def tree(self, levels: int | None = None, lines: int | None = None) -> str:
        """The classes as indented text, cut off at so many levels and lines."""
        from ontonet.ontology.reports import tree_lines

        shown = list(islice(tree_lines(self, levels), None if lines is None else lines + 1))
        return "\n".join(shown if lines is None or len(shown) <= lines else [*shown[:-1], "…"])

    def __repr__(self) -> str:
        levels = max(self._depths.values(), default=-1) + 1
        return f"<Ontology: {len(self):,} classes, {len(self.roots):,} roots, {levels} levels>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(f'{self!r}{chr(10)}{self.tree(lines=40)}')}</pre>"


def split_path(text: str) -> list[str]:
    """Where a path has " > ", a bare ">" is part of a name."""
    return [step.strip() for step in text.split(STEP if STEP in text else ">") if step.strip()]


def _ids(values: Any) -> tuple[Id, ...]:
    if values is None:
        return ()
    many = isinstance(values, list | tuple) or (np.iterable(values) and not isinstance(values, str))
    return tuple(dict.fromkeys(map(as_id, values if many else [values])))


def _reach(start: Id, links: Mapping[Id, Sequence[Id]]) -> list[Id]:
    found, seen = [start], {start}
    for key in found:
        fresh = [other for other in links[key] if other not in seen]
        found += fresh
        seen.update(fresh)
    return found[1:]
