"""Which parts of a grammar are terms, annotations, variables and blocks, as far as the checker's runs have shown."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import product

from tcverify.model.syntax import Rule, Sort, Syntax, Tree, sorts_inside
from tcverify.runtime.logbook import Call
from tcverify.search.synthesis.type_terms import Meta, Term, TermReader, Writer, kind_of, kind_of_type
from tcverify.search.variation.outlines import Shapes
from tcverify.search.variation.sites import Site
from tcverify.search.variation.workbench import Bench

#: The type of a statement, or of any node for which the checker returns only its state.
UNIT: Term = (Meta,)

_STATE = frozenset({type(None), bool, dict, set, frozenset, list})
_MOST_VARIABLES = 8


class Derivation:
    """What the checker made of the nodes of the program that was run last, by their numbers; or of `only` one."""

    def __init__(self, bench: Bench, roles: Roles, only: int | None = None) -> None:
        self._objects, self._reader = bench.objects, TermReader(roles.shapes, roles.class_of)
        self._results: dict[int, object] = {}
        self._type_classes = roles.type_classes
        #: The nodes whose type came with something more, such as effects or moved variables.
        self.impure: set[int] = set()
        roles.shapes.forget()
        nodes, trees, annotations = bench.nodes, bench.trees, roles.annotation_rules
        log = bench.checker_log()
        for _, _, arguments, _, result in log if only is None else _last_calls_on(only, log, nodes):
            for argument in arguments:
                number = nodes.get(id(argument))
                if number is not None and trees[number].rule not in annotations:
                    self._record(number, result)
                    break

    def _record(self, number: int, result: object) -> None:
        if type(result) is tuple and len(result) > 1 and type(result[0]) is not str:
            own = type(self._objects[number])  # an elaborator returns a term beside the type
            parts = sorted(result, key=lambda part: type(part) in _STATE or type(part) is own)
            if any(type(part) in _STATE and part for part in parts):
                self.impure.add(number)
            result = parts[0]
        if type(result) in _STATE:
            self._results.setdefault(number, None)
        elif number or self._results.get(number) is None:  # the entry point may dress up the type of the whole
            self._results[number] = result
            self._type_classes.add(type(result))

    def judged(self) -> list[int]:
        return list(self._results)

    def went_past(self, last: int) -> bool:
        """Whether the checker got to a node that comes after this one."""
        return any(number > last for number in self._results)

    def type_at(self, number: int) -> Term:
        result = self._results.get(number)
        return UNIT if result is None else self._reader.read(result)

    def written_at(self, number: int) -> Term:
        """The node itself, read as a type."""
        return self._reader.read(self._objects[number])


def _last_calls_on(number: int, log: list[Call], nodes: dict[int, int]) -> list[Call]:
    """The checker's last calls that were given this node, back to one that was given some other."""
    calls: list[Call] = []
    for call in reversed(log):
        given = [nodes[id(each)] for each in call[2] if id(each) in nodes]
        if number in given:
            calls.insert(0, call)
        elif given and calls:
            break
    return calls


class Roles:
    def __init__(self, syntax: Syntax, shapes: Shapes) -> None:
        self.syntax, self.shapes, self.writer = syntax, shapes, Writer()
        #: The sorts whose nodes the checker is called on, and those among them to which it gives types.
        self.judged: set[Sort] = set()
        self._typed: set[Sort] = set()
        self.annotations: set[Sort] = set()
        self.annotation_rules: set[Rule] = set()
        #: The leaves whose type depends on where they stand, by rule; and the variable for each name.
        self.variables: dict[Rule, list[Tree]] = {}
        self.named: dict[Rule, Tree] = {}
        #: For each constructor of types that the checker has returned, a sort for which it did.
        self.kinds: dict[Hashable, Sort] = {}
        #: The classes of the types that it has returned.
        self.type_classes: set[type] = set()
        self._classes: dict[type, type] = {}
        self._leaf_kinds: dict[Tree, Hashable] = {}
        self._below = {sort: sorts_inside(sort) for sort in syntax.sorts}
        self._fields = {field for rule in syntax.constructors for field in rule.fields} | {syntax.start}

    def class_of(self, cls: type) -> type:
        """A type that refines one which programs can write, as that of a literal may, is taken for that one."""
        if cls not in self._classes:
            written = [rule.make for rule in self.syntax.constructors]
            self._classes[cls] = next((base for base in cls.__mro__ if any(base is each for each in written)), cls)
        return self._classes[cls]

    def is_block(self, sort: Sort) -> bool:
        """Whether it is a list of statements: one whose length and items' types are of no account."""
        item = sort.items[1] if sort.items else None
        if item is None or item not in self.judged or sum(rule.kind == "node" for rule in item.rules) < 2:
            return False
        return item not in self._fields or item not in self._typed

    def is_recursive(self, sort: Sort) -> bool:
        return sort in self._below[sort]

    def holds_terms(self, sort: Sort) -> bool:
        return not self.judged.isdisjoint(self._below[sort])

    def observe(self, sites: list[Site], derivation: Derivation) -> bool:
        """Learn from an accepted program. Says whether some part of the grammar has a new role."""
        before = len(self.judged), len(self._typed), len(self.annotations), len(self.variables)
        for number in derivation.judged():
            site, type_ = sites[number], derivation.type_at(number)
            if site.tree.rule not in self.annotation_rules:
                self.judged.add(site.sort)
                if type_ is not UNIT:
                    self._observe_type(site, type_)
        for number, site in enumerate(sites):
            if site.tree.rule.kind == "node" and site.sort is not self.syntax.start:
                self._observe_annotation(sites, number, derivation)
            elif site.tree.rule.kind == "atom":
                self.writer.learn(site.tree, derivation.written_at(number), [])
        return before != (len(self.judged), len(self._typed), len(self.annotations), len(self.variables))

    def _observe_type(self, site: Site, type_: Term) -> None:
        self._typed.add(site.sort)
        rule, kind = site.tree.rule, kind_of_type(type_)
        if self.kinds.setdefault(kind, site.sort) in self._below[site.sort] - {site.sort}:
            self.kinds[kind] = site.sort
        is_leaf = rule.fields and all(each.kind == "atom" for field in rule.fields for each in field.rules)
        if is_leaf and rule not in self.variables and self._leaf_kinds.setdefault(site.tree, kind) != kind:
            rows = product(*(field.rules for field in rule.fields))
            self.variables[rule] = [Tree(rule, tuple(map(Tree, row))) for row in rows][:_MOST_VARIABLES]
            for variable in self.variables[rule]:
                if type(variable.children[0].rule.make) is str:
                    self.named.setdefault(variable.children[0].rule, variable)

    def _observe_annotation(self, sites: list[Site], number: int, derivation: Derivation) -> None:
        """An annotation is built as the types of some other sort are."""
        site = sites[number]
        if site.sort not in self.annotations:
            if site.sort in self.judged and any(rule in self.variables for rule in site.sort.rules):
                return
            typed = self.kinds.get(kind_of(derivation.written_at(number)))
            if typed is None or site.tree.rule in typed.rules or typed in self._below[site.sort]:
                return
            self.annotations |= {site.sort, *self._below[site.sort]}
            self.annotation_rules = {rule for sort in self.annotations for rule in sort.rules}
            self.judged -= self.annotations
        fields, child = [], number + 1
        for _ in site.tree.children:
            fields.append(derivation.written_at(child))
            child += sites[child].extent
        self.writer.learn(site.tree, derivation.written_at(number), fields)
