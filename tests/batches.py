"""Generated batches for projectors: odd arrays, and derivatives under degenerate rules."""

import functools
import warnings

import numpy as np
from projectors import CASES

import ontonet as on
from ontonet.layers import Operations

ROWS = 5
ODD_NUMBERS = np.nan, np.inf, -np.inf, 0, -1, 5e-324, 1e-160, 1e-12, 1e9, 1e15, -1e15, 1e20, 1e308


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


SAME_NUMBERS = (
    np.asfortranarray,
    unaligned,
    np.ndarray.tolist,
    np.ma.masked_array,
    lambda a: a.astype(">f8"),
    lambda a: a.astype(np.longdouble),
    lambda a: a.astype(object),
    lambda a: a[::-1].copy()[::-1],
    lambda a: np.repeat(a, 2, -1)[..., ::2],
)
OTHER_THINGS = (
    *(
        functools.partial(np.asarray, dtype=kind)
        for kind in (np.float16, np.int8, bool, complex, str, "m8[s]")
    ),
    lambda a: a[..., :-1],
    lambda a: a[..., None],
    lambda a: a[:0],
    lambda a: a[:2],
    lambda a: a[0],
    lambda a: a[:, None],
    lambda a: a.T,
    lambda a: a.flat[0],
    lambda a: [*a.tolist(), [1]],
    lambda a: None,
    lambda a: {"a": a},
    lambda a: np.full(a.shape, 10**400),
    lambda a: np.ma.masked_array(a, a > 0),
)


def derivatives(projector, x, values, change):
    """The answers, and both modes' results for a change in x and a gradient that are equal."""
    operations, given = Operations(projector, 0, 1, 1), projector._align(np, x, values)
    y, *solved = operations.solve(*given, strict=False)
    change = np.broadcast_to(change, y.shape)
    (forward,) = operations.push_forward(*given, *solved, change, np.zeros_like(given[1]))
    return y, forward, *operations.pull_back(*given, *solved, change)


def check_arrays(seed):
    """They are used or refused; and odd numbers in one row leave every bit of the others."""
    rng = np.random.default_rng(seed)
    projector, x, values = list(CASES.values())[seed % len(CASES)](rng)
    clean = {
        name: value * rng.uniform(0.9, 1.1, (ROWS, *value.shape))
        for name, value in {"x": x, **values}.items()
    }
    given, victim = {name: value.copy() for name, value in clean.items()}, rng.choice(list(clean))

    if rng.random() < 0.3:
        with warnings.catch_warnings(action="ignore"):
            given[victim] = rng.choice(OTHER_THINGS)(clean[victim])
        try:
            batch = projector(given.pop("x"), **given)
        except on.InputError:
            return "refused"
        assert np.isfinite(batch.positions[batch.feasible]).all()
        return "read"

    spoilt = given[victim].reshape(ROWS, -1)[0]
    places = rng.random(len(spoilt)) < rng.choice([0.2, 0.5, 1])
    spoilt[places] = rng.choice(rng.choice(ODD_NUMBERS, rng.integers(1, 3)), places.sum())
    dressed = {name: rng.choice(SAME_NUMBERS)(value) for name, value in given.items()}
    batch = projector(dressed.pop("x"), **dressed, threads=int(rng.integers(1, 3)))
    assert len(batch.multipliers) == len(batch.yaw) == ROWS
    assert not (
        batch.feasible[0] and (batch.conflict(0) or not np.isfinite(batch.positions[0]).all())
    )
    assert not (np.isnan(spoilt).any() and batch.status[0] != "unknown")
    assert batch.feasible[0] or batch._cause(0)
    change = rng.normal(size=x.size)
    found, expected = (derivatives(projector, one.pop("x"), one, change) for one in (given, clean))
    assert np.array_equal(batch.positions.reshape(ROWS, -1), found[0], equal_nan=True)
    for one, other in zip(found, expected, strict=True):
        assert np.array_equal(one[1:], other[1:], equal_nan=True)
    return str(batch.status[0])


def degenerate_rules(rng):
    """Rows of small whole numbers, which repeat, depend on each other and meet in corners."""
    width = int(rng.integers(1, 12))
    inside, rules = rng.integers(-2, 3, width), []
    for _ in range(rng.integers(1, 4)):
        count = rng.integers(1, 12)
        matrix = rng.integers(-2, 3, (count, width)) * (rng.random((count, width)) < 0.6)
        matrix = matrix[rng.integers(count, size=count)] * 10.0 ** rng.integers(-2, 3, (count, 1))
        slack = rng.choice([0, 1, 1, np.inf, np.inf], (2, count)) * (abs(matrix).max(1) + 1e-2)
        weight = rng.choice([None, None, 0.5, 20])
        rules.append(
            on.Linear(matrix, matrix @ inside - slack[0], matrix @ inside + slack[1], weight=weight)
        )
    locked = rng.random(width) < rng.choice([0, 0.2])
    return rules, locked, np.where(locked, inside, inside + rng.normal(0, 2, (ROWS, width)))


def piled_boxes(rng):
    count = int(rng.integers(2, 9))
    sizes = rng.uniform(0.5, 1.5, (count, 2)) if rng.random() < 0.5 else np.ones((count, 2))
    sizes *= np.sqrt(0.35 / sizes.prod(1).sum())
    extent = {"sizes": sizes} if rng.random() < 0.7 else {"radii": sizes[:, 0] / 2}
    projector = on.Projector([on.Within([0, 0], [1, 1]), on.NoOverlap()], (count, 2), **extent)
    return projector, rng.normal(0.5, rng.choice([0.02, 0.3]), (ROWS, count, 2))


def check_slopes(projector, x, values, change):
    """Both modes agree with differences, wherever the two sides agree with each other."""
    y, forward, backward, _ = derivatives(projector, x, values, change)
    sides = [
        (projector(x + step * change.reshape(x.shape[1:]), **values).positions.reshape(y.shape) - y)
        / step
        for step in (1e-5, -1e-5)
    ]
    smooth = projector(x, **values).feasible & np.isclose(*sides, atol=1e-3, rtol=0).all(1)
    np.testing.assert_allclose(forward[smooth], np.mean(sides, 0)[smooth], atol=2e-3)
    np.testing.assert_allclose(backward @ change, forward @ change, atol=1e-6, rtol=1e-6)
    return smooth.all()


def check_gradients(seed):
    """Under linear rules, the dense method and the general one must also give the same answers."""
    rng = np.random.default_rng(seed)
    if seed % 4 == 0:
        projector, x = piled_boxes(rng)
        smooth = check_slopes(projector, x, {}, rng.normal(size=x[0].size))
        return "smooth" if smooth else "at a kink"
    rules, locked, x = degenerate_rules(rng)
    weights, change = 10 ** rng.uniform(-1, 1, len(locked)), rng.normal(size=len(locked)) * ~locked
    answers, smooth = [], True
    for kind, values in (weights, {}), (on.Parameter("w"), {"w": weights}):
        projector = on.Projector(rules, len(locked), weights=kind, locked=locked)
        answers.append(projector(x, **values))
        assert (answers[-1].status == "optimal").all()
        smooth &= check_slopes(projector, x, values, change)
    np.testing.assert_allclose(answers[0].positions, answers[1].positions, atol=1e-6)
    return "smooth" if smooth else "at a kink"
