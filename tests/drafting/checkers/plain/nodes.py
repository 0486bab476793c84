"""Plain classes under a base, with few annotations, in three files."""


class Expr:
    pass


class Num(Expr):
    def __init__(self, value):
        self.value = value


class Boolean(Expr):
    def __init__(self, value):
        self.value = value


class Var(Expr):
    def __init__(self, name):
        self.name = name


class BinOp(Expr):
    def __init__(self, op, left, right, line=0):
        self.op, self.left, self.right, self.line = op, left, right, line


class Fun(Expr):
    def __init__(self, param, param_type, body):
        self.param, self.param_type, self.body = param, param_type, body


class Call(Expr):
    def __init__(self, func, arg):
        self.func, self.arg = func, arg


class Type:
    def __eq__(self, other):
        return type(self) is type(other) and vars(self) == vars(other)


class TInt(Type):
    pass


class TBool(Type):
    pass


class TFun(Type):
    def __init__(self, arg, ret):
        self.arg, self.ret = arg, ret
