"""For `diff` against a checker that has its own copy of the classes: showing that the copies are laid out alike."""

from __future__ import annotations

import enum
from collections.abc import Callable

from tcverify.model.syntax import Dialect
from tcverify.runtime.layout import layout_of
from tcverify.search.events import Unmet
from tcverify.search.rules import anatomy
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.world import Object


def pair_classes(machine: Machine, dialect: Dialect, translate: Callable[[Object], Object] | None) -> Unmet | None:
    """From then on the other checker is given types of its own classes, and its types are read as the reference's."""
    universe = machine.universe
    machine.nodes.dialect = dialect
    pairs = [(rule.make, make) for rule, make in dialect.items()]
    named = [each for each in machine.constants if isinstance(each, enum.Enum) or type(each).__eq__ is object.__eq__]
    for theirs in (*machine.classes, *named) if translate else ():
        ours = translate(theirs) if translate else theirs
        pairs += [(ours, theirs)] if machine.world.is_constant(ours) else []
    for ours, theirs in pairs:
        if ours is not theirs:
            universe.twins[anatomy.Same(ours)], universe.originals[anatomy.Same(theirs)] = theirs, ours
        if isinstance(ours, type) and isinstance(theirs, type) and _comparison(ours) != _comparison(theirs):
            universe.twins_compare_alike = False
    for rule, make in dialect.items():
        if rule.kind == "node" and make is not rule.make:
            ours, theirs = layout_of(rule, rule.make), layout_of(rule, make)
            if ours is None or theirs is None or (ours.fields, ours.order) != (theirs.fields, theirs.order):
                reason = f"the other checker has its own {rule.name}, which does more than store the same fields"
                return Unmet(reason, *machine.definition_of(make))
    return None


def _comparison(cls: type) -> Object:
    if anatomy.is_generated(cls.__eq__):
        return anatomy.compared_fields(cls), cls.__ne__ is object.__ne__
    return cls.__eq__
