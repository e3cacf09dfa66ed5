"""Outlines, parts and geometries. tests/solver/test_generated.py judges many more."""

import json
import pickle

import jsonschema
import numpy as np
import pytest
import shapely
from shaped import ShapedLayout, check_outline, random_outline, shaped_scene

import ontonet as on
from ontonet import _core
from ontonet.scenes.pieces import cut

ELL = [[0, 0], [3, 0], [3, 1], [1, 1], [1, 3], [0, 3]]
RING = [[[-3, -3], [3, -3], [3, 3], [-3, 3]], [[-1, -1], [1, -1], [1, 1], [-1, 1]]]
APART = [on.NoOverlap()]


def box(position, size):
    return {"position": position, "size": size}


LEGS = [box([x, y, 0.35], [0.06, 0.06, 0.7]) for x in (-0.7, 0.7) for y in (-0.35, 0.35)]
TABLE = [box([0, 0, 0.725], [1.6, 0.9, 0.05]), *LEGS]
CHAIR = [box([0, 0, 0.225], [0.45, 0.45, 0.45]), box([0, -0.2, 0.7], [0.45, 0.05, 0.5])]


def beside(outline, position, *rules, **body):
    """Where a body ends that starts on a fixed outline."""
    body = {key: [None, value] for key, value in body.items()}
    arguments = {"outlines": [outline, None], "locked": [True, False], "rules": rules or APART}
    result = on.repair(on.Scene([[0, 0], position], **body, **arguments))
    assert result.feasible
    return result.positions[1]


class TestContacts:
    def test_a_box_settles_into_a_concave_corner(self):
        np.testing.assert_allclose(beside(ELL, [1.2, 1.3], sizes=[1, 1]), [1.5, 1.5], atol=1e-5)

    def test_a_hole_is_a_place_if_it_is_large_enough(self):
        np.testing.assert_allclose(beside(RING, [1.2, 0], radii=0.5), [0.5, 0], atol=1e-5)
        np.testing.assert_allclose(beside(RING, [1.2, 0], radii=1.1), [4.1, 0], atol=1e-5)

    def test_a_box_fits_a_hole_of_its_own_size(self):
        np.testing.assert_allclose(beside(RING, [0.3, 0.2], sizes=[2, 2]), [0, 0], atol=1e-5)

    def test_a_gap_goes_round_a_corner(self):
        found = beside(ELL, [-0.6, -0.6], on.NoOverlap(gap=1), sizes=[1, 1])
        np.testing.assert_allclose(found, [-0.5 - 0.5**0.5] * 2, atol=1e-3)

    def test_a_point_cannot_hide_in_a_seam(self):
        points = np.indices((11, 11)).reshape(2, -1).T / 2 - 2.5
        flagged = on.check(on.Scene(points, rules=[on.KeepOut(polygon=RING)]))
        inside = np.flatnonzero(np.abs(points).max(axis=1) > 1)
        assert [int(violation.objects[0]) for violation in flagged] == inside.tolist()

    @pytest.mark.parametrize("yaw", [0, 90, 37])
    def test_a_tucked_chair_stays_and_one_that_is_too_deep_backs_out(self, yaw):
        front = np.array([-np.sin(np.radians(yaw)), np.cos(np.radians(yaw)), 0])
        arguments = {"parts": [TABLE, CHAIR], "yaw": yaw, "locked": [True, ["z"]], "rules": APART}
        tucked = on.repair(on.Scene([0 * front, -0.35 * front], **arguments))
        assert (tucked.status, tucked.cost) == ("optimal", 0)
        deep = on.repair(on.Scene([0 * front, -0.2 * front], **arguments))
        np.testing.assert_allclose(deep.positions[1], -0.275 * front, atol=1e-5)

    @pytest.mark.parametrize("seed", range(20))
    def test_slopes_match_central_differences(self, seed):
        rng = np.random.default_rng(seed)
        rules = [on.NoOverlap(0.1), on.Near(0, 1, 0), on.LeftOf(0, 1, frame="target")]
        outlines = [random_outline(rng), random_outline(rng)]
        scene = on.Scene(np.zeros((2, 2)), outlines=outlines, turn="free", rules=rules)
        x, steps = rng.normal(0, 0.6, 6), 1e-7 * np.eye(6)

        def values(at):
            return _core.linearise(scene._problem, at)[0]

        slopes = np.transpose([values(x + step) - values(x - step) for step in steps]) / 2e-7
        np.testing.assert_allclose(_core.linearise(scene._problem, x)[1], slopes, atol=1e-4)


