"""An `Inside` that is only an option lets a pair overlap only while the one is inside the other."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from ontonet.rules.base import Rule
from ontonet.rules.logic import AllOf, AnyOf
from ontonet.rules.relations import Inside
from ontonet.scenes.lowering import Lowering, pairs

type Pair = tuple[int, int]


def optional_containments(to: Lowering) -> list[Pair]:
    """Each object with those that it may be inside, at any depth, but need not be."""
    if not any(isinstance(rule, AnyOf | AllOf) for rule in to.rules):
        return []

    def stated(rule: Rule, optional: bool) -> Iterator[tuple[Pair, bool]]:
        if isinstance(rule, Inside):
            a, b = pairs(to.objects, rule.a, rule.b)
            yield from ((pair, optional) for pair in zip(a.tolist(), b.tolist(), strict=True))
        elif isinstance(rule, AnyOf | AllOf):
            for part in rule.rules:
                yield from stated(part, optional or isinstance(rule, AnyOf))

    # A soft rule may end partly met, so its pair must be free to overlap.
    found = [(p, k and rule.weight is None) for rule in to.rules for p, k in stated(rule, False)]
    if not any(optional for _, optional in found):
        return []
    every, fixed = [pair for pair, _ in found], [pair for pair, optional in found if not optional]
    return sorted(_at_any_depth(every) - _at_any_depth(fixed))


def _at_any_depth(links: list[Pair]) -> set[Pair]:
    containers = defaultdict(list)
    for inner, outer in links:
        containers[inner].append(outer)
    found = fresh = set(links)
    while fresh := {(a, c) for a, b in fresh for c in containers[b] if a != c} - found:
        found = found | fresh
    return found


def keep_in_or_apart(to: Lowering, containments: list[Pair], gap: float) -> None:
    ways = defaultdict(list)  # either of two may be the one inside
    for pair in containments:
        ways[frozenset(pair)].append(np.array(pair, np.int32)[:, None])
    for found in ways.values():
        inside = [partial(Inside.enclose, to, a, b) for a, b in found]
        a, b = found[0]
        to.choose(1, [partial(to.build.parted, a, b, gap), *inside])
