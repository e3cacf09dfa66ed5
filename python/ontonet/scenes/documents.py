"""Scenes and rules as the dictionaries that JSON holds."""

import dataclasses
import difflib
import functools
import math
import re
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from ontonet.checks import brief
from ontonet.errors import InputError, located, one_of, unknown
from ontonet.rules.base import RULES, Rule
from ontonet.rules.logic import DEEPEST
from ontonet.rules.states import triplets
from ontonet.scenes.books import RuleBook
from ontonet.scenes.objects import AXES, TURNS, Some
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene

Document = dict[str, Any]
Locks = bool | str | list[str | bool] | None


class ObjectEntry(msgspec.Struct, gc=False):
    """A box (size), a ball (radius) or a point. Positions are centres; sizes are full extents;
    yaw is in degrees, anticlockwise about z, and an object's front is its own +y."""

    position: list[float]
    name: str | int | None = None
    class_: str | int | None = msgspec.field(default=None, name="class")
    size: list[float] | None = None
    radius: float | None = None
    yaw: float | None = None
    weight: float | None = None
    locked: Locks = None
    turn: str | None = None


class SceneEntry(msgspec.Struct):
    """Objects, and rules that they should obey. locked and turn are defaults for the objects."""

    objects: list[Any]
    rules: list[Any] | None = None
    id: str | int | None = None
    locked: Locks = None
    turn: str | None = None
    dim: int | None = None
    edges: list[list[str | int]] | None = None
    ontology: Any = None


