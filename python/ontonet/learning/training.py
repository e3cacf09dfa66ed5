"""Runs of the engine within one stage."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ontonet.checks import Bools
from ontonet.errors import InputError
from ontonet.learning.engine import engine
from ontonet.learning.lesson import Lesson, samples
from ontonet.learning.network import Network
from ontonet.learning.recipe import Recipe
from ontonet.learning.rows import Singles
from ontonet.progress import Reporter, timed_reports

Watcher = Callable[[str, int, int, float, Network], object]  # phase, step, steps, λ, network
WATCHED_STEPS = 25


@dataclass
class Trainer:
    recipe: Recipe
    lesson: Lesson
    rng: np.random.Generator
    report: Reporter
    watch: Watcher | None

    def sample(self, count: int) -> Singles:
        """Real rows, each once, if there are no cells; or else a mixture as in training."""
        arrays = self.lesson.arrays
        if "means" not in arrays and count >= len(arrays["rows"]):
            return np.asarray(arrays["rows"])
        return samples(arrays, self.lesson.sources(count, self.rng), self.rng)

    def run(
        self,
        phase: str,
        network: Network,
        masks: list[Bools],
        steps: int,
        paces: Any = 1.0,
        **changes: Any,
    ) -> Network:
        """The network's tables are changed in place. `paces` scale each output's rate."""
        lesson = replace(self.lesson, owners=None) if "distil" in changes else self.lesson
        arrays = lesson.drawn(steps, self.recipe.batch_size, self.rng)
        arrays["paces"] = np.full(network.outputs, paces, np.float32)
        settings = self.recipe.engine_settings(group=lesson.group, **changes)
        seed = int(self.rng.integers(2**63))
        run = engine().Training(
            network.layers, network.tables, network.leak, masks, arrays, settings, seed
        )

        going, poll = True, timed_reports(self.report, steps)
        while going:
            going = run.run(WATCHED_STEPS if self.watch else steps, poll)
            network = network.with_layers(run.layers())
            if not all(np.isfinite(layer).all() for layer in network.layers + network.tables):
                raise InputError("training diverged; lower learning_rate")
            if self.watch:
                now = replace(network, tables=tuple(table.copy() for table in network.tables))
                self.watch(phase, run.step, steps, run.pressure, now)
        return network
