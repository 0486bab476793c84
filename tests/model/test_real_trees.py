"""Dicts, sets, bounds, recursive aliases and de Bruijn indices, in every engine and every way of giving a program."""

import ast
import importlib.util
import sys
from dataclasses import make_dataclass, replace
from itertools import product
from typing import Annotated

import pytest
import real_trees
from native_support import PATIENCE, job_for
from oracle import all_trees, brute_force
from real_trees import PAIRS, Catch, Get, Io, Num, Raise, Record
from symbolic_support import differences

import tcverify
from tcverify import Binds, Grammar, Index, Items
from tcverify.model.examples import read_object
from tcverify.model.outcomes import Ending
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import Unreadable, read_program
from tcverify.model.rebuilding import to_python
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import build
from tcverify.model.wellformed import is_program
from tcverify.runtime.pool import isolated
from tcverify.search.enumerate.sweeping import Enumeration

slow = pytest.mark.slow
each_pair = pytest.mark.parametrize("name", PAIRS)


def stuck(program):
    raise tcverify.Stuck


def syntax_of(name):
    return job_for(PAIRS[name].language).question.syntax


def test_the_records_are_those_that_python_can_write():
    numbers = [Num(0.0), Num(0.5)]
    leaves = [*numbers, Record({})]
    one = [Record({label: leaf}) for label, leaf in product("xy", leaves)]
    one += [Get(leaf, label) for label, leaf in product("xy", leaves)]
    two = [Record({a: first, b: second}) for a, b in ("xy", "yx") for first, second in product(leaves, leaves)]
    found = Space(syntax_of("records")).trees(depth=2)
    assert sorted(repr(build(tree)) for tree in found) == sorted(map(repr, [*leaves, *one, *two]))


def test_the_nameless_programs_are_the_closed_terms():
    def is_closed(term, binders=""):
        match term:
            case real_trees.Var(index):
                return binders[index : index + 1] == "v"
            case real_trees.Bind(bound, body):
                return is_closed(bound, binders) and is_closed(body, "v" + binders)
            case real_trees.Generic(body):
                return is_closed(body, "t" + binders)
        return True

    syntax = syntax_of("nameless")
    verdicts = {(is_program(tree, syntax), is_closed(build(tree))) for tree in all_trees(syntax, size=5)}
    assert verdicts == {(True, True), (False, False)}


@each_pair
def test_the_circuit_labels_each_tree_as_brute_force_does(name):
    job = job_for(PAIRS[name].broken, size=PAIRS[name].least)
    expected = brute_force(job.question, size=job.bounds.size)
    assert len(set(expected.values())) > 1
    assert isolated(lambda: differences(job, expected, "cadical"), PATIENCE) == {}


def node(*parts):
    return parts


UNREAD = {
    "distinct nodes": Grammar("t", t=[(node,), (node, ["t", Items(min=2, distinct=True)]), (node, bool, "t")]),
    "distinct fields": Grammar(
        "top", top=[(node, ["t", Items(distinct_by=0)])], t=[(node, "k"), (node, int, "k")], k=[1, "a"]
    ),
    "two kinds of index": Grammar(
        "t",
        t=[
            (node, Index()),
            (node, Index("type"), None),
            (node, Annotated["t", Binds("type"), Binds()], 0, 0),  # noqa: F821
            (node, "t", Annotated[list["t"], Binds(), Items(max=1)], 0, 0),  # noqa: F821
        ],
    ),
}


@pytest.mark.parametrize("name", UNREAD)
@pytest.mark.parametrize("bound", [{"size": 4}, {"depth": 2}])
def test_conditions_hold_where_no_code_looks(name, bound):
    job = job_for(tcverify.Language(UNREAD[name], lambda _: "unit", stuck), **bound)
    expected = brute_force(job.question, **bound)
    assert 0 < len(expected) < len(all_trees(job.question.syntax, **bound))
    assert isolated(lambda: differences(job, expected, "cadical"), PATIENCE) == {}


@pytest.mark.parametrize("engine", ["symbolic", "enumerate"])
def test_a_witness_is_a_program_though_the_least_tree_is_none(engine):
    holder = make_dataclass("Holder", [("flags", Annotated[list[bool], Items(min=2, distinct=True)])])
    (finding,) = tcverify.check(tcverify.Language(holder, lambda _: "unit", stuck), engine=engine, jobs=1).findings
    assert finding.program in ("(holder [false true])", "(holder [true false])")


@each_pair
def test_enumeration_gives_each_program_one_run_with_its_label(name):
    job = job_for(PAIRS[name].broken, size=PAIRS[name].least)
    syntax, expected = job.question.syntax, brute_force(job.question, size=job.bounds.size)
    trees = [tree for tree in all_trees(syntax, size=job.bounds.size) if is_program(tree, syntax)]

    def stands_for(hole, tree):
        return hole.rule is None or (hole.rule is tree.rule and all(map(stands_for, hole.children, tree.children)))

    def labels():
        enumeration, found = Enumeration(job), [[] for _ in trees]
        for outcome in enumeration.outcomes(UNBOUNDED, job.bounds.size):
            for tree, own in zip(trees, found, strict=True):
                own += [outcome.label] if stands_for(enumeration.program.root, tree) else []
        return found

    assert isolated(labels, PATIENCE) == [[expected.get(tree, Ending.SKIPPED)] for tree in trees]


