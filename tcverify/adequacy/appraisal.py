"""`check` and `diff` as users get them: a pass comes with a measure of its strength, and a weak one with a warning.

The measuring code is imported only after a pass, so that a finding does not wait for it.
"""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tcverify.adequacy.horizon import WIDTH, Distance, Horizon, beyond
from tcverify.errors import Halt, InternalError, Stopped, UsageError
from tcverify.external.command import Command
from tcverify.model.definition import Language
from tcverify.model.judging import always_fine, checking
from tcverify.model.outcomes import GOES_WRONG, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Tree
from tcverify.report.any_size import describe_beyond
from tcverify.report.result import Result
from tcverify.runtime.pool import isolated
from tcverify.search.answer import Witness
from tcverify.search.events import Beyond
from tcverify.search.options import LanguageLike, Options
from tcverify.search.question import Job, Question
from tcverify.soundness.counterexamples import search_language

if TYPE_CHECKING:
    from tcverify.adequacy.measuring import Measure
    from tcverify.report.strength import Sampled

#: Work, in short runs: after a search that finished its bounds; and for each second of one that took all its time,
#: at least and at most.
_BRIEF, _PER_SECOND, _LEAST, _MOST = 3_000, 400, 1_000, 8_000
#: Seconds after which the work is cut short, at least and at most; and how many more a worker has to start and end.
_LEAST_SECONDS, _MOST_SECONDS, _GRACE = 0.5, 5.0, 3.0
#: The engine whose counters say how much was sampled.
_GUIDED = "explore"


def check(given: LanguageLike, options: Options, completeness: bool = False) -> Result:
    result = _check(given, options, completeness)
    if result.findings and not options.all:
        result.advice = "There may be more: --all keeps searching, and reports each distinct cause once."
    return result


def _check(given: LanguageLike, options: Options, completeness: bool) -> Result:
    checked = search_language(given, options, completeness)
    result = checked.result(options, completeness)
    if not _is_unappraised_pass(result):
        return result
    job, answer = checked.job, checked.answer
    appraisal = _Appraisal(result, checked.language, job, Horizon.of(job, answer), options)
    if completeness:
        return appraisal.conclude(None, None)
    measure = appraisal.measure(answer.kept)
    known = answer.beyond.tree if answer.beyond else None
    # Beside known findings, a program that goes wrong may have one of their causes.
    tree = measure.doubts.counterexample if measure and not result.known else None
    label = _replayed(job, tree) if tree else None
    if isinstance(label, Stopped):
        if tree and (appraisal.was_sought(tree) or result.any_size):
            answer.stopped = answer.doubt = label
            return checked.result(options)
    elif tree and label:
        if appraisal.was_sought(tree):
            answer.engine = _GUIDED
            answer.witnesses[0] = Witness(tree, label, _GUIDED, False, time.monotonic() - options.started)
            if corpus := options.plan().corpus:
                from tcverify.search.archive import Corpus

                Corpus(corpus, job, []).save_finding(tree)
            return checked.result(options)
        if known is None:
            known, claim = tree, result.any_size
            answer.beyond = Beyond(tree, label)
            if claim and (claim.type_depth is None or appraisal.horizon.is_too_wide(tree)):
                appraisal.result = checked.result(options)  # which makes no claim beside a counterexample
                if not appraisal.result.verdict.is_pass:
                    return appraisal.result
                appraisal.horizon = Horizon.of(job, answer)
            else:  # its types may be deeper than any claim
                result.warnings.append(describe_beyond(job, answer.beyond))
    return appraisal.conclude(measure, known)


def _is_unappraised_pass(result: Result) -> bool:
    """One that went past known findings is already called weak if it left out the programs that use their rules."""
    return result.verdict.is_pass and result.weakness is None


def appraise_diff(result: Result, reference: LanguageLike, options: Options) -> Result:
    """Bugs are planted in the reference, and one is caught by any program on which it makes a difference."""
    if not _is_unappraised_pass(result) or result.searched is None:
        return result
    language, _ = options.load(reference)
    job = options.job(language, Question(options.syntax(language), checking(language), always_fine, ()))
    bounds = [(result.searched.depth, result.searched.size)] if result.searched.depth != 0 else []
    appraisal = _Appraisal(result, language, job, Horizon.within(job.question.syntax, bounds, result.any_size), options)
    return appraisal.conclude(appraisal.measure((), comparing=True), None)


