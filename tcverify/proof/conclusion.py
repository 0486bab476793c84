"""What an attempt at a proof comes back with. This module does not import z3."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tcverify.model.outcomes import Word
from tcverify.search.events import AnySize


class Method(Word):
    """Where the relations of a proof came from."""

    SPACER = "spacer"
    SHAPES = "shapes"
    PREDICATES = "predicates"
    INVARIANT = "invariant"
    #: The values of each type, found rule by rule.
    RULES = "rules"


@dataclass
class Attempt:
    #: Every rule keeps to `relations`.
    proved: bool = False
    #: None if nothing was solved.
    method: Method | None = None
    clauses: int = 0
    relations: list[dict[str, Any]] = field(default_factory=list)
    #: A sentence on why the language is outside the fragment. For the clauses, it starts with a constructor's name.
    outside: str | None = None
    #: The rule at which the induction fails, that instance as labelled lines, and the integers in it.
    constructor: str | None = None
    instance: list[tuple[str, str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    #: What the rules were cleared for, even if that falls short of a proof.
    claim: AnySize | None = None
    #: The time ran out before the rules had been checked as deep as asked.
    is_unfinished: bool = False
