"""`ontonet ontology`."""

import click

import ontonet as on
from ontonet.cli.shell import say


@click.command()
@click.argument("source", metavar="FILE")
@click.option("--levels", type=click.IntRange(1), help="Show only so many.  [default: all]")
def ontology(source: str, levels: int | None) -> None:
    """Show a taxonomy as a tree, and list its problems."""
    graph = on.Ontology.read(source)
    say(graph.tree(levels), err=False)
    several = sum(len(graph.parents(key)) > 1 for key in graph)
    say(f"\n{repr(graph)[11:-1]}, {several:,} with several parents", err=False)
    for problem in graph.problems:
        say(f"Problem: {problem}", err=False)
