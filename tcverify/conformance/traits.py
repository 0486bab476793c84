"""What a program tests, as facts about its run. A suite is the least program for each fact, as far as there is room."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import IntEnum, auto
from itertools import combinations, islice
from typing import NamedTuple, TypeAlias

from tcverify.conformance.watching import Anatomy, Sight, Step
from tcverify.model.syntax import Rule, Tree
from tcverify.search.synthesis.type_terms import Meta, Term, differences

#: How deep inside two types a difference is told from others, and how many uses of one name are compared.
_DEEPEST_WAY, _MOST_OCCURRENCES, _MOST_SLOTS, _MOST_WAYS = 3, 6, 6, 6


class Family(IntEnum):
    #: A rule is used; one of its premises fails; a function of the checker takes some branches.
    RULE = auto()
    PREMISE = auto()
    BRANCH = auto()
    #: A subterm is ill typed, in one place of a rule.
    BURIED = auto()
    #: One slot of a rule has a type of some kind, or a literal; and all its slots have types of some kinds.
    KIND = auto()
    KINDS = auto()
    #: Which of the types in a rule instance, and of their parts, are equal.
    PATTERN = auto()
    #: Two types in a rule instance differ at one place inside, or have such a place and agree.
    DIFFERENCE = auto()
    #: A helper, such as subtyping or unification, takes some branches under callers that took others.
    CHAIN = auto()
    #: A variable is used under one place of a rule; two uses of a name stand in some way to each other; three do.
    THROUGH = auto()
    SCOPE = auto()
    SHADOW = auto()
    #: One rule is used in a place of another.
    NESTING = auto()
    #: A change to one part of an accepted program alters its answer, as a declaration does that of its uses.
    EFFECT = auto()
    #: A rule is used at exactly these types; a program has exactly these rules. They fill whatever room is left.
    INSTANCE = auto()
    MIXTURE = auto()


#: Its family, whether the program is accepted, and then whatever tells it from others.
Fact: TypeAlias = tuple[Hashable, ...]
#: With the rule that a program tests by having it.
Trait: TypeAlias = tuple[Fact, Rule]


class _Slot(NamedTuple):
    place: tuple[int, ...]
    #: A type, or None if it was given none; or else a literal.
    type: Term
    literal: Rule | None


class Traits:
    """Much is the same from one program to the next, so what has been seen at no greater cost is passed over."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, int] = {}

    def of(self, sight: Sight, cost: int) -> Iterator[Trait]:
        """Of a rejected program, only the rejection counts: all else in it goes unseen by whoever runs it."""
        anatomy, accepted, seen = sight.anatomy, sight.accepted, self._seen
        for number in anatomy.slots if accepted else [sight.culprit]:
            rule, slots = anatomy.trees[number].rule, _slots(sight, number)
            key = rule, accepted, slots, sight.types.get(number), sight.premise
            if cost < seen.get(key, cost + 1):
                seen[key] = cost
                yield from ((fact, rule) for fact in _of_instance(*key))
        for step in sight.calls:
            if accepted or step.term == sight.culprit:
                rule = anatomy.trees[step.term].rule
                if cost < seen.get(call := (accepted, rule, *_chain(step)), cost + 1):
                    seen[call] = cost
                    yield from ((fact, rule) for fact in _of_call(accepted, rule, *call[2:]))
        yield from _of_structure(sight)
        yield from _of_names(sight)


def _chain(step: Step) -> tuple[Hashable, ...]:
    """The paths of the call and of two callers, and which of its caller's calls each of the first two is."""
    caller = step.caller
    if caller is None:
        return (step.path,)
    return step.path, caller.path, step.turn, *((caller.caller.path, caller.turn) if caller.caller else ())


def _of_call(accepted: bool, rule: Rule, *chain: Hashable) -> list[Fact]:
    facts: list[Fact] = [(Family.BRANCH, accepted, chain[0])]
    facts += [(Family.CHAIN, accepted, rule, *chain[:2]), (Family.CHAIN, accepted, *chain[:3])] if chain[1:] else []
    return [*facts, (Family.CHAIN, accepted, *chain)] if chain[3:] else facts


def main_term(sight: Sight) -> int:
    """The term that is rejected, or else the outermost of those that have most parts."""
    slots = sight.anatomy.slots
    return max(slots, key=lambda each: len(slots[each])) if sight.accepted else sight.culprit


