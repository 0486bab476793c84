"""A grammar as algebraic datatypes: the one description from which the starter code of every language is written.

Nonterminals that share a constructor become one datatype, since few languages let a constructor have two types.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from tcverify.errors import UsageError
from tcverify.model.printing import sole_collection, spell
from tcverify.model.syntax import Rule, Sort, Syntax, counted_collection

#: Starter code reads `[a b]` as a node with this head, and a lone word as a node with no parts.
BRACKET = "["
_SCALARS = {int: "int", float: "float", str: "string", bool: "bool"}
#: In the order in which a reader tries them: any word is a string.
_WRAPPERS = {"list": "Items", "int": "Number", "float": "Real", "string": "Text"}


@dataclass(frozen=True)
class Shape:
    """The type of a field."""

    #: "int", "float", "string", "bool", "list", "pair", "option" or "data".
    kind: str
    parts: tuple[Shape, ...] = ()
    datatype: Datatype | None = None
    #: How an option is spelt when it is empty.
    absent: str = ""


@dataclass
class Field:
    name: str
    shape: Shape
    #: The strings that it may be, if it cannot be any other.
    words: Sequence[str] = ()


@dataclass(frozen=True)
class Form:
    """One way to write a case: its head, how many parts follow, and which of those are its fields."""

    head: str
    length: int
    kept: tuple[int, ...]


@dataclass
class Case:
    name: str
    fields: list[Field]
    #: The first is the one to print. A wrapper has none: it is written as its one field is, like the 1 of `Term | int`.
    forms: list[Form]


@dataclass(eq=False)
class Datatype:
    name: str
    cases: list[Case] = field(default_factory=list)

    @property
    def wrappers(self) -> list[Case]:
        return [
            each for kind in _WRAPPERS for each in self.cases if not each.forms and each.fields[0].shape.kind == kind
        ]

    @property
    def is_record(self) -> bool:
        return [each.name for each in self.cases] == [self.name]


class Description:
    """The datatypes of programs and, if `types` is given, of their types. Names are still the reference's own."""

    def __init__(self, syntax: Syntax, types: Syntax | None) -> None:
        self._sorts = list(dict.fromkeys([*syntax.sorts, *(types.sorts if types else ())]))
        self._own = set(syntax.rules)
        self._by_class = {rule.make: rule for rule in reversed(syntax.constructors)}
        self._families = self._merged()
        self._datatypes: dict[Sort, Datatype] = {}
        self.datatypes: list[Datatype] = []
        self.program = self._shape(syntax.start)
        self.result = self._shape(types.start) if types else None
        numbers = [rule.make for sort in self._sorts for rule in sort.rules if type(rule.make) in (int, float)]
        if not all(type(each) is int or math.isfinite(each) for each in numbers):
            raise UsageError("starter code cannot read inf or nan; leave them out of the grammar")
        self.largest_int = max((abs(each) for each in numbers if type(each) is int), default=0)

    def _merged(self) -> dict[Sort, list[Sort]]:
        """For each sort, all that are linked to it by shared constructors or members of an enum."""
        from networkx import utils

        linked = utils.UnionFind()
        for sort in self._sorts:
            shared = [rule for rule in sort.rules if rule.kind == "node" or isinstance(rule.make, enum.Enum)]
            linked.union(sort, *map(self._identity, shared))
        return {sort: [other for other in self._sorts if linked[other] is linked[sort]] for sort in self._sorts}

    def _identity(self, rule: Rule) -> object:
        """The same for two rules that are one case. Types were read apart from programs, so have rules of their own."""
        if rule.kind == "atom":
            return type(rule.make), repr(rule.make)
        if rule.kind == "sequence":
            return rule.fields
        return rule if rule in self._own or rule.make is counted_collection else self._by_class.get(rule.make, rule)

    def _shape(self, sort: Sort) -> Shape:
        rules = _present(sort)
        shape = self._native(sort, rules) or Shape("data", datatype=self._datatype(sort))
        return shape if len(rules) == len(sort.rules) else Shape("option", (shape,), absent=spell(None, sort))

    def _native(self, sort: Sort, rules: list[Rule]) -> Shape | None:
        """A type that every language has already, if one holds all that may stand here."""
        classes = {type(rule.make) if rule.kind == "atom" else None for rule in rules}
        if len(classes) == 1 and (cls := classes.pop()) in _SCALARS:
            return Shape(_SCALARS[cls])
        if sort.items and all(_is_list(rule, sort) for rule in rules):
            return Shape("list", (self._shape(sort.items[1]),))
        if [(rule.kind, len(rule.fields)) for rule in rules] == [("sequence", 2)]:
            return Shape("pair", tuple(map(self._shape, rules[0].fields)))
        return None

    def _datatype(self, sort: Sort) -> Datatype:
        if sort in self._datatypes:
            return self._datatypes[sort]
        family = sorted(self._families[sort], key=lambda each: (not each.name.isidentifier(), -len(_present(each))))
        datatype = Datatype(self._name(family))
        self._datatypes |= dict.fromkeys(family, datatype)
        self.datatypes.append(datatype)
        cases: dict[object, Case] = {}
        for member in family:
            for rule in _present(member):
                key, case = self._case(rule, member)
                known = cases.setdefault(key, case)
                known.forms += [form for form in case.forms if form not in known.forms]
        datatype.cases = list(cases.values())
        _require_distinct(datatype, family)
        return datatype

    def _name(self, family: list[Sort]) -> str:
        """What the reference calls the widest of the sorts; or else their enum, their base class or their field."""
        widest, rules = family[0], [rule for sort in family for rule in _present(sort)]
        if widest.name.isidentifier() and widest.name != repr(rules[0]):
            return widest.name
        classes = [type(rule.make) if rule.kind == "atom" else rule.make for rule in rules]
        if all(isinstance(cls, type) and cls.__module__ != "builtins" for cls in classes):
            for base in classes[0].__mro__:
                if base.__module__ not in ("builtins", "abc", "enum", "typing") and all(
                    base in c.__mro__ for c in classes
                ):
                    return str(base.__name__)
        if all(rule.kind == "sequence" for rule in rules):
            return "Tuple"
        uses = (zip(rule.field_names, rule.fields, strict=False) for sort in self._sorts for rule in sort.rules)
        unnamed = "Term" if self._sorts[0] in family else "Type"
        return next((name for pairs in uses for name, sort in pairs if sort in family), unnamed)

    def _case(self, rule: Rule, sort: Sort) -> tuple[object, Case]:
        if rule is sole_collection(sort):  # it is written with no head
            sort = rule.fields[0]
            rule = sort.rules[0]
        if wrapped := self._wrapped(rule, sort):
            return wrapped, Case(_WRAPPERS[wrapped.kind], [Field("value", wrapped)], [])
        key = self._identity(rule)
        if rule.kind == "atom":
            word = spell(rule.make, sort)
            return key, Case(word.rpartition(".")[2] if word[0] == "#" else word, [], [Form(word, 0, ())])
        rule = key if isinstance(key, Rule) else rule
        # Constants and source positions say nothing to a checker. A type that no program holds is written in full.
        kept = tuple(n for n in range(len(rule.fields)) if n not in rule.implied or rule not in self._own)
        head = rule.name if rule.kind == "node" else BRACKET
        forms = [Form(head, len(kept), tuple(range(len(kept)))), Form(head, len(rule.fields), kept)]
        name = rule.make.__name__ if isinstance(rule.make, type) else rule.name
        return key, Case(name, [self._field(rule, n) for n in kept], list(dict.fromkeys(forms)))

    def _wrapped(self, rule: Rule, sort: Sort) -> Shape | None:
        """The shape of a number, a name or a list that stands bare among other things."""
        if rule.kind == "atom":
            cls = type(rule.make)
            return Shape(_SCALARS[cls]) if cls in (int, float) or (cls is str and str in sort.open_to) else None
        return Shape("list", (self._shape(sort.items[1]),)) if sort.items and _is_list(rule, sort) else None

    def _field(self, rule: Rule, number: int) -> Field:
        sort = rule.fields[number]
        name = rule.field_names[number] if rule.field_names else sort.name if sort.name.isidentifier() else "item"
        shape = self._shape(sort)
        is_closed = shape.kind == "string" and not sort.open_to
        return Field(name, shape, [each.make for each in sort.rules] if is_closed else ())


def _present(sort: Sort) -> list[Rule]:
    """The rules apart from None, which makes the others optional."""
    return [rule for rule in sort.rules if rule.make is not None] or sort.rules


def _is_list(rule: Rule, sort: Sort) -> bool:
    assert sort.items is not None
    return rule.kind == "sequence" and rule.make is sort.items[0] and all(f is sort.items[1] for f in rule.fields)


def _require_distinct(datatype: Datatype, family: list[Sort]) -> None:
    """A reader chooses a case by the head and the number of parts alone."""
    written = [f"{form.head}{' _' * form.length}" for case in datatype.cases for form in case.forms]
    written += [f"a bare {case.fields[0].shape.kind}" for case in datatype.wrappers]
    for each in written:
        if written.count(each) > 1:
            where = " and ".join(sort.name for sort in family)
            shown = f"[{each[2:]}]" if each.startswith(BRACKET) else each
            raise UsageError(f"starter code cannot tell apart two alternatives of {where}: both are written as {shown}")
