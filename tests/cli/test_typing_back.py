"""`run` reads whatever a report prints, explains any program, and follows edits to the file."""

import os
import pty
import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from typing import Literal

import pytest
from tcverify.languages import arithmetic, stlc
from test_notation import LANGUAGES, samples

import tcverify
from tcverify import Grammar, Language, UsageError
from tcverify.model.grammar import compile_grammar
from tcverify.model.python_form import read_python
from tcverify.model.rebuilding import to_python
from tcverify.model.space import Space
from tcverify.model.syntax import build
from tcverify.runtime.program_text import Reader

SOUND = [name for name in LANGUAGES if name.endswith(":language")]
VARIANT = "from dataclasses import replace\nfrom tcverify.languages.arithmetic import *\n"


def reader_of(language, timeout=30):
    return Reader(language, compile_grammar(language.grammar, domains=language.domains), timeout)


@pytest.mark.parametrize("name", [*SOUND, "typescript:fields"])
def test_the_python_form_and_the_repr_read_back(name):
    syntax, trees = samples(name, 40)
    for tree in trees:
        assert read_python(to_python(tree), syntax) == tree
        assert name not in SOUND or read_python(repr(build(tree)), syntax) == tree


@dataclass(frozen=True)
class Bag:
    table: dict[Literal["a", "b"], float]
    tags: frozenset[bool]
    sort: arithmetic.Type | None


@pytest.mark.parametrize(
    "grammar",
    [
        Bag,
        Grammar("e", e=[(lambda n: ("num", n), "n"), (lambda a, b: ("add", a, b), "e", "e")], n=[-1, 2]),
        Grammar("e", e=["x", ("({} + {})".format, "e", "e")]),
    ],
)
def test_the_python_form_of_collections_and_of_builders_reads_back(grammar):
    syntax = compile_grammar(grammar, width=1)
    trees = list(Space(syntax).trees(depth=2))
    assert len(trees) > 3
    for tree in trees:
        assert read_python(to_python(tree), syntax) == tree


@dataclass(frozen=True)
class Located:
    value: bool
    line: int = 0


def test_the_python_form_may_leave_out_a_source_position():
    assert build(read_python("Located(True)", compile_grammar(Located))) == Located(True)


@pytest.mark.parametrize(
    "name", [pytest.param("stlc:unchecked-argument", marks=pytest.mark.slow), "imp:no-definite-assignment"]
)
def test_each_form_of_a_finding_replays_it(cli, name):
    (finding,) = cli(f"check {name} --json --no-pdf --jobs 1").json["findings"]
    for form in ("program", "python", "shown"):
        ran = cli(f"run {name} {shlex.quote(finding[form])} --json")
        assert (ran.code, ran.json["program"]) == (1, finding["program"])
    assert cli(f"run {name}", stdin=finding["shown"].replace("\n", "\r\n").encode("utf-16")).code == 1


def test_an_s_expression_wins_unless_its_comment_is_part_of_what_show_prints():
    always_true = replace(arithmetic.language, parse=lambda text: arithmetic.True_())
    assert tcverify.run(always_true, "zero ; a comment").program == "zero"
    assert tcverify.run("ml", "succ; ()").program == "(seq succ unit)"
    assert tcverify.run("ml", "succ ; the successor").program == "succ"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(app (lam x nat (var x)))", r"app takes 2 arguments, as in \(app function argument\)"),
        ("(sux zero)", "Did you mean succ"),
        ("(succ (succ zero)", r"a \( is never closed"),
        ("Succ(Zeo())", r"not Zeo\(...\). Did you mean Zero"),
        ("Succ(arg=Zero(), extra=1)", r"Succ takes 1 argument, as in Succ\(arg\), but has extra="),
        ("Succ(Zero()", "as Python, '\\(' was never closed"),
        ("(λx:Nat x) 0", "line 1, column 9: expected"),
        ("λf:Nat. f", "f where it expects one of x, y"),
        ("  \n", "it is empty"),
        pytest.param("(" * 5000 + "0" + ")" * 5000, "the limit is 100 levels", id="brackets"),
        pytest.param("Succ(" * 150 + "Zero()" + ")" * 150, "the limit is 100 levels", id="calls"),
        pytest.param("λx:Nat. " * 150 + "x", "the limit is 100 levels", id="binders"),
        pytest.param("x " * 20_000, "the limit is 100 levels", id="applications"),
        pytest.param("1+" * 49_000 + "1", "line 1, column 1", id="operators"),
        pytest.param("x " * 60_000, "the limit is 100,000", id="long"),
    ],
)
def test_an_error_speaks_of_the_form_that_was_meant(text, cause):
    with pytest.raises(UsageError, match=cause):
        reader_of(stlc.language).read(text)


