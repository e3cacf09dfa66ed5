"""Rules on states of many dimensions, and rules that users compute."""

import numpy as np
import pytest
import scipy.optimize
from checker import worst

import ontonet as on


def onto_simplex(rows):
    ordered = -np.sort(-rows, axis=1)
    levels = (ordered.cumsum(axis=1) - 1) / np.arange(1, rows.shape[1] + 1)
    return np.maximum(rows - levels.max(axis=1, keepdims=True), 0)


@pytest.mark.parametrize("count", [1, 300])
def test_the_blocks_of_onn_states(count):
    states = np.random.default_rng(0).normal(size=(count, 64))
    rules = [
        on.NormBound("form", 2),
        on.Exclusive("intent", exactly=True),
        on.Implies(4, 5),
        on.Within(-1, 1),
    ]
    result = on.repair(on.Scene.from_states(states, rules=rules))
    form, expected = states[:, 16:48], states.copy()
    expected[:, :3] = states[:, :3].clip(-1, 1)
    expected[states[:, 4] > states[:, 5], 4:6] = states[states[:, 4] > states[:, 5], 4:6].mean(
        1, keepdims=True
    )
    expected[:, 16:48] = 2 * form / np.linalg.norm(form, axis=1, keepdims=True)
    expected[:, 48:] = onto_simplex(states[:, 48:])
    assert result.status == "optimal"
    np.testing.assert_allclose(result.positions, expected, atol=1e-6)
    assert np.array_equal(result.scene.block("intent"), result.positions[:, 48:])


def test_balls_with_states():
    states = np.random.default_rng(0).uniform(size=(60, 64))
    rules = [
        on.NoOverlap(),
        on.Within(0, 1),
        on.NormBound("intent", min=1, max=1),
        on.Exclusive([20, 21, 22]),
    ]
    result = on.repair(on.Scene.from_states(states, radii=0.1, rules=rules))
    assert result.feasible
    assert worst(result) <= 1e-6
    assert np.array_equal(result.positions[:, 3:20], states[:, 3:20])


def test_balls_in_six_dimensions():
    result = on.repair(
        on.Scene(np.random.default_rng(0).normal(size=(400, 6)), radii=0.7, rules=[on.NoOverlap()])
    )
    assert result.feasible
    assert worst(result) <= 2e-6


def above_parabola(scale=1):
    return on.Custom(
        lambda s: s[:, 1] - s[:, 0] ** 2, lambda s: np.c_[-2 * scale * s[:, 0], np.ones(len(s))]
    )


def test_a_custom_rule_finds_the_nearest_point():
    start = np.random.default_rng(0).uniform([-2, -2], [2, 0], (50, 2))
    result = on.repair(on.Scene(start, rules=[above_parabola()]))
    feet = [
        scipy.optimize.minimize_scalar(lambda t, p=p: (t - p[0]) ** 2 + (t * t - p[1]) ** 2).x
        for p in start
    ]
    assert result.status == "feasible"
    np.testing.assert_allclose(result.positions, np.c_[feet, np.square(feet)], atol=2e-3)


def test_a_custom_rule_on_groups_matches_the_built_in_one():
    start = np.random.default_rng(0).normal(size=(6, 3))
    lengths = np.array([1.0, 2, 3])

    def gradient(s):
        return 2 * (s - s[:, ::-1])

    squared = on.Custom(
        lambda s: ((s[:, 0] - s[:, 1]) ** 2).sum(1) - lengths**2,
        gradient,
        [[0, 1], [2, 3], [3, 4]],
        0,
        0,
    )
    built_in = on.Distance([0, 2, 3], [1, 3, 4], lengths, lengths)
    ours, theirs = (on.repair(on.Scene(start, rules=[rule])) for rule in (squared, built_in))
    np.testing.assert_allclose(ours.positions, theirs.positions, atol=2e-3)
    assert on.check_gradient(squared, on.Scene(start)) < 1e-7


def test_a_wrong_gradient_is_located():
    scene = on.Scene([[0.1, 0], [3, 1]], names=["a", "b"])
    with pytest.raises(on.InputError, match=r"-12 for coordinate 0 of object 'b'.* -6"):
        on.check_gradient(above_parabola(2), scene)


def test_faults_in_a_custom_rule_reach_the_caller():
    def failing(value):
        return on.Custom(lambda s: s[:, 0] - 1 if s[0, 0] == 0 else value(), np.ones_like)

    with pytest.raises(ZeroDivisionError):
        on.repair_many([on.Scene([[0]], rules=[failing(lambda: 1 / 0)])] * 4, threads=2)
    assert on.repair(on.Scene([[0]], rules=[failing(lambda: [np.nan])])).status == "unknown"
    with pytest.raises(on.InputError, match=r"rule 0 \(custom\): the function is not finite"):
        on.Scene([[1]], rules=[failing(lambda: [np.nan])])
    with pytest.raises(on.InputError, match=r"must return the shape \(1,\)"):
        on.Scene([[0]], rules=[on.Custom(lambda s: s, np.ones_like)])
