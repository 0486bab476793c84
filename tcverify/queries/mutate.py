"""`mutate`: plant bugs in the checker, one at a time, and see whether the search that passed it would find them."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, replace
from importlib import import_module
from typing import Any

from tcverify.engines.answer import Plan
from tcverify.engines.driver import search
from tcverify.engines.question import Job
from tcverify.engines.worker import Worker, WorkerLost, ready
from tcverify.errors import UsageError
from tcverify.language.definition import Language, require_bound
from tcverify.language.printing import to_sexpr
from tcverify.language.space import UNBOUNDED
from tcverify.language.syntax import size_of
from tcverify.queries.branches import Branches
from tcverify.queries.caveats import why_inconclusive
from tcverify.queries.check import check
from tcverify.queries.editing import Code, Definition
from tcverify.queries.mutants import Mutant, mutants_of
from tcverify.queries.options import Options, searched
from tcverify.queries.result import INCONCLUSIVE, NO_COUNTEREXAMPLE, Result
from tcverify.queries.soundness import soundness_question

KILLED, SURVIVED = "killed", "survived"

#: The least time for one mutant, and the time for a search that has no bounds of its own to end it.
_LEAST_SECONDS, _UNBOUNDED_SECONDS = 2.0, 4.0
_MOST_JOBS = 8

_Row = dict[str, Any]


def mutate(given: Language | str | os.PathLike[str], options: Options, jobs: int | None = None) -> Result:
    require_bound("jobs", jobs)
    if options.engine == "explore":
        raise UsageError("mutate needs an engine that can pass a language, and explore only samples programs")
    language, _ = options.load(given)
    syntax, fuel = options.syntax(language), options.fuel_for(language)
    job = options.job(language, soundness_question(language, syntax, fuel))
    import_module("tcverify.engines.replay")  # once, and not in each of many processes
    endless = job.bounds.endless
    first = min((options.timeout or UNBOUNDED) / 4, _UNBOUNDED_SECONDS) if endless else options.timeout
    result = check(given, replace(options, timeout=first))
    result.command, result.extra = "mutate", {"mutants": []}
    if result.verdict != NO_COUNTEREXAMPLE or result.interrupted:
        result.notes.append("no bug was planted, because the language must pass as it is")
        return result
    code = Code([job.question.premise, job.question.conclusion, *(rule.make for rule in syntax.constructors)])
    engine = "enumerate" if result.engine == "enumerate" and not endless else options.engine
    mutants = mutants_of(code, checker_of(code, job))
    campaign = _Campaign(code, job, Plan(engine, repeatable=True), mutants, options, endless)
    try:
        campaign.run(jobs or min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2, _MOST_JOBS))
    except KeyboardInterrupt:
        result.interrupted = True
    result.extra["mutants"] = list(campaign.rows.values())
    if campaign.unfinished or not campaign.rows:
        result.verdict = INCONCLUSIVE
        result.reason = "the checker has no place where a bug could be planted"
        if campaign.rows:
            advice = "" if result.interrupted else "; raise --timeout, or lower --depth or --size"
            result.reason = (
                f"{len(campaign.unfinished)} of {len(campaign.rows)} mutants were not searched to the end{advice}"
            )
    result.seconds["total"] = time.monotonic() - options.started
    return result


def checker_of(code: Code, job: Job) -> list[Definition]:
    """The functions that the checker really uses, and not those that it overrides or that only `show` calls."""
    branches = Branches(code, entries_only=True)
    met = branches.met_by_the_premise(job)
    used = code.with_callees(each for each, entry in branches.entries.items() if entry in met)
    return [each for each in code.definitions if each in used and each.node.name not in ("__init__", "__post_init__")]


class _Campaign:
    """Each mutant gets a fair share of the time. Those that need more then share what is left."""

    def __init__(
        self, code: Code, job: Job, plan: Plan, mutants: list[Mutant], options: Options, endless: bool
    ) -> None:
        self._code, self._job, self._plan, self._options, self._endless = code, job, plan, options, endless
        self.rows = {mutant: _row(mutant, INCONCLUSIVE, reason="there was no time for it") for mutant in mutants}
        #: The mutants that more time might decide, with the seconds that they have had.
        self.unfinished = dict.fromkeys(mutants, 0.0)

    def _left(self) -> float:
        return (self._options.timeout or UNBOUNDED) - (time.monotonic() - self._options.started)

    def run(self, jobs: int) -> None:
        waiting = deque(self.rows)
        workers: dict[Worker, Mutant] = {}
        try:
            while waiting or workers:
                while waiting and len(workers) < jobs:
                    mutant, left = waiting.popleft(), self._left()
                    seconds = min(left, max(_LEAST_SECONDS, left * jobs / (len(waiting) + jobs)))
                    seconds = min(seconds, _UNBOUNDED_SECONDS) if self._endless else seconds
                    if seconds > 1.5 * self.unfinished[mutant] + 0.1:
                        self.unfinished[mutant] = seconds
                        workers[Worker(lambda m=mutant, s=seconds: self._search(m, s))] = mutant  # type: ignore[misc]
                for worker in ready(workers, None) if workers else ():
                    mutant = workers[worker]
                    try:
                        for self.rows[mutant], timed_out in worker.receive():
                            if timed_out:
                                waiting.append(mutant)
                            else:
                                del self.unfinished[mutant]
                    except WorkerLost as loss:
                        self.rows[mutant] = _row(mutant, INCONCLUSIVE, reason=f"the search {loss}")
                    if worker.finished:
                        del workers[worker]
                if self._options.announce:
                    self._options.announce("mutants", f"{len(self.rows) - len(self.unfinished)} of {len(self.rows)}")
        finally:
            for worker in workers:
                worker.stop()

    def _search(self, mutant: Mutant, seconds: float) -> Iterator[tuple[_Row, bool]]:
        """The mutant's row, and whether it ran out of time."""
        job = self._job
        try:
            with self._code.running({mutant.file: [mutant.edit]}):
                answer = search(job, replace(self._plan, timeout=round(seconds, 1)))
        except UsageError as error:
            yield _row(mutant, INCONCLUSIVE, reason=str(error)), False
            return
        reason = why_inconclusive(job, answer)
        if witness := answer.witnesses.get(0):
            program = to_sexpr(witness.tree, job.question.syntax.start)
            found = {"kind": witness.label, "size": size_of(witness.tree), "minimal": witness.minimal}
            yield _row(mutant, KILLED, program=program, **found), False
        elif reason is None:
            yield _row(mutant, SURVIVED, searched=asdict(searched(job, answer))), False
        else:
            yield _row(mutant, INCONCLUSIVE, reason=reason), not answer.complete


def _row(mutant: Mutant, status: str, **details: Any) -> _Row:
    diff = [f"-{line}" for line in mutant.before] + [f"+{line}" for line in mutant.after]
    row = {"file": mutant.file, "line": mutant.edit.start[0], "change": mutant.change, "status": status}
    return row | dict.fromkeys(("program", "kind", "size", "minimal", "reason", "searched")) | details | {"diff": diff}
