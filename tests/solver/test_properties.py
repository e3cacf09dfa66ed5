"""What must hold of every answer, on seeded random scenes."""

import numpy as np
import pytest
from checker import Layout, worst
from claims import check_mixed_bodies
from generate import furnished_room, small_scene

import ontonet as on
from ontonet import _core


@pytest.mark.parametrize("seeds", [range(k, k + 100) for k in (0, 100, 200, 2300)], ids=str)
def test_claims_about_planted_scenes_are_true(seeds):
    for seed in seeds:
        assert check_mixed_bodies(seed).status != "unknown", seed


@pytest.mark.parametrize("seed", [1055122, 1076931])
def test_a_corner_that_touches_a_box_is_not_far_from_it(seed):
    scene, _, unit = small_scene(seed)
    assert worst(on.repair(scene)) <= 1e-5 * unit


@pytest.mark.parametrize("seed", range(25))
def test_furnished_rooms_end_feasible(seed):
    scene, *planted = furnished_room(seed)
    assert Layout(scene, *planted).worst() < 1e-9
    result = on.repair(scene)
    assert result.feasible
    assert worst(result) <= 2e-6


@pytest.mark.parametrize("seed", range(10))
def test_check_agrees_with_the_checker(seed):
    scene = furnished_room(seed, noise=0.1)[0]
    layout = Layout(scene)
    broken = {index for index, rule in enumerate(scene.rules) if layout.violation(rule) > 1e-6}
    assert {violation.rule for violation in on.check(scene)} == broken


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_neighbour_search_misses_no_pair(dim):
    rng = np.random.default_rng(dim)
    count = 1500
    positions = rng.normal(size=(count, dim)) * rng.choice([1, 30, 1e4], (count, 1)) * 3 / dim
    sizes = rng.uniform(0.1, 1, (count, dim)) * rng.choice(
        [0.1, 1, 60], (count, dim), p=[0.5, 0.49, 0.01]
    )
    apart = np.abs(positions[:, None] - positions) - (sizes[:, None] + sizes) / 2
    expected = np.argwhere(np.triu(apart.max(axis=2) < -1e-9, 1)).tolist()
    found = on.check(on.Scene(positions, sizes=sizes, rules=[on.NoOverlap()]), tolerance=1e-9)
    assert [list(map(int, violation.objects)) for violation in found] == expected


def every_primitive(positions):
    product = on.Custom(
        lambda s: s[:, 0, 0] * s[:, 1, 1],
        lambda s: s[:, ::-1][:, :, [1, 0, 2]] * np.eye(2, 3),
        [[0, 3]],
    )
    return on.Scene(
        positions,
        sizes=[[1, 2, 1], [2, 0.5, 1], None, None],
        radii=[0, 0, 0.4, 3],
        yaw=[20, -50, 0, 0],
        turn="free",
        rules=[
            on.Within([0, 0, 0], [5, 5, 5], objects=[1, 2]),  # a function stops at its bounds
            on.NoOverlap(),
            on.LeftOf(0, 1),
            on.Behind(0, 1, frame="target"),
            on.SideOf(2, 0),
            on.Inside(1, 3),
            on.Distance(0, 2, 1, 2),
            on.Near(0, 1, 1),
            on.Far(2, 1, 1),
            on.Far(1, 2, 1),
            on.Aligned(0, 1, angle=10),
            on.NormBound(),
            on.Linear([1, 2, 3], 0),
            product,
            *[on.Facing(0, 1)] * bool(np.ptp(positions)),
        ],
    )


@pytest.mark.parametrize("seed", range(40))
def test_every_primitive_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(0, rng.choice([0.5, 2]), (4, 4))
    problem, x = every_primitive(x[:, :3])._problem, x.ravel()
    steps = 1e-7 * np.eye(len(x))
    measured = [
        _core.linearise(problem, x + h)[0] - _core.linearise(problem, x - h)[0] for h in steps
    ]
    np.testing.assert_allclose(
        _core.linearise(problem, x)[1], np.transpose(measured) / 2e-7, rtol=1e-5, atol=1e-5
    )


def test_at_coincident_points_each_gradient_is_the_slope_along_itself():
    problem, x = every_primitive(np.zeros((4, 3)))._problem, np.zeros(16)
    values, slopes = _core.linearise(problem, x)
    for row, slope in enumerate(slopes):
        rise = _core.linearise(problem, x + 1e-10 * slope)[0][row] - values[row]
        assert rise / 1e-10 == pytest.approx(slope @ slope, rel=1e-3, abs=1e-4), row
    assert (np.abs(slopes).max(axis=1) == 0).sum() == 1  # the product of two zeros


def test_objects_at_one_point_can_face_each_other():
    result = on.repair(
        on.Scene(np.zeros((2, 2)), sizes=1, rules=[on.Facing([0, 1], [1, 0]), on.NoOverlap()])
    )
    assert result.feasible
    assert worst(result) < 2e-6
