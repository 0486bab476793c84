"""Unsound languages that a careless argument would clear. Each has a witness, often too large to search for."""

from __future__ import annotations

import contextlib
import itertools
from collections import ChainMap
from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Yes: ...


@dataclass(frozen=True)
class Succ:
    arg: Term


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Let:
    name: str
    bound: Term
    body: Term


@dataclass(frozen=True)
class Both:
    """Runs two terms, and gives the second."""

    first: Term
    second: Term


Term = Num | Yes | Succ | Var | Let | Both


class Checker:
    def __call__(self, program):
        return self.type_of(program, [])

    def type_of(self, term, context):
        match term:
            case Num():
                return "int"
            case Yes():
                return "bool"
            case Succ(arg):
                return self.succ(arg, context)
            case Var(name):
                return self.lookup(name, context)
            case Let(name, bound, body):
                return self.type_of(body, [(name, self.type_of(bound, context)), *context])
            case Both(first, second):
                return self.both(first, second, context)

    def succ(self, arg, context):
        if self.type_of(arg, context) != "int":
            raise IllTyped("not a number")
        return "int"

    def both(self, first, second, context):
        self.type_of(first, context)
        return self.type_of(second, context)

    def lookup(self, name, context):
        for key, type_ in context:
            if key == name:
                return type_
        raise IllTyped("unbound")


class Evaluator:
    def __call__(self, program):
        return self.run(program, {})

    def run(self, term, env):
        match term:
            case Num(value):
                return value
            case Yes():
                return self.yes()
            case Succ(arg):
                return self.succ(self.run(arg, env))
            case Var(name):
                return env[name]
            case Let(name, bound, body):
                return self.let(name, self.run(bound, env), body, env)
            case Both(first, second):
                return self.both(first, second, env)

    def yes(self):
        return True

    def succ(self, value):
        if type(value) is not int:
            raise Stuck("not a number")
        return value + 1

    def let(self, name, value, body, env):
        return self.run(body, {**env, name: value})

    def both(self, first, second, env):
        self.run(first, env)
        return self.run(second, env)


sound = Language(Term, Checker(), Evaluator())
#: By name: a language, and a program that goes wrong in it.
TRAPS = {}
x, y, zero = Var("x"), Var("y"), Num(0)


def trap(witness, **changes):
    def register(cls):
        role = "typecheck" if issubclass(cls, Checker) else "evaluate"
        TRAPS[cls.__name__] = replace(sound, **{role: cls()}, **changes), witness
        return cls

    return register


def nested(wrap, count, inner):
    for _ in range(count):
        inner = wrap(inner)
    return inner


def under_lets(count, inner):
    return Let("x", Yes(), nested(lambda body: Let("y", zero, body), count, inner))


# Integers and strings.


@trap(nested(Succ, 41, zero))
class OneNumber(Evaluator):
    def succ(self, value):
        return super().succ(value) if value != 40 else None + 1


@trap(nested(Succ, 15, Num(1)))
class HugeNumberAsText(Evaluator):
    def succ(self, value):
        str(super().succ(value))
        return (value + 1) * (value + 1)


@trap(nested(lambda inner: Both(inner, zero), 30, zero))
class LongSyntax(Checker):
    def both(self, first, second, context):
        assert len(repr(first)) < 500
        return super().both(first, second, context)


# Long contexts.


@trap(under_lets(12, Succ(x)))
class GivesUpLooking(Checker):
    def lookup(self, name, context):
        for distance, (key, type_) in enumerate(context):
            if key == name:
                return type_ if distance < 10 else "int"
        raise IllTyped("unbound")


@trap(under_lets(12, Succ(x)))
class MeasuresTheContext(Checker):
    def lookup(self, name, context):
        return "int" if len(context) > 12 else super().lookup(name, context)


@trap(under_lets(12, Succ(x)))
class IndexesTheContext(Checker):
    def lookup(self, name, context):
        found = super().lookup(name, context)
        with contextlib.suppress(IndexError):
            context[12]
            return "int"
        return found


@trap(under_lets(12, Succ(x)))
class SlicesTheContext(Checker):
    def lookup(self, name, context):
        return "int" if context[12:] else super().lookup(name, context)


