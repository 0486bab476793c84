"""The parts of guided search that go by the checker's own types and states, with no learnt rules."""

from pathlib import Path
from random import Random

import pytest
from native_support import PATIENCE, job_for
from tcverify.languages import stlc

from tcverify.model.outcomes import GOES_WRONG
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import Space
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search.explore import exploration
from tcverify.search.inhabitation.dataflow import FlowReader
from tcverify.search.inhabitation.states import StateReader
from tcverify.search.synthesis.roles import Roles
from tcverify.search.variation.edits import Editor
from tcverify.search.variation.material import Material
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.narrowing import Narrower
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.sites import Parent, conforms
from tcverify.search.variation.workbench import Bench

ROOT = Path(__file__).parents[3]
FOLDERS = ROOT / "benchmarks" / "deep", ROOT / "tests" / "cases" / "natural"


def job_of(name):
    [folder] = [each for each in FOLDERS if (each / name.partition(":")[0]).exists()]
    return job_for(load_language(str(folder / name), None), any_width=True)


def goes_wrong(job, text, warm_up, attempt, times):
    """Whether an attempt on a harmless program leads to one that is not, after a short search."""

    def work():
        search = exploration._Exploration(job)
        bench, program = search._bench, read_program(text, job.question.syntax)
        while bench.runs < warm_up:
            search._take_a_turn()
        bench.take_hits()
        assert bench.run(program).label not in GOES_WRONG
        for _ in range(times):
            attempt(search._inhabiter, bench, program)
            if any(outcome.label in GOES_WRONG for _, outcome in bench.take_hits()):
                return True
        return False

    return isolated(work, PATIENCE)


def test_a_term_is_taken_apart_through_instantiations_and_calls():
    def take_apart(inhabiter, bench, program):
        inhabiter._prober.take_apart(program, inhabiter._prober.type_of(program, bench.run(program)))

    captures = "(tlam b (tapp (tlam a (lam x (tvar a) (tlam b (var x)))) (tvar b)))"
    assert goes_wrong(job_of("system_f.py:capture"), captures, 3_000, take_apart, 300)


def test_a_variable_is_used_inside_its_scope():
    clash = "(fold (cons (num 0) nil) nil a a nil)"
    assert goes_wrong(job_of("folds.py:swapped_binders"), clash, 3_000, lambda i, _, p: i._prober.probe(p), 60)


def test_statements_are_scattered_through_a_program():
    borrow = "(program [(let a box) (let b (borrow a)) (assign b (borrow b))])"
    assert goes_wrong(job_of("borrows.py:lost_reborrow"), borrow, 2_000, lambda i, _, p: i.padder.pad(p), 60)


def test_narrowing_makes_processes_that_follow_a_protocol():
    job = job_of("channels.py")
    syntax = job.question.syntax

    def made():
        bench, space, random = Bench(job, narrows=True), Space(syntax), Random(0)
        narrower = Narrower(bench, space, Material(space, bench.list_rule, random), random)
        programs = [program for _ in range(400) for program in narrower.fresh()]
        programs += [new for old in programs[:50] for new in narrower.neighbours(Parent(old, syntax.start))]
        assert all(conforms(each, syntax.start) and bench.run(each).admitted for each in programs)
        return [to_sexpr(each, syntax.start) for each in programs]

    programs = isolated(made, PATIENCE)
    assert any("(send" in each and "(receive" in each for each in programs)
    assert any("(select" in each and "(offer" in each for each in programs)


def test_a_search_with_bounds_does_not_narrow():
    assert not isolated(lambda: Bench(job_for(stlc.language, depth=4), narrows=True).can_narrow, PATIENCE)


def test_states_are_told_apart_but_for_their_names():
    job = job_of("borrows.py")
    syntax = job.question.syntax

    def states(*bodies):
        bench = Bench(job)
        reader, found = StateReader(bench, Roles(syntax, Shapes(())), Naming(syntax)), []
        for body in bodies:
            assert bench.run(read_program(f"(program [{body}])", syntax)).admitted
            found.append(reader.read())
        return found

    bodies = "(let a box)", "(let c box)", "(let a box) (scope [])", "(let a box) (let b (borrow a))"
    plain, renamed, idle, borrowed = isolated(lambda: states(*bodies), PATIENCE)
    assert plain == renamed == idle
    assert not borrowed <= plain


@pytest.mark.parametrize(
    ("idle", "busy"),
    [
        ("(fun x unit skip)", "(fun x unit (var x))"),
        ("(let x skip (get (get (var x))))", "(let x (get skip) (get (var x)))"),
    ],
)
def test_idle_parts_add_to_the_cost_of_a_term(idle, busy):
    syntax = job_of("regions.py").question.syntax
    flows = FlowReader(Naming(syntax))
    assert flows.read(read_program(idle, syntax)).cost > flows.read(read_program(busy, syntax)).cost


def test_a_binder_is_inlined():
    syntax = job_of("regions.py").question.syntax
    program = Parent(read_program("(call (fun x unit (new r (var x))) (get skip))", syntax), syntax.start)
    inlined = [to_sexpr(each, syntax.start) for each in FlowReader(Naming(syntax)).inlinings(program)]
    assert "(new r (get skip))" in inlined


def test_an_edit_can_move_code_out_of_a_scope():
    syntax, random = job_of("regions.py").question.syntax, Random(0)
    parent = Parent(read_program("(letregion r (get (new r skip)))", syntax), syntax.start)
    editor = Editor(Material(Space(syntax), lambda *_: None, random), random)
    edits = [editor.edit(parent, parent.open).program for _ in range(500)]
    assert "(get (letregion r (new r skip)))" in {to_sexpr(each, syntax.start) for each in edits if each}
