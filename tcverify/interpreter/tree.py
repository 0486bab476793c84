"""The program: one tree of positions that stands for every program in a bound.

Constructors share the position of their i-th child of a given sort, so `(if a b c)` and `(succ a)` put `a` in the
same place, and a checker visits it once for both. A position gets its labels, one for each rule that may stand
there, only when code looks at it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from tcverify.logic.circuit import FALSE, TRUE, Circuit, Guard
from tcverify.model.space import UNBOUNDED, Space, depth_below
from tcverify.model.syntax import Rule, Sort, Tree

#: Which child of a position a field uses: its sort, how many fields of that sort precede it, the depth left.
_Key = tuple[Sort, int, int]


class Shape:
    """What positions have in common that have the same sort, depth and room."""

    def __init__(self, program: Program, sort: Sort, depth: int, room: int) -> None:
        space = program.space
        self.sort, self.depth, self.room = sort, depth, room
        self.rules = [rule for rule in sort.rules if space.rule_size(rule, depth) <= min(room, UNBOUNDED - 1)]
        self.least = space.least_size(sort, depth)
        self.fields: dict[Rule, list[_Key]] = {}
        #: For each child: the most nodes that it can have, and the rules that use it.
        self.rooms: dict[_Key, int] = {}
        self.users: dict[_Key, list[int]] = {}
        for index, rule in enumerate(self.rules):
            below, size = depth_below(rule, depth), space.rule_size(rule, depth)
            keys = self.fields[rule] = [
                (child, rule.fields[:i].count(child), below) for i, child in enumerate(rule.fields)
            ]
            for key in keys:
                left = room if room == UNBOUNDED else room - size + space.least_size(key[0], below)
                self.rooms[key] = max(left, self.rooms.get(key, 0))
                self.users.setdefault(key, []).append(index)
        self.order = {key: order for order, key in enumerate(self.rooms)}
        self.height = 0
        for key, left in self.rooms.items():
            self.height = max(self.height, program.shape(key[0], key[2], left).height)
        if any(rule.kind != "atom" for rule in self.rules):
            self.height += 1


class Position:
    __slots__ = ("_labels", "children", "key", "parent", "program", "samples", "shape")

    def __init__(self, program: Program, shape: Shape, parent: Position | None, key: _Key | None) -> None:
        self.program, self.shape, self.parent, self.key = program, shape, parent, key
        self.children: dict[_Key, Position] = {}
        #: The subtree here of each sample that uses this position, by the sample's bit.
        self.samples: dict[int, Tree] = {}
        self._labels: list[Guard] | None = None

    def used(self) -> Guard:
        if self.parent is None:
            return TRUE
        labels = self.parent.labels()
        return self.program.circuit.any_of([labels[index] for index in self.parent.shape.users[self.key]])  # type: ignore[index]

    def labels(self) -> list[Guard]:
        """One for each of `shape.rules`. Exactly one holds if the program uses this position, and otherwise none."""
        if self._labels is None:
            self._labels = self.program.circuit.one_hot(len(self.shape.rules), self.used())
            self.program.opened += 1
            for bit, tree in self.samples.items():
                self._sample(bit, tree)
        return self._labels

    def child(self, key: _Key) -> Position:
        child = self.children.get(key)
        if child is None:
            shape = self.program.shape(key[0], key[2], self.shape.rooms[key])
            child = self.children[key] = Position(self.program, shape, self, key)
            for bit, tree in self.samples.items():
                if key in (keys := self.shape.fields[tree.rule]):
                    child.samples[bit] = tree.children[keys.index(key)]
        return child

    def _sample(self, bit: int, tree: Tree) -> None:
        if self._labels is not None and len(self._labels) > 1:
            self.program.circuit.sample(self._labels[self.shape.rules.index(tree.rule)], bit)

    def add_sample(self, bit: int, tree: Tree) -> None:
        self.samples[bit] = tree
        self._sample(bit, tree)
        for key, subtree in zip(self.shape.fields[tree.rule], tree.children, strict=True):
            if key in self.children:
                self.children[key].add_sample(bit, subtree)

    def decode(self, holds: Callable[[Guard], bool]) -> Tree:
        """The subtree here in a model; the smallest possible wherever no code has looked."""
        shape, space = self.shape, self.program.space
        if self._labels is None:
            return space.least_tree(shape.sort, shape.depth)
        rule = next(
            (r for r, label in zip(shape.rules[1:], self._labels[1:], strict=True) if holds(label)), shape.rules[0]
        )
        return Tree(
            rule,
            tuple(
                self.children[key].decode(holds) if key in self.children else space.least_tree(key[0], key[2])
                for key in shape.fields[rule]
            ),
        )

    def walk(self) -> Iterator[Position]:
        """This position and all below it, looking at each."""
        self.labels()
        yield self
        for key in self.shape.rooms:
            yield from self.child(key).walk()

    def count(self, room: int, overflows: list[Guard]) -> list[Guard]:
        """In unary, by how much this subtree is larger than the least of its sort; all false if it is unused.

        Where it would exceed `room` nodes, one of `overflows` holds instead.
        """
        if self._labels is None:
            return []
        shape, circuit, space = self.shape, self.program.circuit, self.program.space
        spare = room - shape.least
        extras = [space.rule_size(rule, shape.depth) - shape.least for rule in shape.rules]
        total = [
            circuit.any_of([label for label, extra in zip(self._labels, extras, strict=True) if extra > n])
            for n in range(min(max(extras), spare + 1))
        ]
        for key, child in self.children.items():
            left = spare - min(extras[index] for index in shape.users[key])
            if left >= 0:
                total = _add(circuit, total, child.count(left + child.shape.least, overflows), spare + 1)
        overflows += total[spare:]
        return total[:spare]


def _add(circuit: Circuit, a: list[Guard], b: list[Guard], digits: int) -> list[Guard]:
    if not a or not b:
        return (a or b)[:digits]
    a, b = [TRUE, *a], [TRUE, *b]
    return [
        circuit.any_of([circuit.both(a[i], b[n - i]) for i in range(max(0, n - len(b) + 1), min(n, len(a) - 1) + 1)])
        for n in range(1, min(len(a) + len(b) - 2, digits) + 1)
    ]


class Program:
    """The tree for one depth and size, and the sample programs on which the circuit is run."""

    def __init__(
        self, circuit: Circuit, space: Space, depth: int | None, size: int | None, sort: Sort | None = None
    ) -> None:
        self.circuit, self.space = circuit, space
        self.opened = 0
        #: The mask with a bit for each sample.
        self.samples = 0
        self._at_most: dict[tuple[int, int], Guard] = {}
        self._shapes: dict[Hashable, Shape] = {}
        room = UNBOUNDED if size is None else size
        depth = min(UNBOUNDED if depth is None else depth, room)
        self.root = Position(self, self.shape(sort or space.syntax.start, depth, room), None, None)

    def shape(self, sort: Sort, depth: int, room: int) -> Shape:
        key = sort, depth, room
        return self._shapes.get(key) or self._shapes.setdefault(key, Shape(self, sort, depth, room))

    def add_sample(self, tree: Tree) -> int:
        bit = self.samples + 1
        self.samples |= bit
        self.root.add_sample(bit, tree)
        return bit

    def at_most(self, size: int | None) -> Guard:
        """Whether the program has no more than `size` nodes. It covers the positions looked at so far."""
        if size is None:
            return TRUE
        if size < self.root.shape.least:
            return FALSE
        if (size, self.opened) not in self._at_most:
            overflows: list[Guard] = []
            self.root.count(size, overflows)
            self._at_most[size, self.opened] = -self.circuit.any_of(overflows)
        return self._at_most[size, self.opened]

    def contains(self, wanted: Callable[[Rule], bool]) -> Guard:
        """Whether the program has a node of a wanted rule anywhere."""
        pairs = (
            pair for position in self.root.walk() for pair in zip(position.shape.rules, position.labels(), strict=True)
        )
        return self.circuit.any_of([label for rule, label in pairs if wanted(rule)])
