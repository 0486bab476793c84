"""`==`, `is`, `in` and the orderings, on objects that may hold tokens."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterator
from types import FunctionType

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules import anatomy, intervals
from tcverify.search.rules.chains import Repeat, Reversed, Row
from tcverify.search.rules.holes import Hole, Nodes, Part
from tcverify.search.rules.intervals import Integer, Text
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.scopes import Table
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, Origin, Proxy, Token, Unmodelled, World, class_of, force

_ORDERINGS = {"Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge}
_ORDERING_METHODS = "__lt__", "__le__", "__gt__", "__ge__"
#: Of two equal objects of these classes, Python may or may not have made one.
_MAYBE_INTERNED = int, float, str, bytes, tuple, frozenset, range
_KEY_VIEW = type(dict[str, str]().keys())


class Comparing:
    def __init__(self, world: World, universe: Universe, nodes: Nodes) -> None:
        self.world, self.universe, self.nodes = world, universe, nodes
        #: Whether any class of the user's defines `__eq__`, and `__ne__`.
        self.has_own_equality = self.has_own_inequality = False

    def each(self, iterable: Object) -> Iterator[Object]:
        raise NotImplementedError

    def callee(self, function: Object) -> Callable[..., Object]:
        raise NotImplementedError

    def compare(self, relation: str, left: Object, right: Object) -> Object:
        if relation == "Eq":
            return self.equal(left, right)
        if relation == "NotEq":
            return self.unequal(left, right)
        if relation in ("Is", "IsNot"):
            return self.identical(left, right) == (relation == "Is")
        if relation in ("In", "NotIn"):
            return self.contains(right, left) == (relation == "In")
        left, right = force(left), force(right)
        if Integer in (type(left), type(right)) and intervals.is_integer(left) and intervals.is_integer(right):
            return intervals.compare(self.world, relation, left, right)
        if Text in (type(left), type(right)) and class_of(left) is class_of(right):
            return self.world.guess()
        return self.natively(_ORDERINGS[relation], f"__{_ORDERINGS[relation].__name__}__", left, right)

    def natively(self, operation: Callable[..., Object], method: str, *operands: Object) -> Object:
        """Apply an operator to operands that have been forced."""
        own = getattr(type(operands[0]), method, None)
        is_users = type(own) is FunctionType and not anatomy.is_generated(own)
        goes_first = type(operands[-1]) is type(operands[0]) or not isinstance(operands[-1], type(operands[0]))
        if is_users and goes_first and not isinstance(operands[0], Token | enum.Enum):
            result = force(self.callee(own)(*operands))
            if result is not NotImplemented:
                return result
        names = method, method.replace("__", "__r", 1), *_ORDERING_METHODS
        if not any(type(getattr(class_of(each), name, None)) is FunctionType for each in operands for name in names):
            native(operation, *map(_sample, operands))  # operands of the wrong classes raise, whatever they hold
        return force(native(operation, *map(self.plain, operands)))

    def equal(self, left: Object, right: Object) -> Object:
        if isinstance(left, Token) or isinstance(right, Token):
            left, right = self.nodes.settle(left), self.nodes.settle(right)
            if (left is None and _is_node(right)) or (right is None and _is_node(left)):
                return False
            if (verdict := self.universe.equal(left, right)) is not None:
                return verdict
            left, right = force(left), force(right)
            if isinstance(left, Proxy) or isinstance(right, Proxy):
                return self._equal_proxy(*((left, right) if isinstance(left, Proxy) else (right, left)))
        one, other = type(left), type(right)
        if one in anatomy.SCALARS and other in anatomy.SCALARS:
            return left == right
        if one is not other and issubclass(other, one):
            left, right = right, left
        if (result := self.ask_equal(left, right)) is NotImplemented:
            result = self.ask_equal(right, left)
        return self.identical(left, right) if result is NotImplemented else result

    def unequal(self, left: Object, right: Object) -> Object:
        if self.has_own_inequality:
            left, right = force(left), force(right)
            if any(type(type(each).__ne__) is FunctionType and not isinstance(each, Token) for each in (left, right)):
                return self.natively(operator.ne, "__ne__", left, right)
        return not self.equal(left, right)

    def ask_equal(self, left: Object, right: Object) -> Object:
        """What `left.__eq__(right)` gives."""
        method: Object = type(left).__eq__
        if method is object.__eq__:
            return NotImplemented
        if anatomy.is_generated(method):
            if type(left) is not type(right):
                return NotImplemented
            names = anatomy.compared_fields(type(left))
            return self._all_equal([getattr(left, name) for name in names], [getattr(right, name) for name in names])
        if type(method) is FunctionType:
            return force(self.callee(method)(left, right))
        for base in (tuple, list, dict):
            if method is base.__eq__:
                if not issubclass(type(right), base):
                    return NotImplemented
                if isinstance(left, dict):
                    return left.keys() == right.keys() and self._all_equal(left.values(), [right[key] for key in left])
                return len(left) == len(right) and self._all_equal(left, right)
        if anatomy.is_atom(left) and not anatomy.is_atom(right):
            return NotImplemented
        return method(self.plain(left), self.plain(right))

    def _all_equal(self, left: Object, right: Object) -> bool:
        return all(map(self.same_or_equal, self.each(left), right))

    def same_or_equal(self, left: Object, right: Object) -> bool:
        """The test that containers apply to their items."""
        return (left is right and not isinstance(left, Token)) or bool(self.equal(left, right))

    def _equal_proxy(self, proxy: Proxy, other: Object) -> Object:
        if Reversed in (type(proxy), type(other)):
            raise Unmodelled("compares a reversed list of unknown length")
        if type(proxy) is Integer and intervals.is_integer(other):
            return intervals.compare(self.world, "Eq", proxy, other)
        if type(proxy) is Text and class_of(other) is str:
            return self.world.guess()
        if type(proxy) is Table:
            return self.equal(proxy.contents(ordered=False), other)
        if type(proxy) is Row and class_of(other) is proxy.cls:
            if type(other) is Row:
                if type(proxy.middle) is type(other.middle) is Repeat and not self.has_own_equality:
                    return self.world.guess()
                raise Unmodelled("compares two lists of unknown length")
            rest = proxy.copy()
            items = [rest.take(end=False) for _ in self.each(other)]
            return all(item is not ABSENT for item in items) and not rest and self._all_equal(items, other)
        if isinstance(other, Proxy) or type(other) in (type(None), bool, int, str, tuple, list, dict):
            return False
        if type(other).__eq__ is object.__eq__ or anatomy.is_generated(type(other).__eq__):
            return False
        if type(type(other).__eq__) is FunctionType:
            result = self.ask_equal(other, proxy)
            return result is not NotImplemented and result
        raise Unmodelled(f"compares an unknown {proxy.cls.__name__} with a {type(other).__name__}")

    def identical(self, left: Object, right: Object) -> bool:
        """Objects made from tokens are copies, so whether two are one is often left open."""
        world = self.world
        if isinstance(left, Token) or isinstance(right, Token):
            left, right = self.nodes.settle(left), self.nodes.settle(right)
            for one, other in ((left, right), (right, left)):
                if other is None and _is_node(one):
                    return False
                is_singleton = other is None or isinstance(other, enum.Enum | type)
                is_lazy = is_singleton and isinstance(one, Token) and type(one) is not Hole
                if is_lazy and (verdict := self.universe.equal(one, other)) is not None:
                    return verdict
            left, right = force(left), force(right)
        cls = class_of(left)
        if cls is not class_of(right):
            return False
        if isinstance(left, Proxy) or isinstance(right, Proxy):
            return (cls not in (int, str) or bool(self.equal(left, right))) and world.guess()
        if cls in _MAYBE_INTERNED:
            return bool(self.equal(left, right)) and world.guess()
        if anatomy.is_atom(left):
            return left is right
        origins = world.origin(left), world.origin(right)
        if Origin.TYPE in origins and all(world.origin(each) or world.is_constant(each) for each in (left, right)):
            return self.universe.equal(left, right) is not False and world.guess()
        return left is right or (None not in origins and world.guess())

    def contains(self, container: Object, item: Object) -> bool:
        container = force(container)
        cls = type(container)
        if cls is Table:
            return container.lookup(self.key(item)) is not ABSENT
        if cls is Text or (cls is str and type(force(item)) is Text):
            if class_of(force(item)) is not str:
                fail(TypeError("'in <string>' requires string as left operand"))
            return self.world.guess()
        if isinstance(container, dict | set | frozenset | _KEY_VIEW | str | bytes | range):
            if type(force(item)) in (Integer, Text) and cls is not str and len(container) < 20:
                return any(self.equal(item, each) for each in container)
            return bool(native(operator.contains, container, self.key(item)))
        if cls is not Row and type(method := getattr(cls, "__contains__", None)) is FunctionType:
            return bool(force(self.callee(method)(container, item)))
        return any(self.same_or_equal(each, item) for each in self.each(container))

    def key(self, value: Object) -> Object:
        if type(value) is str:
            return value
        value = self.plain(value)
        native(hash, value)
        return value

    def plain(self, value: Object, depth: int = 0) -> Object:
        """The object with no token left inside, for Python's own code to read."""
        world = self.world
        if isinstance(value, Token) and value.is_endless:
            raise Unmodelled("hashes, orders or hands to Python's library a whole scope")
        value = force(value)
        cls = type(value)
        if cls in anatomy.SCALARS or anatomy.is_atom(value) or cls is _KEY_VIEW:
            return value
        if cls is Integer and value.low == value.high:
            return int(value.low)
        if cls is Table:
            return self.plain(value.contents(), depth)
        if isinstance(value, Proxy):
            raise Unmodelled(f"needs the exact contents of an unknown {value.cls.__name__}")
        if cls is slice:
            return slice(*[self.plain(each) for each in (value.start, value.stop, value.step)])
        if cls in (set, frozenset) or (world.is_constant(value) and not self.is_stateful(value)):
            return value
        origin = world.origin(value)
        if depth > 20 or origin is Origin.SHARED or (cls.__eq__ is object.__eq__ and origin is not None):
            raise Unmodelled(f"hashes, orders or hands to Python's library an instance of {cls.__name__}")
        if cls is dict:
            return {key: self.plain(each, depth + 1) for key, each in value.items()}
        form, children = anatomy.parts(value)
        inside = [self.plain(child, depth + 1) for child in children]
        if all(map(operator.is_, inside, children)):
            return value
        if cls.__eq__ is object.__eq__:
            raise Unmodelled(f"hashes, orders or hands to Python's library an instance of {cls.__name__}")
        copy = anatomy.assemble(form, inside)
        for each in (value, copy):  # a change to one would not show in the other
            world.keep(each, Origin.TYPE)
        return copy

    def is_stateful(self, value: Object) -> bool:
        raise NotImplementedError


def _is_node(value: Object) -> bool:
    return type(value) is Hole and value.is_plain


def _sample(value: Object) -> Object:
    """Something of the same class that Python's own operators can look at."""
    cls = class_of(value)
    if isinstance(value, Proxy) or cls in (list, tuple, dict):
        return 1 if cls is int else cls()
    return () if issubclass(cls, tuple) else value


def is_name(value: Object) -> bool:
    """Whether this is a part of the program that can only be a literal, and has not been decided."""
    return type(value) is Part and value.value is value and all(rule.kind == "atom" for rule in value.sort.rules)
