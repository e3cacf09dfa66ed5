"""Errors that name the cause and the place."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the file, line, object or rule."""


class ArgumentError(InputError, TypeError):
    """A missing or misspelt argument, which Python itself reports as a `TypeError`."""


class located:
    """Put `place` before the message of an `InputError` raised inside.

    It is entered for each scene and rule, and a class costs a third of what a generator would.
    """

    __slots__ = ("_place",)

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            raise type(error)(f"{self._place}: {error}") from error.__cause__


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """Say that a word is not known, and suggest the nearest that is."""
    import difflib

    folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(word).casefold(), folded, n=1, cutoff=0.45)
    if nearest:
        return f"unknown {kind} {word!r}; did you mean {folded[nearest[0]]!r}?"
    if 0 < len(folded) <= 30:
        return f"unknown {kind} {word!r}; choose from {', '.join(map(repr, folded.values()))}"
    return f"unknown {kind} {word!r}"


def one_of(kind: str, word: object, known: Iterable[str]) -> str:
    """Return the known word that `word` spells, in any letter case."""
    if isinstance(word, str) and word.strip().lower() in known:
        return word.strip().lower()
    raise InputError(unknown(kind, word, known))


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {error.name}: in the ontonet checkout, run pip install ".[{extra}]"'
        ) from error
