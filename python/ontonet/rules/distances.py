"""Rules about how far apart objects are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, combinations, product
from typing import Any

import numpy as np

from ontonet.checks import Floats, Ints, brief, require, values
from ontonet.errors import InputError
from ontonet.rules.base import Numbers, PairRule, Rule, Selector
from ontonet.rules.containment import keep_in_or_apart, optional_containments
from ontonet.scenes.lowering import INF, Lowering
from ontonet.scenes.objects import Objects

type TagPairs = list[tuple[int, int]]

MOST_IN_CHOICE = 200  # objects of a no_overlap inside any_of, whose pairs are all listed


def length_range(least: Any, most: Any, count: int) -> tuple[Floats, Floats]:
    lower = values(least, "min", count, least=0)
    upper = values(most, "max", count, least=0, open_end=INF)
    require(lower <= upper, lambda _: f"min exceeds max; got {brief(least)} and {brief(most)}")
    return lower, upper


class NoOverlap(Rule, word="no_overlap"):
    """No two `objects` overlap or come within `gap`, but for pairs in `allow`. They may touch."""

    physical = True
    gap: float = 0.0
    allow: Sequence[Sequence[str | int]] = ()
    objects: Selector | None = None

    def constrain(self, to: Lowering) -> None:
        gap = float(values(self.gap, "gap", 1, least=0).item())
        members = to.objects.select(self.objects)
        allowed, sets = self._allowed(to.objects)
        optional = to.once(optional_containments)
        if to.depth == 0:
            to.build.group(members, [*chain(*allowed)], [*chain(*sets)], gap)
            if not optional:
                return
        elif len(members := np.unique(members)) > MOST_IN_CHOICE:
            raise InputError(f"inside any_of, it may cover at most {MOST_IN_CHOICE} objects")
        covers = _covering(to.objects, members, allowed, sets)
        keep_in_or_apart(to, [pair for pair in optional if covers(*pair)], gap)
        for a, b in combinations(members.tolist() if to.depth else (), 2):
            if covers(a, b):
                to.build.apart(a, b, gap)

    def _allowed(self, scene: Objects) -> tuple[TagPairs, TagPairs]:
        """The pairs of tags that may overlap, and each member with the tag of its set.

        A tag is an object, or ~c for class c. Those after the last class are sets of the others,
        so that neither a class nor a pair is ever expanded.
        """
        known: dict[Any, int] = {}
        sets: TagPairs = []

        def tag(selector: Any) -> int:
            is_class = isinstance(selector, str) and selector not in scene.index_of
            key = selector if is_class else tuple(scene.select(selector).tolist())
            if key not in known:
                members = [~c for c in scene.classes_meant(selector)] if is_class else key
                known[key] = members[0] if len(members) == 1 else ~(len(scene) + len(known))
                sets.extend((member, known[key]) for member in members if len(members) > 1)
            return known[key]

        allowed: TagPairs = []
        for pair in self.allow if np.iterable(self.allow) else [self.allow]:
            if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise InputError(f"allow must be a list of pairs; got {brief(self.allow)}")
            first, second = map(tag, pair)
            allowed.append((first, second))
        return allowed, sets


def _covering(
    scene: Objects, members: Ints, allowed: TagPairs, sets: TagPairs
) -> Callable[[int, int], bool]:
    """Whether a no_overlap keeps two objects apart."""
    holding, inside = defaultdict(list), set(members.tolist())
    for member, tag in sets:
        holding[member].append(tag)
    exempt = {*allowed, *((b, a) for a, b in allowed)}

    @cache
    def tags(member: int) -> list[int]:
        own = [member, ~label] if (label := int(scene.class_of[member])) >= 0 else [member]
        return [*own, *chain(*(holding[tag] for tag in own))]

    return lambda a, b: {a, b} <= inside and exempt.isdisjoint(product(tags(a), tags(b)))


class Distance(PairRule, word="distance"):
    """The distance between the centres of a and b is from `min` to `max`."""

    physical = True
    min: Numbers = 0.0
    max: Numbers | None = INF

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.build.radial(a, b, 0, to.objects.dim, *length_range(self.min, self.max, len(a)))


class Near(PairRule, word="near"):
    """The gap between the surfaces of a and b is at most `max`."""

    physical = True
    max: Numbers

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.build.gap(a, b, -INF, values(self.max, "max", len(a), least=0))


class Far(PairRule, word="far"):
    """The gap between the surfaces of a and b is at least `min`."""

    physical = True
    min: Numbers

    def relate(self, to: Lowering, a: Ints, b: Ints) -> None:
        to.build.gap(a, b, values(self.min, "min", len(a), least=0), INF)
