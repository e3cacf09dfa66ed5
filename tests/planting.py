"""Cases of 2 to 300 objects whose answers are known.

Rules are read off a planted state, many of them with no slack. A convex case then often starts
where random multipliers on those rules would push it from, which makes the planted state the
nearest, exactly. Other cases start from a shaken copy, and some get a contradictory rule.
"""

from dataclasses import replace

import numpy as np
from cases import Case, rescaled, shifted
from checker import SIDES
from terms import Terms

# By kind: its share of the cases, the bodies that it may have, and the words of its rules.
CONVEX = {
    "orderings": (0.18, ("points", "boxes"), ("order", "order", "within", "aligned", "side")),
    "linear": (0.30, ("points",), ("linear", "linear", "linear", "each", "within", "order")),
    "turned boxes": (0.12, ("turned",), ("side", "side", "inside", "within", "order", "linear")),
    "curved": (0.18, ("points", "balls"), ("tether", "tether", "round", "within", "linear")),
}
OTHERS = {
    "packed boxes": (0.10, ("boxes",), ("within", "keep_out", "order", "side", "linear")),
    "packed balls": (0.03, ("balls",), ("within", "tether", "order")),
    "choices": (0.06, ("points", "boxes"), ("any_of", "any_of", "keep_out", "within", "order")),
    "rings": (0.02, ("points",), ("ring", "ring", "order", "within")),
    "custom": (0.01, ("points",), ("ellipsoid", "ellipsoid", "order", "linear")),
}
KINDS = CONVEX | OTHERS
_SHARES = np.cumsum([share for share, *_ in KINDS.values()])


def pick(rng, *options):
    return options[int(rng.random() * len(options))]


