"""How often the rule that is blamed is the one that a bug was planted in.

    python benchmarks/blame_accuracy.py [LANGUAGE ...] [--misses] [--fit]

The bugs are the variants of the bundled and the deep languages, and `mutate`'s mutants of each: up to 24 that `check`
kills, and 6 for `diff`; 10 and 3 of those again with two others planted as well. Nine more languages have bugs that
were written as slips, in tests/cases/blame/written/bugs.toml. A suspect is right if it is the very arm that was edited,
or lies in a function that the variant overrides. The other witnesses are kept in blame_witnesses.json; a bug that has
none there is searched for.
`--fit` prints weights for tcverify/blame/ranking.py, fitted on the languages that are not held out.
"""

from __future__ import annotations

import argparse
import ast
import inspect
import json
import math
import pickle
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from measure import RESULTS, table

from tcverify import Language
from tcverify.adequacy.editing import Code, Edit, edited, span
from tcverify.adequacy.horizon import Horizon
from tcverify.adequacy.measuring import Measurement
from tcverify.adequacy.planting import Planting, plantings
from tcverify.adequacy.sighting import checker_among, entered_by_the_premise
from tcverify.blame.arms import Arm, ArmFinder
from tcverify.blame.involvement import DECISIVE, Role
from tcverify.blame.localising import Localiser
from tcverify.cpython import nested_code
from tcverify.equivalence.disagreement import diff_question
from tcverify.equivalence.students import load_student
from tcverify.errors import InternalError, Stopped
from tcverify.files import write_atomically
from tcverify.model.examples import read_examples
from tcverify.model.outcomes import Fault
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.source import source_of
from tcverify.runtime.loading import load_module, members_of
from tcverify.runtime.pool import isolated
from tcverify.search.inquiry import search
from tcverify.search.options import Options
from tcverify.search.question import Job
from tcverify.search.runner import Runner
from tcverify.soundness.claims import soundness_question

ROOT = Path(__file__).resolve().parent.parent
WITNESSES = ROOT / "benchmarks" / "blame_witnesses.json"
BUNDLED = [
    "arithmetic",
    "dot",
    "fj",
    "guards",
    "imp",
    "let_arithmetic",
    "minijava",
    "ml",
    "ownership",
    "stlc",
    "tapl",
    "typescript",
]
FILES = {name: ROOT / "languages" / f"{name}.py" for name in BUNDLED} | {
    path.stem: path
    for folder in ("benchmarks/deep", "tests/cases/deep", "tests/cases/blame")
    for path in sorted((ROOT / folder).glob("*.py"))
    if path.stem != "bundled_blind"  # it only gives other bounds to bundled variants
}
WRITTEN = ROOT / "tests" / "cases" / "blame" / "written"
SLIPS = tomllib.loads((WRITTEN / "bugs.toml").read_text(encoding="utf-8"))
#: No weight was fitted on these.
HELD_OUT = [
    "flow",
    "guards",
    "let_arithmetic",
    "minijava",
    "ownership",
    "pascal",
    "system_f",
    "gradual",
    "bidirectional",
    "cells",
    "queries",
    "rewriting",
]
MOST = {"check": 24, "diff": 6}
MOST_MIXED = {"check": 10, "diff": 3}
#: Signs that are too rare to be learnt from these bugs alone, with the weights that they are drawn towards.
TELLING = {"feeds a crash": 2, "drops a part": 2, "drops a premise": 2, "shadows in all": 2, "says the converse": -3}


class Case(NamedTuple):
    language: str
    #: "variant", "written", "check" or "diff"; after "mixed", if the bug has two others beside it.
    kind: str
    name: str
    #: For each suspect, the likeliest first: its name, whether it is right, and the features against it.
    suspects: list[tuple[str, bool, dict[str, float]]]
    seconds: float

    @property
    def rank(self) -> float:
        return next((number for number, (_, is_right, _) in enumerate(self.suspects, 1) if is_right), math.inf)


def job_for(language: Language, student: str | None = None) -> Job:
    options = Options()
    syntax = options.syntax(language)
    if student is not None:
        return options.job(language, diff_question(load_student(student, language, syntax), language, syntax))
    return options.job(language, soundness_question(language, syntax, options.fuel_for(language)))


