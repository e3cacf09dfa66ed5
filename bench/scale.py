"""The synthetic families at scale, and special cases of them."""

import multiprocessing

from common import duration, heading, memory_of, quick, table, timed, verdict

import numpy as np
import scipy.optimize
from families import make, to_scene, violation
from peers.general import TOLERANCE, osqp
from synthetic import SEEDS, solve

import ontonet as on


def alone(family, count):
    instance = make(family, count, SEEDS[0])
    scene, building = timed(lambda: to_scene(instance), most=1)
    result, seconds = timed(lambda: solve(scene), 1)
    peak = memory_of("VmHWM")
    assert violation(instance, result.positions) <= TOLERANCE
    return result.status, seconds, building, peak / 1000


def at_scale():
    heading("At scale")
    row = table(
        "Family", "N", "Status", "ontonet", "Times N / 10", "Scene()", "Peak GB, with the generator"
    )
    large = 5000 if quick() else 1_000_000
    cases = {
        "spheres 0.3": large,
        "boxes": large,
        "dag": large,
        "rigid": large // 10,
        "flexible": large // 10,
        "spheres 0.6": 200 if quick() else 2000,
    }
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for family, count in cases.items():
            tenth = pool.apply(alone, (family, count // 10))[1]
            status, seconds, building, peak = pool.apply(alone, (family, count))
            row(
                family,
                f"{count:,}",
                status,
                duration(seconds),
                f"{seconds / tenth:.1f}×",
                duration(building),
                f"{peak:.2f}",
            )


def special_cases():
    heading("Special cases")
    shrink = 20 if quick() else 1
    row = table("Case", "Time", "Compared with", "Its time", "Ratio", "Target")

    def compare(case, ours, other, theirs, target):
        (_, ours), (_, theirs) = timed(ours, 2 / shrink), timed(theirs, 2 / shrink)
        row(
            case,
            duration(ours),
            other,
            duration(theirs),
            f"{theirs / ours:.2f}×",
            f"{target}×: {verdict(theirs >= target * ours)}",
        )

    chain = make("chain", 1_000_000 // shrink, SEEDS[0])
    scene, order = to_scene(chain), np.argsort(chain.planted[:, 0])
    line = chain.x0[order, 0] - 0.1 * np.arange(len(order))
    compare(
        f"A chain of {len(scene):,}",
        lambda: solve(scene),
        "SciPy's isotonic regression, given the order",
        lambda: scipy.optimize.isotonic_regression(line),
        0.5,
    )

    dag = make("dag", 17_000 // shrink, SEEDS[0])
    ordered, runs = to_scene(dag), {rho: osqp(dag, 20, rho) for rho in (5, 10, 20, 40)}
    rho = min((t, rho) for rho, (x, t) in runs.items() if violation(dag, x) <= TOLERANCE)[1]
    compare(
        f"A `dag` of {len(ordered):,}",
        lambda: solve(ordered),
        "OSQP, at its best fixed ρ",
        lambda: osqp(dag, 20, rho),
        50,
    )

    loose = to_scene(make("spheres 0.3", 100_000 // shrink, SEEDS[0]))
    assert np.array_equal(solve(loose).positions, solve(loose, threads=2).positions)
    compare(
        f"{len(loose):,} loose balls, 2 threads",
        lambda: solve(loose, threads=2),
        "1 thread",
        lambda: solve(loose),
        1.6,
    )
    small = loose.replace(rules=[on.NoOverlap()])
    below = loose.positions.mean(axis=0) - [0, 0, 1000 + loose.positions[:, 2].mean()]
    huge = on.Scene(
        np.vstack([loose.positions, below]), radii=[*loose.radii, 1000], rules=small.rules
    )
    compare(
        "The same with one of radius 1,000",
        lambda: solve(huge),
        "without it",
        lambda: solve(small),
        0.5,
    )

    rng = np.random.default_rng(0)
    before = to_scene(make("spheres 0.3", 20_000 // shrink, SEEDS[0]))
    earlier, moved = solve(before), rng.random((len(before), 1)) < 0.01
    after = before.replace(
        positions=before.positions + moved * rng.normal(0, 0.25, before.positions.shape)
    )
    compare(
        f"`start=` after 1% of {len(after):,} balls move",
        lambda: solve(after, start=earlier),
        "a cold solve",
        lambda: solve(after),
        5,
    )


if __name__ == "__main__":
    at_scale()
    special_cases()
