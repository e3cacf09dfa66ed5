"""An independent checker, written from the documentation with NumPy and Shapely alone."""

from itertools import combinations

import numpy as np
import shapely

SIDES = {
    "left_of": (0, -1), "right_of": (0, 1), "in_front_of": (1, 1), "behind": (1, -1),
    "above": (-1, 1), "below": (-1, -1),
}  # fmt: skip


class Layout:
    """A scene's bodies at given positions and yaws."""

    def __init__(self, scene, positions=None, yaw=None):
        self.scene, self.dim = scene, scene.dim
        self.states = np.array(scene.positions if positions is None else positions)
        self.x = self.states[:, : self.dim]
        self.yaw = np.array(scene.yaw if yaw is None else yaw)
        self.radii = scene.radii

    def axes(self, i):
        """Rows: the object's own right, front and up."""
        c, s = np.cos(np.radians(self.yaw[i])), np.sin(np.radians(self.yaw[i]))
        axes = np.eye(max(self.dim, 2))
        axes[:2, :2] = [[c, s], [-s, c]]
        return axes[: self.dim, : self.dim]

    def corners(self, i):
        if not self.scene.sizes[i].any():
            return self.x[i][None]
        signs = np.indices([2] * self.dim).reshape(self.dim, -1).T - 0.5
        return self.x[i] + (signs * self.scene.sizes[i]) @ self.axes(i)

    def extent(self, i, normal):
        along = self.corners(i) @ normal
        return along.min() - self.radii[i], along.max() + self.radii[i]

    def shape(self, i):
        return shapely.MultiPoint(self.corners(i)[:, :2]).convex_hull

    def clearance(self, i, j):
        """The largest gap along a face normal of a box; negative where they overlap."""
        gaps = []
        for normal in [
            n for k in (i, j) if self.scene.sizes[k].any() or self.dim == 1 for n in self.axes(k)
        ]:
            (low, high), (other_low, other_high) = self.extent(i, normal), self.extent(j, normal)
            gaps.append(max(other_low - high, low - other_high))
        return max(gaps)

    def gap(self, i, j):
        """Between surfaces; negative where they overlap."""
        radii = self.radii[i] + self.radii[j]
        if not self.scene.sizes[[i, j]].any():
            return np.linalg.norm(self.x[i] - self.x[j]) - radii
        if self.dim == 1 or self.clearance(i, j) + radii < 0:
            return self.clearance(i, j)
        height = np.abs(self.x[i] - self.x[j])[2:] - self.scene.sizes[[i, j], 2:].sum(axis=0) / 2
        return np.hypot(self.shape(i).distance(self.shape(j)), height.max(initial=0)) - radii

    def select(self, selector):
        if selector is None:
            return list(range(len(self.x)))
        if np.asarray(selector).dtype == bool:
            return np.flatnonzero(selector).tolist()
        if not isinstance(selector, str):
            many = np.ndim(selector) > 0
            return [i for entry in selector for i in self.select(entry)] if many else [selector]
        if selector in self.scene.names:
            return [self.scene.names.index(selector)]
        return [i for i, name in enumerate(self.scene.classes) if name == selector]

    def pairs(self, rule):
        a, b = self.select(rule.a), self.select(rule.b)
        if np.ndim(rule.a) and np.ndim(rule.b):
            return list(zip(*np.broadcast_arrays(a, b), strict=True))
        return [(i, j) for i in a for j in b if i != j]

    def worst(self):
        """The largest violation of a hard rule, a lock or a limit on turning."""
        scene = self.scene
        misses = [self.violation(rule) for rule in scene.rules if rule.weight is None]
        turned = self.yaw - scene.yaw
        misses.append(np.abs(self.states - scene.positions)[scene.locked].max(initial=0))
        misses.append(np.abs(turned[scene.turn == 1]).max(initial=0))
        misses.append(np.radians(np.abs((turned[scene.turn == 2] + 45) % 90 - 45).max(initial=0)))
        return max(misses)

    def cost(self):
        """Of the moves and turns, from where the corners were and are."""
        before = Layout(self.scene)
        moves = [
            ((self.corners(i) - before.corners(i)) ** 2).sum(1).mean() for i in self.select(None)
        ]
        rest = ((self.states - before.states)[:, self.dim :] ** 2).sum(axis=1)
        return float(self.scene.weights @ (moves + rest))

    def violation(self, rule):
        if rule.word in ("any_of", "all_of"):
            return (min if rule.word == "any_of" else max)(map(self.violation, rule.rules))
        if _is_on_floor(rule):
            return max(map(self._off_the_floor, self.select(rule.a)))
        if rule.word == "clearance":
            return float(any(self._cramped(rule)))
        if hasattr(self, rule.word):
            return max([0, *getattr(self, rule.word)(rule)])
        method = self._side if rule.word in SIDES else getattr(self, f"_{rule.word}")
        return max([0, *(method(rule, i, j, k) for k, (i, j) in enumerate(self.pairs(rule)))])

    # Rules on all objects yield violations.

    def _bounds(self, rule):
        def corner(given, end):
            given = [given] * self.dim if np.ndim(given) == 0 else list(given)
            given += [None] * (self.states.shape[1] - len(given))
            return np.array([end if value is None else value for value in given], float)

        return corner(rule.lower, -np.inf), corner(rule.upper, np.inf)

    def _box(self, i):
        rest = self.states[i, self.dim :]
        extents = np.array([self.extent(i, normal) for normal in np.eye(self.dim)])
        return np.append(extents[:, 0], rest), np.append(extents[:, 1], rest)

    def within(self, rule):
        lower, upper = self._bounds(rule)
        for i in self.select(rule.objects):
            low, high = self._box(i)
            yield max((lower - low).max(), (high - upper).max())
            if rule.polygon is not None:
                room, shape = shapely.Polygon(rule.polygon), self.shape(i)
                if self.radii[i] or shape.area == 0:
                    yield self.radii[i] + shape.distance(room.exterior) * (
                        -1 if room.covers(shape) else 1
                    )
                else:
                    outside = shapely.get_coordinates(
                        shape.difference(room).segmentize(shape.length / 200)
                    )
                    yield shapely.distance(shapely.points(outside), room).max(initial=0)

    def keep_out(self, rule):
        lower, upper = (np.clip(corner, -1e5, 1e5) for corner in self._bounds(rule))
        zone = shapely.box(*lower[:2], *upper[:2])
        for i in self.select(rule.objects):
            low, high = self._box(i)
            above = np.maximum(lower - high, low - upper)[2:].max(initial=-np.inf)
            if self.radii[i]:
                yield self.radii[i] - np.linalg.norm(self.x[i] - np.clip(self.x[i], lower, upper))
                continue
            gaps = [np.maximum(lower - high, low - upper).max(), above]
            for normal in self.axes(i)[:2]:
                along, (near, far) = (
                    shapely.get_coordinates(zone) @ normal[:2],
                    self.extent(i, normal),
                )
                gaps.append(max(along.min() - far, near - along.max()))
            yield -max(gaps)

    def _exempt(self):
        """Pairs that rest on each other, and each object with its containers, at any depth."""
        rules = self.scene.rules
        inside = {pair for rule in rules if rule.word == "inside" for pair in self.pairs(rule)}
        while deeper := {(a, d) for a, b in inside for c, d in inside if b == c} - inside:
            inside |= deeper
        resting = (
            rule
            for rule in rules
            if rule.word == "on" and rule.weight is None and not _is_on_floor(rule)
        )
        return inside.union(*map(self.pairs, resting))

    def no_overlap(self, rule):
        groups = [(self.select(a), self.select(b)) for a, b in rule.allow]
        allowed = {frozenset((i, j)) for a, b in groups for i in a for j in b}
        allowed |= set(map(frozenset, self._exempt()))
        reach = np.linalg.norm(self.scene.sizes, axis=1) / 2 + self.radii + rule.gap
        for i, j in combinations(sorted(set(self.select(rule.objects))), 2):
            if np.linalg.norm(self.x[i] - self.x[j]) > reach[i] + reach[j] or {i, j} in allowed:
                continue
            flat = self.scene.sizes[[i, j]].any() and not self.radii[[i, j]].any()
            yield rule.gap - (self.clearance(i, j) if flat else self.gap(i, j))

    def _floor_plan(self, room):
        box = shapely.box(*np.clip([corner[:2] for corner in self._bounds(room)], -1e5, 1e5).flat)
        if room.polygon is None:
            return box
        is_shape = isinstance(room.polygon, shapely.Geometry)
        return box & (room.polygon if is_shape else shapely.Polygon(room.polygon))

    def _rooms(self, i):
        """The innermost first."""
        hard = (rule for rule in self.scene.rules if rule.word == "within" and rule.weight is None)
        rooms = [room for room in hard if i in self.select(room.objects)]
        return sorted(rooms, key=lambda room: self._floor_plan(room).area)

    def _room(self, i):
        return self._rooms(i)[0]

    def against_wall(self, rule):
        room = self._room(self.select(rule.a)[0])
        lower, upper = self._bounds(room)
        ring = (
            shapely.box(*lower[:2], *upper[:2])
            if room.polygon is None
            else shapely.Polygon(room.polygon)
        )
        ring = shapely.get_coordinates(shapely.geometry.polygon.orient(ring))
        named = {"left": (1, 0), "right": (-1, 0), "back": (0, 1), "front": (0, -1)}
        for i in self.select(rule.a):
            misses = []
            for start, end in zip(ring, ring[1:], strict=False):  # noqa: RUF007
                length = np.linalg.norm(end - start)
                along = (end - start) / length
                normal = np.array([-along[1], along[0], 0])[: self.dim]
                if rule.wall is not None and not np.allclose(normal[:2], named[rule.wall]):
                    continue
                gap, at = (
                    self.extent(i, normal)[0] - start @ normal[:2],
                    (self.x[i, :2] - start) @ along,
                )
                turns = (
                    self.scene.sizes[i].any()
                    and self.scene.turn[i] != 1
                    and not self.scene.locked[i].all()
                )
                askew = np.linalg.norm(self.axes(i)[1] - normal) if rule.back and turns else 0
                misses.append(max(-gap, gap - rule.gap, -at, at - length, askew))
            yield min(misses)

    def walkable(self, rule, slack=0):
        """Where the disc's centre can go, if its radius is less by `slack`."""
        radius, scene = rule.width / 2 - slack, self.scene
        ignored = self.select([] if rule.ignore is None else rule.ignore)
        blocking = [
            self.shape(i).buffer(self.radii[i] + radius, 64)
            for i in self.select(None)
            if i not in ignored and (scene.sizes[i].any() or self.radii[i])
            if rule.height is None or self.extent(i, np.eye(3)[2])[0] < rule.height
        ]
        free = self._floor_plan(self._rooms(0)[-1]).buffer(-radius, 64) - shapely.union_all(
            blocking
        )
        start = shapely.Point(rule.start[:2])
        return shapely.union_all([part for part in shapely.get_parts(free) if part.covers(start)])

    def out_of_reach(self, rule, slack=1e-5):
        """The objects that the disc cannot come near."""
        area, limit = self.walkable(rule, slack), rule.width / 2 + rule.reach + abs(slack) * 2
        return [
            i for i in self.select(rule.objects)
            if not area.distance(self.shape(i)) <= limit + self.radii[i]
        ]  # fmt: skip

    def reachable(self, rule):
        yield rule.width * bool(self.out_of_reach(rule))

    def strips(self, rule, i):
        """In plan."""
        right, front = self.axes(i)[:2]
        (x0, x1), (y0, y1) = self.extent(i, right), self.extent(i, front)
        boxes = [
            shapely.box(x0, y1, x1, y1 + rule.front), shapely.box(x0, y0 - rule.back, x1, y0),
            shapely.box(x0 - rule.left, y0, x0, y1), shapely.box(x1, y0, x1 + rule.right, y1),
        ]  # fmt: skip
        own = self.axes(i)[:2, :2]
        return [shapely.transform(box, lambda p: p @ own) for box in boxes if box.area > 0]

    def layers(self, i):
        """Each is an outline in plan, a bottom and a top, without the radius."""
        z, half = (np.append(row, 0)[2] for row in (self.x[i], self.scene.sizes[i] / 2))
        return [(self.shape(i), z - half, z + half)]

    def is_in_a_strip(self, rule, i, j, slack=1e-5):
        low, high = self.extent(i, np.eye(3)[2]) if self.dim == 3 else (-np.inf, np.inf)
        return any(
            np.hypot(
                strip.buffer(-slack, join_style="mitre").distance(plan),
                max(low + slack - top, bottom - high + slack, 0),
            )
            <= self.radii[j]
            for strip in self.strips(rule, i)
            for plan, bottom, top in self.layers(j)
        )

    def _cramped(self, rule):
        """Whether anything is in a strip, or a strip is out of its room."""
        ignored = self.select([] if rule.ignore is None else rule.ignore)
        exempt = set(map(frozenset, self._exempt()))
        for i in self.select(rule.a):
            others = set(self.select(None)) - {i, *ignored}
            yield any(self.is_in_a_strip(rule, i, j) for j in others if {i, j} not in exempt)
            for room in self._rooms(i):
                plan = self._floor_plan(room).buffer(1e-5)
                yield not shapely.covers(plan, self.strips(rule, i)).all()

    def implies(self, rule):
        yield (self.states[:, rule.a] - self.states[:, rule.b])[self.select(rule.objects)].max()

    def _block(self, rule):
        blocks = {"bound": range(16), "form": range(16, 48), "intent": range(48, 64)}
        columns = (
            blocks[rule.coordinates] if isinstance(rule.coordinates, str) else rule.coordinates
        )
        return self.states[self.select(rule.objects)][
            :, slice(None) if columns is None else columns
        ]

    def exclusive(self, rule):
        block = self._block(rule)
        excess = block.sum(axis=1) - 1
        yield max(-block.min(), (np.abs(excess) if rule.exactly else excess).max())

    def norm_bound(self, rule):
        lengths = np.linalg.norm(self._block(rule), axis=1)
        yield max((lengths - rule.max).max(), (rule.min - lengths).max())

    def linear(self, rule):
        matrix = rule.matrix if hasattr(rule.matrix, "tocoo") else np.atleast_2d(rule.matrix)
        states = self.states[self.select(rule.objects)]
        values = (matrix @ (states.T if matrix.shape[1] == states.shape[1] else states.ravel())).T
        yield (np.array(-np.inf if rule.lower is None else rule.lower) - values).max()
        yield (values - np.array(np.inf if rule.upper is None else rule.upper)).max()

    # Rules on pairs return the violation of pair k.

    def _apart(self, i, j, normal):
        return self.extent(i, normal)[0] - self.extent(j, normal)[1]

    def _side(self, rule, i, j, k):
        axis, sense = SIDES[rule.word]
        axes = self.axes(j) if rule.frame == "target" else np.eye(self.dim)
        return _at(rule.gap, k) - self._apart(i, j, sense * axes[axis])

    def _side_of(self, rule, i, j, k):
        right, front = self.axes(j)[:2]
        low, high = self.extent(j, front)
        beside = max(self._apart(i, j, right), self._apart(i, j, -right))
        return max(_at(rule.gap, k) - beside, low - self.x[i] @ front, self.x[i] @ front - high)

    def _overhang(self, i, j, normals):
        return max(
            self.extent(i, s * n)[1] - self.extent(j, s * n)[1] for n in normals for s in (1, -1)
        )

    def _hover(self, rule, i, j, k):
        """By how much i sticks out too far, and how high it is above j."""
        normals = self.axes(j)[:2] if self.dim == 3 else np.eye(2)[:1]
        beyond = self._overhang(i, j, normals) - _at(rule.overhang, k)
        return beyond, self._apart(i, j, np.eye(self.dim)[-1])

    def _on(self, rule, i, j, k):
        beyond, height = self._hover(rule, i, j, k)
        return max(beyond, abs(height))

    def _over(self, rule, i, j, k):
        beyond, height = self._hover(rule, i, j, k)
        return max(beyond, _at(rule.gap, k) - height)

    def _off_the_floor(self, i):
        bottoms = [self._bounds(room)[0][self.dim - 1] for room in self._rooms(i)]
        level = next((bottom for bottom in bottoms if bottom > -np.inf), 0)
        return abs(self.extent(i, np.eye(self.dim)[-1])[0] - level)

    def _inside(self, rule, i, j, k):
        if self.scene.sizes[j].any():
            return self._overhang(i, j, self.axes(j))
        return (
            np.linalg.norm(self.corners(i) - self.x[j], axis=1).max()
            + self.radii[i]
            - self.radii[j]
        )

    def _order(self, rule, i, j, k):
        return (
            _at(rule.gap, k)
            - (self.states[j] - self.states[i])[
                "xyz".index(rule.axis) if isinstance(rule.axis, str) else _at(rule.axis, k)
            ]
        )

    def _distance(self, rule, i, j, k):
        length = np.linalg.norm(self.x[i] - self.x[j])
        return max(_at(rule.min, k) - length, length - _at(rule.max, k))

    def _near(self, rule, i, j, k):
        return self.gap(i, j) - _at(rule.max, k)

    def _far(self, rule, i, j, k):
        return _at(rule.min, k) - self.gap(i, j)

    def _facing(self, rule, i, j, k):
        line, front = (self.x[j] - self.x[i])[:2] @ [1, 1j], self.axes(i)[1, :2] @ [1, 1j]
        return abs(np.angle(line / front)) - np.radians(_at(rule.max_angle, k))

    def _aligned(self, rule, i, j, k):
        if rule.axis is not None:
            axes = self.axes(j) if rule.frame == "target" else np.eye(self.dim)
            axis = "xyz".index(rule.axis) if isinstance(rule.axis, str) else rule.axis
            return abs((self.x[i] - self.x[j]) @ axes[axis])
        return abs(np.radians((self.yaw[i] - self.yaw[j] - _at(rule.angle, k) + 180) % 360 - 180))


def _is_on_floor(rule):
    return rule.word == "on" and isinstance(rule.b, str) and rule.b == "floor"


def _at(value, k):
    return value[k] if np.ndim(value) else value


def worst(result):
    """The largest violation in a result."""
    return Layout(result.original, result.positions, result.yaw).worst()
