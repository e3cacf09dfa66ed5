"""Scene files, the schema, the command line and pictures."""

import json
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
import scipy.sparse
from click.testing import CliRunner
from generate import furnished_room, small_scene

import ontonet as on
from ontonet.cli import main

STUDY = {
    "id": "study",
    "locked": ["z"],
    "author": {"née": 1},
    "objects": [
        {
            "name": "desk",
            "class": "table",
            "position": [1, 1, 0.4],
            "size": [1.6, 0.8, 0.8],
            "yaw": 90,
            "height": 3,
        },
        {"name": "bin", "position": [1.2, 1, 0.2], "radius": 0.2, "weight": 0.1},
        {"name": "rug", "position": [3, 2, 0], "size": [1, 1, 0], "locked": True},
    ],
    "rules": [
        {"rule": "within", "lower": [0, 0, None], "upper": [4, 3, None]},
        {"rule": "no_overlap"},
    ],
}
IMPOSSIBLE = {**STUDY, "id": "cupboard", "rules": [{"rule": "within", "upper": [1, 1, 1]}]}
TEXT = json.dumps(STUDY)


def run(*arguments, text=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=text, catch_exceptions=False)


def test_repair_keeps_what_it_does_not_know(tmp_path):
    (tmp_path / "in.json").write_text(TEXT)
    done = run("repair", tmp_path / "in.json", "-o", tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_bytes())
    assert (done.exit_code, done.stdout) == (0, "")
    assert "2 of 3 objects moved" in done.stderr
    assert written["objects"][1]["position"] == pytest.approx([1.2 + 0.4 / 1.1, 1, 0.2])
    expected = on.repair(on.scene_from_dict(STUDY))
    assert written.pop("result") == {
        "status": "feasible",
        "cost": pytest.approx(0.16 / 11),
        "lower_bound": pytest.approx(expected.lower_bound),
        "max_violation": pytest.approx(0, abs=1e-6),
        "methods": list(expected.methods),
        "conflict": [],
    }
    for entry, original in zip(written["objects"][:2], STUDY["objects"], strict=False):
        entry["position"] = original["position"]
    assert json.dumps(written) == TEXT
    assert run("check", tmp_path / "out.json").exit_code == 0


def test_one_impossible_scene_does_not_stop_the_rest():
    done = run("repair", text="\n".join(map(json.dumps, [IMPOSSIBLE, STUDY])))
    first, second = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert (done.exit_code, first["status"], second["status"]) == (1, "infeasible", "feasible")
    assert first["conflict"] == [{"rule": 0, "objects": ["rug"]}]
    assert "cupboard is infeasible" in done.stderr


def test_check_lists_violations():
    done = run("check", "-", text=TEXT)
    assert done.exit_code == 1
    assert "rule 1 (no_overlap) on 'desk', 'bin': off by 0.4" in done.stdout
    (violation,) = json.loads(run("check", "--json", text=TEXT).stdout)["violations"]
    assert violation == {
        "rule": 1,
        "objects": ["desk", "bin"],
        "amount": pytest.approx(0.4),
        "soft": False,
    }


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        json.dumps(STUDY, indent=2).replace("\n", "\r\n").encode(),
        f"\n\n  {TEXT}\n\n".encode(),
        f"[{TEXT}]".encode(),
        TEXT.replace('"size"', '"Size"')
        .replace("no_overlap", "NO_OVERLAP")
        .replace('"rules"', '"Rules"')
        .replace('"z"', '"Z"')
        .encode(),
        TEXT.replace("90", '"90"').encode(),
    ],
)
def test_a_file_as_people_save_it(data):
    expected = on.repair(on.scene_from_dict(STUDY)).positions.tolist()
    assert [
        entry["position"] for entry in json.loads(run("repair", text=data).stdout)["objects"]
    ] == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"no_overlap"',
            '"no_overlap", "gaps": 1',
            "line 2: rule 1 (no_overlap): unknown key 'gaps'; did you mean 'gap'",
        ),
        ('"no_overlap"', '"left_of", "a": "bin"', "rule 1 (left_of): needs the key 'b'"),
        (
            '"no_overlap"',
            '"no_overlap", "gap": "wide"',
            "rule 1 (no_overlap): gap: Expected `float`",
        ),
        ('"radius"', '"raduis"', "object 'bin': unknown key 'raduis'; did you mean 'radius'"),
        ('"rules"', '"rule"', "did you mean 'rules'"),
        ("[1.2, 1, 0.2]", "[1.2, NaN, 0.2]", "object 'bin' needs a finite position"),
        ("[1.2, 1, 0.2]", "[1.2, 1]", "object 'bin' has a position of 2 numbers"),
        (
            "[1.2, 1, 0.2]",
            "[1.2, true, 1]",
            "object 'bin': Expected `float`, got `bool` in position[1]",
        ),
        ("[1.2, 1, 0.2]", "[1.2, 1,", "line 2, column"),
        ('"z"', "[" * 100_000, "line 2: nested too deeply"),
        (
            '{"rule": "no_overlap"}',
            '{"rule": "any_of", "rules": [' * 40 + "]}" * 40,
            "nested at most 32",
        ),
        ('"yaw": 90', '"yaw": 90, "yaw": 0', "'yaw' appears twice"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_names_the_place_and_leaves_the_output(tmp_path, old, new, message):
    (tmp_path / "in.jsonl").write_text(f"{TEXT}\n{TEXT.replace(old, new)}")
    (tmp_path / "out.jsonl").write_text("earlier")
    done = run("repair", tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl")
    assert done.exit_code == 2
    assert "in.jsonl" in done.stderr
    assert message in done.stderr
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.json"],
        ["-o", "missing/out.json"],
        ["--plot", "a.txt"],
        ["--tolerance", "-1"],
        ["--threads", "0"],
        ["--tolerence", "1"],
    ],
)
def test_bad_arguments_exit_with_2(arguments):
    assert run("repair", *arguments, text=TEXT).exit_code == 2


