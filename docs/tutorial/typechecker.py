"""The types are "int", "bool" and "str"."""

from syntax import Const, If, Length, Let, Minus, Name, Plus


class FormulaTypeError(Exception):
    pass


def expect(found, *wanted):
    if found not in wanted:
        raise FormulaTypeError(f"expected {' or '.join(wanted)}, found {found}")


def type_of(expr, env):
    if isinstance(expr, Const):
        if isinstance(expr.value, bool):
            return "bool"
        return "int" if isinstance(expr.value, int) else "str"
    elif isinstance(expr, Name):
        if expr.name not in env:
            raise FormulaTypeError(f"{expr.name} is not defined")
        return env[expr.name]
    elif isinstance(expr, Length):
        expect(type_of(expr.text, env), "str")
        return "int"
    elif isinstance(expr, Plus):
        left = type_of(expr.left, env)
        expect(left, "int", "str")
        expect(type_of(expr.right, env), left)
        return left
    elif isinstance(expr, Minus):
        expect(type_of(expr.left, env), "int")
        expect(type_of(expr.right, env), "int", "str")
        return "int"
    elif isinstance(expr, If):
        expect(type_of(expr.test, env), "bool")
        then = type_of(expr.then, env)
        expect(type_of(expr.then, env), then)
        return then
    elif isinstance(expr, Let):
        bound = type_of(expr.value, env)
        return type_of(expr.body, {expr.name: bound, **env})
    raise NotImplementedError(expr)
