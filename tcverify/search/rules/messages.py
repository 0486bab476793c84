"""Turning things into text, as error messages do.

A message would force every type that it mentions to its full depth. So a token prints as an unknown string, and leaves
an obligation: that printing any such thing raises nothing. That is shown once for each constructor, by induction.
"""

from __future__ import annotations

import dataclasses
import operator
import re
import string
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import TypeAlias

from tcverify.search.rules import anatomy
from tcverify.search.rules.addresses import Some
from tcverify.search.rules.chains import Row
from tcverify.search.rules.destructuring import Destructuring
from tcverify.search.rules.holes import Part
from tcverify.search.rules.intervals import Integer, Text
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.scopes import Table
from tcverify.search.rules.terms import Variable, resolved
from tcverify.search.rules.world import Object, Side, Token, Unmodelled, class_of, force

#: Whose code prints, whether by `str` or `repr`, and what: a domain of types, a sort, or the tag of an address.
Obligation: TypeAlias = tuple[Side, Callable[[object], str], Hashable]

_PERCENT = re.compile(r"%[srd]")
_HUGE = 10**100


class Printing(Destructuring):
    obligations: dict[Obligation, None]
    #: Whether any class of the user's defines `__format__`.
    has_own_format = False

    def text(self, how: Callable[[object], str], value: Object) -> Object:
        """What `how`, which is `str` or `repr`, gives."""
        world = self.world
        if type(value) is Variable and value.value is value:
            term = resolved(value)
            if type(term) is Variable:
                return self._later(how, term.domain)
        elif type(value) is Some and value.fact is None:
            return self._later(how, value.address[0])
        elif isinstance(value, Part) and value.rule is None and value.value is value:
            return self.text(how, value.alias) if value.alias is not None else self._later(how, value.sort)
        value = force(value)
        cls = type(value)
        if cls in anatomy.SCALARS:
            return how(value)
        if cls is Integer and max(-value.low, value.high) > _HUGE and not world.maybe():
            fail(ValueError("Exceeds the limit for integer string conversion"))
        if cls is Table:
            return self._of_parts(value.contents(ordered=False).values())
        if cls is Row:
            for item in value.items(from_end=value.opens_at(True)):
                self.text(repr, item)
        if isinstance(value, Token):
            return value if cls is Text and how is str else Text(world)
        return self._of_object(how, value)

    def _of_object(self, how: Callable[[object], str], value: Object) -> Object:
        cls = type(value)
        method = cls.__str__ if how is str and cls.__str__ is not object.__str__ else cls.__repr__
        if anatomy.is_generated(method):
            owner = next(base for base in cls.__mro__ if "__repr__" in vars(base))
            return self._of_parts([getattr(value, each.name) for each in dataclasses.fields(owner) if each.repr])
        if type(method) is FunctionType and self.is_users(method):
            result = force(self.callee(method)(value))
            if not issubclass(class_of(result), str):
                fail(TypeError(f"{method.__name__} returned non-string"))
            return result
        if anatomy.is_atom(value):  # for an enum with a mixin, `format` differs between releases of Python
            return how(value) if how is repr or format(value) == str(value) else Text(self.world)
        if isinstance(value, BaseException):
            is_bare = how is str and len(value.args) == 1 and method is BaseException.__str__
            return self.text(str, value.args[0]) if is_bare else self._of_parts(value.args)
        if isinstance(value, dict):
            return self._of_parts([*value, *value.values()])
        if isinstance(value, tuple | list | set | frozenset | type({}.keys()) | type({}.values())):
            return self._of_parts(value)
        if method is object.__repr__ or cls is FunctionType:
            return Text(self.world)
        raise Unmodelled(f"prints a {cls.__name__}")

    def is_users(self, function: FunctionType) -> bool:
        raise NotImplementedError

    def _of_parts(self, parts: Object) -> Text:
        self.world.tick()
        for part in parts:
            self.text(repr, part)
        return Text(self.world)

    def _later(self, how: Callable[[object], str], what: Hashable) -> Text:
        self.obligations[self.world.side, how, what] = None
        return Text(self.world)

    def formatted(self, value: Object, conversion: int, specification: Object) -> Object:
        if conversion != -1:
            value = self.text(str if conversion == ord("s") else repr, value)
            value = Text(self.world) if conversion == ord("a") else value
        if type(specification) is str and not specification and not self.has_own_format:
            return self.text(str, value)
        value, specification = force(value), self.plain(specification)
        if type(value) is Text:
            native(format, "", specification)
            return value
        if not specification and class_of(value).__format__ is object.__format__:
            return self.text(str, value)
        return self.natively(format, "__format__", value, specification)

    def joined(self, *pieces: Object) -> Object:
        return Text(self.world) if any(type(piece) is Text for piece in pieces) else "".join(pieces)

    def join(self, separator: Object, items: Object) -> Object:
        pieces = list(map(force, self.collect(items)))
        if not all(issubclass(class_of(piece), str) for piece in pieces):
            fail(TypeError("sequence item: expected str instance"))
        return Text(self.world) if Text in map(type, (separator, *pieces)) else separator.join(pieces)

    def interpolated(self, template: Object, operands: Object) -> Object:
        template = self.plain(template)
        is_one = type(operands) is Variable and not self.universe.has_tuples
        operands = operands if is_one else force(operands)
        items = operands if isinstance(operands, tuple) else (operands,)
        marks = _PERCENT.findall(template)
        if len(marks) != template.count("%") or len(marks) != len(items) or type(operands) is Row:
            return template % self.plain(operands)
        pieces = []
        for mark, item in zip(marks, items, strict=True):
            if mark == "%d" and type(force(item)) is not Integer:
                pieces.append(native(operator.mod, mark, (self.plain(item),)))
            else:
                pieces.append(self.text(repr if mark == "%r" else str, item))
        return Text(self.world) if Text in map(type, pieces) else _PERCENT.sub("%s", template) % tuple(pieces)

    def filled(self, template: Object, /, *args: Object, **kwargs: Object) -> Object:
        """`str.format`."""
        pieces, automatic = [], 0
        for literal, name, specification, conversion in string.Formatter().parse(self.plain(template)):
            pieces.append(literal)
            if name is None:
                continue
            if "{" in (specification or "") or not (
                name.isidentifier() or name == "" or (name.isdigit() and not automatic)
            ):
                raise Unmodelled("uses a nested field in str.format")
            value = kwargs[name] if name.isidentifier() else args[int(name or automatic)]
            automatic += 0 if name else 1
            pieces.append(self.formatted(value, ord(conversion) if conversion else -1, specification))
        return self.joined(*pieces)
