"""The states that a proof ranges over, guessed from annotations and from the initial state.

A wrong guess cannot make a proof wrong, because the proof must show that no step leaves the states guessed.
"""

from __future__ import annotations

import dataclasses
import enum
import types
import typing
from dataclasses import dataclass, field
from typing import Any

from tcverify.interpreter import scalars, sequences, tables
from tcverify.interpreter.kinds import DICT, INSTANCE, LIST, SCALAR, STATIC, TUPLE, Kind
from tcverify.interpreter.lifting import stored_attributes
from tcverify.interpreter.signals import SHARED, Restart, Unsupported
from tcverify.interpreter.summary import Heap
from tcverify.interpreter.thread import held
from tcverify.interpreter.values import Box, Const, Lazy, Record, Ref, Slot, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard
from tcverify.runtime.survey import is_frozen
from tcverify.systems.formula import Formula
from tcverify.systems.inputs import LONGEST_RANGE

_ABSENT = object()
_SCALARS = type(None), bool, int, float, str, bytes, enum.Enum, type, types.FunctionType
_MOST_CONSTANTS, _DEEPEST = 200, 12


@dataclass
class Shape:
    """What one place in a state may hold."""

    constants: list[object] = field(default_factory=list)
    #: The integers: some ascending ranges, or, for None, all.
    ranges: list[range] | None = field(default_factory=list)
    #: For a class: the shape of each attribute, index or key.
    structures: dict[type, dict[Any, Shape]] = field(default_factory=dict)
    #: No annotation lists its values, so it grows by whatever constants a step puts there.
    grows: bool = False

    def __str__(self) -> str:
        words = [f"{each.name if isinstance(each, enum.Enum) else repr(each)}" for each in self.constants]
        words += ["int"] if self.ranges is None else map(str, self.ranges)
        for cls, parts in self.structures.items():
            named = cls not in (tuple, list)
            inside = ", ".join(f"{name}: {part}" if named else str(part) for name, part in parts.items())
            words.append(f"{cls.__name__}({inside})")
        return " | ".join(words).replace("False | True", "bool")

    def has(self, constant: object) -> bool:
        return any(type(each) is type(constant) and repr(each) == repr(constant) for each in self.constants)


def shape_of(annotation: object, example: object = _ABSENT, depth: int = 0) -> Shape:
    """The shape that an annotation gives, with `example` to fill in what it leaves open, such as a length."""
    if depth > _DEEPEST:
        raise Unsupported("a state whose classes are recursive")
    shape = Shape()
    _add(shape, annotation, example, depth)
    return shape


def _add(shape: Shape, annotation: Any, example: Any, depth: int) -> None:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if type(annotation).__name__ == "TypeAliasType":
        _add(shape, annotation.__value__, example, depth)
    elif origin is typing.Annotated:
        ranges = [each if each.step > 0 else each[::-1] for each in arguments if isinstance(each, range) and each]
        if not ranges:
            _add(shape, arguments[0], example, depth)
        elif shape.ranges is not None:
            shape.ranges += ranges
    elif origin in (typing.Union, types.UnionType):
        for each in arguments:
            _add(shape, each, example, depth)
    elif origin is typing.Literal:
        shape.constants += arguments
    elif annotation is int:
        shape.ranges = None
    elif annotation in (None, type(None), bool) or isinstance(annotation, enum.EnumType):
        shape.constants += (
            [None] if annotation in (None, type(None)) else [False, True] if annotation is bool else annotation
        )
    elif origin is tuple and ... not in arguments:
        items = example if type(example) is tuple and len(example) == len(arguments) else [_ABSENT] * len(arguments)
        shape.structures[tuple] = {n: shape_of(each, items[n], depth + 1) for n, each in enumerate(arguments)}
    elif (cls := origin or annotation) in (tuple, list, dict) and type(example) is cls:
        item = (arguments[-1] if cls is dict else arguments[0]) if arguments else Any
        entries = example.items() if cls is dict else enumerate(example)
        shape.structures[cls] = {key: shape_of(item, value, depth + 1) for key, value in entries}
    elif isinstance(cls, type) and (names := _fields(cls, example)) is not None:
        hints, own = _hints(cls), example if type(example) is cls else None
        shape.structures[cls] = {n: shape_of(hints.get(n, Any), getattr(own, n, _ABSENT), depth + 1) for n in names}
    else:
        shape.grows = True
        if annotation is Any and example is not _ABSENT and type(example) is not str:
            _add(shape, type(example), example, depth)
        if isinstance(example, _SCALARS) and type(example) is not int and not shape.has(example):
            shape.constants.append(example)


