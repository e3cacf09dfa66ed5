"""Small scenes that tempt a solver to claim what is false, or to miss a proof that it owes."""

import numpy as np
import pytest
import scipy.sparse
from checker import worst
from reference import nearest
from scipy.optimize import isotonic_regression

import ontonet as on

random = np.random.default_rng


def assert_proved(result, cost):
    assert result.status == "optimal"
    assert result.cost == pytest.approx(cost, rel=1e-5, abs=1e-20)
    assert result.lower_bound == pytest.approx(cost, rel=1e-5, abs=1e-20)
    assert result.lower_bound <= result.cost


def repair_series(values, *rules, **arguments):
    return on.repair(on.Scene(np.reshape(values, (-1, 1)), rules=rules, **arguments))


def pile(count, side, seed=0, **rule):
    return on.Scene(
        random(seed).uniform(0, side, (count, 2)), sizes=1, rules=[on.NoOverlap(**rule)]
    )


class TestStartsAndLimits:
    @pytest.mark.parametrize("count", [5, 80])
    @pytest.mark.parametrize("turn", ["fixed", "free"])
    def test_a_start_from_other_rules_is_only_a_start(self, count, turn):
        x = random(4).normal(0, 7, (count, 2))
        x -= x.mean(0)
        room = on.Scene(x, sizes=[0.8, 0.5], turn=turn, rules=[on.Within([-2, 1], [2, 4])])
        raised = room.replace(rules=[on.Linear(np.tile([0, 1], count), lower=3)])
        assert_proved(on.repair(raised, start=on.repair(room)), 9 / count)

    def test_a_start_whose_rule_is_gone(self):
        scene = on.Scene([[0.0], [1.0]], rules=[on.Order(1, 0, gap=4)])
        assert_proved(on.repair(scene.replace(rules=[on.Order(0, 1)]), start=on.repair(scene)), 0)

    def test_a_start_that_was_infeasible(self):
        scene = on.Scene([[0.0], [1.0]], rules=[on.Order(1, 0, gap=2), on.Order(0, 1)])
        assert_proved(on.repair(scene.replace(rules=scene.rules[:1]), start=on.repair(scene)), 4.5)

    @pytest.mark.parametrize("weight", [None, 30])
    def test_work_that_is_cut_short_claims_no_more_than_it_showed(self, weight):
        scene = pile(200, 26, seed=3, weight=weight)
        best = on.repair(scene).cost
        for seconds in np.geomspace(2e-5, 8e-3, 30):
            result = on.repair(scene, time_limit=seconds, threads=1)
            assert result.status != "infeasible"
            assert result.lower_bound <= best * (1 + 1e-6)
            assert result.status != "optimal" or result.cost <= best * (1 + 2e-6)

    def test_effort_buys_a_proof(self):
        scene = pile(7, 1.2)
        hasty, patient = (on.repair(scene, effort=effort) for effort in (1e-4, 100))
        assert (hasty.status, patient.status) == ("feasible", "optimal")
        assert hasty.lower_bound <= patient.cost <= hasty.cost * (1 + 1e-6)
        assert "gap" in str(hasty) or not hasty.lower_bound
        assert on.repair_many([scene], effort=1e-4)[0].cost == hasty.cost

    @pytest.mark.parametrize("effort", [0, -1, np.nan, "much"])
    def test_effort_must_be_a_positive_number(self, effort):
        with pytest.raises(on.InputError, match="effort"):
            on.repair(pile(2, 1), effort=effort)

    def test_a_result_names_the_methods_that_ran(self):
        chain = repair_series(-np.arange(300), on.Order(np.arange(299), np.arange(1, 300))).methods
        search = on.repair(pile(4, 1)).methods
        assert chain
        assert set(search) - set(chain)
        assert all(isinstance(name, str) for name in (*chain, *search))


