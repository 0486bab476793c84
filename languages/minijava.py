"""An imperative core of Java: two classes besides Object, mutable fields, arrays, null and statements.

Every method has one parameter, x, and every array has one element. Using null is an allowed error. Java checks
each store into an array as it runs; here a failure of that check counts as going wrong.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser

ClassName = Literal["Object", "A", "B"]
FieldName = Literal["f", "g"]
MethodName = Literal["m", "n"]
Name = Literal["x", "y"]


@dataclass(frozen=True)
class ClassType:
    name: ClassName

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ArrayType:
    element: Type

    def __str__(self) -> str:
        return f"{self.element}[]"


Type = ClassType | ArrayType


@dataclass(frozen=True)
class NullType:
    """The type of null, which programs cannot write."""

    def __str__(self) -> str:
        return "null"


@dataclass(frozen=True)
class Null: ...


@dataclass(frozen=True)
class Var:
    name: Name | Literal["this"]


@dataclass(frozen=True)
class New:
    cls: ClassName


@dataclass(frozen=True)
class NewArray:
    element: Type


@dataclass(frozen=True)
class Get:
    target: Expr
    field: FieldName


@dataclass(frozen=True)
class Load:
    array: Expr


@dataclass(frozen=True)
class Call:
    target: Expr
    method: MethodName
    argument: Expr


Expr = Null | Var | New | NewArray | Get | Load | Call


@dataclass(frozen=True)
class Declare:
    type: Type
    name: Name
    value: Expr


@dataclass(frozen=True)
class Assign:
    name: Name
    value: Expr


@dataclass(frozen=True)
class Put:
    target: Expr
    field: FieldName
    value: Expr


@dataclass(frozen=True)
class Store:
    array: Expr
    value: Expr


@dataclass(frozen=True)
class IfNotNull:
    subject: Expr
    then: Statement


Statement = Declare | Assign | Put | Store | IfNotNull


@dataclass(frozen=True)
class Field:
    type: Type
    name: FieldName


@dataclass(frozen=True)
class Method:
    result: Type
    name: MethodName
    param: Type
    body: tuple[Statement, ...]
    returns: Expr


@dataclass(frozen=True)
class Class:
    superclass: ClassName
    fields: tuple[Field, ...]
    methods: tuple[Method, ...]


@dataclass(frozen=True)
class Program:
    """The declarations of the classes A and B, and the body of main."""

    a: Class
    b: Class
    body: tuple[Statement, ...]
    returns: Expr


@dataclass(frozen=True)
class Members:
    """What a class declares or inherits."""

    supertypes: tuple[str, ...]
    fields: dict[FieldName, Type]
    methods: dict[MethodName, Method]


ClassTable = dict[str, Members]
Context = dict[str, Type]


def declarations(program: Program) -> dict[ClassName, Class]:
    return {"A": program.a, "B": program.b}


def class_table(program: Program) -> ClassTable:
    return {name: members(program, name, ()) for name in ("Object", *declarations(program))}


def members(program: Program, name: ClassName, subclasses: tuple[str, ...]) -> Members:
    if name == "Object":
        return Members((name,), {}, {})
    if name in subclasses:
        raise IllTyped(f"cyclic inheritance involving {name}")
    cls = declarations(program)[name]
    inherited = members(program, cls.superclass, (*subclasses, name))
    fields = {**inherited.fields, **{field.name: field.type for field in cls.fields}}
    methods = {**inherited.methods, **{method.name: method for method in cls.methods}}
    return Members((name, *inherited.supertypes), fields, methods)


class Checker:
    def check(self, program: Program) -> Type | NullType:
        table = class_table(program)
        for name, cls in declarations(program).items():
            self.check_class(name, cls, table)
        return self.type_of_body(program.body, program.returns, {}, table)

    def check_class(self, name: ClassName, cls: Class, table: ClassTable) -> None:
        inherited = table[cls.superclass]
        if len(table[name].fields) < len(inherited.fields) + len(cls.fields):
            raise IllTyped(f"{name} has two fields of the same name")
        if len({method.name for method in cls.methods}) < len(cls.methods):
            raise IllTyped(f"{name} has two methods of the same name")
        for method in cls.methods:
            overridden = inherited.methods.get(method.name)
            if overridden is not None and (method.param != overridden.param or method.result != overridden.result):
                raise IllTyped(f"{name}.{method.name} changes the signature of the method that it overrides")
            context: Context = {"this": ClassType(name), "x": method.param}
            self.expect(self.type_of_body(method.body, method.returns, context, table), method.result, table)

    def type_of_body(
        self, body: tuple[Statement, ...], returns: Expr, context: Context, table: ClassTable
    ) -> Type | NullType:
        for statement in body:
            context = self.context_after(statement, context, table)
        return self.type_of(returns, context, table)

    def context_after(self, statement: Statement, context: Context, table: ClassTable) -> Context:
        match statement:
            case Declare(type_, name, value):
                if name in context:
                    raise IllTyped(f"{name} is already declared")
                self.expect(self.type_of(value, context, table), type_, table)
                return {**context, name: type_}
            case Assign(name, value):
                self.expect(self.type_of(value, context, table), variable_type(name, context), table)
            case Put(target, field, value):
                declared = field_type(self.type_of(target, context, table), field, table)
                self.expect(self.type_of(value, context, table), declared, table)
            case Store(array, value):
                declared = element_type(self.type_of(array, context, table))
                self.expect(self.type_of(value, context, table), declared, table)
            case IfNotNull(subject, then):
                self.type_of(subject, context, table)
                self.context_after(then, context, table)
        return context

    def type_of(self, expr: Expr, context: Context, table: ClassTable) -> Type | NullType:
        match expr:
            case Null():
                return NullType()
            case Var(name):
                return variable_type(name, context)
            case New(cls):
                return ClassType(cls)
            case NewArray(element):
                return ArrayType(element)
            case Get(target, field):
                return field_type(self.type_of(target, context, table), field, table)
            case Load(array):
                return element_type(self.type_of(array, context, table))
            case Call(target, name, argument):
                receiver = self.type_of(target, context, table)
                if not isinstance(receiver, ClassType) or name not in table[receiver.name].methods:
                    raise IllTyped(f"{receiver} has no method {name}")
                method = table[receiver.name].methods[name]
                self.expect(self.type_of(argument, context, table), method.param, table)
                return method.result

    def expect(self, found: Type | NullType, expected: Type, table: ClassTable) -> None:
        if not self.is_subtype(found, expected, table):
            raise IllTyped(f"expected {expected}, found {found}")

    def is_subtype(self, sub: Type | NullType, sup: Type, table: ClassTable) -> bool:
        match sub, sup:
            case ClassType(name), ClassType(other):
                return other in table[name].supertypes
            case ArrayType(element), ArrayType(other_element):
                return self.is_subarray(element, other_element, table)
        return sub == NullType() or sup == ClassType("Object")

    def is_subarray(self, element: Type, other: Type, table: ClassTable) -> bool:
        """An array is both read and written, so it is invariant."""
        return element == other


class CovariantArrays(Checker):
    def is_subarray(self, element: Type, other: Type, table: ClassTable) -> bool:
        """As in Java, an array of a subtype is a subtype."""
        return self.is_subtype(element, other, table)


def variable_type(name: str, context: Context) -> Type:
    if name not in context:
        raise IllTyped(f"{name} is not declared")
    return context[name]


def field_type(receiver: Type | NullType, field: FieldName, table: ClassTable) -> Type:
    if not isinstance(receiver, ClassType) or field not in table[receiver.name].fields:
        raise IllTyped(f"{receiver} has no field {field}")
    return table[receiver.name].fields[field]


def element_type(array: Type | NullType) -> Type:
    if not isinstance(array, ArrayType):
        raise IllTyped(f"expected an array, found {array}")
    return array.element


class NullPointerException(Exception):
    """A use of null, which the types never promised to prevent."""


@dataclass(eq=False)
class Instance:
    type: ClassType
    fields: dict[FieldName, Value]

    def __str__(self) -> str:
        return f"an instance of {self.type}"


@dataclass(eq=False)
class Array:
    type: ArrayType
    element: Value

    def __str__(self) -> str:
        return f"an instance of {self.type}"


Value = Instance | Array | None
Frame = dict[str, Value]


def run(program: Program) -> Value:
    return run_body(program.body, program.returns, {}, class_table(program))


def run_body(body: tuple[Statement, ...], returns: Expr, frame: Frame, table: ClassTable) -> Value:
    for statement in body:
        frame = execute(statement, frame, table)
    return evaluate(returns, frame, table)


def execute(statement: Statement, frame: Frame, table: ClassTable) -> Frame:
    match statement:
        case Declare(_, name, value) | Assign(name, value):
            return {**frame, name: evaluate(value, frame, table)}
        case Put(target, field, value):
            receiver, stored = evaluate(target, frame, table), evaluate(value, frame, table)
            with_field(receiver, field).fields[field] = stored
        case Store(target, value):
            receiver, stored = evaluate(target, frame, table), evaluate(value, frame, table)
            array = as_array(receiver)
            if stored is not None and not is_instance(stored, array.type.element, table):
                raise Stuck(f"ArrayStoreException: {stored.type} is stored into {array.type}")
            array.element = stored
        case IfNotNull(subject, then):
            if evaluate(subject, frame, table) is not None:
                return execute(then, frame, table)
    return frame


def evaluate(expr: Expr, frame: Frame, table: ClassTable) -> Value:
    match expr:
        case Null():
            return None
        case Var(name):
            if name not in frame:
                raise Stuck(f"{name} is not declared")
            return frame[name]
        case New(cls):
            return Instance(ClassType(cls), {field: None for field in table[cls].fields})
        case NewArray(element):
            return Array(ArrayType(element), None)
        case Get(target, field):
            return with_field(evaluate(target, frame, table), field).fields[field]
        case Load(array):
            return as_array(evaluate(array, frame, table)).element
        case Call(target, name, argument):
            receiver, value = evaluate(target, frame, table), evaluate(argument, frame, table)
            if receiver is None:
                raise NullPointerException(f"call of {name} on null")
            if not isinstance(receiver, Instance) or name not in table[receiver.type.name].methods:
                raise Stuck(f"method not found: {receiver.type} has no method {name}")
            method = table[receiver.type.name].methods[name]
            return run_body(method.body, method.returns, {"this": receiver, "x": value}, table)


def is_instance(value: Instance | Array, type_: Type, table: ClassTable) -> bool:
    """Java's instanceof, for which arrays are covariant whichever checker ran."""
    return CovariantArrays().is_subtype(value.type, type_, table)


