"""Scenes with a planted solution: rules are read off a legal layout, which is then shaken."""

import numpy as np
import shapely
from checker import SIDES, Layout

import ontonet as on
from ontonet.rules.base import RULES


def furnished_room(seed, count=None, noise=0.35, walkway=None):
    """A room of 10 to 40 objects under all the layout words, and its planted positions and yaws.

    With `walkway`, a disc that wide can go from the door and touch all that stands on the floor.
    """
    rng = np.random.default_rng(seed)
    count = count or int(rng.integers(10, 41))
    width, depth = np.sqrt(count * 2.2) * rng.uniform(0.85, 1.2, 2)
    cut = rng.uniform(0.55, 0.75, 2) * [width, depth]
    notched = [[0, 0], [width, 0], [width, cut[1]], cut.tolist(), [cut[0], depth], [0, depth]]
    outline = notched if rng.random() < 0.4 else [[0, 0], [width, 0], [width, depth], [0, depth]]
    room, door = shapely.Polygon(outline), shapely.box(0.5, 0, 1.4, 0.9)
    rules = [
        on.Within(polygon=outline) if outline is notched else on.Within([0, 0], [width, depth]),
        on.NoOverlap(),
        on.KeepOut(door.bounds[:2], door.bounds[2:]),
    ]
    bodies, taken, entrance = [], [door], [0.95, 0.45]
    for _ in range(2000 if walkway else 10**9):
        if len(bodies) == count:
            break
        body, new_rules, support = _propose(rng, outline, bodies)
        shape = _footprint(body)
        others = [other for k, other in enumerate(taken) if support is None or k != support + 1]
        if (
            room.buffer(1e-9).covers(shape)
            and not shapely.intersects(shape.buffer(-1e-9), others).any()
            and not (
                walkway and support is None and _blocks(room, entrance, walkway, [*bodies, body])
            )
        ):
            bodies.append(body)
            taken.append(shape)
            rules += new_rules
    count = len(bodies)
    position, size, radius, yaw, turn = (np.array([body[k] for body in bodies]) for k in range(5))
    floor = np.isclose(position[:, 2], size[:, 2] / 2 + radius)
    shapes = {"sizes": size, "radii": radius, "turn": turn, "locked": np.outer(floor, [0, 0, 1])}
    layout = Layout(on.Scene(position, yaw=yaw, **shapes))
    rules += [_relation(rng, layout) for _ in range(count // 2)]

    if walkway:
        rules.append(on.Reachable(np.flatnonzero(floor).tolist(), entrance, walkway))

    asked = np.concatenate([rule.turned(layout.scene) for rule in rules])
    free = (turn == "free") | ((turn == "auto") & np.isin(np.arange(count), asked))
    quarters = 90 * rng.integers(0, 4, count) * (rng.random(count) < 0.3)
    start_yaw = yaw + free * (rng.normal(0, 20, count) + quarters) + (turn == "quarter") * quarters
    start = position + rng.normal(0, noise, position.shape) * ~layout.scene.locked
    return on.Scene(start, yaw=start_yaw, rules=rules, **shapes), position, yaw


def _blocks(room, start, width, bodies):
    """Whether any body on the floor is out of reach, with a hundredth of the width to spare."""
    shapes = [_footprint(body) for body in bodies if body[0][2] <= body[1][2] / 2 + body[2] + 1e-9]
    radius = 0.505 * width
    free = room.buffer(-radius) - shapely.union_all(shapely.buffer(shapes, radius))
    parts = [part for part in shapely.get_parts(free) if part.covers(shapely.Point(start))]
    return not parts or shapely.distance(parts[0], shapes).max() > radius * 1.001


def _footprint(body):
    position, size, radius, yaw, _ = body
    if radius:
        return shapely.Point(position[:2]).buffer(radius * 1.01)
    corners = (
        (size[:2] * [[1, 1], [-1, 1], [-1, -1], [1, -1]])
        @ [0.5, 0.5j]
        * np.exp(1j * np.radians(yaw))
    )
    return shapely.Polygon(np.c_[corners.real, corners.imag] + position[:2])


def _propose(rng, outline, bodies):
    """A body, the rules that its placement obeys, and the body that it stands on."""
    me, kind = (
        len(bodies),
        rng.choice(
            ["wall", "free", "ball", "facing", "side", "on"], p=[0.3, 0.15, 0.05, 0.2, 0.15, 0.15]
        ),
    )
    size, turn = rng.uniform([0.4, 0.35, 0.4], [1.6, 0.9, 1.2]), "auto"
    standing = [
        k for k, body in enumerate(bodies) if not body[2] and np.isclose(body[0][2], body[1][2] / 2)
    ]
    place, yaw, rules = rng.uniform(0, np.max(outline, axis=0)) @ [1, 1j], 0.0, []
    if kind == "ball":
        radius = rng.uniform(0.15, 0.4)
        return (
            (np.array([place.real, place.imag, radius]), np.zeros(3), radius, 0.0, turn),
            [],
            None,
        )
    if kind == "wall":
        start, end = np.roll(outline, -rng.integers(len(outline)), axis=0)[:2] @ [1, 1j]
        along = (end - start) / abs(end - start)
        place, yaw = (
            start + rng.random() * (end - start) + along * 0.5j * size[1],
            np.degrees(np.angle(along)),
        )
        rules = [on.AgainstWall(me)]
    elif kind == "free" or not standing:
        turn = rng.choice(["auto", "quarter", "free"])
        yaw = rng.uniform(-180, 180) if turn == "free" else 90.0 * rng.integers(4)
    else:
        target = int(rng.choice(standing))
        centre, extent, _, yaw, _ = bodies[target]
        origin, right = centre[:2] @ [1, 1j], np.exp(1j * np.radians(yaw))
        if kind == "on":
            size = np.append(np.full(2, extent[:2].min() * rng.uniform(0.2, 0.6)), 0.3)
            place = origin + right * (rng.uniform(-0.5, 0.5, 2) * (extent - size)[:2] @ [1, 1j])
            body = np.array([place.real, place.imag, extent[2] + 0.15]), size, 0.0, yaw, turn
            return body, [on.On(me, target)], target
        size[:2] = rng.uniform(0.35, 0.6, 2)
        if kind == "side":
            place = origin + right * rng.choice([-1, 1]) * (
                (extent[0] + size[0]) / 2 + rng.uniform(0.01, 0.2)
            )
            rules = [on.SideOf(me, target), on.Aligned(me, target), on.Near(me, target, 0.25)]
        else:
            away = np.exp(2j * np.pi * rng.random())
            place, yaw = origin + away * rng.uniform(0.6, 1.4), np.degrees(np.angle(away * 1j))
            rules = [on.Facing(me, target, rng.choice([0, 15])), on.Near(me, target, 1.2)]
    return (np.array([place.real, place.imag, size[2] / 2]), size, 0.0, yaw, turn), rules, None


def _relation(rng, layout, words=("side", "side", "distance", "near", "far", "order", "any_of")):
    """A rule on a random pair that the layout obeys."""
    while True:
        a, b = map(int, rng.choice(len(layout.x), 2, replace=False))
        length, gap = np.linalg.norm(layout.x[a] - layout.x[b]), max(layout.gap(a, b), 0)
        unit, word = layout.scene.sizes.max() or 1, rng.choice(words)
        side = RULES[rng.choice(list(SIDES)[: 4 if layout.dim > 1 else 2])]
        rule = {
            "side": side(a, b, frame=str(rng.choice(["world", "target"]))),
            "distance": on.Distance(
                a, b, length * rng.uniform(0.7, 1), length * rng.uniform(1, 1.3)
            ),
            "near": on.Near(a, b, gap + unit * rng.uniform(0.01, 0.2)),
            "far": on.Far(a, b, gap * rng.uniform(0.6, 0.98)),
            "order": on.Order(
                a, b, int(rng.integers(min(layout.dim, 2))), unit * rng.uniform(0, 0.3)
            ),
            "any_of": on.AnyOf(
                side(a, b, unit * 0.1), on.Near(b, a, unit * 0.1), on.Order(a, b, 0, unit)
            ),
            "inside": on.Inside(a, b),
        }[word]
        if layout.violation(rule) <= 0:
            return rule


def small_scene(seed, words=None):
    """Up to 7 bodies of any kind, in 1 to 3 dimensions, at any scale, with weights and locks."""
    rng = np.random.default_rng(seed)
    count, dim, unit = (
        int(rng.integers(2, 8)),
        int(rng.choice([1, 2, 2, 2, 3, 3])),
        10.0 ** rng.integers(-3, 4),
    )
    straight = rng.random() < 0.5
    kind = rng.choice(3, count, p=[0.9, 0, 0.1] if straight else [0.55, 0.35, 0.1])
    sizes = unit * rng.uniform(0.3, 1.5, (count, dim)) * (kind == 0)[:, None]
    radii = unit * rng.uniform(0.15, 0.7, count) * (kind == 1)
    yaw = np.where(
        rng.random(count) < 0.3, rng.uniform(-180, 180, count), 90 * rng.integers(4, size=count)
    ) * (dim > 1)
    gap = unit * 0.1 * (rng.random() < 0.3)
    position, spacing = np.zeros((count, dim)), on.NoOverlap(gap)
    for placed in range(2, count + 1):
        shapes = {"sizes": sizes[:placed], "radii": radii[:placed], "yaw": yaw[:placed]}
        layout, spread = Layout(on.Scene(position[:placed], **shapes)), 0.5
        layout.x[-1] = unit * rng.normal(0, spread, dim)
        while layout.violation(spacing) > 0:
            spread *= 1.1
            layout.x[-1] = unit * rng.normal(0, spread, dim)
        position[:placed] = layout.x
    boxes = np.array([layout._box(i) for i in range(count)])
    slack = unit * rng.choice([0, 0.05, 0.5])
    words = words or (
        ("side", "order") if straight else ("side", "distance", "near", "far", "order", "any_of")
    )
    rules = [on.Within(boxes[:, 0].min(0) - slack, boxes[:, 1].max(0) + slack), spacing]
    rules += [
        _relation(rng, layout, (*words, "order"))
        for _ in range(rng.integers(4) * _can_order(layout))
    ]
    locked = rng.random((count, dim)) < rng.choice([0, 0.2])
    start = position + unit * rng.normal(0, rng.choice([0.1, 0.5, 2]), (count, dim)) * ~locked
    turn = (
        rng.choice(["auto", "quarter", "free"], count, p=[0.6, 0.3, 0.1])
        if dim > 1 and rng.random() < 0.25
        else None
    )
    weights = 10 ** rng.uniform(-2, 2, count) if rng.random() < 0.3 else None
    scene = on.Scene(
        start,
        sizes=sizes,
        radii=radii,
        yaw=yaw,
        weights=weights,
        locked=locked,
        turn=turn,
        rules=rules,
    )
    return scene, position, unit


def _can_order(layout):
    return np.ptp(layout.x[:, :2], axis=0).max() > 0.05 * (layout.scene.sizes.max() or 1)
