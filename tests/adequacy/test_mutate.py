"""`mutate`: which bugs it plants, and what it says of each."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import tcverify
from tcverify import UsageError
from tcverify.adequacy import campaign as mutating
from tcverify.adequacy.editing import Code
from tcverify.adequacy.planting import mutants_of
from tcverify.cli.app import dispatch
from tcverify.runtime.loading import load_language
from tcverify.search.options import Options
from tcverify.soundness.claims import soundness_question

TINY = """\
from dataclasses import dataclass
from typing import Literal
from tcverify import IllTyped, Language

@dataclass
class Index:
    at: Literal[0, 1, 2]
    of: Literal["list", "none"]

def check(term):
    if term.of == "none":
        raise IllTyped
    if term.at > 1:
        raise IllTyped
    if term.at == 0:
        raise IllTyped
    return {"list": 0}[term.of]

language = Language(Index, check, lambda term: (1, 2)[term.at], depth=1)
"""


def planted(name):
    language, options = load_language(name), Options()
    question = soundness_question(language, options.syntax(language), 64)
    code = Code(question)
    mutants = mutants_of(code, mutating.checker_of(code, options.job(language, question)))
    return [(mutant.change, mutant.before[0].strip(), mutant.after[0].strip()) for mutant in mutants]


def test_every_mutant_of_arithmetic_is_killed(capfd):
    assert dispatch(["mutate", "arithmetic", "--depth", "3", "--timeout", "300", "--json"]) == 0
    mutants = json.loads(capfd.readouterr().out)["mutants"]
    assert len(mutants) >= 12
    assert all(mutant["status"] == "killed" and mutant["program"] for mutant in mutants)
    (unchecked,) = [mutant for mutant in mutants if "self.expect(otherwise, result)" in mutant["diff"][0]]
    assert (unchecked["change"], unchecked["size"]) == ("drop a premise", 5)


def test_each_kind_of_outcome_is_told_apart(tmp_path):
    path = tmp_path / "tiny.py"
    path.write_text(TINY)
    result = tcverify.mutate(path, timeout=300)
    outcomes = {(m["line"], m["diff"][1][1:].strip()): (m["status"], m["kind"]) for m in result.extra["mutants"]}
    assert outcomes == {
        (11, "if False:"): ("killed", "checker-crash"),
        (13, "if False:"): ("killed", "crash"),
        (13, "if 1 > term.at:"): ("killed", "crash"),
        (15, "if False:"): ("survived", None),
    }
    assert result.verdict == "no-counterexample"
    assert "3 killed (1 by crashing the checker), 1 survived" in repr(result)
    assert (path.read_text(), [each.name for each in tmp_path.iterdir()]) == (TINY, ["tiny.py"])


def test_a_mutant_that_rejects_everything_has_not_survived(tmp_path):
    path = tmp_path / "strict.py"
    path.write_text(TINY.replace("term.at > 1", "term.at > 9").replace("(1, 2)", "(1, 2, 3)"))
    (swapped,) = [m for m in tcverify.mutate(path, timeout=300).extra["mutants"] if m["change"].startswith("swap")]
    assert swapped["status"] == "inconclusive"
    assert "well typed" in swapped["reason"]


def test_running_out_of_time_is_not_survival(monkeypatch):
    monkeypatch.setattr(mutating, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 10**6))
    result = tcverify.mutate("arithmetic", depth=2)
    assert result.verdict == "inconclusive"
    assert {mutant["status"] for mutant in result.extra["mutants"]} == {"inconclusive"}


def test_the_language_must_pass_first():
    result = tcverify.mutate("arithmetic:unchecked-if", depth=3)
    assert (result.verdict, result.extra["mutants"]) == ("counterexample", [])


def test_only_the_rules_in_use_are_mutated():
    forgotten = "forget an environment extension"
    for name, line in (("", "return {**context, name: type_}"), (":no-shadowing", "return {name: type_, **context}")):
        mutants = planted(f"let-arithmetic{name}")
        assert [before for change, before, _ in mutants if change == forgotten] == [line]
        assert not any("evaluate" in before or "isinstance" in before for _, before, _ in mutants)


def test_helper_modules_and_relations_are_mutated():
    gaps = str(Path(__file__).parents[1] / "support/structural" / "gaps.py")
    assert any(before.startswith("if same(") for _, before, _ in planted(gaps))
    assert any(change.startswith("swap") and "is_subtype" in after for change, _, after in planted("fj"))


@pytest.mark.parametrize("options", [{"jobs": 0}, {"engine": "explore"}])
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError):
        tcverify.mutate("arithmetic", **options)
