"""Samples of what a faulty rule answers, so that `--known` can tell later whether it has gained a second bug.

A signature cannot: two wrong answers of one rule look alike. But if the checker first departs from a sample at that
rule, then the rule has changed, and a failure that rests on its new answer is not the known one.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from random import Random
from typing import NamedTuple

from tcverify.blame.baseline import Behaviour, Sample
from tcverify.blame.binders import names_in
from tcverify.blame.recording import Recorder, Recording, compares
from tcverify.blame.silhouettes import Silhouette
from tcverify.blame.traced_runs import type_in
from tcverify.blame.vicinity import Neighbours, passes
from tcverify.blame.visits import Visit, visit_of
from tcverify.errors import UsageError
from tcverify.explain.transcript import NodePath
from tcverify.model.consulting import Conversation
from tcverify.model.judging import always_fine
from tcverify.model.outcomes import Fault, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.syntax import Sort, Tree, size_of
from tcverify.search.runner import Runner
from tcverify.search.variation.sites import replaced, sites_of, tree_at

_MOST_PASSING, _MOST_SOURCES, _MOST_OPERANDS, _MOST_TRIED = 30, 30, 8, 90
#: As `Conversation.work` counts it.
_WORK_OF_COMMANDS = 60_000
#: Unknowns may be numbered otherwise in another process.
_NUMBER = re.compile(r"\d+")


class Instance(NamedTuple):
    """One use of a rule, wherever in a program it is."""

    constructor: str
    #: For each field: what the checker made of it or, if it is no term, its text.
    given: tuple[str | None, ...]
    #: None if the term is rejected.
    answer: str | None


class Drift(NamedTuple):
    """How the code has changed since its samples were taken."""

    #: What the faulty rule now accepts and did not, or gives another answer for; and the least program with one.
    instances: frozenset[Instance] = frozenset()
    example: str = ""
    #: The least program that passed and now fails, if no other rule's change explains that.
    regression: str = ""

    def explains(self, used: Sequence[Instance]) -> bool:
        """Whether a run uses the faulty rule, and only as it has changed."""
        constructors = {each.constructor for each in self.instances}
        own = {each for each in used if each.constructor in constructors}
        return bool(own) and own <= self.instances


class Observer:
    def __init__(self, runner: Runner, recorder: Recorder) -> None:
        self._runner, self._recorder = runner, recorder
        self._syntax = runner.question.syntax
        self._replies: dict[Tree, str | None] = {}

    def instances(self, tree: Tree) -> dict[NodePath, Instance]:
        """For each term that the checker judges, in the order in which it finishes them."""
        question = self._runner.question
        conclusion = question.conclusion if compares(question) else always_fine
        self._runner.question = replace(question, conclusion=conclusion, excuse=None)
        try:
            self._runner.run(tree)
            recording = self._recorder.record(self._runner, tree)
        finally:
            self._runner.question = question
        answers = dict(self._asked(tree) if question.commands and not recording.checks else _traced(recording))
        sites = {site.path: site.tree for site in sites_of(tree, self._syntax.start)}
        return {path: _instance(sites[path], path, answers) for path in answers}

    def _asked(self, tree: Tree) -> Iterator[tuple[NodePath, str | None]]:
        """A command is asked about each subterm as a program of its own."""
        for site in sites_of(tree, self._syntax.start)[::-1]:
            if site.sort is self._syntax.start:
                if site.tree not in self._replies:
                    self._replies[site.tree] = self._reply(site.tree)
                yield site.path, self._replies[site.tree]

    def _reply(self, tree: Tree) -> str | None:
        """In a comparison, it is the reference's type, and whether the command agrees."""
        question, results = self._runner.question, list[object]()

        def premise(program: object) -> tuple[Label, object]:
            label, result = question.premise(program)
            results.append(result[1] if compares(question) and isinstance(result, tuple) else result)
            return label, result

        conclusion = question.conclusion if compares(question) else always_fine
        self._runner.question = replace(question, premise=premise, conclusion=conclusion, excuse=None)
        try:
            run = self._runner.run(tree)
        finally:
            self._runner.question = question
        if isinstance(run.label, Fault):
            return run.label.value
        return _NUMBER.sub("#", str(results[0])) if passes(run, question) else None

    def behaviour(self, witness: Tree, path: NodePath | None, neighbours: Neighbours) -> Behaviour:
        """`path` leads to the witness's term whose rule is at fault, if a typing rule is."""
        commands, start = Conversation.current(), self._syntax.start
        limit, samples, seen = commands.work + _WORK_OF_COMMANDS, list[Sample](), set[Instance]()
        passing, observed = neighbours.passing[:_MOST_PASSING], dict[Tree, dict[NodePath, Instance]]()
        if path is None:
            return Behaviour("", tuple(Sample(to_sexpr(tree, start), True, {}) for tree in neighbours.passing))
        constructor = tree_at(witness, path).rule.name

        def programs() -> Iterator[Tree]:
            yield witness
            yield from passing[: _MOST_SOURCES // 3 if commands.work else None]
            yield from self._with_other_operands(witness, path, observed, neighbours)
            yield from neighbours.rejected

        for tree in programs():
            if tree not in observed and commands.work <= limit:
                instances = observed[tree] = self.instances(tree)
                own = {each for each in instances.values() if each.constructor == constructor}
                if tree in passing or not own <= seen:
                    seen |= own
                    answers = {_key(place): each.answer for place, each in instances.items()}
                    samples.append(Sample(to_sexpr(tree, start), tree in passing, answers))
        return Behaviour(constructor, tuple(samples))

    def _with_other_operands(
        self, witness: Tree, path: NodePath, observed: dict[Tree, dict[NodePath, Instance]], neighbours: Neighbours
    ) -> list[Tree]:
        """The witness, with a term of each type, or each small literal and annotation, in each field of one term."""
        judged: dict[Sort, dict[str | None, Tree]] = {}
        written: dict[Sort, list[Tree]] = {}
        trees = [*observed, *neighbours.failing[:_MOST_SOURCES], *neighbours.rejected]
        sites = [(site, observed.get(tree, {})) for tree in trees for site in sites_of(tree, self._syntax.start)]
        for site, instances in sorted(sites, key=lambda pair: pair[0].size):
            written.setdefault(site.sort, []).append(site.tree)
            if (instance := instances.get(site.path)) and instance.answer is not None:
                judged.setdefault(site.sort, {}).setdefault(instance.answer, site.tree)
        term = tree_at(witness, path)
        choices = [
            list(dict.fromkeys([own, *judged.get(sort, {}).values(), *written[sort]]))[:_MOST_OPERANDS]
            for own, sort in term.fields()
        ]
        tuples = _combinations(choices)
        return [replaced(witness, path, Tree(term.rule, children)) for children in tuples]

    def drift(self, behaviour: Behaviour) -> Drift:
        changed: dict[Instance, str] = {}
        regressions = []
        for tree, sample in sorted(self._readable(behaviour), key=lambda pair: size_of(pair[0])):
            instances = self.instances(tree) if sample.answers else {}
            differing = (
                path for path, each in instances.items() if sample.answers.get(_key(path), each.answer) != each.answer
            )
            first = next(differing, None)
            own = None if first is None else _responsible(tree, first, instances, behaviour.constructor)
            if own is not None and own.answer is not None:
                changed.setdefault(own, sample.program)
            if sample.passes and (first is None or own) and isinstance(self._runner.run(tree).label, Fault):
                regressions.append(sample.program)
        return Drift(frozenset(changed), next(iter(changed.values()), ""), next(iter(regressions), ""))

    def _readable(self, behaviour: Behaviour) -> Iterator[tuple[Tree, Sample]]:
        for sample in behaviour.samples:
            with suppress(UsageError):  # the grammar has changed
                yield read_program(sample.program, self._syntax), sample


def _combinations(choices: list[list[Tree]]) -> list[tuple[Tree, ...]]:
    """Those of the first few choices for each field come first, and the rest are sampled."""
    random, ranks = Random(0), [range(len(each)) for each in choices]
    if math.prod(map(len, ranks)) <= 100 * _MOST_TRIED:
        picks = sorted(product(*ranks), key=lambda pick: max(pick, default=0))[: 2 * _MOST_TRIED // 3]
    else:
        picks = []
    picks += [tuple(map(random.choice, ranks)) for _ in range(_MOST_TRIED - len(picks))]
    return [tuple(each[rank] for each, rank in zip(choices, pick, strict=True)) for pick in picks]


def _traced(recording: Recording) -> Iterator[tuple[NodePath, str | None]]:
    for check in recording.checks:
        for visit in visit_of(check, recording.node_of).as_they_end():
            if visit.node is not None and visit.node.path is not None:
                yield visit.node.path, _answer(visit, recording)


def _answer(judgement: Visit, recording: Recording) -> str | None:
    if judgement.raised:
        return None
    return _NUMBER.sub("#", _text(recording.silhouettes.of(type_in(judgement, recording))))


def _text(silhouette: Silhouette) -> str:
    return f"{silhouette.head}({' '.join(map(_text, silhouette.parts))})" if silhouette.parts else silhouette.head


def _instance(term: Tree, path: NodePath, answers: dict[NodePath, str | None]) -> Instance:
    def given(tree: Tree, path: NodePath) -> Iterator[str | None]:
        for index, child in enumerate(tree.children):
            if (place := (*path, index)) in answers:
                yield answers[place]
            else:
                yield repr(child.rule.make) if child.rule.kind == "atom" else child.rule.name
                yield from given(child, place)

    return Instance(term.rule.name, tuple(given(term, path)), answers[path])


def _responsible(tree: Tree, path: NodePath, instances: dict[NodePath, Instance], constructor: str) -> Instance | None:
    """The use of the constructor's rule to which a change at the path is due. A variable's is due to its binder."""
    names = set(names_in(tree_at(tree, path)))
    is_a_leaf = not any(len(other) > len(path) and other[: len(path)] == path for other in instances)
    for length in range(len(path), -1, -1) if is_a_leaf else [len(path)]:
        instance, is_the_term = instances.get(path[:length]), length == len(path)
        binds = not names.isdisjoint(names_in(tree_at(tree, path[:length])))
        if instance and instance.constructor == constructor and (is_the_term or binds):
            return instance
    return None


def _key(path: NodePath) -> str:
    return ".".join(map(str, path))
