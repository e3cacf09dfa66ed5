"""place_labels against textalloc and adjustText, from making the texts to the last leader."""

import contextlib
import io
import json
import time

from common import DATA, OUTPUT, duration, heading, quick, table, verdict

import numpy as np
import shapely
import textalloc
from adjustText import adjust_text
from legibility import boxes_of, covered, leaders, overlaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import ontonet as on


def volcano(count, inches):
    plot = json.loads((DATA / "layouts" / "volcano.json").read_text())
    return np.array(plot["xy"]), plot["text"][:count], inches, 8


def towns(count):
    """Half of them lie in 25 clusters."""
    rng = np.random.default_rng(1)
    clustered = rng.random((25, 2))[rng.integers(25, size=count)] + rng.normal(0, 0.04, (count, 2))
    points = np.where(rng.random((count, 1)) < 0.5, rng.random((count, 2)), clustered)
    letters = list("abcdefghiklmnoprstu")
    names = ["".join(rng.choice(letters, rng.integers(4, 10))).title() for _ in range(count)]
    return points, names, (20, 14), 7


def write(axes, points, names, size):
    return [axes.text(*point, name, size=size) for point, name in zip(points, names, strict=False)]


def ours(axes, points, names, size):
    on.place_labels(texts := write(axes, points, names, size))
    return texts


def with_textalloc(axes, points, names, size, **settings):
    """A label that it finds no place for is left out, where its default would let it overlap."""
    (x, y), count = points.T, len(names)
    return textalloc.allocate(
        axes, x[:count], y[:count], names, x_scatter=x, y_scatter=y, textsize=size,
        draw_all=False, linewidth=0.5, linecolor="0.45", **settings,
    )[2]  # fmt: skip


def without_crossings(*plot):
    return with_textalloc(*plot, avoid_crossing_label_lines=True)


def with_adjust_text(axes, points, names, size):
    """Undoing crossings would take it minutes on the map."""
    texts = write(axes, points, names, size)
    with contextlib.redirect_stdout(io.StringIO()):
        arrows = {"arrowstyle": "-", "color": "0.45", "lw": 0.5}
        adjust_text(
            texts, *points.T, ax=axes, arrowprops=arrows, prevent_crossings=len(texts) < 1000
        )
    return texts


METHODS = {
    "ontonet": ours,
    "textalloc": with_textalloc,
    "textalloc, avoiding crossings": without_crossings,
    "adjustText": with_adjust_text,
}


def measure(method, points, names, inches, size, picture):
    axes = FigureCanvasAgg(Figure(inches)).figure.add_subplot()
    axes.scatter(*points.T, s=6)
    axes.figure.canvas.draw()
    began = time.perf_counter()
    texts = method(axes, points, names, size)
    seconds = time.perf_counter() - began
    axes.figure.savefig(picture)
    placed = [k for k, text in enumerate(texts) if text is not None]
    boxes, pixels = boxes_of([texts[k] for k in placed]), axes.transData.transform(points)
    lengths, crossings = leaders(boxes, pixels[placed])
    faults = overlaps(boxes), covered(boxes, shapely.points(pixels))
    return len(placed), *faults, crossings, lengths.mean() * 72 / axes.figure.dpi, seconds


def main():
    OUTPUT.mkdir(exist_ok=True)
    plots = {"Map, 40": towns(40)} if quick() else {
        "Volcano, 50": volcano(50, (8, 6)),
        "Volcano, 200": volcano(200, (12, 9)),
        "Map, 1,000": towns(1000),
    }  # fmt: skip
    heading("Labels")
    row = table(
        "Plot, labels", "Method", "Placed", "Overlapping pairs", "On a point", "Crossings",
        "Mean leader, pt", "Time",
    )  # fmt: skip
    notes = []
    for number, (title, plot) in enumerate(plots.items()):
        found = {}
        for name, method in METHODS.items():
            picture = OUTPUT / f"labels-{number}-{method.__name__}.png"
            *counts, length, seconds = found[name] = measure(method, *plot, picture)
            row(title, name, *counts, f"{length:.1f}", duration(seconds))
        (_, clashes, on_points, crossings, length, seconds), peer = (
            found["ontonet"],
            found["textalloc"],
        )
        notes.append(
            f"- {title}. No overlaps: {verdict(clashes + on_points == 0)}. "
            f"Half of textalloc's crossings: {verdict(2 * crossings <= peer[3])}. "
            f"Leaders no longer: {verdict(length <= peer[4])}. "
            f"Twice its speed: {peer[5] / seconds:.1f}×, {verdict(peer[5] >= 2 * seconds)}"
        )
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
