"""Productions that are written as source text with holes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeAlias

from tcverify.errors import UsageError
from tcverify.model.definition import require_bound

#: The line of a statement that the later statements replace. Without one, they follow it.
REST = "$rest"
_HOLE = re.compile(r"\$(?:(?P<bare>[a-z_]+\d*)|\{(?P<braced>[a-z_]+\d*)(?:\.(?P<part>\d))?\})")

#: Texts that go together, such as a type and a value of that type, are the parts of a tuple.
Template: TypeAlias = str | tuple[str, ...]


def templates(name: str, *forms: Template, weight: int = 1) -> list[tuple[object, ...]]:
    """Alternatives for a `Grammar`, one for each form, whose constructors are called `name` and return text.

    `$type` is a hole for the nonterminal `type`. Holes with one name hold the same text, and `$type2` is another.
    `${typed.0}` is the first part of a tuple; in a form that is itself a tuple, `$typed` is the matching part.
    In the search of a `BatchChecker`, each form is drawn `weight` times as often as one with no weight.
    """
    require_bound("templates: weight", weight)
    return [_alternative(name, form, weight) for form in forms]


def _alternative(name: str, form: Template, weight: int) -> tuple[object, ...]:
    parts = (form,) if isinstance(form, str) else form
    if not isinstance(parts, tuple) or not all(isinstance(part, str) for part in parts):
        raise UsageError(f"templates: a form must be a string or a tuple of strings, not {form!r}")
    named = (hole["bare"] or hole["braced"] for part in parts for hole in _HOLE.finditer(part) if hole[0] != REST)
    holes = list(dict.fromkeys(named))

    def construct(*children: Template) -> Template:
        given = dict(zip(holes, children, strict=True))
        if isinstance(form, str):
            return fill(form, given)
        return tuple(fill(part, given, number) for number, part in enumerate(form))

    construct.__name__ = name
    vars(construct)["weight"] = weight
    return (construct, *(hole.rstrip("0123456789") for hole in holes))


def fill(text: str, given: Mapping[str, Template], part: int = 0) -> str:
    """Other holes are left as they are. Every line that is put in has the margin of the hole's line."""

    def content(hole: re.Match[str]) -> str:
        found = given.get(hole["bare"] or hole["braced"], hole[0])
        found = found[int(hole["part"] or part)] if isinstance(found, tuple) else str(found)
        if "\n" not in found:
            return found
        line = text[text.rfind("\n", 0, hole.start()) + 1 :]
        return found.replace("\n", "\n" + line[: len(line) - len(line.lstrip(" "))])

    return _HOLE.sub(content, text)


def follow(body: str, statement: str) -> str:
    """A body has one `REST`. The statement takes its place, and the result has one again."""
    return fill(body, {"rest": statement if REST in statement else f"{statement}\n{REST}"})


def close(body: str, filler: str) -> str:
    """Without its `REST`, or with the filler in its place if it is all that a block holds."""
    above, _, below = body.partition(REST)
    previous, margin = ["", *above.split("\n")][-2:]
    if filler and not previous.startswith(margin):
        return above + filler + below
    return (above.rstrip() + below).lstrip("\n")
