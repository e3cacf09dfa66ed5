"""Which reader a file needs."""

import re
from pathlib import Path

from ontonet.collection import collector_paused
from ontonet.errors import InputError, located
from ontonet.io.storage import PathLike, decode, read_bytes
from ontonet.ontology import nested, standards, tabular
from ontonet.ontology.graph import Ontology

_SUFFIXES = {
    "json": "json", "yaml": "yaml", "yml": "yaml", "obo": "obo", "ttl": "turtle", "nt": "turtle",
    "n3": "turtle", "owl": "turtle", "rdf": "turtle", "csv": "table", "tsv": "table",
}  # fmt: skip
_SIGNS = {  # for any other suffix
    "obo": r"(?m)^(format-version:|\[Term\])",
    "turtle": r"(?mi)^\s*(@prefix\s|prefix\s+\S*:\s*<)",
    "json": r'\A\s*(\{|\[\s*["{[])',
}


@collector_paused()
def read_ontology(path: PathLike) -> Ontology:
    data = read_bytes(path)
    if re.match(
        rb"<(\?xml|!DOCTYPE|!--|\w*:?RDF\b)",
        data[:4096].lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").replace(b"\0", b""),
    ):
        with located(str(path)):
            ontology = standards.from_rdf(data, xml=True)
    else:
        ontology = _from_text(decode(data, path), path)
    if not len(ontology):
        raise InputError(f"{path}: the file has no classes")
    return ontology


def _from_text(text: str, path: PathLike) -> Ontology:
    signs = (kind for kind, sign in _SIGNS.items() if re.search(sign, text[:4096]))
    kind = _SUFFIXES.get(Path(path).suffix.lower()[1:]) or next(signs, "table")
    if kind == "table":
        return tabular.from_text(text, str(path))
    with located(str(path)):
        if kind == "turtle":
            return standards.from_rdf(text, xml=False)
        readers = {"json": nested.from_json, "yaml": nested.from_yaml, "obo": standards.from_obo}
        return readers[kind](text)
