"""The forms in which taxonomies come: each is read rightly, or refused."""

import json

import openpyxl
import pytest
from click.testing import CliRunner

import ontonet as on
from ontonet.cli import main

EDGES = {("animal", "mammal"), ("animal", "bird"), ("mammal", "dog"), ("mammal", "sea lion")}
NAMES = ["animal", "mammal", "bird", "dog", "sea lion"]
PARENTS, CHILDREN = [None, 0, 0, 1, 1], [[1, 2], [3, 4], [], [], []]
UPWARD = "mammal,animal\nbird,animal\ndog,mammal\nsea lion,mammal\n"
TURTLE = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix s: <http://www.w3.org/2004/02/skos/core#> . """


def read(folder, name, text, **options):
    (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))
    return on.Ontology.read(folder / name, **options)


def edges(ontology):
    return {tuple(map(ontology.name, edge)) for edge in ontology.edges}


def rows(form):
    return "".join(form.format(k=k, name=NAMES[k], up=PARENTS[k] or 0, down=CHILDREN[k]) + "\n" for k in range(5))  # fmt: skip


FORMS = [
    ("csv", "child,parent\n" + UPWARD),
    ("csv", "animal type,Parent animal type\n" + UPWARD),
    ("csv", "hyponym,hypernym\n" + UPWARD),
    ("csv", "species,parent\nanimal,animal\n" + UPWARD),
    ("csv", "subsubcategory,subcategory,category\ndog,mammal,animal\nsea lion,mammal,animal\n,bird,animal"),
    ("csv", "animal,animal\nanimal,mammal\nanimal,bird\nmammal,dog\nmammal,sea lion"),
    ("csv", "tax_id,parent_tax_id,rank,scientific name\n" + rows("{k},{up},x,{name}")),
    ("csv", "ParentCategoryID;CategoryName;CategoryID\n" + rows("{up};{name};{k}")),
    ("csv", "id,name,child_ids\n" + rows('{k},{name},"{down}"')),
    ("csv", "parent,children\nanimal,mammal|bird\nmammal,dog; sea lion"),
    ("csv", "Kingdom,Class,Subclass,Species\nanimal,mammal,,dog\nanimal,mammal,NA,sea lion\nanimal,bird"),
    ("csv", "id,species,class,kingdom\n1,dog,mammal,animal\n2,sea lion,mammal,animal\n3,,bird,animal"),
    ("csv", "L3,L2,L1\ndog,mammal,animal\nsea lion,mammal,animal\n,bird,animal"),
    ("csv", "animal\n,mammal\n,,dog\n,,sea lion\n,bird"),
    ("csv", "animal,mammal,dog\nanimal,mammal,sea lion\nanimal,bird"),
    ("csv", "Exported,today\nBy,the lab\n\nchild,parent\n" + UPWARD + "child,parent\n"),
    ("md", "| child | parent |\n|---|---|\n" + "".join(f"| {r.replace(',', ' | ')} |\n" for r in UPWARD.splitlines())),
    ("txt", "animal\n  mammal\n    dog\n    sea lion\n  bird\n"),
    ("txt", "Our classes\n\nanimal\n\tmammal\n\t\tdog\n\t\tsea lion\n\tbird\n"),
    ("txt", "animal\n├─ mammal\n│  ├─ dog\n│  └─ sea lion\n└─ bird\n"),
    ("txt", "animal\n|-- mammal\n|   |-- dog\n|   `-- sea lion\n`-- bird\n"),
    ("txt", "1. animal\n1.1 mammal\n1.1.1 dog\n1.1.2 sea lion\n1.2 bird\n"),
    ("md", "# Our classes\n\n- **animal**\n  - mammal\n    * dog\n    * sea lion\n  - bird\n"),
    ("md", "# animal\n## mammal\n- dog\n- sea lion\n## bird\n"),
    ("txt", "1 animal\n1.1 mammal\n1.1.1 dog\n1.1.2 sea lion\n1.2 bird\n"),
    ("csv", "parent_id,parent_name,child_id,child_name\n0a,animal,1,mammal\n0a,animal,2,bird\n1,mammal,3,dog\n1,mammal,4,sea lion"),
    ("json", {"edges": sorted(EDGES)}),
    ("csv", "id,parent,name\n" + rows("{k},{up:.0E},{name}")),
    ("txt", "/animal/mammal/dog\n/animal/mammal/sea lion\n/animal/bird\n"),
    ("txt", "path\nanimal > mammal > dog\nanimal > mammal > sea lion\nanimal > bird\n"),
    ("txt", "animal:\n  mammal: [dog, sea lion]\n  bird:\n"),
    ("txt", 'Here it is:\n```json\n{"animal": {"mammal": ["dog", "sea lion"], "bird": []}}\n```'),
    ("json", [{"id": f"/m/{k}", "name": n, "child_ids": [f"/m/{c}" for c in CHILDREN[k]], "restrictions": []} for k, n in enumerate(NAMES)]),
    ("json", [{"name": n, "children": [NAMES[c] for c in CHILDREN[k]]} for k, n in enumerate(NAMES)]),
    ("json", {"version": 2, "categories": [{"id": k, "name": n, "parentId": PARENTS[k] or 0} for k, n in enumerate(NAMES)]}),
    ("json", {k: {"name": n, "parent": PARENTS[k]} for k, n in enumerate(NAMES)}),
    ("json", {n: {"parents": [NAMES[PARENTS[k]]] if k else []} for k, n in enumerate(NAMES)}),
    ("json", {"animal": {"description": "It moves.", "children": {"mammal": {"children": ["dog", "sea lion"]}, "bird": {}}}}),
    ("json", {"taxonomy": [{"name": "animal", "subcategories": [{"name": "mammal", "items": ["dog", "sea lion"]}, {"name": "bird"}]}]}),
    ("json", [{"parent": a, "child": b} for a, b in EDGES]),
    ("jsonl", "".join(json.dumps({"taxid": k, "parent_taxid": PARENTS[k] or 0, "name": n}) + "\n" for k, n in enumerate(NAMES))),
    ("json", {"graphs": [{
        "nodes": [{"id": f"X:{k}", "lbl": n, "type": "CLASS"} for k, n in enumerate(NAMES)]
        + [{"id": "X:8", "meta": {"deprecated": True}}, {"id": "part_of", "type": "PROPERTY"}],
        "edges": [{"sub": f"X:{k}", "pred": "is_a", "obj": f"X:{PARENTS[k]}"} for k in (1, 2, 3)]
        + [{"sub": "X:2", "pred": "part_of", "obj": "X:3"}],
        "logicalDefinitionAxioms": [{"definedClassId": "X:4", "genusIds": ["X:1"]}]}]}),
    ("json", {"@context": {"up": {"@id": "http://www.w3.org/2004/02/skos/core#broader", "@type": "@id"}, "name": "http://www.w3.org/2004/02/skos/core#prefLabel"},
              "@graph": [{"@id": f"x:{k}", "name": n, "up": [f"x:{PARENTS[k]}"] if k else []} for k, n in enumerate(NAMES)]}),
    ("obo", "[Term]\nid: X:0\nname: animal\nunion_of: X:1\nunion_of: X:2\n\n[Term]\nid: X:1\nname: mammal\n\n[Term]\nid: X:2\nname: bird\n"
     'is_a: X:1 {gci_relation="part_of", gci_filler="T:9"} ! mammal\n\n[Term]\nid: X:3\nname: dog {source="a"}\nis_a: X:9 {cardinality=1}\n\n'
     "[Term]\nid: X:9\nis_a: X:1\nis_obsolete: true\n\n[Term]\nid: X:4\nname: sea lion\nintersection_of: X:1\nintersection_of: eats X:7\n"),
    ("ttl", TURTLE + ':animal owl:equivalentClass [owl:unionOf (:mammal :bird)], <http://other.org/animal>; a owl:Class. :dog rdfs:subClassOf :old, [owl:unionOf (:mammal :bird)]. '
     ':old owl:deprecated true; rdfs:subClassOf :mammal. :c4 owl:intersectionOf (:mammal [a owl:Restriction]); rdfs:label "sea lion"@en-GB, "otarie"@fr.'),
    ("ttl", TURTLE + ':animal s:narrowerTransitive :mammal, :bird, :dog, :c4; s:prefLabel "Tier"@de. :dog s:broader :mammal. :c4 s:broaderTransitive :mammal; s:prefLabel "sea lion"@x-any.'),
]  # fmt: skip


