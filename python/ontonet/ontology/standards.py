"""Ontologies in OBO, and in SKOS or OWL. Imports and links are never followed."""

import io
import re
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

from ontonet.errors import InputError, import_extra
from ontonet.ontology.graph import Ontology
from ontonet.ontology.reports import missing_parents

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
_USED = re.compile(r"\[|(id|name|is_a|disjoint_from|is_obsolete):")
_BASE = "file:///"  # for relative names, which lose it again


def from_obo(text: str) -> Ontology:
    """Terms that are not obsolete, with `is_a` and `disjoint_from`."""
    fastobo = import_extra("fastobo", "ontologies")
    parents: dict[str, list[str]] = {}
    names, disjoint = dict[str, str](), []
    # The parser is strict about lines that do not matter here, and it panics at comments.
    used = "\n".join(
        line if _USED.match(line) else "" for line in map(str.strip, text.splitlines())
    )
    try:
        for frame in fastobo.iter(io.BytesIO(f"{used}\n".encode()), threads=1):
            key, tags = str(frame.id), defaultdict(list)
            for clause in frame:
                tags[clause.raw_tag()].append(clause)
            obsolete = any(clause.obsolete for clause in tags["is_obsolete"])
            if isinstance(frame, fastobo.term.TermFrame) and not obsolete:
                parents.setdefault(key, []).extend(str(clause.term) for clause in tags["is_a"])
                names.update((key, clause.name.strip()) for clause in tags["name"])
                disjoint += [(key, str(clause.term)) for clause in tags["disjoint_from"]]
    except (SyntaxError, ValueError) as error:
        raise InputError(f"not valid OBO: {error}") from None
    outside = {
        parent: None for above in parents.values() for parent in above if parent not in parents
    }
    return Ontology(
        parents, names, [pair for pair in disjoint if pair[1] in parents], missing_parents(outside)
    )


def from_rdf(data: str | bytes, *, xml: bool) -> Ontology:
    """Concepts with `broader` and `narrower`, and classes with `subClassOf` and disjointness."""
    rdf = import_extra("pyoxigraph", "ontologies")
    statements: dict[str, list[tuple[Any, Any]]] = defaultdict(list)
    try:
        if xml:  # expat knows every encoding, and bounds what entities expand to
            data = ElementTree.canonicalize(data)
        syntax = rdf.RdfFormat.RDF_XML if xml else rdf.RdfFormat.TURTLE
        for quad in rdf.parse(data, syntax, base_iri=_BASE, lenient=True):
            statements[quad.predicate.value].append((quad.subject, quad.object))
    except (SyntaxError, ValueError, LookupError) as error:
        raise InputError(f"not valid {'RDF/XML' if xml else 'Turtle'}: {error}") from None

    firsts, rests = dict(statements[RDF + "first"]), dict(statements[RDF + "rest"])

    def members(node: Any) -> list[Any]:
        found: dict[Any, Any] = {}
        while node in firsts and node not in found:
            found[node], node = firsts[node], rests.get(node)
        return list(found.values())

    types = {rdf.NamedNode(kind) for kind in (SKOS + "Concept", OWL + "Class", RDFS + "Class")}
    conjuncts = {node: members(head) for node, head in statements[OWL + "intersectionOf"]}
    unions = [(node, members(head)) for node, head in statements[OWL + "disjointUnionOf"]]
    links = [
        *((node, None) for node, kind in statements[RDF + "type"] if kind in types),
        *statements[SKOS + "broader"],
        *((child, parent) for parent, child in statements[SKOS + "narrower"]),
        *statements[RDFS + "subClassOf"],
        *((part, whole) for whole, parts in unions for part in parts),
        *(
            (node, part)
            for node, other in statements[OWL + "equivalentClass"] + statements[RDFS + "subClassOf"]
            for part in conjuncts.get(other, ())
        ),
    ]
    hidden = {rdf.NamedNode(OWL + "Thing"), rdf.NamedNode(OWL + "Nothing")}
    hidden |= {node for node, flag in statements[OWL + "deprecated"] if "true" in str(flag)}
    named = (node for link in links for node in link if isinstance(node, rdf.NamedNode))
    ids = {node: node.value.removeprefix(_BASE) or _BASE for node in named if node not in hidden}
    parents: dict[str, list[str]] = {key: [] for key in ids.values()}
    for child, parent in links:
        if child in ids and parent in ids and child != parent:
            parents[ids[child]].append(ids[parent])

    # Later labels win: SKOS's over RDF's, and English over other languages.
    labels = statements[RDFS + "label"] + statements[SKOS + "prefLabel"]
    labels = [
        (node, text) for node, text in labels if node in ids and isinstance(text, rdf.Literal)
    ]
    labels.sort(key=lambda label: (label[1].language or "en").startswith("en"))
    names = {key: key.replace("#", "/").rpartition("/")[2] for key in parents}
    names |= {ids[node]: text.value for node, text in labels}

    exclusive = rdf.NamedNode(OWL + "AllDisjointClasses")
    lists = {node for node, kind in statements[RDF + "type"] if kind == exclusive}
    groups = [
        *map(list, statements[OWL + "disjointWith"]),
        *(members(head) for node, head in statements[OWL + "members"] if node in lists),
        *(parts for _, parts in unions),
    ]
    disjoint = [[ids[node] for node in group if node in ids] for group in groups]
    return Ontology(parents, names, [group for group in disjoint if len(group) > 1])
