"""Running one program on CPython, with fuel, from a clean state."""

from __future__ import annotations

import time
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from tcverify.cpython import as_written
from tcverify.model.consulting import Abort, Conversation
from tcverify.model.hints import SIGNALS, Discarded, listener
from tcverify.model.outcomes import Ending, Fault, Label
from tcverify.model.source import is_edited
from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import Dialect, Tree, build, constructors_in
from tcverify.model.wellformed import is_program
from tcverify.runtime.instrument import Instrumenter, Meter
from tcverify.runtime.journal import Journal
from tcverify.runtime.logbook import Log
from tcverify.runtime.snapshot import Snapshot
from tcverify.runtime.survey import Survey
from tcverify.runtime.workers import Watch
from tcverify.search.events import Stalled
from tcverify.search.question import Contains, Question, Reaches, Tag

T = TypeVar("T")

_NO_MARKS: frozenset[str] = frozenset()
#: Up to this size, looking over all the user's state before each run costs less than noting what a run changes.
SMALL_STATE = 200


class Run(NamedTuple):
    """How a run ended."""

    label: Label
    admitted: bool
    #: The labels that `sometimes` was given with a true condition, if the program was admitted.
    marks: frozenset[str]

    def tags(self, tree: Tree) -> set[Tag]:
        """The tags of the run of `tree`, as `Question` defines them."""
        constructors = constructors_in(tree) if self.admitted else ()
        return {self.label, *map(Reaches, self.marks), *map(Contains.of, constructors)}


_SKIPPED = Run(Ending.SKIPPED, False, _NO_MARKS)
_ADMITTED = Ending.ADMITTED  # looking up a member of an enum takes as long as a call


