"""`Language(error_kind=...)`, with students in Python."""

from dataclasses import replace
from pathlib import Path

import pytest

import tcverify
from tcverify import IllTyped, UsageError
from tcverify.runtime.loading import load_module

FILE = Path(__file__).parent.parent / "external" / "tiny_reference.py"


@pytest.fixture
def reference():
    return load_module(str(FILE))


def copy_of_the_reference(folder):
    (folder / "student.py").write_text(FILE.read_text())
    return f"{folder / 'student.py'}:typecheck"


@pytest.mark.parametrize("engine", ["enumerate", "symbolic"])
def test_the_wrong_kind_is_a_finding_only_if_the_reference_has_kinds(reference, engine):
    def student(program):
        try:
            return reference.typecheck(program)
        except IllTyped:
            raise reference.Unbound("no") from None

    (finding,) = tcverify.diff(student, reference.with_kinds, size=3, engine=engine).findings
    assert (finding.kind, finding.size, finding.minimal) == ("different-error", 3, True)
    assert finding.student_verdict == "rejects it as unbound: no"
    assert finding.reference_verdict == "rejects it as mismatch: add needs numbers"
    assert not tcverify.diff(student, reference.language, size=3, engine=engine).findings


def test_a_students_own_copies_of_the_exceptions_are_known_by_name(reference, tmp_path):
    result = tcverify.diff(copy_of_the_reference(tmp_path), reference.with_kinds, size=3)
    assert (result.verdict, result.any_size) == ("no-counterexample", None)


def test_an_error_that_has_no_kind_differs(reference):
    def student(program):
        try:
            return reference.typecheck(program)
        except IllTyped:
            raise IllTyped from None

    strict = replace(reference.language, error_kind=lambda error: error.args[0].split()[-1])
    (finding,) = tcverify.diff(student, strict, size=1).findings
    assert (finding.kind, finding.student_verdict) == ("different-error", "rejects it with no kind of error")


def test_an_error_kind_that_raises_is_the_references_fault(reference):
    with pytest.raises(UsageError, match=r"on \(var x\): error_kind raises AttributeError"):
        tcverify.diff(reference.typecheck, replace(reference.language, error_kind=lambda error: error.kind), size=1)