def _fields(cls: type, example: object) -> list[str] | None:
    if issubclass(cls, tuple):
        return list(cls._fields) if hasattr(cls, "_fields") else None
    if type(example) is cls and cls.__module__ != "builtins" and not isinstance(example, _SCALARS):
        return list(stored_attributes(example))
    return [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else None


def _hints(cls: type) -> dict[str, object]:
    try:
        return typing.get_type_hints(cls, include_extras=True)
    except Exception:
        return {}


class AnyState:
    """One state that may be any of a shape. If `listed`, short ranges are constants and not variables."""

    def __init__(self, formula: Formula, shape: Shape, listed: bool) -> None:
        self._formula, self._pool, self._listed = formula, formula.pool, listed
        self.heap: Heap = {}
        self._refs: list[Ref] = []
        #: For each shape, by its id: the guard, the value and the class of each alternative.
        self._cases: dict[int, list[tuple[Guard, Value, type | None]]] = {}
        self._shape = shape
        self.value = self._any(shape)

    def owns(self, slot: Slot) -> bool:
        return any(slot is ref.body or slot in ref.attributes.values() for ref in self._refs)

    def _any(self, shape: Shape) -> Value:
        pool = self._pool
        options: list[tuple[Value, type | None]] = [(pool.const(each), None) for each in shape.constants]
        if self._listed and shape.ranges and not any(each[LONGEST_RANGE:] for each in shape.ranges):
            options += [(pool.const(number), None) for each in shape.ranges for number in each]
        elif shape.ranges != []:
            options.append((self._formula.new_integer(shape.ranges), None))
        options += [(self._structure(cls, parts), cls) for cls, parts in shape.structures.items()]
        if not options:
            raise Unsupported("a part of the state whose values it cannot list, such as a set; annotate it")
        guards = pool.circuit.one_hot(len(options), TRUE)
        self._cases[id(shape)] = [(guard, *option) for guard, option in zip(guards, options, strict=True)]
        return pool.merge([(guard, value) for guard, value, _ in self._cases[id(shape)]])

    def _structure(self, cls: type, parts: dict[Any, Shape]) -> Value:
        pool, kind, lifter = self._pool, self._pool.kind(cls), self._formula.machine.lifter
        items = {name: self._any(part) for name, part in parts.items()}
        if kind.family not in (TUPLE, LIST, DICT, INSTANCE):
            raise Unsupported(f"a state that holds a {kind}")
        if kind.family is TUPLE or is_frozen(cls):
            return pool.record(kind, () if cls is tuple else tuple(items), tuple(items.values()))
        stand_in = _build(cls, dict.fromkeys(items))
        pool.assumptions.kept.append(stand_in)
        self._refs.append(ref := Ref(kind, id(stand_in), original=stand_in))
        if kind.family is INSTANCE:
            self.heap |= {lifter.attribute(ref, name): value for name, value in items.items()}
            return ref
        content: Value = pool.row(items.values()) if kind.family is LIST else tables.empty(pool)
        for key, value in items.items() if kind.family is DICT else ():
            content = tables.put(pool, content, lifter.lift(key), value)
        self.heap[ref.body] = content
        return ref

    def decode(self, model: Any, shape: Shape | None = None) -> object:
        """The state in a model, as the user's objects."""
        shape = shape or self._shape
        value, cls = next((value, cls) for guard, value, cls in self._cases[id(shape)] if model(guard))
        if cls is None:
            return value.python if type(value) is Const else model.integer(value)
        return _build(cls, {name: self.decode(model, part) for name, part in shape.structures[cls].items()})


def _build(cls: Any, parts: dict[Any, object]) -> object:
    if cls is dict or cls is list:
        return parts if cls is dict else list(parts.values())
    if issubclass(cls, tuple):
        return tuple.__new__(cls, parts.values())
    instance = object.__new__(cls)
    for name, value in parts.items():
        object.__setattr__(instance, name, value)
    return instance


class Membership:
    """When a state has a shape. If steps change states `in_place`, no mutable object may occur in it twice."""

    def __init__(self, formula: Formula, heap: Heap, in_place: bool) -> None:
        self._formula, self._pool, self._heap, self._in_place = formula, formula.pool, heap, in_place
        self._occurrences: dict[Ref, list[Guard]] = {}

    def holds(self, value: Value, shape: Shape) -> Guard:
        circuit = self._pool.circuit
        inside = self._inside(value, shape, TRUE)
        pairs = [(a, b) for each in self._occurrences.values() for n, a in enumerate(each) for b in each[:n]]
        return circuit.all_of([inside, *(-circuit.both(a, b) for a, b in pairs)])

    def is_global(self, before: AnyState) -> Guard:
        """After `holds`: when the state holds a mutable object that is neither new nor from the state `before`."""
        foreign = [ref for ref in self._occurrences if ref.original is not None and not before.owns(ref.body)]
        return self._pool.circuit.any_of([guard for ref in foreign for guard in self._occurrences[ref]])

    def _inside(self, value: Value, shape: Shape, path: Guard) -> Guard:
        circuit = self._pool.circuit
        leaves = self._pool.leaves(value).items()
        return circuit.any_of([circuit.both(g, self._leaf(leaf, shape, circuit.both(path, g))) for leaf, g in leaves])

    def _leaf(self, leaf: Value, shape: Shape, path: Guard) -> Guard:
        pool, circuit = self._pool, self._pool.circuit
        if leaf.mask == pool.int.bit:
            if shape.ranges is None:
                return TRUE
            if shape.grows and not shape.ranges:
                shape.ranges = None
                raise Restart
            ranges = [*shape.ranges, *(range(n, n + 1) for n in shape.constants if type(n) is int)]
            return circuit.any_of([self._formula.within(leaf, each) for each in ranges])
        if type(leaf) is Const or type(leaf) is Lazy:
            cases = scalars.constants(pool, leaf).items()
            return circuit.any_of([guard for constant, guard in cases if self._admits(shape, constant)])
        if not isinstance(leaf, Record | Box | Ref):  # an input that the step has kept
            return self._inside(pool.records(leaf, -1), shape, path)
        parts = shape.structures.get(leaf.kind.cls)
        if parts is None:
            return FALSE
        if self._in_place and leaf.kind.family is not TUPLE and not is_frozen(leaf.kind.cls):
            self._note(leaf, path)
        present, items = self._items(leaf, leaf.kind, list(parts))
        path = circuit.both(path, present)
        return circuit.all_of(
            [present, *(self._inside(v, s, path) for v, s in zip(items, parts.values(), strict=False))]
        )

    @staticmethod
    def _admits(shape: Shape, constant: Const) -> bool:
        if constant.kind.family not in (SCALAR, STATIC):
            return False
        if not shape.has(constant.python) and shape.grows and len(shape.constants) < _MOST_CONSTANTS:
            shape.constants.append(constant.python)
            raise Restart
        return shape.has(constant.python)

    def _note(self, leaf: Record | Box | Ref, path: Guard) -> None:
        if type(leaf) is not Ref:  # it has no identity yet, so sharing would not show
            original = getattr(leaf, "original", None)
            origin = leaf.origin if type(leaf) is Box else leaf.kind.cls if original is None else id(original)
            self._pool.assumptions.promote(
                [origin], SHARED, f"a copied {leaf.kind} in a state that is changed in place"
            )
        self._occurrences.setdefault(leaf, []).append(path)

    def _items(self, leaf: Record | Box | Ref, kind: Kind, names: list[Any]) -> tuple[Guard, list[Value]]:
        """When the object has just these attributes, indices or keys, and what is at each."""
        pool, circuit, lifter = self._pool, self._pool.circuit, self._formula.machine.lifter
        if kind.family is INSTANCE:
            if type(leaf) is Ref:
                known = [*names, *stored_attributes(leaf.original), *leaf.attributes]
                found = {name: held(pool, self._heap, lifter.attribute(leaf, name)) for name in known}
            else:
                assert type(leaf) is Record
                found = {**dict.fromkeys(names, pool.missing), **dict(zip(leaf.names, leaf.items, strict=True))}
            absent = [pool.test(value, pool.missing.mask) for name, value in found.items() if name not in names]
            return circuit.all_of(absent), [found[name] for name in names]
        content = leaf if type(leaf) is Record else leaf.content if type(leaf) is Box else None
        content = content or held(pool, self._heap, leaf.body)  # type: ignore[union-attr]
        listing = tables.keys(pool, content) if kind.family is DICT else content
        guard, items = next((row for row in sequences.rows(pool, listing) if len(row[1]) == len(names)), (FALSE, ()))
        if kind.family is not DICT or guard == FALSE:
            return guard, list(items)
        keys = [lifter.lift(name) for name in names]
        same = [pool.leaves(item).get(key, FALSE) for item, key in zip(items, keys, strict=True)]
        return circuit.all_of([guard, *same]), [tables.get(pool, content, key) for key in keys]
