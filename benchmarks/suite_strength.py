"""How many faulty checkers a suite catches, among mutants that had no part in building it.

    python benchmarks/suite_strength.py [REFERENCE ...] [--cache DIR] [--misses] [--command]

The mutants here come from operators of their own, and any that `suite` also plants is dropped. One counts as
differing if the suite shows it, or an uncapped suite from another seed with twice the effort does, or a hunt aimed at
it does. With --command, the suite is built from the reference run as a command, and so with no look inside it.
"""

from __future__ import annotations

import argparse
import ast
import json
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from tcverify.adequacy.bench import Bench
from tcverify.adequacy.editing import Code, Definition, called_name, span
from tcverify.adequacy.exposing import Hunt
from tcverify.adequacy.horizon import Horizon
from tcverify.adequacy.planting import Planting
from tcverify.conformance.building import build_suite
from tcverify.conformance.cases import Suite
from tcverify.conformance.catching import bugs_for
from tcverify.conformance.watching import question_for
from tcverify.equivalence.disagreement import diff_question
from tcverify.equivalence.students import load_student
from tcverify.external.command import Command
from tcverify.model.definition import Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.outcomes import Fault
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.syntax import Tree, build, size_of
from tcverify.model.type_texts import write_value
from tcverify.runtime.loading import load_language, load_module, members_of
from tcverify.runtime.pool import isolated
from tcverify.search.question import Bounds, Job
from tcverify.search.runner import Runner
from tcverify.search.variation.sites import conforms

ROOT = Path(__file__).parent.parent
TUNED = ["tests/cases/course/reference.py", "benchmarks/deep/subref.py", "ml", "fj", "benchmarks/deep/pascal.py"]
HELD_OUT = [
    "tapl",
    "imp",
    "ownership",
    "tests/cases/deep/affine.py",
    "benchmarks/deep/system_f.py",
    "benchmarks/deep/effects.py",
]
MOST_MUTANTS, HUNTING_RUNS, FUEL = 250, 12_000, 64
OPPOSITES = {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot}
OPPOSITES |= {ast.IsNot: ast.Is, ast.Lt: ast.GtE, ast.GtE: ast.Lt, ast.Gt: ast.LtE, ast.LtE: ast.Gt}


def slips(definition: Definition, siblings: dict[str, set[str]]) -> Iterator[tuple[str, ast.AST, str]]:
    """What a student might write in place of one expression."""
    text = ast.unparse
    patterns = {n for each in definition.nodes if isinstance(each, ast.pattern) for n in ast.walk(each)}
    callees = {each.func for each in definition.nodes if isinstance(each, ast.Call)}
    for node in definition.nodes:
        match node:
            case _ if node in patterns or node in callees:
                pass
            case ast.Name(ctx=ast.Load()):
                yield from (("another variable", node, other) for other in bound_beside(node, definition))
            case ast.Attribute(value=value, attr=name, ctx=ast.Load()):
                yield from (("another field", node, f"{text(value)}.{n}") for n in sorted(siblings.get(name, ())))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                yield "opposite test", node, text(ast.Compare(left, [OPPOSITES[type(op)]()], [right]))
                if isinstance(op, ast.Eq | ast.NotEq):
                    sign = "==" if isinstance(op, ast.Eq) else "!="
                    yield "shallow equality", node, f"type({text(left)}) {sign} type({text(right)})"
                    first, second = (f"repr({text(each)})[:40]" for each in (left, right))
                    yield "equality that stops early", node, f"{first} {sign} {second}"
            case ast.Call(args=[_, _, *_] as arguments) if called_name(node) != "isinstance":
                swapped = [*arguments[:-2], arguments[-1], arguments[-2]]
                yield "swapped arguments", node, text(ast.Call(node.func, swapped, node.keywords))
            case ast.Dict(keys=[None, ast.expr() as key], values=[base, value]):
                yield "binding leaks", node, f"({text(base)}.update({{{text(key)}: {text(value)}}}) or {text(base)})"
                yield "outer bindings lost", node, f"{{{text(key)}: {text(value)}}}"
            case ast.Call(func=ast.Name(id="dict" | "set" | "list"), args=[copied], keywords=[]):
                yield "no copy", node, text(copied)
            case ast.Constant(value=bool(flag)):
                yield "opposite flag", node, f"(not {flag})"
            case ast.Constant(value=int(number)):
                yield "another number", node, str(number + 1)
            case ast.For(iter=items) | ast.comprehension(iter=items):
                yield "first item only", items, f"list({text(items)})[:1]"
                yield "last item skipped", items, f"list({text(items)})[:-1]"


