"""Programs one step from an accepted one. A step that is rejected most likely fails one premise and no other."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import pairwise
from random import Random
from typing import TypeVar

from tcverify.conformance.traits import kind
from tcverify.conformance.watching import Sight
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree, subtrees
from tcverify.search.synthesis.type_terms import Term
from tcverify.search.variation.sites import ListRule, Site, renamed, replaced, sites_of

T = TypeVar("T")
#: A program, and the number of the position at which it was changed.
Neighbour = tuple[Tree, int]

_MOST_LITERALS, _MOST_TYPES, _LARGEST_PIECE = 4, 400, 12


class Neighbourhood:
    """It draws on the programs that it has been shown."""

    def __init__(self, space: Space, list_rule: ListRule, random: Random) -> None:
        self._space, self._list_rule, self._random = space, list_rule, random
        self._start, self._sampler = space.syntax.start, Sampler(space, random)
        #: By sort: the least part with no variables for each type, and for each kind of type, with its size.
        self._by_type: dict[Sort, dict[Term, tuple[int, Tree]]] = {}
        self._by_kind: dict[Sort, dict[Hashable, tuple[int, Tree]]] = {}
        #: By sort, and by sort and type: parts of programs, and programs with a place for such a part.
        self._parts: dict[Hashable, list[Tree]] = {}
        self._hosts: dict[Hashable, list[tuple[Tree, Site]]] = {}
        self._variables = {sort: [rule for rule in sort.rules if _is_variable(rule)] for sort in space.syntax.sorts}

    def learn(self, sight: Sight) -> None:
        program = sight.anatomy.trees[0]
        for number, site in enumerate(sites_of(program, self._start)):
            if site.tree.rule.kind != "node" or site.size > _LARGEST_PIECE:
                continue
            type_ = sight.types.get(number)
            for key in (site.sort, (site.sort, type_)):
                self._parts.setdefault(key, []).append(site.tree)
                if number:
                    self._hosts.setdefault(key, []).append((program, site))
            if type_ is not None and not (number and any(_is_variable(each.rule) for each in subtrees(site.tree))):
                by_type, by_kind = self._by_type.setdefault(site.sort, {}), self._by_kind.setdefault(site.sort, {})
                for table, what in ((by_type, type_), (by_kind, kind(type_))):
                    if site.size < table.get(what, (UNBOUNDED if len(table) < _MOST_TYPES else 0,))[0]:
                        table[what] = site.size, site.tree

    def smaller(self, sight: Sight) -> Iterator[Neighbour]:
        """With a part hoisted, an item dropped, or the least part of its type in place of one."""
        program = sight.anatomy.trees[0]
        sites = sites_of(program, self._start)
        for number, site in enumerate(sites):
            below = [each.tree for each in sites[number + 1 : number + site.extent] if each.sort is site.sort]
            items = site.tree.children if site.sort.items and site.tree.rule.kind == "sequence" else ()
            shorter = [self._listed(site.sort, items[:n] + items[n + 1 :]) for n in range(len(items))]
            size, least = self._by_type.get(site.sort, {}).get(sight.types.get(number), (UNBOUNDED, None))
            options = [least if number and size < site.size else None, *below[:4], *shorter]
            yield from ((replaced(program, site.path, new), number) for new in options if new)

    def near(self, program: Tree) -> list[Neighbour]:
        """With another literal, or a variable or a least part of another kind, in one place. In a random order."""
        found = []
        for number, site in enumerate(sites_of(program, self._start)):
            rule, items = site.tree
            if rule.kind == "sequence":
                swapped = [(*items[:n], items[n + 1], items[n], *items[n + 2 :]) for n in range(len(items) - 1)]
                rows = [*swapped, *[(*items[: n + 1], *items[n:]) for n in range(len(items))]]
                others = [self._listed(site.sort, row) for row in rows] if site.sort.items else []
            else:
                leaves = [Tree(each) for each in site.sort.rules if not each.fields]
                others = [*self._random.sample(leaves, min(len(leaves), _MOST_LITERALS))]
                if site.size <= 4 and number:
                    others += [tree for _, tree in self._by_kind.get(site.sort, {}).values()]
                    others += self._variables_of(site.sort)
            others = [other for other in dict.fromkeys(others) if other and other != site.tree]
            found += [(replaced(program, site.path, other), number) for other in others if other]
        self._random.shuffle(found)
        return found

    def far(self, program: Tree, types: Mapping[int, Term]) -> Neighbour:
        """Combined with another program, or changed in several places at once. Its `types` need not be known."""
        sites, chance = sites_of(program, self._start), self._random.random()
        number = self._pick([n for n, site in enumerate(sites) if site.tree.rule.kind != "atom"] or [0])
        site = sites[number]
        if self._can_grow(site) and self._random.random() < 0.7:
            return self._declared(program, site, self._part(_item_sort(site), sites)), number
        alike = (site.sort, types[number]) if number in types and self._random.random() < 0.8 else site.sort
        if chance < 0.25 and types:
            return self._retyped(types, sites, number), number
        if chance < 0.25:
            number = self._pick([n for n, site in enumerate(sites) if not site.tree.children])
            return replaced(program, sites[number].path, self._part(sites[number].sort, sites)), number
        if chance < 0.4 and (hosts := self._hosts.get((self._start, types[0]) if 0 in types else self._start)):
            host, place = self._pick(hosts)
            return replaced(self._respelled(host), place.path, program), 0
        if chance < 0.6 and (wrapped := self._wrapped(site, alike)):
            new = wrapped
        elif chance < 0.85 and alike in self._parts:
            new = self._respelled(self._pick(self._parts[alike]), site.sort)
        else:
            new = self._part(site.sort, sites)
        return replaced(program, site.path, new), number

    def _can_grow(self, site: Site) -> bool:
        is_list = site.sort.items is not None and site.tree.rule.kind == "sequence"
        return is_list and self._space.least_size(_item_sort(site)) < UNBOUNDED

    def _wrapped(self, site: Site, key: Hashable) -> Tree | None:
        """Inside a part of another program, where that has something like it."""
        if key in self._hosts:
            host, place = self._pick(self._hosts[key])
            for outer in sites_of(host, self._start):
                if outer.sort is site.sort and outer.path == place.path[: len(outer.path)] != place.path:
                    return replaced(self._respelled(outer.tree, site.sort), place.path[len(outer.path) :], site.tree)
        return None

    def _declared(self, program: Tree, site: Site, item: Tree) -> Tree:
        """With one more item in a list and, as it may be a declaration, often with its name in place of another."""
        program = replaced(program, site.path, self._lengthened(site, item) or site.tree)
        names = [part for part in subtrees(item) if part.rule.kind == "atom" and type(part.rule.make) is str]
        uses = [each for each in sites_of(program, self._start) if names and names[0].rule in each.sort.rules]
        if uses and self._random.random() < 0.7:
            return replaced(
                program, max(self._pick(uses), self._pick(uses), key=lambda use: len(use.path)).path, names[0]
            )
        return program

    def _lengthened(self, site: Site, item: Tree) -> Tree | None:
        items, at = site.tree.children, self._random.randint(0, len(site.tree.children))
        return self._listed(site.sort, (*items[:at], item, *items[at:]))

    def fresh(self) -> Tree:
        return self._sampler.tree(self._start, UNBOUNDED, int(12 * self._random.random() ** 2))

    def around(self, rule: Rule, program: Tree) -> Neighbour | None:
        """With a new node of this rule, on parts that have been seen, somewhere in the program."""
        sites = sites_of(program, self._start)
        numbers = [number for number, site in enumerate(sites) if rule in site.sort.rules]
        if not numbers:
            return self._appended(rule, program, sites)
        variables = [number for number in numbers if _is_variable(sites[number].tree.rule)]
        site = sites[number := self._pick(variables if variables and self._random.random() < 0.6 else numbers)]
        node = self._node(rule, sites)
        if self._random.random() < 0.7:  # what stood there goes into the node, and so meets the rule in its own context
            kept = [sort is site.sort and self._random.random() < 0.6 for sort in rule.fields]
            node = Tree(
                rule, tuple(site.tree if keeps else new for new, keeps in zip(node.children, kept, strict=True))
            )
        return replaced(program, site.path, node), number

    def instances(self, rule: Rule, program: Tree) -> Iterator[Neighbour]:
        """With a node of this rule on the plainest parts, but for one field that has a part of each kind in turn."""
        sites = sites_of(program, self._start)
        for number in [number for number, site in enumerate(sites) if rule in site.sort.rules][-1:]:
            plainest = self._plainest(rule)
            for index, sort in enumerate(rule.fields):
                for _, part in self._by_kind.get(sort, {}).values():
                    yield replaced(program, sites[number].path, replaced(plainest, (index,), part)), number

    def escapes(self, program: Tree) -> Iterator[Neighbour]:
        """The program beside a use of each of its names, in each rule that has room for both."""
        names = {part.rule for part in subtrees(program)}
        uses = [variable for variable in self._variables_of(self._start) if variable.children[0].rule in names]
        for rule in self._start.rules:
            for one, other in pairwise(n for n, sort in enumerate(rule.fields) if sort is self._start):
                for use in uses:
                    for first, second in ((program, use), (use, program)):
                        node = self._plainest(rule, avoiding=use.children[0].rule)
                        yield replaced(replaced(node, (one,), first), (other,), second), 0

    def retypings(self, program: Tree) -> Iterator[Neighbour]:
        """With each base type or constant changed in turn."""
        for number, site in enumerate(sites_of(program, self._start)):
            leaves = [rule for rule in site.sort.rules if not rule.fields and type(rule.make) not in (str, int)]
            for rule in leaves[:_MOST_LITERALS] if site.tree.rule in leaves else ():
                yield replaced(program, site.path, Tree(rule)), number

    def _plainest(self, rule: Rule, avoiding: Rule | None = None) -> Tree:
        def part(sort: Sort) -> Tree:
            known = [tree for _, tree in sorted(self._by_kind.get(sort, {}).values(), key=lambda each: each[0])]
            known += [Tree(each) for each in sort.rules if each.kind == "atom" and each is not avoiding]
            return known[0] if known else self._space.least_tree(sort)

        return Tree(rule, tuple(map(part, rule.fields)))

    def _appended(self, rule: Rule, program: Tree, sites: list[Site]) -> Neighbour | None:
        lists = [n for n, site in enumerate(sites) if self._can_grow(site) and rule in _item_sort(site).rules]
        if not lists:
            return None
        site = sites[number := self._pick(lists)]
        new = self._lengthened(site, self._node(rule, sites))
        return (replaced(program, site.path, new), number) if new else None

    def _node(self, rule: Rule, sites: list[Site]) -> Tree:
        """Its parts are often all the same, as many rules want."""
        parts: dict[Sort, Tree] = {}
        children = []
        for sort in rule.fields:
            if sort not in parts or self._random.random() < 0.6:
                parts[sort] = self._part(sort, sites)
            children.append(parts[sort])
        return Tree(rule, tuple(children))

    def _retyped(self, types: Mapping[int, Term], sites: list[Site], number: int) -> Tree:
        """With most of the terms and annotations of one type changed for those of another."""
        program = sites[0].tree
        leaves = [n for n, site in enumerate(sites) if site.size == 1 and site.tree.rule.kind == "node"]
        number = self._pick(leaves) if leaves and self._random.random() < 0.8 else number
        old, type_ = sites[number], types.get(number)
        if not self._by_type.get(old.sort):
            return program
        table = self._by_type[old.sort]
        new = min([self._pick([*table]) for _ in range(self._random.randint(1, 6))], key=lambda each: table[each][0])
        written = {tree for known in self._by_type.values() for _, tree in [known.get(type_, (0, old.tree))]}
        share, end = self._pick([1, 1, 0.7]), 0
        for n, site in enumerate(sites):
            is_alike = site.tree in written or (types.get(n, ...) == type_ and site.size == 1)
            is_free = n >= end and not _is_variable(site.tree.rule) and new in self._by_type.get(site.sort, ())
            if is_alike and is_free and self._random.random() < share:
                program, end = replaced(program, site.path, self._by_type[site.sort][new][1]), n + site.extent
        return program

    def _part(self, sort: Sort, beside: list[Site]) -> Tree:
        chance, own = self._random.random(), [site.tree for site in beside if site.sort is sort]
        if own and chance < 0.2:
            return self._pick(own)
        if chance < 0.35 and self._variables[sort]:
            return self._pick(self._variables_of(sort))
        if chance < 0.65 and self._by_kind.get(sort):
            return self._pick([*self._by_kind[sort].values()])[1]
        if chance < 0.85 and sort in self._parts:
            return self._pick(self._parts[sort])
        return self._sampler.tree(sort, UNBOUNDED, int(4 * self._random.random() ** 2))

    def _respelled(self, tree: Tree, sort: Sort | None = None) -> Tree:
        """Now and then, with two names exchanged."""
        sorts = [rule.fields[0] for rules in self._variables.values() for rule in rules]
        if not sorts or self._random.random() < 0.7 or len(names := self._pick(sorts).rules) < 2:
            return tree
        one, other = self._random.sample(names, 2)
        return renamed(tree, {one: other, other: one}, sort or self._start)

    def _variables_of(self, sort: Sort) -> list[Tree]:
        rules = self._variables[sort]
        return [Tree(rule, (Tree(name),)) for rule in rules for name in rule.fields[0].rules[:_MOST_LITERALS]]

    def _listed(self, sort: Sort, items: tuple[Tree, ...]) -> Tree | None:
        rule = self._list_rule(sort, len(items))
        return Tree(rule, items) if rule else None

    def _pick(self, items: list[T]) -> T:
        return items[int(self._random.random() * len(items))]


def _item_sort(site: Site) -> Sort:
    assert site.sort.items is not None
    return site.sort.items[1]


def _is_variable(rule: Rule) -> bool:
    """Or a string constant, which looks the same."""
    if rule.kind != "node" or len(rule.fields) != 1 or any(each.kind != "atom" for each in rule.fields[0].rules):
        return False
    return bool(rule.indices) or all(type(each.make) is str for each in rule.fields[0].rules)
