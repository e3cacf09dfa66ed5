"""Runs of the engine within one stage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ontonet.checks import Bools
from ontonet.errors import InputError
from ontonet.learning.engine import engine
from ontonet.learning.lesson import Lesson
from ontonet.learning.network import Network
from ontonet.learning.recipe import Recipe
from ontonet.learning.scaling import Singles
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
        if not arrays["cells"].size and count >= len(arrays["rows"]):
            return np.asarray(arrays["rows"])
        return engine().sample(self.lesson.drawn(count, self.rng), int(self.rng.integers(2**63)))

    def run(
        self, phase: str, network: Network, masks: list[Bools], steps: int, **changes: Any
    ) -> Network:
        arrays = self.lesson.drawn(steps * self.recipe.batch_size, self.rng)
        settings, seed = self.recipe.engine_settings(**changes), int(self.rng.integers(2**63))
        run = engine().Training(network.layers, network.leak, masks, arrays, settings, seed)

        going, poll = True, timed_reports(self.report, steps)
        while going:
            going = run.run(WATCHED_STEPS if self.watch else steps, poll)
            network = network.with_layers(run.layers())
            if not all(np.isfinite(layer).all() for layer in network.layers):
                raise InputError("training diverged; lower learning_rate")
            if self.watch:
                self.watch(phase, run.step, steps, run.pressure, network)
        return network
