"""What LOGOS works on: a scene, and what was observed of it."""

from typing import Any, NamedTuple

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, brief, floats, require, whole
from ontonet.errors import InputError, located
from ontonet.logos.graphs import semantic_edges
from ontonet.rules.base import require_one_solve
from ontonet.rules.distances import NoOverlap
from ontonet.rules.regions import Within
from ontonet.rules.relations import Order
from ontonet.scenes.scene import Scene


class Observed(NamedTuple):
    """A scene, with what was observed of it.

    Args:
        scene: The states to start from, and the rules.
        references: N × d states that the anchors should be near. Default: the scene's own.
        anchors: The objects that were observed. Default: all.
    """

    scene: Scene
    references: Any = None
    anchors: Any = None


def as_observed(given: Any) -> Observed:
    task = Observed(given) if isinstance(given, Scene) else given
    if not isinstance(task, Observed) or not isinstance(task.scene, Scene):
        raise InputError(f"expected a Scene; got {brief(given)}")
    return task


def lower_task(task: Observed, *, with_graph: bool) -> _core.Task:
    scene = task.scene
    weights = np.zeros(len(scene))
    with located("anchors"):
        anchors = scene.select(task.anchors)
    weights[anchors] = scene.weights[anchors]
    references = (
        scene.positions if task.references is None else floats(task.references, "references")
    )
    if references.shape != scene.positions.shape:
        raise InputError(
            f"references must have the shape {scene.positions.shape}; got {references.shape}"
        )
    if task.references is not None:
        require(
            (np.abs(references) <= LARGEST).all(axis=1) | (weights == 0),
            lambda row: f"the anchor {scene.name(row)!r} needs a finite reference",
        )
    edges = semantic_edges(scene) if with_graph else np.zeros(0, np.int64)
    require_one_solve(scene.rules)
    physical = [rule.physical for rule in scene.rules]
    return _core.Task(scene._problem, references.ravel(), weights, physical, edges)


def paper_task(count: int, seed: int = 0, *, dim: int = 64) -> Observed:
    """The paper's synthetic task, with its gaps filled in.

    States and references are uniform. Positions lie in a cube, at least 0.1 apart; the cube has the
    side 1 up to 20 nodes, and that density beyond. Half the nodes are anchored. There are N / 2
    orderings along x, which one hidden order satisfies, and each node has edges to two others.

    Args:
        count: N, the number of nodes.
        seed: For the states, the references and the graph.
        dim: The coordinates of a state.
    """
    count, dim = whole(count, "count", 2), whole(dim, "dim", 3)
    rng = np.random.default_rng(seed)
    side = max(1.0, (count / 20) ** (1 / 3))
    states, references = rng.random((2, count, dim))
    states[:, :3] *= side
    references[:, :3] *= side
    first = rng.integers(count, size=count // 2)
    ordered = np.sort([first, (first + rng.integers(1, count, len(first))) % count], axis=0)
    tails = np.tile(np.arange(count), 2)
    others = np.stack([tails, (tails + rng.integers(1, count, len(tails))) % count], axis=1)
    rules = [Within(0, side), NoOverlap(gap=0.1), Order(ordered[0], ordered[1], gap=0.1)]
    scene = Scene(states, dim=3, rules=rules, edges=np.vstack([ordered.T, others]))
    return Observed(scene, references, np.sort(rng.permutation(count)[: count // 2]))
