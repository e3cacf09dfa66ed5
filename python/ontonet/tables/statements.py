"""Formulas and the types of columns, stated to the solver."""

import math
from collections.abc import Callable, Sequence

from ontonet import _core
from ontonet.learning.engine import engine
from ontonet.tables.columns import Column
from ontonet.tables.language import Line
from ontonet.tables.logic import Atom, Formula, atoms, between
from ontonet.tables.meaning import read_formulas

SQUARED = -1.0  # in place of a charge
MOST_EXPONENT = 200  # of a unit


def state(build: _core.Structure, formula: Formula, state_atom: Callable[[Atom], object]) -> None:
    if isinstance(formula, Atom):
        state_atom(formula)
    elif formula.needs_all:
        for part in formula.parts:
            state(build, part, state_atom)
    elif formula.parts:
        build.begin_choices(1)
        for part in formula.parts:
            build.begin_option()
            state(build, part, state_atom)
        build.end_choices()
    else:
        build.never(0)


def compile_lines(
    lines: Sequence[Line], columns: Sequence[Column], places: dict[str, int]
) -> list[Formula]:
    def refutes(formulas: list[Formula]) -> bool:
        return bool(compile_records(formulas, columns).contradiction())

    return read_formulas(lines, columns, places, refutes)


def compile_records(formulas: Sequence[Formula], columns: Sequence[Column]) -> _core.Records:
    """The rules are numbered as the formulas are, and then come the columns' types."""
    build = _core.Structure(len(columns), 1, 1, None, None, None)
    units = _units(formulas, len(columns))
    stated: list[tuple[float, float]] = []

    def state_atom(atom: Atom) -> None:
        places, factors, lower, upper, margin, worth = atom
        scaled = [factor * units[place] for place, factor in zip(places, factors, strict=True)]
        build.rows((0, len(places)), places, scaled, lower, upper, None, False)
        stated.append((margin, worth))

    for index, formula in enumerate(formulas):
        build.begin_rule(index, 0)
        state(build, formula, state_atom)
    facts = []
    for place, (column, unit) in enumerate(zip(columns, units, strict=True)):
        build.begin_rule(len(formulas) + place, 0)
        if column.limits != (-math.inf, math.inf):
            state_atom(between(place, *column.limits))
        if column.whole:
            build.whole(place, 0, 1 / unit)
        scale = column.scale / unit
        mobility = 0 if column.locked else scale**2 / (1 if column.charged else column.weight)
        charge = column.weight if column.charged else SQUARED
        precision = 0 if column.whole else column.precision
        facts.append((unit, mobility, charge, scale, column.typical / unit, precision))
    build.finish()
    return _core.Records(build, facts, stated, engine().dense_kernel)


def _units(formulas: Sequence[Formula], count: int) -> list[float]:
    """Powers of two in which a rule's factors are about alike, whatever its columns count in."""
    rows: list[list[Atom]] = [[] for _ in range(count)]
    for atom in {atom: None for formula in formulas for atom in atoms(formula) if atom.places[1:]}:
        for place in atom.places:
            rows[place].append(atom)
    exponents, seen = dict[int, int](), set[int]()
    for root in range(count):
        reached = [] if root in exponents else [root]
        exponents.setdefault(root, 0)
        for place in reached:
            for atom in (atom for atom in rows[place] if id(atom) not in seen):
                seen.add(id(atom))
                own = atom.factors[atom.places.index(place)]
                for other, factor in zip(atom.places, atom.factors, strict=True):
                    if other not in exponents:
                        exponent = exponents[place] + round(math.log2(abs(own / factor)))
                        exponents[other] = max(-MOST_EXPONENT, min(exponent, MOST_EXPONENT))
                        reached.append(other)
    return [2.0 ** exponents[place] for place in range(count)]