@slow
@each_pair
@pytest.mark.parametrize("engine", ["symbolic", "enumerate", "explore"])
def test_each_bug_is_found_and_each_repair_passes(name, engine):
    language, broken, least = PAIRS[name]
    (finding,) = tcverify.check(broken, engine=engine, size=least + 1, jobs=1, timeout=None).findings
    assert finding.size == least
    if engine != "explore":
        assert tcverify.check(language, engine=engine, size=least, jobs=1, timeout=None).verdict == "no-counterexample"


@slow
def test_rule_by_rule_takes_dicts_and_says_why_not_a_set_of_nodes():
    language, broken, _ = PAIRS["records"]
    assert tcverify.check(broken, engine="rules", timeout=None).findings
    assert tcverify.check(language, engine="rules", timeout=None).any_size
    assert not tcverify.check(PAIRS["effects"].broken, engine="rules", timeout=None).any_size


@each_pair
def test_every_program_reads_back_from_its_text_its_object_and_its_python(name):
    syntax = syntax_of(name)
    for tree in Space(syntax).trees(size=3):
        text, program = to_sexpr(tree, syntax.start), build(tree)
        assert read_program(text, syntax) == tree
        rebuilt = eval(to_python(tree), vars(real_trees))
        assert read_object(rebuilt, syntax) == read_object(program, syntax)
        assert name == "effects" or read_object(program, syntax) == tree  # a set forgets its order


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("records", "(record [[a (num 1)] [a (num 2.5)]])", "items 1 and 2 of dict.* have the same key"),
        ("effects", "(raise [])", "must be at least 1, not 0"),
        ("effects", "(raise [io io])", "items 1 and 2 of set.* are the same"),
        ("nameless", "(generic (var 0))", "the index 0 of var refers to no term binder"),
    ],
)
def test_a_written_tree_that_is_no_program_is_refused(name, text, problem):
    with pytest.raises(Unreadable, match=problem):
        read_program(text, syntax_of(name))


def test_a_written_program_may_go_beyond_the_search():
    tree = read_program("(record [[a (num 1)] [b (num -2e3)] [c (record [])] [d (num inf 0)]])", syntax_of("records"))
    assert build(tree) == Record({"a": Num(1.0), "b": Num(-2000.0), "c": Record({}), "d": Num(float("inf"))})
    assert build(read_object(Catch(Raise({"io"}), frozenset({Io()})), syntax_of("effects"))).handled == {Io()}


def test_a_sketch_with_a_new_label_gives_its_holes_longer_dicts():
    def run(term):
        real_trees.require(len(getattr(term.fields["z"], "fields", ())) < 3)

    language = replace(PAIRS["records"].language, evaluate=run, has_type=None)
    (finding,) = tcverify.check(language, sketch="(record [[z ?]])", engine="enumerate", size=5, jobs=1).findings
    assert set(build(finding.tree).fields["z"].fields) == {"x", "y", "z"}


@pytest.mark.parametrize("engine", ["symbolic", pytest.param("enumerate", marks=slow)])
@pytest.mark.parametrize("name", ["records", pytest.param("effects", marks=slow)])
def test_diff_builds_collections_of_a_students_own_classes(name, engine, monkeypatch):
    spec = importlib.util.spec_from_file_location("their_trees", real_trees.__file__)
    theirs = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "their_trees", theirs)
    spec.loader.exec_module(theirs)
    options = {"size": PAIRS[name].least, "engine": engine, "jobs": 1, "timeout": None}
    assert tcverify.diff(theirs.PAIRS[name].language, PAIRS[name].language, **options).verdict == "no-counterexample"
    assert tcverify.diff(theirs.PAIRS[name].broken, PAIRS[name].language, **options).findings


@slow
def test_a_saved_finding_with_a_dict_is_replayed(tmp_path):
    options = {"size": 4, "jobs": 1, "corpus": tmp_path}
    first = tcverify.check(PAIRS["records"].broken, engine="enumerate", **options)
    again = tcverify.check(PAIRS["records"].broken, engine="enumerate", **options)
    assert again.findings[0].program == first.findings[0].program
    assert again.engine == "corpus"


@pytest.mark.parametrize(
    ("alternative", "python"),
    [
        ((lambda n: f"-{n}", "n"), "-7"),
        ((eval("lambda n: f'-{n}'"), "n"), "-7"),
        (("-{}".format, "n"), "-7"),
        ((ast.UnaryOp, ast.USub(), (ast.Constant, "n")), ast.parse("-7", mode="eval").body),
    ],
)
def test_source_text_and_python_trees_are_shown_as_source(alternative, python):
    language = tcverify.Language(Grammar("e", e=[alternative], n=[7]), lambda _: "int", stuck)
    (finding,) = tcverify.check(language, engine="enumerate", jobs=1).findings
    assert finding.to_json()["shown"] == "-7"
    rebuilt = eval(finding.python)
    assert rebuilt == python if isinstance(python, str) else ast.dump(rebuilt) == ast.dump(python)
