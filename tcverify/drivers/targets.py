"""The languages that starter code is written in: their commands, their reserved words and their ways with names."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from tcverify.drivers.datatypes import Datatype
from tcverify.errors import UsageError
from tcverify.model.reading import nearest

TEMPLATES = Path(__file__).with_name("templates")
_ALIASES = {"js": "javascript", "node": "javascript"}
#: Every template has a reader and a printer by each of these names.
_SHAPES = "int", "float", "string", "bool", "list", "pair", "option", "sexp"


@dataclass(frozen=True)
class Target:
    """What a folder of templates says of itself in target.toml."""

    name: str
    #: The file that a student writes.
    file: str
    build: list[str]
    command: list[str]
    #: The integers that it reads are less than 2 to this power; 0 is no limit.
    int_bits: int
    #: Each is "snake", "kebab", "camel" or "pascal". Constructors are always "pascal".
    type_style: str
    field_style: str
    #: Whether a type and a constructor may not have the same name.
    one_namespace: bool
    #: Words with blanks between.
    reserved_types: str
    reserved_constructors: str
    reserved_fields: str

    def rename(self, datatypes: list[Datatype]) -> None:
        """Give everything a name that the language allows, and that nothing else has in any letter case."""
        types = _Names([*self.reserved_types.split(), *_SHAPES])
        records = [each for each in datatypes if each.is_record]
        for datatype in datatypes:
            own = datatype.name
            datatype.name = types.first(self.type_style, own, "typ" if own.lower() == "type" else f"{own} node")
            for case in datatype.cases:
                fields = _Names(self.reserved_fields.split())
                for field in case.fields:
                    field.name = fields.first(self.field_style, field.name, f"{field.name} part")
        hidden = [*self.reserved_types.split(), *(each.name for each in datatypes)] if self.one_namespace else []
        constructors = _Names([*self.reserved_constructors.split(), *hidden])
        for datatype in datatypes:
            for case in datatype.cases:
                if self.one_namespace and datatype in records:
                    case.name = datatype.name
                else:
                    case.name = constructors.first("pascal", case.name, f"{case.name} {datatype.name}")


def target_names() -> list[str]:
    return sorted(path.parent.name for path in TEMPLATES.glob("*/target.toml"))


def find_target(language: str) -> Target:
    name, known = _ALIASES.get(language.lower(), language.lower()), target_names()
    if name not in known:
        raise UsageError(f"there is no driver for {language!r}.{nearest(name, known)} There are {', '.join(known)}")
    return Target(name, **tomllib.loads((TEMPLATES / name / "target.toml").read_text(encoding="utf-8")))


class _Names:
    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = {name.lower() for name in reserved}

    def first(self, style: str, name: str, second_choice: str) -> str:
        """Take the name if it is free, or else the second choice, or else the name with a number."""
        choices = chain((name, second_choice), (f"{name}{n}" for n in count(2)))
        chosen = next(each for choice in choices if (each := _styled(choice, style)).lower() not in self._taken)
        self._taken.add(chosen.lower())
        return chosen


def _styled(name: str, style: str) -> str:
    words = list(_words(name))
    if not words or words[0][0].isdigit():
        words.insert(0, "n")
    if style in ("snake", "kebab"):
        return ("_" if style == "snake" else "-").join(words).lower()
    joined = "".join(word[0].upper() + word[1:] for word in words)
    return joined if style == "pascal" else joined[0].lower() + joined[1:]


def _words(name: str) -> Iterator[str]:
    """The words of a name, in ASCII. A name that has none, such as `+` or `λ`, is spelt out."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    if not re.search("[A-Za-z0-9]", plain):
        spelt = " ".join(unicodedata.name(each, "") for each in name).lower()
        plain = re.sub(r"\b(sign|greek|small|capital|letter|hyphen)\b", "", spelt)
    return iter(re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", plain))
