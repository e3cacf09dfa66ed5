"""Draws the pictures of docs/rules.md: each rule, on a scene that breaks it."""

from pathlib import Path

from matplotlib.figure import Figure

import ontonet as on
from ontonet.scenes.pictures import draw_result


def boxes(rule, a=(1.7, 1.3), yaw=0, more=()):
    """Only a moves."""
    others = [(2, 1.6), *more]
    return on.Scene(
        [a, *others],
        sizes=[(0.7, 0.5), *[(1.4, 1)] * len(others)],
        yaw=[0, yaw, 0][: 1 + len(others)],
        names=["a", "b", "c"][: 1 + len(others)],
        locked=[False, *[True] * len(others)],
        rules=[rule],
    )


def states(rule):
    """States of two coordinates."""
    return on.Scene(
        [(1.1, 0.2), (0.9, 0.9), (0.2, 0.5), (1.3, 0.6)], names=list("pqrs"), rules=[rule]
    )


def alone(*rules, at=(1.7, 1.3)):
    return on.Scene([at], sizes=(0.7, 0.5), names=["a"], rules=rules)


ROOM = on.Within([0, 0], [3, 2.4])
SIDES = on.LeftOf, on.RightOf, on.InFrontOf, on.Behind, on.Above, on.Below
FAR = 0.2, 0.3
GALLERIES = {
    "rooms": [
        alone(ROOM, at=(3.1, 2.4)),
        alone(on.Within(polygon=[(0, 0), (3, 0), (3, 1), (1.4, 1), (1.4, 2.4), (0, 2.4)])),
        alone(ROOM, on.KeepOut([1.4, 0], [2.6, 1.5])),
        alone(ROOM, on.AgainstWall("a", "right")),
        boxes(on.Clearance("b", left=0.8), (0.7, 1.2)),
    ],
    "distances": [
        boxes(on.NoOverlap()),
        boxes(on.Distance("a", "b", 1.4, 1.4)),
        boxes(on.Near("a", "b", 0.2), FAR),
        boxes(on.Far("a", "b", 0.5)),
    ],
    "relations": [
        *(boxes(side("a", "b", 0.1)) for side in SIDES),
        boxes(on.SideOf("a", "b"), (1.7, 0.4)),
        boxes(on.On("a", "b"), (0.9, 2.9)),
        boxes(on.Inside("a", "b"), FAR),
        boxes(on.Order("b", "a", gap=0.5), (1, 0.5)),
        boxes(on.Facing("a", "b"), FAR),
        boxes(on.Aligned("a", "b"), FAR, yaw=30),
        boxes(on.AnyOf(on.LeftOf("a", "b"), on.Above("a", "b"))),
        boxes(on.AllOf(on.LeftOf("a", "b"), on.Above("a", "b"))),
        boxes(on.On("a", on.Some(["b", "c"])), (3.2, 2.6), more=[(4, 1.2)]),
    ],
    "states": [
        states(on.Linear([1, 2], upper=1.5)),
        states(on.Implies(0, 1)),
        states(on.Exclusive()),
        states(on.NormBound(max=0.8)),
        states(on.Custom(lambda s: s[:, 1] - s[:, 0] ** 2, lambda s: s * [-2, 0] + [0, 1])),
    ],
}

for name, scenes in GALLERIES.items():
    rows = -(-len(scenes) // 5)
    figure = Figure((2 * min(len(scenes), 5), 1.9 * rows), layout="constrained")
    for axes, scene in zip(figure.subplots(rows, min(len(scenes), 5)).flat, scenes, strict=True):
        draw_result(Figure().subplots(), axes, on.repair(scene))
        rule = scene.rules[-1]
        axes.set_title(type(rule).__name__ + ", Some" * ("Some" in repr(rule)), size=10)
        axes.set(xticks=[], yticks=[])
    figure.savefig(Path(__file__).parent / "images" / f"rules-{name}.png", dpi=90)
