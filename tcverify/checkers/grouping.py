"""Grouping shrunk holes by the features of the grammar that they still need."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tcverify.checkers.oracle import Hole
    from tcverify.checkers.statements import Program

#: How many findings that seem to have one cause are reported, as the likeness may be a coincidence.
_MOST_ALIKE = 2


class Cause(NamedTuple):
    """The features of a program, and those of its last statement, which is the first to show a hole."""

    features: frozenset[str]
    last: frozenset[str]
    is_crash: bool = False

    @classmethod
    def of(cls, program: Program, is_crash: bool = False) -> Cause:
        return cls(program.features, program.statements[-1].features, is_crash)

    @property
    def id(self) -> str:
        return hashlib.sha256(repr((sorted(self.features), sorted(self.last), self.is_crash)).encode()).hexdigest()[:8]

    def explains(self, other: Cause) -> bool:
        return self.is_within(other) and (self.is_crash or self.last <= other.last)

    def is_within(self, other: Cause) -> bool:
        """Its features may be at fault there too. A cause with no feature is within only its like."""
        has_features = self.features <= other.features and bool(self.features or not other.features)
        return has_features and self.is_crash == other.is_crash


def representatives(holes: Iterable[Hole], known: Sequence[Hole]) -> list[Hole]:
    """Those that add something to the known holes, and to the ones with fewer features."""
    kept = list(known)
    for hole in sorted(holes, key=lambda each: (len(each.cause.features), len(each.cause.last), each.program.size)):
        is_explained = any(each.explains(hole.cause) for each in explanations(kept))
        if not is_explained and sum(_are_variants(hole, each, kept) for each in kept) < _MOST_ALIKE:
            kept.append(hole)
    return kept[len(known) :]


def explanations(holes: Sequence[Hole]) -> list[Cause]:
    """Their causes. One whose features have shown in several holes explains a program whatever its last statement."""
    causes = [hole.cause for hole in holes]
    return [
        cause._replace(last=frozenset()) if sum(map(cause.is_within, causes)) >= _MOST_ALIKE else cause
        for cause in causes
    ]


def _are_variants(one: Hole, other: Hole, holes: Sequence[Hole]) -> bool:
    """They differ in one feature. They share several; or one, and a message that no hole without it has."""
    shared = one.cause.features & other.cause.features
    if one.is_crash != other.is_crash or max(len(each.cause.features - shared) for each in (one, other)) > 1:
        return False
    if len(shared) == 1 and one.message == other.message:
        return all(shared <= each.cause.features for each in holes if each.message == one.message)
    return len(shared) > 1
