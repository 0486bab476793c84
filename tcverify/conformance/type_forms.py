"""Types as text that a saved suite can compare, with neither the reference's classes nor its `same_type`.

A type's form is its s-expression by the names of its classes, with the variables of `up_to_renaming` numbered. Equal
forms are the same type. Unequal ones are different types, unless the reference has a notion of equality of its own.
The suite then knows only which of its own types are the same, and of any other it cannot tell.
"""

from __future__ import annotations

import enum
import json
import operator
import re
import types
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tcverify.cpython import is_written_in_python
from tcverify.model.reading import Form, Unreadable, parse
from tcverify.model.renaming import fields_of
from tcverify.model.source import is_user_file
from tcverify.model.syntax import Syntax
from tcverify.model.type_texts import TypeText, write_value
from tcverify.report.result import Json

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
#: The most parts of one type that are written, as it may be cyclic; and the most types compared with each other.
_MOST_PARTS, _MOST_COMPARED = 2_000, 250


class Spelling(NamedTuple):
    #: As it is shown to people.
    text: str
    #: None for what a command gave.
    form: str | None
    #: The ways in which a command may give it.
    loose: tuple[str, ...]
    #: Whether one of its classes has an `__eq__` that someone wrote.
    has_own_equality: bool = False


def scheme_for(same_type: object) -> Json:
    """What a `Speller` needs to know. It adds the fields of the classes that it meets."""
    variable, links, binders = getattr(same_type, "renaming", ((), (), {}))
    classes = typing.get_args(variable) or (variable if isinstance(variable, tuple) else (variable,))
    classes = (*classes, *(below for cls in classes for below in cls.__subclasses__()))
    return {
        "variables": sorted({_name_of(cls) for cls in classes}),
        "links": list(links),
        "binders": {_name_of(cls): fields_of(cls).index(name) for cls, name in binders.items()},
        "fields": {},
    }


def _name_of(cls: type) -> str:
    return cls.__name__.strip("_").lower()


class Speller:
    """It calls the user's code, so it runs in a worker."""

    def __init__(self, scheme: Json, syntax: Syntax | None = None) -> None:
        self._scheme, self._syntax = scheme, syntax
        self._parts_left, self._has_own_equality = 0, False

    def spell(self, type_: object) -> Spelling:
        if isinstance(type_, TypeText):
            return Spelling(type_.strip(), None, tuple(dict.fromkeys([_squeezed(type_), *self._read(type_)])))
        self._parts_left, self._has_own_equality = _MOST_PARTS, False
        form = self._form(type_)
        text = sexpr = printed = _Numbering(self._scheme, loosely=True).write(form)
        loose = [text]
        with suppress(Exception):
            text = sexpr = printed = _ADDRESS.sub("", write_value(type_, self._syntax))
        with suppress(Exception):
            printed = _ADDRESS.sub("", str(type_))
            text = printed if _prints_itself(type_) and printed.strip() else sexpr
        loose += [_squeezed(printed), *self._read(sexpr)]
        exact = _Numbering(self._scheme, loosely=False).write(form)
        return Spelling(text, exact, tuple(dict.fromkeys(loose)), self._has_own_equality)

    def _read(self, text: str) -> list[str]:
        try:
            return [_Numbering(self._scheme, loosely=True).write(parse(text))]
        except Unreadable:
            return []

    def _form(self, value: Any) -> Form:
        cls = type(value)
        self._parts_left -= 1
        if self._parts_left < 0:
            return "…"
        if cls is str:
            return json.dumps(value)
        if cls is tuple or cls is list:
            return "[", [*map(self._form, value)]
        if isinstance(value, set | frozenset | dict):
            return "[", sorted(map(self._form, value.items() if isinstance(value, dict) else value), key=repr)
        if isinstance(value, enum.Enum | type) or not is_written_in_python(cls):
            return _ADDRESS.sub("", write_value(value))
        name, names = _name_of(cls), fields_of(cls)
        expected = self._scheme["fields"].setdefault(name, list(names))
        parts = [getattr(value, each, None) for each in (expected if set(expected) <= set(names) else names)]
        if name in self._scheme["variables"] and (links := self._links_of(value, expected, parts)) is not None:
            return self._form(links[0]) if links else ("(", [name, f"#{id(value)}"])
        equality = getattr(cls.__eq__, "__code__", None)
        self._has_own_equality |= equality is not None and bool(names) and is_user_file(equality.co_filename)
        return ("(", [name, *map(self._form, parts)]) if parts else name

    def _links_of(self, variable: object, fields: list[str], parts: list[object]) -> list[object] | None:
        """What a unifier's variable stands for, if anything. None for a variable that is only a name."""
        links = [getattr(variable, name) for name in self._scheme["links"] if hasattr(variable, name)]
        if not links and len(fields) == len(parts):  # a student has renamed the field
            links = [part for name, part in zip(fields, parts, strict=True) if name in self._scheme["links"]]
        return [link for link in links if link is not None] if links else None


