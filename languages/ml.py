"""Core ML: Hindley-Milner inference by unification, with let-polymorphism and references.

Generalising the type of `ref (fun x -> x)` lets one cell be written at one type and read at another. The repair
is Wright's value restriction: `let` generalises only what is already a value, and so allocates nothing.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser, up_to_renaming

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Fun:
    param: Name
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class Let:
    name: Name
    bound: Term
    body: Term


@dataclass(frozen=True)
class Unit: ...


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Succ:
    """The successor function, which is a value like any other."""


@dataclass(frozen=True)
class Ref:
    content: Term


@dataclass(frozen=True)
class Deref:
    cell: Term


@dataclass(frozen=True)
class Assign:
    cell: Term
    content: Term


@dataclass(frozen=True)
class Seq:
    first: Term
    second: Term


Term = Var | Fun | App | Let | Unit | Zero | Succ | Ref | Deref | Assign | Seq


@dataclass(eq=False)
class TypeVariable:
    """An unknown type, until unification links it to another."""

    link: Type | None = None

    def __str__(self) -> str:
        return show_type(self, [])


@dataclass(frozen=True)
class TypeOperator:
    name: Literal["unit", "nat", "ref", "->"]
    arguments: tuple[Type, ...] = ()

    def __str__(self) -> str:
        return show_type(self, [])


Type = TypeVariable | TypeOperator

UNIT = TypeOperator("unit")
NAT = TypeOperator("nat")


def ref(content: Type) -> Type:
    return TypeOperator("ref", (content,))


def arrow(param: Type, result: Type) -> Type:
    return TypeOperator("->", (param, result))


@dataclass(frozen=True)
class Scheme:
    """A type that is polymorphic in some of its variables."""

    quantified: tuple[TypeVariable, ...]
    body: Type

    def __str__(self) -> str:
        return "".join(f"∀{variable_name(i)}. " for i in range(len(self.quantified))) + show_type(
            self.body, list(self.quantified)
        )


Context = dict[str, Scheme]


def resolve(type_: Type) -> Type:
    while isinstance(type_, TypeVariable) and type_.link is not None:
        type_ = type_.link
    return type_


def free_variables(type_: Type) -> list[TypeVariable]:
    type_ = resolve(type_)
    if isinstance(type_, TypeVariable):
        return [type_]
    return [variable for argument in type_.arguments for variable in free_variables(argument)]


def unify(left: Type, right: Type) -> None:
    left, right = resolve(left), resolve(right)
    if left is right:
        return
    if isinstance(left, TypeVariable):
        if left in free_variables(right):
            raise IllTyped("a type would have to contain itself")
        left.link = right
    elif isinstance(right, TypeVariable):
        unify(right, left)
    elif left.name != right.name:
        raise IllTyped(f"cannot unify {left.name} with {right.name}")
    else:
        for one, other in zip(left.arguments, right.arguments, strict=True):
            unify(one, other)


def substitute(type_: Type, replacements: dict[TypeVariable, Type]) -> Type:
    type_ = resolve(type_)
    if isinstance(type_, TypeVariable):
        return replacements.get(type_, type_)
    return TypeOperator(type_.name, tuple(substitute(argument, replacements) for argument in type_.arguments))


def instantiate(scheme: Scheme) -> Type:
    return substitute(scheme.body, {variable: TypeVariable() for variable in scheme.quantified})


class Checker:
    def check(self, program: Term) -> Type:
        return substitute(self.infer(program, {}), {})

    def infer(self, term: Term, context: Context) -> Type:
        match term:
            case Var(name):  # Var
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return instantiate(context[name])
            case Fun(param, body):  # Abs
                unknown = TypeVariable()
                return arrow(unknown, self.infer(body, {**context, param: Scheme((), unknown)}))
            case App(function, argument):  # App
                result = TypeVariable()
                unify(self.infer(function, context), arrow(self.infer(argument, context), result))
                return result
            case Let(name, bound, body):  # Let
                type_ = self.infer(bound, context)
                scheme = self.generalise(type_, context) if self.may_generalise(bound) else Scheme((), type_)
                return self.infer(body, {**context, name: scheme})
            case Unit():
                return UNIT
            case Zero():
                return NAT
            case Succ():
                return arrow(NAT, NAT)
            case Ref(content):
                return ref(self.infer(content, context))
            case Deref(cell):
                result = TypeVariable()
                unify(self.infer(cell, context), ref(result))
                return result
            case Assign(cell, content):
                unify(self.infer(cell, context), ref(self.infer(content, context)))
                return UNIT
            case Seq(first, second):
                unify(self.infer(first, context), UNIT)
                return self.infer(second, context)

    def may_generalise(self, bound: Term) -> bool:
        """The value restriction."""
        return isinstance(bound, Var | Fun | Unit | Zero | Succ)

    def generalise(self, type_: Type, context: Context) -> Scheme:
        """Quantify the variables that the context does not mention."""
        fixed = [v for scheme in context.values() for v in free_variables(scheme.body) if v not in scheme.quantified]
        return Scheme(tuple(v for v in dict.fromkeys(free_variables(type_)) if v not in fixed), type_)


class GeneralisesTooMuch(Checker):
    def generalise(self, type_: Type, context: Context) -> Scheme:
        """Quantify every variable."""
        return Scheme(tuple(dict.fromkeys(free_variables(type_))), type_)


class NoValueRestriction(Checker):
    def may_generalise(self, bound: Term) -> bool:
        """Milner's rule, which is right for a language without effects."""
        return True


