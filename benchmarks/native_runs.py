"""What a native run costs beside a plain loop over the same checker, and how soon `check` finds a shallow crash.

    python benchmarks/native_runs.py rates [NAME ...]    # programs a CPU second; a NAME is a kind or a bundled language
    python benchmarks/native_runs.py crash [KIND ...]    # seconds from the start of `tcverify check` to its report
    python benchmarks/native_runs.py write KIND FOLDER   # one of the generated projects, to look at or to profile

The plain loop builds and checks the same programs with the user's own code: no fuel, and nothing put back.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import TypeAlias

from tcverify.model.grammar import compile_grammar
from tcverify.model.hints import SIGNALS
from tcverify.model.outcomes import Ending
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Tree, build
from tcverify.runtime.loading import load_language
from tcverify.runtime.pool import isolated
from tcverify.search.enumerate.sweeping import Enumeration
from tcverify.search.events import Found
from tcverify.search.explore import exploration
from tcverify.search.question import Bounds, Job
from tcverify.search.runner import Runner
from tcverify.soundness.claims import soundness_question

PROGRAMS, BATCH, ROUNDS, SECONDS_A_ROUND, SIZE = 600, 20, 30, 0.05, 8

#: Each call starts on the same runs again.
Runs: TypeAlias = Callable[[], Iterator[object]]


@dataclass(frozen=True)
class Kind:
    """How many of each thing a project has, in each of its modules."""

    functions: int = 2
    classes: int = 1
    signatures: int = 1
    objects: int = 1
    caches: int = 1
    #: Each run binds names in the table of signatures, and draws on a counter.
    stateful: bool = False
    #: Each run calls a library function that could change anything, for all that tcverify knows.
    opaque: bool = False


KINDS = {
    "tiny": Kind(),
    "code": Kind(functions=60, classes=10),
    "tables": Kind(signatures=125),
    "objects": Kind(objects=75),
    "caches": Kind(caches=25),
    "stateful": Kind(signatures=125, stateful=True),
    "all": Kind(60, 10, 125, 75, 25, stateful=True),
    "opaque": Kind(signatures=125, opaque=True),
}
BUNDLED = ("arithmetic", "stlc", "ml", "imp", "fj")

CORE = """
import itertools
from dataclasses import dataclass

class CheckError(Exception): pass

@dataclass(frozen=True)
class Base:
    name: str

INT, BOOL = Base("int"), Base("bool")

@dataclass
class Signature:
    parameters: list
    result: Base
    options: dict

class Symbol:
    def __init__(self, name, type):
        self.name, self.type, self.uses = name, type, []

class Operator:
    __slots__ = ("name", "result")
    def __init__(self, name, result):
        self.name, self.result = name, result

class Scope:
    def __init__(self, names, parent=None):
        self.names, self.parent = names, parent
    def lookup(self, name):
        if name in self.names:
            return self.names[name]
        if self.parent is None:
            raise CheckError(f"unbound name {name}")
        return self.parent.lookup(name)

BUILTINS, SYMBOLS, OPERATORS, PASSES, RULES = {}, {}, {}, {}, {}
serials = itertools.count()
"""
FUNCTION = """
def lower_{n}(node, scope, options=None):
    found = []
    for index, child in enumerate(node.children):
        if child.kind == "k{n}" and index > {n}:
            found.append(scope.lookup(child.name))
        elif options:
            child.note = f"{{index}} of {n}"
    return found
PASSES["{m}.lower_{n}"] = lower_{n}
"""
CLASS = """
class Pass{n}:
    order = [{n}]
    def __init__(self, scope):
        self.scope, self.errors = scope, []
    def visit(self, node):
        return getattr(self, "visit_" + node.kind)(node)
    def visit_block(self, node):
        return [self.visit(each) for each in node.body]
    def visit_name(self, node):
        try:
            return self.scope.lookup(node.name)
        except CheckError as error:
            self.errors.append(error)
PASSES["{m}.Pass{n}"] = Pass{n}
"""
CACHE = """
@functools.lru_cache(maxsize=None)
def width_{n}(type):
    return len(type.name) + {n}
RULES["{m}.{n}"] = counting(width_{n})
"""
PART = """
import functools
from core import *

def counting(rule):
    calls = 0
    def counted(type):
        nonlocal calls
        calls += 1
        return rule(type)
    return counted

for n in range({kind.signatures}):
    BUILTINS[f"f{m}_{{n}}"] = Signature([BOOL if {m} % 2 else INT], INT, {{"pure": True}})
for n in range({kind.objects}):
    SYMBOLS[f"s{m}_{{n}}"] = Symbol(f"s{{n}}", INT)
    OPERATORS[f"o{m}_{{n}}"] = Operator(f"o{{n}}", INT)
"""
LANGUAGE = """
from __future__ import annotations
import operator
from dataclasses import dataclass
from typing import Literal
from tcverify import Language
from core import *
import {parts}

