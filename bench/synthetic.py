"""The synthetic families against general solvers."""

from collections import Counter

from common import duration, heading, quick, table, timed, verdict

import numpy as np
from families import make, to_scene, violation
from peers.general import TOLERANCE, peers_for

import ontonet as on

SEEDS = 100, 101, 102
TARGETS = {  # family: {size: ratio}
    "spheres 0.3": {20: 10, 200: 20, 2000: 20, 20_000: 20},
    "spheres 0.5": {20: 10, 200: 10, 2000: 10, 20_000: 5},
    "boxes": {20: 10, 200: 10, 2000: 10},
    "dag": {20: 10, 1000: 50, 10_000: 50},
    "rigid": {20: 10, 1000: 2, 5000: 2},
    "flexible": {20: 10, 1000: 4, 5000: 4},
}


def solve(scene, **settings):
    return on.repair(scene, **{"tolerance": TOLERANCE, "threads": 1, **settings})


def fastest_peer(instance, our_cost, our_seconds):
    """The name, seconds and cost of the fastest peer that ends legal, or None."""
    best = None
    for name, peer in peers_for(instance).items():
        limit = min(60, 200 * our_seconds + 1) if best is None else best[1] + 0.01
        x, seconds = peer(instance, limit)
        if seconds < 0.05:
            seconds = min(seconds, *(peer(instance, limit)[1] for _ in range(3)))
        cost = ((x - instance.x0) ** 2).sum()
        # Without the pull to the start, Ceres only solves our problem where the network is rigid.
        off_topic = "no anchor" in name and cost > 1.005 * our_cost
        if (
            violation(instance, x) <= TOLERANCE
            and not off_topic
            and (best is None or seconds < best[1])
        ):
            best = name, seconds, cost
    return best


def against_peers():
    heading("Synthetic families against general solvers")
    row = table(
        "Family",
        "N",
        "ontonet",
        "Scene()",
        "Fastest peer",
        "Its time",
        "Ratio",
        "Cost against it: mean, worst",
        "Target",
    )
    for family, sizes in TARGETS.items():
        for count, target in list(sizes.items())[: 1 if quick() else None]:
            runs = []
            for seed in SEEDS[: 1 if quick() or count > 10_000 else None]:
                instance = make(family, count, seed)
                scene, building = timed(lambda instance=instance: to_scene(instance), 0.02)
                result, seconds = timed(lambda scene=scene: solve(scene))
                assert violation(instance, result.positions) <= TOLERANCE
                runs.append(
                    (seconds, building, result.cost, fastest_peer(instance, result.cost, seconds))
                )
            ours = [duration(np.median([run[k] for run in runs])) for k in (0, 1)]
            matched = [(seconds, cost, *peer) for seconds, _, cost, peer in runs if peer]
            if not matched:
                row(family, f"{count:,}", *ours, "none ended legal", "", "", "", "")
                continue
            seconds, costs, names, times, their_costs = map(np.array, zip(*matched, strict=True))
            ratio, excesses = np.median(times / seconds), costs / their_costs - 1
            met = ratio >= target and excesses.mean() <= (1e-6 if family == "dag" else 0.005)
            name = Counter(names).most_common(1)[0][
                0
            ] + f" ({len(matched)} of {len(runs)} seeds)" * (len(matched) < len(runs))
            row(
                family,
                f"{count:,}",
                *ours,
                name,
                duration(np.median(times)),
                f"{ratio:.1f}×",
                f"{excesses.mean():+.2%}, {excesses.max():+.2%}",
                f"{target}×: {verdict(met)}",
            )


if __name__ == "__main__":
    against_peers()
