"""System F with de Bruijn indices, where a type taken from the context is not shifted past later binders.

A type is "int", "str", an index, ("->", a, b) or ("all", a). The context is a list that is pushed and popped.
"""

from dataclasses import dataclass, replace

from tcverify import Grammar, IllTyped, Language


@dataclass
class Zero: ...


@dataclass
class Var:
    """The innermost variable."""


@dataclass
class Abs:
    annotation: object
    body: object


@dataclass
class App:
    function: object
    argument: object


@dataclass
class TypeAbs:
    body: object


@dataclass
class TypeApp:
    function: object
    argument: object


def map_indices(type_, change, depth=0):
    match type_:
        case ("->", param, result):
            return "->", map_indices(param, change, depth), map_indices(result, change, depth)
        case ("all", body):
            return "all", map_indices(body, change, depth + 1)
        case int():
            return change(type_, depth)
    return type_


def shift(type_, by):
    return map_indices(type_, lambda index, depth: index + by if index >= depth else index)


def instantiate(body, argument):
    def change(index, depth):
        return shift(argument, depth) if index == depth else index - 1 if index > depth else index

    return map_indices(body, change)


class Checker:
    def check(self, term):
        self.context = []
        self.binders = 0
        return self.type_of(term)

    def type_of(self, term):
        match term:
            case Zero():
                return "int"
            case Var() if self.context:
                type_, binders = self.context[-1]
                return self.look_up(type_, self.binders - binders)
            case Abs(annotation, body):
                self.context.append((self.scoped(annotation), self.binders))
                result = self.type_of(body)
                self.context.pop()
                return "->", annotation, result
            case TypeAbs(body):
                self.binders += 1
                result = self.type_of(body)
                self.binders -= 1
                return "all", result
            case App(function, argument):
                match self.type_of(function):
                    case ("->", param, result) if param == self.type_of(argument):
                        return result
            case TypeApp(function, argument):
                match self.type_of(function):
                    case ("all", body):
                        return instantiate(body, self.scoped(argument))
        raise IllTyped("no rule applies")

    def scoped(self, type_):
        if isinstance(type_, int) and type_ >= self.binders:
            raise IllTyped("unbound type variable")
        return type_

    def look_up(self, type_, binders_since):
        return shift(type_, binders_since)


class Unshifted(Checker):
    def look_up(self, type_, binders_since):
        return type_


def evaluate(term, innermost=None):
    match term:
        case Zero():
            return 0
        case Var():
            return innermost
        case Abs(_, body):
            return lambda value: evaluate(body, value)
        case App(function, argument):
            return evaluate(function, innermost)(evaluate(argument, innermost))
        case TypeAbs(body):
            return evaluate(body, innermost)
        case TypeApp(function, _):
            return evaluate(function, innermost)


grammar = Grammar(
    "term",
    term=[(Zero,), (Var,), (Abs, "index", "term"), (App, "term", "term"), (TypeAbs, "term"), (TypeApp, "term", "type")],
    index=[0],
    type=["int", "str"],
)
language = Language(grammar, Checker().check, evaluate, has_type=lambda value, type_: type_ != "str", size=8)
buggy = replace(language, typecheck=Unshifted().check)