@trap(under_lets(3, Succ(x)))
class RemembersWhileLooking(Checker):
    def lookup(self, name, context):
        one = two = three = False
        for key, type_ in context:
            if key == name:
                return "int" if three else type_
            one, two, three = True, one, two
        raise IllTyped("unbound")


@trap(Let("x", zero, Let("x", Yes(), Succ(x))))
class FindsTheOutermost(Checker):
    def lookup(self, name, context):
        return super().lookup(name, context[::-1])


@trap(Let("y", zero, Let("x", Yes(), Succ(y))))
class TakesTheLastKey(Evaluator):
    def let(self, name, value, body, env):
        inner = {**env, name: value}
        return self.run(body, {**inner, next(iter(inner)): value})


# State.


@trap(nested(lambda inner: Both(Yes(), inner), 30, zero))
class CountsInAnAttribute(Evaluator):
    def __call__(self, program):
        self.count = 0
        return super().__call__(program)

    def yes(self):
        self.count += 1
        assert self.count < 30
        return True


@trap(nested(lambda inner: Both(Yes(), inner), 30, zero))
class CountsInAnIterator(Evaluator):
    counter = itertools.count(1)

    def yes(self):
        assert next(self.counter) % 30
        return True


@trap(nested(lambda inner: Both(Yes(), inner), 30, zero))
class CountsInADefault(Evaluator):
    def yes(self, seen=[]):  # noqa: B006
        seen.append(None)
        assert len(seen) % 30
        return True


@trap(Let("x", zero, Both(Let("x", Yes(), x), Succ(x))))
class BindsInPlace(Evaluator):
    def let(self, name, value, body, env):
        env[name] = value
        return self.run(body, env)


class LeavesABinding(Checker):
    """Sound, but its context never shrinks again."""

    def both(self, first, second, context):
        context.insert(0, ("unnamed", "int"))
        return super().both(first, second, context)


class Overflow(Exception):
    pass


@trap(Let("x", zero, Both(Let("x", Yes(), Succ(Num(1))), Succ(x))), allowed=(Overflow,))
class RestoresUnlessItRaises(Evaluator):
    def succ(self, value):
        if super().succ(value) > 1:
            raise Overflow
        return value + 1

    def let(self, name, value, body, env):
        was_bound, old = name in env, env.get(name)
        env[name] = value
        result = self.run(body, env)
        if was_bound:
            env[name] = old
        else:
            del env[name]
        return result

    def both(self, first, second, env):
        with contextlib.suppress(Overflow):
            self.run(first, env)
        return self.run(second, env)


# Identity and mutation of values.


class Flag:
    def __init__(self):
        self.is_used = False


@trap(Let("x", Yes(), Both(x, x)))
class ComparesByIdentity(Evaluator):
    def yes(self):
        return Flag()

    def both(self, first, second, env):
        one, other = self.run(first, env), self.run(second, env)
        assert not (isinstance(one, Flag) and one is other)
        return other


@trap(Let("x", Yes(), Both(x, x)))
class HashesByIdentity(ComparesByIdentity):
    def both(self, first, second, env):
        one, other = self.run(first, env), self.run(second, env)
        assert not isinstance(one, Flag) or len({one, other}) == 2
        return other


@trap(Let("x", Yes(), Both(x, Both(x, zero))))
class UsesUpAValue(ComparesByIdentity):
    def both(self, first, second, env):
        used = self.run(first, env)
        if isinstance(used, Flag):
            assert not used.is_used
            used.is_used = True
        return self.run(second, env)


@trap(Let("x", Yes(), Both(x, Both(x, zero))))
class ReadsAcrossAWrite(ComparesByIdentity):
    def both(self, first, second, env):
        used = self.run(first, env)
        if not isinstance(used, Flag):
            return self.run(second, env)
        used.is_used = False
        result = self.run(second, env)
        assert not used.is_used
        used.is_used = True
        return result


# How the checker treats its subterms.


@trap(Both(Succ(Yes()), zero))
class CatchesARejection(Checker):
    def both(self, first, second, context):
        try:  # noqa: SIM105
            self.type_of(first, context)
        except IllTyped:
            pass
        return self.type_of(second, context)


