"""The reference for the checkers beside it. No annotation says what its checker returns."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify import IllTyped, Language


class Type: ...


@dataclass(frozen=True)
class Int(Type): ...


@dataclass(frozen=True)
class Arrow(Type):
    param: Type
    result: Type


class Term: ...


@dataclass(frozen=True)
class Num(Term):
    value: int


@dataclass(frozen=True)
class Var(Term):
    name: str


@dataclass(frozen=True)
class Fun(Term):
    name: str
    type: Type
    body: Term


@dataclass(frozen=True)
class Call(Term):
    function: Term
    arguments: list[Term]


def secret_rules(term, context):
    match term:
        case Num():
            return Int()
        case Var(name):
            if name not in context:
                raise IllTyped("unbound")
            return context[name]
        case Fun(name, type_, body):
            return Arrow(type_, secret_rules(body, {**context, name: type_}))
        case Call(function, arguments):
            result = secret_rules(function, context)
            for argument in arguments:
                given = secret_rules(argument, context)
                if not isinstance(result, Arrow) or result.param != given:
                    raise IllTyped("mismatch")
                result = result.result
            return result


language = Language(grammar=Term, typecheck=lambda term: secret_rules(term, {}), error_kind=str, width=2)
