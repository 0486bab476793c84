"""Running the user's code on one constructor whose subterms are unknown.

A call that looks inside a subterm is not followed. It is an observation: its outcome is arbitrary, and the
induction hypothesis says how the checker's observations of a subterm relate to the evaluator's.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import FunctionType
from typing import Any

from tcverify.interpreter.calling import Callees, Request
from tcverify.interpreter.compiler.code import Code
from tcverify.interpreter.internals import Closure, Partial, Variable
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import HAS_REF, SYMBOLIC, UNBOUNDED, Kind
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.machine import Machine
from tcverify.interpreter.nodes import Objects
from tcverify.interpreter.semantics.attributes import attribute
from tcverify.interpreter.semantics.control import read_variable, write_variable
from tcverify.interpreter.signals import Peek
from tcverify.interpreter.smt import unbounded
from tcverify.interpreter.summary import Summary
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.tree import Program
from tcverify.interpreter.values import Cell, Const, Record, Ref, Value
from tcverify.logic.circuit import TRUE, Circuit, Guard
from tcverify.model.space import Space
from tcverify.model.syntax import Rule, Sort, Syntax
from tcverify.proof.forms import Outside, one_of

#: How far loops, and recursion on anything but a subterm, are followed.
_FUEL = 10


class Unsampled(Circuit):
    """A circuit on which every path counts as taken by a sample, so that the machine unrolls all that it meets."""

    def signature(self, guard: Guard) -> int:
        return -1


class Term:
    """A `values.Node`: a subterm that may be made by any of `rules`, or the term that one rule makes of some."""

    def __init__(self, name: str, rules: tuple[Rule, ...], mask: int, flags: int, parent: Term | None) -> None:
        self.name, self.rules = name, rules
        self.parent: Any = parent
        self.shape: Hashable = self
        self.order = len(parent.subterms) if parent else 0
        self.subterms: list[Term] = []
        #: For a term whose constructor is known: its arguments, and the object made of them.
        self.fields: list[Value] = []
        self.record: Value | None = None
        self._mask, self._flags = mask, flags
        self._views: dict[int, Cell] = {}

    @property
    def closed(self) -> bool:
        return self.record is None

    def view(self, mask: int) -> Cell:
        mask &= self._mask
        return self._views.setdefault(mask, Cell(self, mask, self._flags, 1 if self.parent else 2))

    def label(self, kind: Kind) -> Guard:
        self.instance(kind)
        return TRUE

    def instance(self, kind: Kind) -> Value:
        if self.record is None:
            raise Peek(self)
        return self.record


def is_subterm(value: Value) -> bool:
    return type(value) is Cell and isinstance(value.node, Term) and value.node.closed


class Terms:
    """Makes the terms of one grammar. What cannot nest, such as a name or a finite type, is spelt out in full."""

    def __init__(self, pool: Pool, lifter: Lifter, syntax: Syntax, every_int: bool) -> None:
        self._pool, self._syntax, self._every_int = pool, syntax, every_int
        self._machine = Machine(pool, fuel=_FUEL)
        self._machine.lifter, self._machine.callees = lifter, Callees(pool, lifter)
        self._flags = Objects(self._machine, Program(pool.circuit, Space(syntax), 1, None)).flags(syntax.start)
        self._recursive = {rule for rule in syntax.constructors if rule in _below(rule)}

    def program(self) -> Term:
        """A term whose one field is any program."""
        term = Term("program", (), 0, self._flags, None)
        term.fields = [self._any(self._syntax.start, "program", term)]
        return term

    def made_by(self, rule: Rule) -> Term:
        term = Term(rule.name, (rule,), self._mask([rule]), self._flags, None)
        term.fields = self._fields(rule, "", term)
        term.record = self._build(rule, term.fields)
        return term

    def _fields(self, rule: Rule, prefix: str, parent: Term) -> list[Value]:
        names = rule.field_names or [f"t{number + 1}" for number in range(len(rule.fields))]
        return [self._any(sort, prefix + name, parent) for sort, name in zip(rule.fields, names, strict=True)]

    def _any(self, sort: Sort, name: str, parent: Term) -> Value:
        pool, rules, values = self._pool, sort.rules, []
        if sort.items:
            raise Outside(f"has a list, {name}, which may be of any length")
        if self._every_int and int in sort.open_to:
            values.append(unbounded(pool))
            rules = [rule for rule in rules if rule.kind != "atom" or type(rule.make) is not int]
        if not self._recursive.isdisjoint(rules):
            nodes = tuple(rule for rule in self._syntax.constructors if rule in rules)
            parent.subterms.append(Term(name, nodes, self._mask(nodes), self._flags, parent))
            values.append(parent.subterms[-1].view(-1))
            rules = [rule for rule in rules if rule not in nodes]
        for rule in rules:
            fields = self._fields(rule, f"{name}.", parent)
            if rule.kind == "atom":
                values.append(self._machine.lifter.lift(rule.make))
            else:
                values.append(self._build(rule, fields) if rule.kind == "node" else pool.row(fields))
        return one_of(pool, values)

    def _mask(self, rules: Sequence[Rule]) -> int:
        for rule in rules:
            if not isinstance(rule.make, type):
                raise Outside(f"needs {rule.name}, which is made by a function and not by a class")
        return sum({self._pool.kind(rule.make).bit for rule in rules})

    def _build(self, rule: Rule, fields: list[Value]) -> Value:
        named = dict(zip(rule.field_names, fields, strict=True)) if rule.by_keyword else {}
        problem = Outside(f"needs {rule.name}, whose objects are changed or do more than hold their fields")
        try:
            made = self._machine.call(rule.make, () if named else fields, samples=1, keywords=named)
        except Peek:
            raise problem from None
        if made.returns != TRUE or made.reads or made.value.mask != self._mask([rule]):
            raise problem
        for leaf in self._pool.leaves(made.value):
            if type(leaf) is not Record or any(type(leaf.kind.member(name)) is FunctionType for name in leaf.names):
                raise problem
        return made.value


def _below(rule: Rule) -> set[Rule]:
    found: set[Rule] = set()
    pending = [rule]
    while pending:
        new = {each for sort in pending.pop().fields for each in sort.rules} - found
        found |= new
        pending += new
    return found


def send(name: str, node: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A method call on a subterm, as one function that all constructors share."""
    return getattr(node, name)(*arguments, **keywords)


