"""The modes of a judgement: which of a call's arguments and results are types, terms and state.

Nothing is annotated, so each is told by how the values are used in this one trace, and by their names.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tcverify.cpython import names_in, nested_code
from tcverify.explain.describer import Describer
from tcverify.explain.inspecting import TYPE_FIELD, attributes
from tcverify.explain.invocations import CONTAINERS, Call
from tcverify.explain.unifiers import SUBSTITUTION, Unifier

_EXPECTED = re.compile(r"expect|want|against|goal", re.I)
_TYPE_PARAMETER = re.compile(r"t|ty|typ|type_?|tau|τ|target", re.I)
_ENCLOSING = re.compile(r"^ret|return|result|self|this|cl(as)?s|owner|receiver|current", re.I)
#: A number that changes is a supply of names, fuel or a program counter, unless it is called one of these.
_MEASURE = re.compile(r"depth|height|stack|^sp$", re.I)
_NOT_INPUTS = re.compile(r"(^|\.)(name|indent)$|fuel|supply|fresh|counter")
_MOST_STATES, _MOST_INPUTS, _LONGEST_INPUT = 3, 2, 60


def types_are_terms(top: Call, describer: Describer) -> bool:
    """Whether the checker answers with terms, as one for dependent types does."""
    answers = [top.value] if top.returned else [call.value for call in top.walk() if call.value is not None]
    return bool(answers) and all(map(describer.is_term, answers))


def split_results(top: Call, describer: Describer, unifier: Unifier, typing: bool) -> None:
    """Tell each call's type or value from the elaborated term and the state that it returns beside it."""
    calls = [call for call in list(top.walk())[1:] if call.returned and not call.loop]
    passed: dict[int, str] = {}
    for call in top.walk():
        passed |= {id(value): name for name, value in call.arguments.items() if _can_be_threaded(value, describer)}
    shapes: dict[object, list[Call]] = defaultdict(list)
    for group in _by(calls, lambda call: call.name):
        if len(found := {_shape(call.value, describer) for call in group}) == 1 and None not in found:
            shapes[found.pop()] += group
        elif typing and (name := _updated(group, passed)):
            for call in group:
                call.result, call.passed_on = None, [(name, call.value)]
    for group in shapes.values():
        is_general = len({describer.rule_of(call.subject) for call in group}) >= 3 and 2 * len(group) > len(calls)
        _split(group, top, passed, describer, unifier, typing, is_general)
    if typing:
        _read_annotations(calls, describer)


def _by(calls: Iterable[Call], key: Callable[[Call], object]) -> Iterable[list[Call]]:
    groups = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return groups.values()


def _updated(calls: Sequence[Call], passed: dict[int, str]) -> str | None:
    """The parameter whose next value a function returns, as one that checks a statement may return the context."""
    first, cls = calls[0], type(calls[0].value)
    if any(type(call.value) is not cls for call in calls):
        return None
    name = next((passed[id(call.value)] for call in calls if id(call.value) in passed), None)
    if name and (issubclass(cls, CONTAINERS) or name == first.scope):
        return name
    sets = [name for name, value in first.arguments.items() if type(value) is cls and cls in (set, frozenset)]
    return sets[0] if len(sets) == 1 and not _EXPECTED.search(sets[0]) else None


def _can_be_threaded(value: object, describer: Describer) -> bool:
    is_object = type(value).__module__ != "builtins" and not describer.rule_of(value)
    return isinstance(value, CONTAINERS) or is_object


def _shape(value: object, describer: Describer) -> object:
    """What the results of one form of judgement have in common, if this one can be several things."""
    if describer.rule_of(value):
        return None
    if type(value) is tuple:
        return len(value) if 2 <= len(value) <= 4 else None
    return type(value) if any(map(TYPE_FIELD.fullmatch, attributes(value))) else None


def _split(
    calls: list[Call],
    top: Call,
    passed: dict[int, str],
    describer: Describer,
    unifier: Unifier,
    typing: bool,
    is_general: bool,
) -> None:
    """Give a role to each position of results that have one shape. A type may be a tuple too, so it takes evidence."""
    rows: list[Any] = [
        call.value if type(call.value) is tuple else [*attributes(call.value).values()] for call in calls
    ]
    columns = dict(enumerate(zip(*rows, strict=False)))
    fields = dict(enumerate(attributes(calls[0].value)))

    def where(test: Callable[[object], bool]) -> list[int]:
        return [position for position, column in columns.items() if any(map(test, column))]

    names = {i: next((passed[id(part)] for part in column if id(part) in passed), "") for i, column in columns.items()}
    scopes = {call.scope for call in calls}
    state = [
        i for i in columns if all(isinstance(part, CONTAINERS) for part in columns[i]) or names[i] in scopes - {""}
    ]
    terms = where(describer.is_term) if typing else []
    if typing and not terms and (typed := where(lambda part: describer.is_type(part) or type(part) is str)):
        terms = [i for i in columns if i not in typed + state and _is_a_tree_of_tuples(columns[i])]
    final = [i for i in where(lambda part: part is top.value and part is not None) if i not in terms or len(terms) > 1]
    named = [i for i, name in fields.items() if TYPE_FIELD.fullmatch(name)]
    if not (is_general or terms or final or any(names[i] for i in state)):
        return
    others = [i for i in columns if i not in state and i not in terms]
    guesses = [named, where(describer.is_type), final, others] if typing else [others]
    main = next((guess[0] for guess in guesses if len(guess) == 1), None)
    if main is None and others:
        return
    types = [row[main] for row in rows] if main is not None else []
    for position, column in columns.items():
        if position == main:
            continue
        is_opaque = all(type(part).__module__ != "builtins" and attributes(part) for part in column[:1])
        is_substitution = SUBSTITUTION.search(names[position] or fields.get(position, "")) or any(
            unifier.solves(part, types) for part in column
        )
        for call, part in zip(calls, column, strict=True):
            if typing and is_substitution and position not in terms and names[position] != call.scope:
                unifier.learn(part)
            elif position in terms or (typing and is_opaque and position not in state):
                call.elaborated = part
            elif type(part) is not int:
                call.passed_on.append((names[position] or fields.get(position, ""), part))
    for call, row in zip(calls, rows, strict=True):
        call.result = None if main is None else row[main]


