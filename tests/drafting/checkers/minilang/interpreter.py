import operator

from . import syntax

OPERATORS = {"+": operator.add, "/": operator.floordiv}


class Interpreter:
    def __init__(self):
        self.values = {}

    def run(self, program):
        for statement in program.statements:
            self.execute(statement)

    def execute(self, statement):
        if isinstance(statement, syntax.Assign):
            self.values[statement.name] = self.value_of(statement.value)
        elif self.value_of(statement.test):
            for each in statement.body:
                self.execute(each)

    def value_of(self, expr):
        if isinstance(expr, syntax.Binary):
            return OPERATORS[expr.op](self.value_of(expr.left), self.value_of(expr.right))
        return expr.value if isinstance(expr, syntax.Literal) else self.values[expr.id]
