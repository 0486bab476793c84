"""Where a value, a term or a cause could be taken for another."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

import tcverify

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial"
ADAPTER = """
import evaluator, syntax, typechecker
from tcverify import Language

language = Language(
    grammar=syntax.Expr,
    typecheck=lambda program: typechecker.type_of(program, {}),
    evaluate=lambda program: evaluator.evaluate(program, {}),
    has_type=lambda value, type_: type(value).__name__ == type_,
    rejects=(typechecker.FormulaTypeError,),
)
"""


@dataclass
class Text:
    words: str


@dataclass
class Record:
    fields: "dict[str, Record | Text]"


def negate(term):
    return ["negate", term]


GRAMMAR = tcverify.Grammar("term", term=[1, "text", (negate, "term")])


@pytest.mark.parametrize(
    ("program", "case", "story"),
    [
        ("(let x (const 0) (let x (const x) (name x)))", "Let", "`(const x)` has type str;"),
        ("(if (const false) (const 0) (length (name x)))", "If", "leaves `(length (name x))` unchecked;"),
    ],
    ids=["a variable that holds its own name", "the part that was skipped"],
)
def test_the_story_names_the_term_at_fault(cli, tmp_path, program, case, story):
    shutil.copytree(TUTORIAL, tmp_path, dirs_exist_ok=True)
    ran = cli(f"run formulas.py '{program}' --explain", formulas=ADAPTER)
    assert f"type_of, case {case} (typechecker.py" in next(line for line in ran.out.split("\n") if "suspect" in line)
    assert story in ran.out


def test_a_core_of_tagged_tuples_is_not_taken_for_state():
    def infer(term):
        if isinstance(term, list):
            core, type_ = infer(term[1])
            return ("neg", core), type_
        return ("lit", term), "int"

    language = tcverify.Language(GRAMMAR, infer, lambda core: 0, elaborate=lambda program, checked: checked[0])
    text = tcverify.run(language, "(negate (negate 1))").text()
    assert ": int ⇝ (neg, (neg, (lit, 1)))" in text
    assert "⊣" not in text


@pytest.mark.skipif(sys.platform == "win32", reason="commands need Linux or macOS")
def test_going_past_a_commands_bug_warns_of_what_it_may_hide():
    def run(term):
        return -run(term[1]) if isinstance(term, list) else term

    accept = tcverify.Command([sys.executable, "-uc", "import sys\nfor _ in sys.stdin: print('ok')"])
    result = tcverify.check(tcverify.Language(GRAMMAR, accept, run), all=True, size=3, engine="enumerate")
    assert len(result.findings) == 1
    assert any("another bug may hide" in warning for warning in result.warnings)
    assert "likely cause" not in result.text()


def has_all_of(some, others):
    return all(each in others for each in some)


def test_a_lemmas_story_is_about_the_arguments_that_are_reported():
    def keeps_every_label(sub: frozenset[Literal["a", "b", "c"]], sup: frozenset[Literal["a", "b", "c"]]):
        return not has_all_of(sub, sup) or sup <= sub

    (finding,) = tcverify.verify(keeps_every_label, engine="explore").to_json()["findings"]
    sub, sup = (each["shown"] for each in finding["arguments"].values())
    assert finding["story"] in (None, f"`has_all_of` is given {sub} and {sup}, and accepts them.")


def test_a_derivation_prints_terms_that_can_be_typed_back():
    def type_of(term):
        return {key: type_of(part) for key, part in term.fields.items()} if isinstance(term, Record) else "text"

    program = '(record [[x (text "a b")]])'
    language = tcverify.Language(Record | Text, type_of, lambda term: 0)
    assert f"⊢ {program} :" in tcverify.run(language, program).text()
