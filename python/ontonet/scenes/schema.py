"""The JSON Schema of a scene, derived from the classes that read one."""

import dataclasses
import inspect
from typing import Any

import msgspec

from ontonet.rules.base import RULES, Rule
from ontonet.rules.states import Triplets
from ontonet.scenes.documents import ObjectEntry, PartEntry, SceneEntry
from ontonet.scenes.keys import Document
from ontonet.scenes.objects import TURNS
from ontonet.scenes.result import Status
from ontonet.scenes.selection import Some
from ontonet.scenes.small_schema import small_schema

_RULE_LIST = {"type": "array", "items": {"$ref": "#/$defs/rule"}}
_WORDS = {"turn": TURNS, "frame": ("world", "target")}


def scene_schema(*, strict: bool = False, small: bool = False) -> Document:
    """The JSON Schema of a scene.

    Args:
        strict: List every key as required, with `null` for its default.
        small: Describe only rooms of boxes, within the limits that Anthropic, Google and OpenAI
            document for structured output. It is always strict.
    """
    if small:
        return small_schema()

    def closed(about: Any, properties: Document, required: list[str]) -> Document:
        if strict:
            nullable = {key: _nullable(kind) for key, kind in properties.items()}
            properties = {**nullable, **{key: properties[key] for key in required}}
        return {
            "type": "object",
            "description": " ".join((inspect.getdoc(about) or "").split()),
            "properties": properties,
            "required": list(properties) if strict else required,
            "additionalProperties": False,
        }

    def entry(struct: type[msgspec.Struct], **overrides: Document) -> Document:
        fields = msgspec.structs.fields(struct)
        properties = {field.encode_name: _value(field.encode_name, field.type) for field in fields}
        return closed(struct, properties | overrides, [f.encode_name for f in fields if f.required])

    def rule(kind: type[Rule]) -> Document:
        fields = kind.fields()
        properties = {key: _value(key, field.type) for key, field in fields.items()}
        required = [key for key, field in fields.items() if field.default is dataclasses.MISSING]
        word = {"rule": {"type": "string", "enum": [kind.word]}}
        return closed(kind, word | properties, ["rule", *required])

    def record(about: Any, **properties: Document) -> Document:
        return closed(about, properties, list(properties))

    extra = {}
    if not strict:  # what `ontonet repair` adds
        names = _value("", list[str])
        culprit = record(None, rule={"type": "integer"}, objects=names)
        extra["result"] = record(
            None,
            status={"type": "string", "enum": [status.value for status in Status]},
            cost={"type": "number"},
            max_violation={"type": "number"},
            conflict={"type": "array", "items": culprit},
        )
        # Not required, because stored results may lack them.
        extra["result"]["properties"] |= {
            "lower_bound": {"type": "number"},
            "methods": names,
            "dropped": _value("", list[int]),
        }
    sparse = {key: _value(key, kind) for key, kind in Triplets.__annotations__.items()}
    classes = record(None, id=_value("", str | int), parents=_value("", list[str | int]))
    ontology = record(None, classes={"type": "array", "items": classes})
    extra["ontology"] = ontology if strict else {"type": ["object", "array", "string"]}
    objects = {"type": "array", "items": entry(ObjectEntry)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Scene",
        **entry(SceneEntry, objects=objects, rules=_RULE_LIST, **extra),
        "$defs": {
            "rule": {"anyOf": [rule(kind) for kind in RULES.values()]},
            "PartEntry": entry(PartEntry),
            "Some": record(Some, some=_value("", Some.__annotations__["some"])),
            "Triplets": record(Triplets, **sparse),
        },
    }


def _value(key: str, kind: Any) -> Document:
    if key == "rules":
        return _RULE_LIST
    if key in _WORDS:
        return {"type": "string", "enum": list(_WORDS[key])}
    return msgspec.json.schema_components([kind])[0][0]


def _nullable(schema: Document) -> Document:
    options = schema.get("anyOf", [schema])
    return {
        "anyOf": [option for option in options if option != {"type": "null"}] + [{"type": "null"}]
    }
