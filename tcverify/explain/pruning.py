"""From all the calls that were recorded to those that are steps of a derivation.

Each function is assigned the parameter that it is about; questions on the side, such as free variables, are dropped;
and calls that merely hand their node on, such as `expect(term, Bool)` or a visitor's `accept`, are merged with the
call that does the work.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import pairwise
from types import CodeType
from typing import NamedTuple, TypeAlias

from tcverify.explain.describer import Describer
from tcverify.explain.invocations import Call
from tcverify.explain.modes import types_are_terms
from tcverify.explain.yielding import suspends

_SIDE_QUESTION = re.compile(r"subst|shift|free|^_*is_|lookup|find|fresh|rename|show|pretty|parse")
_NORMALISING = re.compile(r"whnf|normali|^nf$|reduce|^eval|equiv|convertible|quote")


class Rank(NamedTuple):
    """A function's claim to be the judgement, when several are called on one node."""

    has_name: bool
    #: How many nodes it was called on.
    nodes: int
    names_its_rule: bool
    #: Whether it ever returned anything.
    speaks: bool


#: By a function's name.
Ranks: TypeAlias = dict[str, Rank]


def choose_subjects(top: Call, describer: Describer, typing: bool) -> None:
    """A function is about the parameter that takes the most different terms, or else the deepest.

    A minor function that is given terms side by side, such as both branches of an if, is about none of them.
    """
    seen: dict[CodeType, dict[str, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    calls = [call for call in list(top.walk())[1:] if not call.loop]
    for call in calls:
        for name, node in call.nodes.items():
            if describer.is_term(node):
                seen[call.code][name][id(node)] = len(describer.path_of(node) or ())
    is_dependent = typing and types_are_terms(top, describer)
    reach = {code: max(map(len, terms.values())) for code, terms in seen.items()}
    for call in calls:
        terms = seen.get(call.code)
        is_minor = bool(terms) and sum(n >= reach[call.code] for n in reach.values()) > 1
        if terms and not (is_minor and _has_peers(call, describer) and not (is_dependent and "check" in call.name)):
            best = max(terms, key=lambda name: (_of_program(terms[name]), len(terms[name]), max(terms[name].values())))
            call.subject = call.nodes[best] if describer.is_term(call.nodes.get(best)) else None
    for call in top.walk():
        if call.loop:
            (call.subject,) = call.nodes.values()
    _number_runs(top, describer)
    _splice(top, lambda call: call.subject is None)


def _of_program(depths: dict[int, int]) -> bool:
    """Whether a parameter is ever given a part of the program, unlike a type that is a term."""
    return any(depths.values())


def _has_peers(call: Call, describer: Describer) -> bool:
    paths = [describer.path_of(node) for node in call.nodes.values() if describer.is_term(node)]
    return any(inner[: len(outer)] != outer for outer, inner in pairwise(sorted(p for p in paths if p is not None)))


def _splice(top: Call, is_unwanted: Callable[[Call], bool]) -> None:
    """Put the children of each unwanted call in its place."""
    for call in reversed(list(top.walk())):
        call.children = [
            kept for child in call.children for kept in (child.children if is_unwanted(child) else [child])
        ]


def _number_runs(top: Call, describer: Describer) -> None:
    """Keep the runs apart if the whole program is run several times, as it is to test noninterference."""
    entry = top.children[0] if len(top.children) == 1 else top
    runs = entry.children
    if len(runs) < 2 or any(call.code is entry.code for run in runs for call in run.walk()):
        return
    wholes = [
        next((each for each in run.arguments.values() if id(each) in describer.blocks), run.subject) for run in runs
    ]
    is_whole = wholes[0] is top.subject or id(wholes[0]) in describer.blocks
    if is_whole and all(
        whole is wholes[0] and run.code is runs[0].code for whole, run in zip(wholes, runs, strict=True)
    ):
        for number, run in enumerate(runs, 1):
            run.subject, run.run = wholes[0], number


def drop_checking(top: Call, checker: Collection[CodeType]) -> None:
    """Drop from a run the calls of the checker, which an evaluator makes if it must elaborate the program first."""
    entry = top.children[0] if len(top.children) == 1 and top.children[0].code not in checker else top
    running = [call for call in entry.children if not all(each.code in checker for each in call.walk())]
    if running and len(running) < len(entry.children):
        top.children = running


def drop_side_questions(top: Call, describer: Describer, typing: bool) -> None:
    """Drop calls that look something up or rewrite a term, unless they lead back to a function above them.

    A set or a truth value answers a side question only if another function judges the node.
    """
    judges: dict[int, set[str]] = defaultdict(set)
    for call in list(top.walk())[1:]:
        if not isinstance(call.value, set | frozenset | bool) and not call.loop:
            judges[id(call.subject)].add(call.name)
    is_dependent = types_are_terms(top, describer)
    on_program = {call.name for call in top.walk() if describer.path_of(call.subject) is not None}

    def is_aside(call: Call) -> bool:
        if _SIDE_QUESTION.search(call.name) or (typing and _NORMALISING.search(call.name)):
            return not _names_its_rule(call, describer)
        if typing and top.name in on_program and call.name not in on_program and not call.children:
            return True  # it is about something that the checker made, such as a field of a type
        is_judged = bool(judges[id(call.subject)] - {call.name})
        if isinstance(call.value, set | frozenset):
            return is_judged and not call.passed_on
        if suspends(call.code) and call.value is None and call.returned and not call.loop:  # it lists some parts
            return is_judged and call.subject is not top.subject
        if type(call.value) is bool:
            return typing and type(top.value) is not bool and (is_judged or call.scope not in call.arguments)
        return typing and describer.is_term(call.result) and not is_dependent

    def visit(call: Call, above: frozenset[str]) -> None:
        above |= {call.name}
        call.children = [
            child for child in call.children if not is_aside(child) or any(each.name in above for each in child.walk())
        ]
        for child in call.children:
            visit(child, above)

    for outermost in top.children:
        visit(outermost, frozenset())
    if len(top.children) > 1:
        top.children = [call for call in top.children if not is_aside(call)] or top.children


def _names_its_rule(call: Call, describer: Describer) -> bool:
    """As `visit_Free` does, for a language that has `free`."""
    rule = describer.rule_of(call.subject)
    return rule is not None and call.name.lower().endswith(f"_{rule.name.lower()}")


def drop_idle_turns(top: Call) -> None:
    """Keep the turns of a loop only where they do the work on a node: no call does, and no other loop does more."""

    def work(turn: Call) -> tuple[bool, bool, bool]:
        return bool(turn.raised), bool(turn.children), turn.returned and bool(turn.after) and turn.before != turn.after

    calls = list(top.walk())[1:]
    called = {id(call.subject) for call in calls if not call.loop}
    turns = [call for call in calls if call.loop and id(call.subject) not in called]
    busy = {turn.loop for turn in turns if any(work(turn))}
    best = {id(turn.subject): turn.loop for turn in sorted(turns, key=work) if turn.loop in busy}
    _splice(top, lambda call: call.loop is not None and best.get(id(call.subject)) is not call.loop)


def ranks_of(top: Call, describer: Describer) -> Ranks:
    calls: dict[str, list[Call]] = defaultdict(list)
    for call in list(top.walk())[1:]:
        calls[call.name].append(call)
    return {
        name: Rank(
            name != "<lambda>",
            len({id(call.subject) for call in group}),
            _names_its_rule(group[0], describer),
            any(call.value is not None for call in group),
        )
        for name, group in calls.items()
    }


def merged(call: Call, ranks: Ranks) -> list[Call]:
    """The call, or what it delegated to: of two functions called on one node, the more widely used one stays.

    A call that checks a node by synthesising its type gives way to that synthesis, which then shows both types.
    """

    def outranks(one: Call, other: Call) -> bool:
        return ranks[one.name] > ranks[other.name]

    children = [kept for child in call.children for kept in merged(child, ranks)]
    same = [child for child in children if child.subject is call.subject and not child.run]
    synthesis = next((child for child in same if not child.against), None) if call.against else None
    if synthesis:
        synthesis.expected = call.expected
        synthesis.elaborated = synthesis.elaborated if call.elaborated is None else call.elaborated
        return children
    handed_on = call.listed | set(map(id, call.nodes.values()))
    if not call.run and any(
        id(each.subject) in handed_on and outranks(each, call) and not each.run for each in children
    ):
        return children
    call.children = []
    for child in children:
        if child in same and (child.code is not call.code or not child.children):
            _absorb(call, child)
        elif child.children or not any(c.subject is child.subject and outranks(c, child) for c in children):
            call.children.append(child)
    return [call]


def _absorb(call: Call, inner: Call) -> None:
    if not call.scope:
        call.scope, call.environments = inner.scope, inner.environments
    call.before, call.after = inner.before | call.before, inner.after | call.after
    if call.result is None and inner.value is None:
        call.result, call.snapshots = inner.result, inner.snapshots | call.snapshots
    call.children += inner.children
