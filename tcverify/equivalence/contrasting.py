"""Setting what two checkers did with one program side by side: where they part, and the student's line."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tcverify.cpython import nested_code
from tcverify.equivalence.disagreement import student_checker
from tcverify.equivalence.students import Student
from tcverify.errors import Halt, InternalError, Stopped
from tcverify.explain.retracing import explain
from tcverify.explain.tracer import places_of
from tcverify.explain.transcript import Explanation, Judgement, NodePath, Place, Trace
from tcverify.model.definition import Language
from tcverify.model.judging import always_fine, checker_only, checking
from tcverify.model.outcomes import Fault
from tcverify.model.syntax import Syntax, Tree, build
from tcverify.report.result import Finding, Json
from tcverify.runtime.pool import isolated
from tcverify.runtime.survey import Survey
from tcverify.search.answer import Witness
from tcverify.search.question import Question
from tcverify.search.runner import Runner

_SECONDS, _BYTES = 4.0, 256 << 20


@dataclass
class Disagreement(Finding):
    """A finding of `diff`. Its explanation is the student's, and its culprit the node at which the checkers part."""

    reference: Explanation = field(default_factory=Explanation, repr=False)
    #: What each checker does with the program, as in "accepts it, with type Nat".
    student_verdict: str = ""
    reference_verdict: str = ""
    #: How the program fails when it is run, if the student accepts it and it does.
    goes_wrong: str | None = None
    #: A smaller program that the student wrongly accepts, but that does not go wrong.
    smaller: str | None = None

    @property
    def extra(self) -> Json:
        verdicts = {"student": self.student_verdict, "reference": self.reference_verdict}
        return verdicts | {"goes_wrong": self.goes_wrong, "smaller": self.smaller}


def verdict_of(explanation: Explanation, accepts: bool) -> str:
    """A checker's answer, in words that follow its name."""
    if accepts:
        return "accepts it" + (f", with type {explanation.type}" if explanation.type else "")
    failure = explanation.typing and explanation.typing.failure
    return "rejects it" + (f": {failure.message}" if failure and failure.message else "")


def contrast(
    student: Student, reference: Language, syntax: Syntax, witness: Witness, fuel: int, goes_wrong: bool = False
) -> Disagreement:
    tree, kind = witness.tree, witness.label
    ours = explain(reference if goes_wrong else checker_only(reference), syntax, tree, fuel, unchecked=goes_wrong)
    theirs = Explanation()
    if kind != Fault.DOES_NOT_TERMINATE:
        typecheck, dialect = student_checker(student, syntax)
        language = Language(reference.grammar, typecheck, rejects=student.rejects)
        # `show` knows only the reference's classes, and both derivations must spell a term alike.
        theirs = explain(
            replace(language, show=None if dialect else reference.show), syntax, tree, fuel, False, dialect
        )
    parting = None
    if ours.typing and theirs.typing:
        _respell(theirs.typing, ours.typing)
        parting = _parting(theirs.typing, ours.typing, reference.same_type is operator.eq, student.translate is None)
    failure = theirs.typing and theirs.typing.failure
    places = [failure.place if failure and kind == Fault.CHECKER_CRASH else None, parting.place if parting else None]
    place = next((each for each in places if each and each.file not in student.reference_files), None)
    remark = ""
    if place is None or (kind == Fault.DIFFERENT_TYPE and theirs.type == ours.type):
        if theirs.typing:
            lines, remark = theirs.typing.lines, f"a Python {theirs.typing.result_class}"
        else:
            lines, remark = _where_it_loops(student, syntax, tree, fuel)
        place = place or _students_line(lines, student, reference) or next(filter(None, places), None)

    if kind == Fault.DOES_NOT_TERMINATE:
        said = f"does not finish: {remark or 'it is still running when the time is up'}"
    elif kind == Fault.CHECKER_CRASH:
        said = f"crashes: {failure}" if failure else "crashes"
    else:
        said = verdict_of(theirs, kind != Fault.REJECTS_TOO_MUCH)
        said += f" ({remark})" if kind == Fault.DIFFERENT_TYPE and theirs.type == ours.type and remark else ""
    accepted = ours.typing.failure is None if ours.typing else kind in (Fault.REJECTS_TOO_MUCH, Fault.DIFFERENT_TYPE)
    expected = verdict_of(ours, accepted)
    harm = (ours.message or "it gets stuck") if goes_wrong else None
    message = f"the student's checker {said}; the reference {expected}" + (f"; when run: {harm}" if harm else "")
    culprit = parting.path if parting else None
    explanation = Explanation(
        ours.shown, theirs.typing, ours.run, ours.steps, message=message, place=place, culprit=culprit
    )
    return replace(
        Disagreement.of(witness, syntax, explanation),
        reference=ours,
        student_verdict=said,
        reference_verdict=expected,
        goes_wrong=harm,
    )


def _by_node(trace: Trace) -> dict[NodePath, Judgement]:
    return {each.path: each for each in reversed(list(trace.root.walk())) if each.path is not None}


def _respell(theirs: Trace, ours: Trace) -> None:
    known = _by_node(ours)
    for judgement in theirs.root.walk():
        if judgement.path in known:
            judgement.term = known[judgement.path].term


def _as_they_end(judgement: Judgement) -> Iterator[Judgement]:
    for premise in judgement.premises:
        yield from _as_they_end(premise)
    yield judgement


def _parting(theirs: Trace, ours: Trace, exact: bool, same_classes: bool) -> Judgement:
    """The first of the student's judgements to end otherwise than the reference's on the same node.

    Types are known here only as text. That counts only if they must be `exact` and both sides print them alike.
    """
    known = _by_node(ours)
    pairs = [(each, known[each.path]) for each in _as_they_end(theirs.root) if each.path in known]
    printed = " ".join(other.result or "" for other in known.values())
    by_text = exact and (same_classes or any(mine.result and mine.result in printed for mine, _ in pairs))
    for mine, other in pairs:
        if (mine.result is None) != (other.result is None) or (by_text and mine.result != other.result):
            return mine
    return (theirs.failing or [theirs.root])[-1]


def _students_line(lines: list[Place], student: Student, reference: Language) -> Place | None:
    """The first of the lines that is the student's own. In a file of both checkers, that is one that the reference
    cannot reach."""
    reached = [function.__code__ for function in Survey().walk([reference.typecheck]).functions]
    codes = [each for code in reached for each in (code, *nested_code(code))]
    shared = {(code.co_filename, line) for code in codes for _, _, line in code.co_lines()}
    own = [place for place in lines if (place.file, place.line) not in shared]
    return min(own, key=lambda place: place.file in student.reference_files, default=None)


def _where_it_loops(student: Student, syntax: Syntax, tree: Tree, fuel: int) -> tuple[list[Place], str]:
    """The lines that are active when the student's checker runs out of fuel, the innermost first, and a remark."""
    typecheck, dialect = student_checker(student, syntax)

    def run() -> tuple[list[Place], str]:
        Runner(Question(syntax, checking(Language(None, typecheck)), always_fine, (), dialect=dialect), fuel)
        try:
            typecheck(build(tree, dialect))
        except BaseException as error:
            # The statements that count fuel are on the first line of a `def`.
            places = [place for place in places_of(error) if not place.text.startswith(("def ", "@"))]
            return places, "it ran out of memory" if isinstance(error, MemoryError) else "it loops, or recurses forever"
        return [], ""

    try:
        return isolated(run, _SECONDS, _BYTES)
    except InternalError:
        return [], ""
    except Stopped as stop:
        return [], "" if stop.reason is Halt.TIMED_OUT else f"it {stop}"
