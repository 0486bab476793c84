"""Conditions on calls that we do not make just when CPython does. They are refused if that could be noticed."""

from __future__ import annotations

from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.summary import DISCARD, Summary
from tcverify.interpreter.thread import Audit, Thread
from tcverify.interpreter.values import Ref, Slot, Value
from tcverify.logic.circuit import FALSE, TRUE, Guard


def _changed(t: Thread, summary: Summary) -> list[Slot]:
    """The slots, of objects that were there before the call, that it may write."""
    written = [*summary.writes, *summary.error_writes]
    return [slot for slot in written if slot.anchor is None or slot.anchor in t.heap]


def no_effects(what: str, when: Guard = TRUE) -> Audit:
    """For a call that CPython makes at least once, but perhaps more often."""

    def audit(t: Thread, summary: Summary) -> None:
        if _changed(t, summary):
            t.refuse_if(when, f"{what} when it has an effect")

    return audit


def unobservable(what: str, when: Guard = TRUE) -> Audit:
    """For a call that CPython may not make at all."""

    def audit(t: Thread, summary: Summary) -> None:
        if when != FALSE:
            no_effects(what, when)(t, summary)
            stops = t.pool.circuit.either(summary.raises, summary.aborts.get(DISCARD, FALSE))
            t.refuse_if(t.pool.circuit.both(when, stops), f"{what} when it raises")

    return audit


def no_writes_to(t: Thread, *sequences: Value) -> Audit:
    """For a call that is given the items of these sequences, while CPython would see them change."""
    bodies = {leaf.body for each in sequences for leaf in t.pool.leaves(each) if type(leaf) is Ref}

    def audit(t: Thread, summary: Summary) -> None:
        if not bodies.isdisjoint(_changed(t, summary)):
            raise Unsupported("changing a list while its items are compared")

    return audit


def stable_hash(t: Thread, summary: Summary) -> None:
    """Whether CPython finds a key whose hash has changed is a matter of chance."""
    assumptions = t.pool.assumptions
    no_effects("the `__hash__` of a key")(t, summary)
    for slot, _ in summary.reads:
        if slot.field is None or slot.field in assumptions.rewritten:
            raise Unsupported("a key whose hash depends on something that changes")
        assumptions.hashed.add(slot.field)
