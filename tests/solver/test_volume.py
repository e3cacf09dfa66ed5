"""A room is proved too small by the volume of what it holds, and only when it is."""

import numpy as np
import pytest

import ontonet as on

L_SHAPE = [[0, 0], [8, 0], [8, 3], [3, 3], [3, 8], [0, 8]]  # 39 unit squares


def crowd(count, dim, *rules, **bodies):
    positions = np.random.default_rng(count).uniform(0, 4, (count, dim))
    return on.Scene(positions, rules=rules, **(bodies or {"sizes": 1}))


def room(dim, side, **more):
    return on.Within([0] * dim, [side] * dim, **more)


def refuted(scene):
    """Volume needs no search, so a low effort changes nothing but the time."""
    return on.repair(scene, effort=0.02).status == "infeasible"


@pytest.mark.parametrize(("dim", "side"), [(1, 40), (2, 6), (3, 4)])
class TestBoxes:
    def test_one_too_many(self, dim, side):
        result = on.repair(crowd(side**dim + 1, dim, room(dim, side), on.NoOverlap()))
        assert (result.status, result.lower_bound) == ("infeasible", 0)
        assert {item.rule for item in result.conflict} == {0, 1}

    def test_an_exact_fit(self, dim, side):
        assert not refuted(crowd(side**dim, dim, room(dim, side), on.NoOverlap()))

    def test_gaps_count_between_bodies_but_not_at_the_walls(self, dim, side):
        rules = room(dim, side * 1.25 - 0.25), on.NoOverlap(0.25)
        assert not refuted(crowd(side**dim, dim, *rules))
        assert refuted(crowd(side**dim + 1, dim, *rules))

    def test_what_fits_within_the_tolerance_is_not_refuted(self, dim, side):
        scene = crowd(side**dim, dim, room(dim, side - 1e-12), on.NoOverlap())
        assert not refuted(scene)


def test_balls():
    assert refuted(crowd(47, 2, room(2, 6), on.NoOverlap(), radii=0.5))
    assert refuted(crowd(125, 3, room(3, 4), on.NoOverlap(), radii=0.5))
    # Rows of 10 and 9 that nest hold more than the squares round them would.
    assert not refuted(crowd(105, 2, room(2, 10), on.NoOverlap(), radii=0.5))


@pytest.mark.parametrize("turn", ["fixed", "quarter", "free"])
def test_turned_boxes_count_for_their_own_area(turn):
    diamond = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * 6 / np.sqrt(2)
    rules, bodies = (
        [on.Within(polygon=diamond), on.NoOverlap()],
        {"sizes": 1, "yaw": 45, "turn": turn},
    )
    assert not refuted(crowd(36, 2, *rules, **bodies))
    assert refuted(crowd(37, 2, *rules, **bodies))


def test_a_concave_room_counts_for_its_own_area():
    rules = on.Within(polygon=L_SHAPE), on.NoOverlap()
    assert not refuted(crowd(39, 2, *rules))
    assert refuted(crowd(40, 2, *rules))


@pytest.mark.parametrize(
    "rules",
    [
        [room(2, 5), on.NoOverlap(allow=[(0, 1), (2, 3)])],
        [room(2, 5), on.NoOverlap(), on.Inside([0, 2], [1, 3])],
        [room(2, 5), on.NoOverlap(), on.Inside([0, 1], [1, 2])],
        [room(2, 5), on.NoOverlap(objects=np.arange(25))],
        [room(2, 5), on.NoOverlap(objects=np.arange(14)), on.NoOverlap(objects=np.arange(13, 27))],
        [room(2, 5), on.NoOverlap(weight=50)],
        [room(2, 5, weight=50), on.NoOverlap()],
        [room(2, 5, objects=np.arange(25)), on.NoOverlap()],
        [on.Within([0, 0], [5, None]), on.NoOverlap()],
        [on.AnyOf(room(2, 5), room(2, 9)), on.NoOverlap()],
    ],
    ids=str,
)
def test_only_bodies_that_must_share_the_room_and_keep_apart_count(rules):
    assert not refuted(crowd(27, 2, *rules))


def test_a_body_that_is_listed_twice_counts_once():
    twice = np.tile(np.arange(20), 2)
    assert not refuted(crowd(20, 2, room(2, 5, objects=twice), on.NoOverlap(objects=twice)))


def test_resting_pairs_keep_no_gap():
    """Ten towers of two fill the room, though with a gap in each they could not."""
    rules = on.Within([0, 0], [14.5, 2]), on.NoOverlap(0.5), on.On(np.arange(10), np.arange(10, 20))
    assert not refuted(crowd(20, 2, *rules))


class TestFurniture:
    """In three dimensions, with walls in plan only."""

    def furniture(self, heights, locked):
        plan = np.random.default_rng(1).uniform(0, 5, (len(heights), 2))
        rules = [room(2, 5), on.NoOverlap()]
        return on.Scene(np.c_[plan, heights], sizes=1, locked=locked, rules=rules)

    def test_on_the_floor_it_needs_floor(self):
        assert refuted(self.furniture(np.full(26, 0.5), ["z"]))
        assert not refuted(self.furniture(np.full(25, 0.5), ["z"]))

    def test_it_may_be_stacked_if_it_can_rise(self):
        assert not refuted(self.furniture(np.full(26, 0.5), None))

    def test_two_storeys_do_not_share_a_floor(self):
        assert not refuted(self.furniture(np.repeat([0.5, 1.5], 20), ["z"]))


@pytest.mark.parametrize("seed", range(18))
def test_a_room_that_was_cut_into_its_boxes_is_never_refuted(seed):
    rng, dim, gap = np.random.default_rng(seed), 1 + seed % 3, 0.05 * (seed % 2)
    unit, origin = 10 ** rng.uniform(-3, 3), rng.choice([0, 1e6])
    pieces = [np.full(dim, 10 + gap)]
    while len(pieces) < 30:
        piece = pieces.pop(int(np.argmax(np.prod(pieces, axis=1))))
        share = np.eye(dim)[piece.argmax()] * rng.uniform(0.3, 0.7)
        pieces += [piece * np.where(share > 0, share, 1), piece * (1 - share)]
    rules = [on.Within(origin * unit, (origin + 10) * unit), on.NoOverlap(gap * unit)]
    positions = (origin + rng.uniform(0, 10, (30, dim))) * unit
    assert not refuted(on.Scene(positions, sizes=(np.array(pieces) - gap) * unit, rules=rules))
