"""A program with holes, and backtracking over the decisions that fill them."""

from __future__ import annotations

from collections.abc import Iterator

from tcverify.model.sampling import priced_rules
from tcverify.model.space import UNBOUNDED, Space, depth_below
from tcverify.model.syntax import Rule, Sort, Tree


class Position:
    """A sort with a depth. A cost is what a choice adds to the size of the least tree here."""

    __slots__ = ("choices", "depth", "routes", "sort")

    def __init__(self, sort: Sort, depth: int) -> None:
        self.sort, self.depth = sort, depth
        #: Cheapest first: a cost, a rule and its children's positions. Filled in on first use.
        self.choices: list[tuple[int, Rule, list[Position]]] = []
        #: For a constructor: the cost of the least tree here that contains it, with the choice and child to take.
        self.routes: dict[Rule, tuple[int, int, int | None]] = {}


class Hole:
    """One place in the program. Until it has a rule, it stands for every tree that fits its position."""

    __slots__ = ("binders", "children", "choice", "position", "rule")

    #: Those around it. They are set, by whoever builds its parent, only if the grammar has conditions.
    binders: tuple[str, ...]

    def __init__(self, position: Position) -> None:
        self.position = position
        self.rule: Rule | None = None
        self.choice = 0
        self.children: list[Hole] = []


class PartialProgram:
    """Steps through partial programs that between them hold each program in the bounds exactly once.

    A run `decide`s the holes that it looks at, and `advance` changes the latest decision that has an alternative.
    Decisions belong to holes, so it does not matter if two runs look at them in different orders.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._positions: dict[tuple[Sort, int], Position] = {}
        self._decided: list[Hole] = []
        self._fillings: dict[tuple[tuple[Position, ...], int], int] = {}
        self.root = Hole(self._position(space.syntax.start, UNBOUNDED))
        #: By how much the size bound exceeds the size of the least completion.
        self.slack = 0
        #: Whether the size bound has kept out any choice.
        self.cut = False

    def begin(self, depth: int, size: int) -> None:
        start = self._space.syntax.start
        self.root = Hole(self._position(start, depth))
        self.slack = size - self._space.least_size(start, depth)
        self.cut = False
        self._decided.clear()

    def decide(self, hole: Hole) -> Rule:
        _, rule, below = (hole.position.choices or self._choices(hole.position))[0]
        hole.children = [*map(Hole, below)]
        self._decided.append(hole)
        hole.rule, hole.choice = rule, 0
        return rule

    def advance(self) -> bool:
        """Move to the next partial program, if there is one."""
        decided = self._decided
        while decided:
            hole = decided[-1]
            choices, choice = hole.position.choices, hole.choice
            self.slack += choices[choice][0]
            if choice + 1 < len(choices):
                cost, rule, below = choices[choice + 1]
                if cost <= self.slack:
                    self.slack -= cost
                    hole.rule, hole.choice, hole.children = rule, choice + 1, [*map(Hole, below)]
                    return True
                self.cut = True
            hole.rule = None
            decided.pop()
        return False

    def departures(self) -> int:
        """How many decisions are not the first choice."""
        return sum(hole.choice > 0 for hole in self._decided)

    def outline(self) -> bytes:
        """The decisions by their places, whatever order they were taken in."""

        def choices(hole: Hole) -> list[int]:
            if hole.rule is None:
                return [-1]
            return [hole.choice, *(choice for child in hole.children for choice in choices(child))]

        return str(choices(self.root)).encode()

    def length(self) -> int:
        """How many decisions there are."""
        return len(self._decided)

    def rules(self) -> set[Rule | None]:
        return {hole.rule for hole in self._decided}

    def open_holes(self) -> Iterator[Hole]:
        if not self._decided:
            yield self.root
        for hole in self._decided:
            for child in hole.children:
                if child.rule is None:
                    yield child

    def completion(self, at: Hole | None = None, wanted: Rule | None = None) -> Tree:
        """The least program that this stands for, or the least that has `wanted` in the open hole `at`."""

        def complete(hole: Hole) -> Tree:
            if hole.rule is not None:
                return Tree(hole.rule, tuple(map(complete, hole.children)))
            return self._least(hole.position, wanted if hole is at else None)

        return complete(self.root)

    def completions(self) -> int:
        """How many programs in the bounds this stands for."""
        holes = tuple(hole.position for hole in self.open_holes())
        return sum(self._count(holes, cost) for cost in range(self.slack + 1))

    def _count(self, positions: tuple[Position, ...], cost: int) -> int:
        """The ways to fill the positions at exactly this cost."""
        if not positions:
            return 1 if cost == 0 else 0
        if (positions, cost) not in self._fillings:
            self._fillings[positions, cost] = sum(
                self._count(tuple(below), share - price) * self._count(positions[1:], cost - share)
                for price, _, below in self._choices(positions[0])
                for share in range(price, cost + 1)
            )
        return self._fillings[positions, cost]

    def cost_of_holding(self, position: Position, wanted: Rule) -> int:
        """The cost of the least tree at `position` that contains `wanted`; UNBOUNDED if none does."""
        if wanted not in position.routes:
            self._find_routes(position, wanted)
        return position.routes[wanted][0]

    def _find_routes(self, start: Position, wanted: Rule) -> None:
        """Shortest paths, by relaxation, since positions form cycles where the depth has no bound."""
        group = [start]
        start.routes[wanted] = UNBOUNDED, 0, None
        for position in group:
            for _, _, below in self._choices(position):
                for child in below:
                    if wanted not in child.routes:
                        child.routes[wanted] = UNBOUNDED, 0, None
                        group.append(child)
        changed = True
        while changed:
            changed = False
            for position in reversed(group):
                for choice, (cost, rule, below) in enumerate(position.choices):
                    ways: list[tuple[int, int | None]] = [(0, None)]
                    if rule is not wanted:
                        ways = [(child.routes[wanted][0], index) for index, child in enumerate(below)]
                    for further, index in ways:
                        if cost + further < position.routes[wanted][0]:
                            position.routes[wanted] = cost + further, choice, index
                            changed = True

    def _least(self, position: Position, wanted: Rule | None) -> Tree:
        if wanted is None:
            return self._space.least_tree(position.sort, position.depth)
        _, choice, route = position.routes[wanted]
        _, rule, below = position.choices[choice]
        return Tree(rule, tuple(self._least(child, wanted if n == route else None) for n, child in enumerate(below)))

    def _position(self, sort: Sort, depth: int) -> Position:
        if (sort, depth) not in self._positions:
            self._positions[sort, depth] = Position(sort, depth)
        return self._positions[sort, depth]

    def _choices(self, position: Position) -> list[tuple[int, Rule, list[Position]]]:
        if not position.choices:
            position.choices = [
                (cost, rule, [self._position(field, depth_below(rule, position.depth)) for field in rule.fields])
                for cost, rule in priced_rules(self._space, position.sort, position.depth)
            ]
        return position.choices
