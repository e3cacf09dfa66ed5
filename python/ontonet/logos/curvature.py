"""Forman-Ricci curvature."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet import _core
from ontonet.checks import Floats, brief, floats, thread_count
from ontonet.errors import InputError, one_of

METHODS = ("augmented", "1d", "onn")  # in the core's order
LIGHTEST, HEAVIEST = 1e-100, 1e100
MOST_EDGES = 1_000_000_000
_NONE = np.zeros(0)


class EdgeList(NamedTuple):
    """A graph with its nodes numbered. Empty weights are all 1."""

    nodes: Sequence[Hashable]
    ends: NDArray[np.int64]
    weights: Floats
    node_weights: Floats


def forman_curvature(
    edges: Any,
    weights: Any = None,
    method: str = "augmented",
    *,
    node_weights: Any = None,
    threads: int | None = None,
) -> Floats:
    """The curvature of each edge, in the order given.

    The graph is undirected. Repeats of an edge, in either direction, are one edge, whose weight is
    the sum of theirs (or 1, if no weights are given). A loop has the curvature 0 and affects
    nothing else; it raises a warning.

    Args:
        edges: An E × 2 array, pairs of any hashable names, or a NetworkX graph.
        weights: One for each edge, or the name of a graph's attribute (default "weight").
        method: "augmented", which counts triangles; "1d"; or "onn", the paper's Eq. 2.
        node_weights: A mapping from names, an array if the nodes are numbers, or the name of a
            graph's attribute (default "weight"). "onn" has no use for them.
        threads: The answer does not depend on it. Default: every core.
    """
    return _compute(read_graph(edges, weights, node_weights), method, False, threads, node_weights)


def node_curvature(
    edges: Any,
    weights: Any = None,
    method: str = "augmented",
    *,
    node_weights: Any = None,
    threads: int | None = None,
) -> dict[Hashable, float]:
    """The mean curvature of each node's edges; 0 if it has none.

    Args:
        edges, weights, method, node_weights, threads: As for `forman_curvature`.
    """
    graph = read_graph(edges, weights, node_weights)
    means = _compute(graph, method, True, threads, node_weights)
    return dict(zip(graph.nodes, means.tolist(), strict=True))


def _compute(
    graph: EdgeList, method: str, of_nodes: bool, threads: int | None, node_weights: Any
) -> Floats:
    method = one_of("method", method, METHODS)
    if method == "onn" and node_weights is not None:
        raise InputError("the method 'onn' takes no node weights")
    values, loops = _core.curvature(
        len(graph.nodes), *graph[1:], METHODS.index(method), of_nodes, thread_count(threads)
    )
    if loops:
        warnings.warn(f"{loops} loop(s) got the curvature 0, and affect nothing", stacklevel=3)
    return values


def read_graph(edges: Any, weights: Any = None, node_weights: Any = None) -> EdgeList:
    names: Sequence[Hashable] = []
    if hasattr(edges, "adj"):  # NetworkX
        if weights is None or isinstance(weights, str):
            weights = _attribute([data for *_, data in edges.edges(data=True)], weights)
        if node_weights is None or isinstance(node_weights, str):
            found = _attribute([data for _, data in edges.nodes(data=True)], node_weights)
            node_weights = found and dict(zip(edges, found, strict=True))
        names, edges = list(edges), edges.edges()
    nodes, ends = _number(edges.to_numpy() if hasattr(edges, "to_numpy") else edges, names)

    def edge(index: int) -> str:
        return f"edge {index} ({nodes[ends[index, 0]]!r}, {nodes[ends[index, 1]]!r})"

    if isinstance(node_weights, Mapping):
        used = np.bincount(ends.ravel(), minlength=len(nodes)).tolist()
        node_weights = [
            node_weights.get(node, None if count else 1)
            for node, count in zip(nodes, used, strict=True)
        ]
    elif node_weights is not None:
        given = floats(node_weights, "node_weights")
        if given.ndim != 1 or not all(
            isinstance(n, int | np.integer) and 0 <= n < len(given) for n in nodes
        ):
            raise InputError("node_weights must map names to weights, or be indexed by the nodes")
        node_weights = given[np.array(nodes, np.int64)]
    return EdgeList(
        nodes,
        ends,
        _weights(weights, len(ends), "weights", edge),
        _weights(node_weights, len(nodes), "node_weights", lambda k: f"node {nodes[k]!r}"),
    )


def _attribute(attributes: list[dict[str, Any]], name: str | None) -> list[Any] | None:
    found = [data.get(name or "weight") for data in attributes]
    return None if name is None and all(value is None for value in found) else found


def _number(edges: Any, names: Sequence[Hashable]) -> tuple[Sequence[Hashable], NDArray[np.int64]]:
    if isinstance(edges, np.ndarray) and edges.size:
        if edges.ndim != 2 or edges.shape[1] != 2 or len(edges) > MOST_EDGES:
            raise InputError(f"edges must be E × 2, with E up to {MOST_EDGES:,}; got {edges.shape}")
        if (
            edges.dtype.kind in "iu"
            and edges.min() >= 0
            and (last := int(edges.max())) < 2 * edges.size
        ):
            return range(last + 1), edges.astype(np.int64, copy=False)
        if edges.dtype.kind in "iu":
            nodes, ends = np.unique(edges, return_inverse=True)
            return nodes.tolist(), ends.reshape(-1, 2)
        edges = edges.tolist()
    if not np.iterable(edges) or isinstance(edges, str):
        raise InputError(f"edges must be pairs of nodes, or a graph; got {brief(edges)}")
    numbers = {name: index for index, name in enumerate(names)}
    flat: list[int] = []
    for pair in edges:
        try:
            u, v = pair
            if isinstance(pair, str) or u is None or v is None or u != u or v != v:
                raise ValueError
            flat += numbers.setdefault(u, len(numbers)), numbers.setdefault(v, len(numbers))
        except TypeError, ValueError:
            raise InputError(
                f"edge {len(flat) // 2} must be two node names; got {brief(pair)}"
            ) from None
    return list(numbers), np.array(flat, np.int64).reshape(-1, 2)


def _weights(given: Any, count: int, what: str, describe: Any) -> Floats:
    if given is None:
        return _NONE
    plain = isinstance(given, np.ndarray) and given.dtype == np.float64
    weights: Floats = given if plain else floats(given, what)
    if weights.shape != (count,):
        raise InputError(f"{what} must be {count} numbers; got the shape {weights.shape}")
    if count and not (weights.min() >= LIGHTEST and weights.max() <= HEAVIEST):
        index = int(((weights >= LIGHTEST) & (weights <= HEAVIEST)).argmin())
        found = "none" if np.isnan(weights[index]) else f"{weights[index]:g}"
        raise InputError(f"{describe(index)} needs a positive, finite weight; it has {found}")
    return weights
