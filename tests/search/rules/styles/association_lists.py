"""Association lists, types and values as tagged tuples, and lists as Python tuples."""

from dataclasses import dataclass, replace

from tcverify import Grammar, IllTyped, Language, Stuck


@dataclass
class Num:
    value: int


@dataclass
class Var:
    name: str


@dataclass
class Fun:
    param: str
    type: object
    body: object


@dataclass
class Call:
    function: object
    argument: object


@dataclass
class Minus:
    left: object
    right: object


@dataclass
class Nil:
    type: object


@dataclass
class Cons:
    head: object
    tail: object


@dataclass
class Match:
    scrutinee: object
    empty: object
    head: str
    tail: str
    otherwise: object


def arrow(param, result):
    return "fun", param, result


def list_of(item):
    return "list", item


def lookup(name, bindings):
    for key, value in bindings:
        if key == name:
            return value
    raise IllTyped(f"unbound variable {name}")


def show(type_):
    if type_ == "int":
        return "int"
    return f"[{show(type_[1])}]" if type_[0] == "list" else f"({show(type_[1])} -> {show(type_[2])})"


def same(one, other):
    if one != other:
        raise IllTyped(f"{one} is not {other}")
    return one


class Checker:
    def infer(self, e, ctx):
        if isinstance(e, Num):
            return "int"
        if isinstance(e, Var):
            return lookup(e.name, ctx)
        if isinstance(e, Fun):
            return arrow(e.type, self.infer(e.body, [(e.param, e.type), *ctx]))
        if isinstance(e, Call):
            function = self.infer(e.function, ctx)
            if function[0] != "fun":
                raise IllTyped("cannot call " + show(function))
            same(function[1], self.infer(e.argument, ctx))
            return function[2]
        if isinstance(e, Minus):
            return same(same(self.infer(e.left, ctx), "int"), self.infer(e.right, ctx))
        if isinstance(e, Nil):
            return list_of(e.type)
        if isinstance(e, Cons):
            return same(list_of(self.infer(e.head, ctx)), self.infer(e.tail, ctx))
        match self.infer(e.scrutinee, ctx):
            case ("list", item) as whole:
                return same(self.infer(e.empty, ctx), self.infer(e.otherwise, self.parts(e, item, whole) + ctx))
        raise IllTyped("not a list")

    def parts(self, e, item, whole):
        return [(e.tail, whole), (e.head, item)]


class HeadHidesTail(Checker):
    def parts(self, e, item, whole):
        return [(e.head, item), (e.tail, whole)]


def run(e, env):
    if isinstance(e, Num):
        return e.value
    if isinstance(e, Var):
        return next(value for key, value in reversed(env) if key == e.name)
    if isinstance(e, Fun):
        return {"param": e.param, "body": e.body, "env": env}
    if isinstance(e, Call):
        closure, argument = run(e.function, env), run(e.argument, env)
        return run(closure["body"], (*closure["env"], (closure["param"], argument)))
    if isinstance(e, Minus):
        return run(e.left, env) - run(e.right, env)
    if isinstance(e, Nil):
        return ()
    if isinstance(e, Cons):
        return (run(e.head, env), *run(e.tail, env))
    items = run(e.scrutinee, env)
    if not isinstance(items, tuple):
        raise Stuck("match on something that is not a list")
    if len(items) == 0:
        return run(e.empty, env)
    return run(e.otherwise, (*env, (e.head, items[0]), (e.tail, items[1:])))


grammar = Grammar(
    "term",
    term=[
        (Num, "number"),
        (Var, "name"),
        (Fun, "name", "type", "term"),
        (Call, "term", "term"),
        (Minus, "term", "term"),
        (Nil, "type"),
        (Cons, "term", "term"),
        (Match, "term", "term", "name", "name", "term"),
    ],
    type=["int", (arrow, "type", "type"), (list_of, "type")],
    name=["x", "y"],
    number=[0, 1],
)
language = Language(grammar, lambda e: Checker().infer(e, []), lambda e: run(e, ()))
buggy = replace(language, typecheck=lambda e: HeadHidesTail().infer(e, []))
