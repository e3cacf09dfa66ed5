"""Projectors and layers, against other layers and against `repair`.

    python bench/layers.py [threads] [polytopes] [sizes] [boxes] [--quick]

A time is the least of several, on one thread unless it says otherwise. Rules are compiled, and peers
set up, beforehand. The other layers are not in the `bench` extra, since qpth asks for an old NumPy:

    pip install pinet-hcnn moreau proxsuite && pip install --no-deps qpth
"""

import importlib.util
import os
import sys
import warnings

from common import duration, heading, one_core, quick, shared_module, table, timed, verdict

import jax
import numpy as np
import torch
from peers import layers as peers

import ontonet as on

ROWS = 16 if quick() else 256
PILE = [on.Within([0, 0], [1, 1]), on.NoOverlap()]


def polytope(shape, rows=ROWS):
    """A problem, its projector, and the values of that one's parameters."""
    problem = peers.Polytope(*shared_module("instances").polytope(*shape, rows))
    rules, values = [on.Linear(problem.G, upper=problem.h)], {}
    if len(problem.A):
        rules.append(on.Linear(problem.A, on.Parameter("b"), on.Parameter("b")))
        values["b"] = problem.b
    return problem, on.Projector(rules, shape[0]), values


def least(work):
    return timed(work, 0 if quick() else 0.5, 1000)


def in_torch(problem, projector, values):
    layer, tensors = on.torch.Repair(projector), {k: torch.tensor(v) for k, v in values.items()}
    return least(peers.through_torch(lambda x: layer(x, **tensors), problem))


def in_jax(problem, projector, values):
    layer = on.jax.repair(projector, threads=1)
    with jax.enable_x64():
        return least(peers.through_jax(lambda x: layer(x, **values), problem))


def installed(module):
    return importlib.util.find_spec(module) is not None


def polytopes():
    heading(f"Forward and backward, for {ROWS} rows")
    for shape in [(15, 0, 30)] if quick() else [(100, 50, 50), (15, 0, 30)]:
        problem, projector, values = given = polytope(shape)
        runs = {"ontonet, PyTorch": in_torch(*given), "ontonet, JAX": in_jax(*given)}
        others = {"Π-net": ("pinet", peers.pinet), **peers.EXACT}
        runs |= {
            name: least(make(problem))
            for name, (module, make) in others.items()
            if installed(module)
        }
        (answers, gradient), ours = runs["ontonet, PyTorch"]
        row = table(
            f"`polytope{shape}`", "Time", "Times ours", "Violation", "Gradient's difference"
        )
        for name, ((y, found), seconds) in runs.items():
            error = np.linalg.norm(np.asarray(found) - gradient.numpy()) / np.linalg.norm(gradient)
            row(
                name,
                duration(seconds),
                f"{seconds / ours:,.1f}",
                f"{problem.violation(y):.0e}",
                f"{error:.0e}",
            )
        notes = [f"Violations under 1e-9: {verdict(problem.violation(answers) < 1e-9)}."]
        for names, whose, target in (["Π-net"], "Π-net", 10), (peers.EXACT, "the exact layers", 30):
            if times := [runs[name][1] for name in names if name in runs]:
                notes.append(
                    f"{target} times the speed of {whose}: {verdict(min(times) >= target * ours)}."
                )
        batch, forward = least(lambda: projector(problem.x, threads=1, **values))  # noqa: B023
        y, theirs = peers.daqp(problem, 1 if quick() else 20)
        assert abs(y - batch.positions).max() < 1e-7
        notes.append(
            f"Forward alone, the projector takes {duration(forward)} and DAQP's own timer "
            f"{duration(theirs)}: {theirs / forward:.1f} times (target 2, {verdict(theirs >= 2 * forward)})."
        )
        if missing := [name for name in others if name not in runs]:
            notes.append(f"Not installed: {'; '.join(missing)}.")
        print("", *notes, sep="\n")


