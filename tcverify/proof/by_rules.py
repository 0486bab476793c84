"""The induction that `check` runs too, rule by rule, with every integer. It is a proof if it holds for all types."""

from __future__ import annotations

import time

from tcverify.proof.conclusion import Attempt, Method
from tcverify.report.any_size import reason_of
from tcverify.search.events import AnySize, Suspicion, Unmet
from tcverify.search.question import Job
from tcverify.search.rules.hunting import Induction
from tcverify.search.rules.invariant import relations_of


def attempt_by_rules(job: Job, seconds: float) -> Attempt:
    """It runs in a worker."""
    deadline = time.monotonic() + seconds
    induction, attempt = Induction(job, hunts=False), Attempt(method=Method.RULES)
    for event in induction.run():
        if isinstance(event, AnySize):
            attempt.claim = event
        elif isinstance(event, Unmet):
            attempt.claim, attempt.outside = None, f"it cannot be checked rule by rule: {reason_of(event)}"
        elif isinstance(event, Suspicion):
            given = [("given", each) for each in event.given]
            attempt.constructor, attempt.instance = event.rule, [("rule", event.node), *given, ("then", event.outcome)]
        if time.monotonic() > deadline:
            attempt.is_unfinished = True
            break
    analysis, claim = induction.analysis, attempt.claim
    if induction.has_a_witness:
        attempt.claim, attempt.instance = None, attempt.instance or [("then", "a program goes wrong on CPython")]
    elif claim and claim.untested and attempt.instance:
        attempt.claim = None
    elif claim and claim.type_depth is not None:
        attempt.outside = f"the rules were cleared only for types of depth at most {claim.type_depth}"
    elif claim and any(sort.items for sort in job.question.syntax.sorts):
        attempt.outside = "the rules were cleared only for lists of bounded length"
    else:
        attempt.proved = claim is not None
    attempt.clauses = analysis.rules_checked()
    if attempt.proved:
        attempt.relations = [
            {
                "functions": list(each.functions),
                "terms": each.terms,
                "names": each.names,
                "rows": [{"type": type_, "values": values} for type_, values in each.rows.items()],
            }
            for each in relations_of(analysis)
        ]
    return attempt
