"""Ontologies in SKOS or OWL. Imports and links are never followed."""

import re
from collections import Counter, defaultdict
from typing import Any
from xml.etree import ElementTree

from ontonet.errors import InputError, import_extra
from ontonet.ontology.graph import Ontology
from ontonet.ontology.links import named_parents

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
SYNTAXES = {"RDF/XML": "RDF_XML", "Turtle": "TRIG", "JSON-LD": "JSON_LD"}  # TriG includes Turtle
_BASE = "file:///"  # for relative names, which lose it again

type Pairs = list[tuple[Any, Any]]


class _Statements(defaultdict[str, Pairs]):
    """The (subject, object) pairs of each predicate."""

    def __init__(self, data: str | bytes, syntax: str) -> None:
        super().__init__(list)
        self.rdf = import_extra("pyoxigraph", "ontologies")
        try:
            if syntax == "RDF/XML":  # expat knows every encoding, and bounds what entities become
                data = ElementTree.canonicalize(data)
                if f'="{RDF}"' not in data:
                    raise InputError("it has no RDF; save the ontology as RDF/XML or Turtle")
            form = getattr(self.rdf.RdfFormat, SYNTAXES[syntax])
            for quad in self.rdf.parse(data, form, base_iri=_BASE, lenient=True):
                self[quad.predicate.value].append((quad.subject, quad.object))
        except (SyntaxError, ValueError, LookupError) as error:
            raise InputError(f"not valid {syntax}: {error}") from None
        self._firsts, self._rests = dict(self[RDF + "first"]), dict(self[RDF + "rest"])

    def of_type(self, *kinds: str) -> dict[Any, None]:
        wanted = set(map(self.rdf.NamedNode, kinds))
        return {node: None for node, kind in self[RDF + "type"] if kind in wanted}

    def upward(self, up: str, down: str) -> Pairs:
        return self[up] + _reversed(self[down])

    def lists(self, predicate: str) -> list[tuple[Any, list[Any]]]:
        return [(node, self._members(head)) for node, head in self[predicate]]

    def listed(self, predicate: str) -> Pairs:
        return [(node, member) for node, members in self.lists(predicate) for member in members]

    def _members(self, node: Any) -> list[Any]:
        found: dict[Any, Any] = {}
        while node in self._firsts and node not in found:
            found[node], node = self._firsts[node], self._rests.get(node)
        return list(found.values())


def _reversed(pairs: Pairs) -> Pairs:
    return [(b, a) for a, b in pairs]


def from_rdf(data: str | bytes, syntax: str) -> Ontology:
    """Concepts and named classes, with the parents that are stated or follow from a definition."""
    said = _Statements(data, syntax)
    declared = said.of_type(SKOS + "Concept", OWL + "Class", RDFS + "Class")
    tops = said.upward(SKOS + "topConceptOf", SKOS + "hasTopConcept")
    broader = said.upward(SKOS + "broader", SKOS + "narrower")
    distant = said.upward(SKOS + "broaderTransitive", SKOS + "narrowerTransitive")
    datatypes = said.of_type(RDFS + "Datatype")
    parts = said.listed(OWL + "unionOf") + said.listed(OWL + "disjointUnionOf")
    subclasses = [
        *said[RDFS + "subClassOf"],
        *((part, whole) for whole, part in parts if whole not in datatypes),
        *(link for link in said.listed(OWL + "intersectionOf") if link[0] not in datatypes),
    ]
    hidden = {said.rdf.NamedNode(OWL + "Thing"), said.rdf.NamedNode(OWL + "Nothing")}
    hidden |= {
        node for node, flag in said[OWL + "deprecated"] if re.match('"(true|1)"', str(flag).lower())
    }
    linked = (node for link in broader + distant + subclasses for node in link)
    ids = {
        node: node.value.removeprefix(_BASE) or _BASE
        for node in (*declared, *linked, *(node for node, _ in tops))
        if isinstance(node, said.rdf.NamedNode) and node not in hidden
    }
    equal = said.upward(OWL + "equivalentClass", OWL + "equivalentClass")
    logical = named_parents(ids, subclasses + equal)
    stated = named_parents(ids, broader, equivalence=False)
    parents = {key: [ids[p] for p in stated[node] + logical[node]] for node, key in ids.items()}
    _add_nearest(
        parents, [(ids[a], ids[b]) for a, b in distant if a in ids and b in ids and a != b]
    )

    exclusive = said.of_type(OWL + "AllDisjointClasses")
    groups = [
        *said[OWL + "disjointWith"],
        *(members for node, members in said.lists(OWL + "members") if node in exclusive),
        *(members for _, members in said.lists(OWL + "disjointUnionOf")),
    ]
    disjoint = [[ids[node] for node in group if node in ids] for group in groups]
    return Ontology(parents, _names(said, ids), [group for group in disjoint if len(group) > 1])


def _add_nearest(parents: dict[str, list[str]], ancestors: list[tuple[str, str]]) -> None:
    """Of (class, ancestor) pairs, keep as parents those that no other way leads to."""
    if not ancestors:
        return
    extra = defaultdict(list)
    for key, ancestor in ancestors:
        extra[key].append(ancestor)
    whole = Ontology({key: above + extra.get(key, []) for key, above in parents.items()})
    for key, candidates in extra.items():
        implied = {a for parent in whole.parents(key) for a in whole.ancestors(parent)}
        parents[key] += [ancestor for ancestor in candidates if ancestor not in implied]


def _names(said: _Statements, ids: dict[Any, str]) -> dict[str, str]:
    """An English label; one in no language; the IRI's end, unless it is a code; any other label."""
    forms = defaultdict(list)
    for label, text in said[SKOS_XL + "literalForm"]:
        forms[label].append(text)
    extended = [
        (node, text) for node, label in said[SKOS_XL + "prefLabel"] for text in forms[label]
    ]
    labels = [
        (ids[node], text.value, (text.language or "").lower())
        for node, text in said[RDFS + "label"] + extended + said[SKOS + "prefLabel"]
        if node in ids and isinstance(text, said.rdf.Literal) and text.value.strip()
    ]
    ends = {key: key.replace("#", "/").rpartition("/")[2] for key in ids.values()}
    uses, names = Counter(language for *_, language in labels), dict(ends)

    def rank(label: tuple[str, str, str]) -> tuple[bool, bool, bool, int]:
        language = label[2]
        return language == "en", language.startswith("en-"), not language, uses[language]

    for label in sorted(labels, key=rank):  # later ones win, so SKOS's over RDF's
        if any(rank(label)[:3]) or not re.fullmatch(r"\D+", ends[label[0]]):
            names[label[0]] = label[1].strip()
    return names
