"""The types that the checker can produce, learnt as a tree grammar from what it returns and puts in contexts."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from types import FunctionType

from tcverify.search.rules import anatomy
from tcverify.search.rules.anatomy import Same
from tcverify.search.rules.intervals import Integer, Text
from tcverify.search.rules.terms import Domain, Shape, Term, Variable, identical, resolved, unify
from tcverify.search.rules.world import (
    Entangled,
    Object,
    Origin,
    Proxy,
    Pruned,
    Restart,
    Side,
    Token,
    Unmodelled,
    World,
)

_SLOT = ("slot",)
_MOST_SHAPES = 300
_LARGEST_SHAPE = 60


def head_of(value: Object) -> Object:
    """What marks an object as a type: its class, the tag of a tuple, or an atom itself."""
    cls = type(value)
    if anatomy.is_atom(value):
        return anatomy.atom_key(value)
    if (cls is tuple or cls is list) and value and anatomy.is_atom(value[0]):
        return cls, anatomy.atom_key(value[0]), None
    return cls


class Universe:
    def __init__(self, world: World) -> None:
        self._world = world
        world.open_type = self._open
        #: An object with one of these heads is a type wherever it occurs, and so fills a slot of what holds it.
        self._heads: set[Hashable] = set()
        #: For `diff`: the other checker's class or constant for each of the reference's, and the reverse.
        self.twins: dict[Same, Object] = {}
        self.originals: dict[Same, Object] = {}
        #: Whether the other checker's classes compare as the reference's do.
        self.twins_compare_alike = True
        self._not_constant: set[Hashable] = set()
        #: Whether the checker makes deep copies of types, so that none is known to be a constant.
        self._has_copies = False
        #: If not None, a type that is looked at has only these heads, or no parts. That is for sampling.
        self.alphabet: Collection[Hashable] | None = None
        #: Goes up whenever something is learnt that gives earlier runs more paths.
        self.version = 0
        self.forget()
        self.begin()

    def forget(self) -> None:
        self._shapes: dict[Hashable, Shape] = {}
        self._loosely: dict[Hashable, Shape] = {}
        self._domains: dict[Hashable, Domain] = {}
        #: What may stand in a slot.
        self.types = self.domain("types")
        self.anything = Domain()

    def begin(self) -> None:
        #: The term of each object that this run has built from one, by the object's `id`.
        self.built: dict[int, Term] = {}
        #: The pairs of types that this run has taken to differ.
        self.apart: list[tuple[Term, Term]] = []

    def note_copies(self) -> None:
        if not self._has_copies:
            self._has_copies = True
            raise Restart

    def domain(self, place: Hashable) -> Domain:
        if place not in self._domains:
            self._domains[place] = Domain()
        return self._domains[place]

    @property
    def has_tuples(self) -> bool:
        """Whether any type or result is a tuple."""
        nodes: list[Object] = [shape.skeleton for shape in self.anything.shapes]
        return any(each[0] == "node" and issubclass(each[1].cls, tuple) for each in nodes)

    def is_type(self, value: Object) -> bool:
        if isinstance(value, Token):
            return type(value) is Variable or value.as_term() is not None
        return id(value) in self.built or self._head(value) in self._heads

    def _head(self, value: Object) -> Hashable:
        head = head_of(self._original(value))
        return self._original(head) if isinstance(head, type) else head

    def _original(self, value: Object) -> Object:
        return self.originals.get(Same(value), value) if self.originals else value

    def _twin(self, value: Object) -> Object:
        return self.twins.get(Same(value), value) if self._world.side is Side.RIVAL else value

    # From objects to terms.

    def term(self, value: Object, keep: bool = True) -> Term:
        """With `keep`, the object may no longer be changed."""
        while isinstance(value, Token):
            if type(value) is Variable:
                return value
            if (term := value.as_term()) is not None:
                return term
            if type(value) is Text:  # two of these may differ, and so are not one type
                raise Unmodelled("builds a type or a result out of text")
            if type(value) is Integer:
                raise Unmodelled("puts an integer of any size in a result or in a type")
            if isinstance(value, Proxy) or value.is_endless:
                raise Entangled("puts a context in a result or in a type")
            value = value.force()
        if id(value) in self.built:
            return self.built[id(value)]
        children: list[Term] = []
        skeleton = self._skeleton(value, children, [], keep)
        shape = self._shapes.get(skeleton) or self._new_shape(skeleton, value, len(children))
        if shape.constant is not None and shape.constant is not value:
            self._not_constant.add(skeleton)
            raise Restart
        return (shape, *children)

    def _skeleton(self, value: Object, children: list[Term], inside: list[type], keep: bool) -> Hashable:
        cls = type(value)
        if inside:
            if self.is_type(value) or (cls in inside and cls.__module__ != "builtins"):
                children.append(self.term(value, keep))
                return _SLOT
            if isinstance(value, Token):
                if isinstance(value, Proxy) or value.is_endless:
                    self.term(value)
                return self._skeleton(value.force(), children, inside, keep)
        if self._world.side is Side.RIVAL and (Same(value) in self.twins or Same(cls) in self.twins):
            raise Unmodelled("mixes its own classes with the reference's")
        if anatomy.is_atom(value):
            return "atom", anatomy.atom_key(self._original(value))
        if self._has_copies and (cls.__eq__ is object.__eq__ or hasattr(cls, "__deepcopy__")):
            raise Unmodelled("makes deep copies of types that are compared by identity, or that copy themselves")
        if cls.__eq__ is object.__eq__ and self._world.is_constant(value):
            return "atom", Same(self._original(value))
        if len(inside) > _LARGEST_SHAPE or cls is FunctionType:
            raise Unmodelled("builds a type that holds itself, or a function")
        form, parts = anatomy.parts(value)
        if self.originals:
            form = form._replace(cls=self._original(cls))
        if keep and not anatomy.is_rigid(cls):
            self._world.keep(value, Origin.TYPE)
        return "node", form, tuple([self._skeleton(part, children, [*inside, cls], keep) for part in parts])

    def _new_shape(self, skeleton: Hashable, value: Object, arity: int) -> Shape:
        if len(self._shapes) >= _MOST_SHAPES:
            raise Unmodelled("builds types or results of ever more forms")
        head = self._head(value)
        shape = self._shapes[skeleton] = Shape(skeleton, arity, head, 1 if head in self._heads else 0)
        shape.structural = _is_structural(skeleton)
        is_constant = not arity and not anatomy.is_atom(value) and self._world.is_constant(value)
        if is_constant and skeleton not in self._not_constant and not self._has_copies:
            shape.constant = value
        twin = self._loosely.setdefault(_loose(skeleton), shape)
        if twin is not shape:
            twin.structural = shape.structural = False
            self._close()
        return shape

    def learn(self, term: Term, domain: Domain) -> None:
        """Make the domain hold all that the term may be."""
        term = resolved(term)
        if type(term) is Variable:
            source = term.domain or self.anything
            if source is not domain and source not in domain.includes:
                domain.includes[source] = None
                self._close()
            return
        if term[0] not in domain.shapes:
            domain.own[term[0]] = None
            self._close()
        for child in term[1:]:
            self.learn(child, self.types)

    def learn_shapes(self, term: Term, domain: Domain) -> None:
        """The same, but what the term's variables may be is left to whoever uses them."""
        if type(term := resolved(term)) is not Variable:
            if term[0] not in domain.shapes:
                domain.own[term[0]] = None
                self._close()
            for child in term[1:]:
                self.learn_shapes(child, self.types)

    def _close(self) -> None:
        self.version += 1
        self.anything.includes = dict.fromkeys(self._domains.values())
        for domain in (*self._domains.values(), self.anything):
            reached = [domain]
            for each in reached:
                reached += [other for other in each.includes if other not in reached]
            domain.shapes.update({shape: None for each in reached for shape in each.own})
            domain.structural = all(shape.structural for shape in domain.shapes)
            domain.is_flag = len(domain.shapes) > 1 and not any(shape.weight or shape.arity for shape in domain.shapes)
            domain.leaves = [shape for shape in domain.shapes if not (shape.arity and shape.weight)]
        heads = {shape.head for shape in self.types.shapes}
        if not heads <= self._heads:
            self._heads |= heads
            raise Restart

    # From terms to objects.

    def token(self, term: Term) -> Variable:
        return term if type(term) is Variable else Variable(self._world, None, 1, term)

    def _open(self, variable: Variable) -> Object:
        term = resolved(variable)
        if type(term) is Variable:
            term = self._choose(term)
        shape = term[0]
        if shape.constant is not None and self._twin(type(shape.constant)) is type(shape.constant):
            return shape.constant
        value = self.build(shape.skeleton, map(self.token, term[1:]))
        if shape.skeleton[0] == "node":
            self.built[id(value)] = term
        return value

    def _choose(self, variable: Variable) -> Term:
        world, domain = self._world, variable.domain or self.anything
        if variable.level >= world.depth and len(domain.leaves) < len(domain.shapes):
            world.bounded, shapes = True, domain.leaves
        else:
            shapes = list(domain.shapes)
        if self.alphabet is not None:
            shapes = [shape for shape in shapes if shape.head in self.alphabet or not (shape.arity and shape.weight)]
        shape = world.pick(shapes)
        choice = (shape, *[Variable(world, self.types, variable.level + shape.weight) for _ in range(shape.arity)])
        variable.bound = choice
        self._keep_apart()
        return choice

    def build(self, skeleton: Object, slots: Iterator[Object]) -> Object:
        if skeleton[0] == "atom":
            return self._twin(anatomy.atom_of(skeleton[1]))
        if skeleton[0] == "slot":
            return next(slots)
        form = skeleton[1]._replace(cls=self._twin(skeleton[1].cls)) if self.twins else skeleton[1]
        value = anatomy.assemble(form, [self.build(part, slots) for part in skeleton[2]])
        self._world.mark(value, Origin.TYPE)
        return value

    # Comparing types without looking at them.

    def equal(self, left: Object, right: Object) -> bool | None:
        """Whether two types are equal, by making them so or keeping them apart. None if they must be looked at."""
        if self._world.side is Side.RIVAL and not self.twins_compare_alike:
            return None
        if not all(self.is_type(each) or anatomy.is_atom(each) for each in (left, right)):
            return None
        one, other = self.term(left, keep=False), self.term(right, keep=False)
        if not (self.types.structural and self._is_structural(one) and self._is_structural(other)):
            return None
        return self._same(one, other)

    def _is_structural(self, term: Term) -> bool:
        term = resolved(term)
        if type(term) is Variable:
            return (term.domain or self.anything).structural
        return bool(term[0].structural) and all(map(self._is_structural, term[1:]))

    def _same(self, one: Term, other: Term) -> bool:
        one, other = resolved(one), resolved(other)
        if one is other:
            return True
        if type(one) is not Variable and type(other) is not Variable:
            return one[0] is other[0] and all(map(self._same, one[1:], other[1:]))
        if not self._world.maybe():
            self.apart.append((one, other))
            return False
        if not unify(self._world, one, other):
            raise Pruned
        self._keep_apart()
        return True

    def _keep_apart(self) -> None:
        for one, other in self.apart:
            if identical(one, other):
                raise Pruned


