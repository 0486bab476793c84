"""Calls. The user's functions run as they are; each of Python's is modelled, known to be pure, or refused."""

from __future__ import annotations

import builtins
import collections
import copy
import dataclasses
import enum
import functools
import itertools
import logging
import math
import operator
import typing
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType

from tcverify.cpython import CachedFunction
from tcverify.model import hints
from tcverify.runtime.survey import ABSENT
from tcverify.search.rules import anatomy
from tcverify.search.rules.addresses import Values
from tcverify.search.rules.chains import Chain, Row
from tcverify.search.rules.holes import Nodes
from tcverify.search.rules.intervals import Integer, Text
from tcverify.search.rules.methods import PAIR, Methods
from tcverify.search.rules.operations import Model
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.rewriting import SEARCHES
from tcverify.search.rules.scopes import Link, Table
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, Origin, Proxy, Pruned, Side, Token, Unmodelled, World, class_of, force
from tcverify.search.rules.writes import Writes

_PURE = (issubclass, range, float, ord, chr, divmod, round, pow, hash, slice, object, math.gcd, dataclasses.fields)
_BINARY = {"add": "Add", "sub": "Sub", "mul": "Mult", "floordiv": "FloorDiv", "mod": "Mod", "truediv": "Div"}
_BINARY |= {"and_": "BitAnd", "or_": "BitOr", "xor": "BitXor"}
_RELATIONS = {"eq": "Eq", "ne": "NotEq", "lt": "Lt", "le": "LtE", "gt": "Gt", "ge": "GtE", "is_": "Is"}
_LOG_LEVELS = "debug", "info", "warning", "error"


