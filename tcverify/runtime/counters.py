"""Supplies of fresh names that can be rewound. An `itertools.count` cannot, so each is replaced wherever it is held."""

from __future__ import annotations

import ast
import itertools
from functools import partial
from types import GeneratorType, MethodWrapperType
from typing import Any

from tcverify.cpython import regenerate, source_of_generator
from tcverify.runtime.survey import Reached, attributes_of, read_cell

_SUPPLIES = frozenset({itertools.count, GeneratorType, MethodWrapperType, partial, map, zip, filter})


class Count:
    """What is left of an `itertools.count`."""

    __slots__ = ("_first", "_next", "_step")

    def __init__(self, start: float, step: float = 1) -> None:
        self._first = self._next = start
        self._step = step

    def __iter__(self) -> Count:
        return self

    def __next__(self) -> float:
        number = self._next
        self._next = number + self._step
        return number

    def rewind(self) -> None:
        self._next = self._first


def replace_counts(reached: Reached) -> list[Count]:
    """Put a `Count` in place of each count in the user's variables, and in place of those that they draw on."""
    made: dict[int, tuple[object, object]] = {}

    def replaced(value: object) -> object:
        if type(value) not in _SUPPLIES:
            return value
        if id(value) not in made:
            made[id(value)] = value, rebuilt(value)
        return made[id(value)][1]

    def rebuilt(value: object) -> object:
        if type(value) is itertools.count:
            try:
                return Count(*ast.literal_eval(f"[{repr(value)[len('count(') : -1]}]"))
            except ValueError:  # it counts in fractions, say
                return value
        if type(value) is GeneratorType:
            source = source_of_generator(value)
            return value if replaced(source) is source else regenerate(value, replaced(source))
        if type(value) is MethodWrapperType and replaced(value.__self__) is not value.__self__:
            return getattr(replaced(value.__self__), value.__name__)
        if type(value) is partial and any(replaced(each) is not each for each in value.args):
            return partial(value.func, *map(replaced, value.args), **value.keywords)
        if type(value) in (map, zip, filter):
            arguments = value.__reduce__()[1]
            if any(replaced(each) is not each for each in arguments):
                return type(value)(*map(replaced, arguments))
        return value

    scopes: list[Any] = [*{id(each.__globals__): each.__globals__ for each in reached.functions}.values()]
    scopes += filter(None, map(attributes_of, reached.objects))
    for holder in (*scopes, *reached.containers):
        kind = type(holder)
        if kind not in (dict, list) or _SUPPLIES.isdisjoint(map(type, holder.values() if kind is dict else holder)):
            continue
        for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            if replaced(value) is not value:
                holder[key] = replaced(value)
    for owner in reached.namespaces:
        for name, value in list(vars(owner).items()):
            if replaced(value) is not value:
                setattr(owner, name, replaced(value))
    for function in reached.functions:
        function.__defaults__ = function.__defaults__ and tuple(map(replaced, function.__defaults__))
        for cell in function.__closure__ or ():
            if replaced(read_cell(cell)) is not read_cell(cell):
                cell.cell_contents = replaced(cell.cell_contents)
    return [new for _, new in made.values() if isinstance(new, Count)]
