"""The positions in a program, and edits at them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from tcverify.model.reading import sequence_rule
from tcverify.model.syntax import Rule, Sort, Tree, subtrees
from tcverify.search.variation.typings import Typing

Path = tuple[int, ...]
#: What the premise made of each node, by its number in `sites_of`.
Types = Mapping[int, Typing]

#: The rule for a list of some length at a sort, if there may be one.
ListRule = Callable[[Sort, int], Rule | None]

#: How much likelier a mutation is to fall beside the focus than anywhere else.
_FOCUS = 3


class Site(NamedTuple):
    """A position in a program. The last four fields are its `Typing`, if it has one."""

    path: Path
    sort: Sort
    tree: Tree
    size: int
    #: How many sites there are at or below this one. They follow it in the list.
    extent: int
    outline: Hashable = None
    shape: Hashable = None
    parts: tuple[Hashable, ...] = ()
    written: Mapping[Sort, list[Tree]] = MappingProxyType({})


def sites_of(tree: Tree, sort: Sort, types: Types | None = None) -> list[Site]:
    """Every position, parents first."""
    sites: list[Any] = []
    known = types or {}

    def visit(tree: Tree, sort: Sort, path: Path) -> int:
        number, rule = len(sites), tree.rule
        sites.append(None)
        size: int = rule.weight
        for index, field in enumerate(rule.fields):
            size += visit(tree.children[index], field, (*path, index))
        sites[number] = Site(path, sort, tree, size, len(sites) - number, *known.get(number, ()))
        return size

    visit(tree, sort, ())
    return sites


def replaced(tree: Tree, path: Path, new: Tree) -> Tree:
    if not path:
        return new
    index, (rule, children) = path[0], tree
    return Tree(rule, (*children[:index], replaced(children[index], path[1:], new), *children[index + 1 :]))


def tree_at(tree: Tree, path: Path) -> Tree:
    for index in path:
        tree = tree.children[index]
    return tree


def number_at(tree: Tree, path: Path) -> int:
    """The number of the site at this path."""
    number = 0
    for index in path:
        number += 1 + sum(map(extent_of, tree.children[:index]))
        tree = tree.children[index]
    return number


def path_to(tree: Tree, wanted: Tree) -> Path:
    """The path to this very object, which must be in the tree."""
    level: list[tuple[Path, Tree]] = [((), tree)]
    for path, node in level:
        if node is wanted:
            return path
        level += [((*path, index), child) for index, child in enumerate(node.children)]
    raise ValueError("no such subtree")


def conforms(tree: Tree, sort: Sort) -> bool:
    """Whether the grammar has this tree at such a position, if lists may be longer and literals other."""
    rule = tree.rule
    is_allowed = rule in sort.rules or (rule.kind == "sequence" and sort.items) or type(rule.make) in sort.open_to
    return bool(is_allowed) and all(conforms(child, field) for child, field in tree.fields())


def extent_of(tree: Tree) -> int:
    return 1 + sum(map(extent_of, tree.children))


def cost_of(tree: Tree) -> int:
    """The size, but with one more for each item of a list that is no node. Work is ordered by this."""
    rule, children = tree
    if rule.kind == "sequence":
        return sum([cost_of(child) + (child.rule.kind != "node") for child in children])
    return sum(map(cost_of, children), 1) if rule.kind == "node" else 0


def first_difference(old: Tree, new: Tree) -> int:
    """The number of the site in `new` that was replaced. What is unchanged is shared, so identity will do."""
    pairs = zip(old.children, new.children, strict=True) if old.rule is new.rule else ()
    changed = [index for index, (before, after) in enumerate(pairs) if before is not after]
    if len(changed) != 1:
        return 0
    earlier = sum(1 for child in new.children[: changed[0]] for _ in subtrees(child))
    return 1 + earlier + first_difference(old.children[changed[0]], new.children[changed[0]])


def renamed(tree: Tree, names: Mapping[Rule, Rule], sort: Sort) -> Tree:
    """`tree` with some literals changed, wherever the position allows it."""
    rule = tree.rule
    if not rule.fields:
        return Tree(names[rule]) if rule in names and names[rule] in sort.rules else tree
    return Tree(rule, tuple([renamed(child, names, field) for child, field in tree.fields()]))


class Parent:
    """A program that is about to be mutated, indexed for the purpose."""

    def __init__(self, tree: Tree, sort: Sort, types: Types | None = None, focus: int | None = None) -> None:
        self.tree = tree
        self.sites = sites_of(tree, sort, types)
        self.by_sort: dict[Sort, list[Site]] = {}
        for site in self.sites:
            self.by_sort.setdefault(site.sort, []).append(site)
        self.lists = [site for site in self.sites if site.sort.items and site.tree.rule.kind == "sequence"]
        # Numbers of sites: all with a choice, those that hold no literal, and those to pick from, with repeats.
        self.open = [n for n, site in enumerate(self.sites) if len(site.sort.rules) > 1] or [0]
        self.branching = [n for n in self.open if self.sites[n].tree.rule.kind != "atom"] or self.open
        self.targets = self.near = self.branching
        if focus is not None:
            path = self.sites[focus].path
            near = [n for n in self.branching if path in (self.sites[n].path[:-1], self.sites[n].path)]
            near += [n for n in self.branching if self.sites[n].path in (path, path[:-1], ())]
            self.near = near or self.branching
            self.targets = self.branching + near * max(1, _FOCUS * len(self.branching) // len(self.near))


def list_rule_within(sort: Sort, length: int) -> Rule | None:
    """The grammar's own rule for a list of this length, if its width allows one."""
    fields = (sort.items[1],) * length if sort.items else None
    return next((rule for rule in sort.rules if rule.kind == "sequence" and rule.fields == fields), None)


def shortenings(site: Site) -> Iterator[Tree]:
    """The site's list with one item dropped."""
    rule, items = site.tree
    if rule.kind == "sequence" and items and site.sort.items:
        shorter = sequence_rule(site.sort, len(items) - 1)
        if shorter is not None and (shorter in site.sort.rules or rule not in site.sort.rules):
            yield from (Tree(shorter, items[:index] + items[index + 1 :]) for index in range(len(items)))


def trimmings(parent: Parent, list_rule: ListRule = list_rule_within) -> Iterator[Tree]:
    """The program with one node replaced by a child, or one item of a list dropped, or replaced by those it holds."""
    for number, site in enumerate(parent.sites):
        news = [*(child for child in site.tree.children if child.rule in site.sort.rules), *shortenings(site)]
        depth, items = len(site.path), site.tree.children
        for inner in parent.sites[number + 1 : number + site.extent] if site.sort.items else ():
            if inner.sort is site.sort and inner.tree.children and len(inner.path) <= depth + 3:
                spliced = *items[: inner.path[depth]], *inner.tree.children, *items[inner.path[depth] + 1 :]
                news += [Tree(rule, spliced)] if (rule := list_rule(site.sort, len(spliced))) else []
        yield from (replaced(parent.tree, site.path, new) for new in news)
