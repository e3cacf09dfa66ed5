"""Each word of the rule language, on a case that can be worked out by hand."""

import numpy as np
import pytest
import scipy.optimize
from checker import worst

import ontonet as on

L_ROOM = [[0, 0], [6, 0], [6, 3], [3, 3], [3, 6], [0, 6]]


def moved(rule, start=(0, 0, 0), yaw=0, **more):
    """Where a unit cube goes, given a locked 2 × 4 × 2 box at the origin."""
    arguments = {
        "sizes": [[1, 1, 1], [2, 4, 2]],
        "names": ["a", "b"],
        "locked": [False, True],
        **more,
    }
    result = on.repair(on.Scene([start, (0, 0, 0)], yaw=[0, yaw], rules=[rule], **arguments))
    assert result.feasible
    assert worst(result) <= 1e-6
    return result


@pytest.mark.parametrize(
    ("rule", "start", "yaw", "end"),
    [
        (on.LeftOf("a", "b", gap=0.5), (0, 0, 0), 0, (-2, 0, 0)),
        (on.RightOf("a", "b"), (0, 0, 0), 90, (2.5, 0, 0)),
        (on.InFrontOf("a", "b"), (0, 0, 0), 0, (0, 2.5, 0)),
        (on.InFrontOf("a", "b", frame="target"), (0, 0, 0), 90, (-2.5, 0, 0)),
        (on.Behind("a", "b"), (0, 0, 0), 0, (0, -2.5, 0)),
        (on.Above("a", "b"), (0, 0, 0), 0, (0, 0, 1.5)),
        (on.Below("a", "b", gap=1), (0, 0, 0), 0, (0, 0, -2.5)),
        (on.On("a", "b"), (3, 3, 4), 0, (0.5, 1.5, 1.5)),
        (on.On("a", "b"), (3, 3, -4), 90, (1.5, 0.5, 1.5)),
        (on.Inside("a", "b"), (3, -3, 4), 0, (0.5, -1.5, 0.5)),
        (on.Order("a", "b", "y", 1), (0, 0, 0), 0, (0, -1, 0)),
        (on.SideOf("a", "b"), (-0.1, 3, 0), 0, (-1.5, 2, 0)),
        (on.Distance("a", "b", 10, 12), (3, 4, 0), 0, (6, 8, 0)),
        (on.Distance("a", "b", max=2.5), (3, 4, 0), 0, (1.5, 2, 0)),
        (on.Distance("a", "b", max=0), (3, 4, 0), 0, (0, 0, 0)),
        (on.Near("a", "b", 1), (4.5, 6.5, 0), 0, (2.1, 3.3, 0)),
        (on.Far("a", "b", 5), (1.8, 2.9, 0), 0, (4.5, 6.5, 0)),
        (on.Aligned("a", "b", axis=0), (3, 4, 0), 0, (0, 4, 0)),
        (on.NoOverlap(gap=0.25), (1, 0, 0), 0, (1.75, 0, 0)),
        (on.KeepOut([None, 0], [5, 9], objects="a"), (4, 3, 0), 0, (5.5, 3, 0)),
        (on.AnyOf(on.LeftOf("a", "b"), on.Behind("a", "b")), (0.5, -1, 0), 0, (0.5, -2.5, 0)),
        (
            on.AnyOf(on.AllOf(on.LeftOf(0, 1), on.Above(0, 1)), on.Behind(0, 1)),
            (0, 0, 0),
            0,
            (-1.5, 0, 1.5),
        ),
        (
            on.AnyOf(on.AnyOf(on.Behind(0, 1), on.NoOverlap()), on.Far(0, 1, 9)),
            (0.1, 0, 0),
            0,
            (1.5, 0, 0),
        ),
        (on.Within(polygon=L_ROOM, objects="a"), (4, 3.5, 0), 0, (4, 2.5, 0)),
        (on.Within(polygon=L_ROOM[::-1], objects="a"), (5, 9, 0), 0, (2.5, 5.5, 0)),
    ],
    ids=lambda value: getattr(value, "word", ""),
)
def test_the_nearest_place(rule, start, yaw, end):
    np.testing.assert_allclose(moved(rule, start, yaw).positions, [end, (0, 0, 0)], atol=1e-5)


def test_weights_share_the_move():
    scene = on.Scene([[0, 0], [0.2, 0]], radii=0.5, weights=[3, 1], rules=[on.NoOverlap()])
    np.testing.assert_allclose(on.repair(scene).positions, [[-0.2, 0], [0.8, 0]], atol=1e-6)


def test_in_two_dimensions_up_is_y():
    result = on.repair(
        on.Scene(
            [[3, 3], [0, 0]],
            sizes=[[1, 1], [2, 2]],
            locked=[False, True],
            rules=[on.On(0, 1), on.NoOverlap(0.2)],
        )
    )
    assert result.positions[0].tolist() == [0.5, 1.5]