@dataclass
class Lit:
    value: int | bool
@dataclass
class Var:
    name: Literal["x", "y", "s0_0"]
@dataclass
class Add:
    left: Term
    right: Term
@dataclass
class If:
    test: Term
    then: Term
    other: Term
@dataclass
class Let:
    name: Literal["x", "y"]
    value: Term
    body: Term
@dataclass
class Call:
    function: Literal["f0_0", "f1_0"]
    argument: Term
Term = Lit | Var | Add | If | Let | Call

GLOBALS = Scope(SYMBOLS)
bound = 0

class Checker:
    def __init__(self, passes=()):
        self.passes = [PASSES[name] for name in passes]
    def check(self, term, scope):
        return getattr(self, "check_" + type(term).__name__)(term, scope)
    def expect(self, term, scope, wanted):
        found = self.check(term, scope)
        if found != wanted:
            raise CheckError(f"expected {{wanted.name}}, found {{found.name}}")
        return found
    def check_Lit(self, term, scope):
        return BOOL if isinstance(term.value, bool) else INT
    def check_Var(self, term, scope):
        return scope.lookup(term.name).type
    def check_Add(self, term, scope):
        self.expect(term.left, scope, INT)
        self.expect(term.right, scope, INT)
        return OPERATORS["o0_0"].result
    def check_If(self, term, scope):
        self.expect(term.test, scope, BOOL)
        return self.expect(term.other, scope, self.check(term.then, scope))
    def check_Let(self, term, scope):
        global bound
        symbol = Symbol(term.name, self.check(term.value, scope))
        RULES["0.0"](symbol.type)
        if {kind.stateful}:
            bound += 1
            BUILTINS[term.name] = Signature([], symbol.type, {{"serial": next(serials)}})
        return self.check(term.body, Scope({{term.name: symbol}}, scope))
    def check_Call(self, term, scope):
        signature = BUILTINS[term.function]
        self.expect(term.argument, scope, signature.parameters[0])
        return signature.result

class Crashing(Checker):
    def check_Call(self, term, scope):
        if isinstance(term.argument, Add):
            return BUILTINS[term.function].parameters[1]
        return super().check_Call(term, scope)

def evaluate(term, env):
    match term:
        case Lit(value): return value
        case Var(name): return env.get(name, 0)
        case Add(left, right): return evaluate(left, env) + evaluate(right, env)
        case If(test, then, other): return evaluate(then if evaluate(test, env) else other, env)
        case Let(name, value, body): return evaluate(body, {{**env, name: evaluate(value, env)}})
        case Call(_, argument): return int(evaluate(argument, env))

def checking(checker):
    def typecheck(term):
        if {kind.opaque}:
            operator.setitem([0], 0, 1)
        return checker().check(term, GLOBALS)
    return Language(Term, typecheck, lambda term: evaluate(term, {{}}), rejects=(CheckError,))

