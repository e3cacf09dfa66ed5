"""The classes that a model was taught, and their places in the ontology."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from ontonet.checks import brief
from ontonet.errors import InputError
from ontonet.learning.rows import Sparse
from ontonet.learning.targets import Label, Targets, exactly, read_label, word
from ontonet.ontology.graph import STEP, Id, Ontology

MOST_TAUGHT = 100_000
RENUMBERED = (
    "scikit-learn's ensembles and cross_val_predict replace the classes with 0, 1, 2, …; "
    "inside them, leave ontology= out"
)


@dataclass(frozen=True)
class Catalogue:
    """Classes are numbered in the order that they arrived."""

    graph: Ontology = field(default_factory=lambda: Ontology({}))
    given: bool = False  # or else the graph grows from the paths in y
    ids: tuple[Id, ...] = ()
    labels: tuple[Label, ...] = ()  # as y spelt them
    paths: tuple[tuple[int, ...], ...] = ()  # as the columns of y had them, if they did
    columns: int = 0
    blank: str | None = ""
    several: str | None = None  # with several labels a row, the form of y: "matrix" or "lists"
    strays: tuple[Id, ...] = ()  # classes that the given ontology has dropped

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def numbers(self) -> dict[Id, int]:
        return {key: number for number, key in enumerate(self.ids)}

    @cached_property
    def lineages(self) -> list[list[Id]]:
        """Each class and its ancestors."""
        return [[key, *self.graph.ancestors(key)] for key in self.ids]

    @cached_property
    def names(self) -> NDArray[Any]:
        """Each class's label or, where that is not its alone, its id. All are texts if any is."""
        uses = Counter(map(word, self.labels))
        pairs = zip(self.ids, self.labels, strict=True)
        unique = [label if uses[word(label)] == 1 else key for key, label in pairs]
        texts = any(isinstance(label, str) for label in unique)
        return exactly(list(map(word, unique)) if texts else unique)

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """That of `classes_`: sorted, except that the columns of a matrix keep their places."""
        if self.several == "matrix":
            return np.arange(len(self.ids))
        return np.unique(self.names, return_index=True)[1]

    def ancestry(self, numbers: Sequence[int]) -> Sparse:
        """Among these classes: whether the column's is the row's, or an ancestor of it."""
        places = {self.ids[number]: place for place, number in enumerate(numbers)}
        above = [[places[key] for key in self.lineages[k] if key in places] for k in numbers]
        columns, starts = np.concatenate(above), np.cumsum([0, *map(len, above)])
        parts = np.ones(len(columns), bool), columns, starts
        return scipy.sparse.csr_array(parts, (len(numbers), len(numbers)))

    def resolve(self, given: Any) -> Id:
        """The class that an entry of `classes_`, a name or a path means."""
        label = read_label(given, 0)
        if label is None:
            raise InputError(f"a class needs a name; got {brief(given)}")
        if self.given:
            return self.graph.resolve(word(label))
        namesakes = [key for key in self.graph if self.graph.name(key) == word(label)]
        if len(namesakes) > 1 and not isinstance(label, str):
            choices = ", ".join(map(repr, namesakes))
            raise InputError(f"the class {label} is ambiguous; say one of {choices}")
        return self.graph.resolve(word(label))

    def route(self, number: int) -> list[Id]:
        """The class at each level, from the top down to this one."""
        if self.paths[number]:
            return [self.ids[step] for step in self.paths[number]]
        path = self.graph.path(self.ids[number])
        return [key for key in path if key in self.numbers] if self.columns else path

    @cached_property
    def branches(self) -> set[Id]:
        """The top classes or, below a lone root of a given ontology, the first that divide it."""
        tops = self.graph.roots
        while self.given and len(tops) == 1:
            tops = self.graph.children(tops[0])
        return set(tops)

    def spelling(self, key: Id) -> Label:
        """Any class of the graph, in the manner of y: by its name or by its id."""
        if key in self.numbers:
            return self.labels[self.numbers[key]]
        by_id = str(self.ids[0]) == word(self.labels[0])
        return (
            key
            if by_id or self.graph.matches(self.graph.name(key)) != [key]
            else self.graph.name(key)
        )

    def under(self, ontology: Ontology) -> Self:
        """In another version of the taxonomy. A class that it drops keeps its place."""
        if self.given and ontology == self.graph:
            return self

        def find(key: Id) -> Id | None:
            spelt = key, self.graph.name(key)
            return next(
                (found[0] for one in spelt if len(found := ontology.matches(one)) == 1), None
            )

        present = set(ontology)
        taken = {key for key in self.ids if key in present}
        ids: list[Id] = []
        for key in self.ids:
            found = None if key in present else find(key)
            ids.append(key if found is None or found in taken else found)
            taken.add(ids[-1])
        renamed, graph = dict(zip(self.ids, ids, strict=True)), ontology
        if dropped := [key for key in ids if key not in present]:
            parents = {key: ontology.parents(key) for key in ontology}
            for key in dropped:
                above = (renamed.get(one, one) for one in self.graph.ancestors(key))
                parents[key] = [one for one in above if one in present or one in taken][:1]
            names = self.graph._names | ontology._names
            graph = Ontology(parents, names, ontology.disjoint)

        def followed(key: Id, label: Label) -> Label:
            """A label that was the class's name, and not its id, becomes the new name."""
            if (
                not self.given
                or key not in present
                or word(label).casefold() == str(key).casefold()
            ):
                return label
            old, new = self.graph.name(key), ontology.name(key)
            return new if old != new else label

        paths = tuple(path if _holds(graph, ids, path) else () for path in self.paths)
        labels = tuple(map(followed, self.ids, self.labels, strict=True))
        changes = {"ids": tuple(ids), "labels": labels, "paths": paths, "strays": tuple(dropped)}
        return replace(self, graph=graph, given=True, **changes)  # type: ignore[arg-type]

    def spelt_alike(self, targets: Targets) -> Targets:
        """Numbers and texts do not mix, because answers would then have to be one or the other."""
        if self.given or self.columns or targets.columns:
            return targets
        known, kinds = set(map(word, self.labels)), set(map(_kind, self.labels))
        as_text = kinds == {"texts"} and all(map(_is_number, known))

        def alike(label: Label) -> Label:
            if kinds == {"numbers"} and isinstance(label, str) and _is_number(label):
                return int(label)
            return word(label) if as_text else label

        paths: list[tuple[Label, ...]] = [(alike(label),) for (label,) in targets.paths]
        new = [label for (label,) in paths if word(label) not in known]
        examples = {_kind(label): label for label in [*new, *self.labels]}
        if len(examples) > max(len(kinds), 1):
            mixed = " and ".join(f"{kind}, such as {label!r}," for kind, label in examples.items())
            raise InputError(f"the classes mix {mixed[:-1]}; make them all texts")
        return targets._replace(paths=paths)

    def with_targets(self, targets: Targets) -> tuple[Self, list[int]]:
        """With the classes of y, and the number of the last class on each of its paths."""
        if self.given:
            return self._with_routes(self.graph, _routes(self.graph, targets), targets)
        return self._with_routes(*self._grown(targets), targets)

    def joined(self, other: Catalogue) -> tuple[Self, list[int]]:
        """With another model's classes, and the number of each."""
        mine = self
        if self.given or other.given:
            mine = self.under(self.graph if self.given else other.graph)
            other = other.under(mine.graph)
        routes = [other.route(k) if other.columns else [key] for k, key in enumerate(other.ids)]
        paths = [tuple(map(other.spelling, route)) for route in routes]
        targets = Targets(paths, np.zeros(0, np.int32), other.columns, other.blank, None)
        if mine.given:
            return mine._with_routes(other.graph, routes, targets)
        return mine.with_targets(mine.spelt_alike(targets))

    def without(self, keys: Collection[Id]) -> tuple[Self, list[int]]:
        """And the new number of each class, or −1."""
        left = [key for key in self.graph if key not in keys]
        graph = self.graph if self.given else self.graph.above(left)
        return self._moved(graph, [None if key in keys else key for key in self.ids], self.labels)

    def renamed(self, names: Mapping[Any, Any]) -> tuple[Self, list[int], dict[Id, Id]]:
        """And the new number of each class, and the ids that have changed."""
        graph, labels = self.graph, dict(zip(self.ids, self.labels, strict=True))
        wanted = {self.resolve(old): read_label(new, 0) for old, new in names.items()}
        ids, texts, bearers = dict[Id, Id](), dict(graph._names), dict[str, Id]()
        for key, label in wanted.items():
            if label is None:
                raise InputError(f"the new name of {graph.name(key)!r} is empty")
            name = word(label)
            others = (one for one in graph.matches(name) if one not in wanted)
            # Without an ontology, letter case tells classes apart.
            exact = [k for k in others if self.given or ">" in name or name in (k, graph.name(k))]
            if exact[1:]:
                graph.resolve(name)  # says that it is ambiguous
            if exact:
                ids[key] = exact[0]
                labels.setdefault(exact[0], label)
                labels[key] = labels[exact[0]]
            else:
                keeps_id = self.given and graph.name(key) != str(key)
                ids[key] = bearers.setdefault(name, key if keeps_id else name)
                numeric = _is_number(name) and set(map(_kind, self.labels)) == {"numbers"}
                texts[ids[key]], labels[key] = name, int(name) if numeric else label
        # A given ontology keeps a class whose rows move to another.
        gone = {k: new for k, new in ids.items() if not self.given or new in bearers.values()}
        parents: dict[Id, list[Id]] = {}
        siblings: dict[tuple[Id, ...], Id] = {}
        for key in sorted(graph, key=graph.depth):
            above = [gone.get(parent, parent) for parent in graph.parents(key)]
            if not self.given and key not in gone:  # namesakes merge when their parents do
                twin = siblings.setdefault((*above, graph.name(key)), key)
                if twin != key:
                    ids[key] = gone[key] = twin
            new = gone.get(key, key)
            if new not in parents or (new == key and new not in above):
                parents[new] = [parent for parent in above if parent != new]
        order = dict.fromkeys(gone.get(key, key) for key in graph)
        disjoint = [{gone.get(key, key): None for key in group} for group in graph.disjoint]
        graph = Ontology(
            {key: parents[key] for key in order},
            {key: text for key, text in texts.items() if text != key},
            [list(group) for group in disjoint if len(group) > 1],
        )
        keys = [ids.get(key, key) for key in self.ids]
        return *self._moved(graph, keys, [labels[key] for key in self.ids]), ids

    def _moved(
        self, graph: Ontology, keys: Sequence[Id | None], labels: Sequence[Label]
    ) -> tuple[Self, list[int]]:
        """Class k becomes `keys[k]`, or goes. Of several that merge, the first gives its path."""
        firsts: dict[Id, int] = {}
        for number, key in enumerate(keys):
            if key is not None:
                firsts.setdefault(key, number)
        ids, places = tuple(firsts), {key: place for place, key in enumerate(firsts)}
        numbers = [-1 if key is None else places[key] for key in keys]

        def path(key: Id, old: tuple[int, ...]) -> tuple[int, ...]:
            if old and not self.given:
                return tuple(places[step] for step in graph.path(key))
            new = tuple(numbers[step] for step in old)
            return new if -1 not in new and _holds(graph, ids, new) else ()

        moved = replace(
            self,
            graph=graph,
            ids=ids,
            labels=tuple(labels[number] for number in firsts.values()),
            paths=tuple(path(key, self.paths[number]) for key, number in firsts.items()),
            strays=tuple(key for key in self.strays if key in places),
        )
        return moved, numbers

    def _with_routes(
        self, graph: Ontology, routes: list[list[Id]], targets: Targets
    ) -> tuple[Self, list[int]]:
        numbers, labels, paths = dict(self.numbers), list(self.labels), list(self.paths)
        for route, path in zip(routes, targets.paths, strict=True):
            for level, (key, label) in enumerate(zip(route, path, strict=True)):
                if numbers.setdefault(key, len(numbers)) == len(labels):
                    labels.append(label)
                    paths.append(())
                if targets.columns and (not paths[numbers[key]] or key in route[:level]):
                    paths[numbers[key]] = tuple(numbers[step] for step in route[: level + 1])
        if len(numbers) > MOST_TAUGHT:
            raise InputError(f"a model holds at most {MOST_TAUGHT:,} classes; got {len(numbers):,}")
        grown = replace(
            self,
            graph=graph,
            ids=tuple(numbers),
            labels=tuple(labels),
            paths=tuple(paths),
            columns=max(self.columns, targets.columns),
            blank=self.blank if self.columns else targets.blank,
        )
        # An equal one would have to work out its lineages again.
        return self if grown == self else grown, [numbers[route[-1]] for route in routes]

    def _grown(self, targets: Targets) -> tuple[Ontology, list[list[Id]]]:
        """Without an ontology, a name under another parent is another class."""
        parents = {key: self.graph.parents(key) for key in self.graph}
        names = {key: self.graph.name(key) for key in self.graph}
        places = {(*parents[key], names[key]): key for key in parents}
        named: dict[str, list[Id]] = defaultdict(list)
        for key, name in names.items():
            named[name].append(key)
        tops = {path[0] for path in targets.paths}
        # Names that were taught alone may be given a new parent.
        loose = {
            key
            for key, label, path in zip(self.ids, self.labels, self.paths, strict=True)
            if not path and isinstance(label, str) and label not in tops
        }

        changed: list[Id] = []

        def place(above: list[Id], name: str) -> Id:
            if not targets.columns and len(named[name]) > 1:
                raise InputError(f"the class {name!r} is ambiguous; give one column for each level")
            if not targets.columns and (named[name] or name in parents):
                return (named[name] or [name])[0]
            if (*above, name) not in places:
                adopted = name in loose and above and above[0] not in self.numbers
                key = name
                while key in parents and not adopted:
                    key = f"{above[0] if above else ''}{STEP}{key}".lstrip()
                loose.discard(key)
                changed.append(key)
                places[(*above, name)], parents[key], names[key] = key, above, name
            return places[(*above, name)]

        routes: list[list[Id]] = []
        for path in targets.paths:
            routes.append([])
            for label in path:
                routes[-1].append(place(routes[-1][-1:], word(label)))
        if not changed:
            return self.graph, routes
        return Ontology(parents, {key: name for key, name in names.items() if name != key}), routes


