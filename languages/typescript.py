"""A core of TypeScript: structural objects, unions, narrowing and optional fields.

The sound checker is stricter than tsc in three rules, and each variant restores one of them. An object may have a
read-only field, p, and a method, m, which is a closure. It is built member by member, as in `{ ...{}, p: 0 }`.

Every checker here rejects whatever `tsc --strict` rejects, so a few rules are there only because tsc has them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, get_args

from tcverify import Grammar, IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]


@dataclass(frozen=True)
class Number:
    def __str__(self) -> str:
        return "number"


@dataclass(frozen=True)
class String:
    def __str__(self) -> str:
        return "string"


@dataclass(frozen=True)
class Unknown:
    def __str__(self) -> str:
        return "unknown"


@dataclass(frozen=True)
class Union:
    left: Type
    right: Type

    def __str__(self) -> str:
        return f"{self.left} | {self.right}"


@dataclass(frozen=True)
class Field:
    optional: bool
    type: Type

    def __str__(self) -> str:
        return f"p{'?' if self.optional else ''}: {self.type}"


@dataclass(frozen=True)
class Signature:
    param: Type
    result: Type

    def __str__(self) -> str:
        return f"m(_: {self.param}): {self.result}"


@dataclass(frozen=True)
class Shape:
    """The type of objects that have at least these members."""

    field: Field | None
    method: Signature | None

    def __str__(self) -> str:
        if self.field and self.method:
            return f"{{ {self.field}; {self.method} }}"
        return f"{{ {self.field or self.method} }}" if self.field or self.method else "{}"


Type = Number | String | Unknown | Union | Shape


@dataclass(frozen=True)
class LiteralShape(Shape):
    """The type of an object literal. Programs cannot write it."""


@dataclass(frozen=True)
class ExactShape(LiteralShape):
    """That of a literal which has no other members, as it spreads nothing but such literals."""


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Text: ...


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Assign:
    name: Name
    value: Expr


@dataclass(frozen=True)
class ToFixed:
    number: Expr


@dataclass(frozen=True)
class Empty: ...


@dataclass(frozen=True)
class WithField:
    base: Expr
    value: Expr


@dataclass(frozen=True)
class WithMethod:
    base: Expr
    param: Name
    annotation: Type
    body: Expr


@dataclass(frozen=True)
class Get:
    target: Expr


@dataclass(frozen=True)
class GetOr:
    target: Expr
    fallback: Expr


@dataclass(frozen=True)
class Call:
    target: Expr
    argument: Expr


@dataclass(frozen=True)
class IfNumber:
    name: Name
    then: Expr
    otherwise: Expr


@dataclass(frozen=True)
class Seq:
    first: Expr
    second: Expr


Expr = Zero | Text | Var | Assign | ToFixed | Empty | WithField | WithMethod | Get | GetOr | Call | IfNumber | Seq


@dataclass(frozen=True)
class Let:
    name: Name
    type: Type
    value: Expr


@dataclass(frozen=True)
class Program:
    statements: tuple[Let | Expr, ...]
    result: Expr


Context = dict[str, Type]


@dataclass(frozen=True)
class Facts:
    """How the variables are narrowed at one point of a program."""

    #: These are known to hold a number.
    numbers: frozenset[Name] = frozenset()
    #: tsc may believe that these hold none. Under a test for a number, it would give them the useless type `never`.
    others: frozenset[Name] = frozenset()

    def with_number(self, name: Name) -> Facts:
        return Facts(self.numbers | {name}, self.others - {name})

    def with_other(self, name: Name) -> Facts:
        return Facts(self.numbers - {name}, self.others | {name})

    def without(self, name: Name) -> Facts:
        return Facts(self.numbers - {name}, self.others - {name})

    def join(self, other: Facts) -> Facts:
        """What holds where two branches meet."""
        return Facts(self.numbers & other.numbers, self.others & other.others)


class Checker:
    def check(self, program: Program) -> Type:
        context: Context = {}
        facts = Facts()
        for statement in program.statements:
            if isinstance(statement, Let):
                if statement.name in context:
                    raise IllTyped(f"{statement.name} is already declared")
                found, facts = self.type_of(statement.value, context, facts)
                context = {**context, statement.name: statement.type}
                facts = self.facts_after_assignment(statement.name, found, context, facts)
            else:
                _, facts = self.type_of(statement, context, facts)
        return self.type_of(program.result, context, facts)[0]

    def type_of(self, expr: Expr, context: Context, facts: Facts) -> tuple[Type, Facts]:
        """The type of `expr`, and what is known once it has run."""
        match expr:
            case Zero():
                return Number(), facts
            case Text():
                return String(), facts
            case Var(name):
                return (Number() if name in facts.numbers else declared_type(name, context)), facts
            case Assign(name, value):
                found, facts = self.type_of(value, context, facts)
                return found, self.facts_after_assignment(name, found, context, facts)
            case ToFixed(number):
                found, facts = self.type_of(number, context, facts)
                self.expect(found, Number())
                return String(), facts
            case Empty():
                return ExactShape(None, None), facts
            case WithField(base, value):
                shape, facts = self.type_of(base, context, facts)
                found, facts = self.type_of(value, context, facts)
                return extended(shape, Field(False, found), None), facts
            case WithMethod(base, param, annotation, body):
                shape, facts = self.type_of(base, context, facts)
                later = Facts(others=facts.others - {param})  # by the time it runs, no variable is known to be a number
                found, _ = self.type_of(body, {**context, param: annotation}, later)
                return extended(shape, None, Signature(annotation, found)), facts
            case Get(target):
                receiver, facts = self.type_of(target, context, facts)
                if field_of(receiver).optional:
                    raise IllTyped("the field p is possibly undefined")
                return field_of(receiver).type, facts
            case GetOr(target, fallback):
                receiver, facts = self.type_of(target, context, facts)
                if not field_of(receiver).optional:
                    raise IllTyped("the field p is never undefined")
                found, after = self.type_of(fallback, context, facts)
                return Union(field_of(receiver).type, found), facts.join(after)
            case Call(target, argument):
                receiver, facts = self.type_of(target, context, facts)
                if not isinstance(receiver, Shape) or receiver.method is None:
                    raise IllTyped(f"{receiver} has no method m")
                found, facts = self.type_of(argument, context, facts)
                self.expect(found, receiver.method.param)
                return receiver.method.result, self.facts_after_call(facts)
            case IfNumber(name, then, otherwise):
                declared = declared_type(name, context)
                if self.is_subtype(declared, Number()) or not self.is_subtype(Number(), declared):
                    raise IllTyped(f"a test of {declared} for a number can go only one way")
                narrowed = facts if name in facts.others else facts.with_number(name)
                left, after_left = self.type_of(then, context, narrowed)
                right, after_right = self.type_of(otherwise, context, facts.with_other(name))
                return Union(left, right), after_left.join(after_right)
            case Seq(first, second):
                if not isinstance(first, Assign | Call):
                    raise IllTyped("the left side of a comma must be an assignment or a call")
                return self.type_of(second, context, self.type_of(first, context, facts)[1])

    def facts_after_assignment(self, name: Name, found: Type, context: Context, facts: Facts) -> Facts:
        """Check an assignment. It narrows a union, unless that has a catch-all such as `unknown` or `{}`."""
        declared = declared_type(name, context)
        self.expect(found, declared)
        if not isinstance(declared, Union):
            return facts.without(name)
        if isinstance(found, Number) and not has_catch_all(declared):
            return facts.with_number(name)
        return facts.with_other(name)

    def facts_after_call(self, facts: Facts) -> Facts:
        """The method may have assigned any variable."""
        return Facts(others=facts.others)

    def expect(self, found: Type, expected: Type) -> None:
        if not self.is_subtype(found, expected):
            raise IllTyped(f"{found} is not assignable to {expected}")

    def is_subtype(self, sub: Type, sup: Type) -> bool:
        if isinstance(sub, Union):
            return self.is_subtype(sub.left, sup) and self.is_subtype(sub.right, sup)
        if isinstance(sup, Union):
            return self.is_subtype(sub, sup.left) or self.is_subtype(sub, sup.right)
        if isinstance(sub, Shape) and isinstance(sup, Shape):
            return self.has_field(sub, sup.field) and self.has_method(sub, sup.method) and not is_suspect(sub, sup)
        return isinstance(sup, Unknown) or type(sub) is type(sup)

    def has_field(self, shape: Shape, wanted: Field | None) -> bool:
        field = shape.field
        if wanted is None:
            return True
        if field is None:
            return wanted.optional and self.lacks_other_fields(shape)
        return (wanted.optional or not field.optional) and self.is_subtype(field.type, wanted.type)

    def lacks_other_fields(self, shape: Shape) -> bool:
        """Any type but a literal's may have forgotten a field."""
        return isinstance(shape, ExactShape)

    def has_method(self, shape: Shape, wanted: Signature | None) -> bool:
        method = shape.method
        if wanted is None or method is None:
            return wanted is None
        return self.accepts(method.param, wanted.param) and self.is_subtype(method.result, wanted.result)

    def accepts(self, param: Type, wanted: Type) -> bool:
        """Parameters are contravariant."""
        return self.is_subtype(wanted, param)


