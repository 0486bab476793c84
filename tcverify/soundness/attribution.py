"""Giving a search's findings their causes, and, for `--all` and `--known`, searching on past those."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from tcverify.blame.accusing import Accuser, outcome_of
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
    from tcverify.blame.continuing import ContinuedSearch, Gap


class Attribution:
    """Call `search` in place of the plain one, make a result of its answer, and hand that to `complete`."""

    def __init__(self, accuser: Accuser, options: Options, command: str) -> None:
        self._accuser, self._options, self._command = accuser, options, command
        self._continued: ContinuedSearch | None = None

    @property
    def goes_on(self) -> bool:
        """Whether the search went past any finding, or was ready to."""
        return self._continued is not None

    def search(self, plain: Callable[[Job], Answer]) -> Answer:
        """`plain` runs the search if it is to end at a finding."""
        options, job = self._options, self._accuser.job
        if not options.all and options.known is None:
            return plain(job)
        from tcverify.blame.baseline import read_baseline
        from tcverify.blame.continuing import ContinuedSearch

        self._continued = ContinuedSearch(self._accuser, options.plan())
        baseline = [] if options.known is None else read_baseline(options.known, self._command)
        return self._continued.search(baseline, options.all)

    def complete(self, result: Result, explain: Callable[[Tree], Explanation] | None = None) -> None:
        """Add the causes, and what was known. `explain` is for known findings, which otherwise keep their words."""
        continued, syntax = self._continued, self._accuser.job.question.syntax
        if continued is None or not continued.found:
            self._blame(result)
        if continued is None:
            return
        buckets = {each.witness.tree: each for each in continued.found}
        for finding in result.findings if buckets else ():
            _attach(finding, buckets[finding.tree].blame, buckets[finding.tree].cause)
        for each in continued.known:
            assert each.listed is not None
            said = Explanation(message=str(each.listed.document.get("message") or ""))
            explanation = explain(each.witness.tree) if explain and not result.interrupted else said
            result.known.append(Finding.of(each.witness, syntax, explanation))
            _attach(result.known[-1], each.blame, each.cause)
        result.fixed = [each.document for each in continued.fixed]
        result.lists_all = bool(result.findings) and (self._options.all or len(result.findings) > 1)
        result.notes += continued.notes
        result.warnings += continued.warnings
        if continued.gap is not None:
            result.warnings.append(_describe(continued.gap, result.noun))
            result.weakness = None if result.findings else result.warnings[-1]
        if result.known and result.verdict.is_pass:
            result.verdict = Verdict.ONLY_KNOWN

    def _blame(self, result: Result) -> None:
        if result.interrupted:
            return
        try:
            with ExitStack() as stack:
                errands = [stack.enter_context(self._accuser.start(finding.tree)) for finding in result.findings]
                for finding, located in zip(result.findings, map(outcome_of, errands), strict=True):
                    if located is not None:
                        _attach(finding, located.blame, located.causes[0])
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
