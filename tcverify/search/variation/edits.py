"""Small changes to a program, made of its own parts and of those that other programs have shown."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from tcverify.model.syntax import Tree
from tcverify.search.variation.material import Material
from tcverify.search.variation.sites import Parent, Path, Site, replaced


class Edit(NamedTuple):
    #: None if there is no such edit here.
    program: Tree | None
    #: Where it is.
    path: Path = ()


class Editor:
    def __init__(self, material: Material, random: Random) -> None:
        self._material, self._random = material, random.random

    def edit(self, parent: Parent, numbers: list[int]) -> Edit:
        """At one of the sites with these numbers."""
        random, material, chance = self._random, self._material, self._random()
        number = material.pick(numbers)
        for _ in range(0 if 0.08 <= chance < 0.5 else 3):  # only those edits are for literals
            number = material.pick(numbers) if parent.sites[number].tree.rule.kind == "atom" else number
        site = parent.sites[number]
        if random() < 0.25 and parent.lists and numbers is parent.open:
            site = material.pick(parent.lists)
        if site.sort.items and site.tree.rule.kind == "sequence" and random() < 0.9:
            return self._relisted(parent.tree, site)
        if chance > 0.93:
            return self._rotated(parent, number)
        if chance < 0.08:
            return self._cut(parent, number)
        if chance < 0.4:
            new = material.node(material.rule(site.sort, int(2 * random())), 0) if site.size <= 1 else None
        elif chance < 0.5:
            return self._with_twins_changed(parent, site)
        elif chance < 0.75:
            new = material.around(site.sort, site.sort, site.tree)
        else:
            new = material.fresh(site.sort, 1 + int(2 * random())) if site.size <= 4 or random() < 0.3 else None
        return Edit(new and replaced(parent.tree, site.path, new), site.path)

    def _relisted(self, program: Tree, site: Site) -> Edit:
        """Add an item, drop one, move one, or put a run of them inside a new one."""
        assert site.sort.items is not None
        random, material, item, items = self._random, self._material, site.sort.items[1], list(site.tree.children)
        chance, at = random(), int(random() * (len(items) + 1))
        if chance < 0.15 and items:
            del items[min(at, len(items) - 1)]
        elif chance < 0.25 and at < len(items):
            end = at + 1 + int(random() * (len(items) - at))
            inner = material.listed(site.sort, items[at:end])
            if not inner or not (outer := material.around(item, site.sort, inner)):
                return Edit(None)
            items[at:end] = [outer]
        elif chance < 0.3 and len(items) > 1:
            items.insert(at, items.pop(int(random() * len(items))))
        else:
            items.insert(at, material.fresh(item, 1 + int(2 * random())))
        new = material.listed(site.sort, items)
        return Edit(new and replaced(program, site.path, new), (*site.path, at))

    def _cut(self, parent: Parent, number: int) -> Edit:
        site = parent.sites[number]
        below = [each.tree for each in parent.sites[number + 1 : number + site.extent] if each.sort is site.sort]
        if below and self._random() < 0.7:
            return Edit(replaced(parent.tree, site.path, self._material.pick(below)), site.path)
        leaf = self._material.tree(site.sort, 0)
        return Edit(replaced(parent.tree, site.path, leaf) if site.size > 1 else None, site.path)

    def _rotated(self, parent: Parent, number: int) -> Edit:
        """`A[B[t]]` becomes `B[A[t]]`, which moves code into a scope or a handler, or out of one."""
        outer, pick = parent.sites[number], self._material.pick
        below = [n for n in range(number + 1, number + outer.extent) if parent.sites[n].sort is outer.sort]
        if not (branches := [n for n in below if parent.sites[n].size > 1]):
            return Edit(None)
        middle = parent.sites[chosen := min(pick(branches), pick(branches))]
        if not (below := [n for n in below if chosen < n < chosen + middle.extent]):
            return Edit(None)
        inner = parent.sites[min(pick(below), pick(below), key=lambda n: len(parent.sites[n].path))]
        lowered = replaced(outer.tree, middle.path[len(outer.path) :], inner.tree)
        raised = replaced(middle.tree, inner.path[len(middle.path) :], lowered)
        return Edit(replaced(parent.tree, outer.path, raised), outer.path)

    def _with_twins_changed(self, parent: Parent, site: Site) -> Edit:
        """A name or an annotation is changed in all its places, or in most."""
        if site.size > 3:
            return Edit(None)
        program, new = parent.tree, self._material.tree(site.sort, int(2 * self._random()))
        share = self._material.pick([1.0, 0.6])
        for twin in parent.by_sort[site.sort]:
            if twin.tree == site.tree and (twin is site or self._random() < share):
                program = replaced(program, twin.path, new)
        return Edit(program, site.path)
