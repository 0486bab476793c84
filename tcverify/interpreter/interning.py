"""The factory of values: interning, merging, and looking inside merges."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from tcverify.interpreter.kinds import FAMILIES, NO_IDENTITY, SCALAR, UNBOUNDED, Kind, Missing
from tcverify.interpreter.signals import Assumptions
from tcverify.interpreter.values import Box, Cell, Const, Lazy, Merge, Record, Value
from tcverify.logic.circuit import FALSE, TRUE, Circuit, Guard


class Pool:
    """The values of one encoding, and the caches of the pure operations on them."""

    def __init__(self, circuit: Circuit, assumptions: Assumptions) -> None:
        self.circuit, self.assumptions = circuit, assumptions
        #: For the modules that compute on values; each key starts with the function that it belongs to.
        self.cache: dict[Hashable, Any] = {}
        #: Each use of `is` on anything but None. A proof, which rebuilds objects from their forms, must audit these.
        self.identity_tests: dict[tuple[Value, Value], Guard] = {}
        #: The mask of all the kinds met so far in each family, and of the exceptions.
        self.family = dict.fromkeys(FAMILIES, 0)
        self.exceptions = 0
        self._kinds: dict[type, Kind] = {}
        self._kinds_in: dict[int, tuple[Kind, ...]] = {}
        self._interned: dict[Hashable, Any] = {}
        self._tests: dict[tuple[Value, int], Guard] = {}
        self.nothing = Merge(())
        self.none, self.true, self.false = self.const(None), self.const(True), self.const(False)
        self.missing = Const(self.kind(Missing), None)
        self.int, self.str, self.tuple = self.kind(int), self.kind(str), self.kind(tuple)

    def kind(self, cls: type) -> Kind:
        kind = self._kinds.get(cls)
        if kind is None:
            kind = self._kinds[cls] = Kind(cls, 1 << len(self._kinds))
            self.family[kind.family] |= kind.bit
            self.exceptions |= kind.bit if issubclass(cls, BaseException) else 0
        return kind

    def kinds(self, mask: int) -> tuple[Kind, ...]:
        kinds = self._kinds_in.get(mask)
        if kinds is None:
            kinds = tuple(kind for kind in self._kinds.values() if kind.bit & mask)
            if mask >= 0:
                self._kinds_in[mask] = kinds
        return kinds

    def const(self, python: Any) -> Const:
        cls = type(python)
        if cls is int or cls is str:
            key: object = cls, python
        elif self.kind(cls).family is SCALAR and not isinstance(python, enum.Enum):
            key = cls, repr(python)
        else:
            key = id(python)
        return self._interned.get(key) or self._interned.setdefault(key, Const(self.kind(cls), python))

    def record(self, kind: Kind, names: tuple[str, ...], items: tuple[Value, ...]) -> Record:
        key = kind, names, items
        return self._interned.get(key) or self._interned.setdefault(key, Record(kind, names, items))

    def row(self, items: Iterable[Value]) -> Record:
        """A plain tuple."""
        return self.record(self.tuple, (), tuple(items))

    def box(self, kind: Kind, content: Value, origin: Hashable) -> Box:
        key = Box, kind, content, origin
        return self._interned.get(key) or self._interned.setdefault(key, Box(kind, content, origin))

    def lazy(self, kind: Kind, function: Callable[..., object] | None, *arguments: Value) -> Lazy:
        key = Lazy, kind, function, arguments
        value = self._interned.get(key)
        if value is None:
            value = self._interned[key] = Lazy(kind, function, arguments)
            value.flags |= 0 if function else NO_IDENTITY  # it stands for many texts, so it may not equal itself
            for argument in arguments:
                value.flags |= argument.flags & (UNBOUNDED | NO_IDENTITY)
        return value

    def error(self, cls: type[BaseException], *arguments: Value) -> Record:
        """One of Python's own errors. Without `arguments` it has a message that nobody may read."""
        return self.record(self.kind(cls), ("args",), (self.row(arguments or [self.lazy(self.str, None)]),))

    def boolean(self, guard: Guard) -> Value:
        if guard in (TRUE, FALSE):
            return self.true if guard == TRUE else self.false
        return self._merge(((guard, self.true), (-guard, self.false)))

    def literal(self, boolean: Value) -> Guard:
        """The guard under which a value that can only be a bool is True."""
        if type(boolean) is Merge:
            return boolean.parts[0][0] if boolean.parts else FALSE
        return TRUE if boolean is self.true else FALSE

    def _merge(self, parts: tuple[tuple[Guard, Value], ...], selects: bool = False) -> Merge:
        key = parts, selects
        return self._interned.get(key) or self._interned.setdefault(key, Merge(parts, selects))

    def merge(self, parts: Sequence[tuple[Guard, Value]], selects: bool = False) -> Value:
        """The value that is each part under its guard. Wherever it is used, exactly one guard must hold."""
        grouped: dict[Value, list[Guard]] = {}
        mask = 0
        for guard, value in parts:
            if guard != FALSE and value.mask:
                mask |= value.mask
                if value in grouped:
                    grouped[value].append(guard)
                else:
                    grouped[value] = [guard]
        if len(grouped) < 2:
            return next(iter(grouped), self.nothing)
        circuit = self.circuit
        if mask == self.true.mask:
            cases = [circuit.both(circuit.any_of(guards), self.literal(value)) for value, guards in grouped.items()]
            return self.boolean(circuit.any_of(cases))
        first = next(iter(grouped))
        if type(first) is Cell and all(type(value) is Cell and value.node is first.node for value in grouped):
            return first.node.view(mask)
        return self._merge(tuple([(circuit.any_of(guards), value) for value, guards in grouped.items()]), selects)

    def cases(self, value: Value) -> Sequence[tuple[Guard, Value]]:
        """The alternatives to go through when looking inside a value."""
        # Nobody looks inside most exceptions, and there is one for each `raise` at each position.
        if type(value) is Merge and (value.selects or not value.mask & ~self.exceptions):
            return value.parts
        return [(guard, leaf) for leaf, guard in self.leaves(value).items()]

    def each(self, value: Merge, change: Callable[[Value], Value], mask: int = -1) -> Value:
        """`change` applied to those alternatives of a merge whose class may be in `mask`."""
        return self.merge(
            [(guard, change(part)) for guard, part in self.cases(value) if part.mask & mask], value.selects
        )

    def choose(self, test: Guard, then: Value, otherwise: Value) -> Value:
        return self.merge(((test, then), (-test, otherwise)))

    def leaves(self, value: Value) -> dict[Value, Guard]:
        """The allocations and constants that `value` may be.

        Everything that looks inside a merge goes through here. Projecting nested merges instead would multiply
        them at each step of a chain such as `closure.environment[name].body`.
        """
        if type(value) is not Merge:
            return {value: TRUE}
        if value.leaves is None:
            both, any_of = self.circuit.both, self.circuit.any_of
            found: dict[Any, list[Guard]] = {}
            masks: dict[Any, int] = {}
            for guard, part in value.parts:
                for leaf, inner in self.leaves(part).items():
                    inner = both(guard, inner)
                    if inner != FALSE:
                        key: Any = leaf
                        if type(leaf) is Cell:  # different views of one node are one leaf
                            key = leaf.node
                            masks[key] = masks.get(key, 0) | leaf.mask
                        found.setdefault(key, []).append(inner)
            keys = [key.view(masks[key]) if key in masks else key for key in found] if masks else list(found)
            if len(keys) > 2:
                value.leaves = dict(zip(keys, map(any_of, found.values()), strict=True))
            else:
                first = any_of(next(iter(found.values()))) if len(keys) == 2 else TRUE
                value.leaves = dict(zip(keys, (first, -first), strict=False))
        return value.leaves

    def test(self, value: Value, mask: int) -> Guard:
        """The guard under which the class of `value` is in `mask`."""
        mask &= value.mask
        if not mask:
            return FALSE
        rest = value.mask ^ mask
        if not rest:
            return TRUE
        guard = self._tests.get((value, mask))
        if guard is None:
            circuit = self.circuit
            if (rest.bit_count(), rest) < (mask.bit_count(), mask):
                guard = -self.test(value, rest)  # so that the two arms of a test are each other's negation
            elif type(value) is Cell:
                guard = circuit.any_of([value.node.label(kind) for kind in self.kinds(mask)])
            else:
                assert type(value) is Merge
                parts = [(when, part) for when, part in value.parts if part.mask & mask]
                guard = circuit.any_of([circuit.both(when, self.test(part, mask)) for when, part in parts])
            self._tests[value, mask] = guard
        return guard

    def narrow(self, value: Value, mask: int) -> Value:
        """`value`, for use only where its class is in `mask`."""
        if not value.mask & ~mask:
            return value
        mask &= value.mask
        if not mask:
            return self.nothing
        if type(value) is Cell:
            return value.node.view(mask)
        key = Pool.narrow, value, mask
        narrowed = self.cache.get(key)
        if narrowed is None:
            assert type(value) is Merge
            narrowed = self.cache[key] = self.each(value, lambda part: self.narrow(part, mask), mask)
        return narrowed

    def records(self, value: Value, mask: int) -> Value:
        """For a node of the program, its attributes as records; anything else stands for itself."""
        if type(value) is not Cell:
            return value
        kinds = self.kinds(value.mask & mask)
        if len(kinds) == 1:
            return value.node.instance(kinds[0])
        return self.merge([(value.node.label(kind), value.node.instance(kind)) for kind in kinds])

    def field(self, value: Value, mask: int, name: str) -> Value:
        """An attribute of an immutable value whose class is in `mask`; `missing` where it has none."""
        if type(value) is Record:
            return value.items[value.names.index(name)] if name in value.names else self.missing
        key = value, mask & value.mask, name
        found = self.cache.get(key)
        if found is None:
            if type(value) is Cell:
                kinds, node = self.kinds(value.mask & mask), value.node
                parts = [(node.label(kind), self.field(node.instance(kind), mask, name)) for kind in kinds]
                found = self.merge(parts)
            elif type(value) is Merge and self._is_scalar_field(value, mask, name):
                parts = [(when, self.field(part, mask, name)) for when, part in value.parts if part.mask & mask]
                found = self.merge(parts, value.selects)
            elif type(value) is Merge:
                found = self.each(value, lambda part: self.field(part, mask, name), mask)
            else:
                found = self.missing
            self.cache[key] = found
        return found

    def _is_scalar_field(self, value: Value, mask: int, name: str) -> bool:
        """A scalar ends a chain of projections, so taking it through nested merges multiplies nothing."""
        while type(value) is Merge and value.mask & mask:
            value = next(part for _, part in value.parts if part.mask & mask)
        return not self.field(value, mask, name).mask & ~self.family[SCALAR] if value.mask & mask else False
