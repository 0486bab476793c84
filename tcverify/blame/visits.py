"""Grouping a recording's steps by the term that each is about, so that a helper counts as part of the rule using it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import GeneratorType

from tcverify.blame.recording import Node, Step
from tcverify.blame.silhouettes import head_of


@dataclass(eq=False)
class Visit:
    """What a checker or an evaluator did for one term: a judgement, or an evaluation."""

    #: None for what is done before any term is taken up.
    node: Node | None
    parent: Visit | None
    #: The first is the rule itself, and the rest are its helpers.
    steps: list[Step] = field(default_factory=list)
    premises: list[Visit] = field(default_factory=list)

    @property
    def raised(self) -> bool:
        return self.steps[0].raised

    def as_they_end(self) -> Iterator[Visit]:
        for premise in self.premises:
            yield from premise.as_they_end()
        yield self

    def failing(self) -> Visit:
        """The innermost visit that this one's exception came from."""
        return self.premises[-1].failing() if self.premises and self.premises[-1].raised else self


def visit_of(outermost: Step, node_of: Callable[[object], Node | None]) -> Visit:
    subjects = {step: _subject(step, node_of) for step in outermost.walk()}
    answered = {id(node.value) for step, node in subjects.items() if node and not _is_an_aside(step)}

    def begins(step: Step, node: Node, within: Node | None) -> bool:
        """Whether this is the rule for the term, unlike `expect(term, Bool)`, `accept` or `is_value(term)`."""
        if _is_an_aside(step) and id(node.value) in answered:
            return False
        if step.arm.case or head_of(node.value).lower() in step.arm.function.lower():
            return True
        if within is not None and _encloses(node, within):  # as the program does, which is given for its tables
            return False
        below = list(_next_subjects(step, subjects))
        return not below or any(each is not node for each in below)

    def gather(step: Step, visit: Visit) -> None:
        node = subjects[step]
        if node is not None and node is not visit.node and begins(step, node, visit.node):
            visit.premises.append(visit := Visit(node, visit))
        visit.steps.append(step)
        for call in step.calls:
            gather(call, visit)

    first = subjects[outermost]
    top = Visit(first if first and begins(outermost, first, None) else None, None, [outermost])
    for call in outermost.calls:
        gather(call, top)
    return top


def _encloses(outer: Node, inner: Node) -> bool:
    return outer.path is not None and inner.path is not None and inner.path[: len(outer.path)] == outer.path


def _is_an_aside(step: Step) -> bool:
    """Whether it answers a question on the side, or only picks the generator that is to do the work."""
    if isinstance(step.result, GeneratorType):
        return True
    return not step.raised and type(step.result) in (bool, set, frozenset) and not step.arm.case


def _subject(step: Step, node_of: Callable[[object], Node | None]) -> Node | None:
    """The deepest of its terms, unless they lie side by side, as the branches of an `if` do."""
    nodes: Sequence[Node] = [node for node in map(node_of, step.arguments) if node is not None]
    if len(nodes) < 2:
        return nodes[0] if nodes else None
    placed = sorted((node for node in nodes if node.path is not None), key=lambda node: len(node.path or ()))
    if len(placed) < len(nodes):
        return nodes[0]
    if _encloses(placed[-2], placed[-1]):
        return placed[-1]
    return nodes[0] if step.arm.case else None


def _next_subjects(step: Step, subjects: dict[Step, Node | None]) -> Iterator[Node]:
    for call in step.calls:
        node = subjects[call]
        if node is None:
            yield from _next_subjects(call, subjects)
        elif not _is_an_aside(call):
            yield node
