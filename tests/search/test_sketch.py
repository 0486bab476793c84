"""`--sketch` narrows the grammar, so that every engine searches just the programs of one form."""

from dataclasses import dataclass, replace

import pytest
from constructs.common import Mixed, Row
from oracle import all_trees, brute_force
from tcverify.languages import arithmetic, stlc

import tcverify
from tcverify import Language, Stuck, UsageError
from tcverify.model.grammar import compile_grammar
from tcverify.model.outcomes import GOES_WRONG
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import parse, read_program
from tcverify.model.sketch import narrow
from tcverify.model.syntax import build, size_of
from tcverify.search.options import Options
from tcverify.soundness.claims import soundness_question


@dataclass(frozen=True)
class Use:
    name: str


@dataclass(frozen=True)
class Bind:
    name: str
    uses: tuple[Use, ...]


def matches(sketch, form):
    if sketch == "?" or isinstance(sketch, str) or isinstance(form, str):
        return sketch in ("?", form)
    return sketch[0] == form[0] and len(sketch[1]) == len(form[1]) and all(map(matches, sketch[1], form[1]))


def programs(syntax, **bounds):
    return sorted(to_sexpr(tree, syntax.start) for tree in all_trees(syntax, **bounds))


@pytest.mark.parametrize(
    ("grammar", "sketch"),
    [
        (stlc.Term, "(app (lam x ? ?) ?)"),
        (stlc.Term, "(lam ? (arrow ? nat) (var ?))"),
        (stlc.Term, "?"),
        (Bind, "(bind x ?)"),
        (Bind, "(bind ? [? (use y)])"),
        (Row, "[1 ?]"),
    ],
)
def test_the_narrowed_grammar_has_exactly_the_programs_that_match(grammar, sketch):
    everything = programs(compile_grammar(grammar), size=6)
    expected = [text for text in everything if matches(parse(sketch), parse(text))]
    assert programs(narrow(compile_grammar(grammar), sketch), size=6) == expected != []


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
@pytest.mark.parametrize(
    "sketch", ["(app (lam x ? ?) ?)", "(succ (app ? true))", "(if ? (app ? ?) zero)", "(lam y ? ?)", "(app ? (var x))"]
)
def test_an_exhaustive_engine_agrees_with_brute_force(engine, sketch):
    language = stlc.unchecked_argument
    question = soundness_question(language, Options(sketch=sketch).syntax(language), 64)
    sizes = [size_of(tree) for tree, label in brute_force(question, size=7).items() if label in GOES_WRONG]
    result = tcverify.check(language, sketch=sketch, size=7, engine=engine, timeout=120)
    assert [(finding.size, finding.minimal) for finding in result.findings] == [
        (size, True) for size in sorted(sizes)[:1]
    ]
    assert all(matches(parse(sketch), parse(finding.program)) for finding in result.findings)


def test_guided_search_keeps_to_the_sketch_and_its_finding_replays(cli):
    sketch = "(if true (app (lam y ? ?) ?) ?)"
    found = cli(f"check stlc:unchecked-argument --sketch '{sketch}' --engine explore --json --no-pdf").json
    assert matches(parse(sketch), parse(program := found["findings"][0]["program"]))
    assert cli(f"run stlc:unchecked-argument '{program}'").code == 1


def test_nothing_is_claimed_outside_the_sketch():
    result = tcverify.check(arithmetic.language, sketch="(succ ?)", depth=3)
    assert (result.verdict, result.any_size) == ("no-counterexample", None)
    with pytest.raises(UsageError, match="cannot keep to a sketch"):
        tcverify.check(arithmetic.language, sketch="(succ ?)", engine="rules")


def test_a_sketch_beyond_the_defaults_lifts_them_but_not_a_given_bound():
    sketch = "(succ (succ (succ (succ (succ (app (lam x (arrow nat (arrow ? ?)) zero) ?))))))"
    language = replace(stlc.language, typecheck=lambda term: None)
    result = tcverify.check(language, sketch=sketch, engine="enumerate")
    assert matches(parse(sketch), parse(result.findings[0].program))
    assert "default bounds" in result.notes[0]
    with pytest.raises(UsageError, match="no program of the sketch fits in depth 5"):
        tcverify.check(language, sketch=sketch, depth=5)


def test_a_hole_may_use_a_name_that_only_the_sketch_has():
    def evaluate(bind):
        if len(bind.uses) == 5 and bind.uses[0].name == bind.name:
            raise Stuck

    result = tcverify.check(Language(Bind, lambda bind: None, evaluate), sketch="(bind r [? ? ? ? (use x)])")
    assert result.findings[0].program.startswith("(bind r [(use r) ")
    assert "r" in result.searched.domains["str"]


@pytest.mark.parametrize("text", ["0", "true", '""', "none"])
def test_a_fixed_literal_prints_as_it_does_in_the_whole_grammar(text):
    whole = compile_grammar(tuple[Mixed, Mixed])
    printed = programs(narrow(compile_grammar(tuple[Mixed, Mixed]), f"[{text} ?]"), size=1)
    assert {repr(build(read_program(each, whole))[0]) for each in printed} == {
        repr(build(read_program(f"[{text} 0]", whole))[0])
    }


def test_diff_keeps_to_the_sketch():
    result = tcverify.diff(arithmetic.unchecked_if, arithmetic.language, sketch="(pred (if ? ? ?))", size=5)
    assert result.findings
    assert all(finding.program.startswith("(pred (if ") for finding in result.findings)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check stlc --sketch '(ap ? ?)'", "cannot read the sketch: expected one of var, lam, app"),
        ("check stlc --sketch '(app ?)'", "cannot read the sketch: app takes 2 arguments"),
        ("check stlc --sketch '(app ? ?'", "cannot read the sketch: a ( is never closed"),
        ("check stlc --sketch ''", "sketch must be an s-expression"),
        ("prove arithmetic --sketch '?'", "--sketch"),
    ],
)
def test_a_bad_sketch_gets_one_message(cli, line, message):
    ran = cli(line)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