class TestLinearRules:
    @pytest.mark.parametrize("heavy", [1e3, 1e6, 1e9])
    def test_weights_change_nothing_of_what_is_possible(self, heavy):
        rules = [on.Near(0, 1, 0.5), on.Aligned(0, 2, axis=0), on.Behind(3, 0)]
        x, weights = [[4, 1], [-1, 3.5], [0.5, 0], [2, 6]], [heavy, 1, 1, heavy]
        result = on.repair(on.Scene(x, sizes=0.8, weights=weights, rules=rules))
        assert result.feasible
        assert worst(result) <= 1e-6

    @pytest.mark.parametrize("heavy", [1e4, 1e7, 1e9])
    def test_a_light_object_between_heavy_ones(self, heavy):
        rule = on.Order([0, 1], [1, 2], gap=3)
        assert_proved(repair_series([5, 5, 5], rule, weights=[heavy, 1 / heavy, heavy]), 18 * heavy)

    @pytest.mark.parametrize("rate", [1e-8, 1e6, 1e10])
    def test_a_row_that_converts_units(self, rate):
        rules = [on.Linear([[rate, -1]], 0, 0), on.Linear([[1, 0]], lower=3)]
        assert_proved(on.repair(on.Scene([[0.0, 0.0]], rules=rules)), 9 + 9 * rate**2)

    @pytest.mark.parametrize(("count", "order"), [(30, 2), (40, 3), (70, 3)])
    def test_a_limit_on_a_derivative(self, count, order):
        pulse = 2.0 * (np.abs(np.linspace(-1, 1, count)) < 0.4)
        rows, limit = np.diff(np.eye(count), order, axis=0), 25 * 0.03**order
        both = np.vstack([rows, -rows])
        least = nearest(both, -limit - both @ pulse, np.ones(count))[0]
        assert_proved(repair_series(pulse, on.Linear(rows / 0.03**order, -25, 25)), least)

    @pytest.mark.parametrize("count", [20, 48, 49, 64, 250])
    def test_a_concave_fit_of_any_length(self, count):
        y = np.sqrt(np.linspace(0, 4, count)) + random(count).normal(0, 0.2, count)
        bends = np.diff(np.eye(count), 2, axis=0)
        least = nearest(-bends, bends @ y, np.ones(count))[0]
        assert_proved(repair_series(y, on.Linear(bends, upper=0)), least)

    @pytest.mark.parametrize("decades", [0, 5])
    def test_an_ordering_whose_rows_are_scaled(self, decades):
        rng, count = random(6), 15_000
        y = np.sin(np.linspace(-1, 1, count)) + rng.normal(0, 0.5, count)
        scale = 0.3 * 10 ** rng.uniform(-decades, decades, count - 1)
        rows = scipy.sparse.diags_array([scale, -scale], offsets=[0, 1], shape=(count - 1, count))
        least = ((isotonic_regression(y).x - y) ** 2).sum()
        assert_proved(repair_series(y, on.Linear(rows, upper=0)), least)

    def test_one_soft_rule_on_a_long_ordering(self):
        y, chain = np.linspace(3, 0, 1500), np.arange(1500)
        rules = on.Order(chain[:-1], chain[1:]), on.Order(701, 700, gap=2, weight=5)
        assert_proved(repair_series(y, *rules), ((y - 1.5) ** 2).sum() + 5 * 2**2)

    @pytest.mark.parametrize("none", [1e20, 1e30, np.inf])
    def test_a_huge_bound_is_none(self, none):
        for rule in (
            on.Linear([[2]], -none, 4),
            on.Linear([[1], [1]], [-none, -none], [2, none]),
            on.Within([-none], [2]),
        ):
            assert_proved(repair_series([5], rule), 9)


class TestCurvedRules:
    @pytest.mark.parametrize("count", [2, 49, 400])
    def test_tethers_to_a_post(self, count):
        x = random(count).normal(0, 4, (count, 3))
        rule = on.Distance(np.arange(1, count), [0], max=0.7)
        least = (np.maximum(np.linalg.norm(x - x[0], axis=1) - 0.7, 0) ** 2).sum()
        assert_proved(on.repair(on.Scene(x, locked=np.arange(count) == 0, rules=[rule])), least)

    def test_the_tip_of_a_lens(self):
        rules = [on.Distance([0, 1], [2], max=5)]
        result = on.repair(
            on.Scene([[-3, 0], [3, 0], [0, 9]], locked=[True, True, False], rules=rules)
        )
        assert_proved(result, 25)
        np.testing.assert_allclose(result.positions[2], [0, 4], atol=1e-5)

    def test_a_tether_that_is_too_short(self):
        rules = [on.Distance(0, 1, max=2), on.Order(0, 1, 0, 1.5), on.Order(0, 1, 1, 1.5)]
        assert on.repair(on.Scene([[0, 0], [1, 3]], rules=rules)).status == "infeasible"

    def test_a_function_is_not_called_outside_the_hard_bounds(self):
        seen = []

        def root(states):
            seen.append(states.min())
            return 0.5 - np.sqrt(states[:, 0])

        rules = on.Within([1e-3], [50]), on.Custom(root, lambda states: -0.5 / np.sqrt(states))
        assert repair_series([30], *rules).positions.item() == pytest.approx(0.25, rel=1e-4)
        assert min(seen) >= 1e-3

    def test_a_value_that_is_not_finite_shortens_the_step(self):
        def log(states):
            return np.log(np.where(states[:, 0] > 0, states[:, 0], np.nan))

        rule = on.Custom(log, lambda states: 1 / states, lower=None, upper=-1)
        assert repair_series([8], rule).positions.item() == pytest.approx(np.exp(-1), rel=1e-4)


