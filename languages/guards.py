"""Rust's matches with guards, over mutable references to an Option<i32>.

A match does not copy what it inspects: each arm looks at the place again. The checker proves that the arms are
exhaustive, which holds only while the place keeps its value. There is no borrow checker, so references may alias.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Int:
    def __str__(self) -> str:
        return "i32"


@dataclass(frozen=True)
class Boolean:
    def __str__(self) -> str:
        return "bool"


@dataclass(frozen=True)
class Option:
    def __str__(self) -> str:
        return "Option<i32>"


@dataclass(frozen=True)
class Reference:
    def __str__(self) -> str:
        return "&mut Option<i32>"


Type = Int | Boolean | Option | Reference


@dataclass(frozen=True)
class Wildcard: ...


@dataclass(frozen=True)
class IsNone: ...


@dataclass(frozen=True)
class IsSome:
    name: Name


Pattern = Wildcard | IsNone | IsSome


@dataclass(frozen=True)
class Arm:
    pattern: Pattern
    guard: Expr | None
    body: Expr


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Bool:
    value: bool


@dataclass(frozen=True)
class Nothing: ...


@dataclass(frozen=True)
class Some:
    content: Expr


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Ref:
    content: Expr


@dataclass(frozen=True)
class Read:
    reference: Name


@dataclass(frozen=True)
class Write:
    """`*reference = value; rest`"""

    reference: Name
    value: Expr
    rest: Expr


@dataclass(frozen=True)
class Let:
    name: Name
    value: Expr
    rest: Expr


@dataclass(frozen=True)
class Match:
    reference: Name
    arms: tuple[Arm, ...]


Expr = Zero | Bool | Nothing | Some | Var | Ref | Read | Write | Let | Match
Context = dict[str, Type]


class Checker:
    def check(self, program: Expr) -> Type:
        return self.type_of(program, {}, may_write=True)

    def type_of(self, expr: Expr, context: Context, may_write: bool) -> Type:
        match expr:
            case Zero():
                return Int()
            case Bool():
                return Boolean()
            case Nothing():
                return Option()
            case Some(content):
                expect(self.type_of(content, context, may_write), Int())
                return Option()
            case Var(name):
                return variable_type(name, context)
            case Ref(content):
                expect(self.type_of(content, context, may_write), Option())
                return Reference()
            case Read(reference):
                expect(variable_type(reference, context), Reference())
                return Option()
            case Write(reference, value, rest):
                if not may_write:
                    raise IllTyped(f"cannot assign to *{reference} in a guard")
                expect(variable_type(reference, context), Reference())
                expect(self.type_of(value, context, may_write), Option())
                return self.type_of(rest, context, may_write)
            case Let(name, value, rest):
                return self.type_of(rest, {**context, name: self.type_of(value, context, may_write)}, may_write)
            case Match(reference, arms):
                expect(variable_type(reference, context), Reference())
                if not is_exhaustive(arms):
                    raise IllTyped("the arms without guards do not cover both None and Some")
                types = [self.type_of_arm(arm, context, may_write) for arm in arms]
                for other in types[1:]:
                    expect(other, types[0])
                return types[0]

    def type_of_arm(self, arm: Arm, context: Context, may_write: bool) -> Type:
        if isinstance(arm.pattern, IsSome):
            context = {**context, arm.pattern.name: Int()}
        if arm.guard is not None:
            expect(self.type_of_guard(arm.guard, context), Boolean())
        return self.type_of(arm.body, context, may_write)

    def type_of_guard(self, guard: Expr, context: Context) -> Type:
        return self.type_of(guard, context, may_write=False)


class WritingGuard(Checker):
    def type_of_guard(self, guard: Expr, context: Context) -> Type:
        """A guard is an expression like any other."""
        return self.type_of(guard, context, may_write=True)


def is_exhaustive(arms: tuple[Arm, ...]) -> bool:
    covers_none = any(arm.guard is None and isinstance(arm.pattern, Wildcard | IsNone) for arm in arms)
    covers_some = any(arm.guard is None and isinstance(arm.pattern, Wildcard | IsSome) for arm in arms)
    return covers_none and covers_some


def variable_type(name: Name, context: Context) -> Type:
    if name not in context:
        raise IllTyped(f"{name} is unbound")
    return context[name]


def expect(found: Type, expected: Type) -> None:
    if found != expected:
        raise IllTyped(f"expected {expected}, found {found}")


@dataclass(frozen=True)
class Present:
    content: Value

    def __str__(self) -> str:
        return f"Some({self.content})"


@dataclass(eq=False)
class Place:
    content: Value

    def __str__(self) -> str:
        return f"&mut {self.content}"


Value = int | bool | Present | Place | None
Environment = dict[str, Value]


def run(program: Expr) -> Value:
    return evaluate(program, {})


def evaluate(expr: Expr, environment: Environment) -> Value:
    match expr:
        case Zero():
            return 0
        case Bool(value):
            return value
        case Nothing():
            return None
        case Some(content):
            return Present(evaluate(content, environment))
        case Var(name):
            return look_up(name, environment)
        case Ref(content):
            return Place(evaluate(content, environment))
        case Read(reference):
            return place_of(reference, environment).content
        case Write(reference, source, rest):
            stored = evaluate(source, environment)
            place_of(reference, environment).content = stored
            return evaluate(rest, environment)
        case Let(name, source, rest):
            return evaluate(rest, {**environment, name: evaluate(source, environment)})
        case Match(reference, arms):
            place = place_of(reference, environment)
            for arm in arms:
                inner = bind(arm.pattern, place.content, environment)
                if inner is not None and (arm.guard is None or truth(evaluate(arm.guard, inner))):
                    return evaluate(arm.body, inner)
            raise Stuck("no arm fits, though the match is exhaustive")


def bind(pattern: Pattern, value: Value, environment: Environment) -> Environment | None:
    """The environment of an arm, or None if its pattern does not fit."""
    match pattern, value:
        case (Wildcard(), _) | (IsNone(), None):
            return environment
        case IsSome(name), Present(content):
            return {**environment, name: content}
    return None


def look_up(name: Name, environment: Environment) -> Value:
    if name not in environment:
        raise Stuck(f"{name} is unbound")
    return environment[name]


def place_of(reference: Name, environment: Environment) -> Place:
    place = look_up(reference, environment)
    if not isinstance(place, Place):
        raise Stuck(f"{reference} is not a reference")
    return place


def truth(value: Value) -> bool:
    if not isinstance(value, bool):
        raise Stuck("a guard is not a boolean")
    return value


def show(node: Expr | Arm, separator: str = "\n") -> str:
    """Statements are shown as the inside of a block."""
    match node:
        case Write(reference, value, rest):
            return f"*{reference} = {show_nested(value)};{separator}{show(rest, separator)}"
        case Let(name, value, rest):
            return f"let {name} = {show_nested(value)};{separator}{show(rest, separator)}"
    return show_nested(node)


def show_nested(node: Expr | Arm) -> str:
    match node:
        case Zero():
            return "0"
        case Bool(value):
            return str(value).lower()
        case Nothing():
            return "None"
        case Some(content):
            return f"Some({show_nested(content)})"
        case Var(name):
            return name
        case Ref(content):
            return f"&mut {show_nested(content)}"
        case Read(reference):
            return f"*{reference}"
        case Write() | Let():
            return f"{{ {show(node, ' ')} }}"
        case Match(reference, arms):
            lines = [f"    {line}" for arm in arms for line in show_nested(arm).splitlines()]
            return "\n".join([f"match *{reference} {{", *lines, "}"])
        case Arm(pattern, guard, body):
            head = f"Some({pattern.name})" if isinstance(pattern, IsSome) else "None" if pattern == IsNone() else "_"
            return f"{head}{'' if guard is None else ' if ' + show_nested(guard)} => {show_nested(body)},"


NOTATION = """
    ?start: block
    ?block: "*" NAME "=" expr ";" block -> write
          | "let" NAME "=" expr ";" block -> let
          | expr
    ?expr: "0" -> zero
         | "true" -> true
         | "false" -> false
         | "None" -> nothing
         | "Some" "(" expr ")" -> some
         | NAME -> var
         | "&" "mut" expr -> ref
         | "*" NAME -> read
         | "match" "*" NAME "{" arms "}" -> match
         | "{" block "}"
    arms: arm* -> tuple
    arm: pattern ["if" expr] "=>" expr ","?
    pattern: "_" -> wildcard
           | "None" -> isnone
           | "Some" "(" NAME ")" -> issome
"""
parse = lark_parser(NOTATION, Expr | Arm | Pattern, true=lambda: Bool(True), false=lambda: Bool(False))

language = Language(
    grammar=Expr,
    typecheck=Checker().check,
    evaluate=run,
    depth=5,
    limits={Arm: 3},
    show=show,
    parse=parse,
    about="Rust's matches: options, guards and mutable references",
)

writing_guard = replace(language, typecheck=WritingGuard().check, about="a guard may change the value being matched")
