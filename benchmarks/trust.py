"""An attack on claims about programs of any size: mutate checkers and evaluators, and look for a claim that is false.

    python benchmarks/trust.py [--most N] [--seconds S] [LANG...]

Each mutant is analysed rule by rule, without the run on CPython that would otherwise back a claim up. Where that
claims anything, enumeration and guided search look for a counterexample whose types are within the claim.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import dataclasses
import enum
import io
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from tcverify.adequacy.editing import Code, Definition, Edit, edited, own_nodes, span, with_edits
from tcverify.adequacy.planting import mutants_of
from tcverify.errors import Stopped, UsageError
from tcverify.model import syntax
from tcverify.model.printing import to_sexpr
from tcverify.model.source import is_user_file, source_of
from tcverify.model.syntax import Tree, build, subtrees
from tcverify.runtime.loading import bundled_names, load_language
from tcverify.runtime.pool import isolated
from tcverify.search.enumerate import sweeping
from tcverify.search.events import Found
from tcverify.search.explore import exploration
from tcverify.search.options import Options
from tcverify.search.question import Bounds, Job
from tcverify.search.rules.analysis import Analysis
from tcverify.search.runner import Runner
from tcverify.soundness.claims import soundness_question

ROOT = Path(__file__).parent.parent
FOLDERS = "tests/search/rules/styles", "tests/search/rules/held_out", "benchmarks/deep", "benchmarks/suites"
ALL_TYPES = 99
#: How these languages name their sorts of types, and tag the tuples that are types.
_SORTS, _TAGS = ("type", "ty", "ann"), ("fun", "list", "->", "thunk", "array", "nat")
_OPPOSITES = {ast.Eq: "!=", ast.NotEq: "==", ast.Lt: "<=", ast.LtE: "<", ast.Is: "is not", ast.In: "not in"}


class Fate(enum.Enum):
    NO_CLAIM = "no claim"
    UNREFUTED = "claim, no counterexample"
    DEEPER = "claim, counterexample has deeper types"
    FALSE = "FALSE CLAIM"


def job_for(name: str) -> Job:
    language, options = load_language(name, None), Options()
    question = soundness_question(language, options.syntax(language), options.fuel_for(language))
    return Job(question, Bounds(fuel=options.fuel_for(language)))


def slips(definition: Definition) -> Iterator[tuple[ast.AST, str]]:
    """Small mistakes of any kind, which suit an evaluator as well as a checker."""
    for statement in own_nodes(definition.node):
        if isinstance(statement, ast.match_case | ast.If) or statement in definition.node.body:
            names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
            local = [each for each in names if each.id not in definition.scope and not hasattr(__builtins__, each.id)]
            for one, other in zip(local, local[1:] + local[:1], strict=True):
                if isinstance(one.ctx, ast.Load) and one.id != other.id and "self" not in (one.id, other.id):
                    yield one, other.id
        match statement:
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPPOSITES:
                yield statement, f"{ast.unparse(left)} {_OPPOSITES[type(op)]} {ast.unparse(right)}"
            case ast.Constant(value=bool() as value):
                yield statement, str(not value)
            case ast.Constant(value=int() as value):
                yield statement, str(1 - value)
            case ast.Attribute(attr=attribute, value=owner, ctx=ast.Load()):
                others = [each.attr for each in own_nodes(definition.node) if isinstance(each, ast.Attribute)]
                if following := [each for each in others[others.index(attribute) :] if each != attribute]:
                    yield statement, f"{ast.unparse(owner)}.{following[0]}"
            case ast.Dict(keys=[None, key], values=[rest, value]) if key is not None:
                yield statement, f"{{{ast.unparse(key)}: {ast.unparse(value)}, **{ast.unparse(rest)}}}"
            case ast.Call(func=ast.Name(id="reversed"), args=[items]):
                yield statement, ast.unparse(items)
            case ast.Expr(value=ast.Call()):
                yield statement, "pass"


def mutants(job: Job, most: int, random: Random) -> list[tuple[str, Edit]]:
    """The bugs that `mutate` plants, in the checker and the evaluator alike, and then slips up to `most` in all."""
    code = Code(job.question)
    planted = [(mutant.file, mutant.edit) for mutant in mutants_of(code, code.definitions)]
    others = {
        (definition.file, Edit(*span(node), text)): None
        for definition in code.definitions
        for node, text in slips(definition)
        if span(node)[0][0] == span(node)[1][0]
    }
    chosen = random.sample(planted, min(len(planted), most * 2 // 3))
    for file, edit in random.sample(list(others), len(others)):
        if len(chosen) < most and code.compiles(file, edited(source_of(file), [edit])):
            chosen.append((file, edit))
    return chosen


def claimed_depth(job: Job, deepest: int, paths: int) -> int:
    """The depth of types for which the analysis raises no alarm and refuses nothing; 0 if there is none."""
    question = job.question
    if question.functions is None:
        return 0
    question.adopt_edits()
    analysis = Analysis(question.functions, question.syntax, Random(0), {})
    for depth in range(1, deepest + 1):
        analysis.set_depth(depth)
        while not (analysis.is_done or analysis.alarms or analysis.runs > paths):
            analysis.advance(200)
        if analysis.alarms or analysis.refusal or not analysis.is_done:
            return depth - 1
        if not analysis.machine.world.bounded:
            return ALL_TYPES
    return deepest


def depth_of(value: object, fuel: int = 12) -> int:
    """Of a type: an instance or a tagged or named tuple is one level, and any other container is none."""
    if isinstance(value, tuple | list) and fuel:
        is_tagged = hasattr(value, "_fields") or (bool(value) and value[0] in _TAGS)
        return max((depth_of(each, fuel - 1) for each in value), default=0) + (1 if is_tagged else 0)
    if isinstance(value, dict):
        return depth_of(list(value.values()), fuel)
    if isinstance(value, enum.Enum | type) or value in ("int", "bool", "str"):
        return 1
    if dataclasses.is_dataclass(value) and fuel:
        held = [(getattr(value, field.name), str(field.type).lower()) for field in dataclasses.fields(value)]
        # A mutant may put None where a type belongs, which is then a base type.
        return 1 + depth_of(["int" if each is None and kind in _SORTS else each for each, kind in held], fuel - 1)
    is_instance = hasattr(value, "__dict__") and not callable(value)
    return 1 + depth_of(list(vars(value).values()), fuel - 1) if is_instance and fuel else 0


def type_depth(job: Job, tree: Tree) -> int:
    """The deepest type that is written, or that a function of the checker returns or is given with a subterm."""
    makers, deepest = {rule.make for rule in job.question.syntax.start.rules if isinstance(rule.make, type)}, 1
    for node in subtrees(tree):
        written = [child for child, sort in node.fields() if sort.name.lower() in _SORTS]
        deepest = max([deepest, *map(syntax.depth_of, written)])

    def watch(frame, event, result):  # type: ignore[no-untyped-def]
        nonlocal deepest
        if event == "return" and is_user_file(frame.f_code.co_filename):
            given = [frame.f_locals.get(name) for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]]
            if any(type(each) in makers for each in given):
                seen = [result, *(each for each in given[1:] if type(each) not in makers)]
                deepest = max(deepest, *map(depth_of, seen))

    Runner(job.question, job.bounds.fuel).restore()
    program = build(tree)
    sys.setprofile(watch)
    job.question.premise(program)
    sys.setprofile(None)
    return deepest


def counterexample(job: Job, engine: object, seconds: float) -> tuple[int, str] | None:
    """The one with the shallowest types among those that the engine reports."""
    found, end = [], time.process_time() + seconds
    with contextlib.suppress(UsageError):
        for event in engine.search(job):  # type: ignore[attr-defined]
            found += [event.tree] if isinstance(event, Found) else []
            if time.process_time() > end:
                break
    return min(((type_depth(job, tree), to_sexpr(tree, job.question.syntax.start)) for tree in found), default=None)


def attack(job: Job, deepest: int, paths: int, seconds: float) -> tuple[Fate, str]:
    claim = isolated(partial(claimed_depth, job, deepest, paths), 120)
    fate = Fate.UNREFUTED if claim else Fate.NO_CLAIM
    for engine, share in ((exploration, 1.0), (sweeping, 0.2)) if claim and seconds else ():
        with contextlib.suppress(Stopped), contextlib.redirect_stdout(io.StringIO()):
            if found := isolated(partial(counterexample, job, engine, seconds * share), 60):
                if found[0] <= claim:
                    return Fate.FALSE, f"claimed depth {claim}, but {found[1]} has types of depth {found[0]}"
                return Fate.DEEPER, ""
    return fate, ""


def campaign(name: str, most: int, deepest: int, paths: int, seconds: float) -> Iterator[tuple[Fate, str]]:
    job = job_for(name)
    for file, edit in mutants(job, most, Random(0)):
        fate, details = attack(with_edits(job, {file: [edit]}), deepest, paths, seconds)
        yield fate, f"{Path(file).name}:{edit.start[0]}:{edit.start[1]} to `{edit.text}`: {details}"


def every_language() -> Iterator[str]:
    files = [str(path) for folder in FOLDERS for path in sorted((ROOT / folder).glob("*.py"))]
    for name in [*(name for name in bundled_names() if ":" not in name), *files]:
        with contextlib.suppress(UsageError):
            job_for(name)
            yield name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*")
    parser.add_argument("--most", type=int, default=100, help="mutants of each language that is itself cleared")
    parser.add_argument("--seconds", type=float, default=0.6, help="of guided search against each claim")
    parser.add_argument("--paths", type=int, default=3_000, help="rule instances for each mutant")
    arguments = parser.parse_args()
    totals: Counter[Fate] = Counter()
    for name in arguments.languages or list(every_language()):
        # Mutants of a language that is refused as it stands can hardly gain a claim, so a few will do.
        is_cleared = attack(job_for(name), 1, arguments.paths, 0)[0] is not Fate.NO_CLAIM
        fates: Counter[Fate] = Counter()
        for fate, details in campaign(name, arguments.most if is_cleared else 3, 3, arguments.paths, arguments.seconds):
            fates[fate] += 1
            if fate is Fate.FALSE:
                print(f"  {details}", flush=True)
        print(f"{Path(name).stem}: " + ", ".join(f"{n} {fate.value}" for fate, n in fates.items()), flush=True)
        totals += fates
    print(f"{totals.total()} mutants: " + ", ".join(f"{totals[fate]} {fate.value}" for fate in Fate))
    return 1 if totals[Fate.FALSE] else 0


if __name__ == "__main__":
    sys.exit(main())
