"""What every searching command shares: its flags, progress, errors, JSON, PDFs and exit code."""

from __future__ import annotations

import functools
import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tcverify.errors import Halt, Stopped, UsageError
from tcverify.logic.solvers import SOLVERS
from tcverify.model.outcomes import Verdict
from tcverify.report import terminal
from tcverify.report.result import Result
from tcverify.report.writing import DEFAULT_FOLDER, export_formats, write_reports
from tcverify.search.options import TAKEN_ONLY_BY, Options
from tcverify.search.policy import DEFAULT_TIMEOUT
from tcverify.search.registry import AUTO, ENGINES

LanguageArgument = Annotated[
    str, Argument(metavar="LANG", help="A bundled name or a Python file, with an optional :variant.")
]
Fuel = Annotated[int | None, Option(metavar="N", help="How far a run may go before it counts as endless.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="When to stop and report what was finished.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document, on errors too.")]

#: Each flag's declaration and default.
_FLAGS: dict[str, tuple[object, Any]] = {
    "depth": (Annotated[int | None, Option(metavar="N", help="Search programs nested at most this deep.")], None),
    "size": (Annotated[int | None, Option(metavar="N", help="Search programs of at most this many nodes.")], None),
    "fuel": (Fuel, None),
    "width": (Annotated[int | None, Option(metavar="N", help="The longest list in a program.")], None),
    "type_depth": (
        Annotated[int | None, Option(metavar="N", help="Check rule by rule only for types at most this deep.")],
        None,
    ),
    "limit": (
        Annotated[list[str] | None, Option(metavar="NAME=N", help="Cap one nonterminal's depth; repeatable.")],
        None,
    ),
    "timeout": (Timeout, DEFAULT_TIMEOUT),
    "engine": (Annotated[str, Option(metavar="NAME", help=f"One of {', '.join([AUTO, *ENGINES])}.")], AUTO),
    "solver": (Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(SOLVERS)}.")], Options.solver),
    "seed": (Annotated[int, Option(metavar="N", help="The seed of guided search.")], 0),
    "jobs": (Annotated[int | None, Option(metavar="N", help="How many cores to use; by default, all.")], None),
    "scheduler": (Annotated[str | None, Option(metavar="ADDRESS", help="Search on this Dask cluster.")], None),
    "sketch": (
        Annotated[str | None, Option(metavar="TEXT", help="Search only programs of this form; ? is any subtree.")],
        None,
    ),
    "corpus": (
        Annotated[str | None, Option(metavar="DIR", help="Save findings and programs here, and carry on from them.")],
        None,
    ),
    "all": (Annotated[bool, Option("--all", help="Keep searching, and report each distinct cause once.")], False),
    "known": (
        Annotated[str | None, Option(metavar="FILE", help="Pass over the findings of this earlier --json report.")],
        None,
    ),
    "strict": (Annotated[bool, Option("--strict", help="Count a pass that has a warning as inconclusive.")], False),
    "out": (Annotated[str, Option(metavar="DIR", help="The folder for PDF reports.")], DEFAULT_FOLDER),
    "no_pdf": (Annotated[bool, Option("--no-pdf", help="Write no PDF.")], False),
    "export": (
        Annotated[
            list[str] | None,
            Option(metavar="FORMAT", help="Also write the tree and the derivation as svg or tex; repeatable."),
        ],
        None,
    ),
    "as_json": (AsJson, False),
    "stats": (Annotated[bool, Option("--stats", help="Show where the time went.")], False),
}
_TAKEN_ONLY_BY = {**TAKEN_ONLY_BY, "export": ("check", "diff", "verify")}


def searching(without: tuple[str, ...] = ()) -> Callable[[Callable[..., Result]], Callable[..., int]]:
    """Make a command of a function that has a parameter `options: Options` and returns a `Result`.

    The shared flags, less those named in `without`, take that parameter's place; a parameter `out` is given that flag.
    The command is named after the function's module, and its first parameter is the "language" of an error's JSON.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., int]:
        name = function.__module__.rpartition(".")[2]
        names = inspect.signature(function, eval_str=True).parameters
        own = [parameter for parameter in names.values() if parameter.name not in ("options", "out")]
        absent = {*without, *(flag for flag, commands in _TAKEN_ONLY_BY.items() if name not in commands)}
        shared = [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for flag, (annotation, default) in _FLAGS.items()
            if flag not in absent
        ]

        def command(**given: Any) -> int:
            flags = {flag: default if flag in absent else given.pop(flag) for flag, (_, default) in _FLAGS.items()}
            if "out" in names:
                given["out"] = flags["out"]
            ask = functools.partial(function, **given)
            return _conduct(name, str(given[own[0].name]), ask, **flags)

        command.__doc__ = function.__doc__
        command.__annotations__ = {p.name: p.annotation for p in own + shared}
        command.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        return command

    return decorate


def _conduct(
    command: str,
    language: str,
    ask: Callable[..., Result],
    *,
    limit: list[str] | None,
    out: str,
    no_pdf: bool,
    export: list[str] | None,
    as_json: bool,
    stats: bool,
    **bounds: Any,
) -> int:
    progress = terminal.StatusLine()
    try:
        formats = export_formats(export)
        options = Options(limits=dict(map(_limit, limit or ())), announce=progress.announce, **bounds)
        result = ask(options=options)
    except KeyboardInterrupt:
        result = Result(
            command, language, Verdict.INCONCLUSIVE, reason="interrupted by Ctrl-C", stopped=Stopped(Halt.INTERRUPTED)
        )
    except Exception as error:
        progress.clear()
        return terminal.fail(error, command, language, as_json)
    progress.clear()
    if bounds["strict"]:
        result.judge_strictly()
    if not as_json:
        terminal.say(result.text())
    if not result.interrupted and (formats or not no_pdf):
        _write_reports(result, Path(out), not no_pdf, formats, as_json)
        result.seconds["total"] = time.monotonic() - options.started
    if as_json:
        terminal.say_json(result.to_json() | ({"stats": result.counters} if stats else {}))
    elif stats:
        from tcverify.report.stats import describe_counters

        terminal.say("\n" + describe_counters(result))
    if result.interrupted:
        return terminal.INTERRUPTED
    return terminal.USAGE if result.error else terminal.EXIT_CODES[result.verdict]


def _write_reports(result: Result, folder: Path, pdf: bool, formats: tuple[str, ...], as_json: bool) -> None:
    """The verdict stands whatever happens here."""
    said, exports = len(result.warnings), []
    try:
        exports = write_reports(result, folder, pdf, formats)
    except KeyboardInterrupt:
        result.stopped = Stopped(Halt.INTERRUPTED)
    for warning in result.warnings[said:]:
        terminal.remark(f"warning: {warning}")
    if not as_json:
        for path in dict.fromkeys(finding.pdf for finding in result.findings if finding.pdf):
            terminal.say(f"Report: {path}")
        for path in exports:
            terminal.say(f"Export: {path}")


def _limit(text: str) -> tuple[str, int]:
    name, _, depth = text.rpartition("=")
    if not name.strip() or not depth.strip().isdecimal():
        raise UsageError(f"--limit takes a nonterminal and a depth, as in --limit Type=2, not {text!r}")
    return name.strip(), int(depth)
