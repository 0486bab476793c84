"""De Bruijn indices into lists, Python closures as values, and one-item lists as cells."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum

from tcverify import IllTyped, Language, Stuck


class Base(Enum):
    INT = "int"
    STR = "str"


@dataclass(frozen=True)
class Fn:
    param: Type
    result: Type


@dataclass(frozen=True)
class Box:
    content: Type


Type = Base | Fn | Box


@dataclass(frozen=True)
class Lit:
    value: int


@dataclass(frozen=True)
class Quote: ...


@dataclass(frozen=True)
class Plus:
    left: Term
    right: Term


@dataclass(frozen=True)
class Index:
    index: int


@dataclass(frozen=True)
class Abs:
    param: Type
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class Let:
    bound: Term
    body: Term


@dataclass(frozen=True)
class New:
    content: Term


@dataclass(frozen=True)
class Swap:
    """Put a value in a box, and give what was there."""

    box: Term
    content: Term


Term = Lit | Quote | Plus | Index | Abs | App | Let | New | Swap


class Checker:
    def check(self, term):
        self.context = []
        return self.type_of(term)

    def under(self, type_, body):
        self.context.append(type_)
        result = self.type_of(body)
        self.context.pop()
        return result

    def fits(self, content, box):
        return content == box.content

    def type_of(self, term):
        match term:
            case Lit():
                return Base.INT
            case Quote():
                return Base.STR
            case Plus(left, right):
                type_ = self.type_of(left)
                if type_ in (Base.INT, Base.STR) and self.type_of(right) is type_:
                    return type_
            case Index(index) if 0 <= index < len(self.context):
                return self.context[len(self.context) - 1 - index]
            case Abs(param, body):
                return Fn(param, self.under(param, body))
            case App(function, argument):
                match self.type_of(function):
                    case Fn(param, result) if param == self.type_of(argument):
                        return result
            case Let(bound, body):
                return self.under(self.type_of(bound), body)
            case New(content):
                return Box(self.type_of(content))
            case Swap(box, content):
                type_ = self.type_of(box)
                if isinstance(type_, Box) and self.fits(self.type_of(content), type_):
                    return type_.content
        raise IllTyped(f"cannot type {term}")


class AnyBase(Checker):
    def fits(self, content, box):
        return content == box.content or (isinstance(content, Base) and isinstance(box.content, Base))


def evaluate(term, env=None):
    match term:
        case Lit(value):
            return value
        case Quote():
            return "a"
        case Plus(left, right):
            return evaluate(left, env) + evaluate(right, env)
        case Index(index):
            for _ in range(index):
                env = env[1]
            return env[0]
        case Abs(_, body):
            return lambda value: evaluate(body, (value, env))
        case App(function, argument):
            return evaluate(function, env)(evaluate(argument, env))
        case Let(bound, body):
            return evaluate(body, (evaluate(bound, env), env))
        case New(content):
            return [evaluate(content, env)]
        case Swap(box, content):
            cell, new = evaluate(box, env), evaluate(content, env)
            if not isinstance(cell, list):
                raise Stuck("not a box")
            old, cell[0] = cell[0], new
            return old


language = Language(Term, Checker().check, evaluate)
buggy = replace(language, typecheck=AnyBase().check)
