"""Each bug of the deep benchmarks has a witness of 12 to 25 nodes, within the default names, numbers and width."""

import tomllib
from pathlib import Path

import pytest

from tcverify import Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.judging import checking, running
from tcverify.model.outcomes import GOES_WRONG, Ending
from tcverify.model.reading import read_program
from tcverify.model.syntax import Tree, build, size_of
from tcverify.runtime.loading import load_module, members_of

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
NATURAL = BENCHMARKS.parent / "tests" / "cases" / "natural"
FILES = [
    "blind/patterns.py",
    "blind/recursive.py",
    "blind/smart_casts.py",
    "blind/vectors.py",
    "deep/channels.py",
    "deep/effects.py",
    "deep/inference.py",
    "deep/pascal.py",
    "deep/system_f.py",
    "deep/typestate.py",
]
FUEL = 64


def parts_of(value, rule):
    """What `rule` would make `value` from, or None if it cannot make it."""
    if rule.kind == "atom":
        return () if type(value) is type(rule.make) and value == rule.make else None
    if rule.kind == "sequence":
        return value if type(value) is rule.make and len(value) == len(rule.fields) else None
    if isinstance(rule.make, type):
        return [getattr(value, name) for name in rule.field_names] if type(value) is rule.make else None
    return value[1:] if value[0] == rule.make.__name__ else None  # a tagged tuple


def tree_of(value, sort):
    for rule in sort.rules:
        if (parts := parts_of(value, rule)) is not None:
            return Tree(rule, tuple(map(tree_of, parts, rule.fields)))
    raise AssertionError(f"{value!r} is outside the grammar's {sort.name}")


# One test for each file, so that a list of tests does not name the bugs that are held out.
@pytest.mark.parametrize("file", FILES)
def test_witnesses_are_deep_and_go_wrong_under_their_variant_alone(file):
    module = load_module(str(BENCHMARKS / file))
    variants = members_of(module, Language)
    sound = variants.pop("language")
    assert len(variants) == 3
    assert variants.keys() == module.WITNESSES.keys()
    for name, variant in variants.items():
        assert (variant.depth, variant.size, variant.fuel, variant.width) == (None,) * 4
        assert not variant.limits and not variant.domains
        tree = tree_of(module.WITNESSES[name], compile_grammar(variant.grammar).start)
        assert 12 <= size_of(tree) <= 25, name
        program = build(tree)
        label, type_ = checking(variant)(program)
        assert label == Ending.ADMITTED, name
        assert running(variant, FUEL)(program, type_) in GOES_WRONG, name
        assert checking(sound)(build(tree))[0] == Ending.SKIPPED, name


@pytest.mark.parametrize("file", sorted(NATURAL.glob("*.py")), ids=lambda path: path.stem)
def test_each_natural_bug_is_real(file):
    witnesses = tomllib.loads((NATURAL / "witnesses.toml").read_text(encoding="utf-8"))[file.stem]
    variants = members_of(load_module(str(file)), Language)
    sound = variants.pop("language")
    assert variants.keys() == witnesses.keys()
    for name, variant in variants.items():
        tree = read_program(witnesses[name], compile_grammar(variant.grammar))
        label, type_ = checking(variant)(program := build(tree))
        assert label == Ending.ADMITTED and running(variant, FUEL)(program, type_) in GOES_WRONG, name
        assert checking(sound)(build(tree))[0] == Ending.SKIPPED, name
