"""From a search's answer to a verdict, in words: whether it is a pass, and what that pass leaves out."""

from __future__ import annotations

import time
from typing import NamedTuple

from tcverify.errors import DependsOnOrder, Disputed, Refusal, Stopped
from tcverify.model.outcomes import Ending, Label, Verdict
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Tree, size_of
from tcverify.report.any_size import add_induction, claim_of, why_no_induction
from tcverify.report.result import Finding, Result, Searched
from tcverify.search.answer import Answer, Aside, Standing
from tcverify.search.events import Covered, Stalled
from tcverify.search.question import Job, Observation, Symptom
from tcverify.search.registry import is_inductive, only_samples


class Subject(NamedTuple):
    """How a question speaks of the programs that it admits, and of its two functions."""

    admitted: str = "is well typed"
    premise: str = "the checker"
    conclusion: str = "the evaluator"
    noun: str = "program"


def result_of(
    command: str, name: str | None, job: Job, answer: Answer, findings: list[Finding], started: float, subject: Subject
) -> Result:
    reason = None if findings else why_inconclusive(job, answer, subject)
    first = min((witness.seconds for witness in answer.witnesses.values()), default=None)
    result = summary_of(command, name, answer, findings, reason, started, first)
    result.searched, result.warnings = searched(job, answer), [] if findings else caveats(job, answer)
    result.warnings += job.question.syntax.warnings
    if not findings:
        add_induction(result, job, answer)
    return result


def summary_of(
    command: str,
    name: str | None,
    standing: Standing,
    findings: list[Finding],
    reason: str | None,
    started: float,
    first: float | None,
) -> Result:
    """What the results on languages and on systems share. `first` is the time to the first witness."""
    seconds = {"total": time.monotonic() - started}
    for phase in ("encode", "solve"):
        seconds[phase] = sum((counters.get(phase, 0) for counters in standing.counters.values()), 0.0)
    if findings and first is not None:
        seconds["first"] = first
    notes = [*map(_note, standing.asides), *standing.notes]
    if standing.stopped and not reason:
        notes.append(f"the search {standing.stopped}")
    verdict = Verdict.NO_COUNTEREXAMPLE if reason is None else Verdict.INCONCLUSIVE
    return Result(
        command,
        name,
        Verdict.COUNTEREXAMPLE if findings else verdict,
        standing.engine,
        findings,
        seconds=seconds,
        reason=reason,
        notes=notes,
        stopped=standing.stopped,
        counters=standing.counters,
    )


def searched(job: Job, answer: Answer) -> Searched:
    syntax, covered = job.question.syntax, answer.covered
    depth, size = (covered.depth, covered.size) if covered else (0, 0)
    out_of_fuel = covered is not None and (covered.out_of_fuel or covered.undecided)
    agreed = len(covered.audit.labels) if covered and covered.audit else 0
    fuel = job.bounds.fuel
    return Searched(depth, size, fuel, syntax.width, syntax.limits, out_of_fuel, syntax.domains, agreed, syntax.sketch)


def _note(aside: Aside) -> str:
    engine, fate = aside
    match fate:
        case Covered(depth=depth, size=size):
            extent = f"depth {depth}" if size is None else f"size {size}"
            return f"the {engine} engine finished {extent}, also without a finding"
        case Stopped():
            return f"the {engine} engine {fate}"
        case Refusal():
            return f"{fate}; falling back to the native engines"
    return f"the {engine} engine failed ({fate}); falling back to the native engines. Please report it"


def describe_doubt(doubt: DependsOnOrder | Disputed | Stopped) -> str:
    if isinstance(doubt, Stopped):
        return f"the search {doubt}, which may be a counterexample"
    if isinstance(doubt, Disputed):
        return f"{doubt}, so the claim is withdrawn. Please report it, and try --engine enumerate"
    return f"{doubt.file}:{doubt.line} has {doubt.construct}. Another hash seed may make it go wrong; sort the set"


