"""Naming a part of a program: `C[t]` becomes `let x = t in C[x]`, `(λx. C[x]) t` or just `λx. C[x]`.

Most binders in a random program are never used. This makes one that is, for terms and for types alike. Which
constructors bind is guessed from their fields, and the guesses that the checker bears out are made more often.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.variation.material import Material
from tcverify.search.variation.naming import Naming
from tcverify.search.variation.sites import Parent, Site, replaced


@dataclass(slots=True, eq=False)
class Binder:
    """A way to bind a variable, if the guess is right."""

    rule: Rule
    #: The numbers of the fields for the name, and for the variable's scope.
    name: int
    body: int
    #: A constructor that passes the named part to the binder, as a call does.
    applier: Rule | None
    tries: int = 1
    successes: float = 1


class Abstractor:
    def __init__(self, naming: Naming, material: Material, random: Random) -> None:
        self._variables, self._material, self._random = naming.variables, material, random.random
        self._binders: dict[tuple[Sort, Sort, Rule], list[Binder]] = {}

    def abstract(self, parent: Parent, annotation: Callable[[int, Sort], Tree | None]) -> tuple[Tree, Binder] | None:
        """`annotation` writes the type of the site with some number, at a sort that can have it."""
        random, pick = self._random, self._material.pick
        number = pick(parent.branching)
        part = parent.sites[number]
        if part.sort not in self._variables:
            return None
        variable = pick(self._variables[part.sort])
        around = [site for site in parent.sites[: number + 1] if part.path[: len(site.path)] == site.path]
        around = [site for site in around if self._binders_for(site.sort, part.sort, variable)]
        if not around:
            return None
        scope = pick(around)
        binders = self._binders_for(scope.sort, part.sort, variable)
        binder = max(binders, key=lambda each: random() ** (each.tries / each.successes))
        name, body = self._name(parent, variable), scope.tree
        for site in parent.by_sort[part.sort]:
            is_twin = site.tree == part.tree and site.path[: len(scope.path)] == scope.path
            if site is part or (is_twin and random() < 0.7):
                body = replaced(body, site.path[len(scope.path) :], Tree(variable, (name,)))
        given = {binder.name: name, binder.body: body}
        children = [
            given.get(index) or self._beside(field, part, annotation(number, field))
            for index, field in enumerate(binder.rule.fields)
        ]
        new = Tree(binder.rule, tuple(children))
        binder.tries += 1
        if binder.applier:
            new = Tree(binder.applier, (new, part.tree))
        return replaced(parent.tree, scope.path, new), binder

    def _beside(self, field: Sort, part: Site, annotation: Tree | None) -> Tree:
        return part.tree if field is part.sort else annotation or self._material.tree(field, 0)

    def _name(self, parent: Parent, variable: Rule) -> Tree:
        """Mostly one that the program has seldom used."""
        taken = [site.tree.rule for site in parent.by_sort.get(variable.fields[0], ())]
        rivals = [self._material.pick(variable.fields[0].rules) for _ in range(2)]
        return Tree(min(rivals, key=taken.count))

    def _binders_for(self, sort: Sort, part_sort: Sort, variable: Rule) -> list[Binder]:
        key = sort, part_sort, variable
        if key not in self._binders:
            names = set(variable.fields[0].rules)
            appliers = [rule for rule in sort.rules if rule.kind == "node" and rule.fields == (sort, part_sort)]
            self._binders[key] = [
                Binder(rule, name, body, applier)
                for rule in sort.rules
                for name, field in enumerate(rule.fields)
                if rule.kind == "node" and names <= set(field.rules)
                for body in range(name + 1, len(rule.fields))
                if rule.fields[body] is sort
                for applier in (None, *(appliers if rule.fields.count(sort) == 1 else ()))
            ]
        return self._binders[key]
