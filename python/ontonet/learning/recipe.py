"""The estimator's settings, checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from ontonet.checks import between, flag, whole
from ontonet.errors import InputError, one_of

ZIPS = ("ramp", "one_shot", "hard", "switch")
_PAPER = {
    "depth": 4, "width": 128, "branch_width": 0, "skip": False, "replay": False, "zip": "ramp",
}  # fmt: skip
PRESETS: dict[str, dict[str, Any]] = {
    "paper": _PAPER,
    "reservations": _PAPER | {"lasso": 1.0, "freeze": True},
}
_WHOLE = {
    "width": (1, 16_384),
    "depth": (1, 64),
    "branch_width": (0, 4096),
    "batch_size": (1, 65_536),
    "steps": (1, 10_000_000),
}
_REAL = {
    "leak": (0, 1), "lasso": (0, 100), "keep": (0, 1), "learning_rate": (1e-9, 10),
    "weight_decay": (0, 10), "label_smoothing": (0, 0.5),
}  # fmt: skip


@dataclass(frozen=True)
class Recipe:
    freeze: bool
    replay: bool
    width: int
    depth: int
    branch_width: int
    skip: bool
    leak: float
    zip: str | None
    lasso: float
    keep: float
    steps: int | None
    batch_size: int
    optimizer: str
    learning_rate: float
    weight_decay: float
    label_smoothing: float

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        values = {field.name: given[field.name] for field in fields(cls)}
        for key, (least, most) in _WHOLE.items():
            if key != "steps" or values[key] is not None:
                values[key] = whole(values[key], key, least)
                if values[key] > most:
                    raise InputError(f"{key} must be at most {most:,}; got {values[key]:,}")
        for key, (low, high) in _REAL.items():
            values[key] = between(values[key], key, low, high)
        for key in "freeze", "replay", "skip":
            values[key] = flag(values[key], key)
        values["optimizer"] = one_of("optimizer", values["optimizer"], ("adam", "sgd"))
        if values["zip"] is not None:
            values["zip"] = one_of("zip", values["zip"], ZIPS)
            if values["depth"] < 2:
                raise InputError("a zip needs a block below the top one: set depth to 2 or more")
        return cls(**values)

    def engine_settings(self, **changes: object) -> dict[str, object]:
        """See TrainSettings in cpp/network/trainer.hpp."""
        return {
            "batch": self.batch_size, "adam": self.optimizer == "adam", "rate": self.learning_rate,
            "cooling": 0.5, "decay": self.weight_decay, "clip": 1.0,
            "smoothing": self.label_smoothing, "distil": False, "identity": 0.0, "ramp": 1,
            "hard": False, "functional": 0.0, "lasso": 0.0, "spared": 0,
        } | changes  # fmt: skip

    def steps_for(self, rows: int, fresh: int, classes: int, rarest_share: float) -> int:
        """35 passes over the new rows, fewer over very many, and enough for every class."""
        passes = max(3.0, 35 * min(1.0, math.sqrt(20_000 / max(rows, 1))))
        samples = max(
            passes * rows,
            50_000 * self.depth,
            300 * fresh + 50 * classes,
            min(100 / rarest_share, 400_000),
        )
        # What is about to be locked gets no second chance.
        return self.steps or math.ceil((1 + self.freeze) * samples / self.batch_size)
