"""The bundled models of TypeScript and Java against tsc and javac, which must be on the PATH.

    python benchmarks/honest_models.py [--programs N] [--seed N] [typescript minijava:covariant-arrays ...]

A model may be stricter than its compiler, but must accept nothing that the compiler rejects. The exit code is 1 if
one does. Random programs are nearly all ill typed, so these are mutants of programs that the model accepts.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from random import Random

from tcverify import Command, Grammar, IllTyped, Language, diff
from tcverify.external.asking import open_session
from tcverify.external.replies import Outcome
from tcverify.model.examples import read_examples
from tcverify.model.grammar import compile_grammar
from tcverify.model.space import Space
from tcverify.model.syntax import build, size_of
from tcverify.runtime.loading import load_language
from tcverify.search.variation.sites import Parent
from tcverify.search.variation.splicing import Mutator

COMPILERS = {"typescript": "tsc", "minijava": "javac"}
DRIVER = Path(__file__).resolve().parent / "commands" / "compiler.py"
MOST_NODES, WIDTH, MUTANTS = 45, 3, 20
#: Shares of the sample: below which a call is rare, and that the model rejects.
RARE, REJECTED_SHARE = 0.003, 0.2

#: To breed from. Mutation alone seldom gets as far as using a member through a declared type.
SEEDS = {
    "typescript": [
        "let x: { p?: number } = { p: 0 }; let y: { p?: number | string } = x; (x.p ?? 0).toFixed();",
        "let x: { m(_: number): string } = { m(y: number) { return y.toFixed(); } }; x.m(0);",
        "let x: { p: number; m(_: number): {} } = { ...{ p: 0 }, m(y: unknown) { return {}; } }; let y: {} = x; x.p;",
        'let x: number | string = 0; ({ m(y: string) { return x = y; } }).m("a"); '
        'typeof x === "number" ? x.toFixed() : x;',
        'let x: number | { p: string } = { p: "a" }; let y: number | {} = x; (x = 0, x).toFixed();',
    ],
    "minijava": [
        "class A extends Object { A f; A m(A x) { this.f = x; return x.m(this); } } class B extends A {} "
        "Object main() { A x = new B(); return x.m(x).f; }",
        "class A extends B { B[] g; B n(Object x) { return this; } } class B extends Object { B n(Object x) "
        "{ return null; } } Object main() { B[] x = new A().g; if (x != null) { x[0] = new A(); } return x[0]; }",
    ],
}


def compiler_for(name: str) -> Command:
    return Command([sys.executable, DRIVER, COMPILERS[name.partition(":")[0]]], input="text", seconds=60)


def trace(model: Language, program: object) -> tuple[bool, list[object]]:
    """Whether the model accepts it, and each call on the way: its lines, and the classes of its variables."""
    calls: dict[object, None] = {}

    def note(frame, event, _):
        if event == "return" and not frame.f_code.co_name.startswith("__"):
            calls[frame.f_back.f_lineno, frame.f_lineno, *map(type, frame.f_locals.values())] = None

    sys.setprofile(note)
    try:
        model.typecheck(program)
    except IllTyped:
        return False, [*calls]
    finally:
        sys.setprofile(None)
    return True, [*calls]


def sample(name: str, count: int, seed: int) -> dict[str, bool]:
    """The texts of distinct programs, each with whether the model accepts it. A variant gets the whole grammar."""
    model, family = load_language(name), name.partition(":")[0]
    whole = load_language(family)
    space, random = Space(compile_grammar(whole.grammar, WIDTH)), Random(seed)
    mutator, start = Mutator(space, random), space.syntax.start
    #: For each call that has been seen, the smallest accepted program that makes it.
    smallest = dict(enumerate(read_examples([*map(whole.parse, SEEDS[family])], space.syntax)))
    uses, programs, rejected = Counter(), {}, 0
    while len(programs) < count:
        # Breed from, and keep, programs that do something rare. The sample would otherwise fill up with easy ones.
        parent = Parent(smallest[min(random.choices([*smallest], k=3), key=uses.__getitem__)], start)
        for tree in [mutator.mutate(parent) for _ in range(MUTANTS)]:
            if size_of(tree) > MOST_NODES or (text := model.show(program := build(tree))) in programs:
                continue
            is_accepted, calls = trace(model, program)
            features = [(is_accepted, call) for call in calls]
            for feature in features if is_accepted else ():
                smallest[feature] = min(smallest.get(feature, tree), tree, key=size_of)
            has_room = len(programs) < count and (is_accepted or rejected < REJECTED_SHARE * len(programs))
            if has_room and random.random() * min(uses[feature] for feature in features) < RARE * count:
                programs[text], rejected = is_accepted, rejected + (not is_accepted)
                uses.update(features)
    return programs


def dishonest(compiler: Command, programs: dict[str, bool]) -> str | None:
    """A program that the model accepts and the compiler rejects, by `diff` on a grammar of just these programs."""
    accepted = [text for text, is_accepted in programs.items() if is_accepted]
    listed = Language(Grammar("number", number=range(len(accepted))), lambda _: None, show=accepted.__getitem__)
    result = diff(compiler, listed, engine="enumerate", size=1, jobs=1, timeout=None)
    if not result.findings and not result.verdict.is_pass:
        sys.exit(result.text())
    return result.text() if result.findings else None


def count_accepted(compiler: Command, texts: list[str]) -> int:
    with open_session(compiler) as session:
        return sum(reply.outcome is Outcome.ACCEPTED for reply in session.ask(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*COMPILERS])
    parser.add_argument("--programs", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    failed = False
    for name in arguments.models:
        compiler, programs = compiler_for(name), sample(name, arguments.programs, arguments.seed)
        rejected = [text for text, is_accepted in programs.items() if not is_accepted]
        report = dishonest(compiler, programs)
        print(f"{name} accepts {len(programs) - len(rejected):,} of {len(programs):,} programs.")
        print(report or "The compiler accepts all of those.")
        print(f"It accepts {count_accepted(compiler, rejected):,} of the {len(rejected):,} that the model rejects.\n")
        failed = failed or report is not None
    sys.exit(failed)


if __name__ == "__main__":
    main()
