"""Hindley-Milner inference with a substitution."""

from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import Language, IllTyped, Stuck

Name = Literal["f", "x"]


@dataclass(frozen=True)
class Lit:
    value: Literal[7, False]


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Lam:
    name: Name
    body: Expr


@dataclass(frozen=True)
class App:
    fn: Expr
    arg: Expr


@dataclass(frozen=True)
class Let:
    name: Name
    value: Expr
    body: Expr


@dataclass(frozen=True)
class Inc:
    arg: Expr


@dataclass(frozen=True)
class Cond:
    test: Expr
    yes: Expr
    no: Expr


Expr = Lit | Var | Lam | App | Let | Inc | Cond


@dataclass(frozen=True)
class TVar:
    id: int


@dataclass(frozen=True)
class TCon:
    name: str


@dataclass(frozen=True)
class TFun:
    arg: object
    res: object


INT, BOOL = TCon("int"), TCon("bool")


class Infer:
    def __init__(self):
        self.n, self.sub = 0, {}

    def fresh(self):
        self.n += 1
        return TVar(self.n)

    def resolve(self, t):
        if isinstance(t, TVar) and t in self.sub:
            return self.resolve(self.sub[t])
        if isinstance(t, TFun):
            return TFun(self.resolve(t.arg), self.resolve(t.res))
        return t

    def free(self, t):
        t = self.resolve(t)
        if isinstance(t, TFun):
            return self.free(t.arg) + self.free(t.res)
        return [t] if isinstance(t, TVar) else []

    def unify(self, a, b):
        a, b = self.resolve(a), self.resolve(b)
        if a == b:
            return
        if isinstance(a, TVar):
            if a in self.free(b):
                raise IllTyped("occurs")
            self.sub[a] = b
        elif isinstance(b, TVar):
            self.unify(b, a)
        elif isinstance(a, TFun) and isinstance(b, TFun):
            self.unify(a.arg, b.arg)
            self.unify(a.res, b.res)
        else:
            raise IllTyped("clash")

    def generalise(self, t, env):
        held = [v for bound, u in env.values() for v in self.free(u) if v not in bound]
        return [v for v in self.free(t) if v not in held], self.resolve(t)

    def instantiate(self, t, names):
        if isinstance(t, TFun):
            return TFun(self.instantiate(t.arg, names), self.instantiate(t.res, names))
        return names.get(t, t)

    def infer(self, e, env):
        match e:
            case Lit(v):
                return BOOL if v is False else INT
            case Var(x):
                if x not in env:
                    raise IllTyped(x)
                bound, t = env[x]
                return self.instantiate(t, {v: self.fresh() for v in bound})
            case Lam(x, body):
                a = self.fresh()
                return TFun(a, self.infer(body, {**env, x: ([], a)}))
            case App(f, a):
                r = self.fresh()
                self.unify(self.infer(f, env), TFun(self.infer(a, env), r))
                return r
            case Let(x, v, body):
                scheme = self.generalise(self.infer(v, env), env)
                return self.infer(body, {**env, x: scheme})
            case Inc(a):
                self.unify(self.infer(a, env), INT)
                return INT
            case Cond(c, y, n):
                self.unify(self.infer(c, env), BOOL)
                t = self.infer(y, env)
                self.unify(t, self.infer(n, env))
                return t


def typecheck(e):
    i = Infer()
    return i.resolve(i.infer(e, {}))


@dataclass
class Closure:
    name: str
    body: object
    env: dict


def ev(e, env):
    match e:
        case Lit(v):
            return v
        case Var(x):
            return env[x]
        case Lam(x, b):
            return Closure(x, b, env)
        case App(f, a):
            c, v = ev(f, env), ev(a, env)
            if not isinstance(c, Closure):
                raise Stuck("call")
            return ev(c.body, {**c.env, c.name: v})
        case Let(x, v, b):
            return ev(b, {**env, x: ev(v, env)})
        case Inc(a):
            v = ev(a, env)
            if type(v) is not int:
                raise Stuck("inc")
            return v + 1
        case Cond(c, y, n):
            v = ev(c, env)
            if type(v) is not bool:
                raise Stuck("cond")
            return ev(y if v else n, env)


language = Language(grammar=Expr, typecheck=typecheck, evaluate=lambda e: ev(e, {}))
