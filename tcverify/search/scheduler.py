"""Races engines on one job, for languages and for systems alike. `policy` says when each runs, and why."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Generic, NamedTuple, TypeVar

from tcverify.errors import DependsOnOrder, Disputed, Halt, InternalError, Refusal, Stopped, UsageError
from tcverify.model.syntax import Tree, size_of
from tcverify.runtime.host import choose_cores, forks
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task
from tcverify.search import policy
from tcverify.search.answer import Aside, Standing
from tcverify.search.events import Counters, Kept, Progress, Stalled, WellTyped
from tcverify.search.policy import Plan
from tcverify.search.registry import AUTO, Engine

J = TypeVar("J")


class Ledger(ABC, Generic[J]):
    """Adds up what the engines say about one job."""

    job: J
    standing: Standing
    #: The job has no bound.
    endless: bool
    #: The objects that events hold and that must arrive as themselves.
    shared: Sequence[object] = ()
    #: When to stop although all is not settled, in seconds from the start.
    deadline: float | None = None

    @abstractmethod
    def record(self, engine: str, event: object, elapsed: float) -> None: ...

    @abstractmethod
    def is_settled(self) -> bool:
        """Whether no engine could change the answer."""

    @abstractmethod
    def has_a_witness(self) -> bool: ...

    def lacks_a_witness(self) -> bool:
        """Whether some goal has none."""
        return not self.has_a_witness()

    def reach_of(self, engine: str) -> int:
        """A measure of what an engine has covered."""
        return 0

    def forget(self, engine: str) -> None:
        """Drop what the engine has claimed to cover."""

    def narrowed(self, engine: str) -> J | None:
        """A smaller job for an engine that models, once another engine has found a witness."""
        return None

    def reseeded(self, number: int, shares: bool) -> J:
        """The job of a guided search, counting from 0."""
        return self.job

    def suits(self, engine: Engine) -> bool:
        """Whether "auto" should start it."""
        return True

    def awaits_induction(self) -> float:
        """Until when a settled answer should wait for an inductive engine that is still at work."""
        return 0.0


class _Entrant(NamedTuple):
    """One process of an engine."""

    name: str
    engine: Engine
    number: int


def _events(module: str, job: object) -> Iterable[object]:
    return import_module(module).search(job)


class Scheduler(Generic[J]):
    def __init__(self, engines: Mapping[str, Engine], ledger: Ledger[J], plan: Plan) -> None:
        self._engines, self._ledger, self._plan = engines, ledger, plan
        self._pool = Pool[_Entrant]()
        self._waiting: list[str] = []
        self._cores = plan.cores()
        self._chosen_cores = choose_cores(self._cores)
        #: When each entrant last spoke, and what it said if that was of a stall.
        self._heard: dict[_Entrant, tuple[float, Stalled | None]] = {}
        self._recorded: set[str] = set()
        self._counters: dict[_Entrant, Counters] = {}
        #: For each guided search that was started, what the others have kept since it last asked.
        self._mail: dict[_Entrant, deque[Tree]] = {}
        self._shares = policy.shares(plan, self._cores)
        self._given_way: list[_Entrant] = []
        #: The first engine, while it has its head start beside a guided search.
        self._favoured: _Entrant | None = None
        self._rounds = 0  # of giving way
        self._narrowed = False
        #: Whether, when the time ran out, something kept an engine that runs the user's code from speaking at all.
        self.silenced = False
        ledger.standing.engine = first = policy.lineup(engines, plan)[0]
        if forks():
            import_module(engines[first].module)  # so that a process that makes many searches pays for it once
        self._started = time.monotonic()

    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def run(self, without: str | None = None, meanwhile: str | None = None) -> None:
        """Until the ledger is settled or the time is up. Raises `UsageError` if no engine can take the user's code.

        `meanwhile` is a module that will be needed afterwards, to import while there is nothing to do but wait.
        """
        names = [name for name in policy.lineup(self._engines, self._plan) if name != without]
        self._waiting = [name for name in names if self._plan.engine != AUTO or self._ledger.suits(self._engines[name])]
        with self._pool:
            try:
                while self._tend():
                    if meanwhile and forks():
                        import_module(meanwhile)
                    for entrant, item in self._pool.listen(self._seconds_to_wait()):
                        self._hear(entrant, item)
                    self._narrow()
            except KeyboardInterrupt:
                self._ledger.standing.interrupt()

    def withdraw(self, engine: str, dispute: Disputed) -> None:
        self._ledger.forget(engine)
        if self._plan.engine == AUTO:
            self._set_aside(engine, dispute)
        else:
            self._ledger.standing.doubt = dispute

    def _tend(self) -> bool:
        """Start and demote engines as they fall due. False once the search is over."""
        now, plan, ledger = self.elapsed(), self._plan, self._ledger
        if ledger.is_settled() and not self._awaits_a_model(now):
            if not self._awaits_induction(now):
                return False
            self._keep_only_induction()
        if plan.timeout is not None and now >= plan.timeout:
            ledger.standing.stopped = Stopped.after(plan.timeout)
            self._look_for_a_hang(now, min(policy.HANG, plan.timeout / 4))
            return False
        if ledger.deadline is not None and now >= ledger.deadline and not self._awaits_induction(now):
            return False
        for name in list(self._waiting):
            if self._is_due(self._engines[name], now):
                self._waiting.remove(name)
                self._launch(name)
        self._add_seeds(now)
        if self._rounds < len(policy.GIVING_WAY) and now >= policy.GIVING_WAY[self._rounds]:
            self._give_way()
        return bool(self._pool.unfinished())

    def _is_due(self, engine: Engine, now: float) -> bool:
        running, endless = self._pool.unfinished(), self._ledger.endless
        if all(policy.starts_at_once(each.engine, endless) for each in running):
            return True
        return not self._plan.repeatable and (now >= policy.HEAD_START or policy.starts_at_once(engine, endless))

    def _add_seeds(self, now: float) -> None:
        running, ledger = self._pool.unfinished(), self._ledger
        guided = [each.name for each in running if each.engine.seeded]
        if guided and not ledger.has_a_witness():
            others = [each.engine for each in running if not each.engine.seeded]
            wanted = policy.guided_searches(self._plan, self._cores, ledger.endless, others, now)
            for _ in range(wanted - len(self._mail)):
                self._launch(guided[0])

    def _keep_only_induction(self) -> None:
        self._waiting = [name for name in self._waiting if self._engines[name].inductive]
        for entrant in self._pool.unfinished():
            if not entrant.engine.inductive:
                self._pool.cancel(entrant)

    def _seconds_to_wait(self) -> float | None:
        now = self.elapsed()
        due = [policy.HEAD_START, policy.FIRST_WORD, *policy.GIVING_WAY, self._ledger.awaits_induction()]
        fixed = [moment for moment in due if now < moment < math.inf]
        moments = [moment for moment in (self._plan.timeout, *fixed) if moment is not None]
        if self._ledger.deadline is not None and not self._awaits_induction(now):
            moments.append(self._ledger.deadline)
        return min(moments) - now if moments else None

    def _launch(self, name: str) -> None:
        if self._engines[name].seeded:
            entrant = self._start(name, self._ledger.reseeded(len(self._mail), self._shares))
            self._mail[entrant] = deque(maxlen=policy.MOST_SHARED)
        else:
            self._start(name, self._ledger.job)

    def _start(self, name: str, job: J) -> _Entrant:
        engine, ledger, running = self._engines[name], self._ledger, self._pool.unfinished()
        entrant = _Entrant(name, engine, len(self._heard))
        if self._favoured in running and self._mail:
            self._pool.lower_priority(self._favoured, self._niceness(self._favoured.engine))
            self._favoured = None
        niceness = 0
        if self._plan.engine == AUTO and not running:
            self._favoured = entrant if ledger.endless else None
        elif self._plan.engine == AUTO and name != next(iter(self._engines)):
            niceness = self._niceness(engine)
        produce = partial(_events, engine.module, job)
        self._heard[entrant] = self.elapsed(), None
        self._pool.submit(
            entrant, Task(produce, ledger.shared, self._plan.memory, niceness=niceness, cores=self._chosen_cores)
        )
        return entrant

    def _niceness(self, engine: Engine) -> int:
        ledger, is_guided = self._ledger, bool(self._mail)
        is_first_seed = engine.seeded and not is_guided
        return policy.niceness(engine, is_first_seed, ledger.endless, is_guided, bool(ledger.awaits_induction()))

    def _awaits_a_model(self, now: float) -> bool:
        silent = any(each.engine.models and each.name not in self._recorded for each in self._pool.unfinished())
        soon = now < min(policy.FIRST_WORD, (self._plan.timeout or math.inf) / 2)
        return silent and soon and not self._ledger.has_a_witness()

    def _awaits_induction(self, now: float) -> bool:
        engines = [*(each.engine for each in self._pool.unfinished()), *map(self._engines.__getitem__, self._waiting)]
        is_soon = now < self._ledger.awaits_induction() and not self._ledger.has_a_witness()
        return is_soon and any(engine.inductive for engine in engines)

    def _give_way(self) -> None:
        ledger, running = self._ledger, self._pool.unfinished()
        seeded = any(each.engine.seeded for each in running)
        eager = [each for each in running if each.engine.exhaustive and each not in self._given_way]
        is_first, self._rounds = not self._rounds, self._rounds + 1
        if not (ledger.endless and seeded and self._plan.engine == AUTO) or ledger.has_a_witness():
            return
        if len(eager) > 1 or (eager and not is_first):
            self._given_way.append(min(eager, key=lambda each: ledger.reach_of(each.name)))
            self._pool.lower_priority(self._given_way[-1], policy.NICENESS_OF_GIVING_WAY)

    def _narrow(self) -> None:
        for entrant in self._pool.unfinished():
            if entrant.engine.models and not self._narrowed and (job := self._ledger.narrowed(entrant.name)):
                self._narrowed = True
                self._pool.cancel(entrant)
                self._start(entrant.name, job)

    def _hear(self, entrant: _Entrant, item: object) -> None:
        self._heard[entrant] = self.elapsed(), item if isinstance(item, Stalled) else None
        if self._shares and isinstance(item, Kept | WellTyped):
            self._share(entrant, item.trees)
        if isinstance(item, Progress):
            self._count(entrant, item.counters)
            if self._plan.announce and item.text:
                self._plan.announce(entrant.name, item.text)
        elif isinstance(item, Ended):
            if item.error is not None:
                self._lose(entrant, item.error)
        elif not isinstance(item, Stalled):
            self._recorded.add(entrant.name)
            self._ledger.record(entrant.name, item, self.elapsed())

    def _share(self, sender: _Entrant, trees: tuple[Tree, ...]) -> None:
        for entrant, mail in self._mail.items():
            if entrant == sender:
                self._pool.send(sender, tuple(mail))
                mail.clear()
            else:
                mail.extend(trees)

    def _count(self, entrant: _Entrant, counters: Counters) -> None:
        """An engine's numbers add up over its processes."""
        own = self._counters.setdefault(entrant, {})
        own.update(counters)
        siblings = [theirs for each, theirs in self._counters.items() if each.name == entrant.name]
        total = self._ledger.standing.counters.setdefault(entrant.name, {})
        for key, value in own.items():
            adds_up = type(value) in (int, float) and not entrant.engine.models
            total[key] = sum(theirs.get(key, 0) for theirs in siblings) if adds_up else value

    def _lose(self, entrant: _Entrant, error: UsageError | InternalError | Stopped) -> None:
        standing = self._ledger.standing
        if isinstance(error, DependsOnOrder):
            standing.doubt = error
        if isinstance(error, Stopped):
            if entrant.engine.models and error.reason is Halt.ABORTED:  # it runs none of the user's code
                error = Stopped(Halt.SOLVER_ABORTED)
            if self._pool.unfinished() or self._waiting:
                self._set_aside(entrant.name, error)
            else:
                standing.stopped = error
        elif isinstance(error, Disputed):
            self.withdraw(entrant.name, error)
        elif not isinstance(error, Refusal | InternalError):
            raise error
        elif (entrant.engine.models or entrant.engine.inductive) and self._plan.engine == AUTO:
            self._set_aside(entrant.name, error)
        elif self._ledger.lacks_a_witness():
            raise error

    def _set_aside(self, engine: str, error: Refusal | InternalError | Stopped) -> None:
        self._ledger.standing.asides.append(Aside(engine, error))
        if self._plan.announce:
            self._plan.announce(engine, str(error))

    def _look_for_a_hang(self, now: float, long: float) -> None:
        if self._ledger.has_a_witness():
            return
        heard = [(each.engine, *self._heard[each]) for each in self._pool.unfinished()]
        stalls = [stall for _, when, stall in heard if stall and stall.seconds >= long and now - when < 0.5]
        if stalls:
            self._ledger.standing.doubt = min(stalls, key=lambda stall: size_of(stall.tree))
        else:
            native = [when for engine, when, _ in heard if not (engine.models or engine.inductive)]
            self.silenced = any(now - when > 2 * long for when in native)
