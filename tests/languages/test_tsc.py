"""The description of tsc: its grammar, its runner under Node, and a search of the real compiler."""

import json
import re
import shutil
import subprocess
import tempfile
from random import Random

import pytest
from counted_search import stop_trials_after
from tcverify.languages import tsc
from tcverify.languages._typescript import TYPESCRIPT

from tcverify import check
from tcverify.checkers.templating import REST, close, follow
from tcverify.external.asking import open_session
from tcverify.external.replies import Outcome, Role
from tcverify.model.grammar import compile_grammar
from tcverify.model.sampling import Sampler
from tcverify.model.space import Space
from tcverify.model.syntax import build

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
needs_tsc = pytest.mark.skipif(not (shutil.which("tsc") and shutil.which("node")), reason="tsc is not installed")

ESCAPE_HATCH = re.compile(r"\b(any|as|throw|declare|eval|require|console|process)\b|@ts-|[\w)\]]!")


def statements(count):
    syntax = compile_grammar(TYPESCRIPT.grammar)
    sampler = Sampler(Space(syntax), Random(0))
    texts = {build(sampler.tree(syntax.start, 9, number % 8)) for number in range(count)}
    return sorted(close(follow(REST, text), "") for text in texts)


def run(*programs):
    with open_session(TYPESCRIPT.runner, Role.EVALUATOR) as session:
        return list(session.ask(programs))


def test_the_grammar_has_no_escape_hatch():
    assert [text for text in [*statements(3000), *TYPESCRIPT.prelude.values()] if ESCAPE_HATCH.search(text)] == []


@needs_node
def test_erasing_the_types_of_any_statement_leaves_javascript():
    texts = statements(3000)
    broken = re.compile(r"SyntaxError: (?!.*already been declared)|ReferenceError: \w\w+ is not defined")
    replies = dict(zip(texts, run(*texts), strict=True))
    assert {text: reply.text for text, reply in replies.items() if reply.failed or broken.search(reply.text)} == {}


@needs_node
def test_the_runner_shows_values_and_which_are_the_same_object():
    program = 'let x: Box<string> = new Box("a");\nlet y = same<{ m(): unknown }>({ m() { return x; } });\n'
    (reply,) = run(program + TYPESCRIPT.observe(["x", "y"]))
    assert json.loads(reply.text) == [
        ["x", "a Box with p", 1],
        ["y", "an object with m", 2],
        ["x.p", '"a"', 0],
        ["y.m", "a function", 3],
        ["y.m()", "a Box with p", 1],
    ]


@needs_node
def test_only_a_type_error_goes_wrong_and_no_program_affects_the_next():
    endless = "let x = [0];\nfor (const y of x) {\n    x.push(y);\n}"
    replies = run("(0).f();", "(0).toFixed(-1);", endless, "A.p = 0;", "A.p.toFixed();")
    stuck, allowed = Outcome.STUCK, Outcome.ALLOWED
    assert [reply.outcome for reply in replies] == [stuck, allowed, allowed, Outcome.ACCEPTED, stuck]


@pytest.mark.parametrize(
    ("believed", "value", "first"),
    [
        ("string | number", "0", None),
        ("{ p: string | number; }", "an object with p", None),
        ("{ [k: string]: A; }", "an object", None),
        ("number | undefined", '"a"', "$path?.toFixed();"),
        ("A | null", "undefined", "$path.toString();"),
        ("{ m(): number; }", "an object with p", "$path.m.toString();"),
        ("[number, string]", "an array of 1", "$path[1].toString();"),
        ("() => string | number", "0", "$path();"),
        ("0 | 1", "2", "v !== 0 && v !== 1"),
    ],
)
def test_a_value_is_misused_only_where_its_type_may_not_fit(believed, value, first):
    uses = TYPESCRIPT.uses(believed, value)
    assert uses == [] if first is None else first in uses[0]


@pytest.mark.slow
@needs_tsc
def test_tsc_reveals_types_and_rejects_plain_errors():
    programs = ["let x: number | string = 0;", 'let x = { p: "a" };', 'let x: number = "a";']
    narrowed, member, wrong = tsc.language.check(programs, ["x", "x.p"])
    assert (narrowed.accepted, narrowed.types) == (True, ["number", None])
    assert (member.accepted, member.types) == (True, ["{ p: string; }", "string"])
    assert not wrong.accepted


@pytest.mark.slow
@needs_tsc
def test_a_search_finds_files_that_tsc_accepts_and_that_throw(tmp_path, monkeypatch):
    project = tmp_path / "project"
    (project / "node_modules/@types/broken").mkdir(parents=True)
    (project / "node_modules/@types/broken/index.d.ts").write_text("declare const x: nonsense(;")
    (project / "tsconfig.json").write_text('{"compilerOptions": {"noCheck": true}}')
    monkeypatch.chdir(project)
    monkeypatch.setattr(tempfile, "tempdir", str(project))  # so that the checker runs below it too
    stop_trials_after(monkeypatch, 300)
    result = check("tsc", timeout=None, seed=1, jobs=1)
    assert result.to_json()["checker"]["arguments"] == ["--strict"]
    assert result.findings
    for number, finding in enumerate(result.findings[:3]):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "a.ts").write_text(finding.shown)
        assert not ESCAPE_HATCH.search(finding.shown)
        assert subprocess.run(["tsc", "--strict", "a.ts"], cwd=folder).returncode == 0
        assert "TypeError" in subprocess.run(["node", "a.js"], cwd=folder, capture_output=True, text=True).stderr
