"""What each recursive function does with each constructor, given arbitrary outcomes for the subterms.

The forms of each function's arguments and outcomes start empty, and grow until no constructor adds to them. By
induction on the term they then hold all that can happen, for well-typed and ill-typed terms alike.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tcverify.interpreter import scalars, sequences
from tcverify.interpreter.calling import Request
from tcverify.interpreter.compiler.code import Code
from tcverify.interpreter.encoding import Stages
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import Internal
from tcverify.interpreter.lifting import Lifter
from tcverify.interpreter.signals import SHARED, Assumptions, Peek, Unsupported
from tcverify.interpreter.summary import DISCARD, Summary
from tcverify.interpreter.values import Cell, Const, Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard
from tcverify.logic.prover import Effort, Prover
from tcverify.model.syntax import Rule, Syntax
from tcverify.proof.forms import Form, Outside
from tcverify.proof.subterms import Observer, Term, Terms, Unsampled, send

#: Stands where a constructor's name would, for the code that runs before and after the recursion.
ENTRY = "the top level"


# A call's outcome is a record of one of these classes, with one item.
class Returned(Internal):
    """The value."""


class Raised(Internal):
    """The exception."""


class Discarded(Internal):
    """None: `assume` ruled the program out."""


class Unknown(Internal):
    """A sentence on what could not be modelled."""


def part_of(pool: Pool, outcome: Value, cls: type) -> tuple[Guard, Value]:
    """When an outcome is of that class, and its item there."""
    bit = pool.kind(cls).bit
    return pool.test(outcome, bit), pool.field(pool.narrow(outcome, bit), bit, "item")


@dataclass(eq=False)
class Function:
    """A function of the checker or of the evaluator that is called on subterms made by `rules`."""

    name: str
    code: Code
    #: Which of its inputs is the term.
    position: int
    rules: tuple[Rule, ...]
    machine: Observer
    #: The constructor that was first seen to call it.
    caller: str
    arguments: Form
    outcomes: Form


@dataclass(eq=False)
class Call:
    function: Function
    term: Term
    #: A row of its inputs, with None for the term.
    arguments: Value
    outcome: Value


@dataclass
class Run:
    """A call on a term whose constructor is known, and the calls that it may make on subterms."""

    arguments: Value
    outcome: Value
    calls: list[tuple[Guard, Call]] = field(default_factory=list)


@contextlib.contextmanager
def blaming(constructor: str) -> Iterator[None]:
    """Make a sentence about `constructor` of whatever cannot be modelled."""
    try:
        yield
    except Peek as peek:
        name = getattr(peek.node, "name", "")
        raise Outside(f"{constructor} looks at the syntax of its subterm `{name}`") from None
    except Unsupported as error:
        raise Outside(f"{constructor} does what cannot be modelled: {error}") from None
    except Outside as error:
        raise Outside(f"{constructor} {error}") from None


class Induction:
    """Raises `Restart`, or `Outside` with a whole sentence for a language that does not recurse on structure."""

    def __init__(self, stages: Stages, syntax: Syntax, every_int: bool, assumptions: Assumptions) -> None:
        self.pool = pool = Pool(Unsampled(), assumptions)
        self._stages = stages
        self._opaque_errors = not assumptions.level(Raised)  # only their classes matter, until some code catches one
        lifter = Lifter(pool)
        with blaming(ENTRY):
            self._terms = Terms(pool, lifter, syntax, every_int)
            self.program = self._terms.program()
        self.checker = Observer(pool, lifter, lambda request, cell: self._observe(self.checker, request, cell))
        self.evaluator = Observer(pool, lifter, lambda request, cell: self._observe(self.evaluator, request, cell))
        self._prover = Prover(pool.circuit, "cadical", Effort())
        self._possible = functools.cache(lambda guard: self._prover.find([guard]) is not None)
        self._functions: dict[Hashable, Function] = {}
        self._called: list[Function] = []
        self._calls: dict[str, Call] = {}  # by the mark that says when each is made
        self._current, self._grown = ENTRY, True
        # These are of the latest round.
        self.terms: dict[Rule, Term] = {}
        self.runs: dict[tuple[Function, Rule], Run] = {}
        #: The two stages on the whole program, and when the second is run.
        self.entry: list[Run] = []
        self.admitted = FALSE
        self._settle()
        self._forbid_identity()

    def _settle(self) -> None:
        """Run rounds until the forms stop growing."""
        while self._grown:
            self._grown, self.terms = False, {}
            with blaming(ENTRY):
                self._enter()
            for function in self._called:
                arguments = function.arguments.arbitrary()
                for rule in function.rules:
                    via = (
                        ""
                        if function.caller in (ENTRY, rule.name)
                        else f"{function.caller} calls {function.name}, where "
                    )
                    self._current = rule.name
                    with blaming(via + rule.name):
                        self.runs[function, rule] = self._run(function, rule, arguments)
            if self._opaque_errors and (self.checker.catches or self.evaluator.catches):
                self.pool.assumptions.promote([Raised], SHARED, "the contents of an exception")

    def ask(self, predicate: Any, type_: Value, value: Value, given: Guard) -> Guard:
        """When `given` holds and the user's function returns something true. Raising counts as false."""
        pool = self.pool
        summary = self.evaluator.run(_is_true, [self.evaluator.lifter.lift(predicate), type_, value])
        for reason, guard in summary.aborts.items():
            if self._possible(pool.circuit.both(given, guard)):
                raise Outside(_lack(reason))
        return pool.circuit.all_of([given, summary.returns, pool.literal(summary.value)])

    def _enter(self) -> None:
        pool, stages, self._current = self.pool, self._stages, ENTRY
        self.program = self._terms.program()
        (program,) = self.program.fields
        first = self.checker.run(stages.premise, [program])
        label, type_ = (sequences.item(pool, first.value, index)[1] for index in range(2))
        admitted = scalars.constants(pool, label).get(pool.const(stages.admitted), FALSE)
        self.admitted = pool.circuit.both(first.returns, admitted)
        second = self.evaluator.run(stages.conclusion, [program, type_])
        self.entry = [self._digest(first, pool.none, TRUE), self._digest(second, pool.none, self.admitted)]

    def _run(self, function: Function, rule: Rule, arguments: Value) -> Run:
        assert type(arguments) is Record
        if rule not in self.terms:
            self.terms[rule] = self._terms.made_by(rule)
        inputs = list(arguments.items)
        inputs[function.position] = self.terms[rule].view(-1)
        run = self._digest(function.machine.run(function.code, inputs), arguments, TRUE)
        self._grown |= function.outcomes.widen(run.outcome, TRUE, self._possible)
        return run

    def _digest(self, summary: Summary, arguments: Value, entered: Guard) -> Run:
        if summary.reads or summary.writes or summary.error_writes:
            raise Outside("uses mutable state")
        run = Run(arguments, self._outcome(summary))
        for mark, call in self._calls.items():
            made = self.pool.circuit.both(entered, summary.marks.get(mark, FALSE))
            if made != FALSE and self._possible(made):
                run.calls.append((made, call))
                self._grown |= call.function.arguments.widen(call.arguments, made, self._possible)
                if call.function not in self._called:
                    self._called.append(call.function)
                    self._grown = True
        return run

    def _outcome(self, summary: Summary) -> Value:
        pool, error = self.pool, summary.error
        if self._opaque_errors:
            bare = [(kind.bit, pool.record(kind, ("args",), (pool.row(()),))) for kind in pool.kinds(error.mask)]
            error = pool.merge([(pool.test(error, bit), each) for bit, each in bare])
        parts = [(summary.returns, Returned, summary.value), (summary.raises, Raised, error)]
        for reason, guard in summary.aborts.items():
            if reason == DISCARD:
                parts.append((guard, Discarded, pool.none))
            else:
                sentence = reason if type(reason) is Const else pool.const(f"{self._current} {_lack(reason)}")
                parts.append((guard, Unknown, sentence))
        return pool.merge([(guard, pool.record(pool.kind(cls), ("item",), (item,))) for guard, cls, item in parts])

    def _observe(self, machine: Observer, request: Request, cell: Cell) -> Summary:
        pool, term, position = self.pool, cell.node, request.inputs.index(cell)
        assert isinstance(term, Term)
        name, visitors = request.code.name, []
        if not request.code.is_users and name == send.__name__ and type(method := request.inputs[0]) is Const:
            passed = [each for each in getattr(request.inputs[2], "items", ()) if type(each) is Record]
            name, visitors = method.python, [each.kind for each in passed if each.kind.by_identity]
        key = request.code, position, term.rules, name, *visitors
        if key not in self._functions:
            forms = Form(pool), Form(pool)
            self._functions[key] = Function(name, request.code, position, term.rules, machine, self._current, *forms)
        function = self._functions[key]
        arguments = pool.row(pool.none if index == position else each for index, each in enumerate(request.inputs))
        outcome, mark = function.outcomes.arbitrary(), f"\0{len(self._calls)}"
        self._calls[mark] = Call(function, term, arguments, outcome)
        (returns, value), (raises, error) = (part_of(pool, outcome, cls) for cls in (Returned, Raised))
        unknown, sentences = part_of(pool, outcome, Unknown)
        aborts: dict[Hashable, Guard] = {DISCARD: part_of(pool, outcome, Discarded)[0]}
        for sentence, guard in pool.leaves(sentences).items():
            aborts[sentence] = pool.circuit.both(unknown, guard)
        aborts = {reason: guard for reason, guard in aborts.items() if guard != FALSE}
        return Summary(value, returns, error, raises, aborts, {mark: TRUE})

    def _forbid_identity(self) -> None:
        """An outcome is rebuilt from its form, so it cannot say whether it is the very node that was passed in."""
        for pair in self.pool.identity_tests:
            for leaf in (leaf for value in pair for leaf in self.pool.leaves(value)):
                if type(leaf) is Cell and isinstance(term := leaf.node, Term):
                    name = ENTRY if term.name == "program" else (term.parent or term).name
                    raise Outside(f"{name} compares a term by identity")


def _lack(reason: Any) -> str:
    """Why the interpreter stopped, as the end of a sentence."""
    match reason:
        case (file, line, construct):
            return f"does what cannot be modelled: {construct} ({os.path.basename(file)}:{line})"
    return "loops, or recurses on something other than its subterms"


def _is_true(predicate: Any, type_: Any, value: Any) -> bool:
    return bool(predicate(type_, value))
