"""Mutually recursive `infer` and `check`, tuples of any length, `letrec` by a cyclic closure, and `has_type`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Int: ...


@dataclass(frozen=True)
class Arrow:
    param: Type
    result: Type


@dataclass(frozen=True)
class Product:
    items: tuple[Type, ...]


Type = Int | Arrow | Product


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Div:
    left: Term
    right: Term


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Lam:
    param: str
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class LetRec:
    name: str
    type: Type
    param: str
    body: Term
    rest: Term


@dataclass(frozen=True)
class Ann:
    term: Term
    type: Type


@dataclass(frozen=True)
class Tuple:
    items: list[Term]


@dataclass(frozen=True)
class Nth:
    term: Term
    index: int


Term = Num | Div | Var | Lam | App | LetRec | Ann | Tuple | Nth


class Checker:
    def infer(self, term, ctx):
        match term:
            case Num():
                return Int()
            case Div(left, right):
                self.check(left, Int(), ctx)
                self.check(right, Int(), ctx)
                return Int()
            case Var(name):
                try:
                    return ctx[name]
                except KeyError:
                    raise IllTyped(f"unbound: {name}") from None
            case App(function, argument):
                type_ = self.infer(function, ctx)
                if not isinstance(type_, Arrow):
                    raise IllTyped(f"not a function: {type_}")
                self.check(argument, type_.param, ctx)
                return type_.result
            case LetRec(name, Arrow() as type_, param, body, rest):
                inner = ctx | {name: type_}
                self.check(body, type_.result, inner | {param: type_.param})
                return self.infer(rest, inner)
            case Ann(inner, type_):
                self.check(inner, type_, ctx)
                return type_
            case Tuple(items):
                return Product(tuple(self.infer(item, ctx) for item in items))
            case Nth(inner, index):
                type_ = self.infer(inner, ctx)
                if isinstance(type_, Product) and index < len(type_.items):
                    return type_.items[index]
        raise IllTyped("cannot infer a type")

    def check(self, term, expected, ctx):
        match term, expected:
            case Lam(param, body), Arrow(domain, result):
                self.check(body, result, ctx | {param: domain})
            case Tuple(items), Product(types) if self.as_long(items, types):
                for item, type_ in zip(items, types, strict=False):
                    self.check(item, type_, ctx)
            case _:
                if (found := self.infer(term, ctx)) != expected:
                    raise IllTyped(f"expected {expected}, found {found}")

    def as_long(self, items, types):
        return len(items) == len(types)


class ShortTuples(Checker):
    def as_long(self, items, types):
        return len(items) <= len(types)


@dataclass
class Closure:
    param: str
    body: Term
    env: dict


def evaluate(term, env):
    match term:
        case Num(value):
            return value
        case Div(left, right):
            return evaluate(left, env) // evaluate(right, env)
        case Var(name):
            return env[name]
        case Lam(param, body):
            return Closure(param, body, env)
        case App(function, argument):
            closure = evaluate(function, env)
            if not isinstance(closure, Closure):
                raise Stuck(f"{closure} is not a function")
            inner = dict(closure.env)
            inner[closure.param] = evaluate(argument, env)
            return evaluate(closure.body, inner)
        case LetRec(name, _, param, body, rest):
            inner = env.copy()
            inner[name] = Closure(param, body, inner)
            return evaluate(rest, inner)
        case Ann(inner, _):
            return evaluate(inner, env)
        case Tuple(items):
            return [evaluate(item, env) for item in items]
        case Nth(inner, index):
            return evaluate(inner, env)[index]


def has_type(value, type_):
    match type_:
        case Int():
            return isinstance(value, int)
        case Arrow():
            return isinstance(value, Closure)
        case Product(items):
            return isinstance(value, list) and len(value) == len(items) and all(map(has_type, value, items))


language = Language(
    Term,
    lambda term: Checker().infer(term, {}),
    lambda term: evaluate(term, {}),
    allowed=(ZeroDivisionError,),
    has_type=has_type,
)
buggy = replace(language, typecheck=lambda term: ShortTuples().infer(term, {}))
