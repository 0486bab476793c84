"""The evaluator's values: tokens for "any value at this address", and sending a value to an address."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from types import FunctionType
from typing import NamedTuple

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules import anatomy
from tcverify.search.rules.chains import Chain, FrameView, Repeat, Row
from tcverify.search.rules.facts import Fact, Facts, Proof, Value
from tcverify.search.rules.freezing import Freezer, Place, Skeleton, Thawer
from tcverify.search.rules.holes import Hole, Nodes, Part
from tcverify.search.rules.intervals import Text, widened
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.scopes import Folded, Host, Table, View
from tcverify.search.rules.terms import Shape, Term, Variable, exported, identical, imported, unify
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import AnyLink, Entangled, Object, Origin, Pruned, Token, Unmodelled, class_of, force


class Some(Token):
    """Any value at an address."""

    __slots__ = ("_values", "address", "fact", "value")

    def __init__(self, values: Values, address: Term) -> None:
        self._values, self.address = values, address
        self.fact: Fact | None = None
        #: Once it is forced, the object.
        self.value: Object = None

    def force(self) -> Object:
        if self.fact is None:
            self._values.open(self)
        return force(self.value)


class Reading(NamedTuple):
    token: Some
    fact: Fact
    terms: list[Term]


class Values:
    def __init__(self, host: Host, universe: Universe, nodes: Nodes, strings: set[str]) -> None:
        """A string is stored exactly if it is among `strings`, and otherwise as any string."""
        self.host, self.world, self.universe, self.nodes, self.strings = host, host.world, universe, nodes, strings
        #: The classes whose instances are written to after they have become values.
        self.mutable: set[type] = set()
        #: Gives the schema of the rule that is running, and its variables.
        self.schema: Callable[[], tuple[object, list[Variable]]] = lambda: (None, [])
        self.facts = Facts(self.world)
        self.begin()

    def begin(self) -> None:
        #: The tokens that this run has looked at, each with the fact that it took it for and that fact's terms.
        self.opened: list[Reading] = []
        #: The type of the node that the evaluator is running, or None at the top level.
        self.own_type: Term = None
        #: Each mutable value in this run, by `id`: the object, its form, its fields' addresses, and their tokens.
        self.shared: dict[int, tuple[Object, anatomy.Form, list[Term], list[Some]]] = {}
        #: The lists that were made by adding to a stored one, by `id`. They would grow without bound.
        self.grown: set[int] = set()

    def some(self, address: Term) -> Some:
        return Some(self, address)

    @property
    def variable_tag(self) -> Shape:
        return self.facts.tag("variable", 1)

    def variable_address(self, type_: Term) -> Term:
        return self.variable_tag, type_

    def is_variable(self, value: Object) -> bool:
        """Whether it is the token for what some variable holds."""
        return type(value) is Some and value.address[0] is self.variable_tag

    def forget_variables(self) -> None:
        """Any variable may have been assigned to, so its token must be forced afresh."""
        for token, _, _ in self.opened:
            if self.is_variable(token):
                token.fact = None

    def open(self, token: Some) -> None:
        world = self.world
        fact = world.pick(self.facts.at(token.address))
        address, *terms = imported(world, fact.patterns)
        if not unify(world, token.address, address):
            raise Pruned
        token.fact, token.value = fact, _ValueThawer(self, terms).thaw(fact.value.skeleton)
        self.opened.append(Reading(token, fact, [address, *terms]))
        if not anatomy.is_atom(token.value) and not world.is_constant(token.value):
            world.sources[id(token.value)] = token

    def proof(self, conclusion: list[Term], shown: tuple[object, list[Variable]] | None = None) -> Proof:
        """That the run so far leads to a fact or an edge with these terms."""
        schema, variables = shown or self.schema()
        opened = [(fact, terms) for _, fact, terms in self.opened]
        patterns = exported([*variables, *conclusion, *(term for _, terms in opened for term in terms)])
        return Proof(schema, patterns, tuple((fact.proof, len(terms)) for fact, terms in opened))

    def flow(self, value: Object, address: Term) -> None:
        """Record that the value may be at the address."""
        if type(value) is Part and value.as_term() is None:
            value = value.force()
        token = value if type(value) is Some else self.world.sources.get(id(value))
        if type(token) is Some:
            if identical(token.address, address):
                return
            if token.fact is None:
                if edge := self.facts.connect(token.address, address):
                    edge.proof = self.proof([token.address, address])
                return
            value = token.value if value is token else value
        freezer = _ValueFreezer(self, value, address)
        skeleton = freezer.freeze(value)
        if fact := self.facts.offer(address, Value(skeleton, tuple(freezer.readable)), freezer.terms):
            fact.proof = self.proof([address, *freezer.terms])
            self.facts.add(fact)
        for inner, place in freezer.waiting:
            self.flow(inner, place)

    # Mutable values. Each field is an address, so a read gives whatever was ever written there.

    def share(self, value: Object, form: anatomy.Form, addresses: list[Term]) -> None:
        tokens = [self.some(address) for address in addresses]
        anatomy.fill(value, form, tokens)
        self.world.mark(value, Origin.SHARED)
        self.shared[id(value)] = value, form, addresses, tokens

    def refresh(self) -> None:
        """Forget what was read from any field, since it may have been written to by another name."""
        for value, form, addresses, _ in list(self.shared.values()):
            self.share(value, form, addresses)

    def written(self, value: Object) -> None:
        _, form, addresses, tokens = self.shared[id(value)]
        now, children = anatomy.parts(value)
        if now != form:
            raise Unmodelled(f"adds to or removes from a {form.cls.__name__} that is already a value")
        for child, token, address in zip(list(children), tokens, addresses, strict=True):
            if child is not token:
                self.flow(child, address)
        self.refresh()


class _ValueFreezer(Freezer):
    origin = Origin.VALUE

    def __init__(self, values: Values, root: Object, address: Term) -> None:
        super().__init__(values.world)
        self._values, self._root, self._address = values, root, address
        self.terms: list[Term] = []
        self.readable: list[bool | None] = []
        #: Parts of the value that go to addresses of their own.
        self.waiting: list[tuple[Object, Term]] = []

    def _term(self, term: Term, readable: bool | None = False) -> int:
        self.terms.append(term)
        self.readable.append(readable)
        return len(self.terms) - 1

    def _inner_address(self, name: Hashable) -> Term:
        types = self._address[1:]
        return (self._values.facts.tag(name, len(types)), *types)

    def freeze(self, value: Object, place: Place = ()) -> Skeleton:
        values, cls = self._values, type(value)
        if cls is int:
            return "integer", *widened(value)
        if cls is str and value not in values.strings:
            return super().freeze(Text(self.world))
        source = self.world.sources.get(id(value))
        if type(source) is Chain or (place and source is not None):
            value, cls = source, type(source)
        if cls is Some:
            return "some", self._term(value.address, True)
        if place and value is self._root and not anatomy.is_atom(value):
            return "some", self._term(self._address, True)
        if cls is Variable or id(value) in values.universe.built:
            return "type", self._term(values.universe.term(value), None)
        if id(value) in self.numbers:
            return "again", self.numbers[id(value)]
        if isinstance(value, Part):
            return self._part(value, place)
        if cls is Table or cls is Chain or (cls is Row and type(value.middle) is Chain):
            if not place:
                raise Entangled("returns its environment, as a store-passing evaluator does")
            return self._scope(value, (*place, "scope"))
        if cls is Row or id(value) in values.grown:
            return self._many(value)
        if cls in values.mutable and not self.world.is_constant(value) and self.world.origin(value) is not Origin.NODE:
            return self._mutable(value, place)
        return super().freeze(value, place)

    def escape(self, value: Object) -> None:
        super().escape(value)
        if type(value) is FunctionType:
            self.world.watch(value)

    def _part(self, part: Part, place: Place) -> Skeleton:
        if type(part) is Hole and part.rule is None:
            number = self.number(part)
            return "hole", number, part.sort, tuple(map(self._premise, part.premises))
        if part.sort in self._values.nodes.type_sorts:
            return "type", self._term(part.as_term(), None)
        if part.value is part:
            return "part", self.number(part), part.sort
        return self.freeze(part.value, place)

    def _premise(self, premise: Premise) -> Skeleton:
        scopes = tuple((self._view(scope.view), self._bindings(scope.bindings, self._term)) for scope in premise.scopes)
        return premise.judgement, tuple(map(self._term, premise.types)), scopes, self._term(premise.result)

    def _bindings(self, bindings: Object, freeze: Callable[[Object], Hashable]) -> Skeleton:
        return tuple((self.freeze(key, ("key",)), None if each is ABSENT else freeze(each)) for key, each in bindings)

    def _view(self, view: View | None) -> Skeleton:
        if view is None:
            return super().freeze(None)
        if type(view) is FrameView:
            raise Unmodelled("keeps one dict of a chain of scopes")
        if id(view) in self.numbers:
            return "again", self.numbers[id(view)]
        number, types = self.number(view), sorted(view.types.items(), key=lambda item: repr(item[0]))
        known = tuple((key, None if type_ is ABSENT else self._term(type_)) for key, type_ in types)
        return "view", number, view.ordinal, view.keys, known

    def _scope(self, scope: Table | Chain | Row, place: Place) -> Skeleton:
        if isinstance(scope, Chain):
            self.world.kept.add((self.world.side, AnyLink))
            if scope.previous is not None:
                raise Unmodelled("keeps a scope with its innermost bindings removed")
            return "chain", self._view(scope.view), scope.style, scope.after
        number = self.number(scope)
        if not anatomy.is_rigid(scope.cls):
            self.escape(scope)
        if isinstance(scope, Table):
            view = self._view(scope.view)
            bindings = self._bindings(scope.bindings, lambda each: self.freeze(each, place))
            return "table", number, scope.kind, view, scope.style, bindings
        front = tuple(self.freeze(item, place) for item in scope.front)
        middle = self.freeze(scope.middle, place)
        return "row", number, scope.kind, front, middle, tuple(self.freeze(item, place) for item in scope.back)

    def _many(self, items: Object) -> Skeleton:
        address = self._inner_address("item")
        if class_of(items) in self._values.mutable:
            raise Unmodelled("both writes to lists and builds ever longer ones")
        self.world.keep(items, Origin.VALUE)
        known = items
        if type(items) is Row and type(items.middle) is Repeat:
            known = [*items.front, *items.back, *(source() for source in items.middle.sources)]
        self.waiting += [(item, address) for item in known]
        return "many", class_of(items), self._term(address, True)

    def _mutable(self, value: Object, place: Place) -> Skeleton:
        values, origin = self._values, self.world.origin(value)
        if id(value) not in values.shared:
            if origin is not None:
                raise Unmodelled(f"changes instances of {type(value).__name__}, and also uses one as {origin.value}")
            form, children = anatomy.parts(value)
            if form.cls is set:
                raise Unmodelled("changes a set that is already a value")
            addresses = [self._inner_address((form, place[-2:], label)) for label in form.labels]
            self.waiting += zip(list(children), addresses, strict=True)
            values.share(value, form, addresses)
        _, form, addresses, _ = values.shared[id(value)]
        return "mutable", self.number(value), form, tuple(map(self._term, addresses))


class _ValueThawer(Thawer):
    def __init__(self, values: Values, terms: list[Term]) -> None:
        super().__init__(values.world)
        self._values, self._terms = values, terms

    def special(self, skeleton: Skeleton) -> Object:
        values, terms, thaw = self._values, self._terms, self.thaw
        made: Object
        match skeleton:
            case "some", index:
                return values.some(terms[index])
            case "type", index:
                return values.universe.token(terms[index])
            case "chain", view, style, after:
                return Chain(thaw(view), style, after)
            case "many", kind, index:
                made = Row(kind, (), Repeat(values.host, [partial(values.some, terms[index])]), ())
            case "part", number, sort:
                made = self.numbered[number] = values.nodes.part(sort)
            case "hole", number, sort, premises:
                made = self.numbered[number] = Hole(values.nodes, sort, 0)
                made.premises = list(map(self._premise, premises))
            case "view", number, ordinal, keys, known:
                made = self.numbered[number] = View(values.host, ordinal, keys)
                made.types = {key: ABSENT if index is None else terms[index] for key, index in known}
            case "table", number, kind, view, style, bindings:
                made = self.numbered[number] = Table(self.world, kind, thaw(view), style)
                made.bindings = self._bindings(bindings, thaw)
            case "row", number, kind, front, middle, back:
                before = list(map(thaw, front))
                made = self.numbered[number] = Row(kind, before, thaw(middle), ())
                made.back = list(map(thaw, back))
            case "mutable", number, form, addresses:
                made = self.numbered[number] = anatomy.allocate(form)
                values.share(made, form, [terms[index] for index in addresses])
                return made
        self.world.mark(made, Origin.VALUE)
        return made

    def _bindings(self, bindings: Skeleton, thaw: Callable[[Object], Object]) -> Skeleton:
        return tuple((self.thaw(key), ABSENT if each is None else thaw(each)) for key, each in bindings)

    def _premise(self, frozen: Skeleton) -> Premise:
        judgement, types, scopes, result = frozen
        term = self._terms.__getitem__
        folded = [Folded(self.thaw(view), None, self._bindings(bindings, term)) for view, bindings in scopes]
        return Premise(judgement, list(map(term, types)), folded, term(result))
