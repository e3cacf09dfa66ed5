"""JSON and YAML as dictionaries and lists, in which names stay as they were written."""

import unicodedata
from collections.abc import Iterable
from typing import Any

from ontonet.errors import InputError, import_extra
from ontonet.io.text import json_values
from ontonet.ontology.graph import MOST_LEVELS, as_id

MOST_REPEATED = 1_000_000
TOO_DEEP = f"the nesting is past the limit of {MOST_LEVELS} levels"


def _tidy(value: Any) -> Any:
    """Without stray spaces, and with one spelling for each accent."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip().strip("\0")
    return list(map(_tidy, value)) if isinstance(value, list) else value


def _merged(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """A key that comes twice keeps both values."""
    merged: dict[Any, Any] = {}
    for given_key, given in pairs:
        key, value = _tidy(given_key), _tidy(given)
        if key in merged:
            value = [
                one for v in (merged[key], value) for one in (v if isinstance(v, list) else [v])
            ]
        merged[key] = value
    return merged


def parse_json(text: str, source: str) -> Any:
    """One value, or a list of the values of JSON Lines."""
    found = json_values(text, source, object_pairs_hook=_merged, parse_float=str)
    values = [_tidy(value) for _, value in found]
    return values[0] if len(values) == 1 else values


def parse_yaml(text: str) -> Any:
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
                raise InputError(TOO_DEEP)
            if size > len(text) + MOST_REPEATED:
                raise InputError(f"the aliases repeat over {MOST_REPEATED:,} entries, the limit")
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
    return stack[0][0] if len(stack[0]) == 1 else stack[0]
