"""The result of searching a checker, for a terminal, as JSON, as a PDF and as source files."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from tcverify.errors import UsageError
from tcverify.files import write_atomically
from tcverify.model.outcomes import Fault, Verdict
from tcverify.model.reading import counted
from tcverify.report import blocks
from tcverify.report.blocks import Block
from tcverify.report.result import Finding, Json, Result
from tcverify.report.text import closing_lines, headline, table
from tcverify.report.writing import document, file_stem


@dataclass
class SourceFinding(Finding):
    """Its `shown` is a whole file."""

    shown: str = ""
    #: The features that the shrunk program still has.
    cause: tuple[str, ...] = ()
    #: For each value that it goes wrong on: the expression, the checker's type for it, and the value.
    beliefs: list[tuple[str, str, str]] = field(default_factory=list)
    #: Whether each other installed checker accepts it.
    others: dict[str, bool] = field(default_factory=dict)
    #: The path of its file, once that is written.
    source_file: str | None = None

    @property
    def headline(self) -> str:
        return "a program crashes the checker" if self.kind == Fault.CHECKER_CRASH else "an accepted program goes wrong"

    @property
    def title(self) -> str:
        return ", ".join(self.cause) or "no special feature"

    @property
    def accepted_by(self) -> list[str]:
        return [name for name, accepts in self.others.items() if accepts]

    @property
    def extra(self) -> Json:
        path, believed, value = self.beliefs[0] if self.beliefs else (None, None, None)
        own = {"shown": self.shown, "cause": list(self.cause), "source_file": self.source_file}
        return {**own, "expression": path, "type": believed, "value": value, "other_checkers": self.others}

    def rows(self) -> list[tuple[str, str]]:
        rows = [
            ("believed", "\n".join(f"{path}: {believed}" for path, believed, _ in self.beliefs)),
            ("value", "\n".join(f"{path} is {value}" for path, _, value in self.beliefs)),
            ("failure", self.message),
            ("accepted by", ", ".join(self.accepted_by)),
            ("rejected by", ", ".join(name for name, accepts in self.others.items() if not accepts)),
        ]
        return [(label.replace("accepted", "also accepted"), text) for label, text in rows if text]


@dataclass(repr=False)
class CheckerResult(Result):
    findings: list[SourceFinding] = field(default_factory=list)  # type: ignore[assignment]
    known: list[SourceFinding] = field(default_factory=list)  # type: ignore[assignment]
    #: The JSON's `name`, `version` and `arguments`.
    checker: Json = field(default_factory=dict)
    #: The versions of the other installed checkers, by name.
    others: dict[str, str | None] = field(default_factory=dict)
    suffix: str = ""
    checked: int = 0

    @property
    def extra(self) -> Json:
        return {"checker": self.checker, "other_checkers": self.others, "programs_checked": self.checked}

    @property
    def counterexample(self) -> str | None:
        return self.findings[0].shown if self.findings else None

    @property
    def _checker(self) -> str:
        return " ".join(filter(None, (self.checker["name"], self.checker["version"], *self.checker["arguments"])))

    @property
    def _title(self) -> str:
        return f"{counted(len(self.findings), 'new finding' if self.known else 'finding')} in {self._checker}"

    def text(self) -> str:
        parts = [] if self.verdict == Verdict.COUNTEREXAMPLE else [headline(self)]
        for finding in self.findings:
            source = "\n".join(f"    {line}".rstrip() for line in finding.shown.splitlines())
            what = f"{finding.headline} ({finding.title})"
            parts += [f"Counterexample {finding.id} in {self.checker['name']}: {what}.", "", source, ""]
            parts += [table(finding.rows()), ""]
        for title, findings in ((f"{self._title}:", self.findings), ("Known, and passed over:", self.known)):
            parts += [title, table((each.id or "", _summary(each)) for each in findings), ""] if findings else []
        searched = f"Checked {self.checked:,} programs with {self._checker}."
        others = ", ".join(f"{name} {version or ''}".strip() for name, version in self.others.items())
        parts += [searched + (f" Compared with {others}." if others else ""), *closing_lines(self)]
        folders = {os.path.dirname(each.source_file) for each in self.findings if each.source_file}
        return "\n".join([*parts, *(f"Files: {folder}" for folder in folders)])

    def document(self) -> list[Block]:
        gloss = (
            "Each was checked again in a file of its own, and run again. They are grouped by the features they need."
        )
        pages = [blocks.title(self._title, gloss), self._table(self.findings)]
        if self.known:
            pages += [blocks.heading("Already known", "These still hold, and are not shown."), self._table(self.known)]
        return [*pages, blocks.page_break(), *(block for each in self.findings for block in self.page(each))]

    def _table(self, findings: list[SourceFinding]) -> Block:
        marks = {True: "accepts", False: "", None: "?"}
        rows = [
            [each.id or "", each.title, *(marks[each.others.get(name)] for name in self.others)] for each in findings
        ]
        return blocks.table(["finding", "features", *self.others], rows)

    def page(self, finding: Finding) -> list[Block]:
        assert isinstance(finding, SourceFinding)
        rows = [(label.capitalize(), text) for label, text in finding.rows()]
        heading = blocks.heading(f"{finding.id}: {finding.title}", f"{finding.headline.capitalize()}.")
        return [heading, blocks.code(finding.shown.rstrip()), blocks.facts(rows, marked=["Failure"])]

    def write_sources(self, folder: Path) -> None:
        folder /= file_stem(self.language, "") + "-findings"
        try:
            for finding in self.findings:
                path = folder / f"finding_{finding.id}{self.suffix}"
                write_atomically(path, finding.shown)
                finding.source_file = str(path)
        except UsageError as error:
            self.warnings.append(f"no source files: {error}. Choose another folder with --out")


document.register(CheckerResult, CheckerResult.document)


def _summary(finding: SourceFinding) -> str:
    return finding.title + (f" (also {', '.join(finding.accepted_by)})" if finding.accepted_by else "")