class BivariantMethods(Checker):
    def accepts(self, param: Type, wanted: Type) -> bool:
        """The parameters of methods may be related in either direction."""
        return self.is_subtype(wanted, param) or self.is_subtype(param, wanted)


class StaleNarrowing(Checker):
    def facts_after_call(self, facts: Facts) -> Facts:
        """A call is assumed to assign no variable."""
        return facts


class InventedOptional(Checker):
    def lacks_other_fields(self, shape: Shape) -> bool:
        """A field that the type does not mention is assumed to be absent."""
        return True


def declared_type(name: Name, context: Context) -> Type:
    if name not in context:
        raise IllTyped(f"{name} is not declared")
    return context[name]


def has_catch_all(type_: Type) -> bool:
    if isinstance(type_, Union):
        return has_catch_all(type_.left) or has_catch_all(type_.right)
    return isinstance(type_, Unknown) or type_ == Shape(None, None)


def is_suspect(shape: Shape, wanted: Shape) -> bool:
    """tsc's two checks for a misspelt member: a literal has one too many, or the types have none in common."""
    if wanted.field is None and wanted.method is None:
        return False
    extra_field = shape.field is not None and wanted.field is None
    extra_method = shape.method is not None and wanted.method is None
    if isinstance(shape, LiteralShape):
        return extra_field or extra_method
    return extra_method and shape.field is None


