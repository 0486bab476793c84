"""A result in words: the terminal's report, and the phrases that the other reports share with it."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tcverify.model.outcomes import Fault, Label, Verdict
from tcverify.model.reading import counted
from tcverify.model.source import source_of
from tcverify.report.plain import short_path
from tcverify.search.options import RUN_FUEL

if TYPE_CHECKING:
    from tcverify.explain.transcript import Blame, Place, Suspect
    from tcverify.report.result import Finding, Result, Searched
    from tcverify.search.events import AnySize

#: By a finding's kind.
HEADLINES: dict[Label, str] = {
    Fault.STUCK: "a well-typed program gets stuck",
    Fault.CRASH: "a well-typed program crashes the evaluator",
    Fault.WRONG_TYPE: "a well-typed program gives a value of the wrong type",
    Fault.NOT_PRESERVED: "a well-typed program loses its type as it runs",
    Fault.CHECKER_CRASH: "a program crashes the checker",
    Fault.SAFE_BUT_REJECTED: "a program that runs safely is rejected",
    Fault.GUARANTEE_FAILS: "a program meets the assumption but not the guarantee",
}
_MOST_SOURCE_LINES, _WIDTH, _LONGEST_CELL = 14, 100, 48


def describe(result: Result) -> str:
    """The whole report for a terminal."""
    if result.verdict == Verdict.ERROR:
        return f"error: {result.error}"
    if result.verdict != Verdict.COUNTEREXAMPLE:
        is_unsaid = result.weakness is not None and result.weakness not in (result.reason or "")
        weakness = [f"warning: {result.weakness}"] if is_unsaid else []
        return "\n".join([headline(result), *weakness, *footer(result)])
    parts = summary_lines(result)
    for finding in result.findings:
        rows = finding.rows() + [("replay", command) for command in [replay(result, finding)] if command]
        parts += [headline(result, finding), "", table(rows), ""]
    return "\n".join(parts + footer(result))


def summary(findings: list[Finding]) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """The heads of a table's columns, and a row for each finding."""
    rows: list[tuple[str, ...]] = []
    for finding in findings:
        rule, where = (finding.blame[0].rule, _where(finding.blame[0])) if finding.blame else ("", "")
        program = " ".join(finding.program.split())
        program = program if len(program) <= _LONGEST_CELL else program[: _LONGEST_CELL - 1] + "…"
        rows.append((finding.id, finding.kind.value, rule, where, str(finding.size), program))
    return ("id", "kind", "likely cause", "at", "size", "program"), rows


def summary_title(result: Result) -> str:
    count = counted(len(result.findings), "new finding" if result.known else "finding")
    subject = f" in {result.language}" if result.language else ""
    return f"{count}{subject}{', each with a likely cause of its own' if len(result.findings) > 1 else ''}"


def summary_lines(result: Result) -> list[str]:
    """What stands above the findings of a search that went on past each."""
    return [f"{summary_title(result)}:", "", *_columns(result.findings), ""] if result.lists_all else []


def _columns(findings: list[Finding]) -> list[str]:
    heads, rows = summary(findings)
    columns = [column for column in zip(heads, *rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True)]


def headline(result: Result, finding: Finding | None = None) -> str:
    subject = f" in {result.language}" if result.language else ""
    sketch = result.searched.sketch if result.searched else None
    if finding:
        subject += f" among {result.noun}{_form(sketch)}" if sketch else ""
        return f"Counterexample{subject}: {finding.headline}."
    if result.verdict == Verdict.INCONCLUSIVE:
        return f"Inconclusive{subject and f' for {result.language}'}: {result.reason}."
    if result.verdict == Verdict.PROVED:
        return f"Proved{subject and f' for {result.language}'}: {result.claim}."
    within = f" among {extent(result.searched, result.noun)}" if result.searched else ""
    if result.any_size and result.searched and result.searched.depth == 0:
        within = f" among {any_size(result.any_size, sketch)}"
    if result.verdict == Verdict.ONLY_KNOWN:
        return f"No new counterexample{subject}{within}: only {counted(len(result.known), 'known finding')}."
    return f"No counterexample{subject}{within}{result.claim and f': {result.claim}'}."


def finding_rows(finding: Finding) -> list[tuple[str, str]]:
    """The likely cause; then the program, its type, the failure and the line of the user's code."""
    explanation = finding.explanation
    rejected = finding.kind == Fault.SAFE_BUT_REJECTED
    rows = [
        *blame_rows(explanation.blame),
        ("program", finding.program),
        ("written", explanation.shown if explanation.shown != finding.program else None),
        ("size", size_note(finding)),
        ("type", explanation.type),
        ("value", explanation.value),
        ("rejected" if rejected else "failure", finding.message),
        ("at", explanation.place and describe_place(explanation.place)),
    ]
    return [(label, text) for label, text in rows if text]


