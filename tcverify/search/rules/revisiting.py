"""Noticing that a loop or a walk down a scope has come back to a state that it was in before.

All that can follow the second visit can follow the first, so the path is dropped. The state is each active call with
its variables, how far each `for` has got, and the count of writes. Nothing else of a run can change.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from tcverify.cpython import active_calls
from tcverify.search.rules import anatomy
from tcverify.search.rules.addresses import Some
from tcverify.search.rules.chains import Chain, Repeat, Row
from tcverify.search.rules.intervals import Integer, Text
from tcverify.search.rules.rewriting import Span
from tcverify.search.rules.scopes import Table
from tcverify.search.rules.world import Junk, Object, Origin, Pruned, Token, Unmodelled, World

_MOST_STATES = 60
#: Of one call, while it is in progress.
_MOST_CALLS = 6
_REBUILT = Origin.SCOPE, Origin.VALUE


def revisit(world: World, tail_calls: set[tuple[str, Span]], extra: Hashable) -> None:
    describe = _Describer(world).describe
    calls: list[tuple[int, int, Hashable]] = []
    # A caller that will only pass a result on has no state, and it makes no difference how many there are.
    passing_on = set()
    for call in active_calls(world.users):
        if calls and (call.code.co_filename, call.span) in tail_calls:
            passing_on.add((len(calls), id(call.code), call.offset))
        else:
            variables = tuple([(name, describe(value)) for name, value in call.variables.items()])
            calls.append((id(call.code), call.offset, variables))
    if len(calls) > _MOST_CALLS and max(Counter(call[:2] for call in calls).values()) > _MOST_CALLS:
        raise Unmodelled("recurses along a scope or a list, and has more to do after each call")
    state = extra, world.effects, tuple(turn[0] for turn in world.turns), tuple(calls), frozenset(passing_on)
    if state in world.seen_states:
        raise Pruned
    world.seen_states.add(state)
    if len(world.seen_states) > _MOST_STATES:
        raise Unmodelled("has a loop, or a walk along a scope or a list, whose state never repeats")


class _Describer:
    """Equal descriptions mean objects that no code can tell apart."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._numbers: dict[int, int] = {}

    def describe(self, value: Object) -> Object:
        cls, world = type(value), self._world
        if anatomy.is_atom(value):
            return (cls, value) if cls is float else anatomy.atom_key(value)
        if cls is Junk or cls is Text:
            return cls
        if id(value) in self._numbers:
            return self._numbers[id(value)]
        self._numbers[id(value)] = len(self._numbers)
        world.held.append(value)
        if cls is Integer:
            return cls, value.low, value.high, value.length_of is not None and id(value)
        if cls is Chain or cls is Repeat:
            return cls, value.state, value.value is value or self.describe(value.value)
        if cls is Some:
            parts = (value.address[0], *map(id, value.address[1:]))
            return cls, parts, value.fact is None or (value.fact, self.describe(value.value))
        if cls is Table and world.origin(value) is Origin.SCOPE:  # one dict of a chain
            frame = value.view
            known = value.bindings if frame is None else frame.held.items()
            return cls, frame and frame.visible, tuple((key, self.describe(payload)) for key, payload in known)
        if cls is Row and world.origin(value) is not Origin.ARGUMENT:
            return (
                cls,
                value.kind,
                len(value.front),
                tuple(map(self.describe, (*value.front, value.middle, *value.back))),
            )
        if not isinstance(value, Token) and (cls is tuple or world.origin(value) in _REBUILT):
            form, children = anatomy.parts(value)
            return form, tuple(map(self.describe, children))
        return "the very object", id(value)
