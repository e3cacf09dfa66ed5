"""What a parsed rule says about the columns, as a `Formula`."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, pairwise

from ontonet.errors import InputError, located
from ontonet.tables import logic, spelling
from ontonet.tables.columns import DAY, Column
from ontonet.tables.language import Line, Name
from ontonet.tables.logic import FALSE, TRUE, Formula, Junction, Number, atoms, join

type Side = list[ast.expr]  # the terms of a sum
type Refuter = Callable[[list[Formula]], bool]  # proves that no row obeys the formulas

MOST_GROWTH = 64  # atoms, for each name, number and text of a rule
MOST_BITS = 2000  # of an exact factor
ONE = -1  # the place of a sum's constant

_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_COMMA = "a comma is out of place; write numbers as 1000.5, and join conditions with 'and'"
_PRODUCT = "a product of columns is not linear, and cannot be solved"


@dataclass
class _Sum:
    """Σ factor·column, perhaps over another such sum. It is in days if it has times."""

    terms: dict[int, Number]
    over: dict[int, Number] | None = None
    dates: Number = 0  # the factors of its dates, added up

    @property
    def is_constant(self) -> bool:
        return self.over is None and self.terms.keys() <= {ONE}

    def times(self, factor: Number) -> _Sum:
        if factor == 1:
            return self
        terms = {place: own * factor for place, own in self.terms.items()}
        if any(max(abs(a.numerator), a.denominator) >> MOST_BITS for a in terms.values()):
            raise InputError("its numbers are too far apart in size")
        return _Sum(terms, self.over, self.dates * factor)


def _total(parts: list[_Sum]) -> _Sum:
    total = _Sum({}, next((part.over for part in parts if part.over), None))
    for part in parts:
        total.dates += part.dates
        if part.over != total.over:
            if not part.is_constant or not total.over:
                raise InputError(f"a ratio can only be set against a number: {_PRODUCT}")
            part = _Sum(total.over).times(part.terms.get(ONE, 0))
        for place, factor in part.terms.items():
            total.terms[place] = total.terms.get(place, 0) + factor
    return total


class _SignNeededError(Exception):
    """A ratio must wait for the rules that have none."""


class _Reader:
    def __init__(
        self,
        line: Line,
        columns: Sequence[Column],
        places: Mapping[str, int],
        refutes: Refuter | None = None,
    ) -> None:
        self.line, self.columns, self.places, self.refutes = line, columns, places, refutes
        self.known: dict[tuple[ast.expr, bool], Formula] = {}
        self.guards: list[Formula] = []  # the conditions under which the node at hand matters
        classes = sum(len(columns[places[name]].classes) for name in line.names)
        self.most_atoms = MOST_GROWTH * (len(line.leaves) + classes)

    def read(self) -> Formula:
        return self.formula(self.line.tree, True)

    def formula(self, node: ast.expr, holds: bool) -> Formula:
        """That the node holds, or that it does not."""
        if (node, holds) not in self.known:
            found = self.known[node, holds] = self._formula(node, holds)
            if logic.size(found) > self.most_atoms:
                raise InputError("conditions with an 'else' are nested too deeply in each other")
        return self.known[node, holds]

    def _formula(self, node: ast.expr, holds: bool) -> Formula:
        match node:
            case ast.BoolOp(op, values):
                both, count = isinstance(op, ast.And), len(self.guards)
                parts = []
                for value in values:
                    parts.append(self.formula(value, holds))
                    self.guards += [self.formula(value, both)] if self.refutes else []
                del self.guards[count:]
                return join(both == holds, parts)
            case ast.UnaryOp(ast.Not(), operand):
                return self.formula(operand, not holds)
            case ast.Call(args=[], keywords=[condition, then, *rest]):
                otherwise = rest[0].value if rest else ast.Constant(True)
                return self._cases(condition.value, (then.value, holds), (otherwise, holds))
            case ast.Tuple():
                raise InputError(_COMMA)
            case ast.Constant(bool(value)):
                return TRUE if value == holds else FALSE
            case ast.Compare(left, signs, others) if self._is_logical(node):
                sides, between = [[left]], []
                for sign, other in zip(signs, others, strict=True):
                    if isinstance(sign, ast.Is):
                        sides[-1].append(other)
                    else:
                        sides.append([other])
                        between.append(sign)
                pairs = zip(pairwise(sides), between, strict=True)
                return join(holds, [self._comparison(a, sign, b, holds) for (a, b), sign in pairs])
        if column := self._column([node]):
            if column.kind != "boolean":
                raise InputError(
                    f"{column.name!r} is not a yes/no column; compare it with something, "
                    "or declare it boolean"
                )
            return self._linear(self._value(node), ">" if holds else "<=")
        raise InputError("a comparison is missing: a rule must be true or false")

    def _cases(
        self, condition: ast.expr, then: tuple[ast.expr, bool], otherwise: tuple[ast.expr, bool]
    ) -> Formula:
        parts = []
        for taken, outcome in (True, then), (False, otherwise):
            self.guards.append(self.formula(condition, taken))
            parts.append(join(False, [self.formula(condition, not taken), self.formula(*outcome)]))
            self.guards.pop()
        return join(True, parts)

    @staticmethod
    def _is_logical(node: ast.expr) -> bool:
        if isinstance(node, ast.Compare):
            return not all(isinstance(sign, ast.Is) for sign in node.ops)
        negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        return negation or isinstance(node, ast.BoolOp | ast.Call)

    def _column(self, side: Side) -> Column | None:
        leaf = self.line.leaf(side[0]) if len(side) == 1 else None
        return self.columns[self.places[leaf]] if isinstance(leaf, Name) else None

    def _comparison(self, left: Side, operator: ast.cmpop, right: Side, holds: bool) -> Formula:
        column, other = self._column(left), self._column(right)
        if isinstance(operator, ast.In | ast.NotIn):
            if len(right) > 1 or other:
                raise InputError("'in' needs a list in brackets")
            listed = right[0].elts if isinstance(right[0], ast.Tuple) else right
            holds = holds == isinstance(operator, ast.In)
            if column and column.kind == "category":
                return self._among(column, listed, holds)
            return join(not holds, [self._comparison(left, ast.Eq(), [e], holds) for e in listed])
        if type(operator) not in _SIGNS:
            raise InputError("a 'not' is out of place")
        sign = _SIGNS[type(operator)] if holds else _NEGATED[_SIGNS[type(operator)]]
        if sign in ("==", "!="):
            if len(left) == len(right) == 1 and any(map(self._is_logical, left + right)):
                same = sign == "=="
                return self._cases(left[0], (right[0], same), (right[0], not same))
            if column and other and "category" in (column.kind, other.kind):
                if column.kind == other.kind:
                    terms = {self.places[column.name]: 1}
                    terms[self.places[other.name]] = terms.get(self.places[other.name], 0) - 1
                    return logic.compare(terms, sign, 0, self.columns)
            elif column and column.kind == "category":
                return self._among(column, right, sign == "==")
            elif other and other.kind == "category":
                return self._among(other, left, sign == "==")
        beside = column or other
        parts = [self._value(term, beside) for term in left]
        parts += [self._value(term, beside).times(-1) for term in right]
        return self._linear(_total(parts), sign)

    def _among(self, column: Column, listed: Side, holds: bool) -> Formula:
        words = [self.line.leaf(node) for node in listed]
        if not all(type(word) is str for word in words):
            raise InputError(f"{column.holds()}; compare it with texts in quotes")
        wanted, runs = set(words), []
        inside = [wanted.isdisjoint(group.words) != holds for group in column.classes]
        for chosen, run in groupby(range(len(inside)), inside.__getitem__):
            codes = list(run)
            runs += [logic.between(self.places[column.name], codes[0], codes[-1])] * chosen
        return join(False, runs)

    def _linear(self, total: _Sum, sign: str) -> Formula:
        """The sum against 0."""
        used = [self.columns[place] for place in total.terms if place != ONE]
        if total.dates and all(column.kind for column in used):
            raise InputError(
                'a date compares with another date, or with one in quotes, such as "2024-01-31"'
            )
        terms = total.times(self._sign_of(total.over)).terms if total.over else total.terms
        factors = {place: factor for place, factor in terms.items() if place != ONE}
        return logic.compare(factors, sign, -terms.get(ONE, 0), self.columns)

    def _sign_of(self, denominator: dict[int, Number]) -> int:
        if self.refutes is None:
            raise _SignNeededError
        for sign, other_side in (1, "<"), (-1, ">"):
            if self.refutes([*self.guards, self._linear(_Sum(denominator), other_side)]):
                return sign
        names = [repr(self.columns[place].name) for place in denominator if place != ONE]
        raise InputError(
            f"a ratio needs rules that fix the sign of its denominator, in {', '.join(names)}; "
            "add one such as denominator > 0"
        )

    def _value(self, node: ast.expr, beside: Column | None = None) -> _Sum:
        factors = []
        while isinstance(node, ast.BinOp):  # a long product is nested to the left
            factors.append((node.op, node.right))
            node = node.left
        value = self._factor(node, beside)
        for operator, operand in reversed(factors):
            other = self._value(operand, beside)
            if isinstance(operator, ast.Mult):
                value, other = (other, value) if value.is_constant else (value, other)
                if not other.is_constant or other.dates:
                    raise InputError(_PRODUCT)
                value = value.times(other.terms.get(ONE, 0))
            elif not any(other.terms.values()):
                raise InputError("it divides by zero")
            elif other.is_constant:
                value = value.times(1 / Fraction(other.terms[ONE]))
            elif value.over or other.over or other.dates:
                raise InputError(_PRODUCT)
            else:
                value = _Sum(value.terms, other.terms, value.dates)
        return value

    def _factor(self, node: ast.expr, beside: Column | None) -> _Sum:
        match node, self.line.leaf(node):
            case _, Name(name):
                column = self.columns[self.places[name]]
                if column.kind == "category":
                    raise InputError(
                        f"{column.holds()}, which is no number or date; "
                        "text can only be compared by ==, != and 'in'"
                    )
                return _Sum({self.places[name]: column.unit}, None, column.kind == "date")
            case _, Fraction() as number:
                return _Sum({ONE: number.numerator if number.is_integer() else number})
            case _, str(text):
                if beside and beside.kind == "boolean" and text.lower() in spelling.TRUTHS:
                    return _Sum({ONE: int(spelling.TRUTHS[text.lower()])})
                if beside and beside.kind not in ("date", None):
                    raise InputError(f"{beside.name!r} holds no text or dates, so is not {text!r}")
                return _Sum(
                    {ONE: spelling.instant(text, beside.zone if beside else None) / DAY}, None, 1
                )
            case ast.Constant(bool(value)), _:
                return _Sum({ONE: int(value)})
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand), _:
                return self._value(operand, beside).times(-1 if isinstance(sign, ast.USub) else 1)
            case ast.Compare(left, _, others), _ if not self._is_logical(node):
                return _total([self._value(term, beside) for term in (left, *others)])
            case ast.Tuple(), _:
                raise InputError(_COMMA)
        raise InputError("a condition cannot be used as a number; write if … then … else …")


def read_formulas(
    lines: Sequence[Line], columns: Sequence[Column], places: Mapping[str, int], refutes: Refuter
) -> list[Formula]:
    """One for each line. That of a declaration is `TRUE`."""
    formulas, ratios = list[Formula](), []
    for index, line in enumerate(lines):
        with located(line.place):
            try:
                formulas.append(TRUE if line.declares else _Reader(line, columns, places).read())
            except _SignNeededError:
                formulas.append(TRUE)
                ratios.append(index)
    plain = join(True, formulas)
    rules = plain.parts if isinstance(plain, Junction) and plain.needs_all else (plain,)

    def rule_out(more: list[Formula]) -> bool:
        """First by the rules on the denominator alone, which no larger column can blur."""
        used = {place for atom in atoms(more[-1]) for place in atom.places}
        own = [rule for rule in rules if all(used.issuperset(a.places) for a in atoms(rule))]
        return refutes([*own, *more]) or refutes([plain, *more])

    for index in ratios:
        with located(lines[index].place):
            formulas[index] = _Reader(lines[index], columns, places, rule_out).read()
    return formulas