class _Numbering:
    """Writes one form. `loosely`, it drops what a command need not get right: case, quotes and kinds of bracket."""

    def __init__(self, scheme: Json, loosely: bool) -> None:
        self._variables, self._binders, self._loosely = scheme["variables"], scheme["binders"], loosely
        self._free: list[Form] = []

    def write(self, form: Form, bound: tuple[Form, ...] = ()) -> str:
        if isinstance(form, str):
            return form.strip('"').lower() if self._loosely else form
        bracket, items = form
        head = items[0].lower() if bracket == "(" and items and isinstance(items[0], str) else None
        if head in self._variables:
            name = self._variable_in(form)
            self._free += [] if name in bound or name in self._free else [name]
            return f"({head} ^{bound.index(name)})" if name in bound else f"({head} {self._free.index(name)})"
        if head in self._binders and (position := 1 + self._binders[head]) < len(items):
            held = items[position]
            names = held[1] if not isinstance(held, str) and held[0] == "[" else [held]
            bound = (*map(self._variable_in, names), *bound)
            items = [*items[:position], str(len(names)), *items[position + 1 :]]
        inner = " ".join([self.write(item, bound) for item in items])
        if self._loosely:
            return inner if len(items) == 1 and bracket == "(" else f"({inner})"
        return f"({inner})" if bracket == "(" else f"[{inner}]"

    def _variable_in(self, form: Form) -> Form:
        """What a binder would call it."""
        return form[1][1] if not isinstance(form, str) and len(form[1]) == 2 else form


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _prints_itself(value: object) -> bool:
    methods = (getattr(type(value), name) for name in ("__str__", "__repr__"))
    codes = [
        getattr(method, "__wrapped__", method).__code__ for method in methods if type(method) is types.FunctionType
    ]
    return isinstance(value, str) or any(is_user_file(code.co_filename) for code in codes)


def tabulate(
    scheme: Json, typed: Sequence[tuple[Spelling, object] | None], same_type: Callable[[Any, Any], object]
) -> Json:
    """The types of a suite's cases, as it saves them. `typed` has None for a case whose type is not compared."""
    numbers: dict[Spelling, int] = {}
    table: list[Json] = []
    compared: list[tuple[int, object]] = []
    is_plain = same_type is operator.eq
    is_own = any(each and each[0].has_own_equality for each in typed) if is_plain else not scheme["variables"]
    for spelling, type_ in filter(None, typed):
        if spelling not in numbers:
            number = numbers[spelling] = len(table)
            is_exact = not is_own or (is_plain and not spelling.has_own_equality)
            same_as = None
            if is_own and len(compared) < _MOST_COMPARED:
                same_as = next((n for n, other in compared if _are_same(same_type, type_, other)), number)
                compared += [(number, type_)] if same_as == number else []
            table.append({"form": spelling.form, "loose": spelling.loose, "exact": is_exact, "same_as": same_as})
    return scheme | {"table": table, "of_cases": [each and numbers[each[0]] for each in typed]}


def _are_same(same_type: Callable[[Any, Any], object], one: object, other: object) -> bool:
    """In doubt they are, so that no student is failed for it."""
    try:
        return bool(same_type(one, other))
    except Exception:
        return True


def agrees(types: Json, case: int, given: Spelling) -> bool | None:
    """Whether a student's type is that of the case with this number. None if only the reference could say."""

    def is_spelt(known: Json) -> bool:
        if given.form is not None and known["form"] is not None:
            return bool(given.form == known["form"])
        return not set(given.loose).isdisjoint(known["loose"])

    if (number := types["of_cases"][case]) is None or (given.form is None and not given.text):
        return True
    expected = types["table"][number]
    if is_spelt(expected) or expected["exact"]:
        return is_spelt(expected)
    classes = [known["same_as"] for known in types["table"] if known["same_as"] is not None and is_spelt(known)]
    return expected["same_as"] in classes if classes and expected["same_as"] is not None else None
