"""Starter code, built and run with each language's own toolchain. A language whose toolchain is missing is skipped."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Literal

import pytest
from tcverify.languages import stlc
from tcverify.languages.minijava import NullType

from tcverify import Grammar, IllTyped, Language
from tcverify.cli.app import dispatch
from tcverify.drivers.starter_code import starter_code, write_driver
from tcverify.drivers.targets import find_target, target_names
from tcverify.errors import UsageError
from tcverify.external.asking import open_session
from tcverify.external.command import Command
from tcverify.external.replies import Outcome
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import build
from tcverify.model.type_texts import TypeText, Vocabulary, write_value
from tcverify.model.wellformed import is_program
from tcverify.runtime.loading import load_language

CASES = Path(__file__).parents[1] / "cases/drivers"
QUICK = "ocaml", "javascript"
LANGUAGES = [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in target_names()]
#: What makes the starter's checker, which rejects everything, give the program itself.
ECHOES = {
    "ocaml": ("  reject ()", "  program"),
    "javascript": ("  throw new IllTyped();", "  return program;"),
    "haskell": ('= Left ""', "= Right _program"),
    "racket": ("  (reject))", "  program)"),
    "scala": ("    throw IllTyped()", "    program"),
    "java": ("    throw new IllTyped();", "    return program;"),
}


def built(name, reference, folder, edit):
    """The command of a starter whose checker has been through `edit`."""
    target = find_target(name)
    for words in filter(None, (target.build, target.command)):
        if "/" not in words[0] and not shutil.which(words[0]):
            pytest.skip(f"{words[0]} is not installed")
    write_driver(name, str(reference), str(folder))
    checker = folder / target.file
    checker.write_text(edit(checker.read_text(encoding="utf-8")), encoding="utf-8")
    if target.build:
        run = subprocess.run(target.build, cwd=folder, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout + run.stderr
    return Command(target.command, folder=str(folder), seconds=10)


@pytest.mark.parametrize("name", LANGUAGES)
def test_programs_of_an_awkward_grammar_make_the_round_trip(name, tmp_path):
    command = built(name, CASES / "awkward.py", tmp_path, lambda text: text.replace(*ECHOES[name]))
    language = load_language(CASES / "awkward.py")
    syntax = compile_grammar(language.grammar, domains=language.domains)
    sampler = Sampler(Space(syntax), Random(0))
    trees = [sampler.tree(syntax.start, UNBOUNDED, n % 30) for n in range(600)]
    texts = [to_sexpr(tree, syntax.start) for tree in trees if is_program(tree, syntax)]
    assert {rule.name for rule in syntax.start.rules} | {"tapl", "fj", "typescript"} <= set(
        re.findall(r"\w+", " ".join(texts))
    )
    with open_session(command) as session:
        for text, reply in zip(texts, session.ask(texts), strict=True):
            assert reply.outcome is Outcome.ACCEPTED, (text, session.ask_alone(text))
            without_line = re.sub(r"(\(list \S+ \S+ \S+) -?\d+\)", r"\1)", text)
            echo = reply.text.replace("(left none", "(left #Op.NONE")  # a constant is printed one way everywhere
            assert to_sexpr(read_program(echo, syntax), syntax.start) == without_line


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_checker_that_prints_agrees_with_the_reference_and_a_crash_costs_one_program(name, tmp_path):
    solution = (CASES / find_target(name).file).read_text(encoding="utf-8")
    command = built(name, CASES / "tiny.py", tmp_path, lambda _: solution)
    language = load_language(CASES / "tiny.py")
    syntax = compile_grammar(language.grammar, 2)
    trees = list(islice(Space(syntax).smallest(), 600))
    expected = []
    for tree in trees:
        try:
            expected.append((Outcome.ACCEPTED, write_value(language.typecheck(build(tree)), syntax)))
        except IllTyped as error:
            expected.append((Outcome.REJECTED, str(error)))
    assert {"(arrow int int)", "unbound", "mismatch"} <= {text for _, text in expected}
    with open_session(command) as session:
        crash, *replies = session.ask(["(num 13)", *(to_sexpr(tree, syntax.start) for tree in trees)])
        assert [reply[:2] for reply in replies] == expected
        assert (crash.outcome, "unlucky" in session.ask_alone("(num 13)").stderr) == (Outcome.CRASHED, True)
        assert not session.remarks


def ocaml(language):
    return starter_code(find_target("ocaml"), load_language(language) if isinstance(language, str) else language)


def test_a_type_that_no_program_holds_is_declared_and_agrees_with_the_references(tmp_path):
    command = built("ocaml", "minijava", tmp_path, lambda text: text.replace("  reject ()", "  NullType"))
    language = load_language("minijava")
    syntax = compile_grammar(language.grammar)
    with open_session(command) as session:
        reply = session.ask_alone(to_sexpr(Space(syntax).least_tree(syntax.start), syntax.start))
    assert Vocabulary([], syntax).agree(TypeText(reply.text), NullType(), language.same_type)
    assert reply.text == "nulltype"


def test_a_type_that_the_annotation_leaves_out_is_found_by_running_the_reference():
    def typecheck(program) -> stlc.Type:
        return NullType()

    assert re.search(r"and \w+ =\n[^=]*Nat[^=]*NullType", ocaml(Language(stlc.Term, typecheck))["syntax.ml"])


def test_types_with_unification_variables_are_given_as_text():
    assert re.search(r'such as "unit".*: string =', ocaml("ml")["checker.ml"], re.DOTALL)


def test_a_grammar_of_functions_and_a_checker_that_returns_nothing():
    def let(name, bound):
        return "let", name, bound

    grammar = Grammar("term", term=[0, (let, "name", "term")], name=["x"])
    files = ocaml(Language(grammar=grammar, typecheck=lambda program: None))
    assert "| Number of int" in files["syntax.ml"] and "| Let of " in files["syntax.ml"]
    assert "(program : term) : string" in files["checker.ml"]


@dataclass
class Pairs:
    pair: tuple[int, int] | tuple[bool, bool]


@dataclass
class Huge:
    value: Literal[4611686018427387904]
    other: bool


@pytest.mark.parametrize(("grammar", "cause"), [(Pairs, r"both are written as \[_ _\]"), (Huge, "over 62 bits")])
def test_what_starter_code_could_misread_is_refused(grammar, cause):
    with pytest.raises(UsageError, match=cause):
        ocaml(Language(grammar=grammar, typecheck=lambda program: None))


def test_the_command_says_what_to_do_next_leaks_no_rules_and_never_overwrites(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    line = ["new", "--driver", "OCaml", str(CASES / "tiny.py")]
    assert dispatch(line) == 0
    assert 'command = ["./checker"]' in capfd.readouterr().out
    for path in Path("ocaml").iterdir():
        assert not re.search("secret|mismatch|tiny", path.read_text(encoding="utf-8"))
        if path.name != "syntax.ml":
            path.unlink()
    assert dispatch(line) == 2
    assert "syntax.ml already exists" in capfd.readouterr().err
    assert [path.name for path in Path("ocaml").iterdir()] == ["syntax.ml"]
    assert dispatch(["new", "--driver", "haskel", "stlc"]) == 2
    assert "Did you mean haskell?" in capfd.readouterr().err