class Planter:
    """Bodies about 1 across. Each word's method gives a rule that they obey, unless it is soft."""

    def __init__(self, rng, kind, count):
        self.rng, self.count, body = rng, count, pick(rng, *KINDS[kind][1])
        dim = pick(rng, 2, 2, 3, *[1] * (body != "turned"), *[5] * (kind == "linear"))
        sizes = rng.uniform(0.3, 1.5, (count, dim)) * (body in ("boxes", "turned"))
        radii = rng.uniform(0.15, 0.7, count) * (body == "balls")
        yaw = rng.uniform(-180, 180, count) * (body == "turned")
        decades = pick(rng, 0, 0, 1, 3, 6)
        weights = 10 ** rng.uniform(-decades, decades, count)
        locked = rng.random((count, dim)) < pick(rng, 0, 0, 0.15)
        self.x = rng.normal(0, count ** (1 / dim), (count, dim))
        self.case = Case(kind, self.x, sizes, radii, yaw, weights, locked, [], self.x)
        self.dim, self.tight, self.soft = dim, pick(rng, 0.1, 0.4, 0.8), False
        self.exact = kind in CONVEX and rng.random() < 0.6
        if kind.startswith("packed"):
            self.add("no_overlap", soft=rng.random() < 0.15)
        elif "inside" in KINDS[kind][2] or body == "balls":
            self.nest()

    def add(self, word, soft):
        self.soft = soft
        word, arguments = getattr(self, word)()
        if soft:  # in an exact case, a heavy rule would throw light objects far away
            low, high, base = (-3, 2, self.case.weights.min()) if self.exact else (-6, 6, 1)
            arguments["weight"] = base * 10 ** self.rng.uniform(low, high)
        self.case.rules.append((word, arguments))

    def slack(self, count, *, curved=False):
        """Curved rules with no slack may leave a single legal state, which has no multipliers."""
        if self.soft:
            return self.rng.normal(0, 0.5, count)
        loose = self.rng.random(count) > (0 if curved and not self.exact else self.tight)
        return loose * 10 ** self.rng.uniform(-3, 0.5, count)

    def some(self):
        chosen = self.rng.permutation(self.count)
        return chosen[: pick(self.rng, self.count, 1 + self.count // 3)]

    def pairs(self, count=None):
        """Far apart in the list, or along a chain."""
        count = count or 1 + int(self.rng.random() * self.count)
        if self.rng.random() < 0.3 and count > 1:
            return np.arange(count - 1), np.arange(1, count)
        a = self.rng.integers(self.count, size=count)
        return a, (a + self.rng.integers(1, self.count, size=count)) % self.count

    def half(self):
        return self.case.reach(np.arange(self.count)[:, None], np.eye(self.dim))

    def nest(self):
        """Put each of the first few bodies inside the next, if it is small enough, to one side."""
        case = self.case
        self.nested = np.arange(min(self.count - 1, pick(self.rng, 1, 2, 3)))
        for inner in self.nested[::-1]:
            outer, side = inner + 1, self.rng.normal(size=self.dim)
            case.sizes[inner] *= case.sizes[outer].min() / 3
            case.radii[inner] *= case.radii[outer]
            room = case.sizes[outer] / 2 + case.radii[outer] - case.reach(inner, case.axes[outer])
            side /= np.linalg.norm(side, 2 if case.radii.any() else np.inf)
            self.x[inner] = self.x[outer] + (side * room) @ case.axes[outer] * (
                1 if self.exact else 0.9
            )

    def no_overlap(self):
        """Lay the bodies out in rows, of which many touch."""
        gap, half = pick(self.rng, 0.0, 0.0, 0.1), self.half()
        side = int(np.ceil(self.count ** (1 / self.dim)))
        cells = np.unravel_index(self.rng.permutation(self.count), [side] * self.dim)
        for axis, cell in enumerate(cells):
            widths = np.zeros(side)
            np.maximum.at(widths, cell, 2 * half[:, axis])
            widths += gap + np.abs(self.slack(side))
            self.x[:, axis] = (np.cumsum(widths) - widths / 2)[cell]
        return "no_overlap", {"gap": gap}

    def within(self):
        objects, half = self.some(), self.half()
        lower = (self.x - half)[objects].min(0) - self.slack(self.dim)
        upper = np.maximum((self.x + half)[objects].max(0) + self.slack(self.dim), lower)
        open_ = self.rng.random(2 * self.dim) < pick(self.rng, 0, 0.4)
        open_[self.rng.integers(len(open_))] = False
        lower[open_[: self.dim]], upper[open_[self.dim :]] = -np.inf, np.inf
        return "within", {"objects": objects, "lower": lower, "upper": upper}

    def keep_out(self):
        """A zone with open sides, for the objects that are clear of it."""
        half, axis = self.half(), self.rng.integers(self.dim)
        lower = self.x[self.rng.integers(self.count)] - self.rng.uniform(0, 1, self.dim)
        lower[axis] = (self.x + half)[self.rng.integers(self.count), axis]
        upper = lower + self.rng.uniform(0.5, 3, self.dim)
        upper[self.rng.random(self.dim) < 0.5] = np.inf
        lower[(self.rng.random(self.dim) < 0.4) & (np.arange(self.dim) != axis)] = -np.inf
        clear = ((self.x + half <= lower) | (self.x - half >= upper)).any(1) | self.soft
        return "keep_out", {"objects": np.flatnonzero(clear), "lower": lower, "upper": upper}

    def order(self, count=None):
        a, b = self.pairs(count)
        axis = self.rng.integers(self.dim, size=len(a))
        gap = self.x[b, axis] - self.x[a, axis] - self.slack(len(a))
        gap[(gap > 0) & (self.rng.random(len(a)) < 0.2)] = 0
        return "order", {"a": a, "b": b, "axis": axis, "gap": gap}

    def aligned(self):
        """It moves an object, and so can only come first."""
        if self.case.rules:
            return self.order()
        (a, b), axis = self.pairs(1), int(self.rng.integers(self.dim))
        self.x[a, axis] = self.x[b, axis] + self.soft * self.slack(1)
        return "aligned", {"a": a, "b": b, "axis": axis}

    def side(self, count=None):
        (a, b), word = self.pairs(count), pick(self.rng, *list(SIDES)[: 6 if self.dim > 1 else 2])
        (axis, sense), frame = SIDES[word], pick(self.rng, "world", "target")
        normals = sense * (self.case.axes[b, axis] if frame == "target" else np.eye(self.dim)[axis])
        reach = self.case.reach(a, normals) + self.case.reach(b, normals)
        gap = ((self.x[a] - self.x[b]) * normals).sum(1) - reach - self.slack(len(a))
        return word, {"a": a, "b": b, "gap": gap, "frame": frame}

    def inside(self):
        return "inside", {"a": self.nested, "b": self.nested + 1}

    def _lengths(self):
        a, b = self.pairs()
        return a, b, np.sqrt(((self.x[a] - self.x[b]) ** 2).sum(1))

    def tether(self):
        a, b, lengths = self._lengths()
        word = pick(self.rng, "distance", "near")
        lengths -= (word == "near") * (self.case.radii[a] + self.case.radii[b])
        most = np.maximum(lengths + self.slack(len(a), curved=True), 0.01)
        return word, {"a": a, "b": b, "max": most}

    def ring(self):
        a, b, lengths = self._lengths()
        most = np.maximum(lengths + self.slack(len(a), curved=True), 0.01)
        least = np.clip(lengths - self.slack(len(a), curved=True), 0, most)
        return "distance", {"a": a, "b": b, "min": least, "max": most}

    def round(self):
        if self.case.radii.any():
            return self.inside()
        objects = np.sort(self.some())[: self.count - 1]
        lengths = np.sqrt((self.x[objects] ** 2).sum(1)) + self.slack(len(objects), curved=True)
        return "norm_bound", {"objects": objects, "max": np.maximum(lengths, 0.01)}

    def _ranges(self, matrix, low, high, equalities):
        """Bounds round those values, with hard rows scaled over 10 decades."""
        count, draw = len(low), self.rng.random(len(low))
        lower = low - self.slack(count)
        upper = np.maximum(high + self.slack(count), lower)
        equal = draw > 1 - equalities
        lower[equal] = upper[equal] = (lower if self.soft else low)[equal]
        lower[draw < 0.3], upper[(draw > 0.3) & (draw < 0.6)] = -np.inf, np.inf
        decades = (0, 0) if self.soft else pick(self.rng, (0, 0), (-1, 1), (-7, 3))
        scale = 10 ** self.rng.uniform(*decades, count)
        return {"matrix": (matrix.T * scale).T, "lower": lower * scale, "upper": upper * scale}

    def linear(self):
        """Sparse, dense or banded rows, of which some repeat or add up others."""
        rng, size = self.rng, self.x.size
        count = 1 + int(rng.random() * min(size, 100) * pick(rng, 0.3, 1))
        width = min(size, pick(rng, 2, 3, 4, 12))
        banded = size > 30 or rng.random() < 0.3
        first = rng.integers(size, size=(count, 1))
        columns = (
            first + (np.arange(width) if banded else rng.integers(size, size=(count, width)))
        ) % size
        entries = rng.normal(size=(count, width))
        matrix = np.zeros((count, size))
        matrix[np.arange(count)[:, None], columns] = pick(rng, entries, np.sign(entries))
        if rng.random() < 0.2:
            matrix[0] = 1
        if count > 2 and rng.random() < 0.3:
            matrix[-1] = np.pi * matrix[0] + pick(rng, 0, 1) * matrix[1]
        values = matrix @ self.x.ravel()
        matrix = matrix.reshape(count, *self.x.shape)
        return "linear", self._ranges(matrix, values, values, pick(rng, 0, 0.1, 0.4))

    def each(self):
        objects, matrix = self.some(), self.rng.normal(size=(pick(self.rng, 1, 3), self.dim))
        values = self.x[objects] @ matrix.T
        return "each", {"objects": objects, **self._ranges(matrix, values.min(0), values.max(0), 0)}

    def ellipsoid(self):
        objects, radii = self.some(), self.rng.uniform(0.5, 2, self.dim)
        centre = self.x[objects].mean(0) + self.rng.normal(0, 0.3, self.dim)
        radii *= np.sqrt((((self.x[objects] - centre) / radii) ** 2).sum(1).max()) * 1.02
        return "ellipsoid", {"objects": objects, "centre": centre, "radii": radii}

    def any_of(self):
        options = [
            pick(self.rng, self.order, self.side)(1) for _ in range(pick(self.rng, 1, 2, 2, 4))
        ]
        for _, arguments in options[1:]:
            arguments["gap"] += self.rng.uniform(0, 2)
        return "any_of", {"rules": [options[k] for k in self.rng.permutation(len(options))]}


def _pushed(case, rng):
    """Start where 2·weight·(start − planted) = Σ multiplier·slope."""
    terms, mobility = Terms(case, case.planted), ~case.locked / case.weights[:, None] / 2
    easiest = (np.abs(terms.slopes) * mobility.ravel()).max(1)
    scale = np.abs(terms.slopes).max(1)
    loaded = terms.hard & (terms.miss > -1e-12 * scale) & (easiest > 0)
    loaded &= rng.random(len(loaded)) < 0.9  # the others touch and bear nothing
    loads = 2 * terms.weight * np.maximum(terms.miss, 0)
    loads[loaded] = pick(rng, 0.01, 1, 1, 100) * rng.random(loaded.sum()) / easiest[loaded]
    push, strain = ((loads @ s).reshape(mobility.shape) for s in (terms.slopes, abs(terms.slopes)))
    return replace(case, positions=case.planted + mobility * push, strain=strain)


def _contradiction(case, rng):
    """A rule that cannot hold with the others, by a margin far above any tolerance."""
    (count, dim), margin = case.planted.shape, 10 ** rng.uniform(-3, 0)
    if case.kind == "packed boxes" and "weight" not in case.rules[0][1] and rng.random() < 0.7:
        side = (case.sizes.prod(1).sum() * (1 - margin / 3)) ** (1 / dim)
        return "within", {
            "objects": np.arange(count),
            "lower": np.zeros(dim),
            "upper": np.full(dim, side),
        }
    if case.kind in CONVEX and rng.random() < 0.7:  # a convex rule implies its tangent
        terms = Terms(case, case.planted)
        scale = np.abs(terms.slopes).sum(1)
        shares = terms.hard * (rng.random(len(scale)) < pick(rng, 0.2, 1)) * rng.random(len(scale))
        row = shares / scale @ terms.slopes
        if np.abs(row).max() > 0.01:
            lower = row @ case.planted.ravel() - shares / scale @ terms.miss + margin * shares.sum()
            bounds = {"lower": np.array([lower]), "upper": np.array([np.inf])}
            return "linear", {"matrix": row.reshape(1, count, dim), **bounds}
    cycle = rng.permutation(count)[: rng.integers(2, count + 1)]
    gap = rng.normal(size=len(cycle))
    gap += margin - gap.mean()
    return "order", {"a": cycle, "b": np.roll(cycle, 1), "axis": int(rng.integers(dim)), "gap": gap}


def planted_case(rng, kind=None, count=None):
    kind = kind or list(KINDS)[np.searchsorted(_SHARES, rng.random() * _SHARES[-1])]
    if count is None:  # most are small, so that there can be many
        draw = rng.random() * (1 if kind in CONVEX else 4)
        count = int(rng.integers(*(41, 301) if draw < 0.01 else (9, 41) if draw < 0.12 else (2, 9)))
    planter, softness = Planter(rng, kind, count), pick(rng, 0, 0, 0.4)
    words = KINDS[kind][2]
    for word in words[0], *(pick(rng, *words) for _ in range(pick(rng, 0, 1, 2, 3))):
        planter.add(word, soft=rng.random() < softness and word != "ellipsoid")  # it has no unit
    case = planter.case
    if planter.exact:
        case = _pushed(case, rng)
    else:
        noise = pick(rng, 0.05, 0.3, 1, 10 if kind in CONVEX else 0.3)
        case = replace(
            case, positions=case.planted + rng.normal(0, noise, planter.x.shape) * ~case.locked
        )
        if rng.random() < 0.25:
            rules = [*case.rules, _contradiction(case, rng)]
            case = replace(case, rules=rules, possible=False)
    if rng.random() < 0.3:
        case = shifted(case, rng.normal(size=planter.dim) * 10 ** rng.uniform(2, 8, planter.dim))
    if rng.random() < 0.5:  # within the limit on a bound's size
        case = rescaled(case, min(10 ** rng.uniform(-6, 3), 1e8 / np.abs(case.planted).max()))
    return case
