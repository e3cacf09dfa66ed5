"""`repair` and `check` answer lines as they come, and a bad line spoils no other."""

import json
import os
import select
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner

from ontonet.cli import main
from ontonet.scenes import streams

COMMAND = [sys.executable, "-m", "ontonet"]
ANSWERING = [["repair"], ["check", "--json"]]


def room(number, kind="café", **options):
    objects = [{"class": kind, "position": [x, 0], "size": [1, 1]} for x in (0, 0.1)]
    document = {"id": number, "objects": objects, "rules": [{"rule": "no_overlap"}]}
    return json.dumps(document, ensure_ascii=False, **options)


def run(*arguments, text=None):
    return CliRunner().invoke(main, arguments, input=text, catch_exceptions=False)


def answered(done):
    return [json.loads(line)["id"] for line in done.stdout.splitlines()]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", ANSWERING)
def test_each_line_is_answered_before_the_next_is_sent(command):
    with subprocess.Popen([*COMMAND, *command], stdin=-1, stdout=-1, bufsize=0) as job:
        for number in range(3):
            job.stdin.write(f"{room(number)}\n".encode())
            assert select.select([job.stdout], [], [], 60)[0]
            assert json.loads(job.stdout.readline())["id"] == number
        job.stdin.close()


@pytest.mark.parametrize("command", ANSWERING)
@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(
    "bad",
    [room(9)[:30], room(9)[:-1], room(9)[9:], "{", "[INFO] loading", "null", "{}", "// note",
     room(9).replace("size", "extent"), room("X").replace("X", "\\ud800"), "\udc81\udc8d",
     '{"a": ' * 2000],
    ids=lambda text: ascii(text[:12]),
)  # fmt: skip
def test_a_bad_line_is_named_and_the_others_are_answered(command, place, bad):
    lines = list(map(room, range(3)))
    lines.insert(place, bad)
    done = run(*command, text="\n".join(lines).encode(errors="surrogateescape"))
    assert (done.exit_code, answered(done)) == (2, [0, 1, 2])
    assert done.stderr.count("Error") == 1
    assert f"line {place + 1}" in done.stderr or "not UTF-8" in done.stderr


@pytest.mark.parametrize("size", [5, 64, 2**22])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        f"\r\n{room(0)}\r\n\r\n{room(1)}\r\n {room(2)}",
        f"{room(0)}\r{room(1)}\r{room(2)}\r",
        f"[\n{room(0)},\n{room(1)},\n{room(2)}\n]",
        f"{room(0)}\n{room(1, indent=2)}\n{room(2, indent=2)}",
        f"{room(0, indent=0)}\n{room(1, indent=2)}\n{room(2, indent=2)}",
        f"Here they are:\n```jsonl\n{room(0)}\n{room(1)}\n```\nAnd:\n```\n{room(2)}\n```",
    ],
    ids=["lines", "returns", "list", "mixed", "indented", "fenced"],
)
def test_any_layout_in_pieces_of_any_size(monkeypatch, size, encoding, text):
    monkeypatch.setattr(streams, "BATCH_BYTES", size)
    done = run("repair", text=text.encode(encoding))
    assert (done.exit_code, answered(done), done.stdout.count("café")) == (0, [0, 1, 2], 6)


def test_line_numbers_count_blank_and_continued_lines():
    text = f"{room(0)}\n\n{room(1, indent=1)}\n\n"
    done = run("repair", text=f"{text}{room(9)[:40]}\n{room(9)[:50]}\n\n{room(2)}\n")
    first = text.count("\n") + 1
    assert answered(done) == [0, 1, 2]
    assert f"line {first}," in done.stderr and f"line {first + 1}," in done.stderr


def test_bad_input_makes_a_new_file_but_replaces_none():
    assert run("repair", "-o", "out.json", text="nothing").exit_code == 2 and not os.listdir()
    for first in 0, 5:
        done = run("repair", "-o", "out.json", text=f"{room(first)}\n?\n{room(first + 1)}")
        assert done.exit_code == 2 and os.listdir() == ["out.json"]
        assert [scene["id"] for scene in json.loads(Path("out.json").read_bytes())] == [0, 1]
    assert "out.json is left as it was" in done.stderr


@pytest.mark.parametrize(
    "options",
    ["--rules book.svg -o book.svg", "--rules book.svg --plot book.svg", "-o a.png --plot a.png",
     "--ontology tree.txt -o tree.txt", "-o tree.txt", "--plot in.svg", "-o kept"],
)  # fmt: skip
def test_no_other_input_is_written_over(options):
    files = {
        "in.svg": json.dumps({"objects": [], "ontology": "tree.txt"}),
        "book.svg": "[]",
        "tree.txt": "seat chair",
        "kept": "",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    os.chmod("kept", 0o444)
    done = run("repair", "in.svg", *options.split())
    assert done.exit_code == 2 and ("is also the" in done.stderr or "read-only" in done.stderr)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_a_file_is_repaired_in_place_but_not_appended_to():
    Path("a.jsonl").write_text(f"{room(0)}\n")
    with open("a.jsonl", "a") as file:
        assert subprocess.run([*COMMAND, "repair", "a.jsonl"], stdout=file).returncode == 2
    assert run("repair", "a.jsonl", "-o", "a.jsonl").exit_code == 0
    assert run("check", "a.jsonl").stdout == "1 of 1 scenes obey their rules\n"


@pytest.mark.parametrize(("word", "status"), [("lamp", 0), ("Lamp", 0), ("lamb", 2)])
def test_a_shared_rule_may_name_a_class_that_comes_later(word, status):
    Path("book.json").write_text(json.dumps({"rule": "within", "lower": [5, 5], "objects": word}))
    done = run("repair", "--rules", "book.json", text=f"{room(0)}\n{room(1, 'lamp')}")
    assert done.exit_code == status
    if status:
        assert "'lamb'; did you mean 'lamp'" in done.stderr
    else:
        costs = [json.loads(line)["result"]["cost"] for line in done.stdout.splitlines()]
        assert costs[0] < 1 < costs[1] and run("check", text=done.stdout).exit_code == 0


def test_memory_does_not_grow_with_the_input(monkeypatch):
    monkeypatch.setattr(streams, "BATCH_BYTES", 2000)
    peaks = []
    for count in 200, 200, 1500:  # the first run imports
        Path("in.jsonl").write_text("\n".join(map(room, range(count))))
        tracemalloc.start()
        assert run("repair", "in.jsonl", "-q", "-o", "out.json").exit_code == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_effort_scales_the_search():
    objects = [{"position": [k % 3 / 5, k**2 % 7 / 9], "size": [1, 1]} for k in range(6)]
    text = json.dumps({"objects": objects, "rules": [{"rule": "no_overlap"}]})
    hasty, patient = (
        json.loads(run("repair", "--effort", effort, text=text).stdout)["result"]
        for effort in ("1e-4", "100")
    )
    assert (hasty["status"], patient["status"]) == ("feasible", "optimal")
    assert hasty["lower_bound"] < patient["lower_bound"] == pytest.approx(patient["cost"], 1e-5)
    refused = run("repair", "--effort", "0", text=text)
    assert (refused.exit_code, "effort" in refused.stderr) == (2, True)