@pytest.mark.parametrize(("suffix", "text"), FORMS, ids=lambda value: str(value)[:30])
def test_one_taxonomy_in_many_forms(tmp_path, suffix, text):
    ontology = read(tmp_path, f"t.{suffix}", text)
    assert edges(ontology) == EDGES and len(ontology) == 5


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("csv", UPWARD, "child,parent"),
        ("csv", "genre,style\nrock,punk\nrock,grunge", "--header"),
        ("csv", "dog,mammal,animal\ncat,mammal,animal", "bottom up"),
        ("csv", "dog,is_a,mammal\ndog,is_a,pet\ncat,is_a,pet", "hardly levels"),
        ("csv", "animal,dog,0.5\nanimal,cat,1", "hardly levels"),
        ("csv", "code,name\nA1,dog\nA2,cat", "holds parents"),
        ("csv", "1.1,dog\n1.2,cat", "codes with their names"),
        ("csv", "child,parent\nFood, drink,shop\ntea,shop", "line 2: 3 cells"),
        ("csv", "depth,name\n1,animal\n2,dog\n2,cat", "depths"),
    ("csv", "id,lft,rgt,name\n1,1,4,a\n2,2,3,b", "hardly levels"),
    ("json", ["animal/dog", "animal/cat"], "may be a path"),
    ("json", {"n01": "dog", "n02": "cat"}, "its name, its parent or its child"),
    ("json", {"links": [["animal", "dog"]]}, "within a list"),
    ("json", {"images": [{"id": 1}], "kinds": [{"id": 1, "supercategory": "pet"}]}, "under the name"),
    ("csv", "Fungi\nanimal,dog\nanimal,cat", "--no-header"),
    ("dmp", "1\t|\t1\t|\tno rank\n2\t|\t1\t|\tkingdom", "header"),
        ("txt", "cat\nsea lion\npolar bear", "two words|header"),
        ("txt", "animal.mammal.dog\nanimal.bird", "no form that we know"),
        ("txt", "animal/big cats/lion\nanimal/small birds", "no form that we know|header"),
        ("txt", "animal\n    mammal\n  bird", "line 3: the indent"),
        ("txt", "- animal: dog, cat\n- plant: oak", "a value beside it"),
        ("txt", "dog -> mammal\ncat -> mammal", "arrows"),
        ("dot", "digraph {\n  a -> b\n}", "diagram"),
        ("nwk", "((dog,cat)mammal,bird)animal;", "Newick"),
        ("toml", '[animal]\nchildren = ["dog"]', "TOML"),
        ("html", "<ul>\n  <li>dog</li>\n</ul>", "markup"),
        ("owl", "Prefix(:=<http://example.org/>)\nOntology(\nSubClassOf(:a :b))", "functional"),
        ("xml", '<?xml version="1.0"?><taxonomy><dog/></taxonomy>', "no RDF"),
        ("json", {"nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"source": "a", "target": "b"}]}, "up or down"),
        ("json", {"dog": "mammal", "cat": "mammal"}, "parent or its child"),
        ("json", {"dog": ["mammal"], "cat": ["mammal"], "mammal": ["animal"]}, "before its parent"),
        ("json", {"dog": 0, "cat": 1}, "hardly a class"),
        ("yaml", "0: dog\n1: cat", "hardly a class"),
        ("json", [{"from": "a", "to": "b"}, {"from": "a", "to": "c"}], "keys"),
        ("json", [{"id": "a"}, {"id": "b", "under": "a"}], "'under'"),
        ("json", {"name": "animal", "kinds": [{"name": "dog"}]}, "'kinds'"),
        ("json", {"LabelName": "a", "Subcategory": [{"LabelName": "b"}, {"LabelName": "c"}]}, "that we know"),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_a_form_that_is_unknown_or_has_two_readings(tmp_path, suffix, text, message):
    with pytest.raises(on.InputError, match=f"t.{suffix}.*({message})"):
        read(tmp_path, f"t.{suffix}", text)


def test_classes_may_be_called_as_keys_are(tmp_path):
    found = read(tmp_path, "t.json", {"clothing": {"men": [], "children": ["hats"]}, "Books": {"Children": []}})  # fmt: skip
    assert found.path("hats") == ["clothing", "children", "hats"] and found.children("Books")
    assert read(tmp_path, "t.txt", "cat\ndog\nsea lion\n").roots == ["cat", "dog", "sea lion"]


def test_equivalent_classes_share_their_children_and_parents(tmp_path):
    text = ":Cat rdfs:subClassOf :Tame. :Tame owl:equivalentClass :Pet. :Pet rdfs:subClassOf :Animal."  # fmt: skip
    assert edges(read(tmp_path, "t.ttl", TURTLE + text)) == {
        *(("Tame", "Cat"), ("Pet", "Cat"), ("Animal", "Tame"), ("Animal", "Pet"))
    }


def test_a_banner_of_comments(tmp_path):
    assert edges(read(tmp_path, "t.txt", "#" * 80 + "\n" + "# # #\n" * 40 + "a > b")) == {
        ("a", "b")
    }


def test_braces_in_an_obo_name(tmp_path):
    text = "[Term]\nid: X:1\nname: 2-{[methyl]amino}acid ! a comment\n"
    assert read(tmp_path, "t.obo", text).name("X:1") == "2-{[methyl]amino}acid"


def test_options_settle_a_table(tmp_path):
    assert edges(read(tmp_path, "t.csv", UPWARD, columns=["child", "parent"])) == EDGES
    assert len(read(tmp_path, "u.csv", "genre,style\nrock,punk\nrock,grunge", header=True)) == 3
    done = CliRunner().invoke(main, ["ontology", str(tmp_path / "t.csv"), "--columns", "child,parent"])  # fmt: skip
    assert "no header; class in 'child', parent in 'parent'" in done.stderr


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in ["Our classes"], [], ["ID", "Parent", "Name"], *zip(range(5), PARENTS, NAMES, strict=True):  # fmt: skip
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert edges(on.Ontology.read(tmp_path / "t.xlsx")) == EDGES


def test_a_header_of_three_words_over_pairs(tmp_path):
    (tmp_path / "pairs.txt").write_text("Level 1,Level -1 -1\nAnimal -1\nPlant -1\n")
    with pytest.raises(on.InputError, match="more than two words"):
        on.Ontology.read(tmp_path / "pairs.txt", header=True)
    with pytest.raises(on.InputError, match="one character"):
        on.Ontology.read(tmp_path / "pairs.txt", separator="space")