def test_inside_a_ball():
    scene = on.Scene(
        [[9, 0], [0, 9], [0, 0]],
        sizes=[[6, 6], None, None],
        radii=[0, 1, 5],
        locked=[False, False, True],
        rules=[on.Inside([0, 1], 2)],
    )
    np.testing.assert_allclose(on.repair(scene).positions[:2], [[1, 0], [0, 4]], atol=1e-3)


def test_classes_pair_each_with_each_and_lists_pair_up():
    def broken(a, b):
        scene = on.Scene(np.zeros((4, 1)), classes=list("ppqq"), rules=[on.Order(a, b, gap=1)])
        return ["".join(violation.objects) for violation in on.check(scene)]

    assert broken("p", "q") == ["02", "03", "12", "13"]
    assert broken([0, 1], ["2", "3"]) == ["02", "13"]
    assert broken("p", "p") == ["01", "10"]


@pytest.mark.parametrize("radius", [0, 0.4])
def test_round_things_leave_the_notch_of_a_room(radius):
    result = on.repair(
        on.Scene([[4, 5.9], [6, 6.1], [5, 3.2]], radii=radius, rules=[on.Within(polygon=L_ROOM)])
    )
    np.testing.assert_allclose(
        result.positions[[0, 2]], [[3 - radius, min(5.9, 6 - radius)], [5, 3 - radius]], atol=1e-5
    )
    assert worst(result) <= 1e-5


class TestTurning:
    def narrow(self, turn):
        return on.repair(
            on.Scene([[1, 2]], sizes=[3, 1], turn=turn, rules=[on.Within([0, 0], [2, 4])])
        )

    def test_an_object_keeps_its_yaw(self):
        assert self.narrow(None).status == "infeasible"

    def test_a_quarter_turn_costs_its_corners_move(self):
        result = self.narrow("quarter")
        assert (result.status, abs(result.yaw[0])) == ("optimal", 90)
        assert result.cost == pytest.approx(2 * (1.5**2 + 0.5**2))

    def test_a_free_turn_goes_no_further_than_it_must(self):
        angle = scipy.optimize.brentq(lambda t: 3 * np.cos(t) + np.sin(t) - 2, 0.5, 1.5)
        assert abs(self.narrow("free").yaw[0]) == pytest.approx(np.degrees(angle), abs=1e-3)

    def test_against_a_wall(self):
        def placed(rule, **more):
            result = on.repair(
                on.Scene(
                    [[1, 2]], sizes=[2, 1], yaw=-70, rules=[on.Within([0, 0], [5, 5]), rule], **more
                )
            )
            assert result.status == "optimal"
            return [*result.positions[0].round(9), result.yaw[0]]

        assert placed(on.AgainstWall(0)) == [0.5, 2, -90]
        assert placed(on.AgainstWall(0, "back", gap=0.25)) == [1, 0.75, 0]
        assert placed(on.AgainstWall(0, back=False))[1:] == [2, -70]
        assert placed(on.AgainstWall(0), turn="fixed")[1:] == [2, -70]

    def test_facing_and_aligned_turn_only_a(self):
        locked = {"locked": [True, True], "turn": ["free", None]}
        assert moved(on.Facing("a", "b"), (3, 3, 0), **locked).yaw == pytest.approx([135, 0])
        assert moved(on.Facing("a", "b", 10), (3, 3, 0), **locked).yaw == pytest.approx(
            [125, 0], abs=1e-3
        )
        assert moved(on.Aligned("a", "b", angle=90), yaw=30).yaw.tolist() == [120, 30]

    def test_a_locked_object_is_not_asked_to_turn(self):
        result = on.repair(
            on.Scene([[0, 0], [3, 0]], sizes=1, locked=True, rules=[on.Facing(0, 1)])
        )
        assert (result.status, result.yaw.tolist()) == ("infeasible", [0, 0])


class TestSoftRules:
    @pytest.mark.parametrize(
        ("rule", "shape"),
        [
            (on.Order(0, 1, gap=1, weight=3), {}),
            (on.Distance(0, 1, min=1, weight=3), {}),
            (on.NoOverlap(weight=3), {"sizes": [1, 5]}),
            (on.NoOverlap(weight=3), {"radii": 0.5}),
            (on.AnyOf(on.Order(0, 1, gap=1), on.Order(1, 0, gap=1), weight=3), {}),
            (on.Linear([-2, 0, 2, 0], lower=2, weight=0.75), {}),
        ],
    )
    def test_a_penalty_balances_the_moves(self, rule, shape):
        result = on.repair(on.Scene([[0, 0], [0.3, 0]], rules=[rule], **shape))
        # 2m² + 3(0.7 − 2m)² is least at m = 0.3.
        np.testing.assert_allclose(result.positions, [[-0.3, 0], [0.6, 0]], atol=1e-5)
        assert result.feasible
        assert (result.cost, result.max_violation) == (pytest.approx(0.21), 0)
        assert [violation.soft for violation in result.violations] == [True]

    def test_a_hard_rule_wins(self):
        result = on.repair(
            on.Scene([[0], [0]], rules=[on.Order(0, 1, gap=1, weight=1e6), on.Order(1, 0)])
        )
        assert (result.status, result.cost) == ("optimal", pytest.approx(1e6))


