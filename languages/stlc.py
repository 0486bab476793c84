"""The simply typed lambda calculus with booleans and numbers, evaluated with closures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, assert_never

from tcverify import IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Bool:
    def __str__(self) -> str:
        return "Bool"


@dataclass(frozen=True)
class Nat:
    def __str__(self) -> str:
        return "Nat"


@dataclass(frozen=True)
class Arrow:
    param: Type
    result: Type

    def __str__(self) -> str:
        return f"({self.param} → {self.result})"


Type = Bool | Nat | Arrow


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Lam:
    param: Name
    annotation: Type
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class True_: ...


@dataclass(frozen=True)
class False_: ...


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Succ:
    arg: Term


Term = Var | Lam | App | True_ | False_ | If | Zero | Succ
Context = dict[str, Type]


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, {})

    def type_of(self, term: Term, context: Context) -> Type:
        match term:
            case Var(name):  # T-Var
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case Lam(param, annotation, body):  # T-Abs
                return Arrow(annotation, self.type_of(body, {**context, param: annotation}))
            case App(function, argument):  # T-App
                return self.type_of_call(self.type_of(function, context), self.type_of(argument, context))
            case True_() | False_():  # T-True, T-False
                return Bool()
            case If(condition, then, otherwise):  # T-If
                expect(self.type_of(condition, context), Bool())
                result = self.type_of(then, context)
                expect(self.type_of(otherwise, context), result)
                return result
            case Zero():  # T-Zero
                return Nat()
            case Succ(arg):  # T-Succ
                expect(self.type_of(arg, context), Nat())
                return Nat()

    def type_of_call(self, function: Type, argument: Type) -> Type:
        if not isinstance(function, Arrow):
            raise IllTyped(f"expected a function, found {function}")
        expect(argument, function.param)
        return function.result


def expect(found: Type, expected: Type) -> None:
    if found != expected:
        raise IllTyped(f"expected {expected}, found {found}")


class UncheckedArgument(Checker):
    def type_of_call(self, function: Type, argument: Type) -> Type:
        """The argument must have a type, but any will do."""
        if not isinstance(function, Arrow):
            raise IllTyped(f"expected a function, found {function}")
        return function.result


@dataclass(frozen=True)
class Closure:
    param: Name
    body: Term
    environment: Environment


Value = bool | int | Closure
Environment = dict[str, Value]


class Evaluator:
    def run(self, program: Term) -> Value:
        return self.evaluate(program, {})

    def evaluate(self, term: Term, environment: Environment) -> Value:
        match term:
            case Var(name):
                if name not in environment:
                    raise Stuck(f"{name} is unbound")
                return environment[name]
            case Lam(param, _, body):
                return Closure(param, body, environment)
            case App(function, argument):
                closure = self.evaluate(function, environment)
                value = self.evaluate(argument, environment)
                if not isinstance(closure, Closure):
                    raise Stuck("call of something that is not a function")
                return self.evaluate(closure.body, {**self.scope(closure, environment), closure.param: value})
            case True_():
                return True
            case False_():
                return False
            case If(condition, then, otherwise):
                test = self.evaluate(condition, environment)
                if not isinstance(test, bool):
                    raise Stuck("if on something that is not a boolean")
                return self.evaluate(then if test else otherwise, environment)
            case Zero():
                return 0
            case Succ(arg):
                number = self.evaluate(arg, environment)
                if isinstance(number, bool | Closure):
                    raise Stuck("succ of something that is not a number")
                return number + 1

    def scope(self, closure: Closure, caller: Environment) -> Environment:
        """A function's body sees the variables of the place where it was written."""
        return closure.environment


class DynamicScope(Evaluator):
    def scope(self, closure: Closure, caller: Environment) -> Environment:
        """A function's body sees the variables of the place where it is called."""
        return caller


def show(term: Term) -> str:
    match term:
        case Var(name):
            return name
        case Lam(param, annotation, body):
            return f"λ{param}:{annotation}. {show(body)}"
        case App(function, argument):
            return f"{show(function) if isinstance(function, App) else show_operand(function)} {show_operand(argument)}"
        case True_():
            return "true"
        case False_():
            return "false"
        case If(condition, then, otherwise):
            return f"if {show(condition)} then {show(then)} else {show(otherwise)}"
        case Zero():
            return "0"
        case Succ(arg):
            return f"succ {show_operand(arg)}"
    assert_never(term)


def show_operand(term: Term) -> str:
    return show(term) if isinstance(term, Var | True_ | False_ | Zero) else f"({show(term)})"


NOTATION = r"""
    ?start: term
    ?term: ("λ" | "\\") NAME ":" type "." term -> lam
         | "if" term "then" term "else" term -> if
         | call
    ?call: call atom -> app
         | "succ" atom -> succ
         | atom
    ?atom: NAME -> var
         | "true" -> true
         | "false" -> false
         | "0" -> zero
         | "(" term ")"
    ?type: simple ("→" | "->") type -> arrow
         | simple
    ?simple: "Bool" -> bool
           | "Nat" -> nat
           | "(" type ")"
"""
parse = lark_parser(NOTATION, Term, Type)

language = Language(
    grammar=Term,
    typecheck=Checker().check,
    evaluate=Evaluator().run,
    depth=5,
    limits={Type: 2},
    show=show,
    parse=parse,
    about="the simply typed lambda calculus with booleans, numbers and closures",
)

unchecked_argument = replace(
    language, typecheck=UncheckedArgument().check, about="a call ignores the type of its argument"
)
dynamic_scope = replace(language, evaluate=DynamicScope().run, about="closures forget their environment")
