"""A fragment of DOT, the core of Scala: bounded type members, paths, intersections and null.

An object has one type member, T. The type x.T lies between the bounds that the type of x gives it. That is safe
when x is an object, whose T shows that some type fits between them; null shows nothing (Amin and Tate).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Top:
    def __str__(self) -> str:
        return "Any"


@dataclass(frozen=True)
class Bot:
    def __str__(self) -> str:
        return "Nothing"


@dataclass(frozen=True)
class Int:
    def __str__(self) -> str:
        return "Int"


@dataclass(frozen=True)
class String:
    def __str__(self) -> str:
        return "String"


@dataclass(frozen=True)
class NullType:
    def __str__(self) -> str:
        return "Null"


@dataclass(frozen=True)
class Member:
    lower: Type
    upper: Type

    def __str__(self) -> str:
        return f"{{ type T >: {self.lower} <: {self.upper} }}"


@dataclass(frozen=True)
class Select:
    path: Name

    def __str__(self) -> str:
        return f"{self.path}.T"


@dataclass(frozen=True)
class And:
    left: Type
    right: Type

    def __str__(self) -> str:
        return f"{self.left} & {self.right}"


Type = Top | Bot | Int | String | NullType | Member | Select | And


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Text: ...


@dataclass(frozen=True)
class Null: ...


@dataclass(frozen=True)
class New:
    member: Type


@dataclass(frozen=True)
class Length:
    string: Term


@dataclass(frozen=True)
class As:
    term: Term
    type: Type


@dataclass(frozen=True)
class Let:
    name: Name
    type: Type
    value: Term
    body: Term


Term = Var | Zero | Text | Null | New | Length | As | Let
Context = dict[str, Type]


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, {})

    def type_of(self, term: Term, context: Context) -> Type:
        match term:
            case Var(name):
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case Zero():
                return Int()
            case Text():
                return String()
            case Null():
                return NullType()
            case New(member):
                self.check_type(member, context)
                return Member(member, member)
            case Length(string):
                self.expect(self.type_of(string, context), String(), context)
                return Int()
            case As(value, type_):
                self.check_type(type_, context)
                self.expect(self.type_of(value, context), type_, context)
                return type_
            case Let(name, type_, value, body):
                if name in context:  # shadowing would change the meaning of the types that mention it
                    raise IllTyped(f"{name} is already defined")
                self.check_type(type_, context)
                self.expect(self.type_of(value, context), type_, context)
                result = self.type_of(body, {**context, name: type_})
                if mentions(result, name):
                    raise IllTyped(f"{name} escapes its scope in the type {result}")
                return result

    def check_type(self, type_: Type, context: Context) -> None:
        """As in Scala, each member's own bounds must be in order."""
        match type_:
            case Member(lower, upper):
                self.check_type(lower, context)
                self.check_type(upper, context)
                if not self.is_subtype(lower, upper, context):
                    raise IllTyped(f"the lower bound {lower} does not conform to the upper bound {upper}")
            case And(left, right):
                self.check_type(left, context)
                self.check_type(right, context)
            case Select(path):
                if path not in context or not has_member(context[path], context):
                    raise IllTyped(f"{path} has no type member T")

    def expect(self, found: Type, expected: Type, context: Context) -> None:
        if not self.is_subtype(found, expected, context):
            raise IllTyped(f"expected {expected}, found {found}")

    def is_subtype(self, sub: Type, sup: Type, context: Context) -> bool:
        if sub == sup or sub == Bot() or sup == Top():  # Refl, Bot, Top
            return True
        match sub, sup:
            case _, And(left, right):  # <:-And
                return self.is_subtype(sub, left, context) and self.is_subtype(sub, right, context)
            case _, Select(path) if any(  # <:-Sel
                self.is_subtype(sub, member.lower, context) for member in members(context[path], context)
            ):
                return True
            case Select(path), _:  # Sel-<:
                return any(self.is_subtype(member.upper, sup, context) for member in members(context[path], context))
            case And(left, right), _:  # And-<:
                return self.is_subtype(left, sup, context) or self.is_subtype(right, sup, context)
            case Member(lower, upper), Member(wider_lower, wider_upper):  # Typ-<:-Typ
                return self.is_subtype(wider_lower, lower, context) and self.is_subtype(upper, wider_upper, context)
        return sub == NullType() and self.is_nullable(sup)

    def is_nullable(self, type_: Type) -> bool:
        """Null inhabits no type with a member."""
        return isinstance(type_, String)


