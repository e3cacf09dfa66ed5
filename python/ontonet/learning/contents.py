"""What model files hold: from knowledge to a header and arrays, and back with every check."""

from dataclasses import fields, replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import scipy
from numpy.typing import NDArray

from ontonet.learning.catalogue import Catalogue
from ontonet.learning.kept import Kept
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.memory import RANK, Cells, residual_of
from ontonet.learning.network import Network
from ontonet.learning.novelty import LEVELS, Novelty
from ontonet.learning.rows import Sparse
from ontonet.learning.targets import Label
from ontonet.learning.vocabulary import SKETCH, Vocabulary
from ontonet.learning.warp import Warp
from ontonet.ontology.graph import Id, Ontology

type Arrays = dict[str, NDArray[Any]]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**40)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class About(msgspec.Struct):
    """What the estimator has besides its knowledge."""

    settings: dict[str, str | int | float | bool | None]
    feature_names: list[str] | None
    target_names: list[str] | None
    text_name: str | None
    encoder_digest: str | None
    encoder_revision: str | None = None


class Header(msgspec.Struct, omit_defaults=True):
    about: About
    graph: list[tuple[Id, list[Id]]]
    names: list[tuple[Id, str]]
    disjoint: list[list[Id]]
    given: bool
    ids: tuple[Id, ...]
    labels: tuple[Label, ...]
    paths: tuple[tuple[Count, ...], ...]
    columns: Count
    blank: str | None
    depth: Count
    leak: float
    classes: tuple[Count, ...]
    outcomes: tuple[Count, ...]
    scoring: tuple[tuple[Count, ...], ...]
    branches: tuple[Id | None, ...]
    capacity: Count
    arrivals: tuple[Count, ...]
    sharpness: float
    # Format 1 alone has this. By output: the size and rank of each cell.
    cells: list[list[tuple[Count, Count]]] = []
    # Format 2 adds these.
    several: Literal["matrix", "lists"] | None = None
    strays: tuple[Id, ...] = ()
    rows: Count = 0
    rested: Count = 0
    young: Count = 0
    linear: bool = False
    calibration: tuple[float, float] = (1.0, 0.0)
    fences: dict[int, tuple[float, float]] = {}
    bends: dict[int, tuple[float, Positive]] = {}
    unseen: tuple[int, ...] = ()
    sparse: tuple[Count, Positive, Positive] | None = None  # features, usual unit and gain


_OF_CATALOGUE = "given", "ids", "labels", "paths", "columns", "blank", "several", "strays"
_OF_WARP = "fences", "bends", "unseen"
_OF_KNOWLEDGE = (
    "classes", "outcomes", "scoring", "branches", "capacity", "arrivals", "sharpness", "rows",
    "rested", "young", "linear", "calibration",
)  # fmt: skip
_OF_CELLS = {
    "outputs": "i4", "sizes": "i8", "masses": "f8", "means": "f4", "deviations": "f4",
    "ranks": "i4", "loadings": "i1",
}  # fmt: skip
_OF_NOVELTY = tuple(field.name for field in fields(Novelty))
_OF_SPARSE = "data", "indices", "indptr"
_MAY_HAVE_GAPS = "memory.early", "memory.x", "memory.x.data"


def _fields(source: object, names: Any, prefix: str = "") -> dict[str, Any]:
    return {prefix + name: getattr(source, name) for name in names}


def _contiguous(arrays: Arrays) -> Arrays:
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def shared_parts(known: Knowledge, about: About) -> tuple[Header, Arrays]:
    graph, network, intake = known.catalogue.graph, known.network, known.intake
    arrays: Arrays = {f"layer.{index}": layer for index, layer in enumerate(network.layers)}
    arrays |= {f"table.{index}": table for index, table in enumerate(network.tables)}
    arrays |= _fields(known.novelty, _OF_NOVELTY, "novelty.")
    if isinstance(intake, Warp):
        arrays["centre"], reading = intake.centre, _fields(intake, _OF_WARP)
    else:
        arrays |= _fields(intake, ("columns", "units"), "vocabulary.")
        reading = {"sparse": (intake.features, intake.usual, intake.gain)}
    header = Header(
        about=about,
        graph=[(key, graph.parents(key)) for key in graph],
        names=list(graph._names.items()),
        disjoint=list(map(list, graph.disjoint)),
        depth=network.depth,
        leak=network.leak,
        **_fields(known.catalogue, _OF_CATALOGUE),
        **_fields(known, _OF_KNOWLEDGE),
        **reading,
    )
    return header, _contiguous(arrays)


def memory_arrays(known: Knowledge) -> Arrays:
    if isinstance(memory := known.remembered, Cells):
        early = {} if known.early is None else {"memory.early": known.early}
        return _contiguous(_fields(memory, _OF_CELLS, "memory.") | early)
    arrays = _fields(memory, ("weights", "scopes", "scope_of"), "memory.")
    arrays |= _fields(memory.marks, _OF_SPARSE, "memory.marks.")
    if isinstance(memory.x, np.ndarray):
        return _contiguous(arrays | {"memory.x": memory.x})
    return _contiguous(arrays | _fields(memory.x, _OF_SPARSE, "memory.x."))


def _require(*conditions: Any) -> None:
    if not all(conditions):
        raise ValueError("its parts do not fit together")


def _all_below(values: Any, end: int) -> bool:
    return bool(np.all(np.less(values, end) & np.greater_equal(values, 0)))