language, crashing = checking(Checker), checking(Crashing)
"""


def write_project(name: str, folder: Path) -> Path:
    """The file that defines `language`, which is sound, and `crashing`, whose checker crashes on four nodes."""
    kind, modules = KINDS[name], 2 if name == "tiny" else 40
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "core.py").write_text(CORE)
    for m in range(modules):
        repeated = (FUNCTION, kind.functions), (CLASS, kind.classes), (CACHE, kind.caches)
        pieces = [template.format(m=m, n=n) for template, count in repeated for n in range(count)]
        (folder / f"part{m}.py").write_text(PART.format(m=m, kind=kind) + "".join(pieces))
    (folder / "lang.py").write_text(LANGUAGE.format(kind=kind, parts=", ".join(f"part{m}" for m in range(modules))))
    return folder / "lang.py"


def serve(prepare: Callable[[], Runs], pipe: Connection) -> None:
    """At each request, send how many runs each batch had, and the CPU seconds that it took."""
    runs = prepare()
    while pipe.recv():
        pending, deadline, batches = runs(), time.process_time() + SECONDS_A_ROUND, []
        while len(batches) < PROGRAMS // BATCH and (began := time.process_time()) < deadline:
            batches.append((len(list(islice(pending, BATCH))), time.process_time() - began))
        pipe.send(batches)


def rates(*loops: Callable[[], Runs]) -> list[float]:
    """Runs a CPU second. Each loop has a process, and they take turns, so that a busy machine slows all alike.

    A batch counts at its best over the rounds, which leaves out work that is done only once.
    """
    pipes = [multiprocessing.Pipe() for _ in loops]
    for loop, (_, theirs) in zip(loops, pipes, strict=True):
        multiprocessing.get_context("fork").Process(target=serve, args=(loop, theirs), daemon=True).start()
        theirs.close()
    bests: list[dict[int, tuple[int, float]]] = [{} for _ in loops]
    for _ in range(ROUNDS):
        for (ours, _), best in zip(pipes, bests, strict=True):
            ours.send(True)
            for number, batch in enumerate(ours.recv()):
                best[number] = min(best.get(number, batch), batch)
    for ours, _ in pipes:
        ours.send(False)
    return [sum(runs for runs, _ in best.values()) / sum(seconds for _, seconds in best.values()) for best in bests]


def plain_loop(job: Job, trees: list[Tree]) -> Runs:
    premise, conclusion, admitted = job.question.premise, job.question.conclusion, Ending.ADMITTED

    def run(tree: Tree) -> None:
        try:
            program = build(tree)
            label, type_ = premise(program)
            if label is admitted:
                conclusion(program, type_)
        except (Exception, *SIGNALS):
            pass

    return partial(map, run, trees)


def runner_loop(job: Job, trees: list[Tree], logging: bool) -> Runs:
    return partial(map, Runner(job.question, job.bounds.fuel, logging).run, trees)


def enumerate_loop(job: Job, size: int) -> Runs:
    return partial(Enumeration(job).outcomes, UNBOUNDED, size)


def ending(job: Job, trees: list[Tree]) -> list[Tree]:
    """Without fuel, the plain loop could not run the rest."""
    runner = Runner(job.question, job.bounds.fuel)
    return [tree for tree in trees if runner.run(tree).label not in (Ending.OUT_OF_FUEL, Ending.UNDECIDED)]


def enumerated(job: Job, size: int) -> list[Tree]:
    """The least program that each of the first runs of `enumerate` stands for."""
    enumeration = Enumeration(job)
    return [enumeration.program.completion() for _ in islice(enumeration.outcomes(UNBOUNDED, size), PROGRAMS)]


def job_for(target: str) -> Job:
    language = load_language(target)
    syntax = compile_grammar(language.grammar, language.width, language.limits, language.domains)
    return Job(soundness_question(language, syntax, 64), Bounds())


def print_rates(name: str, target: str) -> None:
    job = job_for(target)
    syntax = job.question.syntax
    space = Space(syntax)
    sampler = Sampler(space, Random(0))

    def apart(function: Callable[..., object], *arguments: object):
        return isolated(partial(function, job, *arguments), 600, shared=syntax.rules)

    def runnable(trees: list[Tree]) -> list[Tree]:
        return trees if name in KINDS else apart(ending, trees)

    trees = runnable([sampler.tree(syntax.start, UNBOUNDED, n % 12) for n in range(PROGRAMS)])
    size = space.least_size(syntax.start, UNBOUNDED) + SIZE
    plain, run, logged, same, lazy = rates(
        partial(plain_loop, job, trees),
        partial(runner_loop, job, trees, logging=False),
        partial(runner_loop, job, trees, logging=True),
        partial(plain_loop, job, runnable(apart(enumerated, size))),
        partial(enumerate_loop, job, size),
    )
    print(
        f"{name:11}{plain:9,.0f}{run:9,.0f}{plain / run:7.2f}{logged:9,.0f}{plain / logged:7.2f}"
        f"{same:9,.0f}{lazy:10,.0f}{same / lazy:7.2f}",
        flush=True,
    )


def timed(folder: Path, *command: str) -> tuple[float, float, int]:
    """Seconds on the clock and of CPU, and the exit code."""
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    code = subprocess.run([sys.executable, *command], cwd=folder, capture_output=True, check=False).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, code


def seconds_to_a_find(job: Job) -> float:
    """CPU seconds that guided search takes to its first find, from a loaded language."""
    began = time.process_time()
    next(event for event in exploration.search(job) if isinstance(event, Found))
    return time.process_time() - began


def print_crash(name: str, file: Path) -> None:
    _, importing, _ = timed(file.parent, "-B", str(file))
    job = job_for(f"{file}:crashing")
    finding = isolated(partial(seconds_to_a_find, job), 600)
    clock, cpu, code = timed(file.parent, "-m", "tcverify", "check", f"{file}:crashing")
    verdict = "found" if code == 1 else f"exit {code}"
    print(f"{name:11}{importing:12.2f}{finding:17.2f}{cpu:12.2f}{clock:14.2f}  {verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["rates", "crash", "write"])
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    if arguments.what == "write":
        print(write_project(arguments.names[0], Path(arguments.names[1])))
        return
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "crash":
            print(f"{'':11} import, CPU  first find, CPU  check, CPU  check, clock")
            for name in arguments.names or KINDS:
                print_crash(name, write_project(name, Path(folder, name)))
            return
        print(f"{'':11}    plain   Runner  ratio  logging  ratio    plain enumerate  ratio")
        for name in arguments.names or (*KINDS, *BUNDLED):
            print_rates(name, str(write_project(name, Path(folder, name))) if name in KINDS else name)


if __name__ == "__main__":
    main()
