"""The symbolic engine gives every program of every bundled language the label that CPython gives it."""

from dataclasses import replace

import pytest
from catalogue import all_cases
from oracle import brute_force
from symbolic_support import disagreements
from test_holes import WITNESSES as HOLES

from tcverify import Language, check
from tcverify.logic.solvers import SOLVERS, Cadical
from tcverify.model.grammar import compile_grammar
from tcverify.model.outcomes import GOES_WRONG, Ending
from tcverify.model.reading import read_program
from tcverify.model.space import Space, fits
from tcverify.model.syntax import Tree, depth_of, size_of
from tcverify.runtime.loading import bundled_names, load_module, members_of
from tcverify.search.audit import Auditor
from tcverify.search.events import Brief
from tcverify.search.question import DEFAULT_FUEL, Bounds, Job
from tcverify.search.variation.sites import replaced
from tcverify.soundness.claims import soundness_question

LANGUAGES = {
    f"{name}:{variant}": language
    for name in bundled_names()
    for variant, language in members_of(load_module(name), Language).items()
}
WITNESSES = {
    **{name.replace("-", "_"): program for name, (program, *_) in HOLES.items()},
    "arithmetic:unchecked_if": "(pred (if true false zero))",
    "stlc:unchecked_argument": "(app (lam x nat (succ (var x))) true)",
    "stlc:dynamic_scope": "(app (app (lam x nat (lam y nat (var x))) zero) zero)",
}
CASES = {case.name: case for case in all_cases()}


def question_of(language):
    syntax = compile_grammar(language.grammar, language.width, language.limits, language.domains)
    return soundness_question(language, syntax, language.fuel or DEFAULT_FUEL)


def largest(bound, question, programs):
    """The largest depth or size with at most this many programs, or else the least with any."""
    space = Space(question.syntax)
    best = None
    for n in range(1, 20):
        count = space.count(n, None) if bound == "depth" else space.count(None, n)
        if best and count > programs:
            break
        best = n if count else None
    return {bound: best}


def assert_agreement(language, bound, programs, solver=None):
    question = question_of(language)
    bounds, fuel = largest(bound, question, programs), language.fuel or DEFAULT_FUEL
    differing, labels = disagreements(question, **bounds, fuel=fuel, solver=solver, metered=bool(language.fuel))
    assert not differing
    return labels


@pytest.mark.parametrize("bound", ["depth", "size"])
@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.slow
def test_the_circuit_labels_each_program_as_cpython_does(name, bound):
    assert Ending.FINE in assert_agreement(LANGUAGES[name], bound, 500)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("bound", ["depth", "size"])
@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.slow
def test_the_solver_finds_exactly_the_programs_of_each_label(name, bound, solver):
    assert_agreement(LANGUAGES[name], bound, 60, solver)


def places(tree, sort, path=()):
    yield path, sort, tree
    for index, (child, field) in enumerate(tree.fields()):
        yield from places(child, field, (*path, index))


def assert_agreement_around(language, text):
    """Counterexamples are too large to enumerate up to, so try a known one and the programs one edit away."""
    question = question_of(language)
    space, witness = Space(question.syntax), read_program(text, question.syntax)
    spots, kin = list(places(witness, question.syntax.start)), [witness]
    for path, sort, _ in spots:
        scions = [subtree for _, other, subtree in spots if other is sort]
        scions += [Tree(rule, tuple(map(space.least_tree, rule.fields))) for rule in sort.rules]
        kin += [replaced(witness, path, scion) for scion in scions]
    depth, size = depth_of(witness), size_of(witness)
    kin = [tree for tree in dict.fromkeys(kin) if fits(tree, depth, size)]
    differing, labels = disagreements(question, depth, size, language.fuel or DEFAULT_FUEL, only=kin)
    assert not differing
    return labels


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] if "typescript" in name else []) for name in WITNESSES]
)
def test_the_circuit_agrees_with_cpython_around_a_counterexample(name):
    assert assert_agreement_around(LANGUAGES[name], WITNESSES[name]) & GOES_WRONG


@pytest.mark.parametrize("name", [name for name in LANGUAGES if name.endswith(":language")])
@pytest.mark.slow
def test_the_circuit_agrees_with_cpython_on_larger_well_typed_programs(name):
    """Brute force gets no further than a model's smallest programs, so these are grown from a seed."""
    language = LANGUAGES[name]
    question, fuel = question_of(language), language.fuel or DEFAULT_FUEL
    space = Space(question.syntax)
    # The circuit for tapl's joins outgrows the memory at depth 4.
    deeper, larger = (2, 5) if name == "tapl:language" else (3, 9)
    depth, size = space.least_depth() + deeper, space.least_size(question.syntax.start) + larger
    with Auditor(Job(question, Bounds(depth, size, fuel), seed=1), Brief(seconds=240, patience=1500)) as auditor:
        labels = list(auditor.finish(Brief(seconds=0)))[-1].labels
    largest_first = sorted(labels, key=size_of, reverse=True)
    chosen = [tree for tree in largest_first if labels[tree] == Ending.FINE][:40]
    assert size_of(chosen[0]) >= size - 2
    chosen += [tree for tree in largest_first if labels[tree] != Ending.FINE][:20]
    assert not disagreements(question, depth, size, fuel, only=chosen)[0]


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.bug])
def test_the_suite_models_agree_with_cpython(name):
    assert Ending.FINE in assert_agreement(CASES[name].load()[0], "size", 300)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.bug and case.listed_size() <= 4])
def test_the_circuit_agrees_with_cpython_around_a_suites_small_witness(name):
    assert assert_agreement_around(CASES[name].load()[0], min(CASES[name].witnesses, key=len)) & GOES_WRONG


@pytest.mark.parametrize("depth", [None, 4])
def test_hasty_queries_that_give_up_hide_no_counterexample(depth, monkeypatch):
    solve = Cadical.solve
    monkeypatch.setattr(Cadical, "solve", lambda self, given, budget: None if budget else solve(self, given, None))
    language = replace(LANGUAGES["stlc:unchecked_argument"], depth=depth)
    question = question_of(language)
    wrong = [tree for tree, label in brute_force(question, size=6).items() if label in GOES_WRONG]
    [finding] = check(language, engine="symbolic").findings
    assert (finding.size, finding.minimal) == (min(map(size_of, wrong)), True)
