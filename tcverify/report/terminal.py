"""Writing to a terminal or a pipe, whatever state it is in."""

from __future__ import annotations

import codecs
import contextlib
import io
import json
import os
import sys
import time
from typing import TextIO

from tcverify.errors import UsageError, exhausted, is_exhaustion
from tcverify.model.outcomes import Verdict
from tcverify.report.plain import printable

USAGE, OUR_FAULT, INTERRUPTED = 2, 70, 130
EXIT_CODES = {
    Verdict.NO_COUNTEREXAMPLE: 0,
    Verdict.PROVED: 0,
    Verdict.ONLY_KNOWN: 0,
    Verdict.COUNTEREXAMPLE: 1,
    Verdict.ERROR: USAGE,
    Verdict.INCONCLUSIVE: 3,
}

_LONGEST_STATUS = 100
_ASCII = {"→": "->", "λ": "\\", "⊢": "|-", "…": "...", "×": "*", "∀": "forall ", "⇓": "=>", "↦": "->", "Γ": "G"}
_ASCII |= {"⇒": "=>", "⇐": "<=", "⇝": "~>", "⊣": "-|", "✗": "X", "←": "<-", "Δ": "D", "ρ": "r", "∅": "{}"}
_ASCII |= {"‘": "'", "’": "'"}
_COLOURS = {
    **dict.fromkeys(("Counterexample", "error"), 31),
    **dict.fromkeys(("No counterexample", "No new counterexample", "Proved"), 32),
    **dict.fromkeys(("Inconclusive", "warning"), 33),
}


def prepare() -> None:
    """Make the standard streams exist, and take any character."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass  # it was closed, and the next file that we open must not take its place
    os.close(descriptor)
    codecs.register_error("tcverify", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="tcverify")


def enable_editing() -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` editing and history)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_ASCII.get(c, ascii(c)[1:-1]) for c in error.object[error.start : error.end]), error.end


def say(text: str) -> None:
    """Print a result. Control characters in it are shown, not obeyed."""
    _write(sys.stdout, _styled(text, sys.stdout) + "\n")


def remark(text: str) -> None:
    """Print to stderr."""
    _write(sys.stderr, _styled(text, sys.stderr) + "\n")


def say_json(document: object) -> None:
    _write(sys.stdout, json.dumps(document, indent=2, default=str) + "\n")


def fail(error: Exception, command: str | None, language: str | None, as_json: bool) -> int:
    """Report an error, the user's or ours, and return its exit code."""
    error = exhausted(error) if is_exhaustion(error) else error
    ours = not isinstance(error, UsageError)
    message = _our_fault(error) if ours else str(error)
    remark(f"error: {message}")
    if as_json:
        from tcverify.report.result import Result

        say_json(Result(command or "", language, Verdict.ERROR, error=message).to_json())
    return OUR_FAULT if ours else USAGE


def _our_fault(error: Exception) -> str:
    if os.environ.get("TCVERIFY_DEBUG"):
        import traceback

        traceback.print_exception(error)
    advice = "Please report it; TCVERIFY_DEBUG=1 shows where it happened"
    return f"a fault in tcverify itself, not in your language: {type(error).__name__}: {error}. {advice}"


class StatusLine:
    """Progress on stderr: one line that is redrawn on a terminal, and otherwise a line now and then."""

    def __init__(self) -> None:
        self._redraws = _is_terminal(sys.stderr)
        self._started = time.monotonic()
        self._due = 0.0
        self._showing = False
        self._latest: dict[str, str] = {}

    def announce(self, source: str, text: str) -> None:
        self._latest[source] = text if len(text) <= _LONGEST_STATUS else text[: _LONGEST_STATUS - 3] + "..."
        elapsed = time.monotonic() - self._started
        if elapsed < self._due:
            return
        line = printable(
            f"[{elapsed:4.1f} s] " + "; ".join(f"{name}: {status}" for name, status in self._latest.items())
        )
        if self._redraws:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            _write(sys.stderr, f"\r{line[: width - 1]}\x1b[K")
            self._due, self._showing = elapsed + 0.05, True
        else:
            _write(sys.stderr, line + "\n")
            self._due = elapsed + min(max(elapsed / 2, 0.5), 10)

    def clear(self) -> None:
        if self._showing:
            _write(sys.stderr, "\r\x1b[K")
            self._showing = False


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def _styled(text: str, stream: TextIO | None) -> str:
    lines = printable(text).split("\n")
    if _is_terminal(stream) and not os.environ.get("NO_COLOR"):
        for number, line in enumerate(lines):
            if word := next((word for word in _COLOURS if line.startswith(word)), None):
                lines[number] = f"\x1b[1;{_COLOURS[word]}m{word}\x1b[0m{line[len(word) :]}"
    return "\n".join(lines)


def _write(stream: TextIO | None, text: str) -> None:
    """A reader that has gone, as `head` does, costs the output but not the exit code."""
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            remark(f"warning: cannot write the output: {error.strerror}")
