"""Look for a counterexample in a language file with Hypothesis or CrossHair, and print the outcome as JSON.

Both draw from the language's own grammar, within its own depth, size and limits, and test the property that
`tcverify check` tests. The time ends at the first counterexample, before any shrinking, and leaves out start-up.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import signal
import time
from collections.abc import Callable
from functools import cache
from typing import NoReturn

from tcverify.model.grammar import compile_grammar
from tcverify.model.hints import Discarded
from tcverify.model.outcomes import GOES_WRONG, Ending
from tcverify.model.printing import to_sexpr
from tcverify.model.space import UNBOUNDED, Space, depth_below
from tcverify.model.syntax import Rule, Sort, Tree, build, size_of
from tcverify.runtime.loading import load_language
from tcverify.search.question import DEFAULT_FUEL
from tcverify.soundness.claims import soundness_question

#: For a language that sets no depth. Every bug of the suites has a witness this shallow.
DEPTH = 6


class Trial:
    """One language's programs and property, and the clock. The first counterexample or the cap ends the process."""

    def __init__(self, reference: str, cap: float) -> None:
        language = load_language(reference)
        self.syntax = compile_grammar(language.grammar, language.width, language.limits, language.domains)
        self.depth, self.size = language.depth or DEPTH, language.size or UNBOUNDED
        self._question = soundness_question(language, self.syntax, language.fuel or DEFAULT_FUEL)
        self._space = Space(self.syntax)
        self._cap, self._tries, self._started = cap, 0, 0.0

    def start(self) -> None:
        self._started = time.perf_counter()
        signal.signal(signal.SIGALRM, lambda *_: self.finish("inconclusive"))
        signal.setitimer(signal.ITIMER_REAL, self._cap)

    def finish(self, verdict: str, **details: object) -> NoReturn:
        print(json.dumps({"verdict": verdict, "tries": self._tries, "cap": self._cap, **details}), flush=True)
        os._exit(0)

    def rules(self, sort: Sort, depth: int) -> list[Rule]:
        """The alternatives that fit, smallest first, as Hypothesis asks."""
        fitting = [rule for rule in sort.rules if self._space.rule_size(rule, depth) < UNBOUNDED]
        return sorted(fitting, key=lambda rule: self._space.rule_size(rule, depth))

    def test(self, tree: Tree) -> bool:
        """Run one program, and say whether it was well typed and within the bounds."""
        self._tries += 1
        label = self._label(tree) if size_of(tree) <= self.size else Ending.SKIPPED
        if label in GOES_WRONG:
            first, program = time.perf_counter() - self._started, to_sexpr(tree, self.syntax.start)
            self.finish("counterexample", first=first, kind=label, size=size_of(tree), program=program)
        return label != Ending.SKIPPED

    def _label(self, tree: Tree) -> str:
        try:
            program = build(tree)
            label, type_ = self._question.premise(program)
            return self._question.conclusion(program, type_) if label == Ending.ADMITTED else label
        except Discarded:
            return Ending.SKIPPED
        except RecursionError:
            return Ending.OUT_OF_FUEL


def with_hypothesis(trial: Trial, seed: int) -> None:
    """A strategy for each nonterminal and depth, with `assume` for the premise."""
    import hypothesis
    from hypothesis import strategies

    @cache
    def trees(sort: Sort, depth: int) -> strategies.SearchStrategy[Tree]:
        return strategies.one_of([rooted_at(rule, depth_below(rule, depth)) for rule in trial.rules(sort, depth)])

    def rooted_at(rule: Rule, below: int) -> strategies.SearchStrategy[Tree]:
        children = strategies.tuples(*(trees(field, below) for field in rule.fields))
        return children.map(lambda drawn: Tree(rule, tuple(drawn)))

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=10**9, deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(trees(trial.syntax.start, trial.depth))
    def well_typed_programs_do_not_go_wrong(tree: Tree) -> None:
        hypothesis.assume(trial.test(tree))

    trial.start()
    # Hypothesis gives up once nearly all examples fail the assumption. It then gets the rest of its time afresh.
    while True:
        with contextlib.suppress(hypothesis.errors.Unsatisfiable):
            well_typed_programs_do_not_go_wrong()
        seed += 1
        hypothesis.seed(seed)(well_typed_programs_do_not_go_wrong)


class Program:
    """The type that CrossHair is taught to make."""

    def __init__(self, tree: Tree, test: Callable[[Tree], bool]) -> None:
        self.tree, self.test = tree, test

    def __deepcopy__(self, memo: object) -> Program:
        """CrossHair copies each argument, which here would drag the whole grammar along."""
        return self


def does_not_go_wrong(program: Program) -> None:
    """
    post: True
    """
    from crosshair import IgnoreAttempt, NoTracing

    with NoTracing():
        if not program.test(program.tree):
            raise IgnoreAttempt("ill typed")


def with_crosshair(trial: Trial, seed: int) -> None:
    """A registered type whose constructors are symbolic choices. CrossHair takes no seed.

    CrossHair forks on each choice, so a program is concrete by the time it is checked, and can be run untraced.
    """
    from crosshair import NoTracing, ResumedTracing, SymbolicFactory, register_type
    from crosshair.core_and_libs import analyze_function, run_checkables
    from crosshair.options import AnalysisOptionSet

    def choose(factory: SymbolicFactory, sort: Sort, depth: int) -> Tree:
        rules = trial.rules(sort, depth)
        while len(rules) > 1:
            half = len(rules) // 2
            with ResumedTracing():
                later = True if factory(bool) else False  # noqa: SIM210 (bool() would stay symbolic)
            rules = rules[half:] if later else rules[:half]
        return (rules[0], *[choose(factory, field, depth_below(rules[0], depth)) for field in rules[0].fields])

    def make(factory: SymbolicFactory) -> Program:
        with NoTracing():
            return Program(choose(factory, trial.syntax.start, trial.depth), trial.test)

    register_type(Program, make)
    checkables = analyze_function(does_not_go_wrong, AnalysisOptionSet(max_uninteresting_iterations=10**9))
    trial.start()
    messages = run_checkables(checkables)
    trial.finish("error", error=f"CrossHair stopped early: {'; '.join(each.message for each in messages)}")


PEERS = {"hypothesis": with_hypothesis, "crosshair": with_crosshair}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("language", metavar="LANG")
    parser.add_argument("--cap", type=float, default=30, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    PEERS[options.peer](Trial(options.language, options.cap), options.seed)
