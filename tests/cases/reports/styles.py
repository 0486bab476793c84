"""More ways to write a checker."""

from __future__ import annotations

from dataclasses import dataclass
from functools import singledispatch

from tcverify import Grammar, IllTyped, Language, Stuck


class Expr:
    def check(self, ctx, ty):
        found = self.synth(ctx)
        if found != ty:
            raise IllTyped(f"{found} is not {ty}")

    def synth(self, ctx):
        raise IllTyped("needs an annotation")


@dataclass
class Num(Expr):
    n: int

    def synth(self, ctx):
        return "int"


@dataclass
class Var(Expr):
    name: str

    def synth(self, ctx):
        return ctx[self.name]


@dataclass
class Let(Expr):
    name: str
    bound: Term
    body: Term

    def check(self, ctx, ty):
        self.body.check({**ctx, self.name: self.bound.synth(ctx)}, ty)


@dataclass
class Add(Expr):
    left: Term
    right: Term

    def synth(self, ctx):
        self.left.check(ctx, "int")
        self.right.check(ctx, "int")
        return "int"


Term = Num | Var | Let | Add

methods = Language(Term, lambda e: e.check({}, "int"))


@singledispatch
def leftover(e, avail):
    return "int", avail


@leftover.register
def _(e: Var, avail):
    if e.name not in avail:
        raise IllTyped(f"{e.name} is used up")
    return avail[e.name], {k: v for k, v in avail.items() if k != e.name}


@leftover.register
def _(e: Let, avail):
    t, avail = leftover(e.bound, avail)
    return leftover(e.body, {**avail, e.name: t})


@leftover.register
def _(e: Add, avail):
    _, avail = leftover(e.left, avail)
    return leftover(e.right, avail)


linear = Language(Term, lambda e: leftover(e, {})[0])


class Collector:
    """Leaves each type in an attribute, and reports errors at the end."""

    def __init__(self):
        self.symbols, self.errors, self.result = {}, [], None

    def visit(self, e):
        getattr(self, "on_" + type(e).__name__)(e)

    def on_Num(self, e):
        self.result = "int"

    def on_Var(self, e):
        if e.name not in self.symbols:
            self.errors.append(f"unbound {e.name}")
        self.result = self.symbols.get(e.name, "error")

    def on_Let(self, e):
        self.visit(e.bound)
        self.symbols[e.name] = self.result
        self.visit(e.body)

    def on_Add(self, e):
        self.visit(e.left)
        self.visit(e.right)
        self.result = "int"


def collect(e):
    collector = Collector()
    collector.visit(e)
    if collector.errors:
        raise IllTyped(collector.errors[0])
    return collector.result


def store_passing(e, env, heap):
    match e:
        case Num(n):
            return len(heap), [*heap, n]
        case Var(x):
            return env[x], heap
        case Let(x, bound, body):
            address, heap = store_passing(bound, env, heap)
            return store_passing(body, {**env, x: address}, heap)
        case Add(left, right):
            a, heap = store_passing(left, env, heap)
            b, heap = store_passing(right, env, heap)
            return len(heap), [*heap, heap[a] + heap[b]]


collecting = Language(Term, collect, lambda e: store_passing(e, {}, [])[0])


def push(n):
    return {"op": "push", "n": n}


def add():
    return {"op": "add"}


def dup():
    return {"op": "dup"}


def program(code):
    return {"code": code}


STACK = []


def verify(p):
    depth = 0
    for i in p["code"]:
        if i["op"] == "push":
            depth += 1
        elif i["op"] == "dup":
            depth += 1
        elif depth < 2:
            raise IllTyped("underflow")
        else:
            depth -= 1
    return depth


def do(i):
    if i["op"] == "push":
        STACK.append(i["n"])
    elif not STACK:
        raise Stuck("empty stack")
    else:
        STACK.append(STACK[-1] if i["op"] == "dup" else STACK.pop() + STACK.pop())


def interpret(p):
    STACK.clear()
    for i in p["code"]:
        do(i)
    return list(STACK)


forth = Language(
    Grammar("p", p=[(program, ["i"])], i=[(push, "n"), (add,), (dup,)], n=[0, 1]), verify, interpret, width=4
)


@dataclass(frozen=True)
class Star:
    pass


@dataclass(frozen=True)
class Ix:
    index: int


@dataclass(frozen=True)
class Pi:
    dom: Core
    cod: Core


@dataclass(frozen=True)
class Fn:
    body: Core


@dataclass(frozen=True)
class The:
    ty: Core
    term: Core


Core = Star | Ix | Pi | Fn | The


def nf(t):
    return nf(t.term) if isinstance(t, The) else t


def infer(ctx, t):
    match t:
        case Star():
            return Star()
        case Ix(i) if i < len(ctx):
            return ctx[i]
        case Pi(a, b):
            check(ctx, a, Star())
            check([a, *ctx], b, Star())
            return Star()
        case The(a, e):
            check(ctx, a, Star())
            check(ctx, e, a)
            return a
    raise IllTyped("cannot infer")


def check(ctx, t, a):
    if isinstance(t, Fn) and isinstance(a, Pi):
        check([a.dom, *ctx], t.body, a.cod)
    elif nf(infer(ctx, t)) != nf(a):
        raise IllTyped("mismatch")


dependent = Language(Core, lambda t: infer([], t))