def with_field(value: Value, field: FieldName) -> Instance:
    if value is None:
        raise NullPointerException(f"field {field} of null")
    if not isinstance(value, Instance) or field not in value.fields:
        raise Stuck(f"field not found: {value.type} has no field {field}")
    return value


def as_array(value: Value) -> Array:
    if value is None:
        raise NullPointerException("element of null")
    if not isinstance(value, Array):
        raise Stuck(f"{value.type} is not an array")
    return value


def show_program(program: Program) -> str:
    lines = []
    for name, cls in declarations(program).items():
        body = [f"  {field.type} {field.name};" for field in cls.fields]
        for m in cls.methods:
            body += ["  " + line for line in show_method(f"{m.result} {m.name}({m.param} x)", m.body, m.returns)]
        header = f"class {name} extends {cls.superclass} {{"
        lines += [header, *body, "}"] if body else [header + "}"]
    return "\n".join(lines + show_method("Object main()", program.body, program.returns))


def show_method(header: str, body: tuple[Statement, ...], returns: Expr) -> list[str]:
    return [header + " {", *(f"  {show(each)}" for each in body), f"  return {show(returns)};", "}"]


def show(node: Program | Statement | Expr) -> str:
    match node:
        case Program():
            return show_program(node)
        case Declare(type_, name, value):
            return f"{type_} {name} = {show(value)};"
        case Assign(name, value):
            return f"{name} = {show(value)};"
        case Put(target, field, value):
            return f"{show(Get(target, field))} = {show(value)};"
        case Store(array, value):
            return f"{show(Load(array))} = {show(value)};"
        case IfNotNull(subject, then):
            return f"if ({show(subject)} != null) {{ {show(then)} }}"
        case Null():
            return "null"
        case Var(name):
            return name
        case New(cls):
            return f"new {cls}()"
        case NewArray(element):
            return f"new {ArrayType(element)}".replace("[]", "[1]", 1)
        case Get(target, field):
            return f"{show(target)}.{field}"
        case Load(array):
            return f"({show(array)})[0]" if isinstance(array, NewArray) else f"{show(array)}[0]"
        case Call(target, method, argument):
            return f"{show(target)}.{method}({show(argument)})"


