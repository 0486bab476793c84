"""Mutable variables in chained environments, closures over them, sequences, while."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck


@dataclass(frozen=True)
class Int:
    pass


@dataclass(frozen=True)
class Bool:
    pass


@dataclass(frozen=True)
class Fun:
    param: Type
    result: Type


Type = Int | Bool | Fun


@dataclass(frozen=True)
class Lit:
    value: int | bool


@dataclass(frozen=True)
class Var:
    name: str


@dataclass(frozen=True)
class Neg:
    arg: Expr


@dataclass(frozen=True)
class Let:
    name: str
    bound: Expr
    body: Expr


@dataclass(frozen=True)
class Set:
    name: str
    value: Expr


@dataclass(frozen=True)
class Seq:
    items: tuple[Expr, ...]


@dataclass(frozen=True)
class While:
    test: Expr
    body: Expr


@dataclass(frozen=True)
class Lambda:
    name: str
    type: Type
    body: Expr


@dataclass(frozen=True)
class Call:
    function: Expr
    argument: Expr


Expr = Lit | Var | Neg | Let | Set | Seq | While | Lambda | Call


class Environment:
    def __init__(self, values, enclosing=None):
        self.values, self.enclosing = values, enclosing

    def get(self, name):
        if name in self.values:
            return self.values[name]
        if self.enclosing:
            return self.enclosing.get(name)
        raise NameError(name)

    def assign(self, name, value):
        if name in self.values:
            self.values[name] = value
        elif self.enclosing:
            self.enclosing.assign(name, value)
        else:
            raise NameError(name)


def require(found, wanted):
    if found != wanted:
        raise IllTyped(f"expected {wanted}, found {found}")
    return found


def type_of(e, context):
    match e:
        case Lit(value):
            return Bool() if isinstance(value, bool) else Int()
        case Var(name):
            return context.get(name)
        case Neg(arg):
            return require(type_of(arg, context), Int())
        case Let(name, bound, body):
            return type_of(body, Environment({name: type_of(bound, context)}, context))
        case Set(name, value):
            return require(type_of(value, context), context.get(name))
        case Seq([*first, last]):
            for item in first:
                type_of(item, context)
            return type_of(last, context)
        case While(test, body):
            type_of(body, context)
            return require(type_of(test, context), Bool())
        case Lambda(name, type_, body):
            return Fun(type_, type_of(body, Environment({name: type_}, context)))
        case Call(function, argument):
            if isinstance(callee := type_of(function, context), Fun):
                require(type_of(argument, context), callee.param)
                return callee.result
    raise IllTyped(e)


@dataclass
class Closure:
    code: Lambda
    environment: Environment


class Machine:
    def run(self, e, env):
        match e:
            case Lit(value):
                return value
            case Var(name):
                return env.get(name)
            case Neg(arg):
                if type(value := self.run(arg, env)) is not int:
                    raise Stuck("not a number")
                return -value
            case Let(name, bound, body):
                return self.run(body, Environment({name: self.run(bound, env)}, env))
            case Set(name, value):
                self.assign(env, name, result := self.run(value, env))
                return result
            case Seq(items):
                return [self.run(item, env) for item in items][-1]
            case While(test, body):
                while self.run(test, env):
                    self.run(body, env)
                return False
            case Lambda():
                return Closure(e, env)
            case Call(function, argument):
                callee, value = self.run(function, env), self.run(argument, env)
                return self.run(callee.code.body, Environment({callee.code.name: value}, callee.environment))

    def assign(self, env, name, value):
        env.assign(name, value)


class WrongName(Machine):
    def assign(self, env, name, value):
        env.assign(next(iter(env.values)), value)


language = Language(
    Expr,
    lambda e: type_of(e, Environment({})),
    lambda e: Machine().run(e, Environment({})),
    rejects=(IllTyped, NameError),
)
buggy = replace(language, evaluate=lambda e: WrongName().run(e, Environment({})))
