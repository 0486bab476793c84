"""Statements return the context for what follows; variables are boxed cells; functions close over them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Num:
    n: int


@dataclass(frozen=True)
class Tru:
    pass


@dataclass(frozen=True)
class Var:
    x: str


@dataclass(frozen=True)
class Inc:
    e: Expr


@dataclass(frozen=True)
class Thunk:
    e: Expr


@dataclass(frozen=True)
class Force:
    e: Expr


@dataclass(frozen=True)
class Do:
    stmts: list[Stmt]
    result: Expr


Expr = Num | Tru | Var | Inc | Thunk | Force | Do


@dataclass(frozen=True)
class Decl:
    x: str
    e: Expr


@dataclass(frozen=True)
class Assign:
    x: str
    e: Expr


@dataclass(frozen=True)
class Eval:
    e: Expr


Stmt = Decl | Assign | Eval


def checker(strict):
    def expr(e, g):
        match e:
            case Num():
                return "int"
            case Tru():
                return "bool"
            case Var(x) if x in g:
                return g[x]
            case Inc(a) if expr(a, g) == "int":
                return "int"
            case Thunk(a):
                return ("thunk", expr(a, g))
            case Force(a):
                t = expr(a, g)
                if isinstance(t, tuple):
                    return t[1]
            case Do(stmts, result):
                for s in stmts:
                    g = stmt(s, g)
                return expr(result, g)
        raise IllTyped(f"cannot type {e}")

    def stmt(s, g):
        t = expr(s.e, g)
        if isinstance(s, Decl):
            return {**g, s.x: t}
        if isinstance(s, Assign):
            if s.x not in g or (strict and g[s.x] != t):
                raise IllTyped("assign")
            return {**g, s.x: t}
        return g

    return lambda e: expr(e, {})


class Cell:
    def __init__(self, v):
        self.v = v


def ev(e, env):
    match e:
        case Num(n):
            return n
        case Tru():
            return True
        case Var(x):
            return env[x].v
        case Inc(a):
            v = ev(a, env)
            if type(v) is not int:
                raise Stuck("inc")
            return v + 1
        case Thunk(a):
            return lambda: ev(a, env)
        case Force(a):
            return ev(a, env)()
        case Do(stmts, result):
            for s in stmts:
                env = run(s, env)
            return ev(result, env)


def run(s, env):
    v = ev(s.e, env)
    if isinstance(s, Decl):
        return {**env, s.x: Cell(v)}
    if isinstance(s, Assign):
        env[s.x].v = v
    return env


language = Language(Expr, checker(True), lambda e: ev(e, {}), width=2)
buggy = replace(language, typecheck=checker(False))
