"""`Grammar`, the table of productions for classes that have no annotations, and its translation to sorts."""

from __future__ import annotations

import enum
import inspect
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import GenericAlias
from typing import Annotated, Any, NamedTuple

from tcverify.errors import UsageError
from tcverify.model.annotations import AnnotationReader, Member, UnreadableAnnotation
from tcverify.model.constructors import Scope, constructor_name
from tcverify.model.markers import Binds, Index, Items
from tcverify.model.source import signature_of
from tcverify.model.syntax import Rule, Sort, Syntax, reached_by


class Grammar:
    """A grammar for classes that have no annotations. docs/grammars.md has every form.

    Each keyword is a nonterminal with its alternatives. A tuple is a constructor followed by its positional
    arguments, and `("stmt",)` stands for all of another nonterminal's. Any other alternative is a literal value.

    An argument is a nonterminal, `"term"`; an optional one, `"term?"`; a list, `["term"]`; a pair, `("name", "term")`;
    a dict, `{"name": "term"}`; a set, `{"name"}`; an annotation, such as `int` or `Literal["+"]`; or a constant.
    """

    def __init__(self, start: str, /, **nonterminals: Iterable[object]) -> None:
        self._start = start
        self._nonterminals: dict[str, list[object]] = {}
        for name, alternatives in nonterminals.items():
            if isinstance(alternatives, str) or not isinstance(alternatives, Iterable):
                raise UsageError(f"Grammar: {name} must be a list of alternatives, not {alternatives!r}")
            self._nonterminals[name] = list(alternatives)


@dataclass(frozen=True)
class _Only:
    """An annotation for a field that one rule fills."""

    rule: Rule


class TableReader(AnnotationReader):
    """Reads each field of a `Grammar` as the annotation that it abbreviates, in which a string is a nonterminal."""

    keeps_collections_apart = True

    def __init__(self, grammar: Grammar, width: int, domains: Mapping[Any, Sequence[object]]) -> None:
        super().__init__(width, domains)
        self._table = grammar._nonterminals
        self._named = {name: Sort(name) for name in self._table}
        self._own: Scope = {}  # stands for the table, as against the module of an annotated class
        self._started: set[str] = set()

    def start(self, grammar: Any) -> Sort:
        try:
            start = self._sort(self._annotation(grammar._start), self._own)
        except UnreadableAnnotation as error:
            raise UsageError(str(error)) from None
        for name in self._table:
            self._read(name)
        self._finish()
        built = [rule.make for rule in Syntax(start, self._width, {}, {}).constructors]
        for sort in self._named.values():
            for rule in sort.rules:
                if rule.kind == "node" and rule.make not in built:
                    cause = f"nothing leads from {start.name} to {sort.name}"
                    self.omissions.append(f"no program holds a {rule.name}: {cause}")
        return start

    def nonterminal(self, key: object) -> Sort:
        if not self.has_nonterminal(key):
            raise UsageError(self._lacks(key))
        return self._named[str(key)]

    def has_nonterminal(self, name: object) -> bool:
        return isinstance(name, str) and name in self._named

    def _lacks(self, name: object) -> str:
        return f"the grammar has no nonterminal {name!r}; it has {', '.join(self._named)}"

    def _read(self, name: str) -> Sort:
        sort = self._named[name]
        if name not in self._started:
            self._started.add(name)
            self._alternatives[sort] = [self._alternative(name, each) for each in self._table[name]]
            literals = {type(each) for each in self._table[name]}
            sort.open_to = tuple(cls for cls in (int, str, float) if cls in literals)
        return sort

    def _alternative(self, owner: str, alternative: object) -> Rule | Sort:
        if type(alternative) is not tuple:
            if type(alternative) is str and alternative in self._named and alternative != owner:
                word = f'"{alternative}"'
                advice = f"For that nonterminal's alternatives write ({word},); for the string, (Literal[{word}],)"
                self.warnings.append(f"in {owner}, {word} is a string, though a nonterminal has that name. {advice}")
            return Rule("atom", alternative)
        if alternative and _is_constructor(alternative[0]):
            return self._node(alternative)
        try:
            if not alternative or not _is_form(alternative[0]):
                raise UnreadableAnnotation("it has none")
            return self._sort(self._annotation(alternative[0] if len(alternative) == 1 else alternative), self._own)
        except UnreadableAnnotation as error:
            where = f"the alternative {alternative!r} of {owner}{reached_by(self._path)}"
            raise UsageError(f"Grammar: {where} must start with a constructor or a nonterminal: {error}") from None

    def _node(self, alternative: tuple[Any, ...]) -> Rule:
        make, *fields = alternative
        rule = Rule("node", make, name=constructor_name(make))
        self.parameters[rule], unused = self._arguments(make, len(fields))
        if isinstance(make, type):  # a function's defaults are the user's way to fix an argument
            advice = "it keeps its default. Give it a nonterminal, if only with one value"
            self.omissions += [f"{make.__name__}.{name} is never varied: {advice}" for name in unused]
        for number, field in enumerate(fields):
            self._path.append(rule.field_label(number))
            try:
                annotation = self._annotation(field)
                self._field(rule, self._members(annotation, self._own, ()), annotation, self._own)
            except UnreadableAnnotation as error:
                raise UsageError(f"{error}{reached_by(self._path)}") from None
            self._path.pop()
        return rule

    def _arguments(self, make: Callable[..., object], count: int) -> tuple[list[inspect.Parameter], list[str]]:
        """The parameters that `count` positional arguments fill, and those that they leave at a default."""
        try:
            signature = signature_of(make)
        except (TypeError, ValueError):
            return [], []
        try:
            given = signature.bind(*[None] * count).arguments
        except TypeError as error:
            problem = f"{getattr(make, '__name__', repr(make))} cannot be called with {count} arguments: {error}"
            raise UsageError(f"Grammar: {problem}{reached_by(self._path)}") from None
        parameters = signature.parameters.values()
        unused = [each.name for each in parameters if each.name not in given and each.default is not each.empty]
        return [each for each in parameters if each.name in given and each.kind is not each.VAR_POSITIONAL], unused

    def _annotation(self, field: Any) -> object:
        cls = type(field)
        if cls is str or isinstance(field, type) or typing.get_origin(field) is not None:
            return field
        if cls is Index:
            return Annotated[int, field]
        if cls is tuple and field and _is_constructor(field[0]):
            return _Only(self._node(field))
        if cls is tuple:
            return GenericAlias(tuple, tuple(map(self._annotation, field)))
        if cls is list and len(field) == 2 and isinstance(field[1], Items):
            return Annotated[self._annotation(field[:1]), field[1]]
        if cls in (list, set, frozenset, dict) and len(field) == 1:
            parts = next(iter(field.items())) if cls is dict else field
            return GenericAlias(cls, tuple(map(self._annotation, parts)))
        if cls in (list, set, frozenset, dict) and field:
            advice = 'A list of pairs is written [("name", "term")], and a choice needs a nonterminal of its own'
            raise UnreadableAnnotation(f"{field!r} must hold one nonterminal, not {len(field)}. {advice}")
        if cls in (Binds, Items):
            raise UnreadableAnnotation(f"{cls.__name__} goes with what it speaks of, as in Annotated[..., {field!r}]")
        return _Only(Rule("sequence", cls) if cls in (list, set, frozenset, dict) else Rule("atom", field))

    def _members(self, annotation: Any, scope: Scope, opened: tuple[object, ...]) -> list[Member]:
        if isinstance(annotation, _Only):
            return [("only", annotation.rule)]
        if scope is not self._own or not isinstance(annotation, str | typing.ForwardRef):
            return super()._members(annotation, scope, opened)
        name = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        if name in self._named:
            return [("nonterminal", name)]
        if name.endswith("?") and name[:-1] in self._named:
            return [("atom", type(None), None), ("nonterminal", name[:-1])]
        raise UnreadableAnnotation(self._lacks(name))

    def _sort_of(self, members: list[Member], annotation: object, scope: Scope) -> Sort:
        if len(members) == 1 and members[0][0] == "nonterminal":
            return self._read(members[0][1])
        return super()._sort_of(members, annotation, scope)

    def _rules_of(self, member: Member, sort: Sort, scope: Scope) -> Sequence[Rule | Sort]:
        if member[0] == "nonterminal":
            return [self._read(member[1])]
        return [member[1]] if member[0] == "only" else super()._rules_of(member, sort, scope)


