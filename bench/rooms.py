"""Real rooms against SLSQP and SCIP, and generated rooms against Adam."""

import csv
import json
import math
import subprocess
import sys

from common import DATA, OUTPUT, duration, heading, quick, table, timed, verdict

import numpy as np
from checker import worst
from generate import furnished_room
from peers.rooms import Room, scip, slsqp

import ontonet as on


def from_arrays(scene):
    """What a user waits for: making the rules and the scene, the repair, and its positions."""
    positions, sizes, yaw, within = scene.positions, scene.sizes, scene.yaw, scene.rules[0]

    def work():
        rules = [on.Within(within.lower, within.upper), on.NoOverlap()]
        made = on.Scene(positions, sizes=sizes, yaw=yaw, locked="z", rules=rules)
        return on.repair(made, threads=1).positions

    return min(timed(work, most=1)[1] for _ in range(3))


def real_rooms():
    heading("Rooms")
    print()
    scenes = on.read_scenes(DATA / "rooms.jsonl")
    with (DATA / "rooms-optimum.csv").open() as file:
        known = {row["id"]: row for row in csv.DictReader(file)}
    results, seconds = zip(
        *(timed(lambda s=s: on.repair(s, threads=1), most=1) for s in scenes), strict=True
    )
    right = {"optimal": 0, "infeasible": 0}
    for result, took in zip(results, seconds, strict=True):
        answer = known[result.original.id]
        assert not result.feasible or worst(result) <= 1e-5
        if answer["status"] == "open":
            print(
                f"- {result.original.id}, whose answer is open: {result.status} in {duration(took)}"
            )
        elif answer["status"] == result.status:
            right[result.status] += math.isclose(
                result.cost, float(answer["cost"] or result.cost), rel_tol=1e-6, abs_tol=1e-5
            )
    print("- Known answers matched: {optimal} optimal and {infeasible} infeasible".format(**right))
    failures = [result for result in results if result.status == "infeasible"][
        : 3 if quick() else None
    ]
    confirmed = sum(scip(conflict_alone(result))[0] == np.inf for result in failures)
    print(f"- Conflicts that SCIP confirms are impossible alone: {confirmed} of {len(failures)}")

    moved = [
        k for k, result in enumerate(results) if result.status == "optimal" and result.cost > 0
    ]
    moved = moved[:: 40 if quick() else 1]
    rooms, costs = [Room(scenes[k]) for k in moved], np.array([results[k].cost for k in moved])
    solving = np.median([seconds[k] for k in moved])
    ours = np.median([from_arrays(scenes[k]) for k in moved])
    row = table("Real rooms that need repair", "Median", "Legal", "Nearest", "Ratio", "Target")
    row("ontonet, from arrays to positions", duration(ours), len(moved), len(moved), "", "")
    row("of which `repair`", duration(solving), "", "", "", "")
    moves, times = zip(
        *(min((slsqp(room) for _ in range(3)), key=lambda run: run[1]) for room in rooms),
        strict=True,
    )
    found = np.array([np.inf if move is None else move @ move for move in moves])
    ratio = np.median(times) / ours
    row(
        "SLSQP",
        duration(np.median(times)),
        np.isfinite(found).sum(),
        (found <= costs * 1.001).sum(),
        f"{ratio:.1f}×",
        f"4×: {verdict(ratio >= 4)}",
    )
    found, times = np.array([scip(room) for room in rooms]).T
    assert not (found < costs * 0.999 - 1e-3).any()
    ratio = np.median(times) / ours
    row(
        "SCIP",
        duration(np.median(times)),
        np.isfinite(found).sum(),
        (found <= costs * 1.001).sum(),
        f"{ratio:,.0f}×",
        "",
    )

    lines = (DATA / "rooms.jsonl").read_text().splitlines()
    settled = [line for line in lines if known[json.loads(line)["id"]]["status"] != "open"]
    reading = np.median(
        [
            timed(lambda line=line: on.scene_from_dict(json.loads(line)), most=1)[1]
            for line in settled
        ]
    )
    print(f"\n- From a line of JSON to a Scene: {duration(reading)}")
    OUTPUT.mkdir(exist_ok=True)
    command = [
        sys.executable,
        "-m",
        "ontonet",
        "repair",
        "--threads",
        "1",
        "-o",
        OUTPUT / "rooms.jsonl",
    ]
    _, took = timed(
        lambda: subprocess.run(command, input="\n".join(settled).encode(), capture_output=True), 1
    )
    print(
        f"- The command on {len(settled)} rooms: {duration(took)} (under 1 s: {verdict(took < 1)})"
    )


def conflict_alone(result):
    indices = [
        [result.original.names.index(name) for name in item.objects] for item in result.conflict
    ]
    return Room(
        result.original, [k for k in indices if len(k) == 2], [k[0] for k in indices if len(k) == 1]
    )


def generated_rooms():
    from peers.adam import adam

    scenes = [furnished_room(seed)[0] for seed in range(10_000, 10_002 if quick() else 10_200)]
    results, ours = zip(
        *(timed(lambda s=s: on.repair(s, threads=1), most=1) for s in scenes), strict=True
    )
    legal = np.mean([result.feasible and worst(result) <= 2e-6 for result in results])
    near_enough, theirs = zip(*map(adam, scenes), strict=True)
    row = table(f"{len(scenes)} generated rooms", "Mean", "Legal", "Ratio", "Target")
    row(
        "ontonet, to 1e-6",
        duration(np.mean(ours)),
        f"{legal:.1%}",
        "",
        f"99%: {verdict(legal >= 0.99)}",
    )
    ratio = np.mean(theirs) / np.mean(ours)
    row(
        "Adam, to 1 cm",
        duration(np.mean(theirs)),
        f"{np.mean(near_enough):.1%}",
        f"{ratio:.0f}×",
        f"20×: {verdict(ratio >= 20)}",
    )


if __name__ == "__main__":
    real_rooms()
    generated_rooms()
