"""A term's tolerance is its own: no other object, column, axis or origin changes it."""

import numpy as np
import pytest
from checker import worst
from claims import draw

import ontonet as on

# A scene that misses by m, and the tolerance of the term that it misses.
MISSES = {
    "the smaller box": (
        lambda m: ([[0, 0], [50.05 - m, 0]], {"sizes": [[100, 9], [0.1, 9]]}, on.NoOverlap()),
        1e-7,
    ),
    "the thin axis": (
        lambda m: ([[0, 0], [0, 0.01 - m]], {"sizes": [[5e4, 0.01]] * 2}, on.NoOverlap()),
        1e-8,
    ),
    "the long axis": (
        lambda m: ([[0, 0], [5e4 - m, 0]], {"sizes": [[5e4, 0.01]] * 2}, on.LeftOf(0, 1)),
        5e-2,
    ),
    "a box at a wall": (
        lambda m: ([[1 - m, 0]], {"sizes": [[2, 300]]}, on.Within([0, None], objects=[0])),
        2e-6,
    ),
    "the smaller ball": (
        lambda m: ([[0, 0], [0, 30.5 - m]], {"radii": [30, 0.5]}, on.NoOverlap()),
        1e-6,
    ),
    "a gap between points": (lambda m: ([[0, 0], [40 - m, 0]], {}, on.Order(0, 1, gap=40)), 4e-5),
    "a distance between points": (
        lambda m: ([[0, 0], [0, 0.02 + m]], {}, on.Distance(0, 1, max=0.02)),
        2e-8,
    ),
    "a row": (
        lambda m: ([[1 + m, 1]], {}, on.Linear([[1, 1]], upper=2, objects=[0])),
        32 * np.finfo(float).eps,
    ),
}


@pytest.mark.parametrize("stranger", [False, True])
@pytest.mark.parametrize(("make", "tolerance"), MISSES.values(), ids=MISSES)
def test_a_term_has_its_own_tolerance(make, tolerance, stranger):
    for share, holds in (0.4, True), (2.5, False):
        positions, bodies, rule = make(share * tolerance)
        if stranger:
            bodies = {
                key: [
                    *np.broadcast_to(value, (len(positions), *np.shape(value)[1:])),
                    1e3 * np.array(value[0]),
                ]
                for key, value in bodies.items()
            }
            positions = [*positions, [-3e10, 8e10]]
        assert (on.check(on.Scene(positions, rules=[rule], **bodies)) == []) == holds


@pytest.mark.parametrize("other", [1, 1e6, 1e13])
def test_a_large_column_does_not_excuse_a_small_one(other):
    rows = np.array([[0.3, 3], [-0.002, 7], [0.9, 1]]) * [1, other]
    scene = on.Scene(rows, rules=[on.Linear([[1, 0]], 0, 1)])
    assert [violation.objects for violation in on.check(scene)] == [("1",)]
    result = on.repair(scene)
    assert (result.status, result.cost) == ("optimal", pytest.approx(4e-6))


def test_labels_on_a_time_axis_part_along_the_short_one():
    centres = [[1.8e9, 0.25], [1.8e9 + 600, 0.2501]]
    result = on.repair(on.Scene(centres, sizes=[86_400, 4e-4], rules=[on.NoOverlap()]))
    assert np.diff(result.positions[:, 1]) == pytest.approx(4e-4, rel=1e-5)


def test_pairs_that_are_far_from_each_other_are_each_repaired():
    points = np.array([[0, 0], [0, 0.1], [-7e7, 3e6], [-7e7, 3e6 + 0.1]])
    result = on.repair(on.Scene(points, rules=[on.Distance([0, 2], [1, 3], min=0.5)]))
    assert result.cost == pytest.approx(2 * 0.4**2 / 2, rel=1e-5)


@pytest.mark.parametrize("origin", [[4e5, 6e6], [-3e7, 2e7]])
def test_a_room_on_a_map_grid_is_repaired_as_at_the_origin(origin):
    def repair(x, y):
        outline = np.array([[0, 0], [7, 0.5], [7.5, 6], [4, 3.5], [-0.5, 5.5]]) + [x, y]  # noqa: RUF005
        positions = np.array([[1.5, 1.5, 0.4], [9, 2, 0.5], [4, 6, 2]]) + [x, y, 0]  # noqa: RUF005
        sizes = [[1, 0.6, 0.8], [0.9, 1.3, 1], [0.25, 0.15, 0.2]]
        rules = [on.Within(polygon=outline), on.On(2, 1), on.Order(2, 0, axis=1, gap=-1.1)]
        return on.repair(on.Scene(positions, sizes=sizes, locked=[True, False, False], rules=rules))

    near, far = repair(0, 0), repair(*origin)
    assert near.feasible
    assert far.feasible
    assert worst(far) <= 2e-6
    assert far.cost == pytest.approx(near.cost, rel=1e-4)


def test_a_given_tolerance_is_a_length_for_every_term():
    scene = on.Scene([[0, 0], [0.99, 0]], sizes=1, rules=[on.NoOverlap(), on.Linear([1, 0], 0.01)])
    assert on.check(scene, tolerance=0.02) == []
    assert len(on.check(scene, tolerance=0.005)) == 2


@pytest.mark.parametrize("kind", ["orderings", "linear", "turned boxes", "curved", "packed boxes"])
def test_check_passes_what_repair_made_even_after_a_trip_through_a_file(kind, tmp_path):
    results = [on.repair(draw(seed, kind, 2 + seed % 9)[0].scene()) for seed in range(60)]
    legal = [result for result in results if result.feasible]
    assert len(legal) > 30
    on.write_scenes(legal, tmp_path / "answers.jsonl")
    for result, stored in zip(legal, on.read_scenes(tmp_path / "answers.jsonl"), strict=True):
        for found in result.violations, on.check(result.scene), on.check(stored):
            assert [str(one) for one in found if not one.soft] == [], results.index(result)
