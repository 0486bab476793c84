"""What checking rule by rule came to, in words: its claim, and whatever kept it from a wider one."""

from __future__ import annotations

from dataclasses import replace

from tcverify.model.printing import to_sexpr
from tcverify.model.reading import counted
from tcverify.model.syntax import size_of
from tcverify.report.plain import short_path
from tcverify.report.result import Result
from tcverify.search.answer import Answer
from tcverify.search.events import AnySize, Beyond, Suspicion, Unmet
from tcverify.search.question import Job
from tcverify.search.registry import is_inductive


def claim_of(answer: Answer) -> AnySize | None:
    """None is made beside a known counterexample, or beside a doubt that only types too shallow to matter escape."""
    claim = answer.any_size
    if claim is None or answer.witnesses or answer.beyond or answer.doubt or answer.unmet:
        return None
    return None if claim.untested and answer.suspicion else claim


def why_no_induction(job: Job, answer: Answer) -> str | None:
    """What keeps the rules from giving a pass by themselves, if anything."""
    claim = claim_of(answer)
    if answer.beyond:
        return "a program goes wrong, but it lies outside the bounds"
    if answer.unmet:
        return f"it cannot be checked rule by rule: {reason_of(answer.unmet)}"
    if answer.suspicion:
        return "a rule may be wrong, but no program was found that shows it"
    if claim is None or (job.type_depth is not None and claim.type_depth not in (None, job.type_depth)):
        goal = "any depth of types" if job.type_depth is None else f"types of depth {job.type_depth}"
        if answer.stopped is None:
            return f"no well-typed program with {goal} was seen to run to a value, so nothing was tested"
        return f"the search {answer.stopped} before it had covered {goal}"
    return None


def add_induction(result: Result, job: Job, answer: Answer) -> None:
    """Put the claim, with its notes and warnings, in a result that has no finding."""
    is_alone = is_inductive(answer.engine)
    result.any_size = claim = claim_of(answer)
    if claim and result.searched and not result.searched.cross_checked:
        result.searched = replace(result.searched, cross_checked=claim.cross_checked)
    if claim and any(sort.items for sort in job.question.syntax.sorts):
        longest = counted(job.question.syntax.width, "item")
        result.notes.append(f"the claim for any size is about lists of at most {longest}; --width raises that")
    if claim and claim.untested and is_alone:
        within = "" if claim.type_depth is None else f" with types of depth at most {claim.type_depth}"
        result.warnings.append(f"no well-typed program{within} contains {', '.join(claim.untested)}")
    if answer.beyond:
        result.warnings.append(describe_beyond(job, answer.beyond))
    elif answer.unmet:
        result.notes += [] if is_alone else [f"nothing is claimed for programs of any size: {reason_of(answer.unmet)}"]
    elif answer.suspicion:
        result.warnings.append(_suspicion(answer.suspicion))


def describe_beyond(job: Job, beyond: Beyond) -> str:
    what = f"{beyond.label.replace('-', ' ')}, {size_of(beyond.tree)} nodes"
    return (
        f"there is a counterexample outside these bounds ({what}): {to_sexpr(beyond.tree, job.question.syntax.start)}"
    )


def reason_of(unmet: Unmet) -> str:
    return f"{unmet.reason} ({short_path(unmet.file)}:{unmet.line})" if unmet.file else unmet.reason


def _suspicion(alarm: Suspicion) -> str:
    rule = f"the rule for {alarm.rule}" if alarm.rule else "the top level"
    place = f" ({short_path(alarm.file)}:{alarm.line})" if alarm.file else ""
    given = f", given {'; '.join(alarm.given)}" if alarm.given else ""
    doubt = "No program was found that does so"
    return f"unconfirmed alarm in {rule}: at {alarm.node}{given}, {alarm.outcome}{place}. {doubt}"
