"""Types as unification left them, whether it links its variables or builds a substitution."""

from __future__ import annotations

import copy
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress

from tcverify.explain.describer import Describer
from tcverify.explain.inspecting import attributes, is_variable, link_of

SUBSTITUTION = re.compile(r"subst?s?$|substitution|unifier|solution|solved|theta|θ", re.I)
SOLVER = re.compile(r"unif|solve|mgu", re.I)
_MOST_PARTS = 400


class Unifier:
    """All that is known of the variables. They are fresh, so the substitutions of different calls can be pooled."""

    def __init__(self, describer: Describer) -> None:
        self._describer = describer
        self._solutions: dict[object, object] = {}
        self._parts_left = 0

    def learn(self, substitution: object) -> None:
        self._solutions |= {key: value for key, value in _pairs(substitution) if isinstance(key, Hashable)}

    def solves(self, table: object, types: object) -> bool:
        """Whether a mapping or a list of pairs says what variables stand for, judging by those in `types`."""
        self._parts_left = _MOST_PARTS
        names = [key for variable in self._variables(types) for key in _keys(variable)]
        return any(is_variable(key) or key in names for key, _ in _pairs(table))

    def apply(self, value: object) -> object:
        """A copy with each solved variable replaced, or the value itself if it has none."""
        self._parts_left = _MOST_PARTS  # types may share parts, and are cyclic if there is no occurs check
        with suppress(Exception):
            return self._applied(value, ())
        return value

    def _variables(self, value: object) -> Iterator[object]:
        if is_variable(value):
            yield value
        for part in self._parts(value).values():
            yield from self._variables(part)

    def _parts(self, value: object) -> Mapping[object, object]:
        self._parts_left -= 1
        if self._parts_left < 0 or callable(value) or self._describer.is_term(value):
            return {}
        if isinstance(value, list | tuple):
            return dict(enumerate(value))
        return value if type(value) is dict else dict(attributes(value).items())

    def _applied(self, value: object, above: tuple[int, ...]) -> object:
        if id(value) in above:
            return value
        above = (*above, id(value))
        if (solution := solution_of(value, self._solutions)) is not value:
            return self._applied(solution, above)
        old = self._parts(value)
        new = {key: self._applied(part, above) for key, part in old.items()}
        if all(new[key] is part for key, part in old.items()):
            return value
        if isinstance(value, list | tuple):
            return getattr(value, "_make", type(value))(new.values())
        if isinstance(value, dict):
            return new
        if (twin := copy.copy(value)) is not value:
            for name, part in new.items():
                object.__setattr__(twin, str(name), part)
        return twin


def solution_of(value: object, substitution: Mapping[object, object]) -> object:
    """What a variable has been bound to, or else the value itself."""
    solutions = [link_of(value), *(substitution.get(key) for key in _keys(value))]
    return next((each for each in solutions if each is not None), value)


def _pairs(table: object) -> list[tuple[object, object]]:
    if isinstance(table, list | tuple):
        return [(pair[0], pair[1]) for pair in table if type(pair) is tuple and len(pair) == 2]
    tables = [part for part in (table, *attributes(table).values()) if isinstance(part, Mapping)]
    return list(tables[0].items()) if tables else []


def _keys(value: object) -> list[object]:
    """What a substitution may know a variable by: itself, its name or its number."""
    if not is_variable(value):
        return []
    if isinstance(value, tuple):
        return [value, value[-1]]
    names = [part for name, part in attributes(value).items() if type(part) in (str, int) and name != "level"]
    return [*([value] if isinstance(value, Hashable) else []), *names[:1]]
