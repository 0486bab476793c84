"""Languages whose verdict hangs on a corner of Python. The symbolic engine must get it right, or refuse."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
from constructs.common import Term
from constructs.probing import Prober

import tcverify

CASES = Path(__file__).parents[1] / "cases/interpreter"


def check(name):
    return tcverify.check(str(CASES / f"{name}.py"), size=4, engine="symbolic")


@pytest.mark.parametrize(
    ("name", "program", "error"),
    [
        ("let_update", "(let [[", "KeyError"),
        ("inner_annotation", "(twice (lit ", "NameError"),
        ("unset_field_repr", "(neg (lit ", "AttributeError"),
        ("stale_message", "(lit true)", "AttributeError"),
    ],
)
def test_a_crash_that_a_shortcut_would_hide_is_found(name, program, error):
    result = check(name)
    if name == "inner_annotation" and sys.version_info >= (3, 14):  # which puts off evaluating annotations
        assert result.verdict == "no-counterexample"
    else:
        assert result.findings[0].program.startswith(program)
        assert error in result.findings[0].message


def test_a_key_that_is_changed_is_refused_at_the_line_that_looks_for_it():
    result = check("mutated_key")
    assert result.verdict == "error"
    assert "mutated_key.py:35" in repr(result)
    assert "hash depends on something that changes" in repr(result)


@pytest.mark.parametrize(("variant", "sizes"), [("language", []), ("one_operand", [3])])
def test_a_language_of_generators_and_context_managers_has_the_verdict_that_cpython_gives(variant, sizes):
    for engine in ("symbolic", "enumerate"):
        result = tcverify.check(f"{CASES}/lazy_constraints.py:{variant}", size=5, engine=engine)
        assert result.verdict == ("counterexample" if sizes else "no-counterexample")
        assert [finding.size for finding in result.findings] == sizes


def idle(program):
    yield program


@pytest.mark.parametrize("role", ["typecheck", "evaluate"])
@pytest.mark.parametrize("function", [idle, lambda program: idle(program)], ids=["itself", "wrapped"])
def test_a_function_that_only_returns_a_generator_does_not_pass(role, function):
    language = replace(tcverify.Language(Term, lambda program: 0, lambda program: 0), **{role: function})
    result = tcverify.check(language, size=3, engine="symbolic")
    assert result.verdict == "error"
    assert f"{Path(__file__).name}:{idle.__code__.co_firstlineno}" in repr(result)


def test_keys_whose_hashes_differ_are_not_compared():
    assert check("eq_on_keys").verdict == "no-counterexample"


@pytest.mark.parametrize("name", ["let_update", "unset_field_repr", "mutated_key", "stale_message", "int_to_str"])
def test_an_unsound_language_is_not_proved(name):
    result = tcverify.prove(str(CASES / f"{name}.py"), size=4, engine="enumerate")
    assert result.verdict in ("counterexample", "inconclusive")


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="annotations are not evaluated")
def test_a_proof_evaluates_the_annotations_of_an_inner_function():
    assert tcverify.prove(str(CASES / "inner_annotation.py"), size=4, engine="enumerate").verdict == "counterexample"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_an_annotation_that_only_a_type_checker_can_resolve_is_left_alone():
    text = (
        "@dataclass\n"
        "class Node:\n"
        "    hint: Unknown\n"
        "    rest: Unknown = field(default_factory=list)\n"
        "    type: Unknown = field(init=False)\n"
        "    count: ClassVar[int] = 0\n"
        "def case(i, flag):\n"
        "    return replace(Node(0), hint=i).hint\n"
    )
    assert Prober().compare(text) == ({}, {})
