"""What an axes shows, as a grid of cells.

The artists are drawn, and the ink is what counts. So markers, curves, bars and legends need no case
of their own, and a million points cost no more than their drawing.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ontonet.checks import Bools, Floats, brief, floats
from ontonet.errors import InputError

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

type Avoided = tuple[list[Artist], Floats]

DEEPEST = 8  # lists in `avoid`
BACKGROUND = 1 / 3  # filled areas that cover more of the axes than this are what labels go on


def read_avoid(avoid: Any) -> Avoided:
    """Artists and points, in lists of any depth."""
    from matplotlib.artist import Artist

    artists: list[Artist] = []
    points = [np.zeros((0, 2))]

    def read(part: Any, depth: int) -> None:
        if isinstance(part, Artist):
            return artists.append(part)
        if np.iterable(part) and not isinstance(part, str) and depth < DEEPEST:
            with suppress(InputError):
                if (numbers := floats(part, "avoid")).shape[-1:] == (2,):
                    return points.append(numbers.reshape(-1, 2))
            for entry in part:
                read(entry, depth + 1)
        elif part is not None:  # as an errorbar has for the parts that it lacks
            raise InputError(f"avoid must be artists or [x, y] points; got {brief(avoid)}")

    read(avoid, 0)
    return artists, np.concatenate(points)


class Ink:
    """`cells` covers the axes, by y and then x. A cell is about a point wide, in whole pixels."""

    def __init__(self, axes: Axes, avoid: Avoided | None, labels: Collection[Artist]) -> None:
        from matplotlib.backends.backend_agg import RendererAgg
        from matplotlib.patches import PathPatch, Rectangle

        figure = axes.get_figure(root=True)
        assert figure is not None
        axes.get_xlim()  # applies any autoscaling that is due
        self.axes, self.point = axes, figure.dpi / 72
        self.cell = max(1, round(self.point))
        width, height = np.ceil(figure.bbox.size).astype(int).tolist()
        self.renderer: Any = RendererAgg(width, height, figure.dpi)  # type: ignore[no-untyped-call]
        lower, upper = np.clip(axes.bbox.get_points(), 0, [width, height])
        self.origin = np.ceil(lower).astype(int)
        self._end = self.origin + (upper - self.origin).clip(0).astype(int) // self.cell * self.cell
        self.cells = self._of_all(labels) if avoid is None else self._of_chosen(avoid, labels)
        if not isinstance(patch := axes.patch, Rectangle):  # as of polar axes
            self.cells |= ~self._of([PathPatch(patch.get_path(), transform=patch.get_transform())])

    def _of(self, artists: Iterable[Artist]) -> Bools:
        self.renderer.clear()
        for artist in artists:
            artist.draw(self.renderer)
        (left, bottom), (right, top) = self.origin, self._end
        inked = np.asarray(self.renderer.buffer_rgba())[::-1, :, 3][bottom:top, left:right] > 0
        shifts = range(self.cell)
        rows = np.logical_or.reduce([inked[k :: self.cell] for k in shifts])
        cells: Bools = np.logical_or.reduce([rows[:, k :: self.cell] for k in shifts])
        return cells

    def _of_all(self, labels: Collection[Artist]) -> Bools:
        """Twin axes show in the same place, so theirs counts too."""
        from matplotlib.collections import LineCollection, PathCollection

        marks: list[Artist] = []
        areas: list[Artist] = []
        for axes in self.axes.figure.axes:
            if axes is not self.axes and axes.bbox.bounds != self.axes.bbox.bounds:
                continue
            axes.get_xlim()
            bars = {bar for container in axes.containers for bar in container.get_children()}
            for patch in axes.patches:
                (marks if patch in bars or not patch.get_fill() else areas).append(patch)
            for many in axes.collections:
                thin = isinstance(many, PathCollection | LineCollection)
                (marks if thin or not getattr(many, "filled", True) else areas).append(many)
            marks += *axes.lines, *axes.texts, *axes.artists, *axes.tables, *axes.child_axes
            marks += filter(None, [axes.get_legend()])
            areas += axes.images
        cells = self._of(mark for mark in marks if mark not in labels)
        if areas and (filled := self._of(areas)).sum() <= BACKGROUND * filled.size:
            cells |= filled
        return cells

    def _of_chosen(self, avoid: Avoided, labels: Collection[Artist]) -> Bools:
        from matplotlib.lines import Line2D

        artists, points = avoid
        dots = Line2D(*points.T, ls="", marker="o", transform=self.axes.transData)
        dots.set_figure(self.axes.figure)
        return self._of(artist for artist in (*artists, dots) if artist not in labels)
