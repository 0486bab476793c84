"""From the alternatives that a reader found to the rules of each sort, with collections as sequences."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from tcverify.errors import UsageError
from tcverify.model.syntax import HASHED, Rule, Sort, Syntax, counted_collection, sorts_below
from tcverify.model.wellformed import key_position

#: The alternatives of each sort. One that is a sort is another key, whose own are included, or else a collection:
#: a sort whose rules are the sequences of one list, set, dict or fixed tuple.
Alternatives: TypeAlias = Mapping[Sort, Sequence[Rule | Sort]]


def lower(alternatives: Alternatives, keeps_apart: bool) -> None:
    """Give each sort its rules. A collection's are put in as they are, unless it has to count as a node.

    It has to if it can hold itself with no node between, since no size would bound it; and if it has bounds and is
    one of several, since a sort has one set of bounds. With `keeps_apart`, any that is one of several has to.
    """
    flat: dict[Sort, list[Rule | Sort]] = {}
    for sort in alternatives:
        included = {sort: None}
        flat[sort] = list(dict.fromkeys(_opened(sort, alternatives, included)))
        sort.open_to = tuple(dict.fromkeys(cls for each in included for cls in each.open_to))
    held = {sort: [each for each in parts if isinstance(each, Sort)] for sort, parts in flat.items()}
    nodes: dict[Sort, Rule] = {}
    for several in held.values():
        for collection in several if len(several) > 1 else ():
            if keeps_apart or collection.bounds:
                nodes.setdefault(collection, _node_for(collection))
    collections = dict.fromkeys(each for several in held.values() for each in several)
    for collection in sorted(collections, key=lambda each: each.items is None):  # lists in preference to pairs
        if collection not in nodes and _holds_itself(collection, held, nodes):
            nodes[collection] = _node_for(collection)
    for sort, parts in flat.items():
        for part in parts:
            if isinstance(part, Rule) or part in nodes:
                sort.rules.append(part if isinstance(part, Rule) else nodes[part])
            else:
                sort.rules += map(replace, part.rules)
                sort.items, sort.bounds = part.items or sort.items, part.bounds
        sort.name = sort.name or " | ".join(part.name if isinstance(part, Sort) else repr(part) for part in parts)


def _opened(sort: Sort, alternatives: Alternatives, seen: dict[Sort, None]) -> Iterator[Rule | Sort]:
    for each in alternatives[sort]:
        if isinstance(each, Rule) or each not in alternatives:
            yield each
        elif each not in seen:
            seen[each] = None
            yield from _opened(each, alternatives, seen)


def _node_for(collection: Sort) -> Rule:
    return Rule("node", counted_collection, (collection,), collection.rules[0].make.__name__)


def _holds_itself(collection: Sort, held: Mapping[Sort, list[Sort]], nodes: Mapping[Sort, Rule]) -> bool:
    reached = [collection]
    for sort in reached:
        if sort in held:
            below = held[sort]
        else:
            below = [sort.items[1]] if sort.items else [field for rule in sort.rules for field in rule.fields]
        if collection in below:
            return True
        reached += [each for each in dict.fromkeys(below) if each not in reached and each not in nodes]
    return False


def settle_collections(syntax: Syntax) -> None:
    """Check each collection's keys, and keep the lengths that they allow. Adding a name calls for this again."""
    for sort in syntax.sorts:
        if sort.items is None or sort.bounds is None:
            continue
        cls, item = sort.items
        keys = _keys(sort, syntax) if sort.bounds.distinct else []
        if cls in HASHED and keys:
            _require_hashable(keys, sort, syntax)
            if any(_is_known_by_identity(rule) for key in keys for each in sorts_below(key) for rule in each.rules):
                sort.bounds, keys = replace(sort.bounds, distinct=False, distinct_by=None), []
        least, most = sort.bounds.min, sort.bounds.max
        longest = max(syntax.width, least) if most is None else min(max(syntax.width, least), most)
        leaves = list(dict.fromkeys(rule for key in keys for rule in key.rules))
        if leaves and not any(rule.fields or key.items for key in keys for rule in key.rules):
            longest = min(longest, len(leaves))
            if longest < least:
                problem = f"needs {least} distinct items, and there are only {len(leaves)}: {str(leaves)[1:-1]}"
                raise UsageError(f"{sort.name}{syntax.reached_by(sort)} {problem}")
        known = {len(rule.fields): rule for rule in sort.rules if rule.kind == "sequence"}
        first = next(n for n, rule in enumerate(sort.rules) if rule.kind == "sequence")
        others = [rule for rule in sort.rules if rule.kind != "sequence"]
        lengths = [known.get(n) or replace(known[least], fields=(item,) * n) for n in range(least, longest + 1)]
        sort.rules = [*others[:first], *lengths, *others[first:]]


def _keys(sort: Sort, syntax: Syntax) -> list[Sort]:
    """The sorts of what must differ from item to item."""
    assert sort.items is not None and sort.bounds is not None
    item, key = sort.items[1], sort.bounds.distinct_by
    if key is None:
        return [item]
    keys = []
    for rule in item.rules:
        position = key_position(rule, key)
        if position is None:
            advice = "" if rule.field_names or type(key) is int else " Give its position, counting from 0"
            problem = f"must be distinct by {key!r}, but {rule.name or item.name} has no such field.{advice}"
            raise UsageError(f"the items of {sort.name}{syntax.reached_by(sort)} {problem}")
        keys.append(rule.fields[position])
    return keys


def _require_hashable(keys: list[Sort], sort: Sort, syntax: Syntax) -> None:
    for rule in (rule for key in keys for rule in key.rules):
        cls = type(rule.make) if rule.kind == "atom" else rule.make
        if isinstance(cls, type) and cls.__hash__ is None:
            raise UsageError(f"{sort.name}{syntax.reached_by(sort)} cannot hold a {cls.__name__}, which is unhashable")


def _is_known_by_identity(rule: Rule) -> bool:
    """Whether two of its nodes that are written alike may still be two members of a set."""
    return rule.kind == "node" and (not isinstance(rule.make, type) or rule.make.__eq__ is object.__eq__)
