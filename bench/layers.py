"""Projectors and layers, against other layers and against `repair`.

    python bench/layers.py [threads] [polytopes] [sizes] [boxes] [--quick]

A time is the least of several, on one thread unless it says otherwise. Each layer is set up
beforehand. The other layers are not in the `bench` extra, since qpth asks for an old NumPy:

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


def difference(found, expected):
    return np.linalg.norm(np.asarray(found) - np.asarray(expected)) / np.linalg.norm(expected)


def ratio(value, target, holds=True):
    return f"{value:,.2f} times (target {target}, {verdict(value >= target and holds)})"


def race_layers(shape):
    problem, projector, values = given = polytope(shape)
    runs = {"ontonet, PyTorch": in_torch(*given), "ontonet, JAX": in_jax(*given)}
    others = {"Π-net": ("pinet", peers.pinet), **peers.EXACT}
    for name, (module, make) in others.items():
        if importlib.util.find_spec(module):
            runs[name] = least(make(problem))
    expected, ours = runs["ontonet, PyTorch"]
    row = table(
        f"`polytope{shape}`", "Time", "Times ours", "Violation", "Answers differ by", "Gradients by"
    )
    for name, (found, seconds) in runs.items():
        errors = problem.violation(found[0]), *map(difference, found, expected, strict=True)
        row(name, duration(seconds), f"{seconds / ours:,.1f}", *(f"{one:.0e}" for one in errors))

    print(f"\nViolations under 1e-9: {verdict(problem.violation(expected[0]) < 1e-9)}.")
    for names, whose, target in (["Π-net"], "Π-net", 10), (peers.EXACT, "every exact layer", 30):
        if times := [runs[name][1] for name in names if name in runs]:
            print(f"{target} times the speed of {whose}: {verdict(min(times) >= target * ours)}.")
    batch, forward = least(lambda: projector(problem.x, threads=1, **values))
    y, theirs = peers.daqp(problem, 1 if quick() else 20)
    assert difference(y, batch.positions) < 1e-8
    print(f"Forward alone, the projector takes {duration(forward)} and DAQP's own timer", end=" ")
    print(f"{duration(theirs)}: {ratio(theirs / forward, 2)}.")
    if missing := [name for name in others if name not in runs]:
        print(f"Not installed: {'; '.join(missing)}.")


def polytopes():
    heading(f"Forward and backward, for {ROWS} rows")
    for shape in [(15, 0, 30)] if quick() else [(100, 50, 50), (15, 0, 30)]:
        race_layers(shape)


def time_size(shape, count):
    problem, projector, values = given = polytope(shape, count)
    return (
        least(lambda: on.Projector(projector.rules, projector.shape))[1],
        least(lambda: projector(problem.x, threads=1, **values))[1],
        peers.daqp(problem, 1 + 100 // count)[1],
        in_torch(*given)[1],
        in_jax(*given)[1],
    )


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
    for shape, count in [((100, 50, 50), 1), ((1000, 500, 500), ROWS)][: 1 if quick() else 2]:
        row(f"`polytope{shape}`", count, *map(duration, time_size(shape, count)))


def scenes(count, spread, rows):
    """Boxes that fill 35% of a unit room. Their centres are strewn over `spread` of it."""
    rng = np.random.default_rng(0)
    sizes = rng.uniform(0.5, 1.5, (rows, count, 2))
    sizes *= np.sqrt(0.35 / sizes.prod(2).sum(1))[:, None, None]
    x = 0.5 + spread * rng.uniform(-0.5, 0.5, sizes.shape) * (1 - sizes)
    return on.Projector(PILE, (count, 2), sizes=on.Parameter("sizes")), x, sizes


def race_boxes(count, spread, compared, target):
    """`repair` gets only the first scenes, and the times are for those."""
    projector, x, sizes = scenes(count, spread, ROWS)
    every = projector(x, sizes=sizes)
    x, sizes = x[:compared], sizes[:compared]

    def one_by_one():
        made = (on.Scene(x[k], sizes=sizes[k], rules=PILE) for k in range(compared))
        return [on.repair(scene, threads=1) for scene in made]

    batch, ours = least(lambda: projector(x, sizes=sizes, threads=1))
    alone, theirs = least(one_by_one)
    return (
        f"{every.feasible.sum()} and {(every.status == 'optimal').sum()} of {ROWS}",
        duration(ours / compared),
        f"{sum(result.status == 'optimal' for result in alone)} of {compared}",
        duration(theirs / compared),
        f"{abs(batch.cost.sum() / sum(result.cost for result in alone) - 1):.1%}",
        ratio(theirs / ours, target, every.feasible.all()),
    )


def boxes():
    heading("Boxes in a room")
    row = table(
        "Boxes", "Projector: legal and proved", "Each", "`repair`: proved", "Each",
        "Costs differ by", "Speed",
    )  # fmt: skip
    row("Five, strewn", *race_boxes(5, 1, ROWS, 3))
    row("Eight, piled", *race_boxes(8, 0.05, 1 if quick() else 32, 100))


def race_threads(projector, x, **values):
    first, one = least(lambda: projector(x, threads=1, **values))
    second, two = least(lambda: projector(x, threads=2, **values))
    same = np.array_equal(first.positions, second.positions)
    return (
        f"{len(x):,}",
        duration(one),
        duration(two),
        "yes" if same else "NO",
        ratio(one / two, 1.7, same),
    )


def threads():
    heading("Two threads")
    row = table("Rules", "Rows", "One thread", "Two", "Same answers", "Speed")
    problem, projector, values = polytope((100, 50, 50), 64 * ROWS)
    row("`polytope(100, 50, 50)`", *race_threads(projector, problem.x, **values))
    projector, x, sizes = scenes(5, 1, 16 * ROWS)
    row("Five boxes", *race_threads(projector, x, sizes=sizes))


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
