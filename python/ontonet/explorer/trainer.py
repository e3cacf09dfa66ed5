"""The trainer's tab."""

from functools import partial
from typing import Any

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import (
    Button,
    ColumnDataSource,
    Legend,
    LegendItem,
    PreText,
    Select,
    Spacer,
    Toggle,
)
from bokeh.palettes import RdBu11, interp_palette
from bokeh.plotting import figure

from ontonet.explorer.workshop import EXPERIMENTS, Workshop
from ontonet.learning.classifier import OntologyClassifier
from ontonet.learning.pictures import COLOURS, layer_names, owner_colours

FRAME_MS = 50
MOST_PIXELS, MOST_POINTS, SHOWN_ROWS = 256, 400, 24
WIDTH = 1100
_PALETTE = interp_palette(RdBu11, 255)


def panel(title: str, width: int, height: int, *, axes: bool = False, **options: Any) -> Any:
    plot = figure(
        title=title, width=width, height=height, toolbar_location=None, tools="", **options
    )
    plot.axis.visible = plot.grid.visible = axes
    return plot


def _pixels(matrix: Any) -> Any:
    """From −1 to 1, with the first row on top. A large matrix is thinned evenly."""
    step = 1 + (np.array(matrix.shape) - 1) // MOST_PIXELS
    few = matrix[:: step[0], :: step[1]][::-1]
    return np.ascontiguousarray(few / max(float(np.abs(few).max()), 1e-12), np.float32)


class TrainerView:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self._drawn: OntologyClassifier | None = None
        self._images: list[ColumnDataSource] = []
        self._levels: list[str] | None = None
        self._matrices, self._curves = column(Spacer()), row()
        self._status = PreText(
            name="status", width=WIDTH, stylesheets=["pre {white-space: pre-wrap}"]
        )
        self._lines = ColumnDataSource()
        self._owners = ColumnDataSource({"x": [], "colour": [], "owner": []})
        strip = panel("The owner of each neuron", WIDTH, 120, y_range=(0, 1))
        strip.add_layout(Legend(orientation="horizontal", border_line_color=None), "below")
        strip.rect(
            "x",
            0.5,
            1,
            1,
            source=self._owners,
            fill_color="colour",
            line_color="#cccccc",
            legend_field="owner",
        )
        self.layout = column(self._controls(), self._status, self._matrices, strip, self._curves)

    def _controls(self) -> Any:
        shop, self._level = self.workshop, Select(width=130)
        self._lock, self._memory, self._pause = (
            Toggle(label=word) for word in ("Lock", "Memory", "Pause")
        )
        self._lock.on_click(lambda on: shop.model.set_params(freeze=on))
        self._memory.on_click(lambda on: shop.model.set_params(replay=on))
        self._pause.on_click(shop.pause)

        def button(label: str, action: Any) -> Button:
            def act() -> None:
                action()
                self._pause.active = False

            made = Button(label=label)
            made.on_click(act)
            return made

        self._idle_only = [
            button("Train", lambda: shop.train(self._level.value)),
            button("Zip: ramp", partial(shop.zip, "ramp")),
            button("Zip: one shot", partial(shop.zip, "one_shot")),
            button("Extend", lambda: shop.extend(self._level.value)),
            self._lock,
            self._memory,
        ]
        experiments = [button(f"Experiment {k}", partial(shop.experiment, k)) for k in EXPERIMENTS]
        return row(
            self._level, *self._idle_only, self._pause, button("Reset", shop.reset), *experiments
        )

    def refresh(self) -> None:
        shop, model = self.workshop, self.workshop.shown
        for control in self._idle_only:
            control.disabled = shop.busy
        self._lock.active, self._memory.active = bool(shop.model.freeze), bool(shop.model.replay)
        if model is self._drawn:
            return
        self._drawn, fitted = model, model.__sklearn_is_fitted__()
        if list(shop.subject.levels) != self._levels:
            self._lay_out_curves(list(shop.subject.levels))
        matrices = [layer[1:] for layer in model.network_.layers] if fitted else []
        if fitted and len(shop.held_out):
            matrices += model.activations(shop.held_out[:SHOWN_ROWS])
        if len(matrices) != len(self._images):
            self._lay_out_matrices(len(matrices), model.network_.depth if fitted else 0)
        for source, matrix in zip(self._images, matrices, strict=True):
            source.data = {"image": [_pixels(matrix)]}

        owners, colours = owner_colours(model) if fitted else ([], {})
        if owners != self._owners.data["owner"]:
            shades = [colours[owner] for owner in owners]
            self._owners.data = {"x": list(range(len(owners))), "colour": shades, "owner": owners}
        moments = shop.history[:: -1 - len(shop.history) // MOST_POINTS][::-1]
        lines = {
            key: [getattr(m, key) for m in moments] for key in ("step", "off_diagonal", "pressure")
        }
        for index, name in enumerate(shop.subject.levels):
            lines[f"level {index}"] = [moment.accuracy.get(name, np.nan) for moment in moments]
        self._lines.data = {key: np.array(values, float) for key, values in lines.items()}
        scores = [f"{name} {share:.1%}" for m in moments[-1:] for name, share in m.accuracy.items()]
        if fitted and model.network_.depth > 1:
            scores.append(f"OffDiag {model.network_.off_diagonal():.3f}")
            scores.append(f"‖W − I‖/√n {model.network_.off_identity():.3f}")
        self._status.text = " · ".join([shop.message, *scores])

    def _lay_out_matrices(self, count: int, depth: int) -> None:
        titles, side = (
            [*layer_names(depth), *["activations, a row each"] * depth],
            WIDTH // (depth + 1),
        )
        self._images, plots = [], []
        for index, title in enumerate(titles[:count]):
            self._images.append(ColumnDataSource({"image": []}, name=title))
            height = min(side, 260) if index <= depth else 110
            plots.append(panel(title, side, height, x_range=(0, 1), y_range=(0, 1)))
            image = plots[-1].image("image", 0, 0, 1, 1, source=self._images[-1], palette=_PALETTE)
            image.glyph.color_mapper.update(low=-1, high=1)
        self._matrices.children = [
            row(part) for part in (plots[: depth + 1], plots[depth + 1 :]) if part
        ] or [Spacer()]

    def _lay_out_curves(self, levels: list[str]) -> None:
        self._levels = levels
        self._level.update(options=list(levels), value=levels[0] if levels else "")
        accuracy = panel("Accuracy on held-out rows", WIDTH // 2, 230, axes=True, y_range=(0, 1.03))
        zipping = panel("The top block", WIDTH // 2, 230, axes=True)
        curves = [(accuracy, f"level {k}", name) for k, name in enumerate(levels)]
        curves += [(zipping, "off_diagonal", "OffDiag"), (zipping, "pressure", "λ")]
        self._lines = ColumnDataSource(
            {key: [] for key in ("step", *(key for _, key, _ in curves))}
        )
        legends = {plot: Legend() for plot in (accuracy, zipping)}
        for index, (plot, key, name) in enumerate(curves):
            line = plot.line(
                "step", key, source=self._lines, color=COLOURS[index % len(COLOURS)], width=2
            )
            legends[plot].items.append(LegendItem(label={"value": name}, renderers=[line]))
        for plot, legend in legends.items():
            plot.add_layout(legend, "right")
        self._curves.children = [accuracy, zipping]
