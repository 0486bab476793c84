"""What each constructor has been seen to run with, so that an operand can be told to be unusual."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from tcverify.blame.silhouettes import head_of
from tcverify.blame.traced_runs import TracedRun, place_of


@dataclass
class Experience:
    """What has been seen to run: each constructor, and with what at each field, by static type and by value."""

    completed: set[str] = field(default_factory=set)
    types: set[tuple[str, int, str]] = field(default_factory=set)
    values: set[tuple[str, int, str]] = field(default_factory=set)
    #: Both at once.
    pairs: set[tuple[str, int, str, str]] = field(default_factory=set)

    def fits(self, type_: str, value: str) -> bool:
        """Whether the fields that take only one kind of value mostly take this kind, when they take this type."""
        kinds = Counter(each[:2] for each in self.values)
        votes = Counter(each[3] for each in self.pairs if each[2] == type_ and kinds[each[:2]] == 1)
        return all(count < votes[value] for held, count in votes.items() if held != value) and value in votes

    def learn(self, run: TracedRun) -> None:
        for judgement in run.rewritten():
            for where, type_, head in run.written_operands(judgement):
                self.types.add((*where, type_))
                self.values.add((*where, head))
        for visit in run.evaluations:
            if visit.node and not visit.raised and not (run.is_stuck_quietly and visit.steps[0].result is None):
                self.completed.add(visit.node.operation)
                for operand in visit.premises:
                    if (place := place_of(visit, operand)) is not None:
                        self.types.add((*place, run.static(operand).head))
                        self.values.add((*place, head_of(run.value_of(operand))))
                        self.pairs.add((*place, run.static(operand).head, head_of(run.value_of(operand))))
