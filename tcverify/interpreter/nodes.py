"""The positions of the program, as the objects that user code sees."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any

from tcverify.errors import Refusal
from tcverify.interpreter import sequences, tables
from tcverify.interpreter.kinds import (
    HAS_REF,
    INSTANCE,
    NO_IDENTITY,
    RISKY_TEXT,
    SLOW_EQ,
    SLOW_KEYS,
    TUPLE,
    UNHASHABLE,
    Kind,
)
from tcverify.interpreter.machine import Machine
from tcverify.interpreter.semantics.attributes import node_attribute, plain_fields
from tcverify.interpreter.signals import Peek, Restart, Unsupported
from tcverify.interpreter.summary import Summary
from tcverify.interpreter.tree import Position, Program, Shape
from tcverify.interpreter.values import Cell, Record, Ref, Value
from tcverify.logic.circuit import TRUE, Guard
from tcverify.model.syntax import HASHED, Dialect, Rule, Sort

_INHERITED = SLOW_EQ | SLOW_KEYS | NO_IDENTITY | RISKY_TEXT | UNHASHABLE


class Objects:
    """One copy of the program. Two copies have the same structure, and no object in common."""

    def __init__(self, machine: Machine, program: Program, dialect: Dialect | None = None) -> None:
        self.machine, self.pool, self.program, self.dialect = machine, machine.pool, program, dialect or {}
        #: Says which positions are closed: code may pass them around, but `Peek` is raised if it looks inside.
        self.is_closed: Callable[[Position], bool] | None = None
        self._values: dict[Position, Value] = {}
        self._nodes: dict[Position, _Node] = {}
        self._layouts: dict[Shape, dict[Kind, list[int]]] = {}
        self._flags: dict[Sort, int] = {}
        self._plain = {rule: self._plain_fields(rule) for rule in program.space.syntax.constructors}

    def root(self) -> Value:
        """The whole program. Refuses constructors that do more than make an object from their arguments."""
        doubtful = {rule for rule, fields in self._plain.items() if fields is None}
        pending, seen = [self.program.root], {self.program.root.shape}
        while pending and doubtful:  # so that a constructor is examined even if no code looks at its nodes
            position = pending.pop()
            for rule in position.shape.rules:
                if rule in doubtful:
                    self.build(position, rule)
            for key in position.shape.rooms:
                if (child := position.child(key)).shape not in seen:
                    seen.add(child.shape)
                    pending.append(child)
        return self.value(self.program.root)

    def _make(self, rule: Rule) -> Any:
        return self.dialect.get(rule, rule.make)

    def _kind(self, rule: Rule) -> Kind | None:
        """The class of the rule's nodes, if it makes instances of one that we can model."""
        make = self._make(rule)
        kind = self.pool.kind(make) if rule.kind == "node" and isinstance(make, type) else None
        return kind if kind and kind.family in (INSTANCE, TUPLE) and make is not tuple else None

    def _plain_fields(self, rule: Rule) -> tuple[str, ...] | None:
        kind = self._kind(rule)
        if kind is None:
            return None
        fields = kind.member("_fields") if kind.family is TUPLE else plain_fields(kind)
        return fields if fields is not None and len(fields) == len(rule.fields) else None

    def layout(self, shape: Shape) -> dict[Kind, list[int]]:
        """For each class that a position may have, the indices of its rules."""
        if shape not in self._layouts:
            layout = self._layouts[shape] = {}
            for index, rule in enumerate(shape.rules):
                if kind := self._kind(rule):
                    layout.setdefault(kind, []).append(index)
        return self._layouts[shape]

    def is_node(self, shape: Shape) -> bool:
        """Whether all that such a position may hold is an instance of one of the user's classes."""
        return sum(map(len, self.layout(shape).values())) == len(shape.rules)

    def flags(self, sort: Sort) -> int:
        """The flags of all that a subtree of this sort may hold."""
        if sort not in self._flags:
            levels, sorts = self.pool.assumptions, [sort]
            flags = levels.level(Objects)
            for each in sorts:
                for rule in each.rules:
                    sorts += [child for child in dict.fromkeys(rule.fields) if child not in sorts]
                    if rule.kind == "atom":
                        flags |= self._lift(rule).flags
                    elif kind := self.pool.kind(rule.make) if rule.kind == "sequence" else self._kind(rule):
                        flags |= kind.flags
                        names = (
                            [f.name for f in dataclasses.fields(kind.cls)] if dataclasses.is_dataclass(kind.cls) else []
                        )
                        if any(levels.level(node_attribute(name)) for name in names):
                            flags |= SLOW_EQ | HAS_REF  # `==` and `repr` see what has been written
            self._flags[sort] = flags
        return self._flags[sort]

    def _lift(self, rule: Rule) -> Value:
        try:
            return self.machine.lifter.lift(self._make(rule))
        except Unsupported as error:
            raise Refusal("<grammar>", 0, str(error)) from None

    def node(self, position: Position | None) -> _Node | None:
        """The nearest node at or above a position."""
        while position is not None and not self.layout(position.shape):
            position = position.parent
        if position is None:
            return None
        return self._nodes.get(position) or self._nodes.setdefault(position, _Node(self, position))

    def value(self, position: Position) -> Value:
        value = self._values.get(position)
        if value is None:
            rules, layout = position.shape.rules, self.layout(position.shape)
            indices = [index for each in layout.values() for index in each]
            node = self.node(position) if layout else None
            if node and len(indices) == len(rules):
                value = node.view(-1)
            else:
                labels = position.labels()
                parts = [(labels[i], self.build(position, rule)) for i, rule in enumerate(rules) if i not in indices]
                if node:
                    parts.append((self.pool.circuit.any_of([labels[index] for index in indices]), node.view(-1)))
                value = self.pool.merge(parts)
            self._values[position] = value
        return value

    def build(self, position: Position, rule: Rule) -> Value:
        """What the rule makes of the children of a position."""
        pool = self.pool
        if rule.kind == "atom":
            return self._lift(rule)
        if rule.kind == "sequence" and rule.make in HASHED:
            return self._table(position, rule)
        children = tuple([self.value(position.child(key)) for key in position.shape.fields[rule]])
        if rule.kind == "sequence":
            row = pool.row(children)
            return row if rule.make is tuple else pool.box(pool.kind(list), row, None)
        make, fields = self._make(rule), self._plain[rule]
        if fields is not None:
            return pool.record(pool.kind(make), fields, children)
        keywords = dict(zip(rule.field_names, children, strict=True)) if rule.by_keyword else {}
        summary = self.machine.call(make, () if keywords else children, keywords=keywords)
        refusal = next((reason for reason in summary.aborts if isinstance(reason, tuple)), None)
        if refusal and refusal[1]:
            raise Refusal(*refusal)
        if self._kind(rule):
            summary = self._as_value(summary, children)
        if summary.returns != TRUE or summary.reads or summary.marks:
            name = getattr(make, "__name__", rule.name)
            why = refusal[2] if refusal else f"the constructor {name}, which may raise or uses mutable state"
            raise Refusal(*_location(make), why)
        held = [item for leaf in pool.leaves(summary.value) if type(leaf) is Record for item in leaf.items]
        unexpected = 0
        for each in held if self._kind(rule) else [summary.value]:
            unexpected |= each.flags & _INHERITED
        unexpected |= summary.value.flags & (SLOW_EQ | RISKY_TEXT)  # it may lack one of its own fields
        unexpected &= ~self.flags(position.shape.sort)
        if unexpected:
            pool.assumptions.levels[Objects] = pool.assumptions.level(Objects) | unexpected
            raise Restart
        return summary.value

    def _table(self, position: Position, rule: Rule) -> Value:
        """A dict or a set. Where two keys are written alike, the tree is no program, and this may be anything."""
        pool = self.pool
        table: Value = tables.empty(pool)
        for item in map(position.child, position.shape.fields[rule]):
            key = self.value(item)
            value: Value = pool.none
            if rule.make is dict:
                key, value = (sequences.item(pool, key, number)[1] for number in (0, 1))
            if key.flags & (SLOW_EQ | NO_IDENTITY | UNHASHABLE | HAS_REF):
                keys = "keys are compared by identity or by the user's own code, or may be unhashable"
                raise Refusal("<grammar>", 0, f"{position.shape.sort.name}, whose {keys}")
            table = tables.put(pool, table, key, value)
        if rule.make is not dict:
            table = tables.laid_out(pool, table, position)
        return pool.box(pool.kind(rule.make), table, None)

    def _as_value(self, summary: Summary, children: tuple[Value, ...]) -> Summary:
        """A node has its own identity and its own slots, even where its class otherwise lives in the heap."""
        made = summary.value
        if type(made) is not Ref or any(slot.anchor is not made.body for slot, _ in summary.reads):
            return summary
        held = {name: summary.writes[slot] for name, slot in made.attributes.items() if slot in summary.writes}
        if any(value.flags & HAS_REF and value not in children for value in held.values()):
            return summary
        value = self.pool.record(made.kind, tuple(held), tuple(held.values()))
        return dataclasses.replace(summary, value=value, reads=(), writes={})


