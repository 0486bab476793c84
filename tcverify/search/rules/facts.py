"""The values that each type may have: the invariant, grown until no rule adds to it.

An address is a tag with some types, such as "a term of type T" or "the content of a cell of type T". A fact puts a
value at every address that matches a pattern. Inside the value, whatever came from another address is just a token
for that address. An edge says that everything at one address is also at another.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple, TypeAlias

from tcverify.search.rules.freezing import Skeleton
from tcverify.search.rules.terms import (
    Pattern,
    Shape,
    Term,
    Variable,
    depth_of,
    exported,
    imported,
    matches,
    may_unify,
    overlap,
    resolved,
    substituted,
    unify,
)
from tcverify.search.rules.world import Pruned, Unmodelled, World

#: An address's tag, and the outermost shape of its last type, or None where that may be anything.
Bucket: TypeAlias = tuple[Shape, Shape | None]

_MOST_FORMS = 400
#: When sampling, about this many of the facts at one address are carried along each edge.
_SAMPLED = 6


@dataclass(eq=False)
class Proof:
    """How a fact, an edge or an alarm came about: by a rule, or by carrying a fact along an edge."""

    #: The rule's schema, if there was one.
    schema: object
    #: The schema's variables, the terms of the conclusion, and then the terms of each fact that the rule looked at.
    patterns: tuple[Pattern, ...]
    #: The proofs of those facts, each with its number of terms. For a fact that was carried, the edge's and the fact's.
    used: tuple[tuple[Proof, int], ...]

    def __post_init__(self) -> None:
        #: Roughly the nodes of a program that follows it.
        self.size: int = getattr(self.schema, "size", 0) + sum(proof.size for proof, _ in self.used)


_AXIOM = Proof(None, (), ())


class Value(NamedTuple):
    """A skeleton, whose numbered terms are kept apart from it."""

    skeleton: Skeleton
    #: For each term: True for the address of a token that is only read, None for a type that the evaluator holds
    #: as data, and False for the rest.
    readable: tuple[bool | None, ...]


@dataclass(eq=False)
class Fact:
    #: The address, and then the value's terms.
    patterns: tuple[Pattern, ...]
    value: Value
    proof: Proof = _AXIOM


@dataclass(eq=False)
class Edge:
    source: Pattern
    target: Pattern
    proof: Proof = _AXIOM
    #: For each group of facts at the source, how many have been carried over.
    carried: dict[Pattern, int] = field(default_factory=dict)
    #: For each bucket at the source, how many facts there were in all when it last had none to carry.
    drained: dict[Bucket, int] = field(default_factory=dict)


def _is_vast(edge: Edge) -> bool:
    """Whether it leads from every type to one, such as Top."""
    return len(edge.source) > 1 and type(edge.source[-1]) is int and edge.source[-1] != edge.target[-1]


def bucket_of(address: Pattern) -> Bucket:
    last: Pattern = address[-1] if len(address) > 1 else 0
    return address[0], None if type(last) is int else last[0]


class Facts:
    def __init__(self, world: World) -> None:
        self._world = world
        self._tags: dict[Hashable, Shape] = {}
        #: By tag, by outermost shape, and by address.
        self._facts: dict[Shape, dict[Shape | None, dict[Pattern, list[Fact]]]] = {}
        self._values: set[tuple[Shape, Value]] = set()
        #: The facts that may cover others, by value and by address, or by bucket if the address has variables.
        self._general: dict[tuple[Value, Hashable], list[Fact]] = {}
        self.count = 0
        self._latest: dict[Shape, dict[Shape | None, int]] = {}
        self._closed_at = 0, 0, 0
        self._offered: set[Hashable] = set()
        self._edges: dict[tuple[Pattern, ...], Edge] = {}
        #: The edges along which some fact may have been too deep to carry.
        self._dropped: set[Edge] = set()
        self._into: dict[Bucket, list[Edge]] = {}
        #: Edges are followed only as far as some run looks.
        self._demanded: dict[Bucket, None] = {}
        #: What the runs since this was last emptied have looked at.
        self.reads: set[Bucket] = set()

    def reopen(self) -> None:
        """Keep what is known, which holds at a greater depth too, and consider again what was too deep."""
        self._offered = {
            (fact.patterns, fact.value)
            for tag in self._facts
            for _, group in self._groups((tag, None))
            for fact in group
        }
        self._closed_at = 0, 0, 0
        for edge in self._dropped:
            edge.carried.clear()
            edge.drained.clear()
        self._dropped.clear()

    def tag(self, name: Hashable, arity: int) -> Shape:
        if (name, arity) not in self._tags:
            self._tags[name, arity] = Shape(name, arity)
        return self._tags[name, arity]

    def _groups(self, bucket: Bucket) -> Iterator[tuple[Pattern, list[Fact]]]:
        tag, shape = bucket
        by_shape = self._facts.get(tag, {})
        for key in list(by_shape) if shape is None else (shape, None):
            yield from list(by_shape.get(key, {}).items())

    def grown_since(self, count: int, buckets: set[Bucket]) -> bool:
        """Whether any of these buckets has gained a fact since there were `count` facts in all."""
        for tag, shape in buckets:
            latest = self._latest.get(tag, {})
            if any(latest.get(key, 0) > count for key in (latest if shape is None else (shape, None))):
                return True
        return False

    def at(self, address: Term) -> list[Fact]:
        """The facts that may apply."""
        last = resolved(address[-1]) if len(address) > 1 else None
        bucket = address[0], None if last is None or type(last) is Variable else last[0]
        self.reads.add(bucket)
        self._demanded[bucket] = None
        return [fact for pattern, group in self._groups(bucket) if may_unify(address, pattern) for fact in group]

    def all_under(self, tag: Shape, most: int) -> list[Fact]:
        """Every fact with this tag, once up to `most` more have been carried along the edges that no run needed."""
        self._demanded[tag, None] = None
        self.close(most)
        return [fact for _, group in self._groups((tag, None)) for fact in group]

    # Adding.

    def offer(self, address: Term, value: Value, terms: list[Term]) -> Fact | None:
        """The fact, without its proof and not yet added, if it says something new."""
        patterns = exported([address, *terms])
        if (patterns, value) in self._offered:
            return None
        self._offered.add((patterns, value))
        static = [
            patterns[0],
            *(each for each, how in zip(patterns[1:], value.readable, strict=True) if how is not None),
        ]
        if max(map(depth_of, static)) > self._world.depth:
            self._world.bounded = True
            return None
        for key in (patterns[0], bucket_of(patterns[0]), (address[0], None)):
            if any(self._covers(known, patterns) for known in self._general.get((value, key), ())):
                return None
        return Fact(patterns, value)

    def add(self, fact: Fact) -> None:
        tag, shape = bucket_of(fact.patterns[0])
        self._facts.setdefault(tag, {}).setdefault(shape, {}).setdefault(fact.patterns[0], []).append(fact)
        self.count += 1
        self._latest.setdefault(tag, {})[shape] = self.count
        is_ground = [substituted(each, {}) is not None for each in fact.patterns]
        if not all(is_ground) or any(fact.value.readable):
            self._general.setdefault((fact.value, fact.patterns[0] if is_ground[0] else (tag, shape)), []).append(fact)
        self._values.add((tag, fact.value))
        if len(self._values) > _MOST_FORMS * len(self._facts):
            raise Unmodelled("builds values of ever more forms")

    def _covers(self, known: Fact, patterns: tuple[Pattern, ...]) -> bool:
        """Whether an instance of `known` is the same fact, but for tokens that stand for more."""
        binding: dict[int, Pattern] = {}
        if not matches(known.patterns[0], patterns[0], binding):
            return False
        for general, specific, readable in zip(known.patterns[1:], patterns[1:], known.value.readable, strict=True):
            attempt = dict(binding)
            if matches(general, specific, attempt):
                binding = attempt
            elif not readable or (wider := substituted(general, binding)) is None or not self._flows(specific, wider):
                return False
        return True

    def _flows(self, source: Pattern, target: Pattern) -> bool:
        if (source, target) in self._edges:
            return True
        tag, shape = bucket_of(target)
        for edge in (*self._into.get((tag, shape), ()), *self._into.get((tag, None), ())):
            binding: dict[int, Pattern] = {}
            if matches(edge.target, target, binding) and matches(edge.source, source, binding):
                return True
        return False

    def connect(self, source: Term, target: Term) -> Edge | None:
        """The edge, if it is new."""
        patterns = exported([source, target])
        if patterns[0] == patterns[1] or patterns in self._edges:
            return None
        edge = self._edges[patterns] = Edge(patterns[0], patterns[1])
        self._into.setdefault(bucket_of(edge.target), []).append(edge)
        return edge

    # Following edges.

    def close(self, most: int, random: Random | None = None) -> bool:
        """Carry facts along the edges into every bucket that is looked at, and into those that feed them.

        The edges that have least to carry go first. It stops after about `most` facts, and says whether that was all.
        With `random`, it carries only a sample.
        """
        while self._closed_at != (size := (self.count, len(self._edges), len(self._demanded))):
            sizes = {(tag, shape): len(groups) for tag, each in self._facts.items() for shape, groups in each.items()}
            for edge, source in sorted(self._wanted(), key=lambda wanted: sizes.get(wanted[1], 0)):
                if self.grown_since(edge.drained.get(source, 0), {source}):
                    count = self.count
                    if (most := self._drain(edge, source, most, random)) < 0:
                        return False
                    edge.drained[source] = count
            self._closed_at = size
        return True

    def _drain(self, edge: Edge, source: Bucket, most: int, random: Random | None) -> int:
        """Gives what is left of `most`."""
        for pattern, group in self._groups(source):
            done = edge.carried.get(pattern, 0)
            if done == len(group):
                continue
            edge.carried[pattern] = len(group)
            waiting = group[done:] if overlap(edge.source, pattern) else []
            if random is not None and waiting:
                waiting = [] if _is_vast(edge) and depth_of(pattern) > 1 else waiting
                waiting = [fact for fact in waiting if random.random() * len(group) < _SAMPLED]
            for fact in waiting:
                self._carry(edge, fact)
            if (most := most - len(waiting)) < 0:
                break
        return most

    def _wanted(self) -> list[tuple[Edge, Bucket]]:
        wanted: dict[tuple[Edge, Bucket], None] = {}
        buckets = list(self._demanded)
        for tag, shape in buckets:
            keys = [key for key in self._into if key[0] is tag] if shape is None else [(tag, shape), (tag, None)]
            for edge in (edge for key in keys for edge in self._into.get(key, ())):
                source = bucket_of(edge.source)
                if len(edge.source) > 1 and type(edge.source[-1]) is int and edge.source[-1] == edge.target[-1]:
                    source = source[0], shape
                wanted[edge, source] = None
                if source not in self._demanded:
                    self._demanded[source] = None
                    buckets.append(source)
        return list(wanted)

    def _carry(self, edge: Edge, fact: Fact) -> None:
        world = self._world
        was_bounded, world.bounded = world.bounded, False
        self._carry_within_depth(edge, fact)
        if world.bounded:
            self._dropped.add(edge)
        world.bounded |= was_bounded

    def _carry_within_depth(self, edge: Edge, fact: Fact) -> None:
        source, target = imported(self._world, (edge.source, edge.target))
        address, *terms = imported(self._world, fact.patterns)
        try:
            if not unify(self._world, source, address):
                return
        except Pruned:
            return
        if (new := self.offer(target, fact.value, terms)) is None:
            return
        new.proof = Proof(None, (), ((edge.proof, 2), (fact.proof, len(fact.patterns))))
        self.add(new)
