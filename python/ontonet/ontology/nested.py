"""Ontologies in JSON and YAML: nested names, or records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ontonet.checks import brief
from ontonet.errors import InputError, import_extra
from ontonet.ontology.graph import MOST_LEVELS, Id, Ontology, as_id, split_path
from ontonet.ontology.reports import missing_parents

_NAME, _ID = ("name", "label", "title"), ("id", "code")
_CHILDREN = ("children", "subclasses", "subcategories", "narrower")
_PARENTS = ("parents", "parent", "parent_id", "parentid", "broader")
_NO_PARENT = "0", "-1", "-", "null", "none", "nan", "n/a"
MOST_REPEATED = 1_000_000
_TOO_DEEP = f"the nesting is past the limit of {MOST_LEVELS} levels"


def _merged(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """A key that comes twice keeps both values."""
    merged: dict[Any, Any] = {}
    for key, value in pairs:
        merged[key] = [merged[key], value] if key in merged else value
    return merged


def from_json(text: str) -> Ontology:
    try:
        return from_document(json.loads(text, object_pairs_hook=_merged, parse_float=str))
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None


def from_yaml(text: str) -> Ontology:
    """Built from the parser's events, so that every scalar stays text, `NO` and `007` too."""
    yaml = import_extra("yaml", "ontologies")
    stack: list[list[Any]] = [[]]
    opened: list[tuple[str | None, int]] = []
    anchors: dict[str | None, tuple[Any, int]] = {}
    size = 0  # with aliases spelt out
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append([])
                opened.append((event.anchor, size))
            elif isinstance(event, yaml.CollectionEndEvent):
                value: Any = stack.pop()
                if isinstance(event, yaml.MappingEndEvent):
                    value = _merged(zip(map(as_id, value[::2]), value[1::2], strict=True))
                anchor, before = opened.pop()
                stack[-1].append(value)
                anchors[anchor] = value, size - before
            elif isinstance(event, yaml.ScalarEvent):
                null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
                stack[-1].append(None if null else event.value)
                anchors[event.anchor] = stack[-1][-1], 0
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise InputError(f"the alias *{event.anchor} has no finished anchor")
                stack[-1].append(anchors[event.anchor][0])
                size += anchors[event.anchor][1]
            size += 1
            if len(stack) > 2 * MOST_LEVELS:
                raise InputError(_TOO_DEEP)
            if size > len(text) + MOST_REPEATED:
                raise InputError(f"the aliases repeat over {MOST_REPEATED:,} entries, the limit")
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
    return from_document(stack[0][0] if len(stack[0]) == 1 else stack[0])


def _folded(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).casefold(): value for key, value in record.items()}


def _first(record: dict[str, Any], keys: Iterable[str]) -> Any:
    for key in keys:
        if key in record:
            return record[key]
    return None


def _field(record: Mapping[Any, Any], keys: Iterable[str]) -> Any:
    return _first(_folded(record), keys)


def _is_record(value: Any) -> bool:
    return isinstance(value, Mapping) and isinstance(_field(value, _ID + _NAME), str | int)


def _items(value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]


def from_document(document: Any) -> Ontology:
    disjoint: list[Any] = []
    if isinstance(document, Mapping) and "classes" in document:
        if document.keys() <= {"classes", "disjoint"}:
            disjoint, document = _items(document.get("disjoint")), document["classes"]
    elif isinstance(document, Mapping) and not _is_record(document) and len(document) == 1:
        (inside,) = document.values()
        if isinstance(inside, list) and any(_is_record(r) and _field(r, _PARENTS) for r in inside):
            document = inside  # {"categories": [records]}
    top = _items(document)
    if any(_is_record(entry) and (_field(entry, _ID + _PARENTS) is not None) for entry in top):
        return _from_records(top, disjoint)
    if top and all(isinstance(e, list | tuple) and len(e) == 2 for e in top):
        return Ontology.from_edges(top, disjoint=disjoint)
    paths = [
        path
        for entry in top
        for path in ([tuple(entry)] if isinstance(entry, list | tuple) else _paths(entry, (), 0))
    ]
    if all(len(path) <= 2 for path in paths) and isinstance(document, Mapping):
        tops = {path[0] for path in paths}
        if any(path[1] in tops and path[1] != path[0] for path in paths if path[1:]):
            # {"animal": ["mammal"], "mammal": ["dog"]} lists each class's children.
            return Ontology.from_edges([(None, *path)[-2:] for path in paths], disjoint=disjoint)
    return Ontology.from_paths(paths, disjoint)


def _paths(value: Any, above: tuple[Id, ...], depth: int) -> Iterator[tuple[Id, ...]]:
    if depth > 2 * MOST_LEVELS:
        raise InputError(_TOO_DEEP)
    if _is_record(value):
        value = {_field(value, _NAME + _ID): _field(value, _CHILDREN)}
    if isinstance(value, Mapping):
        for key, below in value.items():
            yield (path := (*above, as_id(key)))
            yield from _paths(below, path, depth + 1)
    elif isinstance(value, str) and value:
        yield (*above, *(split_path(value) if not above else [value]))
    elif isinstance(value, int | float):
        yield (*above, as_id(value))
    elif isinstance(value, list | tuple | set | str | None):
        for item in _items(value):
            yield from _paths(item, above, depth + 1)
    else:
        raise InputError(f"expected names, lists and dictionaries; got {brief(value)}")


def _from_records(records: list[Any], disjoint: list[Any]) -> Ontology:
    parents: dict[Id, list[Any]] = {}
    names: dict[Id, str] = {}
    queue: list[tuple[Any, list[Id], int]] = [(record, [], 0) for record in records]
    for given, above, depth in queue:
        record = _folded(given) if isinstance(given, dict) else {"id": given}
        if depth > MOST_LEVELS:
            raise InputError(_TOO_DEEP)
        if (key := _first(record, _ID + _NAME)) is None:
            raise InputError(f"{brief(given)} has no id")
        parents.setdefault(as_id(key), []).extend(above + _items(_first(record, _PARENTS)))
        if name := _first(record, _NAME):
            names[key] = name
        if children := _first(record, _CHILDREN):
            queue += [(child, [key], depth + 1) for child in _items(children)]
    return with_parents_found(parents, names, disjoint)


def with_parents_found(
    parents: dict[Id, list[Any]], names: dict[Id, str], disjoint: Iterable[Any] = ()
) -> Ontology:
    """Where each class has an entry: a parent may be given by its name, or as none at all."""
    strays = [above for above in parents.values() if any(as_id(p) not in parents for p in above)]
    words = Ontology(dict.fromkeys(parents if strays else (), ()), names)
    missing: dict[Id, None] = {}
    for above in strays:
        # Where a column of numbers has gaps, pandas writes 7 as 7.0.
        above[:] = [p if p in words else re.sub(r"^(-?\d+)\.0$", r"\1", str(p)) for p in above]
        above[:] = [p for p in above if p in words or p.lower() not in _NO_PARENT]
        missing.update((as_id(parent), None) for parent in above if parent not in words)
        above[:] = [parent if parent in missing else words.resolve(parent) for parent in above]
    names = {key: name for key, name in names.items() if name != key}
    return Ontology(parents, names, disjoint, missing_parents(missing) if names else [])