def sizes():
    heading("Other sizes")
    row = table(
        "Rules",
        "Rows",
        "Compiling",
        "Projector",
        "DAQP's own timer",
        "PyTorch, both passes",
        "JAX, both passes",
    )
    large = [] if quick() else [((1000, 500, 500), ROWS)]
    for shape, count in [((100, 50, 50), 1), *large]:
        problem, projector, values = given = polytope(shape, count)
        times = (
            least(lambda: on.Projector(projector.rules, projector.shape))[1],  # noqa: B023
            least(lambda: projector(problem.x, threads=1, **values))[1],  # noqa: B023
            peers.daqp(problem, 2 if count > 1 else 100)[1],
            in_torch(*given)[1],
            in_jax(*given)[1],
        )
        row(f"`polytope{shape}`", count, *map(duration, times))


def scenes(count, spread, rows):
    """Boxes that fill 35% of a unit room. Their centres are strewn over `spread` of it."""
    rng = np.random.default_rng(0)
    sizes = rng.uniform(0.5, 1.5, (rows, count, 2))
    sizes *= np.sqrt(0.35 / sizes.prod(2).sum(1))[:, None, None]
    x = 0.5 + spread * rng.uniform(-0.5, 0.5, sizes.shape) * (1 - sizes)
    return on.Projector(PILE, (count, 2), sizes=on.Parameter("sizes")), x, sizes


def race_boxes(row, name, count, spread, compared, target):
    projector, x, sizes = scenes(count, spread, ROWS)
    x, sizes = x[:compared], sizes[:compared]
    batch, ours = least(lambda: projector(x, sizes=sizes, threads=1))
    alone, theirs = least(
        lambda: [
            on.repair(on.Scene(one, sizes=own, rules=PILE), threads=1)
            for one, own in zip(x, sizes, strict=True)
        ]
    )
    excess = batch.cost.sum() / sum(result.cost for result in alone) - 1
    met = verdict(theirs >= target * ours and batch.feasible.all())
    row(
        name, len(x), f"{batch.feasible.sum()}, {(batch.status == 'optimal').sum()}",
        duration(ours / len(x)), sum(result.status == "optimal" for result in alone),
        duration(theirs / len(x)), f"{excess:.1%}", f"{theirs / ours:,.1f} (target {target}, {met})",
    )  # fmt: skip


def boxes():
    heading("Boxes in a room")
    row = table(
        "Boxes", "Scenes", "Projector: legal, proved", "Time for each", "`repair`: proved",
        "Time for each", "Projector's extra cost", "Ratio",
    )  # fmt: skip
    race_boxes(row, "Five, strewn", 5, 1, ROWS, 3)
    race_boxes(row, "Eight, piled", 8, 0.05, 1 if quick() else 64, 100)


def threads():
    heading("Two threads")
    row = table("Batch", "One thread", "Two", "Ratio (target 1.7)", "Same answers")
    problem, linear, values = polytope((100, 50, 50), 64 * ROWS)
    projector, x, sizes = scenes(5, 1, 16 * ROWS)
    for name, work in {
        f"{len(problem.x):,} rows of `polytope(100, 50, 50)`": lambda **o: linear(
            problem.x, **values, **o
        ),
        f"{len(x):,} scenes of five boxes": lambda **o: projector(x, sizes=sizes, **o),
    }.items():
        (first, one), (second, two) = (least(lambda: work(threads=k)) for k in (1, 2))  # noqa: B023
        same = np.array_equal(first.positions, second.positions)
        row(
            name,
            duration(one),
            duration(two),
            f"{one / two:.2f}, {verdict(one >= 1.7 * two and same)}",
            "yes" if same else "NO",
        )


def main():
    os.environ["RAYON_NUM_THREADS"] = "1"  # Moreau's
    warnings.simplefilter("ignore")  # qpth calls much that PyTorch has deprecated
    chosen = [word for word in sys.argv[1:] if word != "--quick"]
    for part in threads, polytopes, sizes, boxes:
        if part.__name__ in chosen or not chosen:
            if part is not threads:
                one_core()
            part()


if __name__ == "__main__":
    main()
