"""Simple facts about how each arm was used in a run, to be counted over runs that fail and runs that pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.recording import Recording, Step
from tcverify.blame.silhouettes import Silhouette, fields_of, looks_like_a_type

_MOST_ARGUMENTS, _MOST_CALLS, _MOST_PARTS = 4, 4, 3
_EQUALS = "given equals"
#: The way of a helper that was given two different types.
UNEQUAL = _EQUALS, "False"
_CONTAINERS = "dict", "set"


class Fact(NamedTuple):
    """That an arm was used, and, with a `way`, how: say, with two types that differ."""

    arm: Arm
    way: tuple[Hashable, ...] = ()

    @property
    def is_general(self) -> bool:
        """Whether it is of a line or of a relation between types, and names no type."""
        return not self.way or self.way[0] in ("line", _EQUALS) or type(self.way[-1]) is bool


class FactFinder:
    def __init__(self) -> None:
        self._known: dict[Hashable, frozenset[Fact]] = {}

    def facts(self, recording: Recording, outermost: Iterable[Step]) -> set[Fact]:
        found: set[Fact] = set()
        for top in outermost:
            for step in top.walk():
                key = step.arm, slots_of(step, recording), frozenset(step.lines), step.raised
                if key not in self._known:
                    self._known[key] = frozenset(Fact(step.arm, way) for way in _ways(*key[1:]))
                found |= self._known[key]
        return found


def slots_of(step: Step, recording: Recording) -> tuple[tuple[str, Silhouette], ...]:
    """What went in, what each call gave, and what came out. Of a term, only its names and annotations count."""
    of, node_of = recording.silhouettes.of, recording.node_of
    given: list[object] = []
    for argument in step.arguments:
        if node_of(argument) is not None:
            fields = fields_of(argument) if step.arm.case or step.calls else ()
            given += [each for each in fields if node_of(each) is None and not _holds_terms(each, recording)]
        elif _is_data(argument):
            given.append(argument)
    slots = [(f"argument {n}", of(each)) for n, each in enumerate(given[:_MOST_ARGUMENTS])]
    results = [recording.type_from(call.result) for call in step.calls if call.result is not None]
    slots += [(f"call {n}", of(each)) for n, each in enumerate(results[:_MOST_CALLS]) if node_of(each) is None]
    if len(types := types_given(step, recording)) == 2:
        slots.append((_EQUALS, Silhouette(str(of(types[0]) == of(types[1])))))
    if node_of(step.result) is None:
        slots.append(("result", of(recording.type_from(step.result))))
    return tuple(slots)


def _holds_terms(value: object, recording: Recording) -> bool:
    return isinstance(value, tuple | list) and any(
        recording.node_of(each) or _holds_terms(each, recording) for each in value
    )


def types_given(step: Step, recording: Recording) -> list[object]:
    """The first two arguments that may be types; or, if there are none, tables of types."""
    given = [each for each in step.arguments if recording.node_of(each) is None and _is_data(each)]
    return ([each for each in given if not isinstance(each, dict | set | frozenset)] or given)[:2]


def _is_data(value: object) -> bool:
    """As against a checker, an environment of its own class, or None."""
    return value is not None and (
        type(value).__eq__ is not object.__eq__ or isinstance(value, type) or looks_like_a_type(value)
    )


def _ways(
    slots: tuple[tuple[str, Silhouette], ...], lines: frozenset[int], raised: bool
) -> Iterator[tuple[Hashable, ...]]:
    yield ()
    yield "raised", raised
    for line in lines:
        yield "line", line
    for name, (head, parts) in slots:
        yield name, head
        yield name, "parts", len(parts)
    for (name, one), (other_name, other) in combinations([slot for slot in slots if slot[0] != _EQUALS], 2):
        yield name, other_name, one == other
        for (outer_name, outer), (inner_name, inner) in (
            ((name, one), (other_name, other)),
            ((other_name, other), (name, one)),
        ):
            if outer.head == "dict":
                yield inner_name, "in", outer_name, any(entry.parts[0] == inner for entry in outer.parts)
            elif outer.head == "set":
                yield inner_name, "in", outer_name, inner in outer.parts
            elif inner.head not in _CONTAINERS:
                for index, part in enumerate(outer.parts[:_MOST_PARTS]):
                    yield outer_name, index, inner_name, part.begins_as(inner)
        if one.head == other.head and one.head not in _CONTAINERS:
            for index, (mine, theirs) in enumerate(zip(one.parts[:_MOST_PARTS], other.parts, strict=False)):
                yield name, other_name, "part", index, mine == theirs


class Spectrum:
    """How often each of a witness's facts holds, in failing runs and in passing ones. The witness is the first."""

    def __init__(self, failing: list[set[Fact]], passing: list[set[Fact]]) -> None:
        self.failing, self.passing = failing, passing
        self._failures = Counter(fact for facts in failing for fact in facts & failing[0])
        self._passes = Counter(fact for facts in passing for fact in facts & failing[0])
        self._by_arm: dict[Arm, list[Fact]] = {}
        for fact in sorted(failing[0], key=lambda fact: (len(fact.way), repr(fact.way))):
            self._by_arm.setdefault(fact.arm, []).append(fact)

    def recall(self, fact: Fact) -> float:
        return self._failures[fact] / len(self.failing)

    def merit(self, fact: Fact) -> float:
        """High if it holds in few runs that pass and, what counts for more, in all that fail."""
        return self.recall(fact) ** 2 * (1 - self._passes[fact] / (len(self.passing) + 1))

    def compares(self, arm: Arm) -> bool:
        """Whether its two arguments are sometimes equal, as those of a relation or a join are."""
        fact = Fact(arm, (_EQUALS, "True"))
        return any(fact in facts for facts in self.passing)

    def best(self, arm: Arm, general: bool = False) -> Fact:
        """Of facts with equal merit, the simplest."""
        return max((fact for fact in self._by_arm[arm] if fact.is_general or not general), key=self.merit)
