"""The options that every search takes: from them to a job, and from the job's answer to a verdict."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tcverify.engines.answer import DEFAULT_TIMEOUT, ENGINES, SOLVERS, Answer, Plan
from tcverify.engines.question import DEFAULT_FUEL, Bounds, Job, Question
from tcverify.errors import UsageError
from tcverify.language.definition import Language, require_bound
from tcverify.language.grammar import compile_grammar
from tcverify.language.loading import load_language
from tcverify.language.reading import nearest
from tcverify.language.space import UNBOUNDED, Space
from tcverify.language.syntax import Syntax
from tcverify.queries.caveats import caveats, why_inconclusive
from tcverify.queries.result import COUNTEREXAMPLE, INCONCLUSIVE, NO_COUNTEREXAMPLE, PROVED, Finding, Result, Searched

_WIDEST = 100
#: The least fuel that `run` has unless told otherwise: enough to walk any program that can be read.
RUN_FUEL = 256


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user asked of a search. None leaves a bound to the language."""

    depth: int | None = None
    size: int | None = None
    fuel: int | None = None
    width: int | None = None
    limits: Mapping[Any, int] = field(default_factory=dict)
    domains: Mapping[type, Sequence[Any]] = field(default_factory=dict)
    #: None, or infinity, is no limit.
    timeout: float | None = DEFAULT_TIMEOUT
    engine: str = "auto"
    solver: str = SOLVERS[0]
    seed: int = 0
    #: A pass that has a warning is inconclusive.
    strict: bool = False
    #: Told an engine's name and a few words, whenever there is news.
    announce: Callable[[str, str], None] | None = None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        for name in ("depth", "size", "fuel"):
            require_bound(name, getattr(self, name))
        require_bound("width", self.width, least=0)
        if (self.width or 0) > _WIDEST:
            raise UsageError(f"width must be at most {_WIDEST}, not {self.width}")
        if self.timeout is not None and (type(self.timeout) not in (int, float) or not self.timeout > 0):
            raise UsageError(f"timeout must be a number of seconds above 0, not {self.timeout!r}")
        if self.timeout == math.inf:
            object.__setattr__(self, "timeout", None)
        if type(self.seed) is not int:
            raise UsageError(f"seed must be a whole number, not {self.seed!r}")
        for name, known in (("engine", ENGINES), ("solver", SOLVERS)):
            if (value := getattr(self, name)) not in known:
                raise UsageError(f"there is no {name} {value!r}.{nearest(str(value), known)} Choose {', '.join(known)}")
        for name in ("limits", "domains"):
            if not isinstance(getattr(self, name), Mapping):
                raise UsageError(f"{name} must be a dict, not {getattr(self, name)!r}")

    def load(self, language: Language | str | os.PathLike[str]) -> tuple[Language, str | None]:
        """The language, and its LANG if it was given as one."""
        if isinstance(language, Language):
            return language, None
        if not isinstance(language, str | os.PathLike):
            raise UsageError(f"expected a Language, a bundled name or a path, not {language!r}")
        return load_language(language, self.timeout), os.fspath(language)

    def syntax(self, language: Language) -> Syntax:
        width = language.width if self.width is None else self.width
        limits, domains = {**language.limits, **self.limits}, {**language.domains, **self.domains}
        return compile_grammar(language.grammar, width, limits, domains)

    def fuel_for(self, language: Language) -> int:
        return self.fuel or language.fuel or DEFAULT_FUEL

    def job(self, language: Language, question: Question) -> Job:
        """Either of depth and size replaces both of the language's defaults, which guided search ignores."""
        asked = self.depth is not None or self.size is not None
        depth, size = (self.depth, self.size) if asked or self.engine == "explore" else (language.depth, language.size)
        _require_room(question.syntax, depth, size)
        return Job(question, Bounds(depth, size, self.fuel_for(language)), self.seed, self.solver, not asked)

    def plan(self) -> Plan:
        return Plan(self.engine, self.timeout, announce=self.announce)

    def judged(self, result: Result) -> Result:
        """The result, as `strict` has it."""
        if self.strict and result.warnings and result.verdict in (NO_COUNTEREXAMPLE, PROVED):
            result.verdict = INCONCLUSIVE
            result.reason = f"nothing was found, but --strict allows no warning: {result.warnings[0]}"
        return result

    def result(
        self,
        command: str,
        name: str | None,
        job: Job,
        answer: Answer,
        findings: list[Finding],
        admitted: str = "is well typed",
        premise: str = "the checker",
    ) -> Result:
        """The verdict on an answer. `admitted` and `premise` word the reasons for one that is inconclusive."""
        reason = None if findings else why_inconclusive(job, answer, admitted, premise)
        seconds = {"total": time.monotonic() - self.started}
        for phase in ("encode", "solve"):
            seconds[phase] = sum((counters.get(phase, 0) for counters in answer.counters.values()), 0.0)
        if answer.witnesses:
            seconds["first"] = min(witness.seconds for witness in answer.witnesses.values())
        notes = list(answer.notes)
        if answer.stopped and not reason:
            notes.append(f"the search {answer.stopped}")
        return Result(
            command,
            name,
            COUNTEREXAMPLE if findings else INCONCLUSIVE if reason else NO_COUNTEREXAMPLE,
            answer.engine,
            findings,
            searched(job, answer),
            seconds,
            reason=reason,
            notes=notes,
            warnings=[] if findings else caveats(job, answer),
            interrupted=answer.interrupted,
            counters=answer.counters,
        )


def searched(job: Job, answer: Answer) -> Searched:
    syntax, covered = job.question.syntax, answer.covered
    depth, size = (covered.depth, covered.size) if covered else (0, 0)
    out_of_fuel = covered is not None and (covered.out_of_fuel or covered.undecided)
    agreed = covered.audit.agreed if covered and covered.audit else 0
    return Searched(depth, size, job.bounds.fuel, syntax.width, syntax.limits, out_of_fuel, syntax.domains, agreed)


def _require_room(syntax: Syntax, depth: int | None, size: int | None) -> None:
    space = Space(syntax)
    least = space.least_size(syntax.start, depth or UNBOUNDED)
    if least == UNBOUNDED:
        raise UsageError(f"no program fits in depth {depth}: the shallowest has depth {space.least_depth()}")
    if size is not None and size < least:
        within = f" within depth {depth}" if least > space.least_size(syntax.start) else ""
        raise UsageError(f"no program fits in size {size}: the smallest{within} has size {least}")
