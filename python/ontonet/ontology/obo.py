"""Ontologies in OBO, and in OBO Graphs JSON. Imports are never followed."""

import io
import re
from collections import defaultdict
from typing import Any

import msgspec

from ontonet.errors import InputError, import_extra
from ontonet.ontology.graph import Ontology
from ontonet.ontology.links import named_parents
from ontonet.ontology.reports import missing_parents

_TAGS = "id|is_a|intersection_of|union_of|equivalent_to|disjoint_from|is_obsolete"
_USED = re.compile(rf"\[|({_TAGS}):")
_QUALIFIERS = re.compile(r'\s+\{[\w:.-]+\s*=(?:"(?:[^"\\]|\\.)*"|[^{}"])*\}\s*(!.*)?$')
_IS_A = "is_a", "rdfs:subClassOf", "http://www.w3.org/2000/01/rdf-schema#subClassOf"


def _for_parser(line: str) -> str:
    """fastobo is strict about lines that do not matter here, and it panics at comments."""
    if "{" in line and (qualifiers := _QUALIFIERS.search(line)):
        if "gci_relation" in qualifiers[0]:  # it holds only under a condition, such as a taxon
            return ""
        line = line[: qualifiers.start()]
    if line.startswith("name:"):  # chemical names have braces, and are published unescaped
        return re.sub(r"(?<!\\)[{}]|(?<=[^\s\\])!", r"\\\g<0>", line)
    return line if _USED.match(line) else ""


def from_obo(text: str) -> Ontology:
    """The terms that are not obsolete, and the parents that their logical tags imply."""
    fastobo = import_extra("fastobo", "ontologies")
    used = "\n".join(_for_parser(line.strip()) for line in text.splitlines())
    terms, names = dict[str, bool](), dict[str, str]()
    links, equal, disjoint = (list[tuple[str, str]]() for _ in range(3))
    try:
        for frame in fastobo.iter(io.BytesIO(f"{used}\n".encode()), threads=1):
            if not isinstance(frame, fastobo.term.TermFrame):
                continue
            key, tags = str(frame.id), defaultdict(list)
            for clause in frame:
                tags[clause.raw_tag()].append(clause)
            terms[key] = terms.get(key, True) and not any(c.obsolete for c in tags["is_obsolete"])
            genera = [clause for clause in tags["intersection_of"] if clause.typedef is None]
            links += [(key, str(clause.term)) for clause in tags["is_a"] + genera]
            links += [(str(clause.term), key) for clause in tags["union_of"]]
            equal += [(key, str(clause.term)) for clause in tags["equivalent_to"]]
            disjoint += [(key, str(clause.term)) for clause in tags["disjoint_from"]]
            names.update((key, clause.name.strip()) for clause in tags["name"])
    except (SyntaxError, ValueError) as error:
        raise InputError(f"not valid OBO: {error}") from None
    return _assemble(terms, names, links, equal, disjoint)


def _assemble(
    terms: dict[str, bool],
    names: dict[str, str],
    links: list[tuple[str, str]],
    equal: list[tuple[str, str]],
    disjoint: list[tuple[str, str]],
) -> Ontology:
    """`terms` says of each entry whether it is in use. A link is (child, parent)."""
    outside = {p: None for child, p in links if p not in terms and terms.get(child)}
    classes = {key: None for key, used in terms.items() if used} | outside
    both_ways = [*equal, *((b, a) for a, b in equal)]
    parents = named_parents(classes, links + both_ways, equivalence=bool(equal))
    pairs = [pair for pair in disjoint if all(map(terms.get, pair))]
    return Ontology(parents, names, pairs, missing_parents(outside))


class _Meta(msgspec.Struct):
    deprecated: bool = False


class _Node(msgspec.Struct):
    id: str
    lbl: str | None = None
    type: str | None = None
    meta: _Meta | None = None


class _Edge(msgspec.Struct):
    obj: str
    pred: str
    sub: str | None = None
    subj: str | None = None  # as early versions of the format spell it


class _Definition(msgspec.Struct, rename="camel"):
    defined_class_id: str
    genus_ids: list[str] = []


class _Equivalents(msgspec.Struct, rename="camel"):
    node_ids: list[str] = []


class _Graph(msgspec.Struct, rename="camel"):
    nodes: list[_Node] = []
    edges: list[_Edge] = []
    logical_definition_axioms: list[_Definition] = []
    equivalent_nodes_sets: list[_Equivalents] = []


def from_obo_graphs(document: Any) -> Ontology:
    """From the list under the key "graphs"."""
    try:
        graphs = msgspec.convert(document, list[_Graph], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"not valid OBO Graphs: {error}") from None
    terms, names = dict[str, bool](), dict[str, str]()
    links, equal = list[tuple[str, str]](), list[tuple[str, str]]()
    for graph in graphs:
        for node in graph.nodes:
            in_use = node.type in (None, "CLASS") and not (node.meta and node.meta.deprecated)
            terms[node.id] = terms.get(node.id, True) and in_use
            names |= {node.id: node.lbl} if node.lbl else {}
        links += [(e.sub or e.subj or "", e.obj) for e in graph.edges if e.pred in _IS_A]
        for axiom in graph.logical_definition_axioms:
            links += [(axiom.defined_class_id, genus) for genus in axiom.genus_ids]
        for group in graph.equivalent_nodes_sets:
            equal += [(group.node_ids[0], other) for other in group.node_ids[1:]]
    terms |= {child: True for child, _ in links if child not in terms}
    return _assemble(terms, names, links, equal, [])
