"""Building a checker that is another program, and trying it against answers that the reference gave once for all."""

from __future__ import annotations

import operator
import os
import re
import shlex
import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tcverify.conformance.cases import Case
from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.students import load_student, namespace_of
from tcverify.errors import Nondeterministic, Stopped, UsageError
from tcverify.external.asking import build
from tcverify.external.command import FILE, TEXT, Command
from tcverify.external.replies import KEEPS_STATE, Outcome, Reply
from tcverify.grading.assignment import Assignment, Paper, starter_files
from tcverify.grading.marks import Hold
from tcverify.grading.rubric import Rubric
from tcverify.grading.stopwatch import Stopwatch
from tcverify.grading.testers import Quarantine, Search, Tester, Unfinished
from tcverify.grading.wrong_rules import rules_of
from tcverify.model.definition import Language
from tcverify.model.outcomes import Fault
from tcverify.model.reading import read_program
from tcverify.model.syntax import Syntax
from tcverify.model.syntax import build as build_program
from tcverify.model.type_texts import TypeText, Vocabulary
from tcverify.report import text
from tcverify.report.result import Searched

if TYPE_CHECKING:
    from tcverify.external.session import Session

_SECONDS_TO_BUILD, _MEGABYTES_TO_BUILD = 300, 2048
_LINES_OF_A_BUILD = 30
#: Starting a process for each program takes far longer than checking it.
_TIMEOUTS_FOR_FILES = 20
#: A command's sleep is counted only by the wall clock. One that works needs a tiny part of the timeout.
_MOST_STRETCH = 10
#: What a shell, `env` or `make` says of a program that is not installed.
_NO_TOOL = re.compile(
    r"(?m)^(?:\S*sh|\S*env|make\S*|\S+\.sh): (?:[\w ]+: )*['‘]?([\w+.-]+)['’]?: (?:[Cc]ommand not|not) found"
    r"|^(?:\S*env|make\S*): ['‘]?([\w+-]+)['’]?: No such file or directory"
)
_SLOW = Fault.CHECKER_CRASH, Fault.DOES_NOT_TERMINATE


class BuildFailed(UsageError):
    """The submission's fault."""


def prepare(folder: str, rubric: Rubric) -> None:
    """Put the starter files in a submission's folder, and build it. Raises `BuildFailed` or `Unfinished`."""
    for file in starter_files(rubric):
        assert rubric.starter is not None
        target = Path(folder, file.relative_to(rubric.starter))
        is_theirs = target.match(rubric.file) if rubric.file else target.exists()
        if not is_theirs:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(file, target)  # with its date, or `make` might take a stale product for a fresh one
    if not rubric.build:
        return
    command = Command(rubric.build, folder=folder, seconds=_SECONDS_TO_BUILD, megabytes=_MEGABYTES_TO_BUILD)
    reply = build(command)
    if not reply.failed:
        return
    require_installed(command, reply)
    if reply.outcome is Outcome.HUNG:
        raise Unfinished(f"the build, `{command}`, {reply.text}")
    lines = reply.stderr.replace(os.path.join(folder, ""), "").strip().splitlines()
    half = _LINES_OF_A_BUILD // 2
    shown = lines if len(lines) <= _LINES_OF_A_BUILD else [*lines[:half], "…", *lines[-half:]]
    failure = f"the build failed: `{os.path.basename(command.words[0])}` {reply.text}".replace(folder, "the submission")
    raise BuildFailed("\n".join([failure, *(line[:300] for line in shown)]))


def missing_tools(rubric: Rubric) -> list[str]:
    """A warning for each program that the rubric runs, and that the machine should have but has not."""
    programs = [words[0] for words in (rubric.build, rubric.command.words if rubric.command else ()) if words]
    missing = [program for program in programs if _is_the_machines(program) and not shutil.which(program)]
    return [f"{program} is not installed, or not on PATH, so no submission can be marked here" for program in missing]


def _is_the_machines(program: str) -> bool:
    return os.path.isabs(program) or not os.path.dirname(program)


def require_installed(command: Command, reply: Reply) -> None:
    """Raise `Unfinished` if a failure comes of a program that the machine should have, and not the submission."""
    program = command.words[0]
    if reply.outcome is Outcome.NOT_STARTED and _is_the_machines(program):
        raise Unfinished(f"on the machine that marks it, `{program}` {reply.text}", Hold.UNMARKED)
    if reply.failed and (match := _NO_TOOL.search(reply.stderr)) and not shutil.which(tool := match[1] or match[2]):
        raise Unfinished(f"on the machine that marks it, {tool} is not installed, or not on PATH", Hold.UNMARKED)


