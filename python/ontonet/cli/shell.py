"""What the commands share."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import click

from ontonet.errors import InputError
from ontonet.io.storage import is_stream, open_bytes, read_bytes, replacing, require_writable


def read_input(path: str) -> tuple[bytes, str]:
    """The bytes of a file or, for "-", of standard input, and what to call them."""
    return (sys.stdin.buffer.read(), "<stdin>") if path == "-" else (read_bytes(path), path)


@contextmanager
def input_stream(path: str) -> Iterator[tuple[BufferedIOBase, str]]:
    """Like `read_input`, for input that is answered as it arrives."""
    if path == "-":
        yield cast(BufferedIOBase, sys.stdin.buffer), "<stdin>"
    else:
        with open_bytes(path) as stream:
            yield stream, path


@contextmanager
def output_stream(path: str) -> Iterator[BinaryIO]:
    """Standard output for "-", or else a draft that replaces the file unless the block raises."""
    with nullcontext(sys.stdout.buffer) if path == "-" else replacing(path) as stream:
        yield stream
        stream.flush()


def write_output(path: str, data: bytes) -> None:
    with output_stream(path) as stream:
        stream.write(data)


def require_output(path: str | None, **others: str | None) -> None:
    """Refuse, before the work, an output that cannot be written or would replace another file.

    Each keyword says what the other file holds: `require_output(output, data=source)`.
    """
    if path is None:
        return
    if path != "-" and Path(path).is_dir():
        raise InputError(f"{path}: is a folder")
    if path != "-" and not is_stream(path):
        if not (folder := Path(path).resolve().parent).is_dir():
            raise InputError(f"{path}: there is no such folder")
        if not os.access(folder, os.W_OK):
            raise InputError(f"{path}: its folder is read-only")
        require_writable(path)
    written = _identity(path, sys.stdout)
    for kind, other in others.items():
        if other and written and written == _identity(other, sys.stdin):
            name = "standard output" if path == "-" else path
            raise InputError(f"{name} is also the {kind} file; write to another path")


def _identity(path: str, standard: TextIO) -> object:
    """What all the names and links of a file share. Pipes and devices have nothing to lose."""
    try:
        status = os.stat(standard.fileno() if path == "-" else path)
    except OSError:
        return None if path == "-" else Path(path).resolve()
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def say(text: str, *, err: bool = True) -> None:
    """Print a report. Control characters in users' names do not reach the terminal."""
    suspects = () if text.replace("\n", "").isprintable() else set(text)
    unsafe = {ord(c): repr(c)[1:-1] for c in suspects if not c.isprintable() and c != "\n"}
    click.echo(text.translate(unsafe) if unsafe else text, err=err)
