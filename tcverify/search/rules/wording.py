"""Nodes, premises, types and values in the language's own terms."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator
from types import FunctionType

from tcverify.model.printing import spell
from tcverify.model.syntax import Sort
from tcverify.runtime.survey import ABSENT
from tcverify.search.rules import anatomy
from tcverify.search.rules.freezing import Skeleton
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.holes import Hole, Part
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.scopes import Position
from tcverify.search.rules.terms import Term, Variable, resolved
from tcverify.search.rules.world import Object


class Words:
    def __init__(self, machine: Machine, is_general: bool = False) -> None:
        """With `is_general` it words an invariant, and not one run: a string is quoted, and a number is any."""
        self._machine, self._is_general = machine, is_general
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
        if isinstance(value, enum.Enum) and type(value).__str__.__module__ == "enum":
            return value.name
        if type(value) is str and self._is_general:
            return repr(value)
        if type(type(value).__str__) is FunctionType:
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
                return str(low) if low == high and not self._is_general else "an integer"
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
