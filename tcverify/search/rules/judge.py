"""Answering a recursive call on a hole, for any term that could fill it.

The checker is told an arbitrary type. The evaluator must first show that its environment suits the context in which the
hole was checked, and then gets any value of the hole's type. The other checker of a `diff` gets the same type as the
first, if it asks about the same context.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from types import FunctionType
from typing import NamedTuple

from tcverify.cpython import active_calls
from tcverify.search.rules import anatomy
from tcverify.search.rules.arguments import ArgumentFreezer
from tcverify.search.rules.contexts import Contexts
from tcverify.search.rules.freezing import Skeleton, Thawer
from tcverify.search.rules.harness import Machine
from tcverify.search.rules.holes import Hole
from tcverify.search.rules.intervals import Text
from tcverify.search.rules.operations import Model
from tcverify.search.rules.premises import Judgement, Premise
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.scopes import Folded
from tcverify.search.rules.terms import Shape, Term, Variable, resolved
from tcverify.search.rules.validators import Validators
from tcverify.search.rules.world import Object, Place, Pruned, Restart, Side, Token, Unmodelled, Wrong

_MOST_JUDGEMENTS = 60
_NONE = "atom", anatomy.atom_key(None)


class Situation(NamedTuple):
    """A way in which the checker calls itself on a term, with a way in which the other side then visits that term."""

    checker: Judgement
    other: Judgement | None
    #: The checker's contexts that are empty, among those for which one side has no counterpart.
    empty: frozenset[int] = frozenset()


class Judge:
    def __init__(self, machine: Machine, rejects: dict[Side, tuple[type[BaseException], ...]], is_diff: bool) -> None:
        self.machine, self._world, self._universe = machine, machine.world, machine.universe
        self.rejects = rejects
        # In a `diff` it matters which annotations each checker rejects.
        self.validators = Validators(machine, enabled=not is_diff)
        library = machine.library
        library.intercept, library.dispatch, library.hole_method = self._intercept, self._dispatch, self._method
        machine.nodes.on_look, machine.nodes.on_reclassify = self._discover, self._forget_functions
        #: The functions that look at terms, by side and `id` of code, with the position and name of that parameter.
        self._functions: dict[tuple[Side, int], tuple[int, str]] = {}
        #: The checker's functions that answer None for a term that is ill typed.
        self.partial: set[Hashable] = set()
        #: Stands in for one function that is not a judgement: the `id` of its code, and what to call.
        self.shortcut: tuple[int, Callable[..., Object]] | None = None
        self.forget()
        self.begin()

    def forget(self) -> None:
        self.validators.forget()
        self._judgements: dict[Hashable, Judgement] = {}
        self.situations: dict[Situation, None] = {}
        self.contexts = Contexts(self._world, self._universe, self.machine.links)
        #: The exceptions with which each checker's rules end.
        self._raised: dict[Side, dict[Skeleton, None]] = {side: {} for side in Side}
        #: The sides that enter a `try` or a `with` around a call on a subterm, and where.
        self.guarding: dict[Side, Place | None] = {}
        #: The sides whose rules an exception may leave with their arguments changed.
        self.untidy: set[Side] = set()
        #: Whether some subterm is checked in two ways.
        self.checks_twice = False
        #: Where the checker passes down a set of variables, which says something of them that their types do not.
        self.flow_facts: Place | None = None
        #: Whether a path was dropped, lately or ever, because a function of the other checker had no counterpart yet.
        self.unpaired = self.was_unpaired = False
        #: Those functions. They are run alone, only to find out how they keep their variables.
        self.strays: dict[Judgement, None] = {}

    def _forget_functions(self) -> None:
        self._functions.clear()

    def begin(self) -> None:
        self.contexts.begin()
        #: The node whose rule is running, with the evaluator's function for it.
        self.own: tuple[Object, Hashable, Hole] | None = None
        self.is_root = self.is_straying = False
        #: Says whether the arguments of the rule that is running are as they were.
        self.is_tidy: Callable[[], bool] = lambda: True
        self.was_rejected = False
        #: The holes that the evaluator has run, and the premises that the other checker has relied on.
        self.visited: list[Hole] = []
        self.agreed: list[Premise] = []

    # Finding the recursive functions.

    def _discover(self, hole: Hole) -> None:
        """The innermost function to have been given just this hole is one whose calls should not be followed."""
        library = self.machine.library
        for call in active_calls(self._world.users):
            code = call.code
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            given = {name: call.variables.get(name) for name in names}
            peers = [name for name, each in given.items() if type(each) is Hole and each.sort is hole.sort]
            if not peers or code.co_name in ("<listcomp>", "<genexpr>"):
                continue
            key = self._world.side, id(code)
            if len(peers) == 1 and given[peers[0]] is hole and key not in self._functions:
                self._functions[key] = names.index(peers[0]), peers[0]
                library.watched.add(id(code))
                raise Restart
            return

    def _intercept(self, function: FunctionType, /, *args: Object, **kwargs: Object) -> Object:
        code, side = function.__code__, self._world.side
        if self.shortcut is not None and self.shortcut[0] == id(code):
            return self.shortcut[1](function, *args, **kwargs)
        if (side, id(code)) in self._functions:
            index, name = self._functions[side, id(code)]
            is_positional = index < min(len(args), code.co_argcount)
            subject = args[index] if is_positional else kwargs.get(name)
            if isinstance(subject, Token) and (settled := self.machine.nodes.settle(subject)) is not subject:
                subject = settled
                if is_positional:
                    args = (*args[:index], settled, *args[index + 1 :])
                else:
                    kwargs[name] = settled
            if type(subject) is Hole and subject.rule is None:
                return self._call(function, id(code), subject, subject, args, kwargs)
            if self.own is not None and subject is self.own[0] and self.own[1] == id(code):
                return self._call(function, id(code), self.own[2], subject, args, kwargs)
        elif not kwargs and (validator := self.validators.find(function, args)) is not None:
            if self._world.guarded:
                self._note_guard()
            if self._world.guarded or self.is_root:
                self._maybe_reject()
            return self.validators.accept(validator, args[validator.position])
        return native(function, *args, **kwargs)

    def _dispatch(self, function: Object, /, *args: Object, **kwargs: Object) -> Object:
        """A call of a `functools.singledispatch` function."""
        if type(args[0]) is Hole and args[0].rule is None:
            return self._call(function, id(function), args[0], args[0], args, kwargs)
        return self.invoke(function, list(args), kwargs)

    def _method(self, hole: Hole, name: str) -> Model | None:
        dialect = self.machine.nodes.dialect if self._world.side is Side.RIVAL else {}
        makers = [dialect.get(rule, rule.make) for rule in hole.sort.rules]
        methods = [getattr(make, name, None) for make in makers if isinstance(make, type)]
        if hole.rule is not None or len(methods) < len(makers) or not all(type(m) is FunctionType for m in methods):
            return None
        return Model(partial(self._send, name, hole))

    def _send(self, name: str, hole: Hole, /, *args: Object, **kwargs: Object) -> Object:
        return self._call(name, name, hole, hole, (hole, *args), kwargs)

    def invoke(self, target: Object, args: list[Object], kwargs: dict[str, Object]) -> Object:
        """Run a judgement on a node."""
        library = self.machine.library
        if type(target) is str:
            method = library.attribute(args[0], target)
            self.machine.entered = getattr(method, "__code__", self.machine.entered)
            return native(library.callee(method), *args[1:], **kwargs)
        if not library.is_users(target):
            return library.callee(target.dispatch(library.callee(type)(args[0])))(*args, **kwargs)
        self.machine.entered = target.__code__
        return native(target, *args, **kwargs)

    # Calls on holes.

    def _call(
        self, target: Object, function: Hashable, hole: Hole, subject: Object, args: Sequence[Object], kwargs: Object
    ) -> Object:
        machine, world = self.machine, self._world
        freezer = ArgumentFreezer(world, self._universe, machine.links, function, subject)
        skeleton = freezer.call(target, args, kwargs, machine.writes.state[world.side])
        key = world.side, hole.sort, skeleton
        if (judgement := self._judgements.get(key)) is None:
            if len(self._judgements) >= _MOST_JUDGEMENTS:
                raise Unmodelled("passes ever more kinds of argument down to its subterms")
            judgement = self._judgements[key] = Judgement(world.side, function, hole.sort, skeleton, len(freezer.types))
            if world.side is Side.CHECKER and freezer.has_set_of_names and self.flow_facts is None:
                self.flow_facts = machine.here()
        if world.cells:
            world.check_cells()
        if world.guarded:
            self._note_guard()
        elif world.effects and world.side not in self.untidy and not self.is_tidy():
            self.untidy.add(world.side)  # should the subterm raise, nothing would put them back
        if world.side is Side.EVALUATOR:
            return self._evaluate(hole, judgement, freezer)
        if world.guarded or self.is_root:
            self._maybe_reject()
        if world.side is Side.RIVAL:
            return self._compare(hole, judgement, freezer)
        return self._universe.token(self._check(hole, judgement, freezer).result)

    def _check(self, hole: Hole, judgement: Judgement, freezer: ArgumentFreezer) -> Premise:
        world, universe = self._world, self._universe
        scopes = [self.contexts.read(ordinal, scope) for ordinal, scope in enumerate(freezer.scopes)]
        self.contexts.note_variation(scopes, self.is_root)
        for index, type_ in enumerate(freezer.types):
            self.contexts.note_type(type_, universe.domain((judgement, index)))
        for premise in hole.premises if freezer.is_exact else ():
            if premise.judgement is judgement and self.contexts.is_same(premise, freezer.types, scopes):
                return premise
        self.checks_twice |= bool(hole.premises)
        self.situations[Situation(judgement, None)] = None
        premise = Premise(judgement, freezer.types, scopes, Variable(world, universe.domain(judgement)))
        hole.premises.append(premise)
        return premise

    # Rejections and other exceptions.

    def _note_guard(self) -> None:
        if self._world.side not in self.guarding:
            self.guarding[self._world.side] = self.machine.here()

    def note_raised(self, error: BaseException) -> None:
        known, side = self._raised[self._world.side], self._world.side
        skeleton = _outline(error)
        if skeleton not in known:
            known[skeleton] = None
            if side in self.guarding or not isinstance(error, self.rejects[side]):
                self._universe.version += 1

    def _maybe_reject(self) -> None:
        """Outside a `try`, a subterm's rejection simply ends the rule, and needs no path of its own."""
        world = self._world
        rejects = self.rejects[world.side]
        options = [each for each in self._raised[world.side] if world.guarded or not issubclass(each[1].cls, rejects)]
        if options and (skeleton := world.pick([None, *options])) is not None:
            self.was_rejected = True
            fail(Thawer(world).thaw(skeleton))

    def note_rejected(self, premises: list[Premise]) -> None:
        """The top level has rejected a program after these answers."""
        for judgement, _, _, result in premises:
            answer = resolved(result)
            if type(answer) is not Variable and answer[0].skeleton == _NONE and judgement.function not in self.partial:
                self.partial.add(judgement.function)
                raise Restart

    def is_refused(self, judgement: Judgement, result: Term) -> bool:
        """Whether the answer is a None that means "ill typed". Such a term need not be sound, and must not be run."""
        return judgement.function in self.partial and self.machine.library.identical(self._universe.token(result), None)

    # The evaluator.

    def value_tag(self, checker: Judgement, evaluator: Judgement) -> Shape:
        name = evaluator.function, checker.function if checker.types else None
        return self.machine.values.facts.tag(name, checker.types + 1)

    def value_address(self, premise: Premise, evaluator: Judgement) -> Term:
        return (self.value_tag(premise.judgement, evaluator), *premise.types, premise.result)

    def thrown_address(self, premise: Premise | None) -> Term:
        """Where the exceptions go that a rule raises for another to catch. Allowed errors have one address in all."""
        types = premise.types if premise else []
        return (self.machine.values.facts.tag(("thrown", premise and premise.judgement), len(types)), *types)

    def argument_address(self, evaluator: Judgement, index: int) -> Term:
        return (self.machine.values.facts.tag((evaluator, index), 0),)

    def _evaluate(self, hole: Hole, judgement: Judgement, freezer: ArgumentFreezer) -> Object:
        machine, world, values = self.machine, self._world, self.machine.values
        if not hole.premises:
            raise Wrong("it runs a subterm that the checker never checked")
        premise = main_premise(hole)
        if self.is_refused(premise.judgement, premise.result):
            raise Wrong("it runs a subterm for which the checker returned None")
        self.situations[Situation(premise.judgement, judgement, _empty(premise.scopes, len(freezer.scopes)))] = None
        self.visited.append(hole)
        for ordinal, environment in enumerate(freezer.scopes):
            if ordinal < len(premise.scopes):
                variables = self.contexts.variables(ordinal, premise.scopes[ordinal], environment)
                if variables or machine.assignments.occur:
                    machine.assignments.hand_over(freezer.frames[ordinal], variables)
            elif environment.view is not None or environment.bindings:
                self.contexts.note_extras(environment)
        for index, value in enumerate(freezer.values):
            values.flow(value, self.argument_address(judgement, index))
        if values.shared:
            values.refresh()
        if machine.assignments.occur:
            values.forget_variables()
        if machine.caught or world.guarded:
            for address in (self.thrown_address(premise), *([self.thrown_address(None)] if world.guarded else [])):
                if values.facts.at(address) and not world.maybe():
                    fail(values.some(address).force())
        result = values.some(self.value_address(premise, judgement))
        if self._universe.domain(premise.judgement).is_flag:
            result.force()  # an answer such as "it always returns" may mean that no run gets here
        return result

    # The other checker.

    def _compare(self, hole: Hole, judgement: Judgement, freezer: ArgumentFreezer) -> Object:
        scopes = [self.contexts.read(ordinal, scope) for ordinal, scope in enumerate(freezer.scopes)]
        for premise in hole.premises:
            # One checker may start with None where the other starts with an empty context.
            common, longer = min(len(premise.scopes), len(scopes)), max(premise.scopes, scopes, key=len)
            empty = _empty(longer, common)
            shared = premise._replace(scopes=premise.scopes[:common])
            if len(empty) == len(longer) - common and self.contexts.is_same(shared, freezer.types, scopes[:common]):
                break
        else:
            partners = [each.checker for each in self.situations if each.other is judgement and not each.empty]
            if not partners:
                self.strays[judgement] = None
                self.unpaired = self.was_unpaired = True
                if not self.is_straying:
                    raise Pruned
                return Variable(self._world, None)
            # By induction it answers as the first checker would, had that been asked about this context.
            premise, empty = self._check(hole, partners[0], freezer), frozenset()
        self.situations[Situation(premise.judgement, judgement, empty)] = None
        self.agreed.append(premise)
        return self._universe.token(premise.result)


def _empty(scopes: list[Folded], start: int) -> frozenset[int]:
    """Which contexts, from the given one on, surely bind nothing."""
    closed = [n for n, scope in enumerate(scopes) if scope.view is None or scope.view.keys is None]
    return frozenset(n for n in closed if n >= start and not scopes[n].bindings)


def main_premise(hole: Hole) -> Premise:
    """Every premise holds, so any will do. One with a context says most."""
    if len(hole.premises) == 1:
        return hole.premises[0]
    return max(reversed(hole.premises), key=lambda premise: len(premise.scopes))


def _outline(value: Object, depth: int = 0) -> Skeleton:
    """An exception with its text and its details left out."""
    if type(value) is str or type(value) is Text:
        return ("text",)
    if anatomy.is_atom(value) and type(value) is not int:
        return "atom", anatomy.atom_key(value)
    if depth == 0 or (depth == 1 and type(value) is tuple):
        form, children = anatomy.parts(value)
        number = None if depth else 0
        return "node", form, number, None, tuple([_outline(child, depth + 1) for child in children])
    return "junk", "the details of a subterm's rejection"
