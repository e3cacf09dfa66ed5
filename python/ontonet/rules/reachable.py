"""The rule that people can walk to objects. No term can state it, so it is met by cuts."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ontonet import _core
from ontonet.checks import LARGEST, Bools, Floats, Ints, between, brief, positive, values
from ontonet.errors import InputError
from ontonet.rules.base import Rule, Selector
from ontonet.rules.regions import Within
from ontonet.rules.walls import all_walls, floor_levels, rooms_among
from ontonet.scenes.footprints import Footprints, footprints_of
from ontonet.scenes.lowering import CENTRE, INF, NEAR_FACE, NONE, Lowering
from ontonet.scenes.objects import Objects
from ontonet.scenes.polygon import Wall

MOST_FOOTPRINTS = 1000  # convex pieces of objects, and walls
TOLERANCE = 2e-6  # of the width


class Cuts(NamedTuple):
    """normal · (x_b − x_a) ≥ lower, between b's near face and a's face, or else its centre.

    Each has several normals, of which one is enough. The first asks for the least move.
    """

    a: Ints  # may be NONE
    b: Ints
    normals: Floats  # cuts × ways out × 2
    lower: Floats  # cuts × ways out
    of_face: Bools
    has_choice: Bools  # it is not about a wall


class Survey(NamedTuple):
    """The best way to each target in one state of a scene."""

    targets: Ints
    misses: Floats  # the most by which anything on the way must move; 0 if it is clear
    ways: list[Floats]
    cuts: Cuts  # they open the ways, and keep them open
    shortfalls: Floats  # of the cuts


class Reachable(Rule, word="reachable"):
    """A disc `width` across can go from the point `start`, within the room, to within `reach` of
    each of the `objects`. It passes under what hangs at least `height` above the floor, and over
    `ignore`."""

    physical = by_cuts = True
    objects: Selector | None = None
    start: list[float] | None = None
    width: float | None = None
    reach: float = 0.0
    height: float | None = None
    ignore: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        to.require_plane()
        if to.rules[to.index] is not self or self.weight is not None:
            raise InputError("cannot be soft, or part of another rule; give it a priority instead")
        floor = Floor(self, to.objects, to.rules)
        count = len(floor.footprints(to.objects.positions, to.objects.yaw).counts)
        if max(count, len(to.objects)) > MOST_FOOTPRINTS:
            raise InputError(
                f"a scene may have at most {MOST_FOOTPRINTS:,} walls, objects and convex pieces "
                f"of objects; got {max(count, len(to.objects)):,}"
            )


class KeptOpen(Rule):
    """Stands for a Reachable rule in one solve."""

    cuts: Cuts

    def __post_init__(self) -> None:
        """The cuts are its own."""

    def constrain(self, to: Lowering) -> None:
        cuts = self.cuts

        def add(which: NDArray[np.intp], way_out: int, reach: int) -> None:
            (nx, ny), lower = cuts.normals[which, way_out].T, cuts.lower[which, way_out]
            to.build.plane(
                cuts.b[which], cuts.a[which], nx, ny, lower, INF, NEAR_FACE, reach, False
            )

        for kind, reach in (cuts.of_face, NEAR_FACE), (~cuts.of_face, CENTRE):
            add(np.flatnonzero(kind & ~cuts.has_choice), 0, reach)
            free = np.flatnonzero(kind & cuts.has_choice)
            to.choose(len(free), [partial(add, free, k, reach) for k in range(cuts.lower.shape[1])])


class Floor:
    """A Reachable rule's arguments, as they apply to one scene."""

    def __init__(self, rule: Reachable, scene: Objects, rules: Sequence[Rule]) -> None:
        if rule.start is None or rule.width is None:
            raise InputError("needs start and width")
        self.scene, self.width = scene, positive(rule.width, "width")
        self.reach = between(rule.reach, "reach", 0, LARGEST)
        self.targets = np.unique(scene.select(rule.objects))
        self.ignored = scene.select([] if rule.ignore is None else rule.ignore)
        self.ceilings = np.full(len(scene), INF)
        if rule.height is not None and positive(rule.height, "height") and scene.dim == 3:
            self.ceilings = floor_levels(scene, rules) + rule.height
        if np.shape(np.asarray(rule.start, object)) not in ((2,), (scene.dim,)):
            raise InputError(f"start must be a point, [x, y]; got {brief(rule.start)}")
        rooms = self._rooms(rooms_among(scene, rules))
        self.walls = [wall for room in rooms for wall in all_walls(room, scene)]
        self.start = self._step_in(values(rule.start, "start", len(rule.start))[:2])
        if not self._is_in_the_room(self.start, rooms):
            raise InputError(f"start must lie in the room; got {brief(rule.start)}")

    def _rooms(self, rooms: list[Within]) -> list[Within]:
        """Those that hold everything; or else the outermost that holds the targets."""
        if shared := [room for room in rooms if room.objects is None]:
            return shared
        select = self.scene.select
        return [room for room in rooms if np.isin(self.targets, select(room.objects)).all()][-1:]

    def _step_in(self, start: Floats) -> Floats:
        """A start in a doorway moves in until the disc is clear of the walls."""
        radius = self.width / 2
        for _ in range(20):
            before = start
            for wall in self.walls:
                along = np.clip(wall.along @ start, wall.low, wall.high)
                away = start - wall.normal * wall.offset - wall.along * along
                if (distance := np.hypot(*away)) < radius * (1 - 1e-12):
                    inside = away @ wall.normal > 1e-9 * radius
                    start = start - away + radius * (away / distance if inside else wall.normal)
            if start is before:
                break
        return start

    def _is_in_the_room(self, point: Floats, rooms: list[Within]) -> bool:
        def is_within(walls: list[Wall]) -> bool:
            depths = [(wall, wall.normal @ point - wall.offset) for wall in walls]
            # Each wall that ends subtends an angle, and those add up to a full turn from inside.
            angles = [
                np.arctan2(wall.high - wall.along @ point, abs(depth)) * np.sign(depth)
                - np.arctan2(wall.low - wall.along @ point, abs(depth)) * np.sign(depth)
                for wall, depth in depths
                if wall.high < INF
            ]
            endless = all(depth >= 0 for wall, depth in depths if wall.high == INF)
            return endless and (not angles or sum(angles) > np.pi)

        return all(is_within(all_walls(room, self.scene)) for room in rooms)

    def footprints(self, positions: Floats, yaw: Floats) -> Footprints:
        """Of the objects, and then of the walls, which belong to the number after the last."""
        bodies = footprints_of(self.scene, positions, yaw)
        sides = [abs(wall.normal @ self.start - wall.offset) for wall in self.walls]
        reaches = np.abs(bodies.corners - self.start).max(initial=0) + bodies.radii.max(initial=0)
        far = 2 * (max([reaches, *sides]) + self.width)
        ends = []
        for wall in self.walls:
            middle = wall.along @ self.start
            span = (wall.low, wall.high) if wall.high < INF else (middle - far, middle + far)
            ends += [wall.normal * wall.offset + wall.along * along for along in span]
        return bodies.with_lines(np.reshape(ends, (-1, 2)), len(self.scene))

    def prices(self) -> Floats:
        """By two objects, the cost of parting them by a unit. The last is the room."""
        scene = self.scene
        mobility = np.append(~scene.locked[:, :2].all(axis=1) / scene.weights, 0)
        with np.errstate(divide="ignore"):
            prices: Floats = 1 / (mobility[:, None] + mobility)
        np.fill_diagonal(prices, INF)
        return prices

    def survey(self, positions: Floats, yaw: Floats, tolerance: float, prices: Floats) -> Survey:
        shapes = self.footprints(positions, yaw)
        corners = shapes.corners - self.start
        rounding = 64 * np.finfo(float).eps * np.abs(shapes.corners).max(initial=0)
        tolerance = max(tolerance or TOLERANCE * self.width, rounding)
        blocks = (shapes.counts > 1) | (shapes.radii > 0)
        blocks &= shapes.bottoms < np.append(self.ceilings, INF)[shapes.owners] - tolerance
        blocks &= ~np.isin(shapes.owners, self.ignored)
        misses, ways, table = _core.plan_walkways(
            corners, shapes.counts, shapes.radii, shapes.owners, blocks, prices,
            self.width, self.reach, tolerance, self.targets.tolist(),
        )  # fmt: skip
        cuts = self._cuts(table, shapes, positions, yaw)
        return Survey(self.targets, misses, [way + self.start for way in ways], cuts, table[:, 4])

    def _cuts(self, table: Floats, shapes: Footprints, positions: Floats, yaw: Floats) -> Cuts:
        room = len(self.scene)
        a, b = table[:, :2].T.astype(np.int32)
        normals, shortfalls, discs = table[:, 2:4], table[:, 4], table[:, 5:] + self.start
        is_gate = np.isnan(discs[:, 0])
        has_choice = (b != room) & ~(is_gate & (a == room))
        # A term's first object cannot be the room, so those cuts are turned round.
        turned = b == room
        a, b = np.where(turned, b, a), np.where(turned, a, b)
        normals = np.where(turned[:, None], -normals, normals)
        centres, of_face = np.append(positions[:, :2], [[0, 0]], axis=0)[a], is_gate & (a != room)
        behind = np.where(of_face, shapes.extent(a, normals), np.vecdot(centres, normals))
        lower = shortfalls - shapes.extent(b, -normals) - behind

        angles = np.radians(yaw[b, None] + [0, 90, 180, 270])
        faces = np.stack([np.cos(angles), np.sin(angles)], axis=-1).round(15)
        off_disc = self.width / 2 + np.vecdot(faces, (discs - centres)[:, None])
        return Cuts(
            np.where(a == room, NONE, a).astype(np.int32),
            b,
            np.concatenate([normals[:, None], faces], axis=1),
            np.c_[lower, np.where(is_gate[:, None], self.width, off_disc)],
            of_face,
            has_choice,
        )