def _slots(sight: Sight, number: int) -> tuple[_Slot, ...]:
    trees, places, types = sight.anatomy.trees, sight.anatomy.places, sight.types
    return tuple(
        [
            _Slot(places[slot], types.get(slot), trees[slot].rule if trees[slot].rule.kind == "atom" else None)
            for slot in sight.anatomy.slots[number][:_MOST_SLOTS]
        ]
    )


def _is_data(literal: Rule, slot: _Slot, rule: Rule) -> bool:
    """Whether a literal is a name or a number, and not an operator, a flag or a type, which makes a rule of its own."""
    sort = rule.fields[slot.place[0]]
    return len(slot.place) > 1 or type(literal.make) in (int, float) or (str in sort.open_to and _has_names(sort.rules))


def _has_names(rules: list[Rule]) -> bool:
    return all(type(rule.make) is not str or rule.make.isidentifier() for rule in rules)


def kind(type_: Term) -> Hashable:
    """A type's constructor, with its tag unless that is a fresh name."""
    if type(type_) is not tuple:
        return Meta if type(type_) is Meta else str if type(type_) is str and type_[-1:].isdigit() else type_
    return type_[0], kind(type_[1]) if len(type_) > 1 and type(type_[1]) is str else None


def _of_instance(rule: Rule, accepted: bool, slots: tuple[_Slot, ...], result: Term, premise: Hashable) -> list[Fact]:
    data = [slot for slot in slots if slot.literal and _is_data(slot.literal, slot, rule)]
    form = rule, *[slot.literal for slot in slots if slot.literal and slot not in data]
    typed = [slot for slot in slots if not slot.literal]
    facts: list[Fact] = []
    if accepted:
        facts += [(Family.RULE, True, rule), (Family.KIND, True, form, kind(result))]
    else:
        facts.append((Family.PREMISE, False, rule, premise, min(sum(slot.type is not None for slot in typed), 3)))
        facts.append((Family.KIND, False, form, premise))
    facts += [(Family.KIND, accepted, form, slot.place, kind(slot.type), premise) for slot in typed]
    facts += [
        (Family.KIND, accepted, rule, s.place, s.literal)
        for s in data
        if s.literal and s.literal.make != str(s.literal.make)
    ]
    facts.append((Family.KINDS, accepted, form, kind(result), *[(slot.place, kind(slot.type)) for slot in typed]))
    facts.append((Family.INSTANCE, accepted, form, result, *typed))
    parts = [(slot.place, way, part) for slot in typed if slot.type is not None for way, part in _parts(slot.type)]
    equal = [part for _, _, part in parts] + [result] + [slot.literal for slot in data]
    needed = [index for index, (_, way, part) in enumerate(parts) if not way or equal.count(part) > 1]
    pattern = [(parts[index][:2], equal.index(parts[index][2])) for index in needed]
    facts.append((Family.PATTERN, accepted, form, *pattern, *[equal.index(each) for each in equal[len(parts) :]]))
    for (place, way, one), (other_place, other_way, other) in combinations(parts, 2):
        if place != other_place and type(one) is tuple and type(other) is tuple and kind(one) == kind(other):
            ways = [each[:_DEEPEST_WAY] for each, _ in islice(differences(one, other), 2)]
            pair = Family.DIFFERENCE, accepted, rule, place, way, other_place, other_way
            if len(ways) == 1 and ways[0]:
                facts.append((*pair, _divergence(one, other, _DEEPEST_WAY)))
            elif not ways and accepted:
                facts += [(*pair, each) for each in islice(_ways(one, _DEEPEST_WAY), _MOST_WAYS) if each]
    return facts


def _parts(type_: Term) -> list[tuple[tuple[int, ...], Term]]:
    """The type, and those that it is directly made of, through any lists."""
    found: list[tuple[tuple[int, ...], Term]] = [((), type_)]
    for way, part in found:
        if type(part) is tuple and (not way or _is_list(part)):
            found += [((*way, n), each) for n, each in enumerate(part[:4]) if n and not (n == 1 and type(each) is str)]
    return [(way, part) for way, part in found if not (way and _is_list(part))]


def _is_list(part: Term) -> bool:
    return type(part) is tuple and part[0] in (tuple, dict, frozenset) and not (len(part) > 1 and type(part[1]) is str)


def _ways(type_: Term, depth: int) -> Iterator[Hashable]:
    """The way to each leaf."""
    inner = [(way, part) for way, part in _parts(type_) if way] if depth else []
    for way, part in inner:
        yield from ((kind(type_), way, below) for below in _ways(part, depth - 1))
    if not inner:
        yield ()


