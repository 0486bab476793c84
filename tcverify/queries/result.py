"""The one record that every command returns, and that every report is made from."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from tcverify.engines.answer import Witness
from tcverify.language.printing import to_sexpr
from tcverify.language.rebuilding import to_python
from tcverify.language.syntax import Syntax, Tree, build, size_of
from tcverify.queries.explanation import Explanation

NO_COUNTEREXAMPLE = "no-counterexample"
PROVED = "proved"
COUNTEREXAMPLE = "counterexample"
INCONCLUSIVE = "inconclusive"
ERROR = "error"


@dataclass
class Finding:
    """A replayed program, and what is wrong with it."""

    kind: str
    program: str
    python: str
    size: int
    minimal: bool
    message: str
    tree: Tree = field(repr=False)
    explanation: Explanation = field(default_factory=Explanation, repr=False)
    #: The path of its report, once that is written.
    pdf: str | None = None
    #: A command's own JSON keys.
    extra: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, witness: Witness, syntax: Syntax, explanation: Explanation) -> Finding:
        """The finding for a witness whose label is its kind."""
        tree, message = witness.tree, explanation.message or witness.label.replace("-", " ")
        program = to_sexpr(tree, syntax.start)
        return cls(witness.label, program, to_python(tree), size_of(tree), witness.minimal, message, tree, explanation)

    def to_json(self) -> dict[str, Any]:
        place = self.explanation.place
        return {
            **{key: getattr(self, key) for key in ("kind", "program", "python", "size", "minimal", "message", "pdf")},
            "type": self.explanation.type,
            "shown": self.explanation.shown,
            "file": place and place.file,
            "line": place and place.line,
            **self.extra,
        }


@dataclass(frozen=True)
class Searched:
    """The largest bounds that a search finished. None is no bound; a depth and a size of 0 mean that none was."""

    depth: int | None
    size: int | None
    fuel: int
    width: int
    limits: dict[str, int]
    out_of_fuel: bool
    #: The values that stood for a bare `str` or `int`.
    domains: dict[str, list[Any]]
    #: How many programs were also run on CPython, and agreed with a symbolic pass or a proof.
    cross_checked: int = 0


@dataclass(repr=False)
class Result:
    """The answer to a query. docs/commands.md describes the attributes that users may rely on."""

    command: str
    language: str | None
    verdict: str
    engine: str | None = None
    findings: list[Finding] = field(default_factory=list)
    searched: Searched | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    #: Why the verdict is inconclusive.
    reason: str | None = None
    #: What a pass establishes about the programs searched, as in "no well-typed program goes wrong".
    claim: str = ""
    about: str = ""
    #: Asides about the search, and warnings about the language or the report. One line each.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    interrupted: bool = False
    #: Each engine's counters, for --stats.
    counters: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: The words of a command that replays a program, up to the program itself; empty if no command can.
    replay: tuple[str, ...] = ()
    #: A command's own JSON keys.
    extra: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def counterexample(self) -> Any:
        """The first finding's program, made of the user's own classes, or None."""
        return build(self.findings[0].tree) if self.findings else None

    def to_json(self) -> dict[str, Any]:
        """The document that --json prints."""
        return {
            "schema": 1,
            "command": self.command,
            "language": self.language,
            "verdict": self.verdict,
            "engine": self.engine,
            "findings": [finding.to_json() for finding in self.findings],
            "searched": self.searched and asdict(self.searched),
            "seconds": {name: round(value, 3) for name, value in self.seconds.items()},
            "error": self.error,
            "reason": self.reason,
            "notes": self.notes,
            "warnings": self.warnings,
            **self.extra,
        }
