"""Featherweight Java (Igarashi, Pierce and Wadler), with three classes besides Object.

Every method has one parameter, x. Constructors are implied, since the calculus allows only one for each class:
it takes the inherited fields and then the class's own.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser

ClassName = Literal["Object", "A", "B", "C"]
FieldName = Literal["f", "g"]
MethodName = str  # searches use the names in `domains`, below


@dataclass(frozen=True)
class Type:
    name: ClassName

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Var:
    name: Literal["this", "x"]


@dataclass(frozen=True)
class Get:
    target: Expr
    field: FieldName


@dataclass(frozen=True)
class Call:
    target: Expr
    method: MethodName
    argument: Expr


@dataclass(frozen=True)
class New:
    cls: ClassName
    arguments: tuple[Expr, ...]


@dataclass(frozen=True)
class Cast:
    type: Type
    operand: Expr


Expr = Var | Get | Call | New | Cast


@dataclass(frozen=True)
class Field:
    type: Type
    name: FieldName


@dataclass(frozen=True)
class Method:
    result: Type
    name: MethodName
    param: Type
    body: Expr


@dataclass(frozen=True)
class Class:
    superclass: ClassName
    fields: tuple[Field, ...]
    methods: tuple[Method, ...]


@dataclass(frozen=True)
class Let:
    """The main expression may start by declaring x: `type x = value; return body;`."""

    type: Type
    value: Expr
    body: Expr


@dataclass(frozen=True)
class Program:
    """The declarations of the classes A, B and C, and the main expression."""

    a: Class
    b: Class
    c: Class
    main: Expr | Let


@dataclass(frozen=True)
class Members:
    """What a class declares or inherits: the paper's <:, fields, mtype and mbody."""

    supertypes: tuple[str, ...]
    fields: tuple[Field, ...]
    methods: dict[MethodName, Method]


ClassTable = dict[str, Members]
Context = dict[str, Type]


def declarations(program: Program) -> dict[ClassName, Class]:
    return {"A": program.a, "B": program.b, "C": program.c}


def class_table(program: Program) -> ClassTable:
    return {name: members(program, name, ()) for name in ("Object", *declarations(program))}


def members(program: Program, name: ClassName, subclasses: tuple[str, ...]) -> Members:
    if name == "Object":
        return Members((name,), (), {})
    if name in subclasses:
        raise IllTyped(f"cyclic inheritance involving {name}")
    cls = declarations(program)[name]
    inherited = members(program, cls.superclass, (*subclasses, name))
    methods = {**inherited.methods, **{method.name: method for method in cls.methods}}
    return Members((name, *inherited.supertypes), inherited.fields + cls.fields, methods)


def is_subtype(sub: Type, sup: Type, table: ClassTable) -> bool:
    return sup.name in table[sub.name].supertypes


def expect(found: Type, expected: Type, table: ClassTable) -> None:
    if not is_subtype(found, expected, table):
        raise IllTyped(f"expected {expected}, found {found}")


class Checker:
    def check(self, program: Program) -> Type:
        table = class_table(program)
        for name, cls in declarations(program).items():
            self.check_class(name, cls, table)
        main = program.main
        if isinstance(main, Let):
            expect(self.type_of(main.value, {}, table), main.type, table)
            return self.type_of(main.body, {"x": main.type}, table)
        return self.type_of(main, {}, table)

    def check_class(self, name: ClassName, cls: Class, table: ClassTable) -> None:  # T-Class
        for declared in (table[name].fields, cls.methods):
            if len({member.name for member in declared}) < len(declared):
                raise IllTyped(f"{name} has two members of the same name")
        inherited = table[cls.superclass].methods
        for method in cls.methods:  # T-Method
            if method.name in inherited and not self.may_override(method, inherited[method.name], table):
                raise IllTyped(f"{name}.{method.name} changes the signature of the method that it overrides")
            context = {"this": Type(name), "x": method.param}
            expect(self.type_of(method.body, context, table), method.result, table)

    def may_override(self, method: Method, overridden: Method, table: ClassTable) -> bool:
        return method.param == overridden.param and method.result == overridden.result

    def type_of(self, expr: Expr, context: Context, table: ClassTable) -> Type:
        match expr:
            case Var(name):  # T-Var
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case Get(target, field):  # T-Field
                receiver = self.type_of(target, context, table)
                for declared in table[receiver.name].fields:
                    if declared.name == field:
                        return declared.type
                raise IllTyped(f"{receiver} has no field {field}")
            case Call(target, method, argument):  # T-Invk
                receiver = self.type_of(target, context, table)
                methods = table[receiver.name].methods
                if method not in methods:
                    raise IllTyped(f"{receiver} has no method {method}")
                expect(self.type_of(argument, context, table), methods[method].param, table)
                return methods[method].result
            case New(cls, arguments):  # T-New
                fields = table[cls].fields
                if len(arguments) != len(fields):
                    raise IllTyped(f"new {cls} takes one argument for each of its {len(fields)} fields")
                for argument, declared in zip(arguments, fields, strict=True):
                    expect(self.type_of(argument, context, table), declared.type, table)
                return Type(cls)
            case Cast(type_, operand):  # T-UCast, T-DCast
                found = self.type_of(operand, context, table)
                if not is_subtype(found, type_, table) and not is_subtype(type_, found, table):
                    raise IllTyped(f"{found} cannot be cast to {type_}")
                return type_


