"""Enumeration against brute force."""

from __future__ import annotations

import ast
import copy
import dataclasses
import json
import operator
import pickle
from dataclasses import dataclass, field, make_dataclass, replace
from importlib import import_module
from typing import NamedTuple

import pytest
from native_support import PATIENCE, events_of, job_for
from oracle import all_trees, brute_force
from pitfalls import PITFALLS
from tcverify.languages import arithmetic, stlc

from tcverify import Grammar, IllTyped, Language, sometimes
from tcverify.model.grammar import compile_grammar
from tcverify.model.outcomes import Ending
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import size_of, subtrees
from tcverify.runtime.loading import bundled_names
from tcverify.runtime.pool import isolated
from tcverify.search.enumerate import sweeping as engine
from tcverify.search.events import Covered, Found
from tcverify.search.question import Bounds, Contains, Job, Question, Reaches


def assert_same_as_brute_force(job):
    """Every program must belong to exactly one run, and have its label. Returns how many runs there were."""
    syntax, bounds = job.question.syntax, job.bounds

    def pattern(hole):
        return hole.rule and (syntax.rules.index(hole.rule), *map(pattern, hole.children))

    def packed(tree):
        return (syntax.rules.index(tree.rule), *map(packed, tree.children))

    def runs():
        enumeration = engine.Enumeration(job)
        outcomes = enumeration.outcomes(bounds.depth or UNBOUNDED, bounds.size or 1000)
        return [(pattern(enumeration.program.root), outcome.label) for outcome in outcomes]

    found = isolated(runs, PATIENCE)
    index = {}  # a trie over the patterns in preorder, where None matches any subtree
    for shape, label in found:
        node = index
        for key in flatten(shape):
            node = node.setdefault(key, {})
        node.setdefault("labels", []).append(label)
    expected = brute_force(job.question, bounds.depth, bounds.size)
    trees = all_trees(syntax, bounds.depth, bounds.size)
    assert trees
    for tree in trees:
        assert matches(index, (packed(tree),)) == [expected.get(tree, Ending.SKIPPED)], tree
    return len(found)


def flatten(shape):
    return [None] if shape is None else [shape[0], *(key for child in shape[1:] for key in flatten(child))]


def matches(node, trees):
    if node is None or not trees:
        return [] if node is None else node["labels"]
    first, rest = trees[0], trees[1:]
    return matches(node.get(None), rest) + matches(node.get(first[0]), first[1:] + rest)


def languages_in(name):
    module = import_module(f"tcverify.languages.{name.replace('-', '_')}")
    return [pytest.param(v, id=f"{name}:{k}") for k, v in vars(module).items() if isinstance(v, Language)]


@pytest.mark.parametrize("language", [each for name in bundled_names() for each in languages_in(name)])
def test_bundled_languages_agree_with_brute_force(language):
    assert_agrees_on_small_programs(language)


def assert_agrees_on_small_programs(language):
    syntax = job_for(language).question.syntax
    space = Space(syntax)
    size = space.least_size(syntax.start)
    while space.count(None, size + 1) < 1500 and size < 8:
        size += 1
    assert_same_as_brute_force(job_for(language, size=size))


@pytest.mark.parametrize("name", PITFALLS)
def test_checkers_in_other_styles_agree_with_brute_force(name):
    assert_agrees_on_small_programs(import_module(f"pitfalls.{name}").buggy)


def test_depth_and_limits_agree_with_brute_force():
    assert_same_as_brute_force(job_for(replace(stlc.unchecked_argument, limits={stlc.Type: 1}), depth=3, size=6))


class Plain:
    def __init__(self, tag, left, right):
        self.tag = tag
        self.left = left
        self.right = right
        self.note = None


class Inheriting(Plain):
    def __init__(self, tag, left, right):
        super().__init__(tag, left, right)


class Slots:
    __slots__ = ("left", "right", "tag")

    def __init__(self, tag, left, right):
        self.tag = tag
        self.left = left
        self.right = right


class Measuring(Plain):
    def __init__(self, tag, left, right):
        super().__init__(tag, left, right)
        self.height = 1 + getattr(left, "height", 0)