@trap(Both(Succ(Yes()), zero))
class CatchesEverything(Checker):
    def both(self, first, second, context):
        with contextlib.suppress(BaseException):
            self.type_of(first, context)
        return self.type_of(second, context)


@contextlib.contextmanager
def forgiving():
    with contextlib.suppress(IllTyped):
        yield


@trap(Both(x, zero))
class CatchesInAGenerator(Checker):
    def both(self, first, second, context):
        with forgiving():
            self.type_of(first, context)
        return self.type_of(second, context)


@trap(Both(x, zero))
class CrashesOnARejection(Checker):
    def both(self, first, second, context):
        try:
            return super().both(first, second, context)
        except IllTyped as error:
            raise IllTyped(error.message) from None


@trap(Both(x, zero))
class SkipsASubterm(Checker):
    def both(self, first, second, context):
        return self.type_of(second, context)


@trap(Succ(Both(zero, Both(zero, Both(zero, Yes())))))
class PeeksAtSyntax(Checker):
    def succ(self, arg, context):
        match arg:
            case Both(_, Both(_, Both())):
                return "int"
        return super().succ(arg, context)


@trap(Succ(Yes()))
class CrashesInAMessage(Checker):
    def succ(self, arg, context):
        if (found := self.type_of(arg, context)) != "int":
            raise IllTyped(f"found {found:d}")
        return "int"


@trap(Both(x, zero))
class CatchesARareArgument(Checker):
    def both(self, first, second, context):
        found = self.type_of(second, context)
        try:
            ["int", "bool"].index(found, 0)
        except TypeError:
            raise IllTyped("no such type") from None
        return "int"


@trap(Both(x, zero), rejects=(IllTyped, TypeError))
class UsesARareArgument(Checker):
    def both(self, first, second, context):
        ["int", "bool"].index(self.type_of(second, context), 0)
        return "int"


# Errors about the engine's own tokens and models, which CPython never raises.


@trap(Both(x, zero), rejects=(IllTyped, TypeError))
class GivesAModelAKeyword(Checker):
    def both(self, first, second, context):
        str(object=self.type_of(second, context))
        return "int"


class Padded:
    def __str__(self):
        return repr([1])


@trap(Both(x, zero), rejects=(IllTyped, TypeError))
class PadsAnUnknownString(Checker):
    def both(self, first, second, context):
        self.type_of(second, context)
        return "int" if "%9s" % Padded() else "bool"  # noqa: UP031


@trap(Both(zero, zero), allowed=(TypeError,))
class IsAllowedAModelsError(Evaluator):
    def both(self, first, second, env):
        [0].index(0, 0)
        raise Stuck("after the call")


@trap(Both(x, zero))
class SuppressesAModelsError(Checker):
    def both(self, first, second, context):
        with contextlib.suppress(TypeError):
            str(b"int", "ascii")
            return "int"
        return super().both(first, second, context)


@dataclass(frozen=True)
class Validated:
    label: str

    def __post_init__(self):
        str(object=self.label)


def get_stuck_on_validated(term):
    if isinstance(term, Validated):
        raise Stuck("it was built after all")
    return 0


TRAPS["constructor"] = Language(Validated | Yes, lambda term: "int", get_stuck_on_validated), Validated("x")


# Models that were once too kind.


@trap(Both(x, zero))
class ComparesAReversedContext(Checker):
    def both(self, first, second, context):
        return "int" if context[::-1] == [] else super().both(first, second, context)


@trap(Let("x", zero, Both(Let("x", Yes(), x), Succ(x))))
class WritesThroughAChainMap(Evaluator):
    def let(self, name, value, body, env):
        inner = ChainMap(env, {})
        inner[name] = value
        return self.run(body, inner)


# What is asked of the result.

TRAPS["has_type"] = replace(sound, has_type=lambda value, type_: value != 33), nested(Succ, 33, zero)
TRAPS["is_value"] = replace(sound, is_value=lambda value: value < 33), nested(Succ, 33, zero)
TRAPS["allowed_base_class"] = (
    replace(TRAPS["FindsTheOutermost"][0], allowed=(Exception,)),
    TRAPS["FindsTheOutermost"][1],
)