def field_of(type_: Type) -> Field:
    if not isinstance(type_, Shape) or type_.field is None:
        raise IllTyped(f"{type_} has no field p")
    return type_.field


def extended(base: Type, field: Field | None, method: Signature | None) -> Shape:
    """The type of `{ ...base, member }`, which is exact if that of the base is."""
    if not isinstance(base, Shape):
        raise IllTyped(f"{base} is not an object type")
    if isinstance(base, ExactShape):
        return ExactShape(field or base.field, method or base.method)
    return LiteralShape(field or base.field, method or base.method)


@dataclass(eq=False)
class Variable:
    value: Value


@dataclass(frozen=True)
class Closure:
    param: Name
    body: Expr
    environment: Environment


@dataclass(frozen=True)
class Instance:
    field: Value | None
    method: Closure | None

    def __str__(self) -> str:
        return "an object"


Value = int | str | Instance
Environment = dict[str, Variable]


def run(program: Program) -> Value:
    environment: Environment = {}
    for statement in program.statements:
        if isinstance(statement, Let):
            environment = {**environment, statement.name: Variable(evaluate(statement.value, environment))}
        else:
            evaluate(statement, environment)
    return evaluate(program.result, environment)


def evaluate(expr: Expr, environment: Environment) -> Value:
    match expr:
        case Zero():
            return 0
        case Text():
            return "a"
        case Var(name):
            return look_up(name, environment).value
        case Assign(name, source):
            value = evaluate(source, environment)
            look_up(name, environment).value = value
            return value
        case ToFixed(number):
            value = evaluate(number, environment)
            if not isinstance(value, int):
                raise Stuck("TypeError: toFixed is called on something that is not a number")
            return str(value)
        case Empty():
            return Instance(None, None)
        case WithField(base, source):
            method = as_object(evaluate(base, environment)).method
            return Instance(evaluate(source, environment), method)
        case WithMethod(base, param, _, body):
            return Instance(as_object(evaluate(base, environment)).field, Closure(param, body, environment))
        case Get(target):
            field = as_object(evaluate(target, environment)).field
            if field is None:
                raise Stuck("the field p is undefined")
            return field
        case GetOr(target, fallback):
            field = as_object(evaluate(target, environment)).field
            return evaluate(fallback, environment) if field is None else field
        case Call(target, argument):
            method = as_object(evaluate(target, environment)).method
            value = evaluate(argument, environment)
            if method is None:
                raise Stuck("TypeError: m is not a function")
            return evaluate(method.body, {**method.environment, method.param: Variable(value)})
        case IfNumber(name, then, otherwise):
            return evaluate(then if isinstance(look_up(name, environment).value, int) else otherwise, environment)
        case Seq(first, second):
            evaluate(first, environment)
            return evaluate(second, environment)