@pytest.mark.parametrize("bystanders", [0, 400])
def test_a_curved_conflict_is_small(bystanders):
    rng = np.random.default_rng(0)
    positions = rng.uniform(0, 2 + np.sqrt(bystanders), (3 + bystanders, 2))
    links = np.arange(2, 2 + bystanders)
    rules = [
        on.Distance(0, 1, max=1),
        on.Distance(1, 2, max=1),
        on.Distance(0, 2, min=3),
        on.NoOverlap(),
        on.Distance(links, links + 1, max=18),
    ]
    result = on.repair(on.Scene(positions, radii=0.2, rules=rules))
    assert result.status == "unknown"
    assert [item.rule for item in result.conflict] == [0, 1, 2]
    assert {violation.rule for violation in result.violations} <= {0, 1, 2}


def test_a_convex_curved_conflict_is_proved():
    scene = on.Scene(
        [[0, 0], [5, 0], [2, 1]], locked=[True, True, False], rules=[on.Distance([0, 1], 2, max=2)]
    )
    result = on.repair(scene)
    assert result.status == "infeasible"
    assert [item.objects for item in result.conflict] == [("0", "2"), ("1", "2")]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda: on.NoOverlap(gaps=1), "'gaps'; did you mean 'gap'"),
        (lambda: on.NoOverlap(-1), "gap must be"),
        (lambda: on.NoOverlap(allow=("a", "b")), "list of pairs"),
        (lambda: on.NoOverlap, "must be a rule"),
        (lambda: on.LeftOf(0, 2), "no object 2"),
        (lambda: on.LeftOf(0, -1), "no object -1"),
        (lambda: on.LeftOf(0, 0.5), "names, classes or indices"),
        (lambda: on.LeftOf("a", "a"), "'a' to itself"),
        (lambda: on.LeftOf([0, 1], [1, 0, 1]), "lists pair up"),
        (lambda: on.LeftOf(0, 1, gap=np.nan), "gap must be finite"),
        (lambda: on.LeftOf(0, 1, frame="taget"), "did you mean 'target'"),
        (lambda: on.LeftOf(0, 1, weight=0), "weight must be"),
        (lambda: on.Order(0, 1, "z"), "no axis 'z'"),
        (lambda: on.Distance(0, 1, 2, 1), "min exceeds max"),
        (lambda: on.Within(), "needs lower"),
        (lambda: on.Within([0, 0, 0], [1, 1, 1]), "must have 2 numbers"),
        (lambda: on.Within(polygon=[[0, 0], [1, 1], [1, 0], [0, 1]]), "cross"),
        (lambda: on.KeepOut([1, 1], [0, 0]), "lower < upper"),
        (lambda: on.AgainstWall("a"), "'a' has no walls"),
        (lambda: on.AnyOf(), "at least one"),
        (lambda: on.AnyOf(on.LeftOf(0, 1, weight=1)), "weight to AnyOf itself"),
        (lambda: on.AnyOf(on.LeftOf(0, 1), on.On(0, "c")), r"part 1 \(on\)"),
        (lambda: on.Linear([1, 2, 3], 0), "2 or 4 columns"),
        (lambda: on.NormBound("form"), "64 coordinates"),
    ],
)
def test_a_bad_rule_names_its_fault(rule, message):
    with pytest.raises(on.InputError, match=message):
        on.Scene(np.eye(2), names=["a", "b"], rules=[rule()])


@pytest.mark.parametrize(("start", "end"), [(0.9, 0.75), (1.1, 1.25), (0.2, 0.2), (3, 3)])
def test_an_object_that_may_be_inside_another_does_not_cut_its_wall(start, end):
    rules = [on.NoOverlap(), on.AnyOf(on.Inside(0, 1), on.Within([-9, -9], [9, 9]))]
    scene = on.Scene([[start, 0], [0, 0]], sizes=[[0.5, 0.5], [2, 2]], locked=[False, True])
    result = on.repair(scene.replace(rules=rules))
    assert result.status == "optimal" and result.positions[0] == pytest.approx([end, 0])
    assert len(on.check(scene.replace(rules=rules))) == (start != end)
    assert on.repair(scene.replace(rules=[on.NoOverlap(allow=[(0, 1)]), rules[1]])).cost == 0