def _divergence(one: Term, other: Term, depth: int) -> Hashable:
    """The way to where two types first differ, and how they do."""
    if type(one) is tuple and type(other) is tuple and one[0] is other[0] and depth:
        if len(one) != len(other):
            return kind(one), len(one) < len(other)
        index = next(n for n in range(1, len(one)) if one[n] != other[n])
        return one[0], index, _divergence(one[index], other[index], depth - (not _is_list(one)))
    return len(_parts(one)) > 1, len(_parts(other)) > 1


def of_an_edit(sight: Sight, edited: int) -> Iterator[Trait]:
    """For a program whose answer is not that of the one that it was made from."""
    trees = sight.anatomy.trees
    where = [(trees[number].rule, place) for number, place in islice(sight.anatomy.above(edited), 2)]
    rule = trees[sight.culprit].rule if not sight.accepted else where[0][0] if where else trees[0].rule
    yield (
        (Family.EFFECT, sight.accepted, *where[:1], rule, sight.premise, trees[0].rule if sight.accepted else None),
        rule,
    )
    yield (Family.MIXTURE, sight.accepted, *where, trees[edited].rule, rule, sight.premise), rule


def _of_structure(sight: Sight) -> Iterator[Trait]:
    anatomy, trees = sight.anatomy, sight.anatomy.trees
    mixture = frozenset([trees[number].rule for number in anatomy.slots])
    tested = trees[main_term(sight)].rule
    yield (Family.MIXTURE, sight.accepted, tested, sight.premise, mixture), tested
    if sight.accepted:
        for number in islice(anatomy.slots, 1, None):
            above = trees[anatomy.owners[number]].rule
            yield (Family.NESTING, True, above, anatomy.places[number], trees[number].rule), above
    else:
        for number, place in anatomy.above(sight.culprit):
            yield (Family.BURIED, False, trees[number].rule, place), trees[number].rule


def _is_name(anatomy: Anatomy, number: int) -> bool:
    rule, sort = anatomy.trees[number].rule, anatomy.sorts[number]
    return rule.kind == "atom" and type(rule.make) is str and rule.make.isidentifier() and len(sort.rules) > 1


def _of_names(sight: Sight) -> Iterator[Trait]:
    """No name is known to be a binder. Facts about those that are not do no harm."""
    anatomy, trees, accepted = sight.anatomy, sight.anatomy.trees, sight.accepted
    occurrences: dict[object, list[int]] = {}
    for number, tree in enumerate(trees):
        if _is_name(anatomy, number):
            occurrences.setdefault(tree.rule.make, []).append(number)
        elif type(tree.rule.make) is int and _is_leaf(anatomy, anatomy.owners[number]):  # perhaps an index
            yield from _of_an_index(sight, number)
    for numbers in occurrences.values():
        numbers = numbers[:_MOST_OCCURRENCES]
        for use in numbers if len(numbers) > 1 else ():
            user = anatomy.owners[use]
            if not (accepted or user == sight.culprit):
                yield from _of_a_misfit(sight, use, numbers)
                continue
            above, is_variable = dict(anatomy.above(use)), _is_leaf(anatomy, user)
            others = [
                n for n in numbers if n < use or (n > use and is_variable and not _is_leaf(anatomy, anatomy.owners[n]))
            ]
            binders = [other for other in others if not _is_leaf(anatomy, anatomy.owners[other])]
            for other in others:
                yield from _of_a_pair(sight, use, above, other, is_unrivalled=binders == [other])
            for pair in combinations(binders, 2) if accepted and is_variable else ():
                roles = [_role(sight, user, above, other) for other in pair]
                is_nested = anatomy.owners[pair[0]] in dict(anatomy.above(pair[1]))
                yield (Family.SHADOW, True, *roles, is_nested), trees[anatomy.owners[pair[1]]].rule


def _is_leaf(anatomy: Anatomy, term: int) -> bool:
    return term >= 0 and len(anatomy.trees[term].children) == 1 and not anatomy.trees[term].children[0].children


