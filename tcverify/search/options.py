"""The options that every search takes: from them to a job and a plan."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from tcverify.errors import UsageError
from tcverify.logic.solvers import SOLVERS
from tcverify.model.definition import Language, require_bound
from tcverify.model.examples import read_examples
from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import counted, nearest
from tcverify.model.sketch import narrow, within
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Syntax, Tree
from tcverify.model.transition_system import System
from tcverify.runtime.loading import load_language
from tcverify.search.policy import DEFAULT_TIMEOUT, Plan
from tcverify.search.question import DEFAULT_FUEL, Bounds, Job, Question
from tcverify.search.registry import AUTO, ENGINES, is_inductive, only_samples

LanguageLike: TypeAlias = "Language | str | os.PathLike[str]"

#: The options that only some commands take. `mutate` and `grade` have a scheduler of their own.
TAKEN_ONLY_BY = {
    "sketch": ("check", "diff", "verify", "cover", "mutate"),
    "corpus": ("check", "diff", "verify"),
    "scheduler": ("check", "diff", "verify"),
    "all": ("check", "diff", "verify"),
    "known": ("check", "diff", "verify"),
}
_TEXTS = (
    ("sketch", "an s-expression with ? for its holes", (str,)),
    ("corpus", "the path of a folder", (str, os.PathLike)),
    ("known", "the path of an earlier --json report", (str, os.PathLike)),
    ("scheduler", "an address such as tcp://127.0.0.1:8786", (str,)),
)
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
    #: The deepest types to check rule by rule; by default they deepen.
    type_depth: int | None = None
    limits: Mapping[Any, int] = field(default_factory=dict)
    domains: Mapping[type, Sequence[object]] = field(default_factory=dict)
    #: None, or infinity, is no limit.
    timeout: float | None = DEFAULT_TIMEOUT
    engine: str = AUTO
    solver: str = Job.solver
    seed: int = 0
    #: How many cores to use; by default, all that we may.
    jobs: int | None = None
    #: Search only programs of this form.
    sketch: str | None = None
    #: The folder in which to save findings and guided search's programs, and from which to carry on.
    corpus: str | os.PathLike[str] | None = None
    #: The address of a Dask scheduler.
    scheduler: str | None = None
    #: Go on past each finding, and report each distinct cause.
    all: bool = False
    #: An earlier JSON report, whose findings are passed over.
    known: str | os.PathLike[str] | None = None
    #: A pass that has a warning is inconclusive.
    strict: bool = False
    #: Told an engine's name and a few words, whenever it reports progress.
    announce: Callable[[str, str], None] | None = None
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        for name in ("depth", "size", "fuel", "jobs", "type_depth"):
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
        if type(self.all) is not bool:
            raise UsageError(f"all must be True or False, not {self.all!r}")
        for name, known in (("engine", [AUTO, *ENGINES]), ("solver", [*SOLVERS])):
            if (value := getattr(self, name)) not in known:
                raise UsageError(f"there is no {name} {value!r}.{nearest(str(value), known)} Choose {', '.join(known)}")
        for name in ("limits", "domains"):
            if not isinstance(getattr(self, name), Mapping):
                raise UsageError(f"{name} must be a dict, not {getattr(self, name)!r}")

        for name, what, kinds in _TEXTS:
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kinds) and str(value).strip()):
                raise UsageError(f"{name} must be {what}, not {value!r}")
        if self.sketch is not None and (is_inductive(self.engine) or self.type_depth is not None):
            raise UsageError("checking rule by rule speaks of all programs, so it cannot keep to a sketch")

    @property
    def checks_rules(self) -> bool:
        return self.engine == AUTO or is_inductive(self.engine)

    def require_taken_by(self, command: str) -> None:
        for name, commands in TAKEN_ONLY_BY.items():
            if getattr(self, name) not in (None, False) and command not in commands:
                raise UsageError(f"{command} has no option {name!r}; that is for {', '.join(commands)}")

    def load(self, language: LanguageLike) -> tuple[Language, str | None]:
        """The language, and its LANG if it was given as one."""
        if isinstance(language, Language):
            return language, None
        if not isinstance(language, str | os.PathLike):
            raise UsageError(f"expected a Language, a bundled name or a path, not {language!r}")
        return load_language(language, self.timeout), os.fspath(language)

    def syntax(self, language: Language) -> Syntax:
        width = language.width if self.width is None else self.width
        limits, domains = {**language.limits, **self.limits}, {**language.domains, **self.domains}
        syntax = compile_grammar(language.grammar, width, limits, domains)
        return syntax if self.sketch is None else narrow(syntax, self.sketch)

    def fuel_for(self, language: Language | System) -> int:
        return self.fuel or language.fuel or DEFAULT_FUEL

    def job(self, language: Language, question: Question) -> Job:
        """Either of depth and size replaces both of the language's defaults, which not every engine needs."""
        asked = self.depth is not None or self.size is not None
        is_unbounded = only_samples(self.engine) or is_inductive(self.engine)
        depth, size = (self.depth, self.size) if asked or is_unbounded else (language.depth, language.size)
        syntax, notes = question.syntax, []
        if syntax.sketch is not None and not asked and not _has_room(syntax, depth, size):
            notes.append("the language's default bounds leave the sketch no room, so they were lifted")
            depth = size = None
        _require_room(syntax, depth, size)
        examples = [within(tree, syntax) for tree in self._examples(language, syntax.whole or syntax)]
        if None in examples and syntax.sketch is not None:
            notes.append(f"skipped {counted(examples.count(None), 'example')} outside the sketch")
        if self.type_depth is not None and question.commands:
            notes.append("--type-depth was ignored: a command cannot be checked rule by rule")
        elif self.type_depth is not None and not self.checks_rules:
            notes.append(f"--type-depth was ignored: it is for the rules, and only the {self.engine} engine ran")
        widths = self.width, language.width
        return Job(
            question,
            Bounds(depth, size, self.fuel_for(language)),
            self.seed,
            self.solver,
            minimal_at_any_depth=not asked,
            type_depth=self.type_depth,
            examples=tuple(tree for tree in examples if tree),
            any_width=not asked
            and all(each is None for each in (language.depth, language.size, *widths, syntax.sketch)),
            notes=tuple(notes),
        )

    def _examples(self, language: Language, syntax: Syntax) -> list[Tree]:
        if not language.examples:
            return []
        from tcverify.runtime.program_text import Reader

        return read_examples(
            language.examples, syntax, lambda text, _: Reader(language, syntax, self.timeout).read(text)
        )

    def require_whole_programs(self, command: str) -> None:
        if is_inductive(self.engine):
            raise UsageError(
                f"{command} searches whole programs, and the {self.engine} engine does not; choose another"
            )

    def plan(self) -> Plan:
        corpus = None if self.corpus is None else Path(os.path.expanduser(self.corpus))
        plan = Plan(self.engine, self.timeout, announce=self.announce, jobs=self.jobs)
        return replace(plan, scheduler=self.scheduler, corpus=corpus)

    def remaining(self, least: float, most: float | None = None) -> Options:
        """The same, with what is left of the timeout for a second search, within these limits."""
        left = math.inf if self.timeout is None else max(self.timeout - (time.monotonic() - self.started), least)
        return replace(self, timeout=round(min(left, most or math.inf), 1))


def _has_room(syntax: Syntax, depth: int | None, size: int | None) -> bool:
    """Whether the bounds hold more than the shallowest and smallest programs."""
    least = Space(syntax).least_size(syntax.start, UNBOUNDED if depth is None else depth - 1)
    return least < (size or UNBOUNDED)


def _require_room(syntax: Syntax, depth: int | None, size: int | None) -> None:
    space, program = Space(syntax), "program" if syntax.sketch is None else "program of the sketch"
    least = space.least_size(syntax.start, depth or UNBOUNDED)
    if least == UNBOUNDED:
        raise UsageError(f"no {program} fits in depth {depth}: the shallowest has depth {space.least_depth()}")
    if size is not None and size < least:
        within = f" within depth {depth}" if least > space.least_size(syntax.start) else ""
        raise UsageError(f"no {program} fits in size {size}: the smallest{within} has size {least}")
