"""Pictures of scenes from above, before and after repair."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.figures import PLAIN, new_figure, save_figure
from ontonet.io.storage import PathLike
from ontonet.rules.clearance import Clearance
from ontonet.rules.regions import KeepOut, Within
from ontonet.scenes.outlines import placed, rings_of
from ontonet.scenes.result import (
    Conflict,
    Result,
    Walkway,
    describe_dropped,
    find_violations,
    find_walkways,
)
from ontonet.scenes.scene import Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import Collection
    from matplotlib.figure import Figure

MOST_LABELS = 80
CALM, FAULT, LOCKED, INK = "#4f8fc0", "#d9480f", "#8d99a6", "#22303c"
WALKWAY, WALKED, STRIP = "#e3f2dc", "#5a9e46", "#e8b931"


def plot_results(results: Sequence[Result], path: PathLike | None = None) -> Figure:
    """One row of two panels for each result."""
    figure = new_figure((11, 4.9 * len(results)), shown=path is None)
    for axes, result in zip(figure.subplots(len(results), 2, squeeze=False), results, strict=True):
        draw_result(axes[0], axes[1], result)
    if path is not None:
        save_figure(figure, path)
    return figure


def _plan(points: Floats) -> Floats:
    return np.pad(points[:, :2], ((0, 0), (0, max(0, 2 - points.shape[1]))))


def footprints(scene: Scene, positions: Floats, yaw: Floats, corners: int = 32) -> list[Floats]:
    """Each object's outline in plan. A row of NaN parts one ring of it from the next."""
    centres = _plan(positions[:, : scene.dim]) @ [1, 1j]
    half = _plan(scene.sizes) / 2
    if scene.dim == 1:
        half[:, 1] = half[:, 0].max(initial=0) / 4
    box = np.outer(half[:, 0], [1, -1, -1, 1]) + 1j * np.outer(half[:, 1], [1, 1, -1, -1])
    box = box * np.exp(1j * np.radians(yaw))[:, None] + centres[:, None]
    outlines = list(np.stack([box.real, box.imag], axis=-1))
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    for index in np.flatnonzero(scene.radii).tolist():
        outlines[index] = circle * scene.radii[index] + [centres[index].real, centres[index].imag]
    for index, shape in enumerate(scene.shapes if scene.has_shapes else ()):
        if shape is not None:
            rings = rings_of(placed(shape.footprint, positions[index, :2], yaw[index]))
            outlines[index] = np.concatenate([np.r_[ring, [[np.nan] * 2]] for ring in rings])[:-1]
    return outlines


def rings_in(outline: Floats) -> list[Floats]:
    breaks = np.flatnonzero(np.isnan(outline[:, 0]))
    return [ring[~np.isnan(ring[:, 0])] for ring in np.split(outline, breaks)]


def _patches(scene: Scene, outlines: list[Floats], **style: Any) -> Collection:
    from matplotlib.collections import PathCollection, PolyCollection
    from matplotlib.path import Path

    if not scene.has_shapes:
        return PolyCollection(outlines, **style)
    closed = ([Path(np.r_[r, r[:1]], closed=True) for r in rings_in(one)] for one in outlines)
    return PathCollection([Path.make_compound_path(*rings) for rings in closed], **style)


def colours(scene: Scene, faults: Sequence[Conflict]) -> NDArray[np.str_]:
    kinds = scene.locked[:, : scene.dim].all(axis=1).astype(int)
    kinds[[scene.index_of[name] for fault in faults for name in fault.objects]] = 2
    return np.asarray(np.array([CALM, LOCKED, FAULT])[kinds])


def regions_and_window(
    scene: Scene, outlines: list[Floats]
) -> tuple[list[tuple[bool, Floats]], Floats]:
    """The corners of each room and of each zone (`True`), and what to show to hold them all."""
    found = [rule for rule in scene.rules if isinstance(rule, Within | KeepOut)]
    regions = [(isinstance(rule, KeepOut), ring) for rule in found for ring in rule.rings(scene)]
    window = _window(np.concatenate([np.zeros((0, 2)), *outlines, *(c for _, c in regions)]))
    far = 2 * window - window[::-1]  # for open sides
    return [(zone, corners.clip(far[0], far[1])) for zone, corners in regions], window


def draw_result(before: Axes, after: Axes, result: Result) -> None:
    scene = result.original
    broken = [v for v in find_violations(scene, None, result._tolerance, 1) if not v.soft]
    old = footprints(scene, scene.positions, scene.yaw)
    new = footprints(scene, result.positions, result.yaw)
    strips = (
        _strips(scene, scene.positions, scene.yaw),
        _strips(scene, result.positions, result.yaw),
    )
    regions, window = regions_and_window(scene, [*old, *new, *strips[0], *strips[1]])
    for axes, clear in zip((before, after), strips, strict=True):
        _draw_strips(axes, clear)
        for zone, corners in regions:
            x, y = corners.T
            axes.fill(x, y, fill=False, color=LOCKED if zone else INK, hatch="//" * zone, lw=1.5)
        axes.set(xlim=window[:, 0], ylim=window[:, 1], aspect="equal")
        axes.tick_params(labelsize=8, colors=LOCKED)
        axes.spines[:].set_visible(False)

    faults = (
        [*result.conflict, *(v for v in result.violations if v.rule in result._dropped)]
        if result._dropped
        else result.conflict
    )
    _draw_objects(before, scene, scene.positions, scene.yaw, old, colours(scene, broken))
    _draw_objects(after, scene, result.positions, result.yaw, new, colours(scene, faults))
    _draw_moves(after, result, old)
    _draw_walkways(before, scene, find_walkways(scene, result._tolerance))
    _draw_walkways(after, scene, result.walkways)
    title = "Before" if scene.id is None else f"{scene.id}, before"
    before.set_title(f"{title}: {len(broken)} violation{'s' * (len(broken) != 1)}", **PLAIN)
    after.set_title(f"After: {result.status}, cost {result.cost:.4g}", **PLAIN)
    notes = [*map(str, result.conflict), *describe_dropped(result)]
    lines = notes[:4] + ["..."] * (len(notes) > 4)
    after.set_xlabel("\n".join(lines), color=FAULT, fontsize=8, **PLAIN)


