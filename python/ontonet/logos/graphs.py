"""Semantic graphs: a scene's edges, weighted by how alike their states are."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet import _core
from ontonet.checks import Floats, Ints
from ontonet.errors import InputError, import_extra
from ontonet.figures import PLAIN, new_figure, save_figure
from ontonet.io.storage import PathLike
from ontonet.logos.curvature import forman_curvature, node_curvature, read_graph
from ontonet.rules.base import PairRule
from ontonet.scenes.lowering import pairs
from ontonet.scenes.result import Result
from ontonet.scenes.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN = 5000  # nodes; the spring layout is quadratic


def semantic_edges(scene: Scene) -> Ints:
    """The scene's edges or, if it has none, an edge a → b for each pair that a rule relates."""
    if scene.edges is not None:
        return scene.edges
    related = [rule for rule in scene.rules if isinstance(rule, PairRule)]
    found = [np.stack(pairs(scene, rule.a, rule.b), axis=1) for rule in related]
    return np.concatenate([np.zeros((0, 2), np.int32), *found])


class SemanticGraph:
    """The directed graph of a scene, or of a result, at its current states.

    An edge's affinity is the cosine of its two states. Its weight is (1 + cosine) / 2, and at least
    1e-6, because curvature needs positive weights. For curvature, a pair of nodes has one edge,
    however often it is listed.

    Args:
        source: The scene or the result.
    """

    def __init__(self, source: Scene | Result) -> None:
        self.scene = source.scene if isinstance(source, Result) else source
        self.edges = semantic_edges(self.scene)
        self.affinities = _core.affinities(self.scene.positions, self.edges)
        self.weights = _core.affinity_weight(self.affinities)

    def _shares(self) -> Floats:
        """Weights of which the repeats of an edge add up to one."""
        _, which, repeats = np.unique(
            np.sort(self.edges), axis=0, return_inverse=True, return_counts=True
        )
        return np.asarray(self.weights / repeats[which.ravel()])

    def curvature(self, method: str = "augmented") -> Floats:
        """One value for each edge, by a `method` of `forman_curvature`."""
        return forman_curvature(self.edges, self._shares(), method)

    def node_curvature(self, method: str = "augmented") -> Floats:
        """One value for each object, by a `method` of `forman_curvature`."""
        means = node_curvature(self.edges, self._shares(), method)
        return np.array([means.get(index, 0.0) for index in range(len(self.scene))])

    def to_networkx(self) -> Any:
        """A DiGraph with `state` and `class` on its nodes, `affinity` and `weight` on its edges."""
        graph, scene = import_extra("networkx", "plot").DiGraph(), self.scene
        for index, name in enumerate(scene.names):
            kind = scene.classes and scene.classes[index]
            graph.add_node(
                name, state=scene.positions[index].copy(), **{"class": kind} if kind else {}
            )
        for (a, b), affinity, weight in zip(self.edges, self.affinities, self.weights, strict=True):
            graph.add_edge(scene.name(a), scene.name(b), affinity=affinity, weight=weight)
        return graph

    @classmethod
    def from_networkx(cls, graph: Any, state: str = "state", **arguments: Any) -> SemanticGraph:
        """From a graph whose nodes have a `state`. Other arguments go to its `Scene`."""
        nodes: dict[Hashable, dict[str, Any]] = dict(graph.nodes(data=True))
        for node, data in nodes.items():
            if state not in data:
                raise InputError(f"node {node!r} has no attribute {state!r}")
        states = [data[state] for data in nodes.values()]
        given: dict[str, Any] = {
            "names": list(map(str, nodes)),
            "classes": [data.get("class") for data in nodes.values()],
            "edges": [(str(a), str(b)) for a, b in graph.edges()],
            "dim": 3 if states and np.shape(states[0]) == (64,) else None,
        }
        return cls(Scene(states, **given | arguments))


def plot_curvature(
    edges: Any, weights: Any = None, method: str = "augmented", *, path: PathLike | None = None
) -> Figure:
    """Draw a graph with its edges coloured by curvature.

    Args:
        edges, weights, method: As for `forman_curvature`.
        path: Where to save the picture, if anywhere.
    """
    nodes, ends, edge_weights, _ = read_graph(edges, weights)
    values = forman_curvature(ends, edge_weights if edge_weights.size else None, method)
    graph = import_extra("networkx", "plot").Graph(ends.tolist())
    if len(graph) > MOST_DRAWN:
        raise InputError(f"a picture can show at most {MOST_DRAWN:,} nodes; got {len(graph):,}")
    layout = import_extra("networkx", "plot").spring_layout(graph, seed=0)
    places = np.array([layout.get(index, (np.nan, np.nan)) for index in range(len(nodes))]).reshape(
        -1, 2
    )

    figure = new_figure((7.5, 6), shown=path is None)
    from matplotlib.collections import LineCollection
    from matplotlib.colors import CenteredNorm

    axes, few = figure.subplots(), len(graph) <= 80
    lines = LineCollection(
        list(places[ends]),
        array=values,
        cmap="coolwarm_r",
        norm=CenteredNorm(halfrange=np.percentile(np.abs([1e-9, *values]), 90)),
        linewidths=2.2 if few else 0.5,
    )
    axes.add_collection(lines)
    axes.scatter(places[:, 0], places[:, 1], s=14 if few else 2, color="#22303c", zorder=3)
    for index in graph if few else ():
        axes.annotate(
            str(nodes[index]), layout[index], (3, 3), textcoords="offset points", size=8, **PLAIN
        )
    axes.set_axis_off()
    figure.colorbar(lines, shrink=0.7, extend="both", label=f"Forman curvature ({method})")
    if path is not None:
        save_figure(figure, path)
    return figure
