"""Following a failure back through one run, to the judgements that had a part in it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from tcverify.blame.arms import Arm
from tcverify.blame.binders import binder_roles, names_in
from tcverify.blame.experience import Experience
from tcverify.blame.involvement import Role
from tcverify.blame.recording import Node
from tcverify.blame.silhouettes import head_of
from tcverify.blame.traced_runs import TracedRun, place_of, redex_in, type_in
from tcverify.blame.visits import Visit, visit_of
from tcverify.model.outcomes import Fault


class Passage(NamedTuple):
    """A value, as one term gave it, and the static type of that term."""

    visit: Visit
    value: object
    type: object


class Trail:
    """The roles in one failing run, and what its story is told from."""

    def __init__(self, run: TracedRun, experience: Experience) -> None:
        self.run, self._experience = run, experience
        self.roles: dict[Role, list[Visit]] = {}
        #: The evaluation that failed, and the offending value's way to it.
        self.taker: Visit | None = None
        self.way: list[Passage] = []
        #: The first value to change its static type, before and after.
        self.change: tuple[Passage, Passage] | None = None
        #: Whether even the head of its type changed.
        self.changes_head = False
        #: The outermost term that was run but never checked, under the first judgement that skips one.
        self.skipped: Visit | None = None
        #: For `diff`: the first judgement to differ, with the reference's.
        self.difference: tuple[Visit, Visit] | None = None
        #: Whether the failed term had operands, all of kinds and types that it has been seen to run with.
        self.operands_fit = False
        #: The field of the failed term that held an operand of a type that it has never been seen to run with.
        self.odd_field: int | None = None
        #: The field that held the offending value, whatever its type.
        self.offending_field: int | None = None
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
        return node is not None and node.tree is not None and not node.has_terms and any(names_in(node.tree))

    @property
    def lost_a_binding(self) -> bool:
        """Whether a variable has no value in the body of a called function, though a term around that binds it."""
        if self.taker is None or Role.FAILS_ON_A_NAME not in self.roles or Role.BINDS not in self.roles:
            return False
        binder, visit = self.roles[Role.BINDS][0].node, self.taker
        while visit.parent is not None and place_of(visit.parent, visit) is not None:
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
                self.difference = mine, other
                self._cast_binders(mine.node)
                self._cast(Role.DIFFERS_ON_A_NAME if self._has_binders else Role.DIFFERS, [mine])
                return

    def _follow(self, evaluation: Visit) -> None:
        run = self.run
        self._cast_skippers()
        if run.label == Fault.NOT_PRESERVED:
            self.taker = redex_in(evaluation, run.is_a_term)
            self._cast(Role.REDUCES, run.judged(self.taker))
            return
        if run.is_stuck_quietly and evaluation.steps[0].result is None:
            self.taker = redex_in(evaluation, lambda result: result is None)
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
        if is_unchanged and not self.operands_fit and Role.TAKES_A_NEW_TYPE not in self.roles:
            self._cast(Role.MAKES, run.judged(self.way[0].visit))

    def _cast_stuck(self, judgement: Visit) -> None:
        """No small step applies to a term, so its operands stand for their values."""
        experience, operands = self._experience, self.run.written_operands(judgement)
        odd = [(place, type_) for place, type_, head in operands if (*place, head) not in experience.values]
        if odd and (*odd[0][0], odd[0][1]) in experience.types:
            self._cast(Role.TAKES, [judgement])
            self._cast(Role.MAKES, [judgement.premises[odd[0][0][1]]])
        else:
            self._cast(Role.TAKES_A_NEW_TYPE, [judgement])
            self.odd_field = odd[0][0][1] if odd else None

    def _offender(self, taker: Visit) -> Visit | None:
        run, experience = self.run, self._experience
        operands = [(place, each) for each in taker.premises if (place := place_of(taker, each)) is not None]
        if not operands:
            self._cast_binders(taker.node)
            self._cast(Role.FAILS_ON_A_NAME if self._has_binders else Role.FAILS_ALONE, run.judged(taker))
            return None
        odd = [pair for pair in operands if (*pair[0], head_of(run.value_of(pair[1]))) not in experience.values]
        strange = [pair for pair in odd or operands if (*pair[0], run.static(pair[1]).head) not in experience.types]
        # With a second bug, it may have run with that type, and a value that the type should not have had.
        if not strange and self.change is None:
            strange = [pair for pair in odd if experience.is_new_but_for_a_bug(pair[0], run, pair[1])]
        self._cast(Role.TAKES_A_NEW_TYPE if strange else Role.TAKES, run.judged(taker))
        self.operands_fit = not (odd or strange)
        self.odd_field = strange[0][0][1] if strange else None
        (_, self.offending_field), offender = (strange or odd or operands)[0]
        return offender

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
            if earlier and not _is_a_literal(visit.node, value, earlier[0].node) and not self._computes(visit):
                named = [each for each in earlier if self._is_stored_in(each, visit.node)]
                sources[visit] = (named or earlier)[-1]
            givers.setdefault(id(value), []).append(visit)
        return sources

    def _computes(self, visit: Visit) -> bool:
        """Whether its operands are all numbers, truth values or strings, of simple types, and none is its result."""
        run = self.run
        return bool(visit.premises) and all(
            isinstance(operand := run.value_of(each), int | str)
            and operand is not run.value_of(visit)
            and not run.static(each).parts
            for each in visit.premises
        )

    def _is_stored_in(self, giver: Visit, variable: Node) -> bool:
        """Whether the term around the one that gave a value has the variable's name, as an assignment to it has."""
        if variable.tree is None or variable.has_terms:
            return False
        holders = [each.parent.node for each in self.run.judged(giver) if each.parent]
        names = set(names_in(variable.tree))
        return any(each and each.tree and not names.isdisjoint(names_in(each.tree)) for each in holders)

    def _cast_changes(self, sources: dict[Visit, Visit]) -> None:
        run = self.run
        changes = [
            (visit, source)
            for visit, source in sources.items()
            if run.judged(visit) and run.judged(source) and run.static(visit) != run.static(source)
        ]
        # A type that still has the old one in it, as a union or an optional has, is seldom the wrong one.
        for visit, source in sorted(changes, key=lambda pair: run.static(pair[1]) in run.static(pair[0]).parts):
            holders = [each.parent for each in run.judged(source) if each.parent]
            # If an operand's type still has the old one in it, as a pair's has, this term took out the wrong part.
            is_direct = source.parent is visit or any(
                run.static(each).holds(run.static(source)) for each in visit.premises
            )
            if self.change is not None:
                self._cast(Role.RETYPES_LATER, run.judged(visit) + ([] if is_direct else holders))
                continue
            self.change = self._passage(source), self._passage(visit)
            self.changes_head = run.static(visit).head != run.static(source).head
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
        roles = binder_roles(self.run, variable, self.roles.get(Role.STORES, []), has_failed)
        for role, judgements in roles.items():
            self._cast(role, judgements)
        if roles.keys() & {Role.MISBINDS, Role.INVENTS, Role.LEAKS}:  # so the value was stored rightly
            self.roles.pop(Role.STORES, None)


def _is_a_literal(node: Node, value: object, maker: Node | None = None) -> bool:
    """Python shares small numbers and booleans, so a literal may give the very object that `maker` gave first."""
    if node.has_terms or node.tree is None:
        return False
    if type(value) is str and maker is not None and maker.rule is not node.rule and _is_a_literal(maker, value):
        return False  # it is the variable x, and holds the string "x"
    return all(child.rule.make is value for child in node.tree.children)
