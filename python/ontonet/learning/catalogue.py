"""The classes that a model was taught, and their places in the ontology."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from ontonet.errors import InputError
from ontonet.learning.targets import Label, Targets, word
from ontonet.ontology.graph import STEP, Id, Ontology

MOST_TAUGHT = 100_000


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

    @cached_property
    def numbers(self) -> dict[Id, int]:
        return {key: number for number, key in enumerate(self.ids)}

    @cached_property
    def lineages(self) -> list[list[Id]]:
        """Each class and its ancestors."""
        return [[key, *self.graph.ancestors(key)] for key in self.ids]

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

        def holds(path: tuple[int, ...]) -> bool:
            return all(a == b or ids[a] in graph.ancestors(ids[b]) for a, b in pairwise(path))

        paths = tuple(path if holds(path) else () for path in self.paths)
        return replace(self, graph=graph, given=True, ids=tuple(ids), paths=paths)

    def with_targets(self, targets: Targets) -> tuple[Self, list[int]]:
        """With the classes of y, and the number of the last class on each of its paths."""
        if self.given:
            graph, routes = self.graph, [_found(self.graph, path) for path in targets.paths]
        else:
            graph, routes = self._grown(targets)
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
        return grown, [numbers[route[-1]] for route in routes]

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
                places[(*above, name)], parents[key], names[key] = key, above, name
            return places[(*above, name)]

        routes: list[list[Id]] = []
        for path in targets.paths:
            routes.append([])
            for label in path:
                routes[-1].append(place(routes[-1][-1:], word(label)))
        return Ontology(parents, {key: name for key, name in names.items() if name != key}), routes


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
