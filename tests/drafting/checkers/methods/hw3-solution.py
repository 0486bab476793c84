"""Each node checks and evaluates itself. Types are strings, environments are lists, and None rejects."""


class IntLit:
    def __init__(self, n):
        self.n = n

    def typecheck(self, env):
        return "int"

    def eval(self, env):
        return self.n


class StrLit:
    def __init__(self, s):
        self.s = s

    def typecheck(self, env):
        return "str"

    def eval(self, env):
        return self.s


class Ident:
    def __init__(self, name):
        self.name = name

    def typecheck(self, env):
        return next((ty for name, ty in env if name == self.name), None)

    def eval(self, env):
        return next(value for name, value in reversed(env) if name == self.name)  # the bug: the outermost wins


class Neg:
    def __init__(self, e):
        self.e = e

    def typecheck(self, env):
        return "int" if self.e.typecheck(env) == "int" else None

    def eval(self, env):
        return -self.e.eval(env)


class Let:
    def __init__(self, var, ty, e1, e2):
        self.var, self.ty, self.e1, self.e2 = var, ty, e1, e2

    def typecheck(self, env):
        return self.e2.typecheck([(self.var, self.ty)] + env) if self.e1.typecheck(env) == self.ty else None  # noqa: RUF005

    def eval(self, env):
        return self.e2.eval([(self.var, self.e1.eval(env))] + env)  # noqa: RUF005
