"""A language's examples as trees, whether they were given as s-expressions or as the user's own objects."""

from __future__ import annotations

import dataclasses
import reprlib
from collections.abc import Iterable

from tcverify.errors import UsageError
from tcverify.model.reading import Unreadable, read_program, sequence_rule
from tcverify.model.renaming import fields_of
from tcverify.model.source import signature_of
from tcverify.model.syntax import Rule, Sort, Syntax, Tree

_LONGEST_QUOTATION = 80


class _Child:
    """Given to a constructor, to see where it puts a child."""

    __slots__ = ()


def read_examples(examples: Iterable[object], syntax: Syntax) -> list[Tree]:
    trees = []
    for number, example in enumerate(examples, 1):
        try:
            trees.append(read_program(example, syntax) if type(example) is str else _tree(example, syntax.start))
        except (Unreadable, RecursionError) as error:
            problem = error.problem if isinstance(error, Unreadable) else "it holds itself, or is nested too deeply"
            raise UsageError(f"cannot read example {number}, {_quoted(example)}: {problem}") from None
    return trees


def abridged(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_QUOTATION else f"{text[: _LONGEST_QUOTATION - 3]}..."


def _quoted(value: object) -> str:
    if type(value) is str:
        return abridged(value) or '""'
    if type(value).__repr__ is object.__repr__:
        return f"an instance of {type(value).__name__}"
    writer = reprlib.Repr()
    writer.maxother = _LONGEST_QUOTATION
    return abridged(writer.repr(value))


def _tree(value: object, sort: Sort) -> Tree:
    failure = None
    for rule in sort.rules:
        if rule.kind == "atom" and (rule.make is value or (type(rule.make) is type(value) and rule.make == value)):
            return Tree(rule)
        if rule.kind == "node" and (children := _children(rule, value)) is not None:
            try:
                return Tree(rule, tuple(map(_tree, children, rule.fields)))
            except Unreadable as error:  # the class may have another rule
                failure = failure or error
    if isinstance(value, tuple | list) and (sequence := sequence_rule(sort, len(value))):
        return Tree(sequence, tuple(map(_tree, value, sequence.fields)))
    if type(value) in sort.open_to:
        return Tree(Rule("atom", value))
    raise failure or Unreadable(f"the grammar cannot make {_quoted(value)} where it expects {sort.name}")


def _children(rule: Rule, value: object) -> list[object] | None:
    """What the rule's constructor makes `value` from, if it does."""
    if isinstance(rule.make, type) and type(value) is not rule.make:
        return None
    probes = [_Child() for _ in rule.fields]
    found: dict[_Child, object] = {}
    try:
        if _match(rule.apply(probes), value, found):
            return [found[probe] for probe in probes]
    except RecursionError:
        raise
    except Exception:  # the constructor looks at its arguments
        pass
    return _attributes(rule, value) if isinstance(rule.make, type) else None


def _attributes(rule: Rule, value: object) -> list[object] | None:
    """Those that are named as the constructor's parameters are, if they make an equal object."""
    try:
        names = rule.field_names or list(signature_of(rule.make).parameters)[: len(rule.fields)]
        children = [getattr(value, name) for name in names]
        rebuilt = rule.apply(children)
        return children if type(value).__eq__ is object.__eq__ or rebuilt == value else None
    except Exception:
        return None


def _match(pattern: object, value: object, found: dict[_Child, object]) -> bool:
    if isinstance(pattern, _Child):
        found[pattern] = value
        return True
    if pattern is value or type(pattern) is not type(value):
        return pattern is value
    if isinstance(pattern, tuple | list) and isinstance(value, tuple | list):
        return len(pattern) == len(value) and all(_match(*pair, found) for pair in zip(pattern, value, strict=True))
    if isinstance(pattern, dict) and isinstance(value, dict):
        return pattern.keys() == value.keys() and all(_match(pattern[key], value[key], found) for key in pattern)
    names = fields_of(type(pattern))
    if names or dataclasses.is_dataclass(pattern):
        return all(_match(getattr(pattern, name), getattr(value, name), found) for name in names)
    return pattern == value