class TestWhatRulesMean:
    @pytest.mark.parametrize("soft", [on.On(1, 0, weight=1e-4), on.AllOf(on.On(1, 0), weight=1e-4)])
    def test_a_soft_rule_to_rest_on_exempts_nothing(self, soft):
        scene = on.Scene([[0, 0, 1], [0.1, 0, 1.2]], sizes=2, rules=[soft, on.NoOverlap()])
        assert np.ptp(on.repair(scene).positions, axis=0).max() >= 2 - 1e-5

    @pytest.mark.parametrize("body", ["sizes", "radii"])
    def test_containment_is_transitive(self, body):
        extents = np.array([9, 6, 4, 1.0])
        shapes = {body: extents if body == "radii" else np.outer(extents, [1, 1])}
        rules = [on.Inside([3, 1], [2, 0]), on.NoOverlap(), on.Inside(2, 1)]
        scene = on.Scene(np.ones((4, 2)), rules=rules, **shapes)
        assert on.check(scene) == []
        assert_proved(result := on.repair(scene), 0)
        assert worst(result) == 0

    def test_things_in_one_container_still_keep_apart(self):
        rules = [on.NoOverlap(), on.Inside([0, 1], [2])]
        scene = on.Scene(np.zeros((3, 2)), sizes=[[1, 1], [1, 1], [7, 7]], rules=rules)
        assert_proved(on.repair(scene), 0.5)

    @pytest.mark.parametrize("wrap", [on.AnyOf, on.AllOf, lambda rule: on.AnyOf(on.AllOf(rule))])
    def test_a_group_of_one_is_that_rule(self, wrap):
        rules = [on.Inside(1, 0), wrap(on.NoOverlap())]
        assert_proved(
            on.repair(on.Scene([[2, 2], [2.5, 2]], sizes=[[4, 4], [1, 2]], rules=rules)), 0
        )

    @pytest.mark.parametrize("tolerance", [None, 0.5, 100])
    def test_a_choice_among_nothing_holds_at_no_tolerance(self, tolerance):
        ontology = on.Ontology.from_paths(["cup", "shelf"])
        rules = [on.LeftOf("cup", on.Some("shelf"))]
        scene = on.Scene([[3, 1]], radii=0.04, classes=["cup"], ontology=ontology, rules=rules)
        assert on.check(scene, tolerance=tolerance)
        assert on.repair(scene, tolerance=tolerance).status == "infeasible"

    @pytest.mark.parametrize(
        ("make", "numbers"),
        [
            (lambda gap: on.Order([0], [1], gap=gap), [2.0]),
            (lambda least: on.Distance([0], [1], min=least), [2.0]),
            (lambda row: on.Linear(row, lower=2), [[-1.0, 1.0]]),
            (lambda lower: on.Linear([[-1, 1]], lower), [2.0]),
        ],
    )
    @pytest.mark.parametrize("kind", [np.array, list])
    def test_a_rule_copies_its_numbers(self, make, numbers, kind):
        numbers = kind(numbers)
        rule = make(numbers)
        numbers[0] = np.multiply(numbers[0], 7)
        assert repair_series([0, 1], rule).cost == pytest.approx(0.5, rel=1e-5)

    def test_a_rule_copies_its_sparse_matrix(self):
        matrix = scipy.sparse.csr_array([[-1.0, 1.0]])
        rule = on.Linear(matrix, lower=2)
        matrix.data *= 7
        assert_proved(repair_series([0, 1], rule), 0.5)


BODIES = {
    "box": ({"sizes": [[2, 1]]}, 1),
    "turned box": ({"sizes": [[2, 1]], "yaw": 30}, np.cos(np.pi / 6) + 0.25),
    "ball": ({"radii": 0.6}, 0.6),
    "point": ({}, 0),
}


@pytest.mark.parametrize(("body", "reach"), BODIES.values(), ids=BODIES)
class TestOpenSides:
    @pytest.mark.parametrize("far", [1e3, 1e7, 1e11])
    def test_a_half_plane_has_no_far_side(self, body, reach, far):
        rules = [on.KeepOut([None, None], [-2, None]), on.Within(None, [-far, None])]
        assert on.repair(on.Scene([[1, 1]], rules=rules, **body)).status == "infeasible"

    @pytest.mark.parametrize("far", [1e3, 1e9])
    def test_a_strip_has_no_end(self, body, reach, far):
        rules = [on.KeepOut([0, 3], [10, None]), on.Within([None, far], None)]
        result = on.repair(on.Scene([[4, 0]], rules=rules, **body))
        assert result.feasible
        x = result.positions[0, 0]
        assert x <= -reach + 1e-5 or x >= 10 + reach - 1e-5

    def test_the_way_out_is_through_the_closed_side(self, body, reach):
        scene = on.Scene([[40, -7]], rules=[on.KeepOut([3, None], None)], **body)
        assert on.check(scene)[0].amount == pytest.approx(37 + reach)
        result = on.repair(scene)
        assert result.feasible
        np.testing.assert_allclose(result.positions, [[3 - reach, -7]], atol=1e-5)


def test_a_zone_in_plan_has_no_top():
    rules = [on.KeepOut([0, 0], [4, 4]), on.Within([0, 0, 1e9], [4, 4, None])]
    assert on.repair(on.Scene([[1, 1, 1]], sizes=1, rules=rules)).status == "infeasible"
