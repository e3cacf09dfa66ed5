"""A projector for each kind of term and parameter. Each case makes one, with x and the values."""

import numpy as np
import scipy.sparse

import ontonet as on

P = on.Parameter
ROWS = np.random.default_rng(0).normal(size=(7, 6))
ROOM = on.Within([0, 0], [3, 3])


def sizes(rng, count, dim=2):
    return {"sizes": rng.uniform(0.7, 1.3, (count, dim)), "w": rng.uniform(0.5, 2, count)}


def boxes(*rules, count=3, dim=2, spread=1.0, **more):
    def make(rng):
        projector = on.Projector(rules, (count, dim), sizes=P("sizes"), weights=P("w"), **more)
        return projector, rng.normal(1.5, spread, (count, dim)), sizes(rng, count, dim)

    return make


def balls(*rules, count=4, dim=2, **more):
    def make(rng):
        projector = on.Projector(rules, (count, dim), radii=P("r"), weights=P("w"), **more)
        values = {"r": rng.uniform(0.3, 0.7, count), "w": rng.uniform(0.5, 2, count)}
        return projector, rng.normal(1.5, 0.6, (count, dim)), values

    return make


def rows(*rules, shape=(6,), weights=None, **more):
    def make(rng):
        projector = on.Projector(rules, shape, weights=weights, **more)
        values = {name: rng.uniform(0.2, 1, own) for name, own in projector.parameters.items()}
        return projector, rng.normal(0, 2, shape), values

    return make


def mixed(*rules):
    """Two boxes and a large ball."""

    def make(rng):
        projector = on.Projector(rules, (3, 2), sizes=P("sizes"), radii=[0, 0, 1.5], yaw=[25, 0, 0])
        return (
            projector,
            rng.normal(0, 2, (3, 2)),
            {"sizes": sizes(rng, 3)["sizes"] * [[1], [1], [0]]},
        )

    return make


POLYTOPE = on.Linear(ROWS[:2], P("b"), P("b")), on.Linear(ROWS[2:], upper=P("h"))
BENDS = scipy.sparse.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(298, 300))
PARABOLA = on.Custom(
    lambda s: s[:, 1] - s[:, 0] ** 2, lambda s: np.c_[-2 * s[:, 0], np.ones(len(s))]
)
CASES = {
    "dense": rows(*POLYTOPE),
    "dense, weighted and locked": rows(
        *POLYTOPE, weights=[1, 2, 3, 4, 5, 6], locked=np.arange(6) == 1
    ),
    "weights": rows(*POLYTOPE, weights=P("w")),
    "weights and a lock": rows(*POLYTOPE, weights=P("w"), locked=np.arange(6) == 1),
    "soft rows": rows(POLYTOPE[0], on.Linear(ROWS[2:], -1, P("h"), weight=3)),
    "soft rows and weights": rows(on.Linear(ROWS, P("b"), P("b"), weight=3), weights=P("w")),
    "repeated rows": rows(*POLYTOPE, *POLYTOPE),
    "repeated rows and weights": rows(*POLYTOPE, *POLYTOPE, weights=P("w")),
    "three lines through a corner": rows(
        on.Linear([[1, 0], [0, 1], [1, 1]], upper=[-4, -4, -8]), shape=(2,), weights=P("w")
    ),
    "mirrored rows": rows(on.Linear([[-2, 0, 0], [0, -3, 3]], P("b")), shape=(3,)),
    "a box of points": rows(on.Within(-1, P("top")), shape=(4, 2)),
    "a chain": rows(on.Order(range(59), range(1, 60)), on.Within([-1], P("top")), shape=(60, 1)),
    "a convex fit": rows(on.Linear(BENDS, 0), shape=(300, 1), weights=P("w")),
    "a norm": rows(on.NormBound(), on.Exclusive([0, 1, 2]), weights=P("w")),
    "a soft norm": rows(on.NormBound(weight=2), locked=np.arange(6) == 1),
    "distances": rows(on.Distance([0, 1, 2], [1, 2, 3], 1, 1), shape=(4, 2), weights=P("w")),
    "a function": rows(PARABOLA, shape=(3, 2), weights=P("w")),
    "boxes": boxes(ROOM, on.NoOverlap(0.1)),
    "boxes in a room that varies": lambda rng: (
        on.Projector([on.Within([0, 0], P("top")), on.NoOverlap()], (3, 2), sizes=[1, 0.8]),
        rng.normal(1.5, 1, (3, 2)),
        {"top": rng.uniform(2.2, 3, 2)},
    ),
    "turned boxes": boxes(
        ROOM, on.NoOverlap(), yaw=[20, 50, 0], locked=[False, ["y"], False], spread=0.2
    ),
    "soft boxes": boxes(on.NoOverlap(weight=5), on.LeftOf(0, 1, weight=2), spread=0.3),
    "relations": boxes(on.Above(0, 1), on.SideOf(2, 1), on.KeepOut([2, None, None], None), dim=3),
    "choices": boxes(
        on.AnyOf(on.LeftOf(0, 1, 1), on.Behind(0, 1, 1)),
        on.Within(polygon=[[0, 0], [5, 0], [2, 4]]),
    ),
    "near": boxes(on.Near(0, 1, 0.3), on.Near(1, 2, 0), spread=3),
    "far": boxes(on.Far(0, 1, 2), count=2),
    "quarter turns": boxes(ROOM, on.NoOverlap(), turn="quarter"),
    "facing": boxes(on.Facing(0, 1), count=2),
    "aligned": boxes(on.Aligned(0, 1, angle=30), on.LeftOf(0, 1), count=2, spread=0.3),
    "balls": balls(ROOM, on.NoOverlap()),
    "balls in 3-D with a lock": balls(on.NoOverlap(), dim=3, locked=[True, False, ["z"], False]),
    "soft balls": balls(on.NoOverlap(weight=4)),
    "boxes in a ball": mixed(on.Inside([0, 1], 2)),
    "boxes beside a ball": mixed(on.NoOverlap()),
}


def small_polytope(count=5):
    """A projector, and x, b and h for a batch. All rows share h."""
    rng = np.random.default_rng(1)
    values = rng.normal(0, 2, (count, 6)), rng.uniform(0.2, 1, (count, 2)), rng.uniform(0.2, 1, 5)
    return on.Projector(POLYTOPE, (6,)), *values


def jacobians(projector, x, **values):
    """Of each row's answer by its x, from central differences."""
    steps = 1e-6 * np.eye(x.shape[1])[:, None]
    above, below = (projector(x + step, **values).positions for step in (steps, -steps))
    return np.moveaxis(above - below, 0, 2) / 2e-6


def mixed_rows():
    """A projector, and x and b for rows that are legal, NaN, impossible and legal."""
    projector = on.Projector([on.Linear([[1, 1]], lower=P("b")), on.Within(None, 1)], (2,))
    x = np.array([[0, 0], [np.nan, 0], [0, 0], [0.2, 0]])
    return projector, x, np.array([[1.0], [1], [3], [1]])
