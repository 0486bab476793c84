"""What each form of annotation and of `Grammar` means, how it is printed, and what is said of a wrong one."""

import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass
from types import SimpleNamespace
from typing import Annotated, Literal, TypeAlias, Union

import pytest

import tcverify
from tcverify import Binds, Grammar, Index, Items, Language, UsageError
from tcverify.model.examples import read_object
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.rebuilding import to_python
from tcverify.model.space import Space
from tcverify.model.syntax import build
from tcverify.runtime.loading import load_module

Ab = Literal["a", "b"]
Sexp = list[Union["Sexp", Literal["a"]]]
Nested: TypeAlias = "tuple[Nested, Nested] | None"


def values(grammar, size=9, **options):
    return [build(tree) for tree in Space(compile_grammar(grammar, **options)).trees(size=size)]


def texts(grammar, size=9, **options):
    syntax = compile_grammar(grammar, **options)
    found = {to_sexpr(tree, syntax.start): tree for tree in Space(syntax).trees(size=size)}
    assert all(read_program(text, syntax) == tree for text, tree in found.items())
    return list(found)


def node(*parts):
    return parts


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (Mapping[Ab, None], [{}, {"a": None}, {"b": None}, {"a": None, "b": None}, {"b": None, "a": None}]),
        (Annotated[frozenset[Ab], Items(max=1)], [frozenset(), frozenset("a"), frozenset("b")]),
        (Annotated[list[Ab], Items(min=2, distinct=True)], [["a", "b"], ["b", "a"]]),
        (Annotated[list[None], Items(min=5)], [[None] * 5]),
        (Annotated[tuple[None, ...], SimpleNamespace(min_length=1, max_length=2)], [(None,), (None, None)]),
        (Annotated[list[None], SimpleNamespace(min_length=3), "other metadata"], [[None] * 3]),
        (Annotated[list[None], SimpleNamespace(metadata=[SimpleNamespace(max_length=0)])], [[]]),
        (Annotated[list[None] | None, Items(max=0)], [[], None]),
    ],
)
def test_a_collection_has_these_values(annotation, expected):
    assert values(annotation) == expected


def test_items_may_be_distinct_by_a_field():
    parameter = make_dataclass("Parameter", [("lazy", bool), ("name", Ab)])
    lists = values(Annotated[list[parameter], Items(min=2, distinct_by="name")])
    assert len(lists) == 8
    assert all(first.name != second.name for first, second in lists)


def test_a_set_may_hold_two_objects_that_are_equal_only_to_themselves():
    class Unit:
        pass

    assert [len(each) for each in values(frozenset[Unit])] == [0, 1, 2, 3]


def test_a_collection_that_holds_itself_counts_as_a_node():
    assert texts(Sexp, 2, width=1) == ["[]", "[[]]", "[[a]]", "[a]"]
    assert texts(Sexp, width=1, limits={Sexp: 1}) == ["[]", "[a]"]
    assert values(Nested, 1) == [(None, None), None]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement is new in 3.12")
def test_type_statements_may_be_recursive_and_generic(tmp_path):
    source = "type Rose[T] = tuple[T, list[Rose[T]]]\ntype Json = dict[bool, Json] | list[Json] | None\n"
    (tmp_path / "aliases.py").write_text(source, encoding="utf-8")
    module = load_module(str(tmp_path / "aliases.py"))
    assert values(module.Rose[None], 2, width=1) == [(None, []), (None, [(None, [])])]
    assert values(module.Json, 1, width=1) == [{}, {False: None}, {True: None}, [], [None], None]


def test_a_quoted_name_means_what_it_does_where_the_alias_was_written(tmp_path):
    (tmp_path / "written_here.py").write_text("Tree = list['Tree']\n", encoding="utf-8")
    source = """
        import dataclasses, written_here

        @dataclasses.dataclass
        class Quote:
            datum: written_here.Tree
    """
    (tmp_path / "used_here.py").write_text(textwrap.dedent(source), encoding="utf-8")
    assert texts(load_module(str(tmp_path / "used_here.py")).Quote, 3, width=1) == ["(quote [])", "(quote [[]])"]


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("n?", [None, 1, 2]),
        (("n", True), [(1, True), (2, True)]),
        ({"n": None}, [{}, {1: None}, {2: None}]),
        ({"n"}, [set(), {1}, {2}]),
        (["n", Items(min=1)], [[1], [2]]),
        (tuple["n", ...], [(), (1,), (2,)]),  # noqa: F821
        (Literal["n"], ["n"]),
        (bool, [False, True]),
        ([], [[]]),
        ((node, "n"), [(1,), (2,)]),
    ],
)
def test_a_field_of_a_table_has_these_values(form, expected):
    assert values(Grammar("top", top=[(node, form)], n=[1, 2]), width=1) == [(each,) for each in expected]


