"""`diff`: each kind of disagreement, each way to hand a checker in, and the reports."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from oracle import all_trees
from tcverify.languages import arithmetic, stlc

import tcverify
from tcverify import IllTyped, UsageError
from tcverify.cli.app import dispatch
from tcverify.model.grammar import compile_grammar
from tcverify.model.syntax import build, size_of

EXHAUSTIVE = "symbolic", "enumerate"
STLC = Path(stlc.__file__).read_text(encoding="utf-8")
ARITHMETIC = Path(arithmetic.__file__).read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


def write(path, text, old="", new=""):
    assert old in text
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text.replace(old, new) if old else text, encoding="utf-8")
    return path


def by_kind(result):
    return {finding.kind: finding for finding in result.findings}


def every_fault(term, context=None):
    context = context or {}
    match term:
        case stlc.Var(name):
            return context[name]
        case stlc.Succ(stlc.Succ()):
            return every_fault(term, context)
        case stlc.Succ(arg):
            every_fault(arg, context)
            return stlc.Nat()
        case stlc.Lam(param, annotation, body):
            return stlc.Arrow(every_fault(body, {**context, param: annotation}), annotation)
        case stlc.If() | stlc.App():
            raise IllTyped("not written")
    return stlc.Nat() if isinstance(term, stlc.Zero) else stlc.Bool()


def outcome(check, tree):
    try:
        return check(build(tree))
    except (IllTyped, KeyError, RecursionError) as error:
        return type(error)


@pytest.mark.parametrize("engine", EXHAUSTIVE)
def test_each_kind_gets_the_least_size_that_brute_force_finds(engine):
    least = {}
    for tree in sorted(all_trees(compile_grammar(stlc.Term), size=4), key=size_of):
        got, wanted = outcome(every_fault, tree), outcome(stlc.language.typecheck, tree)
        if got != wanted:
            kinds = {KeyError: "checker-crash", RecursionError: "does-not-terminate", IllTyped: "rejects-too-much"}
            kind = kinds.get(got, "accepts-too-much" if wanted is IllTyped else "different-type")
            least.setdefault(kind, size_of(tree))
    found = by_kind(tcverify.diff(every_fault, stlc.language, size=4, fuel=8, engine=engine))
    assert len(least) == 5
    assert {kind: finding.size for kind, finding in found.items()} == least
    assert all(finding.minimal for finding in found.values())
    assert {kind: finding.explanation.place.text for kind, finding in found.items()} == {
        "checker-crash": "return context[name]",
        "does-not-terminate": "return every_fault(term, context)",
        "accepts-too-much": "return stlc.Nat()",
        "different-type": "return stlc.Arrow(every_fault(body, {**context, param: annotation}), annotation)",
        "rejects-too-much": 'raise IllTyped("not written")',
    }


@pytest.mark.parametrize("engine", ["auto", "explore"])
def test_without_bounds_the_search_ends_soon_after_a_finding(engine, monkeypatch):
    monkeypatch.setattr("tcverify.equivalence.differences._linger", lambda *_: 0.1)
    reference = replace(arithmetic.language, depth=None, size=None, evaluate=None, step=None)
    result = tcverify.diff(arithmetic.unchecked_if, reference, engine=engine, timeout=None)
    assert list(by_kind(result)) == ["accepts-too-much"]


@pytest.mark.parametrize("engine", EXHAUSTIVE)
def test_a_witness_that_goes_wrong_is_preferred_and_is_not_called_minimal(engine):
    result = tcverify.diff("arithmetic:unchecked-if", "arithmetic", size=5, engine=engine)
    (finding,) = result.findings
    assert (finding.size, finding.minimal) == (5, False)
    assert finding.smaller.startswith("(if ")
    with pytest.raises(tcverify.Stuck):
        arithmetic.language.evaluate(result.counterexample)
    assert "✗ fails here" in repr(result)
    assert finding.explanation.place.function == "type_of_branches"
    assert not finding.explanation.place.text.startswith("def ")


@pytest.mark.parametrize("engine", EXHAUSTIVE)
def test_a_small_step_reference_shows_its_steps(engine):
    def step(term):
        match term:
            case stlc.If(stlc.True_() | stlc.False_() as test, then, otherwise):
                return then if isinstance(test, stlc.True_) else otherwise

    def lax(term):
        if isinstance(term, stlc.Succ) and isinstance(term.arg, stlc.If):
            stlc.language.typecheck(term.arg)
            return stlc.Nat()
        return stlc.language.typecheck(term)

    reference = replace(stlc.language, evaluate=None, step=step, is_value=lambda t: isinstance(t, stlc.Zero))
    result = tcverify.diff(lax, reference, size=5, depth=3, engine=engine)
    (finding,) = result.findings
    assert finding.goes_wrong.startswith("no rule applies")
    assert ("step", "term") in [block.get("header") for block in result.page(finding)]


def test_where_nothing_goes_wrong_the_smallest_witness_stands():
    (finding,) = tcverify.diff("arithmetic:unchecked-if", "arithmetic", size=4, engine="enumerate").findings
    assert (finding.size, finding.minimal, finding.goes_wrong) == (4, True, None)


@pytest.mark.parametrize("engine", EXHAUSTIVE)
@pytest.mark.parametrize(("name", "text"), [("stlc", STLC), ("arithmetic", ARITHMETIC)], ids=["stlc", "arithmetic"])
def test_a_copy_with_its_own_classes_agrees(name, text, engine):
    assert tcverify.diff(write("copied.py", text), name, size=4, engine=engine).verdict == "no-counterexample"


PLAIN = """
from enum import Enum
from tcverify import Grammar, Language

