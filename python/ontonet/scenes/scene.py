"""Objects and the rules that they should obey."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ontonet import _core
from ontonet.checks import LARGEST, Floats, Ints, brief
from ontonet.errors import ArgumentError, InputError, located, unknown
from ontonet.ontology.graph import Ontology
from ontonet.rules.base import Rule
from ontonet.rules.logic import as_rules
from ontonet.rules.states import BLOCKS
from ontonet.scenes.geometries import Geometries, geometries_at, split_geometries
from ontonet.scenes.lowering import Lowering
from ontonet.scenes.objects import Objects


class Scene(Objects):
    """Objects and rules. A scene copies and checks its inputs once, and never changes.

    Args:
        positions: N × d centres, or states.
        sizes: A box's full extents before turning. A row of zeros or `None` is no box.
        radii: A ball's radius. An object with no size, radius, outline or parts is a point.
        outlines: For each object, `None` or its outline in its own plan: corners; rings, of which
            all but the first are holes; or Shapely geometry. Its height comes from `sizes`.
        parts: For each object, `None` or boxes `{"position": ..., "size": ...}` in its own frame.
        yaw: Degrees, anticlockwise about z. An object's front is its own +y.
        names, classes: What rules call the objects. A name is looked up before a class.
        weights: The cost of a unit move.
        locked: `True`, axis letters, one of those for each object, or an N × d mask.
        turn: "fixed", "quarter", "free", or "auto": free if a rule about direction asks for it.
        rules: The rules; a conflict names them by their index here.
        ontology: With it, a class in a rule covers its descendants too.
        edges: Directed pairs of names or indices: the semantic graph. They constrain nothing.
        dim: How many coordinates of a state, from the first, are its position. Default: all.
        id: A name for the scene in reports and files.
    """

    def __init__(
        self,
        positions: ArrayLike,
        *,
        sizes: Any = None,
        radii: Any = None,
        outlines: Any = None,
        parts: Any = None,
        yaw: Any = None,
        names: Sequence[str | None] | None = None,
        classes: Sequence[str | None] | None = None,
        weights: Any = None,
        locked: Any = None,
        turn: str | Sequence[str | None] | None = None,
        rules: Iterable[Rule] = (),
        ontology: Ontology | None = None,
        edges: Any = None,
        dim: int | None = None,
        id: str | int | None = None,
        **misspelt: Any,
    ) -> None:
        self._moves: Floats | None = misspelt.pop("_moves", None)  # of the repair that made it
        for key in misspelt:
            raise ArgumentError(f"Scene: {unknown('argument', key, _ARGUMENTS)}")
        super().__init__(
            positions, sizes=sizes, radii=radii, yaw=yaw, names=names, classes=classes,
            weights=weights, locked=locked, turn=turn, dim=dim, ontology=ontology,
            outlines=outlines, parts=parts,
        )  # fmt: skip
        self.id = id
        self.rules = as_rules(rules)
        self._takes_rounds = any([r.by_cuts or r.priority is not None for r in self.rules])  # noqa: C419
        self.edges = None if edges is None else self._read_edges(edges)
        lowering = Lowering(self, self.rules)
        self._structure, self._probes = lowering.finish(), lowering.probes
        self._build()
        self._document: dict[str, Any] | None = None  # as a file had it, with its unknown keys

    def _build(self) -> None:
        given = self._given.get
        self._problem = _core.Problem(
            self._structure, self.positions, given("sizes"), given("radii"), given("yaw"),
            given("weights"), self._moves,
        )  # fmt: skip
        for probe in self._probes:
            probe(self, self._problem)

    @classmethod
    def from_states(cls, states: ArrayLike, dim: int = 3, **arguments: Any) -> Self:
        """A scene of ONN states, whose first `dim` coordinates are the position.

        Of the 64 coordinates, 16 are Bound, 32 are Form and 16 are Intent.

        Args:
            states: N × 64.
            dim: How many coordinates are the position.
            arguments: The others of `Scene`.
        """
        scene = cls(states, dim=dim, **arguments)
        if scene.positions.shape[1] != 64:
            width = scene.positions.shape[1]
            raise InputError(f"ONN states have 64 coordinates, not {width}; use Scene(..., dim=)")
        return scene

    @classmethod
    def from_geometries(cls, geometries: Iterable[Any], **arguments: Any) -> Self:
        """A scene of polygons, lines and points. An object's position is its centroid.

        Args:
            geometries: Shapely geometries, in a list, an array or a GeoSeries.
            arguments: The others of `Scene`.
        """
        given, centroids, outlines = split_geometries(geometries)
        scene = cls(centroids, outlines=outlines, **arguments)
        scene._sources = given, centroids
        return scene

    @property
    def geometries(self) -> Geometries:
        """Each object's footprint, as Shapely geometry. A ball has its centre."""
        return geometries_at(self, self.positions, self.yaw)

    def _read_edges(self, given: Any) -> Ints:
        table = given if isinstance(given, np.ndarray) else np.array(given, object)
        if table.size and (table.ndim != 2 or table.shape[1] != 2):
            raise InputError(f"edges must be pairs of names or indices; got {brief(given)}")
        with located("edges"):
            ends = self.select(table.ravel().tolist() if table.dtype == object else table.ravel())
        if ends.size != table.size:
            raise InputError("edges must join objects, not classes")
        ends.flags.writeable = False
        return ends.reshape(-1, 2)

    def block(self, name: str) -> Floats:
        """The columns of 64-dimensional states whose `name` is "bound", "form" or "intent"."""
        if name not in BLOCKS or self.positions.shape[1] != 64:
            raise InputError(
                f"states of 64 coordinates have the blocks {list(BLOCKS)}; got {name!r}"
            )
        return self.positions[:, BLOCKS[name].start : BLOCKS[name].stop]

    def replace(self, **changes: Any) -> Self:
        """A scene like this one, with `changes` to some of its arguments."""
        if changes.keys() <= {"positions", "_moves"}:  # the rules say the same of any positions
            positions = changes.get("positions", self.positions)
            positions = _core.numbers_within(positions, -LARGEST, LARGEST, 0)
            if positions is not None and positions.shape == self.positions.shape:
                scene = object.__new__(type(self))
                vars(scene).update(vars(self), positions=positions, _moves=changes.get("_moves"))
                scene._build()
                return scene
        scene = type(self)(**{**self._arguments(), **changes})
        if changes.keys() <= {"positions", "yaw", "_moves"}:
            scene._document = self._document
        if (
            changes.keys().isdisjoint({"outlines", "parts", "sizes"})
            and scene.positions.shape == self.positions.shape
        ):
            scene._sources = self._sources
        return scene

    def _arguments(self) -> dict[str, Any]:
        kept = {
            key: getattr(self, key)
            for key in ("positions", "classes", "rules", "ontology", "edges", "dim", "id")
        }
        turn = self.turn_words if "turn" in self._given else None
        return {**kept, **self._given, "names": self._names, "turn": turn}

    # A pickle holds arrays and Python objects only, and is lowered again where it is loaded.
    def __getstate__(self) -> dict[str, Any]:
        return {
            **self._arguments(),
            "_moves": self._moves,
            "_document": self._document,
            "_sources": self._sources,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        document, self._sources = state.pop("_document"), state.pop("_sources", None)
        Scene.__init__(self, **state)
        self._document = document

    def __repr__(self) -> str:
        title = "" if self.id is None else f" {brief(self.id)}"
        return f"<Scene{title}: {len(self)} objects in {self.dim}-D, {len(self.rules)} rules>"


_ARGUMENTS = (
    "positions", "sizes", "radii", "yaw", "names", "classes", "weights", "locked", "turn", "rules",
    "ontology", "edges", "dim", "id", "outlines", "parts",
)  # fmt: skip
