"""More unsound languages, for assignment, chains of dicts, tables of functions, lists, None and annotations."""

from __future__ import annotations

from dataclasses import dataclass

from traps import TRAPS, Both, Checker, Evaluator, Let, Succ, Var, Yes, nested, trap, x, zero

from tcverify import IllTyped, Language, Stuck

# Assignment in a dict.


@trap(Let("x", zero, Both(Both(zero, Yes()), Succ(x))))
class AssignsAnything(Evaluator):
    def both(self, first, second, env):
        self.run(first, env)
        value = self.run(second, env)
        if "x" in env:
            env["x"] = value
        return value


class Increments(Evaluator):
    """`succ x` also assigns x, which is sound."""

    def run(self, term, env):
        value = super().run(term, env)
        if isinstance(term, Succ) and type(env.get("x")) is int:
            env["x"] += 1
        return value


@trap(Let("x", zero, Succ(zero)))
class ForgetsThatItsBodyAssigns(Increments):
    def let(self, name, value, body, env):
        inner = {**env, name: value}
        result = self.run(body, inner)
        assert (inner[name] == 0) == (value == 0)
        return result


@trap(Let("x", zero, Both(Succ(zero), zero)))
class ReadsAcrossAnAssignment(Increments):
    def both(self, first, second, env):
        was_zero = env.get("x") == 0
        self.run(first, env)
        assert was_zero == (env.get("x") == 0)
        return self.run(second, env)


# Chains of dicts.


class Scope:
    def __init__(self, names, outer):
        self.names, self.outer = names, outer

    def owner(self, name):
        return self if name in self.names else self.outer and self.outer.owner(name)


class Chained(Evaluator):
    def __call__(self, program):
        return self.run(program, Scope({}, None))

    def run(self, term, env):
        if isinstance(term, Var):
            return self.lookup(term.name, env)
        value = super().run(term, env)
        if isinstance(term, Succ) and (owner := env.owner("x")) and type(owner.names["x"]) is int:
            owner.names["x"] = self.assigned(owner.names["x"])
        return value

    def assigned(self, old):
        return old + 1

    def lookup(self, name, env):
        return env.owner(name).names[name]

    def let(self, name, value, body, env):
        return self.run(body, Scope({name: value}, env))


@trap(Let("x", zero, Both(Succ(zero), Succ(x))))
class AssignsAnotherType(Chained):
    def assigned(self, old):
        return True


@trap(Let("x", zero, Succ(zero)))
class ForgetsThatItsFrameIsShared(Chained):
    def let(self, name, value, body, env):
        inner = Scope({name: value}, env)
        result = self.run(body, inner)
        assert (inner.names[name] == 0) == (value == 0)
        return result


@trap(Let("x", Yes(), Let("x", zero, Let("y", zero, Succ(x)))))
class SkipsToTheOutermostFrames(Chained):
    def lookup(self, name, env):
        scope = env
        while scope.outer and scope.outer.outer:
            scope = scope.outer
        if name not in env.names and name in scope.names:
            return scope.names[name]
        return super().lookup(name, env)


@trap(Let("x", zero, nested(lambda body: Let("y", zero, body), 3, x)))
class LooksInThreeFrames(Chained):
    def lookup(self, name, env):
        for scope in (env, env.outer, env.outer and env.outer.outer):
            if scope and name in scope.names:
                return scope.names[name]
        raise Stuck("too far")


#: Evaluators that the traps start from, and that are sound.
SOUND = Increments(), Chained()

# A context that is handed on unchanged, but is not the same for every subterm.


@dataclass(frozen=True)
class Call: ...


@dataclass(frozen=True)
class Inc:
    arg: Body


@dataclass(frozen=True)
class Get: ...


Body = Call | Inc | Get


@dataclass(frozen=True)
class Program:
    function: Body
    main: Body


def type_of_body(body, table):
    if isinstance(body, Inc):
        if type_of_body(body.arg, table) != "int":
            raise IllTyped("not a number")
        return "int"
    return table["f" if isinstance(body, Call) else "g"]


def check_in_two_tables(program):
    if type_of_body(program.function, {"f": "int", "g": "int"}) != "int":
        raise IllTyped("not a number")
    return type_of_body(program.main, {"f": "int", "g": "none"})


def run_body(body, table):
    if isinstance(body, Inc):
        return run_body(body.arg, table) + 1
    return run_body(table["f"][0], table) if isinstance(body, Call) else table["g"]


TRAPS["two_tables"] = (
    Language(
        Program, check_in_two_tables, lambda program: run_body(program.main, {"f": (program.function,), "g": None})
    ),
    Program(Inc(Get()), Call()),
)

# Lists of any length.


@trap(nested(lambda inner: Both(inner, Yes()), 12, Yes()))
class MapsALongList(Evaluator):
    def yes(self):
        return [0]

    def both(self, first, second, env):
        one, other = self.run(first, env), self.run(second, env)
        if type(one) is list and type(other) is list:
            return [1 // (10 - each) * 0 + each + 1 for each in one + other]
        return other


# Arguments that count.


@trap(nested(lambda inner: Both(zero, inner), 20, Succ(Yes())))
class TiresAtADepth(Checker):
    def type_of(self, term, context, depth=0):
        if isinstance(term, Both):
            self.type_of(term.first, context, depth + 1)
            return self.type_of(term.second, context, depth + 1)
        return "int" if depth == 20 else super().type_of(term, context)


# None for a term that is ill typed.


@trap(Both(x, zero))
class IgnoresANone(Checker):
    def __call__(self, program):
        if (found := super().__call__(program)) is None:
            raise IllTyped("no type")
        return found

    def lookup(self, name, context):
        return next((type_ for key, type_ in context if key == name), None)


# An annotation that is deeper than the type of any subterm.


@dataclass(frozen=True)
class Nat: ...


@dataclass(frozen=True)
class List:
    item: Type


Type = Nat | List


@dataclass(frozen=True)
class Is:
    arg: Test
    type: Type


@dataclass(frozen=True)
class Nil:
    type: Type


Test = Is | Nil | Yes


def type_of_test(term):
    match term:
        case Nil(type_):
            return List(type_)
        case Is(arg, type_):
            type_of_test(arg)
            assert type_ != List(List(List(List(Nat()))))
    return Nat()


#: The checker crashes on a program all of whose subterms have type Nat.
deep_annotation = Language(Test, type_of_test, lambda term: 0)