def state_scene():
    matrix = scipy.sparse.csr_array(np.eye(2, 64, 7))
    rules = [
        on.Linear(matrix, [0, None], 0.1),
        on.Exclusive("intent"),
        on.NormBound(range(3, 9), weight=2),
    ]
    locked = np.arange(128).reshape(2, 64) == 30
    return on.Scene.from_states(
        np.random.default_rng(0).normal(size=(2, 64)), radii=1, locked=locked, rules=rules
    )


def test_written_scenes_match_the_schema_and_read_back(tmp_path):
    scenes = [
        state_scene(),
        *(furnished_room(k)[0] for k in range(4)),
        *(small_scene(k)[0] for k in range(30)),
    ]
    results = on.repair_many(scenes)
    on.write_scenes(scenes, tmp_path / "scenes.json")
    for before, after in zip(
        results, on.repair_many(on.read_scenes(tmp_path / "scenes.json")), strict=True
    ):
        assert np.array_equal(before.positions, after.positions)
    schema = json.loads(run("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    for result in results[:8]:
        jsonschema.validate(json.loads(json.dumps(on.scene_to_dict(result))), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"objects": [], "rules": [{"rule": "leftof", "a": 0, "b": 1}]}, schema)


def test_the_strict_schema_describes_a_readable_scene():
    entry = dict.fromkeys(["name", "class", "size", "radius", "yaw", "weight", "locked", "turn"])
    entry |= {"outline": None, "parts": None}
    schema = on.scene_schema(strict=True)
    document = dict.fromkeys(schema["required"]) | {
        "objects": [{"position": [0, 0], **entry}] * 2,
        "rules": [
            {
                "rule": "left_of",
                "a": 0,
                "b": 1,
                "gap": 2,
                **dict.fromkeys(["frame", "weight", "priority"]),
            }
        ],
    }
    jsonschema.validate(document, schema)
    assert on.repair(on.scene_from_dict(document)).cost == 2


def test_a_picture_shows_names_as_text(tmp_path):
    names = ["$x^$", "<b>&"]
    scene = on.Scene(
        [[0, 0], [0.5, 0]], sizes=1, names=names, id="$a_$", locked=True, rules=[on.NoOverlap()]
    )
    before, after = on.repair(scene).plot(tmp_path / "a.svg").axes
    assert [text.get_text() for text in before.texts] == names
    assert "no_overlap" in after.get_xlabel()
    assert "<b>" not in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    "documents", [[STUDY], [IMPOSSIBLE, {"objects": []}, {"objects": [{"position": [1]}]}]]
)
def test_the_command_draws(tmp_path, documents):
    run("repair", "--plot", tmp_path / "a.png", text=json.dumps(documents))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_repair_imports_nothing_heavy():
    heavy = {"matplotlib", "scipy", "sklearn", "cma", "tqdm"}
    program = f"import sys, ontonet.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
