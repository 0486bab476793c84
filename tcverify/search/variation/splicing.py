"""Changing a program a little, mostly in ways that have kept other programs well typed."""

from __future__ import annotations

from random import Random
from typing import TypeVar

from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Tree, size_of
from tcverify.search.variation.pieces import Library
from tcverify.search.variation.sites import ListRule, Parent, Site, list_rule_within, renamed, replaced

T = TypeVar("T")


class Mutator:
    """Mutants may be outside the bounds; the caller checks."""

    def __init__(self, space: Space, random: Random, list_rule: ListRule = list_rule_within) -> None:
        self._random, self._list_rule = random.random, list_rule
        self.sampler = Sampler(space, random)
        self.library = Library(random)
        sorts = space.syntax.sorts
        self._rules = {sort: [rule for rule in sort.rules if space.rule_size(rule) < UNBOUNDED] for sort in sorts}
        self._wrappers = {sort: [rule for rule in self._rules[sort] if sort in rule.fields] for sort in sorts}
        self._joiners = {sort: [rule for rule in self._rules[sort] if rule.fields.count(sort) > 1] for sort in sorts}
        weights = {
            self._replace: 4,
            self._replace_alike: 2,
            self._recompose: 3,
            self._wrap: 3,
            self._use: 5,
            self._reuse: 5,
            self._insert: 3,
            self._refer: 2,
            self._change_rule: 1,
            self._change_literal: 2,
            self._hoist: 1,
            self._rename: 1,
            self._change_twins: 2,
        }
        self._operators = [operator for operator, weight in weights.items() for _ in range(weight)]

    def pick(self, items: list[T]) -> T:
        return items[int(self._random() * len(items))]

    def mutate(self, parent: Parent) -> Tree:
        return self.pick(self._operators)(parent)

    def _target(self, parent: Parent) -> Site:
        return parent.sites[self.pick(parent.targets)]

    def _subject(self, parent: Parent) -> Site:
        """A part of the program that is worth using again, as a variable is."""
        rivals = [self._target(parent) for _ in range(3 if self._random() < 0.7 else 1)]
        return min(rivals, key=lambda site: (site.tree.rule not in self.library.variables, site.size))

    # Sources of new subtrees.

    def _piece(self, parent: Parent, sort: Sort) -> Tree:
        chance, own, library = self._random(), parent.by_sort.get(sort), self.library
        if own and chance < 0.45:
            variables = [site for site in own if site.tree.rule in library.variables]
            site = self.pick(variables if variables and chance < 0.3 else own)
            return site.tree if self._random() < 0.55 else self._used(parent, site, sort) or site.tree
        if chance < 0.8 and sort in library.least:
            if self._random() < 0.35 and sort in library.pieces:
                return self.pick(library.pieces[sort])
            one, other = self.pick(library.least[sort]), self.pick(library.least[sort])
            return (one if one.size <= other.size else other).tree
        return self.sampler.tree(sort, UNBOUNDED, int(4 * self._random() ** 2))

    def _akin(self, parent: Parent, sort: Sort, site: Site) -> Tree | None:
        """A tree whose type is the site's, or a part of it, such as an argument for a function."""
        if sort in site.written and self._random() < 0.7:
            return self.pick(site.written[sort])
        shape = self.pick([site.shape, *site.parts, *site.parts])
        own = [each for each in parent.by_sort.get(sort, ()) if each.shape == shape]
        if own and self._random() < 0.2:
            return self.pick(own).tree
        pool = self.library.pieces.get((sort, shape))
        least = self.library.least_of(sort, shape) if self._random() < 0.4 else None
        return least or (min(self.pick(pool), self.pick(pool), key=size_of) if pool else None)

    def _around(self, parent: Parent, rule: Rule, site: Site, kept: int | None = None, akin: float = 0.3) -> Tree:
        """A tree of `rule` that holds the site's tree if it can, with other children that may suit it."""
        places = [index for index, field in enumerate(rule.fields) if field is site.sort]
        if kept is None and places:
            kept = self.pick(places)
        children = []
        for index, field in enumerate(rule.fields):
            if index == kept:
                children.append(site.tree)
            elif field is not site.sort and field in site.written and self._random() < 0.5:
                children.append(site.written[field][0])
            else:
                suited = self._akin(parent, field, site) if self._random() < akin else None
                children.append(suited or self._piece(parent, field))
        return Tree(rule, tuple(children))

    def _used(self, parent: Parent, site: Site, sort: Sort) -> Tree | None:
        """The site's tree in a field that takes its type, and for preference one that takes few others."""
        takers = self.library.takers.get((sort, site.sort, site.outline))
        if not takers:
            return None
        rule, index = min([self.pick(takers) for _ in range(5)], key=lambda field: len(self.library.taken[field]))
        return self._around(parent, rule, site, index, akin=0.7)

    # The mutations.

    def _replace(self, parent: Parent) -> Tree:
        site = self._target(parent)
        return replaced(parent.tree, site.path, self._piece(parent, site.sort))

    def _refer(self, parent: Parent) -> Tree:
        """Put in a variable, with a name that the program has used."""
        site = parent.sites[self.pick(parent.branching)]
        rules = [rule for rule in self._rules[site.sort] if rule in self.library.variables]
        if not rules:
            return self._replace(parent)
        rule = self.pick(rules)
        if not all(field in parent.by_sort for field in rule.fields):
            return self._replace(parent)
        children = tuple([self.pick(parent.by_sort[field]).tree for field in rule.fields])
        return replaced(parent.tree, site.path, Tree(rule, children))

    def _replace_alike(self, parent: Parent) -> Tree:
        """Put in something else of the same type: a piece, or a context that holds a part of this program."""
        site, subject = self._target(parent), self._subject(parent)
        contexts = self.library.contexts.get((site.sort, subject.sort, subject.shape, site.shape))
        if contexts and self._random() < 0.6:
            return replaced(parent.tree, site.path, replaced(*self.pick(contexts), subject.tree))
        pool = self.library.pieces.get((site.sort, site.shape if self._random() < 0.5 else site.outline))
        return replaced(parent.tree, site.path, self.pick(pool)) if pool else self._replace(parent)

    def _recompose(self, parent: Parent) -> Tree:
        """Put in a new node that is built around a part of this program, or of another."""
        site = self._target(parent)
        rule = self.pick(self._rules[site.sort])
        sorts = [field for field in rule.fields if field in self.library.least]
        if not sorts:
            return self._replace(parent)
        sort = self.pick(sorts)
        own = parent.by_sort.get(sort)
        subject = self.pick(own if own and self._random() < 0.5 else self.library.least[sort])
        return replaced(parent.tree, site.path, self._around(parent, rule, subject))

    def _wrap(self, parent: Parent) -> Tree:
        site = self._target(parent)
        if not self._wrappers[site.sort]:
            return self._change_rule(parent, site)
        return replaced(parent.tree, site.path, self._around(parent, self.pick(self._wrappers[site.sort]), site))

    def _use(self, parent: Parent) -> Tree:
        site = self._target(parent)
        new = self._used(parent, site, site.sort)
        return replaced(parent.tree, site.path, new) if new else self._wrap(parent)

    def _reuse(self, parent: Parent) -> Tree:
        """Use a part of the program once more, before or after something that encloses it."""
        subject = self._subject(parent)
        enclosing = [site for site in parent.sites if subject.path[: len(site.path)] == site.path]
        enclosing = [site for site in enclosing if self._joiners[site.sort]]
        if not enclosing or (parent.lists and self._random() < 0.5):
            return self._insert(parent)
        site = self.pick(enclosing)
        takers = self.library.takers.get((site.sort, site.sort, site.outline), [])
        takers = [field for field in takers if field[0] in self._joiners[site.sort]]
        rule, kept = self.pick(takers) if takers else (self.pick(self._joiners[site.sort]), None)
        places = [index for index, field in enumerate(rule.fields) if field is site.sort]
        kept = self.pick(places) if kept is None else kept
        bare = subject.sort is site.sort and self._random() < 0.3
        use = subject.tree if bare else self._used(parent, subject, site.sort)
        given = {kept: site.tree, self.pick([place for place in places if place != kept]): use}
        children = [given.get(index) or self._piece(parent, field) for index, field in enumerate(rule.fields)]
        return replaced(parent.tree, site.path, Tree(rule, tuple(children)))

    def _change_rule(self, parent: Parent, site: Site | None = None) -> Tree:
        """Keep what children fit the new rule. For a list, this inserts and deletes items."""
        site = site or self._target(parent)
        rule = self.pick(self._rules[site.sort])
        spare = list(zip(site.tree.rule.fields, site.tree.children, strict=True))
        if rule.kind == "sequence":
            while len(spare) > len(rule.fields):
                del spare[int(self._random() * len(spare))]
            while site.sort.items and len(spare) < len(rule.fields):
                item = site.sort.items[1]
                spare.insert(int(self._random() * (len(spare) + 1)), (item, self._piece(parent, item)))
        elif self._random() < 0.25:
            spare.reverse()
        children = []
        for field in rule.fields:
            index = next((index for index, (sort, _) in enumerate(spare) if sort is field), None)
            children.append(self._piece(parent, field) if index is None else spare.pop(index)[1])
        return replaced(parent.tree, site.path, Tree(rule, tuple(children)))

    def _insert(self, parent: Parent) -> Tree:
        """Add to a list an item that is made for a part of this program, if there is a list."""
        if not parent.lists:
            return self._use(parent)
        site = max(self.pick(parent.lists), self.pick(parent.lists), key=lambda each: each.extent)
        assert site.sort.items is not None
        item, children = site.sort.items[1], site.tree.children
        longer = self._list_rule(site.sort, len(children) + 1)
        if longer is None:
            return self._change_rule(parent, site)
        subject = self._subject(parent)
        new = self._used(parent, subject, item) if self._random() < 0.4 else None
        if new is None:
            made = self._random() < 0.6
            new = self._around(parent, self.pick(self._rules[item]), subject) if made else self._piece(parent, item)
        place = len(children) if self._random() < 0.5 else int(self._random() * (len(children) + 1))
        return replaced(parent.tree, site.path, Tree(longer, (*children[:place], new, *children[place:])))

    def _change_literal(self, parent: Parent) -> Tree:
        for _ in range(4):
            site = parent.sites[self.pick(parent.open)]
            if site.extent == 1:
                break
        return replaced(parent.tree, site.path, self.sampler.tree(site.sort, UNBOUNDED, 0))

    def _hoist(self, parent: Parent) -> Tree:
        number = self.pick(parent.branching)
        site = parent.sites[number]
        below = [inner for inner in parent.sites[number + 1 : number + site.extent] if inner.sort is site.sort]
        return replaced(parent.tree, site.path, self.pick(below).tree) if below else self._replace(parent)

    def _rename(self, parent: Parent) -> Tree:
        """Change one leaf for another throughout a subtree, as a binder and its uses must change together."""
        number = self.pick(parent.branching)
        site = parent.sites[number]
        leaf = self.pick([inner for inner in parent.sites[number : number + site.extent] if inner.extent == 1])
        new = self.pick([rule for rule in leaf.sort.rules if not rule.fields])
        return replaced(parent.tree, site.path, renamed(site.tree, {leaf.tree.rule: new}, site.sort))

    def _change_twins(self, parent: Parent) -> Tree:
        """Change two equal leaves together, as a value and its annotation must change."""
        leaves = [parent.sites[number] for number in parent.open if parent.sites[number].size <= 1]
        if not leaves:
            return self._replace(parent)
        one = self.pick(leaves)
        other = self.pick([site for site in leaves if site.tree == one.tree and site.sort is one.sort])
        new = self.sampler.tree(one.sort, UNBOUNDED, int(2 * self._random()))
        return replaced(replaced(parent.tree, one.path, new), other.path, new)
