"""`ontonet curvature`."""

import warnings
from typing import Any

import click
import numpy as np

import ontonet as on
from ontonet.cli.shell import read_input, require_output, say, write_output
from ontonet.cli.tables import chosen_options, table_options
from ontonet.collection import collector_paused
from ontonet.io.cells import inert, to_csv
from ontonet.logos.curvature import METHODS
from ontonet.logos.edge_lists import read_edges


@click.command()
@click.argument("source", metavar="[EDGES]", default="-")
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
@click.option("--method", type=click.Choice(METHODS, False), default="augmented", show_default=True)
@click.option("--nodes", is_flag=True, help="Write the curvature of nodes, not of edges.")
@click.option("--plot", metavar="FILE", help="Draw the graph, as .png, .svg or .pdf.")
@click.option("--ends", nargs=2, metavar="COLUMN COLUMN", help="The columns of the two nodes.")
@click.option("--weight", metavar="COLUMN", help="The column or attribute of the weights.")
@click.option("--unweighted", is_flag=True, help="Give every edge the weight 1.")
@table_options
@collector_paused()
def curvature(
    source: str, output: str, method: str, nodes: bool, plot: str | None,
    ends: tuple[str, str] | None, weight: str | None, unweighted: bool, **options: Any,
) -> None:  # fmt: skip
    """Write the Forman-Ricci curvature of each edge, as CSV.

    Each row of EDGES has two nodes, and perhaps a weight.
    """
    require_output(output, edge=source, picture=plot)
    require_output(plot, edge=source)
    if weight and unweighted:
        raise click.UsageError("--weight and --unweighted exclude each other")
    edges, weights, names, summary = read_edges(
        *read_input(source), chosen_options(options), ends or (), weight or not unweighted
    )
    say(summary)
    with warnings.catch_warnings(record=True) as caught:
        if nodes:
            means = on.node_curvature(edges, weights, method).values()
            table = to_csv(["node", "curvature"], zip(names, means, strict=True))
        else:
            values = on.forman_curvature(edges, weights, method).tolist()
            sources, targets = np.array(list(map(inert, names)), object)[edges.T].tolist()
            rows = zip(sources, targets, values, strict=True)
            table = to_csv(["source", "target", "curvature"], rows, are_inert=True)
        if plot:
            on.plot_curvature(np.array(names, object)[edges], weights, method, path=plot)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say(f"Warning: {message}")
    write_output(output, table)