def _convert(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(re.sub(r" - at `\$\.?(.*)`", r" in \1", str(error))) from None


def _fold_keys(entry: Any, known: Collection[str]) -> Document:
    """Put known keys in lower case."""
    if not isinstance(entry, dict):
        raise InputError(f"expected a JSON object; got {brief(entry)}")
    folded = {word if (word := str(k).strip().lower()) in known else k: v for k, v in entry.items()}
    if len(folded) < len(entry):
        raise InputError(f"a key appears twice, in different letter case: {brief(list(entry))}")
    return folded


@functools.lru_cache(maxsize=1024)
def _probably_meant(key: str, known: tuple[str, ...]) -> str | None:
    """The known key that differs from this one by a slip of the hand."""
    for word in known:
        likeness = difflib.SequenceMatcher(None, key.lower(), word).ratio()
        slip = likeness >= 0.8 or sorted(key) == sorted(word) or key in _NEAR_MISSES.get(word, ())
        if slip and (key[:1].lower() == word[0] or key in _NEAR_MISSES.get(word, ())):
            return word
    return None


_NEAR_MISSES = {"size": ("sise", "siz"), "radius": ("radii",), "rules": ("constraints",)}


def _tidy(given: Any, known: tuple[str, ...]) -> Document:
    """Unknown keys are kept, but a misspelt known key must not pass for one."""
    entry = _fold_keys(given, known)
    for key in entry.keys() - known:
        if (meant := _probably_meant(str(key), known)) and meant not in entry:
            raise InputError(f"unknown key {key!r}; did you mean {meant!r}?")
    return entry


def _read_objects(entries: list[Any]) -> tuple[list[Document], list[ObjectEntry]]:
    known = ObjectEntry.__struct_encode_fields__
    try:  # all at once, if no key needs a closer look
        parsed = _convert(entries, list[ObjectEntry])
        strange = set().union(*entries).difference(known)
        if not any(_probably_meant(str(key).strip(), known) for key in strange):
            return entries, parsed
    except InputError:
        pass
    tidied, parsed = [], []
    for index, entry in enumerate(entries):
        name = entry.get("name", index) if isinstance(entry, dict) else index
        with located(f"object {brief(name)}"):
            tidied.append(_tidy(entry, known))
            parsed.append(_convert(tidied[-1], ObjectEntry))
    return tidied, parsed


def read_rules(entries: Any, depth: int = 0) -> list[Rule]:
    if depth > DEEPEST:
        raise InputError(f"rules may be nested at most {DEEPEST} deep")
    rules = []
    for index, entry in enumerate(_convert(entries, list[Any])):
        with located(f"rule {index}"):
            entry = _fold_keys(entry, ["rule"])
            if "rule" not in entry:
                raise InputError(f'needs the key "rule"; got {brief(list(entry))}')
            kind = RULES[one_of("rule", entry.pop("rule"), RULES)]
        with located(f"rule {index} ({kind.word})"):
            rules.append(_read_rule(kind, entry, depth))
    return rules


def _read_rule(kind: type[Rule], entry: Document, depth: int) -> Rule:
    fields = kind.fields()
    arguments: Document = {}
    for key, value in _fold_keys(entry, fields).items():
        if key not in fields:
            raise InputError(unknown("key", key, fields))
        if key == "rules":
            arguments[key] = read_rules(value, depth + 1)
        elif value is not None:
            with located(key):
                arguments[key] = _convert(value, fields[key].type)
    for key, field in fields.items():
        if key not in arguments and field.default is dataclasses.MISSING:
            raise InputError(f"needs the key {key!r}")
    return kind(**arguments)


def scene_from_dict(document: Any, book: RuleBook | None = None) -> Scene:
    """The scene that a dictionary in the file format describes."""
    document = _tidy(document, SceneEntry.__struct_encode_fields__)
    top = _convert(document, SceneEntry)
    document["objects"], objects = _read_objects(top.objects)

    def column(field: str, default: Any = None) -> Any:
        found = [getattr(entry, field) for entry in objects]
        if found.count(None) == len(found):
            return default
        return found if default is None else [default if one is None else one for one in found]

    book, rules = book or RuleBook(), read_rules(top.rules or [])
    with located("ontology"):
        ontology = book.ontology_for(top.ontology)
    if book.rules:  # but not those that an earlier run has added already
        own = list(map(rule_to_dict, rules))
        added = [rule for rule in book.rules if not own or rule_to_dict(rule) not in own]
        document["rules"] = [*(top.rules or []), *map(rule_to_dict, added)]
        rules += added
    locks = column("locked", top.locked)
    scene = Scene(
        [entry.position for entry in objects],
        sizes=column("size"),
        radii=column("radius"),
        yaw=column("yaw"),
        names=column("name"),
        classes=column("class_"),
        weights=column("weight"),
        # One letter for each object is not one list of letters for all.
        locked=locks
        if locks is top.locked
        else [list(e) if isinstance(e, str) else e for e in locks],
        turn=column("turn", top.turn),
        rules=rules,
        ontology=ontology,
        edges=top.edges,
        dim=top.dim if objects else None,
        id=top.id,
    )
    if book.ontology is not None or not isinstance(top.ontology, dict | list):
        document = document | _ontology_entry(scene)
    scene._document = document
    return scene


def _ontology_entry(scene: Scene) -> Document:
    """The part that the scene uses, so that a file stands on its own wherever it is written."""
    if scene.ontology is None:
        return {}
    return {"ontology": scene.ontology.above(scene._covered).to_dict()}


def _plain(value: Any) -> Any:
    if isinstance(value, Some):
        return {"some": _plain(value.some)}
    if isinstance(value, Rule):
        return rule_to_dict(value)
    if isinstance(value, np.ndarray | np.generic):
        value = (
            np.flatnonzero(value).tolist() if value.dtype == bool and value.ndim else value.tolist()
        )
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if np.iterable(value) and not isinstance(value, str):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and math.isinf(value) else value


def rule_to_dict(rule: Rule) -> Document:
    if RULES.get(rule.word) is not type(rule):
        raise InputError(f"a {type(rule).__name__} rule cannot be written to a file")
    arguments = rule.arguments()
    if hasattr(matrix := arguments.get("matrix"), "tocoo"):
        rows, columns, data, shape = triplets(matrix)
        arguments["matrix"] = {"rows": rows, "columns": columns, "values": data, "shape": shape}
    for key, value in arguments.items():
        if isinstance(value, slice):
            raise InputError(f"to write {rule.word} to a file, give {key} as a list, not a slice")
    return {"rule": rule.word, **_plain(arguments)}


def _describe(scene: Scene) -> Document:
    """Everything but the positions and yaws."""
    objects: list[Document] = [{"name": name} for name in scene.names]
    locks = [
        all(row)
        or (row if any(row[3:]) else [axis for axis, on in zip(AXES, row, strict=False) if on])
        for row in scene.locked.tolist()
    ]
    columns: list[tuple[str, Any, Any]] = [
        ("class", scene.classes or (), [name is not None for name in scene.classes or ()]),
        ("position", [None] * len(scene), [True] * len(scene)),
        ("size", scene.sizes.tolist(), scene.is_box),
        ("radius", scene.radii.tolist(), scene.radii),
        ("weight", scene.weights.tolist(), scene.weights != 1),
        ("locked", locks, scene.locked.any(axis=1)),
        ("turn", np.array(TURNS)[scene.turn].tolist(), scene.turn),
    ]
    for key, column, present in columns:
        for index in np.flatnonzero(present).tolist():
            objects[index][key] = column[index]
    top: Document = {} if scene.id is None else {"id": scene.id}
    if scene.dim != scene.positions.shape[1]:
        top["dim"] = scene.dim
    if scene.edges is not None:
        top["edges"] = scene.edges.tolist()
    return {
        **top,
        **_ontology_entry(scene),
        "objects": objects,
        "rules": [rule_to_dict(rule) for rule in scene.rules],
    }


def scene_to_dict(item: Scene | Result) -> Document:
    """A scene, or a result's scene with its verdict, in the file format."""
    scene = item.original if isinstance(item, Result) else item
    document = dict(scene._document or _describe(scene))
    document.pop("result", None)
    objects = document["objects"] = [dict(entry) for entry in document["objects"]]
    for entry, position, yaw in zip(
        objects, item.positions.tolist(), item.yaw.tolist(), strict=True
    ):
        if entry["position"] != position:
            entry["position"] = position
        if (entry.get("yaw") or 0) != yaw:
            entry["yaw"] = yaw
    if isinstance(item, Result):
        document["result"] = {
            "status": item.status.value,
            "cost": item.cost,
            "max_violation": item.max_violation,
            "conflict": [{"rule": c.rule, "objects": list(c.objects)} for c in item.conflict],
        }
    return document