def as_object(value: Value) -> Instance:
    if not isinstance(value, Instance):
        raise Stuck("a number or a string is used as an object")
    return value


def look_up(name: Name, environment: Environment) -> Variable:
    if name not in environment:
        raise Stuck(f"ReferenceError: {name} is not defined")
    return environment[name]


def show_program(program: Program) -> str:
    statements = (*program.statements, program.result)
    return "\n".join(
        f"({show(each)});" if isinstance(each, Empty | WithField | WithMethod) else f"{show(each)};"
        for each in statements
    )


def show(node: Program | Let | Expr) -> str:
    match node:
        case Program():
            return show_program(node)
        case Let(name, type_, value):
            return f"let {name}: {show_type(type_)} = {show(value)}"
        case Zero():
            return "0"
        case Text():
            return '"a"'
        case Var(name):
            return name
        case Assign(name, value):
            return f"{name} = {show(value)}"
        case ToFixed(number):
            return f"{show_operand(number)}.toFixed()"
        case Empty():
            return "{}"
        case WithField(base, value):
            return f"{{ {show_spread(base)}p: {show(value)} }}"
        case WithMethod(base, param, annotation, body):
            return f"{{ {show_spread(base)}m({param}: {show_type(annotation)}) {{ return {show(body)}; }} }}"
        case Get(target):
            return f"{show_operand(target)}.p"
        case GetOr(target, fallback):
            return f"{show(Get(target))} ?? {'0' if fallback == Zero() else show_operand(fallback)}"
        case Call(target, argument):
            return f"{show_operand(target)}.m({show(argument)})"
        case IfNumber(name, then, otherwise):
            return f'typeof {name} === "number" ? {show(then)} : {show(otherwise)}'
        case Seq(first, second):
            return f"({show(first)}, {show(second)})"


def show_operand(expr: Expr) -> str:
    match expr:
        case Text() | Var() | ToFixed() | Call() | Seq() | Get():
            return show(expr)
    return f"({show(expr)})"


def show_type(type_: Type | Field | Signature) -> str:
    """Unlike `str`, it keeps the grouping of unions."""
    match type_:
        case Union(left, Union() as right):
            return f"{show_type(left)} | ({show_type(right)})"
        case Union(left, right):
            return f"{show_type(left)} | {show_type(right)}"
        case Field(optional, content):
            return f"p{'?' if optional else ''}: {show_type(content)}"
        case Signature(param, result):
            return f"m(_: {show_type(param)}): {show_type(result)}"
        case Shape(field, method) if field or method:
            return f"{{ {'; '.join(show_type(member) for member in (field, method) if member)} }}"
    return str(type_)


