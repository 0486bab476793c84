"""NodeVisitor-style dispatch with an env argument, linked frozen environments, pattern matching with arms, lists."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class TNum:
    pass


@dataclass(frozen=True)
class TUnit:
    pass


@dataclass(frozen=True)
class TList:
    elem: Type


@dataclass(frozen=True)
class TOpt:
    elem: Type


@dataclass(frozen=True)
class TPair:
    fst: Type
    snd: Type


Type = TNum | TUnit | TList | TOpt | TPair


@dataclass(frozen=True)
class PVar:
    name: str


@dataclass(frozen=True)
class PWild:
    pass


@dataclass(frozen=True)
class PPair:
    a: Pat
    b: Pat


Pat = PVar | PWild | PPair


@dataclass(frozen=True)
class Num:
    n: int


@dataclass(frozen=True)
class Unit:
    pass


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Mul:
    a: Expr
    b: Expr


@dataclass(frozen=True)
class ListLit:
    ty: Type
    items: tuple[Expr, ...]


@dataclass(frozen=True)
class Append:
    a: Expr
    b: Expr


@dataclass(frozen=True)
class Head:
    e: Expr


@dataclass(frozen=True)
class Map:
    x: str
    over: Expr
    body: Expr


@dataclass(frozen=True)
class Fold:
    acc: str
    x: str
    over: Expr
    init: Expr
    body: Expr


@dataclass(frozen=True)
class OrElse:
    e: Expr
    default: Expr


Expr = Num | Unit | Var | Mul | ListLit | Append | Head | Map | Fold | OrElse


@dataclass(frozen=True)
class Bind:
    name: str
    item: Any
    rest: Bind | None


def look(env, name):
    while env:
        if env.name == name:
            return env.item
        env = env.rest
    raise LookupError(name)


class Visitor:
    def visit(self, node, env):
        return getattr(self, f"visit_{node.__class__.__name__}")(node, env)


class Types(Visitor):
    def of(self, cls, node, env):
        t = self.visit(node, env)
        if not isinstance(t, cls):
            raise IllTyped(f"expected {cls.__name__}, got {t!r}")
        return t

    def same(self, a, b):
        if a != b:
            raise IllTyped(f"{a} != {b}")
        return a

    def visit_Num(self, n, env):
        return TNum()

    def visit_Unit(self, n, env):
        return TUnit()

    def visit_Var(self, n, env):
        try:
            return look(env, n.name)
        except LookupError as e:
            raise IllTyped(f"unbound {e}") from e

    def visit_Mul(self, n, env):
        return self.same(self.of(TNum, n.a, env), self.of(TNum, n.b, env))

    def visit_ListLit(self, n, env):
        for item in n.items:
            self.same(self.visit(item, env), n.ty)
        return TList(n.ty)

    def visit_Append(self, n, env):
        return self.same(self.of(TList, n.a, env), self.of(TList, n.b, env))

    def visit_Head(self, n, env):
        return TOpt(self.of(TList, n.e, env).elem)

    def visit_Map(self, n, env):
        return TList(self.visit(n.body, Bind(n.x, self.of(TList, n.over, env).elem, env)))

    def visit_Fold(self, n, env):
        elem, acc = self.of(TList, n.over, env).elem, self.visit(n.init, env)
        return self.same(acc, self.visit(n.body, Bind(n.x, elem, Bind(n.acc, acc, env))))

    def visit_OrElse(self, n, env):
        return self.same(self.of(TOpt, n.e, env).elem, self.visit(n.default, env))


class Bad(Types):
    def visit_Append(self, n, env):
        self.of(TList, n.b, env)
        return self.of(TList, n.a, env)


@dataclass(frozen=True)
class Some:
    value: Any


class Eval(Visitor):
    def visit_Num(self, n, env):
        return n.n

    def visit_Unit(self, n, env):
        return ()

    def visit_Var(self, n, env):
        return look(env, n.name)

    def visit_Mul(self, n, env):
        a, b = self.visit(n.a, env), self.visit(n.b, env)
        if not (isinstance(a, int) and isinstance(b, int)):
            raise Stuck("mul")
        return a * b

    def visit_ListLit(self, n, env):
        return [self.visit(i, env) for i in n.items]

    def visit_Append(self, n, env):
        return self.visit(n.a, env) + self.visit(n.b, env)

    def visit_Head(self, n, env):
        xs = self.visit(n.e, env)
        return Some(xs[0]) if xs else None

    def visit_Map(self, n, env):
        return [self.visit(n.body, Bind(n.x, v, env)) for v in self.visit(n.over, env)]

    def visit_Fold(self, n, env):
        acc = self.visit(n.init, env)
        for v in self.visit(n.over, env):
            acc = self.visit(n.body, Bind(n.x, v, Bind(n.acc, acc, env)))
        return acc

    def visit_OrElse(self, n, env):
        v = self.visit(n.e, env)
        return self.visit(n.default, env) if v is None else v.value


language = Language(Expr, lambda e: Types().visit(e, None), lambda e: Eval().visit(e, None), width=2)
buggy = replace(language, typecheck=lambda e: Bad().visit(e, None))
