"""Scenes of true shapes with a planted solution, and a checker for them that rests on Shapely."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import shapely
from checker import SIDES, Layout
from planting import pick
from shapely import affinity

import ontonet as on
from ontonet.rules.base import RULES


class ShapedLayout(Layout):
    """Where bodies overlap, its gaps are negative, but no depths: they are twice the radius of the
    largest circle in what they share, or the length of a line in there."""

    def layers(self, i):
        """Each is an outline in plan, a bottom and a top."""
        scene, size = self.scene, np.append(self.scene.sizes[i], 0)
        if scene.outlines and scene.outlines[i] is not None:
            own = [(scene.outlines[i], -size[2] / 2, size[2] / 2)]
        else:
            whole = [{"position": 0 * size[:-1], "size": size[:-1]}]
            own = [_box(**part) for part in (scene.parts and scene.parts[i]) or whole]
        x, y, z, *_ = *self.x[i], 0
        return [
            (
                affinity.translate(affinity.rotate(plan, self.yaw[i], (0, 0)), x, y),
                z + low,
                z + high,
            )
            for plan, low, high in own
        ]

    def shape(self, i):
        return shapely.union_all([plan for plan, _, _ in self.layers(i)])

    def corners(self, i):
        return np.array(
            [
                [*corner, z][: self.dim]
                for plan, *levels in self.layers(i)
                for corner in shapely.get_coordinates(plan)
                for z in levels
            ]
        )

    def is_plain(self, *objects):
        return not self.scene.is_shaped[list(objects)].any()

    def _gap_to(self, i, layers):
        gaps = []
        for one, bottom, top in self.layers(i):
            for other, low, high in layers:
                plan = one.distance(other) or -_overlap(one, other)
                height = max(low - top, bottom - high) if self.dim == 3 else -np.inf
                gaps.append(np.hypot(plan, height) if min(plan, height) > 0 else max(plan, height))
        return min(gaps) - self.radii[i]

    def gap(self, i, j):
        return self._gap_to(i, self.layers(j)) - self.radii[j]

    def clearance(self, i, j):
        return super().clearance(i, j) if self.is_plain(i, j) else self.gap(i, j)

    def no_overlap(self, rule):
        exempt = set(map(frozenset, self._exempt()))
        for i, j in combinations(self.select(rule.objects), 2):
            boxes = self.scene.sizes[[i, j]].any() and not self.radii[[i, j]].any()
            if {i, j} not in exempt:
                yield rule.gap - (self.clearance(i, j) if boxes else self.gap(i, j))

    def _sticks_out(self, i, plan):
        outside = plan.envelope.buffer(100 * plan.length).difference(plan)
        return -self._gap_to(i, [(outside, -np.inf, np.inf)])

    def within(self, rule):
        if rule.polygon is None:
            return super().within(rule)
        return [self._sticks_out(i, rule.polygon) for i in self.select(rule.objects)]

    def keep_out(self, rule):
        lower, upper = (np.clip(np.append(end, 0), -1e9, 1e9) for end in self._bounds(rule))
        plan = shapely.box(*lower[:2], *upper[:2]) if rule.polygon is None else rule.polygon
        return [-self._gap_to(i, [(plan, lower[2], upper[2])]) for i in self.select(rule.objects)]

    def max_move(self, rule):
        moves = np.linalg.norm(self.x - self.scene.positions, axis=1)
        return moves[self.select(rule.objects)] - rule.max

    def _inside(self, rule, i, j, k):
        beyond = super()._inside(rule, i, j, k)
        return beyond if self.is_plain(j) else max(beyond, self._sticks_out(i, self.shape(j)))

    def _hover(self, rule, i, j, k):
        beyond, height = super()._hover(rule, i, j, k)
        if self.dim == 3 and not rule.overhang and not self.is_plain(j):
            beyond = max(beyond, self._sticks_out(i, self.shape(j)))
        return beyond, height

    def cost(self):
        """A turn moves every body by as much as its furthest corner."""
        before = ShapedLayout(self.scene)
        arms = [np.hypot(*(before.corners(i) - before.x[i]).T[:2]).max() for i in self.select(None)]
        chords = 2 * np.array(arms) * np.sin(np.radians(self.yaw - before.yaw) / 2)
        return float(self.scene.weights @ (((self.x - before.x) ** 2).sum(1) + chords**2))


def _box(position, size):
    low, high = (np.append(np.add(position, np.multiply(size, s)), 0) for s in (-0.5, 0.5))
    plan = shapely.multipoints([[x, y] for x in (low[0], high[0]) for y in (low[1], high[1])])
    return plan.convex_hull, low[2], high[2]


def _overlap(one, other):
    """How far one must be worn down, to within a factor of 2, before they no longer meet."""
    if one.area < other.area:
        one, other = other, one
    if one.area == 0:  # lines: the way back to the nearest corner
        ends = [
            (shapely.points(shapely.get_coordinates(a)), b) for a, b in [(one, other), (other, one)]
        ]
        return min(shapely.distance(points, line).min() for points, line in ends)
    depths = min(np.sqrt(one.area), other.length or np.inf) * 2.0 ** -np.arange(30)
    for depth in depths:
        if one.buffer(-depth, join_style="mitre").intersects(other):
            return depth
    return 0


def random_outline(rng, area=False):
    """About 2 across: a star, a ring, a comb, two islands or a line."""
    count = int(rng.integers(3, 14))
    angles = (np.arange(count) + rng.uniform(0, 0.45, count)) * 2 * np.pi / count
    corners = np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.4, 1.2, (count, 1))
    star, frame = shapely.Polygon(corners), shapely.box(-1, -0.8, 1, 0.8)
    slots = [shapely.box(x, -0.4, x + 0.5, 1) for x in (-0.7, 0.2)]
    options = [
        star,
        star,
        frame.difference(affinity.scale(star, 0.6, 0.6, origin=(0, 0))),
        frame.difference(shapely.union_all(slots[: pick(rng, 1, 2)])),
        star.difference(shapely.box(-0.15, -2, 0.15, 2)),
        *[shapely.LineString(corners[: pick(rng, 2, 3, count)])] * (not area),
    ]
    return affinity.translate(pick(rng, *options), *rng.normal(0, pick(rng, 0, 0.5), 2))


def _random_body(rng, dim):
    kind = pick(rng, "outline", "outline", "outline", "parts", "box", "ball", "point")
    boxes = [
        {"position": rng.normal(0, 0.4, dim), "size": rng.uniform(0.1, 1, dim)} for _ in range(3)
    ]
    return {
        "outlines": random_outline(rng) if kind == "outline" else None,
        "parts": boxes if kind == "parts" else None,
        "sizes": rng.uniform(0.3, 1.5, dim) * (kind in ("outline", "box")),
        "radii": rng.uniform(0.1, 0.6) * (kind == "ball"),
    }


def _slack(rng):
    return pick(rng, 1e-3, 0.05, 0.5)


def _relation(rng, layout, start, housed):
    """A rule that the layout obeys, or None. One that is `housed` has its room already."""
    a, b = map(int, rng.permutation(len(layout.x))[:2])
    words = "near", "far", "side", "side", "keep_out", "max_move", "inside", "over", "side_of"
    word = pick(rng, *words, *["within"] * (not housed))
    everything = shapely.union_all(
        [layout.shape(i).buffer(layout.radii[i] * 1.01 + _slack(rng), 2) for i in (a, b)]
    )
    if word == "near":
        return on.Near(a, b, max(layout.gap(a, b), 0) + _slack(rng))
    if word == "far" and layout.gap(a, b) > 0:
        return on.Far(a, b, max(layout.gap(a, b) - _slack(rng), 0))
    if word == "side":
        rule, frame = RULES[pick(rng, *SIDES)], pick(rng, "world", "target")
        gap = -layout._side(rule(a, b, 0, frame), a, b, 0)
        return rule(a, b, gap - _slack(rng), frame)
    if word == "keep_out":
        zone = affinity.translate(random_outline(rng, area=True), *start[a, :2])
        zone = zone.difference(everything.buffer(0.1 * layout.radii.max()))
        return on.KeepOut(polygon=zone, objects=[a, b]) if zone.area > 0.01 else None
    if word == "within":
        room = everything.union(affinity.translate(random_outline(rng, True), *layout.x[a, :2]))
        return on.Within(polygon=room.buffer(0.1 * layout.radii.max()), objects=[a, b])
    if word == "max_move":
        return on.MaxMove(np.linalg.norm(layout.x[a] - start[a]) + _slack(rng), objects=[a])
    if word == "over" and layout.scene.is_box[b]:
        beyond, height = Layout._hover(layout, on.Over(a, b), a, b, 0)
        return on.Over(a, b, height - _slack(rng), max(beyond, 0) + _slack(rng))
    rule = on.SideOf(a, b, -_slack(rng)) if word == "side_of" else on.Inside(a, b)
    fits = layout.scene.is_box[b] or layout.radii[b]
    return rule if fits and layout.violation(rule) == 0 else None


def _room(rng, layout):
    """A room round the layout, and rules about its wall, its floor and its walkways."""
    low, high = np.swapaxes([layout._box(i) for i in layout.select(None)], 0, 1)
    lower, upper = low.min(axis=0) - [_slack(rng), 1, 0][: layout.dim], high.max(axis=0) + 0.5
    leftmost = int(low[:, 0].argmin())
    rules = [on.Within(lower, upper)]
    walk = on.Reachable(None, [(lower[0] + upper[0]) / 2, lower[1] + 0.5], pick(rng, 0.3, 0.6))
    housed = ShapedLayout(layout.scene.replace(rules=rules), layout.x)
    if reached := sorted(set(layout.select(None)) - set(housed.out_of_reach(walk, -1e-3))):
        rules.append(replace(walk, objects=reached))
    rules.append(on.AgainstWall(leftmost, gap=low[leftmost, 0] - lower[0] + 1e-9, back=False))
    return [*rules, on.On(int(low[:, 2].argmin()), "floor")] if layout.dim == 3 else rules


def _add_rider(rng, layout, arguments, planted):
    """Makes the last body a small one that stands on the highest of the others, if it can."""
    last = len(planted) - 1
    tops = [layout.extent(i, [0, 0, 1])[1] for i in range(last)]
    plan = layout.shape(below := int(np.argmax(tops)))
    if plan.area == 0:
        return []
    radius = shapely.maximum_inscribed_circle(plan)
    outline = random_outline(rng)
    scale = 0.9 * radius.length / np.hypot(*shapely.get_coordinates(outline).T).max()
    rider = affinity.scale(outline, scale, scale, origin=(0, 0)), None, np.full(3, 0.2), 0
    for key, value in zip(("outlines", "parts", "sizes", "radii"), rider, strict=True):
        arguments[key][last] = value
    planted[last] = *radius.coords[0], tops[below] + 0.1
    return [pick(rng, on.On, on.Over)(last, below)]


def shaped_scene(seed):
    """Up to 6 bodies under any rules, and the planted positions and yaws."""
    rng = np.random.default_rng(seed)
    count, dim, gap = int(rng.integers(2, 7)), pick(rng, 2, 2, 3), pick(rng, 0, 0, 0.1)
    bodies = [_random_body(rng, dim) for _ in range(count)]
    arguments = {key: [body[key] for body in bodies] for key in bodies[0]}
    yaw = rng.uniform(-180, 180, count) * pick(rng, 0, 1)
    planted = rng.normal(0, 1, (count, dim)) * [1, 1, 0.3][:dim]
    scene = on.Scene(planted, yaw=yaw, **arguments)
    rules = [on.NoOverlap(gap)] * (rng.random() < 0.8)
    for moved in range(1, count * len(rules)):
        while (
            min(ShapedLayout(scene, planted).gap(moved, k) for k in range(moved)) < 1.5 * gap + 0.01
        ):
            planted[moved, :2] += rng.normal(0, 0.7, 2)
    if dim == 3 and gap == 0 and rng.random() < 0.5:
        rules += _add_rider(rng, ShapedLayout(scene, planted), arguments, planted)
        scene = on.Scene(planted, yaw=yaw, **arguments)
    locked = np.outer(rng.random(count) < 0.15, [1] * dim) | (
        np.arange(dim) == pick(rng, 2, 2, 0, 9)
    )
    start = planted + rng.normal(0, pick(rng, 0.1, 0.5, 1.5), planted.shape) * (locked == 0)
    layout = ShapedLayout(scene, planted)
    if housed := rng.random() < 0.25:
        rules += _room(rng, layout)
    relations = (_relation(rng, layout, start, housed) for _ in range(int(rng.integers(0, 6))))
    rules += filter(None, relations)
    turn = pick(rng, "fixed", "fixed", "fixed", "quarter", "free")
    turned = {
        "fixed": 0,
        "quarter": 90 * rng.integers(4, size=count),
        "free": rng.normal(0, 9, count),
    }
    weights = 10 ** rng.uniform(-1, 1, count)
    shaken = {"positions": start, "yaw": yaw + turned[turn], "turn": turn, "locked": locked}
    return scene.replace(**shaken, weights=weights, rules=rules), planted, yaw


def scene_with_strips(seed):
    """One in three has true shapes. The rest are boxes, so that their answers can be proved."""
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        scene, planted, yaw = shaped_scene(seed)
    else:
        count, dim = int(rng.integers(2, 6)), pick(rng, 2, 2, 3)
        planted = rng.uniform(0.9, 4.1, (count, dim)) * [1, 1, 0.3][:dim]
        yaw = pick(rng, 90 * rng.integers(4, size=count), rng.uniform(-180, 180, count))
        turn = pick(rng, "fixed", "fixed", "quarter")
        notched = shapely.box(0, 0, 8, 5) | shapely.box(0, 0, 5, 8)
        room = pick(rng, *[on.Within([0, 0], [5, 5])] * 3, on.Within(polygon=notched))
        scene = on.Scene(
            planted + rng.normal(0, 0.5, planted.shape), sizes=rng.uniform(0.3, 1.2, (count, dim)),
            yaw=yaw + 90 * rng.integers(4, size=count) * (turn == "quarter"), turn=turn,
            rules=[room],
        )  # fmt: skip
    layout, rules = ShapedLayout(scene, planted, yaw), list(scene.rules)
    for a in np.flatnonzero(scene.is_box | (scene.radii > 0)).tolist():
        faces = rng.permutation(["front", "back", "left", "right"])[: pick(rng, 1, 1, 2, 4)]
        for scale in 0.7 ** np.arange(6):
            rule = on.Clearance(a, **{str(face): scale * rng.uniform(1, 2) for face in faces})
            if not layout.violation(rule):
                rules.append(rule)
                break
    return scene.replace(rules=rules), planted, yaw


@np.errstate(over="ignore")
def damaged_outline(rng):
    """Rings with repeated, collinear, crossed, far or missing corners, in any form and unit."""
    whole = shapely.get_parts(random_outline(rng, area=True))[0]
    rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(whole)]
    for _ in range(pick(rng, 1, 1, 2, 6)):
        ring = rings[k := rng.integers(len(rings))]
        here, there = rng.integers(len(ring), size=2)
        one, before, tiny = ring[here], ring[here - 1], rng.normal(0, 10 ** -rng.uniform(3, 17), 2)
        wild = pick(rng, np.nan, np.inf, 1e308, 1e12, 1e6, 1e-320)
        added = [one, one + tiny, (one + before) / 2 + tiny, (one + before) / 2, ring[there] + tiny]
        rings[k] = pick(
            rng,
            *(np.insert(ring, here, corner, axis=0) for corner in [*added, [one[0], wild]]),
            ring[: here + 1],
            ring[::-1],
            ring.round(pick(rng, 0, 1)),
            ring * [1, 10 ** -rng.uniform(0, 16)],
        )
    unit = pick(rng, 1, 1, 1e-6, 1e6)
    rings = [(ring * unit).tolist() for ring in rings]
    text = ", ".join(f"({', '.join(f'{x} {y}' for x, y in [*ring, ring[0]])})" for ring in rings)
    return pick(rng, rings, rings[0], f"POLYGON ({text})"), unit


def _loosely(outline):
    """A room's wall may touch another, which Shapely calls invalid."""
    if isinstance(outline, str):
        return shapely.from_wkt(outline)
    first, *holes = outline if np.ndim(outline[0]) == 2 else [outline]
    if len(first) == 2:
        return shapely.LineString(first)
    return shapely.make_valid(
        shapely.Polygon(first, holes), method="structure", keep_collapsed=False
    )


def check_outline(seed):
    """As an object, a zone or a room, it is refused, or a ball ends where Shapely allows it."""
    rng = np.random.default_rng(seed)
    (outline, unit), role = damaged_outline(rng), pick(rng, "object", "zone", "room")
    region = {"zone": on.KeepOut, "room": on.Within}.get(role)
    try:
        scene = on.Scene(
            [[0, 0], rng.normal(0, 0.7 * unit, 2)],
            radii=[0, 0.05 * unit],
            outlines=None if region else [outline, None],
            locked=[True, False],
            rules=[region(polygon=outline, objects=1) if region else on.NoOverlap()],
        )
        result = on.repair(scene)
    except on.InputError:
        return "refused"
    plan = scene.geometries[0] if not region else _loosely(outline)
    ball = shapely.Point(result.positions[1])
    if result.feasible:
        assert plan.covers(ball) == (role == "room")
        assert not (plan.boundary if plan.area else plan).distance(ball) < 0.0499 * unit
    else:
        assert role == "room", "there is always a place outside"
        assert result.status == "unknown" or plan.buffer(-0.0501 * unit).is_empty
    return str(result.status)