def test_a_nonterminal_may_be_an_alternative_and_a_bare_name_stays_a_string():
    included = Grammar("top", top=[0, ("other",), ("n", "n")], other=[(node,), ("top",), ("n",)], n=[1])
    assert values(included) == [0, (), 1, (1, 1)]
    assert not compile_grammar(included).warnings
    assert values(Grammar("top", top=["n"], n=[1])) == ["n"]
    assert not compile_grammar(Grammar("top", top=[(Literal["n"],)], n=[1])).warnings


@pytest.mark.parametrize("evaluate", [str, int])
def test_a_literal_spelled_like_a_nonterminal_draws_a_warning_with_any_verdict(evaluate):
    language = Language(Grammar("top", top=["stmt"], stmt=[1]), len, evaluate)
    result = tcverify.check(language, engine="enumerate", jobs=1)
    assert bool(result.findings) == (evaluate is int)
    assert any('"stmt" is a string' in warning for warning in result.warnings)


@dataclass(frozen=True)
class Span:
    start: int
    end: int


@dataclass
class Number:
    kind: Literal["number"]
    value: Literal[7]
    span: Span
    line: int = field(default=1, compare=False)


@dataclass
class Negate:
    kind: Literal["negate"]
    operand: Number


def test_constants_and_positions_are_left_out_and_the_long_form_still_reads():
    syntax = compile_grammar(Negate | Number, domains={Span: [Span(0, 0)]})
    tree = read_program("(negate negate (number number 7 Span_start=0,_end=0_ 1))", syntax)
    assert to_sexpr(tree, syntax.start) == "(negate (number 7))"
    assert read_program("(negate (number 7))", syntax) == tree
    assert eval(to_python(tree)) == Negate("negate", Number("number", 7, Span(0, 0), 1))
    assert read_object(Negate("negate", Number("number", 7, Span(3, 9), 1)), syntax) == tree


def test_a_position_is_still_searched_and_is_printed_where_it_is_unusual():
    assert sorted(texts(Number, domains={Span: [Span(0, 0)]}), key=len) == [
        "(number 7)",
        "(number number 7 Span_start=0,_end=0_ 0)",
    ]
    assert texts(Number, domains={"span": [None], "Number.line": [5]}) == ["(number 7)"]


def test_a_varying_line_is_a_position_in_a_term_and_not_in_a_move():
    def leaf(line): ...
    def wrap(inner, line): ...

    assert texts(Grammar("t", t=[(leaf, "n"), (wrap, "t", "n")], n=[0, 1]), 1) == ["leaf", "(leaf 1)"]
    assert texts(Grammar("t", t=[(leaf, "n"), (wrap, "n", "n")], n=[0, 1]))[0] == "(leaf 0)"


def test_a_constant_that_says_something_is_printed():
    def var(name, line): ...
    def lam(name, body, line): ...
    def binary(operator, left, line): ...

    operators = [(binary, Literal["+"], "term", 0), (binary, Literal["-"], "term", 0)]
    grammar = Grammar("term", term=[(var, "name", 0), (lam, "name", "term", 0), *operators], name=["x"])
    assert texts(grammar, 2) == ["(var x)", "(lam x (var x))", "(binary + (var x))", "(binary-2 - (var x))"]


class Token:
    def __init__(self, *parts): ...


Name = make_dataclass("Name", [("token", Token)])
Call = make_dataclass("Call", [("callees", list[Name])])


def holding(annotation):
    return make_dataclass("Top", [("body", make_dataclass("Holder", [("held", annotation)]))])


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        (Call, r"Token takes \*parts.*reached by Call.callees → Name.token"),
        (holding(bytes), r"Holder.held \(reached by Top.body\): bytes is not"),
        (holding(set[list[int]]), r"reached by Top.body → Holder.held\) cannot hold a list"),
        (holding(Annotated[set[Ab], Items(min=3)]), r"Holder.held\) needs 3 distinct items, and there are only 2"),
        (holding(Annotated[list[Span], Items(distinct_by="name")]), "distinct by 'name', but span has no such field"),
        (holding(Annotated[int, Items(min=1)]), "Items belongs directly on a list"),
        (holding(list[Annotated[int, Binds()]]), "Binds belongs on a whole field"),
        (holding(Annotated[int, Index()]), r"Holder.held \(reached by Top.body\) is an Index\(\), but no field"),
        (Grammar("a", a=[(node, 0, "b")], b=[(node, ["c"])]), "no nonterminal 'c'.*field 2 of node → field 1 of node"),
        (Grammar("a", a=[(node, ["a", "a"])]), "must hold one nonterminal, not 2"),
        (Grammar("a", a=[("b",)]), "must start with a constructor or a nonterminal"),
    ],
)
def test_a_wrong_grammar_is_refused_with_the_fields_that_lead_there(grammar, message):
    with pytest.raises(UsageError, match=message):
        compile_grammar(grammar)
