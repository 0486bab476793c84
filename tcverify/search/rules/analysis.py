"""The fixpoint: run every rule in every situation until nothing more is learnt.

Cheap tasks go first, so that the costly ones, such as a join of every pair of types, usually run only once.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import NamedTuple

from tcverify.model.hints import SIGNALS
from tcverify.model.syntax import Dialect, Rule, Sort, Syntax
from tcverify.search.question import Functions
from tcverify.search.rules.alarms import Alarm, alarm_of
from tcverify.search.rules.facts import Bucket, Facts
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.holes import Part
from tcverify.search.rules.judge import Judge, Situation
from tcverify.search.rules.paths import Path, RandomPath
from tcverify.search.rules.provenance import alphabets
from tcverify.search.rules.schemas import Spellings
from tcverify.search.rules.tasks import Failed, Instances, Trouble
from tcverify.search.rules.terms import exported
from tcverify.search.rules.validators import Validator
from tcverify.search.rules.world import AnyLink, Entangled, Place, Pruned, Restart, Side, Unmodelled, Wrong

#: Paths of one task before another may have a turn.
_TURN, _SAMPLED_TURN = 400, 60
#: Turns start short, since what the other tasks learn at first makes a task begin again.
_FIRST_TURN = 40
#: A task of fewer paths is run again at once. A longer one waits until the others have had so many times as many.
_CHEAP, _RERUN = 150, 4
_MOST_RESTARTS = 300
#: Paths for which cheap tasks may overrun. Until they are done, a restart may yet withdraw an alarm or a refusal.
_GRACE = 3_000
#: The same in calls and loop turns, after a refusal.
_GRACE_STEPS = 100_000
_MOST_REFUSALS = 10
#: Paths at the first depth, once a sort has been opened in place.
_MOST_INLINED = 15_000
#: Facts that are carried along edges between two turns.
_CARRIED = 600
_PROOFS = 8


class Refusal(NamedTuple):
    """An assumption of the argument that does not hold, as a sentence, and where that showed."""

    reason: str
    place: Place
    side: Side


@dataclass(eq=False)
class _Task:
    run: Callable[[], None]
    #: The enumeration in progress, or None when it is done.
    path: Path | None = None
    #: The universe's version and the number of facts when the enumeration began.
    stamp: tuple[int, int] = (-1, 0)
    reads: set[Bucket] = field(default_factory=set)
    paths: int = 0
    #: The task with the least goes next.
    cost: int = 0
    #: Whether some of its paths have been taken at random.
    is_probed: bool = False
    #: The function whose paths were not all taken, if there is one.
    disturbed_at: Place | None = None


class Analysis:
    def __init__(self, subject: Functions, syntax: Syntax, random: Random, dialect: Dialect) -> None:
        self.machine = Machine(syntax, [*subject.roots, *dialect.values()])
        rejects = {Side.CHECKER: subject.rejects, Side.RIVAL: subject.rival_rejects}
        self.judge = Judge(self.machine, rejects, is_diff=subject.rival is not None)
        with self.machine.running():
            self.instances = Instances(self.judge, subject)
        self._random, self._restarts = random, 0
        #: How many times a rule has been run, in all.
        self.runs = 0
        #: Whether it only takes random paths, in search of an alarm. It then shows nothing by ending without one.
        self.is_sampling = False
        #: The refusal for which a sort was opened in place. It stands if that takes too many paths.
        self._inlined_for: Refusal | None = None
        self._alphabets: list[tuple[Hashable, ...]] = []
        self.forget()

    def forget(self) -> None:
        """Start again, keeping only what has been found out about how the language is written."""
        machine = self.machine
        for each in (machine.universe, machine.links, self.judge, self.instances):
            each.forget()
        machine.library.obligations.clear()
        machine.world.written.clear()
        machine.world.kept.clear()
        self.spellings: Spellings = {}
        self.alarms: dict[Hashable, Alarm] = {}
        machine.values.facts = Facts(machine.world)
        self.set_depth(machine.world.depth)

    def set_depth(self, depth: int) -> None:
        world = self.machine.world
        world.depth, world.bounded = depth, False
        self.machine.values.facts.reopen()
        self._tasks: dict[Hashable, _Task] = {}
        self.refusal: Refusal | None = None
        self._steps_in_vain = 0
        self.is_done = False

    def sample(self, depth: int) -> None:
        """Start to look for alarms at a depth at which there may be too many paths to take them all.

        A bug seldom needs more than two type constructors, and with two there are few paths. So each pair has a turn.
        """
        universe = self.machine.universe
        if not self.is_sampling:  # the first depths show what the types are
            self.set_depth(1)
            self.advance(_GRACE)
            self.is_sampling = True
            self.set_depth(2)
            self.advance(_TURN)
        if not self._alphabets:
            schemas = [schema for group in self.instances.schemas.values() for schema in group.values()]
            self._alphabets = alphabets(universe, schemas, self._random)
        self.alarms, universe.alphabet = {}, self._alphabets.pop()
        self.machine.values.facts = Facts(self.machine.world)
        about_types = {key: task for key, task in self._tasks.items() if isinstance(key, Sort | Validator)}
        self.set_depth(depth)
        self._tasks.update(about_types.items())

    def advance(self, paths: int) -> None:
        """Work until the cheap tasks have nothing left to do, and about this many paths have been run, or all have."""
        limit = self.runs + paths
        with self.machine.running():
            while True:
                try:
                    facts = self.machine.values.facts
                    is_closed = (
                        facts.close(_SAMPLED_TURN * 2, self._random) if self.is_sampling else facts.close(_CARRIED)
                    )
                    task = min(self._unfinished(), key=lambda each: each.cost, default=None)
                    if task is None and not is_closed:
                        if self.runs >= limit:
                            return
                        limit -= _TURN
                        continue
                    self.refusal = self.refusal or self._lost_cause()
                    is_hopeless = self.runs > limit + (_GRACE if self.alarms or self.refusal else 0)
                    is_costly = task is None or task.cost >= _TURN or is_hopeless
                    if task is None and self.refusal is None:
                        self.refusal = self._broken_assumption()
                    if task is None or (is_costly and self.refusal is not None):
                        self.is_done = True
                        return
                    if is_costly and self.runs >= limit:
                        return
                    self._turn(task)
                except Restart:
                    self._restarts += 1
                    self.forget()
                    if self._restarts > _MOST_RESTARTS:
                        self._refuse(Unmodelled("builds types that never settle"))
                        self.is_done = True
                        return
                except Unmodelled as error:
                    self._refuse(error)
                    self.is_done = True
                    return

    def _wanted(self) -> Iterator[tuple[Hashable, Callable[[], None]]]:
        instances, nodes = self.instances, self.machine.nodes
        yield None, instances.program
        situations = list(self.judge.situations)
        paired = {each.checker for each in situations if _is_paired(each)}
        for situation in situations:
            if situation.other is not None or situation.checker not in paired:
                for rule in nodes.rules[situation.checker.sort]:
                    yield (situation, rule), partial(instances.rule, situation, rule)
        for stray in self.judge.strays:
            for rule in nodes.rules[stray.sort] if all(each.other is not stray for each in situations) else ():
                yield (stray, rule), partial(instances.stray, stray, rule)
        for sort in nodes.type_sorts:
            yield sort, partial(self._list_annotations, sort)
        for validator in self.judge.validators.known.values():
            yield validator, partial(instances.validate, validator)
        for obligation in self.machine.library.obligations:
            yield obligation, partial(instances.printable, obligation)
        for assumption in instances.assumed:
            yield assumption, partial(instances.invariant, *assumption)

    def _unfinished(self) -> list[_Task]:
        """The newest first, so that a context which grows is seen to before its variants multiply."""
        tasks = [self._tasks.get(key) or self._tasks.setdefault(key, _Task(run)) for key, run in self._wanted()]
        return [task for task in reversed(tasks) if task.path is not None or self._is_stale(task)]

    def _version(self) -> int:
        return self.machine.universe.version + (len(self.judge.situations) if self.judge.was_unpaired else 0)

    def _is_stale(self, task: _Task) -> bool:
        return task.stamp[0] != self._version() or self.machine.values.facts.grown_since(task.stamp[1], task.reads)

    def _turn(self, task: _Task) -> None:
        facts = self.machine.values.facts
        facts.reads = task.reads
        if task.path is None or (self._is_stale(task) and not self.is_sampling):
            task.path = RandomPath(self._random) if self.is_sampling else Path()
            task.stamp, task.paths, task.disturbed_at = (self._version(), facts.count), 0, None
        path, before = task.path, self.runs
        self.judge.unpaired = False
        turn = _SAMPLED_TURN if self.is_sampling else min(max(task.paths, _FIRST_TURN), _TURN)
        task.path = self._follow(task, path, turn)
        task.paths += self.runs - before
        if task.path is not None and not (task.is_probed or self.is_sampling):
            task.is_probed = True  # what comes last in order, such as a refusal, is often met at once by chance
            self._follow(task, RandomPath(self._random), _FIRST_TURN)
        if path.disturbed or self.judge.unpaired:
            task.disturbed_at = self.machine.last_place()
        if self.is_sampling:
            task.cost += _TURN
        elif task.path is not None:
            task.cost += turn
        else:
            task.cost = task.paths if task.paths < _CHEAP else task.cost + _RERUN * task.paths

    def _follow(self, task: _Task, path: Path, count: int) -> Path | None:
        """Run so many paths. Gives None if there are no more, or if it is no use going on."""
        refusals = 0
        for _ in range(count):
            refusals += 0 if self._attempt(task.run, path) else 1
            self._steps_in_vain += self.machine.world.steps_taken if self.refusal else 0
            if refusals > _MOST_REFUSALS or self._steps_in_vain > _GRACE_STEPS or not path.advance():
                return None
        return path

    def _attempt(self, run: Callable[[], None], path: Path) -> bool:
        """Run one path, and note any alarm. False if it met something that is not modelled."""
        self.runs += 1
        self.machine.begin(path)
        self.judge.begin()
        self.instances.run = None
        try:
            try:
                run()
            except (*SIGNALS, Failed) as error:
                raise self.machine.world.signal or error from error.__cause__
            if self.machine.world.signal is not None:  # the user's code caught it
                raise self.machine.world.signal
        except Pruned:
            pass
        except (Failed, Wrong) as error:
            self._alarm(error)
        except Restart:
            raise
        except SIGNALS as error:
            self._refuse(error)
            if isinstance(error, Entangled):
                self._inline()
            return False
        return True

    def _inline(self) -> None:
        """Statements that declare variables for those after them have no rule of their own, but their block has."""
        nodes, run = self.machine.nodes, self.instances.run
        own = run.node.sort if run and sum(rule.kind == "node" for rule in run.node.sort.rules) > 1 else None
        sort, nodes.looked_at = nodes.looked_at or own, None
        if sort and nodes.inline(sort):
            self._inlined_for = self._inlined_for or self.refusal
            raise Restart

    def _refuse(self, error: BaseException) -> None:
        if self.refusal is None:
            side = self.machine.world.side
            what = str(error) if isinstance(error, Unmodelled) else "recurses on something other than its subterms"
            run = self.instances.run
            rule = f", in the rule for {run.node.rule!r}," if run and run.node.rule else ""
            self.refusal = Refusal(f"the {side.value}{rule} {what}", self._place(error), side)

    def _place(self, error: BaseException | None) -> Place:
        """The innermost line of the user's that the exception passed, or else the function that was running."""
        users = self.machine.world.users
        frames = list(traceback.walk_tb(error.__traceback__)) if error else []
        lines = [Place(frame.f_code.co_filename, line) for frame, line in frames if id(frame.f_code) in users]
        return lines[-1] if lines else self.machine.last_place()

    def _alarm(self, error: Failed | Wrong) -> None:
        cause = error.__cause__ if isinstance(error, Failed) else error
        is_checking = self.machine.world.side is not Side.EVALUATOR
        wrong = Trouble.CHECKER_CRASH if is_checking else Trouble.GOES_WRONG
        trouble, run = error.trouble if isinstance(error, Failed) else wrong, self.instances.run
        place = self._place(cause) if cause else None
        key = trouble, run and run.node.rule, place
        if key not in self.alarms:
            self.alarms[key] = alarm_of(self.machine, run, trouble, cause, place)
        proofs, values = self.alarms[key].proofs, self.machine.values
        size = sum(each.fact.proof.size for each in values.opened)
        if len(proofs) < _PROOFS or (size < proofs[-1].size and self._random.random() < 0.3):
            # Where the checkers disagree about a subterm's context, a term for either may show it.
            shown = run.schema(lambda hole: self._random.choice(hole.premises)) if run else None
            if shown is not None:
                shown[0].is_suspect = is_checking
            proofs[_PROOFS - 1 :] = []
            proofs.insert(0, values.proof([], shown))
            proofs.sort(key=lambda proof: proof.size)

    def _list_annotations(self, sort: Sort) -> None:
        nodes, universe = self.machine.nodes, self.machine.universe
        nodes.is_listing = True
        try:
            part = nodes.root(sort, self.machine.world.pick(nodes.rules[sort]))
            term = universe.term(part.value)
        finally:
            nodes.is_listing = False
        universe.learn_shapes(term, universe.domain(sort))
        blanks: list[Part] = []
        template = nodes.template(part, blanks)
        if all(blank.alias is not None for blank in blanks):
            pattern = exported([*(blank.alias for blank in blanks), term])[-1]
            self.spellings.setdefault(sort, {}).setdefault(pattern, (template, [blank.sort for blank in blanks]))

    def _lost_cause(self) -> Refusal | None:
        if self.alarms and self.judge.flow_facts and self.instances.subject.rival is None:
            reason = "the checker passes down facts about variables that their types do not show, as flow typing does"
            return Refusal(reason, self.judge.flow_facts, Side.EVALUATOR)
        if self.machine.world.depth == 1 and self.runs > _MOST_INLINED and not self.is_sampling:
            return self._inlined_for
        return None

    def _broken_assumption(self) -> Refusal | None:
        """What can be checked only once every rule has been run."""
        machine, world = self.machine, self.machine.world
        for file, line, what in machine.unreadable:
            return Refusal(f"the language's code cannot be followed: {what}", Place(file, line), Side.CHECKER)
        for (side, cls), place in world.written.items():
            if (side, cls) in world.kept:
                what = "scope" if cls is AnyLink else cls.__name__
                return Refusal(f"the {side.value} changes a {what} that it also keeps", place or machine.home, side)
        for side in self.judge.untidy & self.judge.guarding.keys():
            return Refusal(
                f"the {side.value} catches an exception that may leave its state changed",
                self.judge.guarding[side] or machine.home,
                side,
            )
        if machine.writes.annotates and self.judge.checks_twice:
            return Refusal(
                "the checker writes on the program's nodes, and checks some twice", machine.last_place(), Side.CHECKER
            )
        for key, _ in self._wanted():
            if place := self._tasks[key].disturbed_at:
                reason = "a rule does not behave the same way each time, or has no counterpart in the other checker"
                return Refusal(reason, place, Side.CHECKER)
        results = [machine.universe.domain(each.checker).shapes for each in self.judge.situations]
        heads = {shape.head for shapes in results for shape in shapes}
        is_wrapped = any(shape.arity and not shape.weight for shapes in results for shape in shapes)
        for sort in machine.nodes.type_sorts if world.bounded and not (is_wrapped or self.is_too_shallow) else ():
            if heads.isdisjoint(shape.head for shape in machine.universe.domain(sort).shapes):
                reason = f"the checker compares or stores {sort.name}, which is not a type"
                return Refusal(reason, machine.last_place(), Side.CHECKER)
        return self._unbounded_annotation() if world.bounded else None

    def _unbounded_annotation(self) -> Refusal | None:
        """The bound is on the types of subterms and variables, but only annotations within it have been tried."""
        is_diff = self.instances.subject.rival is not None
        visited = {each.checker.sort for each in self.judge.situations if each.other is not None or is_diff}
        for sort, (rule, place) in self.instances.unbounded.items():
            if sort not in visited:
                where = f", in the rule for {rule!r}," if rule else ""
                reason = f"the checker{where} looks into a {sort.name} that is not the type of a subterm or a variable"
                return Refusal(reason, place, Side.EVALUATOR)
        return None

    def rules_checked(self) -> int:
        """One for each constructor in each way that its terms are checked and run, and one for the top level."""
        rules = self.machine.nodes.rules
        return 1 + sum(len(rules[each.checker.sort]) for each in self.judge.situations if each.other is not None)

    @property
    def is_too_shallow(self) -> bool:
        """Whether no rule was reached, because the initial context alone has types that are too deep."""
        return self.machine.world.bounded and not self.judge.situations

    def untested(self) -> list[Rule]:
        """The constructors of terms that no rule accepted."""
        nodes = self.machine.nodes
        rules = dict.fromkeys(rule for sort in nodes.term_sorts for rule in nodes.rules[sort] if rule.kind == "node")
        checked = {rule for each in self.judge.situations for rule in each.checker.sort.rules}
        return [rule for rule in rules if rule in checked and rule not in self.instances.accepted]


def _is_paired(situation: Situation) -> bool:
    return situation.other is not None and not situation.empty