def test_python_is_never_run(tmp_path):
    with pytest.raises(UsageError, match="expected one of True_"):
        tcverify.run("arithmetic", f"Succ(open({str(tmp_path / 'made')!r}, 'w'))")
    assert not list(tmp_path.iterdir())


def spins(text):
    while True:
        pass


@pytest.mark.parametrize(
    ("parse", "cause"),
    [
        (spins, "the language's parse timed out after 1 s"),
        (lambda text: {}[text], r"the language's parse raised KeyError: 'one' \(.*test_typing_back.py:\d+\)"),
        (lambda text: sys.exit(3), "the language's parse raised SystemExit: 3"),
        (lambda text: os._exit(3), "the language's parse ended its own process"),
        (lambda text: None, "parse returned is not a program: .*None"),
        (lambda text: arithmetic.Succ(text), "parse returned is not a program: .*one"),
        (int, "cannot read the program: invalid literal"),
    ],
)
def test_a_parser_that_misbehaves_gets_one_message(parse, cause):
    with pytest.raises(UsageError, match=cause):
        reader_of(replace(arithmetic.language, parse=parse), 1 if parse is spins else 30).read("one")


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("stlc", "succ 0\n; a comment\n(succ zero)\nTrue_()\n", 3),
        ("stlc", "succ 0\ntrue\n", 2),
        ("stlc", "if true\nthen 0\nelse 0\n", 1),
        ("ml", "(fun x -> x; x) ()\n0\n", 2),
        ("typescript", '0;\n"a";\n', 1),
        ("imp", "int x;\nint y;\nx = ;\nreturn x;\n", 1),
    ],
)
def test_a_file_holds_one_program_or_several(name, text, count):
    assert len(reader_of(LANGUAGES[f"{name}:language"]).split(text)) == count


def test_explain_shows_the_derivation_and_the_run_and_writes_them(cli, tmp_path):
    ran = cli("run stlc '(λx:Nat. succ x) 0' --explain --out pages --export tex")
    assert ran.code == 0
    for part in ("⊢ succ x : Nat", "Run:", "Report: pages/stlc-run.pdf", "Export: pages/stlc-run.tex"):
        assert part in ran.out
    assert (tmp_path / "pages/stlc-run.pdf").read_bytes().startswith(b"%PDF")


def test_explain_shows_the_premise_that_fails_and_writes_nothing_unasked(cli, tmp_path):
    ran = cli("run stlc 'λx:Bool. succ x' --explain")
    assert (ran.code, "fails here: expected Nat, found Bool" in ran.out) == (2, True)
    assert not list(tmp_path.iterdir())


def test_explain_names_the_likely_cause_of_a_program_that_goes_wrong():
    result = tcverify.run("arithmetic:unchecked-if", "pred (if true then false else 0)")
    assert "likely cause" in repr(result)
    assert "type_of_branches" in " ".join(each.rule for each in result.findings[0].blame)


def test_run_from_python_takes_objects_and_text():
    result = tcverify.run(stlc.language, stlc.Succ(stlc.Zero()))
    assert (result.outcome, result.type, result.value, result.program) == ("value", "Nat", "1", "(succ zero)")
    assert "⊢ 0 : Nat" in repr(result)
    assert tcverify.run("stlc", "succ true").outcome == "ill-typed"
    assert tcverify.run("stlc", "if true then 0 else true", unchecked=True).value == "0"
    with pytest.raises(UsageError, match="run has no option 'depth'"):
        tcverify.run("stlc", "0", depth=3)
    with pytest.raises(UsageError, match="cannot read the program"):
        tcverify.run("stlc", 7)


def test_a_language_with_no_syntax_of_its_own_still_reads_python():
    language = Language(arithmetic.Term, arithmetic.Checker().type_of)
    assert tcverify.run(language, "Succ(Zero())").outcome == "well-typed"


def test_the_prompt_reloads_the_file_and_survives_a_broken_save(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(VARIANT, encoding="utf-8")
    ours, theirs = pty.openpty()
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", "tcverify", "run", file], **pipes, encoding="utf-8") as process:

        def answer(*words):
            os.write(ours, b"if true then\n0 else true\n" if "cannot load" not in words else b"0\n")
            return next(line for line in process.stdout if any(word in line for word in words))

        try:
            assert "expected Nat, found Bool" in answer("ill typed", "value")
            file.write_text(VARIANT + "language = (", encoding="utf-8")
            assert "line 3: SyntaxError" in answer("cannot load", "value")
            file.write_text(VARIANT + "language = unchecked_if", encoding="utf-8")
            assert answer("ill typed", "value").split() == ["value", "0"]
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
