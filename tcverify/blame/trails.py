"""Following a failure back through one run, to the judgements that had a part in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.recording import Node, Recording, Step
from tcverify.blame.silhouettes import Silhouette, fields_of, head_of, parts_of
from tcverify.blame.spectra import types_given
from tcverify.blame.visits import Visit, visit_of
from tcverify.explain.transcript import NodePath
from tcverify.model.outcomes import Ending, Fault
from tcverify.model.syntax import Tree


class Role(Enum):
    """The part that a judgement had."""

    #: Its term failed on an operand: of a type that it has never been seen to run with, or of one that it has.
    TAKES_A_STRANGER = auto()
    TAKES = auto()
    #: Its term failed before it had any operand, as an unbound variable does: with a binder about, or not.
    FAILS_ON_A_NAME = auto()
    FAILS_ALONE = auto()
    #: It gave the offending value the type that the value still had when it failed.
    MAKES = auto()
    #: Its term was run, but some part of that was never checked.
    SKIPS = auto()
    #: The first value to change its static type did so here: straight from an operand, or after a detour.
    RETYPES = auto()
    FETCHES = auto()
    #: Where that detour began, as at the call that binds a parameter.
    STORES = auto()
    #: Either of those, for a later change.
    RETYPES_LATER = auto()
    #: It mentions the name of the variable at fault: as the nearest to enclose it, or anywhere else.
    BINDS = auto()
    BINDS_ELSEWHERE = auto()
    #: The variable has another type than its nearest binder had to give: another binder's, or that of none.
    MISBINDS = auto()
    INVENTS = auto()
    #: It holds a binder of the variable but not the variable.
    LEAKS = auto()
    #: Its term is the redex of the step that lost the type.
    REDUCES = auto()
    #: The checker raised in it, or returned None from it for a rule to trip over.
    RAISES = auto()
    RETURNS_NOTHING = auto()
    #: It is the first to end otherwise than the reference's: on a variable, or on any other term.
    PARTS_ON_A_NAME = auto()
    PARTS = auto()


#: The roles that single a judgement out.
TELLING = frozenset(
    {Role.MAKES, Role.TAKES_A_STRANGER, Role.RETYPES, Role.STORES, Role.SKIPS, Role.MISBINDS, Role.INVENTS, Role.PARTS}
    | {Role.REDUCES, Role.FAILS_ALONE, Role.RETURNS_NOTHING, Role.LEAKS}
)


class Passage(NamedTuple):
    """A value, as one term gave it, and the static type of that term."""

    visit: Visit
    value: object
    type: object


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

    def learn(self, run: Run) -> None:
        for judgement in run.rewritten():
            for where, type_, head in run.written_operands(judgement):
                self.types.add((*where, type_))
                self.values.add((*where, head))
        for visit in run.evaluations:
            if visit.node and not visit.raised and not (run.is_stuck_quietly and visit.steps[0].result is None):
                self.completed.add(visit.node.operation)
                for operand in visit.premises:
                    if (place := _place(visit, operand)) is not None:
                        self.types.add((*place, run.static(operand).head))
                        self.values.add((*place, head_of(run.value_of(operand))))
                        self.pairs.add((*place, run.static(operand).head, head_of(run.value_of(operand))))


class Run:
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
                yield from self.judged(_redex(visit_of(step, self.recording.node_of), self.is_a_term))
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


class Trail:
    """The roles in one failing run, and what its story is told from."""

    def __init__(self, run: Run, experience: Experience) -> None:
        self.run, self._experience = run, experience
        self.roles: dict[Role, list[Visit]] = {}
        #: The evaluation that failed, and the offending value's way to it.
        self.taker: Visit | None = None
        self.way: list[Passage] = []
        #: The first value to change its static type, before and after.
        self.change: tuple[Passage, Passage] | None = None
        #: Whether even the head of its type changed.
        self.is_gross = False
        #: The outermost term that was run but never checked, under the first judgement that skips one.
        self.skipped: Visit | None = None
        #: For `diff`: the first judgement to differ, with the reference's.
        self.parting: tuple[Visit, Visit] | None = None
        #: Whether the failed term had operands, all of kinds and types that it has been seen to run with.
        self.operands_fit = False
        #: The field of the failed term that held an operand of a type that it has never been seen to run with.
        self.stranger_at: int | None = None
        if run.recording.reference:
            self._compare()
        if run.checks and run.checks[-1].raised and run.label not in (Fault.NOT_PRESERVED, Fault.REJECTS_TOO_MUCH):
            self._crash(run.checks[-1].failing())
        elif run.evaluation is not None:
            self._follow(run.evaluation)

    @cached_property
    def parts(self) -> set[tuple[Arm, Role]]:
        """Each arm, with each role of a judgement that used it."""
        return {(step.arm, role) for role, visits in self.roles.items() for each in visits for step in each.steps}

    @property
    def is_about_a_name(self) -> bool:
        """Whether what failed is a variable, or another leaf with a name in it."""
        node = self.taker.node if self.taker else None
        return node is not None and node.tree is not None and not node.has_terms and any(_names(node.tree))

    @property
    def lost_a_binding(self) -> bool:
        """Whether a variable has no value in the body of a called function, though a term around that binds it."""
        if self.taker is None or Role.FAILS_ON_A_NAME not in self.roles or Role.BINDS not in self.roles:
            return False
        binder, visit = self.roles[Role.BINDS][0].node, self.taker
        while visit.parent is not None and _place(visit.parent, visit) is not None:
            visit = visit.parent
        outer, inner = binder and binder.path, visit.node and visit.node.path
        return outer is not None and inner is not None and len(outer) < len(inner) - 1 and visit.parent is not None

    @property
    def _has_binders(self) -> bool:
        return Role.BINDS in self.roles or Role.BINDS_ELSEWHERE in self.roles

    def _cast(self, role: Role, judgements: Iterable[Visit]) -> None:
        for judgement in judgements:
            self.roles.setdefault(role, []).append(judgement)

    def _crash(self, judgement: Visit) -> None:
        self._cast(Role.RAISES, [judgement])
        answers = any(each.steps[0].result is not None for each in self.run.checks[-1].as_they_end())
        silent = [each for each in judgement.premises if each.steps[0].result is None]
        self._cast(Role.RETURNS_NOTHING, silent if answers or len(silent) == 1 else ())
        self._cast_binders(judgement.node)

    def _compare(self) -> None:
        recording = self.run.recording
        visits = (each for step in recording.reference for each in visit_of(step, recording.node_of).as_they_end())
        known = {visit.node.path: visit for visit in visits if visit.node and visit.node.path is not None}
        ours = [each for check in self.run.checks for each in check.as_they_end() if each.node]
        pairs = [(each, known[each.node.path]) for each in ours if each.node and each.node.path in known]
        types = [[recording.silhouettes.of(type_in(each, recording)) for each in pair] for pair in pairs]
        spoken = {silhouette.head for _, silhouette in types}
        are_alike = self.run.label == Fault.DIFFERENT_TYPE or any(mine.head in spoken for mine, _ in types)
        for (mine, other), (found, wanted) in zip(pairs, types, strict=True):
            if mine.raised != other.raised or (are_alike and not mine.raised and found != wanted):
                self.parting = mine, other
                self._cast_binders(mine.node)
                self._cast(Role.PARTS_ON_A_NAME if self._has_binders else Role.PARTS, [mine])
                return

    def _follow(self, evaluation: Visit) -> None:
        run = self.run
        self._cast_skippers()
        if run.label == Fault.NOT_PRESERVED:
            self.taker = _redex(evaluation, run.is_a_term)
            self._cast(Role.REDUCES, run.judged(self.taker))
            return
        if run.is_stuck_quietly and evaluation.steps[0].result is None:
            self.taker = _redex(evaluation, lambda result: result is None)
            if self.taker.parent and self.taker.node and not self.taker.node.has_terms:
                self.taker = self.taker.parent
            for judgement in run.judged(self.taker)[-1:]:
                self._cast_stuck(judgement)
            return
        sources = self._sources()
        self._cast_changes(sources)
        self.taker = evaluation.failing() if evaluation.raised else None
        outermost = evaluation if evaluation.node or not evaluation.premises else evaluation.premises[-1]
        offender = self._offender(self.taker) if self.taker else outermost
        while offender is not None:
            self.way.insert(0, self._passage(offender))
            offender = sources.get(offender)
        is_unchanged = len({run.static(each.visit) for each in self.way}) == 1
        if is_unchanged and not self.operands_fit and Role.TAKES_A_STRANGER not in self.roles:
            self._cast(Role.MAKES, run.judged(self.way[0].visit))

    def _cast_stuck(self, judgement: Visit) -> None:
        """No small step applies to a term, so its operands stand for their values."""
        experience, operands = self._experience, self.run.written_operands(judgement)
        odd = [(place, type_) for place, type_, head in operands if (*place, head) not in experience.values]
        if odd and (*odd[0][0], odd[0][1]) in experience.types:
            self._cast(Role.TAKES, [judgement])
            self._cast(Role.MAKES, [judgement.premises[odd[0][0][1]]])
        else:
            self._cast(Role.TAKES_A_STRANGER, [judgement])
            self.stranger_at = odd[0][0][1] if odd else None

    def _offender(self, taker: Visit) -> Visit | None:
        run, experience = self.run, self._experience
        operands = [(place, each) for each in taker.premises if (place := _place(taker, each)) is not None]
        if not operands:
            self._cast_binders(taker.node)
            self._cast(Role.FAILS_ON_A_NAME if self._has_binders else Role.FAILS_ALONE, run.judged(taker))
            return None
        odd = [pair for pair in operands if (*pair[0], head_of(run.value_of(pair[1]))) not in experience.values]
        strange = [pair for pair in odd or operands if (*pair[0], run.static(pair[1]).head) not in experience.types]
        # With a second bug, it may have run with that type, and a value that the type should not have had.
        strange = strange or [
            pair for pair in odd if experience.fits(run.static(pair[1]).head, head_of(run.value_of(pair[1])))
        ]
        self._cast(Role.TAKES_A_STRANGER if strange else Role.TAKES, run.judged(taker))
        self.operands_fit = not (odd or strange)
        self.stranger_at = strange[0][0][1] if strange else None
        return (strange or odd or operands)[0][1]

    def _passage(self, visit: Visit) -> Passage:
        return Passage(visit, self.run.value_of(visit), self.run.type_of(visit))

    def _sources(self) -> dict[Visit, Visit]:
        """For each evaluation that hands on a value, the one that last gave the very same object."""
        sources: dict[Visit, Visit] = {}
        givers: dict[int, list[Visit]] = {}
        for visit in self.run.evaluations:
            value = self.run.value_of(visit)
            if visit.node is None or value is None or any(value is each for each in visit.steps[0].arguments[1:]):
                continue
            earlier = givers.get(id(value))  # several, if it is a small number that Python shares
            if earlier and not _is_a_literal(visit.node, value, earlier[0].node):
                named = [each for each in earlier if self._is_stored_in(each, visit.node)]
                sources[visit] = (named or earlier)[-1]
            givers.setdefault(id(value), []).append(visit)
        return sources

    def _is_stored_in(self, giver: Visit, variable: Node) -> bool:
        """Whether the term around the one that gave a value has the variable's name, as an assignment to it has."""
        if variable.tree is None or variable.has_terms:
            return False
        holders = [each.parent.node for each in self.run.judged(giver) if each.parent]
        names = set(_names(variable.tree))
        return any(each and each.tree and not names.isdisjoint(_names(each.tree)) for each in holders)

    def _cast_changes(self, sources: dict[Visit, Visit]) -> None:
        run = self.run
        for visit, source in sources.items():
            if not (run.judged(visit) and run.judged(source)) or run.static(visit) == run.static(source):
                continue
            holders = [each.parent for each in run.judged(source) if each.parent]
            # If an operand's type still has the old one in it, as a pair's has, this term took out the wrong part.
            is_direct = source.parent is visit or any(
                run.static(each).holds(run.static(source)) for each in visit.premises
            )
            if self.change is not None:
                self._cast(Role.RETYPES_LATER, run.judged(visit) + ([] if is_direct else holders))
                continue
            self.change = self._passage(source), self._passage(visit)
            self.is_gross = run.static(visit).head != run.static(source).head
            self._cast(Role.RETYPES if is_direct else Role.FETCHES, run.judged(visit))
            if not is_direct:
                self._cast(Role.STORES, holders)
                self._cast_binders(visit.node, has_failed=False)

    def _cast_skippers(self) -> None:
        run = self.run
        placed = {each[0].node.path: each for each in run.judgements.values() if each[0].node}
        for visit in run.evaluations:
            if visit.node and (path := visit.node.path) and not run.judged(visit):
                above = (placed[path[:length]] for length in range(len(path) - 1, -1, -1) if path[:length] in placed)
                self._cast(Role.SKIPS, next(above, []))
                if Role.SKIPS in self.roles and (self.skipped is None or self.skipped.parent is visit):
                    self.skipped = visit

    def _cast_binders(self, variable: Node | None, has_failed: bool = True) -> None:
        if variable is None or variable.tree is None or variable.path is None or variable.has_terms:
            return
        names, path = set(_names(variable.tree)), variable.path
        nearest: list[Visit] = []
        for judgements in sorted(self.run.judgements.values(), key=_depth):
            node = judgements[0].node
            if node and node.tree and node.rule is not variable.rule and not names.isdisjoint(_names(node.tree)):
                encloses = path[: len(node.path or ())] == node.path
                self._cast(Role.BINDS_ELSEWHERE, nearest if encloses else judgements)
                nearest = judgements if encloses else nearest
        self._cast(Role.BINDS, nearest)
        others = self.roles.get(Role.BINDS_ELSEWHERE, [])
        if any(holder in others for holder in self.roles.get(Role.STORES, [])):
            return  # the value was assigned to the name, whose type is rightly still the declared one
        for use in self.run.judgements.get(id(variable.value), [])[-1:]:
            if any(self._offers(binder, use) for binder in nearest) and not use.raised:
                continue
            sources = [binder for binder in others if not use.raised and self._offers(binder, use)]
            if sources and (has_failed or nearest) and not any(_holds(each, path) for each in sources):
                self._cast(Role.LEAKS, [_scope_of(sources[-1], path)])
            elif use.raised or sources:
                self._cast(Role.MISBINDS, nearest)
            elif nearest:
                self._cast(Role.INVENTS, [use])
            if self.roles.keys() & {Role.MISBINDS, Role.INVENTS, Role.LEAKS}:  # so the value was stored rightly
                self.roles.pop(Role.STORES, None)

    def _offers(self, binder: Visit, use: Visit) -> bool:
        """Whether the variable's type is among the binder's annotations, or the types of its other operands."""
        recording = self.run.recording
        assert binder.node is not None
        held = [each for each in fields_of(binder.node.value) if recording.node_of(each) is None]
        beside = [each for each in binder.premises if use not in each.as_they_end()]
        made = [step.result for step in binder.steps[1:] if not step.calls]
        wanted = recording.silhouettes.of(type_in(use, recording))
        offered = (*held, *made, *(type_in(each, recording) for each in beside))
        return any(recording.silhouettes.of(each).holds(wanted) for each in offered)