def _kind(label: Label) -> str:
    return "texts" if isinstance(label, str) else "flags" if isinstance(label, bool) else "numbers"


def _is_number(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text


def _holds(graph: Ontology, ids: Sequence[Id], path: tuple[int, ...]) -> bool:
    return all(a == b or ids[a] in graph.ancestors(ids[b]) for a, b in pairwise(path))


def _routes(graph: Ontology, targets: Targets) -> list[list[Id]]:
    try:
        return [_found(graph, path) for path in targets.paths]
    except InputError as error:
        labels = [label for path in targets.paths for label in path]
        numbers = all(_kind(label) == "numbers" for label in labels)
        if numbers and (targets.counts or not any(word(label) in graph for label in labels)):
            raise InputError(f"{error} ({RENUMBERED})") from None
        raise


def _found(graph: Ontology, path: tuple[Label, ...]) -> list[Id]:
    """The classes of a row of y. Its other columns tell namesakes apart."""
    routes: list[list[Id]] = [[]]
    for label in path:
        keys = graph.matches(word(label)) or [graph.resolve(word(label))]
        routes = [
            [*route, key]
            for route in routes[:1000]
            for key in keys
            if not route or route[-1] == key or route[-1] in graph.ancestors(key)
        ]
    if not routes:
        raise InputError(f"the ontology has no path {STEP.join(map(word, path))!r}")
    whole = [route for route in routes if route == graph.path(route[-1])]
    if len(whole) != 1 and len({route[-1] for route in routes}) > 1:
        graph.resolve(word(path[-1]))  # says that it is ambiguous
    return (whole or routes)[0]
