"""Types that a command gives as text: comparing them with a Python checker's, and reading them as its objects."""

from __future__ import annotations

import enum
import json
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from types import FunctionType
from typing import Any

from tcverify.cpython import as_written, is_written_in_python, names_in, nested_code
from tcverify.model.printing import spell
from tcverify.model.reading import Form, Unreadable, head_of, parse
from tcverify.model.renaming import fields_of
from tcverify.model.source import is_user_file
from tcverify.model.syntax import Sort, Syntax, Tree, build

_ANYWHERE = Sort("value", open_to=(int, str), leaves={})
_UNREADABLE = object()


class TypeText(str):
    """What followed `ok`. If it is empty, the command has not said what the type is."""

    __slots__ = ()

    def __str__(self) -> str:
        return str.__str__(self) or "(not given)"

    __repr__ = __str__


def write_value(value: object, syntax: Syntax | None = None) -> str:
    """The s-expression of an object that has no tree, from its class and its attributes."""
    name, parts = _shape(value, syntax)
    inner = " ".join(write_value(part, syntax) for part in parts)
    return f"[{inner}]" if name is None else f"({name} {inner})" if parts else name


def _shape(value: Any, syntax: Syntax | None) -> tuple[str | None, list[object]]:
    """The word at the head of an s-expression, or None for a list; and what follows."""
    cls = type(value)
    if cls is tuple or cls is list:
        return None, list(value)
    if cls is frozenset or cls is set:
        return None, sorted(value, key=write_value)
    if cls is dict:
        return None, list(value.items())
    if isinstance(value, enum.Enum | type) or not is_written_in_python(cls):
        return spell(value, _ANYWHERE), []
    rule = next((rule for rule in syntax.constructors if rule.make is cls), None) if syntax else None
    is_named = rule and rule.field_names and all(hasattr(value, name) for name in rule.field_names)
    names = fields_of(cls)[: len(rule.fields) if rule else None]
    if rule and is_named:
        names = tuple(name for number, name in enumerate(rule.field_names) if number not in rule.implied)
    return rule.name if rule else _name_of(cls), [getattr(value, name, None) for name in names]


def _name_of(cls: type) -> str:
    return cls.__name__.strip("_").lower()


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _unquoted(token: str) -> str:
    with suppress(ValueError):
        return json.loads(token) if token.startswith('"') else token
    return token


def _is_users(cls: object) -> bool:
    if not isinstance(cls, type) or issubclass(cls, BaseException) or not is_written_in_python(cls):
        return False
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return file is None or is_user_file(file)


