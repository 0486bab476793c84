import pytest
from native_support import events_of, job_for, labels_of
from tcverify.languages import ml

from tcverify.model.outcomes import Ending
from tcverify.model.reading import read_program
from tcverify.model.syntax import build, size_of
from tcverify.search.enumerate import sweeping as exhaustive
from tcverify.search.events import Found
from tcverify.search.explore import exploration as explore

IDENTITY = "(fun x (var x))"
POLYMORPHIC_CELL = f"(let y (ref {IDENTITY}) (seq (assign (var y) succ) (app (deref (var y)) unit)))"
ESCAPING_VARIABLE = "(app (fun x (let y (var x) (deref (var y)))) unit)"


def program(text):
    return build(read_program(text, job_for(ml.language).question.syntax))


@pytest.mark.parametrize(
    ("text", "type_"),
    [
        ("(fun x (fun y (app (var x) (var y))))", "(('a -> 'b) -> ('a -> 'b))"),
        (f"(let y {IDENTITY} (app (app (var y) (var y)) zero))", "nat"),
        ("(fun x (assign (var x) succ))", "((nat -> nat) ref -> unit)"),
    ],
)
def test_principal_types(text, type_):
    assert str(ml.language.typecheck(program(text))) == type_


def test_a_cell_is_shared_by_its_aliases():
    text = "(let x (ref zero) (let y (var x) (seq (assign (var y) (app succ zero)) (deref (var x)))))"
    assert ml.run(program(text)) == 1


def test_programs_are_shown_as_ml():
    assert ml.show(program(POLYMORPHIC_CELL)) == "let y = ref (fun x -> x) in y := succ; !y ()"


@pytest.mark.parametrize(
    ("language", "labels"),
    [
        (ml.language, [Ending.SKIPPED, Ending.SKIPPED, Ending.SKIPPED, Ending.FINE]),
        (ml.no_value_restriction, ["stuck", Ending.SKIPPED, Ending.SKIPPED, Ending.FINE]),
        (ml.generalises_too_much, [Ending.SKIPPED, "stuck", Ending.SKIPPED, Ending.FINE]),
    ],
)
def test_each_variant_has_just_its_own_hole(language, labels):
    programs = POLYMORPHIC_CELL, ESCAPING_VARIABLE, "(fun x (app (var x) (var x)))", IDENTITY
    assert labels_of(job_for(language), *programs) == labels


def test_the_sound_rules_pass():
    events = events_of(exhaustive, job_for(ml.language, size=5))
    assert not any(isinstance(event, Found) for event in events)
    assert events[-2].size == 5 and events[-2].admitted and not events[-2].missing


@pytest.mark.parametrize(("language", "size"), [(ml.generalises_too_much, 7), (ml.no_value_restriction, 12)])
def test_guided_search_finds_and_shrinks_each_bug(language, size):
    found = [event for event in events_of(explore, job_for(language)) if isinstance(event, Found)]
    assert found[-1].label == "stuck" and size_of(found[-1].tree) <= size
