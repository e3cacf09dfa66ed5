"""Chooses the rules to drop, by solving the scene without them.

A set of drops is better than another if it has fewer of the largest priority, then of the next,
and so on. A *core* is a set of rules that conflict, so each legal set of drops takes at least one
rule from every core. Before any claim rests on a core, the checker refutes it by itself.
"""

from collections.abc import Iterable, Iterator

from ontonet.rules.base import Dropped, Rule
from ontonet.rules.relations import Inside, On
from ontonet.scenes.objects import TURNS
from ontonet.scenes.result import Result, Status
from ontonet.scenes.rounds import Rounds
from ontonet.scenes.scene import Scene
from ontonet.scenes.walkways import repair_with_walkways

type Rules = frozenset[int]
NONE: Rules = frozenset()

# Shares of the caller's effort: for a set of drops; and again before a rule is given up unproved.
TRIAL_EFFORT, SECOND_EFFORT = 0.03, 0.3
# The budget for bettering the first legal set, in trials on a room. A trial that ends `unknown`
# has used all of its work, and a step among known cores next to none.
TRIALS, ROOM_SIZED, UNKNOWN_TRIAL, STEP = 400, 100, 20, 0.01
FEW_SUSPECTS = 16  # each of which is tried as the only drop
SAME_COST = 1e-6  # relative, as in the checker


def repair_by_priority(scene: Scene, rounds: Rounds, effort: float, start: Result | None) -> Result:
    if all(rule.priority is None for rule in scene.rules):
        return repair_with_walkways(scene, rounds, effort, start)
    return _Search(scene, rounds, effort).run(start)


