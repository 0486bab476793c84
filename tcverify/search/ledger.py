"""What the scheduler needs to know of a search, whether of a language or of a system."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from tcverify.search.answer import Standing
from tcverify.search.registry import Engine

J = TypeVar("J")


class Ledger(ABC, Generic[J]):
    """Adds up what the engines say about one job."""

    job: J
    standing: Standing
    #: The job has no bound.
    endless: bool
    #: The objects that events hold and that must arrive as themselves.
    shared: Sequence[object] = ()
    #: When to stop although all is not settled, in seconds from the start.
    deadline: float | None = None
    #: While an engine scouts, what it has covered says nothing of how it is doing.
    is_scouting = False

    @abstractmethod
    def record(self, engine: str, event: object, elapsed: float) -> None: ...

    @abstractmethod
    def is_settled(self) -> bool:
        """Whether no engine could change the answer."""

    @abstractmethod
    def has_a_witness(self) -> bool: ...

    def lacks_a_witness(self) -> bool:
        """Whether some goal has none."""
        return not self.has_a_witness()

    def reach_of(self, engine: str) -> int:
        """A measure of what an engine has covered."""
        return 0

    def forget(self, engine: str) -> None:
        """Drop what the engine has claimed to cover."""

    def narrowed(self, engine: str) -> J | None:
        """A smaller job for an engine that models, once another engine has found a witness."""
        return None

    def reseeded(self, number: int, shares: bool) -> J:
        """The job of a guided search, counting from 0."""
        return self.job

    def split(self, total: int) -> list[J]:
        """So many jobs, whose bounds between them are the job's."""
        return [self.job]

    def is_badly_split(self) -> bool:
        return False

    def suits(self, engine: Engine) -> bool:
        """Whether "auto" should start it."""
        return True

    def awaits_induction(self) -> float:
        """Until when a settled answer should wait for an inductive engine that is still at work."""
        return 0.0
