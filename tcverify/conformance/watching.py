"""Running the reference, and seeing what it made of each node: its type, or that it was rejected there."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sized
from dataclasses import dataclass, field, replace
from types import TracebackType
from typing import NamedTuple

from tcverify.model.definition import Language
from tcverify.model.judging import always_fine, checking
from tcverify.model.outcomes import Ending, Label
from tcverify.model.source import is_user_file
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, sorts_below
from tcverify.runtime.logbook import Call
from tcverify.search.question import Job, Question
from tcverify.search.runner import Run
from tcverify.search.synthesis.roles import UNIT, Derivation, Roles
from tcverify.search.synthesis.type_terms import Term
from tcverify.search.variation.workbench import Bench

_TOKEN = re.compile(r"[()\[\]{}]|\w+|[^\s\w()\[\]{}]+")
_TYPE_SORT = re.compile(r"(types?|\bty|typ|kinds?|annotations?)$", re.IGNORECASE)
_MOST_CALLS, _MOST_CAUSES = 300, 5


def question_for(language: Language, syntax: Syntax, outcome: list[object]) -> Question:
    """Is a program well typed? Each run leaves what the checker returned or raised in `outcome[0]`."""
    typecheck = language.typecheck

    def recorded(program: object) -> object:
        try:
            outcome[0] = typecheck(program)
        except BaseException as error:
            outcome[0] = error
            raise
        return outcome[0]

    return Question(syntax, checking(Language(None, recorded, rejects=language.rejects)), always_fine, ())


class Anatomy:
    """A program's positions by their numbers, parents first, as `Bench` counts them."""

    def __init__(self, tree: Tree, start: Sort, is_term: Callable[[Rule], bool]) -> None:
        self.trees: list[Tree] = []
        self.sorts: list[Sort] = []
        #: For each position: the nearest term above it or -1, and the way down from there. Late items are all alike.
        self.owners: list[int] = []
        self.places: list[tuple[int, ...]] = []
        #: For each term: the terms, annotations and literals that it holds, through any lists.
        self.slots: dict[int, list[int]] = {}
        pending: list[tuple[Tree, Sort, int, tuple[int, ...], bool]] = [(tree, start, -1, (), True)]
        while pending:
            tree, sort, owner, place, is_slot = pending.pop()
            number, (rule, children) = len(self.trees), tree
            self.trees.append(tree)
            self.sorts.append(sort)
            self.owners.append(owner)
            self.places.append(place)
            is_list = rule.kind == "sequence"
            if is_slot and number and not is_list:
                self.slots[owner].append(number)
            if not number or (rule.kind == "node" and is_term(rule)):
                self.slots[number], owner, place, is_slot = [], number, (), True
            elif not is_list:
                is_slot = False
            for index in range(len(children) - 1, -1, -1):
                step = min(index, 2) if is_list else index
                pending.append((children[index], rule.fields[index], owner, (*place, step), is_slot))

    def term_at(self, number: int) -> int:
        return number if number in self.slots else self.owners[number]

    def above(self, number: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each term above a position, innermost first, with the way down from it."""
        while number > 0:
            yield self.owners[number], self.places[number]
            number = self.owners[number]


class Step(NamedTuple):
    """One call of a function of the checker."""

    #: The function, the branches that it took, and its result if that is true, false or none.
    path: Hashable
    #: The term that it was given, or else that its caller was for.
    term: int
    #: If it was given no term: its caller, all that one's calls of this function, and how many of them came later.
    caller: Step | None = None
    siblings: Sized = ()
    later: int = 0

    @property
    def turn(self) -> tuple[int, bool]:
        """Whether it is the first of those, the second or a later one; and whether it is the last."""
        return min(len(self.siblings) - self.later, 3), not self.later


@dataclass
class Sight:
    """What is known of one run. Positions go by their numbers."""

    anatomy: Anatomy
    accepted: bool
    #: Of the terms that were given one, and of the annotations in slots.
    types: dict[int, Term]
    #: The term that was rejected, and what tells this premise of its rule from the others.
    culprit: int = 0
    premise: Hashable = None
    calls: list[Step] = field(default_factory=list)


class Watcher(Bench):
    """Only for a worker. `noticed` is called after each run, and must not make another."""

    def __init__(self, language: Language, job: Job) -> None:
        self._language, self._outcome = language, list[object]([None])
        super().__init__(replace(job, question=question_for(language, job.question.syntax, self._outcome)))
        self.noticed: Callable[[Tree, Run], None] | None = None
        #: The first program that had each label.
        self.firsts: dict[Label, Tree] = {}

    def run_anyway(self, tree: Tree, patiently: bool = False) -> Run:
        self._outcome[0] = None
        run = super().run_anyway(tree, patiently)
        self.firsts.setdefault(run.label, tree)
        if self.noticed:
            self.noticed(tree, run)
        return run

    @property
    def answer(self) -> object:
        """What the checker returned or raised in the last run."""
        return self._outcome[0]

    def is_rejection(self, run: Run) -> bool:
        """A program that `assume` discarded, or that could not be built, is skipped too."""
        was_raised = isinstance(self.answer, self._language.rejects)
        return run.label is Ending.SKIPPED and was_raised and not self.runner.meter.discarded


def _annotations_by_name(syntax: Syntax) -> set[Rule]:
    """The constructors of the sorts that are named as types are, and that hold no terms."""
    named = [sorts_below(sort) for sort in syntax.sorts if _TYPE_SORT.search(sort.name)]
    rules = {rule for below in named if syntax.start not in below for rule in below[0].rules}
    return rules.difference(syntax.start.rules)


class Insider:
    """Reads a run of a checker in Python from the log of its calls, and from the traceback of its rejection."""

    def __init__(self, watcher: Watcher, roles: Roles) -> None:
        self._watcher, self._roles, self._annotations = watcher, roles, _annotations_by_name(roles.syntax)

    def is_term(self, rule: Rule) -> bool:
        return rule not in self._annotations and rule not in self._roles.annotation_rules

    def see(self, tree: Tree, accepted: bool, edited: int | None = None) -> Sight:
        """Of the program that was run last. `edited` is where it differs from one that is accepted."""
        anatomy = Anatomy(tree, self._roles.syntax.start, self.is_term)
        derivation, types = Derivation(self._watcher, self._roles), {}
        for number, slots in anatomy.slots.items():
            if (type_ := derivation.type_at(number)) is not UNIT:
                types[number] = type_
            for slot in slots:
                if slot not in anatomy.slots and anatomy.trees[slot].rule.kind == "node":
                    types[slot] = derivation.written_at(slot)
        sight = Sight(anatomy, accepted, types)
        sight.calls = self._calls(self._watcher.checker_log()[-_MOST_CALLS:], anatomy)
        if not accepted:
            sight.culprit, sight.premise = self._rejection(anatomy, edited)
        return sight

    def _calls(self, log: list[Call], anatomy: Anatomy) -> list[Step]:
        """The log has each call after those inside it, so it is read backwards."""
        nodes, steps = self._watcher.nodes, []
        active: list[tuple[int, Step, dict[object, list[int]]]] = []
        for gauge, began, arguments, branches, result in reversed(log):
            while active and active[-1][0] < began:
                active.pop()
            path = gauge, branches, result if type(result) is bool else result is None
            for argument in arguments:
                if (term := nodes.get(id(argument), -1)) in anatomy.slots:
                    step = Step(path, term)
                    break
            else:
                _, caller, callees = active[-1] if active else (0, Step(None, 0), {})
                siblings = callees.setdefault(gauge, [])
                step = Step(path, caller.term, caller, siblings, len(siblings))
                siblings.append(began)
            active.append((began, step, {}))
            steps.append(step)
        return steps

    def _rejection(self, anatomy: Anatomy, edited: int | None) -> tuple[int, Hashable]:
        """The innermost term that a frame was given, with the lines from there to the `raise`."""
        error = self._watcher.answer
        assert isinstance(error, BaseException)
        lines: list[int] = []
        for traceback in _innermost_first(error):
            code = traceback.tb_frame.f_code
            if is_user_file(code.co_filename):
                lines += [] if traceback.tb_lineno in lines else [traceback.tb_lineno]
                variables = traceback.tb_frame.f_locals
                for name in code.co_varnames[: code.co_argcount]:
                    number = self._watcher.nodes.get(id(variables.get(name)))
                    if number in anatomy.slots and (number or self._roles.is_recursive(anatomy.sorts[0])):
                        return number, tuple(lines)
        # It was raised for the whole program, as by a checker that first collects its errors.
        return max(anatomy.owners[edited or 0], 0), tuple(lines)


def _innermost_first(error: BaseException) -> list[TracebackType]:
    """With the frames of the exceptions that led to it."""
    frames: list[TracebackType] = []
    cause: BaseException | None = error
    for _ in range(_MOST_CAUSES):
        traceback = cause and cause.__traceback__
        while traceback:
            frames.append(traceback)
            traceback = traceback.tb_next
        cause = cause and (cause.__cause__ or cause.__context__)
    return frames[::-1]


class Outsider:
    """For a checker whose calls cannot be seen, such as a command: it asks about each subterm as a program."""

    def __init__(self, watcher: Watcher, syntax: Syntax) -> None:
        self._watcher, self._start = watcher, syntax.start
        self._annotations = _annotations_by_name(syntax)
        #: By program: its type, or None if it is not accepted.
        self._known: dict[Tree, Term] = {}

    def is_term(self, rule: Rule) -> bool:
        return rule not in self._annotations

    def see(self, tree: Tree, accepted: bool, edited: int | None = None) -> Sight:
        """As `Insider.see`, but it makes further runs."""
        anatomy, types = Anatomy(tree, self._start, self.is_term), {}
        self._known[tree] = _read_text(self._watcher.answer) if accepted else None
        for number, slots in anatomy.slots.items():
            if anatomy.sorts[number] is self._start and (type_ := self._type_of(anatomy.trees[number])) is not None:
                types[number] = type_
            for slot in slots:
                if slot not in anatomy.slots and anatomy.trees[slot].rule.kind == "node":
                    types[slot] = _read_tree(anatomy.trees[slot])
        return Sight(anatomy, accepted, types, 0 if accepted else self._culprit(anatomy, types, edited or 0))

    def _culprit(self, anatomy: Anatomy, types: dict[int, Term], edited: int) -> int:
        """The nearest term above the edit that is not accepted alone. Not a variable, if its name occurs above."""
        term = anatomy.term_at(edited)
        names = [tree for tree in anatomy.trees[term].children if type(tree.rule.make) is str]
        above = [child for number, _ in anatomy.above(term) for child in anatomy.trees[number].children]
        is_alone = term != edited or (anatomy.sorts[term] is self._start and term not in types)
        if is_alone and term not in types and not any(name in above for name in names):
            return term
        return next((number for number, _ in anatomy.above(term) if number not in types), 0)

    def _type_of(self, tree: Tree) -> Term:
        if tree not in self._known:
            is_accepted = self._watcher.run_anyway(tree).admitted
            self._known[tree] = _read_text(self._watcher.answer) if is_accepted else None
        return self._known[tree]


def _read_tree(tree: Tree) -> Term:
    """As `_read_text` would read its s-expression."""
    rule, children = tree
    if rule.kind == "atom":
        return str(rule.make)
    parts = [*map(_read_tree, children)]
    return (tuple, *parts) if rule.kind == "sequence" else (tuple, rule.name, *parts) if parts else rule.name


def _read_text(type_: object) -> Term:
    """A type by its brackets. In `a -> b` the operator is put first, as the tag."""
    stack: list[list[Term]] = [[]]

    def closed(parts: list[Term]) -> Term:
        operators = [part for part in parts if type(part) is str and not part.isalnum()]
        return parts[0] if len(parts) == 1 else (tuple, *operators[:1], *(p for p in parts if p not in operators[:1]))

    for token in _TOKEN.findall(re.sub(r" at 0x\w+", "", str(type_))):
        if token in "([{":
            stack.append([])
        elif token in ")]}" and len(stack) > 1:
            inner = closed(stack.pop())
            stack[-1].append(inner)
        else:
            stack[-1].append(token)
    return closed(stack[0])
