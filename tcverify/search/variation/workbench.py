"""Running the programs that guided search makes up, and noticing those that meet a goal."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from operator import itemgetter

from tcverify.model.outcomes import Ending
from tcverify.model.reading import sequence_rule
from tcverify.model.space import UNBOUNDED, size_within
from tcverify.model.syntax import Dialect, Rule, Sort, Tree, build
from tcverify.runtime.logbook import Call
from tcverify.search.enumerate.lazy import LazyBuilder
from tcverify.search.enumerate.partial import Hole
from tcverify.search.question import Contains, Job, Tag
from tcverify.search.runner import Run, Runner
from tcverify.search.variation.sites import list_rule_within

#: With no bound on size, programs still stop growing here, and lists here.
_LARGEST, _LONGEST = 1_000, 12
#: How many recent programs are remembered, so as not to run them again.
_MEMORY = 200_000
#: Calls and loop turns that an evaluation may take for each position of its program: at first, at least and at most.
#: A longer one is abandoned unless that could be a finding.
_FIRST_PACE, _LEAST_PACE, _MOST_PACE = 50.0, 6.0, 400.0
_CHECKER_STEPS = 20_000
#: One run in so many has the most.
_PATIENT_RUNS = 32
#: What a run costs beside its program and its calls, in positions.
_OVERHEAD = 25
#: How many positions a program with holes is taken to have.
_LAZY_POSITIONS = 50
#: A call's function and its branches.
_PATH = itemgetter(0, 3)


class Bench:
    def __init__(self, job: Job, narrows: bool = False) -> None:
        self._question = question = job.question
        self.depth, self.size = job.bounds.depth or UNBOUNDED, job.bounds.size or _LARGEST
        self._is_bounded = not job.bounds.endless or any(rule.limit for rule in question.syntax.rules)
        self._any_width = job.any_width
        self._longer: dict[tuple[Sort, int], Rule | None] = {}
        #: Whether it can run programs with holes. Those keep to no bounds, and a command must be sent a whole program.
        self.can_narrow = narrows and not self._is_bounded and not question.commands
        self._decide: Callable[[Hole], Rule]
        prepare = None
        if self.can_narrow:
            self._lazy = LazyBuilder(lambda hole: self._decide(hole), question.syntax, question.dialect)
            prepare = self._lazy.install
        self.runner = Runner(question, job.bounds.fuel, logging=True, prepare=prepare)
        self._full_cap, self._pace, self._allowed_pace = self.runner.meter.cap, _FIRST_PACE, _FIRST_PACE
        #: Of the program that was run last: its subtrees and its objects in the order of `sites_of`, and the number
        #: of each object that is a node, by its identity.
        self.trees: list[Tree] = []
        self.objects: list[object] = []
        self.nodes: dict[int, int] = {}
        self._hits: list[tuple[Tree, Run]] = []
        self.runs = self.admitted = 0
        #: A measure of the time spent that is the same on any machine.
        self.work = 0
        self.was_admitted = False
        #: The calls and loop turns of the last evaluation.
        self.steps = 0
        self._tried: set[int] = set()
        self._wanted = frozenset[Tag]().union(*question.goals)
        self._seeks_constructors = any(Contains.of(rule) in self._wanted for rule in question.syntax.constructors)

    def take_hits(self) -> list[tuple[Tree, Run]]:
        """The programs that may meet a goal, since this was last called."""
        hits, self._hits = self._hits, []
        return hits

    def list_rule(self, sort: Sort, length: int) -> Rule | None:
        """The rule for a list of this length, if the bounds allow one."""
        assert sort.items is not None
        if (sort, length) not in self._longer:
            may_grow = self._any_width and length <= _LONGEST and any(r.kind == "node" for r in sort.items[1].rules)
            self._longer[sort, length] = (sequence_rule if may_grow else list_rule_within)(sort, length)
        return self._longer[sort, length]

    def run_if_new(self, tree: Tree) -> Run | None:
        key = hash(tree)
        if key in self._tried:
            self.work += 2
            return None
        if len(self._tried) >= _MEMORY:
            self._tried.clear()
        self._tried.add(key)
        return self.run(tree)

    def run(self, tree: Tree, patiently: bool = False) -> Run | None:
        """None if the program is outside the bounds."""
        if self._is_bounded and size_within(tree, self.depth) > self.size:
            self.work += 4
            return None
        outcome = self.run_anyway(tree, patiently)
        if self.is_wanted(outcome) or outcome.marks or (self._seeks_constructors and outcome.admitted):
            self._hits.append((tree, outcome))
        return outcome

    def run_anyway(self, tree: Tree, patiently: bool = False) -> Run:
        runner, meter = self.runner, self.runner.meter
        self.runs += 1
        self._allowed_pace = _MOST_PACE if patiently or not self.runs % _PATIENT_RUNS else self._pace
        meter.cap = min(self._full_cap, _CHECKER_STEPS)
        outcome = runner.run_built(self._build, tree)
        if outcome.label in self._wanted and outcome.label in (Ending.UNDECIDED, self._question.overflow):
            self._allowed_pace, meter.cap = UNBOUNDED, self._full_cap
            outcome = runner.run_built(self._build, tree)
        self.was_admitted, self.steps = outcome.admitted, meter.cap - meter.steps
        self.admitted += outcome.admitted
        self.work += _OVERHEAD + len(self.trees) + len(runner.log)
        if outcome.label == Ending.FINE:  # about one in a hundred is to take over half of what is allowed
            is_long = 2 * self.steps > self._pace * (len(self.trees) + 4)
            self._pace = min(self._pace * 1.1, _MOST_PACE) if is_long else max(self._pace * 0.998, _LEAST_PACE)
        return outcome

    def is_wanted(self, outcome: Run) -> bool:
        return outcome.label in self._wanted

    def run_lazily(self, root: Hole, decide: Callable[[Hole], Rule]) -> Run:
        """Each hole is decided when it is read. Only the outcome may be used: the log is of no whole program."""
        runner, self._decide = self.runner, decide
        self.runs += 1
        runner.meter.cap = min(self._full_cap, int(self._pace * _LAZY_POSITIONS))
        outcome = runner.run_built(self._lazy.build, root)
        self.work += _OVERHEAD + 2 * len(runner.log)
        return outcome

    def paths(self) -> dict[Hashable, None]:
        """The ways through the user's functions that the last run took."""
        return dict.fromkeys(map(_PATH, self.runner.log))

    def checker_paths(self) -> list[tuple[object, int]]:
        """Each call that the checker made on the last program, as its function and its branches."""
        return [*map(_PATH, self.checker_log())]

    def checker_log(self) -> list[Call]:
        return self.runner.log[: self.runner.premise_calls] if self.was_admitted else self.runner.log

    def _build(self, tree: Tree, dialect: Dialect | None) -> object:
        if dialect is not None:
            return build(tree, dialect)
        nodes, objects, trees = self.nodes, self.objects, self.trees
        nodes.clear()
        objects.clear()
        trees.clear()

        def make(tree: Tree) -> object:
            rule, children = tree
            trees.append(tree)
            objects.append(rule.make)
            if rule.kind == "atom":
                return rule.make
            number = len(objects) - 1
            if rule.kind == "sequence":
                made = rule.make(map(make, children))
            else:
                made = rule.apply([*map(make, children)]) if rule.by_keyword else rule.make(*map(make, children))
                nodes[id(made)] = number
            objects[number] = made
            return made

        program = make(tree)
        self.runner.meter.cap = min(self._full_cap, int(self._allowed_pace * (len(trees) + 4)))
        return program
