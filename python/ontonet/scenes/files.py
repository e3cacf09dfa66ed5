"""Scene files: JSON and JSON Lines."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from ontonet.checks import brief
from ontonet.collection import collector_paused
from ontonet.errors import InputError, located, unknown
from ontonet.io.storage import PathLike, read_bytes, replacing
from ontonet.io.text import MOST_NESTING, decode, json_values
from ontonet.ontology.graph import Ontology
from ontonet.rules.base import Rule
from ontonet.rules.logic import as_rules
from ontonet.scenes.books import RuleBook
from ontonet.scenes.documents import read_rules, scene_from_dict, scene_to_dict
from ontonet.scenes.keys import Document, fold_keys
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene


def _unrepeated(pairs: list[tuple[str, Any]]) -> Document:
    document = dict(pairs)
    if len(document) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {key!r} appears twice in {brief(document)}")
    return document


def _values(data: bytes, source: PathLike, first_line: int = 1) -> Iterable[tuple[int, Any]]:
    """msgspec is quicker on a plain scene, but checks neither nesting nor repeats."""
    shallow = len(data) <= 2 * MOST_NESTING or data.count(b"{") + data.count(b"[") <= MOST_NESTING
    if shallow and data[:1] == b"{":
        try:
            value = msgspec.json.decode(data)
            # A repeated key is dropped, and its colon with it.
            if msgspec.json.encode(value).count(b":") == data.count(b":") + data.count(b"\\u003"):
                return [(first_line, value)]
        except ValueError, RecursionError, msgspec.DecodeError:
            pass
    text = decode(data, source if first_line == 1 else f"{source}, line {first_line}")
    return json_values(text, source, first_line, object_pairs_hook=_unrepeated)


def parse_documents(
    data: bytes, source: PathLike, first_line: int = 1
) -> Iterator[tuple[str, Any]]:
    """Each scene's place, for messages, and its document."""
    for line, value in _values(data, source, first_line):
        if isinstance(value, list):
            start = f"{source}, line {line}" if line > 1 else source
            yield from ((f"{start}, scene {index}", one) for index, one in enumerate(value))
        else:
            yield f"{source}, line {line}", value


def _is_json(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".json"


def require_content(data: bytes, source: PathLike) -> None:
    """JSON Lines may be empty, but JSON may not."""
    if _is_json(source) and b"{" not in data and not decode(data, source).strip():
        raise InputError(f"{source}: the file is empty")


def read_book(
    rules: PathLike | Iterable[Rule] | None, ontology: PathLike | Ontology | None, source: PathLike
) -> RuleBook:
    """What the scenes in `source` share.

    A file of rules is a list of them, one on each line, or {"rules": ..., "ontology": ...}.
    """
    chosen = ontology if isinstance(ontology, Ontology | None) else Ontology.read(ontology)
    if not isinstance(rules, str | os.PathLike):
        return RuleBook(as_rules(() if rules is None else rules), chosen, Path(source).parent)
    values = [value for _, value in _values(read_bytes(rules), rules)]
    beside = RuleBook((), chosen, Path(rules).parent)
    with located(str(rules)):
        if not values:
            raise InputError("the file is empty")
        top = {"rules": values[0] if len(values) == 1 and isinstance(values[0], list) else values}
        if len(values) == 1 and isinstance(values[0], dict):
            folded = fold_keys(values[0], ["rule", "rules", "ontology"])
            top = top if "rule" in folded else folded
        for key in top.keys() - {"rules", "ontology"}:
            raise InputError(unknown("key", key, ["rules", "ontology"]))
        with located("ontology"):
            chosen = beside.ontology_for(top.get("ontology"))
        return RuleBook(read_rules(top.get("rules", [])), chosen, Path(source).parent, beside.files)


@collector_paused()
def read_scenes(
    path: PathLike,
    *,
    rules: PathLike | Iterable[Rule] | None = None,
    ontology: PathLike | Ontology | None = None,
) -> list[Scene]:
    """Read one scene, a JSON list of them, or one on each line.

    Args:
        path: A file of JSON or JSON Lines, which may be inside a Markdown fence.
        rules: Rules, or a file of them, that follow each scene's own.
        ontology: An ontology, or its file, that takes the place of each scene's own.
    """
    data, book, scenes = read_bytes(path), read_book(rules, ontology, path), []
    require_content(data, path)
    for place, document in parse_documents(data, path):
        with located(place):
            scenes.append(scene_from_dict(document, book))
    book.require_classes_met()
    return scenes


def encode(document: Document) -> bytes:
    try:
        return msgspec.json.encode(document)
    except (UnicodeEncodeError, RecursionError) as error:
        raise InputError(f"the scene cannot be written as JSON: {error}") from None


class SceneWriter:
    """Writes JSON Lines or, for a `.json` path, one scene alone and any other number as a list."""

    def __init__(self, stream: BinaryIO, path: PathLike) -> None:
        self._stream, self._is_json = stream, _is_json(path)
        self._first, self._count = b"", 0

    def add(self, item: Scene | Result) -> None:
        data = encode(scene_to_dict(item))
        self._count += 1
        if not self._is_json:
            self._stream.write(data + b"\n")
        elif self._count == 1:
            self._first = data
        else:
            self._stream.write((b"[%b," % self._first if self._count == 2 else b",") + data)

    def finish(self) -> None:
        if self._is_json:
            self._stream.write({0: b"[]", 1: self._first}.get(self._count, b"]") + b"\n")


def write_scenes(items: Scene | Result | Iterable[Scene | Result], path: PathLike) -> None:
    """Write scenes or results. An earlier file is replaced only once the new one is whole.

    Args:
        items: A scene, a result, or any number of them.
        path: Written as JSON if it ends in `.json`, and otherwise as JSON Lines.
    """
    with replacing(path) as file:
        writer = SceneWriter(file, path)
        for item in [items] if isinstance(items, Scene | Result) else items:
            writer.add(item)
        writer.finish()
