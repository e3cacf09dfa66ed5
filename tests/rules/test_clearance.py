"""Strips beside objects, against the ones that Shapely makes."""

import numpy as np
import pytest
import shapely
from checker import Layout, worst
from claims import check_clearances

import ontonet as on

ROOM = on.Within([0, 0], [4, 4])
NOTCHED = on.Within(polygon=[[0, 0], [4, 0], [4, 2], [2, 2], [2, 4], [0, 4]])


def wardrobe_and_chair(*rules, at=(2, 1.2), **arguments):
    shapes = {"sizes": [[2, 1], [0.5, 0.5]], "names": ["wardrobe", "chair"]}
    return on.Scene([[2, 0.5], at], rules=rules, **shapes | arguments)


@pytest.mark.parametrize("yaw", [0, 90, 30])
@pytest.mark.parametrize(
    ("face", "way"), [("front", 1j), ("back", -1j), ("left", -1), ("right", 1)]
)
def test_what_stands_in_a_strip_leaves_by_the_least_move(face, way, yaw):
    way *= np.exp(1j * np.radians(yaw))
    way = np.array([way.real, way.imag])
    rule = on.Clearance(0, **{face: 1})
    scene = on.Scene([[0, 0], 2.1 * way], sizes=[[2, 2], [0.5, 0.5]], yaw=yaw, rules=[rule])
    (found,) = on.check(scene)
    assert (set(found.objects), found.amount) == ({"0", "1"}, pytest.approx(0.15))
    result = on.repair(scene)
    assert result.status == "optimal"
    assert result.positions == pytest.approx(np.outer([-0.075, 2.175], way), abs=1e-6)


@pytest.mark.parametrize(
    "body",
    [{"sizes": [[2, 1], [1, 1]], "yaw": [0, 45]}, {"sizes": [[2, 1], None], "radii": [0, 0.6]}],
)
def test_what_only_passes_a_corner_stays(body):
    assert not on.check(wardrobe_and_chair(on.Clearance(0, front=1), at=(3.45, 2.45), **body))
    assert on.check(wardrobe_and_chair(on.Clearance(0, front=1), at=(3.3, 2.3), **body))


def test_a_strip_lies_in_the_room():
    def repaired(room, at, **arguments):
        rules = [room, on.Clearance(0, front=1)]
        return on.repair(on.Scene([at], sizes=1, rules=rules, **arguments))

    assert repaired(ROOM, [2, 3]).positions[0] == pytest.approx([2, 2.5])
    assert repaired(NOTCHED, [3.4, 1.5]).positions[0] == pytest.approx([3.4, 0.5], abs=1e-5)
    turned = repaired(ROOM, [2, 3.5], turn="quarter", locked=["x", "y"])
    assert (turned.status, abs(turned.yaw[0])) == ("optimal", 90)
    assert repaired(on.Within([0, 0], [4, 1.9]), [2, 1]).status == "infeasible"


def test_it_turns_with_an_object_that_goes_to_a_wall():
    rules = ROOM, on.NoOverlap(), on.AgainstWall(0, "right"), on.Clearance(0, front=1.5)
    result = on.repair(wardrobe_and_chair(*rules, locked=[False, True]))
    assert result.feasible
    assert worst(result) <= 1e-6
    assert result.positions[0] == pytest.approx([3.5, 2.45], abs=1e-5)


def test_lamps_above_ignored_rugs_and_containers_are_not_in_the_way():
    positions = [[0, 0, 1], [0, 1, 2.5], [0, 1, 0.01], [0, 0, 1]]
    sizes, names = [[2, 1, 2], [1, 1, 1], [3, 3, 0.02], [9, 9, 9]], ["a", "lamp", "rug", "hall"]

    def in_the_way(*rules):
        found = on.check(on.Scene(positions, sizes=sizes, names=names, rules=rules))
        return {name for one in found for name in one.objects} - {"a"}

    assert in_the_way(on.Clearance("a", front=1)) == {"rug", "hall"}
    assert not in_the_way(on.Clearance("a", front=1, ignore="rug"), on.Inside("a", "hall"))


