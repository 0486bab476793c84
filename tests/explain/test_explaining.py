"""Derivations and runs, recovered from checkers written in different styles."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pytest
from tcverify.languages import arithmetic
from tcverify.languages.arithmetic import False_, If, IsZero, Succ, True_, Zero

from tcverify import Grammar, IllTyped, Language, Stuck
from tcverify.explain import retracing as explaining
from tcverify.explain.describer import shorten
from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import read_program
from tcverify.runtime.loading import load_language


def explain(language, program):
    language = load_language(language) if isinstance(language, str) else language
    syntax = compile_grammar(language.grammar)
    return explaining.explain(language, syntax, read_program(program, syntax), 64)


def outline(judgement, depth=0):
    context = "".join(f"{name}={value} " for name, value in judgement.context)
    line = f"{'  ' * depth}{context}{judgement.term} : {judgement.result}"
    return [line, *(each for premise in judgement.premises for each in outline(premise, depth + 1))]


def test_helpers_are_folded_away_and_the_failure_is_placed():
    explanation = explain("arithmetic:unchecked-if", "(succ (pred (if true false zero)))")
    assert outline(explanation.typing.root) == [
        "succ (pred (if true then false else 0)) : Nat",
        "  pred (if true then false else 0) : Nat",
        "    if true then false else 0 : Nat",
        "      true : Bool",
        "      false : Bool",
        "      0 : Nat",
    ]
    assert [each.constructor for each in explanation.run.failing] == ["succ", "pred"]
    assert (explanation.message, explanation.culprit, explanation.place.function) == (
        "pred of a boolean",
        (0,),
        "number",
    )


def test_calls_about_annotations_are_no_part_of_a_derivation():
    explanation = explain("stlc", "(app (lam x nat (var x)) zero)")
    assert outline(explanation.typing.root)[1:] == [
        "  λx:Nat. x : (Nat → Nat)",
        "    x=Nat x : Nat",
        "  0 : Nat",
    ]


def test_types_are_shown_as_unification_left_them_in_the_languages_own_syntax():
    assert "    x=nat x : nat" in outline(explain("ml", "(app (fun x (var x)) zero)").typing.root)


class Node:
    def accept(self, visitor):
        return getattr(visitor, f"visit_{type(self).__name__}")(self)


class Var(Node):
    def __init__(self, name):
        self.name = name


class Let(Node):
    def __init__(self, name, body):
        self.name, self.body = name, body


class Visitor:
    def __init__(self):
        self.scopes = []

    def visit_Let(self, node):
        self.scopes.append({node.name: "int"})
        result = node.body.accept(self)
        self.scopes.pop()
        return result

    def visit_Var(self, node):
        return {name: type_ for scope in self.scopes for name, type_ in scope.items()}[node.name]


def test_a_visitor_with_a_stack_of_scopes():
    grammar = Grammar("term", term=[(Var, "name"), (Let, "name", "term")], name=["x", "y"])
    language = Language(grammar, lambda term: term.accept(Visitor()))
    assert outline(explain(language, "(let x (let y (var x)))").typing.root) == [
        "(let x (let y (var x))) : int",
        "  x=int (let y (var x)) : int",
        "    x=int y=int (var x) : int",
    ]
    crashed = explain(language, "(let x (var y))")
    assert (crashed.message, crashed.culprit, crashed.place.function) == ("KeyError: 'y'", (1,), "visit_Var")


def is_value(term):
    return isinstance(term, True_ | False_ | Zero)


def step(term):
    match term:
        case If(True_(), then, _):
            return then
        case IsZero(Zero()):
            return True_()
        case IsZero(arg) if not is_value(arg):
            return IsZero(step(arg))
    return None


SMALL_STEP = replace(arithmetic.unchecked_if, evaluate=None, step=step, is_value=is_value)


def test_small_steps_are_listed_up_to_the_one_that_is_stuck():
    explanation = explain(SMALL_STEP, "(if true (succ zero) zero)")
    assert explanation.steps == [("if true then succ 0 else 0", "Nat"), ("succ 0", "Nat")]
    assert (explanation.message, explanation.culprit) == ("no rule applies to succ 0", (1,))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("(if true true zero)", "after step 1, the type is Bool instead of Nat"),
        ("(iszero (if true true zero))", "after step 1, the checker rejects the term: expected Nat, found Bool"),
    ],
)
def test_a_step_that_loses_the_type(program, message):
    assert explain(SMALL_STEP, program).message == message


def test_a_result_of_the_wrong_type():
    language = replace(arithmetic.language, has_type=lambda value, type_: False)
    assert explain(language, "zero").message == "the result, 0, does not have the type Nat"


@dataclass
class Unprintable:
    cycle: object = None

    def __str__(self):
        raise SystemExit


def spin(term):
    while True:
        pass


def test_printers_that_fail_or_hang_cost_only_their_own_text(monkeypatch):
    def check(term):
        type_ = Unprintable()
        type_.cycle = type_
        return type_

    def run(term):
        raise Stuck(object())

    monkeypatch.setattr(explaining, "_SECONDS", 1.5)
    explanation = explain(Language(Succ, check, run, rejects=IllTyped, show=spin), "(succ zero)")
    assert (explanation.shown, explanation.type[:12], explanation.message) == (None, "Unprintable(", "<object object>")


def test_long_terms_lose_their_innermost_parts_first():
    assert shorten("(if (iszero (succ (succ zero))) true false)", 30) == "(if (iszero (…)) true false)"
