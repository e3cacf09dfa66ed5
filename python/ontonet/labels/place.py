"""Moves the texts of a plot, and draws their leaders."""

import math
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ontonet import _core
from ontonet.checks import Floats, between, brief, flag
from ontonet.errors import InputError, import_extra
from ontonet.labels.ink import Ink, read_avoid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection
    from matplotlib.text import Text
    from matplotlib.transforms import Transform

MOST_LABELS = 20_000
MARGIN = np.array([1.5, 0.4])  # points beside and above a text, so that two never read as one word
SHORTEST_LEADER = 5  # points
ON_INK, NO_PLACE = 1, 2  # the core's fates
_NOTE = "_ontonet_placed"  # on a text, so that placing it again starts from what it names


class _Placed(NamedTuple):
    before: tuple[float, float]
    after: tuple[float, float]
    hidden: bool
    leaders: LineCollection | None
    leader: int | None  # its number among those


def place_labels(
    texts: Iterable[Text],
    avoid: Any = None,
    max_distance: float | None = None,
    leaders: bool | dict[str, Any] = True,
) -> list[LineCollection]:
    """Move matplotlib texts off each other and off what their axes show, and draw leader lines.

    Call it last, once the limits and the figure's size are final, or again after they change.

    Args:
        texts: From `Axes.text` or `Axes.annotate`. Each stands at the point that it names.
        avoid: Artists, or [x, y] points of the data, to keep off in place of all that is shown.
        max_distance: In points, from a label's edge to what it names. A label that finds no place
            that near is hidden. Earlier labels get their places first.
        leaders: Whether to draw them, or the arguments of their `LineCollection`.

    Returns:
        The leaders of each axes that got any.
    """
    kind = import_extra("matplotlib.text", "plot").Text
    longest = (
        math.inf if max_distance is None else between(max_distance, "max_distance", 0, math.inf)
    )
    style = leaders if isinstance(leaders, dict) else {} if flag(leaders, "leaders") else None
    if not isinstance(texts, kind) and not np.iterable(texts):
        raise InputError(f"texts must be a list of matplotlib texts; got {brief(texts)}")
    by_axes: dict[Any, dict[Text, None]] = {}
    for index, text in enumerate([texts] if isinstance(texts, kind) else texts):
        if not isinstance(text, kind) or text.axes is None or text.axes.name == "3d":
            raise InputError(f"text {index} must be a text in 2-D axes; got {brief(text)}")
        by_axes.setdefault(text.axes, {})[text] = None
        if index == MOST_LABELS:
            raise InputError(f"at most {MOST_LABELS:,} labels can be placed")
    avoid = None if avoid is None else read_avoid(avoid)
    if style:
        _leaders([], style)  # a wrong argument must fail before anything moves
    waiting = {text for group in by_axes.values() for text in group}
    _start_again(waiting)
    for figure in {axes.get_figure(root=True) for axes in by_axes}:
        if engine := figure.get_layout_engine():
            engine.execute(figure)
    drawn = []
    for axes, group in by_axes.items():
        axes.apply_aspect()
        ink = Ink(axes, avoid, waiting)
        drawn.append(_place(axes, list(group), ink, longest, style))
        waiting -= group.keys()
    return [lines for lines in drawn if lines is not None]


def _start_again(texts: Iterable[Text]) -> None:
    """Undo an earlier placement, except where the user has moved the text since."""
    stale: dict[LineCollection, list[int]] = {}
    for text in texts:
        text.set_in_layout(False)  # it will lie inside the axes, and must not resize them
        if placed := vars(text).pop(_NOTE, None):
            if tuple(text.get_unitless_position()) == placed.after:
                text.set_position(placed.before)
            if placed.hidden:
                text.set_visible(True)
            if placed.leader is not None:
                stale.setdefault(placed.leaders, []).append(placed.leader)
    for lines, numbers in stale.items():
        segments = [path.vertices for path in lines.get_paths()]
        for number in numbers:
            segments[number] = np.zeros((0, 2))
        lines.set_segments(segments)
        if lines.axes and not any(np.size(segment) for segment in segments):
            lines.remove()


def _by_transform(texts: list[Text]) -> Iterable[tuple[Transform, list[int]]]:
    """Texts mostly share one, and a call for all of them costs about as much as for one."""
    groups: dict[int, tuple[Transform, list[int]]] = {}
    for index, text in enumerate(texts):
        transform = text.get_transform()
        groups.setdefault(id(transform), (transform, []))[1].append(index)
    return groups.values()


