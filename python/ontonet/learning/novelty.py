"""How strange a row is: how far from the nearest landmark, beside rows like the taught ones."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Floats
from ontonet.learning.kept import Kept
from ontonet.learning.knowledge import CHUNK, Knowledge
from ontonet.learning.lesson import cell_arrays, draws_for, samples
from ontonet.learning.memory import Cells
from ontonet.learning.rows import Singles, chunks
from ontonet.learning.scaling import Frame, Spread, frame_of
from ontonet.learning.warp import Warp

POOLED = 10  # rows in a landmark, at least, so that it gives no row away
PROBES = 4000  # samples that stand for rows yet to come
QUIRKS = 10  # a cell of so many rows owes half of its shape to chance
DRIFT = 0.2  # real rows are stranger than the probes, by this share of their spread
HESITATION = 0.05  # strangeness, for each unit of −log(the top probability)
EMPTY = 4  # the squared distance of a sparse row with no entry, in allowances
FADE_FROM = 198  # of LEVELS: the probabilities fade for rows stranger than 99% of the usual
LEVELS = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Novelty:
    """Strangeness is the logarithm of a distance, plus hesitation. Novelty is its quantile."""

    unit: Floats  # by feature
    landmarks: Singles  # means of cells, in those units
    allowances: Floats  # by output: the squared distance that is usual; more for a small class
    quantiles: Floats  # of strangeness, at LEVELS

    @classmethod
    def of(cls, known: Knowledge) -> Self:
        """From the memory alone, so every copy of a model finds the same."""
        rng, memory = np.random.default_rng(0), known.remembered
        if isinstance(memory, Kept):
            cells, frame, probes, outputs = _from_kept(known, memory, rng)
        else:
            assert isinstance(known.intake, Warp)
            cells, frame = memory, frame_of([memory.spread], known.intake.bends)
            probes = _probes(cells, frame, rng)
            outputs = known.outputs_of({"rows": probes + known.intake.centre})
        # Rounded, because the spread of two rows is their difference.
        unit = 2 ** (np.round(2 * np.log2(frame.unit)) / 2)
        means = (cells.means / unit).astype(np.float32)
        landmarks = _landmarks(means, cells.sizes)
        reaches = _squared_distances(means, landmarks)
        reaches += np.square(cells.deviations / unit).sum(axis=1)
        usual = max(
            float(np.quantile(reaches, 0.9, method="inverted_cdf", weights=cells.sizes)), 1e-9
        )
        allowances = np.full(known.network.outputs, usual)
        if not known.catalogue.several:
            np.maximum.at(allowances, cells.outputs, reaches * (cells.sizes < POOLED))
        draft = cls(unit, landmarks, allowances, LEVELS)
        strangeness = draft.strangeness(known, probes, outputs)
        return draft.fitted(strangeness + DRIFT * strangeness.std())

    def strangeness(self, known: Knowledge, centred: Singles, outputs: Singles) -> Floats:
        squares = _squared_distances(centred / self.unit, self.landmarks)
        scores = outputs + known.offsets
        allowed = self.allowances[scores.argmax(axis=1)]
        if not isinstance(known.intake, Warp):  # 0 lies amid the landmarks, but is like no row
            squares = np.where(centred.any(axis=1), squares, EMPTY * allowed)
        found = np.log(squares / allowed + 0.01) / 2
        if not known.catalogue.several:
            scores -= scores.max(axis=1, keepdims=True)
            found += HESITATION * np.log(np.exp(scores, out=scores).sum(axis=1))
        return np.asarray(found)

    def fitted(self, strangeness: Floats) -> Self:
        """To rows like the taught ones."""
        return replace(self, quantiles=np.quantile(strangeness, LEVELS))

    def shares(self, strangeness: Floats) -> Floats:
        """Rows that tie with many, as discrete ones do, are only above those below them all."""
        return np.asarray(np.interp(strangeness - 1e-6, self.quantiles, LEVELS))

    def trust(self, strangeness: Floats) -> Floats:
        """A column: 1 for rows like the taught ones, and towards 0 far from them."""
        edge = max(self.quantiles[FADE_FROM], 0.05)  # no small class is beyond its allowance
        width = np.clip(edge - np.median(self.quantiles), 0.1, 0.5)
        return np.asarray(np.exp(-np.square((strangeness[:, None] - edge).clip(0) / width)))


def _probes(cells: Cells, frame: Frame, rng: np.random.Generator) -> Singles:
    """A new row's variance about the mean of n others is (n + 1) / (n − 1) times theirs. It does
    not keep to their few directions, and a cell of one row borrows a spread from the others."""
    arrays = cell_arrays(cells, frame, np.ones(len(cells.sizes)), 2.0 * (cells.sizes == 1))
    sizes = cells.sizes[:, None]
    wider, real = np.sqrt((sizes + 1) / np.maximum(sizes - 1, 1)), sizes / (sizes + QUIRKS)
    along = 1 - np.square(cells.residuals)
    arrays["residuals"] = wider * cells.deviations / frame.unit * np.sqrt(1 - real**2 * along)
    arrays["steps"] *= wider * real
    rows = samples(arrays, draws_for(cells.sizes.astype(float), PROBES, rng), rng)
    return np.asarray(rows * frame.unit + frame.shift, np.float32)


def _from_kept(
    known: Knowledge, kept: Kept, rng: np.random.Generator
) -> tuple[Cells, Frame, Singles, Singles]:
    """Cells of most of the rows; and the others as probes, with their scores."""
    order = rng.permutation(kept.rows)[: CHUNK * 8 // min(known.intake.features, 1024)]
    rows = known.intake.centred(kept.x[order])
    frame = Frame.plain(rows.shape[1])
    if isinstance(known.intake, Warp):
        frame = frame_of([Spread.of_rows(rows)], known.intake.bends)
    outputs = np.zeros(len(order), "i4") if known.catalogue.several else kept.marks.indices[order]
    held = min(PROBES, len(order) // 5) * (len(order) >= 100)
    made = np.arange(len(order)) >= held
    made[np.unique(outputs, return_index=True)[1]] = True  # every class has a cell
    given = frame.rows(rows[made]), outputs[made], kept.weights[order][made]
    cells = Cells.empty(rows.shape[1]).with_rows(*given, frame, rng)
    probes = np.flatnonzero(~made) if not made.all() else np.arange(min(len(order), PROBES))
    return cells, frame, rows[probes], known.outputs(kept.x[order[probes]], 1)[0]


def _landmarks(means: Singles, sizes: NDArray[Any]) -> Singles:
    """The means of large cells, and of groups of small ones that lie near each other."""
    found, pending = list(means[sizes >= POOLED]), [np.flatnonzero(sizes < POOLED)]
    while pending:
        group = pending.pop()
        if (total := sizes[group].sum()) < POOLED:
            continue
        offsets = means[group] - (mean := np.average(means[group], 0, sizes[group]))
        axis = offsets[np.square(offsets).sum(axis=1).argmax()]
        for _ in range(3):  # towards the group's longest axis
            axis = offsets.T @ (offsets @ (axis / max(np.linalg.norm(axis), 1e-30)))
        group = group[np.argsort(offsets @ axis, kind="stable")]
        before = np.cumsum(sizes[group])
        half = np.abs(before - total / 2).argmin()
        if min(before[half], total - before[half]) >= POOLED:
            pending += np.split(group, [half + 1])
        else:
            found.append(mean)
    return np.array(found or [0 * means[0]], np.float32)


def _squared_distances(rows: NDArray[Any], landmarks: Singles) -> Floats:
    """To the nearest landmark."""
    rows = rows.clip(-1e15, 1e15).astype(np.float32, copy=False)
    found, halves = np.empty(len(rows)), np.square(landmarks).sum(axis=1) / 2
    for chunk in chunks(len(rows), len(landmarks), CHUNK):
        nearest = landmarks[(rows[chunk] @ landmarks.T - halves).argmax(axis=1)]
        found[chunk] = np.square(rows[chunk] - nearest, dtype=float).sum(axis=1)
    return found
