"""`ontonet table repair` and `check`."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import click

from ontonet.checks import thread_count
from ontonet.cli.shell import input_stream, output_stream, require_output, say
from ontonet.cli.tables import chosen_options, table_options
from ontonet.errors import InputError
from ontonet.io.cells import to_csv
from ontonet.ontology.graph import Ontology
from ontonet.progress import Progress, reporter
from ontonet.scenes.solve import effort_of

if TYPE_CHECKING:
    from ontonet.tables.files import Listener, TableFile
    from ontonet.tables.sources import Source


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    command = table_options(command)
    for option in (
        click.option("-q", "--quiet", is_flag=True, help="No progress bar, and no report."),
        click.option("--threads", type=int, help="[default: every core]"),
        click.option("--ontology", metavar="FILE", help="A class then covers its descendants."),
        click.option("--rules", metavar="FILE", required=True, help="One on each line."),
        click.argument("source", metavar="IN"),
    ):
        command = option(command)
    return command


def _by_column(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(text) for name, text in (pair.rsplit("=", 1) for pair in pairs)}
    except ValueError:
        raise click.BadParameter("write COLUMN=NUMBER") from None


def _require_outputs(given: dict[str, Any], **outputs: str | None) -> None:
    others = {"input": given["source"], "rules": given["rules"], "ontology": given["ontology"]}
    if list(outputs.values()).count("-") > 1:
        raise InputError("only one file can go to standard output")
    for kind, path in outputs.items():
        require_output(path, **others)
        others[kind] = None if path == "-" else path


@contextmanager
def _surveyed(given: dict[str, Any], *settings: Any) -> Iterator[tuple[Source, TableFile]]:
    from ontonet.tables.files import TableFile
    from ontonet.tables.language import parse
    from ontonet.tables.repairer import Settings
    from ontonet.tables.sources import open_source

    lines, began = parse(Path(given["rules"])), time.perf_counter()
    ontology = Ontology.read(given["ontology"]) if given["ontology"] else None
    with ExitStack() as stack:
        opened, name = stack.enter_context(input_stream(given["source"]))
        stream = cast(BinaryIO, opened)
        if not stream.seekable():  # it is read twice
            shutil.copyfileobj(opened, stream := stack.enter_context(tempfile.TemporaryFile()))
        ruled = {column for line in lines for column in line.names}
        source = open_source(stream, name, ruled, chosen_options(given))
        show = stack.enter_context(reporter(not given["quiet"], "MB"))

        def progress(done: int, total: int) -> None:
            show(Progress(done >> 20, (total >> 20) + 1, time.perf_counter() - began, nan))

        yield (
            source,
            TableFile(source, lines, Settings(source.names, *settings), ontology, progress),
        )


@contextmanager
def _listing(path: str | None, *header: str) -> Iterator[Listener | None]:
    if path is None:
        yield None
        return
    with output_stream(path) as stream:
        stream.write(to_csv(header, []))
        yield lambda rows: stream.write(to_csv(None, rows))


@click.group()
def table() -> None:
    """Make the rows of a CSV, Parquet or workbook file obey rules."""


@table.command()
@_shared_options
@click.option("-o", "--output", metavar="OUT", required=True, help="Its suffix gives its format.")
@click.option(
    "--minimize",
    type=click.Choice(["squares", "cells"], False),
    default="squares",
    show_default=True,
    help="The scaled moves, or the number of cells that change.",
)
@click.option("--lock", metavar="COLUMN", multiple=True, help="It must not change.")
@click.option("--weight", metavar="COLUMN=NUMBER", multiple=True, callback=_by_column)
@click.option("--scale", metavar="COLUMN=NUMBER", multiple=True, callback=_by_column)
@click.option("--changes", metavar="FILE", help="Lists each changed cell, as CSV.")
@click.option("--conflicts", metavar="FILE", help="Lists each row that is not repaired, as CSV.")
@click.option("--effort", type=float, default=1.0, help="Scales each row's budget of work.")
def repair(output: str, changes: str | None, conflicts: str | None, **given: Any) -> None:
    """Change each row as little as it takes. Exits with 1 if some row cannot be repaired."""
    from ontonet.tables.sinks import format_of, write_table

    _require_outputs(given, output=output, changes=changes, conflicts=conflicts)
    format_of(output)
    effort, threads = effort_of(given["effort"]), thread_count(given["threads"])
    settings = given["minimize"], given["lock"], given["weight"], given["scale"]
    with (
        _surveyed(given, *settings) as (source, file),
        _listing(changes, "row", "column", "before", "after") as changed,
        _listing(conflicts, "row", "status", "rule") as failed,
        output_stream(output) as stream,
    ):
        repaired = file.repair(effort, threads, changed, failed)
        write_table(stream, output, source, file.survey, repaired)
    if not given["quiet"]:
        say(file.report.text("--minimize cells"))
    raise click.exceptions.Exit(1 if file.report.failed_rows else 0)


@table.command()
@_shared_options
@click.option("-o", "--output", metavar="FILE", help="Lists each broken rule by row, as CSV.")
def check(output: str | None, **given: Any) -> None:
    """Count the rows that break each rule. Exits with 1 if any does."""
    _require_outputs(given, output=output)
    threads = thread_count(given["threads"])
    with _surveyed(given) as (_, file), _listing(output, "row", "rule", "amount") as broken:
        file.check(threads, broken)
    if not given["quiet"]:
        say(file.report.text(""), err=output == "-")
    raise click.exceptions.Exit(1 if file.report.broken_rows else 0)