class Guarded(Plain):
    @property
    def tag(self):
        return self._tag

    @tag.setter
    def tag(self, value):
        self._tag = value.upper()


@dataclass
class Mutable:
    tag: str
    left: object
    right: object = None


@dataclass(frozen=True)
class Frozen:
    tag: str
    left: object
    right: object


@dataclass(frozen=True, slots=True)
class FrozenSlots:
    tag: str
    left: object
    right: object


@dataclass
class Validating(Mutable):
    def __post_init__(self):
        if self.tag == "b" and self.right is not None:
            raise ValueError


@dataclass
class WithFactory(Mutable):
    notes: list = field(default_factory=list)


class Named(NamedTuple):
    tag: str
    left: object
    right: object


def function(tag, left, right):
    return Frozen(tag * 2, right, left)


def stdlib_ast(tag, left, right):
    return ast.BinOp(left, tag, right, tag=tag)


LAZY = [Plain, Inheriting, Slots, Mutable, Frozen, FrozenSlots]
EAGER = [Measuring, Guarded, Validating, WithFactory, Named, function, stdlib_ast]


def spine(node):
    return "." if node is None else node.tag + spine(node.left)


def everything(node):
    return "." if node is None else f"({node.tag}{everything(node.right)}{everything(node.left)})"


def attributes(node):
    node.right  # noqa: B018  (read out of order first)
    return [name if value is None else (name, type(value).__name__) for name, value in vars(node).items()]


def overwritten(node):
    node.left = node.right
    return everything(node)


def deleted(node):
    del node.left
    return hasattr(node, "left"), everything(node.right)


def generated(node):
    if node is not None:
        yield node.tag
        yield from generated(node.right)


READERS = {
    "spine": spine,
    "type": lambda node: (type(node).__name__, type(node.left).__name__, hasattr(type(node), "left")),
    "default": lambda node: type(node).right is None,
    "vars": attributes,
    "dir": lambda node: [name for name in dir(node) if not name.startswith("_")],
    "json": lambda node: json.dumps(node, default=operator.attrgetter("__dict__")),
    "copy": lambda node: everything(copy.copy(node)),
    "deepcopy": lambda node: everything(copy.deepcopy(node)),
    "pickle": lambda node: everything(pickle.loads(pickle.dumps(node))),
    "replace": lambda node: everything(dataclasses.replace(node, tag="c")),
    "asdict": dataclasses.asdict,
    "hash": lambda node: len({node.left, node.right}),
    "repr": lambda node: repr(node) if " at 0x" not in repr(node) else "",
    "write": overwritten,
    "del": deleted,
    "generator": lambda node: list(generated(node)),
}


def reading_job(make, read, dialect=None):
    """A job whose labels are what `read` makes of each program."""

    def describe(program, _=None):
        try:
            return repr(read(program))
        except (AttributeError, TypeError) as error:
            return type(error).__name__

    syntax = compile_grammar(Grammar("tree", tree=[None, (make, "tag", "tree", "tree")], tag=["a", "b"]))
    dialect = dialect and dict.fromkeys(syntax.constructors, dialect)
    question = Question(syntax, lambda program: (Ending.ADMITTED, spine(program)), describe, (), dialect=dialect)
    return Job(question, Bounds(size=3))


@pytest.mark.parametrize("make", LAZY + EAGER, ids=lambda make: make.__name__)
@pytest.mark.slow
def test_no_way_of_reading_a_node_can_tell_that_it_is_lazy(make):
    for name, read in READERS.items():
        if make in LAZY or name in ("spine", "vars", "deepcopy"):
            assert_same_as_brute_force(reading_job(make, read))


@pytest.mark.parametrize("make", LAZY, ids=lambda make: make.__name__)
def test_what_is_not_read_is_not_enumerated(make):
    assert assert_same_as_brute_force(reading_job(make, spine)) == 1 + 2 + 4 + 8


@pytest.mark.parametrize("dialect", [Slots, Measuring, Named], ids=lambda make: make.__name__)
def test_a_dialect_sees_the_same_program(dialect):
    assert_same_as_brute_force(reading_job(Frozen, everything, dialect))


