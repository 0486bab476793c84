"""A stack machine and its verifier."""

from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from tcverify import Language, IllTyped, Stuck


@dataclass(frozen=True)
class Push:
    value: Literal[3, "w"]


@dataclass(frozen=True)
class Dup:
    pass


@dataclass(frozen=True)
class Swap:
    pass


@dataclass(frozen=True)
class Drop:
    pass


@dataclass(frozen=True)
class Mul:
    pass


@dataclass(frozen=True)
class Size:
    pass


@dataclass(frozen=True)
class Show:
    pass


@dataclass(frozen=True)
class When:
    body: list[Op]


Op = Push | Dup | Swap | Drop | Mul | Size | Show | When


@dataclass(frozen=True)
class Script:
    ops: list[Op]


def pop(stack, want=None):
    if not stack:
        raise IllTyped("underflow")
    got = stack.pop()
    if want and got != want:
        raise IllTyped("mismatch")
    return got


def verify(ops, stack):
    for op in ops:
        match op:
            case Push(v):
                stack.append("num" if isinstance(v, int) else "str")
            case Dup():
                t = pop(stack)
                stack += [t, t]
            case Swap():
                a, b = pop(stack), pop(stack)
                stack += [a, b]
            case Drop():
                pop(stack)  # any
            case Mul():
                pop(stack, "num")  # right
                pop(stack, "num")  # left
                stack.append("num")
            case Size():
                pop(stack, "str")
                stack.append("num")  # size
            case Show():
                pop(stack, "num")  # shown
                stack.append("str")
            case When(body):
                pop(stack, "num")  # flag
                if verify(body, list(stack)) != stack:
                    raise IllTyped("unbalanced")
    return stack


def take(stack, kind=object):
    if not stack or not isinstance(stack[-1], kind):
        raise Stuck("bad stack")
    return stack.pop()


def execute(ops, stack):
    for op in ops:
        match op:
            case Push(v):
                stack.append(v)
            case Dup():
                v = take(stack)
                stack += [v, v]
            case Swap():
                a, b = take(stack), take(stack)
                stack += [a, b]
            case Drop():
                take(stack)
            case Mul():
                stack.append(take(stack, int) * take(stack, int))
            case Size():
                stack.append(len(take(stack, str)))
            case Show():
                stack.append(str(take(stack, int)))
            case When(body):
                if take(stack, int):
                    execute(body, stack)
    return stack


language = Language(grammar=Script, typecheck=lambda s: verify(s.ops, []), evaluate=lambda s: execute(s.ops, []))
