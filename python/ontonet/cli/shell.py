"""What the commands share: streams and progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ontonet.errors import InputError
from ontonet.storage import read_bytes, write_bytes

QUIET_SECONDS = 1.0  # shorter work shows no progress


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
    click.echo("".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text), err=err)


@contextmanager
def progress_bar(unit: str, quiet: bool) -> Iterator[Callable[[int, int, float], None]]:
    """Yields update(done, total, seconds). The bar appears only once the work has taken a while."""
    bars: list[Any] = []

    def update(done: int, total: int, seconds: float) -> None:
        if not bars and not quiet and seconds > QUIET_SECONDS:
            from tqdm import tqdm

            pause = 0.1 if sys.stderr.isatty() else 5
            bars.append(
                tqdm(
                    total=total, initial=done, unit=unit, leave=False, mininterval=pause, miniters=0
                )
            )
        for bar in bars:
            bar.update(done - bar.n)

    try:
        yield update
    finally:
        for bar in bars:
            bar.close()
