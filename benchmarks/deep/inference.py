"""Hindley-Milner inference with extensible records, whose labels are scoped as in Leijen's calculus.

Type variables are mutable cells, and generalisation goes by Rémy's levels: a variable records the outermost `let`
whose environment can see it, and a `let` generalises those that are deeper than itself.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from tcverify import IllTyped, Language, Stuck

Label = Literal["a", "b"]


class Expr:
    pass


class Lit(Expr):
    def __init__(self, value: int | bool) -> None:
        self.value = value


class Var(Expr):
    def __init__(self, name: str) -> None:
        self.name = name


class Fun(Expr):
    def __init__(self, param: str, body: Expr) -> None:
        self.param, self.body = param, body


class Call(Expr):
    def __init__(self, function: Expr, argument: Expr) -> None:
        self.function, self.argument = function, argument


class Let(Expr):
    def __init__(self, name: str, bound: Expr, body: Expr) -> None:
        self.name, self.bound, self.body = name, bound, body


class If(Expr):
    def __init__(self, test: Expr, then: Expr, otherwise: Expr) -> None:
        self.test, self.then, self.otherwise = test, then, otherwise


class Empty(Expr):
    def __init__(self) -> None:
        pass


class Extend(Expr):
    def __init__(self, label: Label, value: Expr, record: Expr) -> None:
        self.label, self.value, self.record = label, value, record


class Select(Expr):
    def __init__(self, record: Expr, label: Label) -> None:
        self.record, self.label = record, label


class TypeVariable:
    def __init__(self, level: int) -> None:
        self.level = level
        self.link: Type | None = None


class Operator:
    """int, bool, a function (parameter, result), a record (row), the empty row, or a row (field, rest)."""

    def __init__(self, name: str, *args: Type, label: Label | None = None) -> None:
        self.name, self.args, self.label = name, args, label


Type = TypeVariable | Operator
#: A type, and the level above which its variables are generic.
Scheme = tuple[Type, int | None]


def row(label: Label, field: Type, rest: Type) -> Operator:
    return Operator("row", field, rest, label=label)


def prune(type_: Type) -> Type:
    while isinstance(type_, TypeVariable) and type_.link is not None:
        type_ = type_.link
    return type_


def occurs(variable: TypeVariable, type_: Type) -> bool:
    type_ = prune(type_)
    return type_ is variable or (isinstance(type_, Operator) and any(occurs(variable, arg) for arg in type_.args))


def tail_of(type_: Type) -> Type:
    type_ = prune(type_)
    return tail_of(type_.args[1]) if isinstance(type_, Operator) and type_.name == "row" else type_


class Inference:
    def __init__(self) -> None:
        self.level = 0

    @classmethod
    def check(cls, program: Expr) -> Type:
        return prune(cls().infer(program, {}))

    def fresh(self) -> TypeVariable:
        return TypeVariable(self.level)

    def infer(self, expr: Expr, env: dict[str, Scheme]) -> Type:
        if isinstance(expr, Lit):
            return Operator("bool" if isinstance(expr.value, bool) else "int")
        if isinstance(expr, Var):
            if expr.name not in env:
                raise IllTyped(f"unbound variable {expr.name}")
            type_, level = env[expr.name]
            return type_ if level is None else self.instantiate(type_, level, {})
        if isinstance(expr, Fun):
            param = self.fresh()
            return Operator("function", param, self.infer(expr.body, {**env, expr.param: (param, None)}))
        if isinstance(expr, Call):
            function, argument, result = self.infer(expr.function, env), self.infer(expr.argument, env), self.fresh()
            self.unify(function, Operator("function", argument, result))
            return result
        if isinstance(expr, Let):
            self.level += 1
            bound = self.infer(expr.bound, env)
            self.level -= 1
            return self.infer(expr.body, {**env, expr.name: (bound, self.level)})
        if isinstance(expr, If):
            self.unify(Operator("bool"), self.infer(expr.test, env))
            result = self.infer(expr.then, env)
            self.unify(result, self.infer(expr.otherwise, env))
            return result
        if isinstance(expr, Extend):
            field, rest = self.infer(expr.value, env), self.fresh()
            self.unify(Operator("record", rest), self.infer(expr.record, env))
            return Operator("record", row(expr.label, field, rest))
        if isinstance(expr, Select):
            field = self.fresh()
            self.unify(Operator("record", row(expr.label, field, self.fresh())), self.infer(expr.record, env))
            return field
        return Operator("record", Operator("empty"))

    def instantiate(self, type_: Type, level: int, copies: dict[TypeVariable, Type]) -> Type:
        type_ = prune(type_)
        if isinstance(type_, Operator):
            args = [self.instantiate(arg, level, copies) for arg in type_.args]
            return Operator(type_.name, *args, label=type_.label)
        return copies.setdefault(type_, self.fresh()) if type_.level > level else type_

    def unify(self, left: Type, right: Type) -> None:
        left, right = prune(left), prune(right)
        if left is right:
            return
        if isinstance(left, TypeVariable):
            self.bind(left, right)
        elif isinstance(right, TypeVariable):
            self.bind(right, left)
        elif left.name != right.name:
            raise IllTyped(f"cannot unify {left.name} with {right.name}")
        elif left.name == "row":
            field, rest = self.extract(right, left.label, tail_of(left))
            self.unify(left.args[0], field)
            self.unify(left.args[1], rest)
        else:
            for first, second in zip(left.args, right.args, strict=True):
                self.unify(first, second)

    def bind(self, variable: TypeVariable, type_: Type) -> None:
        if occurs(variable, type_):
            raise IllTyped("infinite type")
        self.lower(type_, variable.level)
        variable.link = type_

    def lower(self, type_: Type, level: int) -> None:
        """Whatever can see a variable can see all of the type that it is bound to."""
        type_ = prune(type_)
        if isinstance(type_, TypeVariable):
            type_.level = min(type_.level, level)
        else:
            for arg in type_.args:
                self.lower(arg, level)

    def extract(self, type_: Type, label: Label, other_tail: Type) -> tuple[Type, Type]:
        """The first field of a row with this label, and the row without it. An open row grows to have one."""
        type_ = prune(type_)
        if isinstance(type_, TypeVariable):
            if type_ is other_tail:
                raise IllTyped("infinite row")
            return self.grow(type_, label)
        if type_.name != "row":
            raise IllTyped(f"no field {label}")
        if type_.label == label:
            return type_.args[0], type_.args[1]
        field, rest = self.extract(type_.args[1], label, other_tail)
        return field, row(type_.label, type_.args[0], rest)

    def grow(self, tail: TypeVariable, label: Label) -> tuple[Type, Type]:
        field, rest = TypeVariable(tail.level), TypeVariable(tail.level)
        tail.link = row(label, field, rest)
        return field, rest


@dataclass
class Closure:
    function: Fun
    env: dict[str, Value]


Value = int | bool | Closure | dict[str, "Value"]


def evaluate(expr: Expr, env: dict[str, Value]) -> Value:
    if isinstance(expr, Lit):
        return expr.value
    if isinstance(expr, Var):
        return env[expr.name]
    if isinstance(expr, Fun):
        return Closure(expr, env)
    if isinstance(expr, Call):
        closure, argument = evaluate(expr.function, env), evaluate(expr.argument, env)
        if not isinstance(closure, Closure):
            raise Stuck("not a function")
        return evaluate(closure.function.body, {**closure.env, closure.function.param: argument})
    if isinstance(expr, Let):
        return evaluate(expr.body, {**env, expr.name: evaluate(expr.bound, env)})
    if isinstance(expr, If):
        test = evaluate(expr.test, env)
        if not isinstance(test, bool):
            raise Stuck("not a boolean")
        return evaluate(expr.then if test else expr.otherwise, env)
    if isinstance(expr, Extend):
        value, record = evaluate(expr.value, env), evaluate(expr.record, env)
        if not isinstance(record, dict):
            raise Stuck("not a record")
        return {**record, expr.label: value}
    if isinstance(expr, Select):
        record = evaluate(expr.record, env)
        if not isinstance(record, dict) or expr.label not in record:
            raise Stuck(f"no field {expr.label}")
        return record[expr.label]
    return {}


def run(program: Expr) -> Value:
    return evaluate(program, {})


language = Language(grammar=Expr, typecheck=Inference.check, evaluate=run, about="inference with rows and levels")


class YoungRow(Inference):
    def grow(self, tail: TypeVariable, label: Label) -> tuple[Type, Type]:
        field, rest = self.fresh(), self.fresh()
        tail.link = row(label, field, rest)
        return field, rest


class ResultOnly(Inference):
    def lower(self, type_: Type, level: int) -> None:
        type_ = prune(type_)
        if isinstance(type_, Operator) and type_.name == "function":
            self.lower(type_.args[1], level)
        else:
            super().lower(type_, level)


class Unpruned(Inference):
    def lower(self, type_: Type, level: int) -> None:
        if isinstance(type_, TypeVariable):
            type_.level = min(type_.level, level)
        else:
            for arg in type_.args:
                self.lower(arg, level)


young_row = replace(language, typecheck=YoungRow.check, about="an open row grows by variables of the current level")
result_only = replace(language, typecheck=ResultOnly.check, about="levels are not lowered in a function's parameter")
unpruned = replace(language, typecheck=Unpruned.check, about="lowering levels does not follow a variable's link")

X, Y, ZERO = Var("x"), Var("y"), Lit(0)
SELECT_A = Fun("x", Select(X, "a"))
WITNESSES = {
    "young_row": Call(
        Fun("x", Let("y", Select(Extend("a", ZERO, X), "b"), Select(Y, "a"))), Extend("b", ZERO, Empty())
    ),
    "result_only": Call(Fun("x", Let("y", Fun("y", Call(X, Y)), Call(Y, ZERO))), SELECT_A),
    "unpruned": Call(
        Fun("x", Let("y", Call(Fun("y", Select(Select(Y, "a"), "a")), X), Select(Y, "a"))),
        Extend("a", Extend("a", ZERO, Empty()), Empty()),
    ),
}
