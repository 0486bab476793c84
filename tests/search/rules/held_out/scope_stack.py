"""A stack of dicts in the checker, a recursive `Env` class, functions of several parameters, and exceptions."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tcverify import Language, Stuck


class Ty: ...


@dataclass(frozen=True)
class IntTy(Ty): ...


@dataclass(frozen=True)
class BoolTy(Ty): ...


@dataclass(frozen=True)
class FnTy(Ty):
    params: tuple[Ty, ...]
    ret: Ty


INT, BOOL = IntTy(), BoolTy()


class Exp: ...


@dataclass
class Param:
    name: str
    ty: Ty


@dataclass
class Int(Exp):
    n: int


@dataclass
class Neg(Exp):
    operand: Exp


@dataclass
class Eq(Exp):
    lhs: Exp
    rhs: Exp


@dataclass
class Id(Exp):
    name: str


@dataclass
class Func(Exp):
    params: list[Param]
    body: Exp


@dataclass
class Call(Exp):
    callee: Exp
    args: list[Exp]


@dataclass
class Throw(Exp):
    code: Exp
    ty: Ty


@dataclass
class Try(Exp):
    body: Exp
    name: str
    handler: Exp


class TypeChecker:
    def __init__(self):
        self.scopes = [{}]

    @contextmanager
    def scope(self, bindings):
        self.scopes.append(bindings)
        try:
            yield
        finally:
            self.scopes.pop()

    def visit(self, node):
        method = getattr(self, "visit_" + node.__class__.__name__)
        return method(node)

    def same(self, actual, expected):
        if actual != expected:
            raise TypeError(f"expected {expected!r}, got {actual!r}")
        return actual

    def visit_Int(self, node):
        return INT

    def visit_Neg(self, node):
        return self.same(self.visit(node.operand), INT)

    def visit_Eq(self, node):
        self.same(self.visit(node.lhs), INT)
        self.same(self.visit(node.rhs), INT)
        return BOOL

    def visit_Id(self, node):
        for scope in reversed(self.scopes):
            if node.name in scope:
                return scope[node.name]
        raise TypeError(f"undefined name {node.name!r}")

    def visit_Func(self, node):
        with self.scope({p.name: p.ty for p in node.params}):
            return FnTy(tuple(p.ty for p in node.params), self.visit(node.body))

    def visit_Call(self, node):
        fn = self.visit(node.callee)
        if not isinstance(fn, FnTy) or len(fn.params) != len(node.args):
            raise TypeError("bad call")
        for i, arg in enumerate(node.args):
            self.same(self.visit(arg), fn.params[i])
        return fn.ret

    def visit_Throw(self, node):
        self.same(self.visit(node.code), INT)
        return node.ty

    def visit_Try(self, node):
        ty = self.visit(node.body)
        with self.scope({node.name: INT}):
            return self.same(self.visit(node.handler), ty)


class ThrowsAnything(TypeChecker):
    def visit_Throw(self, node):
        self.visit(node.code)
        return node.ty


class Thrown(Exception):
    def __init__(self, code):
        super().__init__("uncaught exception")
        self.code = code


@dataclass
class Env:
    values: dict = field(default_factory=dict)
    outer: Env | None = None

    def get(self, name):
        if name in self.values:
            return self.values[name]
        if self.outer is None:
            raise Stuck(f"undefined name {name}")
        return self.outer.get(name)


def number(value):
    if type(value) is not int:
        raise Stuck("not a number")
    return value


def interp(node, env):
    match node:
        case Int(n):
            return n
        case Neg(operand):
            return -number(interp(operand, env))
        case Eq(lhs, rhs):
            return number(interp(lhs, env)) == number(interp(rhs, env))
        case Id(name):
            return env.get(name)
        case Func(params, body):

            def function(*args):
                return interp(body, Env(dict(zip([p.name for p in params], args, strict=True)), env))

            return function
        case Call(callee, args):
            return interp(callee, env)(*[interp(arg, env) for arg in args])
        case Throw(code):
            raise Thrown(interp(code, env))
        case Try(body, name, handler):
            try:
                return interp(body, env)
            except Thrown as thrown:
                return interp(handler, Env({name: thrown.code}, env))


language = Language(
    Exp, lambda e: TypeChecker().visit(e), lambda e: interp(e, Env()), rejects=(TypeError,), allowed=(Thrown,)
)
buggy = replace(language, typecheck=lambda e: ThrowsAnything().visit(e))
