"""Small languages with the fields that real syntax trees have. Each `language` is sound, and each `broken` is not.

The evaluators of the sound ones get stuck on any tree that the grammar should not have made.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, NamedTuple

from tcverify import Binds, Grammar, IllTyped, Index, Items, Language, Stuck


class Pair(NamedTuple):
    language: Language
    broken: Language
    #: The size of the least program that `broken` lets go wrong.
    least: int


def pair(grammar, check, evaluate, least, **keywords):
    language = Language(grammar, partial(check, sound=True), evaluate, **keywords)
    return Pair(language, replace(language, typecheck=partial(check, sound=False)), least)


def expect(condition):
    if not condition:
        raise IllTyped


def require(condition):
    if not condition:
        raise Stuck("no rule applies")


# Records: a dict of terms, a source position, and a float.


@dataclass(frozen=True)
class Num:
    value: float
    line: Literal[0] = 0


@dataclass(frozen=True)
class Record:
    fields: dict[str, Term]
    line: Literal[0] = 0


@dataclass(frozen=True)
class Get:
    record: Term
    label: str
    line: Literal[0] = 0


Term = Num | Record | Get


def type_of_record(term, sound):
    match term:
        case Num():
            return "num"
        case Record(fields):
            return {label: type_of_record(field, sound) for label, field in fields.items()}
        case Get(record, label):
            type_ = type_of_record(record, sound)
            expect(isinstance(type_, dict))
            if not sound and len(type_) == 2:
                return type_["x"]
            expect(label in type_)
            return type_[label]


def run_record(term):
    match term:
        case Num(value):
            return value
        case Record(fields):
            return {label: run_record(field) for label, field in fields.items()}
        case Get(record, label):
            value = run_record(record)
            require(isinstance(value, dict) and label in value)
            return value[label]


def has_record_type(value, type_):
    return isinstance(value, dict) == isinstance(type_, dict)


records = pair(Term, type_of_record, run_record, 4, has_type=has_record_type)


# Effects: sets of literals, and a frozenset of nodes.


@dataclass(frozen=True)
class Raise:
    errors: Annotated[set[Literal["io", "zero"]], Items(min=1)]


@dataclass(frozen=True)
class Io:
    pass


@dataclass(frozen=True)
class Zero:
    pass


@dataclass(frozen=True)
class Catch:
    body: Action
    handled: frozenset[Io | Zero]


Action = Raise | Catch


def escaping(action):
    if isinstance(action, Raise):
        return action.errors
    handled = {name for name, error in (("io", Io()), ("zero", Zero())) if error in action.handled}
    return escaping(action.body) - handled


def check_action(action, sound):
    expect(isinstance(action, Catch))
    expect(not escaping(action) if sound else len(action.handled) >= 1)


def run_action(action):
    require(not escaping(action))


effects = pair(Action, check_action, run_action, 3)


# Plain classes in a table: distinct parameters, pairs, an optional field, constants, and an included nonterminal.


class Name:
    def __init__(self, name, line):
        self.name, self.line = name, line


class Zeroed:
    def __init__(self, line):
        self.line = line


class Let:
    def __init__(self, bindings, body, line):
        self.bindings, self.body, self.line = bindings, body, line


class Return:
    def __init__(self, value, line):
        self.value, self.line = value, line


TABLE = Grammar(
    "statement",
    statement=[(Return, "expression?", 0), ("expression",)],
    expression=[
        (Name, "name", 0),
        (Zeroed, 0),
        (Let, [("name", "expression"), Items(min=1, distinct_by=0)], "statement", 0),
    ],
    name=["a", "b"],
)


def check_scopes(node, sound, known=()):
    if isinstance(node, Name):
        expect(node.name in known)
    elif isinstance(node, Return):
        if node.value is not None:
            check_scopes(node.value, sound, known)
    elif isinstance(node, Let):
        inner = known
        for name, bound in node.bindings:
            check_scopes(bound, sound, known if sound else inner)
            inner = (*inner, name)
        check_scopes(node.body, sound, inner)


def run_scopes(node, known=()):
    if isinstance(node, Name):
        require(node.name in known)
    elif isinstance(node, Return):
        if node.value is not None:
            run_scopes(node.value, known)
    elif isinstance(node, Let):
        names = tuple([name for name, _ in node.bindings])
        require(len(set(names)) == len(names) > 0)
        for _, bound in node.bindings:
            run_scopes(bound, known)
        run_scopes(node.body, known + names)


table = pair(TABLE, check_scopes, run_scopes, 4)


# De Bruijn indices, in one context for terms and types. Neither function expects an index out of scope.


@dataclass(frozen=True)
class Var:
    index: Annotated[int, Index("term", shared=True)]


@dataclass(frozen=True)
class Unit:
    pass


@dataclass(frozen=True)
class Bind:
    bound: Nameless
    body: Annotated[Nameless, Binds("term")]


@dataclass(frozen=True)
class Generic:
    body: Annotated[Nameless, Binds("type")]


Nameless = Var | Unit | Bind | Generic


def type_of_nameless(term, sound, context=()):
    match term:
        case Var(index):
            return context[index if sound else 0]
        case Unit():
            return "unit"
        case Bind(bound, body):
            return type_of_nameless(body, sound, (type_of_nameless(bound, sound, context), *context))
        case Generic(body):
            return ("all", type_of_nameless(body, sound, (None, *context)))


def run_nameless(term, environment=()):
    match term:
        case Var(index):
            require(environment[index] is not None)
            return environment[index]
        case Unit():
            return "unit"
        case Bind(bound, body):
            return run_nameless(body, (run_nameless(bound, environment), *environment))
        case Generic(body):
            return ("all", run_nameless(body, (None, *environment)))


nameless = pair(Nameless, type_of_nameless, run_nameless, 4, has_type=lambda value, type_: value == type_)


# A recursive alias with no classes at all.

Json = dict[Literal["k"], "Json"] | list["Json"] | None


def check_json(value, sound):
    """No dict may hold a dict."""
    if isinstance(value, dict):
        for each in value.values():
            expect(not isinstance(each, dict))
            check_json(each, sound)
    elif isinstance(value, list):
        for each in value if sound else value[:1]:
            check_json(each, sound)


def run_json(value):
    if isinstance(value, dict):
        for each in value.values():
            require(not isinstance(each, dict))
            run_json(each)
    elif isinstance(value, list):
        for each in value:
            run_json(each)


json = pair(Json, check_json, run_json, 3, width=2)

PAIRS = {"records": records, "effects": effects, "table": table, "nameless": nameless, "json": json}
