"""The checker answers None for a term that is ill typed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language


@dataclass(frozen=True)
class Nat:
    pass


@dataclass(frozen=True)
class Arrow:
    param: Type
    result: Type


Type = Nat | Arrow


@dataclass(frozen=True)
class Zero:
    pass


@dataclass(frozen=True)
class Succ:
    arg: Term


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Lam:
    name: str
    type: Type
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class Seq:
    first: Term
    second: Term


Term = Zero | Succ | Var | Lam | App | Seq


class Checker:
    def __call__(self, program):
        if (found := self.type_of(program, {})) is None:
            raise IllTyped("no type")
        return found

    def type_of(self, term, context):
        match term:
            case Zero():
                return Nat()
            case Succ(arg) if self.type_of(arg, context) == Nat():
                return Nat()
            case Var(name):
                return context.get(name)
            case Lam(name, type_, body):
                result = self.type_of(body, {**context, name: type_})
                return result and Arrow(type_, result)
            case App(function, argument):
                callee = self.type_of(function, context)
                if isinstance(callee, Arrow) and callee.param == self.type_of(argument, context):
                    return callee.result
            case Seq(first, second):
                return self.sequence(self.type_of(first, context), self.type_of(second, context))
        return None

    def sequence(self, first, second):
        return None if first is None else second


class Careless(Checker):
    def sequence(self, first, second):
        return second


def evaluate(term, env):
    match term:
        case Zero():
            return 0
        case Succ(arg):
            return evaluate(arg, env) + 1
        case Var(name):
            return env[name]
        case Lam(name, _, body):
            return lambda value: evaluate(body, {**env, name: value})
        case App(function, argument):
            return evaluate(function, env)(evaluate(argument, env))
        case Seq(first, second):
            evaluate(first, env)
            return evaluate(second, env)


language = Language(Term, Checker(), lambda term: evaluate(term, {}))
buggy = replace(language, typecheck=Careless())
