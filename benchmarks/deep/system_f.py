"""System F with named variables, over tagged tuples.

Instantiation is capture-avoiding substitution, and types are compared up to the names of their bound variables.
The evaluator erases types: a type abstraction is a suspended computation, which a type application resumes.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tcverify import Grammar, IllTyped, Language, Stuck

Type = tuple[Any, ...]
Term = tuple[Any, ...]
Value = int | bool | tuple[Any, ...]


def nat() -> Type:
    return ("nat",)


def boolean() -> Type:
    return ("boolean",)


def tvar(name: str) -> Type:
    return ("tvar", name)


def arrow(param: Type, result: Type) -> Type:
    return ("arrow", param, result)


def forall(name: str, body: Type) -> Type:
    return ("forall", name, body)


def num(value: int) -> Term:
    return ("num", value)


def truth(value: bool) -> Term:
    return ("truth", value)


def succ(operand: Term) -> Term:
    return ("succ", operand)


def cond(test: Term, then: Term, otherwise: Term) -> Term:
    return ("cond", test, then, otherwise)


def var(name: str) -> Term:
    return ("var", name)


def lam(name: str, annotation: Type, body: Term) -> Term:
    return ("lam", name, annotation, body)


def app(function: Term, argument: Term) -> Term:
    return ("app", function, argument)


def tlam(name: str, body: Term) -> Term:
    return ("tlam", name, body)


def tapp(function: Term, argument: Type) -> Term:
    return ("tapp", function, argument)


grammar = Grammar(
    "term",
    term=[
        (num, "number"),
        (truth, "flag"),
        (succ, "term"),
        (cond, "term", "term", "term"),
        (var, "name"),
        (lam, "name", "type", "term"),
        (app, "term", "term"),
        (tlam, "type_name", "term"),
        (tapp, "term", "type"),
    ],
    type=[(nat,), (boolean,), (tvar, "type_name"), (arrow, "type", "type"), (forall, "type_name", "type")],
    number=[0, 1],
    flag=[False, True],
    name=["x", "y"],
    type_name=["a", "b"],
)


def free(type_: Type) -> set[str]:
    match type_:
        case ("tvar", name):
            return {name}
        case ("arrow", param, result):
            return free(param) | free(result)
        case ("forall", name, body):
            return free(body) - {name}
    return set()


def fresh(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "'"
    return name


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, set(), {})

    def type_of(self, term: Term, scope: set[str], env: dict[str, Type]) -> Type:
        """Δ; Γ ⊢ e : T, where Δ is the type variables in scope."""
        match term:
            case ("num", _):
                return nat()
            case ("truth", _):
                return boolean()
            case ("succ", operand):
                self.require(self.type_of(operand, scope, env), nat())
                return nat()
            case ("cond", test, then, otherwise):
                self.require(self.type_of(test, scope, env), boolean())
                result = self.type_of(then, scope, env)
                self.require(self.type_of(otherwise, scope, env), result)
                return result
            case ("var", name) if name in env:
                return env[name]
            case ("lam", name, annotation, body) if free(annotation) <= scope:
                return arrow(annotation, self.type_of(body, scope, {**env, name: annotation}))
            case ("app", function, argument):
                match self.type_of(function, scope, env):
                    case ("arrow", param, result):
                        self.require(self.type_of(argument, scope, env), param)
                        return result
            case ("tlam", name, body) if not any(name in free(each) for each in env.values()):
                return forall(name, self.type_of(body, scope | {name}, env))
            case ("tapp", function, argument) if free(argument) <= scope:
                match self.type_of(function, scope, env):
                    case ("forall", name, body):
                        return self.substitute(body, name, argument)
        raise IllTyped(f"no rule applies to this {term[0]}")

    def require(self, actual: Type, expected: Type) -> None:
        if not self.equal(actual, expected, []):
            raise IllTyped(f"expected {expected}, found {actual}")

    def equal(self, left: Type, right: Type, binders: list[tuple[str, str]]) -> bool:
        """Alpha-equivalence. `binders` pairs the quantifiers passed so far, innermost first."""
        match left, right:
            case ("tvar", a), ("tvar", b):
                return self.same_variable(a, b, binders)
            case ("arrow", s1, s2), ("arrow", t1, t2):
                return self.equal(s1, t1, binders) and self.equal(s2, t2, binders)
            case ("forall", a, s), ("forall", b, t):
                return self.equal(s, t, [(a, b), *binders])
        return left == right

    def same_variable(self, a: str, b: str, binders: list[tuple[str, str]]) -> bool:
        for left, right in binders:
            if left == a or right == b:
                return left == a and right == b
        return a == b

    def substitute(self, type_: Type, name: str, by: Type) -> Type:
        """[name ↦ by] type_"""
        match type_:
            case ("tvar", other) if other == name:
                return by
            case ("arrow", param, result):
                return arrow(self.substitute(param, name, by), self.substitute(result, name, by))
            case ("forall", bound, body) if not self.shadows(bound, name):
                bound, body = self.rename_apart(bound, body, name, by)
                return forall(bound, self.substitute(body, name, by))
        return type_

    def shadows(self, bound: str, name: str) -> bool:
        return bound == name

    def rename_apart(self, bound: str, body: Type, name: str, by: Type) -> tuple[str, Type]:
        """Rename a quantifier that would capture a variable of `by`."""
        if bound not in free(by):
            return bound, body
        renamed = fresh(bound, free(by) | free(body) | {name})
        return renamed, self.substitute(body, bound, tvar(renamed))


def evaluate(term: Term, env: dict[str, Value]) -> Value:
    match term:
        case ("num", value) | ("truth", value):
            return value
        case ("succ", operand):
            if type(number := evaluate(operand, env)) is int:
                return number + 1
        case ("cond", test, then, otherwise):
            if type(flag := evaluate(test, env)) is bool:
                return evaluate(then if flag else otherwise, env)
        case ("var", name):
            return env[name]
        case ("lam", name, _, body):
            return ("closure", name, body, env)
        case ("app", function, argument):
            match evaluate(function, env):
                case ("closure", name, body, saved):
                    return evaluate(body, {**saved, name: evaluate(argument, env)})
        case ("tlam", _, body):
            return ("suspension", body, env)
        case ("tapp", function, _):
            match evaluate(function, env):
                case ("suspension", body, saved):
                    return evaluate(body, saved)
    raise Stuck(f"{term[0]} of the wrong kind of value")


def run(program: Term) -> Value:
    return evaluate(program, {})


language = Language(grammar=grammar, typecheck=Checker().check, evaluate=run, about="System F")


class Capture(Checker):
    def rename_apart(self, bound: str, body: Type, name: str, by: Type) -> tuple[str, Type]:
        return bound, body


class NoShadowing(Checker):
    def shadows(self, bound: str, name: str) -> bool:
        return False


class OneWayRenaming(Checker):
    def same_variable(self, a: str, b: str, binders: list[tuple[str, str]]) -> bool:
        return dict(reversed(binders)).get(a, a) == b


capture = replace(language, typecheck=Capture().check, about="substitution never renames a quantifier")
no_shadowing = replace(
    language, typecheck=NoShadowing().check, about="substitution goes under a quantifier of the same name"
)
one_way_renaming = replace(
    language, typecheck=OneWayRenaming().check, about="alpha-equivalence maps names from left to right only"
)

CONSTANT = tlam("a", lam("x", tvar("a"), tlam("b", var("x"))))
AS_NUMBER = lam("y", forall("b", tvar("b")), succ(tapp(var("y"), nat())))
WITNESSES = {
    "capture": succ(tapp(app(tapp(tlam("b", tapp(CONSTANT, tvar("b"))), boolean()), truth(True)), nat())),
    "no_shadowing": app(tapp(tlam("b", AS_NUMBER), boolean()), tlam("b", truth(True))),
    "one_way_renaming": app(
        tapp(tlam("b", lam("x", tvar("b"), app(AS_NUMBER, tlam("a", var("x"))))), boolean()), truth(True)
    ),
}
