"""What is known of the checker's contexts, and how one lines up with another context or with an environment."""

from __future__ import annotations

from functools import partial

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.links import Links
from tcverify.search.rules.premises import Premise
from tcverify.search.rules.scopes import Folded, Keys, Position
from tcverify.search.rules.terms import Domain, Term, constrain, identical
from tcverify.search.rules.universe import Universe
from tcverify.search.rules.world import Object, World, Wrong, force


class Contexts:
    """A function may take several. Each is known by its ordinal among the arguments."""

    def __init__(self, world: World, universe: Universe, links: Links) -> None:
        self._world, self._universe, self._links = world, universe, links
        self.keys: dict[int, Keys] = {}
        #: Those that are not the same throughout a program.
        self._local: set[int] = set()
        self.begin()

    def begin(self) -> None:
        #: Those that the top level gave the first subterm.
        self._initial: dict[int, Folded] = {}

    def note_type(self, term: Term, domain: Domain) -> None:
        """A type has been given to a subterm or a variable."""
        self._universe.learn(term, domain)
        constrain(self._world, term, 1)

    def read(self, ordinal: int, scope: Folded) -> Folded:
        """The same context with terms for its types. What it may bind is learnt."""
        if scope.view is not None and not scope.bindings and ordinal in self.keys:
            return Folded(scope.view, None, ())
        universe = self._universe
        if ordinal not in self.keys:
            self.keys[ordinal] = Keys(partial(self._domain_of, ordinal))
        keys, bindings = self.keys[ordinal], []
        assert scope.style is not None
        for key, payload in scope.bindings:
            self._links.note_keys(keys.possible, key, scope.style)
            bindings.append((key, ABSENT if payload is ABSENT else universe.term(payload)))
        if len(bindings) > 1 and bindings[0][0] is not None:  # a binding that is hidden at once counts for nothing
            innermost = {force(key): term for key, term in reversed(bindings)}
            bindings = list(innermost.items())
        for key, term in bindings:
            if term is not ABSENT:
                self.note_type(term, keys.domain(key))
        if scope.view is None or any(term is ABSENT for _, term in bindings):
            folded = Folded(None, None, tuple(bindings))
            named = [force(key) for key, _ in bindings if key is not None]
            certain = {key for key in named if folded.lookup(key) is not ABSENT}
            if scope.view is not None:
                certain |= (keys.certain or set()) - set(named)
            if keys.certain is None or not keys.certain <= certain:
                keys.certain = certain if keys.certain is None else keys.certain & certain
                universe.version += 1
        return Folded(scope.view, None, tuple(bindings))

    def _domain_of(self, ordinal: int, key: Object) -> Domain:
        """Variables share one domain. A key that no program can write, such as "return", has its own."""
        is_special = type(key) is str and not self._links.is_name(key)
        return self._universe.domain((ordinal, key if is_special else None))

    def is_same(self, premise: Premise, types: list[Term], scopes: list[Folded]) -> bool:
        """Whether the contexts bind the same variables to the same types."""
        if len(types) != len(premise.types) or len(scopes) != len(premise.scopes):
            return False
        pairs = [*zip(premise.types, types, strict=True)]
        for ordinal, (one, other) in enumerate(zip(premise.scopes, scopes, strict=True)):
            pairs += [pair[1:] for pair in self._aligned(ordinal, one, other)]
        return all(_is_one(*pair) for pair in pairs)

    def _aligned(self, ordinal: int, context: Folded, other: Folded) -> list[tuple[Object, Object, Object]]:
        """What two scopes hold under each key at which they may differ from a common view."""
        one, two = context.bindings, other.bindings
        if context.view is other.view and len(one) == len(two):
            pairs = list(zip(one, two, strict=True))
            is_alike = all(a is b or (type(a) is type(b) is str and a == b) for (a, _), (b, _) in pairs)
            if is_alike and (len(pairs) < 2 or all(name is None for name, _ in one)):  # no binding can hide another
                return [(name, left, right) for (name, left), (_, right) in pairs]
        keys: Object = dict.fromkeys(force(name) for name, _ in (*one, *two) if name is not None)
        if context.view is not other.view or any(name is None for name, _ in (*one, *two)):
            keys |= self.keys[ordinal].possible
        return [(key, context.lookup(key), other.lookup(key)) for key in keys]

    def note_variation(self, scopes: list[Folded], is_root: bool) -> None:
        """A context is global if the top level gives every subterm the same one, and each rule hands it on as it is."""
        for ordinal, scope in enumerate(scopes):
            if ordinal in self._local:
                continue
            if is_root:
                first = self._initial.setdefault(ordinal, scope)
                is_global = first is scope or all(_is_one(*pair[1:]) for pair in self._aligned(ordinal, first, scope))
            else:
                is_global = _is_untouched(scope)
            if not is_global:
                self._local.add(ordinal)
                self._universe.version += 1

    def variables(self, ordinal: int, context: Folded, environment: Folded) -> list[tuple[Object, Term, Object]]:
        """The key, the type and the value of each variable at which either may differ from their common view."""
        if ordinal not in self._local and _is_untouched(environment):
            return []  # as with a table of functions, it suits every subterm of the program if it suits one
        if context.view is environment.view and not (context.bindings or environment.bindings):
            return []
        aligned = self._aligned(ordinal, context, environment)
        for key, type_, value in aligned:
            if type_ is not ABSENT and value is ABSENT:
                name = f"variable {key.index}" if type(key) is Position else force(key)
                raise Wrong(f"it runs a subterm without {name}, which the checker took to be bound")
        is_nameless = any(key is None for key, _ in environment.bindings)  # those further out are not aligned
        if is_nameless or any(type_ is ABSENT and value is not ABSENT for _, type_, value in aligned):
            self.note_extras(environment)
        return [each for each in aligned if each[1] is not ABSENT]

    def note_extras(self, environment: Folded) -> None:
        assert environment.style is not None
        if not environment.style.has_extras:
            environment.style.has_extras = True
            self._universe.version += 1


def _is_one(one: Term, other: Term) -> bool:
    return one is other if one is ABSENT or other is ABSENT else identical(one, other)


def _is_untouched(scope: Folded) -> bool:
    return scope.view is not None and scope.view.keys is not None and not scope.bindings
