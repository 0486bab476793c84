"""What a program must satisfy beyond its sorts: the lengths and distinct keys of collections, and indices in scope.

A tree that does not is no program, and every engine skips it. The conditions speak of trees, never of the user's
objects, so they run none of the user's code and mean the same for a student's classes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, TypeAlias

from tcverify.model.markers import Index, Items
from tcverify.model.syntax import Rule, Sort, Syntax, Tree

#: The kinds of the binders around a position, innermost first.
Binders: TypeAlias = tuple[str, ...]
#: A `Tree`, or anything else that has `children` once it has been asked for its rule.
Node: TypeAlias = Any


def is_program(tree: Tree, syntax: Syntax) -> bool:
    return not syntax.has_conditions or flaw_in(tree, syntax.start) is None


def flaw_in(tree: Tree, sort: Sort, binders: Binders = ()) -> str | None:
    """Why the tree is no program, if it is none."""
    rule = tree.rule
    if (rule.indices or rule.kind == "sequence") and (flaw := flaw_at(tree, sort, binders, _rule_of)):
        return flaw
    for number, child in enumerate(tree.children):
        if child.rule.kind != "atom" and (flaw := flaw_in(child, rule.fields[number], inside(rule, number, binders))):
            return flaw
    return None


def flaw_at(node: Node, sort: Sort, binders: Binders, rule_of: Callable[[Node], Rule]) -> str | None:
    """The same for one node. It asks for the rules of no more nodes than it must."""
    rule = rule_of(node)
    for number, index in rule.indices.items():
        value = rule_of(node.children[number]).make
        if type(value) is int and not _is_bound(value, index, binders):
            return f"the index {value} of {rule.name} refers to no {f'{index.kind} '.lstrip()}binder"
    bounds = sort.bounds if rule.kind == "sequence" else None
    if bounds is None:
        return None
    if flaw := wrong_length(len(node.children), sort):
        return flaw
    if bounds.distinct:
        keys = [_key(item, bounds, rule_of) for item in node.children]
        for (first, one), (second, other) in combinations(enumerate(keys, 1), 2):
            if _are_alike(one, other, rule_of):
                what = "are the same" if bounds.distinct_by is None else "have the same key"
                return f"items {first} and {second} of {sort.name} {what}"
    return None


def wrong_length(length: int, sort: Sort) -> str | None:
    bounds = sort.bounds
    if bounds is not None and length < bounds.min:
        return f"the length of {sort.name} must be at least {bounds.min}, not {length}"
    if bounds is not None and bounds.max is not None and length > bounds.max:
        return f"the length of {sort.name} must be at most {bounds.max}, not {length}"
    return None


def inside(rule: Rule, number: int, binders: Binders) -> Binders:
    """The binders around one field of a node."""
    return rule.binds[number] + binders if number in rule.binds else binders


def key_position(rule: Rule, key: int | str) -> int | None:
    """The field of an item that `distinct_by` means, if it has one."""
    if isinstance(key, str):
        return rule.field_names.index(key) if key in rule.field_names else None
    return key if 0 <= key < len(rule.fields) else None


def are_one_rule(one: Rule, other: Rule) -> bool:
    """A sketch has copies of rules, and a written program has rules of its own. Literals are compared as keys are."""
    if one is other:
        return True
    return (one.kind, len(one.fields), one.make) == (other.kind, len(other.fields), other.make)


def _rule_of(tree: Tree) -> Rule:
    return tree.rule


def _is_bound(value: int, index: Index, binders: Sequence[str]) -> bool:
    counted = binders if index.shared else [kind for kind in binders if kind == index.kind]
    return 0 <= value < len(counted) and counted[value] == index.kind


def _key(item: Node, bounds: Items, rule_of: Callable[[Node], Rule]) -> Node:
    position = None if bounds.distinct_by is None else key_position(rule_of(item), bounds.distinct_by)
    return item if position is None else item.children[position]


def _are_alike(one: Node, other: Node, rule_of: Callable[[Node], Rule]) -> bool:
    if not are_one_rule(rule_of(one), rule_of(other)):
        return False
    return all(_are_alike(a, b, rule_of) for a, b in zip(one.children, other.children, strict=True))
