"""How near the answers are on layouts, and on true shapes."""

import dataclasses
import json
import time

from common import DATA, duration, heading, quick, table, verdict

import numpy as np
import shapely
import shapely.affinity
from families import instances, to_scene, violation

import ontonet as on

LAYOUTS = DATA / "layouts"
SLACK = 1e-3  # metres, in Shapely's check


def solve(scene):
    began = time.perf_counter()
    result = on.repair(scene, threads=1)
    return result, time.perf_counter() - began


def tight_packings(row):
    for count in (100,) if quick() else (100, 300):
        legal, ratios, times = 0, [], []
        for seed in range(2 if quick() else 10):
            plan = instances.floorplan(count, seed=seed)
            result, seconds = solve(to_scene(plan))
            holds = result.feasible and violation(plan, result.positions) < 1e-5
            planted = ((plan.planted - plan.x0) ** 2).sum()
            legal += holds
            ratios.append(result.cost / planted if holds else np.inf)
            times.append(seconds)
        row(
            f"`floorplan`, {count} boxes that fill 88% of their room",
            f"{legal} of {len(times)} legal; median cost {np.median(ratios):.2f} × the planted one",
            duration(np.median(times)),
            verdict(legal >= 0.8 * len(times) and np.median(ratios) <= 2),
        )


def soft_relations(row):
    rooms = [s for s in on.read_scenes(LAYOUTS / "programs.jsonl") if "contradictory" not in s.id]
    ratios, times = [], []
    for room in rooms[: 2 if quick() else None]:
        rules = [
            rule if rule.word in ("within", "no_overlap") else dataclasses.replace(rule, weight=1e4)
            for rule in room.rules
        ]
        soft, seconds = solve(room.replace(rules=rules))
        ratios.append(soft.cost / solve(room)[0].cost)
        times.append(seconds)
    row(
        f"{len(times)} living rooms, with relations at weight 10⁴",
        f"{min(ratios):.3f} to {max(ratios):.3f} × the cost of the same rules made hard",
        duration(np.median(times)),
        verdict(max(ratios) <= 1.01),
    )


def building_boxes(row):
    result, seconds = solve(on.read_scenes(LAYOUTS / "building-boxes.json")[0])
    furthest = np.linalg.norm(result.positions - result.original.positions, axis=1).max()
    row(
        "28 city blocks as boxes, 12 m from the streets",
        f"{result.status}, at a cost of {result.cost:.3g}; the longest move is {furthest:.0f} m",
        duration(seconds),
        verdict(result.feasible and result.cost < 5.1e5),
    )


def read_town():
    """Buildings within 0.2 m of each other are one block."""
    town = json.loads((LAYOUTS / "buildings.json").read_text())
    grown = shapely.buffer([shapely.Polygon(c) for c in town["buildings"]], 0.1, join_style="mitre")
    blocks = shapely.get_parts(shapely.union_all(grown).buffer(-0.1, join_style="mitre"))
    return blocks, np.array([shapely.LineString(corners) for corners in town["streets"]])


def town_scene(blocks, streets, setback, *rules):
    return on.Scene.from_geometries(
        [*blocks, *streets],
        classes=["block"] * len(blocks) + ["street"] * len(streets),
        locked=np.arange(len(blocks) + len(streets)) >= len(blocks),
        rules=[on.NoOverlap(gap=1.5, objects="block"), on.Far("block", "street", setback), *rules],
    )


def offenders(blocks, streets, setback):
    """By Shapely's distances."""
    between = shapely.distance(blocks[:, None], blocks) + np.diag(np.full(len(blocks), np.inf))
    from_streets = shapely.distance(blocks[:, None], streets).min(axis=1)
    return set(np.flatnonzero((between.min(1) < 1.5 - SLACK) | (from_streets < setback - SLACK)))


def is_hemmed_in(block, streets, setback, leash):
    """Whether the moves that bring some edge of it too near a street cover the whole leash."""
    free = shapely.Point(0, 0).buffer(leash, quad_segs=64)
    outline = shapely.get_coordinates(shapely.get_parts(block.boundary)[0])
    for street in streets[shapely.distance(streets, block) < setback + leash]:
        line = shapely.get_coordinates(street)
        ends, corners = (np.stack([one[:-1], one[1:]], axis=1) for one in (line, outline))
        meetings = (ends[:, None, :, None] - corners[None, :, None]).reshape(-1, 4, 2)
        hulls = shapely.convex_hull(shapely.multipoints(meetings))
        near = hulls[shapely.distance(hulls, shapely.Point(0, 0)) < setback + leash]
        free -= shapely.union_all(shapely.buffer(near, setback, quad_segs=64))
    return free.is_empty


def town(row):
    blocks, streets = read_town()
    count = len(blocks)
    began = time.perf_counter()
    flagged = on.check(town_scene(blocks, streets, 5), threads=1)
    row(
        f"{count} blocks as outlines, 1.5 m apart and 5 m from the streets",
        f"{len(flagged)} violations as they stand, building included",
        duration(time.perf_counter() - began),
        verdict(not flagged),
    )

    legal, ratios, times = 0, [], []
    for seed in range(2 if quick() else 10):
        noise = np.random.default_rng(seed).normal(0, 5, (count, 2))
        shifted = [shapely.affinity.translate(b, *by) for b, by in zip(blocks, noise, strict=True)]
        result, seconds = solve(town_scene(shifted, streets, 5))
        legal += result.feasible and not offenders(result.geometries[:count], streets, 5)
        ratios.append(result.cost / (noise**2).sum())
        times.append(seconds)
    row(
        "The same, shifted by noise of 5 m",
        f"{legal} of {len(times)} legal, for at most {max(ratios):.2f} × the noise's own cost",
        duration(np.median(times)),
        verdict(legal == len(times) and max(ratios) <= 1),
    )
    if quick():
        return

    result, seconds = solve(town_scene(blocks, streets, 12, on.MaxMove(10, "block")))
    named = {int(name) for c in result.conflict for name in c.objects if int(name) < count}
    hemmed = {k for k, block in enumerate(blocks) if is_hemmed_in(block, streets, 12, 10)}
    moves = np.linalg.norm(result.positions - result.original.positions, axis=1)
    broken = offenders(result.geometries[:count], streets, 12) | {*np.flatnonzero(moves > 10.001)}
    row(
        "The same, 12 m from the streets, with `MaxMove(10)`",
        f"{len(hemmed)} blocks are hemmed in; the conflict names {len(named & hemmed)} of those "
        f"and {len(named - hemmed)} others; {len(broken - named)} unnamed blocks break a rule",
        duration(seconds),
        verdict(hemmed <= named and broken <= named),
    )


def main():
    heading("Nearer answers and true shapes")
    row = table("Layouts", "Result", "Median time", "Target")
    for part in tight_packings, soft_relations, building_boxes, town:
        part(row)


if __name__ == "__main__":
    main()
