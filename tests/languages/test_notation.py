"""Each bundled language's own syntax: `parse` undoes `show`."""

import subprocess
import sys
from random import Random

import pytest
from tcverify.languages import imp, stlc

from tcverify import Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.sampling import Sampler
from tcverify.model.space import Space
from tcverify.model.syntax import build, constructors_in
from tcverify.runtime.loading import bundled_names, load_module, members_of

LANGUAGES = {
    f"{name}:{variant}": language
    for name in bundled_names()
    for variant, language in members_of(load_module(name), Language).items()
}


def samples(name, count):
    """Random programs, without the limits that keep a search small."""
    language = LANGUAGES[name]
    syntax = compile_grammar(language.grammar, domains=language.domains)
    sampler = Sampler(Space(syntax), Random(name))
    return syntax, [sampler.tree(syntax.start, 9, number % 50) for number in range(count)]


@pytest.mark.parametrize("name", LANGUAGES)
def test_parse_undoes_show(name):
    language = LANGUAGES[name]
    syntax, trees = samples(name, 300 if name.endswith(":language") else 100)
    for tree in trees:
        program = build(tree)
        assert language.parse(language.show(program)) == program
    assert len(set().union(*map(constructors_in, trees))) >= 0.9 * len(syntax.constructors)


def test_people_may_write_ascii_and_leave_out_brackets():
    assert stlc.parse(r"\x: Nat -> Nat -> Bool . x 0 0") == stlc.parse("λx:(Nat → (Nat → Bool)). ((x 0) 0)")
    assert imp.parse("int x; int y; if (true) { x = -1; } return 1 + 2 + x;") == imp.parse(
        "int x; int y; if (true) { x = -1; } else {} return (1 + 2) + x;"
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("λx:Nat x", "line 1, column 8: expected `->`, `.` or `→`, not `x`"),
        ("if true\nthen 0 $", "line 2, column 8: expected .*`else`.*, not `\\$`"),
        ("λx:", "expected `\\(`, `Bool` or `Nat`, not the end of the text"),
    ],
)
def test_a_syntax_error_says_where_and_what_could_follow(text, complaint):
    with pytest.raises(SyntaxError, match=complaint):
        stlc.parse(text)


def test_lark_is_loaded_only_to_parse():
    script = "import sys, tcverify; tcverify.check('stlc', depth=2, jobs=1); sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0
