"""`ontonet curvature`."""

import re
import warnings

import click

import ontonet as on
from ontonet.checks import Floats
from ontonet.cli.shell import read_input, require_folder, say, write_output
from ontonet.collection import collector_paused
from ontonet.io.cells import Table, is_number, parse_table, to_csv
from ontonet.io.storage import decode
from ontonet.logos.curvature import METHODS

_ENDS = [
    r"source|src|from|u|head|parent|start|(node)?.?[1a]",
    r"target|dst|to|v|tail|child|end|(node)?.?[2b]",
]
_NAMED = r"source|src|from|parent|node.?[1a]"


def read_edges(table: Table) -> tuple[list[tuple[str, str]], Floats | None]:
    """Two nodes and perhaps a weight: in that order, or in any under a header that names them."""
    if not table.rows:
        return [], None
    top = [cell.casefold() for cell in table.rows[0]]
    if len(top) < 2:
        raise table.fault(0, "an edge needs two nodes")
    columns: list[int] = list(range(min(len(top), 3)))
    numeric = len(table.rows) > 1 and any(
        not is_number(top[k]) and all(map(is_number, table.column(k)[1:]))
        for k in columns[2:] or columns
    )
    found = [[k for k, cell in enumerate(top) if re.fullmatch(words, cell)] for words in _ENDS]
    if all(found) and (numeric or re.fullmatch(_NAMED, top[found[0][0]])):
        weights = [k for k, cell in enumerate(top) if cell in ("weight", "weights", "w", "value")]
        if not weights and len(top) == 3 and numeric:
            weights = [
                k for k in range(3) if k not in found[0] + found[1] and is_number(table.rows[1][k])
            ]
        columns = [found[0][0], found[1][0], *weights[:1]]
        table.pop_header()
    elif len(top) > 3:
        raise table.fault(0, f"{len(top)} columns need a header with source, target and weight")
    elif numeric:
        table.pop_header()
    edges = [(row[columns[0]], row[columns[1]]) for row in table.rows]
    for index, edge in enumerate(edges):
        if not all(edge):
            raise table.fault(index, "an edge needs two nodes")
    if len(columns) == 2:
        return edges, None
    values = table.numbers(columns[2:], ["the weight"])[:, 0]
    if (values <= 0).any():
        raise table.fault(
            int(values.argmin()), f"the weight must be positive; got {values.min():g}"
        )
    return edges, values


@click.command()
@click.argument("source", metavar="[EDGES]", default="-")
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
@click.option("--method", type=click.Choice(METHODS, False), default="augmented", show_default=True)
@click.option("--nodes", is_flag=True, help="Write the curvature of nodes, not of edges.")
@click.option("--plot", metavar="FILE", help="Draw the graph, as .png, .svg or .pdf.")
@collector_paused()
def curvature(source: str, output: str, method: str, nodes: bool, plot: str | None) -> None:
    """Write the Forman-Ricci curvature of each edge, as CSV.

    Each row of EDGES has two nodes, and perhaps a weight.
    """
    require_folder(output)
    data, name = read_input(source)
    edges, weights = read_edges(parse_table(decode(data, name), name))
    with warnings.catch_warnings(record=True) as caught:
        if nodes:
            table = to_csv(["node", "curvature"], on.node_curvature(edges, weights, method).items())
        else:
            values = on.forman_curvature(edges, weights, method).tolist()
            rows = ((*edge, value) for edge, value in zip(edges, values, strict=True))
            table = to_csv(["source", "target", "curvature"], rows)
        if plot:
            on.plot_curvature(edges, weights, method, path=plot)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say(f"Warning: {message}")
    write_output(output, table)
