from .syntax import Assign, Binary, If, Literal, Name, Program


class CheckError(Exception):
    pass


class TypeChecker:
    def __init__(self):
        self.types = {}

    def check(self, program: Program):
        self.check_block(program.statements)

    def check_block(self, statements):
        for statement in statements:
            match statement:
                case Assign(name, value):
                    self.types[name] = self.infer(value)
                case If(test, body):
                    self.infer(test)
                    self.check_block(body)  # the bug: what the body assigns stays defined

    def infer(self, expr):
        match expr:
            case Literal(value):
                return type(value)
            case Name(id) if id in self.types:
                return self.types[id]
            case Binary("+" | "/", left, right) if self.infer(left) is self.infer(right) is int:
                return int
        raise CheckError(f"line {expr.line}")
