"""Runs a formula that has been typechecked."""

from syntax import Const, If, Length, Let, Minus, Name, Plus


def evaluate(expr, env):
    if isinstance(expr, Const):
        return expr.value
    elif isinstance(expr, Name):
        return env[expr.name]
    elif isinstance(expr, Length):
        return len(evaluate(expr.text, env))
    elif isinstance(expr, Plus):
        return evaluate(expr.left, env) + evaluate(expr.right, env)
    elif isinstance(expr, Minus):
        return evaluate(expr.left, env) - evaluate(expr.right, env)
    elif isinstance(expr, If):
        return evaluate(expr.then if evaluate(expr.test, env) else expr.otherwise, env)
    elif isinstance(expr, Let):
        return evaluate(expr.body, {**env, expr.name: evaluate(expr.value, env)})
    raise NotImplementedError(expr)
