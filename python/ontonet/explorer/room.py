"""The scene's tab: drag an object, and the rest is repaired around it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh import events
from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.models import Button, ColumnDataSource, PreText, Select

import ontonet as on
from ontonet.checks import Floats
from ontonet.explorer.trainer import WIDTH, panel
from ontonet.scenes import pictures

TIME_LIMIT = 0.025  # seconds for a repair during a drag
_HEIGHT = 620


def dragged(scene: on.Scene, index: int, to: Floats) -> on.Result:
    """The object is held at a place in plan. Its own locks still count."""
    positions, locked, plan = scene.positions.copy(), scene.locked.copy(), min(scene.dim, 2)
    positions[index, :plan] = np.where(locked[index, :plan], positions[index, :plan], to[:plan])
    locked[index, :plan] = True
    return on.repair(scene.replace(positions=positions, locked=locked), time_limit=TIME_LIMIT)


class RoomView:
    def __init__(self, scenes: Sequence[on.Scene], document: Document) -> None:
        self._scenes, self._document = scenes, document
        self._held: int | None = None
        self._pointer: Floats | None = None  # not yet answered
        self._bodies = ColumnDataSource(name="bodies")
        self._regions = ColumnDataSource()
        self._report = PreText(name="report", width=WIDTH)
        self._plot = panel("", WIDTH, _HEIGHT, x_range=(0, 1), y_range=(0, 1), name="room")
        self._plot.update(frame_width=WIDTH - 20, frame_height=_HEIGHT - 20)
        titles = [
            (str(k), f"scene {k}" if s.id is None else str(s.id)) for k, s in enumerate(scenes)
        ]
        self._choice = Select(options=list(titles), value="0")
        self._choice.on_change("value", lambda attr, old, new: self._open())
        reset = Button(label="Reset scene")
        reset.on_click(self._open)
        self._open()

        plot, bodies = self._plot, self._bodies
        plot.patches(
            "xs",
            "ys",
            source=self._regions,
            fill_color=None,
            line_color=pictures.INK,
            line_width=2,
            hatch_pattern="hatch",
        )
        plot.multi_polygons(
            "xs", "ys", source=bodies, color="colour", fill_alpha=0.3, line_width=1.5
        )
        plot.scatter("x", "y", source=bodies, color="colour", size=4)
        plot.text(
            "x", "y", "name", source=bodies, text_align="center", text_font_size="11px", y_offset=-3
        )
        plot.on_event(events.PanStart, self._grab)
        plot.on_event(events.Pan, self._move)
        plot.on_event(events.PanEnd, self._drop)
        self.layout = column(row(self._choice, reset), plot, self._report)

    def _open(self) -> None:
        self._scene, self._held = self._scenes[int(self._choice.value)], None
        self._show(on.repair(self._scene, time_limit=2))
        self._settle()
        regions, (low, high) = pictures.regions_and_window(self._scene, self._outlines)
        # One length is as long across as up.
        frame = np.array([WIDTH - 20, _HEIGHT - 20])
        half, middle = frame * ((high - low) / frame).max() / 2, (low + high) / 2
        self._reach = half.max() / 50
        for axis, bounds in enumerate([self._plot.x_range, self._plot.y_range]):
            bounds.update(start=middle[axis] - half[axis], end=middle[axis] + half[axis])
        self._regions.data = {
            "xs": [corners[:, 0] for _, corners in regions],
            "ys": [corners[:, 1] for _, corners in regions],
            "hatch": ["/" if zone else " " for zone, _ in regions],
        }

    def _show(self, result: on.Result) -> None:
        scene, self._result = self._scene, result
        self._outlines = pictures.footprints(scene, result.positions, result.yaw)
        ends = [(np.nanmin(one, axis=0), np.nanmax(one, axis=0)) for one in self._outlines]
        low, high = np.reshape(ends, (-1, 2, 2)).swapaxes(0, 1)
        self._centres, self._halves = (low + high) / 2, (high - low) / 2
        rings = [pictures.rings_in(outline) for outline in self._outlines]
        self._bodies.data = {
            "xs": [[[ring[:, 0].tolist() for ring in own]] for own in rings],
            "ys": [[[ring[:, 1].tolist() for ring in own]] for own in rings],
            "x": self._centres[:, 0].tolist(),
            "y": self._centres[:, 1].tolist(),
            "name": list(scene.names) if len(scene) <= pictures.MOST_LABELS else [""] * len(scene),
            "colour": pictures.colours(scene, result.conflict).tolist(),
        }
        self._report.text = str(result)

    def _settle(self) -> None:
        """The next drag starts from what is shown."""
        self._scene = self._scene.replace(positions=self._result.positions, yaw=self._result.yaw)

    def _grab(self, event: Any) -> None:
        """The smallest object under the pointer."""
        pointer, self._held = np.array([event.x, event.y]), None
        halves = self._halves
        under = (np.abs(self._centres - pointer) <= np.maximum(halves, self._reach)).all(axis=1)
        if under.any():
            self._held = int(np.where(under, halves.prod(axis=1), np.inf).argmin())
            position = self._scene.positions[self._held, : min(self._scene.dim, 2)]
            self._offset = np.pad(position, (0, 2 - len(position))) - pointer

    def _move(self, event: Any) -> None:
        """Moves that come faster than they are answered are skipped."""
        if self._held is not None and None not in (event.x, event.y):
            if self._pointer is None:
                self._document.add_next_tick_callback(self._answer)
            self._pointer = np.array([event.x, event.y])

    def _answer(self) -> None:
        pointer, self._pointer = self._pointer, None
        if pointer is not None and self._held is not None:
            try:
                self._show(dragged(self._scene, self._held, pointer + self._offset))
            except on.InputError as error:
                self._report.text = f"That failed, and nothing changed: {error}"

    def _drop(self, event: Any) -> None:
        self._answer()
        self._settle()
        self._held = None
