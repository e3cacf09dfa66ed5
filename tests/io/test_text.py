import json

import pytest

import ontonet as on
from ontonet.io.text import MOST_NESTING, decode, json_values


def values(text):
    return list(json_values(text, "a.json"))


@pytest.mark.parametrize("text", ["", "a;b\r\n1,5;café", "é,è\nà,ù\n", "Größe ±½ “x” € µ°"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"]
)
def test_each_encoding(text, encoding):
    assert decode(text.encode(encoding), "a") == text


def test_a_big_endian_mark():
    assert decode("\ufeffthé".encode("utf-16-be"), "a") == "thé"


def test_bytes_that_are_no_text():
    with pytest.raises(on.InputError, match="a: not UTF-8"):
        decode(b"ab\x81\x8d\xff", "a")


def test_fences_keep_their_lines():
    text = 'Here:\r\n```JSON\r\n{"a": "```"}\r\n```\r\nRun\n```sh\nls\n```\nor\n~~~\n[2]\n'
    assert values(text) == [(3, {"a": "```"}), (11, [2])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, // one\n"b": 2}', "line 1, column 10.*comment"),
        ("```\n[1,\n/* more */]\n```", "line 3.*comment"),
        ('{"a": [1, 2,]}', "trailing comma"),
        ("{'a': 1}", "double quotes"),
        ('```\n[1]\n```\n{"a": 1}', "line 4: JSON outside"),
        ("[" * 1000, "limit of nesting"),
        ("[" * 1_000_000, "limit of nesting"),
        ("[" * (MOST_NESTING + 1) + "]" * (MOST_NESTING + 1), "limit of nesting"),
    ],
    ids=lambda value: value[:20],
)
def test_the_cause_is_named(text, message):
    with pytest.raises(on.InputError, match=message):
        values(text)


def test_brackets_in_text_are_not_nesting():
    assert values("[" * MOST_NESTING + "]" * MOST_NESTING)
    texts = ["\\", '"' + "[" * 1000, [[1]] * 1000]
    assert values(json.dumps(texts)) == [(1, texts)]