class _Callees(Callees):
    """Sees every call before it is made, and adapts it to terms that are not known."""

    def __init__(self, pool: Pool, lifter: Lifter) -> None:
        super().__init__(pool, lifter)
        self.catches = False
        self._met: set[Code] = set()
        self._knots: dict[Hashable, list[Const]] = {}
        self._tied: set[Value] = set()

    def resolve(self, t: Thread, function: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Any:
        if type(function) is Const and isinstance(function.python, Code):  # with a value for each of its inputs
            return Request(function.python, tuple(arguments))
        is_open = len(arguments) == 1 and not keywords and arguments[0].flags & UNBOUNDED
        if is_open and type(function) is Const and function.python is len and t.kind(arguments[0]) is t.pool.str:
            return t.pool.lazy(t.pool.int, operator.abs, unbounded(t.pool))
        request = super().resolve(t, function, arguments, keywords)
        if isinstance(request, Value):
            return request
        if request.code not in self._met:
            self._met.add(request.code)
            own = {"attribute": _attribute, "read_variable": _read_variable, "write_variable": self._write_variable}
            for instruction in request.code.instructions:
                is_tried = instruction.handler is not None and not instruction.in_generator
                self.catches |= request.code.is_users and is_tried
                instruction.function = own.get(instruction.operation, instruction.function)
        # A call on one of several subterms, as in `evaluate(then if test else otherwise)`, is a call on each.
        inputs = [t.leaf(each) if any(map(is_subterm, t.pool.leaves(each))) else each for each in request.inputs]
        return Request(request.code, tuple(self._tie(each, t) for each in inputs))

    def _tie(self, value: Value, thread: Thread) -> Value:
        """An inner function reaches itself through a variable in the heap. Make that a constant that holds it."""
        pool = self._pool
        group: list[Ref] = []

        def outline(item: Value | None) -> Any:
            """A variable's place in the group, a closure's parts, or a constant. Anything else raises."""
            if type(item) is Ref and item.kind.cls is Variable:
                if item not in group:
                    group.append(item)
                return group.index(item)
            if type(item) is Record and item.kind.cls is Closure:
                return tuple(map(outline, item.items))
            if item is None or item.flags & (SYMBOLIC | HAS_REF):
                raise LookupError
            return item

        def rebuilt(part: Any) -> Value:
            if isinstance(part, tuple):
                return pool.record(pool.kind(Closure), (), tuple(map(rebuilt, part)))
            return self._knots[contents][part] if isinstance(part, int) else part

        if not value.flags & HAS_REF:
            return value
        try:
            whole = outline(value)
            contents = tuple(outline(thread.heap.get(variable.body)) for variable in group)  # the group grows
        except LookupError:
            return value
        if not all(isinstance(each, tuple) for each in contents):
            return value
        for variable in group:
            thread.read(variable.body)  # so that the caller's summary depends on it
        self._tied.update(group)
        if contents not in self._knots:
            self._knots[contents] = [Const(pool.kind(Variable), None) for _ in group]
            for knot, content in zip(self._knots[contents], contents, strict=True):
                knot.python = rebuilt(content)
        return rebuilt(whole)

    def _write_variable(self, t: Thread, variable: Value, value: Value) -> Value:
        if any(type(leaf) is Const or leaf in self._tied for leaf in self._pool.leaves(variable)):
            raise Outside("rebinds a function that is in use")
        return write_variable(t, variable, value)


class Observer(Machine):
    """A machine that leaves each call that looks inside a subterm to `observe`."""

    def __init__(self, pool: Pool, lifter: Lifter, observe: Callable[[Request, Cell], Summary]) -> None:
        super().__init__(pool, fuel=_FUEL)
        self._callees = _Callees(pool, lifter)
        self.lifter, self.callees, self.observe = lifter, self._callees, observe

    @property
    def catches(self) -> bool:
        """Whether any of the user's code that has run can catch an exception, and so look inside it."""
        return self._callees.catches

    def run(self, function: Any, arguments: Sequence[Value]) -> Summary:
        return self.call(function, arguments, samples=1)


def _read_variable(t: Thread, variable: Value) -> Value:
    leaves = t.pool.leaves(variable)
    if not any(type(leaf) is Const for leaf in leaves):
        return read_variable(t, variable)
    knot = t.leaf(variable)
    return knot.python if type(knot) is Const else read_variable(t, knot)


def _attribute(t: Thread, value: Value, name: Const) -> Value:
    """Looking up a method of a subterm waits for the call, which can then be observed as a whole."""
    pool, narrowed = t.pool, t.narrowed(value)
    methods = (type(kind.member(name.python)) is FunctionType for kind in pool.kinds(narrowed.mask))
    if narrowed.mask and all(methods) and all(map(is_subterm, pool.leaves(narrowed))):
        return pool.record(pool.kind(Partial), (), (pool.const(send), pool.row((name, narrowed)), pool.row(())))
    return attribute(t, value, name)
