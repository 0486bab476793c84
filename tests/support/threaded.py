"""A checker with helpers to plant bugs in: a relation, a walk, and state threaded to a fixpoint."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Use:
    name: str


@dataclass(frozen=True)
class Both:
    first: Term
    second: Term


@dataclass(frozen=True)
class Either:
    left: bool
    first: Term
    second: Term


@dataclass(frozen=True)
class Twice:
    body: Term


@dataclass(frozen=True)
class Alias:
    name: str
    body: Term


Term = Use | Both | Either | Twice | Alias


def rename(term, name, depth):
    match term:
        case Use(used):
            return Use("x") if used == name else term
        case Both(first, second):
            return Both(rename(first, name, depth + 1), rename(second, name, depth))
    return term


def is_fresh(name, used):
    if name in used:
        return False
    return all(name != other or not used for other in used)


def uses(term, used, log):
    log[len(log)] = term
    match term:
        case Use(name):
            if not is_fresh(name, used):
                raise IllTyped(f"{name} is used twice")
            return "unit", used | {name}
        case Both(first, second):
            _, used = uses(first, used, log)
            return uses(second, used, log)
        case Either(_, first, second):
            after = uses(first, used, log)[1]
            after |= uses(second, used, log)[1]
            return "unit", after
        case Twice(body):
            while True:
                after = uses(body, used, log)[1]
                if after == used:
                    return "unit", used
                used = after
        case Alias(name, body):
            return uses(rename(body, name, 0), used, log)


def run(term, gone):
    match term:
        case Use(name):
            if name in gone:
                raise Stuck(f"{name} is gone")
            gone.add(name)
        case Both(first, second):
            run(first, gone)
            run(second, gone)
        case Either(left, first, second):
            run(first if left else second, gone)
        case Twice(body):
            run(body, gone)
            run(body, gone)
        case Alias(name, body):
            run(rename(body, name, 0), gone)


language = Language(Term, lambda term: uses(term, frozenset(), {})[0], lambda term: run(term, set()))
