"""Choosing the fields that a printed program leaves out: constants, and source positions at their usual value."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import re
from collections.abc import Mapping, Sequence
from inspect import Parameter

from tcverify.model.examples import tree_of
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import Unreadable
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, counted_collection, size_of, sorts_below

_POSITION = re.compile(
    r"(start_?|end_?)?(line(_?no|_?num(ber)?)?|col(umn|_offset|_?no)?)|span|(src|source)_?(pos|loc)", re.I
)
#: These may also mean a place in a tuple or in the heap.
_PERHAPS_A_POSITION = re.compile(r"pos(ition)?|loc(ation)?|info|meta", re.I)
_OPTIONAL = re.compile(r"\||Optional|Union")
_WORDS = str, int, float, enum.Enum


def imply_fields(syntax: Syntax, parameters: Mapping[Rule, Sequence[Parameter]]) -> None:
    """Set `Rule.implied` and `Rule.positions`. A short form is given only where it can mean nothing else."""
    chooser = _Chooser(syntax, parameters)
    chosen = {rule: usual for rule in syntax.constructors if (usual := chooser.usual_fields(rule))}
    for sort in syntax.sorts if chosen else ():
        for rule in [rule for rule in sort.rules if rule in chosen]:
            for rival in [each for each in sort.rules if each is not rule and each.make is rule.make]:
                for number in [n for n in chosen[rule] if not _are_alike(rule, rival, n)]:
                    del chosen[rule][number]  # it tells the two apart, as an operator does
    for sort in syntax.sorts if chosen else ():
        for rule in [rule for rule in sort.rules if rule in chosen]:
            is_word = len(chosen[rule]) == len(rule.fields)
            has_namesake = any(each is not rule and each.name == rule.name for each in sort.rules)
            is_literal = any(each.kind == "atom" and rule.name in repr(each.make).lower() for each in sort.rules)
            if has_namesake or (is_word and (str in sort.open_to or is_literal)):
                del chosen[rule]
    # The innermost first, since the node of a position may have a short form of its own.
    for rule in sorted(chosen, key=lambda rule: sum(map(size_of, chosen[rule].values()))):
        rule.implied = {number: to_sexpr(tree, rule.fields[number]) for number, tree in chosen[rule].items()}


def _are_alike(rule: Rule, rival: Rule, number: int) -> bool:
    if number >= len(rival.fields):
        return True
    mine, theirs = ([each.make for each in one.fields[number].rules] for one in (rule, rival))
    return len(mine) == len(theirs) and all(a is b or repr(a) == repr(b) for a, b in zip(mine, theirs, strict=True))


class _Chooser:
    def __init__(self, syntax: Syntax, parameters: Mapping[Rule, Sequence[Parameter]]) -> None:
        self._syntax, self._parameters, self._space = syntax, parameters, Space(syntax)
        for rule in syntax.constructors:
            rule.positions = frozenset(n for n in range(len(rule.fields)) if self._is_position(rule, n))
        #: The sorts of what a program is about, though there be only one: the `x` of `(var x)`, or a record's label.
        self._subjects = {field for rule in syntax.rules if rule.kind == "sequence" for field in rule.fields}
        for sort in syntax.sorts:
            if any(cls.__name__ in syntax.domains for cls in sort.open_to if cls in _WORDS):
                self._subjects.add(sort)
            nodes = [rule for rule in sort.rules if rule.kind == "node"]
            for rule in nodes:
                own = [n for n in range(len(rule.fields)) if not self._is_incidental(rule, n)]
                if all(_is_constant(rule.fields[n]) for n in own):
                    rare = [n for n in own if len(nodes) == 1 or not all(_has_the_like(o, rule, n) for o in nodes)]
                    self._subjects.update(rule.fields[n] for n in rare[:1])

    def usual_fields(self, rule: Rule) -> dict[int, Tree]:
        """The fields that may be left out, each with the value that it then has."""
        usual = {}
        for number, sort in enumerate(rule.fields if rule.make is not counted_collection else ()):
            if self._is_incidental(rule, number) or (_is_constant(sort) and not self._is_telling(rule, number)):
                usual[number] = self._space.least_tree(sort)
                parameter = self._parameter(rule, number)
                if parameter and parameter.default is not parameter.empty and not _is_constant(sort):
                    with contextlib.suppress(Unreadable):
                        default = tree_of(parameter.default, sort)
                        usual[number] = default if default.rule in sort.rules else usual[number]
        return usual

    def _is_telling(self, rule: Rule, number: int) -> bool:
        """Whether a constant is worth printing: the subject's name or number, or an optional part's absence."""
        sort, parameter = rule.fields[number], self._parameter(rule, number)
        if sort.rules[0].make is None:
            return parameter is not None and bool(_OPTIONAL.search(str(parameter.annotation)))
        return isinstance(sort.rules[0].make, _WORDS) and sort in self._subjects

    def _is_incidental(self, rule: Rule, number: int) -> bool:
        """Whether the field is a source position, or a constant that is a default or repeats the constructor's name."""
        parameter = self._parameter(rule, number)
        has_default = parameter is not None and parameter.default is not parameter.empty
        sort = rule.fields[number]
        is_tag = _is_constant(sort) and (has_default or str(sort.rules[0].make).lower() == rule.name)
        return is_tag or number in rule.positions

    def _is_position(self, rule: Rule, number: int) -> bool:
        """Its name must say so. If it varies, so must something else, since a game too may have lines and columns."""
        sort, parameter = rule.fields[number], self._parameter(rule, number)
        names = [sort.name, parameter.name if parameter else ""]
        is_uncompared = names[1] in _uncompared(rule.make)
        is_named = any(map(_POSITION.fullmatch, names))
        is_hinted = is_named or is_uncompared or any(map(_PERHAPS_A_POSITION.fullmatch, names))
        if number in rule.indices or not is_hinted or not self._is_flat(sort):
            return False
        if len(sort.rules) == 1 and not sort.rules[0].fields:
            return True
        if any(each.kind == "atom" and type(each.make) not in (int, type(None)) for each in sort.rules):
            return False
        if is_uncompared or (parameter is not None and parameter.default is not parameter.empty):
            return True
        owners = sum(any(each.name == names[1] for each in own) for own in self._parameters.values())
        has_a_line = any(each.name.lower().startswith("line") for each in self._parameters.get(rule, ()))
        is_compound = any(each.kind != "atom" for each in sort.rules)
        is_likely = owners > 1 and ((is_named and has_a_line) or is_compound)
        return is_likely and self._space.extent()[0] == UNBOUNDED  # unlike the moves of a game, terms nest

    def _is_flat(self, sort: Sort) -> bool:
        """Whether it is made of numbers and the like, and holds no terms."""
        if self._space.least_size(sort) == UNBOUNDED:
            return False
        below = sorts_below(sort)
        is_recursive = any(sort in rule.fields for each in below for rule in each.rules)
        return not is_recursive and all(sum(rule.kind == "node" for rule in each.rules) <= 1 for each in below)

    def _parameter(self, rule: Rule, number: int) -> Parameter | None:
        known = self._parameters.get(rule, ())
        return known[number] if number < len(known) else None


def _has_the_like(other: Rule, rule: Rule, number: int) -> bool:
    """Whether another constructor has such a field too, as all have a tag."""
    if rule.field_names:
        return rule.field_names[number] in other.field_names
    return other.fields[-1:] == (rule.fields[number],)


def _is_constant(sort: Sort) -> bool:
    """Whether it has one value, which holds no node."""
    if len(sort.rules) != 1 or sort.items or sort.rules[0].kind == "node":
        return False
    return all(map(_is_constant, sort.rules[0].fields))


def _uncompared(make: object) -> list[str]:
    fields = dataclasses.fields(make) if dataclasses.is_dataclass(make) else ()
    return [field.name for field in fields if not field.compare]