class Nope(Exception): pass
class Op(Enum):
    NEG = 1
    NOT = 2
class Base:
    def __init__(self, name): self.name = name
INT, BOOL = Base("int"), Base("bool")
class Lit:
    def __init__(self, value): self.value = value
class Un:
    def __init__(self, op, arg): self.op, self.arg = op, arg

def check(e):
    if isinstance(e, Lit):
        return BOOL if e.value is True else INT
    if check(e.arg) is not (INT if e.op is Op.NEG else BOOL):
        raise Nope
    return check(e.arg)

grammar = Grammar("e", e=[(Lit, "v"), (Un, "op", "e")], v=[0, True], op=list(Op))
language = Language(grammar, check, rejects=(Nope,), size=3)
"""


@pytest.mark.parametrize("engine", EXHAUSTIVE)
def test_enums_constants_and_exceptions_are_matched_by_name(engine):
    write("course/checker.py", PLAIN)
    same = tcverify.diff(write("a/checker.py", PLAIN) + ":check", "course/checker.py", engine=engine)
    assert same.verdict == "no-counterexample"
    wrong = write("b/checker.py", PLAIN, "    return check(e.arg)", "    return INT")
    assert "different-type" in by_kind(tcverify.diff(wrong + ":check", "course/checker.py", engine=engine))


def test_a_students_constructor_cannot_hide_a_program():
    write("reference.py", PLAIN)
    write("fussy.py", PLAIN, "self.op, self.arg = op, arg", "self.op, self.arg = op, arg; arg.value")
    assert by_kind(tcverify.diff("fussy.py", "reference.py"))["checker-crash"].size == 3


def test_a_bare_function_may_import_from_a_reference_in_another_folder():
    write("course/tiny.py", PLAIN)
    write("class/ann.py", "from tiny import *\ndef mine(e):\n    return BOOL\n")
    found = by_kind(tcverify.diff("class/ann.py:mine", "course/tiny.py", engine="enumerate"))
    assert found["different-type"].program == "(lit 0)"
    assert (found["different-type"].to_json()["line"], found["accepts-too-much"].size) == (3, 2)


@pytest.mark.parametrize("engine", EXHAUSTIVE)
def test_a_pass_needs_a_program_that_the_reference_accepts(engine):
    def reject(program):
        raise IllTyped

    result = tcverify.diff(reject, replace(arithmetic.language, typecheck=reject), size=3, engine=engine)
    assert (result.verdict, "accepted by the reference" in result.reason) == ("inconclusive", True)


def test_a_type_that_only_prints_alike_is_told_apart():
    result = tcverify.diff(lambda term: str(stlc.language.typecheck(term)), "stlc", size=1, engine="enumerate")
    assert "a Python str" in result.findings[0].message


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("from stlc import *", "has no Language or function called language"),
        ("def typechek(term): pass", "Did you mean typechek"),
        ("def typecheck(term, env): pass", "only argument"),
        (STLC.replace("    arg: Term", "    arg: Term\n    extra: Term"), "fields of the reference's Succ"),
    ],
    ids=["star", "misspelt", "arity", "fields"],
)
def test_a_student_that_cannot_be_compared_is_an_error(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        tcverify.diff(write("student.py", text), "stlc", size=2)


def test_a_crash_of_the_reference_is_an_error_that_names_it():
    with pytest.raises(UsageError, match=r"the reference crashes on \(var .\): KeyError.*test_diff.py"):
        tcverify.diff(stlc.language, replace(stlc.language, typecheck=every_fault), size=1, engine="enumerate")


def test_the_derivations_are_side_by_side_and_marked_where_they_part():
    write("student.py", STLC, "{**context, param: annotation}", "{param: annotation, **context}")
    result = tcverify.diff("student.py", "stlc", size=5, engine="enumerate")
    (finding,) = result.findings
    (columns,) = [block for block in result.page(finding) if block["kind"] == "columns"]

    def marked(node):
        own = [" ".join(node["lines"])] if node.get("marked") else []
        return own + [text for premise in node.get("premises", ()) for text in marked(premise)]

    sides = [[text for b in side if b["kind"] == "proof" for text in marked(b["root"])] for side in columns["sides"]]
    ((left,), (right,)) = sides
    assert ("⊢ x" in left, "⊢ x" in right, left == right) == (True, True, False)


def test_the_command_prints_json_and_writes_a_pdf(capfd):
    assert dispatch(["diff", "arithmetic:unchecked-if", "arithmetic", "--size", "5", "--json"]) == 1
    document = json.loads(capfd.readouterr().out)
    (finding,) = document["findings"]
    assert (document["command"], document["reference"], finding["kind"]) == ("diff", "arithmetic", "accepts-too-much")
    assert Path(finding["pdf"]).read_bytes().startswith(b"%PDF")
