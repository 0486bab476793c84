"""Which of a checker's rules are wrong, from nothing but the programs that it gets right and wrong.

A slip in one rule fails programs of many, so the aim is the fewest rules that account for every failure. As only
answers are used, it is the same for a checker in any language.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from tcverify.conformance.cases import Case
from tcverify.model.outcomes import Fault


def rules_of(case: Case) -> frozenset[str]:
    return frozenset((case.rule, *case.uses))


def attribute(cases: Sequence[Case], faults: Mapping[str, Fault | None], leaves: frozenset[str]) -> dict[str, Case]:
    """Each wrong rule, with the smallest failure that shows it. `cases` are in order of size.

    `faults` has the outcome of each program that was run. `leaves` are the rules that have no subterms.
    """
    failed = [case for case in cases if faults.get(case.program)]
    passed = [case for case in cases if case.program in faults and not faults[case.program]]
    if not failed:
        return {}
    wrong: dict[str, Case] = {}
    unexplained = failed
    # A leaf that fails alone accounts for any program that has it. But a variable alone is unbound, and one that fails
    # so accounts only for failures of the same kind.
    for leaf in failed:
        if not leaf.uses and leaf.rule in leaves:
            wrong.setdefault(leaf.rule, leaf)
            unexplained = [
                case
                for case in unexplained
                if not (leaf.rule in rules_of(case) and (leaf.accepted or faults[case.program] == faults[leaf.program]))
            ]
    literals = {case.rule for case in passed if case.accepted and not case.uses and case.rule in leaves}
    wrong = _cover(unexplained, passed, leaves, literals) | wrong
    for rule in _never_right(cases, faults):
        wrong.setdefault(rule, next((case for case in failed if rule in rules_of(case)), failed[0]))
    return wrong


def _cover(failed: list[Case], passed: list[Case], leaves: frozenset[str], literals: set[str]) -> dict[str, Case]:
    """A greedy cover of the failures, by Ochiai's measure. Literals that are right alone are no suspects."""
    passes = Counter(rule for case in passed for rule in rules_of(case))
    suspects = [(case, rules_of(case) - literals or rules_of(case)) for case in failed]
    chosen: list[str] = []
    while left := [rules for _, rules in suspects if rules.isdisjoint(chosen)]:
        failures = Counter(rule for rules in left for rule in rules)
        ranked = sorted(failures, key=lambda rule: (-failures[rule] / math.sqrt(failures[rule] + passes[rule]), rule))
        # One slip is likelier than several. And if variables fail under only one kind of binder, that is what is wrong.
        group = [rules for rules in left if ranked[0] in rules or ranked[0] not in leaves]
        shared = {rule for rule in frozenset.intersection(*group) - leaves if passes[rule] < len(passed)}
        chosen.append(next((rule for rule in ranked if rule in shared), ranked[0]))
    for rule in list(chosen):  # an early choice may turn out to be needless
        others = set(chosen) - {rule}
        if all(rules & others for _, rules in suspects):
            chosen.remove(rule)
    return {rule: next(case for case, rules in suspects if rules & set(chosen) == {rule}) for rule in chosen}


def _never_right(cases: Sequence[Case], faults: Mapping[str, Fault | None]) -> list[str]:
    """A rule earns nothing unless it is seen to accept and, if it should, to reject, whichever rule is to blame.

    Otherwise a checker that rejects everything would lose only its literals.
    """
    needed = {rule for case in cases if case.accepted for rule in rules_of(case)}
    ran = [case for case in cases if case.accepted and case.program in faults]
    shown = {rule for case in ran if faults[case.program] in (None, Fault.DIFFERENT_TYPE) for rule in rules_of(case)}
    rejections = [(case.rule, faults.get(case.program)) for case in cases if not case.accepted]
    lax = {rule for rule, fault in rejections if fault == Fault.ACCEPTS_TOO_MUCH}
    strict = {rule for rule, fault in rejections if fault != Fault.ACCEPTS_TOO_MUCH}
    return sorted((needed - shown) | (lax - strict))
