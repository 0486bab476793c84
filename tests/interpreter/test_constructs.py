"""Each construct that the symbolic engine accepts means what it means on CPython. The rest is refused."""

import linecache
import random
import sys

import pytest
from constructs import (
    classes,
    containers,
    control,
    folds,
    fuel,
    probes,
    refused,
    state,
    suspending,
    suspension_probes,
    values,
)
from constructs.common import Row, Term
from constructs.comparing import Comparison, cases_in
from constructs.generating import EffectWriter, Writer, defined
from constructs.probing import Prober
from constructs.styles import STYLES
from constructs.suspension_writer import SuspensionWriter
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from symbolic_support import by_folding

import tcverify
from tcverify.logic.solvers import SOLVERS
from tcverify.model.outcomes import Ending
from tcverify.model.source import register_source


def each_case(*modules):
    cases = [case for module in modules for case in cases_in(module)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.__name__)


def assert_agreement(comparison):
    assert len(comparison.labels) > 1, "the case does not depend on the program"
    for solver in SOLVERS:
        assert not comparison.differences(solver)


@each_case(classes, containers, control, state, suspending, values)
@pytest.mark.slow
def test_a_supported_construct_agrees_with_cpython(case):
    assert_agreement(Comparison.of_case(case))


@each_case(fuel)
def test_fuel_runs_out_just_where_it_does_natively(case):
    comparison = Comparison.of_case(case, fuel=fuel.FUEL)
    assert Ending.UNDECIDED in comparison.labels
    assert_agreement(comparison)


@pytest.mark.parametrize("style", STYLES)
def test_a_style_of_syntax_agrees_with_cpython(style):
    assert_agreement(Comparison(*STYLES[style]))


@pytest.mark.parametrize("case", folds.FOLDED + folds.NOT_FOLDED, ids=lambda case: case.__name__)
def test_folding_finds_just_the_labels_that_some_program_has_or_declines(case):
    comparison = Comparison(case, Term, fuel=3)
    assert by_folding(comparison.job) == (comparison.labels if case in folds.FOLDED else None)
    assert not comparison.differences()


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the type statement")
def test_type_aliases_and_type_parameters_agree_with_cpython():
    text = (
        "from constructs.common import Leaf, Pair, Var\n"
        "type Tree = Leaf | Var | Pair\n"
        "def first[T](a: T, b: T) -> T:\n"
        "    return a\n"
        "def case(tree: Tree, alias: bool):\n"
        "    return first(tree, 0), [f'{each!r}' for each in 'a'], isinstance(tree, Tree if alias else Pair)\n"
    )
    register_source("<aliases>", text)
    names = {}
    exec(compile(text, "<aliases>", "exec"), names)
    assert_agreement(Comparison.of_case(names["case"]))


@each_case(refused)
def test_an_unsupported_construct_is_refused_at_its_line_for_just_the_programs_that_reach_it(case):
    ((program, ((file, line, construct), _)),) = Comparison.of_case(case, metered=False).differences().items()
    assert program.lower() == "(arguments true)"
    assert file == refused.__file__
    _, marker, words = linecache.getline(file, line).strip().partition(f"# {case.__name__}: ")
    assert marker
    assert words in construct


def test_a_search_is_not_refused_for_code_that_no_program_reaches():
    def guarantee(row):
        return refused.with_statement(sum(row) > 6) is None

    assert tcverify.verify(Row, guarantee=guarantee, engine="symbolic").verdict == "no-counterexample"


def test_a_result_that_holds_in_every_order_of_a_set_passes():
    def guarantee(row):
        return sum(list(set(row))) <= sum(row)

    assert tcverify.verify(Row, guarantee=guarantee, engine="symbolic").verdict == "no-counterexample"


def test_a_finding_that_needs_an_order_that_cpython_does_not_use_is_refused():
    def guarantee(row):
        return list(set(row)) == sorted(set(row))

    result = tcverify.verify(Row, guarantee=guarantee, engine="symbolic")
    assert result.verdict == "error"
    assert "order of a set" in repr(result)


def generated(write):
    """Runs a test on the texts that a method of `Writer` writes, each simulated or given to a solver."""
    texts = st.composite(lambda draw: write(Writer(lambda options: draw(st.sampled_from(options)))))
    quick = settings(max_examples=12, derandomize=True, database=None, deadline=None)
    quick = settings(quick, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    return lambda test: quick(given(texts(), st.sampled_from([None, *SOLVERS]))(test))


def assert_agreement_within_limits(comparison, solver):
    """A random function may build more values than the engine will list. Nothing else may be refused."""
    differing = comparison.differences(solver)
    assert not {program: labels for program, labels in differing.items() if "more than" not in labels[0][-1]}


@generated(Writer.statements)
@pytest.mark.slow
def test_generated_statements_agree_with_cpython(text, solver):
    assert_agreement_within_limits(Comparison.of_case(defined(text), fuel=4), solver)


@generated(Writer.recursion)
@pytest.mark.slow
def test_generated_recursion_agrees_with_cpython(text, solver):
    assert_agreement_within_limits(Comparison(defined(text), Term, fuel=4), solver)


@pytest.fixture(scope="module")
def prober():
    return Prober()


@pytest.mark.parametrize("probe", probes.EXACT + suspension_probes.EXACT)
def test_a_probe_does_just_what_it_does_on_cpython(prober, probe):
    for text in probes.functions(probe):
        assert prober.compare(text) == ({}, {})


@pytest.mark.parametrize("probe", probes.GUARDED + suspension_probes.GUARDED)
def test_a_probe_is_refused_wherever_it_would_differ_from_cpython(prober, probe):
    for text in probes.functions(probe):
        assert not prober.compare(text).differences


def test_the_prober_notices_a_list_that_is_extended_too_late(prober, monkeypatch):
    monkeypatch.setattr("tcverify.interpreter.semantics.lists.is_private", lambda *arguments: True)
    assert prober.compare(probes.functions("xs.extend(risky(n) for n in (0, i))")[1]).differences


@pytest.mark.parametrize(("writer", "count"), [(EffectWriter, 120), (SuspensionWriter, 30)])
def test_generated_effects_agree_with_cpython_and_are_seldom_refused(prober, writer, count):
    texts = [writer(random.Random(seed).choice).effects() for seed in range(count)]
    reports = {text: prober.compare(text) for text in texts}
    assert not {text: report.differences for text, report in reports.items() if report.differences}
    assert sum(1 for report in reports.values() if report.refusals) < 10
