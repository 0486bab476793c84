"""Guided search for a checker that shows nothing of itself: add one statement to a program that it accepts.

A variable whose types, values and aliases have not been seen together becomes a *subject*, and later statements are
about a subject. For each revealed type the search learns which constructors get anywhere, and it never asks twice
about the same statement on the same types.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum
from random import Random
from typing import TypeAlias

from tcverify.checkers.oracle import Hole, Oracle, Sight, State
from tcverify.checkers.statements import Openings, Program, Statements
from tcverify.errors import UsageError
from tcverify.model.syntax import Rule, Sort, Tree

#: For each constructor: how often it led to an accepted program, and how often it was tried.
Tally: TypeAlias = dict[Rule, list[int]]

#: The share of trials that begin a new program.
_OPENINGS = 0.15
#: On a subject in tension, the chance that a statement is checked though it changes no value.
_IDLE = 0.15
#: After going wrong in one way so many times, a kind of statement is checked ever more rarely.
_PATIENCE = 2
#: The least chance that a constructor is kept once it is drawn. At a statement's root it is higher, as what
#: fails there is usually the choice of parts.
_FLOOR, _FLOOR_AT_ROOT = 0.01, 0.25
#: Below this depth of a statement, constructors that go deeper are kept with this chance.
_SHALLOW, _DEEPER = 1, 0.4
_RIVALS, _LARGEST_POOL, _MOST_REMEMBERED = 3, 1_000, 1_500_000


class Tension(Enum):
    """Where the checker holds two views of one thing, through an alias or by narrowing. A write may then break one."""

    NONE = "nowhere"
    VARIABLE = "of the variable"
    PART = "of one of its members or items"


#: How the trials that continue a program are shared out: by tension, and by whether it has only one statement.
_SHARES = {
    (Tension.NONE, True): 30,
    (Tension.NONE, False): 12,
    (Tension.VARIABLE, True): 5,
    (Tension.VARIABLE, False): 28,
    (Tension.PART, True): 7,
    (Tension.PART, False): 18,
}


@dataclass
class Subject:
    state: State
    #: The variable, and those that share an object with it.
    variables: list[str]
    #: For each variable: all that should decide what the checker makes of a statement on it.
    beliefs: dict[str, Hashable]
    is_tense: bool
    trials: int = 0

    @property
    def cost(self) -> float:
        return (self.trials + 5) * self.state.program.size * 4 ** len(self.state.program.statements)


class Extender:
    def __init__(
        self,
        statements: Statements,
        oracle: Oracle,
        seed: int,
        found: Callable[[Hole], None],
        is_avoided: Callable[[Program], bool],
    ) -> None:
        self._statements, self._oracle, self._random, self._found = statements, oracle, Random(seed), found
        self._is_avoided = is_avoided
        #: Subjects, by the outermost feature of their last statement, so that each feature has its share of trials.
        self._pools: dict[tuple[Tension, bool], dict[str, list[Subject]]] = {}
        self._tallies: dict[Hashable, Tally] = defaultdict(dict)
        #: The hashes of programs, of questions to the checker, and of subjects.
        self._seen: set[int] = set()
        #: How often each kind of statement has gone wrong with each message.
        self._failures = Counter[int]()
        self.openings = Openings()
        closed = _derivable(statements.syntax.sorts, statements.mentioning)
        self._all = {
            sort: [rule for rule in sort.rules for _ in range(getattr(rule.make, "weight", 1))]
            for sort in statements.syntax.sorts
        }
        self._closed = {sort: [rule for rule in rules if rule in closed] for sort, rules in self._all.items()}
        self._continuing = [rule for rule in self._all[statements.sort] if rule not in closed]
        self._nesting = {rule for rule in statements.syntax.rules if any(map(_has_nodes, rule.fields))}
        if not self._closed[statements.sort]:
            raise UsageError("SourceLanguage: every statement mentions an old variable, so none can be the first")

    @property
    def programs(self) -> list[Program]:
        pools = [pool for by_feature in self._pools.values() for pool in by_feature.values()]
        return list({each.state.program.body: each.state.program for pool in pools for each in pool}.values())

    async def start_from(self, program: Program) -> None:
        parent = None
        if len(program.statements) > 1:
            parent = await self._oracle.examine(Program.of(program.statements[:-1]))
        self._take(await self._oracle.extend(parent if isinstance(parent, State) else None, program, lambda *_: True))

    async def trial(self) -> None:
        subject = self._subject()
        parent = subject.state if subject else None
        before = parent.program if parent else Program()
        variable = self._random.choice(subject.variables) if subject else ""
        sights = parent.of(variable) if parent else []
        near, far = (("type", sights[0].believed), ("value", sights[0].value)) if sights else ("near", "far")
        is_tense = subject is not None and subject.is_tense
        tallies = self._tallies[near, is_tense], self._tallies[far, is_tense]
        tree = _Draw(self, before.names, variable, *tallies).statement()
        if tree is None:
            return
        statement = self._statements.statement(tree)
        beliefs = [subject.beliefs.get(name) for name in statement.mentions] if subject else []

        def is_worth_checking(after: list[Sight], message: str) -> bool:
            if not self._is_new((statement.text, *beliefs, *after)):
                return False
            if after:
                return not (parent and is_tense) or _changes(parent, after) or self._random.random() < _IDLE
            if subject is None:
                return True
            failure = hash((statement.rules[:2], message))
            self._failures[failure] += 1
            return self._random.random() * self._failures[failure] < _PATIENCE

        program, outcome = before.then(statement), None
        if self._is_avoided(program):
            return
        if self._is_new(program.body):
            outcome = await self._oracle.extend(parent, program, is_worth_checking)
        self._take(outcome)
        for tally in tallies:
            for rule in statement.rules:
                counts = tally.setdefault(rule, [0, 0])
                counts[0] += outcome is not None
                counts[1] += 1

    def _is_new(self, key: Hashable) -> bool:
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
            self._failures.clear()
        count = len(self._seen)
        self._seen.add(hash(key))
        return len(self._seen) > count

    def _subject(self) -> Subject | None:
        if not self._pools or not self._continuing or self._random.random() < _OPENINGS:
            return None
        (kind,) = self._random.choices(list(self._pools), [_SHARES[each] for each in self._pools])
        features = list(self._pools[kind].values())
        # One rival from elsewhere keeps a feature with few subjects from having its full share for ever.
        rivals = self._random.choices(self._random.choice(features), k=_RIVALS)
        rivals.append(self._random.choice(self._random.choice(features)))
        subject = min(rivals, key=lambda each: each.cost)
        subject.trials += 1
        return subject

    def _take(self, outcome: State | Hole | None) -> None:
        if isinstance(outcome, Hole):
            self._found(outcome)
        elif outcome is not None and len(outcome.program.statements) < self._statements.width:
            last = outcome.program.statements[-1]
            for variable in (*last.introduces, *last.mentions)[:1]:
                self._consider(outcome, variable)

    def _consider(self, state: State, variable: str) -> None:
        program, own = state.program, state.of(variable)
        if not own:
            return
        objects = {sight.identity for sight in own} - {0}
        variables = list(
            dict.fromkeys([variable, *(each.variable for each in state.sights if each.identity in objects)])
        )
        beliefs = {name: _belief(state, name) for name in program.names}
        if len(program.statements) == 1 and len(program.names) == 1:
            self.openings.add(program.statements[0], own[0].believed, own[0].value)
        earlier = state.parent.of(variable) if state.parent else []
        narrowed = [new for old, new in zip(earlier, own, strict=False) if old.believed != new.believed]
        tension = _tension(state, variable, narrowed)
        shape = tuple(
            (each.path.removeprefix(name), each.believed, each.value) for name in variables for each in state.of(name)
        )
        last = program.statements[-1]
        history: Hashable = tuple(each.believed for each in earlier) if narrowed else ()
        if state.parent is None:
            history = last.rules[0], last.features
        if not self._is_new((shape, history)):
            return
        outermost = next((rule.make.__name__ for rule in last.rules if self._statements.features_of([rule])), None)
        kind = tension, len(program.statements) == 1
        pool = self._pools.setdefault(kind, {}).setdefault(outermost or own[0].value, [])
        subject = Subject(state, variables, beliefs, tension is not Tension.NONE)
        if len(pool) < _LARGEST_POOL:
            pool.append(subject)
        else:
            pool[self._random.randrange(len(pool))] = subject


class _Draw:
    """One random statement. Its first mention is of `variable`; with none, it mentions nothing."""

    def __init__(self, extender: Extender, names: tuple[str, ...], variable: str, near: Tally, far: Tally) -> None:
        self._extender, self._random, self._statements = extender, extender._random, extender._statements
        self._names, self._variable, self._near, self._far = names, variable, near, far
        self._unused = [name for name in self._statements.new if name not in names]
        self._mentions = 0

    def statement(self) -> Tree | None:
        """None if the names have run out."""
        rules = self._extender._continuing if self._variable else self._extender._closed[self._statements.sort]
        try:
            return self._tree(rules, 0)
        except IndexError:
            return None

    def _tree(self, rules: list[Rule], depth: int) -> Tree:
        statements = self._statements
        rule = self._rule(rules, depth)
        if rule in statements.introducing:
            return Tree(statements.new[self._unused.pop(0)])
        if rule in statements.mentioning:
            self._mentions += 1
            return Tree(statements.old[self._variable if self._mentions == 1 else self._random.choice(self._names)])
        choices = [
            self._extender._all[sort] if self._variable else self._extender._closed[sort] for sort in rule.fields
        ]
        return Tree(rule, tuple(self._tree(each, depth + 1) for each in choices))

    def _rule(self, rules: list[Rule], depth: int) -> Rule:
        random, nesting = self._random.random, self._extender._nesting
        deeper = _DEEPER ** max(depth - _SHALLOW, 0)
        floor = _FLOOR if depth else _FLOOR_AT_ROOT
        while True:
            rule = rules[int(random() * len(rules))]
            if rule.kind == "atom":
                return rule
            good, tried = self._far.get(rule, (0, 0))
            prior = (good + 1) / (tried + 1)
            good, tried = self._near.get(rule, (0, 0))
            if random() < max((good + prior) / (tried + 1), floor) * (deeper if rule in nesting else 1):
                return rule


def _tension(state: State, variable: str, narrowed: list[Sight]) -> Tension:
    if any(sight.path != variable for sight in narrowed):
        return Tension.PART
    objects = {sight.identity for sight in state.of(variable)} - {0}
    views = [sight for sight in state.sights if sight.identity in objects and sight.believed is not None]
    if len({(view.identity, view.believed) for view in views}) == len(objects):
        return Tension.VARIABLE if narrowed else Tension.NONE
    parts = defaultdict(set)
    for view in views:
        for sight in state.of(view.variable):
            if view.path in sight.path and view.path != sight.path:
                parts[view.identity, sight.path.replace(view.path, "", 1)].add(sight.believed)
    return Tension.PART if any(len(types) > 1 for types in parts.values()) else Tension.VARIABLE


def _changes(before: State, after: list[Sight]) -> bool:
    values = {sight[:2] for sight in before.sights}
    return any(sight.variable in before.program.names and sight[:2] not in values for sight in after)


def _belief(state: State, variable: str) -> Hashable:
    """The revealed types leave out how the variable was declared, so its statement's features stand for that."""
    origin = next(each for each in state.program.statements if variable in each.introduces)
    return origin.features, tuple(sight.believed for sight in state.of(variable))


def _has_nodes(sort: Sort) -> bool:
    return any(rule.fields for rule in sort.rules)


def _derivable(sorts: list[Sort], without: frozenset[Rule]) -> set[Rule]:
    """The rules that are the root of some tree which has none of those."""
    found: set[Rule] = set()
    while True:
        inhabited = {sort for sort in sorts if not found.isdisjoint(sort.rules)}
        more = {rule for sort in sorts for rule in sort.rules if inhabited.issuperset(rule.fields)} - without
        if more == found:
            return found
        found = more