def _anchors(texts: list[Text], places: Floats, ink: Ink) -> Floats:
    """In pixels, the point that each names."""
    anchors = np.empty_like(places)
    for transform, some in _by_transform(texts):
        anchors[some] = transform.transform(places[some])
    for index, text in enumerate(texts):
        if hasattr(text, "xy"):  # an annotation
            anchors[index] = text._get_position_xy(ink.renderer)  # type: ignore[attr-defined]
    return anchors


def _measure(text: Text, ink: Ink) -> Floats:
    """In pixels, the corners of its box."""
    from matplotlib.text import Annotation, Text

    if isinstance(text, Annotation):
        text.update_positions(ink.renderer)
    # Without an annotation's arrow. Given no renderer, each text may make and keep one of its own.
    box = Text.get_window_extent(text, ink.renderer)
    if (frame := text.get_bbox_patch()) is not None:
        text.update_bbox_position_size(ink.renderer)
        box = frame.get_window_extent()
    return box.get_points()


def _place(
    axes: Axes, texts: list[Text], ink: Ink, longest: float, style: dict[str, Any] | None
) -> LineCollection | None:
    texts = [text for text in texts if text.get_visible() and text.get_text()]
    places = np.array([text.get_unitless_position() for text in texts], float).reshape(-1, 2)
    table = np.full((len(texts), 3, 2), np.nan)
    table[:, 2] = anchors = _anchors(texts, places, ink)
    lower, upper = axes.bbox.padded(0.5).get_points()
    for index in np.flatnonzero(((lower <= anchors) & (anchors <= upper)).all(axis=1)):
        table[index, :2] = _measure(texts[index], ink)
    shown = np.flatnonzero((np.abs(table) < 1e7).all(axis=(1, 2)))
    texts, table, places = [texts[k] for k in shown], table[shown], places[shown]
    cells, scale = ((table - ink.origin) / ink.cell).reshape(-1, 6), ink.point / ink.cell
    found = _core.place_labels(ink.cells, cells, MARGIN * scale, longest * scale)
    moves, fates, anchors = found[:, :2] * ink.cell, found[:, 2], table[:, 2]
    ends = anchors.clip(table[:, 0] + moves, table[:, 1] + moves)
    led = moves.any(axis=1) & (np.hypot(*(ends - anchors).T) >= SHORTEST_LEADER * ink.point)
    led &= np.array([getattr(text, "arrow_patch", None) is None for text in texts], bool)
    lines = None
    if style is not None and led.any():
        points = axes.transData.inverted().transform(np.c_[anchors, ends][led].reshape(-1, 2))
        lines = _leaders(points.reshape(-1, 2, 2), style)
        axes.add_collection(lines, autolim=False)
    moved = places.copy()
    for transform, some in _by_transform(texts):
        moved[some] = transform.inverted().transform(
            transform.transform(places[some]) + moves[some]
        )
    moved = np.where(moves.any(axis=1, keepdims=True), moved, places)
    numbers = iter(range(len(texts)))
    rows = zip(
        texts, map(tuple, places.tolist()), map(tuple, moved.tolist()), fates, led, strict=True
    )
    for text, before, after, fate, has_leader in rows:
        if after != before:
            text.set_position(after)
        if hidden := bool(fate == NO_PLACE and longest < math.inf):
            text.set_visible(False)
        number = next(numbers) if has_leader and lines else None
        vars(text)[_NOTE] = _Placed(before, after, hidden, lines, number)
    if fates.any() and longest == math.inf:
        warnings.warn(
            f"of {len(texts)} labels, {(fates == ON_INK).sum()} found room only on top of the "
            f"plot, and {(fates == NO_PLACE).sum()} found none and stay where they were. Use a "
            "larger figure or a smaller font, or give max_distance to hide them",
            stacklevel=3,
        )
    return lines


def _leaders(segments: Floats | list[Floats], style: dict[str, Any]) -> LineCollection:
    from matplotlib.collections import LineCollection

    lines = LineCollection(list(segments), color="0.45", linewidth=0.5, zorder=2.5)
    try:
        lines.set(**style)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"leaders: {error}") from None
    return lines
