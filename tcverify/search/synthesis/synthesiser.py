"""Terms from the learnt rules: backwards from a type that is wanted, and forwards from a term that is to be used."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple, TypeAlias, TypeVar

from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED
from tcverify.model.syntax import Rule, Sort, Tree
from tcverify.search.synthesis.roles import Roles
from tcverify.search.synthesis.rulebook import Form, Index, Match, Menu, Role, Schema, Table
from tcverify.search.synthesis.type_terms import Bindings, Meta, Term, kind_of, match, positions, substitute, weight

T = TypeVar("T")

#: How far below nothing a term's allowance may fall before its type is given up as having no term.
_OVERDRAFT = 4
_TRIES_AT_A_SEQUENCE = 12
#: How many coercions of one constructor are tried for an upcast.
_LIGHTEST = 30


class Typed(NamedTuple):
    tree: Tree
    #: That of a polymorphic variable has metavariables.
    type: Term


#: The variables, innermost last.
Scope: TypeAlias = tuple[Typed, ...]


def name_of(variable: Typed) -> Rule:
    return variable.tree.children[0].rule


class Uninhabited(Exception):
    """The rules that are known lead to no such term."""


class Generator:
    """A size is a rough allowance, and at 0 or below asks for a least term. Any method may raise `Uninhabited`."""

    def __init__(self, table: Table, roles: Roles, sampler: Sampler, random: Random) -> None:
        self.table, self.roles, self.sampler = table, roles, sampler
        self.random, self._choices = random.random, random.choices
        #: The few types that free choices are made among. The first is the dullest.
        self.pool: list[Term] = []
        self._weights: Mapping[Rule, float] = {}
        #: The rule to use often, by the types that it takes. No other coercion is used unless it must be.
        self.favoured = Index()
        #: How many choices it has made.
        self.work = 0

    def draw(self, focus: Schema | None) -> None:
        """Take a few types and a bias among the constructors, so that the same things meet again and again."""
        inhabited = self.table.inhabited
        self.favoured = Index()
        if focus is not None:
            self.favoured.add_slots(focus)
        self._weights = {rule: self.random() ** 2 + 0.02 for rule in self.roles.syntax.constructors}
        drawn = [self.composed_type(2 if self.random() < 0.3 else 1) for _ in range(2)]
        drawn += [self.light(inhabited, 2) for _ in range(2)]
        useful = sorted(filter(self.is_eliminable, drawn), key=weight)
        plain = [self.light(inhabited, 3) for _ in range(3)]
        dullest = min(plain, key=lambda each: weight(each) + self.is_eliminable(each))
        self.pool = [dullest, self.light(inhabited, 2), *useful[:1], *useful[:2]]
        if focus is not None and focus.is_coercion and self.random() < 0.4:
            self.draw_base_types()

    def draw_base_types(self) -> None:
        """Take the lightest types, and twice those that some rule takes apart: only they can show a confusion."""
        lightest = [type_ for _, type_ in self.table.inhabited[:3]]
        self.pool = [self.pick(lightest), *lightest, *filter(self.is_eliminable, lightest)]

    def pick(self, items: Sequence[T]) -> T:
        if not items:
            raise Uninhabited
        return items[int(self.random() * len(items))]

    def light(self, weighed: Sequence[tuple[int, T]], rivals: int) -> T:
        """One of these, which come lightest first. With one rival, the chance of the nth falls as 1/n."""
        if not weighed:
            raise Uninhabited
        return weighed[int((len(weighed) + 1) ** min([self.random() for _ in range(rivals)])) - 1][1]

    def composed_type(self, depth: int) -> Term:
        """The type that some rule introduces, with other such types as its parts."""
        if depth == 0 or not self.table.introductions:
            return self.light(self.table.inhabited, 3)
        schema = self.pick(self.pick([*self.table.introductions.values()]))

        def part(meta: Meta) -> Term:
            return self.fresh(meta) if meta.sort else self.composed_type(depth - 1 if self.random() < 0.5 else 0)

        return substitute(schema.types[-1], {}, part)

    def fresh(self, meta: Meta) -> Term:
        return self.pick(self.pool) if meta.sort is None else self.pick(meta.sort.rules).make

    def is_eliminable(self, type_: Term) -> bool:
        return bool(self.table.takers.specific(type_))

    def specialised(self, variable: Typed) -> Typed:
        return Typed(variable.tree, substitute(variable.type, {}, self.fresh))

    # Backwards.

    def term(self, sort: Sort, goal: Term, scope: Scope, size: int, just_bound: bool = False) -> Tree:
        """A variable that is `just_bound` is all the more worth using: a function should rely on its parameter."""
        chance, givers = self.random(), self.table.givers
        if size > 0 and scope and chance < (0.85 if just_bound else 0.25):
            with suppress(Uninhabited):
                return self._using_a_variable(sort, goal, scope, size)
        if size <= 0 or chance > 0.9:
            variables = [each.tree for each in scope if each.type == goal and each.tree.rule in sort.rules]
            examples = [tree for _, tree in self.table.examples.get(goal, ()) if tree.rule in sort.rules]
            if variables and (not examples or self.random() < (0.9 if just_bound else 0.6)):
                return variables[-1] if self.random() < 0.6 else self.pick(variables)
            if examples and (givers.specific(goal) or size < -1 or self.random() < 0.3):
                return self.pick(examples)
        if size < -_OVERDRAFT:
            raise Uninhabited
        menu = givers.generic if size > 3 and self.random() < 0.08 else givers.specific(goal)
        found = self.choose(menu, sort, plainest=size <= 0 or self.random() < 0.8)
        if found is None and size > 0:
            return self.term(sort, goal, scope, 0)
        if found is None:
            return self._unintroduced(sort, goal, scope, size)
        return self._giving(found, goal, scope, size - 1)

    def _giving(self, found: Match, goal: Term, scope: Scope, size: int) -> Tree:
        match(found.schema.types[-1], goal, bindings := dict(found.bindings))
        return self.instance(found.schema, bindings, {}, scope, size).tree

    def _unintroduced(self, sort: Sort, goal: Term, scope: Scope, size: int) -> Tree:
        """A type that no plain rule gives, such as a top type, may be had by a coercion or from a variable."""
        if size >= -1:
            found = self.choose(self.table.coercions.specific(goal), sort, plainest=True)
            if found:
                return self._giving(found, goal, scope, -2)
            if goal not in self.table.examples and all(each.type != goal for each in scope):
                with suppress(Uninhabited):
                    if (tree := self.upcast(goal, scope, -2).tree).rule in sort.rules:
                        return tree
            return self.term(sort, goal, scope, -2)
        for variable in reversed(scope):
            used = self.step(self.specialised(variable), scope, size - 2)
            if used.type == goal and used.tree.rule in sort.rules:
                return used.tree
        raise Uninhabited

    def upcast(self, goal: Term, scope: Scope, size: int = 0) -> Typed:
        """A term of this type whose value has more to it, as an identity function makes of an argument of a subtype."""
        table = self.table
        coercions = [each.schema for matches in table.coercions.generic.values() for each in matches[:_LIGHTEST]]
        found = []
        for schema in sorted(coercions, key=lambda each: each.size):
            for _, taken_for in table.coerced(schema):
                if match(taken_for, goal, bindings := Bindings({schema.types[-1]: goal})):
                    found.append((schema, bindings))
        return self.instance(*self.pick(found[:4]), {}, scope, size)

    def _using_a_variable(self, sort: Sort, goal: Term, scope: Scope, size: int) -> Tree:
        """Take a variable apart. Unless that gives the goal, go on to any term that has it."""
        useful = [v for v in scope if v.type == goal or type(v.type) is Meta or self.is_eliminable(v.type)]
        used = variable = self.specialised(self.pick(useful[-1:] if self.random() < 0.5 else useful))
        for _ in range(3):
            if (used.type == goal and self.random() < 0.6) or not self.is_eliminable(used.type):
                break
            is_last, used = weight(used.type) < 2, self.step(used, scope, size // 2)
            if is_last:
                break
        if used.type == goal and used.tree.rule in sort.rules:
            return used.tree
        if used is variable:
            raise Uninhabited
        return self.before(used, Typed(self.term(sort, goal, (), 0), goal), sort, scope).tree

    # Forwards.

    def step(self, subject: Typed, scope: Scope, size: int, sort: Sort | None = None, coercing: float = 0.1) -> Typed:
        """A node that holds the subject: by the favoured rule with some chance, or else one that takes it apart."""
        table, found = self.table, None
        for index, chance in ((self.favoured, coercing), (table.extenders, 0.1), (table.takers, 0.95)):
            if found is None and self.random() < chance:
                found = self.choose(index.specific(subject.type), sort)
        found = found or self.choose(table.takers.generic, sort)
        if found is None:
            raise Uninhabited
        schema, slot, bindings = found.schema, found.slot, dict(found.bindings)
        match(schema.slot_type(slot), subject.type, bindings)
        result = schema.types[-1]
        if type(result) is Meta and result not in bindings:
            if schema.is_coercion and self.random() < 0.6:  # hand it on at its new type, as an identity function does
                bindings[result], size = self._taken_for(schema, slot, subject, bindings), 0
            elif self.random() < 0.8:
                bindings[result] = self.pool[0]
        return self.instance(schema, bindings, {slot: subject.tree}, scope, size)

    def _taken_for(self, coercion: Schema, slot: int, subject: Typed, bindings: Bindings) -> Term:
        parts = [part for _, part in positions(coercion.types[:-1]) if kind_of(part) == kind_of(subject.type)]
        others = [part for part in parts if part != coercion.slot_type(slot)]
        return substitute(self.pick(others or self.pool), bindings, self.fresh)

    def before(
        self,
        first: Typed,
        rest: Typed,
        sort: Sort,
        scope: Scope,
        live: Collection[Rule] = (),
        keeps_type: bool = True,
        binds: bool = False,
    ) -> Typed:
        """A term that runs both, as a `let` does, and captures none of the `live` names.

        If it `keeps_type`, it has that of `rest`. If it `binds`, `rest` is under a binder.
        """
        takers = self.table.takers
        for _ in range(_TRIES_AT_A_SEQUENCE):
            menu = takers.generic if self.random() < 0.7 else takers.specific(first.type)
            found = self.choose(menu, sort, plainest=True)
            other = found and found.schema.sequel(found.slot)
            if found is None or other is None:
                continue
            schema, bindings = found.schema, dict(found.bindings)
            match(schema.slot_type(found.slot), first.type, bindings)
            if type(result := schema.types[-1]) is Meta and result not in bindings:
                bindings[result] = rest.type
            elif keeps_type:
                continue
            with suppress(Uninhabited):
                holder = self._holding(schema.slot_type(other), bindings, rest, scope, live)
                if not binds or holder is not rest.tree or schema.form.is_under_a_binder(other):
                    return self.instance(schema, bindings, {found.slot: first.tree, other: holder}, scope, 0, live)
        raise Uninhabited

    def _holding(self, pattern: Term, bindings: Bindings, rest: Typed, scope: Scope, live: Collection[Rule]) -> Tree:
        """`rest` itself, or a function that has it as its body, whichever has a type of this pattern."""
        if type(pattern) is Meta and bindings.setdefault(pattern, rest.type) == rest.type:
            return rest.tree
        found = self.choose(self.table.givers.specific(substitute(pattern, bindings, self.fresh)), None, plainest=True)
        if found is not None:
            schema = found.schema
            for slot in filter(schema.form.is_under_a_binder, range(len(schema.form.slots))):
                if match(schema.slot_type(slot), rest.type, own := dict(found.bindings)):
                    return self.instance(schema, own, {slot: rest.tree}, scope, 0, live).tree
        raise Uninhabited

    # One node.

    def choose(self, menu: Menu, sort: Sort | None, plainest: bool = False) -> Match | None:
        """A constructor by its weight, and then one of its rules."""
        self.work += 1
        rules = [rule for rule in menu if sort is None or rule in sort.rules]
        if not rules:
            return None
        if len(rules) > 1:
            rules = self._choices(rules, [self._weights.get(rule, 1) for rule in rules])
        matches = menu[rules[0]]
        return matches[0] if plainest or self.random() < 0.3 else self.pick(matches)

    def instance(
        self,
        schema: Schema,
        bindings: Bindings,
        given: Mapping[int, Tree],
        scope: Scope,
        size: int,
        live: Collection[Rule] = (),
    ) -> Typed:
        types = substitute(schema.types, bindings, self.fresh)
        return Typed(self.node(schema.form, types, given, scope, size, live), types[-1])

    def node(
        self, form: Form, types: Term, given: Mapping[int, Tree], scope: Scope, size: int, live: Collection[Rule] = ()
    ) -> Tree:
        """A node whose slots have these types, and the `given` trees. Its binders avoid the `live` names."""
        self.work += 1
        names: dict[int, Tree] = {}
        for index in form.names:
            taken = [*live, *(name.rule for name in names.values())]
            names[index] = given.get(index) or self._name(form, index, scope, taken)
        trees = []
        for index, (role, sort) in enumerate(form.slots):
            tree, type_ = given.get(index) or names.get(index), types[index + 1]
            if tree is None and role is Role.WRITTEN:
                tree = self.roles.writer.write(type_, sort)
            elif tree is None and role is Role.OPAQUE:
                tree = self.sampler.tree(sort, UNBOUNDED, int(3 * self.random()))
            elif tree is None:
                inner, share = self._scope_of(form, index, types, names, scope), size
                if inner is scope and size > 0:  # most of an allowance goes to functions and the like
                    share = 0 if self.random() < (0.85 if weight(type_) < 2 else 0.2) else size
                    size -= share // 2
                if role is Role.TERM:
                    tree = self.term(sort, type_, inner, share, just_bound=inner is not scope)
                else:
                    tree = self._block(sort, inner, share)
            if tree is None or (role is Role.TERM and tree.rule not in sort.rules):
                raise Uninhabited
            trees.append(tree)
        return form.tree(trees)

    def _name(self, form: Form, index: int, scope: Scope, taken: list[Rule]) -> Tree:
        names, bound = form.slots[index].sort.rules, [*map(name_of, scope)]
        if index not in form.binds:
            return Tree(self.pick([name for name in bound if name in names] or names))
        spare = [name for name in names if name not in taken]
        unused = [name for name in spare if name not in bound] if self.random() < 0.85 else []
        return Tree(self.pick(unused or spare))

    def _scope_of(self, form: Form, slot: int, types: Term, names: dict[int, Tree], scope: Scope) -> Scope:
        for binder, name in names.items():
            if slot in form.binds.get(binder, ()) and name.rule in self.roles.named:
                variable, type_ = self.roles.named[name.rule], form.bound_type(binder, types)
                others = [each for each in scope if each.tree != variable]
                scope = tuple(others) if type_ is None else (*others, Typed(variable, type_))
        return scope

    def _block(self, sort: Sort, scope: Scope, size: int) -> Tree:
        longest = 0 if size < 0 else 1 + size // 2
        rule = self.pick([rule for rule in sort.rules if rule.kind == "sequence" and len(rule.fields) <= longest])
        return Tree(rule, tuple([self._statement(item, scope, size // 2) for item in rule.fields]))

    def _statement(self, sort: Sort, scope: Scope, size: int) -> Tree:
        if scope and self.random() < 0.5:
            used = self.specialised(self.pick(scope))
            for _ in range(int(2.5 * self.random())):
                used = self.step(used, scope, size // 2)
            return self.step(used, scope, size // 2, sort).tree
        schema = self.pick(self.table.by_rule.get(self.pick(sort.rules), ()))
        return self.instance(schema, {}, {}, scope, size - 1).tree
