"""The options that settle how a table is read."""

from collections.abc import Callable
from typing import Any

import click

from ontonet.io.tables import Options

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--sheet", metavar="NAME", help="Of a workbook that has several."),
        click.option(
            "--decimal",
            type=click.Choice(_MARKS, False),
            metavar="[point|comma]",
            help="The mark, where 1.200 has two readings.",
        ),
        click.option("--separator", type=click.Choice(_SEPARATORS, False), help="Between cells."),
        click.option(
            "--header/--no-header", default=None, help="Whether the first row names the columns."
        ),
    ):
        command = option(command)
    return command


def chosen_options(given: dict[str, Any]) -> Options:
    """From the values of `table_options`."""
    separator, decimal = _SEPARATORS.get(given["separator"]), _MARKS.get(given["decimal"])
    return Options(given["header"], separator, decimal, given["sheet"])
