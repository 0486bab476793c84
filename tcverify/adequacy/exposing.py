"""A short search for programs that show planted bugs, for all of them at once.

A program is run with the checker as it is, and then with each bug that could have changed that run. Programs that a
bug accepts or types differently are varied until one goes wrong. Depth and size are no bounds here: a witness is
shrunk, and the nearest to what the real search covered is kept. Every choice comes from the seed and from counts.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from random import Random

from tcverify.adequacy.bench import Bench, Ran
from tcverify.adequacy.horizon import LIMIT, LITERALS, Distance, Horizon, beyond
from tcverify.adequacy.reshaping import cuts
from tcverify.adequacy.stock import Kept, Shelf, Stock
from tcverify.model.space import Space
from tcverify.model.syntax import Tree, depth_of, size_of
from tcverify.report.strength import Effect

#: The hunt begins with the smallest programs and those that it is given, for at most this share of its work.
_SMALLEST_PROGRAMS, _SHARE_OF_STARTS = 30, 0.25
#: The most nodes that one variation may add.
_GROWTH = 6
#: Variations for one bug before another has a turn.
_ROUND = 6
#: The work for one bug that has no lead, and how many times that for one that has.
_PATIENCE, _KEENNESS = 250, 3
#: A bug is tried on every program at first, and on one in two after so many.
_HALF_LIFE = 4
#: Candidates in one step of shrinking.
_MOST_CUTS = 60


@dataclass
class Exposure:
    """What is known of one planted bug."""

    #: The nearest program that shows it, and where that stands to the search.
    witness: Tree | None = None
    distance: Distance = Distance.OUTSIDE
    #: Small programs that only the bug accepts, and that only the bug rejects.
    accepted: Tree | None = None
    rejected: Tree | None = None
    #: Programs to vary: those that it accepts or types differently; or else, that it rejects or that reach it.
    leads: Shelf = field(default_factory=lambda: Shelf(margin=0))
    visits: Shelf = field(default_factory=Shelf)
    tries: int = 0
    work: float = 0.0

    @property
    def effect(self) -> Effect:
        if self.accepted:
            return Effect.ACCEPTS_MORE
        return Effect.REJECTS_MORE if self.rejected else Effect.NO_DIFFERENCE

    @property
    def spent(self) -> float:
        """The share of its patience that has gone."""
        return self.work / (_PATIENCE * (_KEENNESS if self.leads else 1))


class Hunt:
    """If `comparing`, any difference from the checker as it is shows a bug; otherwise a program must go wrong."""

    def __init__(self, bench: Bench, count: int, horizon: Horizon, seed: int, comparing: bool = False) -> None:
        self.exposures = [Exposure() for _ in range(count)]
        #: A program that goes wrong with no bug planted.
        self.counterexample: Tree | None = None
        self._bench, self._horizon, self._comparing = bench, horizon, comparing
        self._space, self._random = Space(horizon.syntax), Random(seed)
        self._stock = Stock(self._space, self._random)
        self._open = dict(enumerate(self.exposures))
        self._runs: dict[Tree, tuple[Ran, set[int]]] = {}

    def run(self, starts: Iterable[Tree], work: float, deadline: float, patience: float = 1.0) -> None:
        """Until the work is done, or every bug is shown well inside the search or has had its share of `patience`."""

        def goes_on(share: float = 1.0) -> bool:
            in_time = self._bench.work < work * share and time.monotonic() < deadline
            return in_time and bool(self._open)

        for tree in (*islice(self._space.smallest(), _SMALLEST_PROGRAMS), *starts):
            if goes_on(_SHARE_OF_STARTS):
                self._try(tree, size_of(tree))
        while goes_on():
            waiting = [item for item in self._open.items() if item[1].spent < patience]
            if not waiting:
                break
            # Any witness matters more than a nearer one.
            number, exposure = min(waiting, key=lambda item: item[1].spent * (_KEENNESS if item[1].witness else 1))
            before = self._bench.work
            for _ in range(_ROUND):
                if number in self._open:
                    self._attempt(number, exposure)
            exposure.work += max(self._bench.work - before, _ROUND)

    def _attempt(self, number: int, exposure: Exposure) -> None:
        random, stock, chance = self._random, self._stock, self._random.random()
        if exposure.leads and chance < 0.9:
            parent, use = exposure.leads.pick(random), 0.4
        elif exposure.visits and chance < 0.6:
            parent, use = exposure.visits.pick(random), 0.1
        elif stock.reaching and chance < 0.9:
            parent, use = (stock.typed if stock.typed and random.random() < 0.5 else stock.reaching).pick(random), 0.3
        else:
            tree = stock.fresh()
            return self._try(tree, size_of(tree), number)
        tree = stock.vary(parent, use)
        if (size := size_of(tree)) <= parent.size + _GROWTH:
            self._try(tree, size, number)

    def _try(self, tree: Tree, size: int, chosen: int | None = None) -> None:
        plain, tried = self._plain(tree, size)
        if plain.goes_wrong and not self._comparing:
            if self.counterexample is None and self._is_a_counterexample(tree):
                self.counterexample = self._shrunk(tree, self._is_a_counterexample)
            return
        accepted = plain.admitted
        for number, count in plain.chances.items() if plain.admitted or plain.is_rejected else ():
            exposure = self._open.get(number)
            if exposure is None or not count or number in tried:
                continue
            if number == chosen or self._random.random() * (_HALF_LIFE + exposure.tries) < _HALF_LIFE:
                tried.add(number)
                exposure.tries += 1
                bugged = self._bench.run(tree, number, size)
                accepted = bugged.admitted if number == chosen else accepted
                self._compare(tree, size, number, plain, bugged)
        self._stock.report(tree, accepted)

    def _is_a_counterexample(self, tree: Tree) -> bool:
        """A name that was made up here may be no name at all to the language."""
        excesses = self._horizon.excesses(tree)
        return all(each.flag != LITERALS for each in excesses) and self._plain(tree)[0].goes_wrong

    def _plain(self, tree: Tree, size: int | None = None) -> tuple[Ran, set[int]]:
        """The run with no bug, and the bugs that the program has been tried with."""
        known = self._runs.get(tree)
        if known is None:
            size = size or size_of(tree)
            ran = self._bench.run(tree, None, size)
            known = self._runs[tree] = ran, set()
            if self._is_in_the_grammar(tree):
                program = Kept(size, tree, ran.shape)
                self._stock.keep(program, [(ran.admitted, number, min(n, 2)) for number, n in ran.chances.items()])
                for number, count in ran.chances.items():
                    if (exposure := self._open.get(number)) and not (exposure.leads or exposure.rejected):
                        exposure.visits.offer(program, [(count > 0, ran.admitted, len(ran.chances))])
        return known

    def _is_in_the_grammar(self, tree: Tree) -> bool:
        """Its limits aside. Only such a program is varied further."""
        syntax = self._horizon.syntax
        return all(each.flag.startswith(LIMIT) for each in beyond(tree, syntax.start, syntax))

    def _compare(self, tree: Tree, size: int, number: int, plain: Ran, bugged: Ran) -> None:
        exposure = self.exposures[number]
        if bugged.is_rejected and plain.admitted:
            self._rejects_more(exposure, tree, size, number)
        accepts_more = bugged.admitted and plain.is_rejected
        if self._shows(plain, bugged):
            self._witness(tree, number)
        if accepts_more and number in self._open and (not exposure.accepted or size < size_of(exposure.accepted)):
            exposure.accepted = self._shrunk(tree, lambda each: self._accepts_more(each, number))
            self._lead(exposure, exposure.accepted, self._bench.run(exposure.accepted, number))
        if accepts_more or (bugged.admitted and bugged.shape != plain.shape):
            self._lead(exposure, tree, bugged)

    def _rejects_more(self, exposure: Exposure, tree: Tree, size: int, number: int) -> None:
        """A bug that rejects a program often accepts a neighbour of it, so those take the place of mere visits."""

        def holds(candidate: Tree) -> bool:
            return self._plain(candidate)[0].admitted and self._bench.run(candidate, number).is_rejected

        if exposure.rejected is None:
            tree = tree if exposure.leads else self._shrunk(tree, holds)
            exposure.visits, size = Shelf(margin=0), size_of(tree)
        exposure.rejected = min(exposure.rejected or tree, tree, key=size_of)
        if self._is_in_the_grammar(tree):
            exposure.visits.offer(Kept(size, tree, self._plain(tree)[0].shape), [self._random.randrange(3)])

    def _accepts_more(self, tree: Tree, number: int) -> bool:
        plain = self._plain(tree)[0]
        return plain.is_rejected and bool(plain.chances.get(number)) and self._bench.run(tree, number).admitted

    def _shows(self, plain: Ran, bugged: Ran) -> bool:
        if not self._comparing:
            return bugged.goes_wrong and not plain.goes_wrong
        if plain.admitted and bugged.admitted:
            return not self._bench.agree(plain, bugged)
        return plain.admitted != bugged.admitted or bugged.goes_wrong

    def _lead(self, exposure: Exposure, tree: Tree, bugged: Ran) -> None:
        if self._is_in_the_grammar(tree):
            facts = [bugged.shape and bugged.shape[0], *((number,) for number in bugged.chances), len(bugged.chances)]
            facts.append(-self._random.randrange(1, 4))  # so that programs which differ only in how they run are kept
            exposure.leads.offer(Kept(size_of(tree), tree, bugged.shape), facts)

    def _witness(self, tree: Tree, number: int) -> None:
        def holds(candidate: Tree) -> bool:
            bugged = self._bench.run(candidate, number)
            return (self._comparing or bugged.goes_wrong) and self._shows(self._plain(candidate)[0], bugged)

        exposure, known = self.exposures[number], self.exposures[number].witness
        distance = self._distance(tree, number)
        if distance is not Distance.WELL_INSIDE and (known is None or self._random.random() < 0.3):
            tree = self._shrunk(tree, holds)
            distance = self._distance(tree, number)
        if known is None or (distance, _bulk(tree)) < (exposure.distance, _bulk(known)):
            exposure.witness, exposure.distance = tree, distance
        if distance is Distance.WELL_INSIDE:
            del self._open[number]
        elif self._is_in_the_grammar(tree):
            exposure.leads.offer(Kept(size_of(tree), tree, None), [tree.rule])

    def _distance(self, tree: Tree, number: int) -> Distance:
        distance, claim = self._horizon.distance(tree), self._horizon.any_size
        if distance is Distance.WELL_INSIDE or claim is None or claim.type_depth is None:
            return distance
        return self._horizon.distance(tree, self._bench.type_depth(tree, number))

    def _shrunk(self, tree: Tree, holds: Callable[[Tree], bool]) -> Tree:
        while smaller := next(filter(holds, islice(cuts(tree, self._space), _MOST_CUTS)), None):
            tree = smaller
        return tree


def _bulk(tree: Tree) -> int:
    return size_of(tree) + depth_of(tree)
