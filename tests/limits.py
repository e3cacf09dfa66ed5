"""Each stated limit, under caps on memory and on the processor's time.

The tests go just past each. `python tests/limits.py [WORD ...]` goes up to each too, if an input of
that size fits under the caps, and prints what it took.
"""

import functools
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse

import ontonet as on

LIMITS = {}  # by name: the limit, what to do with an input of a size, and whether the limit fits


def limit(name, most, fits=True):
    return lambda use: LIMITS.setdefault(name, (most, use, fits))


def file(name, text):
    Path(name).write_text(text)
    return name


def boxes(count, *rules):
    places = np.c_[np.divmod(np.arange(count), 1 + int(count**0.5))] * 3.0
    return on.Scene(places, sizes=1, classes=["box"] * count, rules=rules)


def star(corners):
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.c_[np.cos(angles), np.sin(angles)] * (10 + np.sin(50 * angles))[:, None]


def shaped(**shape):
    scene = on.Scene([[0, 0], [9, 0]], sizes=[None, [1, 1]], **shape)
    return on.repair(scene.replace(rules=[on.NoOverlap()]))


def learn(x, y, **settings):
    return on.OntologyClassifier(steps=2, threads=1, **settings).fit(x, y)


def read(name, text, **options):
    return on.Ontology.read(file(name, text), **options)


limit("a coordinate", 10**15)(lambda n: on.repair(on.Scene([[n]], rules=[on.Within(0, 1)])))
limit("an object's weight", 10**9)(lambda n: on.Scene([[0]], weights=n))
limit("a rule's weight", 10**12)(lambda n: on.repair(boxes(2, on.LeftOf(1, 0, weight=n))))
limit("coordinates", 500_000_000, False)(lambda n: on.Scene(np.broadcast_to(0.0, (n, 1))))
limit("objects that a rule pairs", 4472)(lambda n: on.check(boxes(n, on.Near("box", "box", 999))))
limit("objects with strips", 1000)(lambda n: on.check(boxes(n, on.Clearance("box", front=1))))
limit("objects kept apart in a choice", 200)(
    lambda n: on.repair(boxes(n, on.AnyOf(on.NoOverlap(), on.LeftOf(1, 0))))
)
limit("nesting of rules", 32)(
    lambda n: on.repair(
        boxes(
            2,
            functools.reduce(
                lambda rule, _: on.AnyOf(rule, on.Far(0, 1, 9)), range(n), on.LeftOf(1, 0)
            ),
        )
    )
)
limit("objects beside walkways", 996)(
    lambda n: on.repair(boxes(n, on.Within([-3, -3], [99, 99]), on.Reachable(None, [-2, -2], 1)))
)
limit("corners of an outline", 20_000)(lambda n: shaped(outlines=[star(n), None]))
limit("corners of a room", 20_000)(lambda n: on.repair(boxes(20, on.Within(polygon=star(n)))))
limit("a far corner", 10**9)(
    lambda n: shaped(
        outlines=[
            [[0, 0], [1, 0], [2, 1], [3, 0], [4, 0], [4, 1], [4, 2], [4, 2 + n], [0, 2]],
            None,
        ]
    )
)
limit("parts", 1000)(
    lambda n: shaped(parts=[[{"position": at, "size": [0.1, 0.1]} for at in star(n)], None])
)
limit("nesting of JSON", 500)(
    lambda n: on.read_scenes(
        file("a.json", f'{{"objects": [], "x": {"[" * (n - 1)}{"]" * (n - 1)}}}')
    )
)


@limit("objects that all overlap, for check", 4400)
def _(count):
    count = count if count <= 4400 else 100_000  # the limit is rough
    return on.check(on.Scene(np.zeros((count, 2)), radii=1, rules=[on.NoOverlap()]))


