"""Taking a system's steps on CPython, with fuel."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tcverify.errors import Nondeterministic, UsageError
from tcverify.model.hints import SIGNALS, Discarded, OutOfFuel, listener
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.syntax import Tree, build
from tcverify.runtime.instrument import Instrumenter, Meter
from tcverify.runtime.survey import Reached, Survey, attributes_of, is_frozen, read_cell, read_slot, slots_of
from tcverify.systems.fingerprints import States
from tcverify.systems.problem import Problem, Trace, Transition, transitions

_AUDITED = 64


class Option(NamedTuple):
    """An input, with its tree unless it came from the system's `choices`."""

    value: object
    tree: Tree | None = None
    mutable: bool = False


class Visit(NamedTuple):
    """Where a trace has led. Its `state` is never changed; after a crash it is the exception."""

    label: Label
    state: Any
    key: Hashable
    mutable: bool
    depth: int
    parent: Visit | None
    option: Option | None

    def options(self) -> list[Option]:
        """The inputs that led here, in order."""
        found, visit = [], self
        while visit.parent is not None and visit.option is not None:
            found.append(visit.option)
            visit = visit.parent
        return found[::-1]


class Stepper:
    """If `metered`, making one rewrites the user's functions to count fuel. `others` are more functions to run."""

    def __init__(self, problem: Problem, metered: bool = True, others: Sequence[object] = ()) -> None:
        self.problem, self._system = problem, problem.system
        #: What `sometimes` and `sometimes_each` were given in the last step.
        self.hints: list[tuple[str, tuple[object, ...]]] = []
        self._judge, self._advance = transitions(problem.system)
        self._meter, self._survey = Meter(problem.fuel), Survey()
        self._instrumenter = Instrumenter(self._meter, problem.fuel, self._imported) if metered else None
        reached = self._survey.walk([self._advance, *others, *(rule.make for rule in problem.inputs.syntax.rules)])
        named = self._constants(reached)
        #: A copy of the initial state, which shares nothing with the user's globals but what the code names.
        self.initial = States(named).copy(problem.system.initial)
        # A global that a step puts into a state is not copied either, so that a later write to it shows.
        mutable = [each for each in reached.objects if not is_frozen(type(each))]
        self.states = States([*named, *reached.containers, *mutable])
        self._outside = reached
        self._held_at_first = _held_by(reached)
        if self._instrumenter:
            self._instrumenter.instrument(reached.functions)
        self._listed: list[Option] | None = None
        self._audited: list[Visit] = []
        self._taken = 0
        listener.set(self)

    def start(self) -> Visit:
        visit = self._visit(self.call(self._judge, self.states.copy(self.initial)), None, None)
        if visit.label == Ending.SKIPPED:
            raise UsageError("assume() rules out the initial state")
        return visit

    def step(self, visit: Visit, option: Option) -> Visit:
        self.hints.clear()
        state = self.states.copy(visit.state) if visit.mutable else visit.state
        given = self.states.copy(option.value) if option.mutable else option.value
        following = self._visit(self.call(self._advance, state, given), visit, option)
        self._taken += 1
        if self._taken <= _AUDITED or self._taken.bit_count() == 1:
            self._audited.append(following)
        return following

    def call(self, function: Transition, *arguments: object) -> tuple[Label, Any]:
        """The label and the value that a function gives, or how it was cut short."""
        meter = self._meter
        meter.start()
        try:
            outcome = function(*arguments)
        except Discarded:
            self.discard()
        except SIGNALS:
            meter.steps = -1
        if meter.steps < 0:
            outcome = Ending.SKIPPED if meter.discarded else Ending.OUT_OF_FUEL, None
        meter.start()
        return outcome

    def _visit(self, outcome: tuple[Label, object], parent: Visit | None, option: Option | None) -> Visit:
        label, state = outcome
        key, mutable = (None, False) if label == Fault.CRASH else self.states.key(state)
        return Visit(label, state, key, mutable, parent.depth + 1 if parent else 0, parent, option)

    def follow(self, options: Iterable[Option]) -> Iterator[Visit]:
        """The initial state and each after it, up to the first step that is not FINE."""
        visit = self.start()
        yield visit
        for option in options:
            if visit.label != Ending.FINE:
                return
            yield (visit := self.step(visit, option))

    def option(self, tree: Tree) -> Option | None:
        """The input that a tree stands for, unless a constructor refuses to build it."""
        self._meter.start()
        try:
            value = build(tree)
        except (OutOfFuel, RecursionError):
            raise UsageError("a constructor of the inputs ran out of fuel") from None
        except (Exception, Discarded):
            return None
        return Option(value, tree, self.states.key(value)[1])

    def read(self, text: str) -> Option:
        tree = self.problem.inputs.tree(text)
        self._meter.start()
        try:
            value = build(tree)
        except (UsageError, ValueError) as error:
            raise UsageError(f"cannot read the input {text[:60]!r}: {error}") from None
        except (Exception, Discarded) as error:
            raise UsageError(f"cannot make the input {text[:60]!r}: {type(error).__name__}: {error}") from None
        return Option(value, tree, self.states.key(value)[1])

    def offered(self, visit: Visit) -> list[Option]:
        """The inputs to try in a state."""
        if choices := self._system.choices:
            self._meter.steps = 1 << 60
            try:
                return [Option(each, None, self.states.key(each)[1]) for each in choices(self.states.copy(visit.state))]
            except (Exception, *SIGNALS) as error:
                raise UsageError(f"the system's choices raised {type(error).__name__}: {error}") from None
        if self._listed is None:
            self._listed = list(filter(None, map(self.option, self.problem.inputs.trees())))
        return self._listed

    def trace(self, options: Iterable[Option]) -> Trace:
        write, inputs = self._system.write, self.problem.inputs
        if write:
            return tuple(write(each.value) for each in options)
        return tuple(inputs.text(each.tree) for each in options if each.tree)

    def audit(self) -> None:
        """Take some early steps again: a search means nothing if they now end differently."""
        audited, taken = self._audited[:], self._taken
        for first in audited:
            assert first.parent is not None and first.option is not None
            again = self.step(first.parent, first.option)
            if (again.label, again.key) != (first.label, first.key):
                raise nondeterministic(self.problem, self.trace(first.options()))
        self._audited, self._taken = audited, taken

    def remembers(self) -> bool:
        """Whether some step has changed a variable or an object outside the state."""
        held = _held_by(self._outside)
        return len(held) != len(self._held_at_first) or not all(map(_same, held, self._held_at_first))

    def _constants(self, reached: Reached) -> list[object]:
        """The objects that the code names and may compare by identity, as in `state.phase is IDLE`."""
        scopes = [function.__globals__ for function in reached.functions] + [vars(each) for each in reached.namespaces]
        named = [
            scope[name] for scope in {id(s): s for s in scopes}.values() for name in self._survey.names & scope.keys()
        ]
        users = {id(each) for each in reached.objects if not callable(each)}
        frozen = [each for each in named if is_frozen(type(each))]
        unequal = [e for e in named if type(e) is object or (id(e) in users and type(e).__eq__ is object.__eq__)]
        return [each for each in frozen + unequal if each is not self._system.initial]

    def _imported(self, value: object) -> None:
        if self._instrumenter and not self._survey.has_seen(value):
            self._instrumenter.instrument(self._survey.walk([value]).functions)

    # What `hints.Listener` asks for.

    def discard(self) -> None:
        self._meter.discard()

    def mark(self, label: str, reached: bool) -> None:
        self.hints.append((label, (reached,)))

    def state(self, label: str, values: tuple[object, ...]) -> None:
        self.hints.append((label, values))


def _held_by(reached: Reached) -> list[object]:
    """All that the user's variables and objects hold at this moment."""
    held = [scope.get(name) for scope, name in reached.variables]
    held += [*map(read_cell, reached.cells), *map(repr, reached.counts)]
    for container in reached.containers:
        held += [*container, *container.values()] if isinstance(container, dict) else container
    for owner in (*reached.objects, *reached.namespaces):
        attributes = attributes_of(owner) or getattr(owner, "__dict__", {})
        held += [value for name, value in attributes.items() if not name.startswith("__")]
        held += [read_slot(slot, owner) for slot in slots_of(type(owner))]
    return held


def _same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) is str and a == b)


def nondeterministic(problem: Problem, trace: Trace) -> Nondeterministic:
    return Nondeterministic(
        f"the system is nondeterministic: two runs of {problem.inputs.program(trace)[:200]} ended differently. "
        "Make chance an input, and keep all that changes in the state, not in a global"
    )
