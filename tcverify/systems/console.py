"""`tcverify run` on a system: feed it inputs, from an argument, a pipe or a prompt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from tcverify.errors import Stopped, UsageError
from tcverify.model.outcomes import Ending, Fault, Label, Verdict
from tcverify.model.transition_system import System
from tcverify.report import terminal
from tcverify.report.result import Finding, Json, Result
from tcverify.report.text import describe_place
from tcverify.runtime.pool import isolated
from tcverify.search.options import RUN_FUEL, Options
from tcverify.systems.moments import Moment, follow
from tcverify.systems.reachability import finding_of, problem_for

_VERDICTS: dict[Label, Verdict] = {
    Ending.REACHED: Verdict.COUNTEREXAMPLE,
    Fault.CRASH: Verdict.COUNTEREXAMPLE,
    Ending.SKIPPED: Verdict.ERROR,
    Ending.UNREADABLE: Verdict.ERROR,
    Ending.OUT_OF_FUEL: Verdict.INCONCLUSIVE,
}
_MOST_EXAMPLES = 60


@dataclass(repr=False, kw_only=True)
class StepsResult(Result):
    moments: list[Moment]
    outcome: Label

    @property
    def extra(self) -> Json:
        return {
            "trace": [moment.given or "" for moment in self.moments[1:]],
            "states": [moment.state for moment in self.moments if moment.state],
            "outcome": self.outcome,
            "message": self.moments[-1].message or None,
        }


class SystemRunner:
    """Each call follows its inputs from the start, in a process of its own."""

    def __init__(self, system: System, name: str, options: Options, as_json: bool) -> None:
        self.system, self.name, self.timeout, self.as_json = system, name, options.timeout, as_json
        self.problem = replace(problem_for(system, options), fuel=options.fuel or max(system.fuel or 0, RUN_FUEL))

    def run(self, text: str) -> int:
        trace = self.problem.inputs.split(text)
        moments = self._follow(trace)
        verdict = self._verdict(moments[-1])
        if self.as_json:
            terminal.say_json(self._result(moments, verdict).to_json())
            return terminal.EXIT_CODES[verdict]
        for moment in moments:
            if moment.given is not None:
                terminal.say(f"> {moment.given}")
            self._show(moment)
        if unused := trace[len(moments) - 1 :]:
            terminal.remark(f"note: the run ended before {unused[0]}; inputs left over: {len(unused)}")
        return terminal.EXIT_CODES[verdict]

    run_all = run

    def converse(self) -> int:
        terminal.enable_editing()
        terminal.say("Type an input. Type ? for the inputs, undo to go back; Ctrl-D leaves.")
        trace: list[str] = []
        self._show(last := self._follow(trace)[-1])
        while last.label not in _VERDICTS and not last.final:
            try:
                text = input("> ").strip()
                if text in ("quit", "exit"):
                    return 0
                if text == "?" or (text == "help" and not self.system.read):
                    terminal.say(self._examples(trace))
                elif text == "undo":
                    del trace[-1:]
                    terminal.say(self._follow(trace)[-1].state)
                elif text:
                    moments = self._follow(trace + self.problem.inputs.split(text))
                    for moment in moments[len(trace) + 1 :] or moments[-1:]:
                        self._show(moment)
                    taken = [
                        each
                        for each in moments
                        if each.label not in (Ending.SKIPPED, Ending.UNREADABLE, Ending.OUT_OF_FUEL)
                    ]
                    trace, last = (
                        [each.given or "" for each in taken[1:]] if taken[1:] else trace,
                        (taken or [last])[-1],
                    )
            except UsageError as error:
                terminal.remark(f"error: {error}")
            except EOFError:
                terminal.say("")
                return 0
            except KeyboardInterrupt:
                terminal.say("")
        return terminal.EXIT_CODES[self._verdict(last)]

    def _follow(self, trace: Sequence[str]) -> list[Moment]:
        try:
            return follow(self.problem, trace, self.timeout)
        except Stopped as error:
            return [Moment(None, Ending.OUT_OF_FUEL, message=f"the run {error}")]

    def _verdict(self, last: Moment) -> Verdict:
        """Reaching a goal is not going wrong."""
        if last.label == Ending.REACHED and self.system.goal:
            return Verdict.NO_COUNTEREXAMPLE
        return _VERDICTS.get(last.label, Verdict.NO_COUNTEREXAMPLE)

    def _show(self, moment: Moment) -> None:
        if self._verdict(moment) in (Verdict.ERROR, Verdict.INCONCLUSIVE):
            terminal.remark(f"error: {moment.message}")
            return
        text = self.system.intro if moment.given is None else moment.narration
        if text or (moment.state and not (self.system.narrate and moment.given)):
            terminal.say(text or moment.state)
        if moment.message:
            terminal.say(f"{'crash' if moment.label == Fault.CRASH else 'end'}: {moment.message}")
        if moment.place:
            terminal.say("at " + describe_place(moment.place).replace("\n", "\n   "))
        if moment.final:
            terminal.say("end: no input is possible")

    def _result(self, moments: list[Moment], verdict: Verdict) -> StepsResult:
        last, trace = moments[-1], [moment.given or "" for moment in moments[1:]]
        reached = Fault.GOAL_REACHED if self.system.goal else Fault.ERROR_REACHED
        outcome = reached if last.label == Ending.REACHED else last.label
        findings: list[Finding] = (
            [finding_of(self.problem, trace, moments)] if verdict == Verdict.COUNTEREXAMPLE else []
        )
        error = last.message if verdict == Verdict.ERROR else None
        return StepsResult("run", self.name, verdict, None, findings, error=error, moments=moments, outcome=outcome)

    def _examples(self, trace: Sequence[str]) -> str:
        def listed() -> list[str]:
            from tcverify.systems.stepper import Stepper

            inputs = self.problem.inputs
            if not self.system.choices:
                return list(map(inputs.text, islice(inputs.trees(), _MOST_EXAMPLES + 1)))
            stepper = Stepper(self.problem)
            *_, visit = stepper.follow(map(stepper.read, trace))
            return list(stepper.trace(stepper.offered(visit)))

        try:
            texts = isolated(listed, self.timeout)
        except Stopped:
            raise UsageError("the inputs could not be listed in time") from None
        more = len(texts) > _MOST_EXAMPLES or self.problem.inputs.sampled or self.problem.inputs.bounded
        return ", ".join([*texts[:_MOST_EXAMPLES], "..."] if more else texts)
