"""Compiling statements and whole functions."""

from __future__ import annotations
import __future__

import ast
import importlib
import importlib.util
import itertools
import sys
from types import FunctionType

from tcverify.interpreter.compiler import code as ir
from tcverify.interpreter.compiler.code import END, Code, Instruction, Label
from tcverify.interpreter.compiler.emitter import Home, Variable, bound_names, own_nodes
from tcverify.interpreter.compiler.expressions import BINARY
from tcverify.interpreter.compiler.handlers import Handlers, Loop
from tcverify.interpreter.compiler.signatures import annotations_of, is_inert
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.signals import Unsupported
from tcverify.model.source import Definition, is_user_file


def compile_function(pool: Pool, lifter: Lifter, function: FunctionType, node: Definition | None = None) -> Code:
    """Compile a function that exists before the run, from its source unless `node` is given."""
    native = function.__code__
    node = node or pool.assumptions.sources.definition(native)
    if node is None:
        raise Unsupported(f"{function.__qualname__}, whose source is missing or has changed since it was imported")
    path = native.co_qualname.split(".")
    classes = [name for name, following in itertools.pairwise(path) if "<locals>" not in (name, following)]
    cells = dict(zip(native.co_freevars, function.__closure__ or (), strict=True))
    eager = sys.version_info < (3, 14) and not native.co_flags & __future__.annotations.compiler_flag
    home = Home(pool, lifter, native.co_filename, function.__globals__, cells, classes[-1] if classes else None, eager)
    while True:
        shared = len(home.shared)
        code = _Function(home, None).compile(node)
        if len(home.shared) == shared:
            return code


