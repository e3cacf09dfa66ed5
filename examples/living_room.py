"""Furnish an L-shaped room from a list of relations. Everything starts in a heap."""

import ontonet as on

furniture = {  # name: class, size
    "sofa": ("sofa", [2.2, 0.9, 0.8]),
    "screen": ("screen", [1.4, 0.4, 1.2]),
    "low table": ("table", [1.1, 0.6, 0.4]),
    "stand": ("table", [0.5, 0.5, 0.5]),
    "lamp": ("lamp", [0.3, 0.3, 0.5]),
    "dining table": ("table", [1.1, 1.1, 0.75]),
    "chair 1": ("chair", [0.45, 0.45, 0.9]),
    "chair 2": ("chair", [0.45, 0.45, 0.9]),
    "chair 3": ("chair", [0.45, 0.45, 0.9]),
    "shelf": ("shelf", [1.2, 0.35, 2.0]),
}
rules = [
    on.Within(polygon=[[0, 0], [6.5, 0], [6.5, 3.5], [3.5, 3.5], [3.5, 6], [0, 6]]),
    on.NoOverlap(gap=0.03),
    on.KeepOut([0.3, 0], [1.3, 1.0]),  # the door
    on.AgainstWall("sofa", "front"),
    on.AgainstWall(["screen", "shelf"]),
    on.Facing("screen", "sofa"),
    on.Distance("screen", "sofa", 2.5, 3.2),
    on.InFrontOf("low table", "sofa", gap=0.4, frame="target"),
    on.Near("low table", "sofa", 0.5),
    on.Aligned("low table", "sofa", axis="x"),
    on.SideOf("stand", "sofa"),
    on.Near("stand", "sofa", 0.1),
    on.On("lamp", "stand"),
    on.Far("dining table", ["sofa", "screen", "low table"], 1.2),
    on.Near("chair", "dining table", 0.15),
    on.Facing("chair", "dining table"),
    on.Distance("chair", "chair", min=1.2),
]

classes, sizes = zip(*furniture.values(), strict=True)
scene = on.Scene(
    [[2.5, 2.5, size[2] / 2] for size in sizes],
    sizes=sizes,
    names=list(furniture),
    classes=classes,
    locked=[[] if name == "lamp" else ["z"] for name in furniture],
    rules=rules,
)
result = on.repair(scene)
print(result)
result.plot("living_room.png")
assert result.feasible
