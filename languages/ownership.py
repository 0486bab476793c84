"""Ownership types (Clarke, Potter and Noble): an object can be reached only from inside its owner.

Both classes are declared as `class A<o, p>`: o is the object's owner, and p is another owner, outside o, whose
objects it may use. So every method sees the nesting this, o, p, world. Using null is an allowed error.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck, lark_parser

ClassName = Literal["A", "B"]
FieldName = Literal["f", "g"]
MethodName = Literal["m", "n"]
Owner = Literal["world", "p", "o", "this"]

#: How deep inside the world each owner is.
NESTING = {"world": 0, "p": 1, "o": 2, "this": 3}


@dataclass(frozen=True)
class Type:
    cls: ClassName
    o: Owner
    p: Owner

    def __str__(self) -> str:
        return f"{self.cls}<{self.o}, {self.p}>"


@dataclass(frozen=True)
class NullType:
    """The type of null, which programs cannot write."""

    def __str__(self) -> str:
        return "null"


@dataclass(frozen=True)
class Null: ...


@dataclass(frozen=True)
class Var:
    name: Literal["this", "x"]


@dataclass(frozen=True)
class New:
    cls: ClassName
    o: Owner
    p: Owner


@dataclass(frozen=True)
class Get:
    target: Expr
    field: FieldName


@dataclass(frozen=True)
class Call:
    target: Expr
    method: MethodName
    argument: Expr


Expr = Null | Var | New | Get | Call


@dataclass(frozen=True)
class Put:
    target: Expr
    field: FieldName
    value: Expr


@dataclass(frozen=True)
class Field:
    type: Type
    name: FieldName


@dataclass(frozen=True)
class Method:
    result: Type
    name: MethodName
    param: Type
    body: tuple[Put, ...]
    returns: Expr


@dataclass(frozen=True)
class Class:
    fields: tuple[Field, ...]
    methods: tuple[Method, ...]


@dataclass(frozen=True)
class Program:
    """The declarations of the classes A and B, and the main expression, which runs outside every object."""

    a: Class
    b: Class
    main: Expr


@dataclass(frozen=True)
class Members:
    fields: dict[FieldName, Type]
    methods: dict[MethodName, Method]


ClassTable = dict[ClassName, Members]
Context = dict[str, Type]


def declarations(program: Program) -> dict[ClassName, Class]:
    return {"A": program.a, "B": program.b}


def class_table(program: Program) -> ClassTable:
    return {
        name: Members({field.name: field.type for field in cls.fields}, {m.name: m for m in cls.methods})
        for name, cls in declarations(program).items()
    }


class Checker:
    def check(self, program: Program) -> Type | NullType:
        table = class_table(program)
        for name, cls in declarations(program).items():
            self.check_class(name, cls, table)
        return self.type_of(program.main, {}, table)

    def check_class(self, name: ClassName, cls: Class, table: ClassTable) -> None:
        if len(table[name].fields) < len(cls.fields) or len(table[name].methods) < len(cls.methods):
            raise IllTyped(f"{name} has two members of the same name")
        for field in cls.fields:
            well_formed(field.type)
        for method in cls.methods:
            context = {"this": Type(name, "o", "p"), "x": well_formed(method.param)}
            for put in method.body:
                declared = self.type_of_field(put.target, put.field, context, table)
                expect(self.type_of(put.value, context, table), declared)
            expect(self.type_of(method.returns, context, table), well_formed(method.result))

    def type_of(self, expr: Expr, context: Context, table: ClassTable) -> Type | NullType:
        match expr:
            case Null():
                return NullType()
            case Var(name):
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case New(cls, o, p):
                if "this" not in context and o != "world":
                    raise IllTyped(f"outside a class, the only owner is world, not {o}")
                return well_formed(Type(cls, o, p))
            case Get(target, field):
                return self.type_of_field(target, field, context, table)
            case Call(target, name, argument):
                receiver = self.type_of(target, context, table)
                if not isinstance(receiver, Type) or name not in table[receiver.cls].methods:
                    raise IllTyped(f"{receiver} has no method {name}")
                method = table[receiver.cls].methods[name]
                expect(self.type_of(argument, context, table), self.seen_through(target, receiver, method.param))
                return self.seen_through(target, receiver, method.result)

    def type_of_field(self, target: Expr, field: FieldName, context: Context, table: ClassTable) -> Type:
        receiver = self.type_of(target, context, table)
        if not isinstance(receiver, Type) or field not in table[receiver.cls].fields:
            raise IllTyped(f"{receiver} has no field {field}")
        return self.seen_through(target, receiver, table[receiver.cls].fields[field])

    def seen_through(self, target: Expr, receiver: Type, declared: Type) -> Type:
        """The type of a member of `target`. Only the object itself can name what it owns."""
        if declared.o == "this" and target != Var("this"):
            raise IllTyped(f"a member of type {declared} can be used only through this")
        return substitute(declared, receiver)


class LeakedOwner(Checker):
    def seen_through(self, target: Expr, receiver: Type, declared: Type) -> Type:
        """Anyone may use any member, though `this` in its type means the receiver."""
        return substitute(declared, receiver)


def substitute(declared: Type, receiver: Type) -> Type:
    actual: dict[Owner, Owner] = {"world": "world", "p": receiver.p, "o": receiver.o, "this": "this"}
    return Type(declared.cls, actual[declared.o], actual[declared.p])


def well_formed(type_: Type) -> Type:
    if NESTING[type_.o] < NESTING[type_.p]:
        raise IllTyped(f"in {type_}, the owner {type_.o} is not inside {type_.p}")
    return type_


def expect(found: Type | NullType, expected: Type) -> None:
    if found != NullType() and found != expected:
        raise IllTyped(f"expected {expected}, found {found}")


class NullPointerException(Exception):
    """A use of null, which the types never promised to prevent."""


@dataclass(eq=False)
class Instance:
    """An object. As an owner, None stands for the world."""

    cls: ClassName
    o: Instance | None
    p: Instance | None
    fields: dict[FieldName, Value]

    def __str__(self) -> str:
        return f"an instance of {self.cls} owned by {self.o or 'the world'}"


Value = Instance | None
Frame = dict[str, Value]


def is_inside(inner: Instance | None, owner: Instance | None) -> bool:
    return owner is None or inner is owner or (inner is not None and is_inside(inner.o, owner))


def reach(source: Instance | None, value: Value) -> Value:
    """Hand `value` to the object `source`, or to the main expression if that is None."""
    if value is not None and not is_inside(source, value.o):
        raise Stuck(f"an instance of {value.cls} is reached from outside its owner")
    return value


def run(program: Program) -> Value:
    return evaluate(program.main, {}, class_table(program))


def evaluate(expr: Expr, frame: Frame, table: ClassTable) -> Value:
    this = frame.get("this")
    match expr:
        case Null():
            return None
        case Var(name):
            if name not in frame:
                raise Stuck(f"{name} is unbound")
            return frame[name]
        case New(cls, o, p):
            fields: dict[FieldName, Value] = {field: None for field in table[cls].fields}
            return Instance(cls, actual_owner(o, this), actual_owner(p, this), fields)
        case Get(target, field):
            return reach(this, with_field(evaluate(target, frame, table), field).fields[field])
        case Call(target, name, argument):
            receiver, value = evaluate(target, frame, table), evaluate(argument, frame, table)
            if receiver is None:
                raise NullPointerException(f"call of {name} on null")
            if name not in table[receiver.cls].methods:
                raise Stuck(f"method not found: {receiver.cls} has no method {name}")
            callee = {"this": receiver, "x": reach(receiver, value)}
            return reach(this, invoke(table[receiver.cls].methods[name], callee, table))


def invoke(method: Method, frame: Frame, table: ClassTable) -> Value:
    for put in method.body:
        receiver, value = evaluate(put.target, frame, table), evaluate(put.value, frame, table)
        holder = with_field(receiver, put.field)
        holder.fields[put.field] = reach(holder, value)
    return evaluate(method.returns, frame, table)


def actual_owner(owner: Owner, this: Instance | None) -> Instance | None:
    if owner == "world":
        return None
    if this is None:
        raise Stuck(f"there is no owner {owner} outside a class")
    return {"p": this.p, "o": this.o, "this": this}[owner]


def with_field(value: Value, field: FieldName) -> Instance:
    if value is None:
        raise NullPointerException(f"field {field} of null")
    if field not in value.fields:
        raise Stuck(f"field not found: {value.cls} has no field {field}")
    return value


def show_program(program: Program) -> str:
    lines = []
    for name, cls in declarations(program).items():
        body = [f"  {field.type} {field.name};" for field in cls.fields]
        for method in cls.methods:
            body.append(f"  {method.result} {method.name}({method.param} x) {{")
            body += [f"    {show(put)}" for put in method.body]
            body += [f"    return {show(method.returns)};", "  }"]
        header = f"class {name}<o, p> {{"
        lines += [header, *body, "}"] if body else [header + "}"]
    return "\n".join([*lines, "Object main() {", f"  return {show(program.main)};", "}"])


def show(node: Program | Put | Expr) -> str:
    match node:
        case Program():
            return show_program(node)
        case Put(target, field, value):
            return f"{show(target)}.{field} = {show(value)};"
        case Null():
            return "null"
        case Var(name):
            return name
        case New(cls, o, p):
            return f"new {Type(cls, o, p)}()"
        case Get(target, field):
            return f"{show(target)}.{field}"
        case Call(target, method, argument):
            return f"{show(target)}.{method}({show(argument)})"


def class_of(*declared: Field | Method) -> Class:
    fields = tuple(member for member in declared if isinstance(member, Field))
    return Class(fields, tuple(member for member in declared if isinstance(member, Method)))


NOTATION = """
    start: "class" "A" class_of "class" "B" class_of "Object" "main" "(" ")" "{" "return" expr ";" "}" -> program
    class_of: "<" "o" "," "p" ">" "{" (field | method)* "}"
    field: type NAME ";"
    method: type NAME "(" type "x" ")" "{" puts "return" expr ";" "}"
    puts: put* -> tuple
    put: expr "." NAME "=" expr ";"
    ?expr: "null" -> null
         | NAME -> var
         | "new" CLASS "<" NAME "," NAME ">" "(" ")" -> new
         | expr "." NAME -> get
         | expr "." NAME "(" expr ")" -> call
         | "(" expr ")"
    type: CLASS "<" NAME "," NAME ">"
"""
parse = lark_parser(NOTATION, Program | Field | Method | Put | Expr | Type, class_of=class_of)

language = Language(
    grammar=Program,
    typecheck=Checker().check,
    evaluate=run,
    allowed=(NullPointerException,),
    depth=5,
    limits={Expr: 2},
    width=1,
    fuel=6,
    show=show,
    parse=parse,
    about="ownership types: classes with owner parameters, whose objects stay inside their owners",
)

leaked_owner = replace(
    language, typecheck=LeakedOwner().check, about="what an object owns can be reached through its members"
)
