"""The models of TypeScript and Java accept nothing that tsc and javac reject."""

import shutil

import honest_models
import pytest
from tcverify.languages import typescript

from tcverify import IllTyped

#: Safe to run, yet errors to tsc.
REFUSED = [
    'let x: number | string = 0; typeof x === "number" ? "a" : x.toFixed();',
    'let x: number | string = "a"; typeof x === "number" ? x.toFixed() : x;',
    'let x: number | string = "a"; ({ m(y: number) { return x = y; } }).m(0); typeof x === "number" ? x.toFixed() : x;',
    'let x: number | string = "a"; let y: number | string = x; typeof y === "number" ? y.toFixed() : y;',
    'let x: number = 0; typeof x === "number" ? "a" : x.toFixed();',
    'let x: string = "a"; typeof x === "number" ? x.toFixed() : x;',
    "let x: number | unknown = 0; x.toFixed();",
    "let x: number | {} = 0; x.toFixed();",
    "let x: { p: number } = { p: 0 }; x.p ?? x.p.toFixed();",
    "let x: { p: number } = { ...{ p: 0 }, m(y: number) { return y; } }; x;",
    "let x: { p: number } = { p: 0 }; x = { ...x, m(y: number) { return y; } };",
    "let x: { m(_: number): number } = { m(y: number) { return y; } }; let y: { p?: number } = x; y;",
    "(0, 0);",
]
ALLOWED = [
    'let x: number | string = 0; typeof x === "number" ? x.toFixed() : x;',
    'let x: unknown = "a"; typeof x === "number" ? x.toFixed() : x;',
    '({ m(y: number | string) { return typeof y === "number" ? y.toFixed() : y; } }).m("a");',
    "let x: {} = { p: 0 }; x;",
    "let x: { p?: number } = {}; (x.p ?? 0).toFixed();",
    'let x: number | string = "a"; (x = 0, x).toFixed();',
]
CHECKERS = [typescript.Checker, typescript.BivariantMethods, typescript.StaleNarrowing, typescript.InventedOptional]


def needs(compiler):
    return pytest.mark.skipif(not shutil.which(compiler), reason=f"{compiler} is not installed")


@pytest.mark.parametrize("checker", CHECKERS)
def test_every_typescript_checker_has_the_rules_that_only_tsc_needs(checker):
    for text in REFUSED:
        with pytest.raises(IllTyped):
            checker().check(typescript.parse(text))
    for text in ALLOWED:
        checker().check(typescript.parse(text))


@pytest.mark.slow
@needs("tsc")
def test_tsc_agrees_on_those():
    tsc = honest_models.compiler_for("typescript")
    assert honest_models.count_accepted(tsc, REFUSED) == 0
    assert honest_models.count_accepted(tsc, ALLOWED) == len(ALLOWED)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "ill_typed"),
    [
        pytest.param("typescript", "x;", marks=needs("tsc")),
        pytest.param("minijava", "Object main() { return x; }", marks=needs("javac")),
    ],
)
def test_the_compiler_accepts_what_the_model_accepts(name, ill_typed):
    compiler, programs = honest_models.compiler_for(name), honest_models.sample(name, 600, seed=1)
    assert sum(programs.values()) > 400
    assert honest_models.dishonest(compiler, programs) is None
    assert ill_typed in honest_models.dishonest(compiler, {ill_typed: True})
