"""Runs the engines on a job, side by side if need be, and decides what their news adds up to."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

from tcverify.engines.answer import Answer, Plan, Witness
from tcverify.engines.question import (
    FINE,
    SKIPPED,
    SWALLOWED,
    UNDECIDED,
    Audit,
    Bounds,
    Covered,
    Found,
    Job,
    Progress,
    Stalled,
)
from tcverify.engines.worker import Worker, WorkerLost, isolated, ready
from tcverify.errors import DependsOnOrder, Disputed, InternalError, Nondeterministic, Refusal
from tcverify.language.printing import to_sexpr
from tcverify.language.reading import read_program
from tcverify.language.space import Space
from tcverify.language.syntax import Tree, size_of
from tcverify.logic.solvers import LIBRARIES

_MODULES = {
    "symbolic": "tcverify.engines.symbolic",
    "enumerate": "tcverify.engines.native.enumerate",
    "explore": "tcverify.engines.native.explore",
}
#: Seconds that the symbolic engine has to itself under "auto".
_HEAD_START = 0.3
#: The native engines' niceness. At the first, two together weigh less than the symbolic engine, which then keeps a
#: whole core to finish its bound. At the second, for a search with no bound, all three share two cores about evenly.
_NICENESS = 4, 2
#: Seconds after which, in a search with no bound, the exhaustive engine that is behind gives way to guided search,
#: and then the other; and the niceness that each adds.
_LONG_SHOTS = 3.0, 10.0
_GIVING_WAY = 7
#: Seconds spent on showing a witness minimal: after a search with default bounds, and with bounds asked for.
_MINIMISING = 3.0, 15.0
#: Seconds for running programs on CPython once the engines have stopped, and how far that may overrun the timeout.
_REPLAY_SECONDS, _GRACE = 10.0, 1.5
#: Seconds after which a run that has not ended when the search does is called a hang.
_HANG = 1.0
#: Until then, enumeration's pass waits for the symbolic engine's first bound. Only that sees every order of a set.
_FIRST_WORD = 2.0
#: A search with no bound that has finished this size keeps its pass, though larger programs exhaust the fuel.
_DEEP = 12


def search(job: Job, plan: Plan) -> Answer:
    """Answer the job's question. Raises `UsageError` if the chosen engine cannot take the user's code."""
    session = _Search(job, plan)
    session.attempt(session.answer.engine)
    try:
        return session.conclude()
    except Disputed as dispute:
        if plan.engine != "auto":
            raise
        session.withdraw(dispute)
    session.attempt("enumerate")
    return session.conclude()


def audit_proof(job: Job, plan: Plan) -> Answer:
    """The answer of a proof for programs of every size, once programs on CPython have been compared with it."""
    session = _Search(job, plan)
    answer = session.answer
    answer.engine, answer.audit = "z3", session.audit(job.bounds, (), session.patience(), modelled=True)
    if answer.audit is None or session.best:
        answer.stopped = answer.stopped if session.best else "could not run the smallest programs on CPython"
        return session.conclude()
    labels = answer.audit.examples.keys()
    admitted = bool(labels - {SKIPPED, SWALLOWED, UNDECIDED})
    answer.covered = Covered(None, None, frozenset({0}), admitted, valued=FINE in labels)
    answer.complete = True
    return answer


def _load(engine: str, solver: str) -> None:
    """Import the first engine before forking, so that a process that makes many searches pays for it once."""
    import_module(_MODULES[engine])
    if engine == "symbolic":
        import_module(LIBRARIES[solver])


def _contains(covered: Covered, depth: int | None, size: int | None) -> bool:
    """Whether `covered` holds every program within `depth` and `size`. No program is deeper than it is large."""
    deepest = min((bound for bound in (depth, size) if bound is not None), default=None)
    deep_enough = covered.depth is None or (deepest is not None and covered.depth >= deepest)
    return deep_enough and (covered.size is None or (size is not None and covered.size >= size))


def _events(engine: str, job: Job) -> Iterator[Any]:
    for event in import_module(_MODULES[engine]).search(job):
        yield replace(event, tree=job.question.syntax.pack(event.tree)) if isinstance(event, Found) else event


class _Search:
    def __init__(self, job: Job, plan: Plan) -> None:
        self.job, self.plan = job, plan
        self.answer = Answer(engine="symbolic" if plan.engine == "auto" else plan.engine)
        self.started = time.monotonic()
        self.workers: dict[Worker, str] = {}
        self.waiting: list[str] = []  # the engines that "auto" has yet to start
        self.best: dict[int, tuple[Found, str]] = {}
        self.first_seen: dict[int, float] = {}
        self.coverage: list[tuple[Covered, str]] = []
        self.given_way: set[Worker] = set()
        self.narrowed = False  # the symbolic engine was restarted below the size of a witness
        self.give_up: float | None = None  # when minimising ends, in seconds from the start
        self.heard: dict[Worker, tuple[float, Stalled | None]] = {}  # when each last spoke, and if of a stall

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def start(self, engine: str, job: Job) -> None:
        nice = _NICENESS[self.job.bounds.endless] if self.workers and engine != "symbolic" else 0
        worker = Worker(lambda: _events(engine, job), self.plan.memory, nice)
        self.workers[worker], self.heard[worker] = engine, (self.elapsed(), None)

    def patience(self) -> float:
        """How long one piece of work after the search may take."""
        timeout = self.plan.timeout
        return _REPLAY_SECONDS if timeout is None else min(_REPLAY_SECONDS, max(timeout + _GRACE - self.elapsed(), 0.3))

    def attempt(self, first: str) -> None:
        try:
            self.run(first)
            self.name_a_hang()
        except KeyboardInterrupt:
            self.answer.interrupted, self.answer.stopped = True, "was interrupted"
        finally:
            self.stop_all()

    def stop_all(self) -> None:
        while self.workers:
            self.workers.popitem()[0].stop()

    def run(self, first: str) -> None:
        plan = self.plan
        if not self.heard:
            _load(first, self.job.solver)
            self.started = time.monotonic()  # importing is not searching
        if plan.engine == "auto":
            self.waiting = [each for each in ("enumerate", "explore")[: 1 if plan.repeatable else 2] if each != first]
        long_shots = list(_LONG_SHOTS) if self.job.bounds.endless and "explore" in self.waiting else []
        self.start(first, self.job)
        while not self.settled() or self.awaits_the_model():
            now = self.elapsed()
            if plan.timeout is not None and now >= plan.timeout:
                self.answer.stopped = f"timed out after {plan.timeout:g} s"
                return
            if self.give_up is not None and now >= self.give_up:
                return
            joining = _HEAD_START if self.waiting and not plan.repeatable else None
            if not self.workers or (joining is not None and now >= joining):
                if not self.waiting:
                    return
                while self.waiting:
                    self.start(self.waiting.pop(0), self.job)
                continue
            if long_shots and now >= long_shots[0]:
                self.favour_exploring(first=long_shots.pop(0) == _LONG_SHOTS[0])
            alarms = [moment for moment in (plan.timeout, self.give_up, joining, *long_shots) if moment is not None]
            alarms += [_FIRST_WORD] if now < _FIRST_WORD else []
            for worker in ready(self.workers, min(alarms) - now if alarms else None):
                if worker in self.workers:
                    self.listen(worker)

    def awaits_the_model(self) -> bool:
        silent = "symbolic" in self.workers.values() and all(engine != "symbolic" for _, engine in self.coverage)
        return silent and not self.best and self.elapsed() < min(_FIRST_WORD, (self.plan.timeout or _FIRST_WORD) / 2)

    def name_a_hang(self) -> None:
        """If the time ran out while one run went on and on, say which."""
        if not self.answer.stopped or self.best or self.plan.timeout is None:
            return
        now, long = self.elapsed(), min(_HANG, self.plan.timeout / 4)
        heard = [(self.workers[worker], *self.heard[worker]) for worker in self.workers]
        stalls = [stall for _, when, stall in heard if stall and stall.seconds >= long and now - when < 0.5]
        if stalls:
            self.hang(min(stalls, key=lambda stall: len(stall.program)))
        elif any(engine != "symbolic" and now - when > 2 * long for engine, when, _ in heard):
            # Code in C can keep a worker from speaking at all. An audit names each program before it runs it.
            self.stop_all()
            self.audit(self.job.bounds, (), min(self.patience(), 0.9))

    def hang(self, stall: Stalled) -> None:
        where = "It loops where there is no fuel, as in `exec`, a library or a built-in"
        self.answer.doubt = f"the run of {stall.program} hangs: the search {self.answer.stopped}. {where}"

    def audit(self, bounds: Bounds, given: tuple[str, ...], seconds: float, modelled: bool = False) -> Audit | None:
        """Run a sample of the programs in the bounds. A program that goes wrong there becomes a witness.

        If the claim was `modelled`, the shallow ones must also end as the interpreter says.
        """
        from tcverify.engines.audit import LEAST_PROGRAMS, Brief, sample

        job, deadline, stall = replace(self.job, bounds=bounds), time.monotonic() + seconds, None
        trees = tuple(read_program(text, job.question.syntax, trusted=True) for text in given)
        brief = Brief(
            trees, min(max(Brief.seconds, self.elapsed() / 20), seconds / 3), LEAST_PROGRAMS if modelled else 0
        )
        with closing(sample(job, brief)) as taking:
            try:
                while time.monotonic() < deadline:
                    stall = next(taking)
            except StopIteration as end:
                for found in end.value.findings(job):
                    self.hear("enumerate", replace(found, tree=job.question.syntax.pack(found.tree)))
                if modelled and not self.best:
                    self.compare(end.value.labels)
                return end.value.summary(job)
            except WorkerLost:
                return None
        if stall:
            self.answer.stopped = self.answer.stopped or f"gave up on it after {stall.seconds:.0f} s"
            self.hang(stall)
        return None

    def compare(self, native: dict[Tree, str]) -> None:
        from tcverify.engines.symbolic import disputed, modelled_labels

        depth = Space(self.job.question.syntax).least_depth() + 1
        job = replace(self.job, bounds=replace(self.job.bounds, depth=depth))

        def first_dispute() -> Disputed | None:
            labels = modelled_labels(job, native).items()
            return next(
                (disputed(job, tree, label, native[tree]) for tree, label in labels if label != native[tree]), None
            )

        with suppress(TimeoutError, Refusal):
            if dispute := isolated(first_dispute, self.patience()):
                self.answer.doubt = f"{dispute}, so the proof is withdrawn. Please report it"

    def withdraw(self, dispute: Disputed) -> None:
        """Forget all that the symbolic engine has said, apart from witnesses that CPython itself gave."""
        self.coverage = [(covered, engine) for covered, engine in self.coverage if engine != "symbolic"]
        self.answer = replace(self.answer, covered=None, complete=False, witnesses={})
        self.give_up = None
        if self.plan.engine == "auto":
            self.note("symbolic", f"{dispute}; falling back to the native engines. Please report it")
        else:
            self.answer.doubt = f"{dispute}, so the claim is withdrawn. Please report it, and try --engine enumerate"

    def favour_exploring(self, first: bool) -> None:
        """An exhaustive engine's reach grows only with the logarithm of its time, and guided search's time to a find
        varies so much with its seed that two of them beat one with twice the time."""
        if self.best:
            return
        space = Space(self.job.question.syntax)
        latest = {engine: covered for covered, engine in self.coverage}
        programs = {engine: space.count(covered.depth, covered.size) for engine, covered in latest.items()}
        eager = [w for w, engine in self.workers.items() if engine != "explore" and w not in self.given_way]
        if len(eager) > (1 if first else 0):
            behind = min(eager, key=lambda worker: programs.get(self.workers[worker], 0))
            behind.give_way(_GIVING_WAY)
            self.given_way.add(behind)
        if first:
            self.start("explore", replace(self.job, seed=self.job.seed + (1 << 32)))

    def listen(self, worker: Worker) -> None:
        engine = self.workers[worker]
        try:
            for event in worker.receive():
                self.heard[worker] = self.elapsed(), event if isinstance(event, Stalled) else None
                self.hear(engine, event)
        except Disputed as dispute:
            self.withdraw(dispute)
        except (Refusal, InternalError) as error:
            if isinstance(error, DependsOnOrder):
                place, advice = f"{error.file}:{error.line}", "Another hash seed may make it go wrong; sort the set"
                self.answer.doubt = f"{place} has {error.construct}. {advice}"
            if self.plan.engine == "auto" and engine == "symbolic":
                cause = str(error) if isinstance(error, Refusal) else f"the symbolic engine failed ({error})"
                self.note(engine, f"{cause}; falling back to the native engines")
            elif len(self.best) < len(self.job.question.goals):
                raise
        except WorkerLost as lost:
            aborted = engine == "symbolic" and "SIGABRT" in str(lost)  # it runs none of the user's code
            loss = f"{lost}, as the solver does when it has no more memory" if aborted else lost
            if len(self.workers) > 1 or self.waiting:
                self.note(engine, f"the {engine} engine {loss}")
            else:
                self.answer.stopped = str(loss)
        if worker.finished:
            del self.workers[worker]
        self.narrow()

    def note(self, engine: str, text: str) -> None:
        self.answer.notes.append(text)
        if self.plan.announce:
            self.plan.announce(engine, text)

    def hear(self, engine: str, event: Found | Covered | Stalled | Progress) -> None:
        if isinstance(event, Stalled):
            return
        if isinstance(event, Progress):
            self.answer.counters.setdefault(engine, {}).update(event.counters)
            if self.plan.announce and event.text:
                self.plan.announce(engine, event.text)
        elif isinstance(event, Covered):
            self.coverage.append((event, engine))
        else:
            event = replace(event, tree=self.job.question.syntax.unpack(event.tree))
            self.first_seen.setdefault(event.goal, self.elapsed())
            known, finder = self.best.get(event.goal, (None, ""))
            if known is None or size_of(event.tree) < size_of(known.tree) + (finder == engine):
                self.best[event.goal] = event, engine
        self.schedule_end()

    def schedule_end(self) -> None:
        """Once each goal is decided, only a little more time goes into showing the witnesses minimal."""
        goals = range(len(self.job.question.goals))
        decided = all(not self.best[g][0].provisional if g in self.best else self.cleared(g) for g in goals)
        shrunk = self.best and not any(found.provisional for found, _ in self.best.values())
        if not decided and shrunk and self.plan.linger is not None:
            self.give_up = max(self.first_seen.values()) + self.plan.linger
        elif not decided or self.plan.repeatable:
            self.give_up = None
        elif self.give_up is None:
            now = self.elapsed()
            self.give_up = now + max(_MINIMISING[not self.job.minimal_at_any_depth], min(now / 2, 5))

    def narrow(self) -> None:
        """When a native engine has found the only goal, turn the symbolic one to the smaller programs."""
        running = [worker for worker, engine in self.workers.items() if engine == "symbolic"]
        if self.narrowed or not running or len(self.job.question.goals) > 1 or not self.best or self.settled():
            return
        found, finder = self.best[0]
        if finder != "symbolic" and not found.provisional:
            self.narrowed = True
            running[0].stop()
            del self.workers[running[0]]
            bounds = Bounds(self.minimal_depth(), size_of(found.tree) - 1, self.job.bounds.fuel)
            self.start("symbolic", replace(self.job, bounds=bounds, minimising=True))

    def minimal_depth(self) -> int | None:
        return None if self.job.minimal_at_any_depth else self.job.bounds.depth

    def cleared(self, goal: int) -> bool:
        bounds = self.job.bounds
        return any(goal in c.clear and _contains(c, bounds.depth, bounds.size) for c, _ in self.coverage)

    def minimal(self, goal: int) -> bool:
        smaller, depth = size_of(self.best[goal][0].tree) - 1, self.minimal_depth()
        syntax = self.job.question.syntax
        if any(goal in c.clear and _contains(c, depth, smaller) for c, _ in self.coverage):
            return True
        return smaller < Space(syntax).least_size(syntax.start)

    def settled(self) -> bool:
        goals = range(len(self.job.question.goals))
        return all(self.minimal(goal) if goal in self.best else self.cleared(goal) for goal in goals)

    def conclude(self) -> Answer:
        """Raises `Disputed`, having forgotten them, if the symbolic engine's witnesses do not replay."""
        self.choose_coverage()
        faulty = not self.best.keys().isdisjoint(self.job.question.faults)
        if self.answer.complete and not (faulty or self.answer.interrupted or self.answer.doubt):
            self.confirm_the_pass()
        answer = self.answer
        for goal in sorted(self.best, key=self.first_seen.__getitem__, reverse=True):
            found, engine = self.best[goal]
            if label := self.replayed(found, engine):
                answer.witnesses[goal] = Witness(found.tree, label, engine, self.minimal(goal), self.first_seen[goal])
                answer.engine = engine
        answer.witnesses = dict(sorted(answer.witnesses.items()))
        return answer

    def confirm_the_pass(self) -> None:
        answer, covered = self.answer, self.answer.covered
        assert covered is not None
        bounds = Bounds(covered.depth, covered.size, self.job.bounds.fuel)
        if answer.engine == "symbolic" and covered.audit is None:  # an early level of a search with no bound
            again = search(replace(self.job, bounds=bounds), replace(self.plan, timeout=self.patience()))
            self.answer = replace(again, stopped=answer.stopped, notes=[*dict.fromkeys(answer.notes + again.notes)])
            self.best = {}
            return
        known = len(self.best)
        answer.audit = covered.audit or self.audit(bounds, tuple(covered.examples.values()), self.patience())
        if len(self.best) > known:
            self.coverage.clear()
        elif answer.audit is None:
            answer.complete, answer.stopped = False, "could not run the smallest programs on CPython"

    def choose_coverage(self) -> None:
        """Report a bound that was asked for if there is one, and otherwise the engines' largest."""
        answer, bounds = self.answer, self.job.bounds
        open_goals = set(range(len(self.job.question.goals))) - self.best.keys()
        useful = [(c, engine) for c, engine in self.coverage if (c.clear >= open_goals and (open_goals or c.clear))]
        if bounds.endless:
            # Deepening without end, even a checker that always ends must meet its fuel. That is no reason for doubt.
            deep = max(bounds.fuel // 4, _DEEP)
            clean = any(not c.undecided and _contains(c, deep, deep) for c, _ in useful)
            useful = [(c, engine) for c, engine in useful if not (clean and c.undecided)]
        asked = [(c, engine) for c, engine in useful if _contains(c, bounds.depth, bounds.size)]
        latest = list({engine: (c, engine) for c, engine in useful}.values())
        space = Space(self.job.question.syntax)

        def merit(entry: tuple[Covered, str]) -> tuple[bool, bool, int]:
            return entry[0].undecided, entry[0].admitted, space.count(entry[0].depth, entry[0].size)

        ranked = asked[:1] or (sorted(latest, key=merit, reverse=True) if len(latest) > 1 else latest)
        if not ranked:
            return
        answer.covered, answer.engine = ranked[0]
        answer.complete = bool(asked) or bounds.endless
        if not self.best and (answer.covered.admitted or asked):
            for other, engine in ranked[1:]:
                extent = f"size {other.size}" if other.size is not None else f"depth {other.depth}"
                answer.notes.append(f"the {engine} engine finished {extent}, also without a finding")

    def replayed(self, found: Found, engine: str) -> str | None:
        """The label that the witness gets on CPython, or None if it turns out to need only more fuel."""
        from tcverify.engines.replay import replay

        question = self.job.question
        program = to_sexpr(found.tree, question.syntax.start)
        try:
            label = replay(self.job, found.tree, found.label, self.patience())
        except (TimeoutError, WorkerLost):
            if found.label == question.overflow:
                return found.label
            self.answer.complete, self.answer.stopped = False, f"could not finish replaying {program}"
            return None
        if label is None or label in question.goals[found.goal]:
            return label or found.label
        if found.label == question.overflow:
            self.answer.complete, self.answer.stopped = False, f"met {program}, which needs more fuel; raise --fuel"
            return None
        if engine == "symbolic":
            self.best = {goal: entry for goal, entry in self.best.items() if entry[1] != engine}
            raise Disputed(f"{program} does not replay: the {engine} engine said {found.label}, CPython {label}")
        raise Nondeterministic(f"the language is nondeterministic: {program} gave {found.label}, then {label}")
