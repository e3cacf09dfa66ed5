"""Formulas as the solver takes them: linear atoms under `All` and `Any`, with no negation."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ontonet.checks import LARGEST
from ontonet.errors import InputError
from ontonet.tables.columns import Column

type Number = int | Fraction
type Formula = Atom | Junction

MARGIN = 1e-6  # of a strict comparison, as a share of the least scale in it


class Atom(NamedTuple):
    """lower ≤ Σ factor·x[place] ≤ upper. A strict one has its `margin` within its bound."""

    places: tuple[int, ...]
    factors: tuple[float, ...]
    lower: float
    upper: float
    margin: float = 0
    worth: float = 0  # what missing it by 1 is in the rule's numbers; 0 if any miss counts as 1


class Junction(NamedTuple):
    needs_all: bool  # or else any
    parts: tuple[Formula, ...]
    size: int  # its atoms, counted as often as they occur


TRUE, FALSE = Junction(True, (), 0), Junction(False, (), 0)


def size(formula: Formula) -> int:
    return 1 if isinstance(formula, Atom) else formula.size


def join(needs_all: bool, given: Iterable[Formula]) -> Formula:
    parts: list[Formula] = []
    for part in list(given):
        if isinstance(part, Junction) and part.needs_all == needs_all:
            parts += part.parts
        elif isinstance(part, Junction) and not part.parts:
            return part
        else:
            parts.append(part)
    return parts[0] if len(parts) == 1 else Junction(needs_all, tuple(parts), sum(map(size, parts)))


def atoms(formula: Formula) -> Iterator[Atom]:
    if isinstance(formula, Atom):
        yield formula
    else:
        for part in formula.parts:
            yield from atoms(part)


def between(place: int, lower: float, upper: float) -> Atom:
    return Atom((place,), (1.0,), lower, upper)


def compare(
    terms: Mapping[int, Number], sign: str, bound: Number, columns: Sequence[Column]
) -> Formula:
    """Σ factor·x[place], under one of the six signs, against the bound."""
    if sign == "!=":
        return join(False, [compare(terms, side, bound, columns) for side in "<>"])
    terms = {place: factor for place, factor in sorted(terms.items()) if factor}
    if not terms:
        return TRUE if ("=" if bound == 0 else "<" if bound > 0 else ">") in sign else FALSE
    whole = all(columns[place].whole for place in terms)
    divisor = _divisor(list(terms.values()), whole)
    if whole and any(not -1e6 <= Fraction(a) / divisor <= 1e6 for a in terms.values()):
        divisor, whole = _divisor(list(terms.values()), False), False  # 0.333333333 is no ratio
    if divisor != 1:
        terms = {place: Fraction(factor) / divisor for place, factor in terms.items()}
        bound = Fraction(bound) / divisor
        sign = sign.translate(str.maketrans("<>", "><")) if divisor < 0 else sign
    if abs(Fraction(bound)) > 1e4 * LARGEST or any(
        not 1e-60 < a * a < 1e60 for a in terms.values()
    ):
        raise InputError("its numbers are too far apart in size")

    places, factors, margin = tuple(terms), tuple(map(float, terms.values())), 0.0
    if whole:  # the sum takes whole values only
        lower = math.floor(bound) + 1 if sign == ">" else math.ceil(bound)
        upper = math.ceil(bound) - 1 if sign == "<" else math.floor(bound)
        if sign == "==" and lower > upper:
            return FALSE
        low, high = float(lower), float(upper)
    else:
        if "=" not in sign:
            used = [(abs(a), columns[place]) for place, a in zip(places, factors, strict=True)]
            sizes = sum(a * (abs(column.typical) + column.scale) for a, column in used)
            rounding = max(column.precision for _, column in used) * (abs(float(bound)) + sizes)
            margin = max(MARGIN * min(a * column.scale for a, column in used), 16 * rounding)
        low, high = float(bound) + margin, float(bound) - margin
    low, high = -math.inf if "<" in sign else low, math.inf if ">" in sign else high
    counted = columns[places[0]].kind != "category"
    return Atom(places, factors, low, high, margin, abs(float(divisor)) * counted)


def _divisor(factors: list[Number], whole: bool) -> Number:
    """What leaves whole factors with nothing in common, or else a lone factor at 1."""
    if not whole:
        return factors[0] if len(factors) == 1 else 1
    common = math.gcd(*(factor.numerator for factor in factors))
    shared = Fraction(common, math.lcm(*(factor.denominator for factor in factors)))
    return shared if factors[0] > 0 else -shared
