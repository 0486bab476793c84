"""Registers, instructions and variables for the function being compiled."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from types import CellType
from typing import Any

from tcverify.interpreter.compiler.code import BRANCH, COMPUTE, END, JUMP, MOVE, Instruction, Label
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import ABSENT
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.values import Const, Value


@dataclass
class Home:
    """What a function that exists before the run shares with the functions nested in it."""

    pool: Pool
    lifter: Lifter
    file: str
    globals: dict[str, Any]
    cells: dict[str, CellType]
    #: The class whose name goes into private names such as `__secret`.
    class_name: str | None
    #: Whether a `def` evaluates its annotations.
    eager_annotations: bool
    #: The variables that closures must share rather than copy. Learning of one means compiling again.
    shared: set[Hashable] = field(default_factory=set)


@dataclass
class Variable:
    register: int
    key: Hashable


_SCOPES = ast.AsyncFunctionDef, ast.ClassDef


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes that belong to one function's scope: not nested bodies, nor the targets of comprehensions."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += [*node.ifs, node.iter]
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            outside = [*getattr(node, "decorator_list", ()), *node.args.defaults, *node.args.kw_defaults]
            pending += filter(None, outside)
        elif not isinstance(node, _SCOPES):
            pending += list(ast.iter_child_nodes(node))[::-1]


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Load:
                yield node.id
        elif type(node) is ast.alias:
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            yield name


class Emitter:
    def __init__(self, home: Home, outer: Emitter | None) -> None:
        self.home, self.outer, self.pool = home, outer, home.pool
        self.items: list[Instruction | Label] = []
        self.registers: list[Value] = []
        self.constants: dict[Value, int] = {}
        self.scopes: list[dict[str, Variable]] = [{}]
        self.global_names: set[str] = set()
        #: The outer function's variables that this one uses, each with its own copy.
        self.captures: list[tuple[Variable, Variable]] = []
        self.handler: tuple[Label, int] | None = None
        self.in_generator = False
        self.line = self.column = 0
        #: An expression may assign to a variable, so reading one must copy it.
        self.copy_on_read = False

    def temporary(self) -> int:
        self.registers.append(self.pool.missing)
        return len(self.registers) - 1

    def value(self, value: Value) -> int:
        if value not in self.constants:
            self.constants[value] = len(self.registers)
            self.registers.append(value)
        return self.constants[value]

    def constant(self, python: object) -> int:
        return self.value(self.pool.const(python))

    def known(self, register: int) -> Any:
        """The Python object in a register that holds a constant, or else None."""
        value = self.registers[register]
        return value.python if type(value) is Const else None

    def emit(
        self, mode: int, operation: str, *arguments: int, result: int | None = None, target: Label | None = None
    ) -> Instruction:
        handler = None if mode in (JUMP, MOVE) else self.handler
        instruction = Instruction(mode, operation, arguments, result, target, self.line, self.column, handler)
        instruction.in_generator = self.in_generator
        self.items.append(instruction)
        return instruction

    def compute(self, operation: str, *arguments: int, into: int | None = None) -> int:
        result = self.temporary() if into is None else into
        self.emit(COMPUTE, operation, *arguments, result=result)
        return result

    def move(self, source: int, into: int | None = None) -> int:
        result = self.temporary() if into is None else into
        self.emit(MOVE, "", source, result=result)
        return result

    def branch(self, target: Label, operation: str, *arguments: int, sense: bool = False) -> None:
        self.emit(BRANCH, operation, *arguments, target=target).sense = sense

    def jump(self, target: Label) -> None:
        self.emit(JUMP, "", target=target)

    def place(self, label: Label) -> None:
        self.items.append(label)

    def refuse(self, what: str) -> int:
        self.emit(END, "refuse", self.constant(what))
        return self.constant(None)

    def mangled(self, name: str) -> str:
        private = self.home.class_name and name.startswith("__") and not name.endswith("__")
        return f"_{(self.home.class_name or '').lstrip('_')}{name}" if private else name

    def declare(self, scope: ast.AST, names: Iterable[str]) -> list[Variable]:
        made = {name: Variable(self.temporary(), (id(scope), name)) for name in dict.fromkeys(names)}
        self.scopes[-1].update(made)
        return list(made.values())

    def share(self, variables: Iterable[Variable], assigned: bool) -> None:
        """Move into the heap those of the new variables that closures share."""
        for variable in variables:
            if variable.key in self.home.shared:
                initial = variable.register if assigned else self.value(self.pool.missing)
                self.compute("new_variable", initial, into=variable.register)

    def variable(self, name: str) -> Variable | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        outer = self.outer.variable(name) if self.outer and name not in self.global_names else None
        if outer is None:
            return None
        inner = self.scopes[0][name] = Variable(self.temporary(), outer.key)
        self.captures.append((outer, inner))
        return inner

    def load(self, name: str) -> int:
        variable = self.variable(name)
        if variable is None:
            origin, read = self._outside(name)
            if self.pool.assumptions.level(origin):
                return self.compute("read_slot", self.constant(self.home.lifter.slot(origin, read)))
            try:
                return self.value(self.home.lifter.lift(read()))
            except (KeyError, ValueError):
                return self.compute("defined", self.value(self.pool.missing))
        if variable.key in self.home.shared:
            return self.compute("read_variable", variable.register)
        self.compute("bound", variable.register, into=variable.register)
        return self.move(variable.register) if self.copy_on_read else variable.register

    def fixed(self, name: str) -> Any:
        """The Python object that a name stands for throughout the run, or ABSENT."""
        if self.variable(name) is not None:
            return ABSENT
        origin, read = self._outside(name)
        try:
            return ABSENT if self.pool.assumptions.level(origin) else read()
        except (KeyError, ValueError):
            return ABSENT

    def store(self, name: str, source: int) -> None:
        variable = self.variable(name)
        if variable is None:
            origin, read = self._outside(name)
            self.compute(
                "write_slot", self.constant(self.home.lifter.slot(origin, read)), self.constant(origin), source
            )
            return
        if any(variable is inner for _, inner in self.captures):
            self.home.shared.add(variable.key)
        if variable.key in self.home.shared:
            self.compute("write_variable", variable.register, source)
        elif source == self.constants.get(self.pool.missing):
            self.compute("unbind", into=variable.register)
        else:
            self.move(source, variable.register)

    def _outside(self, name: str) -> tuple[Hashable, Callable[[], object]]:
        """The origin of a name that no function in sight defines, and how to read it."""
        name, names = self.mangled(name), self.home.globals
        if name in self.home.cells and name not in self.global_names:
            cell = self.home.cells[name]
            return (id(cell), ""), lambda: cell.cell_contents
        return (id(names), name), lambda: names[name] if name in names else vars(builtins)[name]
