"""The states that a run went through, as far as its log shows: contexts, stores and the objects that hold them.

They are read when the run is over, so one that is changed in place is seen only as it was left.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any

from tcverify.search.synthesis.roles import Roles
from tcverify.search.synthesis.type_terms import is_literal
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.workbench import Bench

_DEPTH, _MOST_STATES, _MOST_ITEMS = 5, 40, 8


class StateReader:
    """States that differ only in the program's names, or in large numbers, are read as one."""

    def __init__(self, bench: Bench, roles: Roles, naming: Naming) -> None:
        self._bench, self._roles, self._names = bench, roles, naming.names
        self._numbers: dict[str, int] = {}
        self._met: dict[int, int] = {}

    def read(self) -> set[Hashable]:
        """Those of the program that was run last."""
        bench = self._bench
        names = dict.fromkeys([tree.rule.make for tree in bench.trees if tree.rule in self._names])
        self._numbers = {name: number for number, name in enumerate(names)}
        values = {id(each): each for call in bench.runner.log for each in (*call[2], call[4])}
        kept = [each for key, each in values.items() if key not in bench.nodes and not is_literal(each)]
        states = set()
        for value in kept[:_MOST_STATES]:
            self._met.clear()
            states.add(self._summary(value, _DEPTH))
        bench.work += 12 * len(states)
        return states

    def _summary(self, value: Any, depth: int) -> Hashable:
        cls: Any = type(value)
        if cls is str:
            return self._numbers.get(value, value[:12])
        if cls is int or cls is float:
            return cls, min(max(value, -1), 2)
        if not depth or is_literal(value):
            return value if depth else None
        number = self._bench.nodes.get(id(value))
        if number is not None and self._bench.trees[number].rule not in self._roles.annotation_rules:
            return None
        if cls is not tuple and cls is not frozenset:
            if id(value) in self._met:
                return "alias", self._met[id(value)]
            self._met[id(value)] = len(self._met)
        parts: Collection[object]
        if isinstance(value, dict):
            parts = dict.items(value)
        else:
            parts = value if cls in (tuple, list, set, frozenset) else self._roles.shapes.parts(value)
        if len(parts) > _MOST_ITEMS:
            return cls
        summaries = [self._summary(part, depth - 1) for part in parts]
        if isinstance(value, dict | set | frozenset):
            return hash(frozenset(summaries))
        return None if summaries.count(None) == len(summaries) and cls in (tuple, list) else hash((cls, *summaries))