class _Function(Handlers):
    def __init__(self, home: Home, outer: _Function | None) -> None:
        super().__init__(home, outer)
        self.closures: list[tuple[Instruction, list[Variable]]] = []
        self.is_users = is_user_file(home.file)

    def compile(self, node: Definition) -> Code:
        self.line, self.column = node.lineno, node.col_offset
        signature = node.args
        positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        keyword_only = [each.arg for each in signature.kwonlyargs]
        spread = [each.arg for each in (signature.vararg, signature.kwarg) if each]
        body: list[ast.stmt] = (
            [ast.copy_location(ast.Return(node.body), node.body)] if isinstance(node, ast.Lambda) else node.body
        )
        nodes = list(own_nodes(body))
        self.first_parameter = positional[0] if positional else None
        self.global_names = {name for each in nodes if isinstance(each, ast.Global) for name in each.names}
        elsewhere = self.global_names | {
            name for each in nodes if isinstance(each, ast.Nonlocal) for name in each.names
        }
        self.copy_on_read = any(isinstance(each, ast.NamedExpr) for each in nodes)
        parameters = self.declare(node, [*positional, *keyword_only, *spread])
        others = self.declare(node, (n for n in bound_names(nodes) if n not in elsewhere and n not in self.scopes[0]))

        def statements() -> None:
            if signature.kwarg:
                self.compute("new_dict", parameters[-1].register, into=parameters[-1].register)
            self.share(parameters, assigned=True)
            self.share(others, assigned=False)
            self.block(body)

        if isinstance(node, ast.AsyncFunctionDef):
            self.dispatch(node)
        elif any(isinstance(each, ast.Yield | ast.YieldFrom) for each in nodes):
            self.generator(statements)
        else:
            statements()
        self.give_back(self.constant(None))
        name = getattr(node, "name", "<lambda>")
        returns = getattr(node, "returns", None)
        code = Code(
            name,
            self.home.file,
            node,
            is_users=self.is_users,
            charged=self.is_users and not name.startswith("<") and not self.received,
            textual=name in ("__str__", "__repr__", "__format__") or getattr(returns, "id", None) == "str",
            positional=tuple(map(self.mangled, positional)),
            positional_only=len(signature.posonlyargs),
            keyword_only=tuple(map(self.mangled, keyword_only)),
            star=signature.vararg is not None,
            double_star=signature.kwarg is not None,
            inputs=[each.register for each in (*parameters, *(inner for _, inner in self.captures))],
            registers=self.registers,
            received=self.received,
        )
        code.instructions = self.finish(code.inputs)
        return code

    def finish(self, inputs: list[int]) -> list[Instruction]:
        """Drop the checks for unbound variables that cannot fail, and find the variables that closures share."""
        instructions = ir.lay_out(self.items)
        assigned = ir.assigned_before(instructions, sum(1 << register for register in inputs))
        for instruction, captured in self.closures:
            pc = instructions.index(instruction)
            written = ir.written_after(instructions, pc)
            self.home.shared |= {v.key for v in captured if v.register in written or not assigned[pc] >> v.register & 1}
        needless = {
            each
            for each, mask in zip(instructions, assigned, strict=False)
            if each.operation == "bound" and mask >> each.arguments[0] & 1
        }
        instructions = ir.lay_out([item for item in self.items if item not in needless])
        # What a generator is resumed with is read at once, so it is never merged or saved.
        ir.analyse(instructions, sum(1 << register for register in (*self.constants.values(), *self.received)))
        return instructions

    def function(self, node: ast.FunctionDef | ast.Lambda) -> int:
        defaults = self.row(node.args.defaults)
        given = [self.expression(each) if each else self.value(self.pool.missing) for each in node.args.kw_defaults]
        keyword_defaults = self.compute("row", *given)
        if self.home.eager_annotations and isinstance(node, ast.FunctionDef):
            for annotation in annotations_of(node):
                if not is_inert(self, annotation):
                    self.expression(annotation)
        inner = _Function(self.home, self)
        code = self.constant(inner.compile(node))
        captured = [outer for outer, _ in inner.captures]
        result = self.compute("closure", code, defaults, keyword_defaults, *(each.register for each in captured))
        assert isinstance(self.items[-1], Instruction)
        self.closures.append((self.items[-1], captured))
        return result

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.dispatch(statement)

    def assign(self, target: ast.expr, source: int) -> None:
        if isinstance(target, ast.Name):
            self.store(target.id, source)
        elif isinstance(target, ast.Attribute):
            self.compute(
                "set_attribute", self.expression(target.value), self.constant(self.mangled(target.attr)), source
            )
        elif isinstance(target, ast.Subscript):
            self.compute("set_subscript", self.expression(target.value), self.expression(target.slice), source)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, self.compute("new_list", source))
        else:
            assert isinstance(target, ast.Tuple | ast.List)
            star = next((i for i, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
            row = self.compute("unpack", source, self.constant(len(target.elts)), self.constant(star))
            for index, element in enumerate(target.elts):
                self.assign(element, self.compute("item", row, self.constant(index)))

    def _Pass(self, node: ast.stmt) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Constant):
            self.expression(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        source = self.expression(node.value)
        source = self.move(source) if len(node.targets) > 1 else source
        for target in node.targets:
            self.assign(target, source)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.expression(node.value))
        elif not isinstance(node.target, ast.Name):
            self.expression(node.target.value)
            if isinstance(node.target, ast.Subscript):
                self.expression(node.target.slice)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        def updated(old: int) -> int:
            return self.compute("in_place", self.constant(BINARY[type(node.op)]), old, self.expression(node.value))

        target = node.target
        if isinstance(target, ast.Name):
            self.store(target.id, updated(self.load(target.id)))
            return
        owner = self.expression(target.value)
        if isinstance(target, ast.Attribute):
            operation, place = "attribute", self.constant(self.mangled(target.attr))
        else:
            operation, place = "subscript", self.expression(target.slice)
        self.compute(f"set_{operation}", owner, place, updated(self.compute(operation, owner, place)))

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                self.compute("delete_subscript", self.expression(target.value), self.expression(target.slice))
            elif isinstance(target, ast.Attribute):
                self.compute(
                    "delete_attribute", self.expression(target.value), self.constant(self.mangled(target.attr))
                )
            elif isinstance(target, ast.Name) and self.variable(target.id):
                self.load(target.id)
                self.store(target.id, self.value(self.pool.missing))
            else:
                raise Unsupported("this form of `del`")

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if getattr(node, "type_params", None):
            raise Unsupported("type parameters of a function defined inside a function")
        decorators = [self.expression(decorator) for decorator in node.decorator_list]
        result = self.function(node)
        for decorator in reversed(decorators):
            result = self.call(decorator, result)
        self.store(node.name, result)

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            try:
                self.require_loaded(node, alias.name)
                if isinstance(node, ast.Import):
                    module = importlib.import_module(alias.name)
                    found = self.constant(module if alias.asname else __import__(alias.name))
                else:
                    module = __import__(node.module or "", self.home.globals, None, [alias.name], node.level)
                    getattr(module, alias.name)
                    found = self.compute("attribute", self.constant(module), self.constant(alias.name))
            except Unsupported:
                raise
            except (Exception, SystemExit):
                raise Unsupported(f"an import of {alias.name} that fails") from None
            self.store(alias.asname or alias.name.partition(".")[0], found)

    _ImportFrom = _Import

    def require_loaded(self, node: ast.Import | ast.ImportFrom, name: str) -> None:
        """Loading one of the user's modules runs code that we do not follow, and that may change any other."""
        module = name
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), self.home.globals.get("__package__")
            )
            if module in sys.modules and name not in vars(sys.modules[module]):
                module = f"{module}.{name}"
        if module not in sys.modules and module.partition(".")[0] not in (*sys.stdlib_module_names, "tcverify"):
            raise Unsupported(f"the first import of {module}, inside a function")

    def _If(self, node: ast.If) -> None:
        otherwise, done = Label(), Label()
        self.condition(node.test, otherwise)
        self.block(node.body)
        if node.orelse:
            self.jump(done)
        self.place(otherwise)
        self.block(node.orelse)
        self.place(done)

    def _While(self, node: ast.While) -> None:
        head, again, otherwise, done = Label(), Label(), Label(), Label()
        turns = self.compute("first_turn")
        self.place(head)
        self.condition(node.test, otherwise)
        self.compute("while_turn", turns, into=turns)
        with self.inside(Loop(again, done)):
            self.block(node.body)
        self.place(again)
        self.jump(head)
        self.place(otherwise)
        self.block(node.orelse)
        self.place(done)

    def _For(self, node: ast.For) -> None:
        otherwise, done = Label(), Label()

        def body(item: int, again: Label) -> None:
            self.assign(node.target, item)
            with self.inside(Loop(again, done)):
                self.block(node.body)

        self.loop(self.iterator(node.iter), otherwise, body)
        self.place(otherwise)
        self.block(node.orelse)
        self.place(done)

    def _Assert(self, node: ast.Assert) -> None:
        if __debug__:
            done = Label()
            self.condition(node.test, done, sense=True)
            message = [self.expression(node.msg)] if node.msg else []
            self.emit(END, "raise", self.call(self.constant(AssertionError), *message))
            self.place(done)