class Runner:
    """Runs programs as `Question` describes. Making one rewrites the user's functions, and retires any earlier one.

    With `fuel` None the functions are left as they are, edits aside, and only endless recursion is noticed. With
    `logging`, each run leaves its calls in `log`. `prepare` may patch the user's classes before their state is kept.
    """

    def __init__(
        self,
        question: Question,
        fuel: int | None,
        logging: bool = False,
        prepare: Callable[[Survey], None] | None = None,
    ) -> None:
        self.question = question
        question.adopt_edits()
        self.meter, self._metered = Meter(fuel or UNBOUNDED), fuel is not None
        self._full_cap = self.meter.cap
        self._tree_of: Callable[[Any], Tree] = lambda source: source
        #: Every label that `sometimes` has been given, in any run.
        self.labels_met: set[str] = set()
        #: Of the last run, if `logging`.
        self.log = Log()
        self.states = self.log.states
        #: What a constructor raised in the last run, if one did.
        self.build_error: BaseException | None = None
        self._logging = logging
        self._runs = 0
        self._source: object = None  # of the run in progress
        self._marks: set[str] = set()
        #: The outcomes without marks, by label: those that were not admitted, and those that were.
        self._refusals: dict[Label, Run] = {Ending.SKIPPED: _SKIPPED}
        self._admissions: dict[Label, Run] = {Ending.SKIPPED: _SKIPPED}
        self._survey = Survey()
        self._snapshot = Snapshot(self._survey)
        makers = [rule.make for rule in question.syntax.rules] + list((question.dialect or {}).values())
        self._roots = [question.premise, question.conclusion, *makers]
        reached = self._survey.walk(self._roots)
        if prepare is not None:
            prepare(self._survey)
        self._snapshot.include(reached)
        self._fuel, self._functions = fuel or UNBOUNDED, reached.functions
        self._journal: Journal | None = None
        self._put_back: Callable[[], None] = self._snapshot.restore
        self._start_instrumenting()
        listener.set(self)
        Conversation(question.syntax, lambda: self._source).begin()

    def run(self, tree: Tree, restore: bool = True) -> Run:
        return self.run_built(build, tree, restore)

    def run_built(self, make: Callable[[T, Dialect | None], object], source: T, restore: bool = True) -> Run:
        """Run the program that `make(source, dialect)` builds."""
        question, meter = self.question, self.meter
        meter.steps, meter.discarded, meter.out_of_fuel = meter.cap, False, False  # as `start`, with no call
        if restore:
            self._put_back()
        if self._logging:
            self.log.reset()
        if self._marks:
            self._marks.clear()
        admitted = False
        self._runs += 1
        self._source, self.build_error = source, None
        try:
            program = self._build(make, source, None)
            label, carried = question.premise(program)
            if label == _ADMITTED and meter.steps >= 0:
                admitted = True
                meter.steps = meter.cap
                self.log.premise_calls = len(self.log)
                self.log.items.clear()
                if question.dialect is not None:
                    program = self._build(make, source, question.dialect)
                label = question.conclusion(program, carried)
        except Discarded:
            self.discard()
        except Abort as abort:
            raise abort.error from None
        except SIGNALS:
            meter.steps = -1
        self._source = None
        if meter.steps < 0:
            if meter.discarded:
                return _SKIPPED
            label = question.overflow if admitted else Ending.UNDECIDED
        if question.excuse is not None and isinstance(label, Fault) and self._is_excused(source, label):
            return _SKIPPED
        if admitted and self._marks and label != Ending.SKIPPED:
            return Run(label, True, frozenset(self._marks))
        known = self._admissions if admitted else self._refusals
        return known.get(label) or known.setdefault(label, Run(label, admitted, _NO_MARKS))

    def _is_excused(self, source: object, label: Label) -> bool:
        """The excuse may run the program again, so what is kept of the last run is put back afterwards."""
        if not self._metered or self.question.excuse is None:
            return False
        tree = source if isinstance(source, Tree) else self._tree_of(source)
        marks, cap = self._marks, self.meter.cap
        self._marks, self.meter.cap = set(), self._full_cap
        try:
            with self.log.kept():
                return self.question.excuse(self, tree, label)
        finally:
            self._marks, self.meter.cap = marks, cap

    @property
    def premise_calls(self) -> int:
        return self.log.premise_calls

    @property
    def capped(self) -> bool:
        """Whether the last run was ended by the cap on all calls and turns, or by Python, and not by its fuel."""
        return self.meter.steps < 0 and not (self.meter.out_of_fuel or self.meter.discarded)

    def restore(self) -> None:
        """Put the user's state back as it was when this runner was made. Any code may then run, until the next run."""
        self.meter.start()
        self._snapshot.restore()
        if self._journal is not None:
            self._journal.expose()

    def watch(self, tree_of: Callable[[Any], Tree]) -> Watch:
        """Names the program of a run that goes on and on. `tree_of` is given the run's source."""
        latest, since, self._tree_of = 0, 0.0, tree_of

        def look() -> Stalled | None:
            nonlocal latest, since
            source, now = self._source, time.monotonic()
            if source is None or latest != self._runs:
                latest, since = self._runs, now
                return None
            return Stalled(tree_of(source), now - since)

        return Watch(look)

    def _build(self, make: Callable[[T, Dialect | None], object], source: T, dialect: Dialect | None) -> object:
        if dialect is None and isinstance(source, Tree) and not is_program(source, self.question.syntax):
            raise Discarded
        try:
            return make(source, dialect)
        except SIGNALS:
            raise
        except BaseException as error:
            self.build_error = error
            raise Discarded from None

    @property
    def _needs_a_journal(self) -> bool:
        return self._metered and self._journal is None and self._snapshot.size > SMALL_STATE

    def _start_instrumenting(self) -> None:
        if self._needs_a_journal:
            self._journal = Journal(self._survey, self._snapshot, self._roots)
            self._put_back = self._journal.restore
        log = self.log if self._logging else None
        self._instrumenter = Instrumenter(self.meter, self._fuel, self._imported, log, self._journal)
        self._instrument(self._functions)

    def _instrument(self, functions: list[FunctionType]) -> None:
        if self._metered:
            self._instrumenter.defer(functions)
        else:
            self._instrumenter.instrument(each for each in functions if is_edited(as_written(each.__code__)))

    def _imported(self, value: object) -> None:
        if not self._survey.has_seen(value):
            reached = self._survey.walk([value])
            self._snapshot.include(reached)
            self._functions += reached.functions
            self._instrument(reached.functions)
            if self._needs_a_journal:
                self._put_back = self._restore_and_start_again
        if self._journal is not None:
            self._journal.imported(value)

    def _restore_and_start_again(self) -> None:
        """An import has made the project large. Its functions can be given barriers only while none is active."""
        self._snapshot.restore()
        self._start_instrumenting()

    # What `hints.Listener` asks for.

    def discard(self) -> None:
        self.meter.discard()

    def mark(self, label: str, reached: bool) -> None:
        if self.meter.steps >= 0:
            self.labels_met.add(label)
            if reached:
                self._marks.add(label)

    def state(self, label: str, values: tuple[object, ...]) -> None:
        if self._logging:
            self.states.append((label, values))
