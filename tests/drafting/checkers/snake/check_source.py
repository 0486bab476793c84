"""A checker of Python source text, with no evaluator."""

import ast


def type_of(node, env):
    match node:
        case ast.Constant(value):
            return type(value)
        case ast.Name(name) if name in env:
            return env[name]
        case ast.Tuple(items):
            return tuple(type_of(item, env) for item in items)
        case ast.UnaryOp(ast.USub(), operand):
            return type_of(operand, env)  # the bug
    raise SyntaxError("unsupported")


def check_source(source):
    env = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign):
            env[statement.targets[0].id] = type_of(statement.value, env)
        elif isinstance(statement, ast.Expr):
            type_of(statement.value, env)
    return env
