"""The arguments that cases take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Small = Literal[0, 1, 2]
Signed = Literal[-3, -1, 0, 1, 2]
Name = Literal["x", "y"]
Mixed = Literal[0, 1, True, None, "", "x"]
Row = tuple[Small, ...]
Names = tuple[Name, ...]


@dataclass(frozen=True)
class Leaf: ...


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Pair:
    left: Term
    right: Term


Term = Leaf | Var | Pair
