"""Scenes and rules as the dictionaries that JSON holds."""

import dataclasses
import functools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, cast

import msgspec
import numpy as np

from ontonet.checks import brief
from ontonet.errors import InputError, located, one_of, unknown
from ontonet.rules.base import RULES, Rule
from ontonet.rules.distances import NoOverlap
from ontonet.rules.logic import DEEPEST
from ontonet.rules.states import triplets
from ontonet.scenes.books import RuleBook
from ontonet.scenes.keys import Document, fold_keys, misspelt, reworded, tidy
from ontonet.scenes.objects import AXES, TURNS
from ontonet.scenes.outlines import Outline, is_geometry, write_outline
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene
from ontonet.scenes.selection import Some

type Locks = bool | str | list[str | bool] | None


class PartEntry(msgspec.Struct, forbid_unknown_fields=True):
    """A box in its object's own frame."""

    position: list[float]
    size: list[float]


class _PlainEntry(msgspec.Struct, gc=False):
    """The keys of version 0.1, to which outline and parts were any user's own."""

    position: list[float]
    name: str | int | None = None
    class_: str | int | None = msgspec.field(default=None, name="class")
    size: list[float] | None = None
    radius: float | None = None
    yaw: float | None = None
    weight: float | None = None
    locked: Locks = None
    turn: str | None = None


class ObjectEntry(_PlainEntry, gc=False):
    """A box (size), a ball (radius), a point, an outline in its own plan, or parts. Positions are
    centres; sizes are full extents; yaw is in degrees, anticlockwise about z, and an object's front
    is its own +y. An outline is corners, rings of which all but the first are holes, or WKT."""

    outline: Outline | None = None
    parts: list[PartEntry] | None = None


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


_OBJECT_LIST = list[ObjectEntry]
_PLAIN_KEYS = _PlainEntry.__struct_encode_fields__
_FIRST_RESULT_KEYS = ["status", "cost", "max_violation", "conflict"]


