"""Move the labels of a scatter plot off each other, and off the points."""

import matplotlib.pyplot as plt
import numpy as np

import ontonet as on

points = np.random.default_rng(0).normal(size=(45, 2))
figure, axes = plt.subplots(figsize=(7, 5))
axes.scatter(*points.T, s=14)
labels = [
    axes.text(*p, f"sample {k}", size=8, ha="center", va="center") for k, p in enumerate(points)
]
figure.canvas.draw()

# In pixels, a label is a box that may move, and a point is a small locked box.
pixels, count = axes.transData.transform(points), len(points)
scene = on.Scene(
    np.vstack([pixels, pixels]),
    sizes=[label.get_window_extent().size for label in labels] + [[6, 6]] * count,
    classes=["label"] * count + ["point"] * count,
    locked=[False] * count + [True] * count,
    rules=[
        on.NoOverlap(gap=2, allow=[("point", "point")]),
        on.Within(axes.bbox.min, axes.bbox.max, objects="label"),
    ],
)
result = on.repair(scene)
print(result)

places = axes.transData.inverted().transform(result.positions[:count])
for label, point, place in zip(labels, points, places, strict=True):
    label.set_position(place)
    axes.plot(*np.transpose([point, place]), color="0.7", linewidth=0.5, zorder=0)
figure.savefig("scatter_labels.png")
assert result.feasible
