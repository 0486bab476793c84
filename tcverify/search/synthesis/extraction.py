"""The rule instances in an accepted program, and what it shows about where names are bound."""

from __future__ import annotations

from typing import NamedTuple

from tcverify.model.syntax import Rule, Tree
from tcverify.search.synthesis.roles import UNIT, Derivation, Roles
from tcverify.search.synthesis.rulebook import AFTERWARDS, Form, Layout, Place, Role, Slot, Table
from tcverify.search.synthesis.type_terms import Term, is_ground, positions, weight
from tcverify.search.variation.sites import Site

_LARGEST_EXAMPLE = 14


class Instance(NamedTuple):
    form: Form
    #: As `Schema.types`.
    types: Term
    place: Place
    trees: tuple[Tree, ...]


class _Binder(NamedTuple):
    """A name that may be bound in this slot of the node that has this number."""

    name: Rule
    instance: Instance
    binder: int
    slot: int
    number: int


class Reading:
    """Making one reads the program. Examples, frames and evidence of binding go straight into the table."""

    def __init__(self, sites: list[Site], derivation: Derivation, roles: Roles, table: Table) -> None:
        self._sites, self._derivation, self._roles, self._table = sites, derivation, roles, table
        #: Children before their parents.
        self.instances: list[Instance] = []
        is_as_written = all(site.tree.rule in site.sort.rules or site.tree.rule.kind != "atom" for site in sites)
        if sites[0].tree.rule.kind == "node" and is_as_written:  # an example may have other literals than the grammar's
            self._node(0, [])

    def _node(self, number: int, scope: list[_Binder]) -> tuple[int, list[_Binder]]:
        """The number of the outermost node that binds a variable in this one, and the names that it may declare."""
        site = self._sites[number]
        if number > 0 or self._roles.is_recursive(site.sort):
            self._offer_frame(site)
        if site.tree.rule in self._roles.variables:
            return self._variable(number, scope), []
        instance, numbers = self._instance(number)
        names = [(index, instance.trees[index].rule) for index in instance.form.names]
        outermost, declared = number, list[_Binder]()
        for index, (slot, child) in enumerate(zip(instance.form.slots, numbers, strict=True)):
            inner = scope + [_Binder(name, instance, binder, index, number) for binder, name in names]
            if slot.role is Role.TERM:
                outermost = min(outermost, self._node(child, inner + declared)[0])
            elif slot.role is Role.BLOCK:
                reach, declared = self._block(child, inner)
                outermost = min(outermost, reach)
            elif slot.role is Role.NAME and index not in instance.form.binds:
                outermost = -1
        type_, is_a_term = instance.types[-1], number > 0 or self._roles.is_recursive(site.sort)
        self.instances += [instance] if is_a_term else []
        if is_a_term and is_ground(type_) and type_ is not UNIT:
            self._table.meet(type_)
            if outermost >= number and site.size <= _LARGEST_EXAMPLE and number not in self._derivation.impure:
                self._table.add_example(type_, site.tree, site.size)
        return outermost, [_Binder(name, instance, binder, AFTERWARDS, number) for binder, name in names]

    def _block(self, number: int, scope: list[_Binder]) -> tuple[int, list[_Binder]]:
        self._offer_frame(self._sites[number])
        outermost, declared, child = number, list[_Binder](), number + 1
        for _ in self._sites[number].tree.children:
            if self._sites[child].tree.rule.kind == "node":
                reach, more = self._node(child, scope + declared)
                outermost, declared = min(outermost, reach), declared + more
            child += self._sites[child].extent
        return outermost, declared

    def _offer_frame(self, site: Site) -> None:
        whole = self._sites[0]
        if whole.size < self._table.frames.get(site.sort, (whole.size + 1,))[0]:
            self._table.frames[site.sort] = whole.size, Place(whole.tree, site.path, site.sort)

    def _variable(self, number: int, scope: list[_Binder]) -> int:
        """If only one place could have bound it, that one does."""
        name = self._sites[number].tree.children[0].rule
        candidates = [each for each in scope if each.name is name]
        if len(candidates) == 1:
            candidates[0].instance.form.binds.setdefault(candidates[0].binder, set()).add(candidates[0].slot)
        for each in reversed(candidates):
            if each.slot in each.instance.form.binds.get(each.binder, ()):
                each.instance.form.vote(each.binder, each.instance.types, self._derivation.type_at(number))
                return each.number
        return -1

    def _instance(self, number: int) -> tuple[Instance, list[int]]:
        """With the number of the site in each slot."""
        sites, derivation = self._sites, self._derivation
        numbers: list[int] = []
        layout = self._layout(number, numbers)
        roles = [self._role(sites[child]) or Role.TERM for child in numbers]
        types = [derivation.type_at(n) if role is Role.TERM else None for n, role in zip(numbers, roles, strict=True)]
        types.append(derivation.type_at(number))
        for index, child in enumerate(numbers):
            if roles[index] is Role.NAME and _mentions(types, sites[child].tree.rule.make):
                roles[index] = Role.WRITTEN  # a label or a type variable, spelled as variables are
            if roles[index] is Role.WRITTEN:
                types[index] = derivation.written_at(child)
                if sites[child].tree.rule.kind == "node":
                    self._table.meet(types[index])
        form = self._table.form(layout, tuple([Slot(roles[index], sites[n].sort) for index, n in enumerate(numbers)]))
        place = Place(sites[0].tree, sites[number].path, sites[number].sort)
        return Instance(form, (Form, *types), place, tuple([sites[child].tree for child in numbers])), numbers

    def _layout(self, number: int, numbers: list[int]) -> Layout:
        parts: list[Layout | int] = []
        tree, child = self._sites[number].tree, number + 1
        for _ in tree.children:
            if self._role(self._sites[child]) is None or (child == number + 1 and self._is_operator(child, tree.rule)):
                parts.append(self._layout(child, numbers))
            else:
                parts.append(len(numbers))
                numbers.append(child)
            child += self._sites[child].extent
        return tree.rule, tuple(parts)

    def _is_operator(self, number: int, application: Rule) -> bool:
        """Whether a node is a built-in function, perhaps with some arguments. With the rest it is a form of its own."""
        if len(application.fields) != 2 or not self._roles.judged.issuperset(application.fields):
            return False
        while self._sites[number].tree.rule is application:
            number += 1
        if self._sites[number].tree.rule.fields:
            return False
        type_ = self._derivation.type_at(number)
        return weight(type_) > (2 if is_ground(type_) else 0)

    def _role(self, site: Site) -> Role | None:
        """None for plain structure, which is part of its parent's form."""
        roles, rule = self._roles, site.tree.rule
        if rule.kind == "atom":
            return Role.NAME if all(each in roles.named for each in site.sort.rules) else Role.WRITTEN
        if rule.kind == "sequence":
            return Role.BLOCK if roles.is_block(site.sort) else None
        if site.sort in roles.annotations:
            return Role.WRITTEN
        if site.sort in roles.judged:
            return Role.TERM
        return Role.OPAQUE if roles.is_recursive(site.sort) and not roles.holds_terms(site.sort) else None


def _mentions(types: list[Term], name: str) -> bool:
    return any(part == name for type_ in types if type_ is not None for _, part in positions(type_))
