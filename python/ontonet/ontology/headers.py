"""What the names of a taxonomy's columns and keys mean. Each is matched in its folded form."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ontonet.io.cells import fold

_THING = "(unique|class|category|concept|term|node|taxon|tax|topic|tag|group|item|synset)"
_KEY = "(id|code|key|uri|iri)"
_UP = "(parent|broader|super(class|category|type)?|hypernym|isa|subclassof)"
_DOWN = (
    "(child|children|narrower|hyponym|sub(class|classe|categorie|category|type|topic|group|term))"
)
_ROLES = {  # within a role, the earlier pattern wins
    "parent": [rf"{_UP}s?\w*{_KEY}s?|{_KEY}parent", rf"{_UP}(e?s)?{_THING}?(name|label|title)?s?"],
    "id": [rf"(child|cat|{_THING})?{_KEY}", r"child(name)?|narrower|subclass|hyponym"],
    "name": [rf"(child|{_THING}|scientific|display|pref(erred)?)?(name|label|title)|lbl", _THING],
    "children": [rf"{_DOWN}s?{_KEY}s|children|{_DOWN}s|narrower|child{_THING}s"],
}
_RANKS = [
    "domain", "realm", "kingdom", "phylum", "division", "class", "cohort", "order", "family",
    "tribe", "genus", "species", "variety",
]  # fmt: skip
_NUMBERED = re.compile(r"(?:\w*(?:level|tier|lvl|category|rank)|l|cat|class|depth)(\d+)(?:name)?")
_LEVEL = re.compile(
    r"((sub)*|super|main|top|root|leaf)(category|class|group|type|topic|domain|department|section"
    r"|sector|industry|segment|family)(name)?|(coarse|fine)(label|class)?|intent|level|item|product"
    r"|leaf|(full|category)?path|taxonomy|breadcrumbs?|hierarchy|lineage"
)


class Roles(NamedTuple):
    """The places of columns, where each row is a class's entry."""

    key: int
    name: int
    parent: int | None
    children: int | None


@lru_cache(4096)
def meanings(name: str) -> dict[str, int]:
    """Each role that a name may have, with its rank there: the lower, the surer."""
    word = fold(name)
    return {
        role: rank
        for role, patterns in _ROLES.items()
        for rank, pattern in reversed(list(enumerate(patterns)))
        if re.fullmatch(pattern, word)
    }


def with_role(role: str, names: Sequence[str], *taken: int | None) -> int | None:
    ranked = [(meanings(name).get(role), k) for k, name in enumerate(names) if k not in taken]
    return min(((rank, k) for rank, k in ranked if rank is not None), default=(0, None))[1]


def are_known(names: Sequence[str]) -> bool:
    """Whether a row is a header that we know."""
    surest = {role for name in names for role, rank in meanings(name).items() if not rank}
    return bool({"id", "name"} <= surest or entry_roles(names) or level_columns(names)[1:])


def entry_roles(names: Sequence[str]) -> Roles | None:
    """Those of a header such as `taxid, parent_taxid, name` or `id, children`."""
    words, parent = list(map(fold, names)), with_role("parent", names)
    if parent is None:  # any word at all beside its parent's: part, parent_part
        twins = {w: k for k, w in enumerate(words) if "parent" in w}
        parent = next((k for w, k in twins.items() if w.replace("parent", "") in words), None)
    children = with_role("children", names, parent)
    if parent is None and children is None:
        return None
    key = with_role("id", names, parent, children)
    if parent is not None:
        twin = words[parent].replace("parent", "")
        if (
            twin
            and twin != words[parent]
            and twin in words
            and (key is None or re.search(f"{_KEY}$", twin))
        ):
            key = words.index(twin)
    name = with_role("name", names, parent, children, key)
    others = [k for k, word in enumerate(words) if word and k not in (parent, children)]
    if key is None and parent is not None and re.search(f"{_KEY}s?$", words[parent]):
        key = next((k for k in others if re.search(f"{_KEY}$", words[k])), None)
    if key is None:
        key = others[0] if name is None and len(others) == 1 else name
    if key is None and parent is not None and children is not None:
        return Roles(parent, parent, None, children)
    return None if key is None else Roles(key, key if name is None else name, parent, children)


def rank_columns(names: Sequence[str]) -> list[int]:
    """The columns that are named for ranks of biology, from the top, if there are two or more."""
    found = {}
    for place, word in enumerate(map(fold, names)):
        prefix, rank = re.fullmatch("(super|sub|infra|)(.*?)(?:name)?", word).groups()  # type: ignore[union-attr]
        if rank in _RANKS:
            found[place] = _RANKS.index(rank), ["super", "", "sub", "infra"].index(prefix)
    # Catalogues of products have a "family" above a "class".
    biological = {"kingdom", "phylum", "order", "genus", "species"} & set(map(fold, names))
    return sorted(found, key=found.__getitem__) if biological and len(found) > 1 else []


def level_columns(names: Sequence[str]) -> list[int]:
    """The columns that hold levels or paths: from the top, where their names give an order."""
    words = list(map(fold, names))
    numbered = {k: int(m[1]) for k, word in enumerate(words) if (m := _NUMBERED.fullmatch(word))}
    if len(numbered) > 1:
        return sorted(numbered, key=numbered.__getitem__)
    if ranks := rank_columns(names):
        return ranks
    found = [k for k, word in enumerate(words) if k in numbered or _LEVEL.fullmatch(word)]
    steps = {k: _step(words[k]) for k in found}
    if len({stem for stem, _ in steps.values()}) == 1:
        found.sort(key=steps.__getitem__)
    return found


def _step(word: str) -> tuple[str, int]:
    """The stem of a level's name, and how far below that stem it lies."""
    word = re.sub("^(coarse|main|top|root)", "super", re.sub("^(fine|leaf)", "sub", word))
    stem = re.sub("^(super|(sub)*)", "", word)
    return stem, word.count("sub") - word.startswith("super")
