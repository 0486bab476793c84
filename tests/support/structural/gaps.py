"""A sound language with dead rules, whose checker answers None and keeps a helper in another module."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gaps_helper import same

from tcverify import IllTyped, Language, Stuck, sometimes


@dataclass(frozen=True)
class One: ...


@dataclass(frozen=True)
class Yes: ...


@dataclass(frozen=True)
class Add:
    left: Term
    right: Term


@dataclass(frozen=True)
class Head:
    items: Term


Term = One | Yes | Add | Head


def infer(term):
    """The type, or None."""
    match term:
        case One():
            return "int"
        case Yes():
            return "bool"
        case Add(left, right):
            if same(infer(left), "int") and same(infer(right), "int"):
                return "int"
            return None
        case Head(items):
            if infer(items) == "list":
                return "int"  # dead: no term is a list
            return None


def check(term):
    found = infer(term)
    if found is None:
        raise IllTyped(describe(term))
    return found


def careless(term):
    if isinstance(term, Head):
        raise IllTyped
    return "int"


def describe(term):
    if isinstance(term, One):
        return "1"
    return "something"


def run(term):
    if isinstance(term, One | Yes):
        return 1 if isinstance(term, One) else "yes"
    if isinstance(term, Head):
        return run(term.items)[0]  # dead: no head is well typed
    left, right = run(term.left), run(term.right)
    if isinstance(left, str) or isinstance(right, str):
        raise Stuck("not a number")
    sometimes(left + right == 3, "three")
    sometimes(left + right == 5, "five")
    return left + right


language = Language(Term, check, run, show=describe, depth=3)
unsound = replace(language, typecheck=careless)