def bugs_in(path: Path, examples: list[str]) -> dict[str, Planting]:
    """By a name that outlasts edits elsewhere in the file. Only for a worker."""
    job = job_for(load_module(str(path)).language)
    code, seen = Code(job.question), Counter[str]()
    given = [read_program(text, job.question.syntax) for text in examples]
    named = {}
    for bug in plantings(code, checker_among(code, entered_by_the_premise(job, 300, given))):
        name = f"{bug.definition.name}: {ast.unparse(bug.node)[:60]} => {bug.text[:60]}"
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = bug
    return named


def edit_of(bug: Planting) -> Edit:
    start, end = span(bug.node)
    gap = "\n" * (end[0] - start[0])
    return Edit(start, end, f"({bug.text}{gap})" if gap and isinstance(bug.node, ast.expr) else bug.text + gap)


def hunted(path: Path, examples: list[str], kind: str) -> dict[str, str]:
    """A shrunk witness for some of the mutants, from the hunt that `mutate` also uses. Only for a worker."""
    bugs, language = bugs_in(path, examples), load_module(str(path)).language
    names = Random(0).sample(list(bugs), min(len(bugs), 3 * MOST[kind]))
    job = job_for(language)
    syntax, work = job.question.syntax, 40_000 if kind == "check" else 3_000
    starts = tuple(read_program(text, syntax) for text in examples)
    measurement = Measurement(language.same_type, job, Horizon(syntax), starts, None, work, 60, 3, kind == "diff")
    exposures = measurement._hunt([bugs[name] for name in names]).exposures
    found = [
        (name, to_sexpr(each.witness, syntax.start))
        for name, each in zip(names, exposures, strict=True)
        if each.witness
    ]
    return dict(found[: MOST[kind]])


