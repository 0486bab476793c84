"""Which literals of a grammar are names, and which constructors are variables, as guessed from its shape alone."""

from __future__ import annotations

from collections import Counter

from tcverify.model.syntax import Rule, Sort, Syntax, Tree, sorts_below, subtrees


class Naming:
    def __init__(self, syntax: Syntax) -> None:
        fields = [field for rule in syntax.rules for field in rule.fields]
        places = Counter(each for field in fields for each in field.rules if type(each.make) is str)
        #: A name stands in two places at least: where it is bound, and where it is used. An operator has one.
        self.names = {rule for rule, count in places.items() if count > 1}
        self.sorts = {sort for sort in syntax.sorts if sort.rules and self.names.issuperset(sort.rules)}
        self.variables: dict[Sort, list[Rule]] = {}
        for sort in syntax.sorts:
            for rule in sort.rules:
                if rule.kind == "node" and len(rule.fields) == 1 and rule.fields[0] in self.sorts:
                    self.variables.setdefault(sort, []).append(rule)
        self._holders = {sort for sort in syntax.sorts if not self.sorts.isdisjoint(sorts_below(sort))}

    def holds_names(self, sort: Sort) -> bool:
        return sort in self._holders

    def names_in(self, tree: Tree) -> list[Rule]:
        return [each.rule for each in subtrees(tree) if each.rule in self.names]
