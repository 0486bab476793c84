"""The reference's answers to some programs, as the cases of a suite."""

from __future__ import annotations

from collections.abc import Sequence

from tcverify.conformance.cases import Case
from tcverify.conformance.type_forms import Speller, Spelling, scheme_for
from tcverify.conformance.watching import question_for
from tcverify.equivalence.disagreement import kind_of
from tcverify.errors import Nondeterministic, UsageError
from tcverify.model.definition import Language
from tcverify.model.outcomes import Ending
from tcverify.model.printing import as_source, to_sexpr
from tcverify.model.source import blame
from tcverify.model.syntax import Syntax, Tree, build
from tcverify.model.type_texts import TypeText
from tcverify.search.runner import Runner


class Answerer:
    """Only for a worker, as it makes a `Runner`."""

    def __init__(self, reference: Language, syntax: Syntax, fuel: int) -> None:
        self._reference, self._syntax, self._outcome = reference, syntax, list[object]([None])
        self.runner = Runner(question_for(reference, syntax, self._outcome), fuel)
        self.scheme = scheme_for(reference.same_type)
        self._speller = Speller(self.scheme, syntax.whole or syntax)
        #: Of the last case: what the reference returned or raised; and the spelling of its type, if it gave one.
        self.answer: object = None
        self.spelling: Spelling | None = None

    def case(self, tree: Tree, rule: str = "", uses: Sequence[str] = ()) -> Case | None:
        """None if the reference crashes, does not finish, or discards the program."""
        reference, runner, program = self._reference, self.runner, to_sexpr(tree, self._syntax.start)
        self._outcome[0] = self.spelling = kind = None
        run = runner.run(tree)
        self.answer = answer = self._outcome[0]
        is_rejected = run.label is Ending.SKIPPED and isinstance(answer, reference.rejects)
        if runner.meter.discarded or not (run.admitted or is_rejected):
            return None
        runner.meter.start()
        if isinstance(answer, BaseException) and is_rejected:
            try:
                kind = kind_of(answer, reference.error_kind)
            except Exception as error:
                raise UsageError("error_kind raises {} ({}) on {}".format(*blame(error), program)) from None
        elif not (isinstance(answer, TypeText) and not answer):
            self.spelling = self._speller.spell(answer)
        type_ = self.spelling.text if self.spelling and answer is not None else None
        return Case(program, self._text(tree, program), run.admitted, type_, kind, rule, tuple(uses))

    def steady_case(self, tree: Tree, rule: str, uses: Sequence[str]) -> Case | None:
        """The same, after asking twice."""
        first, spelling = self.case(tree, rule, uses), self.spelling
        second = self.case(tree, rule, uses)
        if first != second or spelling != self.spelling:
            said = [case.verdict if case else "gives no answer" for case in (first, second)]
            problem = f"the reference {said[0]} and then {said[1]}" if said[0] != said[1] else "two runs differ"
            program = to_sexpr(tree, self._syntax.start)
            raise Nondeterministic(f"a suite must be the same on every run, but for {program}, {problem}")
        return second

    def _text(self, tree: Tree, program: str) -> str:
        show = self._reference.show
        self.runner.restore()
        try:
            text = show(build(tree)) if show else as_source(build(tree)) or program
        except Exception as error:
            raise UsageError("show raises {} ({}) on {}".format(*blame(error), program)) from None
        if not isinstance(text, str):
            raise UsageError(f"show must return a string, but returns {type(text).__name__} for {program}")
        return text
