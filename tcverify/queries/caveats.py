"""Whether bounds that hold no finding are a pass, and what that pass leaves out."""

from __future__ import annotations

from tcverify.engines.answer import Answer
from tcverify.engines.question import ALLOWED, OUT_OF_FUEL, UNBUILT, UNDECIDED, Job, Observation, Symptom
from tcverify.language.reading import tokens_of


def why_inconclusive(
    job: Job, answer: Answer, admitted: str = "is well typed", premise: str = "the checker"
) -> str | None:
    """What keeps an answer that has no witness from being a pass, if anything."""
    covered = answer.covered
    if answer.doubt:
        return answer.doubt
    if covered is None and answer.engine == "explore":
        return "guided search found nothing, and it only samples programs"
    if covered is None or not answer.complete:
        return f"the search {answer.stopped or 'ended'} before it had covered {'its' if covered else 'any'} bounds"
    if covered.undecided:
        program = _example(answer, UNDECIDED) or "some program"
        return f"{premise} ran out of fuel ({job.bounds.fuel}) on {program}; it loops, or needs more --fuel"
    if not covered.admitted:
        return f"no program in these bounds {admitted}, so nothing was tested"
    if cause := why_no_value(job, answer):
        return f"no run reached a value, so nothing was tested: {cause}"
    return None


def why_no_value(job: Job, answer: Answer) -> str | None:
    assert answer.covered is not None
    suspended = _observed(answer, Symptom.SUSPENDED)
    if suspended and answer.audit and not answer.audit.valued:
        return (
            f"the evaluator returns a {suspended[0][0].what}, whose code never runs. Wrap it in a function that runs it"
        )
    if answer.covered.valued:
        return None
    causes = []
    if program := _example(answer, OUT_OF_FUEL):
        causes.append(f"runs out of fuel ({job.bounds.fuel}), as {program} does; raise --fuel")
    if program := _example(answer, ALLOWED):
        errors = [f", with {_cited(error)}" for error, _ in _observed(answer, Symptom.ALLOWED_ERROR)]
        causes.append(f"ends in an allowed error, as {program} does{''.join(errors[:1])}")
    return f"each {', or '.join(causes) or 'runs out of fuel'}"


def caveats(job: Job, answer: Answer) -> list[str]:
    """The warnings for a search that found nothing."""
    warnings, covered = list(job.question.syntax.omissions), answer.covered
    if covered and covered.unbuilt:
        programs = "1 program in these bounds was" if covered.unbuilt == 1 else f"{covered.unbuilt:,} programs were"
        errors = [f"{program}: {_cited(error)}" for error, program in _observed(answer, Symptom.UNBUILT)]
        example = errors[0] if errors else covered.examples[UNBUILT]
        advice = "If that is meant, call assume() there"
        warnings.append(f"{programs} left out because a constructor raised, as on {example}. {advice}")
    for error, program in _observed(answer, Symptom.SLIP):
        advice = "`rejects` takes that for a rejection, but the checker did not raise it on purpose"
        warnings.append(f"checking {program} raises {_cited(error)}. {advice}")
    if answer.audit and answer.audit.valued:
        for result, program in _observed(answer, Symptom.SUSPENDED):
            warnings.append(f"the evaluator returns a {result.what} for {program}, and its code was never run")
    if covered and covered.valued and (endless := _example(answer, OUT_OF_FUEL)):
        warnings.append(f"some programs ran out of fuel ({job.bounds.fuel}); the smallest found is {endless}")
    return warnings


def _example(answer: Answer, label: str) -> str | None:
    """The smaller of the engine's and the audit's."""
    known = [source.examples[label] for source in (answer.covered, answer.audit) if source and label in source.examples]
    return min(known, key=lambda program: len(tokens_of(program)), default=None)


def _observed(answer: Answer, symptom: Symptom) -> list[tuple[Observation, str]]:
    observations = answer.audit.observations if answer.audit else {}
    return [(each, program) for each, program in observations.items() if each.symptom is symptom]


def _cited(observation: Observation) -> str:
    return f"{observation.what} ({observation.where})" if observation.where else observation.what
