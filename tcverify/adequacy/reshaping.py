"""Changes to a program that need no types. Some take it outside its grammar, to a longer list or a new name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from tcverify.model.space import Space
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, size_of


class _Spot(NamedTuple):
    path: tuple[int, ...]
    sort: Sort
    tree: Tree


def _spots(tree: Tree, sort: Sort) -> list[_Spot]:
    """Every position, the shallowest first."""
    spots = [_Spot((), sort, tree)]
    for path, _, (rule, children) in spots:
        spots += [_Spot((*path, index), rule.fields[index], child) for index, child in enumerate(children)]
    return spots


def _put(tree: Tree, path: tuple[int, ...], new: Tree) -> Tree:
    if not path:
        return new
    index, (rule, children) = path[0], tree
    return Tree(rule, (*children[:index], _put(children[index], path[1:], new), *children[index + 1 :]))


def _listed(sort: Sort, items: tuple[Tree, ...]) -> Tree:
    """A list of any length."""
    assert sort.items is not None
    known = (rule for rule in sort.rules if rule.kind == "sequence" and len(rule.fields) == len(items))
    return Tree(next(known, None) or Rule("sequence", sort.items[0], (sort.items[1],) * len(items)), items)


def graft(guest: Tree, host: Tree, start: Sort, random: Random) -> Tree | None:
    """The host with one part replaced by as much of the guest as can stand there."""
    places = [spot for spot in _spots(host, start) if spot.path and spot.tree.rule.kind != "atom"]
    offers = {spot.sort: spot.tree for spot in _spots(guest, start)[::-1] if spot.tree.rule.kind != "atom"}
    places = [spot for spot in places if spot.sort is start] or [spot for spot in places if spot.sort in offers]
    if not places or not offers:
        return None
    place = random.choice(places)
    return _put(host, place.path, offers.get(place.sort, guest))


def lengthened(tree: Tree, donor: Tree, start: Sort, random: Random) -> Tree | None:
    """The program with items of the donor's, or of its own, added to one of its lists."""
    lists = [spot for spot in _spots(tree, start) if spot.sort.items and spot.tree.rule.kind == "sequence"]
    if not lists:
        return None
    path, sort, (_, items) = max(random.choice(lists), random.choice(lists), key=lambda spot: size_of(spot.tree))
    others = [spot.tree for spot in _spots(donor, start) + lists if spot.sort is sort and spot.tree.children]
    if not others:
        return None
    added = random.choice(others).children[: random.randint(1, 2)]
    if random.random() < 0.2:  # to just past the width
        missing = max(len(rule.fields) for rule in sort.rules) + 1 - len(items)
        added = (added * missing)[:missing]
    at = random.choice([0, len(items), random.randint(0, len(items))])
    return _put(tree, path, _listed(sort, (*items[:at], *added, *items[at:])))


def wrapped_throughout(tree: Tree, start: Sort, random: Random, filler: Callable[[Sort], Tree]) -> Tree | None:
    """The program with a new node around each occurrence of one of its smallest parts, such as a variable."""
    spots = [spot for spot in _spots(tree, start) if spot.tree.rule.kind == "node" and size_of(spot.tree) == 1]
    if not spots:
        return None
    _, sort, part = random.choice(spots)
    rules = [rule for rule in sort.rules if sort in rule.fields]
    if not rules:
        return None
    rule = min(random.choice(rules), random.choice(rules), key=lambda each: len(each.fields))
    index = rule.fields.index(sort)
    new = Tree(rule, tuple(part if n == index else filler(field) for n, field in enumerate(rule.fields)))
    for spot in spots:
        if spot.tree == part and spot.sort is sort:
            tree = _put(tree, spot.path, new)
    return tree


def with_a_leaf_changed(tree: Tree, start: Sort, random: Random) -> Tree | None:
    """The program with another literal or constant in one place, which may send its run down another branch."""
    spots = [spot for spot in _spots(tree, start) if not spot.tree.children]
    path, sort, leaf = random.choice(spots)
    others = [rule for rule in sort.rules if not rule.fields and rule is not leaf.rule]
    return _put(tree, path, Tree(random.choice(others))) if others else None


def with_a_new_name(tree: Tree, syntax: Syntax, random: Random) -> Tree | None:
    """The program with a name that the grammar lacks at some of the places of one that it has."""
    known = syntax.domains.get("str", ())
    names = [spot for spot in _spots(tree, syntax.start) if str in spot.sort.open_to and spot.tree.rule.make in known]
    if not names:
        return None
    old = random.choice(names).tree
    new = Tree(Rule("atom", f"{old.rule.make}2"))
    for spot in names:
        if spot.tree is old or (spot.tree.rule.make == old.rule.make and random.random() < 0.5):
            tree = _put(tree, spot.path, new)
    return tree


def cuts(tree: Tree, space: Space) -> Iterator[Tree]:
    """Simpler programs, the boldest first: with a part hoisted or made least, an item dropped or a name restored."""
    for path, sort, part in _spots(tree, space.syntax.start):
        rule, size = part.rule, size_of(part)
        options = [spot.tree for spot in _spots(part, sort)[1:] if spot.tree.rule in sort.rules]
        if rule.kind == "sequence" and sort.items:
            options += [_listed(sort, part.children[:n] + part.children[n + 1 :]) for n in range(len(part.children))]
        if rule.kind == "atom" and rule not in sort.rules:
            options += [Tree(other) for other in sort.rules if other.kind == "atom"]
        if size > space.least_size(sort):
            leaves = [Tree(other) for other in sort.rules if not other.fields and other.weight < size]
            options += leaves or [space.least_tree(sort)]
        yield from (_put(tree, path, option) for option in dict.fromkeys(options) if option != part)
