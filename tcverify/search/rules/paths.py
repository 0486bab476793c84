"""The answers to a run's choices. A rule is explored by running it again with each sequence of answers."""

from __future__ import annotations

from random import Random

#: A rule with no more paths than this has all of them taken, the evaluator's too.
_FEW = 60


class Path:
    """Every sequence, depth first."""

    def __init__(self) -> None:
        self._taken: list[int] = []
        self._widths: list[int] = []
        #: How many choices this run has made, and the first that differs from the last run's.
        self.length = 0
        self._changed = -1
        #: Whether the same answers ever led to a different question, so that some sequences were missed.
        self.disturbed = False

    def choose(self, width: int) -> int:
        at = self.length
        self.length += 1
        if at == len(self._taken):
            self._taken.append(0)
            self._widths.append(width)
        elif self._widths[at] != width:
            self.disturbed = True
            self._taken[at:], self._widths[at:] = [min(self._taken[at], width - 1)], [width]
        return self._taken[at]

    def settle(self) -> None:
        """The checker has accepted the node, or it is the other checker's turn."""

    def is_repeat(self) -> bool:
        """Whether this run has so far been the same as the last."""
        return self.length <= self._changed

    def advance(self) -> bool:
        """Prepare for the next run, or return False if there is none."""
        taken, widths = self._taken, self._widths
        self.length = 0
        while taken and taken[-1] + 1 == widths[-1]:
            taken.pop()
            widths.pop()
        if taken:
            taken[-1] += 1
        self._changed = len(taken) - 1
        return bool(taken)


class _Fork:
    __slots__ = ("children", "rejected", "spent", "width")

    def __init__(self) -> None:
        self.children: dict[int, _Fork] = {}
        #: The answers after which everything has been tried, and those of them after which nothing is accepted.
        self.spent: set[int] = set()
        self.rejected: set[int] = set()
        self.width = 0


class RandomPath(Path):
    """Sequences at random. What a rule rejects at once is soon used up, and the rest is met evenly.

    Most runs take a path of the checker that is new. The others take any, since it may have new values by now.
    """

    def __init__(self, random: Random) -> None:
        super().__init__()
        self._random, self._root = random, _Fork()
        self._fork = self._root
        self._trail: list[tuple[_Fork, int]] = []
        self._runs = 0
        self._settled: int | None = None
        self._is_revisiting = False

    def settle(self) -> None:
        self._settled = self.length

    def choose(self, width: int) -> int:
        fork = self._fork
        fork.width, closed = width, fork.rejected if self._is_revisiting else fork.spent
        answer = self._random.choice([each for each in range(width) if each not in closed] or range(width))
        self._trail.append((fork, answer))
        self._fork = fork.children.get(answer) or fork.children.setdefault(answer, _Fork())
        self.length += 1
        return answer

    def advance(self) -> bool:
        trail, settled = self._trail, self._settled
        self._trail, self._fork, self.length, self._settled = [], self._root, 0, None
        self._runs += 1
        self._is_revisiting = self._runs > _FEW and self._random.random() < 0.4
        if settled is not None and self._runs > _FEW:
            del trail[settled:]
        is_rejected = settled is None
        for fork, answer in reversed(trail):
            fork.spent.add(answer)
            fork.rejected.update([answer] if is_rejected else [])
            is_rejected = len(fork.rejected) >= fork.width
            if len(fork.spent) < fork.width:
                return True
        return False
