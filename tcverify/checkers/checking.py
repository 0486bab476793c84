"""`check`, for a `BatchChecker`: the options, the time, the corpus, known findings and the other checkers."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import MISSING, fields
from pathlib import Path

from tcverify.blame.baseline import Listed, read_baseline
from tcverify.checkers.batch_runs import UNREACHABLE
from tcverify.checkers.campaigning import Campaign, Confirmed
from tcverify.checkers.description import BatchChecker
from tcverify.checkers.lanes import Lanes
from tcverify.checkers.reporting import CheckerResult, SourceFinding
from tcverify.checkers.statements import Program, Statements
from tcverify.checkers.workspace import Workspace, is_installed, located, version_of
from tcverify.errors import Halt, Stopped, UsageError
from tcverify.explain.transcript import Explanation
from tcverify.model.outcomes import Fault, Verdict
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import Unreadable, counted, read_program
from tcverify.model.syntax import Tree
from tcverify.runtime.host import usable_cores
from tcverify.runtime.loading import load_object
from tcverify.search.archive import Corpus
from tcverify.search.options import Options
from tcverify.search.policy import MOST_KEPT
from tcverify.search.question import Bounds, Job
from tcverify.soundness.claims import general_question

_ENGINE = "explore"
_TAKEN = ("width", "timeout", "engine", "seed", "jobs", "corpus", "all", "known", "strict", "announce", "started")
_STATEMENTS = 5
#: Each lane holds a checker's memory.
_MOST_LANES = 4
#: Shares of the timeout, each with a cap in seconds: for scouts; and, at the end, for all but trials, and for
#: asking the other checkers.
_SCOUTING, _CLOSING, _COMPARING = (0.3, 300), (0.45, 12), (0.03, 3)
#: Seconds past the timeout: to confirm a first finding, or to hear the other checkers.
_GRACE = 10


def check(checker: BatchChecker, name: str | None, options: Options, completeness: bool = False) -> CheckerResult:
    """Look for programs that the checker accepts and that go wrong."""
    _require_taken(checker, options, completeness)
    located(checker)
    return _Check(checker, name or checker.name, options).run()


def _require_taken(checker: BatchChecker, options: Options, completeness: bool) -> None:
    given = ["completeness"] if completeness else []
    given += [f"engine {options.engine}"] if options.engine not in (Options.engine, _ENGINE) else []
    for each in fields(options):
        if each.name not in _TAKEN and getattr(options, each.name) != ({} if each.default is MISSING else each.default):
            given.append("limit" if each.name == "limits" else each.name.replace("_", "-"))
    if given:
        advice = "Its search takes --timeout, --seed, --jobs, --width (statements), --corpus and --known"
        raise UsageError(f"--{given[0]} does not apply to {checker.name}. {advice}")
    if options.width == 0:
        raise UsageError(f"for {checker.name}, width is the most statements in a program, and must be at least 1")


class _Check:
    def __init__(self, checker: BatchChecker, name: str, options: Options) -> None:
        self._checker, self._options = checker, options
        self._statements = Statements(checker.source, options.width or _STATEMENTS)
        self._lanes = min(options.jobs or usable_cores(), _MOST_LANES)
        self._timeout = options.timeout or math.inf
        self._end = options.started + self._timeout
        self._listed = [] if options.known is None else read_baseline(options.known, "check")
        self._result = CheckerResult("check", name, Verdict.INCONCLUSIVE, _ENGINE, about=checker.about, lists_all=True)
        self._result.checker = {"name": checker.name, "version": None, "arguments": list(checker.arguments)}
        self._result.suffix = checker.source.suffix
        self._corpus = None
        if options.corpus is not None:
            job = Job(general_question(self._statements.syntax, bool, bool), Bounds(), options.seed)
            self._corpus = Corpus(Path(options.corpus), job, self._result.notes)

    def run(self) -> CheckerResult:
        result, campaign = self._result, None
        try:
            with ExitStack() as stack, suppress(Stopped):
                lanes = Lanes(self._checker, self._lanes, stack)
                lanes.vet(self._end)
                result.checker["version"] = version_of(self._checker)
                campaign = Campaign(lanes, self._statements, self._options.seed)
                self._search(campaign)
        except KeyboardInterrupt:
            result.stopped = Stopped(Halt.INTERRUPTED)
        if campaign is not None:
            self._collect(campaign)
        try:
            if result.findings and not result.interrupted:
                self._compare()
        except KeyboardInterrupt:
            result.stopped = Stopped(Halt.INTERRUPTED)
        if result.findings:
            result.verdict = Verdict.COUNTEREXAMPLE
            result.notes += ["interrupted by Ctrl-C; these were confirmed by then"] if result.interrupted else []
        elif result.interrupted:
            result.reason = "interrupted by Ctrl-C"
        elif campaign is None:
            result.reason = f"the time ran out before {self._checker.name} had checked even the simplest file"
        else:
            what = "nothing new" if result.known else "nothing"
            result.reason = f"{what} was found among {result.checked:,} programs, and this search only samples"
        result.seconds["total"] = time.monotonic() - self._options.started
        return result

    def _share(self, share: tuple[float, int]) -> float:
        return min(share[0] * self._timeout, share[1])

    def _search(self, campaign: Campaign) -> None:
        def after_step() -> None:
            self._announce(campaign, counted(len(campaign.findings), "finding"))
            if campaign.findings:
                campaign.deadline = self._end - self._share(_COMPARING)
            elif time.monotonic() > self._end:
                campaign.reducer.is_hurried = True
            self._save_findings(campaign)

        campaign.deadline, campaign.after_step = self._end + _GRACE, after_step
        self._replay_known(campaign)
        campaign.adopt(self._programs(self._corpus.findings if self._corpus else ()) + self._scouted())
        campaign.start_from(self._programs(self._corpus.starts if self._corpus else ()))
        campaign.search(lambda: time.monotonic() < self._end - self._share(_CLOSING))
        campaign.finish()

    def _announce(self, campaign: Campaign, found: str) -> None:
        if self._options.announce:
            self._options.announce(campaign.lanes.checker.name, f"{campaign.lanes.checked:,} programs, {found}")

    def _programs(self, trees: Sequence[Tree]) -> list[Program]:
        return [program for tree in trees if (program := self._statements.program(tree.children))]

    def _scouted(self) -> list[Program]:
        """What a faster checker gets wrong, this one may too."""
        scout = next(iter(self._installed(self._checker.scouts)), None)
        if scout is None:
            return []
        start, seconds = time.monotonic(), self._share(_SCOUTING)
        with ExitStack() as stack:
            campaign = Campaign(Lanes(scout, self._lanes, stack), self._statements, self._options.seed, confirms=False)
            campaign.deadline = min(start + seconds, self._end)
            campaign.after_step = lambda: self._announce(campaign, counted(len(campaign.leads), "lead"))
            try:
                campaign.search(lambda: time.monotonic() < start + seconds / 2)
                campaign.finish()
            except Stopped:
                pass
            except UsageError as error:
                self._result.notes.append(f"{scout.name} stopped helping: {error}")
        leads = counted(len(campaign.leads), "program")
        self._result.notes.append(f"the search began with {leads} that {scout.name} gets wrong")
        return [hole.program for hole in campaign.leads]

    def _installed(self, names: Sequence[str]) -> list[BatchChecker]:
        checkers = [load_object(name, BatchChecker, "language") for name in names]
        own = self._checker.command, self._checker.arguments
        return [each for each in checkers if (each.command, each.arguments) != own and is_installed(each)]

    def _replay_known(self, campaign: Campaign) -> None:
        """A report's programs are built anew from the grammar. Its source text is never run."""
        result, readable = self._result, list[tuple[Listed, Program]]()
        for listed in self._listed:
            with suppress(Unreadable):
                tree = read_program(listed.program, self._statements.syntax)
                readable += [(listed, program) for program in self._programs([tree])]
        if unread := len(self._listed) - len(readable):
            result.notes.append(f"skipped {counted(unread, 'known finding')} that the grammar does not fit")
        holes = campaign.pass_over([program for _, program in readable])
        for (listed, _), hole in zip(readable, holes, strict=True):
            if hole is None:
                result.fixed.append(listed.document)
                continue
            files, shown = hole.files(self._checker.source), listed.document.get("shown")
            finding = self._finding(Confirmed(hole, shown if shown in files else files[-1], hole.message))
            finding.id = listed.id or finding.id
            result.known.append(finding)
        if result.fixed:
            ids = ", ".join(str(each.get("id")) for each in result.fixed)
            result.notes.append(f"{counted(len(result.fixed), 'known finding')} no longer found: {ids}")

    def _collect(self, campaign: Campaign) -> None:
        result = self._result
        result.checked = campaign.lanes.checked
        result.counters = {_ENGINE: {"programs run": campaign.lanes.ran, "programs checked": result.checked}}
        confirmed = sorted(campaign.findings, key=lambda each: (len(each.file), each.file))
        listed = {each.id for each in self._listed} - {each.id for each in result.known}
        for finding in map(self._finding, confirmed):
            (result.known if finding.id in listed else result.findings).append(finding)
        still = {each.id for each in result.known}
        result.fixed = [each for each in result.fixed if each.get("id") not in still]
        if campaign.unconfirmed:
            result.notes.append(f"left out {counted(campaign.unconfirmed, 'program')} that did not go wrong alone")
        if campaign.reducer.is_hurried and result.findings:
            result.notes.append("the time ran out while shrinking, so a finding may be longer than it need be")
        if campaign.unfinished and not result.interrupted:
            more = counted(campaign.unfinished, "more program")
            result.notes.append(f"the time ran out before {more} could be shrunk and confirmed")
        if result.checked and not campaign.lanes.accepted:
            result.warnings.append(f"{self._checker.name} accepted no program at all, so nothing could be found")
        elif campaign.lanes.accepted and not campaign.lanes.reveals:
            problem = "no line of its output matches its `revealed`"
            result.warnings.append(f"{self._checker.name} revealed no type, which weakens the search: {problem}")
            for finding in (*result.findings, *result.known):
                finding.beliefs.clear()
        self._save_findings(campaign)
        if self._corpus and (kept := sorted(campaign.extender.programs, key=lambda each: each.size)[:MOST_KEPT]):
            self._corpus.save_programs(map(self._statements.tree, kept))

    def _save_findings(self, campaign: Campaign) -> None:
        if self._corpus:
            for each in campaign.findings:
                self._corpus.save_finding(self._statements.tree(each.hole.program))

    def _finding(self, confirmed: Confirmed) -> SourceFinding:
        hole, file, message = confirmed
        tree, cause = self._statements.tree(hole.program), hole.cause
        program = to_sexpr(tree, self._statements.syntax.start)
        kind = Fault.CHECKER_CRASH if hole.is_crash else Fault.STUCK
        explanation = Explanation(shown=file, message=message)
        finding = SourceFinding(kind, program, repr(file), hole.program.size, False, message, tree, explanation)
        finding.id, finding.shown, finding.cause = cause.id, file, tuple(sorted(cause.features))
        for sight in hole.sights:
            believed = "nothing, as this is unreachable" if sight.believed == UNREACHABLE else sight.believed
            finding.beliefs.append((sight.path, believed or "", sight.value))
        return finding

    def _compare(self) -> None:
        """Each other checker gets every finding as a file of its own, and a planted one, in one run."""
        result, source = self._result, self._checker.source
        files = [*(finding.shown for finding in result.findings), source.files(source.planted)[0]]
        deadline = max(self._end, time.monotonic()) + _GRACE
        for other in self._installed(source.checkers):
            name = f"stock {other.name}" if other.name == self._checker.name else other.name
            try:
                with Workspace(other, len(files)) as workspace:
                    workspace.start(files)
                    output = workspace.finish(deadline)
                if output.crash or output.accepts(len(files) - 1):
                    raise UsageError(f"it {output.crash or 'accepts an ill-typed program'}")
                result.others[name] = version_of(other)
            except (UsageError, Stopped) as error:
                result.notes.append(f"the findings were not compared with {name}: {error}")
                continue
            for number, finding in enumerate(result.findings):
                finding.others[name] = output.accepts(number)
