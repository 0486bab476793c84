"""`verify FILE:FUNCTION`."""

from __future__ import annotations

import functools
from typing import Literal

import pytest
from tcverify.languages import arithmetic
from tcverify.languages.arithmetic import Succ, Term, Zero

import tcverify
from tcverify import Grammar, IllTyped, UsageError, assume

pytestmark = pytest.mark.usefixtures("unhurried")

SUBTYPING = '''
from dataclasses import dataclass
from tcverify import assume

@dataclass(frozen=True)
class Base:
    name: "Literal['Int', 'Bool', 'Dyn']"
    def __str__(self): return self.name

@dataclass(frozen=True)
class Box:
    content: "Type"

Type = Base | Box

def fits(s, t):
    if Base("Dyn") in (s, t):
        return True
    return fits(s.content, t.content) if isinstance(s, Box) and isinstance(t, Box) else s == t

def transitive(s: Type, t: Type, u: Type):
    """Consistency is transitive."""
    assume(fits(s, t) and fits(t, u))
    return fits(s, u)

def symmetric(s: Type, t: Type):
    assert fits(s, t) == fits(t, s)
'''
Nested = Literal["leaf"] | tuple["Nested", "Nested"]
NUMERALS = Grammar("n", n=[(Zero,), (Succ, "n")])


def test_a_refutation_names_each_argument_and_shows_the_calls(cli, tmp_path):
    ran = cli("verify sub.py:transitive --jobs 1 --export svg --export tex", sub=SUBTYPING)
    assert ran.code == 1
    for part in ("transitive does not hold", "Consistency is transitive.", "t = Dyn", ", Dyn) → True", "3 nodes"):
        assert part in ran.out
    assert "well-typed" not in ran.out
    assert [len(list(tmp_path.glob(f"counterexamples/*.{suffix}"))) for suffix in ("svg", "tex")] == [3, 1]
    assert next((tmp_path / "counterexamples").glob("sub-transitive*.pdf")).read_bytes().startswith(b"%PDF")


def test_json_has_the_arguments_and_a_call_that_fails(cli):
    document = cli("verify sub.py:transitive --json --no-pdf --jobs 1", sub=SUBTYPING).json
    (finding,) = document["findings"]
    assert (document["command"], document["lemma"], finding["kind"]) == ("verify", "transitive", "guarantee-fails")
    assert finding["arguments"]["t"] == {"program": "(base Dyn)", "python": "Base('Dyn')", "shown": "Dyn"}
    assert SUBTYPING.split("\n")[finding["line"] - 1].strip() == "return fits(s, u)"
    exec(SUBTYPING, scope := {"__name__": __name__})
    assert eval(finding["call"], scope) is False


def test_a_lemma_that_holds_passes_with_the_options_of_a_search(cli):
    ran = cli("verify sub.py:symmetric --depth 3 --engine enumerate --strict", sub=SUBTYPING)
    assert (ran.code, "among arguments up to depth 3: symmetric holds" in ran.out) == (0, True)
    assert cli("verify sub.py:transitive --depth 2 --sketch '[(base Int) ? ?]' --no-pdf").code == 1
    assert cli("verify sub.py:transitive --depth 2 --sketch '[(base Int) (base Int) ?]'").code == 0


@pytest.mark.slow
def test_all_tells_two_failures_apart_and_known_passes_over_them(cli, tmp_path):
    source = "def f(a: bool, b: bool):\n    assert a or b\n    return not (a and b)\n"
    ran = cli("verify two.py:f --all --json --no-pdf", two=source)
    assert sorted(each["line"] for each in ran.json["findings"]) == [2, 3]
    (tmp_path / "known.json").write_text(ran.out, encoding="utf-8")
    assert cli("verify two.py:f --known known.json --json").json["verdict"] == "only-known"


def not_one_and_two(a: Term, b: Term):
    return (a, b) != (Succ(Zero()), Succ(Succ(Zero())))


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_size_is_of_all_the_arguments_and_depth_is_of_each(engine):
    def verdict(**bounds):
        return tcverify.verify(not_one_and_two, engine=engine, **bounds).verdict

    assert [verdict(size=4), verdict(depth=2)] == ["no-counterexample"] * 2
    assert [verdict(size=5), verdict(depth=3, size=6)] == ["counterexample"] * 2


def test_two_runs_are_compared_and_terms_are_in_the_languages_syntax():
    def checkers_agree(term: Term):
        def type_of(checker):
            try:
                return checker.type_of(term)
            except IllTyped:
                return None

        sound, lax = type_of(arithmetic.Checker()), type_of(arithmetic.UncheckedIf())
        assert sound == lax

    result = tcverify.verify(checkers_agree, size=4)
    assert isinstance(result.counterexample, arithmetic.If)
    assert result.arguments == {"term": result.counterexample}
    for part in ("term = if ", "sound = None", "raises AssertionError"):
        assert part in repr(result)


def test_a_vacuous_pass_is_no_pass():
    def never(a: Term, b: bool):
        assume(a != a)

    def lazy(a: Term):
        return (False for _ in range(2))

    assert "gets past assume() in never" in tcverify.verify(never, depth=2).reason
    assert "never runs" in tcverify.verify(lazy, depth=2).reason


def test_a_false_value_that_is_not_false_holds_with_a_warning():
    def is_zero(term):
        if term == Zero():
            return True

    def all_are_zero(term: Term):
        return is_zero(term)

    def asserts(term: Term):
        assert term == term

    result = tcverify.verify(all_are_zero, depth=1)
    assert (result.verdict, "returns None. Only False" in result.warnings[0]) == ("no-counterexample", True)
    assert tcverify.verify(asserts, depth=1).warnings == []


def test_parameters_of_every_kind():
    @functools.cache
    def lemma(a: int, unvaried=3, b: bool = False, *, c: Literal["p", "q"], fixed: int):
        return (a, unvaried, b, c, fixed) != (1, 3, True, "q", 7)

    assert tcverify.verify(functools.partial(lemma, fixed=7)).arguments == {"a": 1, "b": True, "c": "q"}


def test_grammars_and_recursive_aliases_are_annotations():
    def lemma(a: NUMERALS, b: Nested):
        return a == Zero() or b == "leaf"

    assert tcverify.verify(lemma, depth=2).arguments == {"a": Succ(Zero()), "b": ("leaf", "leaf")}


def test_lists_of_literals_come_out_short():
    def commutes(xs: list[int], ys: list[int]):
        return xs + ys == ys + xs

    assert sorted(tcverify.verify(commutes).counterexample) == [[0], [1]]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def f(a): pass", "the parameter a of f has no annotation"),
        ("def f(): pass", "f has no annotated parameter"),
        ("def f(*a: int): pass", "f takes *a"),
        ("def f(a: bool, b: object): pass", "the parameter b of f: "),
        ("def f(a: 'Missing'): pass", "the annotation of a in f: 'Missing' raises NameError"),
        ("class f: pass", "f is a class"),
        ("f = 3", "not a function"),
        ("def g(a: bool): pass", "has no function called f. It has: g"),
    ],
)
def test_what_is_no_lemma_is_refused(cli, source, cause):
    ran = cli("verify bad.py:f", bad=source)
    assert (ran.code, cause in ran.err) == (2, True)


def test_a_grammar_still_needs_a_guarantee():
    for grammar in (Term, Zero, list[Zero], NUMERALS):
        with pytest.raises(UsageError, match="needs a guarantee"):
            tcverify.verify(grammar)