class TestRules:
    def test_sides_go_by_the_furthest_point_of_each_side(self):
        for rule, x in (on.LeftOf(1, 0), -0.5), (on.RightOf(1, 0), 3.5):
            assert beside(ELL, [1, 9], rule, sizes=[1, 1])[0] == pytest.approx(x)

    def test_inside_keeps_to_the_outline(self):
        found = beside(ELL, [2.2, 1.8], on.Inside(1, 0), sizes=[0.5, 0.5])
        np.testing.assert_allclose(found, [2.2, 0.75], atol=1e-5)

    def test_on_keeps_off_a_notch(self):
        arguments = {
            "outlines": [ELL, None],
            "sizes": [[0, 0, 1], [0.5] * 3],
            "locked": [True, False],
        }
        result = on.repair(on.Scene([[0, 0, 0], [2.2, 1.8, 2]], **arguments, rules=[on.On(1, 0)]))
        np.testing.assert_allclose(result.positions[1], [2.2, 0.75, 0.75], atol=1e-5)

    def test_the_floor_is_under_the_lowest_part(self):
        result = on.repair(on.Scene([[0, 0, 1]], parts=[TABLE], rules=[on.On(0, "floor")]))
        assert result.status == "optimal" and result.positions[0, 2] == pytest.approx(0)

    def test_a_zone_may_have_a_top(self):
        zone = on.KeepOut(upper=[None, None, 1], polygon=ELL)
        scene = on.Scene([[0.5, 0.5, 1.1], [0.5, 2, 3]], sizes=0.4, rules=[zone])
        np.testing.assert_allclose(on.repair(scene).positions[:, 2], [1.2, 3], atol=1e-5)

    def test_a_walkway_may_lead_through_a_hollow(self):
        rules = [on.Within([-1, -1], [5, 5]), on.Reachable([1], [4, 4], 0.6)]
        arguments = {"sizes": [None, [0.5, 0.5]], "outlines": [ELL, None], "rules": rules}
        assert on.repair(on.Scene([[0, 0], [1.25, 1.25]], **arguments)).cost == 0

    def test_shapes_with_more_area_than_their_room_are_refused(self):
        def status(side):
            rules = [on.Within([0, 0], [side, side]), *APART]
            return on.repair(on.Scene([[0, 0], [1, 1]], outlines=[ELL] * 2, rules=rules)).status

        assert (status(3.1), status(4)) in [("infeasible", "feasible"), ("infeasible", "optimal")]

    @pytest.mark.parametrize("size", [0, 1])
    def test_a_large_concave_room_takes_each_body_to_its_nearest_place(self, size):
        angle = np.linspace(0, 2 * np.pi, 700, endpoint=False)
        room = np.c_[np.cos(angle), np.sin(angle)] * (50 + 7 * np.sin(19 * angle))[:, None]
        points = np.random.default_rng(0).uniform(-60, 60, (300, 2))
        result = on.repair(on.Scene(points, radii=size, rules=[on.Within(polygon=room)]))
        free = shapely.Polygon(room).buffer(-size, quad_segs=64)
        moves = np.linalg.norm(result.positions - points, axis=1)
        assert result.feasible
        np.testing.assert_allclose(moves, free.distance(shapely.points(points)), atol=1e-3)


class TestMaxMove:
    @pytest.mark.parametrize("most", [0, 0.25])
    def test_the_others_make_up_for_it(self, most):
        rules = [on.Order(0, 1, gap=2), on.MaxMove(most, objects=0)]
        result = on.repair(on.Scene([[5.0, 1], [5, 1]], rules=rules))
        assert result.status == "optimal"
        np.testing.assert_allclose(result.positions, [[5 - most, 1], [7 - most, 1]], atol=1e-5)

    def test_a_leash_that_is_too_short_is_a_proved_conflict(self):
        rules = [on.Within([0, 0], [1, 1]), on.MaxMove(1)]
        result = on.repair(on.Scene([[1.8, 1.8]], rules=rules))
        assert result.status == "infeasible"
        assert [(item.rule, item.objects) for item in result.conflict] == [(0, ("0",)), (1, ("0",))]

    def test_it_follows_each_state_of_a_projector(self):
        projector = on.Projector([on.Order(0, 1, gap=2), on.MaxMove(0.25, objects=0)], (2, 2))
        x = np.array([[[5.0, 1], [5, 1]], [[-1, 0], [-0.5, 3]]])
        np.testing.assert_allclose(projector(x).positions[:, 0, 0], [4.75, -1.25], atol=1e-6)

    def test_the_conflict_names_what_is_hemmed_in_and_the_rest_is_repaired(self):
        streets = [shapely.LineString([(-50, y), (50, y)]) for y in (0, 14, 60)]
        blocks = [shapely.box(0, 3, 10, 11), shapely.box(0, 16, 10, 26)]
        scene = on.Scene.from_geometries(
            blocks + streets,
            classes=["block"] * 2 + ["street"] * 3,
            locked=np.arange(5) >= 2,
            rules=[*APART, on.Far("block", "street", 5), on.MaxMove(10)],
        )
        result = on.repair(scene)
        named = {(item.rule, item.objects) for item in result.conflict}
        assert named == {(1, ("0", "2")), (1, ("0", "3")), (2, ("0",))}
        assert result.geometries[1].distance(streets[1]) == pytest.approx(5, abs=1e-4)


