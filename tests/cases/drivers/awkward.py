"""A grammar with every kind of field and with names that other languages reserve. A program is its own type."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from tcverify import Language
from tcverify.languages import fj, tapl, typescript


class Op(Enum):
    ADD = "+"
    NONE = "none"
    LESS_THAN = "<"


@dataclass(frozen=True)
class None_: ...


@dataclass(frozen=True)
class String:
    val: str
    class_: str | None
    tag: Literal["*)", "*/", "+"]


@dataclass(frozen=True)
class List:
    type: int
    default: float
    maybe: bool | None
    line: int = 0


@dataclass(frozen=True)
class Left:
    op: Op | None
    end: Object | None
    kind: Literal["left"] = "left"


@dataclass(frozen=True)
class Map:
    entries: dict[str, Object]
    labels: frozenset[str]
    rows: list[list[int | None]]
    triple: tuple[int, str, Value]


@dataclass(frozen=True)
class Größe:
    mixed: Mixed
    nested: Nested
    sign: Literal["+", "→", True] | Op


@dataclass(frozen=True)
class Bundled:
    program: Bundle


@dataclass(frozen=True)
class Tapl:
    term: tapl.Term


@dataclass(frozen=True)
class Fj:
    program: fj.Program


@dataclass(frozen=True)
class Typescript:
    program: typescript.Program


@dataclass(frozen=True)
class Hole: ...


Mixed = Hole | int | float | str | list[int]
Nested = int | list["Nested"]
Value = None_ | String
Bundle = Tapl | Fj | Typescript
Object = Value | List | Left | Map | Größe | Bundled


def echo(program: Object) -> Object:
    return program


WORDS = ["x", "none", "", "two words", 'a"b\\c', "(", "[", "λ😀", "7", "line\nbreak\x01", "#;", "hole", "$1"]
language = Language(
    grammar=Object, typecheck=echo, domains={str: WORDS, int: [0, -1, 2**40], float: [0.0, -0.5, 0.1, 1e-07, 1e22]}
)
