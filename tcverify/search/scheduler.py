"""Races engines on one job, for languages and for systems alike. `policy` says when each runs, and why."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Generic, NamedTuple

from tcverify.errors import DependsOnOrder, Disputed, Halt, InternalError, Refusal, Stopped, UsageError
from tcverify.model.syntax import Tree, size_of
from tcverify.runtime.host import choose_cores, forks
from tcverify.runtime.pool import Pool
from tcverify.runtime.workers import Ended, Task
from tcverify.search import policy
from tcverify.search.answer import Aside
from tcverify.search.events import Counters, Found, Kept, Progress, Stalled, WellTyped
from tcverify.search.ledger import J, Ledger
from tcverify.search.policy import Plan
from tcverify.search.registry import AUTO, TRIAL, Engine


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
        #: What must run, one after another, before any engine starts.
        self._trials: list[tuple[str, J]] = []
        self._cores = plan.cores()
        self._chosen_cores = choose_cores(self._cores)
        #: The job of each process of an engine that is split, and how often it has been run again.
        self._parts: dict[_Entrant, tuple[J, int]] = {}
        #: When each entrant last spoke, and what it said if that was of a stall.
        self._heard: dict[_Entrant, tuple[float, Stalled | None]] = {}
        self._recorded: set[str] = set()
        self._counters: dict[_Entrant, Counters] = {}
        #: For each guided search that was started, what the others have kept since it last asked.
        self._mail: dict[_Entrant, deque[Tree]] = {}
        #: The first engine, while it has its head start beside a guided search.
        self._favoured: _Entrant | None = None
        self._has_given_way = self._narrowed = False
        #: Whether, when the time ran out, something kept an engine that runs the user's code from speaking at all.
        self.silenced = False
        ledger.standing.engine = first = policy.lineup(engines, plan)[0]
        if forks():
            import_module(engines[first].module)  # so that a process that makes many searches pays for it once
        self._started = self._plan.clock()

    def elapsed(self) -> float:
        return self._plan.clock() - self._started

    def run(
        self, without: str | None = None, meanwhile: str | None = None, trials: Iterable[tuple[str, J]] = ()
    ) -> None:
        """Until the ledger is settled or the time is up. Raises `UsageError` if no engine can take the user's code.

        `meanwhile` is a module that will be needed afterwards, to import while there is nothing to do but wait.
        `trials` are named jobs whose examples are run first.
        """
        names = [name for name in policy.lineup(self._engines, self._plan) if name != without]
        self._waiting = [name for name in names if self._plan.engine != AUTO or self._ledger.suits(self._engines[name])]
        self._trials, self._mail = list(trials), {}
        if self._plan.scheduler is not None:
            self._join_cluster(self._plan.scheduler)
        with self._pool:
            try:
                while self._tend():
                    if meanwhile and forks():
                        import_module(meanwhile)
                    for entrant, item in self._pool.listen(self._seconds_to_wait()):
                        self._hear(entrant, item)
                    self._narrow()
                    self._rejoin()
            except KeyboardInterrupt:
                self._ledger.standing.interrupt()

    def _join_cluster(self, address: str) -> None:
        from tcverify.runtime.cluster import LiveCluster

        elapsed = self.elapsed()
        self._pool = cluster = LiveCluster[_Entrant](address)
        self._cores, self._chosen_cores = min(cluster.cores, self._plan.jobs or cluster.cores), None
        self._started = self._plan.clock() - elapsed

    def withdraw(self, engine: str, dispute: Disputed) -> None:
        self._ledger.forget(engine)
        if self._plan.engine == AUTO:
            self._set_aside(engine, dispute)
        else:
            self._ledger.standing.doubt = dispute

    def _tend(self) -> bool:
        """Start and demote engines as they fall due. False once the search is over."""
        now, plan, ledger = self.elapsed(), self._plan, self._ledger
        is_on_trial = any(each.engine is TRIAL for each in self._pool.unfinished())
        if not is_on_trial and ledger.is_settled() and not self._awaits_a_model(now):
            if not self._awaits_induction(now):
                return False
            self._keep_only_induction()
        if plan.timeout is not None and now >= plan.timeout:
            ledger.standing.stopped = Stopped.after(plan.timeout)
            self._look_for_a_hang(now, min(policy.HANG, plan.timeout / 4))
            return False
        if ledger.deadline is not None and now >= ledger.deadline and not self._awaits_induction(now):
            return False
        if self._trials and not is_on_trial:
            name, job = self._trials.pop(0)
            self._submit(_Entrant(name, TRIAL, len(self._heard)), job)
            return True
        if is_on_trial:
            return True
        for name in list(self._waiting):
            if self._is_due(self._engines[name], now):
                self._waiting.remove(name)
                self._launch(name)
        self._add_seeds(now)
        if not self._has_given_way and now >= policy.GIVING_WAY and not ledger.is_scouting:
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
        due = [policy.HEAD_START, policy.FIRST_WORD, policy.GIVING_WAY, self._ledger.awaits_induction()]
        fixed = [moment for moment in due if now < moment < math.inf]
        moments = [moment for moment in (self._plan.timeout, *fixed) if moment is not None]
        if self._ledger.deadline is not None and not self._awaits_induction(now):
            moments.append(self._ledger.deadline)
        return min(moments) - now if moments else None

    def _launch(self, name: str) -> None:
        engine, ledger, plan = self._engines[name], self._ledger, self._plan
        models = sum(each.engine.models for each in self._pool.unfinished())
        if engine.seeded:
            entrant = self._start(name, ledger.reseeded(len(self._mail), policy.shares(plan, self._cores)))
            self._mail[entrant] = deque(maxlen=policy.MOST_SHARED)
        elif engine.splits and (total := policy.parts(plan, self._cores, ledger.endless, models)) > 1:
            self._parts = {self._start(name, job): (job, 0) for job in ledger.split(total)}
        else:
            self._start(name, ledger.job)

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
        self._submit(entrant, job, niceness)
        return entrant

    def _submit(self, entrant: _Entrant, job: J, niceness: int = 0) -> None:
        ledger, produce = self._ledger, partial(_events, entrant.engine.module, job)
        allowance = policy.allowance(self._plan, entrant.engine, ledger.endless, bool(ledger.awaits_induction()))
        task = Task(produce, ledger.shared, self._plan.memory, niceness=niceness, cores=self._chosen_cores)
        self._heard[entrant] = self.elapsed(), None
        self._pool.submit(entrant, replace(task, resident=allowance))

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
        exhaustive = sorted({each.name for each in running if each.engine.exhaustive})
        self._has_given_way = True
        if (
            ledger.endless
            and seeded
            and self._plan.engine == AUTO
            and len(exhaustive) > 1
            and not ledger.has_a_witness()
        ):
            behind = min(exhaustive, key=ledger.reach_of)
            for entrant in running:
                if entrant.name == behind:
                    self._pool.lower_priority(entrant, policy.NICENESS_OF_GIVING_WAY)

    def _narrow(self) -> None:
        for entrant in self._pool.unfinished():
            if entrant.engine.models and not self._narrowed and (job := self._ledger.narrowed(entrant.name)):
                self._narrowed = True
                self._pool.cancel(entrant)
                self._start(entrant.name, job)

    def _rejoin(self) -> None:
        """If its parts do not fit together, an engine starts again in one piece."""
        if self._parts and self._ledger.is_badly_split():
            for entrant in self._parts:
                self._pool.cancel(entrant)
            self._start(entrant.name, self._ledger.job)
            self._parts = {}

    def _hear(self, entrant: _Entrant, item: object) -> None:
        self._heard[entrant] = self.elapsed(), item if isinstance(item, Stalled) else None
        if isinstance(item, Kept | WellTyped) and policy.shares(self._plan, self._cores):
            self._share(entrant, item.trees)
        if isinstance(item, Found):  # guided search may shrink it further
            for other, mail in self._mail.items():
                mail.extend([item.tree] if other != entrant else [])
        if isinstance(item, Progress):
            self._count(entrant, item.counters)
            if self._plan.announce and item.text:
                self._plan.announce(entrant.name, item.text)
        elif isinstance(item, Ended):
            if item.error is not None:
                self._lose(entrant, item.error)
        elif not isinstance(item, Stalled):
            self._recorded.add(entrant.name)
            was_lacking = self._ledger.lacks_a_witness()
            self._ledger.record(entrant.name, item, self.elapsed())
            if was_lacking and not self._ledger.lacks_a_witness() and self._ledger.endless:
                self._make_room_for(entrant)

    def _make_room_for(self, finder: _Entrant) -> None:
        first_seed = next(iter(self._mail), None)
        for other in self._pool.unfinished():
            if other not in (finder, first_seed) and not other.engine.exhaustive:
                self._pool.lower_priority(other, policy.NICENESS_AFTER_A_FIND)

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
            if error.reason is Halt.KILLED and self._run_again(entrant):
                return
            if entrant.engine is TRIAL:  # no pass may rest on examples that were not run
                self._trials, self._waiting = [], []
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

    def _run_again(self, lost: _Entrant) -> bool:
        if lost not in self._parts or self._parts[lost][1] >= policy.RETRIES:
            return False
        job, retries = self._parts.pop(lost)
        self._parts[self._start(lost.name, job)] = job, retries + 1
        return True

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
