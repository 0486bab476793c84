"""A look beyond the depth that can be finished, at programs with short lists and shallow expressions.

In a language of declarations, most of a witness's depth is spent on the way from the program to a class to a method.
With one member in each list and little nesting, the whole of that way fits in a small circuit. Finding nothing there
proves nothing that is reported.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tcverify.errors import Refusal
from tcverify.interpreter.signals import Restart
from tcverify.interpreter.unrolling import unroll
from tcverify.logic.prover import GaveUp
from tcverify.model.outcomes import Ending
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, size_of, sorts_inside
from tcverify.search.events import Event, Found, Scouting
from tcverify.search.question import Job
from tcverify.search.symbolic.level import Knowledge, Level
from tcverify.search.symbolic.polish import polish

#: The longest list, and how deep a nonterminal may be inside itself.
_WIDTH, _NESTING = 1, 2
#: What it may spend: seconds of this process's time, and conflicts on one query. With less fuel it unrolls less.
_SECONDS, _CONFLICTS, _FUEL = 4.0, 4_000, 8


def is_worth_scouting(job: Job) -> bool:
    """Only with no bound, and if the way to some list of nodes leads through another."""
    syntax = job.question.syntax
    if not job.bounds.endless or syntax.sketch or syntax.has_conditions:
        return False
    lists = [sort for sort in syntax.sorts if sort.items and any(rule.fields for rule in sort.items[1].rules)]
    return any(other is not sort and other in sorts_inside(sort) for sort in lists for other in lists)


def scout(search: Knowledge, goals: list[int]) -> Iterator[Event]:
    """A witness that it finds is recorded in `search`."""
    deadline = time.process_time() + _SECONDS
    yield Scouting(True)
    # What is refused here may lie in no bound that is finished; if it does, it is refused there too.
    with suppress(GaveUp, Refusal):
        while time.process_time() < deadline:
            with suppress(Restart):
                yield from _look(search, goals, deadline)
                break
    yield Scouting(False)


def _look(search: Knowledge, goals: list[int], deadline: float) -> Iterator[Event]:
    job = search.job
    narrow, originals = _narrowed(job.question.syntax)
    if Space(narrow).least_size(narrow.start) == UNBOUNDED:
        return

    def restored(tree: Tree) -> Tree:
        return Tree(originals.get(tree.rule, tree.rule), tuple(map(restored, tree.children)))

    bounds = replace(job.bounds, fuel=min(job.bounds.fuel, _FUEL))
    knowledge = Knowledge(replace(job, question=replace(job.question, syntax=narrow), bounds=bounds))
    knowledge.assumptions = search.assumptions
    level = Level(knowledge, None, None)
    for _ in unroll(level, level.prover, list):
        yield search.progress("")
        if time.process_time() > deadline:
            break
    for goal in goals:
        labels, size = job.question.goals[goal] - {Ending.UNDECIDED, job.question.overflow}, None
        while (bit := level.witness(labels, size, _CONFLICTS)) is not None:
            tree, label = restored(level.trees[bit]), level.label_of(bit)
            level.confirm(level.trees[bit], label)
            tree, label = polish(job, tree, labels) or (tree, label)
            search.found[goal], search.reached[goal], size = size_of(tree), 0, size_of(tree) - 1
            yield Found(goal, tree, label)


def _narrowed(syntax: Syntax) -> tuple[Syntax, dict[Rule, Rule]]:
    """The narrow grammar, and the rule that each of its own is a copy of."""
    below = {sort: sorts_inside(sort) for sort in syntax.sorts}
    sorts: dict[tuple[Sort, int], Sort] = {}
    originals: dict[Rule, Rule] = {}

    def copy(sort: Sort, nesting: int) -> Sort:
        if not below[sort]:
            return sort
        if (sort, nesting) not in sorts:
            new = sorts[sort, nesting] = Sort(sort.name, origin=sort)
            is_a_choice = sum(rule.kind == "node" for rule in sort.rules) > 1
            for rule in sort.rules:
                if (sort.items and len(rule.fields) > _WIDTH) or (rule.kind == "node" and not nesting):
                    continue
                left = nesting - (rule.kind == "node" and is_a_choice)
                fields = tuple(copy(field, left if sort in below[field] else _NESTING) for field in rule.fields)
                new.rules.append(replace(rule, fields=fields))
                originals[new.rules[-1]] = rule
        return sorts[sort, nesting]

    return Syntax(copy(syntax.start, _NESTING), _WIDTH, {}, {}), originals
