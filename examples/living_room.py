"""Furnish an L-shaped living room from a list of relations. Everything starts in a heap."""

import ontonet as on

furniture = {  # name: width, depth, height
    "sofa": [2.2, 0.9, 0.8],
    "TV": [1.6, 0.4, 1.2],
    "low table": [1.1, 0.6, 0.4],
    "armchair": [0.8, 0.8, 0.9],
    "stand": [0.5, 0.5, 0.5],
    "lamp": [0.3, 0.3, 0.5],
    "shelf": [1.4, 0.35, 2.0],
    "table": [1.4, 0.9, 0.75],
    **{f"chair {k}": [0.45, 0.45, 0.9] for k in range(1, 5)},
}
chairs = [name for name in furniture if name.startswith("chair")]
standing = [name for name in furniture if name != "lamp"]
rules = [
    on.Within(polygon=[[0, 0], [7.5, 0], [7.5, 3.6], [4, 3.6], [4, 6], [0, 6]]),
    on.NoOverlap(),
    on.On(standing, "floor"),
    on.KeepOut([0.3, 0], [1.2, 0.9]),  # the door's swing
    on.Reachable(standing, start=[0.75, 0], width=0.6),
    # The sitting area
    on.AgainstWall("sofa", "left"),
    on.AgainstWall("TV", 3),  # the wall that starts at corner 3
    on.Aligned(["TV", "low table"], "sofa", axis="x", frame="target"),
    on.Aligned("low table", "sofa"),
    on.Clearance("sofa", front=0.4),
    on.Distance("low table", "sofa", 1.15, 1.3),
    on.InFrontOf("low table", "sofa", frame="target"),
    on.RightOf("armchair", "low table", gap=0.4, frame="target"),
    on.Near("armchair", "low table", 0.7),
    on.Facing("armchair", "low table"),
    on.RightOf("stand", "sofa", frame="target"),
    on.AgainstWall("stand", "left"),
    on.Near("stand", "sofa", 0.1),
    on.On("lamp", "stand"),
    on.AgainstWall("shelf", "back"),
    on.Clearance("shelf", front=0.8),
    # The dining area
    on.Far("table", ["sofa", "armchair", "shelf"], 1.5),
    on.Near(chairs, "table", 0.1),
    on.Behind(chairs[:2], "table"),
    on.InFrontOf(chairs[2:], "table"),
    on.Aligned(chairs, "table", angle=[0, 0, 180, 180]),
    on.Order(chairs[::2], "table", gap=0.35),
    on.Order("table", chairs[1::2], gap=0.35),
    on.Clearance(chairs, back=0.6),
    # Two wishes, of which the second contradicts the rules above.
    on.Far("shelf", "TV", 1, priority=2),
    on.Near("table", "sofa", 1, priority=1),
]

sizes = list(furniture.values())
scene = on.Scene([[3, 2.5, 0]] * len(sizes), sizes=sizes, names=list(furniture), rules=rules)
result = on.repair(scene)
print(result)
result.plot("living_room.png")
assert result.feasible and result.dropped == [len(rules) - 1]
