"""The induction as Horn clauses.

For a function of the checker and one of the evaluator that visit the same terms, the claim is this. If, for each
name, the entries of their dict arguments are related (that name's scope), then so are their other arguments and
their outcomes. Each constructor gives one clause for the claim, and one for each scope that
it must hand on to a subterm. That one may assume the claim only of the subterms that come earlier.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import z3

from tcverify.interpreter import scalars, sequences
from tcverify.interpreter.smt import Translator
from tcverify.interpreter.values import Value
from tcverify.logic.circuit import FALSE, TRUE, Guard
from tcverify.logic.horn import Atom, Clause, Relation
from tcverify.proof.forms import Column, Unknowns
from tcverify.proof.induction import ENTRY, Discarded, Function, Induction, Raised, Returned, Run, blaming, part_of
from tcverify.proof.subterms import Term


class Side:
    """An arbitrary call of one function: what the variables of a relation stand for."""

    def __init__(self, function: Function) -> None:
        self.function, self.unknowns, results = function, Unknowns(), Unknowns()
        self.arguments = function.arguments.arbitrary(self.unknowns)
        self.outcome = function.outcomes.arbitrary(results)
        self.variables = self.unknowns.variables + results.variables
        self.columns = function.arguments.columns() + [Column(tag, None) for tag, _ in function.outcomes.columns()]

    def row(self, arguments: Value, outcome: Value) -> list[Value]:
        return self.function.arguments.row(arguments) + self.function.outcomes.row(outcome)


@dataclass(eq=False)
class Claim(Relation):
    """A relation between a checker's call and an evaluator's: their entries for `key`, or if None all the rest."""

    sides: tuple[Side, Side]
    key: Value | None
    tags: list[Any]

    def select(self, row: Sequence[Any]) -> list[Any]:
        columns = self.sides[0].columns + self.sides[1].columns
        return [each for each, column in zip(row, columns, strict=True) if column.key is self.key]


@dataclass(eq=False)
class Step(Clause):
    """A clause, with the term that it is about and what the checker and the evaluator do with that."""

    term: Term
    runs: Sequence[Run]


class Clauses:
    """`acceptable` are the labels with which a stage may end."""

    def __init__(self, induction: Induction, acceptable: Iterable[str]) -> None:
        self.induction, self.pool = induction, induction.pool
        self.translator = Translator(self.pool)
        self.relations: list[Claim] = []
        self.steps: list[Step] = []
        self._claims: dict[tuple[Function, Function], list[Claim]] = {}
        self._pending: list[tuple[Function, Function]] = []
        with blaming(ENTRY):
            premises = self._hand_on(induction.program, induction.entry, [])
            wrong = self.translator.guard(self._goes_wrong(set(acceptable)))
        query = Step("no program goes wrong", premises, wrong, None, induction.program, induction.entry)
        for pair in self._pending:
            for rule in pair[0].rules:
                term, runs = induction.terms[rule], [induction.runs[function, rule] for function in pair]
                with blaming(rule.name):
                    head, *scopes = self._atoms(pair, runs, TRUE)
                    self.steps.append(Step(rule.name, self._hand_on(term, runs, scopes), head.when, head, term, runs))
        self.steps.append(query)

    def _goes_wrong(self, acceptable: set[str]) -> Guard:
        pool, circuit, fine = self.pool, self.pool.circuit, []
        for stage, run in enumerate(self.induction.entry):
            returned, value = part_of(pool, run.outcome, Returned)
            labels = scalars.constants(pool, value if stage else sequences.item(pool, value, 0)[1])
            good = circuit.any_of([guard for label, guard in labels.items() if label.python in acceptable])
            fine.append(circuit.either(circuit.both(returned, good), part_of(pool, run.outcome, Discarded)[0]))
        return circuit.either(-fine[0], circuit.both(self.induction.admitted, -fine[1]))

    def _hand_on(self, term: Term, runs: Sequence[Run], given: list[Atom]) -> list[Atom]:
        """Add the clauses for the scopes of the subterms. Gives all that may then be assumed."""
        premises = list(given)
        for checked, first in runs[0].calls:
            for evaluated, second in runs[1].calls:
                when = self.pool.circuit.both(checked, evaluated)
                if first.term is second.term and when != FALSE:
                    claim, *scopes = self._atoms((first.function, second.function), (first, second), when)
                    for scope in scopes:
                        if not any(_same(scope, atom) for atom in given):
                            head, name = scope._replace(when=z3.BoolVal(True)), f"{term.name}: {scope.relation.name}"
                            self.steps.append(Step(name, list(premises), scope.when, head, term, runs))
                    premises.append(claim)
        return premises

    def _atoms(self, pair: tuple[Function, Function], calls: Sequence[Any], when: Guard) -> list[Atom]:
        """The claim about two calls, and then their scopes."""
        claims = self._claims.get(pair) or self._declare(pair)
        rows = [side.row(call.arguments, call.outcome) for side, call in zip(claims[0].sides, calls, strict=True)]
        row = [self.translator.integer(each) for each in rows[0] + rows[1]]
        return [Atom(claim, claim.select(row), self.translator.guard(when)) for claim in claims]

    def _declare(self, pair: tuple[Function, Function]) -> list[Claim]:
        sides = Side(pair[0]), Side(pair[1])
        columns = sides[0].columns + sides[1].columns
        variables = [self.translator.integer(each) for side in sides for each in side.variables]
        stem = "+".join(function.name for function in pair) + (f"+{len(self._claims)}" if self._claims else "")
        claims = self._claims[pair] = []
        for key in dict.fromkeys([None, *(column.key for column in columns)]):
            name = stem if key is None else f"{stem}@{getattr(key, 'python', '')!r}"
            claim = Claim("".join(c for c in name if c.isalnum() or c in "_+@"), [], [], sides, key, [])
            claim.name += "+" * sum(other.name.rstrip("+") == claim.name for other in claims)
            claim.variables = claim.select(variables)
            claim.tags = [v for v, column in claim.select(list(zip(variables, columns, strict=True))) if column.is_tag]
            claim.features = list(claim.tags)
            claims.append(claim)
        self.relations += claims
        self._pending.append(pair)
        return claims

    def subjects(self, claim: Claim) -> list[tuple[Guard, Value]]:
        """The type and the value that a claim relates, each with the guard under which there is one."""
        pool, absent = self.pool, self.pool.missing.mask
        if claim.key is None:
            return [part_of(pool, side.outcome, Returned) for side in claim.sides]
        entries = [side.unknowns.entries.get(claim.key, [pool.missing])[0] for side in claim.sides]
        return [(-pool.test(entry, absent), pool.narrow(entry, ~absent)) for entry in entries]

    def satisfies(self, claim: Claim, predicate: Callable[[Any, Any], Any]) -> Any:
        """When there are a type and a value, and the user's function returns something true of them."""
        pool, (typed, type_), (valued, value) = self.pool, *self.subjects(claim)
        if FALSE in (typed, valued):
            return z3.BoolVal(False)
        with blaming(getattr(predicate, "__name__", "the predicate")):
            holds = self.induction.ask(predicate, type_, value, pool.circuit.both(typed, valued))
            return self.translator.guard(holds)

    def is_excused(self, claim: Claim, allowed: tuple[type, ...]) -> Any:
        """When a claim about outcomes needs no value: there is no type, or the run ends in a way that is allowed."""
        pool, outcome = self.pool, claim.sides[1].outcome
        raised, error = part_of(pool, outcome, Raised)
        harmless = pool.test(error, sum(kind.bit for kind in pool.kinds(error.mask) if issubclass(kind.cls, allowed)))
        ends = [pool.circuit.both(raised, harmless), part_of(pool, outcome, Discarded)[0]]
        return self.translator.guard(pool.circuit.any_of([-self.subjects(claim)[0][0], *ends]))


def _same(a: Atom, b: Atom) -> bool:
    return a.relation is b.relation and all(x.eq(y) for x, y in zip(a.arguments, b.arguments, strict=True))