def why_inconclusive(job: Job, answer: Answer, subject: Subject = Subject()) -> str | None:
    """What keeps an answer that has no witness from being a pass, if anything."""
    covered = answer.covered
    if isinstance(answer.doubt, Stalled):
        cause = "It loops where there is no fuel, as in `exec`, a library or a built-in"
        return f"the run of {_text(job, answer.doubt.tree)} hangs: the search {answer.stopped or 'gave up'}. {cause}"
    if answer.doubt:
        return describe_doubt(answer.doubt)
    if is_inductive(answer.engine):
        return why_no_induction(job, answer)
    if (covered is None or not answer.complete) and (claim := claim_of(answer)) and claim.type_depth is None:
        return None
    if covered is None and only_samples(answer.engine):
        return "guided search found nothing, and it only samples programs"
    if covered is None or not answer.complete:
        return f"the search {answer.stopped or 'ended'} before it had covered {'its' if covered else 'any'} bounds"
    if covered.undecided:
        program = _example(job, answer, Ending.UNDECIDED) or "some program"
        if job.question.commands:  # a note gives the cause
            return f"{subject.premise} does not finish on {program}"
        return f"{subject.premise} ran out of fuel ({job.bounds.fuel}) on {program}; it loops, or needs more --fuel"
    if not covered.admitted:
        return f"no {subject.noun} in these bounds {subject.admitted}, so nothing was tested"
    if obstacle := _why_no_value(job, answer, subject):
        return f"no run reached a value, so nothing was tested: {obstacle}"
    return None


def _why_no_value(job: Job, answer: Answer, subject: Subject) -> str | None:
    assert answer.covered is not None
    suspended = _observed(job, answer, Symptom.SUSPENDED)
    if suspended and answer.audit and not answer.audit.valued:
        lazy = _a(suspended[0][0].what)
        return f"{subject.conclusion} returns {lazy}, whose code never runs. Wrap it in a function that runs it"
    if answer.covered.valued:
        return None
    causes = []
    if program := _example(job, answer, Ending.OUT_OF_FUEL):
        causes.append(f"runs out of fuel ({job.bounds.fuel}), as {program} does; raise --fuel")
    if program := _example(job, answer, Ending.ALLOWED):
        observed = _observed(job, answer, Symptom.ALLOWED_ERROR, Symptom.ALLOWED_SLIP)
        errors = [f", with {_cited(error)}" for error, _ in observed]
        causes.append(f"ends in an allowed error, as {program} does{''.join(errors[:1])}")
    return f"each {', or '.join(causes) or 'runs out of fuel'}"


def caveats(job: Job, answer: Answer) -> list[str]:
    """The warnings for a search that found nothing."""
    warnings, covered = list(job.question.syntax.omissions), answer.covered
    if covered and covered.first_unbuilt:
        programs = "1 program in these bounds was" if covered.unbuilt == 1 else f"{covered.unbuilt:,} programs were"
        errors = [f"{program}: {_cited(error)}" for error, program in _observed(job, answer, Symptom.UNBUILT)]
        example = errors[0] if errors else _text(job, covered.first_unbuilt)
        advice = "If that is meant, call assume() there"
        warnings.append(f"{programs} left out because a constructor raised, as on {example}. {advice}")
    for error, program in _observed(job, answer, Symptom.UNBUILT)[:1] if covered is None else ():
        warnings.append(f"programs were left out because a constructor raised, as on {program}: {_cited(error)}")
    for error, program in _observed(job, answer, Symptom.SLIP):
        advice = "`rejects` takes that for a rejection, but the checker did not raise it on purpose"
        warnings.append(f"checking {program} raises {_cited(error)}. {advice}")
    for error, program in _observed(job, answer, Symptom.ALLOWED_SLIP):
        advice = "`allowed` takes that for no fault, but the evaluator did not raise it on purpose"
        warnings.append(f"running {program} raises {_cited(error)}. {advice}")
    if answer.audit and answer.audit.valued:
        for result, program in _observed(job, answer, Symptom.SUSPENDED):
            warnings.append(f"the evaluator returns {_a(result.what)} for {program}, and its code was never run")
    if covered and covered.valued and (endless := _example(job, answer, Ending.OUT_OF_FUEL)):
        warnings.append(f"some programs ran out of fuel ({job.bounds.fuel}); the smallest found is {endless}")
    return warnings


def _example(job: Job, answer: Answer, label: Label) -> str | None:
    """The smaller of the engine's and the audit's."""
    known = [answer.covered and answer.covered.examples.get(label), answer.audit and answer.audit.smallest({label})]
    smallest = min((tree for tree in known if isinstance(tree, Tree)), key=size_of, default=None)
    return _text(job, smallest) if smallest else None


def _observed(job: Job, answer: Answer, *symptoms: Symptom) -> list[tuple[Observation, str]]:
    observations = answer.audit.observations if answer.audit else {}
    return [(each, _text(job, tree)) for each, tree in observations.items() if each.symptom in symptoms]


def _text(job: Job, tree: Tree) -> str:
    return to_sexpr(tree, job.question.syntax.start)


def _cited(observation: Observation) -> str:
    return f"{observation.what} ({observation.where})" if observation.where else observation.what


def _a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
