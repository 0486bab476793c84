"""Running one rule: the checker on a node with holes and then, if it accepts, the evaluator or the other checker."""

from __future__ import annotations

import contextlib
import enum
from collections import Counter
from collections.abc import Callable, Hashable
from types import GeneratorType, MethodType

from tcverify.model.definition import Stuck
from tcverify.model.hints import SIGNALS
from tcverify.model.syntax import Rule, Sort
from tcverify.runtime.survey import ABSENT
from tcverify.search.question import Functions
from tcverify.search.rules.addresses import Some
from tcverify.search.rules.arguments import ArgumentThawer, Supply
from tcverify.search.rules.holes import Hole, Part
from tcverify.search.rules.judge import Judge, Situation
from tcverify.search.rules.messages import Obligation
from tcverify.search.rules.premises import Judgement, Premise
from tcverify.search.rules.runs import Run
from tcverify.search.rules.schemas import Schema
from tcverify.search.rules.scopes import Folded
from tcverify.search.rules.terms import Shape, Term, Variable, identical
from tcverify.search.rules.validators import Validator
from tcverify.search.rules.world import Entangled, Object, Place, Restart, Side, Unmodelled, Wrong, force

_SCHEMAS = 100


class Trouble(enum.Enum):
    """What an alarm is about."""

    CHECKER_CRASH = "the checker crashes"
    GOES_WRONG = "the evaluator goes wrong"
    NOT_A_VALUE = "the result is not a value"
    WRONG_TYPE = "the result does not have its type"
    ACCEPTS_TOO_MUCH = "only the second checker accepts"
    REJECTS_TOO_MUCH = "only the reference accepts"
    DIFFERENT_TYPE = "the checkers give different types"
    DIFFERENT_CONTEXT = "the checkers check a subterm in different contexts"


class Failed(Exception):
    """The run shows that the induction does not go through. Its cause, if any, is the user's exception."""

    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


