"""How the variables of a term connect its parts, as far as its syntax shows; and what is idle in it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.sites import Parent, replaced

#: What these add to a term's cost: a binder that is not used; a `let` that does no more than name a leaf or hand its
#: value on; a leaf that is no variable; and a literal in a list.
_UNUSED, _TRIVIAL, _CONSTANT, _ITEM = 1.5, 1.0, 0.3, 0.5


class Flow(NamedTuple):
    #: The term's size, and more for what is idle in it.
    cost: float
    #: For each use of a variable: its binder, the field that it stands in, and the first other binder above it.
    uses: set[Hashable]


class _Mention(NamedTuple):
    name: Rule
    field: tuple[Rule, int]
    under: Rule | None = None


class FlowReader:
    def __init__(self, naming: Naming) -> None:
        self._names = naming.names
        #: Each variable's constructor, with its sort.
        self._variables = {rule: sort for sort, rules in naming.variables.items() for rule in rules}

    def read(self, tree: Tree) -> Flow:
        uses: set[Hashable] = set()
        return Flow(self._cost_and_free_names(tree, uses)[0], uses)

    def inlinings(self, parent: Parent) -> Iterator[Tree]:
        """The program without one binder. What it was given, or else a constant, is put for its variable."""
        for site in parent.sites:
            terms = [child for child, sort in site.tree.fields() if sort is site.sort]
            if not terms:
                continue
            constants = [each.tree for each in parent.by_sort[site.sort] if each.size == 1]
            constants = [each for each in constants if each.rule not in self._variables]
            for binder, given in ((site.tree, terms[:-1]), (terms[0], terms[1:])):  # a `let`, and a called function
                names = [child for child in binder.children if child.rule in self._names]
                if names and (body := binder.children[-1]).rule in site.sort.rules:
                    for value in [*given, *constants][:2]:
                        yield replaced(parent.tree, site.path, self._substituted(body, names[0], value, site.sort))

    def _substituted(self, tree: Tree, name: Tree, value: Tree, sort: Sort) -> Tree:
        if self._variables.get(tree.rule) is sort and tree.children[0] == name:
            return value
        return Tree(tree.rule, tuple([self._substituted(child, name, value, sort) for child in tree.children]))

    def _cost_and_free_names(self, tree: Tree, uses: set[Hashable]) -> tuple[float, list[_Mention]]:
        rule, children = tree
        cost, free, own, parts = float(rule.weight), list[_Mention](), list[Rule](), list[Tree]()
        for index, child in enumerate(children):
            if child.rule.kind == "atom":
                own += [child.rule] if child.rule in self._names else []
                cost += _ITEM if rule.kind == "sequence" else 0
                continue
            parts.append(child)
            if child.rule in self._variables:
                cost += 1
                free.append(_Mention(child.children[0].rule, (rule, index)))
            else:
                more, mentions = self._cost_and_free_names(child, uses)
                cost, free = cost + more, free + mentions
        if not parts:
            return cost + _CONSTANT * rule.weight, [_Mention(name, (rule, 0)) for name in own]
        if not own:
            return cost, free
        uses.update([(rule, each.field, each.under) for each in free if each.name in own])
        outer = [_Mention(each.name, each.field, each.under or rule) for each in free if each.name not in own]
        if len(outer) == len(free):  # it binds nothing, or else its names are themselves uses, as of a region
            return cost + _UNUSED * len(own), outer + [_Mention(name, (rule, 0)) for name in own]
        return cost + _TRIVIAL * self._is_a_trivial_let(rule, parts), outer

    def _is_a_trivial_let(self, rule: Rule, parts: list[Tree]) -> bool:
        if len(parts) != 2 or rule.fields[-1] is not rule.fields[-2]:
            return False
        bound, body = parts
        return body.rule in self._variables or all(child.rule.kind == "atom" for child in bound.children)
