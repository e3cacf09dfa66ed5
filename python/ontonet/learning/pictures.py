"""Pictures of a model, and of its training."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet.figures import PLAIN, new_figure, save_figure
from ontonet.io.storage import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ontonet.learning.history import Moment
    from ontonet.learning.model import Model

SHARED, FREE = "#9aa5b1", "#ffffff"
COLOURS = "#1f77b4 #ff7f0e #2ca02c #d62728 #9467bd #8c564b #e377c2 #bcbd22 #17becf #393b79".split()  # noqa: SIM905


def owner_colours(model: Model) -> tuple[list[str], dict[str, str]]:
    """The name of each neuron's owner, with the free neurons last, and a colour for each name."""
    owners = model.ownership_.owners
    branches = [str(owner) for owner in dict.fromkeys(owners) if owner is not None]
    colours = {name: COLOURS[k % len(COLOURS)] for k, name in enumerate(branches)}
    names = ["(shared)" if owner is None else str(owner) for owner in owners]
    names += ["(free)"] * model.free_neurons_
    colours |= {"(shared)": SHARED, "(free)": FREE}
    return names, {name: colours[name] for name in dict.fromkeys(names)}


def layer_names(depth: int) -> list[str]:
    return [*(f"block {number + 1}" for number in range(depth)), "head"]


def _legend(axes: Any, handles: list[Any], names: Sequence[str], **options: Any) -> None:
    legend = axes.legend(handles, [""] * len(handles), frameon=False, fontsize=8, **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)


def plot_model(model: Model, path: PathLike | None, x: Any) -> Figure:
    network, activations = model.network_, [] if x is None else model.activations(x)
    heights = [3, *[1.5] * bool(activations), 0.9]
    figure = new_figure((max(7, 2.4 * len(network.layers)), sum(heights)), shown=path is None)
    from matplotlib.colors import CenteredNorm, to_rgb
    from matplotlib.patches import Patch

    grid = figure.add_gridspec(len(heights), len(network.layers), height_ratios=heights)
    names = layer_names(network.depth)
    panels = [(grid[0, k], matrix, names[k]) for k, matrix in enumerate(network.weights())]
    panels += [(grid[1, k], values, "activations") for k, values in enumerate(activations)]
    for place, matrix, title in panels:
        axes = figure.add_subplot(place, xticks=[], yticks=[])
        axes.imshow(matrix, "RdBu_r", CenteredNorm(), aspect="auto", interpolation="nearest")
        axes.set_title(f"{title}, {matrix.shape[0]:,} × {matrix.shape[1]:,}", size=9)

    owners, colours = owner_colours(model)
    axes = figure.add_subplot(grid[-1, :], yticks=[])
    axes.imshow(
        [[to_rgb(colours[owner]) for owner in owners]], aspect="auto", interpolation="nearest"
    )
    axes.set_title("the owner of each neuron", size=9)
    shown = list(colours)[:24]
    patches = [Patch(facecolor=colours[name], edgecolor="0.4") for name in shown]
    _legend(figure, patches, shown, loc="outside lower center", ncols=6)
    if path is not None:
        save_figure(figure, path)
    return figure


def plot_history(history: Sequence[Moment], path: PathLike | None) -> Figure:
    figure = new_figure((8, 5), shown=path is None)
    top, bottom = figure.subplots(2, sharex=True)
    steps = [moment.step for moment in history]
    levels = list(dict.fromkeys(level for moment in history for level in moment.accuracy))
    lines = [top.plot(steps, [m.accuracy.get(name, np.nan) for m in history])[0] for name in levels]
    _legend(top, lines, levels)
    top.set(ylabel="accuracy", ylim=(0, 1.03))
    bottom.plot(steps, [moment.off_diagonal for moment in history], "k", label="OffDiag")
    bottom.plot(steps, [moment.pressure for moment in history], "C3--", label="λ")
    bottom.set(xlabel="step")
    bottom.legend(frameon=False, fontsize=8)
    if path is not None:
        save_figure(figure, path)
    return figure
