"""Rules as text, over the named coordinates of a state."""

import math
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ontonet.checks import brief
from ontonet.errors import InputError
from ontonet.rules.base import Rule
from ontonet.scenes.lowering import Lowering

if TYPE_CHECKING:
    from ontonet.tables.logic import Atom


class Formulas(Rule):
    """Each state obeys rules that are written as for `repair_table`.

    Args:
        rules: A text, a list of lines or a `Path`.
        columns: A name for each coordinate of a state. All hold numbers; the rules may declare some
            `integer` or `boolean`.
    """

    word = "formulas"
    rules: str | os.PathLike[str] | Iterable[str]
    columns: Sequence[str]

    def __post_init__(self) -> None:
        from ontonet.tables.columns import Column, declare, find_columns
        from ontonet.tables.language import parse
        from ontonet.tables.statements import compile_lines

        rules = self.rules
        if isinstance(self.columns, str) or not np.iterable(self.columns):
            raise InputError(f"columns must be a list of names; got {brief(self.columns)}")
        if np.iterable(rules) and not isinstance(rules, str | dict | os.PathLike):
            rules = list(rules)
        names, lines = [str(name) for name in self.columns], parse(rules)
        places, columns = find_columns(lines, names), [Column(name, "number") for name in names]
        declare(lines, columns, places)
        formulas = compile_lines(lines, columns, places)
        vars(self).update(rules=rules, columns=names, _columns=columns, _formulas=formulas)

    def constrain(self, to: Lowering) -> None:
        from ontonet.tables.logic import between
        from ontonet.tables.statements import state

        columns, width = vars(self)["_columns"], to.objects.positions.shape[1]
        if len(columns) != width:
            raise InputError(f"names {len(columns)} columns, and a state has {width} coordinates")
        if self.weight is not None and any(column.whole for column in columns):
            raise InputError("cannot have a weight, as it declares integer or boolean columns")

        def state_atom(member: int, atom: Atom) -> None:
            places, factors, lower, upper, *_ = atom
            to.build.rows((0, len(places)), places, factors, lower, upper, [member], True)

        for member in range(len(to.objects)):
            for place, column in enumerate(columns):
                if column.limits != (-math.inf, math.inf):
                    state_atom(member, between(place, *column.limits))
                if column.whole:
                    to.build.whole(member, place, 1.0)
            for formula in vars(self)["_formulas"]:
                state(to.build, formula, partial(state_atom, member))