def _location(make: Any) -> tuple[str, int]:
    import inspect

    try:
        return inspect.getsourcefile(make) or "<grammar>", inspect.getsourcelines(make)[1]
    except (OSError, TypeError):
        return "<grammar>", 0


class _Node:
    """See `values.Node`."""

    __slots__ = (
        "_instances",
        "_layout",
        "_mask",
        "_views",
        "closed",
        "objects",
        "order",
        "parent",
        "position",
        "shape",
    )

    def __init__(self, objects: Objects, position: Position) -> None:
        self.objects, self.position = objects, position
        self.parent: Any = objects.node(position.parent)
        self.shape: Hashable = position.shape, objects
        self.order = position.parent.shape.order[position.key] if position.parent and position.key else 0
        self.closed = objects.is_closed is not None and objects.is_closed(position)
        self._layout = objects.layout(position.shape)
        self._mask = sum(kind.bit for kind in self._layout)
        self._views: dict[int, Cell] = {}
        self._instances: dict[Kind, Value] = {}

    def view(self, mask: int) -> Cell:
        mask &= self._mask
        view = self._views.get(mask)
        if view is None:
            shape = self.position.shape
            view = self._views[mask] = Cell(self, mask, self.objects.flags(shape.sort), shape.height)
        return view

    def label(self, kind: Kind) -> Guard:
        if self.closed:
            raise Peek(self)
        labels, indices = self.position.labels(), self._layout[kind]
        if len(indices) == 1:
            return labels[indices[0]]
        return self.objects.pool.circuit.any_of([labels[index] for index in indices])

    def instance(self, kind: Kind) -> Value:
        found = self._instances.get(kind)
        if found is None:
            if self.closed:
                raise Peek(self)
            position, objects = self.position, self.objects
            labels, rules = position.labels(), position.shape.rules
            parts = [(labels[index], objects.build(position, rules[index])) for index in self._layout[kind]]
            found = self._instances[kind] = objects.pool.merge(parts)
        return found
