"""Checkers as people write them: their usual bugs, and their bad behaviour."""

import gc
import itertools
import os
import random
import sys
from dataclasses import dataclass
from importlib import import_module

import pytest
from native_support import PATIENCE, job_for
from pitfalls import PITFALLS
from tcverify.languages import arithmetic

from tcverify import IllTyped, Language, Stuck
from tcverify.errors import Nondeterministic
from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import size_of
from tcverify.runtime.pool import isolated
from tcverify.search import inquiry
from tcverify.search.enumerate.sweeping import Enumeration
from tcverify.search.policy import Plan

exhaustive = pytest.mark.parametrize("engine", ["enumerate", "symbolic"])
# The symbolic engine needs too long for System F at this size.
each_pitfall = pytest.mark.parametrize(
    ("name", "engine"),
    [(name, "enumerate") for name in PITFALLS] + [(name, "symbolic") for name in PITFALLS if name != "unshifted"],
)


def search(language, engine, size=2, fuel=64):
    return inquiry.search(job_for(language, size=size, fuel=fuel), Plan(engine, timeout=PATIENCE, repeatable=True))


@each_pitfall
def test_each_bug_is_found_at_its_least_size(name, engine):
    language = import_module(f"pitfalls.{name}").buggy
    witness = search(language, engine, language.size).witnesses[0]
    assert witness.minimal and size_of(witness.tree) == language.size


@each_pitfall
@pytest.mark.slow
def test_each_repair_passes(name, engine):
    language = import_module(f"pitfalls.{name}").language
    answer = search(language, engine, language.size)
    assert answer.complete and answer.covered.admitted and not answer.witnesses


@dataclass
class Leaf:
    flag: bool


@exhaustive
def test_prints_never_reach_our_output(engine, capfd):
    def noisy(program):
        print("checking", program)
        print("warning", file=sys.stderr)

    assert search(Language(Leaf, noisy, noisy), engine).complete
    assert capfd.readouterr() == ("", "")


def test_input_does_not_block_and_raw_writes_vanish(capfd):
    def asking(program):
        os.write(1, b"raw")
        return input("type? ")

    assert search(Language(Leaf, asking, repr), "enumerate").witnesses[0].label == "checker-crash"
    assert capfd.readouterr() == ("", "")


@exhaustive
def test_exit_is_an_exception_like_any_other(engine):
    def leave(program):
        if program.flag:
            sys.exit(1)

    def stay(program):
        return None

    assert search(Language(Leaf, leave, stay), engine).witnesses[0].label == "checker-crash"
    assert search(Language(Leaf, stay, leave), engine).witnesses[0].label == "crash"
    assert not search(Language(Leaf, leave, leave, rejects=SystemExit), engine).witnesses


def spin(program):
    while program.flag:
        pass


def recurse(program):
    return program.flag and recurse(program)


@exhaustive
@pytest.mark.parametrize("endless", [spin, recurse])
def test_endless_code_meets_the_fuel(engine, endless):
    running = search(Language(Leaf, lambda program: None, endless), engine, fuel=8)
    assert running.covered.out_of_fuel and not running.covered.undecided and not running.witnesses
    checking = search(Language(Leaf, endless, lambda program: None), engine, fuel=8)
    assert checking.covered.undecided and not checking.witnesses


@exhaustive
def test_each_run_gets_a_fresh_program(engine):
    def check(program):
        if program.flag is None:
            raise ValueError("seen before")
        program.flag = None

    answer = search(Language(Leaf, check, lambda program: None), engine)
    assert answer.complete and not answer.witnesses


@pytest.mark.parametrize("engine", ["enumerate", "explore"])
def test_a_random_answer_is_reported_as_nondeterministic(engine):
    generator = random.Random(1)

    def evaluate(program):
        if generator.random() < 0.5:
            raise Stuck

    with pytest.raises(Nondeterministic):
        search(Language(arithmetic.Term, repr, evaluate), engine, size=4)


@exhaustive
def test_a_checker_that_remembers_does_not_pass(engine):
    seen = []

    def check(program):
        seen.append(program.flag)
        if len(seen) > 1:
            raise IllTyped("only one program, please")

    with pytest.raises(Nondeterministic, match="state kept between runs"):
        search(Language(Leaf, check, lambda program: None), engine)


def test_memory_stays_flat_when_the_checker_hoards():
    hoard = []
    job = job_for(Language(arithmetic.Term, lambda program: hoard.append([program, repr(program)]), repr))

    def live_objects():
        outcomes = Enumeration(job).outcomes(UNBOUNDED, 12)
        counts = []
        for _ in range(2):
            assert len(list(itertools.islice(outcomes, 2000))) == 2000
            gc.collect()
            counts.append(len(gc.get_objects()))
        return counts

    before, after = isolated(live_objects, PATIENCE)
    assert after < before + 200


@exhaustive
@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement came with Python 3.12")
def test_type_statements_and_generic_functions(engine, tmp_path, monkeypatch):
    (tmp_path / "aliased.py").write_text(
        "from dataclasses import dataclass\n"
        "type Term = Zero | Succ\n"
        "@dataclass\nclass Zero: ...\n"
        "@dataclass\nclass Succ:\n    arg: Term\n"
        "def height[T](term: T) -> int:\n"
        "    return 0 if isinstance(term, Zero) else sum([1 + height(each) for each in [term.arg]])\n"
        "def run(term):\n    assert height(term) != 2\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    aliased = import_module("aliased")
    language = Language(aliased.Term, aliased.height, aliased.run)
    assert size_of(search(language, engine, size=4).witnesses[0].tree) == 3
    assert search(language, engine, size=4, fuel=2).covered.undecided
