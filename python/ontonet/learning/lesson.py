"""What a stage learns from: real rows, and samples from the memory's cells."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ontonet.checks import Bools, Floats, Ints
from ontonet.learning.engine import engine
from ontonet.learning.kept import Kept
from ontonet.learning.knowledge import Knowledge, offsets_for
from ontonet.learning.memory import LEVELS, Cells, nearest, unexplained
from ontonet.learning.rows import Matrix, Singles, for_engine, groups
from ontonet.learning.scaling import Frame

# Samples spread a little wider than the rows did; the more so, the fewer those were.
NOISE, MOST_NOISE = 1.1, 1.3
DOUBT = 4  # a class of n rows also gets this / (n + 1) of the variance within other classes
LEAST_DOUBT = 0.05  # less is not worth drawing
BALANCE = 0.7  # a class of n rows is drawn in proportion to n to this power
COARSE = 0.25  # the weight of rows that name only an ancestor of their class
DROPOUT, JITTER = 0.5, 0.4  # with several labels a row: on the neurons, and on the features
FEW_FEATURES = 64  # fewer overfit less and lose more to noise, so they get less of it
GROUP, SEEDS, ROUND = 512, 32, 24  # outputs that compete at a time, their nuclei, and their steps


class Material(NamedTuple):
    """A stage's real rows, in its frame."""

    frame: Frame
    rows: Matrix
    weights: Floats
    outputs: Ints  # of each row, if it has one label
    added: int  # the last so many rows are new
    kept: Kept | None = None  # if the rows are the whole memory