def bound_beside(name: ast.Name, definition: Definition) -> list[str]:
    """The other variables that its arm has bound by then, if it is one of those, and so the most easily confused."""
    arms = [n for n in definition.nodes if isinstance(n, ast.match_case) and name in set(ast.walk(n))]
    arms += [n for n in definition.node.body if isinstance(n, ast.If) and name in set(ast.walk(n))]
    bound = [] if arms else definition.parameters
    for node in ast.walk(arms[0] if arms else definition.node):
        if isinstance(node, ast.MatchAs) and node.name:
            bound.append(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.lineno < name.lineno:
            bound.append(node.id)
    return sorted(set(bound) - {name.id, "_"}) if name.id in bound else []


def held_out_mutants(job: Job) -> list[Planting]:
    code = Code(job.question)
    checker = [each for each in code.definitions if not each.node.name.startswith("__")]
    planted = {(bug.node, bug.text) for bug in bugs_for(job)}
    siblings: dict[str, set[str]] = {}
    for cls in {held for each in checker for held in each.scope.values() if isinstance(held, type)}:
        fields = getattr(cls, "__dict__", {}).get("__annotations__", {})
        for name, annotation in fields.items():
            siblings.setdefault(name, set()).update(n for n in fields if n != name and fields[n] == annotation)
    found = [Planting(d, *slip) for d in checker for slip in slips(d, siblings) if slip[1:] not in planted]
    rare = [bug for bug in found if bug.change != "another variable"]
    common = [bug for bug in found if bug.change == "another variable"]
    rare = Random(0).sample(rare, min(len(rare), MOST_MUTANTS * 2 // 3))
    return rare + Random(0).sample(common, min(len(common), MOST_MUTANTS - len(rare)))


def label(bug: Planting) -> str:
    line, column = span(bug.node)[0]
    return f"{Path(bug.definition.file).name}:{line}:{column} {bug.change}: {ast.unparse(bug.node)} -> {bug.text}"


def shown(job: Job, language: Language, bugs: list[Planting], trees: Sequence[Tree]) -> dict[str, tuple[Tree, bool]]:
    """For each mutant that some program tells from the reference: the first that does, and whether by a crash."""
    bench, found = Bench(job, bugs, language.same_type), {}
    for tree in trees:
        plain = bench.run(tree)
        for number in plain.chances if plain.admitted or plain.is_rejected else ():
            if number not in found:
                ran = bench.run(tree, number)
                if not bench.agree(ran, plain) if ran.admitted and plain.admitted else ran.label != plain.label:
                    found[number] = tree, not (ran.admitted or ran.is_rejected)
    return {label(bugs[number]): each for number, each in found.items()}


def measure(language: Language, programs: list[str], known: dict[str, str | None], larger: list[str]) -> dict:
    """`known` has a witness, or None, for each mutant that has been searched for before."""
    syntax = compile_grammar(language.grammar, language.width, domains=language.domains)
    job = Job(question_for(language, syntax, [None]), Bounds(fuel=FUEL))
    bugs, trees = held_out_mutants(job), [read_program(each, syntax) for each in programs]
    caught = shown(job, language, bugs, trees)
    if rest := [bug for bug in bugs if label(bug) not in caught and label(bug) not in known]:
        found = shown(job, language, rest, [read_program(each, syntax) for each in larger])
        known |= {label(bug): None for bug in rest} | {k: to_sexpr(v[0], syntax.start) for k, v in found.items()}
        rest = [bug for bug in rest if label(bug) not in found]
        hunt = Hunt(Bench(job, rest, language.same_type), len(rest), Horizon(syntax, ((None, None),)), 2, True)
        hunt.run(sorted(trees, key=size_of)[::4], HUNTING_RUNS, math.inf, 10)
        for bug, exposure in zip(rest, hunt.exposures, strict=True):
            if exposure.witness and conforms(exposure.witness, syntax.start):
                known[label(bug)] = to_sexpr(exposure.witness, syntax.start)
    missed = {name: known[name] for name in map(label, bugs) if name not in caught and known[name]}
    known |= {name: to_sexpr(tree, syntax.start) for name, (tree, _) in caught.items()}
    return {"caught": len(caught), "crashes": sum(c for _, c in caught.values()), "missed": missed, "known": known}


def written_variants(name: str, language: Language, suite: Suite) -> dict[str, bool]:
    """Whether the suite catches each faulty checker that is written beside the reference."""
    variants = members_of(load_module(name), Language)
    syntax = compile_grammar(language.grammar, language.width, domains=language.domains)

    def is_caught(variant: Language) -> bool:
        runner = Runner(diff_question(load_student(variant, language, syntax), language, syntax), FUEL)
        return any(isinstance(runner.run(read_program(case.program, syntax)).label, Fault) for case in suite.cases)

    return {
        key: isolated(partial(is_caught, variant), None)
        for key, variant in variants.items()
        if variant.grammar is language.grammar and variant.typecheck != language.typecheck
    }


def serve(path: str) -> None:
    """Be the reference as a command."""
    language = load_language(path)
    syntax = compile_grammar(language.grammar, language.width, domains=language.domains)
    for line in sys.stdin:
        try:
            type_ = language.typecheck(build(read_program(line, syntax)))
            print("ok", write_value(type_, syntax), flush=True)
        except language.rejects:
            print("reject", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("references", nargs="*", default=TUNED + HELD_OUT)
    parser.add_argument("--cache", type=Path, help="where to keep the larger suites, and which mutants differ")
    parser.add_argument("--misses", action="store_true", help="list the mutants that the suite misses")
    parser.add_argument("--command", action="store_true")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve:
        return serve(arguments.serve)
    print("| Reference | CPU s | Programs | Mutants that differ | Caught | Not by a crash | Written bugs |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.references:
        path = str(ROOT / name) if (ROOT / name).is_file() else name
        language = load_language(path)
        syntax = compile_grammar(language.grammar, language.width, domains=language.domains)
        before = sum(os.times()[:4])
        command = Command([sys.executable, __file__, "--serve", path])
        suite = build_suite(replace(language, typecheck=command) if arguments.command else language, syntax, FUEL)
        seconds = sum(os.times()[:4]) - before
        file = arguments.cache and arguments.cache / (re.sub(r"\W", "_", name) + ".json")
        if file and file.exists():
            larger, known = json.loads(file.read_text())
        else:
            larger, known = [case.program for case in build_suite(language, syntax, FUEL, 10**6, 2, seed=1).cases], {}
        programs = [case.program for case in suite.cases]
        result = isolated(partial(measure, language, programs, known, larger), None)
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps([larger, result["known"]]))
        caught, quiet, missed = result["caught"], result["caught"] - result["crashes"], len(result["missed"])
        shares = f"{caught} ({caught / (caught + missed):.1%}) | {quiet} of {quiet + missed}"
        variants = written_variants(path, language, suite)
        shares += f" | {sum(variants.values())} of {len(variants)}"
        print(f"| {name} | {seconds:.1f} | {len(programs)} | {caught + missed} | {shares} |", flush=True)
        if arguments.misses:
            print(f"    {suite.caught} of {suite.planted} planted bugs; {len(larger)} larger", *suite.warnings)
            print("   ", *(key for key, is_caught in variants.items() if not is_caught))
            print("".join(f"    {mutant}\n        {program}\n" for mutant, program in result["missed"].items()))


if __name__ == "__main__":
    main()
