"""SVG, LaTeX and the notebook: the same figures as the PDF, in which the user's text stays text."""

import shutil
import subprocess
from dataclasses import replace
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import pytest
from tcverify.languages import arithmetic

import tcverify
from tcverify import Language, Stuck
from tcverify.errors import UsageError
from tcverify.explain.transcript import Blame, Suspect
from tcverify.report import latex
from tcverify.report.indented import explanation_text
from tcverify.report.writing import export_formats, write_reports

ASCII = r"""\input{x} $%&#_^~<>|" -- ]]> <b>"""
AWKWARD = ASCII + " é λ→ x₁ 中 🙂 \0\x1b\ud800"
needs_latex = pytest.mark.skipif(
    not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "mathpartir.sty"], capture_output=True).returncode,
    reason="needs LaTeX with mathpartir",
)


def stuck(term):
    raise Stuck("no rule")


@pytest.fixture(scope="module")
def awkward():
    return tcverify.check(Language(arithmetic.Term, lambda term: AWKWARD, stuck), size=1, engine="enumerate")


@pytest.fixture(scope="module")
def blamed():
    """A finding whose likely cause is fixed here, at the `if` below its root."""
    result = tcverify.check("arithmetic:unchecked-if", engine="enumerate", sketch="(succ (if true true ?))")
    place = result.findings[0].explanation.typing.root.premises[0].place
    suspect = Suspect(place.file, place.line, place.line, "the rule for if", (0,))
    result.findings[0].explanation.blame = Blame((suspect, replace(suspect, rule="another rule")), "The `if` story.")
    return result


def texts(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).iterfind(".//{*}text")]


def compiled(path):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", path.name]
    ran = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert ran.returncode == 0 and "Missing character" not in ran.stdout, ran.stdout
    return path.with_suffix(".pdf")


def test_the_tree_and_the_derivation_are_exported_without_a_pdf(blamed, tmp_path):
    tree, derivation, tex = map(Path, write_reports(blamed, tmp_path, pdf=False, export=("svg", "tex")))
    assert sorted(tmp_path.iterdir()) == sorted([tree, derivation, tex])
    assert texts(tree) == ["succ", "if", "true", "true", "zero"]
    assert "⊢ if true then true else 0 : Nat" in texts(derivation)
    assert tex.read_text("utf-8").count(r"\inferrule") == 5


def test_text_stays_text_in_svg(awkward, tmp_path):
    _, derivation = write_reports(awkward, tmp_path, pdf=False, export=["svg"])
    assert ASCII + r" é λ→ x₁ 中 🙂 \x00\x1b\ud800" in " ".join(texts(derivation))


@needs_latex
def test_text_stays_text_in_latex(awkward, tmp_path):
    (tex,) = write_reports(awkward, tmp_path, pdf=False, export=["tex"])
    pdf = compiled(Path(tex))
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], encoding="utf-8")
        assert ASCII in text and "U+4E2D" in text and r"\x00" in text


@needs_latex
def test_a_marked_derivation_and_every_symbol_compile(blamed, tmp_path):
    tex = Path(write_reports(blamed, tmp_path, pdf=False, export=["tex"])[0])
    symbols = " ".join(map(latex._text, [*latex._SYMBOLS, *map(chr, range(0x180))]))
    tex.write_text(tex.read_text("utf-8").replace(r"\end{document}", symbols + r"\end{document}"), "utf-8")
    assert compiled(tex).exists()


def test_an_export_that_cannot_be_written_costs_nothing_else(blamed, tmp_path):
    result = replace(blamed, warnings=[])
    (tmp_path / "arithmetic-unchecked-if-tree.svg").mkdir()
    written = write_reports(result, tmp_path, pdf=False, export=("svg", "tex"))
    assert (result.verdict, [Path(each).suffix for each in written]) == ("counterexample", [".tex"])
    assert [warning[:20] for warning in result.warnings] == ["no SVG: cannot write"]
    assert not list(tmp_path.glob(".*"))


def test_formats_are_checked():
    assert export_formats("tex") == ("tex",) and export_formats(["tex", "svg", "tex"]) == ("svg", "tex")
    with pytest.raises(UsageError, match="no export format 'png'"):
        export_formats(["png"])


def test_a_notebook_has_the_likely_cause_then_the_tree_and_the_rules(blamed):
    html = blamed._repr_html_()
    source = blamed.findings[0].explanation.typing.root.premises[0].place.text
    landmarks = [
        "The likely cause",
        escape(source),
        "The <code>if</code> story.",
        "another rule",
        "Where it happens",
        "<svg",
    ]
    assert [html.index(each) for each in landmarks] == sorted(html.index(each) for each in landmarks)
    assert html.count('class="inference-rule"') == 5


def test_text_stays_text_in_a_notebook(awkward):
    html = awkward._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html and "\0" not in html and html.encode()


def test_only_the_judgement_of_the_likely_cause_is_marked(blamed):
    marked = [line for line in explanation_text(blamed.findings[0].explanation).split("\n") if "likely cause" in line]
    assert [line.split()[-4] for line in marked] == ["[if]"]
    (proof,) = (block for block in blamed.page(blamed.findings[0]) if block["kind"] == "proof")
    assert (proof["root"]["suspect"], proof["root"]["premises"][0]["suspect"]) == (False, True)


def test_a_suspect_in_the_evaluator_is_not_marked_in_the_derivation(blamed):
    explanation = blamed.findings[0].explanation
    suspect = Suspect(explanation.place.file, explanation.place.line, explanation.place.line, "the evaluator", (0,))
    assert "likely cause" not in explanation_text(replace(explanation, blame=Blame((suspect,))))


def test_all_findings_share_a_pdf_and_each_has_its_own_exports(blamed, tmp_path):
    findings = [replace(blamed.findings[0], id=name) for name in ("aaaa", "bbbb")]
    result = replace(blamed, findings=findings, lists_all=True, warnings=[])
    write_reports(result, tmp_path, export=["tex"])
    stem = "arithmetic-unchecked-if"
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"{stem}-aaaa.tex", f"{stem}-bbbb.tex", f"{stem}.pdf"]
    assert {finding.pdf for finding in findings} == {str(tmp_path / f"{stem}.pdf")}
    html = result._repr_html_()
    assert html.index("2 findings") < html.index("bbbb") < html.index("finding aaaa") < html.index("finding bbbb")


def test_the_command_line_exports_without_a_pdf(cli):
    ran = cli("check arithmetic:unchecked-if --engine enumerate --no-pdf --export tex --export svg --json")
    (finding,) = ran.json["findings"]
    assert (ran.code, finding["pdf"]) == (1, None)
    assert [Path(path).suffix for path in finding["exports"] if Path(path).exists()] == [".svg", ".svg", ".tex"]
