"""Which reader a file needs."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from ontonet.collection import collector_paused
from ontonet.errors import InputError, located
from ontonet.io.storage import PathLike, read_bytes
from ontonet.io.tables import Options
from ontonet.io.text import decode
from ontonet.io.workbooks import is_workbook
from ontonet.ontology import documents, nested, obo, outlines, rdf, tabular
from ontonet.ontology.graph import Ontology

_SUFFIXES = {
    "json": "JSON", "jsonl": "JSON", "jsonld": "JSON", "yaml": "YAML", "yml": "YAML", "obo": "OBO",
    "ttl": "Turtle", "nt": "Turtle", "n3": "Turtle", "trig": "Turtle", "owl": "Turtle",
    "rdf": "Turtle",
}  # fmt: skip
_SIGNS = {  # for any other suffix
    "OBO": r"(?m)^(format-version:|\[Term\])",
    "Turtle": r"(?mi)^\s*(@prefix\s|prefix\s+\S*:\s*<|<\S+> <\S+> .* \.\s*$)",
    "JSON": r'(?i)\A\s*+(\{|\[\s*["{[])|(```|~~~)(json\w*)?\s*[{[]',
    "YAML": r"\A\s*+(#.*+\s*+)*+(```ya?ml|---\s|(- )?[^\s,;\t][^\n,;\t]*:\s*\n *(- | \S))",
}
_OTHER_FORMS = {
    "OWL's functional or Manchester syntax": r"(?m)^(Prefix|Ontology)(\(|: )",
    "a diagram's source": r"(?m)^\s*((strict )?(di)?graph\b.*[{[]|(graph|flowchart) [A-Z]{2}\b"
    r"|mindmap\s*$|classDiagram|@start)",
    "a Newick tree": r"\A\s*+\([^\n]*,[^\n]*(\)[^\n()]*;\s*\Z|\([^\n]{2000})",
    "markup": r"\A\s*+<\w+[^>]*>",
    "TOML or INI": r"(?m)\A\s*+(#.*+\s*+)*+(\[+[\w. -]+\]+\s*$|\w+ = )",
    "arrows, which may point up or down": r"(?m)\A(.*\n){0,5}[^>\n\t,;]*\w ?(-+>|=>|→|<-+|←) ?\w",
}


@collector_paused()
def read_ontology(
    path: PathLike, options: Options, columns: Sequence[str] = ()
) -> tuple[Ontology, str]:
    """The ontology, and the form in which it was read."""
    data, source = read_bytes(path), str(path)
    if re.match(
        rb"<(\?xml|!DOCTYPE|!--|\w*:?RDF\b)",
        data[:4096].lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").replace(b"\0", b""),
    ):
        with located(source):
            found = rdf.from_rdf(data, "RDF/XML"), "RDF/XML"
    elif columns or options != Options() or is_workbook(io.BytesIO(data)):
        found = tabular.from_table(data, source, options, columns)
    else:
        found = _from_text(decode(data, path), source) or tabular.from_table(
            data, source, options, columns
        )
    ontology, roots = found[0], found[0].roots
    if not roots:
        raise InputError(f"{path}: the file has no classes")
    joined = [
        k
        for k in roots
        if len(roots) == len(ontology) and re.search(r"\w ?(/|::|\||\\) ?\w", ontology.name(k))
    ]
    if 2 * len(joined) > len(roots):
        raise InputError(f"{path}: {joined[0]!r} may be a path; write paths as A > B > C")
    return found


def _from_text(text: str, source: str) -> tuple[Ontology, str] | None:
    """None for a table."""
    suffix, top = Path(source).suffix.lower()[1:], re.sub(r"\r\n?", "\n", text[:4096])
    signs = (form for form, sign in _SIGNS.items() if re.search(sign, top))
    form = _SUFFIXES.get(suffix) or next(signs, None)
    if form == "JSON":
        document = documents.parse_json(text, source)
    if form in ("Turtle", "YAML", "OBO") and "```" in text[:4096]:
        text = re.sub(r"(?m)^```\w*[ \t]*(?=[\r\n]|\Z)", "", text)
    with located(source):
        match form:
            case "JSON" if re.search(r'"@(context|id)"\s*:', top):
                return rdf.from_rdf(text, "JSON-LD"), "JSON-LD"
            case "JSON":
                return nested.from_document(document), form
            case "YAML":
                return nested.from_document(documents.parse_yaml(text)), form
            case "OBO":
                return obo.from_obo(text), form
            case "Turtle" if not re.search(r"(?m)^(Prefix|Ontology)(\(|: )", top):
                return rdf.from_rdf(text, form), form
        for other, sign in _OTHER_FORMS.items():
            if re.search(sign, top):
                raise InputError(
                    f"ontonet does not read {other}; "
                    "save the taxonomy as paths (A > B > C), a table, JSON, Turtle or RDF/XML"
                )
    lines = outlines.lines_of(text)
    rows = outlines.without_comments(lines)
    texts, outline = [line for _, line in rows], outlines.is_outline(lines[:1000])
    if any(map(tabular.is_header, (line for line in texts[:10] if ">" not in line))):
        if not outline:
            return None
    elif (
        texts
        and not outline
        and (tabular.are_paths(texts) or all(line[0] == "/" for line in texts))
    ):
        cells = r'\S\t+\S|^"?\d+"?[,;]|[,;]\d+$|"[,;]|[,;]"'
        if 2 * sum(bool(re.search(cells, line)) for line in texts) <= len(texts):
            return outlines.from_path_lines(rows, source), "paths"
    return (outlines.from_outline(lines, source), "an outline") if outline else None
