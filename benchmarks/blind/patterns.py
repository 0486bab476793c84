"""ML's pattern matching over booleans, pairs, options and lists, with or-patterns, aliases and guards.

Every match must be exhaustive, which is decided on a matrix of patterns as in Maranget's algorithm. A program goes
wrong if no case matches, or if a value of the wrong shape is tested.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Bool:
    pass


@dataclass(frozen=True)
class Product:
    first: Type
    second: Type


@dataclass(frozen=True)
class Option:
    item: Type


@dataclass(frozen=True)
class List:
    item: Type


Type = Bool | Product | Option | List


@dataclass(frozen=True)
class Wildcard:
    pass


@dataclass(frozen=True)
class Bind:
    name: str


@dataclass(frozen=True)
class Constructor:
    tag: Literal["true", "false", "pair", "none", "some", "nil", "cons"]
    args: tuple[Pattern, ...]


@dataclass(frozen=True)
class Or:
    left: Pattern
    right: Pattern


@dataclass(frozen=True)
class Alias:
    pattern: Pattern
    name: str


Pattern = Wildcard | Bind | Constructor | Or | Alias


@dataclass(frozen=True)
class Lit:
    value: bool


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Pair:
    first: Term
    second: Term


@dataclass(frozen=True)
class Nothing:
    item: Type


@dataclass(frozen=True)
class Some:
    value: Term


@dataclass(frozen=True)
class Nil:
    item: Type


@dataclass(frozen=True)
class Cons:
    head: Term
    tail: Term


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Case:
    pattern: Pattern
    guard: Term | None
    body: Term


@dataclass(frozen=True)
class Match:
    scrutinee: Term
    cases: tuple[Case, ...]


Term = Lit | Var | Pair | Nothing | Some | Nil | Cons | If | Match
Context = dict[str, Type]
Row = list[Pattern]
Value = tuple  # a tag, and then its arguments


def signature(type_: Type) -> dict[str, list[Type]]:
    """The constructors of a type, each with the types of its arguments."""
    match type_:
        case Product(first, second):
            return {"pair": [first, second]}
        case Option(item):
            return {"none": [], "some": [item]}
        case List(item):
            return {"nil": [], "cons": [item, type_]}
    return {"true": [], "false": []}


def alternatives(pattern: Pattern) -> list[Constructor | Wildcard]:
    match pattern:
        case Or(left, right):
            return alternatives(left) + alternatives(right)
        case Alias(inner, _):
            return alternatives(inner)
        case Bind():
            return [Wildcard()]
    return [pattern]


def same(left: Type, right: Type) -> Type:
    if left != right:
        raise IllTyped(f"{left} is not {right}")
    return left


def disjoint_union(left: Context, right: Context) -> Context:
    if left.keys() & right.keys():
        raise IllTyped("a pattern binds a variable twice")
    return left | right


class Checker:
    def check(self, program: Term) -> Type:
        return self.infer(program, {})

    def infer(self, term: Term, context: Context) -> Type:
        match term:
            case Lit():
                return Bool()
            case Var(name):
                if name not in context:
                    raise IllTyped(f"unbound variable {name}")
                return context[name]
            case Pair(first, second):
                return Product(self.infer(first, context), self.infer(second, context))
            case Nothing(item):
                return Option(item)
            case Some(value):
                return Option(self.infer(value, context))
            case Nil(item):
                return List(item)
            case Cons(head, tail):
                return same(List(self.infer(head, context)), self.infer(tail, context))
            case If(condition, then, otherwise):
                same(self.infer(condition, context), Bool())
                return same(self.infer(then, context), self.infer(otherwise, context))
            case Match(scrutinee, cases):
                type_ = self.infer(scrutinee, context)
                results = [self.infer_case(case, type_, context) for case in cases]
                if not self.exhaustive([[case.pattern] for case in cases if case.guard is None], [type_]):
                    raise IllTyped("the match is not exhaustive")
                for result in results[1:]:
                    same(results[0], result)
                return results[0]

    def infer_case(self, case: Case, type_: Type, context: Context) -> Type:
        context = context | self.bindings(case.pattern, type_)
        if case.guard is not None:
            same(self.infer(case.guard, context), Bool())
        return self.infer(case.body, context)

    def bindings(self, pattern: Pattern, type_: Type) -> Context:
        match pattern:
            case Wildcard():
                return {}
            case Bind(name):
                return {name: type_}
            case Alias(inner, name):
                return disjoint_union(self.bindings(inner, type_), {name: type_})
            case Or(left, right):
                return self.agree(self.bindings(left, type_), self.bindings(right, type_))
            case Constructor(tag, args):
                fields = signature(type_).get(tag)
                if fields is None or len(fields) != len(args):
                    raise IllTyped(f"the pattern does not fit {type_}")
                bound = {}
                for arg, field in zip(args, fields, strict=True):
                    bound = disjoint_union(bound, self.bindings(arg, field))
                return bound

    def agree(self, left: Context, right: Context) -> Context:
        if left != right:
            raise IllTyped("the sides of an or-pattern bind differently")
        return left

    def exhaustive(self, rows: list[Row], types: list[Type]) -> bool:
        if not rows or not types:
            return bool(rows)
        rows = [[head, *row[1:]] for row in rows for head in alternatives(row[0])]
        constructors = signature(types[0])
        if {row[0].tag for row in rows if isinstance(row[0], Constructor)} != constructors.keys():
            return self.exhaustive([row[1:] for row in rows if isinstance(row[0], Wildcard)], types[1:])
        return all(
            self.exhaustive(self.specialize(rows, tag, len(fields)), fields + types[1:])
            for tag, fields in constructors.items()
        )

    def specialize(self, rows: list[Row], tag: str, arity: int) -> list[Row]:
        kept = []
        for head, *rest in rows:
            if isinstance(head, Wildcard):
                kept.append(self.widen(rest, arity))
            elif head.tag == tag:
                kept.append([*head.args, *rest])
        return kept

    def widen(self, rest: Row, arity: int) -> Row:
        return [Wildcard()] * arity + rest


def matches(pattern: Pattern, value: Value) -> dict[str, Value] | None:
    match pattern:
        case Wildcard():
            return {}
        case Bind(name):
            return {name: value}
        case Alias(inner, name):
            bound = matches(inner, value)
            return None if bound is None else bound | {name: value}
        case Or(left, right):
            bound = matches(left, value)
            return matches(right, value) if bound is None else bound
        case Constructor(tag, args):
            if tag != value[0]:
                return None
            parts = [matches(arg, field) for arg, field in zip(args, value[1:], strict=True)]
            return None if None in parts else {name: bound for part in parts for name, bound in part.items()}


def holds(value: Value) -> bool:
    if value[0] not in ("true", "false"):
        raise Stuck(f"{value[0]} is not a boolean")
    return value[0] == "true"


def evaluate(term: Term, env: dict[str, Value]) -> Value:
    match term:
        case Lit(value):
            return ("true",) if value else ("false",)
        case Var(name):
            return env[name]
        case Pair(first, second):
            return "pair", evaluate(first, env), evaluate(second, env)
        case Nothing():
            return ("none",)
        case Some(value):
            return "some", evaluate(value, env)
        case Nil():
            return ("nil",)
        case Cons(head, tail):
            return "cons", evaluate(head, env), evaluate(tail, env)
        case If(condition, then, otherwise):
            return evaluate(then if holds(evaluate(condition, env)) else otherwise, env)
        case Match(scrutinee, cases):
            value = evaluate(scrutinee, env)
            for case in cases:
                bound = matches(case.pattern, value)
                if bound is not None and (case.guard is None or holds(evaluate(case.guard, env | bound))):
                    return evaluate(case.body, env | bound)
            raise Stuck("no case matches")


def run(program: Term) -> Value:
    return evaluate(program, {})


language = Language(grammar=Term, typecheck=Checker().check, evaluate=run, about="exhaustive pattern matching")


class NamesOnly(Checker):
    def agree(self, left: Context, right: Context) -> Context:
        if left.keys() != right.keys():
            raise IllTyped("the sides of an or-pattern bind differently")
        return left


class ColumnByColumn(Checker):
    def exhaustive(self, rows: list[Row], types: list[Type]) -> bool:
        if len(types) > 1:
            return all(self.exhaustive([[row[i]] for row in rows], [type_]) for i, type_ in enumerate(types))
        return super().exhaustive(rows, types)


class PaddedBehind(Checker):
    def widen(self, rest: Row, arity: int) -> Row:
        return rest + [Wildcard()] * arity


names_only = replace(language, typecheck=NamesOnly().check, about="the sides of an or-pattern agree in names alone")
column_by_column = replace(language, typecheck=ColumnByColumn().check, about="each column is covered on its own")
padded_behind = replace(language, typecheck=PaddedBehind().check, about="a wildcard is expanded at the end of its row")


def both(first: Pattern, second: Pattern) -> Pattern:
    return Constructor("pair", (first, second))


X, TRUE, FALSE = Var("x"), Lit(True), Lit(False)
ANY, YES, NO = Wildcard(), Constructor("true", ()), Constructor("false", ())
WITNESSES = {
    "names_only": Match(Nothing(Bool()), (Case(Or(Constructor("some", (Bind("x"),)), Bind("x")), None, If(X, X, X)),)),
    "column_by_column": Match(Pair(TRUE, FALSE), (Case(Or(both(YES, YES), both(NO, NO)), None, TRUE),)),
    "padded_behind": Match(
        Pair(Pair(TRUE, TRUE), FALSE), (Case(Or(both(ANY, YES), both(both(NO, ANY), ANY)), None, TRUE),)
    ),
}
