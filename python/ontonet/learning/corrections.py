"""Forgetting, renaming and merging. Each rearranges the memory, for a new network to learn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ontonet.errors import InputError
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.kept import Kept
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.material import carried
from ontonet.learning.memory import Cells
from ontonet.learning.scaling import frame_of
from ontonet.learning.vocabulary import Vocabulary
from ontonet.learning.warp import Warp


def without(known: Knowledge, words: Iterable[Any]) -> Knowledge:
    catalogue = known.catalogue
    named = {catalogue.resolve(word) for word in words}
    gone = {number for number, above in enumerate(catalogue.lineages) if named.intersection(above)}
    if untaught := named - {key for number in gone for key in catalogue.lineages[number]}:
        raise InputError(f"the model was never taught {catalogue.graph.name(untaught.pop())!r}")
    left = {key for number in set(known.classes) - gone for key in catalogue.lineages[number]}
    if not left:
        raise InputError("no class would be left; fit a new model instead")
    # A class that was only an ancestor of these goes with them.
    emptied = {key for number in gone for key in catalogue.lineages[number]} - left
    catalogue, numbers = catalogue.without(emptied)
    return _regrouped([known], catalogue, [numbers])


def renamed(known: Knowledge, names: Mapping[Any, Any]) -> Knowledge:
    """It keeps its network, unless classes merge or change places."""
    catalogue, numbers, ids = known.catalogue.renamed(names)
    lineages = ({ids.get(key, key) for key in above} for above in known.catalogue.lineages)
    if list(lineages) != list(map(set, catalogue.lineages)):
        return _regrouped([known], catalogue, [numbers])
    branches = tuple(None if key is None else ids.get(key, key) for key in known.branches)
    return replace(known, catalogue=catalogue, branches=branches)


def merged(models: Sequence[Knowledge]) -> Knowledge:
    catalogue, numbers = models[0].catalogue, [list(range(len(models[0].catalogue.ids)))]
    for known in models[1:]:
        if type(known.intake) is not type(models[0].intake):
            raise InputError("some of the models read sparse features, and some dense ones")
        catalogue, theirs = catalogue.joined(known.catalogue)
        numbers.append(theirs)
    return replace(_regrouped(models, catalogue, numbers), arrivals=())


def _regrouped(
    models: Sequence[Knowledge], catalogue: Catalogue, numbers: Sequence[Sequence[int]]
) -> Knowledge:
    """`numbers` gives each model's classes their places in the catalogue, or −1."""
    places: dict[int, int] = {}
    outputs = [
        [-1 if own[k] < 0 else places.setdefault(own[k], len(places)) for k in known.classes]
        for known, own in zip(models, numbers, strict=True)
    ]
    first = models[0].unlearned()
    intake: Warp | Vocabulary
    memory: Cells | Kept
    if isinstance(first.remembered, Cells):
        intake, memory = _cells(models, outputs)
    else:
        intake, memory = first.intake, _kept(models, outputs, len(places))
        if isinstance(intake, Vocabulary):  # columns that only forgotten rows had must go too
            intake, inserted = Vocabulary.about(memory.x).grown(memory.x)
            tables = tuple(table[:0] for table in first.network.tables)
            first = replace(first, network=replace(first.network, tables=tables).widened(inserted))
    arrivals = tuple(1 + max(numbers[0][:count], default=-1) for count in first.arrivals)
    changes = {"intake": intake, "memory": memory, "rows": memory.rows, "arrivals": arrivals}
    return replace(first, catalogue=catalogue, classes=tuple(places), **changes)  # type: ignore[arg-type]


def _cells(models: Sequence[Knowledge], outputs: list[list[int]]) -> tuple[Warp, Cells]:
    parts, warps = [], []
    for known, own in zip(models, outputs, strict=True):
        cells, warp = known.remembered, known.intake
        assert isinstance(cells, Cells) and isinstance(warp, Warp)
        moved = np.array(own, np.int32)[cells.outputs]
        parts.append(replace(cells, outputs=moved).only(moved >= 0))
        warps.append(warp)
    means = np.vstack([warp.unwarped(part.means) for warp, part in zip(warps, parts, strict=True)])
    unseen = np.repeat([warp.is_unseen for warp in warps], [len(part.sizes) for part in parts], 0)
    sizes = np.concatenate([part.sizes for part in parts])
    common = Warp.common(warps, [part.extent() for part in parts])
    moving = np.full(common.features, sizes.sum() > 1)  # or else the centre would be the row
    common = common.centred_on(np.where(unseen, np.nan, means), sizes.astype(float), moving)
    cells = Cells.joined([carried(*pair, common) for pair in zip(parts, warps, strict=True)])
    return common, cells.compacted(frame_of([cells.spread], common.bends))


def _kept(models: Sequence[Knowledge], outputs: list[list[int]], count: int) -> Kept:
    joined: Kept | None = None
    for known, own in zip(models, outputs, strict=True):
        kept = known.remembered
        assert isinstance(kept, Kept)
        # Where some rows have no class, one that loses its last is still a row without the others.
        bare = not np.diff(kept.marks.indptr).all()
        part = kept.renumbered(own, count, silent=bare)
        part = part.only(bare | (np.diff(part.marks.indptr) > 0))
        named = np.isin(np.arange(count), own) if known.catalogue.several else None
        # Shards of the same classes have rows of their own, even where two are alike.
        joined = (
            part if joined is None else joined.followed_by(part, None if np.all(named) else named)
        )
    assert joined is not None
    return joined