def blame_rows(blame: Blame) -> list[tuple[str, str]]:
    """The likeliest rule with its source, the story, and the other suspects."""
    if not blame.suspects:
        return []
    first, *others = blame.suspects
    lines = source_of(first.file).split("\n")[first.line - 1 : first.end_line]
    lines = lines if len(lines) <= _MOST_SOURCE_LINES else [*lines[: _MOST_SOURCE_LINES - 1], f"{_margin(lines[-1])}…"]
    source = textwrap.indent(textwrap.dedent("\n".join(lines)), "  ")
    rows = [
        ("suspect", f"{first.rule} ({_where(first)}) is the likely cause\n{source}".rstrip()),
        ("why", textwrap.fill(blame.story, _WIDTH, break_long_words=False, break_on_hyphens=False)),
        ("or else", "\n".join(f"{each.rule} ({_where(each)})" for each in others[:2])),
    ]
    return [(label, text) for label, text in rows if text]


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _where(suspect: Suspect) -> str:
    return f"{short_path(suspect.file)}:{suspect.line}"


def size_note(finding: Finding) -> str:
    return f"{counted(finding.size, 'node')}; {'none is smaller' if finding.minimal else 'a smaller one may exist'}"


def describe_place(place: Place) -> str:
    return f"{short_path(place.file)}:{place.line}, in {place.function}\n{place.text}".rstrip()


def replay(result: Result, finding: Finding) -> str:
    """The shell command that replays a finding, or nothing."""
    dashes = ["--"] if finding.program.startswith("-") else []
    return shlex.join((*result.replay, *dashes, finding.program)) if result.replay else ""


def replay_command(name: str | None, fuel: int, default_fuel: int | None, unchecked: bool = False) -> tuple[str, ...]:
    """The words of the `run` command for a language or a system, up to the program."""
    if name is None:
        return ()
    words = ["tcverify", "run", f"./{name}" if name.startswith("-") else name]
    if fuel > max(default_fuel or 0, RUN_FUEL):
        words += ["--fuel", str(fuel)]
    return (*words, "--unchecked") if unchecked else tuple(words)


def footer(result: Result) -> list[str]:
    """What was searched and how, then the notes and warnings."""
    lines = ["Known, and passed over:", *_columns(result.known)] if result.known else []
    lines += [f"Language: {result.about}"] if result.about else []
    if searched := result.searched:
        if result.verdict == Verdict.INCONCLUSIVE and searched.depth != 0:
            lines.append(
                f"Finished with no {'new ' if result.known else ''}counterexample: {extent(searched, result.noun)}."
            )
        if result.lists_all and searched.depth != 0:
            lines.append(f"Nothing else was found among {extent(searched, result.noun)}.")
        if claim := result.any_size:
            is_headline = result.verdict.is_pass and searched.depth == 0
            untested = f" None of them contains {', '.join(claim.untested)}." if claim.untested else ""
            among = any_size(claim, searched.sketch)
            lines += [] if is_headline else [f"Rule by rule: no counterexample among {among}.{untested}"]
        if searched.out_of_fuel:
            finished = f" Some {result.noun} ran out of fuel; what they would do later is unknown."
        else:
            finished = "" if result.findings or searched.depth == 0 else " No program ran out of fuel."
        lines.append(f"Bounds: {settings(searched)}.{finished}")
    lines += (result.strength.lines() if result.strength else []) + closing_lines(result)
    return [*lines, result.advice] if result.advice else lines


def closing_lines(result: Result) -> list[str]:
    """The engine and the time, then the notes and warnings."""
    lines = [f"Engine: {result.engine}, {result.seconds.get('total', 0):.2f} s."] if result.engine else []
    if lines and result.searched and result.searched.cross_checked:
        lines[0] += f" Cross-checked on CPython with {counted(result.searched.cross_checked, 'program')}."
    warnings = [f"warning: {line}" for line in result.warnings if line != result.weakness]  # that is by the headline
    return lines + [f"note: {note}" for note in result.notes] + warnings


def extent(searched: Searched, noun: str = "programs") -> str:
    """As in "programs up to depth 6"."""
    bounds = [f"{name} {n}" for name, n in (("depth", searched.depth), ("size", searched.size)) if n is not None]
    programs = f"{noun}{_form(searched.sketch)}"
    return f"{programs} up to {' and '.join(bounds)}" if bounds else f"all {programs}"


def _form(sketch: str | None) -> str:
    return f" of the form {sketch}" if sketch else ""


def any_size(claim: AnySize, sketch: str | None = None) -> str:
    types = "and of all types" if claim.type_depth is None else f"whose types have depth at most {claim.type_depth}"
    return f"programs{_form(sketch)} of any size {types}"


def settings(searched: Searched) -> str:
    """The bounds other than depth and size."""
    parts = [f"only programs{_form(searched.sketch)}"] if searched.sketch else []
    parts += [f"{name} up to depth {depth}" for name, depth in searched.limits.items()]
    parts += [f"{name} in {{{', '.join(map(repr, values))}}}" for name, values in searched.domains.items()]
    return ", ".join([*parts, f"width {searched.width}", f"fuel {searched.fuel}"])


def table(rows: Iterable[tuple[str, str]], indent: int = 2) -> str:
    """Labels and their texts, which may have several lines, in two indented columns."""
    rows = list(rows)
    width = max((len(label) for label, _ in rows), default=0)
    margin = "\n" + " " * (indent + width + 2)
    return "\n".join(f"{' ' * indent}{label:{width}}  " + text.replace("\n", margin) for label, text in rows)
