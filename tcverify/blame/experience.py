"""What each constructor has been seen to run with, so that an operand can be told to be unusual."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from tcverify.blame.silhouettes import head_of
from tcverify.blame.traced_runs import TracedRun, place_of
from tcverify.blame.visits import Visit


@dataclass
class Experience:
    """What has been seen to run: each constructor, and with what at each field, by static type and by value."""

    completed: set[str] = field(default_factory=set)
    types: set[tuple[str, int, str]] = field(default_factory=set)
    values: set[tuple[str, int, str]] = field(default_factory=set)
    #: Both at once, for the values that still had the type that they were made with.
    pairs: set[tuple[str, int, str, str]] = field(default_factory=set)

    def is_new_but_for_a_bug(self, place: tuple[str, int], run: TracedRun, operand: Visit) -> bool:
        """Whether the field has run with the operand's type only when some other rule had given that wrongly."""
        type_, value = run.static(operand).head, head_of(run.value_of(operand))
        has_taken_it_as_made = any(each[:3] == (*place, type_) for each in self.pairs)
        return not has_taken_it_as_made or self._fits(type_, value)

    def _fits(self, type_: str, value: str) -> bool:
        """Whether the fields that take only one kind of value mostly take this kind, when they take this type."""
        kinds = Counter(each[:2] for each in self.values)
        votes = Counter(each[3] for each in self.pairs if each[2] == type_ and kinds[each[:2]] == 1)
        return all(count < votes[value] for held, count in votes.items() if held != value) and value in votes

    def learn(self, run: TracedRun) -> None:
        for judgement in run.rewritten():
            for where, type_, head in run.written_operands(judgement):
                self.types.add((*where, type_))
                self.values.add((*where, head))
        made_with: dict[int, str] = {}
        for visit in run.evaluations:
            made_with.setdefault(id(run.value_of(visit)), run.static(visit).head)
            if visit.node and not visit.raised and not (run.is_stuck_quietly and visit.steps[0].result is None):
                self.completed.add(visit.node.operation)
                for operand in visit.premises:
                    if (place := place_of(visit, operand)) is not None:
                        type_, value = run.static(operand).head, run.value_of(operand)
                        self.types.add((*place, type_))
                        self.values.add((*place, head_of(value)))
                        if made_with[id(value)] == type_:
                            self.pairs.add((*place, type_, head_of(value)))