class CovariantArgs(Checker):
    def may_override(self, method: Method, overridden: Method, table: ClassTable) -> bool:
        """As in Eiffel, an override may narrow its parameter."""
        return is_subtype(method.param, overridden.param, table) and method.result == overridden.result


class ClassCastException(Exception):
    """A failed downcast, which the types never promised to prevent."""


@dataclass(frozen=True)
class Instance:
    cls: ClassName
    values: tuple[Instance, ...]

    def __str__(self) -> str:
        return f"new {self.cls}({', '.join(map(str, self.values))})"


def run(program: Program) -> Instance:
    table, main = class_table(program), program.main
    if isinstance(main, Let):
        return evaluate(main.body, {"x": evaluate(main.value, {}, table)}, table)
    return evaluate(main, {}, table)


def evaluate(expr: Expr, environment: dict[str, Instance], table: ClassTable) -> Instance:
    match expr:
        case Var(name):
            if name not in environment:
                raise Stuck(f"{name} is unbound")
            return environment[name]
        case Get(target, field):  # R-Field
            receiver = evaluate(target, environment, table)
            for declared, value in zip(table[receiver.cls].fields, receiver.values, strict=True):
                if declared.name == field:
                    return value
            raise Stuck(f"field not found: {receiver.cls} has no field {field}")
        case Call(target, method, argument):  # R-Invk
            receiver = evaluate(target, environment, table)
            value = evaluate(argument, environment, table)
            methods = table[receiver.cls].methods
            if method not in methods:
                raise Stuck(f"method not found: {receiver.cls} has no method {method}")
            return evaluate(methods[method].body, {"this": receiver, "x": value}, table)
        case New(cls, arguments):
            return Instance(cls, tuple(evaluate(argument, environment, table) for argument in arguments))
        case Cast(type_, operand):  # R-Cast
            value = evaluate(operand, environment, table)
            if not is_subtype(Type(value.cls), type_, table):
                raise ClassCastException(f"{value.cls} cannot be cast to {type_}")
            return value


def show_program(program: Program) -> str:
    lines = [line for name in declarations(program) for line in show_class(program, name)]
    main = program.main
    lines.append("Object main() {")
    if isinstance(main, Let):
        lines.append(f"  {main.type} x = {show(main.value)};")
        main = main.body
    return "\n".join([*lines, f"  return {show(main)};", "}"])


def show_class(program: Program, name: ClassName) -> list[str]:
    cls = declarations(program)[name]
    try:
        inherited = members(program, cls.superclass, ()).fields
    except IllTyped:  # a cyclic hierarchy can be shown too
        inherited = ()
    body = [f"  {field.type} {field.name};" for field in cls.fields]
    if inherited or cls.fields:
        params = ", ".join(f"{field.type} {field.name}" for field in inherited + cls.fields)
        stores = "".join(f" this.{field.name} = {field.name};" for field in cls.fields)
        body.append(f"  {name}({params}) {{ super({', '.join(field.name for field in inherited)});{stores} }}")
    body += [f"  {show(method)}" for method in cls.methods]
    header = f"class {name} extends {cls.superclass} {{"
    return [header, *body, "}"] if body else [header + "}"]


def show(node: Program | Method | Expr) -> str:
    match node:
        case Program():
            return show_program(node)
        case Method(result, name, param, body):
            return f"{result} {name}({param} x) {{ return {show(body)}; }}"
        case Var(name):
            return name
        case Get(target, field):
            return f"{show(target)}.{field}"
        case Call(target, method, argument):
            return f"{show(target)}.{method}({show(argument)})"
        case New(cls, arguments):
            return f"new {cls}({', '.join(map(show, arguments))})"
        case Cast(type_, operand):
            return f"(({type_}) {show(operand)})"


def class_of(superclass: ClassName, *declared: Field | Method) -> Class:
    fields = tuple(member for member in declared if isinstance(member, Field))
    return Class(superclass, fields, tuple(member for member in declared if isinstance(member, Method)))


NOTATION = r"""
    start: "class" "A" class_of "class" "B" class_of "class" "C" class_of "Object" "main" "(" ")" main -> program
    class_of: "extends" CLASS "{" (field | _CONSTRUCTOR | method)* "}"
    field: type NAME ";"
    method: type NAME "(" type "x" ")" "{" "return" expr ";" "}"
    ?main: "{" type "x" "=" expr ";" "return" expr ";" "}" -> let
         | "{" "return" expr ";" "}"
    type: CLASS
    ?expr: "(" type ")" expr -> cast
         | primary
    ?primary: NAME -> var
            | primary "." NAME -> get
            | primary "." NAME "(" expr ")" -> call
            | "new" CLASS "(" arguments ")" -> new
            | "(" expr ")"
    arguments: (expr ("," expr)*)? -> tuple

    // A constructor is implied, so one that is written out is passed over.
    _CONSTRUCTOR.2: /[ABC]\s*\([^()]*\)\s*\{[^{}]*\}/
"""
parse = lark_parser(NOTATION, Program | Field | Method | Let | Type | Expr, class_of=class_of)

language = Language(
    grammar=Program,
    typecheck=Checker().check,
    evaluate=run,
    allowed=(ClassCastException,),
    width=2,
    domains={str: ["m", "n"]},
    fuel=8,
    show=show,
    parse=parse,
    about="Featherweight Java: classes, fields, overriding and casts",
)

covariant_args = replace(language, typecheck=CovariantArgs().check, about="an override may narrow its parameter")
