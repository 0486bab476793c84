"""Recursive functions, the ways in which they are called, and what the checker is told about a subterm."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from tcverify.model.syntax import Sort
from tcverify.search.rules.freezing import Skeleton
from tcverify.search.rules.scopes import Folded
from tcverify.search.rules.terms import Term
from tcverify.search.rules.world import Side


@dataclass(eq=False)
class Judgement:
    """A function that recurses on terms of one sort, with all of its arguments but for their types and bindings."""

    side: Side
    #: A method's name, or a function's code.
    function: Hashable
    sort: Sort
    skeleton: Skeleton
    #: How many types it is given.
    types: int


class Premise(NamedTuple):
    """The checker called `judgement` on a hole with these types and contexts, and was answered `result`."""

    judgement: Judgement
    types: list[Term]
    scopes: list[Folded]
    result: Term
