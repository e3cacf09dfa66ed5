"""Contradictory rooms under priorities, and walkways in generated and real rooms."""

from dataclasses import replace

from common import DATA, chosen, duration, heading, quick, table, timed, verdict

import numpy as np
import shapely
from checker import Layout
from generate import furnished_room

import ontonet as on

LAMPS = "pendant_lamp", "ceiling_lamp"


def with_rules(scene, rules):
    """The result and its time, making the scene included."""
    return timed(lambda: on.repair(scene.replace(rules=rules), threads=1), most=1)


def is_confirmed(result):
    """By Shapely, for every rule that was kept."""
    scene = result.original
    kept = [rule for k, rule in enumerate(scene.rules) if k not in result.dropped]
    layout = Layout(scene.replace(rules=kept), result.positions, result.yaw)
    return result.feasible and layout.worst() <= 1e-5 * scene.sizes.max()


def priorities():
    scenes = on.read_scenes(DATA / "layouts" / "programs.jsonl")
    scenes = [one for one in scenes if one.id.startswith("contradictory")][: 1 if quick() else None]
    runs = [
        with_rules(one, [*one.rules[:2], *(replace(rule, priority=1) for rule in one.rules[2:])])
        for one in scenes
    ]
    results, seconds = zip(*runs, strict=True)
    legal = sum(map(is_confirmed, results))
    single = sum(len(result.dropped) == 1 for result in results)
    heading("Priorities")
    row = table("Rooms", "Legal", "One rule dropped", "`optimal`", "Median", "Slowest", "Target")
    met = legal == single == len(scenes) and np.median(seconds) < 0.5
    row(
        len(scenes), legal, single, sum(result.status == "optimal" for result in results),
        duration(np.median(seconds)), duration(max(seconds)), f"All, under 0.5 s: {verdict(met)}",
    )  # fmt: skip


def with_walkway(scene):
    """These rooms have no doors, so one goes where the walls are furthest from the furniture."""
    room, layout = scene.rules[0], Layout(scene)
    lower, upper = np.array(room.lower[:2]), np.array(room.upper[:2])
    width = (upper - lower).min() / 7
    standing = [k for k, kind in enumerate(scene.classes) if kind not in LAMPS]
    along = shapely.box(*lower + width / 2, *upper - width / 2).exterior.segmentize(width / 4)
    doors, furniture = shapely.points(along.coords), [*map(layout.shape, standing)]
    door = doors[shapely.distance(doors, shapely.union_all(furniture)).argmax()]
    hanging = sorted(set(range(len(scene))) - set(standing))
    rule = on.Reachable(standing, [door.x, door.y], width, ignore=hanging)
    return scene.replace(rules=[*scene.rules, rule])


def walkways():
    generated = [furnished_room(seed, walkway=0.6)[0] for seed in range(2 if quick() else 200)]
    real = on.read_scenes(DATA / "rooms.jsonl")[: 4 if quick() else None]
    real = [with_walkway(one.original) for one in on.repair_many(real) if one.feasible]
    heading("Walkways")
    row = table(
        "Rooms", "Count", "Blocked without the rule", "Feasible", "Shapely confirms", "Median",
        "Slowest", "Target",
    )  # fmt: skip
    for title, scenes in ("Generated", generated), ("Real", real):
        plain = [with_rules(one, one.rules[:-1])[0] for one in scenes]
        blocked = sum(
            bool(Layout(one, result.positions, result.yaw).out_of_reach(one.rules[-1]))
            for one, result in zip(scenes, plain, strict=True)
        )
        results, seconds = zip(*(with_rules(one, one.rules) for one in scenes), strict=True)
        feasible = sum(result.feasible for result in results)
        confirmed = sum(map(is_confirmed, results))
        met = confirmed == feasible >= 0.97 * len(scenes) and np.median(seconds) < 0.05
        row(
            title, len(scenes), blocked, feasible, confirmed, duration(np.median(seconds)),
            duration(max(seconds)), f"97%, under 50 ms: {verdict(met)}" * (scenes is generated),
        )  # fmt: skip


if __name__ == "__main__":
    for part in chosen(priorities, walkways):
        part()
