"""The keys of scene files. Unknown ones are kept, so one of ours must not pass for unknown."""

import difflib
import functools
import re
from collections.abc import Collection
from typing import Any

from ontonet.checks import brief
from ontonet.errors import InputError

type Document = dict[str, Any]

_SLIPS = {"sise": "size", "siz": "size", "radii": "radius", "constraints": "rules"}

# Only for keys whose absence would change the answer unnoticed, or that are required.
_OTHER_WORDS = {
    "objects": "items furniture entities bodies boxes nodes elements assets instances",
    "rules": "constraints relations relationships conditions requirements restrictions",
    "position": "pos center centre centroid location loc translation coordinates coords x xyz",
    "size": "dimensions dims extents scale bbox boundingbox aabb bounds footprint measurements "
    "width length depth height w h wh whd lwh",
    "radius": "diameter r rad",
    "outline": "polygon contour vertices corners wkt",
    "yaw": "rotation rot rotate rotated angle orientation heading theta facing direction bearing "
    "azimuth quaternion quat euler eulerangles rpy",
    "locked": "lock fixed static pinned frozen anchored stationary immovable immobile unmovable "
    "movable moveable canmove",
}
# Units and the like, which leave a key's meaning as it is: rotation_deg, isFixed, sizeInMeters.
_QUALIFIER = re.compile(
    r"is|in|half|[xyz]|xy|xyz|[23]d|[cm]?m|met(er|re)s|inches|ft|feet|px|deg(rees)?|rad(ians)?"
    r"|axes|axis|angle|box|object|spatial|layout|list"
)
_BODY = ("size", "radius", "outline", "parts")  # any one makes the others needless
_NO_SLIPS = ("part", "outlined")  # words of their own


def fold_keys(entry: Any, known: Collection[str]) -> Document:
    """A copy with the known keys in lower case."""
    if not isinstance(entry, dict):
        raise InputError(f"expected a JSON object; got {brief(entry)}")
    if all(map(known.__contains__, entry)):
        return entry.copy()
    folded = {word if (word := str(k).strip().lower()) in known else k: v for k, v in entry.items()}
    if len(folded) < len(entry):
        raise InputError(f"a key appears twice, in different letter case: {brief(list(entry))}")
    return folded


def tidy(given: Any, known: tuple[str, ...], *, other_words: bool = True) -> Document:
    """Fold the keys, and refuse an unknown one that seems to stand for a missing one."""
    entry = fold_keys(given, known)
    for key in entry:
        if key in known:
            continue
        if (meant := misspelt(str(key), known)) and meant not in entry:
            raise InputError(f"unknown key {key!r}; did you mean {meant!r}?")
        meant = reworded(str(key), known) if other_words else None
        if meant and entry.keys().isdisjoint(_BODY if meant in _BODY else [meant]):
            raise InputError(f"unknown key {key!r}; did you mean {meant!r}?{_advice(meant)}")
    return entry


def _advice(meant: str) -> str:
    if meant in ("objects", "position"):
        return ""
    return f' If it means something else, add "{meant}": null'


@functools.lru_cache(maxsize=1024)
def misspelt(key: str, known: tuple[str, ...]) -> str | None:
    """The known key that differs from this one by a slip of the hand."""
    if key.lower() in _NO_SLIPS:
        return None
    if _SLIPS.get(key) in known:
        return _SLIPS[key]
    for word in known:
        likeness = difflib.SequenceMatcher(None, key.lower(), word).ratio()
        if key[:1].lower() == word[0] and (likeness >= 0.8 or sorted(key) == sorted(word)):
            return word
    return None


@functools.lru_cache(maxsize=1024)
def reworded(key: str, known: tuple[str, ...]) -> str | None:
    """The known key for which this one is another word."""
    parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", key).lower())
    stems = {"".join(kept).removesuffix("s") for kept in (parts, _unqualified(parts))}
    for word, others in _OTHER_WORDS.items():
        if word in known and stems & {one.removesuffix("s") for one in (word, *others.split())}:
            return word
    return None


def _unqualified(parts: list[str]) -> list[str]:
    """If all are qualifiers, as in angle_deg, the first is the word itself."""
    return [part for part in parts if not _QUALIFIER.fullmatch(part)] or parts[:1]
