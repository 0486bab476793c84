"""Compiling comprehensions and generator expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from tcverify.interpreter import prelude
from tcverify.interpreter.compiler.code import END, Label
from tcverify.interpreter.compiler.emitter import bound_names
from tcverify.interpreter.compiler.expressions import Expressions
from tcverify.interpreter.signals import Unsupported
from tcverify.model.source import is_user_file

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
#: The parameter of the function that a generator expression is turned into.
ITEM = ".item"


def _targets(node: _Comprehension) -> list[str]:
    return list(bound_names(each for generator in node.generators for each in ast.walk(generator.target)))


class Comprehensions(Expressions):
    def iterated(self, node: ast.expr) -> int:
        """An expression whose value nothing but one loop will see."""
        return self.dispatch(node, True) if isinstance(node, ast.Call) else self.expression(node)

    def iterator(self, node: ast.expr) -> int:
        return self.compute("iterate", self.iterated(node))

    def consumed(self, node: ast.expr) -> int:
        """An expression whose value is iterated to the end before anything else happens."""
        return self.gathered(node, self.begin(node)) if isinstance(node, ast.GeneratorExp) else self.iterated(node)

    def begin(self, node: _Comprehension) -> int:
        """All that happens where a generator expression stands: it takes hold of its first iterable."""
        if any(clause.is_async for clause in node.generators):
            raise Unsupported("an asynchronous comprehension")
        return self.iterator(node.generators[0].iter)

    @contextmanager
    def handled_by(self, handler: tuple[Label, int] | None, in_generator: bool) -> Iterator[None]:
        outer = self.handler, self.in_generator
        self.handler, self.in_generator = handler, in_generator
        try:
            yield
        finally:
            self.handler, self.in_generator = outer

    @contextmanager
    def generating(self, in_line: bool = True) -> Iterator[None]:
        """The body of a generator that is never suspended. StopIteration leaves it as RuntimeError."""
        caught, other, done, error = Label(), Label(), Label(), self.temporary()
        with self.handled_by((caught, error), in_generator=in_line):
            yield
        self.jump(done)
        self.place(caught)
        self.branch(other, "catches", error, self.constant(StopIteration))
        self.emit(END, "raise", self.value(self.pool.error(RuntimeError)))
        self.place(other)
        self.emit(END, "raise", error)
        self.place(done)

    def comprehension(self, node: _Comprehension, first: int, each: Callable[[], object]) -> None:
        """Compile the loops in line, from what `begin` gave, with `each` for what is done with an element."""

        def clause(index: int, iterator: int) -> None:
            def body(item: int, again: Label) -> None:
                self.assign(node.generators[index].target, item)
                for test in node.generators[index].ifs:
                    self.condition(test, again)
                if index + 1 < len(node.generators):
                    clause(index + 1, self.iterator(node.generators[index + 1].iter))
                else:
                    each()

            done = Label()
            self.loop(iterator, done, body)
            self.place(done)

        self.scopes.append({})
        variables = self.declare(node, _targets(node))
        for variable in variables:  # nothing is left from the last time
            self.compute("unbind", into=variable.register)
        self.share(variables, assigned=False)
        is_generator = isinstance(node, ast.GeneratorExp) and is_user_file(self.home.file)
        with self.generating() if is_generator else nullcontext():
            clause(0, first)
        self.scopes.pop()

    def feed(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, first: int, take: Callable[[int], object]
    ) -> None:
        """Give each element to `take`, whose code is not part of the generator."""
        outside = self.handler, self.in_generator

        def each() -> None:
            element = self.expression(node.elt)
            with self.handled_by(*outside):
                take(element)

        self.comprehension(node, first, each)

    def gathered(self, node: ast.ListComp | ast.GeneratorExp, first: int) -> int:
        """The elements as a tuple."""
        result = self.compute("row")
        self.feed(node, first, lambda element: self.compute("append_row", result, element, into=result))
        return result

    def members(self, node: ast.SetComp | ast.GeneratorExp) -> int:
        """The elements as the table of a set."""
        table, none = self.compute("table"), self.constant(None)
        self.feed(node, self.begin(node), lambda element: self.compute("put_table", table, element, none, into=table))
        return table

    def _ListComp(self, node: ast.ListComp) -> int:
        return self.compute("new_list", self.gathered(node, self.begin(node)))

    def _SetComp(self, node: ast.SetComp) -> int:
        return self.compute("new_set", self.members(node))

    def _DictComp(self, node: ast.DictComp) -> int:
        table = self.compute("table")

        def each() -> None:
            self.compute("put_table", table, self.expression(node.key), self.expression(node.value), into=table)

        self.comprehension(node, self.begin(node), each)
        return self.compute("new_dict", table)

    def _GeneratorExp(self, node: ast.GeneratorExp) -> int:
        """A generator that may outlive this expression: its first `for` becomes a function of one item."""
        if any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)) or node.generators[0].is_async:
            raise Unsupported("this kind of generator expression")
        if "as_function" not in vars(node):  # made once, since shared variables are known by their scope's node
            vars(node)["as_function"] = _as_function(node, vars(node).get("inherited", _shared_targets(node)))
        iterable = self.expression(node.generators[0].iter)
        self.scopes.append({})
        if "inherited" not in vars(node):
            shared = self.declare(node, _shared_targets(node))
            self.home.shared.update(variable.key for variable in shared)
            self.share(shared, assigned=False)
        function = self.function(vars(node)["as_function"])
        self.scopes.pop()
        return self.call(self.constant(prelude.Generator), iterable, function)


def _shared_targets(node: ast.GeneratorExp) -> list[str]:
    """The targets that must be the same variables for every item: a closure uses them, or an earlier clause does."""
    targets = _targets(node)
    parts = [node.elt, *node.generators[0].ifs, *node.generators[1:]]
    closures = [each for part in parts for each in ast.walk(part) if isinstance(each, ast.Lambda | ast.GeneratorExp)]
    used = {each.id for closure in closures for each in ast.walk(closure) if isinstance(each, ast.Name)}
    for place, clause in enumerate(node.generators):
        later = set(_targets(ast.GeneratorExp(node.elt, node.generators[place + 1 :])))
        tests = [*clause.ifs, *(each.iter for each in node.generators[place + 1 : place + 2])]
        used |= later & {each.id for test in tests for each in ast.walk(test) if isinstance(each, ast.Name)}
    return [name for name in targets if name in used or targets.count(name) > 1]


def _as_function(node: ast.GeneratorExp, shared: list[str]) -> ast.FunctionDef:
    first, *rest = node.generators
    found: ast.expr = ast.Tuple([node.elt], ast.Load())
    if rest:
        found = ast.GeneratorExp(node.elt, rest)
        vars(found)["inherited"] = shared
    body: list[ast.stmt] = [ast.Nonlocal(shared), ast.Assign([first.target], ast.Name(ITEM, ast.Load()))]
    body += [ast.If(test, [], [ast.Return(ast.Tuple([], ast.Load()))]) for test in first.ifs]
    parameters = ast.arguments([], [ast.arg(ITEM)], None, [], [], None, [])
    function = ast.FunctionDef("<genexpr>", parameters, [*body, ast.Return(found)], [], None)  # type: ignore[call-overload, unused-ignore]
    return ast.fix_missing_locations(ast.copy_location(function, node))
