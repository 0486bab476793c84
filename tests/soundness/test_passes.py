"""A pass that tested nothing is not a pass, and one that left something out says so."""

import abc
import enum
import functools
import json
import math
import operator
import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass, make_dataclass, replace
from pathlib import Path

import pytest
from tcverify.languages import arithmetic

import tcverify
from tcverify import Grammar, IllTyped, Language, Stuck, UsageError, assume
from tcverify.errors import Stopped
from tcverify.runtime import host
from tcverify.runtime.pool import isolated

pytestmark = pytest.mark.usefixtures("unhurried")

CASES = Path(__file__).parents[1] / "cases/verdicts"
ENGINES = "auto", "enumerate"


def case(name, command=tcverify.check, **options):
    return command(f"{CASES}/{name}", size=4, **options)


def command_line(*words, **how):
    ran = subprocess.run([sys.executable, "-m", "tcverify", *words, "--json"], capture_output=True, text=True, **how)
    assert "Traceback" not in ran.stderr
    return ran.returncode, json.loads(ran.stdout)


@dataclass(frozen=True)
class Lit:
    value: int | bool


@dataclass(frozen=True)
class Neg:
    arg: "Term"


Term = Lit | Neg


def stuck(program):
    raise Stuck


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ("generator", "returns a generator"),
        ("coroutine", "returns a coroutine"),
        ("all_out_of_fuel", "as (lit 0) does"),
    ],
)
def test_no_run_that_reaches_a_value_is_inconclusive(variant, cause, engine):
    result = case(f"vacuous.py:{variant}", engine=engine)
    assert (result.verdict, cause in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize("command", [tcverify.check, tcverify.prove])
def test_runs_that_all_end_in_an_allowed_error_test_nothing(command):
    def divide(term):
        return 1 // 0

    result = command(Language(Term, lambda term: "int", divide, allowed=ZeroDivisionError), size=3)
    assert result.verdict == "inconclusive"
    assert "ZeroDivisionError" in result.reason


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_allowed_hides_stuck_only_by_naming_it(engine):
    def run(term):
        return term.value if isinstance(term, Lit) else stuck(term)

    assert case("vacuous.py:allowed_swallows_stuck", engine=engine).findings[0].kind == "stuck"
    named = Language(Term, lambda term: "int", run, allowed=(Exception, Stuck))
    assert tcverify.check(named, size=3, engine=engine).verdict == "no-counterexample"


def test_a_lazy_map_is_no_value():
    result = tcverify.check(Language(Term, type, lambda term: map(stuck, [term])), size=3)
    assert (result.verdict, "returns a map" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize(("allowed", "warns"), [(Exception, True), (ZeroDivisionError, False)])
def test_allowed_warns_of_a_slip_that_it_does_not_name(allowed, warns):
    def run(term):
        return term.value if isinstance(term, Lit) else 1 // 0

    result = tcverify.check(Language(Term, type, run, allowed=allowed), size=3)
    assert result.verdict == "no-counterexample"
    assert any("ZeroDivisionError" in each and "test_passes.py:" in each for each in result.warnings) == warns


Access = enum.Flag("Access", "READ WRITE")


def test_flags_are_never_combined_and_a_pass_says_so():
    Open = make_dataclass("Open", [("access", Access)])
    assert "always one flag" in tcverify.check(Language(Open, type, type), size=2).warnings[0]


@pytest.mark.parametrize("variant", ["none_checker", "false_checker"])
def test_a_checker_that_rejects_by_returning_gets_a_hint(variant):
    assert "rejects by returning" in case(f"vacuous.py:{variant}").warnings[0]


@pytest.mark.parametrize("command", [tcverify.check, tcverify.prove])
def test_classes_from_one_factory_are_all_searched(command):
    assert case("factory_classes.py", command).findings[0].program == "(div (lit 0) (lit 0))"


@pytest.mark.parametrize("command", [tcverify.check, tcverify.prove])
@pytest.mark.parametrize(
    ("name", "warning"), [("default_argument.py", "Neg.checked is never varied"), ("listed_base.py", "a plain Num")]
)
def test_what_the_grammar_leaves_out_is_a_warning_and_strict_minds(name, warning, command):
    assert warning in case(name, command).warnings[0]
    strict = case(name, command, strict=True)
    assert (strict.verdict, warning in strict.reason) == ("inconclusive", True)


def test_a_base_class_and_slots_draw_no_warning():
    class Base:
        pass

    class Kind(abc.ABC):  # noqa: B024
        pass

    class Small(Kind):
        pass

    @dataclass(slots=True)
    class Leaf(Base):
        kind: Kind | Lit

    result = tcverify.check(Language(Base, repr, repr), strict=True, size=2)
    assert (result.verdict, result.warnings) == ("no-counterexample", [])


def test_a_table_says_what_it_leaves_out():
    class Loop:
        def __init__(self, body, unrolled=False):
            self.body = body

    grammar = Grammar("term", term=[(Lit, "n"), (Loop, "term")], n=[0], forgotten=[(Neg, "term")])
    warnings = tcverify.check(Language(grammar, type, type), size=2).warnings
    assert ["Loop.unrolled is never varied" in warnings[0], "holds a neg" in warnings[1]] == [True, True]


@pytest.mark.parametrize(
    ("name", "count", "example"),
    [
        ("broken_builder.py", 5, "(not (lit 0)): NameError"),
        ("three_names.py", 10, "(fun [x x]): ValueError: duplicate"),
    ],
)
def test_programs_whose_constructor_raises_are_counted(name, count, example):
    [warning] = case(name).warnings
    assert (warning.startswith(f"{count} programs"), example in warning) == (True, True)


def test_a_constructor_that_calls_assume_draws_no_warning():
    def positive(n):
        assume(n > 0)
        return n

    language = Language(Grammar("t", t=[(positive, "n")], n=[0, 1]), type, type)
    assert tcverify.check(language, size=1, strict=True).verdict == "no-counterexample"


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_a_swallowed_slip_is_reported_with_its_line(engine):
    [warning] = case("swallowed_typo.py", engine=engine).warnings
    assert ("NameError" in warning, "swallowed_typo.py:25" in warning) == (True, True)


def by_lookup(term):
    return {0: "int"}[term.value] if isinstance(term, Lit) else by_lookup(term.arg)


def by_raising(term):
    if term == Lit(1):
        raise AttributeError("meant")


def by_slipping(term):
    return "int" + 1 if term == Neg(Lit(1)) else "int"


@pytest.mark.parametrize(
    ("checker", "rejects", "warned"),
    [(by_lookup, KeyError, False), (by_raising, Exception, False), (by_slipping, TypeError, True)],
)
def test_only_an_exception_that_was_not_meant_is_a_slip(checker, rejects, warned):
    language = Language(Term, checker, repr, rejects=rejects, size=3)
    assert bool(tcverify.check(language).warnings) == bool(tcverify.diff(language, language).warnings) == warned


@pytest.mark.parametrize("seed", ["1", "3"])
def test_a_result_that_depends_on_the_hash_seed_is_no_pass(seed):
    environment = {**os.environ, "PYTHONHASHSEED": seed}
    assert command_line("check", f"{CASES}/hash_seed.py", "--size", "4", "--no-pdf", env=environment)[0] in (1, 3)


def in_exec(term):
    exec("while True: pass" if term == Neg(Lit(1)) else "")


def in_c(term):
    return term == Neg(Lit(1)) and any(iter(int, 1))


@pytest.mark.parametrize("size", [None, 3])
@pytest.mark.parametrize("evaluate", [in_exec, in_c])
def test_a_hang_names_its_program(evaluate, size):
    result = tcverify.check(Language(Term, type, evaluate), timeout=1, size=size, engine="enumerate")
    assert (result.verdict, "(neg (lit 1)) hangs" in result.reason) == ("inconclusive", True)


def test_a_plain_class_is_renamed_alike_in_every_engine():
    path = f"{CASES}/plain_class_renaming.py"
    assert tcverify.diff(path, path, engine="enumerate").verdict == "no-counterexample"


def test_threads_that_load_languages_leave_the_streams_as_they_were():
    ran = subprocess.run([sys.executable, CASES / "threads_stdout.py"], capture_output=True, text=True)
    assert ran.stdout.count("\n") == 2


def test_a_literal_is_read_among_many():
    assert command_line("run", f"{CASES}/many_literals.py", "(n 5000)")[1]["value"] == "5000"


def chain(length):
    cls = Lit
    for number in range(length):
        cls = make_dataclass(f"Link{number}", [("below", cls | None)])
    return Language(cls, type, type)


@pytest.mark.slow
def test_a_long_chain_of_nonterminals_is_searched_and_a_longer_one_refused():
    assert tcverify.check(chain(200), size=3).verdict == "no-counterexample"
    with pytest.raises(UsageError, match="chain of over 300 nonterminals"):
        tcverify.check(chain(400), size=3)


@pytest.mark.parametrize("files", [6, 8])
def test_too_few_descriptors_are_not_our_fault(files):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))

    code, document = command_line("check", "arithmetic", "--depth", "3", preexec_fn=limit)
    assert code == 0 or (code, "ulimit -n" in document["error"]) == (2, True)


