"""Who calls each of the checker's functions, and what it answers, over all the runs near a witness."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from tcverify.blame.arms import Arm
from tcverify.blame.recording import Step
from tcverify.blame.silhouettes import Silhouette
from tcverify.blame.spectra import types_given
from tcverify.blame.traced_runs import TracedRun, type_in

_NOTHING, _RAISES = Silhouette("None"), Silhouette("raises")


class Habits:
    """A bug in a helper that many rules share would show through several of them."""

    def __init__(self, failing: Sequence[TracedRun], passing: Sequence[TracedRun]) -> None:
        self._callers = defaultdict[str, set[Arm]](set)
        self._answers = defaultdict[str, set[Silhouette]](set)
        #: By a relation and a rule: how much oftener a premise's type was the second of its two than the first.
        self._leanings = defaultdict[str, Counter[Arm]](Counter)
        calls = [self._learn(run) for run in (*failing, *passing)]
        self._in_every_failure = {function for function, _ in set.intersection(*calls[: len(failing)])}

    def _learn(self, run: TracedRun) -> set[tuple[str, Arm]]:
        calls = set()
        for step in run.checker_steps():
            function = step.arm.function
            self._answers[function].add(_RAISES if step.raised else run.recording.silhouettes.of(step.result))
            if caller := _outside_caller(step):
                self._callers[function].add(caller.arm)
                calls.add((function, caller.arm))
        for judgement in (each for check in run.checks for each in check.as_they_end() if each.premises):
            found = {id(type_in(premise, run.recording)) for premise in judgement.premises}
            for step in judgement.steps[1:]:
                if len(types := types_given(step, run.recording)) == 2:
                    leaning = (id(types[1]) in found) - (id(types[0]) in found)
                    self._leanings[step.arm.function][judgement.steps[0].arm] += leaning
        return calls

    def takes_the_wanted_type_first(self, function: str) -> bool:
        """As `assignable(target, source)` does, and `subtype(found, wanted)` does not. Each rule has one vote."""
        return sum((leaning > 0) - (leaning < 0) for leaning in self._leanings[function].values()) > 0

    def callers(self, function: str) -> int:
        return len(self._callers[function])

    def fails_for_one_caller(self, function: str) -> bool:
        """Whether it has several callers, and one of them calls it in every run that fails."""
        return self.callers(function) > 1 and function in self._in_every_failure

    def is_constant(self, function: str) -> bool:
        """Whether it has only ever given one answer."""
        return len(self._answers[function]) == 1 and _NOTHING not in self._answers[function]


def _outside_caller(step: Step) -> Step | None:
    caller = step.caller
    while caller is not None and caller.arm.function == step.arm.function:
        caller = caller.caller
    return caller