class Library(Methods):
    def __init__(self, world: World, universe: Universe, nodes: Nodes, values: Values, writes: Writes) -> None:
        super().__init__(world, universe, nodes, values, writes)
        self.obligations = {}
        self._plain_classes: set[type] = set()
        #: The `id`s of the code whose calls go to `intercept`.
        self.watched: set[int] = set()
        self.intercept: Callable[..., Object] = lambda function, *args, **kwargs: None
        self.dispatch: Callable[..., Object] = self.intercept
        named = "isinstance type len bool callable getattr hasattr setattr int abs min max sum any all next iter"
        named += " list tuple dict set frozenset zip enumerate reversed map filter print"
        models: dict[Object, Callable[..., Object]] = {
            getattr(builtins, name): getattr(self, f"_{name}") for name in named.split()
        }
        models |= {each: partial(self._pure, each) for each in _PURE}
        models |= {getattr(operator, name): partial(self.binary, kind) for name, kind in _BINARY.items()}
        models |= {getattr(operator, name): partial(self.compare, kind) for name, kind in _RELATIONS.items()}
        models |= {
            str: lambda value="": self.text(str, value),
            repr: partial(self.text, repr),
            format: lambda value, specification="": self.formatted(value, -1, specification),
            sorted: self.sorted,
            vars: lambda owner=None: self.fields_of_type(owner),
            super: lambda cls, instance: super(cls, force(instance)),
            operator.neg: partial(self.unary, "USub"),
            operator.not_: lambda value: not self.force(value),
            object.__setattr__: partial(self.set_attribute, setter=object.__setattr__),
            collections.ChainMap: self.chain_map,
            functools.reduce: self._reduce,
            partial: lambda function, /, *args, **kwargs: partial(force(function), *args, **kwargs),
            itertools.chain: lambda *parts: (item for part in self.each(parts) for item in self.each(part)),
            dataclasses.replace: self._replace,
            copy.copy: self._copy,
            copy.deepcopy: self._deep_copy,
            typing.cast: lambda _, value: value,
            typing.assert_never: self._assert_never,
            hints.assume: self._assume,
            hints.sometimes: self._sometimes,
            hints.sometimes_each: lambda *_: None,
        }
        self._models = {id(function): Model(model) for function, model in models.items()}

    def is_users(self, function: FunctionType) -> bool:
        return id(function.__code__) in self.world.users

    def callee(self, function: Object) -> Callable[..., Object]:
        """What to call in place of `function`."""
        world, cls = self.world, type(function)
        world.steps -= 1
        if world.steps < 0:
            world.tick()
        inner = function.__func__ if cls is MethodType else function
        if type(inner) is FunctionType and (code := id(inner.__code__)) in world.users:
            if code not in self.watched:
                return function
            return (
                partial(self.intercept, inner, function.__self__)
                if cls is MethodType
                else partial(self.intercept, inner)
            )
        if (model := self._models.get(id(function))) is not None:
            return model
        if cls is Model:
            return function
        if isinstance(function, Token):
            function = function.force()
            if isinstance(function, Proxy):
                fail(TypeError(f"'{function.cls.__name__}' object is not callable"))
            return self.callee(function)
        if isinstance(function, type):
            return self._constructor(function)
        return Model(self._other(function))

    def _constructor(self, cls: type) -> Callable[..., Object]:
        if cls in self._plain_classes:
            return cls
        if issubclass(cls, enum.Enum):
            return partial(self._pure, cls)
        maker = type(cls).__call__
        if maker is not type.__call__:
            return partial(self.callee(maker), cls)
        anatomy.require_plain(cls)
        if type(new := cls.__new__) is FunctionType and not issubclass(cls, tuple):
            self.callee(new)
        init = cls.__init__
        if type(init) is FunctionType and not anatomy.is_generated(init):
            self.callee(init)
        for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
            if field.default_factory is not dataclasses.MISSING:
                self.callee(field.default_factory)
        self._plain_classes.add(cls)
        return cls

    def _other(self, function: Object) -> Callable[..., Object]:
        cls = type(function)
        if cls is MethodType:
            if isinstance(function.__self__, logging.Logger) and function.__name__ in _LOG_LEVELS:
                return lambda *_, **__: None  # logging catches whatever its formatting raises
            return partial(self.callee(function.__func__), function.__self__)
        if cls is partial:
            return partial(self.callee(function.func), *function.args, **function.keywords)
        if cls is BuiltinFunctionType or cls is MethodWrapperType:
            owner = function.__self__
            if owner is not None and not isinstance(owner, ModuleType):
                return self._built_in_method(owner, function)
        elif cls is FunctionType:
            if anatomy.is_generated(function) and function.__name__ == "__init__":
                return lambda own, *args, **kwargs: self.writes.change(own, partial(function, own, *args, **kwargs))
            if hasattr(function, "registry") and hasattr(function, "dispatch"):
                return partial(self.dispatch, function)
            if function.__code__.co_qualname == "contextmanager.<locals>.helper":
                self.callee(function.__wrapped__)
                return function
            if function.__module__ == "logging" and function.__name__ in _LOG_LEVELS:
                return lambda *_, **__: None
            if function.__name__ == "_replace" and function.__module__ == "collections":
                return lambda own, **changes: type(own)(**{**dict(zip(own._fields, own, strict=True)), **changes})
        elif cls is CachedFunction:
            return partial(self._cached, function.__wrapped__)
        elif not callable(function):
            fail(TypeError(f"'{cls.__name__}' object is not callable"))
        elif type(cls.__call__) is FunctionType and self.is_users(cls.__call__):
            return partial(self.callee(cls.__call__), function)
        raise Unmodelled(f"calls {getattr(function, '__qualname__', cls.__name__)}, which is not modelled")

    def _built_in_method(self, owner: Object, function: Object) -> Callable[..., Object]:
        name = function.__name__
        if (model := self.method(owner, name)) is not None:
            return model
        if name == "__init__" and not isinstance(owner, list | dict | set):
            return lambda *args: self.writes.change(owner, partial(function, *args))
        if name == "__setattr__":
            return partial(self.set_attribute, owner, setter=lambda _, key, value: function(key, value))
        if type(owner) in anatomy.SCALARS:
            return partial(self._pure, function)
        raise Unmodelled(f"calls {type(owner).__name__}.{name}, which is not modelled")

    def _pure(self, function: Object, *args: Object, **kwargs: Object) -> Object:
        return native(function, *map(self.plain, args), **{name: self.plain(each) for name, each in kwargs.items()})

    def _cached(self, function: Object, *args: Object, **kwargs: Object) -> Object:
        """A cache changes only which of several equal objects is returned, so its result counts as a copy."""
        for each in (*args, *kwargs.values()):
            self.key(each)
        result = self.callee(function)(*args, **kwargs)
        if not (anatomy.is_atom(result) or isinstance(result, Token) or self.world.is_constant(result)):
            if not (self.universe.is_type(result) and type(result).__eq__ is not object.__eq__):
                raise Unmodelled("caches something other than a type or a truth value")
            self.world.keep(result, Origin.TYPE)
        return result

    def search(self, function: Object, items: Object, *rest: Object) -> Object:
        if not any(function is getattr(builtins, name) for name in SEARCHES):
            items = self.delegate(items)
        return self.callee(function)(items, *rest)

    # The built-in functions.

    def _isinstance(self, value: Object, classes: Object) -> bool:
        value = force(value)
        classes = classes if isinstance(classes, type) else self.plain(classes)
        return issubclass(value.cls, classes) if isinstance(value, Proxy) else isinstance(value, classes)

    def _type(self, value: Object) -> type:
        return class_of(force(value))

    def _bool(self, value: Object = False) -> bool:
        return bool(self.force(value))

    def _callable(self, value: Object) -> bool:
        value = force(value)
        return not isinstance(value, Proxy) and callable(value)

    def _len(self, value: Object) -> Object:
        value = force(value)
        if type(value) is Row:
            return value.length()
        if type(value) is Text:
            return Integer(self.world, 0, math.inf)
        if type(value) is Integer:
            fail(TypeError("object of type 'int' has no len()"))
        return native(len, value.contents(ordered=False) if type(value) is Table else value)

    def _getattr(self, owner: Object, name: Object, default: Object = ABSENT) -> Object:
        try:
            return self.attribute(owner, self.plain(name))
        except AttributeError:
            if default is ABSENT:
                raise
            self.world.require_faithful()
            return default

    def _hasattr(self, owner: Object, name: Object) -> bool:
        missing = object()
        return self._getattr(owner, name, missing) is not missing

    def _setattr(self, owner: Object, name: Object, value: Object) -> None:
        self.set_attribute(owner, self.plain(name), value)

    def _int(self, *args: Object) -> Object:
        return force(args[0]) if len(args) == 1 and type(force(args[0])) is Integer else self._pure(int, *args)

    def _abs(self, value: Object) -> Object:
        if type(force(value)) is not Integer:
            return self._pure(abs, value)
        return self.unary("USub", value) if self.compare("Lt", value, 0) else value

    def _extreme(self, relation: str, *args: Object, key: Object = None, default: Object = ABSENT) -> Object:
        items = self.collect(args[0]) if len(args) == 1 else args
        if not items and default is ABSENT:
            fail(ValueError("the sequence is empty"))
        best = best_key = default
        for index, item in enumerate(items):
            measure = item if key is None else self.callee(key)(item)
            if not index or self.compare(relation, measure, best_key):
                best, best_key = item, measure
        return best

    def _min(self, *args: Object, **options: Object) -> Object:
        return self._extreme("Lt", *args, **options)

    def _max(self, *args: Object, **options: Object) -> Object:
        return self._extreme("Gt", *args, **options)

    def _sum(self, items: Object, start: Object = 0) -> Object:
        return self._reduce(operator.add, items, start)

    def _reduce(self, function: Object, items: Object, *start: Object) -> Object:
        return functools.reduce(lambda total, item: self.callee(function)(total, item), self.delegate(items), *start)

    def _any(self, items: Object) -> bool:
        return any(map(self.force, self.each(items)))

    def _all(self, items: Object) -> bool:
        return all(map(self.force, self.each(items)))

    def _iter(self, items: Object) -> Iterator[Object]:
        return self.each(items)

    def _next(self, iterator: Object, *default: Object) -> Object:
        iterator = force(iterator)
        if not hasattr(class_of(iterator), "__next__"):
            fail(TypeError(f"'{class_of(iterator).__name__}' object is not an iterator"))
        return native(next, self.each(iterator), *default)

    def _list(self, items: Object = ()) -> Object:
        return self.spliced(True, (True,), items) if type(force(items)) is Row else self.collect(items)

    def _tuple(self, items: Object = ()) -> Object:
        return self.spliced(False, (True,), items) if type(force(items)) is Row else tuple(self.collect(items))

    def _set(self, items: Object = ()) -> Object:
        return self.members(items)

    def _frozenset(self, items: Object = ()) -> Object:
        return frozenset(self.members(items))

    def _dict(self, source: Object = (), /, **named: Object) -> Object:
        source = force(source)
        if type(source) is Row and (table := self._as_table(source)) is not None:
            return self.dict_display((table,), *map(tuple, self.loop(source.back, PAIR)), *named.items())
        if hasattr(class_of(source), "keys"):
            return self.dict_display((source,), *named.items())
        return self.dict_display(*[tuple(self.unpack(each, PAIR)) for each in self._pairs(source)], *named.items())

    def _pairs(self, source: Object) -> list[Object]:
        pairs = [self.collect(each) for each in self.collect(source)]
        if any(len(pair) != 2 for pair in pairs):
            fail(ValueError("dictionary update sequence element does not have length 2"))
        return pairs

    def _as_table(self, row: Row) -> Table | None:
        """A list of pairs whose last binding of each name is the one in force, as a dict."""
        chain = row.middle
        if type(chain) is not Chain or chain.previous is not None or row.front or not chain.style.grows_at_end:
            return None
        recipes: list[Object] = [link.recipe for link in chain.style.follows if type(link) is Link]
        pair = anatomy.Form(tuple, (0, 1))
        if not all(recipe[1][:3] == ("pair", pair, 0) for recipe in recipes):
            return None
        return Table(self.world, dict, chain.view, chain.style)

    def _zip(self, *sources: Object, strict: Object = False) -> Iterator[Object]:
        return _rows(zip(*map(self.each, sources), strict=self.plain(strict)))

    def _enumerate(self, items: Object, start: Object = 0) -> Iterator[Object]:
        return zip(self.counted(itertools.count(self.plain(start))), self.each(items), strict=False)

    def _reversed(self, items: Object) -> Iterator[Object]:
        items = force(items)
        if type(items) is Row:
            return items.items(from_end=True)
        if isinstance(items, Proxy) or type(getattr(type(items), "__reversed__", None)) is FunctionType:
            raise Unmodelled(f"reverses an unknown {class_of(items).__name__}")
        return self.counted(native(reversed, items))

    def _map(self, function: Object, *sources: Object) -> Iterator[Object]:
        return map(lambda *args: self.callee(function)(*args), *map(self.each, sources))

    def _filter(self, function: Object, items: Object) -> Iterator[Object]:
        return filter(
            lambda item: self.force(item if function is None else self.callee(function)(item)), self.each(items)
        )

    def _print(self, *values: Object, **_: Object) -> None:
        for value in values:
            self.text(str, value)

    def _replace(self, value: Object, /, **changes: Object) -> Object:
        value = force(value)
        if isinstance(value, Proxy):
            fail(TypeError("replace() should be called on dataclass instances"))
        self.callee(type(value))
        return native(dataclasses.replace, value, **changes)

    def _copy(self, value: Object) -> Object:
        value = force(value)
        if type(value) in (Table, Row):
            return value.copy(value.cls)
        if isinstance(value, Proxy) or anatomy.is_atom(value) or type(value) in (tuple, frozenset, FunctionType):
            return value
        if any(hasattr(value, name) for name in ("__copy__", "__setstate__")):
            raise Unmodelled("copies an object that copies itself")
        return anatomy.assemble(*anatomy.parts(value))

    def _deep_copy(self, value: Object) -> Object:
        """Of a checker's dict of types. Which object a type is will be left open, so the same ones will do."""
        value = force(value)
        is_context = type(value) is Table or (type(value) is dict and not self.world.is_constant(value))
        if self.world.side is Side.EVALUATOR or not is_context or class_of(value) is not dict:
            raise Unmodelled("makes a deep copy of something other than a context")
        for _, type_ in value.bindings if type(value) is Table else value.items():
            if type_ is not ABSENT:
                self.universe.term(type_)
        self.universe.note_copies()
        return value.copy()

    def _assert_never(self, value: Object) -> None:
        self.text(repr, value)
        fail(AssertionError("Expected code to be unreachable"))

    def _sometimes(self, condition: Object, label: Object) -> None:
        self._bool(condition)

    def _assume(self, condition: Object) -> None:
        if not self.force(condition):
            raise Pruned


def _rows(zipped: Iterator[Object]) -> Iterator[Object]:
    """The same rows. The error of a strict `zip` is the program's own, whichever model draws on it."""
    while (row := native(next, zipped, None)) is not None:
        yield row
