"""The small schema, against the limits that three vendors document for structured output."""

import json

import jsonschema
import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main

SCHEMA = json.loads(CliRunner().invoke(main, ["schema", "--small"]).stdout)
RULES = SCHEMA["properties"]["rules"]["items"]["anyOf"]


def walk(node, depth=1):
    yield node, depth
    for option in node.get("anyOf", []):
        yield from walk(option, depth)
    for child in *node.get("properties", {}).values(), *filter(None, [node.get("items")]):
        yield from walk(child, depth + 1)


NODES = [node for node, _ in walk(SCHEMA)]
RECORDS = [node for node in NODES if node.get("type") == "object"]
KEYS = [key for record in RECORDS for key in record["properties"]]
WORDS = [word for node in NODES for word in node.get("enum", [])]


def test_anthropic():
    """platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules"""
    refused = {"oneOf", "not", "minimum", "maximum", "minLength", "maxLength", "maxItems"}
    assert not any(refused & node.keys() or "$ref" in node for node in NODES)  # so no recursion
    unions = [node for node in NODES if "anyOf" in node or isinstance(node["type"], list)]
    assert len(unions) <= 16 and all(node.keys() <= {"anyOf", "description"} for node in unions)
    assert len(KEYS) - sum(len(record["required"]) for record in RECORDS) <= 24
    assert all(record["additionalProperties"] is False for record in RECORDS)


def test_gemini():
    """The keywords that the Gemini API lists for response_json_schema, less its references."""
    listed = {"type", "format", "title", "description", "enum", "items", "prefixItems", "minItems",
              "maxItems", "minimum", "maximum", "anyOf", "oneOf", "properties",
              "additionalProperties", "required"}  # fmt: skip
    assert all(node.keys() <= listed for node in NODES)
    assert all(isinstance(word, str) for word in WORDS)


def test_openai():
    """developers.openai.com/api/docs/guides/structured-outputs"""
    assert SCHEMA["type"] == "object" and "anyOf" not in SCHEMA
    assert all(record["required"] == list(record["properties"]) for record in RECORDS)
    assert len(KEYS) <= 5000 and max(depth for _, depth in walk(SCHEMA)) <= 10
    assert len(WORDS) <= 1000 and len("".join(KEYS + WORDS)) <= 120_000


def test_every_key_is_described():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert all(key["description"] for record in RECORDS for key in record["properties"].values())


@pytest.mark.parametrize(
    ("word", "keys"),
    [(word, rule["required"]) for rule in RULES for word in rule["properties"]["rule"]["enum"]],
)
def test_each_rule_that_it_allows_is_read_and_met(word, keys):
    values = {"rule": word, "a": "cup", "b": "desk", "gap": 0, "frame": "target", "wall": None}
    values |= {"lower": [1, 1, 1], "upper": [5, 5, 5], "min": 1, "max": 1}
    common = {"class": "thing", "yaw": 0, "locked": []}
    document = {
        "objects": [
            {"name": "cup", "position": [1, 1, 1], "size": [0.5, 0.5, 0.5], **common},
            {"name": "desk", "position": [4, 3, 1], "size": [2, 1, 1], **common},
        ],
        "rules": [
            {"rule": "within", "lower": [0, 0, 0], "upper": [9, 9, 9]},
            {key: values[key] for key in keys},
        ],
    }
    jsonschema.validate(document, SCHEMA)
    assert on.repair(on.scene_from_dict(document)).feasible
