"""The hooks that rewritten code calls. Each does what Python would, forcing no more of its operands than it must."""

from __future__ import annotations

import contextlib
import dataclasses
import operator
from collections.abc import Callable, Hashable
from functools import partial
from types import FunctionType

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules import anatomy, intervals
from tcverify.search.rules.addresses import Values
from tcverify.search.rules.chains import Repeat, Reversed, Row
from tcverify.search.rules.comparing import is_name
from tcverify.search.rules.holes import Hole, Nodes
from tcverify.search.rules.intervals import Integer, Text
from tcverify.search.rules.iterating import Iterating
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.scopes import Table
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, Origin, Proxy, Side, Token, Unmodelled, World, class_of, force
from tcverify.search.rules.writes import Writes

_BINARY = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv", "Mod": "mod"},
    **{"Pow": "pow", "LShift": "lshift", "RShift": "rshift", "BitOr": "or", "BitXor": "xor", "BitAnd": "and"},
    "MatMult": "matmul",
}
_UNARY = {"USub": "neg", "UAdd": "pos", "Invert": "invert"}


class Model:
    """Stands for one of Python's functions, or for a method of a hole or a `Table`.

    It has a frame of its own, so that arguments which the model does not take are not blamed on the user's code.
    """

    __slots__ = ("function",)

    def __init__(self, function: Callable[..., Object]) -> None:
        self.function = function

    def __call__(self, /, *args: Object, **kwargs: Object) -> Object:
        return self.function(*args, **kwargs)


class _Target:
    """Stands on the left of an assignment or after `del`, and passes the write on."""

    __slots__ = ("_access",)

    def __init__(self, operations: Operations, owner: Object) -> None:
        object.__setattr__(self, "_access", (operations, owner))

    def __getattr__(self, name: str) -> Object:
        return self._access[0].attribute(self._access[1], name)

    def __setattr__(self, name: str, value: Object) -> None:
        self._access[0].set_attribute(self._access[1], name, value)

    def __delattr__(self, name: str) -> None:
        self._access[0].set_attribute(self._access[1], name, ABSENT)

    def __setitem__(self, key: Object, value: Object) -> None:
        self._access[0].set_item(self._access[1], key, value)

    def __delitem__(self, key: Object) -> None:
        self._access[0].set_item(self._access[1], key, ABSENT)


