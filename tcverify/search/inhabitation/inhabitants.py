"""The least program for each fact about a run, and which of them has the next turn."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from random import Random

from tcverify.model.syntax import Tree
from tcverify.search.inhabitation.routes import Routes

#: By how much each unit of cost divides a program's share of the turns. Those outside these costs count as at them.
_GROWTH, _SMALL, _HUGE = 1.7, 7, 60
#: By how much each of its first turns puts off the next.
_TIRING, _TIRING_TURNS = 0.2, 30
#: How far a program may cost more than the least for its route, and how many facts are kept.
_ABOVE, _MOST_FACTS = 10, 50_000
#: How many routes compete for a turn.
_RIVALS = [1, 3, 3]


@dataclass(order=True, slots=True)
class Inhabitant:
    #: On its route, the one that is due first has the next turn.
    due: float
    program: Tree = field(compare=False)
    cost: float = field(compare=False)
    #: For how many facts it is still the least program.
    facts: int = field(compare=False)
    turns: int = field(default=0, compare=False)


class Inhabitants:
    """Each program queues on the rarest route that it took, so that rare code gets as many turns as common code."""

    def __init__(self, routes: Routes, random: Random) -> None:
        self._visits, self._pick = routes.visits, random.choice
        self._least: dict[Hashable, Inhabitant] = {}
        self._queues: dict[Hashable, list[Inhabitant]] = {}

    def __len__(self) -> int:
        return len(self._least)

    def __contains__(self, fact: Hashable) -> bool:
        return fact in self._least

    def offer(self, program: Tree, cost: float, route: Hashable, facts: Iterable[Hashable]) -> bool:
        """Says whether it is kept. Its route is a fact too."""
        least = self._least
        beaten = [fact for fact in {route, *facts} if fact not in least or cost < least[fact].cost]
        if not beaten or len(least) >= _MOST_FACTS or (route in least and cost > least[route].cost + _ABOVE):
            return False
        new = Inhabitant(_GROWTH ** min(cost, _HUGE), program, cost, len(beaten))
        for fact in beaten:
            if fact in least:
                least[fact].facts -= 1
            least[fact] = new
        heapq.heappush(self._queues.setdefault(route, []), new)
        return True

    def choose(self) -> Inhabitant:
        routes = [*self._queues]
        queue = self._queues[min([self._pick(routes) for _ in range(self._pick(_RIVALS))], key=self._burden)]
        first = queue[0]
        first.turns += 1
        first.due *= 1 + _TIRING * (first.turns < _TIRING_TURNS)
        first.due += _GROWTH ** min(max(first.cost, _SMALL), _HUGE)
        heapq.heapreplace(queue, first)
        return first

    def _burden(self, route: Hashable) -> float:
        queue = self._queues[route]
        while len(queue) > 1 and not queue[0].facts:
            heapq.heappop(queue)
        return queue[0].due * (self._visits[route] + 20)
