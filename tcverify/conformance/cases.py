"""What a suite holds. All of it is plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tcverify.model.syntax import Rule
from tcverify.report.result import Json

DEFAULT_MOST = 2_000


class Case(NamedTuple):
    """A program and the reference's answer. All but the last field make a line of suite.jsonl."""

    #: Its s-expression, and what `show` prints.
    program: str
    text: str
    accepted: bool
    type: str | None
    error_kind: str | None
    #: The constructor whose rule it tests, and the others whose rules it relies on.
    rule: str
    uses: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """The answer, in words that follow the checker's name."""
        if self.accepted:
            return f"accepts it, with type {self.type}" if self.type else "accepts it"
        return f"rejects it as {self.error_kind}" if self.error_kind else "rejects it"


@dataclass(frozen=True)
class Suite:
    #: The smallest first.
    cases: tuple[Case, ...]
    #: How to build the programs with a student's classes; see `blueprint`. How to compare types; see `type_forms`.
    blueprint: Json
    types: Json
    fuel: int
    #: The bugs that were planted in the reference, and how many of them some case shows.
    planted: int = 0
    caught: int = 0
    warnings: list[str] = field(default_factory=list)


def name_of(rule: Rule) -> str:
    """A constructor as a rubric spells it."""
    name = getattr(rule.make, "__name__", "")
    return name if name.isidentifier() else rule.name
