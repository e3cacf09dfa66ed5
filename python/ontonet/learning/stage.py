"""One stage: remember, reserve, learn, zip, and then sleep or lock."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Ints
from ontonet.errors import InputError
from ontonet.learning.knowledge import Knowledge, check_size
from ontonet.learning.lesson import Lesson, own_cells, plan_lesson
from ontonet.learning.memory import remember
from ontonet.learning.network import Network
from ontonet.learning.recipe import Recipe
from ontonet.learning.training import Trainer
from ontonet.learning.zipping import refit_rows, zip_top
from ontonet.progress import Reporter

Watcher = Callable[[str, int, int, float, Knowledge], object]
MOST_GROWTH = 10
MOST_WEIGHTS = 500_000_000
SHARPENING = 4.0  # of the softmax, for each unit of label smoothing


class Stage:
    """`before` has the stage's classes in its catalogue already, and `classes` numbers the rows."""

    def __init__(
        self,
        before: Knowledge,
        x: NDArray[Any],
        classes: Ints,
        recipe: Recipe,
        rng: np.random.Generator,
        report: Reporter,
        watch: Watcher | None,
    ) -> None:
        self.before, self.recipe, self.rng = before, recipe, rng
        self.report, self.watch = report, watch
        moments = before.moments.with_rows(x)
        self.frame = moments.frame()
        self.rows = self.frame.rows(x)
        self.known, self.outputs = self._remembered(replace(before, moments=moments), classes)
        self.replays = recipe.replay or not len(x)
        self.network = before.network
        if before.arrivals and not recipe.freeze:
            # A feature that has grown far past its old range would swamp every score.
            calm = np.minimum(1, MOST_GROWTH * before.moments.frame().unit / self.frame.unit)
            self.network = self.network.reframed(0 * calm, calm)
        self.network = self.network.reframed(self.frame.shift, self.frame.unit)

    def learn(self) -> Knowledge:
        recipe, fresh = self.recipe, len(self.known.classes) - len(self.before.classes)
        trainer = self._trainer(self._lesson())
        arrivals = (*self.before.arrivals, len(self.known.catalogue.ids))
        self.known = replace(self.known, arrivals=arrivals, scoring=self._scoring())
        if recipe.freeze and not fresh:  # all is locked; the memory keeps the rows for a sleep
            return self.known
        self.known = replace(self.known, sharpness=1 + SHARPENING * recipe.label_smoothing)
        self._reserve(fresh)
        rarest = trainer.lesson.rarest_share(self.outputs)
        steps = recipe.steps_for(len(self.outputs), fresh, len(self.known.outcomes), rarest)
        if recipe.lasso:
            self._thin_out(trainer, steps)
        network = trainer.run("learn", self.network, self._masks(not self.replays), steps)
        if recipe.zip:
            network = zip_top(recipe.zip, trainer, network, self._masks(False))
        return self._with(network)

    def zip(self, method: str, x: NDArray[Any] | None) -> Knowledge:
        """Nothing but the zip: on samples from the memory, or on rows, which need no labels."""
        if x is None:
            lesson = self._lesson()
        else:
            if method == "one_shot" and len(x) > refit_rows(self.network):
                x = x[self.rng.choice(len(x), refit_rows(self.network), replace=False)]
            check_size(x)
            lesson = plan_lesson(
                self.known, self.frame.rows(x), np.zeros(len(x), np.int32), (), None
            )
        return self._with(zip_top(method, self._trainer(lesson), self.network, self._masks(False)))

    def _lesson(self) -> Lesson:
        """It also settles which outputs are outcomes."""
        cells = [[cell.seen(self.frame) for cell in group] for group in self.known.memory]
        own = own_cells(self.known, cells)
        self.known = replace(
            self.known, outcomes=tuple(k for k, flags in enumerate(own) if any(flags))
        )
        return plan_lesson(
            self.known, self.rows, self.outputs, cells, own if self.replays else None
        )

    def _trainer(self, lesson: Lesson) -> Trainer:
        def watch(phase: str, step: int, steps: int, pressure: float, now: Network) -> None:
            assert self.watch is not None
            self.watch(phase, step, steps, pressure, self._with(now))

        return Trainer(self.recipe, lesson, self.rng, self.report, self.watch and watch)

    def _remembered(self, known: Knowledge, classes: Ints) -> tuple[Knowledge, Ints]:
        """With the rows in memory; and the output of each."""
        places = {number: output for output, number in enumerate(known.classes)}
        present, which, counts = np.unique(classes, return_inverse=True, return_counts=True)
        outputs = np.array([places.setdefault(n, len(places)) for n in present.tolist()], np.int32)
        features, width = known.network.features, max(known.network.width, self.recipe.width)
        if (features + width) * (len(places) + self.recipe.depth * width) > MOST_WEIGHTS:
            raise InputError(f"the network would pass the limit of {MOST_WEIGHTS:,} weights")
        memory = [*known.memory, *[[]] * (len(places) - len(known.memory))]
        groups = np.split(np.argsort(which, kind="stable"), np.cumsum(counts))
        for output, group in zip(outputs, groups, strict=False):
            memory[output] = remember(memory[output], self.rows[group], self.frame, self.rng)
        return replace(known, classes=tuple(places), memory=tuple(memory)), outputs[which]

    def _scoring(self) -> tuple[tuple[int, ...], ...]:
        """A class is scored by the outcomes below it. Only sleep revises that for an old class."""
        known, outcomes = self.known, set(self.known.outcomes)
        asleep = self.recipe.replay and not self.recipe.freeze
        kept = () if asleep else self.before.scoring
        own = {number: (output,) for output, number in enumerate(known.classes)}
        found = [
            tuple(k for k in known.below.get(key, ()) if k in outcomes)
            for key in known.catalogue.ids
        ]
        # A new taxonomy may have moved all of a class's subclasses away.
        return (
            *kept,
            *(below or own.get(n, ()) for n, below in enumerate(found) if n >= len(kept)),
        )

    def _reserve(self, fresh: int) -> None:
        """Wake the dead neurons, and grow if they are too few. Branches get some of their own."""
        recipe, known = self.recipe, self.known
        shared = (known.capacity or recipe.width) - self.network.width
        if recipe.freeze and self.network.width:
            needed = min(max(16, round(2.5 * math.sqrt(len(self.outputs)))), recipe.width)
            shared = shared if 4 * shared >= needed else needed
        lineages = (
            known.catalogue.lineages[n] for n in known.classes[len(known.classes) - fresh :]
        )
        served = set(() if recipe.freeze else known.branches)
        asking = {key: None for lineage in lineages for key in lineage[1:]}
        tops = [key for key in asking if key in known.catalogue.branches and key not in served]
        each = math.ceil(recipe.branch_width * min(1, 32 / max(len(tops), 1)))
        added = (*[None] * shared, *(key for key in tops for _ in range(each)))
        self.network = self.network.grown(len(added), fresh, self.rng)
        capacity = max(known.capacity, self.network.width)
        self.known = replace(known, branches=known.branches + added, capacity=capacity)
        # What may not be read is 0, also where a new taxonomy has moved a class.
        layers = zip(self.network.layers, self._masks(False), strict=True)
        self.network = self.network.with_layers(
            [np.where(mask | ~mask[0], layer, 0) for layer, mask in layers]
        )

    def _thin_out(self, trainer: Trainer, steps: int) -> None:
        """Group lasso on the open neurons. The dead ones return to the pool."""
        locked = self.before.network.width * self.recipe.freeze
        spared = math.ceil(self.recipe.keep * (self.network.width - locked))
        masks, lasso = self._masks(not self.replays), self.recipe.lasso
        network = trainer.run("reserve", self.network, masks, steps, lasso=lasso, spared=spared)
        alive = network.alive()
        alive[: max(locked, not alive.any())] = True
        self.network = network.only(alive)
        self.known = replace(self.known, branches=tuple(compress(self.known.branches, alive)))

    def _masks(self, only_taught: bool) -> list[Bools]:
        """The weights that may change. A branch's neurons feed that branch alone."""
        known, network = self.known, self.network
        tags = {key: tag for tag, key in enumerate(dict.fromkeys([None, *known.branches]))}
        of_neuron = np.array([tags[key] for key in known.branches], int)
        feeds = np.zeros((len(tags), network.outputs), bool)
        for key, tag in tags.items():
            feeds[tag, slice(None) if key is None else known.below.get(key, [])] = True
        between = (of_neuron[:, None] == 0) | (of_neuron[:, None] == of_neuron)
        masks = [np.ones(layer.shape, bool) for layer in network.layers]
        for mask in masks[1:]:
            mask[len(mask) - network.width :] = feeds[of_neuron] if mask is masks[-1] else between
        for mask in [masks[0], masks[-1]][: 1 + network.skip]:
            mask[1 : 1 + network.features] = self.frame.varies[:, None]
        for mask, old in zip(masks, self.before.network.layers, strict=True):
            mask[:, : old.shape[1] * self.recipe.freeze] = False
        if only_taught:
            masks[-1] &= np.isin(np.arange(network.outputs), self.outputs)
        return masks

    def _with(self, network: Network) -> Knowledge:
        network = network.reframed(-self.frame.shift / self.frame.unit, 1 / self.frame.unit)
        locked = network.over(self.before.network) if self.recipe.freeze else network
        return replace(self.known, network=locked)