class Scoped(NamedTuple):
    """A grammar that is an annotation, with the function whose globals give meaning to the names that it quotes."""

    annotation: object
    function: Callable[..., object]


class MixedReader(AnnotationReader):
    """Also reads a `Scoped`, and a `Grammar` that stands as an annotation, as in `tuple[grammar, bool]`."""

    def __init__(self, width: int, domains: Mapping[Any, Sequence[object]]) -> None:
        super().__init__(width, domains)
        self._tables: dict[Grammar, tuple[TableReader, Sort]] = {}

    def start(self, grammar: object) -> Sort:
        if isinstance(grammar, Scoped):
            self._scopes.append(dict(getattr(inspect.unwrap(grammar.function), "__globals__", {})))
            grammar = grammar.annotation
        return super().start(grammar)

    def nonterminal(self, key: object) -> Sort:
        tables = [reader for reader, _ in self._tables.values() if reader.has_nonterminal(key)]
        return tables[0].nonterminal(key) if tables else super().nonterminal(key)

    def _members(self, annotation: Any, scope: Scope, opened: tuple[object, ...]) -> list[Member]:
        if isinstance(annotation, Grammar):
            return [("table", annotation)]
        return super()._members(annotation, scope, opened)

    def _sort_of(self, members: list[Member], annotation: object, scope: Scope) -> Sort:
        if all(member[0] != "table" for member in members):
            return super()._sort_of(members, annotation, scope)
        if len(members) > 1:
            raise UnreadableAnnotation("a Grammar cannot be part of a union; give it the other alternatives")
        grammar = members[0][1]
        if grammar not in self._tables:
            domains = {key: values for key, values in self._domains.items() if isinstance(key, type)}
            reader = TableReader(grammar, self._width, domains)
            self._tables[grammar] = reader, reader.start(grammar)
            self.omissions += reader.omissions
            self.warnings += reader.warnings
            self.parameters |= reader.parameters
            self.domains_used |= reader.domains_used
        return self._tables[grammar][1]


def _is_constructor(head: object) -> bool:
    return callable(head) and not isinstance(head, enum.Enum) and typing.get_origin(head) is None


def _is_form(head: object) -> bool:
    """Whether it says what may stand at a position, and is no mere constant."""
    return type(head) in (str, list, tuple, dict, set, frozenset) or typing.get_origin(head) is not None