class Operations(Iterating):
    def __init__(self, world: World, universe: Universe, nodes: Nodes, values: Values, writes: Writes) -> None:
        super().__init__(world, universe, nodes, values)
        self.writes = writes
        self.note_guard, self.note_signal = world.note_guard, world.note_signal
        #: Gives a method of a hole, or None if its constructors do not all have one of that name.
        self.hole_method: Callable[[Hole, str], Model | None] = lambda hole, name: None
        #: Assigns to a variable in a chain of scopes, or gives False if that is not what the item is.
        self.assign: Callable[[Object, Object, Object], bool] = lambda frame, key, value: False

    def method(self, owner: Object, name: str) -> Model | None:
        raise NotImplementedError

    def interpolated(self, template: Object, operands: Object) -> Object:
        raise NotImplementedError

    def is_stateful(self, value: Object) -> bool:
        return any(value is owner for state in self.writes.state.values() for owner in state)

    def refuse(self, reason: str) -> None:
        raise Unmodelled(reason)

    def force(self, value: Object) -> Object:
        """For a test of its truth, which a hole can answer."""
        if isinstance(value, Token):
            value = self.nodes.settle(value)
            return value if type(value) is Hole else force(value)
        return value

    # Attributes and items.

    def attribute(self, owner: Object, name: str) -> Object:
        if isinstance(owner, Token):
            owner = self.nodes.settle(owner)
            if type(owner) is Hole and (method := self.hole_method(owner, name)) is not None:
                return method
            owner = force(owner)
            if isinstance(owner, Proxy):
                return owner.cls if name == "__class__" else self.method(owner, name) or owner.attribute(name)
        return self.fields_of_type(owner) if name == "__dict__" else native(getattr, owner, name)

    def fields_of_type(self, owner: Object) -> dict[str, Object]:
        """`vars`, as a plain class's `__eq__` often uses it. A type never changes, so a copy is as good."""
        owner = force(owner)
        if not (self.universe.is_type(owner) and hasattr(owner, "__dict__")) or isinstance(owner, type):
            raise Unmodelled("reads the __dict__ of something other than a type")
        self.universe.term(owner)
        fields = dict(vars(owner))
        self.world.mark(fields, Origin.TYPE)
        return fields

    def target(self, owner: Object) -> _Target:
        return _Target(self, owner)

    reader = target

    def set_attribute(self, owner: Object, name: str, value: Object, setter: Object = setattr) -> None:
        owner = force(owner)
        if isinstance(owner, Proxy) or type(owner) in (*anatomy.SCALARS, tuple, list, dict):
            fail(AttributeError(f"'{class_of(owner).__name__}' object has no attribute '{name}'"))
        if self.world.origin(owner) is Origin.NODE and self.world.side is not Side.EVALUATOR:
            self.universe.term(value)  # so that it may not change before the evaluator reads it
        if setter is setattr and anatomy.is_generated(vars(type(owner)).get("__setattr__")):
            fail(dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}"))
        if name in ("__class__", "__dict__"):
            raise Unmodelled(f"assigns an object's {name}")
        self.writes.change(
            owner, partial(delattr, owner, name) if value is ABSENT else partial(setter, owner, name, value)
        )

    def slice(self, *parts: Object) -> slice:
        return slice(*parts)

    def item(self, owner: Object, key: Object) -> Object:
        owner = force(owner)
        cls = type(owner)
        if cls is Table:
            key = self.key(key)
            if (payload := owner.lookup(key)) is ABSENT:
                fail(KeyError(key))
            return payload
        if cls is Row:
            return self._row_item(owner, force(key))
        if cls is Integer:
            fail(TypeError("'int' object is not subscriptable"))
        if isinstance(owner, Proxy):
            raise Unmodelled(f"indexes an unknown {owner.cls.__name__}")
        if type(method := getattr(cls, "__getitem__", None)) is FunctionType and not isinstance(owner, type):
            return self.callee(method)(owner, key)
        if hasattr(cls, "__missing__"):
            raise Unmodelled(f"indexes a {cls.__name__}")
        return native(operator.getitem, owner, self._index(owner, key))

    def _row_item(self, row: Row, key: Object) -> Object:
        rest = row.copy()
        if type(key) is slice:
            start, stop, step = (self.plain(each) for each in (key.start, key.stop, key.step))
            if (start, stop, step) == (None, None, -1):
                return Reversed(rest)
            if step is not None or (start or 0) < 0 or (stop is not None and stop >= 0):
                raise Unmodelled("slices a list of unknown length")
            for end in self.each([False] * (start or 0) + [True] * -(stop or 0)):
                rest.take(end)
            return rest
        if type(key) is Integer and key.length_of is row.middle:
            index = key.offset - len(row.front) - len(row.back)
            if index >= 0:
                fail(IndexError("list index out of range"))
            if intervals.compare(self.world, "Lt", key, 0):
                raise Unmodelled("indexes a context by a negative number that depends on its length")
        else:
            index = native(operator.index, self.plain(key))
            is_far = not row.opens_at(index < 0) and not -len(row.back) <= index < len(row.front)
            if is_far and type(length := row.length()) is int:
                if not -length <= index < length:
                    fail(IndexError("list index out of range"))
                index += length if index < 0 else -length
        for _ in self.each(range(-index if index < 0 else index + 1)):
            if (item := rest.take(index < 0)) is ABSENT:
                fail(IndexError("list index out of range"))
        return item

    def set_item(self, owner: Object, key: Object, value: Object) -> None:
        owner = force(owner)
        if type(owner) is Table:
            if self.assign(owner, key, value):
                return
            if value is ABSENT:
                if owner.cls is not dict:
                    raise Unmodelled("deletes from a ChainMap")
                self.item(owner, key)
            self.writes.change(owner, partial(owner.bind, key if is_name(key) else self.key(key), value))
            if owner.first_map is not None:
                owner.first_map[self.key(key)] = value
            return
        if isinstance(owner, Proxy):
            raise Unmodelled(f"assigns an item of an unknown {owner.cls.__name__}")
        name, operands = ("__delitem__", ()) if value is ABSENT else ("__setitem__", (value,))
        if type(method := getattr(type(owner), name, None)) is FunctionType:
            self.callee(method)(owner, key, *operands)
        elif method is None:
            fail(TypeError(f"'{type(owner).__name__}' object does not support item assignment"))
        elif type(force(key)) is slice:
            raise Unmodelled("assigns a slice")
        else:
            self.writes.change(owner, partial(method, owner, self._index(owner, key), *operands))

    def _index(self, owner: Object, key: Object) -> Object:
        """A key for Python's own containers. An unknown integer is each index of a sequence, or one beyond them."""
        if type(key := force(key)) is Integer and isinstance(owner, tuple | list | str):
            return next((each for each in range(-len(owner), len(owner)) if self.equal(key, each)), len(owner))
        return self.plain(key)

    # Operators.

    def unary(self, name: str, operand: Object) -> Object:
        operand = force(operand)
        if type(operand) is Integer:
            return operand if name == "UAdd" else self.binary("Sub", 0 if name == "USub" else -1, operand)
        return self.natively(getattr(operator, _UNARY[name]), f"__{_UNARY[name]}__", operand)

    def binary(self, name: str, left: Object, right: Object) -> Object:
        left = force(left)
        if name == "Mod" and class_of(left) is str:
            return self.interpolated(left, right)
        right = force(right)
        one, other = class_of(left), class_of(right)
        if intervals.is_integer(left) and intervals.is_integer(right) and Integer in (type(left), type(right)):
            return intervals.arithmetic(self.world, name, left, right)
        if name == "Add" and one is other is str and Text in (type(left), type(right)):
            return Text(self.world)
        if name == "Add" and one in (list, tuple):
            if one is not other and (isinstance(right, Proxy) or other in anatomy.SCALARS or other in (list, tuple)):
                fail(TypeError(f"can only concatenate {one.__name__} to {one.__name__}"))
            if one is other:
                return self.spliced(one is list, (True, True), left, right)
        if name == "BitOr" and one is other is dict:
            return self.dict_display((left,), (right,))
        if name == "Mult" and type(left) in (list, tuple):
            return native(operator.mul, left, self.plain(right))
        method = f"__{_BINARY[name]}__"
        return self.natively(getattr(operator, method), method, left, right)

    def in_place(self, name: str, left: Object, right: Object) -> Object:
        left, method = force(left), f"__i{_BINARY[name]}__"
        own = getattr(class_of(left), method, None)
        if own is None:
            return self.binary(name, left, right)
        if type(own) is FunctionType:
            return self.callee(own)(left, right)
        if type(left) is set:
            return self.writes.change(left, partial(getattr(operator, method), left, self.plain(right)))
        if (class_of(left), name) not in ((list, "Add"), (dict, "BitOr")):
            raise Unmodelled(f"changes a {class_of(left).__name__} in place")
        self.callee(self.attribute(left, "extend" if name == "Add" else "update"))(right)
        return left

    # Displays.

    def spliced(self, is_list: bool, starred: tuple[bool, ...], *parts: Object) -> Object:
        world, kind = self.world, list if is_list else tuple
        items: list[Object] = []
        row = None
        is_growing = False
        for is_starred, part in zip(starred, parts, strict=True):
            if not is_starred:
                items.append(part)
                continue
            part = force(part)
            is_growing |= world.origin(part) is Origin.VALUE
            if type(part) is Row and row is None:
                row = Row(kind, [*items, *part.front], part.middle, part.back)
                items = row.back
            elif type(part) is Row and row is not None and type(part.middle) is Repeat and type(row.middle) is Repeat:
                between = [partial(_itself, item) for item in (*row.back, *part.front)]
                row.middle = Repeat(row.middle.host, [*row.middle.sources, *between, *part.middle.sources])
                items = row.back = list(part.back)
            else:
                items += self.collect(part)
        result = kind(items) if row is None else row
        if is_growing and row is None and items:
            self.values.grown.add(id(result))
            world.held.append(result)
        return result

    def dict_display(self, *entries: tuple[Object, ...]) -> Object:
        """Each entry is a key with its value, or a mapping alone."""
        made: Object = {}
        for entry in entries:
            source = force(entry[0]) if len(entry) == 1 else None
            if type(source) is Table and type(made) is dict:
                earlier, made = made, source.copy()
                pairs = [(key, value) for key, value in earlier.items() if made.lookup(key) is ABSENT]
            else:
                pairs = [entry] if len(entry) == 2 else list(self.keywords(source).items())
            for key, value in pairs:
                if type(made) is Table:
                    made.bind(key if is_name(key) else self.key(key), value)
                else:
                    made[self.key(key)] = value
        return made

    def keywords(self, mapping: Object) -> dict[Hashable, Object]:
        mapping = force(mapping)
        if type(mapping) is Table:
            return mapping.contents()
        if type(mapping) is dict:
            return mapping
        if isinstance(mapping, Proxy) or not hasattr(mapping, "keys"):
            fail(TypeError(f"'{class_of(mapping).__name__}' object is not a mapping"))
        keys = self.collect(self.callee(self.attribute(mapping, "keys"))())
        return {self.key(key): self.item(mapping, key) for key in keys}

    def set_of(self, items: list[Object]) -> set[Object]:
        return set(map(self.key, items))

    def manager(self, manager: Object) -> Object:
        manager = force(manager)
        if type(manager).__module__ == "contextlib" and hasattr(manager, "gen"):
            return manager  # it sees an exception only in a `try` or a `with` of its own
        self.note_guard()
        is_known = isinstance(manager, contextlib.suppress | contextlib.nullcontext | Proxy)
        if not is_known and hasattr(manager, "__enter__"):
            for method in (type(manager).__enter__, type(manager).__exit__):
                self.callee(method)  # which refuses what is not the user's
        return manager


def _itself(value: Object) -> Object:
    return value
