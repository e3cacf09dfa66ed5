"""Answers, against brute force and SciPy."""

import itertools

import numpy as np
import pandas as pd
import pytest
from records import check_rules, obeys, spoilt
from scipy.optimize import linprog, minimize

import ontonet as on


def public(data, name):
    folder = data / "tables"
    return pd.read_csv(folder / f"{name}.csv"), (folder / f"{name}.rules").read_text()


def linear_rules(rng, width, count):
    """Rules that some point obeys: the first is an equality."""
    matrix = rng.integers(-2, 3, (count, width)) * (rng.random((count, width)) < 0.7)
    matrix[range(count), rng.integers(width, size=count)] = 1
    bounds = matrix @ rng.integers(-2, 3, width) + (np.arange(count) > 0) * rng.integers(
        2, size=count
    )
    return matrix, bounds


def spelt(matrix, bounds, units=1.0):
    sums = (
        " + ".join(f"{a!r} * x{k}" for k, a in enumerate(row)) for row in (matrix / units).tolist()
    )
    return [f"{left} {'<=' if k else '=='} {bounds[k]}" for k, left in enumerate(sums)]


@pytest.mark.parametrize("seed", [*range(50), 310, 456])
def test_random_rules_agree_with_brute_force(seed):
    check_rules(seed)


@pytest.mark.parametrize("seed", range(12))
def test_missing_cells_cost_nothing(seed):
    rng = np.random.default_rng(seed)
    (matrix, bounds), x = linear_rules(rng, 6, 9), rng.normal(size=(5, 6)) * 3
    x[rng.random(x.shape) < 0.3] = np.nan
    result = on.repair_table(pd.DataFrame(x).add_prefix("x"), spelt(matrix, bounds), scales=1)
    assert set(result.status) == {"optimal"}
    constraints = [
        {"type": "eq", "fun": lambda y: bounds[:1] - matrix[:1] @ y},
        {"type": "ineq", "fun": lambda y: bounds[1:] - matrix[1:] @ y},
    ]
    for row, cost in zip(x, result.cost, strict=True):
        known = minimize(
            lambda y, row=row: np.nansum((y - row) ** 2),
            np.zeros(6),
            constraints=constraints,
            tol=1e-10,
        )
        assert cost == pytest.approx(known.fun, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_fewest_cells_agree_with_trying_every_set(seed):
    rng = np.random.default_rng(seed)
    (matrix, bounds), x = linear_rules(rng, 5, 6), rng.normal(size=(3, 5)) * 3
    frame = pd.DataFrame(x).add_prefix("x")
    result = on.repair_table(frame, spelt(matrix, bounds), minimize="cells")

    def possible(row, cells):
        ranges = [(None, None) if k in cells else (v, v) for k, v in enumerate(row)]
        return linprog([0] * 5, matrix[1:], bounds[1:], matrix[:1], bounds[:1], ranges).success

    sets = [cells for size in range(6) for cells in itertools.combinations(range(5), size)]
    least = [next(len(cells) for cells in sets if possible(row, cells)) for row in x]
    assert set(result.status) == {"optimal"}
    assert result.cost.tolist() == least == (result.table != frame).sum(axis=1).tolist()


@pytest.mark.parametrize("objective", ["squares", "cells"])
@pytest.mark.parametrize("seed", range(8))
def test_units_change_no_answer(seed, objective):
    rng = np.random.default_rng(seed)
    (matrix, bounds), x = linear_rules(rng, 6, 7), rng.normal(size=(40, 6)) * 3
    x[rng.random(x.shape) < 0.1] = np.nan

    def repaired(units):
        rules = [*spelt(matrix, bounds, units), f"x0 > {units[0]} or x5 <= {-units[5]}"]
        return on.repair_table(pd.DataFrame(x * units).add_prefix("x"), rules, minimize=objective)

    units = 10.0 ** rng.permutation([-6, -3, 0, 5, 9, 12])
    plain, wide = repaired(np.ones(6)), repaired(units)
    assert plain.status.tolist() == wide.status.tolist() and "optimal" in plain.status
    assert np.allclose(plain.cost, wide.cost, rtol=1e-5)
    assert np.allclose(plain.table, wide.table / units, atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("objective", ["squares", "cells"])
def test_a_sum_of_large_and_small_columns(objective):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.uniform(1, 2, (200, 5)) * [1e12, 1e12, 1, 1e-6, 1e-6], columns=[*"tabcd"]
    )
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    rules = "t == a + b + c\nc + d <= 0.000003\nb >= 1.2\nc >= d"
    result = on.repair_table(frame, rules, minimize=objective)
    assert result.feasible.all() and obeys(result.table, rules, 1e-13).all()
    assert np.mean(result.status == "optimal") > 0.95  # the sum spans more digits than a float


def test_large_integers_add_up_exactly():
    frame = pd.DataFrame(np.random.default_rng(0).integers(10**13, size=(200, 3)), columns=[*"abc"])
    result = on.repair_table(frame, "a + b == c")
    assert set(result.status) == {"optimal"} and (result.table.eval("a + b - c") == 0).all()


def test_a_dive_that_never_ends_is_left():
    frame = pd.DataFrame({"x": [0], "y": [0], "z": [0]})
    result = on.repair_table(frame, "2 * x - 2 * y + z == 1", weights={"z": 1000}, scales=1)
    assert result.status[0] == "optimal" and result.cost[0] == 1000


@pytest.mark.parametrize("name", ["tourism", "margins", "sbs2000", "houses", "road"])
def test_public_data_ends_legal_and_then_stays(data, name):
    frame, rules = public(data, name)
    result = on.repair_table(frame, rules)
    assert set(result.status) == {"optimal"} and obeys(result.table, rules, 1e-13).all()
    assert on.repair_table(result.table, rules, threads=1).changes.empty
    assert on.repair_table(frame, rules, threads=3).table.equals(result.table)


def test_three_wrong_cells_are_found(data):
    frame, rules = public(data, "margins")
    result = on.repair_table(spoilt(frame, 3), rules, minimize="cells")
    assert set(result.status) == {"optimal"}
    assert np.isclose(result.table, frame).all(axis=1).mean() >= 0.98


def test_a_spent_budget_leaves_legal_rows(data):
    frame, rules = public(data, "margins")
    for effort in 0.1, 1e-6:
        result = on.repair_table(spoilt(frame[:12], 10), rules, minimize="cells", effort=effort)
        assert "feasible" in result.status and result.feasible.all()
        assert obeys(result.table, rules, 1e-13).all()