def _is_a_tree_of_tuples(parts: Sequence[Any]) -> bool:
    """Whether they are tagged tuples built from one another, as the terms of a core language may be."""
    if not all(type(part) is tuple and part and type(part[0]) is str for part in parts):
        return False
    made = set(map(id, parts))
    return any(id(field) in made for part in parts for field in part)


def _read_annotations(calls: Sequence[Call], describer: Describer) -> None:
    """A checker may write each type on its node, or on the node of a typed tree that it returns."""

    def annotation(node: object, besides: Sequence[str] = ()) -> object:
        found = (part for name, part in attributes(node).items() if TYPE_FIELD.fullmatch(name) and name not in besides)
        return next(found, None)

    made = [call for call in calls if call.result is call.value and not isinstance(call.value, bool | None)]
    if len({type(call.value) for call in made}) > 1 and all(annotation(call.value) is not None for call in made):
        for call in made:
            call.result = annotation(call.value)
    for call in calls:
        if call.value is None and call.result is None and (rule := describer.rule_of(call.subject)):
            call.result = annotation(call.subject, rule.field_names)


def find_expected(top: Call, describer: Describer) -> None:
    """In a bidirectional checker, note the type that each call checks against.

    A helper such as `expect(term, Bool)` does not make a checker bidirectional: it has no rule of its own.
    """
    calls = list(top.walk())[1:]
    results = [call.result for call in calls if call.result is not None]
    classes = {type(result) for result in results if type(result).__module__ != "builtins"}
    is_dependent = types_are_terms(top, describer)
    elaborates = any(call.elaborated is not None for call in calls)

    def is_elaborated(result: object) -> bool:
        if describer.is_term(result):
            return elaborates or not is_dependent
        return elaborates and bool(attributes(result)) and not describer.is_type(result)

    def is_type(name: str, value: object) -> bool:
        if _EXPECTED.search(name) or _TYPE_PARAMETER.fullmatch(name):
            return True
        return describer.is_type(value) or (is_dependent if describer.is_term(value) else type(value) in classes)

    checks: dict[Call, str] = {}
    for group in _by(calls, lambda call: call.name):
        found = {}
        for call in group:
            given = {name: value for name, value in call.arguments.items() if not _is_among(value, None, call.subject)}
            names = [name for name in given if is_type(name, given[name]) and not _ENCLOSING.search(name)]
            if len(names := [name for name in names if name != call.scope]) == 1:
                found[call] = names[0]
        for call in found:
            if call.result is not None and is_elaborated(call.result):
                call.elaborated, call.result = call.result, None
        if all(
            _EXPECTED.search(name) or _is_among(call.result, None, True, call.arguments[name])
            for call, name in found.items()
        ):
            checks |= found
    synthesised = {id(call.subject) for call in calls if call not in checks}
    if any(_is_recursive(call) or (call.returned and id(call.subject) not in synthesised) for call in checks):
        for call, name in checks.items():
            call.against, call.expected = name, call.arguments[name]


def _is_among(value: object, *objects: object) -> bool:
    """By identity, since the user's `==` may do anything."""
    return any(value is each for each in objects)


def _is_recursive(call: Call) -> bool:
    codes = call.code, *nested_code(call.code)
    return any(call.name in (*names_in(code), *code.co_freevars) for code in codes)


class State(NamedTuple):
    """The variables that are worth showing in a trace."""

    #: Those that calls change, the busiest first.
    changing: list[str]
    #: The one to show even where it does not change, if any.
    main: str | None
    #: Those that only differ from one call to another, such as whether a loop encloses the node.
    inherited: list[str]


def find_state(root: Call, typing: bool, after: Callable[[Call], dict[str, str]]) -> State:
    """`after` gives the text of the variables at the end of a call, whether it changed them or returned them."""
    changes: Counter[str] = Counter()
    texts: dict[str, set[str]] = defaultdict(set)
    for call in root.walk():
        hidden = call.scope, call.against
        for name, text in call.before.items():
            if name not in hidden and not _NOT_INPUTS.search(name) and not (typing and SUBSTITUTION.search(name)):
                texts[name].add(text)
                changes[name] += after(call).get(name, text) != text

    def is_counter(name: str) -> bool:
        return all(text.lstrip("-").isdigit() for text in texts[name]) and not _MEASURE.search(name)

    def is_short(name: str) -> bool:
        return max(map(len, texts[name])) <= _LONGEST_INPUT

    changing = [name for name, count in changes.most_common() if count and not is_counter(name)][:_MOST_STATES]
    inherited = [
        name for name, seen in texts.items() if typing and len(seen) > 1 and not changes[name] and is_short(name)
    ]
    context_is_state = any(isinstance(each, set | frozenset) for call in root.walk() for each in call.environments)
    return State(
        changing, None if context_is_state else next(filter(is_short, changing), None), inherited[:_MOST_INPUTS]
    )
