"""The answers to a run's choices. A rule is explored by running it again with each sequence of answers."""

from __future__ import annotations

from random import Random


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
    __slots__ = ("children", "spent", "width")

    def __init__(self) -> None:
        self.children: dict[int, _Fork] = {}
        #: The answers after which there is nothing left to try.
        self.spent: set[int] = set()
        self.width = 0


class RandomPath(Path):
    """Sequences at random, but none twice. What a rule rejects at once is soon used up, and the rest is met evenly."""

    def __init__(self, random: Random) -> None:
        super().__init__()
        self._random, self._root = random, _Fork()
        self._fork = self._root
        self._trail: list[tuple[_Fork, int]] = []

    def choose(self, width: int) -> int:
        fork = self._fork
        fork.width = width
        answer = self._random.choice([each for each in range(width) if each not in fork.spent] or range(width))
        self._trail.append((fork, answer))
        self._fork = fork.children.get(answer) or fork.children.setdefault(answer, _Fork())
        self.length += 1
        return answer

    def advance(self) -> bool:
        trail, self._trail, self._fork, self.length = self._trail, [], self._root, 0
        for fork, answer in reversed(trail):
            fork.spent.add(answer)
            del fork.children[answer]
            if len(fork.spent) < fork.width:
                return True
        return False
