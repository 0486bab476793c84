"""Checking on CPython, in a fresh process, that a witness is real and that the user's code is deterministic."""

from __future__ import annotations

import time

from tcverify.errors import Nondeterministic, Stopped
from tcverify.model.consulting import Conversation
from tcverify.model.outcomes import Ending, Label
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Tree
from tcverify.runtime.pool import isolated
from tcverify.search.question import Job, Question
from tcverify.search.runner import Run, Runner

#: How much more fuel a run gets before it is believed not to end.
MORE_FUEL = 32
_REPEATS = 8
#: If the engine saw another label, a rare random answer is a likelier cause than a fault of ours.
_REPEATS_IN_DOUBT = 5_000
_REPEAT_SECONDS = 0.5
_PROBES = 100
_PROBE_SECONDS = 0.25

_CHANCE = (
    "randomness, the clock, the order of a set of objects, or state inside a library's object, such as a ContextVar"
)
_MEMORY = "state kept between runs, such as a global, a class attribute or a mutable default argument"
_WORDS: dict[Label, str] = {Ending.SKIPPED: "rejected", Ending.FINE: "accepted"}


def replay(job: Job, tree: Tree, label: Label, timeout: float | None) -> Label | None:
    """None if the run of `tree` ends with `label`, or else the label that it does end with.

    Raises `Nondeterministic` if runs disagree with each other, and `Stopped` if none ends.
    """
    endless = label in (job.question.overflow, Ending.OUT_OF_FUEL, Ending.UNDECIDED)

    def runs() -> Label:
        runner = Runner(job.question, job.bounds.fuel * MORE_FUEL if endless else None)
        first = runner.run(tree).label
        for restore, cause in ((True, _CHANCE), (False, _MEMORY)):
            deadline = _clock(job) + _REPEAT_SECONDS
            for _ in range(_REPEATS if first == label or endless else _REPEATS_IN_DOUBT):
                _require_same(job, tree, first, runner.run(tree, restore).label, cause)
                if endless or _clock(job) > deadline:
                    break
        return first

    found = isolated(runs, timeout)
    return None if found == label else found


def probe(job: Job, runner: Runner, labels: dict[Tree, Label]) -> None:
    """Raise `Nondeterministic` if some program's label changes when it is run again after others.

    A search starts every run from the same state, so its pass says nothing of a checker that remembers.
    """
    deadline = _clock(job) + _PROBE_SECONDS
    runner.restore()
    for tree, label in [*labels.items()][:: len(labels) // _PROBES + 1]:
        for _ in range(2):  # so that each follows itself, as well as the others
            again = runner.run(tree, restore=False).label
            if again != label:
                steady = all(runner.run(tree).label == label for _ in range(2 * _REPEATS))
                _require_same(job, tree, label, again, _MEMORY if steady else _CHANCE)
        if _clock(job) > deadline:
            break


def _clock(job: Job) -> float:
    """CPU time, so that a busy machine repeats as many runs as an idle one. A command spends it elsewhere."""
    return time.monotonic() if job.question.commands else time.process_time()


def _require_same(job: Job, tree: Tree, first: Label, second: Label, cause: str) -> None:
    if first != second:
        program = to_sexpr(tree, job.question.syntax.start)
        raise Nondeterministic(
            f"the checker or evaluator is nondeterministic: one run of {program} ended as "
            f'"{_WORDS.get(first, first)}" and another as "{_WORDS.get(second, second)}". The likely cause is {cause}'
        )


def run_together(question: Question, trees: list[Tree], fuel: int, timeout: float | None) -> list[Run]:
    """How each ends, in one fresh process. Raises `Stopped` if they do not."""
    return isolated(lambda: list(map(Runner(question, fuel).run, trees)), timeout)


def failure_of_a_command(question: Question, tree: Tree, fuel: int, timeout: float | None) -> str | None:
    """How a command fails in the run of this program, if one does."""

    def run() -> str | None:
        Runner(question, fuel).run(tree)
        return Conversation.current().failure

    try:
        return isolated(run, timeout)
    except Stopped:
        return None


def run_alone(question: Question, tree: Tree, fuel: int, timeout: float | None) -> Label:
    return run_together(question, [tree], fuel, timeout)[0].label
