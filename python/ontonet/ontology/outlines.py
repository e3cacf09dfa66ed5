"""Ontologies in lines of text: paths, and indented outlines."""

import re
from collections.abc import Sequence

from ontonet.errors import InputError, located
from ontonet.io.cells import fold, tidy
from ontonet.ontology.graph import MOST_LEVELS, Ontology, split_path
from ontonet.ontology.tabular import are_paths

type Lines = Sequence[tuple[int, str]]  # each with its number

_ITEM = re.compile(
    r"(?P<indent>(?:[ \t│├└─]|[|`+\\]--+|\|(?= {2}))*)"
    r"(?:(?P<heading>#+) +|(?P<bullet>[-*+•◦▪\u2013]+|\d+[.)]|[a-z][.)]) +"
    r"|(?P<number>\d+(?:\.\d+)+)\.? +)?"
    r"(?P<name>.*)"
)
_TITLES = "path", "paths", "categorypath", "fullpath", "category", "taxonomy"


def lines_of(text: str) -> Lines:
    """Those with something in them, apart from Markdown's fences."""
    lines = enumerate(re.split(r"\r\n?|\n", tidy(text)), 1)
    return [(k, s) for k, line in lines if (s := line.rstrip(" \t,;")) and not s.startswith("```")]


def without_comments(lines: Lines) -> Lines:
    return [(k, line) for k, line in lines if not re.match(r"\s*[#%](\s|$|[#%])", line)]


def from_path_lines(lines: Lines, source: str) -> Ontology:
    """Names in paths have commas and spaces, so these separate nothing."""
    texts = [line.strip() for _, line in lines]
    texts = [t[1:-1].replace('""', '"') if t[0] == t[-1] == '"' else t for t in texts]
    # "17 - Animals > Birds", as Google's product taxonomy is published, or a list in Markdown.
    for prefix in r"\d+ - ", r"([-*•]|\d+\.) +":
        if all(re.match(prefix, text) for text in texts):
            texts = [re.sub(prefix, "", text, count=1) for text in texts]
    slashes = not are_paths(texts)
    paths = [text.strip("/").split("/") if slashes else split_path(text) for text in texts]
    paths = [[name.strip() for name in path] for path in paths]
    alone = len(paths) > 1 and len(paths[0]) == 1 and paths[0] not in (p[:1] for p in paths[1:])
    if alone and (lines[1][0] > lines[0][0] + 1 or fold(paths[0][0]) in _TITLES):
        del paths[0]  # a title or a header
    with located(source):
        return Ontology.from_paths(paths)


def is_outline(lines: Lines) -> bool:
    """Headings, bullets or indents, unless the lines are rows with stray spaces before them."""
    if sum(bool(re.match("##+ +\\w", line)) for _, line in lines) > 1 and lines[-1][1][0] == "#":
        return True
    items = [item for _, line in without_comments(lines) if (item := _ITEM.match(line))]
    names = [item["name"] for item in items]
    tops = [item["name"] for item in items if not item["indent"]]
    if any("\t" in name for name in names) or are_paths(tops or names):
        return False
    marked = sum(bool(m["bullet"] or m["number"] or m["indent"].strip()) for m in items)
    if 2 * marked >= len(items) > 0:
        return True
    indents = {item["indent"] for item in items}
    if len(indents) < 2 or any(sum(s in name for name in names) > 0.8 * len(names) for s in ",;|"):
        return False
    pairs = [name.split() for name in names]
    if all(len(pair) == 2 for pair in pairs):
        firsts = [first for first, _ in pairs]
        linked = not {second for _, second in pairs}.isdisjoint(firsts)
        return not (linked or indents == {"", " "} or all(map(str.isdigit, firsts)))
    return True


def from_outline(lines: Lines, source: str) -> Ontology:
    """A line's parent is the nearest above it that is less deep, by heading, indent or number."""
    if not any(re.match("##+ +\\w", line) for _, line in lines):
        later = [line for _, line in lines[1:] if line.startswith("# ")]
        bullets = any(re.match(r"[-*+] ", line) for _, line in lines)
        lines = lines if later and bullets and lines[0][1][0] == "#" else without_comments(lines)
    items = [(number, item) for number, line in lines if (item := _ITEM.match(line))]
    if (
        len(items) > 1
        and items[1][0] > items[0][0] + 1
        and _depth(items[1][1]) <= _depth(items[0][1])
    ):
        items = items[1:] if items[0][1]["name"] == items[0][1][0] else items  # a title
    if any(item["number"] for _, item in items):  # beside "1.1 Dogs", "1 Animals" is numbered too
        lines = [(number, re.sub(r"^(\s*\d+) ", r"\1. ", item[0])) for number, item in items]
        items = [(number, item) for number, line in lines if (item := _ITEM.match(line))]
    open_items: list[tuple[tuple[int, ...], str]] = []
    paths = []
    for number, item in items:
        name = re.sub(r"^\*\*(.+?):?\*\*$", r"\1", item["name"].removesuffix(":")).strip()
        if not name or name == "." or re.fullmatch(r"[-=]{3,}|\d+ director.*, \d+ files?", name):
            continue
        depth, left = _depth(item), None
        while open_items and open_items[-1][0] >= depth:
            left = open_items.pop()[0]
        if left and left[0] == depth[0] and left[1] != depth[1]:
            raise InputError(f"{source}, line {number}: the indent matches that of no line above")
        if re.search(r"\S: +\S| = ", name) or len(open_items) == MOST_LEVELS:
            cause = "has a value beside it" if len(open_items) < MOST_LEVELS else "is too deep"
            raise InputError(
                f"{source}, line {number}: {name[:60]!r} {cause}; "
                f"an outline has one name on each line, and at most {MOST_LEVELS} levels"
            )
        open_items.append((depth, name))
        paths.append([name for _, name in open_items])
    with located(source):
        return Ontology.from_paths(paths)


def _depth(item: re.Match[str]) -> tuple[int, int, int]:
    if item["heading"]:
        return len(item["heading"]), 0, 0
    bullet, number = item["bullet"] or "", item["number"] or ""
    steps = number.count(".") + 1 if number else len(bullet)
    if bullet[:1].isalnum():
        steps = 1 + bullet[0].isalpha()
    return MOST_LEVELS, len(item["indent"].expandtabs(4)), steps
