"""Scenes of true shapes with a planted solution, and a checker for them that rests on Shapely."""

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


def _relation(rng, layout, start):
    """A rule that the layout obeys, or None."""
    a, b = map(int, rng.permutation(len(layout.x))[:2])
    word = pick(rng, "near", "far", "side", "side", "keep_out", "within", "max_move", "inside")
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
    inside = on.Inside(a, b)
    fits = layout.scene.is_box[b] or layout.radii[b]
    return inside if fits and layout._inside(inside, a, b, 0) < 0 else None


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
    locked = np.outer(rng.random(count) < 0.15, [1] * dim) | (
        np.arange(dim) == pick(rng, 2, 2, 0, 9)
    )
    start = planted + rng.normal(0, pick(rng, 0.1, 0.5, 1.5), planted.shape) * (locked == 0)
    layout = ShapedLayout(scene, planted)
    rules += filter(None, (_relation(rng, layout, start) for _ in range(int(rng.integers(0, 6)))))
    turn = pick(rng, "fixed", "fixed", "fixed", "quarter", "free")
    turned = {
        "fixed": 0,
        "quarter": 90 * rng.integers(4, size=count),
        "free": rng.normal(0, 9, count),
    }
    weights = 10 ** rng.uniform(-1, 1, count)
    shaken = {"positions": start, "yaw": yaw + turned[turn], "turn": turn, "locked": locked}
    return scene.replace(**shaken, weights=weights, rules=rules), planted, yaw
