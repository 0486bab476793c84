"""A checker and an evaluator that never recurse: each rule is a generator that yields its premises."""

from __future__ import annotations

from dataclasses import dataclass

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Lit:
    value: int | str


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Size:
    text: Term


@dataclass(frozen=True)
class Pair:
    first: Term
    second: Term


@dataclass(frozen=True)
class Second:
    pair: Term


@dataclass(frozen=True)
class Let:
    name: str
    bound: Term
    body: Term


Term = Lit | Var | Size | Pair | Second | Let


def drive(rule, term):
    stack, answer = [rule(term, {})], None
    while stack:
        try:
            premise = stack[-1].send(answer)
        except StopIteration as done:
            stack.pop()
            answer = done.value
        else:
            stack.append(rule(*premise))
            answer = None
    return answer


def expect(term, env, wanted):
    found = yield term, env
    if found != wanted:
        raise IllTyped(f"expected {wanted}, found {found}")


def infer(term, env):
    match term:
        case Lit(value):
            return "text" if isinstance(value, str) else "number"
        case Var(name):
            if name not in env:
                raise IllTyped(f"{name} is unbound")
            return env[name]
        case Size(text):
            yield from expect(text, env, "text")
            return "number"
        case Pair(first, second):
            return (yield first, env), (yield second, env)
        case Second(pair):
            parts = yield pair, env
            if not isinstance(parts, tuple):
                raise IllTyped("expected a pair")
            return parts[1]
        case Let(name, bound, body):
            type_ = yield bound, env
            return (yield body, {**env, name: type_})


def run(term, env):
    match term:
        case Lit(value):
            return value
        case Var(name):
            return env[name]
        case Size(text):
            value = yield text, env
            if not isinstance(value, str):
                raise Stuck(f"{value} has no size")
            return len(value)
        case Pair(first, second):
            return [(yield first, env), (yield second, env)]
        case Second(pair):
            value = yield pair, env
            if not isinstance(value, list):
                raise Stuck(f"{value} is no pair")
            return value[1]
        case Let(name, bound, body):
            value = yield bound, env
            return (yield body, {**env, name: value})


language = Language(Term, lambda term: drive(infer, term), lambda term: drive(run, term))
