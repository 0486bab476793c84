"""Programs as s-expressions, which `reading` takes back."""

from __future__ import annotations

import enum
import json
import re

from tcverify.model.syntax import Rule, Sort, Tree

_PLAIN_WORD = re.compile(r"""[^\s()\[\]";#\\]+""")
_NUMBER = re.compile(r"[-+]?\d+")


def to_sexpr(tree: Tree, sort: Sort) -> str:
    """The program as an s-expression. `sort` is that of its position: `syntax.start` for a whole program."""
    rule = tree.rule
    if rule.kind == "atom":
        return spell(rule.make, sort)
    parts = [to_sexpr(child, field) for child, field in tree.fields()]
    if rule.kind == "sequence":
        return f"[{' '.join(parts)}]"
    return f"({rule.name} {' '.join(parts)})" if parts else rule.name


def spell(value: object, sort: Sort) -> str:
    """A literal as one token, marked only where the plain word could mean something else at this position."""
    word, sort = _word(value), sort.origin or sort
    has_rival = any((type(rule.make), rule.make) != (type(value), value) for rule in _leaves(sort).get(word, ()))
    if type(value) is str:
        numeric = int in sort.open_to and _NUMBER.fullmatch(word)
        plain = _PLAIN_WORD.fullmatch(word) and word.isprintable() and not has_rival and not numeric
        return word if plain else json.dumps(value, ensure_ascii=False)
    if has_rival and isinstance(value, enum.Enum):
        return f"#{type(value).__name__}.{value.name}"
    return f"#{word}" if has_rival else word


def _leaves(sort: Sort) -> dict[str, list[Rule]]:
    if sort.leaves is None:
        sort.leaves = {}
        for rule in sort.rules:
            if not rule.fields and rule.kind != "sequence":
                sort.leaves.setdefault(rule.name if rule.kind == "node" else _word(rule.make), []).append(rule)
    return sort.leaves


def _word(value: object) -> str:
    if type(value) is str:
        return value
    if isinstance(value, enum.Enum):
        return str(value.name).lower()
    if isinstance(value, type) or value is None or isinstance(value, bool):
        return str(getattr(value, "__name__", value)).lower()
    plain = type(value).__repr__ is object.__repr__
    text = type(value).__name__.lower() if plain else repr(value).removesuffix("()")
    return re.sub(r"""[\s()\[\]";#\\]+""", "_", text)