def _convert(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(re.sub(r" - at `\$\.?(.*)`", r" in \1", str(error))) from None


def _read_objects(entries: list[Any], stored: bool) -> tuple[list[Any], list[ObjectEntry]]:
    if stored:
        tidied = [tidy(entry, _PLAIN_KEYS, other_words=False) for entry in entries]
        plain = [{key: entry[key] for key in _PLAIN_KEYS if key in entry} for entry in tidied]
        return tidied, _read_objects(plain, stored=False)[1]
    known = ObjectEntry.__struct_encode_fields__
    try:  # all at once, if no key needs a closer look
        parsed = _convert(entries, _OBJECT_LIST)
        strange = map(str, set().union(*entries).difference(known))
        if not any(misspelt(key.strip(), known) or reworded(key, known) for key in strange):
            return entries, parsed
    except InputError:
        pass
    tidied, parsed = [], []
    for index, entry in enumerate(entries):
        name = entry.get("name", index) if isinstance(entry, dict) else index
        with located(f"object {brief(name)}"):
            tidied.append(tidy(entry, known))
            parsed.append(_convert(tidied[-1], ObjectEntry))
    return tidied, parsed


def read_rules(entries: Any, depth: int = 0) -> list[Rule]:
    if depth > DEEPEST:
        raise InputError(f"rules may be nested at most {DEEPEST} deep")
    rules = []
    for index, entry in enumerate(entries if type(entries) is list else _convert(entries, list)):
        kind = None
        try:
            entry = fold_keys(entry, _rule_keys(len(RULES)))
            if "rule" not in entry:
                raise InputError(f'needs the key "rule"; got {brief(list(entry))}')
            kind = RULES[one_of("rule", entry.pop("rule"), RULES)]
            rules.append(_read_rule(kind, entry, depth))
        except InputError:
            with located(f"rule {index} ({kind.word})" if kind else f"rule {index}"):
                raise
    return rules


@functools.cache
def _rule_keys(registered: int) -> set[str]:
    """The keys of all rules. Their number tells the cache when a program has added one."""
    return {"rule"}.union(*(kind.fields() for kind in RULES.values()))


@functools.cache
def _signature(kind: type[Rule]) -> tuple[dict[str, Any], list[str]]:
    """For each key, a struct of that key alone, whose type msgspec then analyses only once; and
    the keys that are required."""
    fields = kind.fields()
    required = [key for key, field in fields.items() if field.default is dataclasses.MISSING]
    return {
        key: msgspec.defstruct(
            key, [("value", Any if key == "rules" else field.type)], array_like=True
        )
        for key, field in fields.items()
    }, required


def _read_rule(kind: type[Rule], entry: Document, depth: int) -> Rule:
    types, required = _signature(cast(Any, kind))
    arguments: Document = {}
    for key, value in entry.items():
        if key not in types:
            raise InputError(unknown("key", key, types))
        if key == "rules":
            arguments[key] = read_rules(value, depth + 1)
        elif value is not None:
            try:
                arguments[key] = msgspec.convert((value,), types[key], strict=False).value
            except msgspec.ValidationError:
                with located(key):
                    _convert(value, kind.fields()[key].type)
    for key in required:
        if key not in arguments:
            raise InputError(f"needs the key {key!r}")
    return kind(**arguments)


def _column(values: tuple[Any, ...], default: Any = None) -> Any:
    """One value for each object, or the default alone if none has its own."""
    if not values or (values[0] is None and values.count(None) == len(values)):
        return default
    return values if default is None else [default if one is None else one for one in values]


def _is_stored_answer(document: Any) -> bool:
    """Whether version 0.1 wrote it. It let more pass, and what it wrote must keep opening."""
    result = document.get("result") if isinstance(document, dict) else None
    return isinstance(result, dict) and list(result) == _FIRST_RESULT_KEYS


def scene_from_dict(document: Any, book: RuleBook | None = None) -> Scene:
    """The scene that a dictionary in the file format describes.

    Args:
        document: The dictionary. Its unknown keys are kept for `scene_to_dict`.
        book: What the scenes of one file share; `read_scenes` passes it.
    """
    stored = _is_stored_answer(document)
    document = tidy(document, SceneEntry.__struct_encode_fields__, other_words=not stored)
    top = _convert(document, SceneEntry)
    document["objects"], objects = _read_objects(top.objects, stored)
    if "rules" not in document and not stored:
        _require_no_rules_on(top.objects)
    columns = zip(*map(msgspec.structs.astuple, objects), strict=True) if objects else [()] * 11
    positions, names, classes, sizes, radii, yaws, weights, locks, turns, outlines, parts = columns
    book, rules = book or RuleBook(), read_rules(top.rules or [])
    with located("ontology"):
        ontology = book.ontology_for(top.ontology)
    if book.rules:  # but not those that an earlier run has added already
        words = {rule.word for rule in book.rules}
        own = [rule_to_dict(rule) for rule in rules if rule.word in words]
        added = [(rule, entry) for rule in book.rules if (entry := rule_to_dict(rule)) not in own]
        document["rules"] = [*(top.rules or []), *(entry for _, entry in added)]
        rules += [rule for rule, _ in added]
        if ontology is None:
            ontology = book.vocabulary_for(names, classes)
    if (locked := _column(locks, top.locked)) is not top.locked:
        # One letter for each object is not one list of letters for all.
        locked = [list(entry) if isinstance(entry, str) else entry for entry in locked]
    scene = Scene(
        positions,
        sizes=_column(sizes),
        radii=_column(radii),
        outlines=_column(outlines),
        parts=_column(parts) and msgspec.to_builtins(parts),
        yaw=_column(yaws),
        names=_column(names),
        classes=_column(classes),
        weights=_column(weights),
        locked=locked,
        turn=_column(turns, top.turn),
        rules=rules,
        ontology=ontology,
        edges=top.edges,
        dim=top.dim if objects else None,
        id=top.id,
    )
    if not stored and not all(size and any(size) for size in sizes):
        _require_bodies(scene, radii)
    if ontology is not None and (
        book.ontology is not None or not isinstance(top.ontology, dict | list)
    ):
        document |= _ontology_entry(scene)
    scene._document = document
    return scene


def _require_no_rules_on(objects: list[Document]) -> None:
    for key in map(str, set().union(*objects)):
        if reworded(key, ("rules",)):
            raise InputError(
                f"an object has the key {key!r}, but rules belong in the scene's 'rules'. "
                'If it means something else, add "rules": null to the scene'
            )


def _require_bodies(scene: Scene, radii: tuple[float | None, ...]) -> None:
    """Points never overlap, so such a rule most likely stands beside sizes that were not read."""
    for index, rule in enumerate(scene.rules):
        for members in _kept_apart_in_vain(scene, [rule]):
            if all(radii[member] is None for member in members):
                raise InputError(
                    f"rule {index} ({rule.word}): none of the objects has a size or a radius, so "
                    'they never overlap; give them one, give no_overlap a gap, or add "radius": 0 '
                    "if they are meant to be points"
                )


def _kept_apart_in_vain(scene: Scene, rules: Iterable[Rule]) -> Iterator[list[int]]:
    """The objects of each NoOverlap that has no gap, and several points but no body."""
    for rule in rules:
        yield from _kept_apart_in_vain(scene, getattr(rule, "rules", ()))
        if isinstance(rule, NoOverlap) and not np.any(rule.gap):
            members = scene.select(rule.objects)
            if len(members) > 1 and not (scene.is_box[members].any() or scene.radii[members].any()):
                yield members.tolist()


def _ontology_entry(scene: Scene) -> Document:
    """The part that the scene uses, so that a file stands on its own wherever it is written."""
    if scene.ontology is None:
        return {}
    return {"ontology": scene.ontology.above(scene._covered).to_dict()}


def _plain(value: Any) -> Any:
    if isinstance(value, Some):
        return {"some": _plain(value.some)}
    if is_geometry(value):
        return write_outline(value)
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
    has_radius = scene.radii > 0
    tall = scene.dim == 3  # an outline's height is in its size
    for points in _kept_apart_in_vain(scene, scene.rules):
        has_radius[points] = True  # or the file would be refused
    columns: list[tuple[str, Any, Any]] = [
        ("class", scene.classes or (), [name is not None for name in scene.classes or ()]),
        ("position", [None] * len(scene), [True] * len(scene)),
        ("size", scene.sizes.tolist(), scene.is_box & (~scene.is_shaped | tall)),
        ("outline", _plain(scene.outlines), [one is not None for one in scene.outlines or ()]),
        ("parts", _plain(scene.parts), [one is not None for one in scene.parts or ()]),
        ("radius", scene.radii.tolist(), has_radius),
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
    """A scene, or a result's scene with its verdict, in the file format.

    Args:
        item: A scene or a result.
    """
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
            "lower_bound": item.lower_bound,
            "max_violation": item.max_violation,
            "methods": list(item.methods),
            "conflict": [{"rule": c.rule, "objects": list(c.objects)} for c in item.conflict],
        }
        if scene._takes_rounds and any(rule.priority is not None for rule in scene.rules):
            document["result"]["dropped"] = item.dropped
    return document
