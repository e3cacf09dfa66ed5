"""Rules and an ontology that the scenes of a file share."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ontonet.errors import InputError, unknown
from ontonet.ontology.graph import Ontology
from ontonet.rules.base import Axis, Rule
from ontonet.scenes.selection import without_some

MOST_ONTOLOGIES = 64  # kept for later scenes; a stream may bring any number
MOST_SUGGESTED = 1000  # classes remembered, to suggest one for a misspelt word


@dataclass
class RuleBook:
    rules: Sequence[Rule] = ()  # they follow each scene's own
    ontology: Ontology | None = None  # takes the place of each scene's own
    folder: Path | None = None  # in which a scene may name an ontology's file
    files: set[Path] = field(default_factory=set)  # those that were named so
    _read: dict[Any, Ontology] = field(default_factory=dict)
    _lacked: set[str] = field(default_factory=set)  # words of the rules that some scene lacks
    _met: set[str] = field(default_factory=set)  # and those that are a class of some scene
    _classes: set[str] = field(default_factory=set)

    def ontology_for(self, entry: Any) -> Ontology | None:
        """What a document's "ontology" stands for: a nested document, or the name of a file."""
        if self.ontology is not None or entry is None:
            return self.ontology
        key = entry if isinstance(entry, str) else (repr(entry),)
        if key not in self._read:
            if len(self._read) == MOST_ONTOLOGIES:
                self._read.clear()
            self._read[key] = self._file(key) if isinstance(key, str) else Ontology.from_dict(entry)
        return self._read[key]

    def vocabulary_for(self, names: Sequence[Any], classes: Sequence[Any]) -> Ontology | None:
        """For a scene without an ontology, one that has the rules' classes too, if it lacks any."""
        own = frozenset(str(name) for name in classes if name is not None and str(name).strip())
        if len(self._classes) < MOST_SUGGESTED:
            self._classes |= own
        self._met |= self._words & own
        named = (str(index if name is None else name) for index, name in enumerate(names))
        if not (others := self._words.difference(own, named)):
            return None
        vocabulary, lacked = _vocabulary(own, others)
        self._lacked |= lacked
        self._met |= others - lacked
        return vocabulary

    def require_classes_met(self) -> None:
        """After the last scene: a word that no scene has as a class is a mistake."""
        for word in sorted(self._lacked - self._met):
            mistake = unknown("object or class", word, self._classes)
            raise InputError(f"the shared rules: {mistake}")

    @functools.cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(_words_in(self.rules))

    def _file(self, name: str) -> Ontology:
        """A scene may come from anyone, so it cannot name just any file."""
        if self.folder is None:
            raise InputError(f"only a scene file can name a file; got {name!r}")
        path = (self.folder / name.replace("\0", "")).resolve()
        if not path.is_relative_to(self.folder.resolve()) or not path.is_file():
            raise InputError(
                f"{name!r} is no file in the scene's folder or below; "
                "pass any other with --ontology, or ontology="
            )
        self.files.add(path)
        return Ontology.read(path)


@functools.lru_cache(MOST_ONTOLOGIES)
def _vocabulary(own: Collection[str], words: Collection[str]) -> tuple[Ontology, frozenset[str]]:
    known = Ontology(dict.fromkeys(sorted(own), ())) if own else ()
    lacked = frozenset(word for word in words if word not in known)
    return Ontology(dict.fromkeys(sorted({*own, *lacked}), ())), lacked


def _words_in(value: Any) -> Iterator[str]:
    """The names and classes by which rules select objects."""
    value = without_some(value)
    if isinstance(value, str):
        yield value
    elif isinstance(value, Rule):
        for key, declared in value.fields().items():
            if key in ("a", "b", "objects", "allow", "rules") and declared.type is not Axis:
                yield from _words_in(getattr(value, key))
    elif np.iterable(value):
        for entry in value:
            yield from _words_in(entry)
