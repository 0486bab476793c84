"""Giving a search's findings their causes, and, for `--all` and `--known`, searching on past those."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from tcverify.blame.accusing import Accuser, ruling_of
from tcverify.errors import Halt, Stopped
from tcverify.explain.transcript import Blame, Explanation
from tcverify.model.outcomes import Verdict
from tcverify.model.syntax import Tree
from tcverify.report.result import Finding, Result
from tcverify.search.answer import Answer
from tcverify.search.options import Options
from tcverify.search.question import Job

if TYPE_CHECKING:
    from tcverify.blame.causes import Cause
    from tcverify.blame.pursuit import Gap, Pursuit


class Attribution:
    """Call `search` in place of the plain one, make a result of its answer, and hand that to `complete`."""

    def __init__(self, accuser: Accuser, options: Options, command: str) -> None:
        self._accuser, self._options, self._command = accuser, options, command
        self._pursuit: Pursuit | None = None

    @property
    def goes_on(self) -> bool:
        """Whether the search went past any finding, or was ready to."""
        return self._pursuit is not None

    def search(self, plain: Callable[[Job], Answer]) -> Answer:
        """`plain` runs the search if it is to end at a finding."""
        options, job = self._options, self._accuser.job
        if not options.all and options.known is None:
            return plain(job)
        from tcverify.blame.baseline import read_baseline
        from tcverify.blame.pursuit import Pursuit

        self._pursuit = Pursuit(self._accuser, options.plan())
        baseline = [] if options.known is None else read_baseline(options.known, self._command)
        return self._pursuit.search(baseline, options.all)

    def complete(self, result: Result, explain: Callable[[Tree], Explanation] | None = None) -> None:
        """Add the causes, and what was known. `explain` is for known findings, which otherwise keep their words."""
        pursuit, syntax = self._pursuit, self._accuser.job.question.syntax
        if pursuit is None or not pursuit.found:
            self._blame(result)
        if pursuit is None:
            return
        culprits = {each.witness.tree: each for each in pursuit.found}
        for finding in result.findings if culprits else ():
            _attach(finding, culprits[finding.tree].blame, culprits[finding.tree].cause)
        for each in pursuit.known:
            assert each.listed is not None
            said = Explanation(message=str(each.listed.document.get("message") or ""))
            explanation = explain(each.witness.tree) if explain and not result.interrupted else said
            result.known.append(Finding.of(each.witness, syntax, explanation))
            _attach(result.known[-1], each.blame, each.cause)
        result.fixed = [each.document for each in pursuit.fixed]
        result.lists_all = bool(result.findings) and (self._options.all or len(result.findings) > 1)
        result.notes += pursuit.notes
        result.warnings += pursuit.warnings
        if pursuit.gap is not None:
            result.warnings.append(_describe(pursuit.gap, result.noun))
            result.weakness = None if result.findings else result.warnings[-1]
        if result.known and result.verdict.is_pass:
            result.verdict = Verdict.ONLY_KNOWN

    def _blame(self, result: Result) -> None:
        if result.interrupted:
            return
        try:
            with ExitStack() as stack:
                errands = [stack.enter_context(self._accuser.start(finding.tree)) for finding in result.findings]
                for finding, ruling in zip(result.findings, map(ruling_of, errands), strict=True):
                    if ruling is not None:
                        _attach(finding, ruling.blame, ruling.causes[0])
        except KeyboardInterrupt:
            result.stopped = Stopped(Halt.INTERRUPTED)


def _attach(finding: Finding, blame: Blame, cause: Cause | None) -> None:
    finding.explanation = replace(finding.explanation, blame=blame)
    if cause is not None:
        finding.id, finding.ways = cause.id, cause.ways


def _describe(gap: Gap, noun: str) -> str:
    rules = "; ".join(arm.name for arm in gap.arms)
    extent = f"up to size {gap.covered.size}, and then sampled" if gap.covered and gap.covered.size else "by sampling"
    return f"{noun} that use a faulty rule ({rules}) were searched only {extent}, so a bug that needs one may remain"
