"""For `diff` against a checker that has its own copy of the classes: showing that the copies are laid out alike."""

from __future__ import annotations

from collections.abc import Mapping

from tcverify.engines.native.layout import layout_of
from tcverify.language.syntax import Dialect
from tcverify.search.rules import forms
from tcverify.search.rules.machine import Machine
from tcverify.search.rules.world import Object, Unmodelled


def pair_classes(machine: Machine, dialect: Dialect, twins: Mapping[Object, Object]) -> None:
    """From then on the other checker is given types of its own classes, and its types are read as the reference's."""
    universe = machine.universe
    machine.nodes.dialect = dialect
    pairs = [*twins.items(), *((rule.make, make) for rule, make in dialect.items())]
    for ours, theirs in pairs:
        if ours is not theirs:
            universe.twins[forms.Same(ours)], universe.originals[forms.Same(theirs)] = theirs, ours
        if isinstance(ours, type) and isinstance(theirs, type) and _comparison(ours) != _comparison(theirs):
            universe.twins_compare_alike = False
    for rule, make in dialect.items():
        if rule.kind == "node" and make is not rule.make:
            ours, theirs = layout_of(rule, rule.make), layout_of(rule, make)
            if ours is None or theirs is None or (ours.fields, ours.order) != (theirs.fields, theirs.order):
                raise Unmodelled(f"has its own {rule.name}, which does more than store the same fields")


def _comparison(cls: type) -> Object:
    if forms.is_generated(cls.__eq__):
        return forms.compared_fields(cls), cls.__ne__ is object.__ne__
    return cls.__eq__
