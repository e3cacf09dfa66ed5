"""Ontologies in dictionaries and lists: nested names, records or pairs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ontonet.checks import brief
from ontonet.errors import InputError
from ontonet.io.cells import fold, is_number
from ontonet.ontology import headers
from ontonet.ontology.documents import TOO_DEEP
from ontonet.ontology.graph import MOST_LEVELS, Id, Ontology, as_id, split_path
from ontonet.ontology.links import from_entries, from_pairs
from ontonet.ontology.obo import from_obo_graphs

_NESTING = "items", "nodes", "categories", "subs"  # further words for a record's children
_WRAPPERS = (
    "categories",
    "classes",
    "concepts",
    "taxonomy",
    "data",
    "terms",
    "nodes",
    "items",
    "tree",
)
_ABOUT = re.compile(
    r"version|description|desc|definition|comment|license|author|date|created|meta(data)?|\$schema"
    r"|url|synonyms?|xrefs?|examples?|aliases|attributes|properties|count|total|status"
)
_USE_RECORDS = 'write records such as {"id": "dog", "parent": "mammal"}'
_LISTS = list, tuple, set


def _unknown(cause: str) -> InputError:
    return InputError(f"not a form of taxonomy that we know: {cause}; {_USE_RECORDS}")


@lru_cache(1024)
def _keys(keys: tuple[Any, ...]) -> dict[str, Any]:
    """The key of each role that a record has."""
    names = list(map(str, keys))
    places = {role: headers.with_role(role, names) for role in ("id", "name", "parent", "children")}
    if places["children"] is None:
        places["children"] = next((k for k, name in enumerate(names) if name in _NESTING), None)
    if (parent := places["parent"]) is not None and (roles := headers.entry_roles(names)):
        word = fold(names[roles.key])
        if word.endswith("id") or (word in fold(names[parent]) and roles.key != places["name"]):
            places["id"] = roles.key
    if places["id"] == places["children"]:
        places["id"] = None
    linked = places["parent"] is not None or places["children"] is not None
    for role in "id", "name":  # without a link, "class" and "child" are names of classes
        if (place := places[role]) is not None and not linked:
            places[role] = None if headers.meanings(names[place])[role] else place
    return {role: keys[place] for role, place in places.items() if place is not None}


def _fields(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {role: record[key] for role, key in _keys(tuple(record)).items()}


def _is_record(value: Any) -> bool:
    """It has an id or a name. A dictionary of many keys holds classes, whatever they are called."""
    if not isinstance(value, Mapping) or len(value) > 100:
        return False
    fields = _fields(value)
    return isinstance(fields.get("id", fields.get("name")), str | int)


def _is_keyed_record(value: Any) -> bool:
    """The fields of a class, under its id: {"dog": {"parent": "mammal"}}."""
    if not isinstance(value, Mapping) or not 0 < len(value) <= 100:
        return False
    fields = {k for k in value if k in _keys(tuple(value)).values() or _ABOUT.fullmatch(str(k))}
    return _is_record(value) or (fields == value.keys() and all(str(k)[0].islower() for k in value))


def _items(value: Any) -> list[Any]:
    if isinstance(value, _LISTS):
        return list(value)
    if not isinstance(value, Mapping):
        return [] if value is None or value == "" else [value]
    if not _is_record(value) and any(map(_is_keyed_record, value.values())):
        return [_under_key(key, fields) for key, fields in value.items()]
    return [value] if value else []


def _under_key(key: Any, fields: Any) -> dict[Any, Any]:
    if not _is_keyed_record(fields):
        return {"name": key, "children": fields}
    found = _keys(tuple(fields))
    if {"id", "name"} <= found.keys():
        return dict(fields)
    return {"id" if "name" in found else "name": key, **fields}


def from_document(document: Any) -> Ontology:
    disjoint: list[Any] = []
    if isinstance(document, Mapping):
        if "classes" in document and document.keys() <= {"classes", "disjoint"}:
            disjoint, document = _items(document.get("disjoint")), document["classes"]
        elif any(isinstance(g, Mapping) and "nodes" in g for g in _items(document.get("graphs"))):
            return from_obo_graphs(document["graphs"])
    document = _unwrapped(document)
    top = _items(document)
    records = []
    for fields in map(_fields, filter(_is_record, top)):
        if "id" in fields or fields.get("parent") is not None:
            return _from_records(top, disjoint)
        records.append(fields)
    names = {fields["name"] for fields in records}
    if any(c in names for f in records for c in _items(f.get("children")) if isinstance(c, str)):
        return _from_records(top, disjoint)
    if top and all(isinstance(e, list | tuple) and len(e) == 2 for e in top):
        return from_pairs(top, _USE_RECORDS, disjoint)
    if top and all(_is_levels(entry) for entry in top):
        return Ontology.from_paths(map(_levels, top), disjoint)
    _check_list(top)
    values = list(document.values()) if top == [document] and isinstance(document, Mapping) else []
    if values[1:] and not records and all(value and isinstance(value, str) for value in values):
        _check_names(document)
        raise _unknown("each key has one value, which may be its name, its parent or its child")
    paths = [
        path
        for entry in top
        for path in ([tuple(entry)] if isinstance(entry, list | tuple) else _paths(entry, (), 0))
    ]
    if all(len(path) <= 2 for path in paths) and isinstance(document, Mapping):
        tops = {path[0] for path in paths}
        if any(path[1] in tops and path[1] != path[0] for path in paths if path[1:]):
            # {"animal": ["mammal"], "mammal": ["dog"]} lists each class's children.
            return from_pairs([(None, *path)[-2:] for path in paths], _USE_RECORDS, disjoint)
    return Ontology.from_paths(paths, disjoint)


def _unwrapped(document: Any) -> Any:
    """What lies in {"version": 2, "categories": [records]}."""
    if not isinstance(document, Mapping):
        return document
    if "nodes" in document and not document.keys().isdisjoint(["edges", "links", "adjacency"]):
        raise _unknown("the links of a graph may point up or down")
    inner = {
        key: value
        for key, value in document.items()
        if isinstance(value, (Mapping, *_LISTS)) and not _ABOUT.fullmatch(str(key))
    }
    if len(inner) != 1:
        return document
    ((key, inside),) = inner.items()
    if key in ("edges", "pairs", "paths") and isinstance(inside, list) and not _is_record(document):
        return inside
    entries = [_fields(entry) for entry in _items(inside) if _is_record(entry)]
    linked = any(fields.get("parent") for fields in entries) or (
        any(isinstance(c, str | int) for f in entries for c in _items(f.get("children")))
        and all("id" in fields for fields in entries)
    )
    if _is_record(document):
        return inside if linked and _keys(tuple(document)).get("children") != key else document
    wrapper = key in _WRAPPERS
    described = any(_ABOUT.fullmatch(str(other)) for other in document)
    if wrapper and (entries or described):
        return _unwrapped(inside)
    return inside if linked and (len(document) == 1 or described) else document


def _is_levels(entry: Any) -> bool:
    """A row of a table, as in {"kingdom": "Animalia", "species": "dog"}."""
    flat = isinstance(entry, Mapping) and not any(
        isinstance(v, (Mapping, *_LISTS)) for v in entry.values()
    )
    return flat and len(headers.level_columns(list(map(str, entry)))) > 1


def _levels(entry: Mapping[Any, Any]) -> list[Any]:
    values = list(entry.values())
    return [values[k] for k in headers.level_columns(list(map(str, entry))) if values[k]]


def _check_list(entries: Sequence[Any]) -> None:
    """Dictionaries in a list that share their keys are records, and not names."""
    shapes = [frozenset(e) for e in entries if isinstance(e, Mapping) and e and not _is_record(e)]
    scalars = any(isinstance(v, str) for e in entries if isinstance(e, Mapping) for v in e.values())
    if len(set(shapes)) < len(shapes) and (scalars or any(len(shape) > 1 for shape in shapes)):
        keys = sorted({str(key) for shape in shapes for key in shape})
        raise _unknown(f"records with the keys {brief(keys)}")


def _check_names(mapping: Mapping[Any, Any]) -> None:
    """Refuse a dictionary whose values are no children: numbers, descriptions or parents."""
    fields = _fields(mapping) if len(mapping) <= 100 else {}
    if fields.keys() == {"children"} or ("name" in fields and fields["name"] is None):
        only_fields = len(fields) == len(mapping) and "children" in mapping
        if only_fields and any(map(_is_record, _items(fields["children"]))):
            raise _unknown("a record with children has no name")
    single = {key: value for key, value in mapping.items() if isinstance(value, str | int | float)}
    for key, value in single.items():
        text = str(value)
        described = len(text.split()) > 5 or "://" in text or is_number(text) != is_number(str(key))
        if text and (
            described or _ABOUT.fullmatch(str(key)) or fold(str(key)) in ("source", "type")
        ):
            raise _unknown(f"{brief(value)} under {brief(key)} is hardly a class")
    inner = [
        e for value in mapping.values() for e in _items(value) if single and isinstance(e, Mapping)
    ]
    if again := [key for key in single if any(isinstance(e.get(key), str) for e in inner)]:
        raise _unknown(f"{brief(again[0])} comes at each level, as a record's key does")
    values = [value for value in single.values() if value != ""]
    if len(set(values)) < len(values) or any(v in mapping and v != k for k, v in single.items()):
        raise _unknown(f"in {brief(dict(single))}, a value may be its key's parent or its child")


def _check_record(record: Mapping[Any, Any]) -> None:
    """Refuse one whose children may lie under a key that we do not know."""
    known = _keys(tuple(record))
    for key, value in record.items() if known.keys().isdisjoint(["children", "parent"]) else ():
        if isinstance(value, list | Mapping) and key not in known.values():
            inner = [entry for entry in _items(value) if _is_record(entry)]
            if inner and not _ABOUT.fullmatch(str(key).lower()):
                raise _unknown(f"the key {key!r} may hold children, which belong under 'children'")


def _paths(value: Any, above: tuple[Id, ...], depth: int) -> Iterator[tuple[Id, ...]]:
    if depth > 2 * MOST_LEVELS:
        raise InputError(TOO_DEEP)
    if _is_record(value):
        _check_record(value)
        fields = _fields(value)
        if fields.get("parent") and above:
            raise _unknown(f"records that give their parents lie under the name {above[-1]!r}")
        if "children" not in fields and not above:
            _check_unlinked(value)
        yield (path := (*above, as_id(fields.get("name") or fields.get("id"))))
        yield from _paths(fields.get("children"), path, depth + 1)
    elif isinstance(value, Mapping):
        _check_names(value)
        for key, below in value.items():
            if _is_keyed_record(below) and not (_is_record(below) and "children" in _fields(below)):
                yield from _paths(_under_key(key, below), above, depth + 1)
            else:
                yield (path := (*above, as_id(key)))
                yield from _paths(below, path, depth + 1)
    elif isinstance(value, str) and value:
        yield (*above, *(split_path(value) if not above else [value]))
    elif isinstance(value, int | float):
        yield (*above, as_id(value))
    elif isinstance(value, (*_LISTS, str)) or value is None:
        _check_list(items := _items(value))
        for item in items:
            if isinstance(item, _LISTS):
                raise _unknown(f"the list {brief(item)} lies within a list of names")
            yield from _paths(item, above, depth + 1)
    else:
        raise InputError(f"expected names, lists and dictionaries; got {brief(value)}")


def _check_unlinked(record: Mapping[Any, Any]) -> None:
    """A record with no parent and no children may have them under another key."""
    known = _keys(tuple(record))
    strange = [
        key
        for key, value in record.items()
        if value and key not in known.values() and not _ABOUT.fullmatch(str(key).lower())
    ]
    if strange and "parent" not in known:
        raise _unknown(f"a record has no parent and no children, but has {brief(strange)}")


def _from_records(records: list[Any], disjoint: list[Any]) -> Ontology:
    parents: dict[Id, list[Any]] = {}
    names: dict[Id, str] = {}
    children: list[tuple[Id, Any]] = []
    queue: list[tuple[Any, list[Id], int]] = [(record, [], 0) for record in records]
    for given, above, depth in queue:
        if depth > MOST_LEVELS:
            raise InputError(TOO_DEEP)
        _check_record(record := given if isinstance(given, Mapping) else {"id": given})
        fields = _fields(record)
        if (key := fields.get("id", fields.get("name"))) is None:
            raise InputError(f"{brief(given)} has no id")
        listed = [_id_of(parent) for parent in _items(fields.get("parent"))]
        parents.setdefault(as_id(key), []).extend(above + listed)
        if name := fields.get("name"):
            names[key] = _english(name)
        for child in _items(fields.get("children")):
            if isinstance(child, Mapping):
                queue.append((child, [key], depth + 1))
            else:
                children.append((key, child))
    if not children and not any(parents.values()):
        for record in filter(_is_record, records):
            _check_unlinked(record)
    return from_entries(parents, names, disjoint, children)


def _id_of(parent: Any) -> Any:
    if not _is_record(parent):
        return parent
    fields = _fields(parent)
    return fields.get("id", fields.get("name"))


def _english(name: Any) -> Any:
    """A name may be given in several languages: {"en": "dog", "de": "Hund"}."""
    name = name.get("en", name) if isinstance(name, Mapping) else name
    if not isinstance(name, str | int):
        raise InputError(f"a name must be text; got {brief(name)}")
    return name
