"""Rules as text, parsed into Python's syntax trees. Nothing is ever evaluated.

Each line is first respelt in Python's grammar. Names, numbers and texts become placeholders, so a
column may be called `class` or `total.rev`, and 0.1 stays exact. `if A then B else C` becomes a
call. `a + b` becomes `a is +b`: Python keeps a chain of comparisons flat, where it would nest a sum
as deep as it is long.
"""

import ast
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from ontonet.checks import LARGEST, brief
from ontonet.errors import InputError, located
from ontonet.io.storage import read_bytes
from ontonet.io.text import decode

type Rules = str | os.PathLike[str] | Iterable[str]

MOST_CHARACTERS = 20_000_000
MOST_DEPTH = 64  # of brackets, ifs and signs
TYPES = ("integer", "boolean", "number")

_WORD = r"[^\W\d][\w.\u0300-\u036f\u0900-\u0eff]*"  # accents, and South Asia's vowel signs
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?![\w.])
    |(?P<word>{_WORD})|`(?P<name>(?:[^`]|``)*+)`|(?P<text>"(?:[^"]|"")*+"|'(?:[^']|'')*+')
    |(?P<end>\#.*|$)|(?P<sign>[<>=!]=|<>|[=-]>|\*\*|//|\S))""",
    re.VERBOSE,
)
_LABEL = re.compile(r"\s*(\w[\w .-]*+):")
_SIGNS = {sign: sign for sign in "< <= > >= == != + - * / ( ) ,".split()}  # noqa: SIM905
_SIGNS |= {"=": "==", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "×": "*"}
_SIGNS |= {"[": "(", "]": ")", "{": "(", "}": ")"}
_KEYWORDS = {"and", "or", "not", "in", "if", "then", "else", "true", "false"}
_ADVICE = {
    "&": "write 'and'",
    "|": "write 'or'",
    "!": "write 'not'",
    "~": "write 'not'",
    **dict.fromkeys(";\\", "write one rule on each line"),
    **dict.fromkeys([":", "=>", "->"], "write if … then …, and a rule's name at the line's start"),
    **dict.fromkeys(["**", "^"], "a power is not linear"),
    **dict.fromkeys(["%", "//"], "a remainder or a rounded quotient is not linear; 5% is 0.05"),
    **dict.fromkeys("\"'`", "the quote is not closed"),
    **dict.fromkeys("“”\u2018\u2019", "text needs straight quotes"),
}
_REWRITTEN = {
    "abs": "abs(a) <= 1 as -1 <= a <= 1",
    "max": "max(a, b) <= 1 as a <= 1 and b <= 1",
    "min": "min(a, b) <= 1 as a <= 1 or b <= 1",
}
_OTHER_WORDS = {
    "is": "write ==; a rule cannot ask whether a cell is missing, as such a cell is free",
    "between": "write 'between' as 1 <= a <= 3",
}
_ACROSS_ROWS = re.compile(
    r"(.*\.)?(sum|mean|avg|average|median|std|var|count|lag|lead|shift|diff|cum\w+|prev\w*|next"
    r"|(is_)?unique|rank|rolling)",
    re.IGNORECASE,
)


class Name(str):
    """Of a column, as against a quoted text."""

    __slots__ = ()


@dataclass
class Line:
    """A rule, or the declaration that its `names` are of the type `declares`."""

    place: str  # for errors
    title: str  # its name, or else its text
    tree: ast.expr
    leaves: list[Name | str | Fraction]  # what the placeholders _0, _1, ... stand for
    declares: str | None = None
    names: list[Name] = field(init=False)

    def __post_init__(self) -> None:
        self.names = [leaf for leaf in self.leaves if isinstance(leaf, Name)]

    def leaf(self, node: ast.AST) -> Name | str | Fraction | None:
        return self.leaves[int(node.id[1:])] if isinstance(node, ast.Name) else None

    def texts(self) -> Iterable[tuple[Name, str]]:
        """Each quoted text, with each column that it is compared to."""
        if not any(type(leaf) is str for leaf in self.leaves):
            return
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                found = [self.leaf(e) for side in sides for e in getattr(side, "elts", [side])]
                names = {leaf for leaf in found if isinstance(leaf, Name)}
                yield from ((name, leaf) for leaf in found if type(leaf) is str for name in names)

    def conditions(self) -> Iterable[Name]:
        """The columns that stand alone, as if they were true or false."""
        alone = [self.tree]
        for node in alone:
            match node:
                case ast.BoolOp(values=parts):
                    alone += parts
                case ast.UnaryOp(ast.Not(), part):
                    alone.append(part)
                case ast.Call(keywords=keywords):
                    alone += [keyword.value for keyword in keywords]
        return (leaf for leaf in map(self.leaf, alone) if isinstance(leaf, Name))


def parse(rules: Rules) -> list[Line]:
    """The rules of a text, a list of lines or a file."""
    source = "rules"
    if isinstance(rules, os.PathLike):
        source, rules = os.fspath(rules), decode(read_bytes(rules), rules)
    elif not isinstance(rules, str):
        given = list(rules) if isinstance(rules, Iterable) and not isinstance(rules, dict) else None
        if given is None or not all(isinstance(line, str) for line in given):
            raise InputError(f"rules must be a text, a list of lines or a Path; got {brief(rules)}")
        rules = "\n".join(line.rstrip("\r\n") for line in given)
    elif re.fullmatch(r"[\w./\\-]+\.(rules|txt)", rules):
        raise InputError(f"{rules!r} is taken as the text of the rules; for a file, give a Path")
    if len(rules) > MOST_CHARACTERS:
        raise InputError(f"{source}: longer than the limit of {MOST_CHARACTERS:,} characters")
    lines = []
    for number, text in enumerate(re.split(r"\r\n?|\n", rules.removeprefix("\ufeff")), 1):
        with located(place := f"{source}, line {number}"):
            if not re.fullmatch(r"\s*(#.*|```\w*\s*)?", text):
                lines.append(_parse_line(text, place))
    if not lines:
        raise InputError(f"{source}: there are no rules")
    return lines


