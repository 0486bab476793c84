"""Well-typed programs of any size, built bottom up from a table of instances, and made smaller by type.

Each term is kept with its type and with what it needs of its free variables, so that it fits wherever both suit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple, TypeVar

from tcverify.model.syntax import Rule, Tree
from tcverify.search.rules.schemas import Goal, Instance, Needs, Socket, any_type, as_tree
from tcverify.search.rules.scopes import Position

T = TypeVar("T")

#: Terms kept for each goal, besides the least for each set of needs.
_KEPT = 24
_TRIES = 4


class Derivation(NamedTuple):
    instance: Instance
    children: tuple[Derivation, ...]
    needs: Needs
    size: int
    #: A bit for each step of the alarm's proof that the term holds.
    steps: int

    @property
    def tree(self) -> Tree:
        return as_tree(self.instance.template, [child.tree for child in self.children])

    @property
    def is_exact(self) -> bool:
        return self.instance.schema.is_exact and all(child.is_exact for child in self.children)


class Generator:
    def __init__(self, instances: list[Instance], sequences: set[Rule], largest: int, random: Random) -> None:
        """It steers towards the instances that have `steps`. `sequences` are the rules that run all their subterms."""
        self._random, self._largest = random.random, largest
        self._roots = [each for each in instances if each.goal is None]
        self._instances = [each for each in instances if each.goal is not None]
        self.all_steps = 0
        self._bank: dict[Goal, list[Derivation]] = {}
        self._least: dict[Goal, list[Derivation]] = {}
        self._uses: dict[Goal, list[tuple[Instance, int]]] = {}
        for instance in self._instances:
            self.all_steps |= instance.steps
            for index, socket in enumerate(instance.sockets):
                self._uses.setdefault(socket.goal, []).append((instance, index))
        self._sequences = sequences
        #: The instances of each step of the proof, in the order in which they would run.
        bits = sorted({each.steps for each in self._instances if each.steps}, reverse=True)
        self._steps = [[each for each in self._instances if each.steps == bit] for bit in bits]
        self._open: list[Derivation] = []
        self._seed_bank()
        self._weigh(random)

    def _pick(self, items: Sequence[T]) -> T:
        return items[int(self._random() * len(items))]

    def _seed_bank(self) -> None:
        """Find a small term for every goal that has one."""
        for _ in range(6):
            before = sum(map(len, self._least.values()))
            for instance in self._instances:
                if not instance.schema.is_suspect and all(socket.goal in self._least for socket in instance.sockets):
                    for fill in (self._smallest, self._small):
                        if (made := self._apply(instance, {}, fill)) is not None:
                            self._keep(made)
            if sum(map(len, self._least.values())) == before:
                return

    def _weigh(self, random: Random) -> None:
        """Each rule gets a random share, and the steps of the proof get as much as all the rest."""
        usable = [each for each in self._instances if all(socket.goal in self._least for socket in each.sockets)]
        groups: dict[object, list[Instance]] = {}
        for instance in usable:
            groups.setdefault(instance.steps or instance.schema.rule, []).append(instance)
        shares = {key: random.random() ** 2 for key in groups if type(key) is not int}
        steered = sum(shares.values()) / max(len(groups) - len(shares), 1) or 1.0
        weights = []
        for key, group in groups.items():
            merits = [4.0 if each.goal in self._uses else 1.0 for each in group]
            weights += [merit * shares.get(key, steered) / sum(merits) for merit in merits]
        self._usable = [instance for group in groups.values() for instance in group]
        self._totals = list(accumulate(weights))
        self._choices = random.choices

    # Putting terms together.

    def _smallest(self, socket: Socket) -> Derivation | None:
        options = [
            (len(needs), each.size, each)
            for each in self._least[socket.goal]
            if (needs := _outside(each.needs, socket)) is not None
        ]
        return min(options, key=lambda option: option[:2])[2] if options else None

    def _small(self, socket: Socket) -> Derivation:
        return self._pick(self._least[socket.goal])

    def _varied(self, socket: Socket) -> Derivation:
        if self._random() < 0.3:
            return self._small(socket)
        one, other = self._pick(self._bank[socket.goal]), self._pick(self._bank[socket.goal])
        return one if _merit(one) >= _merit(other) else other

    def _apply(
        self, instance: Instance, given: dict[int, Derivation], fill: Callable[[Socket], Derivation | None]
    ) -> Derivation | None:
        needs, size, steps = instance.needs, instance.size, instance.steps
        children = dict(given)
        for index in (*given, *(index for index in range(len(instance.sockets)) if index not in given)):
            socket = instance.sockets[index]
            if index not in given and socket.goal not in self._least:
                return None
            for _ in range(1 if index in given else _TRIES):
                child = given[index] if index in given else fill(socket)
                if child is not None and (merged := _merged(needs, _outside(child.needs, socket))) is not None:
                    break
            else:
                return None
            children[index], needs, size, steps = child, merged, size + child.size, steps | child.steps
        return Derivation(instance, tuple(children[index] for index in range(len(children))), needs, size, steps)

    def _keep(self, term: Derivation) -> None:
        for goal in (term.instance.goal, any_type(term.instance.goal)):
            least, bank = self._least.setdefault(goal, []), self._bank.setdefault(goal, [])
            index = next((index for index, each in enumerate(least) if each.needs == term.needs), None)
            if index is None and len(least) < _KEPT and (len(term.needs) < 2 or not least):
                least.append(term)
            elif index is not None and term.size < least[index].size:
                least[index] = term
            if len(bank) < _KEPT:
                bank.append(term)
            else:
                one, other = (int(self._random() * _KEPT) for _ in range(2))
                bank[one if _merit(bank[one]) < _merit(bank[other]) else other] = term

    def _closed(self, term: Derivation) -> Derivation | None:
        """A whole program around the term, with a binder for each variable that it needs."""
        for _ in range(5):
            goals = term.instance.goal, any_type(term.instance.goal)
            places = [
                (root, i) for root in self._roots for i, socket in enumerate(root.sockets) if socket.goal in goals
            ]
            for root, index in [self._pick(places) for _ in range(_TRIES)] if places else ():
                if (program := self._apply(root, {index: term}, self._varied)) is not None:
                    return program
            uses = self._uses.get(goals[0], [])
            binders = [use for use in uses if _binds(use[0].sockets[use[1]], term.needs)]
            uses = [use for use in binders if use[0].schema.rule in self._sequences] or binders or uses
            for instance, index in [self._pick(uses) for _ in range(2 * _TRIES)] if uses else ():
                fill = self._smallest if self._random() < 0.5 else self._varied
                if (wrapped := self._apply(instance, {index: term}, fill)) and len(wrapped.needs) <= len(term.needs):
                    term = wrapped
                    break
        return None

    def _aliased(self) -> Derivation | None:
        """Some terms that use one variable, run twice in a row, so that each sees what the others wrote."""
        needs = self._pick(self._open).needs
        terms = [each for each in self._open if each.needs == needs]
        chosen = [self._pick(terms) for _ in range(2 + int(6 * self._random()))]
        return self._in_turn([*chosen, *chosen])

    def _in_turn(self, terms: list[Derivation]) -> Derivation:
        """A term that runs these one after another, as far as the table has a way to."""
        whole = terms[-1]
        for term in reversed(terms[:-1]):
            joiners = [
                instance
                for instance, index in self._uses.get(term.instance.goal, ())
                if index == 0 and instance.schema.rule in self._sequences and len(instance.sockets) == 2
                if instance.sockets[1].goal == whole.instance.goal and not _binds(instance.sockets[1], whole.needs)
            ]
            if joiners := [each for each in joiners if each.goal == whole.instance.goal] or joiners:
                whole = self._apply(self._pick(joiners), {0: term, 1: whole}, self._small) or whole
        return whole

    def _assembled(self) -> Derivation | None:
        """The steps of the alarm's proof, each with the steps before it for subterms.

        A value that is used twice must be shared, so the terms of one type may all be one variable. Further rounds
        put the steps that use a variable under the steps that bind it.
        """
        made = [step[0].goal for step in self._steps]
        shared = [each for goal in made for each in self._least.get(goal, ()) if each.size == 1 and each.needs]
        variable = self._pick(shared) if shared and self._random() < 0.6 else None
        pieces: list[Derivation] = []
        for step in self._steps * self._pick((1, 2, 2, 3, 3)):
            serving = [each for each in step if any(_serves(s, piece) for s in each.sockets for piece in pieces)]
            instance, given = self._pick(serving or step), {}
            for index, socket in enumerate(instance.sockets):
                if variable and socket.goal == variable.instance.goal and self._random() < 0.8:
                    given[index] = variable
                elif piece := self._piece_for(
                    socket, [each for each in pieces if id(each) not in map(id, given.values())]
                ):
                    given[index] = piece
            fill = self._smallest if self._random() < 0.6 else self._small
            if term := self._apply(instance, given, fill) or self._apply(instance, {}, fill):
                used = [id(each) for child in term.children for each in (child, *child.children)]
                pieces = [*(each for each in pieces if id(each) not in used), term]
        return self._in_turn(pieces[-6:]) if pieces else None

    def _piece_for(self, socket: Socket, pieces: list[Derivation]) -> Derivation | None:
        """Mostly the latest that fits. One that needs the socket's variable may be run before a term that fits."""
        fitting = [each for each in pieces if _outside(each.needs, socket) is not None]
        served = [each for each in fitting if _serves(socket, each)]
        options = served or [each for each in fitting if each.instance.goal == socket.goal]
        if not options or self._random() < 0.1:
            return None
        piece = options[-1] if self._random() < 0.6 else self._pick(options)
        if piece.instance.goal != socket.goal and socket.goal in self._least and (rest := self._smallest(socket)):
            piece = self._in_turn([piece, rest])
        return piece if piece.instance.goal == socket.goal else None

    def programs(self, count: int) -> Iterator[Derivation]:
        """Make `count` terms, and give those that are worth running, as programs."""
        for _ in range(count // 6 if self._steps else 0):
            if (assembled := self._assembled()) and (program := self._closed(assembled)):
                yield program
        for instance in self._choices(self._usable, cum_weights=self._totals, k=count) if self._usable else ():
            term = self._apply(
                instance, {}, self._smallest if instance.schema.is_suspect and self._random() < 0.3 else self._varied
            )
            if term is None or term.size > self._largest:
                continue
            if not instance.schema.is_suspect:
                self._keep(term)
            if len(term.needs) == 1 and term.instance.goal in self._uses and (term.steps or not self.all_steps):
                self._open = [*self._open[-60:], term]
            share = (term.steps.bit_count() + 1) / (self.all_steps.bit_count() + 1)
            wanted = (
                [term]
                if instance.schema.is_suspect or self._random() < (0.6 if self.all_steps else 0.2) * share**2
                else []
            )
            wanted += filter(None, [self._aliased()]) if self._open and self._random() < 0.03 else []
            yield from filter(None, map(self._closed, wanted))
        for root in self._roots[:count] if len(self._roots) > 1 or not self._usable else ():
            yield from filter(None, [self._apply(root, {}, self._varied)])

    # Shrinking.

    def shrink(self, program: Derivation, holds: Callable[[Tree], bool]) -> Tree:
        """Put least terms of the same type, or a term's own subterms, in its place while `holds` stays true."""
        while True:
            before = program.size
            program = self._shrunk(program, lambda candidate: holds(candidate.tree))
            if program.size == before:
                return program.tree

    def _shrunk(self, term: Derivation, holds: Callable[[Derivation], bool]) -> Derivation:
        goal = term.instance.goal
        if goal is not None:
            inside = [each for each in _below(term) if each.instance.goal == goal]
            same_sort = [each for each in term.children if any_type(each.instance.goal) == any_type(goal)]
            least = [each for each in self._least.get(goal, ()) if each.needs.items() <= term.needs.items()]
            rebuilt = [
                term._replace(instance=other, size=term.size - term.instance.size + other.size)
                for other in self._instances
                if other.goal == goal and other.size < term.instance.size and len(other.sockets) == len(term.children)
            ]
            for option in sorted([*least, *inside[:8], *same_sort, *rebuilt[:12]], key=lambda each: each.size):
                if option.size < term.size and holds(option):
                    return self._shrunk(option, holds)
        for index in range(len(term.children)):
            child = self._shrunk(term.children[index], lambda new, i=index, t=term: holds(_with_child(t, i, new)))  # type: ignore[misc]
            term = _with_child(term, index, child)
        return term


def _with_child(term: Derivation, index: int, child: Derivation) -> Derivation:
    children = (*term.children[:index], child, *term.children[index + 1 :])
    return term._replace(children=children, size=term.size - term.children[index].size + child.size)


def _below(term: Derivation) -> Iterator[Derivation]:
    for child in term.children:
        yield child
        yield from _below(child)


def _merit(term: Derivation) -> float:
    return term.steps.bit_count() - term.size / 16 if term.steps else 0.0


def _binds(socket: Socket, needs: Needs) -> bool:
    return any(
        name is None or name == key
        for ordinal, key in needs
        for name, _ in (socket.scopes[ordinal][1] if ordinal < len(socket.scopes) else ())
    )


def _serves(socket: Socket, term: Derivation) -> bool:
    """Whether the socket binds a variable that the term needs, at the right type."""
    return _binds(socket, term.needs) and _outside(term.needs, socket) is not None


def _outside(needs: Needs, socket: Socket) -> Needs | None:
    """What is still needed of the parent's context, or None if the term does not fit the socket's."""
    rest = {}
    for (ordinal, key), type_ in needs.items():
        is_open, bindings = socket.scopes[ordinal] if ordinal < len(socket.scopes) else (False, ())
        if type(key) is Position:
            found = bindings[key.index :][:1]
            key = Position(key.index - len(bindings)) if bindings else key
        else:
            found = tuple(binding for binding in bindings if binding[0] == key)
        if found or not is_open:
            if type_ != (found[0][1] if found else None):
                return None
        else:
            rest[ordinal, key] = type_
    return rest


def _merged(one: Needs, other: Needs | None) -> Needs | None:
    if other is None or any(one.get(key, type_) != type_ for key, type_ in other.items()):
        return None
    return {**one, **other} if other else one
