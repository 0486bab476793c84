"""Every symbolic pass is compared with CPython, which catches faults planted in the interpreter's models."""

from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
from native_support import PATIENCE
from tcverify.languages import arithmetic, let_arithmetic, stlc

import tcverify
from tcverify.interpreter import encoding, tables
from tcverify.logic.circuit import FALSE
from tcverify.model.grammar import compile_grammar
from tcverify.model.space import Space
from tcverify.search.events import Covered
from tcverify.soundness import claims as soundness


@pytest.mark.parametrize(
    ("command", "arguments", "bounds"),
    [
        (tcverify.check, ["stlc"], {"depth": 4}),
        (tcverify.check, ["arithmetic"], {"depth": 9}),
        (tcverify.diff, ["stlc", "stlc"], {"depth": 4}),
        (tcverify.prove, ["let-arithmetic"], {}),
    ],
)
def test_a_pass_is_compared_on_at_least_200_programs(command, arguments, bounds):
    result = command(*arguments, engine="symbolic", **bounds)
    assert result.verdict in ("no-counterexample", "proved")
    assert result.to_json()["searched"]["cross_checked"] >= 200
    assert "Cross-checked on CPython" in repr(result)


def test_a_pass_with_no_bound_is_compared_too(time_out_at, unhurried):
    time_out_at(lambda event: isinstance(event, Covered) and event.contains(None, 5))
    result = tcverify.check(replace(stlc.language, depth=None), engine="symbolic", timeout=PATIENCE)
    assert (result.verdict, result.searched.cross_checked >= 200) == ("no-counterexample", True)


def test_a_slow_machine_compares_grown_programs_too(monkeypatch):
    monkeypatch.setattr("tcverify.search.spot_checks.time", SimpleNamespace(monotonic=count(step=60).__next__))
    assert tcverify.check("let-arithmetic", size=7, engine="symbolic").searched.cross_checked > 2 * 200


def test_few_programs_are_all_compared():
    everything = Space(compile_grammar(arithmetic.Term)).count(None, 3)
    assert tcverify.check("arithmetic", size=3, engine="symbolic").searched.cross_checked == everything


def test_a_systems_proof_is_compared_with_traces():
    assert tcverify.prove("arbiter").searched.cross_checked >= 200


def forget_writes(monkeypatch):
    """`{**env, name: type_}` is `env`."""
    monkeypatch.setattr(tables, "put", lambda pool, table, *_, **__: table)


def keep_the_first_write(monkeypatch):
    """A name is never shadowed."""
    put = tables.put

    def put_once(pool, table, key, value):
        absent = pool.test(tables.get(pool, table, key), pool.missing.mask)
        return pool.merge([(absent, put(pool, table, key, value)), (-absent, table)])

    monkeypatch.setattr(tables, "put", put_once)


def never_fail(monkeypatch):
    """The conclusion's failures are lost."""
    interpret = encoding.Encoding.interpret

    def blind(self):
        outcomes = interpret(self)
        lost = [outcomes.labels.pop(label, FALSE) for label in ("fine", *soundness.GOES_WRONG)]
        outcomes.labels["fine"] = self.circuit.any_of(lost)
        return outcomes

    monkeypatch.setattr(encoding.Encoding, "interpret", blind)


@pytest.mark.parametrize("plant", [forget_writes, keep_the_first_write])
def test_a_faulty_model_withdraws_the_claim_and_auto_goes_on(plant, monkeypatch):
    plant(monkeypatch)
    alone = tcverify.check(let_arithmetic.language, size=6, engine="symbolic")
    assert (alone.verdict, "withdrawn" in alone.reason) == ("inconclusive", True)
    monkeypatch.setattr("tcverify.search.policy.HEAD_START", 60)
    result = tcverify.check(let_arithmetic.language, size=6)
    assert (result.verdict, result.engine) == ("no-counterexample", "enumerate")
    assert "falling back" in result.notes[0]


def test_a_program_that_goes_wrong_in_the_comparison_is_the_finding(monkeypatch):
    never_fail(monkeypatch)
    assert tcverify.check(stlc.unchecked_argument, depth=4, engine="symbolic").verdict == "counterexample"


def test_a_faulty_model_withdraws_a_proof_and_a_diff_however_slow_the_machine(monkeypatch):
    forget_writes(monkeypatch)
    monkeypatch.setattr("tcverify.search.spot_checks.time", SimpleNamespace(monotonic=count(step=60).__next__))
    by_clauses = tcverify.prove("let-arithmetic", predicates=[lambda type_, value: value is True], timeout=60)
    assert by_clauses.verdict == "inconclusive"
    assert tcverify.diff("stlc", "stlc", depth=3, engine="symbolic").verdict == "inconclusive"
