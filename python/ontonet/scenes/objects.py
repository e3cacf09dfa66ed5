"""A scene's objects as checked, read-only arrays."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ontonet import _core
from ontonet.checks import LARGEST, Bools, Floats, Ints, brief, floats, require, whole
from ontonet.errors import InputError, located, one_of
from ontonet.ontology.graph import Ontology
from ontonet.scenes.selection import Named, is_list
from ontonet.scenes.shapes import Part, Shape, read_parts

AXES = ("x", "y", "z")
TURNS = ("auto", "fixed", "quarter", "free")
LIGHTEST, HEAVIEST = 1e-9, 1e9
MOST_NUMBERS = 500_000_000


def _read_only[T: np.ndarray](array: T) -> T:
    array.setflags(write=False)
    return array


class Objects(Named):
    """The objects of a scene. See `Scene` for what each array means."""

    outlines: tuple[Any, ...] | None = None  # Shapely geometries, or None for each that has none
    parts: tuple[list[Part] | None, ...] | None = None
    _sources: tuple[Any, Floats] | None = None  # the geometries given, and their centroids

    def __init__(
        self,
        positions: Any,
        *,
        sizes: Any,
        radii: Any,
        yaw: Any,
        names: Any,
        classes: Any,
        weights: Any,
        locked: Any,
        turn: Any,
        dim: int | None,
        ontology: Ontology | None,
        outlines: Any = None,
        parts: Any = None,
    ) -> None:
        if not hasattr(positions, "__len__") or getattr(positions, "ndim", 1) == 0:
            raise InputError(f"positions must have one row per object; got {brief(positions)}")
        if math.prod(getattr(positions, "shape", [len(positions)])) > MOST_NUMBERS:
            raise InputError(f"a scene may hold at most {MOST_NUMBERS:,} coordinates")
        super().__init__(len(positions), names, classes, ontology)
        self.positions = self._read_positions(positions)
        self.dim = self.positions.shape[1] if dim is None else whole(dim, "dim")
        if self.dim > self.positions.shape[1]:
            raise InputError(f"dim is {dim}, but a state has {self.positions.shape[1]} coordinates")
        self._given: dict[str, Any] = {}  # the arrays that are not at their defaults
        if sizes is not None:
            self._given["sizes"] = self._read_sizes(sizes)
        if radii is not None:
            self._given["radii"] = self._per_object(radii, "radius", 0, 0, LARGEST)
        if yaw is not None:
            self._given["yaw"] = self._per_object(yaw, "yaw", 0, -LARGEST, LARGEST)
        if weights is not None:
            self._given["weights"] = self._per_object(weights, "weight", 1, LIGHTEST, HEAVIEST)
        if locked is not None:
            self._given["locked"] = _read_only(self._read_locks(locked))
        if turn is not None:
            self._given["turn"] = _read_only(self._read_turns(turn))
        vars(self).update(self._given)
        if outlines is not None or parts is not None:
            self._read_shapes(outlines, parts)
        if radii is not None and sizes is not None:
            self._require(~self.is_box | (self.radii == 0), "has both a size and a radius")
        if self.dim == 1 and (yaw is not None or turn is not None):
            self._require((self.yaw == 0) & (self.turn <= 1), "cannot turn in one dimension")

    # The defaults are made when they are first read, which most scenes never do.

    @cached_property
    def sizes(self) -> Floats:
        return _read_only(np.zeros((len(self), min(self.dim, 3))))

    @cached_property
    def shapes(self) -> tuple[Shape | None, ...]:
        return (None,) * len(self)

    @property
    def has_shapes(self) -> bool:
        return self.outlines is not None or self.parts is not None

    @cached_property
    def is_shaped(self) -> Bools:
        return np.array([shape is not None for shape in self.shapes], bool)

    @cached_property
    def radii(self) -> Floats:
        return _read_only(np.zeros(len(self)))

    @cached_property
    def yaw(self) -> Floats:
        return _read_only(np.zeros(len(self)))

    @cached_property
    def weights(self) -> Floats:
        return _read_only(np.ones(len(self)))

    @cached_property
    def locked(self) -> Bools:
        return _read_only(np.zeros(self.positions.shape, bool))

    @cached_property
    def turn(self) -> Ints:
        return _read_only(np.zeros(len(self), np.int32))

    @property
    def turn_words(self) -> list[str]:
        return [TURNS[number] for number in self.turn.tolist()]

    @cached_property
    def is_box(self) -> Bools:
        """Whether each has corners: it is a box, or a true shape."""
        boxes: Bools = self.sizes @ np.ones(self.sizes.shape[1]) > 0
        return boxes

    # Reading the arguments

    def _require(self, holds: Bools, fault: str, array: Floats | None = None) -> None:
        def complain(row: int) -> str:
            got = "" if array is None else f"; got {brief(array[row].tolist())}"
            return f"object {self.name(row)!r} {fault}{got}"

        require(holds, complain)

    def _require_width(self, rows: Sequence[Any], width: int, what: str) -> None:
        for index, row in enumerate(rows):
            if hasattr(row, "__len__") and len(row) != width:
                raise InputError(
                    f"object {self.name(index)!r} has a {what} of {len(row)} numbers, "
                    f"but the scene has {width} dimensions"
                )

    def _read_positions(self, given: Any) -> Floats:
        clean = _core.numbers_within(given, -LARGEST, LARGEST, 0)
        if clean is not None and clean.ndim == 2 and clean.shape[1]:
            return clean
        if is_list(given) and len(self) and hasattr(given[0], "__len__"):
            self._require_width(given, len(given[0]), "position")
        positions = floats(given, "positions")
        if positions.shape == (0,):
            positions = positions.reshape(0, 3)
        if positions.ndim != 2 or positions.shape[1] == 0:
            raise InputError(f"positions must be N × d; got the shape {positions.shape}")
        fault = f"needs a finite position, within ±{LARGEST:g}"
        self._require(np.abs(positions) <= LARGEST, fault, positions)
        return _read_only(positions)

    def _read_sizes(self, given: Any) -> Floats:
        shape = (len(self), min(self.dim, 3))
        clean = _core.numbers_within(given, 0, LARGEST, 0)
        if clean is not None and clean.shape == shape and self.dim <= 3:
            return clean
        if len(self) == 0:
            return self.sizes
        if is_list(given) and any(row is None or hasattr(row, "__len__") for row in given):
            self._require_width(given[: len(self)], self.dim, "size")
            given = [[0] * self.dim if row is None else row for row in given]
        sizes = floats(given, "sizes")
        if self.dim > 3 and sizes.any():
            raise InputError("boxes have at most 3 dimensions; pass dim= to say which are space")
        if self.dim > 3:
            return self.sizes
        if sizes.shape not in ((), shape[1:], shape):
            raise InputError(f"sizes must have the shape {shape}; got {sizes.shape}")
        sizes = sizes if sizes.shape == shape else np.full(shape, sizes)
        self._require((sizes >= 0) & (sizes <= LARGEST), "needs a finite size of 0 or more", sizes)
        return _read_only(sizes)

    def _read_shapes(self, outlines: Any, parts: Any) -> None:
        """Their sizes become those of the boxes round them."""
        drawn, built = self._entries(outlines, "outlines"), self._entries(parts, "parts")
        shapes: list[Shape | None] = [None] * len(self)
        sizes = self.sizes.copy()
        for index, (outline, boxes) in enumerate(zip(drawn, built, strict=True)):
            if outline is None and boxes is None:
                continue
            with located(f"object {self.name(index)!r}"):
                if self.dim not in (2, 3):
                    raise InputError(f"a shape needs a scene of 2 or 3 dimensions, not {self.dim}")
                if (outline is not None and boxes is not None) or self.radii[index]:
                    raise InputError("may have only one of an outline, parts and a radius")
                if boxes is None:
                    shape = Shape.of_outline(outline, float(sizes[index, 2:].sum()))
                    drawn[index] = shape.footprint
                else:
                    built[index] = read_parts(boxes, self.dim)
                    shape = Shape.of_parts(built[index])
            shapes[index], sizes[index] = shape, np.ptp(shape.bounds, axis=0)[: self.dim]
        for key, entries in ("outlines", drawn), ("parts", built):
            if any(entry is not None for entry in entries):
                self._given[key] = vars(self)[key] = tuple(entries)
        vars(self).update(shapes=tuple(shapes), sizes=_read_only(sizes))

    def _entries(self, given: Any, what: str) -> list[Any]:
        if given is None:
            return [None] * len(self)
        if (
            isinstance(given, str | dict)
            or not hasattr(given, "__len__")
            or len(given) != len(self)
        ):
            raise InputError(
                f"{what} must have {len(self)} entries, with None for an object that has none; "
                f"got {brief(given)}"
            )
        return list(given)

    def _per_object(self, given: Any, what: str, default: float, low: float, high: float) -> Floats:
        clean = _core.numbers_within(given, low, high, 0)
        if clean is not None and clean.shape == (self._count,):
            return clean
        array = floats(given, what, none=default)
        if array.shape not in ((), (len(self),)):
            raise InputError(f"expected one {what}, or {len(self)}; got the shape {array.shape}")
        array = array if array.ndim else np.full(len(self), array)
        self._require(
            (array >= low) & (array <= high), f"needs a {what} from {low:g} to {high:g}", array
        )
        return _read_only(array)

    def _locked_axes(self, given: Any) -> Bools:
        mask = np.zeros(self.positions.shape[1], bool)
        if isinstance(given, str) or (is_list(given) and all(isinstance(e, str) for e in given)):
            for letter in given:
                mask[self.axis(one_of("locked axis", letter, AXES))] = True
        elif given is None or isinstance(given, bool | np.bool_):
            mask[:] = bool(given)
        elif np.shape(np.asarray(given, object)) == mask.shape and all(e in (0, 1) for e in given):
            mask[:] = given
        else:
            raise InputError(f"locked must be true, false or a list of axes; got {brief(given)}")
        return mask

    def _read_locks(self, given: Any) -> Bools:
        locked = np.zeros(self.positions.shape, bool)
        if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
            flags = given.dtype == bool or np.isin(given, (0, 1)).all()
            if given.shape not in (locked.shape, locked.shape[:1]) or not flags:
                raise InputError(f"a locked mask must be true or false, of shape {locked.shape}")
            locked.T[:] = given.T
        elif not is_list(given) or all(isinstance(entry, str) for entry in given):
            locked[:] = self._locked_axes(given)
        elif len(given) != len(self):
            raise InputError(f"locked must have {len(self)} entries; got {brief(given)}")
        else:
            masks: dict[int, Bools] = {}  # a file's default is one list, shared by every object
            for index, entry in enumerate(given):
                if id(entry) not in masks:
                    with located(f"object {self.name(index)!r}"):
                        masks[id(entry)] = self._locked_axes(entry)
                locked[index] = masks[id(entry)]
        return locked

    def _read_turns(self, given: Any) -> Ints:
        if isinstance(given, str):
            return np.full(len(self), TURNS.index(one_of("turn", given or "auto", TURNS)), np.int32)
        turns = np.zeros(len(self), np.int32)
        for index, word in enumerate(self._read_words(given, "turn")):
            if word not in (None, "auto"):
                with located(f"object {self.name(index)!r}"):
                    turns[index] = TURNS.index(one_of("turn", word, TURNS))
        return turns

    def axis(self, axis: Any) -> Ints:
        """Coordinate numbers, from an `axis` that is numbers or a letter."""
        width = self.positions.shape[1]
        number = AXES.index(one_of("axis", axis, AXES)) if isinstance(axis, str) else axis
        if type(number) is int and 0 <= number < width:
            return np.array(number, np.int32)
        number = np.asarray(number)
        if number.dtype.kind not in "iu" or number.ndim > 1:
            raise InputError(f"an axis must be a letter or a whole number; got {brief(axis)}")
        if ((number < 0) | (number >= width)).any():
            raise InputError(f"there is no axis {brief(axis)} in {width} dimensions")
        return number.astype(np.int32)