def _is_structural(skeleton: Object) -> bool:
    if skeleton[0] == "atom":
        value = anatomy.atom_of(skeleton[1])
        return not isinstance(type(value).__eq__, FunctionType) and type(value) is not float
    if skeleton[0] == "slot":
        return True
    cls, labels = skeleton[1].cls, skeleton[1].labels
    if anatomy.is_generated(cls.__eq__):
        plain = set(anatomy.compared_fields(cls)) == set(labels) and cls.__ne__ is object.__ne__
    else:
        plain = cls in (tuple, list, dict, set, frozenset) or cls.__eq__ is tuple.__eq__
    return plain and all(map(_is_structural, skeleton[2]))


def _loose(skeleton: Object) -> Hashable:
    """The same for two shapes that `==` might not tell apart: 1 and True, or dicts in two orders."""
    if skeleton[0] == "atom":
        value = anatomy.atom_of(skeleton[1])
        return ("atom", value) if isinstance(value, int | float | str) else skeleton
    if skeleton[0] != "node":
        return skeleton
    form, parts = skeleton[1], map(_loose, skeleton[2])
    if form.cls in (set, frozenset):
        return set, frozenset(form.labels)
    return tuple if issubclass(form.cls, tuple) else form.cls, frozenset(zip(form.labels, parts, strict=True))
