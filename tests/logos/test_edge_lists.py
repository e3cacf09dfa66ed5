import io

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main
from ontonet.logos.edge_lists import read_edges

BODY = "abl,bax\nbax,cdk\n"


def read(text):
    ends, weights, nodes, _ = read_edges(text.encode(), "e")
    pairs = [(nodes[a], nodes[b]) for a, b in ends]
    return pairs, None if weights is None else weights.tolist()


@pytest.mark.parametrize(
    "header",
    ["", "protein1,protein2", "Gene A,Gene B", "u,v", "from_id,to_id", "source,target", "# a, b"],
)
def test_a_header_is_not_an_edge(header):
    assert read(f"{header}\n{BODY}") == ([("abl", "bax"), ("bax", "cdk")], None)


@pytest.mark.parametrize(
    "text",
    ["node1,node2\nnode2,node3", "n1,n2\nn3,n4\nn4,n5", "0,1\n1,2", "0 1 2\n1 2 3", "a,b\nc,d",
     "u,v\nv,w", "ann,bob,1\ncy,di,2\ndi,ed,1", "a b 1,5\nb c 2,5", "a,b\n# note\nb,c"],
)  # fmt: skip
def test_an_edge_is_not_a_header(text):
    assert len(read(text)[0]) == text.count("\n") + 1 - text.count("#")


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";"])
@pytest.mark.parametrize("graph", [nx.path_graph(4), nx.grid_2d_graph(2, 2)])
@pytest.mark.parametrize("weights", [None, [1.234, 950, np.float64(2), 1e-7]])
def test_what_networkx_writes(delimiter, graph, weights):
    graph = graph.copy()
    for (a, b), weight in zip(graph.edges, weights or [], strict=False):
        graph.add_edge(a, b, weight=weight, note="{'weight': 0}, and")
    expected = [(str(a), str(b)) for a, b in graph.edges], weights and weights[: graph.size()]
    for data in True, bool(weights) and ["weight"]:
        nx.write_edgelist(graph, saved := io.BytesIO(), delimiter=delimiter, data=data)
        assert read(saved.getvalue().decode()) == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "summary"),
    [
        ("gene,disease\n" + BODY, "--header", "--header", "2 edges, header on line 1"),
        ("ann,bob\n" + BODY, "--no-header", "--no-header", "3 edges, no header"),
        ("from,to,year\na,b,1999", "--unweighted", "--unweighted", "no weights"),
        ("from,to,year\na,b,1999", "--weight", "--weight year", "weights in 'year'"),
        ("p,q,r,weight\na,b,c,1", "--ends", "--ends q r", "nodes in 'q', 'r'; weights in"),
        ("from;to;w\na;b;1.200\nb;c;950", "--decimal", "--decimal comma", "decimal commas"),
        ("a b {'weight': 2}\nb c {}", "line 2", "--unweighted", "2 edges"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(text, message, options, summary):
    done = CliRunner().invoke(main, ["curvature"], input=text)
    assert done.exit_code == 2 and message in done.stderr
    done = CliRunner().invoke(main, ["curvature", *options.split()], input=text)
    assert done.exit_code == 0 and summary in done.stderr


@pytest.mark.parametrize(
    "write", [nx.write_gml, nx.write_graphml, nx.write_pajek, nx.write_adjlist, nx.write_gexf]
)
def test_other_forms_of_graph_are_refused(write):
    write(nx.path_graph(3), saved := io.BytesIO())
    with pytest.raises(on.InputError, match="save the graph as an edge list"):
        read_edges(saved.getvalue(), "e")


def test_a_name_with_a_space_is_not_a_weight():
    with pytest.raises(on.InputError, match="line 1: an edge needs two nodes"):
        read("Node 1 2 {}\n")