class ProgramTester(Tester):
    def __init__(self, assignment: Assignment, reference: Language, syntax: Syntax, session: Session) -> None:
        super().__init__(assignment, reference, syntax, load_student(session.command, reference, syntax))
        self._session, self._command = session, session.command
        self._is_sent_text = self._command.input == TEXT or self._command.takes_a_file
        values = () if reference.same_type is operator.eq else namespace_of(reference, syntax).values
        self._vocabulary = Vocabulary(values, syntax)
        #: Whether a type that the command gave is one that the reference gave, by their texts.
        self._agreements: dict[tuple[str, str], bool] = {}
        self._confirmed: set[str] = set()

    def replay(self, finding: Disagreement) -> str:
        program = (self._is_sent_text and finding.explanation.shown) or finding.program
        if self._command.takes_a_file:
            file = f"program{self._command.suffix or '.txt'}"
            words = [word.replace(FILE, file) for word in self._command.words]
            return f"printf '%s' {shlex.quote(program)} > {file} && {shlex.join(words)}; echo status $?"
        line = program.replace("\\", "\\\\").replace("\n", "\\n") if self._is_sent_text else program
        printing = "printf '%s\\n'" if "\\" in line else "echo"
        return f"{printing} {shlex.quote(line)} | {shlex.join(self._command.words)}"

    def run(self, cases: Sequence[Case], thoroughly: bool) -> None:
        try:
            self._run_and_confirm(cases, thoroughly)
        except Nondeterministic:  # the state may be left from another row, and the process is now a new one
            self._run_and_confirm(cases, thoroughly)

    def _run_and_confirm(self, cases: Sequence[Case], thoroughly: bool) -> None:
        earlier = dict(self.faults)
        try:
            self._ask_about(cases, thoroughly)
            for case in {(self.faults[c.program], c.rule): c for c in self._failed(cases)[::-1]}.values():
                self._confirm(case)
        except Nondeterministic:  # so that state costs only the rows whose programs make it
            self.faults = earlier
            self._session.reset()
            raise

    def _ask_about(self, cases: Sequence[Case], thoroughly: bool) -> None:
        seconds, stretch = self.assignment.allowance(_TIMEOUTS_FOR_FILES if self._command.takes_a_file else 1)
        watch = Stopwatch(self._session.keeper, min(stretch, _MOST_STRETCH))
        quarantine, faults, waiting = Quarantine(), self.faults, list(cases)
        while waiting:
            replies = self._session.ask([self._text(case) for case in waiting if case.program not in faults])
            for number, case in enumerate(waiting):
                if case.program not in faults:
                    faults[case.program] = self._judge(case, next(replies))
                if faults[case.program] in _SLOW:
                    quarantine.add(case)
                    waiting = [each for each in waiting[number + 1 :] if thoroughly and not quarantine.holds(each)]
                    break
                if self._session.keeps_state:
                    raise Nondeterministic(f"`{self._command}` {KEEPS_STATE}")
                if seconds is not None and watch() > seconds:
                    raise Unfinished(f"`{self._command}` is too slow: it {Stopped.after(seconds)}")
            else:
                return

    def _failed(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if self.faults.get(case.program)]

    def _confirm(self, case: Case) -> None:
        """Raise `Nondeterministic` unless a program that failed among others does so alone."""
        fault = self.faults[case.program]
        if fault in _SLOW or self._command.takes_a_file or case.program in self._confirmed:  # it was seen alone
            return
        if self._judge(case, self._session.ask_alone(self._text(case))) != fault:
            raise Nondeterministic(f"`{self._command}` {KEEPS_STATE}")
        self._confirmed.add(case.program)

    def search(self, paper: Paper, without: Collection[str] = ()) -> Search:
        listed = [case for case in paper.listed if rules_of(case).isdisjoint(without)] if without else paper.listed
        doubt = None
        try:
            self.run(listed, thoroughly=False)
        except Unfinished as unfinished:
            doubt = unfinished
        findings = [self.explain(case, minimal=True) for case in self.smallest_failures(self._tried(listed))]
        syntax = self.syntax
        searched = Searched(paper.depth, paper.size, self.fuel, syntax.width, syntax.limits, False, syntax.domains)
        is_whole = all(case.program in self.faults for case in listed)
        extent = f"{text.extent(searched)} ({text.settings(searched)})" if is_whole else ""
        warnings = [f"some checker {remark}" for remark in sorted(self._session.remarks)]
        return Search(findings, extent, doubt, doubt is None, warnings=warnings)

    def _tried(self, listed: Sequence[Case]) -> Sequence[Case]:
        """Up to the first that was not run."""
        return listed[: next((n for n, case in enumerate(listed) if case.program not in self.faults), None)]

    def _explain(self, case: Case) -> Disagreement:
        self._confirm(case)
        return super()._explain(case)

    def _text(self, case: Case) -> str:
        return case.text if self._is_sent_text else case.program

    def _judge(self, case: Case, reply: Reply) -> Fault | None:
        outcome = reply.outcome
        if outcome is Outcome.REJECTED:
            if case.accepted:
                return Fault.REJECTS_TOO_MUCH
            is_compared = self.reference.error_kind is not None and reply.text and case.error_kind
            return Fault.DIFFERENT_ERROR if is_compared and reply.text != case.error_kind else None
        if outcome is Outcome.ACCEPTED:
            if not case.accepted:
                return Fault.ACCEPTS_TOO_MUCH
            return None if reply.text in ("", case.type) or self._agrees(reply.text, case) else Fault.DIFFERENT_TYPE
        require_installed(self._command, reply)
        if outcome is Outcome.NOT_STARTED:
            raise BuildFailed(f"`{self._command}` {reply.text}".replace(str(self._command.folder), "the submission"))
        return Fault.DOES_NOT_TERMINATE if outcome in (Outcome.HUNG, Outcome.OUT_OF_MEMORY) else Fault.CHECKER_CRASH

    def _agrees(self, given: str, case: Case) -> bool:
        """The type may be spelt in another way, so the reference's is made again, as the object that it is."""
        key, reference = (given, case.type or case.program), self.reference
        if key not in self._agreements:
            wanted: object = TypeText(case.type or "")
            if not isinstance(reference.typecheck, Command):
                wanted = reference.typecheck(build_program(read_program(case.program, self.syntax)))
            self._agreements[key] = self._vocabulary.agree(TypeText(given), wanted, reference.same_type)
        return self._agreements[key]


def command_in(folder: str, assignment: Assignment) -> Command:
    assert assignment.rubric.command is not None
    return replace(assignment.rubric.command, folder=folder, megabytes=assignment.memory >> 20)
