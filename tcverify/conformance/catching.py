"""Planting bugs in the reference, and finding a least program that shows each."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from random import Random
from typing import Any, NamedTuple

from tcverify.adequacy.bench import Bench, Ran
from tcverify.adequacy.editing import Change, Code, Definition, span
from tcverify.adequacy.planting import Planting, plantings
from tcverify.adequacy.reshaping import cuts
from tcverify.model.space import Space
from tcverify.model.syntax import Tree, size_of
from tcverify.model.wellformed import is_program
from tcverify.search.question import Job

_MOST_BUGS, _MOST_CUTS = 600, 80
#: The share of the work for trying the bugs on the programs that are given.
_SWEEP = 0.45
#: Then: how many bugs are aimed at in a round, how many nodes a witness may gain, and how many more are kept for one.
_ROUND, _GROWTH, _MOST_OTHERS = 24, 10, 12
#: A bug is tried on so many programs, then on one in two of as many more, and so on.
_KEEN_TRIES = 150


class Catch(NamedTuple):
    planted: int
    #: One for each bug that was shown.
    witnesses: list[Tree]
    #: More that show them, in other ways.
    others: list[Tree]


def bugs_for(job: Job) -> list[Planting]:
    """Call it before any runner is made. Some may be in code that is no part of the checker, and are never reached."""
    code = Code(job.question)
    definitions = [each for each in code.definitions if each.node.name not in ("__init__", "__post_init__")]
    found = {(bug.node, bug.text): bug for bug in plantings(code, definitions)}
    for definition in definitions:
        for change, node, text in _oversights(definition):
            found.setdefault((node, text), Planting(definition, change, node, text))
    bugs = sorted(found.values(), key=lambda bug: (bug.definition.file, span(bug.node)))
    return [bugs[number] for number in sorted(Random(job.seed).sample(range(len(bugs)), min(len(bugs), _MOST_BUGS)))]


def _oversights(definition: Definition) -> Iterator[Change]:
    """Beyond the bugs that can make a checker unsound: every test, and every update of state, must matter somewhere."""
    for node in definition.nodes:
        match node:
            case ast.If(test=test) | ast.IfExp(test=test) if not _binds_a_name(test):
                yield from (("take one branch always", test, text) for text in ("True", "False"))
            case ast.Assign(targets=[ast.Attribute() as target], value=value):
                yield "forget an update", value, f"({ast.unparse(value)}, {ast.unparse(target)})[1]"


def _binds_a_name(test: ast.expr) -> bool:
    return any(isinstance(node, ast.NamedExpr) for node in ast.walk(test))


def shows(bench: Bench, tree: Tree, plain: Ran, bug: int) -> bool:
    """Whether a bug changes the answer to a program. `plain` is its run with no bug."""
    if not plain.chances.get(bug) or not (plain.admitted or plain.is_rejected):
        return False
    bugged = bench.run(tree, bug)
    return not bench.agree(bugged, plain) if plain.admitted and bugged.admitted else bugged.label != plain.label


class Catcher:
    """Only for a worker: the bugs stay in the user's code, switched off. `vary` gives a program like another."""

    def __init__(
        self, job: Job, bugs: list[Planting], same_type: Callable[[Any, Any], object], vary: Callable[[Tree], Tree]
    ) -> None:
        self._vary, self._syntax = vary, job.question.syntax
        self._bench, self._space, self._random = Bench(job, bugs, same_type), Space(self._syntax), Random(job.seed)
        self._plain: dict[Tree, Ran] = {}
        #: For each bug that some program has reached, how many it could have changed; and some of those.
        self._reached: Counter[int] = Counter()
        self._visitors: dict[int, list[Tree]] = {}
        #: For each bug that has been shown: a least witness, then others by how they go through the checker.
        self._witnesses: dict[int, dict[Hashable, Tree]] = {}

    def catch(self, programs: Sequence[Tree], work: float) -> Catch:
        """`programs` come worthiest first, and `work` is in runs."""
        bench = self._bench
        for tree in programs:
            if bench.work < _SWEEP * work:
                self._try(tree)
        while bench.work < work and self._witnesses:
            for bug in self._aims():
                bench.work += 1
                self._walk_from(bug)
        bench.run(programs[0])  # which switches the last bug off
        found = [[*each.values()] for each in self._witnesses.values()]
        others = [sorted(rest, key=size_of)[:_MOST_OTHERS] for _, *rest in found]
        return Catch(len(self._reached), [each[0] for each in found], [*filter(None, chain(*zip_longest(*others)))])

    def _try(self, tree: Tree) -> None:
        """On the bugs that have not been shown."""
        for bug, chances in self._run(tree).chances.items():
            self._reached[bug] += chances > 0
            if chances and bug not in self._witnesses:
                self._visitors.setdefault(bug, []).append(tree)
                if self._reached[bug] % (1 + self._reached[bug] // _KEEN_TRIES) == 0 and self._shows(tree, bug):
                    self._witnesses[bug] = {None: self._shrunk(tree, bug)}

    def _aims(self) -> list[int]:
        """Some bugs that have not been shown, their neighbours in the source, and some that take large programs.

        A witness of a bug is a program on which that part of the checker matters. So are many programs like it, and
        those are likely to show other bugs there, which nobody has planted.
        """
        random, shown = self._random, [*self._witnesses]
        weights = [size_of(self._witnesses[bug][None]) ** 3 for bug in shown]
        aims = random.choices(shown, weights, k=_ROUND)
        missed = [bug for bug in self._visitors if bug not in self._witnesses]
        for bug in random.choices(missed, k=_ROUND // 4) if missed else ():
            nearest = sorted(shown, key=lambda other: abs(other - bug))[:4]
            aims += [bug, *random.choices(nearest, [weights[shown.index(each)] for each in nearest], k=2)]
        return aims

    def _walk_from(self, bug: int) -> None:
        known = self._witnesses.get(bug)
        starts = [*known.values()] if known else self._visitors[bug]
        tree = self._vary(min(self._random.choices(starts, k=2), key=size_of))
        if tree in self._plain or size_of(tree) > size_of(starts[0]) + _GROWTH or not is_program(tree, self._syntax):
            return
        self._try(tree)
        if not known and bug not in self._witnesses and self._shows(tree, bug):
            self._witnesses[bug] = {None: self._shrunk(tree, bug)}
        elif known and (route := frozenset(self._run(tree).chances.items())) not in known and self._shows(tree, bug):
            known[route] = tree

    def _run(self, tree: Tree) -> Ran:
        if tree not in self._plain:
            self._plain[tree] = self._bench.run(tree)
        return self._plain[tree]

    def _shows(self, tree: Tree, bug: int) -> bool:
        return shows(self._bench, tree, self._run(tree), bug)

    def _shrunk(self, tree: Tree, bug: int) -> Tree:
        def holds(candidate: Tree) -> bool:
            is_smaller = size_of(candidate) < size_of(tree) and is_program(candidate, self._syntax)
            return is_smaller and self._shows(candidate, bug)

        while smaller := next(filter(holds, islice(cuts(tree, self._space), _MOST_CUTS)), None):
            tree = smaller
        return tree
