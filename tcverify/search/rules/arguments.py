"""The arguments of a call on a subterm, as a skeleton, types, scopes and values; and any arguments like them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from types import FunctionType

from tcverify.search.rules import anatomy
from tcverify.search.rules.addresses import Some
from tcverify.search.rules.chains import Chain, Row
from tcverify.search.rules.freezing import Freezer, Place, Skeleton, Thawer
from tcverify.search.rules.holes import Hole, Part
from tcverify.search.rules.intervals import Integer, Text, widened
from tcverify.search.rules.links import Links, Storage
from tcverify.search.rules.scopes import Folded, Frame, Table, View
from tcverify.search.rules.terms import Term, Variable
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, Origin, Side, Token, Unmodelled, World, class_of

#: The first label of a place that lies in the attributes of a stateful object.
STATE = "state"
_SUBJECT = ("subject",)


class ArgumentFreezer(Freezer):
    origin = Origin.ARGUMENT

    def __init__(self, world: World, universe: Universe, links: Links, function: Hashable, subject: Object) -> None:
        super().__init__(world)
        self._universe, self._links, self._function, self._subject = universe, links, function, subject
        self.types: list[Term] = []
        self.scopes: list[Folded] = []
        #: The dicts of each scope.
        self.frames: list[list[Frame]] = []
        self.values: list[Object] = []
        self.has_set_of_names = False
        #: Whether equal skeletons mean equal arguments.
        self.is_exact = True

    def call(self, target: Object, args: Sequence[Object], kwargs: dict[str, Object], state: list[Object]) -> Skeleton:
        freeze = self.freeze
        callee = ("atom", anatomy.atom_key(target)) if type(target) is str else self._callee(target)
        return (
            callee,
            tuple([freeze(each, (index,)) for index, each in enumerate(args)]),
            tuple([(name, freeze(each, (name,))) for name, each in kwargs.items()]),
            tuple(
                tuple([(name, freeze(each, (STATE, index, name))) for name, each in vars(owner).items()])
                for index, owner in enumerate(state)
            ),
        )

    def _callee(self, target: Object) -> Skeleton:
        return ("atom", anatomy.Same(target)) if self.world.is_constant(target) else self.structure(target, ("callee",))

    def freeze(self, value: Object, place: Place = ()) -> Skeleton:
        if value is self._subject:
            return _SUBJECT
        if id(value) in self.numbers:
            return "again", self.numbers[id(value)]
        side = self.world.side
        is_state = place[0] == STATE
        if type(value) is not Table and self._links.is_helper(value) and not is_state:
            return "atom", anatomy.Same(value)
        where = side, self._function, place
        if (storage := self._links.storage(value, where, len(place) == 1 or is_state)) is not None:
            number = self.number(value) if type(value) is Table or _is_changeable(value) else None
            self.scopes.append(self._links.fold(value, storage, len(self.scopes), where))
            self.frames.append(self._links.frames)
            kind = None if storage is Storage.LINKED else class_of(value)
            return "scope", number, storage, kind, len(self.scopes) - 1, where
        if side is Side.EVALUATOR:
            is_value = type(value) in (Some, Variable, Integer) or type(self.world.sources.get(id(value))) is Some
            is_value |= self.world.origin(value) is Origin.SHARED
            if is_value or id(value) in self._universe.built or (type(value) is int and widened(value)[0] != value):
                self.values.append(value)
                return "value", len(self.values) - 1
        elif self._universe.is_type(value):
            self.types.append(self._universe.term(value))
            return "type", len(self.types) - 1, where
        if type(value) is int and widened(value)[0] != value:  # a counter, such as the depth of a trace
            value = Integer(self.world, *widened(value))
        self.is_exact &= type(value) not in (Integer, Text)
        if type(value) is Hole:
            raise Unmodelled("hands one subterm to the rule for another")
        if isinstance(value, Part):
            return self.freeze(value.force(), place)
        if type(value) in (set, frozenset) and any(map(self._links.is_name, value)):
            self.has_set_of_names = True
        if is_state and type(value) in (list, dict, set):
            return self.structure(value, place)
        return super().freeze(value, place)

    def escape(self, value: Object) -> None:
        world = self.world
        if type(value) is FunctionType:
            world.watch(value)
        if world.origin(value) is None and not world.is_constant(value):
            world.mark(value, Origin.ARGUMENT)
        elif world.origin(value) is not Origin.ARGUMENT:
            world.kept.add((world.side, type(value)))


class ArgumentThawer(Thawer):
    """Makes arguments about which nothing is known but their skeleton."""

    def __init__(self, world: World, links: Links, subject: Object, supply: Supply) -> None:
        super().__init__(world)
        self._links, self._subject, self._supply = links, subject, supply
        #: Each mutable object among the arguments, with what it held at first.
        self._initial: list[tuple[Object, Object]] = []

    def call(self, skeleton: Skeleton, state: list[Object]) -> tuple[Object, list[Object], dict[str, Object]]:
        callee, args, kwargs, attributes = skeleton
        made = self.thaw(callee), [self.thaw(each) for each in args], {key: self.thaw(each) for key, each in kwargs}
        for owner, frozen in zip(state, attributes, strict=True):
            vars(owner).clear()
            vars(owner).update({name: self.thaw(each) for name, each in frozen})
            self.made(owner)
        return made

    def special(self, skeleton: Skeleton) -> Object:
        kind = skeleton[0]
        if kind == "subject":
            return self._subject
        if kind == "type":
            return self._supply.type_argument(skeleton[1], skeleton[2])
        if kind == "value":
            return self._supply.value_argument(skeleton[1])
        _, number, storage, cls, ordinal, where = skeleton
        view, style = self._supply.view(ordinal), self._links.style(self.world.side, ordinal, storage)
        scope: Token
        if storage is Storage.TABLE:
            scope = Table(self.world, cls, view, style)
        else:
            chain = Chain(view, style, where)
            scope = chain if storage is Storage.LINKED else Row(cls, (), chain, ())
        self.numbered[number] = scope
        if type(scope) is not Chain:
            self.world.mark(scope, Origin.ARGUMENT)
            self.made(scope)
        return scope

    def made(self, value: Object) -> None:
        if type(value) is Table:
            self._initial.append((value, ()))
        elif not anatomy.is_rigid(class_of(value)):
            self._initial.append((value, tuple(_contents(value))))

    def tables(self) -> list[Table]:
        return [value for value, _ in self._initial if type(value) is Table]

    def is_restored(self) -> bool:
        """Whether the arguments are as they were. A subterm's rule is taken to leave them so, and must be shown to."""
        for value, initial in self._initial:
            if type(value) is Table:
                if not _is_unchanged(value):
                    return False
                continue
            now = tuple(_contents(value))
            if len(now) != len(initial) or not all(map(self._is_same, now, initial)):
                return False
        return True

    def _is_same(self, now: Object, initial: Object) -> bool:
        if now is initial or self.world.sources.get(id(now)) is initial:
            return True
        is_form = type(now) is type(initial) is anatomy.Form
        return (is_form or (type(now) is type(initial) and type(now) in (int, str))) and bool(now == initial)


class Supply:
    """Where the unknown parts of the arguments come from."""

    def type_argument(self, index: int, where: Hashable) -> Object:
        raise NotImplementedError

    def value_argument(self, index: int) -> Object:
        raise NotImplementedError

    def view(self, ordinal: int) -> View:
        raise NotImplementedError


def _is_changeable(value: Object) -> bool:
    return not (anatomy.is_atom(value) or anatomy.is_rigid(class_of(value)))


def _contents(value: Object) -> Iterator[Object]:
    if type(value) is Row:
        yield from (*value.front, value.middle, *value.back)
    else:
        form, children = anatomy.parts(value)
        yield form
        yield from children


def _is_unchanged(table: Table) -> bool:
    base = Folded(table.view, table.style, ())
    keys = [key.force() if isinstance(key, Token) else key for key, _ in table.bindings]
    return all(table.lookup(key) is base.lookup(key) for key in keys)