class TestInAndOut:
    def test_geometries_that_stay_keep_every_bit(self):
        given = [shapely.Point(1e6 + 0.1, 7).buffer(3.3), shapely.Point(0.1, 0.2)]
        given += [shapely.LineString([(0, 5), (1 / 3, 9)]), shapely.box(-1, 6, 2, 7)]
        scene = on.Scene.from_geometries(given, locked=np.arange(4) == 2, rules=[on.NoOverlap(0.5)])
        result = pickle.loads(pickle.dumps(on.repair(scene)))
        assert list(result.geometries[:3]) == list(result.scene.geometries[:3]) == given[:3]
        assert result.geometries[3].distance(given[2]) == pytest.approx(0.5, abs=1e-5)

    def test_boxes_come_out_as_polygons(self):
        found = on.Scene([[1, 2, 3]], sizes=[4, 2, 1], yaw=90).geometries[0]
        assert found.equals(shapely.box(0, 0, 2, 4))

    @pytest.mark.parametrize("seed", range(12))
    def test_a_file_holds_them(self, seed, tmp_path):
        scene = shaped_scene(seed)[0]
        on.write_scenes([scene], path := tmp_path / "scene.json")
        jsonschema.validate(on.scene_to_dict(scene), on.scene_schema())
        (again,) = on.read_scenes(path)
        assert shapely.equals_exact(again.geometries, scene.geometries, 1e-12).all()
        np.testing.assert_allclose(again.sizes, scene.sizes, atol=1e-12)
        amounts = ([violation.amount for violation in on.check(one)] for one in (again, scene))
        np.testing.assert_allclose(*amounts, atol=1e-9)

    def test_the_keys_stay_a_users_own_in_an_answer_of_the_first_version(self):
        entry = {"position": [0, 0], "size": [1, 1], "outline": "red", "parts": ["leg"]}
        result = {"status": "optimal", "cost": 0, "max_violation": 0, "conflict": []}
        scene = on.scene_from_dict({"objects": [entry], "result": result})
        assert scene.outlines is None and on.scene_to_dict(scene)["objects"] == [entry]

    def test_a_picture_leaves_a_hole_empty(self):
        figure = on.repair(on.Scene([[0, 0]], outlines=[RING], names=[" "])).plot()
        figure.canvas.draw()
        pixels = np.asarray(figure.canvas.buffer_rgba())[::-1]
        places = figure.axes[0].transData.transform([[0.5, 0.5], [2, 2]]).astype(int)
        assert [pixels[y, x, 0] == 255 for x, y in places] == [True, False]

    def test_the_explorer_draws_a_hole_and_drags_its_object(self):
        document = pytest.importorskip("bokeh.document").Document()
        from ontonet.explorer.room import RoomView, dragged

        scene = on.Scene(np.zeros((2, 2)), outlines=[RING, None], radii=[0, 0.5], rules=APART)
        bodies = RoomView([scene], document).layout.select_one({"name": "bodies"})
        assert [len(rings) for (rings,) in bodies.data["xs"]] == [2, 1]
        found = dragged(scene, 0, np.array([0.8, 0])).positions
        np.testing.assert_allclose(found, [[0.8, 0], [0.3, 0]], atol=1e-5)

    def test_a_projector_takes_them(self):
        arguments = {"outlines": [ELL, None], "radii": [0, 0.5], "locked": [True, False]}
        projector = pickle.loads(pickle.dumps(on.Projector(APART, (2, 2), **arguments)))
        np.testing.assert_allclose(projector([[0, 0], [1.2, 1.3]]).positions[1], 1.5, atol=1e-6)

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"outlines": [[[0, 0], [1, 1], [1, 0], [0, 1]]]}, "'0'.*Self-intersection"),
            ({"outlines": [[[0, 0], [1, np.nan], [1, 0]]]}, "finite"),
            ({"outlines": [[[0, 0]]]}, "3 corners"),
            ({"outlines": [[[1, 1], [1, 1]]]}, "not valid"),
            ({"outlines": [shapely.Polygon()]}, "1 to 20,000 corners"),
            ({"outlines": ["POLYGON (("]}, "well-known text"),
            ({"outlines": ["GEOMETRYCOLLECTION (" * 100_000]}, "nested"),
            ({"outlines": ELL}, "1 entries"),
            ({"outlines": [ELL], "radii": 1}, "only one of"),
            ({"outlines": [ELL], "dim": 1}, "2 or 3 dimensions"),
            ({"parts": [[]]}, "1 to 1,000 parts"),
            ({"parts": [[box([0, 0], [1, -1])]]}, "part 0.*size"),
            ({"parts": [[{"position": [0, 0], "sizes": [1, 1]}]]}, "did you mean 'size'"),
            ({"rules": [on.MaxMove(-1)]}, "max"),
            ({"rules": [on.Within(polygon="LINESTRING (0 0, 1 1)")]}, "no area"),
        ],
    )
    def test_bad_shapes_are_refused(self, arguments, message):
        with pytest.raises(on.InputError, match=message):
            on.Scene([[0, 0]], **arguments)

    def test_other_words_for_an_outline_are_refused(self):
        with pytest.raises(on.InputError, match="did you mean 'outline'"):
            on.scene_from_dict(json.loads('{"objects": [{"position": [0, 0], "polygon": []}]}'))


