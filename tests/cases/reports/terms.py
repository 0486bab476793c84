"""One lambda calculus, checked in several styles."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Num:
    n: int


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Lam:
    var: str
    body: Term


@dataclass(frozen=True)
class App:
    fn: Term
    arg: Term


Term = Num | Var | Lam | App


@dataclass(frozen=True)
class TInt:
    def __str__(self):
        return "int"


@dataclass(frozen=True)
class TVar:
    name: str

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class TFun:
    dom: object
    cod: object

    def __str__(self):
        return f"({self.dom} -> {self.cod})"


def apply(s, t):
    match t:
        case TVar(name) if name in s:
            return apply(s, s[name])
        case TFun(a, b):
            return TFun(apply(s, a), apply(s, b))
    return t


def mgu(a, b):
    match a, b:
        case _ if a == b:
            return {}
        case (TVar(name), t) | (t, TVar(name)):
            return {name: t}
        case TFun(), TFun():
            s = mgu(a.dom, b.dom)
            return s | mgu(apply(s, a.cod), apply(s, b.cod))
    raise IllTyped(f"cannot unify {a} with {b}")


def w(e, gamma, supply):
    """Algorithm W."""
    match e:
        case Num():
            return {}, TInt()
        case Var(x):
            return {}, gamma[x]
        case Lam(x, body):
            a = TVar(f"t{next(supply)}")
            s, t = w(body, {**gamma, x: a}, supply)
            return s, TFun(apply(s, a), t)
        case App(f, x):
            s1, tf = w(f, gamma, supply)
            s2, tx = w(x, {k: apply(s1, v) for k, v in gamma.items()}, supply)
            r = TVar(f"t{next(supply)}")
            s3 = mgu(apply(s2, tf), TFun(tx, r))
            return s1 | s2 | s3, apply(s3, r)


algorithm_w = Language(Term, lambda e: w(e, {}, count())[1])


class Generator:
    def __init__(self):
        self.equations, self.n = [], 0

    def fresh(self):
        self.n += 1
        return TVar(f"t{self.n}")

    def gen(self, e, env):
        if isinstance(e, Num):
            return TInt()
        if isinstance(e, Var):
            return env[e.name]
        if isinstance(e, Lam):
            a = self.fresh()
            return TFun(a, self.gen(e.body, {**env, e.var: a}))
        f, x, r = self.gen(e.fn, env), self.gen(e.arg, env), self.fresh()
        self.equations.append((f, TFun(x, r)))
        return r


def solve(equations):
    s = {}
    for a, b in equations:
        s |= mgu(apply(s, a), apply(s, b))
    return s


def by_constraints(e):
    generator = Generator()
    t = generator.gen(e, {})
    return apply(solve(generator.equations), t)


constraints = Language(Term, by_constraints)


# Compilation to a stack machine, which only knows let and numbers.


@dataclass
class Push:
    n: int


@dataclass
class Load:
    slot: int


@dataclass
class Slide:
    pass


def emit(e, frame):
    match e:
        case Num(n):
            return [Push(n)]
        case Var(x):
            return [Load(frame.index(x) + 1)]
        case App(Lam(x, body), arg):
            return [*emit(arg, frame), *emit(body, [*frame, x]), Slide()]


def machine(code):
    stack, pc = [], 0
    while pc < len(code):
        instruction = code[pc]
        pc += 1
        if isinstance(instruction, Push):
            stack.append(instruction.n)
        elif isinstance(instruction, Load):
            if instruction.slot >= len(stack):
                raise Stuck("no such slot")
            stack.append(stack[instruction.slot])
        else:
            del stack[-2]
    return stack.pop()


compiled = Language(Term, by_constraints, machine, elaborate=lambda e, _: emit(e, []))


# Elaboration to a core language with classes of its own.


@dataclass(frozen=True)
class Const:
    n: int


@dataclass(frozen=True)
class Ref:
    name: str


@dataclass(frozen=True)
class Bind:
    name: str
    bound: object
    body: object


class Typed(NamedTuple):
    core: object
    type: object


def translate(e, env):
    match e:
        case Num(n):
            return Typed(Const(n), TInt())
        case Var(x):
            return Typed(Ref(x), env[x])
        case App(Lam(x, body), arg):
            bound = translate(arg, env)
            inner = translate(body, {**env, x: bound.type})
            return Typed(Bind(x + "'", bound.core, inner.core), inner.type)
    raise IllTyped("only let is allowed")


def run_core(c, env):
    match c:
        case Const(n):
            return n
        case Ref(x):
            if x not in env:
                raise Stuck(f"{x} is unbound")
            return env[x]
        case Bind(x, bound, body):
            return run_core(body, {**env, x: run_core(bound, env)})


def step_core(c):
    match c:
        case Bind(x, Const() as value, Ref(y)):
            return value if x == y else Ref(y)
    return None


elaborated = Language(Term, lambda e: translate(e, {}), lambda c: run_core(c, {}), elaborate=lambda _, r: r.core)
stepped = Language(
    Term,
    lambda e: translate(e, {}),
    step=step_core,
    is_value=lambda c: isinstance(c, Const),
    elaborate=lambda _, r: r.core,
)
