"""Turn a rough sketch of an L-shaped living room into one that people can use."""

import ontonet as on

CHAIR = [0.45, 0.45, 0.9]
furniture = {  # name: a rough place, and the width, depth and height
    "sofa": ([0.9, 4.6], [2.2, 0.9, 0.8]),
    "TV": ([3.6, 4.9], [1.6, 0.4, 1.2]),
    "low table": ([1.9, 4.9], [1.1, 0.6, 0.4]),
    "armchair": ([2.2, 3.7], [0.8, 0.8, 0.9]),
    "chest": ([0.7, 2.8], [1.3, 0.5, 0.6]),
    "lamp": ([0.5, 2.1], [0.4, 0.4, 0.5]),
    "shelf": ([2.9, 0.1], [1.6, 0.35, 2.0]),
    "table": ([5.5, 1.7], [1.5, 0.9, 0.75]),
    "chair 1": ([5.1, 1.2], CHAIR),
    "chair 2": ([5.9, 0.8], CHAIR),
    "chair 3": ([5.2, 2.7], CHAIR),
    "chair 4": ([5.8, 2.2], CHAIR),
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
    on.RightOf("chest", "sofa", frame="target"),
    on.AgainstWall("chest", "left"),
    on.Near("chest", "sofa", 0.1),
    on.On("lamp", "chest"),
    on.AgainstWall("shelf", "back"),
    on.Clearance("shelf", front=0.8),
    # The dining area
    on.Near(chairs, "table", 0.05),
    on.Behind(chairs[:2], "table"),
    on.InFrontOf(chairs[2:], "table"),
    on.Aligned(chairs, "table", angle=[0, 0, 180, 180]),
    on.Aligned(chairs[:2], chairs[2:], axis="x"),
    on.Order(chairs[::2], chairs[1::2], gap=0.75),
    on.Clearance(chairs, back=0.6),
]

places, sizes = zip(*furniture.values(), strict=True)
scene = on.Scene([[x, y, 0] for x, y in places], sizes=sizes, names=list(furniture), rules=rules)
result = on.repair(scene)
print(result)
result.plot("living_room.png")
assert result.feasible
