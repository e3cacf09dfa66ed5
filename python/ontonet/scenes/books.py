"""Rules and an ontology that the scenes of a file share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ontonet.errors import InputError
from ontonet.ontology.graph import Ontology
from ontonet.rules.base import Rule


@dataclass
class RuleBook:
    rules: Sequence[Rule] = ()  # they follow each scene's own
    ontology: Ontology | None = None  # takes the place of each scene's own
    folder: Path | None = None  # in which a scene may name an ontology's file
    vocabulary: Ontology | None = None  # for scenes without any ontology
    _read: dict[Any, Ontology] = field(default_factory=dict)

    def ontology_for(self, entry: Any) -> Ontology | None:
        """What a document's "ontology" stands for: a nested document, or the name of a file."""
        if self.ontology is not None or entry is None:
            return self.vocabulary if self.ontology is None else self.ontology
        key = entry if isinstance(entry, str) else (repr(entry),)
        if key not in self._read:
            self._read[key] = self._file(key) if isinstance(key, str) else Ontology.from_dict(entry)
        return self._read[key]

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
        return Ontology.read(path)


def vocabulary(documents: Iterable[Any]) -> Ontology | None:
    """The classes of a whole batch, so that a shared rule may name one that some scene lacks."""

    def entries(document: Any, word: str) -> list[Any]:
        items = document.items() if isinstance(document, dict) else ()
        return [value for key, value in items if key.strip().lower() == word]

    lists = (one for document in documents for one in entries(document, "objects"))
    objects = (entry for one in lists if isinstance(one, list) for entry in one)
    classes = (name for entry in objects for name in entries(entry, "class"))
    names = {str(name): () for name in classes if isinstance(name, str | int) and str(name).strip()}
    return Ontology(names) if names else None