class Vocabulary:
    """The classes and constants among `values`, and those of the grammar: all that a type may be made of."""

    def __init__(self, values: Iterable[object], syntax: Syntax | None = None) -> None:
        self._syntax = syntax
        self._values = tuple(held for held in values if _is_users(held) or _is_users(type(held)))

    def agree(self, one: object, other: object, same_type: Callable[[Any, Any], object]) -> bool:
        """Whether two types are the same, where one or both are text. The second is the reference's."""
        if isinstance(one, TypeText) and isinstance(other, TypeText):
            if not one or not other or _squeezed(one) == _squeezed(other):
                return True
        else:
            text, value = (one, other) if isinstance(one, TypeText) else (other, one)
            assert isinstance(text, TypeText)
            if not text or _squeezed(text) == _squeezed(str(value)) or self._spells(text, value):
                return True
        readings = [[*self._readings(each)] if isinstance(each, TypeText) else [each] for each in (one, other)]
        if same_type is not operator.eq and isinstance(one, TypeText) and isinstance(other, str):
            readings = [[*readings[0], str(one)], [*readings[1], str(other)]]
        return any(_holds(same_type, first, second) for first in readings[0] for second in readings[1])

    def read(self, text: str) -> object:
        return next(self._readings(text), _UNREADABLE)

    def _spells(self, text: str, value: object) -> bool:
        try:
            return self._matches(parse(text), value)
        except Unreadable:
            return False

    def _matches(self, form: Form, value: object) -> bool:
        if type(value) is str:
            return isinstance(form, str) and _unquoted(form) == value
        name, parts = _shape(value, self._syntax)
        items = [form] if isinstance(form, str) else form[1]
        if name is not None:
            if not items or not isinstance(items[0], str) or items[0].lower() != name.lower():
                return False
            items = items[1:]
        elif isinstance(form, str):
            return False
        return len(items) == len(parts) and all(map(self._matches, items, parts))

    def _readings(self, text: str) -> Iterator[object]:
        if _squeezed(text) in self._printed:
            yield self._printed[_squeezed(text)]
        try:
            form = parse(text)
        except Unreadable:
            return
        for sort in self._syntax.sorts if self._syntax else ():
            with suppress(Exception):  # it is not of this sort, or a constructor refuses it
                yield build(_tree(form, sort))
        with suppress(Exception):
            if not isinstance(form, str) or form.lower() in self._words:
                yield self._value(form)

    def _value(self, form: Form) -> object:
        if isinstance(form, str):
            return int(form) if re.fullmatch(r"-?\d+", form) else self._words.get(form.lower(), _unquoted(form))
        bracket, items = form
        if bracket == "(" and isinstance(items[0], str) and items[0].lower() in self._classes:
            return self._classes[items[0].lower()](*map(self._value, items[1:]))
        if bracket == "(" and isinstance(items[0], str) and self._classes and not self._syntax:
            raise Unreadable(f"there is no {items[0]}")
        return tuple(map(self._value, items))

    @cached_property
    def _classes(self) -> dict[str, Any]:
        return {_name_of(held): held for held in self._values if isinstance(held, type)}

    @cached_property
    def _words(self) -> dict[str, object]:
        """The types that have no parts."""
        words: dict[str, object] = {"none": None, "true": True, "false": False}
        for name, cls in self._classes.items():
            if issubclass(cls, enum.Enum):
                words |= {member.name.lower(): member for member in cls}
            elif not fields_of(cls):
                with suppress(Exception):
                    words[name] = next((held for held in self._values if type(held) is cls), None) or cls()
        return words

    @cached_property
    def _printed(self) -> dict[str, object]:
        constants = [*self._words.values(), *(held for held in self._values if not isinstance(held, type))]
        printed = {}
        for constant in constants:
            with suppress(Exception):
                printed[_squeezed(str(constant))] = constant
        return printed


def _tree(form: Form, sort: Sort) -> Tree:
    rule, parts = head_of(form, sort)
    return Tree(rule, tuple(map(_tree, parts, rule.fields)))


def _holds(same_type: Callable[[Any, Any], object], one: object, other: object) -> bool:
    with suppress(Exception):  # what was read is no type
        return bool(same_type(one, other))
    return False


class _GivenTypes:
    """`has_type` or `conforms`, beside a checker that is a command. It holds of a type that is not known."""

    def __init__(self, function: Callable[..., object], remark: Callable[[str], None]) -> None:
        self._function, self._remark = function, remark
        scope = getattr(function, "__globals__", {})
        self._vocabulary = Vocabulary(scope.values()) if _mentions_a_type(function, set()) else None

    def __call__(self, *arguments: object) -> object:
        given = [self._type(each) if isinstance(each, TypeText) else each for each in arguments]
        return any(each is _UNREADABLE for each in given) or self._function(*given)

    def _type(self, text: TypeText) -> object:
        type_ = _UNREADABLE if not text else self._vocabulary.read(text) if self._vocabulary else str(text)
        if type_ is _UNREADABLE:
            name = getattr(self._function, "__name__", "has_type")
            self._remark(f"{name} was not applied where the checker gave no type, or not as an s-expression")
        return type_


def given_types(function: Callable[..., object], remark: Callable[[str], None]) -> Callable[..., object]:
    """The function, given each type as the language's own object if it speaks of such, and otherwise as text."""
    return function if function is operator.eq or isinstance(function, _GivenTypes) else _GivenTypes(function, remark)


def _mentions_a_type(function: object, seen: set[object]) -> bool:
    """Whether its code, or what that calls, names a constant of the user's, an enum, or a class with no fields."""
    if not isinstance(function, FunctionType) or function in seen:
        return False
    seen.add(function)
    code, scope = as_written(function.__code__), function.__globals__
    named = [scope[name] for each in (code, *nested_code(code)) for name in names_in(each) if name in scope]
    return any(
        _is_users(type(held)) or (_is_users(held) and not fields_of(held)) or _mentions_a_type(held, seen)
        for held in named
    )
