"""A recording, read as judgements and evaluations of terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from tcverify.blame.recording import Recording, Step
from tcverify.blame.silhouettes import Silhouette, parts_of
from tcverify.blame.spectra import types_given
from tcverify.blame.visits import Visit, visit_of
from tcverify.model.outcomes import Ending, Fault


class TracedRun:
    """A recording, term by term."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.label = recording, recording.label
        self.checks = [visit_of(step, recording.node_of) for step in recording.checks]
        #: By the id of a term. After a step that loses the type, those of the terms before it.
        self.judgements: dict[int, list[Visit]] = {}
        for check in self.checks[: -1 if self.label == Fault.NOT_PRESERVED else None]:
            found: dict[int, list[Visit]] = {}
            for visit in check.as_they_end():
                if visit.node is not None:
                    found.setdefault(id(visit.node.value), []).append(visit)
            self.judgements |= found

    @cached_property
    def evaluation(self) -> Visit | None:
        """The whole of a big step, or the last small one. Predicates, such as `is_value`, are passed over."""
        runs = self.recording.runs
        proper = [step for step in runs if step.raised or type(step.result) is not bool] or runs[:1]
        return visit_of(proper[-1], self.recording.node_of) if proper else None

    @cached_property
    def evaluations(self) -> list[Visit]:
        return list(self.evaluation.as_they_end()) if self.evaluation else []

    @property
    def is_stuck_quietly(self) -> bool:
        return self.label == Fault.STUCK and self.evaluation is not None and not self.evaluation.raised

    def rewritten(self) -> Iterator[Visit]:
        """In a small-step run that passes, the judgements of each redex and of all in the final value."""
        steps = [step for step in self.recording.runs if self.is_a_term(step.result)]
        if self.label == Ending.FINE and len(steps) + 1 == len(self.checks) and steps:
            for step in steps:
                yield from self.judged(redex_in(visit_of(step, self.recording.node_of), self.is_a_term))
            yield from self.checks[-1].as_they_end()

    def written_operands(self, judgement: Visit) -> list[tuple[tuple[str, int], str, str]]:
        """For each premise: its place, the head of its type, and its constructor."""
        name, of = judgement.node.operation if judgement.node else "", self.recording.silhouettes.of
        return [
            ((name, index), of(type_in(premise, self.recording)).head, premise.node.rule.name if premise.node else "")
            for index, premise in enumerate(judgement.premises)
        ]

    def is_a_term(self, value: object) -> bool:
        return self.recording.node_of(value) is not None

    def checker_steps(self) -> Iterator[Step]:
        return (step for outermost in self.recording.checks for step in outermost.walk())

    def judged(self, visit: Visit | None) -> list[Visit]:
        """The checker's visits to the same term."""
        return self.judgements.get(id(visit.node.value), []) if visit and visit.node else []

    def value_of(self, visit: Visit) -> object:
        parts = parts_of(visit.steps[0].result) if self._threads_a_store else []
        return parts[0] if len(parts) == 1 else visit.steps[0].result

    @cached_property
    def _threads_a_store(self) -> bool:
        return all(each.raised or type(each.steps[0].result) is tuple for each in self.evaluations if each.node)

    def type_of(self, visit: Visit) -> object:
        return next((type_in(each, self.recording) for each in self.judged(visit)[::-1]), None)

    def static(self, visit: Visit) -> Silhouette:
        return self.recording.silhouettes.of(self.type_of(visit))


def type_in(judgement: Visit, recording: Recording) -> object:
    """What it returned or, if that is nothing, the type that it was to check against."""
    rule = judgement.steps[0]
    if rule.result is not None or rule.raised:
        return recording.type_from(rule.result)
    return next(
        (each for each in types_given(rule, recording) if not isinstance(each, dict | list | set | frozenset)), None
    )


def place_of(visit: Visit, operand: Visit) -> tuple[str, int] | None:
    """The constructor and the field at which one term holds the other. None if it does not, as with a callee."""
    node, inner = visit.node, operand.node and operand.node.path
    if node is None or node.tree is None or node.path is None or not inner or inner[: len(node.path)] != node.path:
        return None
    tree, between, indices = node.tree, [], inner[len(node.path) :]
    for index in indices[:-1]:
        between.append((tree := tree.children[index]).rule)
    if not indices or any(rule in tree.rule.fields[indices[-1]].rules for rule in between):
        return None
    return node.operation, indices[0]


def redex_in(visit: Visit, is_like: Callable[[object], bool]) -> Visit:
    """The innermost term that the step function went down to, and came back from with such a result."""
    while visit.node is None and visit.premises:
        visit = visit.premises[-1]
    name = visit.steps[0].arm.function.rpartition(".")[2]
    for inner in visit.premises[::-1]:
        step = inner.steps[0]
        if step.arm.function.rpartition(".")[2] == name and is_like(step.result):
            return redex_in(inner, is_like)
    return visit
