"""One stage: remember, reserve, learn, zip, and then sleep or lock."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from ontonet.checks import Bools, Floats
from ontonet.errors import InputError
from ontonet.learning.discriminant import discriminant, shared_covariance
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.lesson import Lesson, own_cells, own_rows, plan_lesson, plan_marks
from ontonet.learning.material import take_in
from ontonet.learning.memory import Cells
from ontonet.learning.network import Network
from ontonet.learning.recipe import Recipe
from ontonet.learning.rows import Matrix, Taught, check_size, for_engine
from ontonet.learning.training import Trainer
from ontonet.learning.zipping import refit_rows, zip_top
from ontonet.progress import Reporter

Watcher = Callable[[str, int, int, float, Knowledge], object]
SHARPENING = 4.0  # of the softmax, for each unit of label smoothing
PASSES, SPARSE_PASSES, MARKED_PASSES = 35, 8, 100  # over the new rows
RECALL = 0.6  # learning afresh from the cells alone takes this share of a first stage's steps
HEAD_START = 0.5  # and learning on from the linear discriminant, this share
BRIEF_RATE, GENTLE_RATE, MARKED_RATE = 0.13, 0.03, 2.0  # shares of `learning_rate`
# The share of a brief stage's samples for each new row, for each new class, and for all of them.
STRESS, FRESH_STRESS, MOST_STRESS = 1 / 128, 1 / 16, 1 / 8
WIDE = 2048  # with more dense features, the rate falls in proportion
CATCH_UP = 6.0  # a new output's weights may travel so many times the size of the others
YOUNG_PACE = 12.0  # of an output that has had only brief stages
_NO_SPARSE_ZIP = "a zip needs dense features: set zip= from the first stage, which makes them so"


class Stage:
    """`before` has the stage's classes in its catalogue already."""

    def __init__(
        self,
        before: Knowledge,
        taught: Taught,
        recipe: Recipe,
        rng: np.random.Generator,
        report: Reporter,
        watch: Watcher | None,
    ) -> None:
        if before.network.tables and recipe.zip:
            raise InputError(_NO_SPARSE_ZIP)
        if not before.network.outputs and before.classes:  # it learns afresh, from the memory alone
            recipe = replace(recipe, replay=True)
        self.recipe, self.rng, self.report, self.watch = recipe, rng, report, watch
        self.before, self.known, self.material, unsettled = take_in(before, taught, recipe, rng)
        self.frame, added = self.material.frame, self.material.added
        self.brief = not unsettled and recipe.is_brief(added, before.rows, before.rested)
        self.replays = recipe.replay or not added
        self.network = self.before.network.reframed(self.frame.shift, self.frame.unit)
        self.fresh = len(self.known.classes) - self.network.outputs

    def learn(self) -> Knowledge:
        recipe, trainer = self.recipe, self._trainer(self._lesson())
        arrivals = (*self.before.arrivals, len(self.known.catalogue.ids))
        self.known = replace(self.known, arrivals=arrivals, scoring=self._scoring())
        if recipe.freeze and not self.fresh:  # all is locked; the memory keeps the rows for a sleep
            return replace(self.known, network=self.before.network)
        self._reserve(self.fresh)
        blank = self._start_head()
        smoothing = (
            0 if self.known.linear or self.known.catalogue.several else recipe.label_smoothing
        )
        rested = self.known.rested if self.brief else self.known.rows
        young = self.known.young + self.fresh if self.brief else 0
        sharpness = 1 + SHARPENING * smoothing
        self.known = replace(self.known, sharpness=sharpness, rested=rested, young=young)
        steps, rate = self._steps(trainer.lesson), self._rate()
        if recipe.lasso:
            self._thin_out(trainer, steps)
        masks = self._masks(not self.replays)
        if trainer.lesson.group and self._is_local():
            # Most outputs sit the stage out, so the neurons that they read must hold still.
            for mask, old in zip(masks[:-1], self.before.network.layers, strict=False):
                mask[:, : old.shape[1]] = False
        settings = {"rate": rate, "smoothing": smoothing}
        paces = self._paces(blank, rate * steps)
        network = trainer.run("learn", self.network, masks, steps, paces, **settings)
        if recipe.zip:
            network = zip_top(recipe.zip, trainer, network, self._masks(False))
        return self._with(network)

    def zip(self, method: str, x: Matrix | None) -> Knowledge:
        """Nothing but the zip: on samples from the memory, or on rows, which need no labels."""
        if self.network.tables:
            raise InputError(_NO_SPARSE_ZIP)
        if x is None:
            lesson = self._lesson()
        else:
            if method == "one_shot" and x.shape[0] > refit_rows(self.network):
                x = x[self.rng.choice(x.shape[0], refit_rows(self.network), replace=False)]
            check_size(x)
            rows = self.frame.rows(self.known.intake.centred(x))
            unlabelled = self.material._replace(
                rows=rows,
                weights=np.ones(len(rows)),
                outputs=np.zeros(len(rows), np.int32),
                added=len(rows),
            )
            lesson = plan_lesson(self.known, unlabelled, None, None)
        return self._with(zip_top(method, self._trainer(lesson), self.network, self._masks(False)))

    def _lesson(self) -> Lesson:
        """It also settles which outputs are outcomes."""
        known, material = self.known, self.material
        if known.catalogue.several:
            self.known = replace(known, outcomes=tuple(range(len(known.classes))))
            lesson = plan_marks(known, material, self.replays)
        else:
            if isinstance(known.memory, Cells):
                cells, owners = known.memory, known.memory.outputs
                own = own_cells(known, cells, self.frame)
            else:
                assert material.kept is not None
                cells, owners, own = (
                    None,
                    material.outputs,
                    own_rows(known, material.kept, self.rng),
                )
            self.known = replace(known, outcomes=tuple(np.unique(owners[own]).tolist()))
            lesson = plan_lesson(self.known, material, cells, own if self.replays else None)
        share = min(STRESS * material.added + FRESH_STRESS * self.fresh, MOST_STRESS)
        return lesson.stressed(share) if self.brief else lesson

    def _is_local(self) -> bool:
        touched = len(np.unique(self.material.outputs))
        return self.before.network.outputs > 0 and 0 < 10 * touched < len(self.known.classes)

    def _start_head(self) -> Bools:
        """From the linear discriminant, where that suits. Returns the outputs that start at 0."""
        known, network, recipe = self.known, self.network, self.recipe
        blank = np.arange(network.outputs) >= network.outputs - self.fresh
        if self.brief and not (known.linear and self.fresh):
            return blank
        covariance, cells = None, known.memory
        usual = network.skip and self.replays and not (recipe.freeze or recipe.zip or recipe.lasso)
        if usual and isinstance(cells, Cells) and len(known.outcomes) == network.outputs:
            covariance = shared_covariance(cells, self.frame)
        self.known = replace(known, linear=covariance is not None)
        if covariance is None:
            return blank
        assert isinstance(cells, Cells)
        head = np.pad(discriminant(cells, self.frame, covariance), ((0, network.width), (0, 0)))
        self.network = network.with_layers([*network.layers[:-1], head])
        return np.asarray(~head.any(axis=0))

    def _steps(self, lesson: Lesson) -> int:
        if self.brief:
            return self.recipe.brief_steps(self.fresh)
        passes = SPARSE_PASSES if self.network.tables else PASSES
        passes = MARKED_PASSES if self.known.catalogue.several and passes == PASSES else passes
        recalled = not (self.before.network.outputs or self.material.added)
        rows = self.known.rows if recalled else self.material.added
        sizes = rows, self.fresh, len(self.known.outcomes), lesson.rarest_share()
        steps = self.recipe.steps_for(passes, *sizes)
        share = min(RECALL if recalled else 1, HEAD_START if self.known.linear else 1)
        return self.recipe.steps or math.ceil(share * steps)

    def _rate(self) -> float:
        share = GENTLE_RATE if self.known.linear else 1.0
        if self.known.catalogue.several and not self.network.tables:
            share = MARKED_RATE
        if self.brief:  # any step churns old answers, so it is firm only where it corrects
            share = BRIEF_RATE if self._is_surprised() else GENTLE_RATE
        return self.recipe.learning_rate * share * min(1, WIDE / max(self.network.features, 1))

    def _is_surprised(self) -> bool:
        """Whether the network gets any of the new rows wrong."""
        if self.fresh or self.known.catalogue.several:
            return True
        new, predictor = slice(-self.material.added, None), self.network.predictor()
        best = predictor.best(for_engine(self.material.rows[new]), 1)
        return bool(np.any(best != self.material.outputs[new]))

    def _paces(self, blank: Bools, travel: float) -> Floats | float:
        """At a low rate, outputs that start at 0 learn faster, to reach the size of the others.

        So does a young one while its rows are answered wrongly.
        """
        if self.known.young and not (self.fresh or self.known.catalogue.several):
            taught = self.material.outputs[-self.material.added :]
            young = np.isin(np.arange(len(blank)), taught[taught >= len(blank) - self.known.young])
            return np.where(young & self._is_surprised(), YOUNG_PACE, 1.0)
        if blank.all() or not blank.any() or not (self.brief or self.known.linear):
            return 1.0
        others = np.flatnonzero(~blank)
        size = np.sqrt(np.mean(self.network.layers[-1][1:, others[:: 1 + len(others) // 64]] ** 2))
        return np.where(blank, max(1, CATCH_UP * size / travel), 1.0)

    def _trainer(self, lesson: Lesson) -> Trainer:
        def watch(phase: str, step: int, steps: int, pressure: float, now: Network) -> None:
            assert self.watch is not None
            self.watch(phase, step, steps, pressure, self._with(now))

        return Trainer(self.recipe, lesson, self.rng, self.report, self.watch and watch)

    def _scoring(self) -> tuple[tuple[int, ...], ...]:
        """A class is scored by the outcomes below it. Only sleep revises that for an old class."""
        known, outcomes = self.known, set(self.known.outcomes)
        asleep = self.recipe.replay and not self.recipe.freeze
        kept = () if asleep else self.before.scoring
        own = {number: (output,) for output, number in enumerate(known.classes)}
        scoring = []
        for number, key in enumerate(known.catalogue.ids):
            below = tuple(k for k in known.below.get(key, ()) if k in outcomes)
            below = () if known.catalogue.several else below
            # A new taxonomy may have moved all of a class's subclasses away.
            earlier = kept[number] if number < len(kept) else ()
            scoring.append(earlier or below or own.get(number, ()))
        return tuple(scoring)

    def _reserve(self, fresh: int) -> None:
        """Wake the dead neurons, and grow if they are too few. Branches get some of their own."""
        recipe, known = self.recipe, self.known
        shared = (known.capacity or recipe.width_for(known)) - self.network.width
        if recipe.freeze and self.network.width:
            needed = min(
                max(16, round(2.5 * math.sqrt(self.material.added))), recipe.width_for(known)
            )
            shared = shared if 4 * shared >= needed else needed
        lineages = (
            known.catalogue.lineages[n] for n in known.classes[len(known.classes) - fresh :]
        )
        served = set(() if recipe.freeze else known.branches)
        asking = {key: None for lineage in lineages for key in lineage[1:]}
        tops = [key for key in asking if key in known.catalogue.branches and key not in served]
        each = math.ceil(recipe.branch_width * min(1, 32 / max(len(tops), 1)))
        added = (*[None] * shared, *(key for key in tops for _ in range(each)))
        if self.brief and not fresh and not self.network.tables:
            return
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
            new = self.material.outputs[len(self.material.outputs) - self.material.added :]
            masks[-1] &= bool(known.catalogue.several) | np.isin(np.arange(network.outputs), new)
        return masks

    def _with(self, network: Network) -> Knowledge:
        network = network.reframed(-self.frame.shift / self.frame.unit, 1 / self.frame.unit)
        locked = network.over(self.before.network) if self.recipe.freeze else network
        return replace(self.known, network=locked)