@pytest.mark.parametrize("seed", range(30))
def test_pieces_are_convex_and_tile_their_outline(seed):
    """Cells of a grid make collinear corners, and holes that touch."""
    rng = np.random.default_rng(seed)
    cells = [shapely.box(x, y, x + 1, y + 1) for x, y in np.argwhere(rng.random((6, 6)) < 0.7)]
    outline = shapely.union_all(cells) if seed % 2 else random_outline(rng, area=True)
    pieces, kites = (
        np.array([shapely.Polygon(np.c_[np.real(c), np.imag(c)]) for c in found])
        for found in cut(outline)
    )
    assert shapely.area(shapely.convex_hull(pieces)).sum() == pytest.approx(outline.area)
    assert shapely.union_all([*pieces, *kites]).symmetric_difference(outline).area < 1e-9
    # No corner of the grid that lies inside is missed.
    points = np.indices((13, 13)).reshape(2, -1).T / 2
    scene = on.Scene(points, rules=[on.KeepOut(polygon=outline)])
    flagged = [int(violation.objects[0]) for violation in on.check(scene)]
    assert flagged == np.flatnonzero(outline.contains(shapely.points(points))).tolist()


def test_an_outline_that_is_a_box_is_measured_as_one():
    square = [[-1, -0.5], [1, -0.5], [1, 0.5], [-1, 0.5]]
    for seed in range(10):
        rng = np.random.default_rng(seed)
        arguments = {"yaw": rng.uniform(0, 180, 2), "rules": [on.Far(0, 1, 9)]}
        boxes = on.Scene(rng.normal(0, 1, (2, 2)), sizes=[2, 1], **arguments)
        drawn = boxes.replace(outlines=[square] * 2)
        assert on.check(drawn)[0].amount == pytest.approx(on.check(boxes)[0].amount)
        assert ShapedLayout(drawn).shape(0).equals_exact(drawn.geometries[0], 1e-9)


def test_damaged_outlines_are_refused_or_obeyed():
    outcomes = [check_outline(seed) for seed in range(150)]
    assert 20 < outcomes.count("refused") < 100


def test_a_ball_beyond_the_tip_of_a_spike_is_not_in_the_room():
    room = [[0, 0], [4, 0], [4, 1], [2 + 1e-7, 1], [2, 100], [2, 1], [0, 1]]
    scene = on.Scene([[2, 100.6]], radii=0.4, rules=[on.Within(polygon=room)])
    assert on.check(scene) and on.repair(scene).positions[0, 1] != 100.6
