"""Scenes from a stream. JSON Lines is read as it arrives, and a bad line spoils no other."""

import codecs
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from typing import Any, NamedTuple

from ontonet.errors import InputError, located
from ontonet.scenes.books import RuleBook
from ontonet.scenes.documents import scene_from_dict
from ontonet.scenes.files import parse_documents, require_content
from ontonet.scenes.scene import Scene

# A batch is what has arrived, up to these sizes: enough for every core, and little memory.
BATCH_BYTES, BATCH_SCENES = 2**22, 512
LOOKAHEAD = 100  # lines, among which JSON Lines has a whole scene

_LIST = re.compile(rb"\s*\[\s*([{\]]|$)")
_OBJECTS = re.compile(rb'"objects"\s*:\s*\[\s*\{', re.IGNORECASE)

type _Parsed = tuple[str, Any] | InputError


class Entry(NamedTuple):
    number: int  # from 0; bad scenes count too
    place: str
    scene: Scene


def scene_batches(
    stream: BufferedIOBase, source: str, book: RuleBook, complain: Callable[[InputError], object]
) -> Iterator[list[Entry]]:
    """The good scenes, in order. It waits for more only once all that have come are given out."""
    numbers = itertools.count()
    for arrived in _documents(_whole_lines(_utf8(stream, source)), source):
        for documents in itertools.batched(arrived, BATCH_SCENES, strict=False):
            batch = []
            for parsed, number in zip(documents, numbers, strict=False):
                try:
                    if isinstance(parsed, InputError):
                        raise parsed
                    place, document = parsed
                    with located(place):
                        batch.append(Entry(number, place, scene_from_dict(document, book)))
                except InputError as error:
                    complain(error)
            yield batch
    book.require_classes_met()


def _utf8(stream: BufferedIOBase, source: str) -> Iterator[bytes]:
    """The bytes as they arrive. In UTF-16 and UTF-32, line ends can be found only once decoded."""
    chunks = iter(lambda: stream.read1(BATCH_BYTES), b"")
    first = next(chunks, b"")
    chunks = itertools.chain([first.removeprefix(codecs.BOM_UTF8)], chunks)
    if (encoding := json.detect_encoding(first)).startswith("utf-8"):
        yield from chunks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise InputError(f"{source}: not {encoding.upper()} text; save it as UTF-8") from None


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    for chunk in chunks:
        lines, line_end, rest = chunk.rpartition(b"\n")
        if line_end:
            yield b"".join([*unfinished, lines, line_end])
            unfinished = []
        unfinished.append(rest)
    yield b"".join(unfinished)


def _documents(arrivals: Iterator[bytes], source: str) -> Iterator[Iterable[_Parsed]]:
    head = b""
    for arrival in arrivals:
        head += arrival
        if _is_json_lines(head.split(b"\n", LOOKAHEAD)[:LOOKAHEAD]):
            lines = _Lines(source)
            yield from map(lines.read, itertools.chain([head], arrivals))
            yield lines.release()
            return
        if head.count(b"\n") >= LOOKAHEAD:
            break
    head = b"".join([head, *arrivals])
    require_content(head, source)
    yield _parsed(head, source, 1)


def _parsed(data: bytes, source: str, first_line: int) -> Iterator[_Parsed]:
    try:
        yield from parse_documents(data, source, first_line)
    except InputError as error:
        yield error


def _is_json_lines(lines: list[bytes]) -> bool:
    filled = list(filter(None, map(bytes.strip, lines)))
    if not filled or _LIST.match(filled[0]):
        return False
    unfenced = itertools.takewhile(lambda line: not line.startswith((b"```", b"~~~")), filled)
    return _is_object(filled[0]) or any(map(_is_scene, unfenced))


def _unclosed(line: bytes) -> int:
    return line.count(b"{") - line.count(b"}")


def _is_object(line: bytes) -> bool:
    return line.startswith(b"{") and line.endswith(b"}") and not _unclosed(line)


def _is_scene(line: bytes) -> bool:
    return _is_object(line.strip()) and bool(_OBJECTS.search(line))


class _Lines:
    """Reads JSON Lines. A line that leaves a brace open is held, as the next may continue it."""

    def __init__(self, source: str) -> None:
        self._source, self._count = source, 0
        self._held: list[bytes] = []
        self._open = 0

    def read(self, data: bytes) -> Iterator[_Parsed]:
        for line in data.removesuffix(b"\n").split(b"\n"):
            if self._held and (line[:1] not in b' \t\r"]}' or _is_scene(line)):
                yield from self.release()
            self._count += 1
            if not self._held:
                if not line.strip():
                    continue
                try:
                    yield from list(parse_documents(line, self._source, self._count))
                    continue
                except InputError:
                    pass
            self._held.append(line)
            self._open += _unclosed(line)
            if self._open <= 0:
                yield from self.release()

    def release(self) -> Iterator[_Parsed]:
        held, self._held, self._open = self._held, [], 0
        if held:
            first = self._count + 1 - len(held)
            found = list(_parsed(b"\n".join(held).rstrip(), self._source, first))
            yield from [one for one in found if isinstance(one, InputError)] or found