def assembled(header: Header, arrays: Arrays, version: int) -> Knowledge:
    whole = (one for name, one in arrays.items() if name not in _MAY_HAVE_GAPS)
    _require(all(np.isfinite(one).all() for one in whole))
    layers = tuple(arrays[f"layer.{index}"] for index in range(header.depth + 1))
    tables = tuple(arrays[name] for name in ("table.0", "table.1") if name in arrays)
    _require(all(one.dtype == np.float32 and one.ndim == 2 for one in layers + tables))
    graph = Ontology(dict(header.graph), dict(header.names), header.disjoint)
    network = Network(layers, header.leak, tables)
    catalogue = Catalogue(graph, **_fields(header, _OF_CATALOGUE))
    intake = _intake(header, arrays, network)
    known = Knowledge(catalogue, intake, network, **_fields(header, _OF_KNOWLEDGE))
    outputs, classes = network.outputs, len(header.ids)
    _require(
        _all_below([*header.classes, *(step for path in header.paths for step in path)], classes),
        _all_below([*header.outcomes, *(k for one in header.scoring for k in one)], outputs),
        _all_below([header.columns, header.capacity], 1 << 20),
        classes == len(set(header.ids)) == len(header.labels) == len(header.paths),
        classes == len(header.scoring),
        outputs == len(header.classes) == len(set(header.classes)),
        len(header.branches) == network.width <= header.capacity,
        header.outcomes,
        set(header.ids) <= set(graph),
    )
    _ = known.predictor  # checks the layers' shapes
    if version == 1:
        arrays = arrays | _cells_of_format_1(header)
    else:
        known = replace(known, novelty=_novelty(arrays, known))
    if version > 1 and not any(name.startswith("memory.") for name in arrays):
        return known
    in_cells = isinstance(intake, Warp) and not header.several
    memory = _cells(arrays, known) if in_cells else _kept(arrays, known)
    rested = memory.rows if version == 1 else header.rested
    early = arrays.get("memory.early")
    _require(early is None or early.shape[1:] == (intake.features,))
    return replace(known, memory=memory, early=early, rows=memory.rows, rested=rested)


def _cells_of_format_1(header: Header) -> Arrays:
    cells = [(output, *cell) for output, group in enumerate(header.cells) for cell in group]
    outputs, sizes, ranks = np.array(cells, np.int64).T
    found = {"outputs": outputs, "sizes": sizes, "masses": sizes, "ranks": ranks.clip(max=RANK + 1)}
    return {f"memory.{name}": array for name, array in found.items()}


def _intake(header: Header, arrays: Arrays, network: Network) -> Warp | Vocabulary:
    if header.sparse is None:
        warp = Warp(arrays["centre"].astype(float), **_fields(header, _OF_WARP))
        special = [*warp.fences, *warp.bends, *warp.unseen]
        _require(warp.centre.shape == (network.features,), _all_below(special, network.features))
        _require(not network.tables)
        return warp
    (features, usual, gain), columns = header.sparse, arrays["vocabulary.columns"].astype(np.int64)
    units = arrays["vocabulary.units"].astype(float)
    _require(columns.shape == units.shape == network.tables[0].shape[:1], columns.size)
    _require(_all_below(columns, features), (np.diff(columns) > 0).all(), (units > 0).all())
    return Vocabulary(features, columns, units, usual, gain)


def _novelty(arrays: Arrays, known: Knowledge) -> Novelty:
    found = Novelty(*(arrays[f"novelty.{name}"] for name in _OF_NOVELTY))
    features = known.network.features or SKETCH
    _require(
        found.unit.shape == found.landmarks.shape[1:] == (features,),
        found.allowances.shape == (known.network.outputs,),
        found.quantiles.shape == LEVELS.shape,
    )
    _require(len(found.landmarks), (found.unit > 0).all(), (found.allowances > 0).all())
    return found


def _cells(arrays: Arrays, known: Knowledge) -> Cells:
    parts = {name: arrays[f"memory.{name}"].astype(kind) for name, kind in _OF_CELLS.items()}
    outputs, sizes, masses, means, deviations, ranks, loadings = parts.values()
    features = known.network.features
    _require(
        outputs.shape == sizes.shape == masses.shape == ranks.shape == means.shape[:1],
        means.shape == deviations.shape == (len(outputs), features),
        loadings.shape == (ranks.sum(), features) and _all_below(ranks, RANK + 1),
        _all_below(sizes - 1, 2**40) and (masses > 0).all(),
        np.array_equal(np.unique(outputs), range(known.network.outputs)),
    )
    residuals = np.array(list(map(residual_of, np.split(loadings, np.cumsum(ranks)[:-1]))))
    return Cells(residuals=residuals, **parts)


def _kept(arrays: Arrays, known: Knowledge) -> Kept:
    weights, outputs = arrays["memory.weights"].astype(float), known.network.outputs
    scopes, scope_of = arrays["memory.scopes"].astype(bool), arrays["memory.scope_of"].astype("i4")
    shape = len(weights), known.intake.features

    def sparse(prefix: str, width: int) -> Sparse:
        parts = tuple(arrays[f"memory.{prefix}.{name}"] for name in _OF_SPARSE)
        matrix = scipy.sparse.csr_array(parts, (len(weights), width))
        matrix.check_format()
        return matrix

    x = arrays["memory.x"] if isinstance(known.intake, Warp) else sparse("x", shape[1])
    marks = sparse("marks", outputs)
    _require(
        x.shape == shape and x.dtype in (np.float32, np.float64) and marks.dtype == bool,
        weights.shape == scope_of.shape == shape[:1] and len(weights) and (weights > 0).all(),
        scopes.shape[1:] == (outputs,) and _all_below(scope_of, len(scopes)),
        known.catalogue.several or (np.diff(marks.indptr) == 1).all(),
    )
    return Kept(x, weights, marks, scopes, scope_of)