def test_an_abort_is_not_called_lack_of_memory():
    result = tcverify.check(Language(Term, type, lambda term: os.abort()), size=1, engine="enumerate")
    assert ("aborted" in result.reason, "memory" in result.reason) == (True, False)


def test_memory_is_limited_where_there_is_no_proc(monkeypatch):
    def hoard():
        held = b"x" * (300 << 20)
        time.sleep(60)
        return len(held)

    monkeypatch.setattr(host, "limit_address_space", lambda *_: False)
    with pytest.raises(Stopped, match="ran out of memory"):
        isolated(hoard, 120, 64 << 20)


def tagged(tag):
    return lambda value: (tag, value)


@pytest.mark.parametrize(
    "grammar",
    [
        Grammar("t", t=[(lambda value: ("lit", value), "v")], v=[0]),
        Grammar("t", t=[(tagged("lit"), "v")], v=[-math.inf]),
        Grammar("t", t=[(functools.partial(operator.add, 1), "v")], v=[2]),
        Grammar("t", t=[(Lit, "v")], v=[operator.add]),
        Grammar("t", t=[(Lit, "v")], v=[[Lit(math.inf), (1,)]]),
        Grammar("t", t=[(Lit, "v")], v=[math.inf]),
    ],
)
def test_the_python_form_evaluates(grammar):
    result = tcverify.check(Language(grammar, type, stuck), engine="enumerate")
    assert eval(result.findings[0].python) == result.counterexample


@pytest.mark.parametrize("flags", [Access(0), Access.READ, Access.READ | Access.WRITE])
def test_the_python_form_of_flags_evaluates(flags):
    result = tcverify.check(Language(Grammar("term", term=[(Lit, "flags")], flags=[flags]), type, stuck))
    assert eval(result.findings[0].python) == Lit(flags)


def test_a_float_field_is_searched():
    number = make_dataclass("Number", [("value", float)])
    assert tcverify.check(Language(number, type, stuck)).findings[0].program == "(number 0.0)"


def test_a_pass_without_warnings_survives_strict():
    assert command_line("check", "arithmetic", "--depth", "4", "--strict")[0] == 0
    rejecting = replace(arithmetic.language, typecheck=lambda term: None if term == arithmetic.Zero() else reject())
    assert tcverify.check(rejecting, depth=2, strict=True).verdict == "inconclusive"


def reject():
    raise IllTyped