def class_of(superclass: ClassName, *declared: Field | Method) -> Class:
    fields = tuple(member for member in declared if isinstance(member, Field))
    return Class(superclass, fields, tuple(member for member in declared if isinstance(member, Method)))


NOTATION = """
    start: "class" "A" class_of "class" "B" class_of "Object" "main" "(" ")" _body -> program
    class_of: "extends" CLASS "{" (field | method)* "}"
    field: type NAME ";"
    method: type NAME "(" type "x" ")" _body
    _body: "{" statements "return" expr ";" "}"
    statements: statement* -> tuple
    statement: type (NAME | X) "=" expr ";" -> declare
             | NAME "=" expr ";" -> assign
             | expr "." NAME "=" expr ";" -> put
             | expr "[0]" "=" expr ";" -> store
             | "if" "(" expr "!=" "null" ")" "{" statement "}" -> ifnotnull
    ?expr: "null" -> null
         | NAME -> var
         | "new" CLASS "(" ")" -> new
         | "new" element -> newarray
         | expr "." NAME -> get
         | expr "[0]" -> load
         | expr "." NAME "(" expr ")" -> call
         | "(" expr ")"
    type: CLASS -> classtype
        | type "[]" -> arraytype
    element: CLASS "[1]" -> classtype
           | element "[]" -> arraytype
    X: "x"
"""
parse = lark_parser(NOTATION, Program | Field | Method | Statement | Expr | Type, class_of=class_of)

language = Language(
    grammar=Program,
    typecheck=Checker().check,
    evaluate=run,
    allowed=(NullPointerException,),
    depth=6,
    size=14,
    limits={Type: 2, Expr: 2, Statement: 3},
    width=2,
    fuel=6,
    show=show,
    parse=parse,
    about="imperative Java: classes, mutable fields, arrays, null and statements",
)

covariant_arrays = replace(
    language, typecheck=CovariantArrays().check, about="arrays are covariant, yet can be written"
)
