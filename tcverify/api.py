"""The functions behind `tcverify.check` and its siblings. They take a command's options as keywords."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tcverify.errors import Nondeterministic, Refusal, UsageError
from tcverify.language.definition import Language
from tcverify.language.reading import nearest
from tcverify.language.system import System
from tcverify.queries import check as _checking
from tcverify.queries import result as _results
from tcverify.queries.options import Options
from tcverify.report.output import Renderer, write_pdfs

LanguageLike: TypeAlias = "Language | str | os.PathLike[str]"


@dataclasses.dataclass(repr=False)
class Result(_results.Result):
    """A result that prints as the command's report, and that a notebook shows as HTML."""

    renderer: Renderer = dataclasses.field(default_factory=Renderer)

    def __repr__(self) -> str:
        return self.renderer.text(self)

    def _repr_html_(self) -> str:
        from tcverify.report.notebook import to_html

        return to_html(self, self.renderer)


def check(language: LanguageLike, *, completeness: bool = False, **options: Any) -> Result:
    """Look for a well-typed program that goes wrong; with `completeness`, for a safe one that is rejected."""
    return _query("check", options, lambda parsed: _checking.check(language, parsed, completeness))


def diff(student: LanguageLike | Callable[[Any], Any], reference: LanguageLike, **options: Any) -> Result:
    """Look for programs on which two checkers disagree. The student may be a bare function of the program."""
    from tcverify.queries.diff import diff as compare
    from tcverify.report.diff import RENDERER

    return _query("diff", options, lambda parsed: compare(student, reference, parsed), RENDERER)


def reach(system: System | str | os.PathLike[str], **options: Any) -> Result:
    """Look for a shortest trace that takes a state machine to its error or goal."""
    from tcverify.queries.reach import reach as search
    from tcverify.report.trace import RENDERER

    return _query("reach", options, lambda parsed: search(system, parsed), RENDERER)


def cover(language: LanguageLike, **options: Any) -> Result:
    """Look for a smallest well-typed program that reaches each constructor, branch and `sometimes` label."""
    from tcverify.queries.cover import cover as ask
    from tcverify.report.coverage import RENDERER

    return _query("cover", options, lambda parsed: ask(language, parsed), RENDERER)


def mutate(language: LanguageLike, *, jobs: int | None = None, **options: Any) -> Result:
    """Plant bugs in the checker, one at a time, and search for a counterexample to each."""
    from tcverify.queries.mutate import mutate as ask
    from tcverify.report.mutation import RENDERER

    return _query("mutate", options, lambda parsed: ask(language, parsed, jobs), RENDERER)


def prove(
    language: LanguageLike | System,
    *,
    invariant: Callable[..., Any] | str | None = None,
    predicates: Sequence[Callable[..., Any] | str] = (),
    smtlib: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Prove soundness for programs of every size. An invariant or a predicate takes a type and a value.

    For a `System`, prove that an invariant of its states is inductive and excludes the error.
    """
    from tcverify.queries.prove import prove as ask
    from tcverify.report.proof import RENDERER
    from tcverify.report.trace import or_system

    renderer = or_system(RENDERER)
    return _query("prove", options, lambda parsed: ask(language, parsed, invariant, predicates, smtlib), renderer)


def verify(
    grammar: Any,
    assume: Callable[[Any], Any] = lambda program: True,
    guarantee: Callable[[Any], Any] | None = None,
    **options: Any,
) -> Result:
    """Look for a program for which `assume` holds and `guarantee` does not."""
    if guarantee is None:
        raise UsageError("verify needs a guarantee: a function of the program")
    return _query("verify", options, lambda parsed: _checking.verify(grammar, assume, guarantee, parsed))


def assert_no_counterexample(subject: LanguageLike | Result, **options: Any) -> Result:
    """Fail a test, showing the report, unless `check` passes the language. A result may be given in its place."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    if isinstance(subject, Result) and options:
        raise UsageError("options have no effect on a finished result")
    result = subject if isinstance(subject, Result) else check(subject, **options)
    if result.verdict not in (_results.NO_COUNTEREXAMPLE, _results.PROVED):
        raise AssertionError(repr(result))
    return result


def _query(
    command: str, keywords: dict[str, Any], ask: Callable[[Options], _results.Result], renderer: Renderer | None = None
) -> Result:
    """Check the keywords, ask, and write PDFs if there is an `out`. Ctrl-C is raised, as anywhere in Python."""
    renderer = renderer or Renderer()
    known = [each.name for each in dataclasses.fields(Options) if each.name != "started"] + ["out", "no_pdf"]
    for name in keywords:
        if name not in known:
            raise UsageError(f"{command} has no option {name!r}.{nearest(name, known)}")
    out, no_pdf = keywords.pop("out", None), keywords.pop("no_pdf", False)
    options = Options(**{name: value for name, value in keywords.items() if value is not None or name == "timeout"})
    try:
        result = options.judged(ask(options))
    except (Refusal, Nondeterministic) as error:
        result = _results.Result(command, None, _results.ERROR, options.engine, error=str(error))
    if result.interrupted:
        raise KeyboardInterrupt(renderer.text(result))
    if out is not None and not no_pdf:
        write_pdfs(result, Path(out), renderer)
    return Result(**{each.name: getattr(result, each.name) for each in dataclasses.fields(result)}, renderer=renderer)
