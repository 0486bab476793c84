"""Grading checkers that are programs. All but the OCaml edition of the course need only Python."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from classroom import CORRECT, COURSE, CRASHES, edited, feedback, replay_command, write

from tcverify.cli.app import dispatch

#: Tiny's checker as a command. It gives types as their `str`.
CHECKER = """
import sys

def read(tokens):
    if (token := tokens.pop(0)) != "(":
        return token
    parts = []
    while tokens[0] != ")":
        parts.append(read(tokens))
    del tokens[0]
    return parts

def written(t):
    return t.title() if isinstance(t, str) else (written(t[1]), written(t[2]))

def show(t):
    return t if isinstance(t, str) else f"({show(t[0])} -> {show(t[1])})"

def check(term, env):
    match term:
        case ["num", _]: return "Int"
        case ["flag", _]: return "Bool"
        case ["add", a, b] if check(a, env) == check(b, env) == "Int": return "Int"
        case ["less", a, b] if check(a, env) == check(b, env) == "Int": return "Bool"
        case ["if", c, a, b] if check(c, env) == "Bool" and check(a, env) == check(b, env): return check(a, env)
        case ["var", x] if x in env: return env[x]
        case ["let", x, a, b]: return check(b, env | {x: check(a, env)})
        case ["fun", x, t, b]: return written(t), check(b, env | {x: written(t)})
        case ["call", f, a] if (t := check(f, env))[0] == check(a, env): return t[1]
    raise TypeError

def answer(line):
    try:
        return "ok " + show(check(read(line.replace("(", " ( ").replace(")", " ) ").split()), {}))
    except TypeError:
        return "reject"

if sys.argv[1:]:
    sys.exit(answer(open(sys.argv[1]).read()) == "reject")
for line in sys.stdin:
    print(answer(line), flush=True)