def show_spread(base: Expr) -> str:
    return "" if base == Empty() else f"...{show(base)}, "


NOTATION = r"""
    start: statement* expr ";"? -> program
    ?statement: "let" NAME ":" type "=" expr ";" -> let
              | expr ";"
    ?expr: NAME "=" expr -> assign
         | "typeof" NAME "===" "\"number\"" "?" expr ":" expr -> ifnumber
         | operand "." "p" "??" operand -> getor
         | operand
    ?operand: "0" -> zero
            | "\"a\"" -> text
            | NAME -> var
            | operand "." "toFixed" "(" ")" -> tofixed
            | operand "." "p" -> get
            | operand "." "m" "(" expr ")" -> call
            | "{" "}" -> empty
            | "{" base "p" ":" expr "}" -> withfield
            | "{" base "m" "(" NAME ":" type ")" "{" "return" expr ";" "}" "}" -> withmethod
            | "(" expr "," expr ")" -> seq
            | "(" expr ")"
    ?base: "..." expr ","
         | -> empty
    ?type: type "|" simple -> union
         | simple
    ?simple: "number" -> number
           | "string" -> string
           | "unknown" -> unknown
           | "{" [field] ";"? [signature] "}" -> shape
           | "(" type ")"
    field: "p" ":" type -> required
         | "p" "?" ":" type -> optional
    signature: "m" "(" "_" ":" type ")" ":" type
"""
parse = lark_parser(
    NOTATION,
    Let | Expr | Type | Signature,
    program=lambda *statements: Program(statements[:-1], statements[-1]),
    required=lambda type_: Field(False, type_),
    optional=lambda type_: Field(True, type_),
)

language = Language(
    grammar=Program,
    typecheck=Checker().check,
    evaluate=run,
    show=show,
    parse=parse,
    about="the core of TypeScript: structural objects, unions, narrowing and optional fields",
)


def parse_fragment(text: str) -> Program:
    """A `Grammar` makes lists where the annotations have tuples."""
    program = parse(text)
    return replace(program, statements=list(program.statements))


def fragment(about: str, types: list[tuple[object, ...]], exprs: list[tuple[object, ...]]) -> Language:
    """The sound language with numbers, strings, variables and only these other constructors, and with bounds."""
    exprs = [(Zero,), (Text,), (Var, "name"), (ToFixed, "expr"), (Empty,), *exprs]
    grammar = Grammar(
        "program",
        program=[(Program, ["statement"], "expr")],
        statement=[(Let, "name", "type", "expr"), *exprs],
        expr=exprs,
        type=[(Number,), (String,), *types],
        field=[None, (Field, "optional", "type")],
        method=[None, (Signature, "type", "type")],
        none=[None],
        optional=[False, True],
        name=get_args(Name),
    )
    limits: dict[object, int] = {"type": 3, "expr": 3}
    return replace(
        language, grammar=grammar, depth=5, limits=limits, width=2, fuel=12, parse=parse_fragment, about=about
    )


METHODS: list[tuple[object, ...]] = [(WithMethod, "expr", "name", "type", "expr"), (Call, "expr", "expr")]

methods = fragment("the sound rules, restricted to methods", [(Unknown,), (Shape, "none", "method")], METHODS)
narrowing = fragment(
    "the sound rules, restricted to unions, assignment, typeof and methods",
    [(Union, "type", "type")],
    [(Assign, "name", "expr"), (IfNumber, "name", "expr", "expr"), *METHODS],
)
fields = fragment(
    "the sound rules, restricted to fields",
    [(Shape, "field", "none")],
    [(WithField, "expr", "expr"), (Get, "expr"), (GetOr, "expr", "expr")],
)

bivariant_methods = replace(
    language, typecheck=BivariantMethods().check, about="a method's parameter may vary either way"
)
stale_narrowing = replace(language, typecheck=StaleNarrowing().check, about="narrowing survives a call")
invented_optional = replace(language, typecheck=InventedOptional().check, about="a forgotten field returns as optional")
