"""A language's examples as trees, whether they were given as s-expressions or as the user's own objects."""

from __future__ import annotations

import ast
import dataclasses
import reprlib
from collections.abc import Callable, Iterable, Mapping

from tcverify.errors import UsageError
from tcverify.model.printing import spell
from tcverify.model.reading import Unreadable, read_program, sequence_rule, well_formed
from tcverify.model.renaming import fields_of
from tcverify.model.source import signature_of
from tcverify.model.syntax import Rule, Sort, Syntax, Tree

_LONGEST_QUOTATION = 80


class _Child:
    """Given to a constructor, to see where it puts a child."""

    __slots__ = ()


def read_examples(
    examples: Iterable[object], syntax: Syntax, read: Callable[[str, Syntax], Tree] = read_program
) -> list[Tree]:
    """`read` is for those that are strings."""
    trees = []
    for number, example in enumerate(examples, 1):
        try:
            trees.append(read(example, syntax) if type(example) is str else read_object(example, syntax))
        except Unreadable as error:
            raise UsageError(f"cannot read example {number}, {_quoted(example)}: {error.problem}") from None
    return trees


def read_object(program: object, syntax: Syntax) -> Tree:
    """The tree of a whole program that is made of the user's objects. Raises `Unreadable`."""
    try:
        return well_formed(tree_of(program, syntax.start), syntax)
    except RecursionError:
        raise Unreadable("it holds itself, or is nested too deeply") from None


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


def tree_of(value: object, sort: Sort) -> Tree:
    """The tree that builds an object like `value`. Raises `Unreadable` if the grammar has none."""
    failure = None
    for rule in sort.rules:
        if rule.kind == "atom" and _is_literal(rule.make, value):
            return Tree(rule)
        if rule.kind == "node" and (children := _children(rule, value)) is not None:
            try:
                return Tree(rule, tuple(_field(rule, number, child) for number, child in enumerate(children)))
            except Unreadable as error:  # the class may have another rule
                failure = failure or error
    for sequence, items in _sequences(value, sort):
        try:
            return Tree(sequence, tuple(map(tree_of, items, sequence.fields)))
        except Unreadable as error:
            failure = failure or error
    if type(value) in sort.open_to:
        return Tree(Rule("atom", value))
    if type(value) is int and float in sort.open_to and abs(value) < 2**53:
        return tree_of(float(value), sort)
    if all(rule.kind == "atom" for rule in sort.rules):
        words = abridged(", ".join(spell(rule.make, sort) for rule in sort.rules))
        raise Unreadable(f"the grammar cannot make {_quoted(value)} where it expects one of {words}")
    raise failure or Unreadable(f"the grammar cannot make {_quoted(value)} where it expects {sort.name}")


def _field(rule: Rule, number: int, value: object) -> Tree:
    """A source position that the grammar has one value for gets that one, whatever a parser put there."""
    sort = rule.fields[number]
    if number in rule.positions and len(sort.rules) == 1 and not sort.rules[0].fields:
        return Tree(sort.rules[0])
    return tree_of(value, sort)


def _is_literal(literal: object, value: object) -> bool:
    if type(literal) is not type(value):
        return False
    return literal is value or literal == value or (isinstance(value, ast.AST) and _match(literal, value, {}))


def _sequences(value: object, sort: Sort) -> list[tuple[Rule, list[object]]]:
    """The rules that might make a collection, each with its items. A list and a tuple pass for each other."""
    classes: tuple[type, ...]
    if isinstance(value, Mapping):
        classes, items = (dict,), list[object](value.items())
    elif isinstance(value, set | frozenset):
        classes, items = (set, frozenset), sorted(value, key=_quoted)
    elif isinstance(value, tuple | list):
        classes, items = (tuple, list), list(value)
    else:
        return []
    known = [rule for rule in sort.rules if rule.kind == "sequence" and len(rule.fields) == len(items)]
    rules = known or filter(None, [sequence_rule(sort, len(items))])
    return [(rule, items) for rule in rules if rule.make in classes]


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
    if isinstance(pattern, ast.AST):
        return all(_match(part, getattr(value, name, None), found) for name, part in ast.iter_fields(pattern))
    names = fields_of(type(pattern))
    if names or dataclasses.is_dataclass(pattern):
        return all(_match(getattr(pattern, name), getattr(value, name), found) for name in names)
    return pattern == value
