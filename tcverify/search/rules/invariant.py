"""The invariant that an analysis arrived at, as tables of types and their values in the language's own terms."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from tcverify.search.rules import anatomy
from tcverify.search.rules.analysis import Analysis
from tcverify.search.rules.facts import Fact
from tcverify.search.rules.premises import Judgement
from tcverify.search.rules.terms import imported
from tcverify.search.rules.wording import Words
from tcverify.search.rules.world import Side

_MOST_FACTS = 2_000


class Relation(NamedTuple):
    #: The checker's function and the evaluator's, and the constructors that they visit.
    functions: tuple[str, str]
    terms: list[str]
    #: If there are any, the rows are about these variables, and not about the terms.
    names: list[str]
    #: The values of each type.
    rows: dict[str, list[str]]


def relations_of(analysis: Analysis) -> list[Relation]:
    judge, machine = analysis.judge, analysis.machine
    facts, found = machine.values.facts, []
    errors = [f"raises {fact.value.skeleton[1].cls.__name__}" for fact in facts.at(judge.thrown_address(None))]
    for checker, evaluator, _ in judge.situations:
        if evaluator is not None:
            functions = _name(analysis, checker), _name(analysis, evaluator)
            rows = _rows(analysis, facts.all_under(judge.value_tag(checker, evaluator), _MOST_FACTS), errors)
            terms = [rule.name for rule in machine.syntax.constructors if rule in checker.sort.rules]
            if (relation := Relation(functions, terms, [], rows)) not in found:
                found.append(relation)
    styles = machine.links.styles_of(Side.EVALUATOR)
    if found and (names := sorted({str(key) for style in styles for key in style.possible if type(key) is str})):
        rows = _rows(analysis, facts.all_under(machine.values.variable_tag, _MOST_FACTS), [])
        rows["unbound"] = ["anything" if any(style.has_extras for style in styles) else "unbound"]
        found.append(found[0]._replace(names=names, rows=rows))
    return found


def _name(analysis: Analysis, judgement: Judgement) -> str:
    if code := analysis.machine.world.users.get(judgement.function):  # type: ignore[call-overload]
        return str(code.co_name)
    callee = anatomy.atom_of(judgement.skeleton[0][1])
    return str(getattr(callee, "__name__", callee))


def _rows(analysis: Analysis, facts: Iterable[Fact], errors: list[str]) -> dict[str, list[str]]:
    values: dict[str, set[str]] = {}
    integers: dict[str, list[tuple[float, float]]] = {}
    for fact in facts:
        words, skeleton = Words(analysis.machine, is_general=True), fact.value.skeleton
        *given, result = map(words.type, imported(analysis.machine.world, fact.patterns[0][1:]))
        type_ = f"{result} (given {', '.join(given)})" if given else result
        held = values.setdefault(type_, set(errors))
        if skeleton[0] == "integer":
            integers.setdefault(type_, []).append(skeleton[1:])
        else:
            held.add(words.value(skeleton))
    for type_, intervals in integers.items():
        values[type_].update(_integers(intervals))
    return {type_: sorted(values[type_]) for type_ in sorted(values)}


def _integers(intervals: list[tuple[float, float]]) -> list[str]:
    """Each interval is one number, or has no upper end."""
    exact = {low for low, high in intervals if low == high}
    least = min((low for low, high in intervals if low != high), default=math.inf)
    while least - 1 in exact:
        least -= 1
    if least == -math.inf:
        return ["any int"]
    return [*(str(each) for each in exact if each < least), *([f"n where n >= {least}"] if least < math.inf else [])]