def _window(points: Floats) -> Floats:
    """The lower and upper corners of what to show."""
    columns = [column[np.isfinite(column)] for column in points.T]
    window = np.array([(c.min(), c.max()) if c.size else (0.0, 1.0) for c in columns]).T
    margin = 0.05 * (np.ptp(window, axis=0).max() or 1)
    return np.array([window[0] - margin, window[1] + margin])


def _draw_objects(
    axes: Axes,
    scene: Scene,
    positions: Floats,
    yaw: Floats,
    outlines: list[Floats],
    shades: NDArray[np.str_],
) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.patheffects import withStroke

    palette, which = np.unique(shades, return_inverse=True)
    tints = to_rgba_array(palette.tolist())[which]
    few = len(scene) <= MOST_LABELS
    axes.add_collection(
        _patches(
            scene,
            outlines,
            facecolors=tints * [1, 1, 1, 0.3],
            edgecolors=tints,
            linewidths=1.2 if few else 0.3,
        ),
        autolim=False,
    )
    centres = _plan(positions[:, : scene.dim])
    points = ~scene.is_box & (scene.radii == 0)
    axes.scatter(centres[points, 0], centres[points, 1], c=tints[points], s=16 if few else 2)
    if not few:
        return
    halo = [withStroke(linewidth=2, foreground="white", alpha=0.8)]
    for index, (x, y) in enumerate(centres):
        width, depth = np.nanmax(outlines[index], axis=0) - np.nanmin(outlines[index], axis=0)
        axes.text(
            x, y, scene.name(index), ha="center", va="bottom" if points[index] else "center",
            fontsize=8 if len(scene) <= 25 else 5, color=INK, rotation=90 * (depth > 1.5 * width),
            clip_on=True, path_effects=halo, **PLAIN,
        )  # fmt: skip
        is_plain_box = scene.is_box[index] and not scene.is_shaped[index]
        if is_plain_box and (scene.yaw.any() or (yaw != scene.yaw).any()):  # its front
            axes.plot(*outlines[index][:2].T, color=tints[index], lw=2.5, solid_capstyle="butt")


def _strips(scene: Scene, positions: Floats, yaw: Floats) -> list[Floats]:
    """The corners of those that Clearance rules ask for."""
    strips = []
    for rule in (rule for rule in scene.rules if isinstance(rule, Clearance)):
        for owner in scene.select(rule.a).tolist():
            for box in rule.strips(scene, owner):
                own = box[[0, 1, 1, 0], 0] + 1j * box[[0, 0, 1, 1], 1]
                corners = own * np.exp(1j * np.radians(yaw[owner]))
                strips.append(np.c_[corners.real, corners.imag] + positions[owner, :2])
    return strips


def _draw_strips(axes: Axes, strips: list[Floats]) -> None:
    from matplotlib.collections import PolyCollection

    shaded = PolyCollection(strips, facecolor=STRIP, alpha=0.25, zorder=0.5, label="strips")
    axes.add_collection(shaded, autolim=False)


def _draw_moves(axes: Axes, result: Result, old: list[Floats]) -> None:
    scene = result.original
    start = _plan(scene.positions[:, : scene.dim])
    moves = _plan(result.positions[:, : scene.dim]) - start
    moved = moves.any(axis=1)
    few = len(scene) <= MOST_LABELS
    if few:
        ghosts = [old[index] for index in np.flatnonzero(moved | (result.yaw != scene.yaw))]
        style = {"facecolors": "none", "edgecolors": LOCKED, "linestyles": ":", "linewidths": 0.8}
        axes.add_collection(_patches(scene, ghosts, **style), autolim=False)
    if moved.any():
        axes.quiver(
            *start[moved].T, *moves[moved].T, angles="xy", scale_units="xy", scale=1,
            width=0.004 if few else 0.001, color=INK, alpha=0.6 if few else 0.3,
        )  # fmt: skip


def _draw_walkways(axes: Axes, scene: Scene, walkways: list[Walkway]) -> None:
    """The floor that the disc sweeps on each clear way, and the line of each blocked one."""
    from matplotlib.collections import LineCollection, PolyCollection

    half_circle = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 13))
    swept = []
    for way in walkways:
        points, radius = way.points @ [1, 1j], vars(scene.rules[way.rule])["width"] / 2
        for start, end in pairwise([points[0], *points]) if not way.miss else ():
            cap = radius * half_circle * np.exp(1j * np.angle(end - start))
            outline = np.r_[end + cap, start - cap]
            swept.append(np.c_[outline.real, outline.imag])
    axes.add_collection(PolyCollection(swept, color=WALKWAY, zorder=0), autolim=False)
    for blocked, colour in (True, FAULT), (False, WALKED):
        lines = [way.points for way in walkways if bool(way.miss) == blocked]
        style = ":" if blocked else "-"
        axes.add_collection(LineCollection(lines, color=colour, lw=0.8, ls=style), autolim=False)
    for start in {tuple(way.points[0]) for way in walkways}:
        axes.plot(*start, "o", color=WALKED, ms=5)
