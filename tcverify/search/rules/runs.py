"""What is known of the run in progress, and the schema that it shows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from tcverify.model.syntax import Sort
from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.arguments import Supply
from tcverify.search.rules.holes import Hole, Part
from tcverify.search.rules.judge import Judge, Situation, main_premise
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.schemas import Blank, Schema, Socket
from tcverify.search.rules.scopes import View
from tcverify.search.rules.terms import Exporter, Pattern, Term, Variable, resolved, term_depth, variables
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
            self.views[ordinal] = View(machine, ordinal, None if is_empty else self.judge.contexts.keys.get(ordinal))
        return self.views[ordinal]

    def holes(self, part: Part | None = None) -> Iterator[Hole]:
        part = self.node if part is None else part
        if type(part) is Hole and part.rule is None:
            yield part
        for child in part.children:
            yield from self.holes(child)

    def unbounded_sorts(self) -> Iterator[Sort]:
        """The sorts of the fields that the rule looked into, and that a bound on the types of terms does not bound."""
        type_sorts, apart = self.judge.machine.nodes.type_sorts, self.judge.machine.universe.apart
        fields = list(self._typed_fields(self.node))
        if all(part.sort is self.node.sort for part in fields):
            return
        types = [self.result, *self.types.values(), *(t for view in self.views.values() for t in view.types.values())]
        for premise in (premise for hole in self.holes() for premise in hole.premises):
            types += [*premise.types, *(type_ for scope in premise.scopes for _, type_ in scope.bindings)]
        types = [each for each in types if each is not None and each is not ABSENT]
        compared = {id(each) for pair in apart for term in pair for each in variables(term)}
        for sort in dict.fromkeys(part.sort for part in fields if part.sort is not self.node.sort):
            own = [part for part in fields if part.sort is sort]
            holes = [part for part in fields if part.sort is not sort and part.sort not in type_sorts]
            others = [*types, *_terms(*holes)]
            depths = map(self._annotation_depth, own) if sort in type_sorts else map(term_depth, _terms(*own))
            is_deepest = max(depths, default=1) > max(map(term_depth, others), default=1)
            loose = compared.intersection(id(each) for term in _terms(*own) for each in variables(term))
            if is_deepest or (loose and loose.difference(id(each) for term in others for each in variables(term))):
                yield sort

    def _typed_fields(self, part: Part) -> Iterator[Part]:
        """The annotations and the holes."""
        if part.sort in self.judge.machine.nodes.type_sorts or (type(part) is Hole and part.rule is None):
            yield part
        else:
            for child in part.children:
                yield from self._typed_fields(child)

    def _annotation_depth(self, part: Part) -> int:
        """As far as the rule has looked."""
        if part.alias is not None:
            return term_depth(part.alias)
        below = max(map(self._annotation_depth, part.children), default=0)
        return below + 1 if part.sort in self.judge.machine.nodes.type_sorts else below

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


def _terms(*parts: Part) -> Iterator[Term]:
    """The types that stand for these annotations, or that these holes were given."""
    for part in parts:
        if part.alias is not None:
            yield part.alias
        elif type(part) is Hole:
            yield from (premise.result for premise in part.premises)
        yield from _terms(*part.children)
