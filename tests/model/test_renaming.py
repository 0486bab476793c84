"""`up_to_renaming`, on its own and inside the engines."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest
from tcverify.languages import ml

import tcverify
from tcverify import Language, UsageError, up_to_renaming


@dataclass(frozen=True)
class TVar:
    name: str


class Fun(NamedTuple):
    param: object
    result: object


@dataclass(frozen=True)
class Forall:
    names: tuple
    body: object


class Cell:
    def __init__(self, instance=None):
        self.instance = instance


class Operator:
    def __init__(self, name, *types):
        self.name, self.types = name, list(types)


A, B, C = map(TVar, "abc")


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        (Fun(A, B), Fun(B, C), True),
        (Fun(A, B), Fun(A, A), False),
        (Fun(A, "int"), Fun(A, "bool"), False),
        (Fun(A, A), Fun("int", "int"), False),
        ({"f": A, "g": B}, {"g": A, "f": B}, True),
        (Fun(Forall(("a",), A), Forall(("a",), A)), Fun(Forall(("a",), A), Forall(("b",), B)), True),
        (Forall(("a",), Fun(A, B)), Forall(("b",), Fun(A, B)), False),
        (Forall((A,), Forall((A,), A)), Forall((A,), Forall((B,), A)), False),
        (Fun(A, B), None, False),
    ],
)
def test_named_variables_correspond_one_to_one(left, right, same):
    same_type = up_to_renaming(TVar, binders={Forall: "names"})
    assert (same_type(left, right), same_type(right, left)) == (same, same)


def test_unification_variables_are_followed_and_told_apart_by_identity():
    same_type, a, b = up_to_renaming(Cell), Cell(), Cell()
    assert same_type(Operator("->", a, Cell(a)), Operator("->", b, b))
    assert same_type(Cell(Operator("int")), Operator("int"))
    assert not same_type(Operator("->", a, b), Operator("->", b, b))


def test_a_predicate_picks_variables_out_of_strings():
    same_type = up_to_renaming(lambda t: isinstance(t, str) and t.startswith("'"))
    assert same_type(("->", "'a", "int"), ("->", "'b", "int"))
    assert not same_type(("->", "'a", "int"), ("->", "'a", "'b"))


def test_bad_arguments_are_named():
    with pytest.raises(UsageError, match="class of variables"):
        up_to_renaming("TVar")
    with pytest.raises(UsageError, match="binders"):
        up_to_renaming(TVar, binders={Forall: "name"})


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_it_runs_inside_an_engine(engine):
    def checker(first, second):
        return lambda term: Fun(first, second) if isinstance(term, ml.Fun) else Fun(first, first)

    reference = Language(ml.Term, checker(A, B), same_type=up_to_renaming(TVar), size=2)
    assert tcverify.diff(checker(C, A), reference, engine=engine).verdict == "no-counterexample"
    assert [finding.size for finding in tcverify.diff(checker(C, C), reference, engine=engine).findings] == [2]


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
@pytest.mark.slow
def test_a_copy_of_an_inferring_checker_agrees(engine, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    copy = tmp_path / f"inferring_{engine}.py"
    copy.write_text(Path(ml.__file__).read_text(encoding="utf-8"), encoding="utf-8")
    assert tcverify.diff(copy, "ml", size=3, engine=engine).verdict == "no-counterexample"