@dataclass(frozen=True)
class Lesson:
    """Sources are the real rows, and then the cells. See cpp/network/sampler.hpp."""

    arrays: dict[str, Any]
    shares: Floats  # of the samples, by source
    new: slice  # the stage's own sources
    owners: Ints | None = None  # the output of each source, if outputs may compete in groups

    @property
    def group(self) -> int:
        """How many outputs compete at a time; 0 for all."""
        competing = np.isfinite(self.arrays["offsets"]).sum()
        return GROUP if self.owners is not None and competing > 1.25 * GROUP else 0

    def stressed(self, share: float) -> Lesson:
        """With at least this share for the stage's own rows."""
        shares, now = self.shares.copy(), self.shares[self.new].sum()
        if 0 < now < share:
            shares[self.new] *= share / now * (1 - now) / (1 - share)
        return Lesson(self.arrays, shares / shares.sum(), self.new, self.owners)

    def sources(self, count: int, rng: np.random.Generator) -> Ints:
        return draws_for(self.shares, count, rng)

    def drawn(self, steps: int, batch: int, rng: np.random.Generator) -> dict[str, Any]:
        """The engine's arrays."""
        arrays = self.arrays | {"normals": _normals(self.arrays.get("rows"), rng)}
        if "scopes" in arrays:
            arrays["keeps"] = (rng.random(1 << 17) > DROPOUT) / (1 - DROPOUT)
        if not self.group:
            return arrays | {"draws": self.sources(steps * batch, rng)}
        rounds = -(-steps // ROUND)
        firsts = -(-np.arange(rounds + 1) * steps // rounds)  # as the engine divides the steps
        chosen, draws = list(self._groups(rounds, rng)), []
        assert self.owners is not None
        for group, count in zip(chosen, (np.diff(firsts) * batch).tolist(), strict=True):
            inside = np.zeros(len(arrays["offsets"]), bool)
            inside[group] = True
            sources = np.flatnonzero(inside[self.owners])
            draws.append(sources[draws_for(self.shares[sources], count, rng)])
        return arrays | {"draws": np.concatenate(draws), "groups": np.concatenate(chosen)}

    def _groups(self, rounds: int, rng: np.random.Generator) -> Any:
        """Some of the stage's classes, the nearest to each, and as many again at random."""
        assert self.owners is not None
        means, owners = self.arrays["means"], self.owners[len(self.arrays["rows"]) :]
        competing = np.isfinite(self.arrays["offsets"])
        own = np.flatnonzero(np.isin(owners, self.owners[self.new]))
        own = own if len(own) else np.arange(len(owners))
        halves, turns = np.einsum("ij,ij->i", means, means) / 2, np.zeros(0, int)
        for _ in range(rounds):
            if len(turns) < SEEDS:
                turns = np.append(turns, rng.permutation(own))
            seeds, turns = turns[:SEEDS], turns[SEEDS:]
            each = GROUP // 2 // len(seeds)
            near = np.argpartition(halves - means[seeds] @ means.T, each, axis=1)[:, :each]
            ranks = rng.random(len(competing))
            ranks[owners[near]] -= 1
            yield np.sort(np.argpartition(np.where(competing, ranks, 2), GROUP)[:GROUP])

    def rarest_share(self) -> float:
        if "scopes" in self.arrays:
            return 1.0
        labels = self.arrays["labels"]
        shares = np.bincount(labels, self.shares)[labels[self.new]]
        return float(shares[shares > 0].min(initial=1))


def draws_for(shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each source is drawn as often as its share, to within one."""
    ends = np.floor(count / shares.sum() * np.cumsum(shares[:-1]) + rng.random()).clip(0, count)
    counts = np.diff(ends, prepend=0, append=count).astype(np.int64)
    draws = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    rng.shuffle(draws)
    return draws


def _normals(rows: Singles | None, rng: np.random.Generator) -> Singles:
    return rng.standard_normal(0 if rows is None else 65_536 + 4 * rows.shape[1], np.float32)


def cell_arrays(cells: Cells, frame: Frame, noise: Floats, doubts: Floats) -> dict[str, Any]:
    """What the engine needs to draw from the cells. The `noise` of each scales its spread,
    and its `doubts` are shares of the usual variance."""
    deviations = cells.deviations * (noise[:, None] / frame.unit).astype(np.float32)
    freedom = np.cumsum(cells.sizes - 1 + 1e-9)
    return {
        "rows": np.zeros((0, len(frame.unit)), np.float32),
        "means": frame.rows(cells.means.copy()),
        "steps": deviations / LEVELS,
        "residuals": deviations * cells.residuals,
        "loadings": cells.loadings,
        "starts": cells.starts,
        "doubts": np.sqrt(doubts) / noise * (doubts >= LEAST_DOUBT),
        "donors": np.searchsorted(freedom, (np.arange(4096) + 0.5) / 4096 * freedom[-1]),
    }


def samples(arrays: dict[str, Any], draws: Ints, rng: np.random.Generator) -> Singles:
    given = arrays | {"draws": draws, "normals": _normals(arrays["rows"], rng)}
    return engine().sample(given, int(rng.integers(2**63)))


def _finer(known: Knowledge) -> dict[int, list[int]]:
    """For each output that has any, the outputs below it."""
    below = (known.below[known.catalogue.ids[number]] for number in known.classes)
    return {
        output: [other for other in inside if other != output]
        for output, inside in enumerate(below)
        if len(inside) > 1
    }


def own_cells(known: Knowledge, cells: Cells, frame: Frame) -> Bools:
    """Whether each stands for its class itself, and not for the class's subclasses."""
    own = np.ones(len(cells.sizes), bool)
    places = dict(groups(cells.outputs)) if (coarse := _finer(known)) else {}
    for output, finer in coarse.items():
        if output in places and (others := [places[k] for k in finer if k in places]):
            own[places[output]] = unexplained(cells, frame, places[output], others)
    return own


def own_rows(known: Knowledge, kept: Kept, rng: np.random.Generator) -> Bools:
    """The same for kept rows, by way of cells that are made for the purpose."""
    own, outputs = np.ones(kept.rows, bool), kept.marks.indices
    if coarse := _finer(known):
        rows = known.intake.centred(kept.x)
        frame = Frame.plain(rows.shape[1])
        cells = Cells.empty(rows.shape[1]).with_rows(rows, outputs, kept.weights, frame, rng)
        flags = own_cells(known, cells, frame)
        for output in coarse.keys() & set(cells.outputs.tolist()):
            mine, places = outputs == output, cells.outputs == output
            own[mine] = flags[places][nearest(rows[mine], cells.means[places])]
    return own


def plan_lesson(
    known: Knowledge, material: Material, cells: Cells | None, own: Bools | None
) -> Lesson:
    """`own` is by cell or, without cells, by row. Without it, there is no replay: only the new
    rows, among only their classes.

    With cells, a class's new rows come half real and half sampled, or the network would learn to
    tell real rows from sampled ones.
    """
    count, outputs, weights = len(known.classes), material.outputs, material.weights
    arrays, new = for_engine(material.rows), slice(len(weights) - material.added, len(weights))
    competing = set(known.outcomes if own is not None else outputs[new].tolist())
    coarse = _finer(known) if own is not None else {}
    # The label `output` is exact; `loose[output]` is any outcome at or below that class.
    sets = [[k for k in (output, *finer) if k in competing] for output, finer in coarse.items()]
    loose = np.arange(count)
    loose[list(coarse)] = count + np.arange(len(sets))
    if own is None:
        labels, weights = outputs, weights * (np.arange(len(weights)) >= new.start)
    elif cells is None:
        labels = np.where(own, outputs, loose[outputs])
    else:
        weights = weights * np.where(loose[outputs] < count, 0.5, 0)
        masses, sizes = (np.bincount(cells.outputs, one) for one in (cells.masses, cells.sizes))
        sampled = 1 - np.bincount(outputs, weights, count) / masses
        weights = np.append(weights, sampled[cells.outputs] * cells.masses)
        labels = np.append(outputs, np.where(own, cells.outputs, loose[cells.outputs]))
        doubts = DOUBT / (np.maximum(sizes, masses) + 1)[cells.outputs]
        noise = np.interp(doubts, [0, 0.25], [NOISE, MOST_NOISE])
        arrays = cell_arrays(cells, material.frame, noise, doubts) | arrays
        # As much again in every direction, for those that no cell has shown yet.
        usual = np.square(cells.deviations / material.frame.unit).mean(axis=1) @ cells.sizes
        doubts *= usual / cells.rows
        arrays["residuals"] = np.sqrt(np.square(arrays["residuals"]) + doubts[:, None])
    weights = weights * np.maximum(np.bincount(labels, weights), 1e-300)[labels] ** (BALANCE - 1)
    weights[labels >= count] *= COARSE
    arrays |= {
        "labels": labels,
        "label_starts": np.append(np.arange(count), count + np.cumsum([0, *map(len, sets)])),
        "label_outputs": np.concatenate([np.arange(count), *sets]),
        "offsets": offsets_for(competing, count),
    }
    owners = None
    if own is not None and cells is not None:  # a loose label goes with any one of its set
        owners = arrays["label_outputs"][arrays["label_starts"][labels]]
    return Lesson(arrays, weights / weights.sum(), new, owners)


def plan_marks(known: Knowledge, material: Material, replay: bool) -> Lesson:
    """For rows with several labels."""
    kept, count = material.kept, len(material.weights)
    assert kept is not None
    marks = kept.marks @ known.catalogue.ancestry(known.classes)
    arrays = for_engine(material.rows) | {
        "jitter": JITTER * min(1, len(material.frame.unit) / FEW_FEATURES) ** 0.5,
        "labels": np.arange(count),
        "label_starts": marks.indptr,
        "label_outputs": marks.indices,
        "offsets": np.zeros(kept.marks.shape[1]),
        "scopes": kept.scopes,
        "scope_of": kept.scope_of,
    }
    weights = kept.weights * (replay | (np.arange(count) >= count - material.added))
    return Lesson(arrays, weights / weights.sum(), slice(count - material.added, count))
