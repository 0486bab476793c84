"""What every searching command shares: its flags, progress, errors, JSON, PDFs and exit code."""

from __future__ import annotations

import functools
import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tcverify.cli import terminal
from tcverify.engines.answer import DEFAULT_TIMEOUT, ENGINES, SOLVERS
from tcverify.errors import UsageError
from tcverify.queries.options import Options
from tcverify.queries.result import COUNTEREXAMPLE, ERROR, INCONCLUSIVE, Result
from tcverify.report.output import Renderer, write_pdfs

LanguageArgument = Annotated[
    str, Argument(metavar="LANG", help="A bundled name or a Python file, with an optional :variant.")
]
Fuel = Annotated[int | None, Option(metavar="N", help="How far a run may go before it counts as endless.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="When to stop and report what was finished.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document, on errors too.")]

_EXIT_CODES = {COUNTEREXAMPLE: terminal.FOUND, ERROR: terminal.USAGE, INCONCLUSIVE: terminal.INCONCLUSIVE}

#: Each flag's declaration and default.
_FLAGS: dict[str, tuple[Any, Any]] = {
    "depth": (Annotated[int | None, Option(metavar="N", help="Search programs nested at most this deep.")], None),
    "size": (Annotated[int | None, Option(metavar="N", help="Search programs of at most this many nodes.")], None),
    "fuel": (Fuel, None),
    "width": (Annotated[int | None, Option(metavar="N", help="The longest list in a program.")], None),
    "limit": (
        Annotated[list[str] | None, Option(metavar="NAME=N", help="Cap one nonterminal's depth; repeatable.")],
        None,
    ),
    "timeout": (Timeout, DEFAULT_TIMEOUT),
    "engine": (Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(ENGINES)}.")], ENGINES[0]),
    "solver": (Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(SOLVERS)}.")], SOLVERS[0]),
    "seed": (Annotated[int, Option(metavar="N", help="The seed of guided search.")], 0),
    "strict": (Annotated[bool, Option("--strict", help="Count a pass that has a warning as inconclusive.")], False),
    "out": (Annotated[str, Option(metavar="DIR", help="The folder for PDF reports.")], "counterexamples"),
    "no_pdf": (Annotated[bool, Option("--no-pdf", help="Write no PDF.")], False),
    "as_json": (AsJson, False),
    "stats": (Annotated[bool, Option("--stats", help="Show where the time went.")], False),
}


def searching(
    renderer: Renderer | None = None, without: tuple[str, ...] = ()
) -> Callable[[Callable[..., Result]], Callable[..., int]]:
    """Make a command of a function that has a parameter `options: Options` and returns a `Result`.

    The shared flags, less those named in `without`, take that parameter's place. The command is named after the
    function's module, and its first parameter is the "language" of an error's JSON.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., int]:
        name = function.__module__.rpartition(".")[2]
        own = [p for p in inspect.signature(function, eval_str=True).parameters.values() if p.name != "options"]
        shared = [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for flag, (annotation, default) in _FLAGS.items()
            if flag not in without
        ]

        def command(**given: Any) -> int:
            flags = {flag: default if flag in without else given.pop(flag) for flag, (_, default) in _FLAGS.items()}
            ask = functools.partial(function, **given)
            return _conduct(name, str(given[own[0].name]), ask, renderer or Renderer(), **flags)

        command.__doc__ = function.__doc__
        command.__annotations__ = {p.name: p.annotation for p in own + shared}
        command.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        return command

    return decorate


def _conduct(
    command: str,
    language: str,
    ask: Callable[..., Result],
    renderer: Renderer,
    *,
    limit: list[str] | None,
    out: str,
    no_pdf: bool,
    as_json: bool,
    stats: bool,
    **bounds: Any,
) -> int:
    progress = terminal.Progress()
    try:
        options = Options(limits=dict(map(_limit, limit or ())), announce=progress.announce, **bounds)
        result = options.judged(ask(options=options))
    except KeyboardInterrupt:
        result = Result(command, language, INCONCLUSIVE, reason="interrupted by Ctrl-C", interrupted=True)
    except Exception as error:
        progress.clear()
        return terminal.fail(error, command, language, as_json)
    progress.clear()
    if not as_json:
        terminal.say(renderer.text(result))
    if not no_pdf and not result.interrupted:
        _write_reports(result, Path(out), renderer, as_json)
        result.seconds["total"] = time.monotonic() - options.started
    if as_json:
        terminal.say_json(result.to_json() | ({"stats": result.counters} if stats else {}))
    elif stats:
        from tcverify.report.stats import describe_counters

        terminal.say("\n" + describe_counters(result))
    if result.interrupted:
        return terminal.INTERRUPTED
    return terminal.USAGE if result.error else _EXIT_CODES.get(result.verdict, 0)


def _write_reports(result: Result, folder: Path, renderer: Renderer, as_json: bool) -> None:
    """The verdict stands whatever happens here."""
    said = len(result.warnings)
    try:
        write_pdfs(result, folder, renderer)
    except KeyboardInterrupt:
        result.interrupted = True
    for warning in result.warnings[said:]:
        terminal.remark(f"warning: {warning}")
    if not as_json:
        for pdf in dict.fromkeys(finding.pdf for finding in result.findings if finding.pdf):
            terminal.say(f"Report: {pdf}")


def _limit(text: str) -> tuple[str, int]:
    name, _, depth = text.rpartition("=")
    if not name.strip() or not depth.strip().isdecimal():
        raise UsageError(f"--limit takes a nonterminal and a depth, as in --limit Type=2, not {text!r}")
    return name.strip(), int(depth)