def test_the_strip_of_a_shape_starts_at_its_bounds():
    outlines = [shapely.Polygon([(1, 1), (3, 1), (1, 2)]), None]
    scene = on.Scene(
        [[0, 0], [2, 2.9]], outlines=outlines, locked=[True, False],
        rules=[on.Clearance(0, front=1)],
    )  # fmt: skip
    assert on.repair(scene).positions[1] == pytest.approx([2, 3], abs=1e-5)


def test_it_may_be_soft_an_option_or_dropped():
    front = {"a": 0, "front": 1}
    held = {"at": (2, 2), "locked": [True, False]}
    soft = on.repair(wardrobe_and_chair(on.Clearance(**front, weight=1), **held))
    assert soft.positions[1] == pytest.approx([2, 2.125], abs=1e-5)
    either = on.AnyOf(on.Clearance(**front), on.Clearance(0, left=0.5))
    assert on.repair(wardrobe_and_chair(ROOM, either, **held)).cost == 0
    result = on.repair(wardrobe_and_chair(on.Clearance(**front, priority=1), locked=True))
    assert (result.status, result.dropped) == ("optimal", [0])


def test_a_large_scene():
    grid = np.indices((8, 8)).reshape(2, -1).T * [1.5, 2.0]
    rules = [on.Within([-1, -1], [12, 16]), on.NoOverlap(), on.Clearance(range(64), front=0.8)]
    start = grid + np.random.default_rng(0).normal(0, 0.2, grid.shape)
    result = on.repair(on.Scene(start, sizes=1, rules=rules))
    assert result.feasible
    assert worst(result) <= 1e-5
    assert result.cost <= Layout(result.original, grid).cost()


def test_claims_hold_against_planted_layouts():
    statuses = [check_clearances(seed).status for seed in range(45)]
    assert statuses.count("unknown") <= 1
    assert statuses.count("optimal") >= 15


def test_files_projectors_and_pictures():
    scene = wardrobe_and_chair(ROOM, on.Clearance("wardrobe", front=1, left=0.5))
    result = on.repair(on.scene_from_dict(on.scene_to_dict(scene)))
    projector = on.Projector(scene.rules, (2, 2), sizes=scene.sizes, names=scene.names)
    assert projector(scene.positions).positions == pytest.approx(result.positions, abs=1e-5)
    (strips,) = [one for one in result.plot().axes[1].collections if one.get_label() == "strips"]
    drawn = [shapely.Polygon(path.vertices) for path in strips.get_paths()]
    expected = Layout(result.scene).strips(scene.rules[1], 0)
    assert shapely.hausdorff_distance(drawn, expected).max() < 1e-9
    with pytest.raises(on.InputError, match="extents are a parameter"):
        on.Projector(scene.rules, (2, 2), sizes=on.Parameter("sizes"), names=scene.names)


@pytest.mark.parametrize(
    ("rules", "count", "message"),
    [
        ([on.Clearance(0, front=-1)], 2, "front must be"),
        ([on.Clearance(0, left=np.inf)], 2, "left must be"),
        ([on.Clearance(0, back="far")], 2, "back must be"),
        ([on.Clearance(1, right=1)], 2, "'1' has no right face"),
        ([on.Clearance(0, front=1, ignore="rug")], 2, "rug"),
        ([on.Clearance(0, front=1)] * 256, 2, "at most 255 strips"),
        ([on.Clearance(range(1001), front=1)], 1001, "more than 1,000,000 pairs"),
    ],
)
def test_bad_rules_are_refused(rules, count, message):
    with pytest.raises(on.InputError, match=rf"\(clearance\): .*{message}"):
        on.Scene(np.zeros((count, 2)), radii=1.0 * (np.arange(count) != 1), rules=rules)
