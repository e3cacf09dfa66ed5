import json
import socket

import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main

EDGES = {("Animal", "NO"), ("Animal", "007"), ("NO", "Café, bar"), ("Plant", "NA")}
TURTLE = """@prefix : <http://example.org/> . @prefix s: <http://www.w3.org/2004/02/skos/core#> .
:Animal a s:Concept; s:narrower :n, :b . :n s:prefLabel "NO"@en, "Nein"@de . :b s:prefLabel "007" .
:c s:broader :n; s:prefLabel "Café, bar" . :NA s:broader :Plant ."""
XML = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE rdf:RDF [<!ENTITY e "http://example.org/#">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xml:base="http://example.org/"
 xmlns:s="http://www.w3.org/2000/01/rdf-schema#" xmlns:owl="http://www.w3.org/2002/07/owl#">
<owl:Ontology rdf:about=""><owl:imports rdf:resource="http://example.org/more"/></owl:Ontology>
<owl:Class rdf:ID="Animal"><s:subClassOf rdf:resource="http://www.w3.org/2002/07/owl#Thing"/>
 <owl:disjointWith rdf:resource="#Plant"/></owl:Class>
<owl:Class rdf:about="&e;NO"><s:subClassOf rdf:resource="#Animal"/>
 <s:subClassOf><owl:Restriction/></s:subClassOf></owl:Class>
<owl:Class rdf:ID="b"><s:label>007</s:label><s:subClassOf rdf:resource="#Animal"/></owl:Class>
<owl:Class rdf:ID="c"><s:label>Café, bar</s:label><s:subClassOf rdf:resource="#NO"/></owl:Class>
<owl:Class rdf:ID="NA"><s:subClassOf rdf:resource="#Plant"/></owl:Class></rdf:RDF>"""
TERMS = [("Animal", None), ("NO", 0), ("007", 0), ("Café, bar", 1), ("Plant", None), ("NA", 4)]
OBO = "format-version: 1.2\n" + "".join(
    f"\n[Term]\nid: T:{k}\n! a comment\nxref: a b\nname: {name}\n" + f"is_a: T:{parent} ! a comment\n" * (parent is not None)
    for k, (name, parent) in enumerate(TERMS)
) + "disjoint_from: T:0\n\n[Term]\nid: T:9\nis_obsolete: true\n\n[Typedef]\nid: part_of"  # fmt: skip
FILES = {
    "pairs.csv": 'Animal,NO\nAnimal,007\nNO,"Café, bar"\nPlant,NA\n',
    "pairs.txt": 'Animal NO\nAnimal  007\n\nNO "Café, bar"\nPlant NA',
    "saved.csv": "My tree;\n\n Child ;PARENT\nNO; Animal\n007;Animal\n;\nCafé, bar;NO\nNA;Plant\n",
    "ids.tsv": "Name\tParent ID\tID\n" + "".join(f"{n}\t{'' if p is None else p}\t{k}\n" for k, (n, p) in enumerate(TERMS)),
    "pandas.csv": '```csv\nid,parent,name\n1,,Animal\n2,1.0,NO\n3,1.0,007\n4,2.0,"Cafe\u0301,\xa0bar"\n5,NaN,Plant\n6,5.0,NA\n```',
    "levels.csv": 'Level 1,Level 2,Level 3\nAnimal,NO,"Café, bar"\n,007\nPlant,NA,\n',
    "paths.txt": "# version 2\nAnimal > NO > Café, bar\nAnimal>007\nPlant\nPlant > NA\n",
    "titled.txt": "Our classes\n\nAnimal > NO > Café, bar\nAnimal > 007\nPlant > NA\n",
    "numbered.txt": "1 - Animal > NO > Café, bar\n2 - Animal > 007\n3 - Plant > NA\n",
    "paths.csv": 'id,path\n1,"Animal > NO > Café, bar"\n2,Animal > 007\n3,Plant > NA\n',
    "nested.json": '{"Animal": {"NO": ["Café, bar"]}, "Plant": ["NA"], "Animal": {"007": null}}',
    "lists.json": '{"Animal": ["NO", "007"], "NO": ["Café, bar"], "Plant": ["NA"]}',
    "named.json": '[{"name": "Animal", "children": [{"name": "NO", "children": ["Café, bar"]}, {"name": "007"}]}, {"name": "Plant", "children": [{"name": "NA"}]}]',
    "records.json": json.dumps([{"id": k, "name": n, "parent": p} for k, (n, p) in enumerate(TERMS)]),
    "nested.yaml": "Animal:\n  - NO:\n    - Café, bar\n  - 007\nPlant:\n  NA:\n",
    "terms.obo": OBO,
    "skos.ttl": TURTLE,
    "turtle.owl": TURTLE,
    "xml.owl": XML,
}  # fmt: skip


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return on.Ontology.read(folder / name)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_every_format(tmp_path, monkeypatch, name, encoding, end):
    monkeypatch.delattr(socket, "socket")
    text = FILES[name].replace("\n", end).replace("UTF-8", encoding.removesuffix("-sig"))
    ontology = read(tmp_path, name, text, encoding)
    assert {tuple(map(ontology.name, edge)) for edge in ontology.edges} == EDGES
    assert len(ontology) == 6 and not ontology.problems
    assert len(ontology.disjoint) == (name in ("terms.obo", "xml.owl"))
    assert on.Ontology.from_dict(ontology.to_dict()) == ontology


@pytest.mark.parametrize(
    ("name", "count", "several"),
    [("goslim_generic.obo", 149, 2), ("physh_skos_compat.ttl", 3925, None),
     ("Content_Taxonomy_2.2.tsv", 1196, 0), ("Content_Taxonomy_3.0.tsv", 703, 0),
     ("cifar.parent-child.txt", 163, 0)],
)  # fmt: skip
def test_public_taxonomies(data, name, count, several):
    ontology = on.Ontology.read(data / "taxonomies" / name)
    found = sum(len(ontology.parents(key)) > 1 for key in ontology)
    assert len(ontology) == count and (found > 100 if several is None else found == several)


def test_a_cycle_is_printed():
    with pytest.raises(on.InputError, match="cycle: a > b > c > a"):
        on.Ontology.from_edges([("top", "a"), ("a", "b"), ("b", "c"), ("c", "a")])


def test_repeated_names_and_several_parents():
    ontology = on.Ontology.from_paths(["Car > Other", "Boat > Other > Raft"])
    assert ontology.parents("raft") == ["Boat > Other"] and ontology.name("Car > Other") == "Other"
    with pytest.raises(on.InputError, match="ambiguous; say one of 'Car > Other', 'Boat > Other'"):
        ontology.children("Other")
    with pytest.raises(on.InputError, match="did you mean 'Boat'"):
        ontology.children("Baot")
    graph = on.Ontology.from_edges([(0, 1), (1, 2), (0, 2), (3, 2)], disjoint=[(0, 3)])
    assert (graph.ancestors(2), graph.depth(2), graph.roots, graph.leaves) == (
        [1, 0, 3],
        2,
        [0, 3],
        [2],
    )
    assert graph.problems == ["classes under two disjoint ones: '2'"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "no classes"),
        ("a.csv", "id,parent,name\n1,,a\n1,,b", "line 3: the id '1' is also"),
        ("a.csv", "1,,a\n2,1,b", "need a header"),
        ("a.txt", "a b\na c\nb sea lion", "line 3: more than two words"),
        ("a.json", "[" * 5000, "nesting"),
        ("a.json", '{"a": [1.5, true]}', "a name or a whole number"),
        ("a.yaml", "[" * 5000, "nesting"),
        ("a.yaml", "a: [b", "not valid YAML"),
        ("a.yaml", "a0: &a0 [x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(40)), "limit"),
        ("a.obo", "[Term]\nid: a b c\n", "not valid OBO"),
        ("a.ttl", ":a :b", "not valid Turtle"),
        ("a.rdf", "<?xml version='1.0'?><a", "not valid RDF/XML"),
        ("a.csv", "".join(f"c{k},c{k + 1}\n" for k in range(300)), "200 levels"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_bad_files(tmp_path, name, text, message):
    with pytest.raises(on.InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, text)


def test_the_command(tmp_path):
    (tmp_path / "a.txt").write_text("a > b > x\na > c > x\nd\n")
    output = CliRunner().invoke(main, ["ontology", str(tmp_path / "a.txt")]).stdout
    assert output.startswith("a\n├─ b\n│  └─ x\n└─ c\n   └─ x\nd\n\n6 classes, 2 roots, 3 levels")
    assert "share: 'x'" in output and "no child: 'd'" in output
