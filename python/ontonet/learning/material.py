"""Taking a stage's rows in: how the model reads them, and what it remembers of them."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ontonet.checks import Bools, Floats
from ontonet.errors import InputError
from ontonet.learning import warp as warps
from ontonet.learning.kept import Kept
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.lesson import Material
from ontonet.learning.memory import Cells
from ontonet.learning.recipe import Recipe
from ontonet.learning.rows import Taught, as_dense, as_sparse, distinct, renumbered
from ontonet.learning.scaling import Frame, Spread, frame_of
from ontonet.learning.vocabulary import Vocabulary
from ontonet.learning.warp import Warp

MOST_WEIGHTS = 500_000_000
MOST_GROWTH = 10  # of a feature's unit in one stage; its old weights shrink by any more
PRIVATE_ROWS = 10  # a centre of fewer rows is replaced as soon as more come
SPANNING = 500  # the most rows that stand for the earlier ones, in the search for wild cells
JUDGED_ROWS = 4000  # and about so many, what a bend does to the classes
EARLY_ROWS = 256  # so many suffice to judge a tail


class Taken(NamedTuple):
    before: Knowledge  # the earlier weights, ready for the stage's features
    known: Knowledge  # with the rows in its memory
    material: Material
    unsettled: bool = False  # the features are read in a new way, so no brief stage will do


def take_in(before: Knowledge, taught: Taught, recipe: Recipe, rng: np.random.Generator) -> Taken:
    places = {number: output for output, number in enumerate(before.classes)}
    present = np.unique(taught.marks.indices).tolist() if taught.named is None else taught.named
    # By their ids, so that the order of the rows does not matter.
    for number in sorted(present, key=lambda number: str(before.catalogue.ids[number])):
        places.setdefault(number, len(places))
    outputs = [places.get(number, -1) for number in range(taught.marks.shape[1])]
    taught = taught._replace(
        marks=renumbered(taught.marks, outputs, len(places)),
        named=taught.named and tuple(places[number] for number in taught.named),
    )
    if isinstance(before.intake, Vocabulary):
        taught = taught._replace(x=as_sparse(taught.x))
        intake, inserted = before.intake.grown(taught.x)
        _check_weights(len(intake.columns), len(places), before, recipe)
        before = replace(before, intake=intake, network=before.network.widened(inserted))
    else:
        _check_weights(before.intake.features, len(places), before, recipe)
        taught = taught._replace(x=as_dense(taught.x))
    known = replace(before, classes=tuple(places), novelty=None)
    in_cells = isinstance(known.intake, Warp) and not known.catalogue.several
    return (_into_cells if in_cells else _into_kept)(before, known, taught, recipe, rng)


def _check_weights(features: int, outputs: int, before: Knowledge, recipe: Recipe) -> None:
    width = max(before.network.width, recipe.width_for(before))
    if features * (width + outputs) + width * (outputs + recipe.depth * width) > MOST_WEIGHTS:
        raise InputError(f"the network would pass the limit of {MOST_WEIGHTS:,} weights")


def _into_cells(
    before: Knowledge, known: Knowledge, taught: Taught, recipe: Recipe, rng: np.random.Generator
) -> Taken:
    old, x = known.intake, taught.x
    assert isinstance(old, Warp)
    cells = Cells.empty(old.features) if known.memory is None else known.remembered
    assert isinstance(cells, Cells)
    order, weights = distinct(x, taught.marks.indices, taught.weights)
    outputs, warp, network = taught.marks.indices[order], old, before.network
    earlier = frame_of([cells.spread], old.bends) if cells.rows else None
    free = ~network.reads() if recipe.freeze else np.ones(old.features, bool)
    if len(order):
        thorough = not recipe.is_brief(len(order), before.rows, before.rested)
        sample = warps.sample_of(x, order)
        wanted, early = _guarded(old, cells, taught, sample, thorough), known.early
        # A bend distorts the cells that are there already, so it comes early or not at all.
        if early is not None or len(order) >= cells.rows:
            early = np.sort(np.vstack([sample, *[early] * (early is not None)]), axis=0)  # type: ignore[list-item]
            if thorough:
                few = order[:: 1 + len(order) // JUDGED_ROWS]
                wanted = wanted.tamed(early).sparing(wanted, x[few], taught.marks.indices[few])
            known = replace(known, early=None if thorough and len(early) >= EARLY_ROWS else early)
        warp = wanted.only_at(free, old)
        x = wanted.mended(x, taught.marks.indices)  # also where the lock holds the old fences
        warp = _recentred(warp, old, cells, sample, free)
    if cells.rows and (warp.bends != old.bends or (warp.centre != old.centre).any()):
        assert earlier is not None
        cells = carried(cells, old, warp)
        now = frame_of([cells.spread], warp.bends)
        if not recipe.freeze:  # each feature keeps the part that it played
            bent = np.isin(np.arange(old.features), list(warp.bends.keys() - old.bends.keys()))
            unit = np.where(bent, earlier.unit / now.unit, 1)
            network = network.reframed(earlier.shift - now.shift * unit, unit)
        earlier = now
    rows = warp.centred(x, order)
    frame = frame_of([cells.spread, Spread.of_rows(rows)], warp.bends)
    if earlier and not recipe.freeze:
        # A feature that has grown far past its old range would swamp every score.
        calm = np.minimum(1, MOST_GROWTH * earlier.unit / frame.unit)
        network = network.reframed(0 * calm, calm) if (calm < 1).any() else network
    cells = cells.with_rows(rows := frame.rows(rows), outputs, weights, frame, rng)
    return Taken(
        replace(before, network=network),
        replace(known, intake=warp, memory=cells, rows=cells.rows),
        Material(frame, rows, weights, outputs, len(order)),
        warp.bends != old.bends,
    )


def _guarded(warp: Warp, cells: Cells, taught: Taught, sample: Floats, thorough: bool) -> Warp:
    """A brief stage looks only at the features that have left their range."""
    at = np.ones(warp.features, bool)
    if cells.rows:
        extent = warp.unwarped(cells.extent())
        low, high = Warp(warp.centre, warp.fences).warped(np.where(warp.is_unseen, np.nan, extent))
        if not thorough and not (at := ((sample < low) | (sample > high)).any(axis=0)).any():
            return warp
        sample = np.vstack([sample, np.linspace(low, high, min(cells.rows, SPANNING))])
    old = np.isin(np.arange(taught.marks.shape[1]), cells.outputs)
    return warp.guarded(taught.x, sample, taught.marks.indices, old, at)


def _recentred(warp: Warp, old: Warp, cells: Cells, sample: Floats, free: Bools) -> Warp:
    """A centre moves only when it must, because missing values were learned at it."""
    numbers, missing = np.arange(old.features), np.isnan(sample).all(axis=0)
    unseen = old.is_unseen | (cells.rows == 0)
    warp = replace(warp, unseen=tuple(np.flatnonzero(unseen & missing).tolist()))
    if cells.rows + len(sample) == 1:  # the centre would be the row, in the file that is shared
        return warp
    bent = np.isin(numbers, list(warp.bends.keys() - old.bends.keys()))
    moving = free & (bent | (unseen & ~missing) | (cells.rows < PRIVATE_ROWS))
    if not moving.any():
        return warp
    recalled = np.where(unseen, np.nan, old.unwarped(cells.means))
    weights = np.append(cells.sizes, np.ones(len(sample)))
    return warp.centred_on(np.vstack([recalled, sample]), weights, moving)


def carried(cells: Cells, old: Warp, new: Warp) -> Cells:
    """The cells, as another warp reads the features."""
    changed = [key for key in range(old.features) if old.bends.get(key) != new.bends.get(key)]
    means, deviations = cells.means + (old.centre - new.centre), cells.deviations.copy()
    if changed:
        bent = cells.mapped(lambda x: new.warped(old.unwarped(x)) - new.centre)
        means[:, changed], deviations[:, changed] = (
            bent.means[:, changed],
            bent.deviations[:, changed],
        )
    means[:, list(old.unseen)] = 0
    return replace(cells, means=means.astype(np.float32), deviations=deviations)


def _into_kept(
    before: Knowledge, known: Knowledge, taught: Taught, recipe: Recipe, rng: np.random.Generator
) -> Taken:
    added, outputs = len(taught.weights), len(known.classes)
    if known.memory is None:
        kept = Kept.of(taught, outputs)
    else:
        kept = cast("Kept", known.remembered)
        if added:
            named = None if taught.named is None else np.isin(np.arange(outputs), taught.named)
            earlier = kept.renumbered(range(len(before.classes)), outputs, silent=taught.partial)
            kept = earlier.followed_by(Kept.of(taught, outputs), named)
    # All the rows are at hand, so a stage of any weight does best to start again.
    grown = 10 * added > kept.rows or (known.catalogue.several and outputs > len(before.classes))
    if grown and recipe.replay and not (recipe.freeze or recipe.zip):
        before, known, added = before.unlearned(), known.unlearned(known.classes), kept.rows
    intake = known.intake
    if isinstance(intake, Warp):
        if not before.network.outputs:
            sample, alike = warps.sample_of(kept.x, np.arange(kept.rows)), np.zeros(kept.rows, "i4")
            every = np.ones(intake.features, bool)
            intake = Warp(0 * intake.centre).guarded(kept.x, sample, alike, np.ones(1, bool), every)
            intake = intake.tamed(sample).centred_on(
                sample, np.ones(len(sample)), every & (kept.rows > 1)
            )
        frame = frame_of([Spread.of_rows(rows := intake.centred(kept.x))], intake.bends)
        rows = frame.rows(rows)
    else:
        frame, rows = Frame.plain(0), intake.filled(kept.x)
    memory = kept.thinned(rng)
    return Taken(
        before,
        replace(known, intake=intake, memory=memory, rows=memory.rows),
        Material(frame, rows, kept.weights, kept.marks.indices, added, kept),
    )