def witnesses_of(path: Path, known: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    module = load_module(str(path))
    variants = known.setdefault("variant", {})
    for name, language in members_of(module, Language).items():
        if name not in variants and overridden_lines(language, module.language):
            job = job_for(language)
            given = getattr(module, "WITNESSES", {}).get(name)
            trees = read_examples([given], job.question.syntax) if given else None
            trees = trees or [each.tree for each in search(job, Options().plan()).witnesses.values()]
            variants |= [(name, to_sexpr(tree, job.question.syntax.start)) for tree in trees]
    for kind in MOST:
        if kind not in known:
            known[kind] = isolated(partial(hunted, path, readable(path, variants), kind), 120)
    return known


def readable(path: Path, variants: dict[str, str]) -> list[str]:
    """The witnesses of the variants that have the sound language's grammar."""
    module = load_module(str(path))
    return [text for name, text in variants.items() if getattr(module, name).grammar is module.language.grammar]


def overridden_lines(variant: Language, sound: Language) -> set[int]:
    """The lines of what a variant has in place of the sound language's own."""

    def classes(language: Language) -> set[type]:
        owners = []
        for function in filter(None, (language.typecheck, language.evaluate, language.step)):
            owners.append(getattr(function, "__self__", None))
            owners += [function.__globals__.get(name) for name in function.__code__.co_names]
        return {owner if isinstance(owner, type) else type(owner) for owner in owners}

    spans = [inspect.getsourcelines(cls) for cls in classes(variant) - classes(sound) if cls.__module__ != "builtins"]
    return {first + offset for lines, first in spans for offset in range(len(lines))}


def arm_at(file: str, line: int) -> Arm | None:
    finder = ArmFinder()
    divisions = filter(None, map(finder.division, nested_code(compile(source_of(file), file, "exec"))))
    arms = [division.spots[line].arm if line in division.spots else division.whole for division in divisions]
    return min((arm for arm in arms if arm.line <= line <= arm.end_line), key=lambda arm: -arm.line, default=None)


def blamed(path: Path, kind: str, name: str, program: str, mutant: Path | None, lines: list[int]) -> Case | None:
    """None if the program is no witness of the bug on the first of the lines alone. Only for a worker."""
    module, is_a_diff = load_module(str(path)), kind.endswith("diff")
    if mutant is None:
        job, overridden = job_for(getattr(module, name)), overridden_lines(getattr(module, name), module.language)
    else:
        job = job_for(module.language, str(mutant)) if is_a_diff else job_for(load_module(str(mutant)).language)
    if is_a_diff:
        itself = job_for(module.language, str(path)).question
        if isinstance(Runner(itself, None).run(read_program(program, itself.syntax)).label, Fault):
            return None  # its types have no equality, so that the sound checker disagrees with itself
    tree, began = read_program(program, job.question.syntax), time.process_time()
    localiser = Localiser(job, tree)
    localiser.conclude()
    seconds, planted = time.process_time() - began, [arm_at(str(mutant), line) for line in lines]
    if any(each.arm in planted[1:] for each in localiser.candidates):
        return None
    suspects = [
        (each.arm.name, each.arm == planted[0] if mutant else each.arm.end_line in overridden, each.features)
        for each in localiser.candidates
    ]
    return Case(path.stem, kind, name, suspects, seconds) if isinstance(localiser.label, Fault) else None


def places_of(path: Path, examples: list[str]) -> dict[str, Edit]:
    return {name: edit_of(bug) for name, bug in bugs_in(path, examples).items()}


def cases_of(path: Path, witnesses: dict[str, dict[str, str]], folder: Path) -> Iterator[Case]:
    edits = isolated(partial(places_of, path, readable(path, witnesses["variant"])), 60)
    for number, (kind, names, program) in enumerate(trials(witnesses, edits)):
        mutant, own = None, [edits[name] for name in names if kind != "variant"]
        if own:
            mutant = folder / f"{path.stem}_{number}.py"
            mutant.write_text(edited(path.read_text(encoding="utf-8"), own), encoding="utf-8")
        yield from tried(path, kind, names[0], program, mutant, [each.start[0] for each in own])


def written_cases_of(language: str, folder: Path) -> Iterator[Case]:
    source = (path := WRITTEN / f"{language}.py").read_text(encoding="utf-8")
    slips, random = SLIPS[language], Random(0)
    lines = {name: source.count("\n", 0, source.index(slip["old"])) + 1 for name, slip in slips.items()}
    for name, slip in slips.items():
        others = random.sample([other for other in slips if abs(lines[other] - lines[name]) > 2], 2)
        for kind, names in ("written", [name]), ("mixed written", [name, *others]):
            text, mutant = source, folder / f"{language}_{name.replace('-', '_')}_{len(names)}.py"
            for each in names:
                text = text.replace(slips[each]["old"], slips[each]["new"], 1)
            mutant.write_text(text, encoding="utf-8")
            yield from tried(path, kind, name, slip["witness"], mutant, [lines[each] for each in names])


def tried(path: Path, kind: str, name: str, program: str, mutant: Path | None, lines: list[int]) -> list[Case]:
    try:
        case = isolated(partial(blamed, path, kind, name, program, mutant, lines), 60)
    except (Stopped, InternalError) as error:
        print(f"{path.stem}, {name}: {error}")
        case = Case(path.stem, kind, name, [], 0.0)
    return [case] if case else []


def trials(witnesses: dict[str, dict[str, str]], edits: dict[str, Edit]) -> Iterator[tuple[str, list[str], str]]:
    """Each one's kind, its bugs and its witness. A search would not have come to the others of a mixture first."""
    for kind, programs in witnesses.items():
        yield from ((kind, [name], text) for name, text in programs.items() if kind == "variant" or name in edits)
    for kind, most in MOST_MIXED.items():
        yield from ((f"mixed {kind}", *each) for each in mixtures(witnesses[kind], edits, most))


def mixtures(programs: dict[str, str], edits: dict[str, Edit], most: int) -> Iterator[tuple[list[str], str]]:
    sizes = {name: text.count(" ") for name, text in sorted(programs.items()) if name in edits}
    random = Random(0)
    for name in random.sample(list(sizes), min(len(sizes), most)):
        by_line = {edits[other].start[0]: other for other in sizes if sizes[other] >= sizes[name]}
        others = [
            other
            for line, other in by_line.items()
            if line == edits[other].end[0] and not edits[name].start[0] <= line <= edits[name].end[0]
        ]
        if len(others) >= 2:
            yield [name, *random.sample(others, 2)], programs[name]


def fitted(cases: list[Case], rounds: int = 400, penalty: float = 0.002) -> dict[str, float]:
    """Weights under which the right suspect is likeliest, by a softmax over each case's. See `importance`.

    A mutant often leaves a name unread, so each case is also given with that sign made noise. The weights of the
    roles that single a judgement out are drawn towards 2, and most others towards 0.
    """
    cases = [case for case in cases if case.rank < math.inf and all(features for *_, features in case.suspects)]
    cases += [case._replace(suspects=list(map(blurred, case.suspects))) for case in cases]
    cases = [case._replace(suspects=[(*head, +Counter(signs)) for *head, signs in case.suspects]) for case in cases]
    prior = Counter[str](TELLING | {role.name: 2 for role in DECISIVE | {Role.RAISES}})
    weights, momentum = prior.copy(), Counter[str]()
    for _ in range(rounds):
        gradient = Counter[str]({sign: penalty * (prior[sign] - weight) for sign, weight in weights.items()})
        for case in cases:
            odds = [math.exp(sum(weights[s] * x for s, x in features.items())) for *_, features in case.suspects]
            total, right = (
                sum(odds),
                sum(odd for odd, (_, is_right, _) in zip(odds, case.suspects, strict=True) if is_right),
            )
            for odd, (_, is_right, features) in zip(odds, case.suspects, strict=True):
                pull = (is_right * odd / right - odd / total) * importance(case) / len(cases)
                for sign, strength in features.items():
                    gradient[sign] += pull * strength
        for sign, slope in gradient.items():
            momentum[sign] = 0.9 * momentum[sign] + slope
            weights[sign] += 0.4 * momentum[sign]
    return {sign: round(weight, 1) for sign, weight in weights.items()}


def importance(case: Case) -> int:
    """A bug that no tool planted counts twice, and so does one in a bundled language."""
    return (2 if case.kind.endswith(("variant", "written")) else 1) * (2 if case.language in BUNDLED else 1)


def blurred(suspect: tuple[str, bool, dict[str, float]]) -> tuple[str, bool, dict[str, float]]:
    name, is_right, features = suspect
    return name, is_right, features | {"ignores a name": features["helper"] if len(name) % 5 == 0 else 0.0}


def summary(cases: list[Case]) -> str:
    groups = {
        "Bundled variants": [c for c in cases if c.kind == "variant" and c.language in BUNDLED],
        "Their killed mutants": [c for c in cases if c.kind == "check" and c.language in BUNDLED],
        "Deep variants": [c for c in cases if c.kind == "variant" and c.language not in BUNDLED],
        "Their mutants": [c for c in cases if c.kind == "check" and c.language not in BUNDLED],
        "Written slips, fitted languages": [c for c in cases if c.kind == "written" and c.language not in HELD_OUT],
        "Written slips, held-out languages": [c for c in cases if c.kind == "written" and c.language in HELD_OUT],
        "Bugs beside two others": [c for c in cases if c.kind.startswith("mixed")],
        "Mutants under diff": [c for c in cases if c.kind == "diff"],
        "All, fitted languages": [c for c in cases if c.language not in HELD_OUT],
        "All, held-out languages": [c for c in cases if c.language in HELD_OUT],
    }
    rows = []
    for title, group in groups.items():
        if group:
            shares = [f"{sum(case.rank <= most for case in group) / len(group):.0%}" for most in (1, 3)]
            rows.append([title, len(group), *shares, f"{sorted(c.seconds for c in group)[len(group) // 2]:.2f}"])
    return table(["Bugs", "Count", "First", "Top three", "CPU seconds, median"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("languages", nargs="*", default=[*FILES, *SLIPS])
    parser.add_argument("--misses", action="store_true", help="list the bugs that were not blamed first")
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    known = json.loads(WITNESSES.read_text(encoding="utf-8")) if WITNESSES.exists() else {}
    cases: list[Case] = []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.languages:
            if name in SLIPS:
                own = list(written_cases_of(name, Path(folder)))
            else:
                known[name] = isolated(partial(witnesses_of, FILES[name], known.get(name, {})), None)
                write_atomically(WITNESSES, json.dumps(known, indent=1, sort_keys=True) + "\n")
                own = list(cases_of(FILES[name], known[name], Path(folder)))
            write_atomically(RESULTS / "blame" / f"{name}.pickle", pickle.dumps(list(map(tuple, own))))
            cases += own
    for case in cases if options.misses else ():
        if case.rank > 1:
            print(f"{case.language}, {case.kind}, {case.name}: {case.rank}; {[name for name, *_ in case.suspects[:3]]}")
    print(summary(cases))
    if options.fit:
        print(json.dumps(fitted([case for case in cases if case.language not in HELD_OUT]), indent=4))


if __name__ == "__main__":
    main()