class _Search:
    def __init__(self, scene: Scene, rounds: Rounds, effort: float) -> None:
        self.scene, self.rounds, self.effort = scene, rounds, effort
        self.rules = [rule.sharpened() for rule in scene.rules]
        stated = {k: rule.priority for k, rule in enumerate(self.scene.rules)}
        levels = sorted({p for p in stated.values() if p is not None}, reverse=True)
        # One drop outweighs all those of the levels below it.
        worth = {p: (len(stated) + 1) ** k for k, p in enumerate(reversed(levels))}
        self.worth = {k: worth[p] for k, p in stated.items() if p is not None}
        self.droppable = self.best = frozenset(self.worth)
        self.trials: dict[Rules, Result] = {}
        self.cores: list[Rules] = []
        self.unchecked: list[Rules] = []  # cores whose proof waits until a claim needs it
        self.budget = TRIALS * effort

    def run(self, start: Result | None) -> Result:
        bare = self.trial(self.droppable)  # first, so that a time limit leaves a legal answer
        whole = self.trials[NONE] = self.solve(NONE, self.effort * TRIAL_EFFORT, start)
        if whole.status != Status.INFEASIBLE:  # it may be just as it is without priorities
            plain = repair_with_walkways(self.scene, self.rounds, self.effort, start, share=0.5)
            if plain.feasible:
                return plain
        if whole.feasible:
            return self.answer(NONE, whole.status, whole.lower_bound)
        if bare.status == Status.UNKNOWN:
            bare = self.solve_fully(self.droppable)
        if not bare.feasible:
            return self.explain(bare)
        suspects = self.suspects(whole)
        self.drop_one(suspects)
        self.take_back(sorted(self.droppable, key=lambda k: (-self.worth[k], k in suspects, k)))
        self.budget = TRIALS * self.effort
        while self.exchange():
            pass
        rivals = self.try_all()
        result = self.solve_fully(self.best)
        if self.unchecked and rivals is not None:
            claims = result.status == Status.OPTIMAL or all(
                self.trials[drops].lower_bound > 0 for drops in rivals
            )
            if not claims or not all(map(self.is_refuted, self.unchecked)):
                rivals = None
        if rivals is None:
            return self.answer(self.best, Status.FEASIBLE, 0)
        for drops in rivals if result.status == Status.OPTIMAL else ():
            if self.trials[drops].status == Status.FEASIBLE and self.can_go_on:
                self.solve_fully(drops)
        result = self.trials[self.best]
        bound = min(result.cost, *(self.trials[drops].lower_bound for drops in rivals))
        nearest = result.status == Status.OPTIMAL and all(
            self.trials[drops].status == Status.OPTIMAL
            or self.trials[drops].lower_bound >= result.cost * (1 - SAME_COST)
            for drops in rivals
        )
        return self.answer(self.best, Status.OPTIMAL if nearest else Status.FEASIBLE, bound)

    def answer(self, drops: Rules, status: Status, bound: float) -> Result:
        result = self.trials[drops]._for(self.scene, status, bound)
        result._dropped, result._methods = tuple(sorted(drops)), self.rounds.methods
        return result

    def explain(self, bare: Result) -> Result:
        """No drop helps, so none is made, and the conflict is among the rules that must hold."""
        proved = bare.status == Status.INFEASIBLE and self.is_refuted(NONE)
        result = self.answer(NONE, Status.INFEASIBLE if proved else Status.UNKNOWN, 0)
        result._conflict = bare._conflict
        return result

    # Trials

    @property
    def can_go_on(self) -> bool:
        return self.budget > 0 and self.rounds.seconds_left > 0

    def loss(self, drops: Iterable[int]) -> int:
        return sum(self.worth[k] for k in drops)

    def solve(
        self, drops: Rules, effort: float, start: Result | None = None, *, lenient: bool = False
    ) -> Result:
        rules = enumerate(self.rules)
        kept = [Dropped(rule, lenient) if k in drops else rule for k, rule in rules]
        result = repair_with_walkways(
            self.scene.replace(rules=kept), self.rounds, effort, start, share=0.5
        )
        work = UNKNOWN_TRIAL if result.status == Status.UNKNOWN else 1
        self.budget -= work * max(1, len(self.scene) / ROOM_SIZED)
        return result

    def record(self, drops: Rules, result: Result) -> None:
        self.trials[drops] = result
        best = self.trials[self.best]
        rank = self.loss(drops), result.cost * (1 + SAME_COST)
        if result.feasible and rank < (self.loss(self.best), best.cost):
            self.best = drops

    def trial(self, drops: Rules) -> Result:
        if drops not in self.trials:
            self.record(drops, self.solve(drops, self.effort * TRIAL_EFFORT))
        return self.trials[drops]

    def solve_fully(self, drops: Rules) -> Result:
        known = self.trials[drops]
        if known.status != Status.OPTIMAL:
            result = self.solve(drops, self.effort)
            nearer = result.feasible and result.cost <= known.cost * (1 + SAME_COST)
            if nearer or not known.feasible:
                self.record(drops, result)
        return self.trials[drops]

    def suspects(self, result: Result) -> Rules:
        return self.droppable.intersection(rule for rule, *_ in result._conflict)

    def is_permissive(self, rule: Rule) -> bool:
        """Whether it allows a turn or an overlap, so that dropping it may cause a conflict."""
        return (
            isinstance(rule, On | Inside)
            or TURNS.index("auto") in self.scene.turn[rule.turned(self.scene)]
            or any(map(self.is_permissive, getattr(rule, "rules", ())))
        )

    def is_refuted(self, kept: Rules) -> bool:
        for share in TRIAL_EFFORT, 1:
            status = self.solve(self.droppable - kept, self.effort * share, lenient=True).status
            if status != Status.UNKNOWN:
                break
        return status == Status.INFEASIBLE

    # The search

    def drop_one(self, suspects: Rules) -> None:
        """Most often one rule is too many, and it is among the least of a small conflict."""
        least = min(self.worth.values())
        for rule in sorted(suspects, reverse=True) if len(suspects) <= FEW_SUSPECTS else ():
            if self.worth[rule] == least and self.can_go_on and self.trial(NONE | {rule}).feasible:
                return

    def take_back(self, rules: list[int]) -> None:
        """Keep each of the rules, in order, that can hold with those kept so far."""
        if not self.rounds.seconds_left:
            return
        drops = self.best.difference(rules)
        result = self.trial(drops)
        if result.status == Status.UNKNOWN and len(rules) == 1 and drops:
            self.record(
                drops, self.solve(drops, self.effort * SECOND_EFFORT, self.trials[self.best])
            )
        elif not result.feasible and len(rules) > 1:
            self.take_back(rules[: len(rules) // 2])
            self.take_back(rules[len(rules) // 2 :])

    def exchange(self) -> bool:
        """Try dropping another rule of each conflict. Returns whether the loss fell."""
        before = self.loss(self.best)
        for rule in sorted(self.best, key=lambda k: (-self.worth[k], k)):
            if rule not in self.best or not self.can_go_on:
                continue
            rest = self.best - {rule}
            for other in sorted(self.suspects(self.trial(rest)) - {rule}):
                if self.can_go_on and self.loss(rest | {other}) <= self.loss(self.best):
                    self.trial(rest | {other})
        return self.loss(self.best) < before

    def try_all(self) -> list[Rules] | None:
        """Try every set of drops that is as good as the best, and that no core rules out.

        Returns those that lose as much as the best, if all others are proved illegal or worse.
        """
        proved, legal = True, []
        pending: list[Iterator[tuple[Rules, Rules]]] = [iter([(NONE, NONE)])]
        while pending and self.can_go_on:
            if (node := next(pending[-1], None)) is None:
                pending.pop()
                continue
            drops, kept = node
            self.budget -= STEP
            missed = [core - kept for core in self.cores if core.isdisjoint(drops)]
            if not all(missed) or self.least_loss(drops, missed) > self.loss(self.best):
                continue
            if not missed:
                if (result := self.trial(drops)).feasible:
                    legal.append(drops)
                    continue
                core = self.core_of(drops, result)
                proved &= core is not None
                missed = [(self.suspects(result) if core is None else core) - kept]
            pending.append(self.branches(drops, kept, min(missed, key=len)))
        rivals = [drops for drops in legal if self.loss(drops) == self.loss(self.best)]
        return rivals if proved and not pending and self.best in rivals else None

    def branches(self, drops: Rules, kept: Rules, core: Rules) -> Iterator[tuple[Rules, Rules]]:
        """Each drops one rule of the core, and keeps those that the branches before it dropped."""
        for rule in sorted(core, key=lambda k: (self.worth[k], k not in self.best, -k)):
            yield drops | {rule}, kept
            kept |= {rule}

    def least_loss(self, drops: Rules, cores: list[Rules]) -> int:
        """Cores that share no rule each cost a drop of their own."""
        loss, used = self.loss(drops), set[int]()
        for core in cores:
            if used.isdisjoint(core):
                loss += min(self.worth[k] for k in core)
                used |= core
        return loss

    def core_of(self, drops: Rules, result: Result) -> Rules | None:
        if result.status == Status.INFEASIBLE:
            if not any(self.is_permissive(self.rules[k]) for k in drops):
                self.unchecked.append(core := self.suspects(result))
                self.cores.append(core)
                return core
            for core in self.suspects(result), self.droppable - drops:
                if self.is_refuted(core):
                    self.cores.append(core)
                    return core
        return None
