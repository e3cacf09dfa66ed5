"""Rules made of other rules."""

from functools import partial
from typing import Any

import numpy as np

from ontonet.checks import Ints, brief
from ontonet.errors import InputError, located
from ontonet.rules.base import Rule
from ontonet.scenes.lowering import Lowering
from ontonet.scenes.objects import Objects

DEEPEST = 32


class _Compound(Rule):
    turning = True
    rules: tuple[Rule, ...]

    def __init__(
        self,
        *parts: Rule,
        rules: Any = (),
        weight: float | None = None,
        priority: float | None = None,
    ) -> None:
        rules = as_rules([*parts, *rules])
        name = type(self).__name__
        if not rules:
            raise InputError(f"{name} needs at least one rule")
        for key in "weight", "priority":
            if any(getattr(rule, key) is not None for rule in rules):
                raise InputError(f"give the {key} to {name} itself, not to the rules in it")
        depth = 1 + max(vars(rule).get("_depth", 0) for rule in rules)
        if depth > DEEPEST:
            raise InputError(f"rules may be nested at most {DEEPEST} deep")
        vars(self).update(rules=rules, weight=weight, priority=priority, _depth=depth)

    def turned(self, objects: Objects) -> Ints:
        return np.concatenate([rule.turned(objects) for rule in self.rules])

    def permit(self, to: Lowering) -> None:
        for rule in self.rules:
            rule.permit(to)

    def _constrain_part(self, to: Lowering, index: int) -> None:
        with located(f"part {index} ({self.rules[index].word})"):
            self.rules[index].constrain(to)


class AnyOf(_Compound, word="any_of"):
    """At least one of the `parts`, or of the list `rules`, holds. A `weight` or a `priority`
    belongs to the whole."""

    __init__ = _Compound.__init__

    def constrain(self, to: Lowering) -> None:
        to.choose(1, [partial(self._constrain_part, to, k) for k in range(len(self.rules))])


class AllOf(_Compound, word="all_of"):
    """All of the `parts`, or of the list `rules`, hold. It groups them as one option of any_of, or
    under one `weight` or `priority`."""

    __init__ = _Compound.__init__

    def constrain(self, to: Lowering) -> None:
        for index in range(len(self.rules)):
            self._constrain_part(to, index)


def as_rules(given: Any) -> tuple[Rule, ...]:
    rules = tuple(given) if np.iterable(given) and not isinstance(given, (str, dict)) else (given,)
    for index, rule in enumerate(rules):
        if not isinstance(rule, Rule):
            raise InputError(f"rule {index} must be a rule such as NoOverlap(); got {brief(rule)}")
    return rules
