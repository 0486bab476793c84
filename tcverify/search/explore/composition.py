"""Guided search by the learnt rules: build a term around a rule that has had little attention, and use it hard."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from operator import attrgetter

from tcverify.model.syntax import Tree
from tcverify.search.explore.scaffold import Binding, Scaffold, names_in
from tcverify.search.runner import Run
from tcverify.search.synthesis.learning import Learner
from tcverify.search.synthesis.roles import UNIT
from tcverify.search.synthesis.rulebook import Place, Schema
from tcverify.search.synthesis.synthesiser import Generator, Typed, Uninhabited
from tcverify.search.synthesis.type_terms import Bindings, is_ground, substitute, weight
from tcverify.search.synthesis.uses import delayed, guessed_step, mention, taken_apart
from tcverify.search.variation.sites import sites_of

#: Programs that take apart what a coercion gives; the most uses of a variable; and the most runs of some of those.
_SHOTS, _USES, _COMBINATIONS = 6, 11, 7
#: Declarations by one rule in a turn, and the uses of each.
_DECLARATIONS, _FEW_USES = 2, 6
#: How many bindings each is chosen among, and how many kinds of them are counted.
_CANDIDATES, _MOST_KINDS = 3, 50_000


class Composer:
    """`noticed` is told of each accepted program right after its run. `host` gives one from elsewhere, if any."""

    def __init__(self, learner: Learner, noticed: Callable[[Tree, Run], None], host: Callable[[], Tree | None]) -> None:
        self._learner, self._noticed, self._host = learner, noticed, host
        self._random = learner.random.random
        #: How often each strain or route has been the focus, and each kind of binding has been used.
        self._strains: Counter[Hashable] = Counter()
        self._bindings: Counter[int] = Counter()
        self._focus: Schema | None = None

    @property
    def _generator(self) -> Generator:
        return self._learner.generator

    def turn(self) -> None:
        self._focus = self._choose_focus()
        self.repeat()

    def repeat(self) -> None:
        """Another turn with the same rule."""
        if self._focus not in self._learner.table.schemas or self._focus is None:
            return
        self._generator.draw(self._focus)
        if self._focus.is_coercion and self._focus.form.declares() and self._random() < 0.6:
            for _ in range(_DECLARATIONS):
                with suppress(Uninhabited):
                    self._declare_and_use(self._focus)
            return
        with suppress(Uninhabited):
            host = self._host() if self._random() < 0.25 else None
            place = self._place_in(host) if host else self._frame_for(self._focus)
            scaffold = Scaffold(self._learner, place, host is None, self._noticed)
            if host:
                scaffold.look_around()
            else:
                self._shoot(scaffold, self._focus)
            self._bind_and_use(scaffold, self._focus, least=0 if host else 1)

    def _choose_focus(self) -> Schema:
        """Each way of straining a rule, and each route through the checker, gets a like share. Light types go first."""
        schemas, choices = self._learner.table.schemas, self._learner.random.choices
        coercions = [each for each in schemas if each.is_coercion]
        if len(coercions) == len(schemas) or (coercions and self._random() < 0.75):
            way = attrgetter("strain" if self._random() < 0.4 else "route")
            chosen = way(min(choices(coercions, k=24), key=lambda each: _burden(each, self._strains[way(each)])))
            self._strains[chosen] += 1
            rivals = [each for each in coercions if way(each) == chosen]
        else:
            rivals = choices([each for each in schemas if not each.is_coercion], k=8)
        focus = min(rivals, key=lambda each: _burden(each, each.turns))
        focus.turns += 1
        return focus

    def _frame_for(self, focus: Schema) -> Place:
        frames, is_block = self._learner.table.frames, self._learner.roles.is_block
        return self._generator.pick(
            [frames[sort][1] for sort in frames if focus.form.rule in sort.rules or is_block(sort)]
        )

    def _place_in(self, program: Tree) -> Place:
        roles, pick = self._learner.roles, self._generator.pick
        sites = sites_of(program, roles.syntax.start)
        terms = [site for site in sites if site.tree.rule.kind == "node" and site.sort in roles.judged]
        blocks = [site for site in sites if site.tree.rule.kind == "sequence" and roles.is_block(site.sort)]
        site = max(pick(terms + blocks), pick(terms + blocks), key=lambda each: len(each.path))
        return Place(program, site.path, site.sort)

    def _shoot(self, scaffold: Scaffold, focus: Schema) -> None:
        """Most bugs in subtyping need no more: a term by the rule, whose value is taken apart as its type allows."""
        generator = self._generator
        for _ in range(0 if focus.types[-1] is UNIT else _SHOTS if focus.is_coercion else 1):
            with suppress(Uninhabited):
                term = generator.instance(focus, *self._hiding(focus, 0.25), (), 2 + int(4 * self._random()))
                scaffold.run([taken_apart(generator, term, (), 5) if generator.is_eliminable(term.type) else term])

    def _declare_and_use(self, focus: Schema) -> None:
        """The same for a rule that declares a variable, at base types, which show most confusions in few steps."""
        generator = self._generator
        generator.draw_base_types()
        frames = self._learner.table.frames
        place = generator.pick(
            [frames[sort][1] for sort in frames if sort.items and sort.items[1] is focus.origin.sort]
        )
        scaffold = Scaffold(self._learner, place, True, self._noticed)
        bindings, given = self._hiding(focus, 0.5)
        types = substitute(focus.types, bindings, generator.fresh)
        scaffold.enter(scaffold.declared(generator.node(focus.form, types, given, (), 0)))
        variable = scaffold.scope[-1]
        uses: list[Typed] = []
        for _ in range(_FEW_USES):
            with suppress(Uninhabited):
                use = self._use_of(variable, scaffold)
                if use not in uses and scaffold.run([use]):
                    uses.append(use)
        self._combine(scaffold, uses)

    def _hiding(self, focus: Schema, chance: float) -> tuple[Bindings, dict[int, Tree]]:
        """Now and then, a term for a coerced slot that is an upcast itself, and so has more than its type says."""
        generator, bindings = self._generator, Bindings()
        slots = self._learner.table.coerced(focus) if self._random() < chance else []
        for slot, _ in slots[:1]:
            with suppress(Uninhabited):
                type_ = substitute(focus.slot_type(slot), bindings, generator.fresh)
                return bindings, {slot: generator.upcast(type_, ()).tree}
        return bindings, {}

    def _bind_and_use(self, scaffold: Scaffold, focus: Schema, least: int) -> None:
        """Bugs in aliasing, ownership and polymorphism need one value to be used in several ways."""
        worth = 0.3
        for _ in range(least + (self._random() < (0.15 if focus.is_coercion else 0.6))):
            worth = self._bind(scaffold, focus)
        uses: list[Typed] = []
        for _ in range(2 + int((_USES - 2) * worth) if scaffold.scope else 0):
            with suppress(Uninhabited):
                variable = scaffold.scope[-1] if self._random() < 0.6 else self._generator.pick(scaffold.scope)
                use = self._use_of(variable, scaffold)
                if use not in uses and scaffold.run([use]):
                    uses.append(use)
        self._combine(scaffold, uses)

    def _combine(self, scaffold: Scaffold, uses: list[Typed]) -> None:
        """Run them all, twice over. If the checker will not have that, as when they move a value, add one at a time."""
        with suppress(Uninhabited):
            if len(uses) > 1 and scaffold.run([*uses, *self._learner.random.sample(uses, len(uses))]):
                return
        accepted: list[Typed] = []
        for _ in range(min(len(uses) ** 2, _COMBINATIONS)):
            if not accepted or self._random() < 0.6:
                accepted = [self._generator.pick(uses)]
            longer = [*accepted, accepted[-1] if self._random() < 0.3 else self._generator.pick(uses)]
            with suppress(Uninhabited):
                accepted = longer if scaffold.run(longer) else accepted

    def _bind(self, scaffold: Scaffold, focus: Schema) -> float:
        """Of a few bindings, enter the kind that has been used least. Says how much it is worth using, up to 1."""
        is_eliminable = self._generator.is_eliminable
        options: list[tuple[float, int, Binding]] = []
        for _ in range(1 if focus.is_coercion else _CANDIDATES):
            with suppress(Uninhabited):
                subject = self._subject(scaffold, focus)
                binding = scaffold.binding(subject)
                type_, is_open = binding.scope[-1].type, bool(names_in(subject.tree, scaffold.scope))
                kind = hash((type_, is_open, binding.binder, scaffold.binder, focus.strain))
                interest = 3 if not is_ground(type_) else 1 if is_eliminable(type_) else 0.3
                options.append((interest / (1 + self._bindings[kind]) ** 0.5 / (1 + weight(type_) / 4), kind, binding))
        if not options:
            return 0
        worth, kind, binding = max(options, key=lambda option: option[0])
        if len(self._bindings) >= _MOST_KINDS:
            self._bindings.clear()
        self._bindings[kind] += 1
        scaffold.enter(binding)
        type_ = binding.scope[-1].type
        return 1 if focus.is_coercion and (is_eliminable(type_) or weight(type_) > 1) else min(2 * worth, 1)

    def _subject(self, scaffold: Scaffold, focus: Schema) -> Typed:
        """Something to bind: a use of the last variable, a term of some type, or one that the focus can coerce."""
        generator, chance, scope = self._generator, self._random(), scaffold.scope
        if scope and chance > 0.85:
            return self._guessed_use(generator.specialised(scope[-1]), scaffold)
        if scope and chance < 0.65:
            used = taken_apart(generator, generator.specialised(scope[-1]), scope, 2)
            return delayed(generator, used, scope) if chance < 0.25 else used
        size = int(4 * self._random())
        if not focus.is_coercion and self._random() < 0.8:
            type_ = generator.composed_type(2)
            return Typed(generator.term(focus.origin.sort, type_, scope, size + len(scope)), type_)
        slots = [slot for slot, _ in self._learner.table.coerced(focus)]
        if not slots or self._random() < 0.15:
            return generator.instance(focus, {}, {}, scope, size)
        slots = [slot for slot in slots if focus.slot_type(slot) != focus.types[-1]] or slots
        slot = generator.pick(slots)
        types = [substitute(focus.slot_type(slot), {}, generator.fresh) for _ in range(3)]
        type_ = max(types, key=generator.is_eliminable)
        if self._random() < (0.35 if generator.is_eliminable(type_) and weight(type_) > 1 else 0.7):
            with suppress(Uninhabited):
                return generator.upcast(type_, scope)
        return Typed(generator.term(focus.form.slots[slot].sort, type_, scope, size + 1), type_)

    def _use_of(self, variable: Typed, scaffold: Scaffold) -> Typed:
        generator, chance, scope = self._generator, self._random(), scaffold.scope
        subject = generator.specialised(variable)
        if chance < (0.1 if generator.is_eliminable(subject.type) else 0.5):
            return self._guessed_use(subject, scaffold)
        if chance > 0.75:
            with suppress(Uninhabited):
                return self._perhaps_called(mention(generator, variable, scope), scaffold, 0.5)
        return self._perhaps_called(taken_apart(generator, subject, scope, 3), scaffold, 0.05)

    def _perhaps_called(self, use: Typed, scaffold: Scaffold, chance: float) -> Typed:
        """With this chance, as the body of a function that is called at once."""
        if self._random() >= chance:
            return use
        return self._generator.step(delayed(self._generator, use, scaffold.scope), scaffold.scope, 0)

    def _guessed_use(self, subject: Typed, scaffold: Scaffold) -> Typed:
        """A chain of guesses, each put to the checker, until one has a type that the learnt rules can take apart."""
        generator = self._generator
        for _ in range(5):
            tree = guessed_step(generator, subject, scaffold.scope, scaffold.term_sort)
            if (type_ := scaffold.type_of(tree, studying=True)) is not UNIT:
                subject = Typed(tree, type_)
                if generator.is_eliminable(type_):
                    return taken_apart(generator, generator.specialised(subject), scaffold.scope, 3)
        return subject


def _burden(schema: Schema, turns: int) -> float:
    return (turns + 1) * (schema.size + 2) ** 2 / (2.5 if schema.is_novel else 1)
