"""The estimator's settings, checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

from ontonet.checks import between, flag, thread_count, whole
from ontonet.errors import InputError, one_of

if TYPE_CHECKING:
    from ontonet.learning.knowledge import Knowledge

FULL_SAMPLES = 50_000  # of a stage of full length, at least
BRIEF_ROWS = 32  # a stage with no more is brief, unless the model has few itself
BRIEF_STEPS, BRIEF_STEPS_A_CLASS = 20, 40
TABLE_RATE = 150  # the rate for sparse features, as a multiple of `learning_rate`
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
    threads: int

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
        values["threads"] = thread_count(values["threads"])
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
            "table_rate": TABLE_RATE * self.learning_rate, "group": 0, "threads": self.threads,
        } | changes  # fmt: skip

    def width_for(self, known: Knowledge) -> int:
        """Sparse features are many, and each has a weight for every neuron. With several labels a
        row, dropout silences half of the neurons."""
        if known.network.tables:
            return math.ceil(self.width / 4)
        return self.width * (2 if known.catalogue.several else 1)

    def is_brief(self, rows: int, known: int, rested: int) -> bool:
        """Whether a stage adds too little to retrain for. `rested` rows were known at the last one
        that did, so a stream of small stages retrains each time that it has grown fourfold."""
        usual = self.replay and not (self.freeze or self.zip or self.lasso)
        return usual and 0 < rows <= min(BRIEF_ROWS, known / 4) and known + rows < 4 * rested

    def brief_steps(self, fresh: int) -> int:
        return self.steps or BRIEF_STEPS + round(BRIEF_STEPS_A_CLASS * math.sqrt(fresh))

    def steps_for(self, passes: float, rows: int, fresh: int, classes: int, rarest: float) -> int:
        """So many passes over the new rows, fewer over very many, and enough for every class."""
        samples = max(
            max(3.0, passes * min(1.0, math.sqrt(20_000 / max(rows, 1)))) * rows,
            FULL_SAMPLES * self.depth,
            300 * (fresh + min(fresh, 512)) + 50 * min(classes, 1024),
            min(100 / rarest, 400_000),
        )
        # What is about to be locked gets no second chance.
        return self.steps or math.ceil((1 + self.freeze) * samples / self.batch_size)
