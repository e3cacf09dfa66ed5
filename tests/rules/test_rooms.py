"""Floors, overhangs, frames, and the choice of an object's room."""

import numpy as np
import pytest
from checker import Layout, worst

import ontonet as on


def placed(rules, positions, **arguments):
    result = on.repair(on.Scene(positions, rules=rules, **arguments))
    assert result.feasible
    assert worst(result) <= 1e-6
    return result.positions


@pytest.mark.parametrize("inner_first", [False, True])
def test_walls_are_those_of_the_innermost_room(inner_first):
    rooms = [
        on.Within([0, 0], [9, 9]),
        on.Within(polygon=[[2, 2], [5, 2], [5, 6], [2, 6]], objects=0),
    ]
    rules = [
        *rooms[:: -1 if inner_first else 1],
        on.AgainstWall(0, "left"),
        on.AgainstWall(1, "left"),
    ]
    assert placed(rules, [[4, 4], [4, 7]], radii=0.5)[:, 0] == pytest.approx([2.5, 0.5])


def test_the_floor_is_the_bottom_of_the_innermost_room_that_has_one():
    rules = [
        on.Within([0, 0, -1], [9, 9, 5], objects=[0, 1, 2]),
        on.Within([0, 0, 0.5], [4, 4, 5], objects=1),
        on.Within([0, 0], [3, 3], objects=2),
        on.On([0, 1, 2, 3], "floor"),
    ]
    sizes, radii = [[1, 1, 2], [1, 1, 1], None, None], [0, 0, 0.25, 0]
    heights = placed(rules, np.full((4, 3), 2), sizes=sizes, radii=radii)[:, 2]
    assert heights == pytest.approx([0, 1, -0.75, 0])


@pytest.mark.parametrize("word", ["names", "classes"])
def test_an_object_called_floor_wins(word):
    scene = on.Scene(
        [[0, 0, 9], [0, 0, 3]], sizes=[[1, 1, 1], [5, 5, 1]], locked=[False, True],
        rules=[on.On(0, "floor")], **{word: ["box", "floor"]},
    )  # fmt: skip
    assert on.repair(scene).positions[0, 2] == pytest.approx(4)


@pytest.mark.parametrize(
    ("rule", "place"),
    [
        (on.On(0, 1), [0, 0.75, 0.75]),
        (on.On(0, 1, overhang=0.2), [0, 0.95, 0.75]),
        (on.Over(0, 1), [0, 0.75, 2]),
        (on.Over(0, 1, gap=2, overhang=1), [0, 1.75, 2.75]),
    ],
)
def test_on_and_over_a_turned_table(rule, place):
    table = {"sizes": [[0.5] * 3, [2, 1, 1]], "yaw": [0, 90], "locked": [False, True]}
    assert placed([rule], [[0, 3, 2], [0, 0, 0]], **table)[0] == pytest.approx(place)


@pytest.mark.parametrize("turn", ["fixed", "quarter", "free"])
def test_centring_follows_the_target(turn):
    rules = [on.Aligned(0, 1, axis="x", frame="target"), on.InFrontOf(0, 1, frame="target")]
    scene = on.Scene(
        [[-1, 3], [0, 0]], sizes=[2, 1], yaw=[0, 45], turn=["fixed", turn], rules=rules
    )
    result = on.repair(scene)
    line = (result.positions[0] - result.positions[1]) @ [1, 1j]
    assert np.degrees(np.angle(line)) == pytest.approx(result.yaw[1] + 90, abs=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_claims_hold_against_a_planted_stack(seed):
    rng = np.random.default_rng(seed)
    sizes, yaw = rng.uniform(0.3, 1.5, (4, 3)), rng.uniform(-180, 180, 4)
    x = rng.normal(0, 0.5, (4, 3))
    x[0, 2], x[1, 2] = sizes[0, 2] / 2, sizes[0, 2] + sizes[1, 2] / 2
    x[2, 2] = 3
    layout = Layout(on.Scene(x, sizes=sizes, yaw=yaw))
    layout.x[3] = x[0] + layout.axes(0)[1] * 3
    rules = [
        on.On(0, "floor"),
        on.On(1, 0, overhang=layout.violation(on.On(1, 0))),
        on.Over(2, 0, gap=0.5, overhang=layout.violation(on.Over(2, 0))),
        on.Aligned(3, 0, axis="x", frame="target"),
    ]
    scene = layout.scene.replace(positions=layout.x + rng.normal(0, 0.5, (4, 3)), rules=rules)
    result, planted = on.repair(scene), Layout(scene, layout.x)
    assert planted.worst() <= 1e-12
    assert result.status == "optimal"
    assert worst(result) <= 1e-6
    assert result.cost <= planted.cost()


def test_a_negative_overhang_is_refused():
    with pytest.raises(on.InputError, match=r"rule 0 \(on\): overhang must be"):
        on.Scene(np.eye(3), sizes=1, rules=[on.On(0, 1, overhang=-1)])
