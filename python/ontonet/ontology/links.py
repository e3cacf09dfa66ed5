"""From the links that a file states to each class's parents."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from ontonet.errors import InputError
from ontonet.ontology.graph import Id, Ontology, as_id
from ontonet.ontology.reports import missing_parents

NO_PARENT = "0", "-1", "-", "null", "none", "nan", "n/a", "na", "\\n"


def from_entries(
    parents: dict[Id, list[Any]],
    names: dict[Id, str],
    disjoint: Iterable[Any] = (),
    children: Iterable[tuple[Id, Any]] = (),
) -> Ontology:
    """Where each class has an entry, which may give a parent or a child by its id or its name.

    A root may have a word for none, or itself, as its parent.
    """
    children = list(children)
    strays = [above for above in parents.values() if any(as_id(p) not in parents for p in above)]
    words = Ontology(dict.fromkeys(parents if strays or children else (), ()), names)
    missing: dict[Id, None] = {}
    for above in strays:
        above[:] = [p if p in words else _whole(str(p)) for p in above]
        above[:] = [p for p in above if p in words or p.lower() not in NO_PARENT]
        missing.update((as_id(parent), None) for parent in above if parent not in words)
        above[:] = [parent if parent in missing else words.resolve(parent) for parent in above]
    for key, child in children:
        parents.setdefault(words.resolve(child) if child in words else as_id(child), []).append(key)
    for key, above in parents.items():
        if above and key in above and set(above) == {key}:
            above.clear()
    names = {key: name for key, name in names.items() if name != key}
    return Ontology(parents, names, disjoint, missing_parents(missing) if names else [])


def _whole(text: str) -> str:
    """Where a column of numbers has gaps, pandas writes 7 as 7.0, and a spreadsheet as 7E+00."""
    found = re.fullmatch(r"-?\d{1,15}(?:[.,]0{1,2}|(?:\.\d+)?[eE]\+\d\d)?", text)
    if not found or (text.isascii() and text.isdigit()):
        return text
    return repr(float(text.replace(",", "."))).removesuffix(".0")


def from_pairs(pairs: Sequence[Sequence[Any]], advice: str, disjoint: Any = ()) -> Ontology:
    """(parent, child) pairs, where nothing but their shape says which comes first."""
    pairs = [(None, child) if parent == child else (parent, child) for parent, child in pairs]
    links = {(as_id(parent), as_id(child)) for parent, child in pairs if parent is not None}
    firsts, seconds = Counter(a for a, _ in links), Counter(b for _, b in links)
    if len(firsts) > len(seconds) and (len(firsts) == len(links) or len(firsts) > 2 * len(seconds)):
        name, count = seconds.most_common(1)[0]
        raise InputError(
            f"{name!r} would have {count} parents, so each child may come before its parent; "
            + advice
        )
    return Ontology.from_edges(pairs, disjoint=disjoint)


def named_parents[Node: Hashable](
    classes: Collection[Node], links: Iterable[tuple[Node, Node]], *, equivalence: bool = True
) -> dict[Node, list[Node]]:
    """The nearest of `classes` above each of them, from (child, parent) links.

    Links lead on through any other node: an obsolete term, or a class expression. With
    `equivalence`, classes that lie under each other are equal, and share parents and children.
    """
    above: dict[Node, list[Node]] = defaultdict(list)
    for child, parent in links:
        above[child].append(parent)

    def nearest(start: Node) -> dict[Node, None]:
        found, seen = list(above.get(start, ())), {start}
        for node in found:
            if node not in classes and node not in seen:
                seen.add(node)
                found += above.get(node, ())
        return {node: None for node in found if node in classes and node != start}

    parents = {node: nearest(node) for node in classes}
    equals: dict[Node, list[Node]] = {}
    for node in parents if equivalence else ():
        if node not in equals and any(node in parents[other] for other in parents[node]):
            equals[node] = group = [node]
            for one in group:
                fresh = [p for p in parents[one] if one in parents[p] and p not in equals]
                equals |= dict.fromkeys(fresh, group)
                group += fresh

    def shared(node: Node) -> list[Node]:
        group = equals.get(node, [node])
        found = {p: None for one in group for p in parents[one] if equals.get(p) is not group}
        return list({twin: None for parent in found for twin in equals.get(parent, [parent])})

    return {node: shared(node) if equals else list(parents[node]) for node in parents}
