"""Horn clauses over integers: two ways to find relations that satisfy them, and a plain check of any such answer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import z3

from tcverify.logic.prover import GaveUp

_QUERY_MILLISECONDS = 5_000


@dataclass(eq=False)
class Relation:
    name: str
    variables: list[z3.ArithRef]
    #: Terms over the variables that have few values. The least fixpoint tells rows apart by these alone.
    features: list[z3.ExprRef]


class Atom(NamedTuple):
    """Where `when` holds, the relation holds of the arguments."""

    relation: Relation
    arguments: list[z3.ArithRef]
    when: z3.BoolRef

    def instance(self, formula: z3.BoolRef) -> z3.BoolRef:
        """A formula over the relation's variables, said of these arguments."""
        return z3.substitute(formula, *zip(self.relation.variables, self.arguments, strict=True))


@dataclass(eq=False)
class Clause:
    """The premises and the condition imply the head. With no head, they never hold together."""

    name: str
    premises: list[Atom]
    condition: z3.BoolRef
    head: Atom | None


class Instance(NamedTuple):
    clause: Clause
    model: z3.ModelRef


#: For each relation, a formula over its variables.
Solution: TypeAlias = dict[Relation, z3.BoolRef]


def solver_for(*formulas: z3.BoolRef) -> z3.Solver:
    solver = z3.SimpleSolver()
    solver.set(timeout=_QUERY_MILLISECONDS)
    solver.add(*formulas)
    return solver


def model_of(solver: z3.Solver) -> z3.ModelRef | None:
    """A model, or None if there is none."""
    answer = solver.check()
    if answer == z3.unknown:
        raise GaveUp
    return solver.model() if answer == z3.sat else None


def _violations(clause: Clause, solution: Solution) -> z3.Solver:
    premises = [z3.Implies(atom.when, atom.instance(solution[atom.relation])) for atom in clause.premises]
    head = [z3.Not(clause.head.instance(solution[clause.head.relation]))] if clause.head else []
    return solver_for(clause.condition, *premises, *head)


def first_violation(clauses: Iterable[Clause], solution: Solution) -> Instance | None:
    """A proof rests on this alone: one query with no quantifier for each clause."""
    for clause in clauses:
        if (model := model_of(_violations(clause, solution))) is not None:
            return Instance(clause, model)
    return None


@dataclass
class Fixpoint:
    solution: Solution
    #: The instance that first gave each row of features, in the order in which they were found.
    history: list[Instance] = field(default_factory=list)


def least_fixpoint(
    relations: Sequence[Relation], clauses: Sequence[Clause], fixed: Mapping[Relation, z3.BoolRef]
) -> Fixpoint:
    """The least relations that their features can express, other than the `fixed` ones."""
    found = Fixpoint({relation: fixed.get(relation, z3.BoolVal(False)) for relation in relations})
    open_ = sorted((c for c in clauses if c.head and c.head.relation not in fixed), key=lambda c: len(c.premises))
    pending = dict.fromkeys(open_)
    while pending:
        clause = next(iter(pending))
        del pending[clause]
        assert clause.head is not None
        relation, solver = clause.head.relation, _violations(clause, found.solution)
        features, rows = [clause.head.instance(feature) for feature in relation.features], []
        while (model := model_of(solver)) is not None:
            values = [model.eval(feature, model_completion=True) for feature in features]
            rows.append(z3.And([feature == value for feature, value in zip(relation.features, values, strict=True)]))
            solver.add(z3.Not(clause.head.instance(rows[-1])))
            found.history.append(Instance(clause, model))
        if rows:
            found.solution[relation] = z3.Or(found.solution[relation], *rows)
            pending |= {each: None for each in open_ if any(atom.relation is relation for atom in each.premises)}
    return found


class HornSystem:
    """The clauses as a Horn solver takes them. A relation gains a first argument, false where it says nothing."""

    def __init__(self, relations: Sequence[Relation], clauses: Sequence[Clause]) -> None:
        self._symbols = {
            each: z3.Function(each.name, z3.BoolSort(), *[z3.IntSort()] * len(each.variables), z3.BoolSort())
            for each in relations
        }
        self._rules = [
            (f"{each.name} says nothing of a call that is not made", _closed(symbol(False, *each.variables)))
            for each, symbol in self._symbols.items()
        ]
        for clause in clauses:
            body = z3.And(clause.condition, *map(self._applied, clause.premises))
            head = self._applied(clause.head) if clause.head else z3.BoolVal(False)
            self._rules.append((clause.name, _closed(z3.Implies(body, head))))

    def _applied(self, atom: Atom) -> z3.BoolRef:
        return self._symbols[atom.relation](atom.when, *atom.arguments)

    def to_smtlib(self, comments: Iterable[str]) -> str:
        lines = [*(f"; {comment}" for comment in comments), "(set-logic HORN)"]
        lines += [symbol.sexpr() for symbol in self._symbols.values()]
        for name, rule in self._rules:
            lines += [f"; {name}", f"(assert {rule.sexpr()})"]
        return "\n".join([*lines, "(check-sat)", ""])

    def spacer(self, seconds: float) -> Solution | None:
        """What z3's Spacer takes for a solution, if it finds one in time that has no quantifier."""
        solver = z3.SolverFor("HORN")
        solver.set(timeout=int(seconds * 1000))
        for option in ("inline_linear", "inline_eager", "slice"):  # these leave quantifiers in the answer
            solver.set(f"xform.{option}", False)
        solver.add([rule for _, rule in self._rules])
        try:
            if solver.check() != z3.sat:
                return None
        except z3.Z3Exception:  # arithmetic that Spacer does not take
            return None
        model = solver.model()
        solution = {each: model.eval(symbol(True, *each.variables)) for each, symbol in self._symbols.items()}
        formulas = z3.Goal()
        formulas.add(*solution.values())
        return None if z3.Probe("has-quantifiers")(formulas) else solution


def _closed(formula: z3.BoolRef) -> z3.BoolRef:
    seen, variables, pending = set(), [], [formula]
    while pending:
        term = pending.pop()
        if term.get_id() not in seen:
            seen.add(term.get_id())
            below = term.children()
            pending += below
            if not below and term.decl().kind() == z3.Z3_OP_UNINTERPRETED:
                variables.append(term)
    return z3.ForAll(variables, formula) if variables else formula
