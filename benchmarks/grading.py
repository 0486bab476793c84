"""Grade a made-up class on `stlc` at depth 4, and measure the memory of one submission. Prints Markdown.

Submissions come in two styles: edited copies of the whole language, and bare functions that share none of its
structure. Exits 1 if any gets the wrong verdict.
"""

from __future__ import annotations

import argparse
import resource
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from measure import Run, run, seconds, table
from tcverify.languages import stlc

PASS, FAULT, ERROR = "no-counterexample", "counterexample", "error"

COPY = Path(stlc.__file__).read_text(encoding="utf-8")
BARE = """
from tcverify import IllTyped
from tcverify.languages.stlc import *

def lookup(name, env):
    for known, found in env:
        if known == name:
            return found
    raise IllTyped("unbound")

def typecheck(e, env=()):
    if isinstance(e, (True_, False_)):
        return Bool()
    if isinstance(e, Zero):
        return Nat()
    if isinstance(e, Var):
        return lookup(e.name, env)
    if isinstance(e, Succ) and typecheck(e.arg, env) == Nat():
        return Nat()
    if isinstance(e, Lam):
        return Arrow(e.annotation, typecheck(e.body, ((e.param, e.annotation), *env)))
    if isinstance(e, If):
        c, a, b = typecheck(e.condition, env), typecheck(e.then, env), typecheck(e.otherwise, env)
        if c == Bool() and a == b:
            return a
    if isinstance(e, App):
        f, a = typecheck(e.function, env), typecheck(e.argument, env)
        if isinstance(f, Arrow) and f.param == a:
            return f.result
    raise IllTyped("no rule applies")
"""
HOG = BARE.replace("    if isinstance(e, Zero):\n", "    if isinstance(e, Zero):\n        hoard()\n") + (
    "\ndef hoard():\n    heap = []\n    while True:\n        heap.append(bytearray(b'x') * 10**7)\n"
)

#: A style, a text in it and what replaces that, and the verdict that is due.
SUBMISSIONS = [
    (COPY, "", "", PASS),
    (BARE, "", "", PASS),
    (COPY, "        expect(argument, function.param)\n", "", FAULT),
    (BARE, " and a == b", "", FAULT),
    (COPY, "{**context, param: annotation}", "{param: annotation, **context}", FAULT),
    (BARE, "isinstance(f, Arrow) and ", "", FAULT),
    (COPY, "", "", PASS),
    (BARE, "", "", PASS),
    (COPY, "expect(self.type_of(condition, context), Bool())", "self.type_of(condition, context)", FAULT),
    (BARE, "return f.result", "return f.param", FAULT),
    (COPY, "{**context, param: annotation}", "context", FAULT),
    (BARE, "def lookup(name, env):", "def lookup(name, env)", ERROR),
]


def grade(folder: Path, *arguments: str, watch_memory: bool = False) -> Run:
    command = [sys.executable, "-m", "tcverify", "grade", "stlc", *arguments, "--depth", "4", "--json", "--fresh"]
    return run([*command, "--out", str(folder / "out")], 900, watch_memory)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many submissions")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, due = Path(scratch), []
        (folder / "class").mkdir()
        for number, (style, old, new, verdict) in enumerate(islice(cycle(SUBMISSIONS), arguments.count)):
            assert old in style, old
            (folder / f"class/student{number:04}.py").write_text(style.replace(old, new), encoding="utf-8")
            due.append(verdict)
        whole = grade(folder, str(folder / "class"), "--jobs", str(arguments.jobs))
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        time = f"{seconds(whole.seconds)} ({seconds(used.ru_utime + used.ru_stime)} of CPU)"
        rows = [(f"{arguments.count} submissions, {arguments.jobs} jobs", time)]
        for name, text in (("correct", BARE), ("that allocates without end", HOG)):
            (folder / "one.py").write_text(text, encoding="utf-8")
            peak = grade(folder, str(folder / "one.py"), watch_memory=True).megabytes
            rows.append((f"One submission, {name}: all processes", f"{peak:.0f} MB"))
    print(table(("Work", "Measured"), rows))
    verdicts = [each["verdict"] for each in whole.document.get("submissions", ())]
    if verdicts != due:
        print(f"expected {due}, but got {verdicts or whole.document}", file=sys.stderr)
    return int(verdicts != due)


if __name__ == "__main__":
    sys.exit(main())
