"""What every command returns. A command with more to say has a subclass, which also gives its own reports."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from tcverify.errors import Halt, Stopped
from tcverify.model.outcomes import Label, Verdict, fingerprint
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Syntax, Tree, build, size_of
from tcverify.report.text import HEADLINES, describe, finding_rows
from tcverify.search.answer import Witness
from tcverify.search.events import AnySize, Counters

if TYPE_CHECKING:
    from tcverify.explain.transcript import Explanation, Suspect
    from tcverify.report.blocks import Block
    from tcverify.report.strength import Strength

#: Part of a JSON document.
Json: TypeAlias = dict[str, Any]


@dataclass
class Finding:
    """A replayed program, and what is wrong with it."""

    kind: Label
    program: str
    python: str
    size: int
    minimal: bool
    message: str
    tree: Tree = field(repr=False)
    explanation: Explanation = field(repr=False)
    #: The path of its report, once that is written.
    pdf: str | None = None
    #: The paths of its figures as SVG or LaTeX, once those are written.
    exports: list[str] = field(default_factory=list)
    #: A fingerprint of its cause, and the ways in which the rule at fault was seen to go wrong.
    id: str = ""
    ways: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.id = self.id or fingerprint(self.kind, self.program)  # until its cause is known

    @property
    def blame(self) -> tuple[Suspect, ...]:
        """The rules most likely at fault, the likeliest first."""
        return self.explanation.blame.suspects

    @property
    def extra(self) -> Json:
        """A command's own JSON keys."""
        return {}

    @property
    def headline(self) -> str:
        return HEADLINES.get(self.kind, self.kind.replace("-", " "))

    def rows(self) -> list[tuple[str, str]]:
        """What a terminal shows of it, each part with a label."""
        return finding_rows(self)

    @classmethod
    def of(cls, witness: Witness, syntax: Syntax, explanation: Explanation) -> Self:
        """The finding for a witness whose label is its kind."""
        from tcverify.model.rebuilding import to_python

        tree, message = witness.tree, explanation.message or witness.label.replace("-", " ")
        program = to_sexpr(tree, syntax.start)
        return cls(witness.label, program, to_python(tree), size_of(tree), witness.minimal, message, tree, explanation)

    def to_json(self) -> Json:
        place = self.explanation.place
        return {
            "id": self.id,
            "kind": self.kind.value,
            "blame": [{key: getattr(each, key) for key in ("file", "line", "end_line", "rule")} for each in self.blame],
            "story": self.explanation.blame.story or None,
            "ways": list(self.ways),
            **{key: getattr(self, key) for key in ("program", "python", "size", "minimal", "message", "pdf")},
            "exports": self.exports,
            "type": self.explanation.type,
            "shown": self.explanation.shown,
            "file": place and place.file,
            "line": place and place.line,
            **self.extra,
            "samples": self.explanation.blame.samples,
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
    domains: dict[str, list[object]]
    #: How many programs were also run on CPython, and agreed with a symbolic pass or a proof.
    cross_checked: int = 0
    #: The form that every program had, if a sketch was given.
    sketch: str | None = None


@dataclass(repr=False)
class Result:
    """The answer to a query. docs/commands.md describes the attributes that users may rely on."""

    command: str
    language: str | None
    verdict: Verdict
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
    #: What was searched.
    noun: str = "programs"
    #: Asides about the search, and warnings about the language or the report. One line each.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Why the search ended early, if it did.
    stopped: Stopped | None = None
    #: Each engine's counters, for --stats.
    counters: dict[str, Counters] = field(default_factory=dict)
    #: The words of a command that replays a program, up to the program itself; empty if no command can.
    replay: tuple[str, ...] = ()
    #: What holds of programs of every size, beside `searched`.
    any_size: AnySize | None = None
    #: How much a pass is worth, if that was measured.
    strength: Strength | None = None
    #: The warning that a pass is weak, which is also among `warnings`.
    weakness: str | None = None
    #: The search went on past each finding, so they are reported together, under a summary.
    lists_all: bool = False
    #: What a reader could do next, in one line.
    advice: str | None = None
    #: The findings of an earlier report that still hold, and that the search went past; and those that do not.
    known: list[Finding] = field(default_factory=list)
    fixed: list[Json] = field(default_factory=list)

    @classmethod
    def extending(cls, base: Result, command: str, **own: Any) -> Self:
        """The result of a command that began with another's search."""
        shared = {each.name: getattr(base, each.name) for each in fields(base) if each.name != "command"}
        return cls(command, **shared, **own)

    @property
    def interrupted(self) -> bool:
        return self.stopped is not None and self.stopped.reason is Halt.INTERRUPTED

    @property
    def extra(self) -> Json:
        """A command's own JSON keys."""
        return {}

    def text(self) -> str:
        """The report for a terminal."""
        return describe(self)

    def page(self, finding: Finding) -> list[Block]:
        """The PDF of one finding."""
        from tcverify.report.page import page

        return page(self, finding)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from tcverify.report.notebook import to_html

        return to_html(self)

    def judge_strictly(self) -> None:
        """A pass that has a warning is inconclusive."""
        if self.warnings and self.verdict.is_pass:
            self.verdict = Verdict.INCONCLUSIVE
            self.reason = f"nothing was found, but --strict allows no warning: {self.warnings[0]}"

    @cached_property
    def counterexample(self) -> Any:
        """The first finding's program, made of the user's own classes, or None."""
        return build(self.findings[0].tree) if self.findings else None

    def to_json(self) -> Json:
        """The document that --json prints."""
        return {
            "schema": 1,
            "command": self.command,
            "language": self.language,
            "verdict": self.verdict.value,
            "engine": self.engine,
            "findings": [finding.to_json() for finding in self.findings],
            "known": [finding.to_json() for finding in self.known],
            "fixed": self.fixed,
            "searched": self.searched and asdict(self.searched),
            "any_size": self.any_size and {"type_depth": self.any_size.type_depth},
            "strength": self.strength and self.strength.to_json(),
            "seconds": {name: round(value, 3) for name, value in self.seconds.items()},
            "error": self.error,
            "reason": self.reason,
            "notes": self.notes,
            "warnings": self.warnings,
            **self.extra,
        }
