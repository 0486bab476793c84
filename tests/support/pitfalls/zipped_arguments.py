"""`zip` stops at the shorter list, so a call with too few arguments passes. Plain classes and visitors."""

from dataclasses import replace

from tcverify import Grammar, Language


class Node:
    def accept(self, visitor, env):
        return getattr(visitor, "visit_" + type(self).__name__)(self, env)


class Num(Node):
    def __init__(self, value):
        self.value = value


class Name(Node):
    def __init__(self, id):
        self.id = id


class Call(Node):
    def __init__(self, args):
        self.args = args


class Def(Node):
    """`def f(params): return body`, and then `rest`."""

    def __init__(self, params, body, rest):
        self.params = params
        self.body = body
        self.rest = rest


class Checker:
    def visit_Num(self, node, env):
        return "int"

    def visit_Name(self, node, env):
        return env[node.id]

    def visit_Def(self, node, env):
        inner = dict(env)
        for param in node.params:
            inner[param] = "int"
        outer = dict(env)
        outer["f"] = (["int" for _ in node.params], node.body.accept(self, inner))
        return node.rest.accept(self, outer)

    def visit_Call(self, node, env):
        params, result = env["f"]
        self.check_arguments(params, [arg.accept(self, env) for arg in node.args])
        return result

    def check_arguments(self, params, args):
        if params != args:
            raise TypeError(f"expected {params}, got {args}")


class Zipping(Checker):
    def check_arguments(self, params, args):
        for param, arg in zip(params, args):  # noqa: B905
            if param != arg:
                raise TypeError(f"expected {param}, got {arg}")


class Interpreter:
    def visit_Num(self, node, env):
        return node.value

    def visit_Name(self, node, env):
        return env[node.id]

    def visit_Def(self, node, env):
        return node.rest.accept(self, {**env, "f": (node, env)})

    def visit_Call(self, node, env):
        function, scope = env["f"]
        scope = scope.copy()
        for index, param in enumerate(function.params):
            scope[param] = node.args[index].accept(self, env)
        return function.body.accept(self, scope)


grammar = Grammar(
    "expr",
    expr=[(Num, "number"), (Name, "name"), (Call, ["expr"]), (Def, ["name"], "expr", "expr")],
    name=["x", "y"],
    number=[0],
)
language = Language(
    grammar,
    lambda program: program.accept(Checker(), {}),
    lambda program: program.accept(Interpreter(), {}),
    rejects=(TypeError, KeyError),
    size=3,
    width=2,
)
buggy = replace(language, typecheck=lambda program: program.accept(Zipping(), {}))
