"""An ontology in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ontonet.io.cells import spelt_twice
from ontonet.ontology.graph import Id, Ontology


def tree_lines(ontology: Ontology, levels: int | None) -> Iterator[str]:
    """A class with several parents is spelt out under the first that is shown."""
    seen: set[Id] = set()
    stack = [(root, 0, "", "") for root in reversed(ontology.roots)]
    while stack:
        key, level, branch, indent = stack.pop()
        children, again = ontology.children(key), key in seen
        folded = again or level + 1 == levels
        note = " (also above)" if again else f" (+{len(children)})" if folded and children else ""
        yield branch + ontology._describe(key) + note
        seen.add(key)
        for place, child in enumerate([] if folded else reversed(children)):
            fork, rail = ("├─ ", "│  ") if place else ("└─ ", "   ")
            stack.append((child, level + 1, indent + fork, indent + rail))


def _listed(what: str, names: Sequence[str]) -> list[str]:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return [f"{what}: {', '.join(map(repr, names[:5]))}{more}"] if names else []


def missing_parents(keys: Iterable[Id]) -> list[str]:
    """A reader's notes on the first few parents that its file does not list."""
    return [f"the parent {key!r} has no entry of its own" for key in islice(keys, 20)]


def find_problems(ontology: Ontology) -> list[str]:
    uses = Counter(ontology.name(key) for key in ontology)
    alone = [key for key in ontology.roots if not ontology.children(key)]
    memberships: dict[Id, list[int]] = defaultdict(list)
    for number, group in enumerate(ontology.disjoint):
        for member in group:
            for key in member, *ontology.descendants(member):
                memberships[key].append(number)
    empty = [key for key, groups in memberships.items() if len(set(groups)) < len(groups)]
    twice = spelt_twice(map(ontology.name, ontology))
    return [
        *([f"{twice} are two classes"] if twice else []),
        *_listed("names that several classes share", [name for name, n in uses.items() if n > 1]),
        *_listed("classes under two disjoint ones", list(map(ontology.name, empty))),
        *_listed(
            "classes with no parent and no child",
            list(map(ontology.name, alone)) if len(alone) < len(ontology) else [],
        ),
    ]
