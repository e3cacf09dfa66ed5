"""`ontonet ontology`."""

from typing import Any

import click

from ontonet.cli.shell import say
from ontonet.cli.tables import chosen_options, table_options
from ontonet.ontology.files import read_ontology


@click.command()
@click.argument("source", metavar="FILE")
@click.option("--levels", type=click.IntRange(1), help="Show only so many.  [default: all]")
@click.option("--columns", metavar="A,B,…", help="What a table's columns hold, as in child,parent.")
@table_options
def ontology(source: str, levels: int | None, columns: str | None, **options: Any) -> None:
    """Show a taxonomy as a tree, and list its problems."""
    names = columns.split(",") if columns else []
    graph, summary = read_ontology(source, chosen_options(options), names)
    say(f"{source}: {summary}")
    say(graph.tree(levels), err=False)
    several = sum(len(graph.parents(key)) > 1 for key in graph)
    say(f"\n{repr(graph)[11:-1]}, {several:,} with several parents", err=False)
    for problem in graph.problems:
        say(f"Problem: {problem}", err=False)