class Instances:
    def __init__(self, judge: Judge, subject: Functions) -> None:
        self.judge, self.subject, self.machine = judge, subject, judge.machine
        self._world, self._library = judge.machine.world, judge.machine.library
        self._other = Side.EVALUATOR if subject.rival is None else Side.RIVAL
        self.run: Run | None = None
        self.machine.values.schema = lambda: self.run.schema() if self.run else (None, [])
        self._library.on_turn = self._turn
        has_type = subject.has_type.__func__ if type(subject.has_type) is MethodType else subject.has_type
        if code := getattr(has_type, "__code__", None):
            judge.shortcut = id(code), self._has_type
            self._library.watched.add(id(code))
        self.forget()

    def forget(self) -> None:
        self.accepted: set[Rule] = set()
        #: Some of the accepted runs of each rule, and how many there have been. None is for whole programs.
        self.schemas: dict[Hashable, dict[Hashable, Schema]] = {}
        self._counts: Counter[Hashable] = Counter()
        #: Each sort that some rule looks into further than into the node's other types, with that rule and its place.
        self.unbounded: dict[Sort, tuple[Rule | None, Place]] = {}
        #: The rules that evaluate two or more subterms.
        self.sequences: set[Rule] = set()
        #: The tags of the addresses at which `has_type` has been taken to hold, and of which of their types.
        self.assumed: dict[tuple[Shape, int], None] = {}

    def _begin(self, node: Part, situation: Situation | None) -> Run:
        self.run = Run(self.judge, node, situation)
        return self.run

    def _record(self, run: Run) -> None:
        """Keep every schema of a rule that has few, and ever fewer of the rest."""
        if self._world.path.is_repeat():
            return
        key = run.situation and (run.situation.checker, run.node.rule)
        self._counts[key] += 1
        kept = self.schemas.setdefault(key, {})
        if self._counts[key] % (1 + len(kept) // _SCHEMAS) ** 2 == 0:
            schema = run.schema()[0]
            kept[schema.template, schema.types, tuple(schema.needs), tuple(schema.apart)] = schema

    def _note_depths(self, run: Run) -> None:
        for sort in run.unbounded_sorts():
            self.unbounded.setdefault(sort, (run.node.rule, self.machine.last_place()))

    def _turn(self) -> None:
        if self._world.side is Side.EVALUATOR and (self.judge.visited or self.machine.values.opened):
            self.machine.revisit(None)

    def _switch(self, side: Side) -> None:
        world = self._world
        world.side, world.guarded = side, False
        self.judge.was_rejected = False
        if side is Side.RIVAL:  # it gets objects of its own, made from the same choices
            for token in world.forced:
                token.value = token
            self.machine.universe.built.clear()

    # The checkers.

    def _checked(self, check: Callable[[], Object], thawer: ArgumentThawer | None) -> Object:
        """What a checker returns, or ABSENT if it rejects."""
        world, judge = self._world, self.judge
        try:
            result = check()
        except SIGNALS:
            raise
        except BaseException as error:
            world.require_faithful()
            is_passed_up = thawer is not None and type(error).__name__ in self.machine.caught
            if not isinstance(error, judge.rejects[world.side]) and not is_passed_up:
                raise Failed(Trouble.CHECKER_CRASH) from error
            if thawer is not None:
                judge.note_raised(error)
                self._note_exit(thawer)
            return ABSENT
        if judge.was_rejected:
            raise Unmodelled("catches the rejection of a subterm, and accepts the program")
        self._require_tidy(thawer)
        return result

    def _note_exit(self, thawer: ArgumentThawer) -> None:
        if self._world.effects and not thawer.is_restored():
            self.judge.untidy.add(self._world.side)

    def _require_tidy(self, thawer: ArgumentThawer | None) -> None:
        world = self._world
        if world.signal is not None:
            raise world.signal
        if world.effects and thawer is not None and not thawer.is_restored():
            raise Entangled("leaves its context, its environment or its own state changed")

    def _enter(self, run: Run, judgement: Judgement) -> tuple[Callable[[], Object], ArgumentThawer]:
        machine = self.machine
        machine.writes.hide(Side)
        thawer = ArgumentThawer(self._world, machine.links, run.node.force(), run)
        target, args, kwargs = thawer.call(judgement.skeleton, machine.writes.state[judgement.side])
        self.judge.is_tidy = thawer.is_restored
        return lambda: self.judge.invoke(target, args, kwargs), thawer

    def check(self, situation: Situation, rule: Rule) -> Run:
        """Run the checker's rule. The run has a `result` if it accepts."""
        run = self._begin(self.machine.nodes.root(situation.checker.sort, rule), situation)
        result = self._checked(*self._enter(run, situation.checker))
        if result is not ABSENT:
            run.result = self.machine.universe.term(result)
        return run

    def check_program(self) -> tuple[Run, Object]:
        run = self._begin(self.machine.nodes.part(self.machine.syntax.start), None)
        self.judge.is_root = True
        self.machine.entered = None
        self.machine.writes.reset()
        result = self._checked(lambda: self._library.callee(self.subject.typecheck)(run.node), None)
        return run, result

    # Whole tasks.

    def rule(self, situation: Situation, rule: Rule) -> None:
        run, universe = self.check(situation, rule), self.machine.universe
        if run.result is not None:
            universe.learn(run.result, universe.domain(situation.checker))
            if self._other is Side.EVALUATOR:
                if self.judge.is_refused(situation.checker, run.result):
                    return
                self.judge.contexts.note_type(run.result, universe.domain(situation.checker))
            self.accepted.add(rule)
            self._note_depths(run)
            self._record(run)
        if run.result is not None or self._other is Side.RIVAL:
            self._world.path.settle()
        if situation.other is None or self.judge.was_rejected:  # by induction the other checker rejects it too
            return
        if self._other is Side.RIVAL:
            asked = [premise for hole in run.holes() for premise in hole.premises]
            self._switch(Side.RIVAL)
            self._agree(run, asked, run.result, self._checked(*self._enter(run, situation.other)))
        elif run.result is not None:
            self._evaluate(run, situation.checker, situation.other)

    def stray(self, judgement: Judgement, rule: Rule) -> None:
        """Run a function of the other checker that has no counterpart. Only a `Restart` can come of it."""
        self._switch(Side.RIVAL)
        self.judge.is_straying = True
        run = Run(self.judge, self.machine.nodes.root(judgement.sort, rule), Situation(judgement, None))
        try:
            with contextlib.suppress(Failed, Unmodelled, Wrong):
                self._checked(*self._enter(run, judgement))
        finally:
            self.judge.unpaired = False

    def _evaluate(self, run: Run, checker: Judgement, evaluator: Judgement) -> None:
        judge, values, world = self.judge, self.machine.values, self._world
        scopes = [Folded(view, None, ()) for view in run.views.values()]
        premise = Premise(checker, list(run.types.values()), scopes, run.result)
        itself = Hole(self.machine.nodes, checker.sort, 0)
        itself.premises.append(premise)
        self._switch(Side.EVALUATOR)
        values.own_type = run.result
        evaluate, thawer = self._enter(run, evaluator)
        judge.own = run.node.value, evaluator.function, itself
        try:
            value, address = evaluate(), judge.value_address(premise, evaluator)
            for table in thawer.tables():
                self.machine.assignments.give_back(table)
            self._require_tidy(thawer)
        except SIGNALS:
            raise
        except BaseException as error:
            world.require_faithful()
            is_allowed = self._is_allowed(error)
            names = [cls.__name__ for cls in type(error).__mro__ if cls.__module__ != "builtins"]
            if not is_allowed and (isinstance(error, Stuck) or self.machine.caught.isdisjoint(names)):
                raise Failed(Trouble.GOES_WRONG) from error
            self._note_exit(thawer)
            value, address = error, judge.thrown_address(None if is_allowed else premise)
        world.check_cells()
        values.flow(value, address)
        if len(judge.visited) > 1 and len(set(map(id, judge.visited))) == len(list(run.holes())) and run.node.rule:
            self.sequences.add(run.node.rule)

    def _is_allowed(self, error: BaseException) -> bool:
        """A base class of `Stuck` does not allow it."""
        naming = [cls for cls in self.subject.allowed if issubclass(cls, Stuck) or not isinstance(error, Stuck)]
        return isinstance(error, tuple(naming))

    def _agree(self, run: Run, asked: list[Premise], wanted: Term, answer: Object) -> None:
        if answer is ABSENT:
            if wanted is not None and not self.judge.was_rejected:  # the reference would reject that subterm too
                raise Failed(Trouble.REJECTS_TOO_MUCH)
            return
        given = self.machine.universe.term(answer)
        if wanted is None:
            run.result = given
            raise Failed(Trouble.ACCEPTS_TOO_MUCH)
        if {id(each) for each in asked} != {id(each) for each in self.judge.agreed}:
            raise Failed(Trouble.DIFFERENT_CONTEXT)
        if not identical(wanted, given):
            raise Failed(Trouble.DIFFERENT_TYPE)

    def program(self) -> None:
        """The code around the recursion, on a whole program."""
        run, type_ = self.check_program()
        subject, callee = self.subject, self._library.callee
        if type_ is not ABSENT:
            self._note_depths(run)
            self._record(run)
        asked = [premise for hole in run.holes() for premise in hole.premises]
        if self.judge.was_rejected:
            return
        if subject.rival is not None:
            wanted = None if type_ is ABSENT else self.machine.universe.term(type_)
            self._switch(Side.RIVAL)
            self._agree(run, asked, wanted, self._checked(lambda: callee(subject.rival)(run.node), None))
            self._switch(Side.CHECKER)
            if wanted is not None and subject.same_type is not None:
                self._holds(Trouble.DIFFERENT_TYPE, lambda: callee(subject.same_type)(type_, type_))
        elif type_ is ABSENT:
            self.judge.note_rejected(asked)
        else:
            self._switch(Side.EVALUATOR)
            self._holds(Trouble.GOES_WRONG, lambda: self._finish(callee(subject.evaluate)(run.node), type_))

    def _finish(self, value: Object, type_: Object) -> bool:
        subject, library = self.subject, self._library
        self._world.check_cells()
        if type(value) is GeneratorType:
            raise Unmodelled("returns a generator, whose code never runs")
        if subject.is_value is not None and not library.force(library.callee(subject.is_value)(value)):
            raise Failed(Trouble.NOT_A_VALUE)
        if subject.has_type is not None and not library.force(library.callee(subject.has_type)(value, type_)):
            raise Failed(Trouble.WRONG_TYPE)
        return True

    def _holds(self, trouble: Trouble, test: Callable[[], Object]) -> None:
        try:
            holds = bool(force(test()))
        except (*SIGNALS, Failed):
            raise
        except BaseException as error:
            self._world.require_faithful()
            holds = trouble is Trouble.GOES_WRONG and self._is_allowed(error)
            if not holds:
                raise Failed(trouble) from error
        if not holds:
            raise Failed(trouble)

    # `has_type` as an invariant: it is assumed of each token at its own type, and shown of each value by induction.

    def _has_type(self, function: Object, *args: Object) -> Object:
        value, type_ = args[-2:]
        if self._world.side is Side.EVALUATOR and type(value) is Some and value.fact is None:
            universe = self.machine.universe
            for index in range(1, len(value.address)) if universe.is_type(type_) else ():
                if identical(value.address[index], universe.term(type_, keep=False)):
                    self.assumed[value.address[0], index] = None
                    return True
        return function(*args)

    def invariant(self, tag: Shape, index: int) -> None:
        """Show that every value at an address with this tag has the type at that index of the address."""
        self.run = None
        self._switch(Side.EVALUATOR)
        self.machine.writes.hide(Side)
        address = (tag, *[Variable(self._world, None) for _ in range(tag.arity)])
        value, type_ = self.machine.values.some(address), address[index]
        value.force()
        try:
            self._holds(
                Trouble.WRONG_TYPE, lambda: force(self._library.callee(self.subject.has_type)(value, type_)) is True
            )
        except Failed:
            self.judge.shortcut = None
            raise Restart from None

    def validate(self, validator: Validator) -> None:
        """Run a validator on one constructor of annotations."""
        machine, arguments = self.machine, list(validator.arguments)
        machine.writes.hide(Side)
        part = machine.nodes.root(validator.sort, self._world.pick(machine.nodes.rules[validator.sort]))
        arguments[validator.position] = part.value
        thawer = ArgumentThawer(self._world, machine.links, None, Supply())
        result = self._checked(lambda: validator.function(*arguments), thawer)
        if result is not ABSENT:
            self.judge.validators.learn(validator, part, result)

    def printable(self, obligation: Obligation) -> None:
        """Show that printing one more layer of a type, a term or a value raises nothing."""
        side, how, what = obligation
        machine, world = self.machine, self._world
        self.run, world.side = None, side
        machine.writes.hide(Side)
        if isinstance(what, Shape):
            token: Object = machine.values.some((what, *[Variable(world, None) for _ in range(what.arity)]))
        elif isinstance(what, Sort):
            world.side = Side.CHECKER if side is Side.EVALUATOR else side
            token = machine.nodes.root(what, world.pick(machine.nodes.rules[what]))
        else:
            token = Variable(world, what)  # type: ignore[arg-type]
        token.force()
        trouble = Trouble.CHECKER_CRASH if side is not Side.EVALUATOR else Trouble.NOT_A_VALUE
        self._holds(trouble, lambda: self._library.text(how, token) is not None)