class NullPaths(Checker):
    def is_nullable(self, type_: Type) -> bool:
        """As in Scala, null inhabits every reference type."""
        return isinstance(type_, String | Member)


def members(type_: Type, context: Context) -> tuple[Member, ...]:
    """Every declaration of T that a value of this type has."""
    match type_:
        case Member():
            return (type_,)
        case And(left, right):
            return members(left, context) + members(right, context)
        case Select(path):
            return tuple(each for member in members(context[path], context) for each in members(member.upper, context))
    return ()


def has_member(type_: Type, context: Context) -> bool:
    return len(members(type_, context)) > 0


def mentions(type_: Type, name: Name) -> bool:
    match type_:
        case Member(left, right) | And(left, right):
            return mentions(left, name) or mentions(right, name)
    return type_ == Select(name)


class NullPointerException(Exception):
    """The length of null, which the types never promised to prevent."""


@dataclass(frozen=True)
class Object:
    """Types are erased, so nothing is left of its member."""

    def __str__(self) -> str:
        return "an object"


Value = int | str | Object | None


def run(program: Term) -> Value:
    return evaluate(program, {})


def evaluate(term: Term, environment: dict[str, Value]) -> Value:
    match term:
        case Var(name):
            if name not in environment:
                raise Stuck(f"{name} is unbound")
            return environment[name]
        case Zero():
            return 0
        case Text():
            return "a"
        case Null():
            return None
        case New():
            return Object()
        case Length(string):
            text = evaluate(string, environment)
            if text is None:
                raise NullPointerException("length of null")
            if not isinstance(text, str):
                raise Stuck(f"ClassCastException: {text} is not a String")
            return len(text)
        case As(value, _):
            return evaluate(value, environment)
        case Let(name, _, value, body):
            return evaluate(body, {**environment, name: evaluate(value, environment)})


def show(term: Term, separator: str = "\n") -> str:
    if isinstance(term, Let):
        definition = f"val {term.name}: {show_type(term.type)} = {show_term(term.value)}"
        return f"{definition}{separator}{show(term.body, separator)}"
    return show_term(term)


def show_term(term: Term) -> str:
    match term:
        case Var(name):
            return name
        case Zero():
            return "0"
        case Text():
            return '"a"'
        case Null():
            return "null"
        case New(member):
            return f"new {{ type T = {show_type(member)} }}"
        case Length(string):
            return f"{show_term(string)}.length"
        case As(value, type_):
            return f"({show_term(value)}: {show_type(type_)})"
        case Let():
            return f"{{ {show(term, '; ')} }}"


def show_type(type_: Type) -> str:
    """Unlike `str`, it keeps the grouping of intersections."""
    match type_:
        case And(left, And() as right):
            return f"{show_type(left)} & ({show_type(right)})"
        case And(left, right):
            return f"{show_type(left)} & {show_type(right)}"
        case Member(lower, upper):
            return f"{{ type T >: {show_type(lower)} <: {show_type(upper)} }}"
    return str(type_)


NOTATION = r"""
    ?start: block
    ?block: "val" NAME ":" type "=" term ";"? block -> let
          | term
    ?term: NAME -> var
         | "0" -> zero
         | "\"a\"" -> text
         | "null" -> null
         | "new" "{" "type" "T" "=" type "}" -> new
         | term "." "length" -> length
         | "(" term ":" type ")" -> as
         | "(" term ")"
         | "{" block "}"
    ?type: type "&" simple -> and
         | simple
    ?simple: "Any" -> top
           | "Nothing" -> bot
           | "Int" -> int
           | "String" -> string
           | "Null" -> nulltype
           | "{" "type" "T" ">:" type "<:" type "}" -> member
           | NAME "." "T" -> select
           | "(" type ")"
"""
parse = lark_parser(NOTATION, Term, Type)

language = Language(
    grammar=Term,
    typecheck=Checker().check,
    evaluate=run,
    allowed=(NullPointerException,),
    depth=4,
    size=13,
    show=show,
    parse=parse,
    about="the core of Scala: bounded type members, paths, intersections and null",
)

null_paths = replace(language, typecheck=NullPaths().check, about="the bounds of x.T are trusted though x may be null")