@dataclass(frozen=True)
class Closure:
    param: Name
    body: Term
    environment: Environment

    def __str__(self) -> str:
        return show(Fun(self.param, self.body))


@dataclass(eq=False)
class Cell:
    content: Value


Value = tuple[()] | int | Succ | Closure | Cell
Environment = dict[str, Value]


def run(program: Term) -> Value:
    return evaluate(program, {})


def evaluate(term: Term, environment: Environment) -> Value:
    match term:
        case Var(name):
            return environment[name]
        case Fun(param, body):
            return Closure(param, body, environment)
        case App(function, argument):
            value = evaluate(argument, environment)  # the argument first, as in OCaml
            callee = evaluate(function, environment)
            if isinstance(callee, Closure):
                return evaluate(callee.body, {**callee.environment, callee.param: value})
            if not isinstance(callee, Succ):
                raise Stuck("call of something that is not a function")
            if not isinstance(value, int):
                raise Stuck("succ of something that is not a number")
            return value + 1
        case Let(name, bound, body):
            return evaluate(body, {**environment, name: evaluate(bound, environment)})
        case Unit():
            return ()
        case Zero():
            return 0
        case Succ():
            return term
        case Ref(content):
            return Cell(evaluate(content, environment))
        case Deref(cell):
            return as_cell(evaluate(cell, environment)).content
        case Assign(cell, content):
            value = evaluate(content, environment)
            as_cell(evaluate(cell, environment)).content = value
            return ()
        case Seq(first, second):
            evaluate(first, environment)
            return evaluate(second, environment)


def as_cell(value: Value) -> Cell:
    if not isinstance(value, Cell):
        raise Stuck("use of something that is not a reference")
    return value


def show(term: Term) -> str:
    match term:
        case Fun(param, body):
            return f"fun {param} -> {show(body)}"
        case Let(name, bound, body):
            return f"let {name} = {show(bound)} in {show(body)}"
        case Seq(first, second):
            return f"{show_operand(first) if isinstance(first, Fun | Let | Seq) else show(first)}; {show(second)}"
        case Assign(cell, content):
            return f"{show_operand(cell)} := {show_operand(content)}"
        case App(function, argument):
            return f"{show(function) if isinstance(function, App) else show_operand(function)} {show_operand(argument)}"
        case Succ():
            return "succ"
        case Ref(content):
            return f"ref {show_operand(content)}"
        case Deref(cell):
            return f"!({show(cell)})" if isinstance(cell, Deref) else f"!{show_operand(cell)}"
        case Var(name):
            return name
        case Unit():
            return "()"
        case Zero():
            return "0"


def show_operand(term: Term) -> str:
    return show(term) if isinstance(term, Var | Unit | Zero | Succ | Deref) else f"({show(term)})"


def variable_name(number: int) -> str:
    return f"'{chr(ord('a') + number % 26)}{number // 26 or ''}"


def show_type(type_: Type, named: list[TypeVariable]) -> str:
    """`named` holds the variables met so far, which are lettered in that order."""
    type_ = resolve(type_)
    if isinstance(type_, TypeVariable):
        if type_ not in named:
            named.append(type_)
        return variable_name(named.index(type_))
    parts = [show_type(argument, named) for argument in type_.arguments]
    return f"({parts[0]} -> {parts[1]})" if type_.name == "->" else " ".join([*parts, type_.name])


NOTATION = """
    ?start: term
    ?term: "fun" NAME "->" term -> fun
         | "let" NAME "=" term "in" term -> let
         | store ";" term -> seq
         | store
    ?store: call ":=" store -> assign
          | call
    ?call: call atom -> app
         | "ref" atom -> ref
         | atom
    ?atom: NAME -> var
         | "(" ")" -> unit
         | "0" -> zero
         | "succ" -> succ
         | "!" atom -> deref
         | "(" term ")"
"""
parse = lark_parser(NOTATION, Term)

language = Language(
    grammar=Term,
    typecheck=Checker().check,
    evaluate=run,
    same_type=up_to_renaming(TypeVariable),
    show=show,
    parse=parse,
    about="Hindley-Milner inference with let-polymorphism and references",
)

generalises_too_much = replace(
    language, typecheck=GeneralisesTooMuch().check, about="let generalises variables that are free in the context"
)
no_value_restriction = replace(
    language, typecheck=NoValueRestriction().check, about="let generalises an expression that allocates a reference"
)
