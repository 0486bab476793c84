"""Functions that only check an annotation, such as one that rejects a record type with a repeated label.

Followed as they are, they would force every annotation to its full depth, whether or not the rule cares. So each is
run once on each constructor instead. After a call, an annotation is any type that has one of the shapes it accepts.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from types import FunctionType

from tcverify.cpython import active_calls
from tcverify.model.syntax import Sort
from tcverify.search.rules import anatomy
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.holes import Part
from tcverify.search.rules.terms import Variable
from tcverify.search.rules.world import Object, Pruned, Restart, Side


@dataclass(eq=False)
class Validator:
    function: FunctionType
    sort: Sort
    #: Its arguments, which are constants but for the annotation at `position`.
    arguments: Sequence[Object]
    position: int
    #: Whether it returns the annotation, rather than None. Unknown until it has accepted one.
    returns_it: bool | None = None


class Validators:
    def __init__(self, machine: Machine, enabled: bool) -> None:
        self._machine, self.enabled = machine, enabled
        machine.nodes.on_annotation = self._discover
        #: By the `id` of a function's code: whether it is still taken for a validator.
        self._candidates: dict[int, bool] = {}
        self.forget()

    def forget(self) -> None:
        self.known: dict[Hashable, Validator] = {}

    def _position(self, arguments: Sequence[Object]) -> int | None:
        """Where the one argument is that is not a constant, if it is an annotation that nothing has looked at."""
        machine = self._machine
        if not self.enabled or machine.world.side is not Side.CHECKER:
            return None
        varying = [index for index, each in enumerate(arguments) if not self._is_fixed(each)]
        if len(varying) != 1 or type(part := arguments[varying[0]]) is not Part:
            return None
        return (
            varying[0] if part.sort in machine.nodes.type_sorts and part.rule is None and part.alias is None else None
        )

    def _is_fixed(self, value: Object) -> bool:
        machine = self._machine
        return anatomy.is_atom(value) or (machine.world.is_constant(value) and not machine.library.is_stateful(value))

    def _discover(self, part: Part) -> None:
        library = self._machine.library
        for call in active_calls(self._machine.world.users) if self.enabled else ():
            arguments = [call.variables.get(name) for name in call.code.co_varnames[: call.code.co_argcount]]
            position = self._position(arguments)
            if position is not None and arguments[position] is part and id(call.code) not in self._candidates:
                self._candidates[id(call.code)] = True
                library.watched.add(id(call.code))
                raise Restart
            return

    def find(self, function: FunctionType, arguments: Sequence[Object]) -> Validator | None:
        if not self._candidates.get(id(function.__code__)) or not self._machine.world.is_constant(function):
            return None
        if (position := self._position(arguments)) is None:
            return None
        sort = arguments[position].sort
        key = function, sort, *(anatomy.Same(each) for index, each in enumerate(arguments) if index != position)
        if key not in self.known:
            constants = [None if index == position else each for index, each in enumerate(arguments)]
            self.known[key] = Validator(function, sort, constants, position)
        return self.known[key]

    def accept(self, validator: Validator, part: Part) -> Object:
        """What a call that does not raise returns."""
        if validator.returns_it is None:
            raise Pruned
        machine = self._machine
        part.alias = Variable(machine.world, machine.universe.domain(validator), part.level)
        machine.universe.learn(part.alias, machine.universe.types)
        return part if validator.returns_it else None

    def learn(self, validator: Validator, part: Part, result: Object) -> None:
        """It has returned `result` for this annotation."""
        universe, returns_it = self._machine.universe, result is part.value
        if not (returns_it or result is None) or validator.returns_it not in (None, returns_it):
            self._candidates[id(validator.function.__code__)] = False
            raise Restart
        if validator.returns_it is None:
            validator.returns_it = returns_it
            universe.version += 1
        universe.learn(universe.term(part.value), universe.domain(validator))