@limit("labels", 20_000)
def _(count):
    from matplotlib.figure import Figure

    axes, points = (
        Figure(figsize=(40, 40)).add_subplot(),
        np.random.default_rng(0).random((count, 2)),
    )
    text = functools.cache(lambda k: axes.text(*points[k], k, size=5))
    on.place_labels(text(k if count <= 20_000 else 0) for k in range(count))


ROW = pa.table({"a": [1.0], "b": [2.0]})
limit("characters of rules", 20_000_000)(
    lambda n: on.repair_table(ROW, (f"a + 2 * b <= 3{' ' * 185}\n" * (n // 200)).ljust(n))
)
limit("nesting of a table's rule", 64)(lambda n: on.repair_table(ROW, f"{'(' * n}a{')' * n} > b"))
limit("categories", 1_000_000)(
    lambda n: on.repair_table(pa.table({"a": [f"c{k}" for k in range(n)]}), 'a != "c0"')
)

limit("edges", 10**9, False)(lambda n: on.forman_curvature(np.broadcast_to([0, 1], (n, 2))))
limit("nodes in a picture", 5000)(
    lambda n: on.plot_curvature(np.c_[np.arange(n - 1), np.arange(1, n)], path="graph.png")
)
limit("classes of an ontology", 5_000_000)(lambda n: on.Ontology(dict.fromkeys(range(n), ())))
limit("levels", 200)(lambda n: read("a.txt", " > ".join(f"c{k}" for k in range(n))))
limit("a cell", 131_072)(lambda n: read("a.csv", f"parent,child\nc,{'x' * n}\n"))


@limit("doublings by YAML aliases", 17)
def _(count):
    lines = [
        f"k{k}: &k{k} {{a: *k{k - 1}, b: *k{k - 1}}}"
        for k in range(1, count if count <= 17 else 60)
    ]
    return read("a.yaml", "\n".join(["k0: &k0 [x]", *lines]))


@limit("rows that a sheet of 200 columns declares", 1_000_000, False)
def _(count):
    with zipfile.ZipFile("a.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", f'<dimension ref="A1:GR{count}"/>')
    return on.Ontology.read("a.xlsx")


limit("classes of a model", 100_000)(
    lambda n: learn(np.random.default_rng(0).normal(size=(n, 8)), np.arange(n))
)
limit("dense features", 100_000)(lambda n: learn(1 + np.eye(4, n), np.arange(4)))
limit("a feature", 10**15)(lambda n: learn([[0], [n]], [0, 1]))
limit("rows of 1,000 dense features", 2_000_000, False)(
    lambda n: learn(np.broadcast_to(np.float32(0), (n, 1000)), np.zeros(n, int))
)
limit("rows of a sparse matrix with no entry", 10**6, False)(
    lambda n: learn(scipy.sparse.csr_array((n, 10**5)), np.zeros(n, int))
)
limit("blocks of 16,384 neurons", 1, False)(lambda n: learn([[0]], [0], width=16_384, depth=n))


def _attempt(name, size, gigabytes, seconds, pipe):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + gigabytes * 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        os.chdir(folder)
        try:
            LIMITS[name][1](size)
            outcome = "done"
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
    pipe.send((outcome, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))


def attempt(name, size, gigabytes, seconds):
    """In a process of its own: how it ended, its time, and its peak memory in kB."""
    _ = on.OntologyClassifier, on.repair_table  # imported once
    context = multiprocessing.get_context("fork")
    reading, writing = context.Pipe(False)
    child = context.Process(target=_attempt, args=(name, size, gigabytes, seconds, writing))
    child.start()
    child.join()
    return reading.recv() if reading.poll() else (f"killed by {-child.exitcode}", seconds, 0)


if __name__ == "__main__":
    for name, (most, _, fits) in LIMITS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            for size in [most] * fits + [most + 1]:
                outcome, seconds, peak = attempt(name, size, 8, 120)
                print(
                    f"{name}, {size:,}: {seconds:.1f} s, {peak // 1000} MB, {outcome:.130}",
                    flush=True,
                )