def _parse_line(text: str, place: str) -> Line:
    label = _LABEL.match(text)
    body = text[label.end() :] if label else text
    words, leaves, end = _tokens(body)
    title = label[1].strip() if label else body[:end].strip()
    first = body.split(maxsplit=1)[0].lower() if words else ""
    if first in TYPES and words[1:2] == ["_1"]:
        listed = set(words[2::2]) <= {","} and "," not in words[1::2]
        if not listed or not all(isinstance(leaf, Name) for leaf in leaves):
            raise InputError(f"write the columns with commas between them: {first} a, b")
        if any(not word.startswith("_") for word in words[1::2]):
            raise InputError("put a column's name in backticks if it is a word of the language")
        return Line(place, title, ast.Tuple(), leaves[1:], first)
    try:
        tree = ast.parse(" ".join(_respelt(words, leaves)), mode="eval").body
    except SyntaxError, RecursionError, MemoryError:
        raise InputError(f"cannot read the rule {brief(body[:end].strip())}") from None
    return Line(place, title, tree, leaves)


def _tokens(text: str) -> tuple[list[str], list[Name | str | Fraction], int]:
    """Keywords, signs and placeholders; what those stand for; and where a comment begins."""
    words, leaves = list[str](), list[Name | str | Fraction]()
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or "end"
        word = found[kind]
        if kind == "end":
            return words, leaves, found.start()
        if kind == "sign":
            if word not in _SIGNS:
                advice = _ADVICE.get(word, "put a column's name in backticks if it has such signs")
                raise InputError(f"cannot read {brief(text[found.start(kind) :])}; {advice}")
            if word == "[" and words and words[-1].startswith("_"):
                raise InputError("a rule across rows cannot be solved; each row is repaired alone")
            words.append(_SIGNS[word])
        elif kind == "word" and word.lower() in _KEYWORDS:
            words.append(word.lower())
        else:
            words.append(f"_{len(leaves)}")
            if kind == "number":
                leaves.append(_number(word))
            elif kind == "text":
                leaves.append(word[1:-1].replace(word[0] * 2, word[0]))
            else:
                leaves.append(Name(word.replace("``", "`")))
    return words, leaves, len(text)


def _number(word: str) -> Fraction:
    if len(word) > 60 or re.search(r"[eE].?\d{3}", word) or float(word) > LARGEST:
        raise InputError(f"the number {brief(word)} is out of range (limit {LARGEST:g})")
    return Fraction(word)


def _respelt(words: list[str], leaves: list[Name | str | Fraction]) -> Iterable[str]:
    opened: list[str] = []  # brackets, and the last keyword of each if
    before, run = "(", 0

    def close_ifs(ended: tuple[str, ...]) -> Iterable[str]:
        while opened and opened[-1] in ended:
            yield opened.pop() and ")"
        if opened[-1:] == ["if"] and word != "then":
            raise InputError("an 'if' needs its 'then'")

    for word in [*words, ""]:
        after_value = before.startswith("_") or before in (")", "true", "false")
        if after_value and (word == "(" or word.startswith("_")):
            raise InputError(_side_by_side(before, word, leaves))
        run = run + 1 if word in ("+", "-", "not") else 0
        if len(opened) + run > MOST_DEPTH:
            raise InputError(f"nested too deeply; the limit of nesting is {MOST_DEPTH}")
        if word in ("then", "else"):
            yield from close_ifs(("else", "then") if word == "then" else ("else",))
            if opened[-1:] != ["if" if word == "then" else "then"]:
                raise InputError(f"a '{word}' is out of place; write if … then … else …")
            opened[-1] = word
            yield f", {word}_ ="
        elif word in (")", ""):
            yield from close_ifs(("then", "else"))
            if bool(opened) != bool(word):
                raise InputError("the brackets do not match; a rule must fit on one line")
            yield opened.pop() and ")" if word else ""
        elif word in ("if", "("):
            if word == "if" and after_value:
                raise InputError("an 'if' is out of place; write if … then … else …")
            opened.append(word)
            yield "IF(if_ =" if word == "if" else "("
        elif word in ("+", "-") and after_value:
            yield f"is {word}"
        else:
            yield word.title() if word in ("true", "false") else word
        before = word


def _side_by_side(first: str, second: str, leaves: list[Name | str | Fraction]) -> str:
    """Why two values may have nothing between them."""
    name = leaves[int(first[1:])] if first.startswith("_") else None
    if not isinstance(name, Name):
        return "a sign is missing between two values; a product needs its *"
    if second != "(":
        advice = _OTHER_WORDS.get(
            str(leaves[int(second[1:])]).lower(),
            "put a column's name in backticks if it has spaces",
        )
        return f"a sign is missing after {name!r}; {advice}"
    if _ACROSS_ROWS.fullmatch(name):
        return f"{name}() is a rule across rows, which cannot be solved; each row is repaired alone"
    advice = _REWRITTEN.get(name.lower(), "linear comparisons, and if … then …")
    return f"the function {name}() cannot be solved; write {advice}"
