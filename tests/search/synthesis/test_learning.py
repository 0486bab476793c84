"""Typing rules that are learnt from runs, and the programs that guided search makes of them."""

from dataclasses import replace
from pathlib import Path

import pytest
from native_support import PATIENCE, events_of, job_for, labels_of
from tcverify.languages import fj, guards, imp, minijava, ml, stlc, tapl, typescript

from tcverify.model.outcomes import GOES_WRONG
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.syntax import size_of
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search.events import Found, Progress, Remark
from tcverify.search.explore import exploration
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.synthesiser import Uninhabited
from tcverify.search.synthesis.type_terms import Meta, match, substitute
from tcverify.search.variation.sites import conforms

ROOT = Path(__file__).parents[3]


def after_learning(language, runs, look):
    """What `look` says of a search that has made so many runs. It is given the search and each program run."""

    def work():
        search, programs = exploration._Exploration(job_for(language, any_width=True)), []
        run = search._bench.run_anyway
        search._bench.run_anyway = lambda tree, patiently=False: programs.append(tree) or run(tree, patiently)
        while search._bench.runs < runs:
            search._take_a_turn()
        return look(search, programs)

    return isolated(work, PATIENCE)


def spelled(term, metas):
    if type(term) is Meta:
        return "αβγδ"[metas.setdefault(term, len(metas))]
    if type(term) is tuple:
        return f"{term[0].__name__}({', '.join(spelled(part, metas) for part in term[1:])})"
    return "_" if term is None else str(term)


def rules_of(search, _):
    found = set()
    for schema in search._learner.table.schemas:
        *slots, result = [spelled(part, metas) for metas in [{}] for part in schema.types[1:]]
        found.add(f"{schema.form.rule.name} {' '.join(slots)} : {result}")
    return found


def test_a_metavariable_stands_for_one_type_throughout():
    arrow = (list, Meta(0), Meta(0))
    assert match(arrow, (list, "nat", "nat"), bindings := {}) and bindings == {Meta(0): "nat"}
    assert not match(arrow, (list, "nat", "bool"), {})
    assert substitute(arrow, {}, lambda _: "bool") == (list, "bool", "bool")


def test_the_textbook_rules_are_learnt_with_their_binders_and_coercions():
    subref = load_language(str(ROOT / "benchmarks" / "deep" / "subref.py"), None)
    rules = after_learning(subref, 3_000, rules_of)
    plain = "app Arrow(α, β) α : β", "lam _ α β : Arrow(α, β)", "let _ α β : β", "deref TRef(α) : α"
    assert rules >= {*plain, "app Arrow(Top(), α) β : α"}


def test_most_generated_terms_are_well_typed():
    def accepted(search, _):
        generator, bench, outcomes = search._learner.generator, search._bench, []
        for _ in range(200):
            generator.draw(None)
            try:
                term = generator.term(search._question.syntax.start, generator.composed_type(2), (), 6)
            except Uninhabited:
                continue
            outcomes.append(bench.run(term).admitted)
        return outcomes

    outcomes = after_learning(replace(stlc.language, limits={}), 1_500, accepted)
    assert len(outcomes) > 150 and sum(outcomes) > 0.85 * len(outcomes)


@pytest.mark.parametrize("module", [fj, guards, imp, minijava, ml, tapl, typescript], ids=lambda each: each.__name__)
def test_every_program_that_is_made_up_is_in_the_grammar(module):
    def strays(search, programs):
        return [repr(tree) for tree in programs if not conforms(tree, search._question.syntax.start)][:1]

    assert after_learning(replace(module.language, limits={}), 1_500, strays) == []


@pytest.mark.parametrize(
    ("bug", "most"),
    [
        ("tests/cases/deep/affine.py:pair_or", 15),
        ("benchmarks/deep/subref.py:join_dom", 13),
        ("tests/cases/deep/affine.py:only_boxes", 24),
        ("tests/cases/deep/wasm.py:loop_label", 6),
        ("tests/cases/deep/bundled_blind.py:bivariant", 18),
        ("benchmarks/deep/subref.py:covariant_ref", 18),
        ("benchmarks/deep/effects.py:covariant_parameter", 22),
    ],
)
@pytest.mark.slow
def test_a_deep_bug_is_found_and_shrunk_with_no_bound(bug, most):
    job = job_for(load_language(str(ROOT / bug), None), any_width=True, seed=2)
    events = events_of(exploration, job, lambda event: isinstance(event, Progress) and event.counters["runs"] > 150_000)
    assert not any(isinstance(event, Remark) for event in events)
    witness = [event.tree for event in events if isinstance(event, Found)][-1]
    assert size_of(witness) <= most
    assert labels_of(job, to_sexpr(witness, job.question.syntax.start))[0] in GOES_WRONG


def test_a_binder_is_shrunk_together_with_its_uses():
    shadow = load_language(str(ROOT / "tests/cases/deep/affine.py:shadow"), None)
    job = job_for(shadow)
    start = "(let x (pair new unit) (split x y (var x) (pair (let x (free (var x)) (pair unit new)) (free (var x)))))"
    events = events_of(exploration, replace(job, starts=(read_program(start, job.question.syntax),)))
    assert size_of([event.tree for event in events if isinstance(event, Found)][-1]) == 9


def test_a_failure_of_learning_is_named_and_the_search_goes_on(monkeypatch):
    monkeypatch.setattr(Learner, "read", lambda *_: 1 / 0)
    events = events_of(exploration, job_for(stlc.unchecked_argument))
    [remark] = [event.text for event in events if isinstance(event, Remark)]
    assert "ZeroDivisionError" in remark and any(isinstance(event, Found) for event in events)
