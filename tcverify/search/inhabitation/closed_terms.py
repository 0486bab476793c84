"""The cheapest closed terms that have been seen at each type, to be arguments."""

from __future__ import annotations

from bisect import insort
from collections.abc import Hashable
from operator import itemgetter
from random import Random
from typing import TypeVar

from tcverify.model.syntax import Tree
from tcverify.search.synthesis.roles import Roles
from tcverify.search.synthesis.type_terms import Meta, Term, kind_of, kind_of_type, match

T = TypeVar("T")

_MOST_TYPES, _EXAMPLES = 5_000, 4


class Stock:
    def __init__(self, roles: Roles, random: Random) -> None:
        self._kinds, self._random = roles.kinds, random.random
        #: Each list has costs with its items, and the cheapest first.
        self._examples: dict[Term, list[tuple[float, Tree]]] = {}
        self._by_kind: dict[Hashable, list[tuple[float, Term]]] = {}
        self._types: list[tuple[float, Term]] = []

    def __bool__(self) -> bool:
        return bool(self._types)

    def add(self, term: Tree, type_: Term, cost: float) -> None:
        if type_ not in self._examples:
            if len(self._examples) >= _MOST_TYPES:
                return
            for types in (self._types, self._by_kind.setdefault(kind_of_type(type_), [])):
                insort(types, (cost, type_), key=itemgetter(0))
        examples = self._examples.setdefault(type_, [])
        if (len(examples) < _EXAMPLES or cost < examples[-1][0]) and (cost, term) not in examples:
            insort(examples, (cost, term), key=itemgetter(0))
            examples[:] = [each for each in examples[:_EXAMPLES] if each[0] < examples[0][0] + 3]

    def is_a_type(self, term: Term) -> bool:
        """Whether a part of a type is one too, and not a name or a list."""
        if type(term) is not tuple:
            return type(term) is Meta or term in self._kinds
        return kind_of(term) in self._kinds or term[0] not in (tuple, frozenset, dict)

    def light_type(self) -> Term:
        return self._cheap(self._types, 3) if self._types else None

    def term(self, wanted: Term) -> Tree | None:
        """Of this type, of an instance of it or of one more general. Failing that, or given None, of a light type."""
        type_ = None if wanted is None or type(wanted) is Meta else self._inhabited(wanted)
        type_ = type_ or self.light_type()
        return None if type_ is None else self._cheap(self._examples[type_])

    def _inhabited(self, wanted: Term) -> Term:
        if wanted in self._examples and self._random() < 0.8:
            return wanted
        alike = self._by_kind.get(kind_of(wanted))
        some = (self._cheap(alike) for _ in range(20)) if alike else ()
        return next((each for each in some if match(wanted, each, {}) or match(each, wanted, {})), None)

    def _cheap(self, priced: list[tuple[float, T]], power: int = 1) -> T:
        """The chance of the nth falls as 1/n or faster."""
        return priced[int((len(priced) + 1) ** (self._random() ** power)) - 1][1]
