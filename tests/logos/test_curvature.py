"""Curvature, semantic graphs and their command."""

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main


def by_definition(graph, u, v, method):
    def w(a, b):
        return graph[a][b].get("weight", 1)

    if method == "onn":
        nearby = sum(w(end, x) for end in (u, v) for x in graph[end] if x not in (u, v))
        du, dv = graph.degree[u], graph.degree[v]
        return w(u, v) * (1 / du + 1 / dv - nearby / np.sqrt(du * dv))
    common = set(graph[u]) & set(graph[v]) if method == "augmented" else set()
    return len(common) * w(u, v) ** 2 + sum(
        graph.nodes[end].get("weight", 1)
        * (1 - sum(np.sqrt(w(u, v) / w(end, x)) for x in set(graph[end]) - common - {u, v}))
        for end in (u, v)
    )


@pytest.mark.parametrize("method", ["augmented", "1d", "onn"])
@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_match_the_definition(method, seed):
    rng = np.random.default_rng(seed)
    graph = nx.relabel_nodes(
        nx.powerlaw_cluster_graph(60, 4, 0.5, seed=seed), lambda k: (k, "x") if k % 2 else k
    )
    graph.add_node("alone")
    if seed % 3:
        nx.set_edge_attributes(graph, {edge: rng.uniform(0.1, 5) for edge in graph.edges}, "weight")
    if seed % 2:
        nx.set_node_attributes(graph, {node: rng.uniform(0.5, 2) for node in graph}, "weight")
    expected = [by_definition(graph, u, v, method) for u, v in graph.edges]
    np.testing.assert_allclose(on.forman_curvature(graph, method=method), expected, atol=1e-10)
    means = {
        u: np.mean([by_definition(graph, u, v, method) for v in graph[u]] or [0]) for u in graph
    }
    assert on.node_curvature(graph, method=method) == pytest.approx(means)


def test_the_complete_graph():
    edges = np.transpose(np.triu_indices(6, 1))
    for given in (
        edges,
        edges * 10**12 - 5,
        edges.astype(str),
        edges.tolist(),
        edges.astype(np.uint8)[:, ::-1],
    ):
        found = [on.forman_curvature(given, method=method) for method in ("1d", "augmented", "onn")]
        np.testing.assert_allclose(found, np.repeat([[-6], [6], [-1.2]], 15, axis=1))


def test_threads_do_not_change_a_bit():
    rng = np.random.default_rng(0)
    edges = (rng.random((400_000, 2)) ** 2 * [2000, 2000]).astype(int) * 2 + [0, 2]
    edges = edges[edges[:, 0] != edges[:, 1]]
    weights = rng.uniform(0.1, 2, len(edges))
    assert np.array_equal(*(on.forman_curvature(edges, weights, threads=n) for n in (1, 2)))


def test_repeats_add_up_and_loops_are_reported():
    edges = [("a", "b"), ("b", "a"), ("b", "c"), ("c", "c"), ("a", "b")]
    with pytest.warns(UserWarning, match="1 loop"):
        found = on.forman_curvature(edges, [1, 2, 1, 7, 1])
    assert found.tolist() == [0, 0, 1.5, 0, 0]
    assert on.forman_curvature(edges[:3]).tolist() == [1, 1, 1]
    assert on.forman_curvature([]).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [1, 0]}, r"edge 1 \('b', 'c'\).* 0"),
        ({"weights": [-1, 1]}, r"edge 0 \('a', 'b'\).* -1"),
        ({"weights": [1, None]}, "edge 1 .* none"),
        ({"weights": [1]}, "2 numbers"),
        ({"method": "ollivier"}, "'augmented', '1d', 'onn'"),
        ({"node_weights": {"a": 1, "b": 1}}, "node 'c'"),
        ({"edges": [("a", "b"), ("a", "b", 3)]}, "edge 1 must be two"),
        ({"edges": np.zeros((2, 5), int)}, "E × 2"),
        ({"edges": nx.Graph([(1, 2, {"weight": 1}), (2, 3)])}, r"edge 1 \(2, 3\)"),
    ],
)
def test_a_bad_graph(arguments, message):
    with pytest.raises(on.InputError, match=message):
        on.forman_curvature(**{"edges": [("a", "b"), ("b", "c")], **arguments})


def test_a_semantic_graph_follows_the_states():
    scene = on.Scene(
        [[1, 0], [-2, 0], [0, 0]],
        names=list("abc"),
        edges=[("a", "b"), ("b", "a"), ("b", 2)],
        rules=[on.Within([1, 0], None)],
    )
    before, after = on.SemanticGraph(scene), on.SemanticGraph(on.repair(scene))
    assert (before.affinities.tolist(), before.weights.tolist()) == ([-1, -1, 0], [1e-6, 1e-6, 0.5])
    assert (after.affinities.tolist(), after.curvature().tolist()) == ([1, 1, 1], [1, 1, 1])
    assert before.node_curvature()[2] == pytest.approx(2 - np.sqrt(0.5e6))
    again = on.SemanticGraph.from_networkx(before.to_networkx()).scene
    assert (again.names, again.edges.tolist()) == (scene.names, scene.edges.tolist())
    assert np.array_equal(again.positions, scene.positions)
    assert on.scene_from_dict(on.scene_to_dict(scene)).edges.tolist() == scene.edges.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "=a,NA,2\nNA,007,0.5\n",
        "\ufeffMy graph;;\r\n\r\nWeight;Source;Target\r\n2; =a ;NA\r\n;;\r\n0,5;NA;007\r\n",
        "# a comment\n=a  NA\t2\nNA 007 .5",
        "one\tother\tstrength\n=a\tNA\t2\nNA\t007\t0.5\n",
    ],
)
def test_the_command(text, tmp_path):
    done = CliRunner().invoke(main, ["curvature", "--plot", str(tmp_path / "a.png")], input=text)
    rows = [line.split(",") for line in done.stdout.splitlines()]
    assert [row[:2] for row in rows] == [["source", "target"], ["'=a", "NA"], ["NA", "007"]]
    assert [float(row[2]) for row in rows[1:]] == pytest.approx([0, 1.5])
    assert (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("text", "line"),
    [("a,b,1\nb,c,0", 2), ("a,b,1\n\nb,c,", 3), ("a,b\nc,d\ne", 3), ("a;b;1,234", 1)],
)
def test_a_bad_edge_list_names_the_line(text, line):
    done = CliRunner().invoke(main, ["curvature"], input=text)
    assert done.exit_code == 2
    assert f"line {line}" in done.stderr
