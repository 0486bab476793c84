"""The PDF: reproducible, legible, and deaf to markup in the user's text."""

import os
import shutil
import subprocess
import sys

import pytest
from tcverify.languages import arithmetic

import tcverify
from tcverify import Language, Stuck
from tcverify.explain.retracing import explain
from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import read_program
from tcverify.report import blocks, derivation
from tcverify.report.drawing import syntax_tree
from tcverify.report.writing import write_reports
from tcverify.runtime.pool import isolated

SYNTAX = compile_grammar(arithmetic.Term)


def bushy(depth):
    return "true" if depth == 0 else f"(if {bushy(depth - 1)} {bushy(depth - 1)} {bushy(depth - 1)})"


FORTY_NODES = {"wide": bushy(3), "deep": "(succ " * 39 + "zero" + ")" * 39}


def test_two_runs_give_the_same_bytes(tmp_path):
    for seed in "12":
        command = ["check", "arithmetic:unchecked-if", "--engine", "enumerate", "--out", str(tmp_path / seed)]
        subprocess.run([sys.executable, "-m", "tcverify", *command], env={**os.environ, "PYTHONHASHSEED": seed})
    first, second = (pdf.read_bytes() for pdf in tmp_path.glob("*/*.pdf"))
    assert first == second


def test_markup_in_the_users_text_is_printed_as_it_is(tmp_path):
    text = '#panic("x") $a_$ ] `b` <c> \\N'

    def run(term):
        raise Stuck(text + "\0\ud800")

    language = Language(arithmetic.Term, lambda term: text, run, show=lambda term: text, about=text)
    result = tcverify.check(language, size=1, engine="enumerate", out=tmp_path)
    assert result.warnings == []
    if shutil.which("pdftotext"):
        assert subprocess.check_output(["pdftotext", result.findings[0].pdf, "-"], text=True).count(text) >= 4


@pytest.mark.parametrize("program", FORTY_NODES.values(), ids=FORTY_NODES)
def test_a_tree_of_forty_nodes_keeps_a_legible_font(program):
    picture = isolated(lambda: syntax_tree(read_program(program, SYNTAX), marked=[(0,)]), 60)
    assert (len(picture["nodes"]), sum(node["marked"] for node in picture["nodes"])) == (40, 1)
    assert 9 * picture["scale"] >= 7


@pytest.mark.parametrize("width", [blocks.FULL_WIDTH, blocks.HALF_WIDTH])
@pytest.mark.parametrize("program", FORTY_NODES.values(), ids=FORTY_NODES)
def test_a_derivation_is_cut_to_fit_and_loses_nothing(program, width):
    def count(node):
        return 0 if "reference" in node else 1 + sum(map(count, node["premises"]))

    explanation = explain(arithmetic.language, SYNTAX, read_program(program, SYNTAX), 64)
    parts = [block["root"] for block in derivation.derivation(explanation.typing, width)]
    assert sum(map(count, parts)) == 40
    assert max(map(derivation._width, parts)) <= width


def test_a_failure_to_typeset_is_only_a_warning(tmp_path):
    result = tcverify.check(arithmetic.unchecked_if, engine="enumerate")
    result.page = lambda finding: [{"kind": "unknown"}]
    write_reports(result, tmp_path)
    assert (result.verdict, result.findings[0].pdf, list(tmp_path.iterdir())) == ("counterexample", None, [])
    assert result.warnings[0].startswith("no PDF")
