"""Move the labels of a scatter plot off each other, off the points and off the line."""

import matplotlib.pyplot as plt
import numpy as np

import ontonet as on

points = np.random.default_rng(0).normal(size=(60, 2)) @ [[1, 0.5], [0, 0.7]]
figure, axes = plt.subplots(figsize=(7, 5), layout="constrained")
axes.scatter(*points.T, s=14)
axes.axline((0, 0), slope=0.5, color="tab:orange")
labels = [axes.text(x, y, f"sample {k}", size=8) for k, (x, y) in enumerate(points)]

(leaders,) = on.place_labels(labels)
figure.savefig("scatter_labels.png")
print(f"{len(leaders.get_segments())} of {len(labels)} labels needed a leader")
boxes = [label.get_window_extent() for label in labels]
assert all(box.count_overlaps(boxes) == 1 for box in boxes)  # only itself
