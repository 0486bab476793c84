"""Evaluators that assign to a variable in place, in a dict or in a chain of dicts.

A variable's address already stands for every value that a variable of its type may hold. So an assignment adds to that
address, and once a subterm has run, its variables hold anything there.

A dict belongs to the rule that has it. That rule may put anything in it, if on return each variable has its type again.
No value may keep such a dict. A frame of a chain is shared, with closures too, so each of its variables must keep one
type for life, and is replaced by its token when it is first given one.
"""

from __future__ import annotations

from collections.abc import Sequence

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.addresses import Some, Values
from tcverify.search.rules.scopes import Folded, Frame, Table
from tcverify.search.rules.terms import Term, identical
from tcverify.search.rules.world import AnyLink, Object, Origin, Restart, Side, Unmodelled, World, class_of, force
from tcverify.search.rules.writes import Writes


class Assignments:
    def __init__(self, world: World, values: Values, writes: Writes) -> None:
        self._world, self._values, self._writes = world, values, writes
        #: Whether the evaluator has been seen to assign to a variable that it did not bind.
        self.occur = False

    def _note(self) -> None:
        if not self.occur:
            self.occur = True
            raise Restart

    def assign(self, frame: Table, key: Object, value: Object) -> bool:
        """Do `frame[key] = value` if that is a variable in a chain that the rule was given. Otherwise False."""
        world = self._world
        if world.side is not Side.EVALUATOR or world.origin(frame) is not Origin.SCOPE:
            return False
        held = frame.lookup(force(key))
        if value is ABSENT or not self._values.is_variable(held):
            return False
        self._note()
        self._values.flow(value, held.address)
        self._values.forget_variables()
        return True

    def hand_over(self, frames: Sequence[Frame], variables: Sequence[tuple[Object, Term, Object]]) -> None:
        """A subterm is about to run with these keys, types and values. `frames` hold them, innermost first."""
        values = self._values
        if self.occur and any(class_of(frame.variables) is not dict for frame in frames):
            raise Unmodelled("assigns to variables in a ChainMap")
        addressed = [(key, values.variable_address(type_), value) for key, type_, value in variables]
        moved = [(key, address, value) for key, address, value in addressed if not _is_at(value, address)]
        for key, address, _ in moved if self.occur else ():
            self._replace(frames, key, values.some(address))
        for _, address, value in moved:  # only now, since a value may be a closure over these very frames
            values.flow(value, address)

    def _replace(self, frames: Sequence[Frame], key: Object, token: Some) -> None:
        if frames and type(table := frames[0].variables) is Table and not frames[0].is_link:
            self._writes.note(table.cls)
            table.bind(key, token)
            return
        frame = next((each for each in frames if type(each.variables) is Table or force(key) in each.variables), None)
        if frame is None or type(frame.variables) is Table or frame.origin not in (None, Origin.LINK, Origin.ARGUMENT):
            raise Unmodelled("assigns to variables in place, and gives one a type after others can see it")
        if frame.origin is not None or not frame.is_link:
            self._writes.note(AnyLink if frame.is_link else dict)
        frame.variables[force(key)] = token

    def give_back(self, table: Table) -> None:
        """The rule returns. What it has assigned in the dict that it was given goes to the variables' addresses."""
        given, values = Folded(table.view, table.style, ()), self._values
        assert table.view is not None
        for key in dict.fromkeys(force(key) for key, _ in table.bindings):
            value, type_ = table.lookup(key), table.view.type_of(key)
            if value is not given.lookup(key) and value is not ABSENT and type_ is not ABSENT:
                self._note()
                values.flow(value, values.variable_address(type_))
                table.bind(key, given.lookup(key))


def _is_at(value: Object, address: Term) -> bool:
    return type(value) is Some and identical(value.address, address)