def test_constructors_with_effects_run_in_the_usual_order():
    made = []

    def numbered(tag, left, right):
        made.append(tag)
        return Frozen(f"{tag}{len(made)}", left, right)

    def read(node):
        text = everything(node)
        made.clear()
        return text

    assert_same_as_brute_force(reading_job(numbered, read))


def covered(events):
    return [event for event in events if isinstance(event, Covered)]


def found(events):
    return [event for event in events if isinstance(event, Found)]


def test_each_size_is_reported_and_then_the_bounds_asked_for():
    events = covered(events_of(engine, job_for(arithmetic.language, depth=3, size=4)))
    assert [(event.depth, event.size) for event in events] == [(3, 1), (3, 2), (3, 3), (3, 4)]
    assert all(event.clear == {0} and event.admitted and not event.out_of_fuel for event in events)
    last = covered(events_of(engine, job_for(arithmetic.language, depth=2)))[-1]
    assert (last.depth, last.size) == (2, None)


def test_a_finite_grammar_is_exhausted_without_bounds():
    last = covered(events_of(engine, job_for(Language(make_dataclass("Flag", [("on", bool)]), repr, repr))))[-1]
    assert (last.depth, last.size, last.clear) == (None, None, {0})


def test_the_first_witness_is_smallest_and_ends_the_search():
    events = events_of(engine, job_for(arithmetic.unchecked_if))
    assert [size_of(event.tree) for event in found(events)] == [5]
    assert covered(events)[-1].size == 4


@dataclass
class Leaf: ...


@dataclass
class Wrap:
    inner: Tree


@dataclass
class Wide:
    a: Leaf
    b: Leaf
    c: Leaf


Tree = Leaf | Wrap | Wide


def test_a_smaller_witness_below_a_default_depth_is_found():
    def evaluate(tree):
        assert tree != Wrap(Wrap(Leaf())) and not isinstance(tree, Wide)

    job = job_for(Language(Tree, repr, evaluate), depth=2)
    assert [size_of(event.tree) for event in found(events_of(engine, job))] == [4]
    events = events_of(engine, replace(job, minimal_at_any_depth=True))
    assert [size_of(event.tree) for event in found(events)] == [4, 3]
    assert (covered(events)[-1].depth, covered(events)[-1].size) == (None, 2)


def only_wraps(tree):
    sometimes(isinstance(tree, Wrap), "wrap")
    sometimes(isinstance(tree, Wide), "wide")
    if not isinstance(tree, Wrap):
        raise IllTyped


@pytest.mark.parametrize(("depth", "size"), [(None, 2), (None, 4), (None, 5), (2, None), (3, None)])
def test_missing_constructors_count_holes_that_were_never_read(depth, size):
    job = job_for(Language(Tree, only_wraps, lambda tree: None), depth, size)
    present = {Contains.of(node[0]) for tree in brute_force(job.question, depth, size) for node in subtrees(tree)}
    absent = set(map(Contains.of, job.question.syntax.constructors)) - present
    assert covered(events_of(engine, job))[-1].missing == absent | {Reaches("wide")}


def test_a_goal_may_be_a_constructor_or_a_mark():
    job = job_for(Language(Tree, only_wraps, lambda tree: None), size=6)
    goals = tuple(frozenset({tag}) for tag in (Contains("Wide"), Reaches("wrap"), Reaches("wide")))
    events = events_of(engine, replace(job, question=replace(job.question, goals=goals)))
    assert [(event.goal, size_of(event.tree), event.label) for event in found(events)] == [
        (1, 2, Ending.FINE),
        (0, 5, Ending.FINE),
    ]
    assert covered(events)[-1].clear == {2}


def test_code_that_lists_a_class_sees_no_hook():
    class Box:
        def __init__(self, held: bool):
            self.held = held

    def evaluate(box):
        return [1 / getattr(box, name) for name in dir(box) if name not in dir(type(box))]

    events = events_of(engine, job_for(Language(Box, type, evaluate), size=1))
    assert [event.label for event in events if isinstance(event, Found)] == ["crash"]
