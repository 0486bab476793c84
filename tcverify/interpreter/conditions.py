"""Which trees of the symbolic program are programs: `model.wellformed`, as a circuit over the labels."""

from __future__ import annotations

from itertools import combinations, zip_longest
from typing import TypeAlias

from tcverify.interpreter.tree import Position, Program
from tcverify.logic.circuit import FALSE, TRUE, Guard
from tcverify.model.markers import Index
from tcverify.model.syntax import Rule, Sort, sorts_below
from tcverify.model.wellformed import are_one_rule, key_position

#: At one position: for each kind of index, when each number from 0 up is in scope.
_InScope: TypeAlias = dict[Index, list[Guard]]


def is_program(program: Program) -> Guard:
    """It looks at every position that a condition bears on, whether or not the user's code does."""
    return -program.circuit.any_of(_Flaws(program).found) if program.space.syntax.has_conditions else TRUE


class _Flaws:
    def __init__(self, program: Program) -> None:
        self._circuit, syntax = program.circuit, program.space.syntax
        self._bearing = {sort for sort in syntax.sorts if any(map(has_a_condition, sorts_below(sort)))}
        self._alike: dict[tuple[Position, Position], Guard] = {}
        self.found: list[Guard] = []
        self._visit(program.root, {index: [] for rule in syntax.rules for index in rule.indices.values()})

    def _visit(self, position: Position, in_scope: _InScope) -> None:
        shape, both = position.shape, self._circuit.both
        if shape.sort not in self._bearing:
            return
        labels, bounds = position.labels(), shape.sort.bounds
        for rule, label in zip(shape.rules, labels, strict=True):
            keys = shape.fields[rule]
            for number, index in rule.indices.items():
                self.found.append(both(label, self._is_unbound(position.child(keys[number]), in_scope[index])))
            if rule.kind == "sequence" and bounds and bounds.distinct:
                for one, other in combinations(map(position.child, keys), 2):
                    self.found.append(both(label, self._share_a_key(one, other, bounds.distinct_by)))
        for key, users in shape.users.items():
            if key[0] in self._bearing:
                ways: dict[tuple[str, ...], list[Guard]] = {}
                for user in users:
                    rule = shape.rules[user]
                    ways.setdefault(rule.binds.get(shape.fields[rule].index(key), ()), []).append(labels[user])
                below = {index: self._under(ways, index, numbers) for index, numbers in in_scope.items()}
                self._visit(position.child(key), below)

    def _under(self, ways: dict[tuple[str, ...], list[Guard]], index: Index, numbers: list[Guard]) -> list[Guard]:
        """What is in scope at a child, which is under different binders for different labels of its parent."""
        circuit, rows = self._circuit, []
        for kinds, labels in ways.items():
            added = [TRUE if kind == index.kind else FALSE for kind in kinds if index.shared or kind == index.kind]
            when = TRUE if len(ways) == 1 else circuit.any_of(labels)
            rows.append([circuit.both(when, each) for each in (*added, *numbers)])
        return [circuit.any_of(list(column)) for column in zip_longest(*rows, fillvalue=FALSE)]

    def _is_unbound(self, position: Position, numbers: list[Guard]) -> Guard:
        circuit = self._circuit
        cases = [
            circuit.both(label, -numbers[rule.make] if 0 <= rule.make < len(numbers) else TRUE)
            for rule, label in _choices(position)
            if type(rule.make) is int
        ]
        return circuit.any_of(cases)

    def _share_a_key(self, one: Position, other: Position, key: int | str | None) -> Guard:
        circuit = self._circuit
        cases = [
            circuit.all_of([here, there, self._are_alike(mine, theirs)])
            for mine, here in _keys(one, key)
            for theirs, there in _keys(other, key)
        ]
        return circuit.any_of(cases)

    def _are_alike(self, one: Position, other: Position) -> Guard:
        if (one, other) not in self._alike:
            cases = []
            for mine, here in _choices(one):
                for theirs, there in _choices(other):
                    if are_one_rule(mine, theirs):
                        pairs = zip(one.shape.fields[mine], other.shape.fields[theirs], strict=True)
                        below = [self._are_alike(one.child(a), other.child(b)) for a, b in pairs]
                        cases.append(self._circuit.all_of([here, there, *below]))
            self._alike[one, other] = self._circuit.any_of(cases)
        return self._alike[one, other]


def has_a_condition(sort: Sort) -> bool:
    """The lengths of collections are not among these: the grammar has rules only for those that are allowed."""
    return bool(sort.bounds and sort.bounds.distinct) or any(rule.indices for rule in sort.rules)


def _choices(position: Position) -> list[tuple[Rule, Guard]]:
    return list(zip(position.shape.rules, position.labels(), strict=True))


def _keys(item: Position, key: int | str | None) -> list[tuple[Position, Guard]]:
    """Where an item's key may be, and when."""
    if key is None:
        return [(item, TRUE)]
    numbers = [(rule, key_position(rule, key), label) for rule, label in _choices(item)]
    return [(item if n is None else item.child(item.shape.fields[rule][n]), label) for rule, n, label in numbers]