@dataclass
class _Appraisal:
    result: Result
    language: Language
    job: Job
    horizon: Horizon
    options: Options

    def measure(self, kept: tuple[Tree, ...], comparing: bool = False) -> Measure | None:
        """None, with a note in the result, if it fails."""
        if self.result.interrupted:
            return None
        if isinstance(self.language.typecheck, Command):
            self.result.notes.append("the strength of this pass was not measured: no bug can be planted in a command")
            return None
        from tcverify.adequacy.measuring import Measurement, failure

        job, (work, seconds) = self.job, self._budget()
        kept = kept if job.bounds.endless and not self.horizon.is_everything else ()
        patience, syntax, same_type = max(work / _BRIEF, 1), job.question.syntax, self.language.same_type
        task = Measurement(same_type, job, self.horizon, kept, self._sampled(), work, seconds, patience, comparing)
        try:
            return isolated(task.take, seconds + _GRACE, shared=[*syntax.rules, *syntax.sorts])
        except (Stopped, InternalError, UsageError) as error:
            self.result.notes.append(f"the strength of this pass was not measured: {failure(error)}")
        except KeyboardInterrupt:
            self.result.stopped = Stopped(Halt.INTERRUPTED)
        return None

    def _budget(self) -> tuple[int, float]:
        timeout, stopped = self.options.timeout, self.result.stopped
        if timeout is None:
            return _BRIEF, _MOST_SECONDS
        timed_out = stopped is not None and stopped.reason is Halt.TIMED_OUT
        work = min(max(int(timeout * _PER_SECOND), _LEAST), _MOST) if timed_out else _BRIEF
        left = self.options.started + timeout - time.monotonic()
        return work, min(max(left, timeout / 15, _LEAST_SECONDS), _MOST_SECONDS)

    def _sampled(self) -> Sampled | None:
        from tcverify.report.strength import Sampled

        counters = self.result.counters.get(_GUIDED, {})
        return Sampled(counters["runs"], counters.get("admitted", 0)) if counters.get("runs") else None

    def was_sought(self, tree: Tree) -> bool:
        """Whether a counterexample is one that the pass denies, or that a search with no bound was looking for."""
        syntax, options = self.horizon.syntax, self.options
        is_open = self.job.bounds.endless and options.checks_rules and options.type_depth is None
        is_allowed = all(each.flag == WIDTH and self.job.any_width for each in beyond(tree, syntax.start, syntax))
        return self.horizon.distance(tree) is not Distance.OUTSIDE or (is_open and is_allowed)

    def conclude(self, measure: Measure | None, counterexample: Tree | None) -> Result:
        """What needs no planted bug is said even if there is no measure."""
        from tcverify.adequacy.weakness import Doubts, weakness_of

        result = self.result
        examples = self.horizon.leaves_out(self.job.examples)
        doubts = replace(measure.doubts if measure else Doubts(), counterexample=counterexample, examples=examples)
        weakness = weakness_of(self.job, self.horizon, doubts, self.options.timeout, self._sampled() is not None)
        if weakness:
            result.weakness = str(weakness)
            result.warnings.append(result.weakness)
        if measure:
            result.strength = replace(measure.strength, weak=bool(weakness), advice=weakness and weakness.advice)
        result.seconds["total"] = time.monotonic() - self.options.started
        return result


def _replayed(job: Job, tree: Tree) -> Label | Stopped | None:
    """How a program goes wrong in a fresh process, with no bug planted, if it does; or why that is not known."""
    from tcverify.search.replay import replay, run_alone

    try:
        label = run_alone(job.question, tree, job.bounds.fuel, _GRACE)
        return label if label in GOES_WRONG and replay(job, tree, label, _GRACE) is None else None
    except Stopped:
        return Stopped(Halt.NO_REPLAY, to_sexpr(tree, job.question.syntax.start))
    except (UsageError, InternalError):
        return None
