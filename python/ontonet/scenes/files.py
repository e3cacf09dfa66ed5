"""Scene files: JSON and JSON Lines."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ontonet.checks import brief
from ontonet.collection import collector_paused
from ontonet.errors import InputError, located, unknown
from ontonet.io.storage import PathLike, decode, read_bytes, write_bytes
from ontonet.ontology.graph import Ontology
from ontonet.rules.base import Rule
from ontonet.rules.logic import as_rules
from ontonet.scenes.books import RuleBook, vocabulary
from ontonet.scenes.documents import Document, read_rules, scene_from_dict, scene_to_dict
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene

_BLANK = re.compile(r"[\s\ufeff]*")


def _unrepeated(pairs: list[tuple[str, Any]]) -> Document:
    document = dict(pairs)
    if len(document) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {key!r} appears twice in {brief(document)}")
    return document


def json_values(text: str, source: PathLike) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the text, with the line on which it begins."""
    decoder = json.JSONDecoder(object_pairs_hook=_unrepeated)
    line, counted, end = 1, 0, 0
    while (begin := _BLANK.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, begin), begin
        try:
            value, end = decoder.raw_decode(text, begin)
        except json.JSONDecodeError as error:
            within = f", in the scene from line {line}" if error.lineno != line else ""
            place = f"{source}, line {error.lineno}, column {error.colno}{within}"
            raise InputError(f"{place}: not valid JSON: {error.msg}") from None
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from None
        except RecursionError, ValueError:
            raise InputError(
                f"{source}, line {line}: nested too deeply, or a number too long"
            ) from None
        yield line, value


def read_book(
    rules: PathLike | Iterable[Rule] | None, ontology: PathLike | Ontology | None
) -> RuleBook:
    """A file of rules is a list of them, one on each line, or {"rules": ..., "ontology": ...}."""
    chosen = ontology if isinstance(ontology, Ontology | None) else Ontology.read(ontology)
    if not isinstance(rules, str | os.PathLike):
        return RuleBook(as_rules(() if rules is None else rules), chosen)
    values = [value for _, value in json_values(decode(read_bytes(rules), rules), rules)]
    with located(str(rules)):
        if not values:
            raise InputError("the file is empty")
        top = {"rules": values[0] if len(values) == 1 and isinstance(values[0], list) else values}
        if len(values) == 1 and isinstance(values[0], dict):
            folded = {key.strip().lower(): value for key, value in values[0].items()}
            top = top if "rule" in folded else folded
        for key in top.keys() - {"rules", "ontology"}:
            raise InputError(unknown("key", key, ["rules", "ontology"]))
        with located("ontology"):
            chosen = RuleBook((), chosen, Path(rules).parent).ontology_for(top.get("ontology"))
        return RuleBook(read_rules(top.get("rules", [])), chosen)


@collector_paused()
def parse_scenes(data: bytes, source: PathLike, book: RuleBook | None = None) -> list[Scene]:
    documents = [
        (f"scene {index}" if isinstance(value, list) else f"line {line}", document)
        for line, value in json_values(decode(data, source), source)
        for index, document in enumerate(value if isinstance(value, list) else [value])
    ]
    book = replace(book or RuleBook(), folder=Path(source).parent)
    if book.rules and book.ontology is None and len(documents) > 1:
        book.vocabulary = vocabulary(document for _, document in documents)
    scenes = []
    for place, document in documents:
        with located(f"{source}, {place}"):
            scenes.append(scene_from_dict(document, book))
    if not scenes and Path(source).suffix.lower() == ".json" and b"[" not in data:
        raise InputError(f"{source}: the file is empty")
    return scenes


def read_scenes(
    path: PathLike,
    *,
    rules: PathLike | Iterable[Rule] | None = None,
    ontology: PathLike | Ontology | None = None,
) -> list[Scene]:
    """Read one scene, a JSON list of them, or one on each line.

    `rules` follow each scene's own, and `ontology` takes the place of its own. Each may be a file.
    """
    return parse_scenes(read_bytes(path), path, read_book(rules, ontology))


def encode(documents: list[Document], path: PathLike | None = None) -> bytes:
    """JSON for a `.json` path, and otherwise JSON Lines."""
    if path is not None and Path(path).suffix.lower() == ".json":
        return _dump(documents[0] if len(documents) == 1 else documents)
    return b"".join(map(_dump, documents))


def _dump(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value) + b"\n"
    except (UnicodeEncodeError, RecursionError) as error:
        raise InputError(f"the scene cannot be written as JSON: {error}") from None


@collector_paused()
def write_scenes(items: Scene | Result | Iterable[Scene | Result], path: PathLike) -> None:
    """Write scenes or results. An earlier file is replaced only once the new one is whole."""
    batch = [items] if isinstance(items, Scene | Result) else items
    write_bytes(path, encode([scene_to_dict(item) for item in batch], path))
