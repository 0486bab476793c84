"""Programs as s-expressions, which `reading` takes back."""

from __future__ import annotations

import ast
import copy
import enum
import json
import re
from typing import Any

from tcverify.model.syntax import Rule, Sort, Tree, counted_collection

_PLAIN_WORD = re.compile(r"""[^\s()\[\]";#\\]+""")
_NUMBER = re.compile(r"[-+]?\d+")
FLOAT = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf|nan)")


def to_sexpr(tree: Tree, sort: Sort) -> str:
    """The program as an s-expression. `sort` is that of its position: `syntax.start` for a whole program."""
    rule = tree.rule
    if rule.kind == "atom":
        return spell(rule.make, sort)
    parts = [to_sexpr(child, field) for child, field in tree.fields()]
    if rule.kind == "sequence":
        return f"[{' '.join(parts)}]"
    return node_text(rule, parts, sort)


def node_text(rule: Rule, parts: list[str], sort: Sort) -> str:
    """A node's s-expression, given those of all its fields. It is in the short form if that says as much."""
    if rule.make is counted_collection and sole_collection(sort.origin or sort) and parts[0].startswith("["):
        return parts[0]
    if rule.implied and all(parts[number] == text for number, text in rule.implied.items()):
        parts = [part for number, part in enumerate(parts) if number not in rule.implied]
    return f"({rule.name} {' '.join(parts)})" if parts else rule.name


def sole_collection(sort: Sort) -> Rule | None:
    """The node of a collection that counts as one, if square brackets at this position can mean nothing else."""
    rules = [rule for rule in sort.rules if rule.kind == "sequence" or rule.make is counted_collection]
    return rules[0] if len(rules) == 1 and rules[0].kind == "node" else None


def omitted_fields(tree: Tree) -> set[int]:
    """The positions of the fields that a drawing of this node can leave out."""
    rule = tree.rule
    return {n for n, text in rule.implied.items() if to_sexpr(tree.children[n], rule.fields[n]) == text}


def as_source(program: object) -> str | None:
    """The text of a program that is source text or Python's `ast`, for a language that has no `show`."""
    if isinstance(program, str):
        return program
    statements: list[Any] = program if type(program) is list else [program]
    if not statements or not all(isinstance(each, ast.AST) for each in statements):
        return None
    return "\n".join(ast.unparse(ast.fix_missing_locations(copy.deepcopy(each))) for each in statements)


def spell(value: object, sort: Sort) -> str:
    """A literal as one token, marked only where the plain word could mean something else at this position."""
    word, sort = _word(value), sort.origin or sort
    has_rival = any((type(rule.make), rule.make) != (type(value), value) for rule in _leaves(sort).get(word, ()))
    if type(value) is str:
        numeric = (int in sort.open_to and _NUMBER.fullmatch(word)) or (float in sort.open_to and FLOAT.fullmatch(word))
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
    plain = type(value).__repr__ is object.__repr__ or (isinstance(value, ast.AST) and not value._fields)
    text = type(value).__name__.lower() if plain else repr(value).removesuffix("()")
    return re.sub(r"""[\s()\[\]";#\\]+""", "_", text)
