"""A case's rules as inequalities at one state, each with its slopes and its own tolerance.

It is written from the documentation. It covers bodies that do not turn, and is quick enough to
judge hundreds of thousands of scenes; `checker.py` covers every rule, one pair at a time.
"""

from typing import NamedTuple

import numpy as np
from checker import SIDES

ROUNDING = 16 * np.finfo(float).eps
OF_LENGTH, OF_MOVE = 1e-6, 1e-9


class Rows(NamedTuple):
    miss: np.ndarray  # at most 0 where the term holds
    slopes: np.ndarray  # terms × objects × coordinates
    length: np.ndarray  # the term's own, or 0


def _join(parts):
    return parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _directions(offsets):
    lengths = np.sqrt((offsets**2).sum(1, keepdims=True))
    return np.where(lengths > 0, offsets / (lengths + (lengths == 0)), np.eye(offsets.shape[1])[0])


class Terms:
    def __init__(self, case, x):
        self.case, self.x, self.move = case, x, x - case.positions
        self.world, self.has_bodies = np.eye(x.shape[1]), case.sizes.any() or case.radii.any()
        parts = [self.rows(word, **arguments) for word, arguments in case.rules]
        counts = [len(part.miss) for part in parts]
        self.rule = np.repeat(np.arange(len(parts)), counts)
        self.weight = np.array([arguments.get("weight", 0) for _, arguments in case.rules])[
            self.rule
        ]
        self.hard = self.weight == 0
        self.miss, slopes, self.length = _join(parts)
        self.slopes = slopes.reshape(-1, x.size)
        self.rounding = ROUNDING * (np.abs(self.slopes) @ np.abs(x.ravel()) + self.length)

    def tolerance(self):
        shares = [OF_LENGTH if word == "ellipsoid" else OF_MOVE for word, _ in self.case.rules]
        of_move = np.array(shares)[self.rule] * (np.abs(self.slopes) @ np.abs(self.move.ravel()))
        own = np.where(self.length > 0, OF_LENGTH * self.length, of_move)
        return 1.001 * own + 1.5 * self.rounding  # this module rounds too

    def cost(self):
        moves = self.case.weights @ (self.move**2).sum(1)
        return moves + self.weight @ np.maximum(self.miss, 0) ** 2

    def cost_rounding(self):
        """How much the cost can change when the state is rounded."""
        step = ROUNDING * (np.abs(self.x) + np.abs(self.move))
        moves = self.case.weights @ (step * (2 * np.abs(self.move) + step)).sum(1)
        worse = np.maximum(self.miss + self.rounding, 0) ** 2 - np.maximum(self.miss, 0) ** 2
        return moves + self.weight @ worse

    def rows(self, word, weight=None, **arguments):
        self.soft = weight is not None
        if word in SIDES:
            return self._side(*SIDES[word], **arguments)
        return getattr(self, word)(**arguments)

    def _along(self, a, b, normals, gap, reach_a=0, reach_b=0):
        """normal·(a − b) + gap ≤ 0, with so many times each body's reach. No b is the origin."""
        count = len(a)
        normals, slopes = normals * np.ones((count, 1)), np.zeros((count, *self.x.shape))
        slopes[np.arange(count), a] = normals
        if b is None:
            miss, length = (normals * self.x[a]).sum(1) + gap, np.zeros(count)
        else:
            slopes[np.arange(count), b] = -normals
            miss = (normals * (self.x[a] - self.x[b])).sum(1) + gap
            length = np.abs(gap) * np.ones(count)
        if self.has_bodies:
            first = self.case.reach(a, normals)
            second = 0 * first if b is None else self.case.reach(b, normals)
            miss += reach_a * first + reach_b * second
            smaller = np.where(first * second > 0, np.minimum(first, second), first + second)
            length = np.where(smaller > 0, 2 * smaller, length)
        return Rows(miss, slopes, length)

    def _best(self, options):
        """For each term, the option that comes nearest to holding."""
        miss, slopes, length = map(np.array, zip(*options, strict=True))
        chosen = (miss - (not self.soft) * OF_LENGTH * length).argmin(0), np.arange(miss.shape[1])
        return Rows(miss[chosen], slopes[chosen], length[chosen])

    def within(self, objects, lower, upper):
        bounds = np.concatenate([-lower, upper])
        sides = np.flatnonzero(bounds < np.inf).repeat(len(objects))
        normals = np.concatenate([-self.world, self.world])[sides]
        return self._along(np.resize(objects, len(sides)), None, normals, -bounds[sides], 1)

    def keep_out(self, objects, lower, upper):
        """Of upright boxes, and points."""
        sides = zip([*self.world, *-self.world], [*-lower, *upper], strict=True)
        return self._best(self._along(objects, None, n, gap, 1) for n, gap in sides if gap < np.inf)

    def no_overlap(self, gap):
        """Among upright boxes, or among balls. In a crowd, only neighbours are listed."""
        a, b = np.triu_indices(len(self.x), 1)
        reach = self.case.sizes / 2 + self.case.radii[:, None]
        offsets = self.x[b] - self.x[a]
        clear = np.abs(offsets) - reach[a] - reach[b]
        near = (clear <= gap + 2 * np.minimum(reach[a], reach[b])).all(1) | (len(self.x) < 10)
        a, b, offsets, clear = a[near], b[near], offsets[near], clear[near]
        if self.case.radii.any():
            return self._along(a, b, _directions(offsets), gap, 1, 1)
        clear += (not self.soft) * OF_LENGTH * 2 * np.minimum(reach[a], reach[b])
        normals = self.world[clear.argmax(1)] * np.where(offsets < 0, -1, 1)
        return self._along(a, b, normals, gap, 1, 1)

    def order(self, a, b, axis, gap):
        return self._along(a, b, self.world[axis], gap)

    def aligned(self, a, b, axis):
        return self._along(np.concatenate([a, b]), np.concatenate([b, a]), self.world[axis], 0)

    def _side(self, axis, sense, a, b, gap, frame):
        normals = self.case.axes[b, axis] if frame == "target" else self.world[axis]
        return self._along(a, b, -sense * normals, gap, 1, 1)

    def inside(self, a, b):
        """Boxes in boxes, or balls in balls."""
        if self.case.radii.any() and len(self.world) > 1:
            return self._along(a, b, _directions(self.x[a] - self.x[b]), 0, 1, -1)
        normals = np.concatenate([self.case.axes[b], -self.case.axes[b]], 1)
        a, b = (side.repeat(normals.shape[1]) for side in (a, b))
        return self._along(a, b, normals.reshape(len(a), -1), 0, 1, -1)

    def distance(self, a, b, min=None, max=None):
        normals = _directions(self.x[a] - self.x[b])
        parts = [] if max is None else [self._along(a, b, normals, -max)]
        return _join(parts + ([] if min is None else [self._along(a, b, -normals, min)]))

    def near(self, a, b, max):
        """Of balls and points."""
        return self._along(a, b, _directions(self.x[a] - self.x[b]), -max, -1, -1)

    def norm_bound(self, objects, max):
        """Of points."""
        rows = self._along(objects, None, _directions(self.x[objects]), -max)
        return rows._replace(length=rows.length + max)

    def linear(self, matrix, lower, upper):
        values = matrix.reshape(len(matrix), -1) @ self.x.ravel()
        miss = np.concatenate([lower - values, values - upper])
        kept = miss > -np.inf
        every = np.arange(len(self.x))
        extents = 2 * np.stack([self.case.reach(every, axis[None]) for axis in self.world], 1)
        length = np.where(matrix != 0, np.abs(matrix) * extents, np.inf).min((1, 2))
        length = np.tile(np.nan_to_num(length, posinf=0), 2)
        return Rows(miss[kept], np.concatenate([-matrix, matrix])[kept], length[kept])

    def each(self, objects, matrix, lower, upper):
        rows = np.zeros((len(objects), len(matrix), *self.x.shape))
        rows[np.arange(len(objects)), :, objects] = matrix
        bounds = (np.tile(bound, len(objects)) for bound in (lower, upper))
        return self.linear(rows.reshape(-1, *self.x.shape), *bounds)

    def ellipsoid(self, objects, centre, radii):
        scaled, slopes = (self.x[objects] - centre) / radii, np.zeros((len(objects), *self.x.shape))
        slopes[np.arange(len(objects)), objects] = 2 * scaled / radii
        return Rows((scaled**2).sum(1) - 1, slopes, np.zeros(len(objects)))

    def any_of(self, rules):
        """Of rules that have one term each."""
        soft = self.soft
        options = [self.rows(word, **arguments) for word, arguments in rules]
        self.soft = soft
        return self._best(options)
