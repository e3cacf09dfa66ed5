"""The names and classes of a scene's objects, and the words that select them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ontonet.checks import Ints, brief, require
from ontonet.errors import InputError, located, unknown
from ontonet.ontology.graph import Id, Ontology


def is_list(value: object) -> bool:
    return isinstance(value, (list, tuple))  # a union would be made on each call


@dataclass(frozen=True)
class Some:
    """As a or b of a rule: at least one of these objects, which the solver chooses.

    Args:
        some: A name, a class, an index or a list of them.
    """

    some: str | int | list[str | int]


def without_some(selector: Any) -> Any:
    return selector.some if isinstance(selector, Some) else selector


class Named:
    def __init__(self, count: int, names: Any, classes: Any, ontology: Ontology | None) -> None:
        self._count = count
        self._names = None if names is None else self._read_names(names)
        self.classes = None if classes is None else self._read_words(classes, "classes")
        if ontology is not None and not isinstance(ontology, Ontology):
            raise InputError(f"ontology must be an Ontology; got {brief(ontology)}")
        self.ontology = ontology
        self._covered = self._read_lineages()

    def __len__(self) -> int:
        return self._count

    @property
    def names(self) -> tuple[str, ...]:
        """Objects that were given no names are called "0", "1", and so on."""
        return self._numbered if self._names is None else self._names

    def name(self, index: int) -> str:
        """The name of the object at `index`."""
        return str(index) if self._names is None else self._names[index]

    @cached_property
    def _numbered(self) -> tuple[str, ...]:
        return tuple(map(str, range(len(self))))

    @cached_property
    def index_of(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self)), strict=True))

    @cached_property
    def _class_numbers(self) -> dict[str, int]:
        """A class has the number of its first object."""
        classes = self.classes or ()
        firsts = dict(zip(reversed(classes), range(len(classes) - 1, -1, -1), strict=True))
        return {name: first for name, first in firsts.items() if name}

    @cached_property
    def class_of(self) -> Ints:
        if self.classes is None:
            return np.full(len(self), -1, np.int32)
        return np.array(
            [self._class_numbers.get(name or "", -1) for name in self.classes], np.int32
        )

    @cached_property
    def _members(self) -> dict[int, Ints]:
        order = np.argsort(self.class_of, kind="stable").astype(np.int32)
        numbers, firsts = np.unique(self.class_of[order], return_index=True)
        return dict(zip(numbers.tolist(), np.split(order, firsts)[1:], strict=True))

    def classes_meant(self, word: str) -> list[int]:
        """The numbers of the classes that `word` covers."""
        if self.ontology is None and word in self._class_numbers:
            return [self._class_numbers[word]]
        if self.ontology is not None and word in self.ontology:
            return self._covered.setdefault(self.ontology.resolve(word), [])
        classes = (
            self._class_numbers if self.ontology is None else map(self.ontology.name, self.ontology)
        )
        raise InputError(unknown("object or class", word, [*self.names, *classes]))

    def _read_lineages(self) -> dict[Id, list[int]]:
        """For each class of the ontology that matters here, the scene's classes at or below it."""
        covered: dict[Id, list[int]] = {}
        if self.ontology is not None:
            for name, number in self._class_numbers.items():
                with located(f"object {self.name(number)!r}"):
                    for key in self.ontology.resolve(name), *self.ontology.ancestors(name):
                        covered.setdefault(key, []).append(number)
        return covered

    def select(self, selector: Any) -> Ints:
        """The indices that `selector` means: a name, a class, an index or a list of them, or `None`
        for all.
        """
        if selector is None:
            return np.arange(self._count, dtype=np.int32)
        if type(selector) is int and 0 <= selector < self._count:
            return np.array([selector], np.int32)
        if isinstance(selector, Some):
            raise InputError("some can only be the a or b of a rule on pairs")
        if isinstance(selector, str):
            if selector in self.index_of:
                return np.array([self.index_of[selector]], np.int32)
            members = [self._members[number] for number in self.classes_meant(selector)]
            return np.sort(np.concatenate([np.zeros(0, np.int32), *members]))
        if is_list(selector) and any(isinstance(entry, str) for entry in selector):
            return np.concatenate([self.select(entry) for entry in selector])
        try:
            indices = np.atleast_1d(selector)
        except ValueError:
            indices = np.empty((1, 1))
        if (
            indices.ndim == 1
            and indices.dtype.kind in "UO"
            and all(isinstance(e, str) for e in indices)
        ):
            return self.select(indices.tolist())
        if indices.dtype == bool and indices.shape == (len(self),) and np.ndim(selector):
            return np.flatnonzero(indices).astype(np.int32)
        if indices.ndim > 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise InputError(f"expected names, classes or indices; got {brief(selector)}")
        require(
            (indices >= 0) & (indices < len(self)),
            lambda row: f"there is no object {indices[row]}: the scene has {len(self)}",
        )
        return np.array(indices, np.int32)

    def _read_words(self, words: Any, what: str) -> tuple[str | None, ...]:
        if isinstance(words, str) or not hasattr(words, "__len__") or len(words) != len(self):
            raise InputError(f"{what} must have {len(self)} entries; got {brief(words)}")
        return tuple([None if word is None else str(word) for word in words])

    def _read_names(self, given: Any) -> tuple[str, ...]:
        names: Any = self._read_words(given, "names")
        if None in names:
            names = tuple(str(index) if word is None else word for index, word in enumerate(names))
        if len(set(names)) < len(names):
            name, times = Counter(names).most_common(1)[0]
            raise InputError(f"the name {name!r} is used by {times} objects")
        return tuple(names)
