import nodes


class Closure:
    def __init__(self, fun, env):
        self.fun, self.env = fun, env


def evaluate(expr, env):
    if isinstance(expr, (nodes.Num, nodes.Boolean)):
        return expr.value
    if isinstance(expr, nodes.Var):
        return env[expr.name]
    if isinstance(expr, nodes.BinOp):
        left, right = evaluate(expr.left, env), evaluate(expr.right, env)
        return left + right if expr.op == "+" else left < right
    if isinstance(expr, nodes.Fun):
        return Closure(expr, env)
    closure = evaluate(expr.func, env)
    return evaluate(closure.fun.body, {**closure.env, closure.fun.param: evaluate(expr.arg, env)})