def _of_an_index(sight: Sight, number: int) -> Iterator[Trait]:
    """Where it stands matters only if it is rejected there, or has several types: a number has neither."""
    anatomy, user = sight.anatomy, sight.anatomy.owners[number]
    if (sight.accepted or user == sight.culprit) and _is_index(anatomy.trees[user].rule):
        chain = [(anatomy.trees[term].rule, place) for term, place in anatomy.above(user)]
        fact = sight.accepted, anatomy.trees[user].rule, anatomy.trees[number].rule
        for step in chain:
            yield (Family.THROUGH, *fact, step), step[0]
        for inner, outer in combinations(chain[:4], 2):
            yield (Family.SHADOW, *fact, inner, outer, kind(sight.types.get(user))), inner[0]


def _is_index(rule: Rule) -> bool:
    return bool(rule.indices) or "var" in rule.name or any("ind" in name or "idx" in name for name in rule.field_names)


def _of_a_pair(
    sight: Sight, use: int, above: dict[int, tuple[int, ...]], other: int, is_unrivalled: bool
) -> Iterator[Trait]:
    """How the other occurrence stands to the use: at a term above it, or in another part of one."""
    anatomy, trees = sight.anatomy, sight.anatomy.trees
    holder, user = anatomy.owners[other], anatomy.owners[use]
    common, place = next(each for each in anatomy.above(other) if each[0] in above)
    ends = trees[holder].rule, anatomy.places[other], trees[user].rule, anatomy.places[use]
    rule = trees[common if _is_leaf(anatomy, holder) else holder].rule
    meeting = None if common == holder else trees[common].rule, place, above[common]
    yield (Family.SCOPE, sight.accepted, *ends, meeting), rule
    if is_unrivalled:  # so that whether the use is in its scope decides the answer
        yield (Family.THROUGH, sight.accepted, *ends, above[common] if common == holder else other < use), rule
    if common == holder and is_unrivalled:
        yield (Family.SCOPE, sight.accepted, *ends, meeting, *_sources(sight, holder, user)), rule
        for term, way in above.items():
            if holder < term < user:
                yield (Family.THROUGH, sight.accepted, trees[term].rule, way, trees[user].rule), trees[term].rule


def _of_a_misfit(sight: Sight, use: int, occurrences: list[int]) -> Iterator[Trait]:
    """A rule is rejected that binds a variable and has it as a part. A wrong type for the variable might mend that."""
    anatomy, culprit = sight.anatomy, sight.culprit
    user, rule = anatomy.owners[use], anatomy.trees[culprit].rule
    is_a_part = user in sight.types and _is_leaf(anatomy, user) and anatomy.owners[user] == culprit
    if is_a_part and any(anatomy.owners[other] == culprit for other in occurrences):
        yield (Family.SCOPE, False, rule, anatomy.places[user], sight.premise, *_sources(sight, culprit, user)), rule


def _sources(sight: Sight, holder: int, user: int) -> list[tuple[Hashable, Hashable]]:
    """Where a variable's type is found among those of its binder's parts."""
    parts = [(sight.anatomy.places[n], sight.types[n]) for n in sight.anatomy.slots[holder] if n in sight.types]
    return [(at, way) for at, type_ in parts for way, part in _parts(type_) if part == sight.types.get(user)]


def is_ambiguous(sight: Sight) -> bool:
    """Whether a variable, as a part of the root, could have its type from either of two places in another part's."""
    anatomy = sight.anatomy
    leaves = [slot for slot in anatomy.slots.get(0, ()) if _is_leaf(anatomy, slot) and _is_name(anatomy, slot + 1)]
    places = ([at for at, _ in _sources(sight, 0, leaf)] for leaf in leaves if leaf in sight.types)
    return any(len(set(each)) < len(each) for each in places)


def _role(sight: Sight, user: int, above: dict[int, tuple[int, ...]], other: int) -> Hashable:
    """Of one of two rival binders: where the use is, and whether this one could have given it its type."""
    anatomy = sight.anatomy
    holder = anatomy.owners[other]
    slots = [slot for slot in anatomy.slots[holder] if anatomy.trees[slot].rule.kind == "node"]
    if user in sight.types and slots and slots[0] in sight.types:
        clue: Hashable = any(part == sight.types[user] for _, part in _parts(sight.types[slots[0]]))
    else:
        clue = _first_leaf(anatomy.trees[slots[0]]) if slots else None
    return anatomy.trees[holder].rule, anatomy.places[other], above.get(holder, other < user), clue


def _first_leaf(tree: Tree) -> Hashable:
    if any(child.rule.kind == "node" for child in tree.children):
        return _first_leaf(next(child for child in tree.children if child.rule.kind == "node"))
    return tree.rule, *[type(child.rule.make) for child in tree.children]
