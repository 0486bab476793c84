"""Relations and instances of clauses, in the language's own terms."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import Any

import z3

from tcverify.interpreter import tables
from tcverify.interpreter.kinds import DICT, INTERNAL, LIST
from tcverify.interpreter.values import Box, Cell, Const, Lazy, Record, Value
from tcverify.logic.circuit import Guard
from tcverify.logic.horn import Solution, model_of, solver_for
from tcverify.proof.clauses import Claim, Clauses, Side, Step
from tcverify.proof.forms import UNUSED, entries_of
from tcverify.proof.induction import Call, Discarded, Raised, Returned, Run
from tcverify.proof.subterms import Term

_LETTERS = "nmkijabc"
_MOST_ROWS = 200
_COMPARISONS = {z3.Z3_OP_LE: ("<=", ">"), z3.Z3_OP_GE: (">=", "<"), z3.Z3_OP_LT: ("<", ">=")}
_COMPARISONS |= {z3.Z3_OP_GT: (">", "<="), z3.Z3_OP_EQ: ("==", "!=")}


class Reader:
    """Values as they are in one model."""

    def __init__(self, clauses: Clauses, model: Any) -> None:
        self._pool, self._translator, self._model = clauses.pool, clauses.translator, model
        self._admitted = clauses.induction.admitted
        #: The integers shown so far.
        self.numbers: list[int] = []

    def holds(self, guard: Guard) -> bool:
        return z3.is_true(self._model.eval(self._translator.guard(guard), model_completion=True))

    def is_admitted(self) -> bool:
        """Whether the checker accepts the whole program."""
        return self.holds(self._admitted)

    def leaf(self, value: Value) -> Any:
        return next((leaf for leaf, guard in self._pool.leaves(value).items() if self.holds(guard)), self._pool.missing)

    def number(self, term: Any) -> str:
        self.numbers.append(self._model.eval(term, model_completion=True).as_long())
        return str(self.numbers[-1])

    def show(self, value: Value) -> str:
        pool, leaf = self._pool, self.leaf(value)
        if leaf is pool.missing:
            return "unbound"
        if leaf.mask == pool.int.bit:
            return self.number(self._translator.integer(leaf))
        if type(leaf) is Const:
            return _constant(leaf.python)
        if type(leaf) is Lazy:
            return "some text"
        if type(leaf) is Cell and isinstance(leaf.node, Term):
            return self.term(leaf.node)
        if type(leaf) is Box and leaf.kind.family is LIST:
            return f"[{', '.join(map(self.show, self.leaf(leaf.content).items))}]"
        if type(leaf) is Box:
            entries = entries_of(pool, leaf.content)
            present = [self.leaf(key) for key in self.leaf(tables.keys(pool, leaf.content)).items]
            if leaf.kind.family is DICT:
                items = [f"{self.word(key)}: {self.show(entries[key])}" for key in present]
            else:
                items = [self.word(key) for key in present]
            return f"{{{', '.join(items)}}}"
        if (
            type(leaf) is not Record
            or leaf.kind.bit & pool.exceptions
            or (not leaf.items and leaf.kind is not pool.tuple)
        ):
            return pool.kinds(leaf.mask)[0].name
        name = "" if leaf.kind is pool.tuple else leaf.kind.name
        return f"{name}({', '.join(map(self.show, leaf.items))})"

    def word(self, value: Value) -> str:
        """As `show`, with no quotes around a name."""
        leaf = self.leaf(value)
        return leaf.python if type(leaf) is Const and type(leaf.python) is str else self.show(leaf)

    def term(self, term: Term) -> str:
        if term.closed or not term.fields:
            return term.name
        return f"({term.name} {' '.join(map(self.word, term.fields))})"

    def outcome(self, outcome: Value, returns: str) -> str:
        leaf = self.leaf(outcome)
        if leaf.kind.cls in (Returned, Raised):
            return (returns if leaf.kind.cls is Returned else "raises ") + self.show(leaf.items[0])
        return "is discarded" if leaf.kind.cls is Discarded else "cannot be modelled"

    def arguments(self, row: Value, with_dicts: bool = True) -> str:
        """The arguments of a call that say something: not the term, `self`, a function or the name of a method."""
        items = [self.leaf(each) for each in getattr(row, "items", ())]
        if items and items[-1] is tables.empty(self._pool):
            items = [self.leaf(each) for each in items[-2].items]  # of `send`
        kept = [each for each in items if not self._is_silent(each)]
        return ", ".join(self.show(each) for each in kept if with_dicts or not self._has_dict(each))

    def _is_silent(self, leaf: Any) -> bool:
        if leaf is self._pool.none or leaf.mask & self._pool.family[INTERNAL]:
            return True
        if type(leaf) is Const:
            return callable(leaf.python) and not isinstance(leaf.python, type)
        return type(leaf) is Record and leaf.kind.by_identity and not leaf.items

    def _has_dict(self, value: Value) -> bool:
        leaf = self.leaf(value)
        return type(leaf) is Box or any(map(self._has_dict, getattr(leaf, "items", ())))


def _constant(python: Any) -> str:
    if isinstance(python, enum.Enum):
        own = getattr(type(python).__str__, "__module__", "enum") != "enum"
        return str(python) if own else python.name
    return getattr(python, "__name__", None) or repr(python)


def describe_step(reader: Reader, step: Step) -> list[tuple[str, str]]:
    """An instance of a clause: the term, what its subterms do, and what it then does."""

    def line(subject: str, calls: list[list[Any]]) -> str:
        parts = []
        for made, verb in zip(calls, ("checking it ", "running it "), strict=True):
            for call in made:
                arguments = reader.arguments(call.arguments)
                given = f"with {arguments} " if arguments else ""
                parts.append(verb + given + reader.outcome(call.outcome, "gives "))
        return f"{subject}: {'; '.join(parts)}" + ("" if calls[0] else "; it is never checked")

    made: list[list[Call]] = [[call for guard, call in run.calls if reader.holds(guard)] for run in step.runs]
    rows = [("rule", reader.term(step.term)) if step.term.rules else ("program", reader.show(step.term.fields[0]))]
    rows = [row for row in rows if row != ("program", step.term.name)]
    for subterm in step.term.subterms:
        calls = [[call for call in side if call.term is subterm] for side in made]
        if any(calls):
            rows.append(("given", line(subterm.name, calls)))
    runs: list[list[Run]] = [[run] for run in step.runs]
    if step.term.rules:
        return [*rows, ("then", line(reader.term(step.term), runs))]
    ending = reader.leaf(reader.leaf(step.runs[1].outcome).items[0]) if reader.is_admitted() else None
    return [*rows, ("then", f"the program goes wrong: {reader.word(ending)}" if ending else "the checker crashes")]


class _Generaliser(Reader):
    """Shows a letter for each integer."""

    def __init__(self, clauses: Clauses, model: Any) -> None:
        super().__init__(clauses, model)
        self.letters: list[tuple[Any, Any]] = []

    def number(self, term: Any) -> str:
        count = len(self.letters)
        self.letters.append((term, z3.Int(_LETTERS[count] if count < len(_LETTERS) else f"n_{count}")))
        return str(self.letters[-1][1])


def describe_solution(clauses: Clauses, solution: Solution) -> list[dict[str, Any]]:
    """For each relation: what it is about, and the values that go with each type. Scopes that agree are told once."""
    described: list[dict[str, Any]] = []
    for claim in clauses.relations:
        values: dict[str, set[str]] = {}
        for type_, value in _rows(clauses, claim, solution[claim]):
            values.setdefault(type_, set()).add(value)
        entry: dict[str, Any] = {
            "functions": [side.function.name for side in claim.sides],
            "terms": [rule.name for rule in claim.sides[0].function.rules],
            "names": [] if claim.key is None else [Reader(clauses, model_of(solver_for())).word(claim.key)],
            "rows": [{"type": type_, "values": sorted(values[type_])} for type_ in sorted(values)],
        }
        twin = next(
            (e for e in described if e["names"] and all(e[k] == entry[k] for k in ("functions", "terms", "rows"))), None
        )
        if twin and entry["names"]:
            twin["names"] = sorted({*twin["names"], *entry["names"]})
        elif entry not in described:
            described.append(entry)
    return described


def _rows(clauses: Clauses, claim: Claim, formula: Any) -> Iterator[tuple[str, str]]:
    """The rows of a relation in which there is a type."""
    integer = clauses.translator.integer
    normal = claim.select([integer(each) for side in claim.sides for each in side.row(side.arguments, side.outcome)])
    solver = solver_for(formula, *(v == term for v, term in zip(claim.variables, normal, strict=True)))
    if claim.key is None:
        solver.add(clauses.translator.guard(clauses.subjects(claim)[0][0]))
    for _ in range(_MOST_ROWS):
        if (model := model_of(solver)) is None:
            return
        reader = _Generaliser(clauses, model)
        type_, value = (_cell(reader, claim, side) for side in claim.sides)
        tags = [(tag, model.eval(tag, model_completion=True)) for tag in claim.tags]
        solver.add(z3.Not(z3.And([tag == chosen for tag, chosen in tags])))
        named: list[Any] = [*tags, *reader.letters]
        unused = [(v, z3.IntVal(UNUSED)) for v in claim.variables if not any(v.eq(old) for old, _ in named)]
        rest = z3.simplify(z3.substitute(formula, *named, *unused))
        letters = ", ".join(str(letter) for _, letter in reader.letters)
        if model_of(solver_for(z3.Not(rest))) is not None:
            value += f" where {_formula(z3.Tactic('ctx-solver-simplify')(rest).as_expr())}"
        elif letters:
            value = "any int" if value == letters else f"{value} for any {letters}"
        yield type_, value
    yield "...", "..."


def _cell(reader: Reader, claim: Claim, side: Side) -> str:
    if claim.key is not None:
        return ", ".join(map(reader.show, side.unknowns.entries.get(claim.key, []))) or "unbound"
    arguments = reader.arguments(side.arguments, with_dicts=False)
    return reader.outcome(side.outcome, "") + (f" (given {arguments})" if arguments else "")


def _formula(term: Any, negated: bool = False, nested: bool = False) -> str:
    if z3.is_not(term):
        return _formula(term.arg(0), not negated, nested)
    if z3.is_and(term) or z3.is_or(term):
        joint = " and " if z3.is_and(term) != negated else " or "
        text = joint.join(dict.fromkeys(_formula(each, negated, True) for each in term.children()))
        return f"({text})" if nested else text
    if z3.is_app(term) and term.decl().kind() in _COMPARISONS and z3.is_int(term.arg(0)):
        left, right = term.children()
        plain, opposite = _COMPARISONS[term.decl().kind()]
        sign = opposite if negated else plain
        if z3.is_int_value(left):
            left, right, sign = right, left, sign.translate(str.maketrans("<>", "><"))
        if z3.is_int_value(right) and (sign, right.as_long()) == (">", -1):
            sign, right = ">=", 0
        return " ".join(f"{left} {sign} {right}".split())
    return ("not " if negated else "") + " ".join(str(term).split())
