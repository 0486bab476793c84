"""`Language(elaborate=...)`: what runs is the elaborated term, in every command."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pytest

import tcverify
from tcverify import IllTyped, Language, Stuck, UsageError


@dataclass(frozen=True)
class Lit:
    value: int | bool


@dataclass(frozen=True)
class Inc:
    arg: Term


Term = Lit | Inc


@dataclass(frozen=True)
class ToInt:
    """Only in the core language."""

    arg: object


def infer(term):
    """`inc` takes a boolean too, and the core term says so."""
    if isinstance(term, Lit):
        return term, "bool" if isinstance(term.value, bool) else "int"
    core, type_ = infer(term.arg)
    return Inc(ToInt(core) if type_ == "bool" else core), "int"


def strict(term):
    if isinstance(term, Lit):
        return "bool" if isinstance(term.value, bool) else "int"
    if strict(term.arg) != "int":
        raise IllTyped("inc of a boolean")
    return "int"


def evaluate(core):
    if isinstance(core, Lit):
        return core.value
    value = evaluate(core.arg)
    if isinstance(core, ToInt):
        return 1 if value else 0
    if isinstance(value, bool):
        raise Stuck("inc of a boolean")
    return value + 1


def step(core):
    return Lit(evaluate(core)) if isinstance(core.arg, Lit) else type(core)(step(core.arg))


def is_value(core):
    return isinstance(core, Lit)


COERCING = Language(Term, infer, evaluate, elaborate=lambda program, checked: checked[0], depth=3)
STEPPING = replace(COERCING, evaluate=None, step=step, is_value=is_value)
#: Its programs are safe as they stand, and only elaboration breaks them.
BROKEN = Language(Term, strict, evaluate, elaborate=lambda program, type_: Inc(program), depth=3)


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_engines_run_the_elaborated_term(engine):
    assert tcverify.check(COERCING, engine=engine).verdict == "no-counterexample"
    assert tcverify.check(STEPPING, engine=engine).verdict == "no-counterexample"
    assert tcverify.check(replace(COERCING, elaborate=None), engine=engine).verdict == "counterexample"
    assert tcverify.check(BROKEN, engine=engine).counterexample in (Lit(False), Lit(True))


def test_nothing_is_claimed_for_any_size_from_the_unelaborated_program():
    result = tcverify.check(BROKEN, engine="rules")
    assert (result.verdict, result.any_size) == ("inconclusive", None)
    assert tcverify.prove(BROKEN).verdict == "counterexample"


def test_preservation_is_checked_when_elaboration_stays_in_the_language():
    language = Language(Term, strict, step=lambda core: Lit(True), is_value=is_value, elaborate=lambda term, _: term)
    assert tcverify.check(language, depth=2).findings[0].kind == "not-preserved"


def test_a_crash_in_elaboration_is_a_finding():
    (finding,) = tcverify.check(replace(BROKEN, elaborate=lambda program, type_: {}[type_])).findings
    assert (finding.kind, "KeyError" in finding.message) == ("crash", True)


def test_a_lazy_result_is_noticed_behind_elaboration():
    lazy = replace(BROKEN, elaborate=lambda program, type_: [program], evaluate=lambda cores: map(evaluate, cores))
    assert "whose code never runs" in tcverify.check(lazy).reason


def test_a_rejected_program_is_never_run():
    with pytest.raises(UsageError, match="completeness cannot be checked"):
        tcverify.check(BROKEN, completeness=True)
    result = tcverify.run(BROKEN, Inc(Lit(True)), unchecked=True)
    assert (result.outcome, "cannot be run" in result.warnings[0]) == ("ill-typed", True)
    findings = tcverify.diff(lambda term: infer(term)[1], BROKEN).findings
    assert [(each.kind, each.goes_wrong) for each in findings] == [("accepts-too-much", None)]


def test_run_and_cover_follow_elaboration():
    assert tcverify.run(COERCING, Inc(Lit(True))).value == "2"
    assert tcverify.cover(COERCING).to_json()["unreached"] == []


@pytest.mark.slow
def test_mutants_are_judged_by_the_elaborated_term():
    wrapped = replace(BROKEN, elaborate=lambda program, type_: [program], evaluate=lambda cores: evaluate(cores[0]))
    kinds = {mutant.get("kind") for mutant in tcverify.mutate(wrapped, jobs=1).extra["mutants"]}
    assert ("stuck" in kinds, "crash" in kinds) == (True, False)
