"""What is known of the run in progress, and the schema that it shows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.arguments import Supply
from tcverify.search.rules.holes import Hole, Part
from tcverify.search.rules.judge import Judge, Situation, main_premise
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.schemas import Blank, Schema, Socket
from tcverify.search.rules.scopes import View
from tcverify.search.rules.terms import Exporter, Pattern, Term, Variable, resolved
from tcverify.search.rules.world import Object, Side


@dataclass
class Run(Supply):
    judge: Judge
    node: Part
    #: None for a whole program.
    situation: Situation | None = None
    views: dict[int, View] = field(default_factory=dict)
    types: dict[int, Term] = field(default_factory=dict)
    #: The node's type, once a checker has accepted it.
    result: Term = None

    def type_argument(self, index: int, where: Hashable) -> Object:
        assert self.situation is not None
        machine = self.judge.machine
        if index not in self.types:
            self.types[index] = Variable(machine.world, machine.universe.domain((self.situation.checker, index)))
        return self.types[index]

    def value_argument(self, index: int) -> Object:
        assert self.situation is not None and self.situation.other is not None
        return self.judge.machine.values.some(self.judge.argument_address(self.situation.other, index))

    def view(self, ordinal: int) -> View:
        machine = self.judge.machine
        if ordinal not in self.views:
            is_empty = machine.world.side is Side.EVALUATOR or (self.situation and ordinal in self.situation.empty)
            self.views[ordinal] = View(machine, ordinal, None if is_empty else self.judge.keys.get(ordinal))
        return self.views[ordinal]

    def holes(self, part: Part | None = None) -> Iterator[Hole]:
        part = self.node if part is None else part
        if type(part) is Hole and part.rule is None:
            yield part
        for child in part.children:
            yield from self.holes(child)

    def schema(self, choose: Callable[[Hole], Premise] = main_premise) -> tuple[Schema, list[Variable]]:
        """The schema, and the variable that each of its numbers stands for. `choose` picks a premise of each hole."""
        machine, exporter = self.judge.machine, Exporter()
        types: list[Pattern] = []

        def export(term: Term) -> Pattern:
            if term is ABSENT:
                return None
            types.append(exporter.export(term))
            return types[-1]

        parts: list[Part] = []
        template = machine.nodes.template(self.node, parts)
        holes = [part for part in parts if type(part) is Hole and part.premises]
        numbers = {id(hole): index for index, hole in enumerate(holes)}
        blanks = [
            Blank(part.sort, index, numbers.get(id(part)), None if part.alias is None else export(part.alias))
            for index, part in enumerate(parts)
        ]
        names = {id(part): blank for part, blank in zip(parts, blanks, strict=True)}

        def name(key: Object) -> Hashable:
            return (names.get(id(key)) or key.value) if isinstance(key, Part) else key

        sockets = []
        for premise in map(choose, holes):
            is_free = self.situation is None and len(holes) == 1 and type(resolved(premise.result)) is Variable
            goal = premise.judgement, tuple(map(export, premise.types)), None if is_free else export(premise.result)
            scopes = tuple(
                (scope.view is not None, tuple((name(key), export(type_)) for key, type_ in scope.bindings))
                for scope in premise.scopes
            )
            sockets.append(Socket(goal, scopes))
        own = None
        if self.situation is not None:
            results = machine.universe.domain(self.situation.checker)
            result = Variable(machine.world, results) if self.result is None else self.result
            own = self.situation.checker, tuple(map(export, self.types.values())), export(result)
        needs = {
            (ordinal, key): export(type_)
            for ordinal, view in self.views.items()
            for key, type_ in view.types.items()
            if view.keys is not None and (type(resolved(type_)) is not Variable or exporter.has(type_))
        }
        apart = [(exporter.export(one), exporter.export(other)) for one, other in machine.universe.apart]
        is_exact = not machine.world.guessed and all(len(hole.premises) == 1 for hole in holes)
        domains = [variable.domain for variable in exporter.variables]
        schema = Schema(self.node.rule, template, blanks, own, needs, sockets, domains, tuple(types), apart, is_exact)
        return schema, exporter.variables
