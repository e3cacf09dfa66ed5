"""Bytes as text, and text as JSON."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

import numpy as np

from ontonet.errors import InputError
from ontonet.io.storage import PathLike

MOST_NESTING = 500  # a taxonomy of 200 levels may take an object and a list for each
_SNIFFED = 250_000  # bytes
_NOT_ASCII = bytes(range(128, 256))
_BLANK = re.compile(r"[\s\ufeff]*")
_FENCE = re.compile(r"^[ \t]*(?:`{3,}|~{3,})(.*)$", re.MULTILINE)
_OPENING = re.compile(r'^[ \t]*(\[\s*)?\{\s*"', re.MULTILINE)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def decode(data: bytes, source: PathLike) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte-order mark."""
    stream = io.BytesIO(data)
    with reading(stream, stream_encoding(stream, source), source) as reader:
        return reader.read().removeprefix("\ufeff")


def stream_encoding(stream: BinaryIO, source: PathLike) -> str:
    """The codec of a stream that can seek. It leaves a byte-order mark in the text."""
    stream.seek(0)
    start = stream.read(4)
    if (marked := json.detect_encoding(start)) in ("utf-16", "utf-32"):
        return marked + ("-le" if start[0] == 0xFF else "-be")
    if marked != "utf-8":
        return marked.removesuffix("-sig")
    stream.seek(0)
    while (data := stream.read(_SNIFFED) + stream.readline(_SNIFFED)).isascii():
        if not data:
            return "utf-8"
    from bs4.dammit import UnicodeDammit

    whole_letters = data.rstrip(_NOT_ASCII) if stream.read(1) else data
    found = UnicodeDammit(whole_letters, ["utf-8", "windows-1252"]).original_encoding
    if found not in ("utf-8", "windows-1252"):
        raise _not_text(source)
    return found


@contextmanager
def reading(stream: BinaryIO, encoding: str, source: PathLike) -> Iterator[TextIO]:
    """A stream's text from its start, with the line ends as they are."""
    stream.seek(0)
    reader = io.TextIOWrapper(stream, encoding, newline="")
    try:
        yield reader
    except UnicodeDecodeError:
        raise _not_text(source) from None
    finally:
        if not stream.closed:
            reader.detach()  # or it would close the stream


def _not_text(source: PathLike) -> InputError:
    return InputError(f"{source}: not UTF-8 or Windows-1252 text; save it as UTF-8")


def unfenced(text: str, source: PathLike) -> str:
    """What lies in Markdown's fences, on the lines where it was; or all, if there are none."""
    if "```" not in text and "~~~" not in text:
        return text
    before, *rest = _FENCE.split(text)
    if not rest:
        return text
    kept: list[str] = []
    for place, (language, part) in enumerate(
        zip(["", *rest[::2]], [before, *rest[1::2]], strict=True)
    ):
        inside = place % 2 and re.match(r"\s*(json|ndjson|javascript|js\b|$)", language.lower())
        if not inside and (stray := _OPENING.search(part)):
            line = 1 + "".join(kept).count("\n") + part.count("\n", 0, stray.start())
            raise InputError(f"{source}, line {line}: JSON outside the Markdown fence")
        kept.append(part if inside else "\n" * part.count("\n"))
    return "".join(kept) if any(map(str.strip, kept)) else text


def json_values(
    text: str, source: PathLike, first_line: int = 1, **hooks: Any
) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the text or its fences, with the line on which it begins.

    Comments are named and not skipped, because one may stand for entries that were left out.
    `hooks` are those of `json.JSONDecoder`.
    """
    text, decoder = unfenced(text, source), json.JSONDecoder(**hooks)
    line, counted, end = first_line, 0, 0
    while (begin := _BLANK.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, begin), begin
        try:
            value, end = decoder.raw_decode(text, begin)
            too_deep = _is_too_deep(text[begin:end])
        except RecursionError:
            too_deep = True
        except json.JSONDecodeError as error:
            if not (too_deep := _is_too_deep(text[begin : error.pos])):
                at = first_line + error.lineno - 1
                within = f", in the value from line {line}" if at != line else ""
                place = f"{source}, line {at}, column {error.colno}{within}"
                raise InputError(f"{place}: not valid JSON: {_cause(error)}") from None
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from None
        except ValueError:
            raise InputError(f"{source}, line {line}: a number is too long") from None
        if too_deep:
            raise InputError(
                f"{source}, line {line}: nested too deeply; the limit of nesting is {MOST_NESTING}"
            )
        yield line, value


def _cause(error: json.JSONDecodeError) -> str:
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "it has a comment; remove it"
    if error.doc.startswith(("'", "“", "”"), error.pos):
        return 'text needs straight double quotes, "'
    return error.msg  # which names a trailing comma


def _is_too_deep(value: str) -> bool:
    if value.count("[") + value.count("{") <= MOST_NESTING:
        return False
    unescaped = value.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    opening = (brackets == ord("[")) | (brackets == ord("{"))
    return bool(np.where(opening, 1, -1).cumsum().max(initial=0) > MOST_NESTING)
