"""A scene in other words than ours is refused, and never read as one that has nothing to repair."""

import json

import pytest

import ontonet as on

POINT = {"position": [0, 0]}
BOX = {"position": [0, 0], "size": [1, 1]}
POINTS = {"objects": [{"position": [0, 0]}] * 2, "rules": [{"rule": "no_overlap"}]}


@pytest.mark.parametrize(
    ("ours", "others"),
    [
        ("size", "dimensions Dimension dims half_extents scale bbox bounding-box width sizeInM"),
        ("size", "size_cm dimensions_3d size3D boxSize length_x"),
        ("radius", "diameter r radius_m"),
        ("yaw", "rotation Orientation angle angle_deg rot_z rotationDegrees yaw_rad heading"),
        ("locked", "fixed is_fixed isStatic pinned movable lock locked_axes"),
        ("position", "center location pos x xyz translation"),
    ],
)
def test_another_word_on_an_object(ours, others):
    for other in others.split():
        with pytest.raises(on.InputError, match=f"'{other}'; did you mean '{ours}'"):
            on.scene_from_dict({"objects": [{other: 1} | ({} if ours == "position" else POINT)]})


@pytest.mark.parametrize(
    ("ours", "other"),
    [("rules", "relations"), ("rules", "Constraints"), ("rules", "spatial_relationships"),
     ("objects", "furniture"), ("locked", "fixed")],
)  # fmt: skip
def test_another_word_on_a_scene(ours, other):
    with pytest.raises(on.InputError, match=f"did you mean '{ours}'"):
        on.scene_from_dict({other: []} | ({} if ours == "objects" else {"objects": []}))


@pytest.mark.parametrize(
    "entry",
    [
        BOX | {"height": 3, "scale": 2, "diameter": 1, "colour": "red", "id": "a", "mass": 9},
        BOX | {"rotation": "weekly", "yaw": None, "fixed": "in May", "locked": False},
        POINT | {"radius": 1, "height": 2, "type": "bin", "label": "", "meta": {"angle": 1}},
    ],
)
def test_keys_that_stand_for_no_missing_one_are_kept(entry):
    document = {"objects": [entry], "dimensions": [4, 3], "notes": ""}
    assert on.scene_to_dict(on.scene_from_dict(document)) == document


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"objects": [POINT | {"size": [0, 0]}] * 2},
        {"objects": [POINT | {"shape": {"size": [1, 1]}}] * 2},
        {"rules": [{"rule": "any_of", "rules": [{"rule": "no_overlap", "gap": 0}]}]},
        {"objects": [POINT, POINT, BOX], "rules": [{"rule": "no_overlap", "objects": [0, 1]}]},
    ],
)
def test_no_overlap_among_points_is_refused(changes):
    with pytest.raises(on.InputError, match=r"rule 0.*none of the objects has a size"):
        on.scene_from_dict(POINTS | changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"objects": [POINT]},
        {"objects": [POINT, POINT, BOX]},
        {"objects": [POINT | {"radius": 0}] * 2},
        {"rules": [{"rule": "no_overlap", "gap": 1}]},
    ],
)
def test_no_overlap_that_means_something(changes):
    assert on.repair(on.scene_from_dict(POINTS | changes)).feasible


def test_points_that_python_wrote_read_back(tmp_path):
    on.write_scenes(on.Scene([[0, 0], [0, 0]], rules=[on.NoOverlap()]), tmp_path / "a.json")
    assert on.check(on.read_scenes(tmp_path / "a.json")[0]) == []


def test_an_answer_of_the_first_release_opens():
    result = {"status": "optimal", "cost": 0.0, "max_violation": 0.0, "conflict": []}
    document = POINTS | {"objects": [POINT | {"rotation": 1}] * 2, "result": result}
    assert len(on.scene_from_dict(document)) == 2


@pytest.mark.parametrize("first", ['"a"', '"a:b"', '"\\u003a"'])
@pytest.mark.parametrize("second", ['"a"', '"a:b"', '"\\u003A"'])
def test_a_repeated_key_is_found_whatever_its_colons(tmp_path, first, second):
    (tmp_path / "a.json").write_text(f'{{"id": {first}, "id": {second}, "objects": []}}')
    with pytest.raises(on.InputError, match="'id' appears twice"):
        on.read_scenes(tmp_path / "a.json")


def test_the_quick_parser_reads_what_json_does(tmp_path):
    text = '{"objects": [], "x": [1e-320, 0.1, -0.0, 1E2, 99999999999999999999999, "\\u00e9\\/"]}'
    (tmp_path / "a.json").write_text(text)
    assert repr(on.scene_to_dict(on.read_scenes(tmp_path / "a.json")[0])) == repr(json.loads(text))


def test_rules_on_an_object_are_not_passed_over():
    document = {"objects": [BOX | {"constraints": ["near the desk"]}]}
    with pytest.raises(on.InputError, match="'constraints', but rules belong in the scene's"):
        on.scene_from_dict(document)
    assert not on.scene_from_dict(document | {"rules": None}).rules
