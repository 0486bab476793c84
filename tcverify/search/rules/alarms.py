"""A run that broke the invariant, kept so that it can steer the generator and be shown in the language's terms."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import NamedTuple

from tcverify.model.printing import spell
from tcverify.model.syntax import Rule, Sort
from tcverify.runtime.survey import ABSENT
from tcverify.search.rules import anatomy
from tcverify.search.rules.facts import Proof
from tcverify.search.rules.freezing import Skeleton
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.holes import Hole, Part
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.runs import Run
from tcverify.search.rules.scopes import Position
from tcverify.search.rules.tasks import Trouble
from tcverify.search.rules.terms import Term, Variable, resolved
from tcverify.search.rules.world import Object, Place, Token, Wrong


class Instance(NamedTuple):
    """A rule instance in words."""

    node: str
    #: What was assumed of the subterms, the variables and the values.
    given: tuple[str, ...]
    #: What then happens.
    outcome: str


@dataclass(eq=False)
class Alarm:
    trouble: Trouble
    rule: Rule | None
    place: Place | None
    instance: Instance
    #: The shortest ways in which it came about.
    proofs: list[Proof] = field(default_factory=list)


def alarm_of(
    machine: Machine, run: Run | None, trouble: Trouble, cause: BaseException | None, place: Place | None
) -> Alarm:
    words = _Words(machine)
    node = words.node(run.node, run.node.sort) if run else "any term"
    given = [words.premise(name, premise) for name, hole in words.holes for premise in hole.premises]
    for view in run.views.values() if run else ():
        given += [words.binding(key, type_) for key, type_ in view.types.items()]
    for token, fact, _ in machine.values.opened:
        if len(token.address) > 1:
            given.append(f"a value of type {words.type(token.address[-1])} is {words.value(fact.value.skeleton)}")
    if run and run.result is not None:
        node += f" : {words.type(run.result)}"
    outcome = trouble.value
    if isinstance(cause, Wrong):
        outcome = str(cause)
    elif cause is not None:
        details = ", ".join(each if type(each) is str else "..." for each in cause.args)
        outcome += f" with {type(cause).__name__}" + (f": {details}" if details.strip(".") else "")
    return Alarm(trouble, run.node.rule if run else None, place, Instance(node, tuple(dict.fromkeys(given)), outcome))


class _Words:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._letters: Iterator[str] = itertools.chain("αβγδεζηθ", (f"τ{n}" for n in itertools.count(1)))
        self._names: dict[int, str] = {}
        self.holes: list[tuple[str, Hole]] = []

    def node(self, part: Part, sort: Sort) -> str:
        rule = part.rule
        if rule is None and part.children:
            return self.node(part.children[0], sort)
        if rule is None and type(part) is Hole:
            self.holes.append((f"?{len(self.holes) + 1}", part))
            return self.holes[-1][0]
        if rule is None:
            return self._name(part) if part.alias is None else self.type(part.alias)
        if rule.kind == "atom":
            return spell(rule.make, sort)
        inside = " ".join(map(self.node, part.children, rule.fields))
        if rule.kind == "sequence":
            return f"[{inside}]"
        return f"({rule.name} {inside})" if inside else rule.name

    def _name(self, key: Object) -> str:
        if isinstance(key, Part):
            first = next((rule for rule in key.sort.rules if rule.kind == "atom"), None)
            rule = key.rule or first
            return spell(rule.make, key.sort) if rule is not None and rule.kind == "atom" else "_"
        return f"variable {key.index}" if type(key) is Position else "a new variable" if key is None else str(key)

    def binding(self, key: Object, type_: Term) -> str:
        return f"{self._name(key)} is unbound" if type_ is ABSENT else f"{self._name(key)} : {self.type(type_)}"

    def premise(self, name: str, premise: Premise) -> str:
        context = [self.binding(*each) for scope in premise.scopes for each in reversed(scope.bindings)]
        against = "".join(f" against {self.type(each)}" for each in premise.types)
        return f"{', '.join(['Γ', *context])} ⊢ {name}{against} : {self.type(premise.result)}"

    def type(self, term: Term) -> str:
        """As the language prints it, with a letter for each part that the rule did not look at."""
        term = resolved(term)
        if type(term) is Variable:
            if id(term) not in self._names:
                self._names[id(term)] = next(self._letters)
            return self._names[id(term)]
        slots = [self.type(child) for child in term[1:]]
        value = self._machine.universe.build(term[0].skeleton, iter(slots))
        if not isinstance(value, Token) and type(type(value).__str__) is FunctionType:
            try:
                if type(text := value.__str__()) is str:
                    return text
            except BaseException:  # its printer needs real types in the slots
                pass
        return _spelt(term[0].skeleton, iter(slots))

    def value(self, skeleton: Skeleton) -> str:
        match skeleton:
            case "atom", key:
                held = anatomy.atom_of(key)
                return repr(held) if anatomy.is_atom(held) else type(held).__name__
            case "integer", low, high:
                return str(low) if low == high else "an integer"
            case "node", form, _, _, inside:
                return "a function" if form.cls is FunctionType else _applied(form, list(map(self.value, inside)))
            case "mutable", _, form, addresses:
                return _applied(form, ["..."] * len(addresses))
        return "a string" if skeleton[0] == "text" else "..."


def _spelt(skeleton: Object, slots: Iterator[str]) -> str:
    if skeleton[0] == "atom":
        held = anatomy.atom_of(skeleton[1])
        return str(getattr(held, "__name__", held)) if anatomy.is_atom(held) else type(held).__name__
    if skeleton[0] == "slot":
        return next(slots)
    return _applied(skeleton[1], [_spelt(part, slots) for part in skeleton[2]])


def _applied(form: anatomy.Form, parts: list[str]) -> str:
    if form.cls in (dict, set, frozenset):
        entries = [f"{key}: {part}" for key, part in zip(form.labels, parts, strict=False)] or map(str, form.labels)
        return f"{{{', '.join(entries)}}}"
    if form.cls in (tuple, list):
        return f"({', '.join(parts)})"
    return f"{form.cls.__name__}({', '.join(parts)})" if parts else form.cls.__name__
