"""What the commands share."""

import sys
from pathlib import Path

import click

from ontonet.errors import InputError
from ontonet.io.storage import read_bytes, write_bytes


def read_input(path: str) -> tuple[bytes, str]:
    """The bytes of a file or, for "-", of standard input, and what to call them."""
    return (sys.stdin.buffer.read(), "<stdin>") if path == "-" else (read_bytes(path), path)


def write_output(path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        write_bytes(path, data)


def require_folder(path: str | None) -> None:
    """Fail before the work, not after it."""
    if path and not Path(path).resolve().parent.is_dir():
        raise InputError(f"{path}: there is no such folder")
    if path and Path(path).is_dir():
        raise InputError(f"{path}: is a folder")


def say(text: str, *, err: bool = True) -> None:
    """Print a report. Control characters in users' names do not reach the terminal."""
    unsafe = {ord(c): repr(c)[1:-1] for c in set(text) if not c.isprintable() and c != "\n"}
    click.echo(text.translate(unsafe) if unsafe else text, err=err)