"""
PYTHON = [sys.executable, "-I", "-S"]
RUBRIC = f"size = 3\nsuite = 120\nseconds = 0.3\ncommand = {json.dumps([*PYTHON, 'check.py'])}\n"


def on_call(statement):
    return edited(CHECKER, "    try:\n", f"    if '(call' in line: {statement}\n    try:\n")


def test_a_bad_program_costs_only_itself_and_is_told_why(grade_tiny):
    cases = {
        "correct": (CHECKER, "no-counterexample", "agrees"),
        "shadows": (edited(CHECKER, "env | {x: check(a, env)}", "{x: check(a, env)} | env"), "counterexample", "(let"),
        "crashes": (on_call("raise KeyError('oops')"), "counterexample", "KeyError: 'oops'"),
        "prints": (on_call("print('debug')"), "counterexample", 'printed "debug"'),
        "unbuilt": ("def (", "error", "SyntaxError"),
    }
    write({f"class/{name}/check.py": text for name, (text, _, _) in cases.items()})
    write({"starter/build.py": "compile(open('check.py').read(), 'check.py', 'exec')", "class/unbuilt/build.py": ""})
    write(
        {"rubric.toml": f'{RUBRIC}file = "check.py"\nstarter = "starter"\nbuild = {json.dumps([*PYTHON, "build.py"])}'}
    )
    grades = grade_tiny("class")[2]
    for name, (_, verdict, cause) in cases.items():
        assert (name, grades[name]["verdict"], grades[name]["score"]) == (name, verdict, name == "correct")
        assert cause in feedback(name)
    replayed = subprocess.run(
        replay_command("shadows"), shell=True, cwd="class/shadows", capture_output=True, text=True
    )
    assert replayed.stdout.split()[0] == (
        "ok" if "accepts" in grades["shadows"]["findings"][0]["student"] else "reject"
    )
    assert "4 unchanged" in " ".join(grade_tiny("class")[1]["notes"])


def test_a_source_file_may_be_saved_in_any_usual_way(grade):
    script = "#!/bin/sh\nwhile read line; do case $line in *var*) echo reject;; *) echo ok;; esac; done\n"
    saved = {"bom": script.encode("utf-8-sig"), "crlf": script.replace("\n", "\r\n"), "utf16": script.encode("utf-16")}
    write({f"class/{name}/check.sh": data for name, data in saved.items()})
    write({"rubric.toml": 'size = 1\ncommand = ["./check.sh"]'})
    assert [each["score"] for each in grade("class --rubric rubric.toml")[2].values()] == [1, 1, 1]


@pytest.mark.slow
def test_a_syntax_error_is_explained_once_and_without_our_paths(grade_tiny):
    write({"class/ann/check.py": "def (", "rubric.toml": RUBRIC + 'scoring = "rules"'})
    assert grade_tiny("class")[2]["ann"]["score"] == 0
    assert (feedback("ann").count("SyntaxError"), "unpacked" in feedback("ann")) == (1, False)


@pytest.mark.slow
@pytest.mark.parametrize("scoring", ["rows", "rules"])
def test_state_that_one_rule_keeps_costs_only_its_row(grade_tiny, scoring):
    leaks = edited(CHECKER, "return check(b, env | {x: check(a, env)})", "env[x] = check(a, env); return check(b, env)")
    leaks = "TOP = {}\n" + edited(leaks, ".split()), {})", ".split()), TOP)")
    rows = {"lets": ["Num", "Var", "Let"], "functions": ["Num", "Var", "Fun", "Call"]}
    rubric = "".join(f"[[row]]\nname = {name!r}\nconstructors = {each}\n" for name, each in rows.items())
    write({"class/ann/check.py": leaks, "rubric.toml": f"{RUBRIC}scoring = {scoring!r}\n{rubric}"})
    assert [row["score"] for row in grade_tiny("class")[2]["ann"]["rows"]] == [0, 1]
    assert "state that it keeps" in feedback("ann")


@pytest.mark.slow
def test_a_hang_or_a_flood_costs_only_its_rule(grade_tiny):
    endless = {"hangs": "sum(iter(int, 1))", "floods": "[print('ok') for _ in iter(int, 1)]"}
    write({f"class/{name}/check.py": on_call(statement) for name, statement in endless.items()})
    write({"rubric.toml": RUBRIC + 'scoring = "rules"'})
    for graded in grade_tiny("class")[2].values():
        assert [rule for rule, is_right in graded["rows"][0]["rules"].items() if not is_right] == ["Call"]
    assert ("does not finish" in feedback("hangs"), "floods" in feedback("floods")) == (True, True)


@pytest.mark.parametrize("build", [["no-such-compiler"], ["sh", "-c", "no-such-compiler check.py"]])
def test_a_missing_compiler_is_not_the_students_fault(grade_tiny, build):
    write({"class/ann/check.py": CHECKER, "rubric.toml": f"{RUBRIC}build = {json.dumps(build)}"})
    code, _, grades = grade_tiny("class --gradescope g.json")
    assert (code, grades["ann"]["score"], grades["ann"]["held"]) == (3, None, True)
    assert "no-such-compiler is not installed" in feedback("ann")
    assert "score" not in json.loads(Path("g.json").read_text())


def test_a_commands_kinds_of_error_are_compared_if_it_gives_any(grade):
    reference = Path("course/reference.py").read_text(encoding="utf-8")
    write({"course/reference.py": edited(reference, "    size=7,", '    error_kind=lambda error: "unbound",')})
    kinds = {"bare": "reject", "right": "reject unbound", "wrong": "reject mismatch"}
    write(
        {
            f"class/{name}/check.py": edited(CHECKER, 'return "reject"', f'return "{line}"')
            for name, line in kinds.items()
        }
    )
    write({"rubric.toml": edited(RUBRIC, "size = 3\nsuite = 120", "size = 1")})
    grades = grade("class --rubric rubric.toml")[2]
    assert [[each["kind"] for each in grades[name]["findings"]] for name in kinds] == [[], [], ["different-error"]]


@pytest.mark.slow
def test_a_command_may_take_a_file_and_the_reference_may_be_a_command(grade):
    reference = Path("course/reference.py").read_text(encoding="utf-8")
    command = f"typecheck=__import__('tcverify').Command({[*PYTHON, str(Path('course/check.py').absolute())]})"
    write({"course/check.py": CHECKER, "course/reference.py": edited(reference, "typecheck=typecheck", command)})
    write({"class/ann.py": CORRECT, "class/bob.py": CRASHES, "rubric.toml": "size = 3\nsuite = 60"})
    assert [each["score"] for each in grade("class --rubric rubric.toml")[2].values()] == [1, 0]
    lax = edited(CHECKER, "if x in env: return env[x]", ': return env.get(x, "Int")')
    write({"files/ann/check.py": CHECKER, "files/bob/check.py": lax})
    write({"rubric.toml": f"size = 1\nsuite = 20\ncommand = {json.dumps([*PYTHON, 'check.py', '{file}'])}"})
    assert [each["score"] for each in grade("files --rubric rubric.toml")[2].values()] == [1, 0]
    replayed = subprocess.run(replay_command("bob"), shell=True, cwd="files/bob", capture_output=True, text=True)
    assert replayed.stdout == "status 0\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ocamlopt"), reason="OCaml is not installed")
def test_the_ocaml_edition_of_the_course(grade, capfd):
    shutil.copytree(COURSE / "ocaml", "course/ocaml", ignore=shutil.ignore_patterns("starter"))
    assert dispatch(["new", "--driver", "ocaml", "course/reference.py", "--out", "course/ocaml/starter"]) == 0
    capfd.readouterr()
    for file in Path("course/ocaml/starter").iterdir():
        assert file.read_text().split() == (COURSE / "ocaml/starter" / file.name).read_text().split()
    rubric = Path("course/ocaml/rubric.toml")
    rubric.write_text("suite = 280\nprograms = 2000\n" + rubric.read_text())
    grades = grade("course/ocaml/submissions --rubric course/ocaml/rubric.toml", pdf=True)[2]
    assert {name: round(each["score"], 2) for name, each in grades.items()} == {
        "branches_not_compared": 7.89,
        "correct": 10,
        "does_not_compile": 0,
        "let_does_not_shadow": 8.89,
        "unbound_variable_crashes": 8.89,
    }
    assert "Not_found" in feedback("unbound_variable_crashes") and 'File "checker.ml"' in feedback("does_not_compile")
    assert all(Path(each["pdf"]).is_file() for each in grades.values())