def _holds(visit: Visit, path: NodePath) -> bool:
    own = visit.node.path if visit.node else None
    return own is None or path[: len(own)] == own


def _scope_of(visit: Visit, path: NodePath) -> Visit:
    """The scope that should have ended: the binder's own if it has a body, as `let` has."""
    if len(visit.premises) > 1:
        return visit
    while visit.parent is not None and not _holds(visit.parent, path):
        visit = visit.parent
    return visit


def _depth(judgements: list[Visit]) -> int:
    node = judgements[0].node
    return len(node.path or ()) if node else 0


def _place(visit: Visit, operand: Visit) -> tuple[str, int] | None:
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


def _redex(visit: Visit, is_like: Callable[[object], bool]) -> Visit:
    """The innermost term that the step function went down to, and came back from with such a result."""
    while visit.node is None and visit.premises:
        visit = visit.premises[-1]
    name = visit.steps[0].arm.function.rpartition(".")[2]
    for inner in visit.premises[::-1]:
        step = inner.steps[0]
        if step.arm.function.rpartition(".")[2] == name and is_like(step.result):
            return _redex(inner, is_like)
    return visit


def _names(tree: Tree) -> Iterator[str]:
    """The strings among its own fields."""
    for child in tree.children:
        if child.rule.kind == "sequence":
            yield from _names(child)
        elif type(child.rule.make) is str:
            yield child.rule.make


def _is_a_literal(node: Node, value: object, maker: Node | None = None) -> bool:
    """Python shares small numbers and booleans, so a literal may give the very object that `maker` gave first."""
    if node.has_terms or node.tree is None:
        return False
    if type(value) is str and maker is not None and maker.rule is not node.rule and _is_a_literal(maker, value):
        return False  # it is the variable x, and holds the string "x"
    return all(child.rule.make is value for child in node.tree.children)
