"""Reading a grammar from the annotations of the user's classes."""

from __future__ import annotations

import abc
import builtins
import enum
import inspect
import re
import types
import typing
from collections.abc import Collection, Iterable, Mapping, MutableMapping, MutableSequence, MutableSet, Sequence, Set
from typing import Any, TypeAlias

from tcverify.errors import UsageError
from tcverify.model.constructors import (
    BadConstructor,
    Scope,
    constructor_name,
    homes_of,
    is_instantiated,
    parameters_of,
    scope_of,
    subclasses_of,
)
from tcverify.model.lowering import lower
from tcverify.model.markers import Binds, Index, Items, both, bounds_in
from tcverify.model.syntax import Rule, Sort, reached_by

__all__ = ["AnnotationReader", "Member", "Scope", "UnreadableAnnotation"]

#: One alternative of an annotation: a word for its kind, such as "class" or "atom", and what that kind needs.
Member: TypeAlias = tuple[Any, ...]

_DEFAULT_DOMAINS = ((str, ("x", "y")), (int, (0, 1)), (float, (0.0, 0.5)), (Index, (0, 1, 2)))
_READABLE = (
    "a class, a union, Literal[...], an Enum, bool, str, int, float, X | None, tuple[X, ...], list[X], set[X] or "
    "dict[K, V]"
)
_EMPTY = inspect.Parameter.empty
#: The class that is built for each generic collection.
_COLLECTIONS: Mapping[object, type] = {
    **dict.fromkeys((list, MutableSequence), list),
    **dict.fromkeys((Sequence, Collection, Iterable), tuple),
    **dict.fromkeys((set, MutableSet), set),
    **dict.fromkeys((frozenset, Set), frozenset),
    **dict.fromkeys((dict, Mapping, MutableMapping), dict),
}


class UnreadableAnnotation(Exception):
    """An annotation that describes no finite set of values."""


class AnnotationReader:
    """Turns annotations into sorts. Positions that admit the same things get the same sort."""

    #: See `lowering.lower`.
    keeps_collections_apart = False

    def __init__(self, width: int, domains: Mapping[Any, Sequence[object]]) -> None:
        self.domains_used: dict[str, list[object]] = {}
        #: See `Syntax`.
        self.omissions: list[str] = []
        self.warnings: list[str] = []
        #: The parameter that each field of a constructor is passed as, where that is known.
        self.parameters: dict[Rule, list[inspect.Parameter]] = {}
        self._width = width
        self._domains: dict[Any, Sequence[object]] = {**dict(_DEFAULT_DOMAINS), **domains}
        for key, values in self._domains.items():
            is_listed = isinstance(values, Sequence) and not isinstance(values, str) and values
            if not isinstance(key, type | str) or not is_listed:
                raise UsageError(f"domains must map a class to a list of its values, not {key!r} to {values!r}")
        self._sorts: dict[frozenset[Member], Sort] = {}
        self._rules: dict[Member, Rule] = {}
        self._collections: dict[Member, Sort] = {}
        self._alternatives: dict[Sort, list[Rule | Sort]] = {}  # of the sorts that have no rules yet
        self._seen: Scope = {}  # the classes met so far, for those defined inside a function
        self._scopes: list[Scope] = []
        self._aliases: list[object] = []  # every annotation that may quote a name
        self._stood_for: dict[type, str] = {}  # the classes that were passed over for others, with the reason
        self._path: list[str] = []  # the fields that led to the annotation being read

    def start(self, grammar: object) -> Sort:
        self._aliases.append(grammar)
        try:
            start = self._sort(grammar, {})
        except UnreadableAnnotation as error:
            raise UsageError(f"cannot read the grammar: {error}. Give a class, a union or a Grammar") from None
        self._finish()
        return start

    def nonterminal(self, key: object) -> Sort:
        """The sort that a key of `limits` means: a class or a union of the grammar, or the name of one."""
        known = {rule for sort in self._sorts.values() for rule in sort.rules}
        try:
            scope = {name: value for scope in self._scopes for name, value in scope.items()}
            sort = self._sort(key, scope)
            self._lower()
            if any(rule.kind == "node" and rule in known for rule in sort.rules):
                return sort
        except UnreadableAnnotation:
            pass
        raise UsageError(f"a limit is given for {getattr(key, '__name__', key)}, which is not in the grammar")

    def _lower(self) -> None:
        lower(self._alternatives, self.keeps_collections_apart)
        self._alternatives.clear()

    def _finish(self) -> None:
        self._lower()
        for cls, reason in self._stood_for.items():
            if ("class", cls) not in self._rules:
                self.omissions.append(f"no program holds a plain {cls.__name__}: {reason}")
        for key in self._domains:
            if isinstance(key, str) and key not in self.domains_used:
                advice = "a class, or the name of a field of an annotated class, to a list of its values"
                raise UsageError(f"domains must map {advice}, and the grammar has no field {key!r}")

    def _sort(self, annotation: object, scope: Scope) -> Sort:
        return self._sort_of(self._members(annotation, scope, ()), annotation, scope)

    def _sort_of(self, members: list[Member], annotation: object, scope: Scope) -> Sort:
        members = list(dict.fromkeys(members))
        _require_unmarked(members)
        listed = [member[1] for member in members if member[0] == "class"]
        name = listed[0].__name__ if len(members) == len(listed) == 1 else None
        try:
            members = list(dict.fromkeys(each for member in members for each in self._concrete(member, listed)))
        except BadConstructor as error:
            raise UsageError(f"{error}{reached_by(self._path)}") from None
        key = frozenset(members)
        if key in self._sorts:
            return self._sorts[key]
        sort = self._sorts[key] = Sort(name or self._alias(annotation, scope) or "")
        self._seen.update({member[1].__name__: member[1] for member in members if member[0] == "class"})
        try:
            self._alternatives[sort] = [each for member in members for each in self._rules_of(member, sort, scope)]
        except UnreadableAnnotation:
            del self._sorts[key]
            raise
        names = (each.name if isinstance(each, Sort) else repr(each) for each in self._alternatives[sort])
        sort.name = sort.name or self._alias(annotation, scope) or " | ".join(dict.fromkeys(names))
        return sort

    def _members(self, annotation: Any, scope: Scope, opened: tuple[object, ...]) -> list[Member]:
        """The alternatives of an annotation, with unions, aliases and quoted names opened; then its marks."""
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is not None:
            self._aliases.append(annotation)
        inner: Sequence[object]
        if isinstance(annotation, str | typing.ForwardRef):
            inner = [self._resolve(annotation, scope)]
        elif type(origin or annotation).__name__ == "TypeAliasType":
            inner = [_value_of(origin or annotation, arguments)]
        elif isinstance(annotation, typing.NewType):
            inner = [annotation.__supertype__]
        elif origin in (typing.Union, types.UnionType):
            inner = arguments
        elif origin in (typing.Annotated, typing.Final):
            inner = arguments[:1]
        else:
            return self._plain_members(annotation, origin, arguments)
        if annotation in opened:
            return []
        members = [member for each in inner for member in self._members(each, scope, (*opened, annotation))]
        if len(inner) > 1:
            _require_unmarked(members)
        return _annotated(members, arguments[1:]) if origin is typing.Annotated else members

    def _plain_members(self, annotation: Any, origin: object, arguments: tuple[object, ...]) -> list[Member]:
        if annotation is None or annotation is type(None):
            return [("atom", type(None), None)]
        if origin is typing.Literal:
            return [("atom", type(value), value) for value in arguments]
        if origin in _COLLECTIONS and len(arguments) == (2 if _COLLECTIONS[origin] is dict else 1):
            cls = _COLLECTIONS[origin]
            bounds = Items(distinct_by=0) if cls is dict else Items(distinct=cls in (set, frozenset))
            return [("collection", cls, arguments, bounds)]
        if origin is tuple and arguments[1:] == (...,):
            return [("collection", tuple, arguments[:1], Items())]
        if origin is tuple and annotation is not typing.Tuple:  # noqa: UP006
            return [("tuple", arguments)]
        if isinstance(annotation, type) and origin is None and annotation is not Any:
            if annotation in self._domains:
                return [("domain", annotation)]
            if annotation is bool:
                return [("atom", bool, False), ("atom", bool, True)]
            if issubclass(annotation, enum.Flag):
                advice = "List the combinations that matter in a Grammar"
                self.omissions.append(f"a {annotation.__name__} is always one flag, never none or several. {advice}")
            if issubclass(annotation, enum.Enum):
                return [("atom", annotation, member) for member in annotation]
            if annotation.__module__ != "builtins":
                return [("class", annotation)]
        raise UnreadableAnnotation(f"{getattr(annotation, '__name__', annotation)} is not {_READABLE}")

    def _resolve(self, name: str | typing.ForwardRef, scope: Scope) -> object:
        text = name if isinstance(name, str) else name.__forward_arg__
        names = dict(self._seen)
        for other in (*reversed(self._scopes), scope):
            names.update(other)
        names.update({name: cls for name, cls in self._seen.items() if "<locals>" in cls.__qualname__})
        for word in re.findall(r"(?<![\w.'\"])[^\W\d]\w*", text):
            if word not in names and not hasattr(builtins, word) and (homes := homes_of(self._aliases, word)):
                if any(home[word] != homes[0][word] for home in homes):
                    modules = " and ".join(home["__name__"] for home in homes)
                    raise UnreadableAnnotation(f"{word!r} means different things in {modules}; write it unquoted")
                self._scopes.append(homes[0])
                names = homes[0] | names
        try:
            return eval(text, vars(typing) | names)
        except Exception as error:
            raise UnreadableAnnotation(f"{text!r} raises {type(error).__name__}: {error}") from None

    def _rules_of(self, member: Member, sort: Sort, scope: Scope) -> Sequence[Rule | Sort]:
        match member:
            case ("atom", _, value):
                return [self._rules.setdefault(member, Rule("atom", value))]
            case ("domain", key):
                values = self.domains_used[key if isinstance(key, str) else key.__name__] = list(self._domains[key])
                sort.open_to += (key,) if key is not Index and isinstance(key, type) else (type(values[0]),)
                return [self._atom(value) for value in values]
            case ("class", cls):
                return [self._rules.get(member) or self._constructor(cls)]
        return [self._collections.get(member) or self._collection(member, scope)]

    def _atom(self, value: object) -> Rule:
        try:
            return self._rules.setdefault(("atom", type(value), value), Rule("atom", value))
        except TypeError:  # it is unhashable
            return self._rules.setdefault(("object", id(value)), Rule("atom", value))

    def _collection(self, member: Member, scope: Scope) -> Sort:
        collection = self._collections[member] = Sort("[...]")
        arguments = member[1 if member[0] == "tuple" else 2]
        try:
            parts = tuple(self._sort(each, scope) for each in arguments)
        except UnreadableAnnotation:
            del self._collections[member]
            raise
        names = [part.name or self._alias(each, scope) or "..." for part, each in zip(parts, arguments, strict=True)]
        if member[0] == "tuple":
            collection.name, collection.rules = f"[{' '.join(names)}]", [Rule("sequence", tuple, parts)]
            return collection
        _, cls, _, bounds = member
        item = Sort(f"[{' '.join(names)}]", [Rule("sequence", tuple, parts)]) if cls is dict else parts[0]
        collection.name = f"[{names[0]}]" if cls in (list, tuple) else f"{cls.__name__}[{', '.join(names)}]"
        collection.items, collection.bounds = (cls, item), None if bounds == Items() else bounds
        lengths = [bounds.min] if collection.bounds else range(self._width + 1)  # `settle_collections` adds the rest
        collection.rules = [Rule("sequence", cls, (item,) * length) for length in lengths]
        return collection

    def _field(self, rule: Rule, members: list[Member], annotation: object, scope: Scope) -> None:
        """Give a constructor its next field."""
        number, marks = len(rule.fields), [member[1] for member in members if member[0] == "mark"]
        members = [member for member in members if member[0] != "mark"]
        index = next((mark for mark in marks if isinstance(mark, Index)), None)
        if index is not None:
            members = [("domain", Index) if member == ("domain", int) else member for member in members]
        rule.fields += (self._sort_of(members, annotation, scope),)
        if index is not None:
            rule.indices = {**rule.indices, number: index}
        if kinds := tuple(mark.kind for mark in reversed(marks) if isinstance(mark, Binds)):
            rule.binds = {**rule.binds, number: kinds}

    def _constructor(self, cls: type) -> Rule:
        rule = self._rules["class", cls] = Rule("node", cls, name=constructor_name(cls))
        scope = scope_of(cls)
        if not any(scope is other for other in self._scopes):
            self._scopes.append(scope)
        try:
            parameters = parameters_of(cls)
        except BadConstructor as error:
            raise UsageError(f"{error}{reached_by(self._path)}") from None
        self.parameters[rule] = []
        for parameter in parameters:
            name, annotation, optional = parameter.name, parameter.annotation, parameter.default is not _EMPTY
            self._path.append(where := f"{cls.__name__}.{name}")
            try:
                if listed := [key for key in (where, name) if key in self._domains]:
                    self._field(rule, [("domain", listed[0])], None, scope)
                elif annotation is _EMPTY:
                    raise UnreadableAnnotation("it has none; annotate it, or describe the class with a Grammar")
                else:
                    self._field(rule, self._members(annotation, scope, ()), annotation, scope)
                rule.field_names += (name,)
                rule.by_keyword |= parameter.kind is parameter.KEYWORD_ONLY
                self.parameters[rule].append(parameter)
            except UnreadableAnnotation as error:
                # Only a field that says nothing of its values is left at its default: it is the checker's scratch.
                if not optional or annotation not in (_EMPTY, Any, object, "Any", "object"):
                    advice = " If the checker fills it in, declare it with field(init=False)." if optional else ""
                    route = reached_by(self._path[:-1])
                    raise UsageError(f"cannot read the annotation of {where}{route}: {error}.{advice}") from None
                rule.by_keyword = True
                advice = "Annotate it with the values that it can have"
                self.omissions.append(f"{where} is never varied: it keeps its default. {advice}")
            self._path.pop()
        return rule

    def _concrete(self, member: Member, listed: list[type]) -> list[Member]:
        """A base class stands for its subclasses, and for itself too if it has fields of its own."""
        if member[0] != "class":
            return [member]
        cls = member[1]
        subclasses, replaced = subclasses_of(cls)
        self._stood_for |= dict.fromkeys(replaced, "of the classes of that name, only the latest is searched")
        if not subclasses or any(sub in listed for sub in subclasses):
            return [member]
        below = [each for sub in subclasses for each in self._concrete(("class", sub), [])]
        if not inspect.isabstract(cls) and any(each.default is _EMPTY for each in parameters_of(cls)):
            return (
                [member] if len(listed) > 1 else [member, *below]
            )  # a union spells out the constructors that it means
        declared_abstract = inspect.isabstract(cls) or abc.ABC in cls.__bases__
        if not declared_abstract and (len(listed) > 1 or is_instantiated(cls)):
            advice = "To search it too, list it in a union beside them; if it is abstract, derive it from abc.ABC"
            self._stood_for[cls] = f"it stands for its subclasses. {advice}"
        return below

    def _alias(self, annotation: Any, scope: Scope) -> str | None:
        """The name that the user gave a union."""
        if typing.get_origin(annotation) is typing.Annotated and not self._held_as(annotation, scope):
            annotation = typing.get_args(annotation)[0]
        if isinstance(annotation, str | typing.ForwardRef):
            text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
            if text.isidentifier():
                return text
        if type(annotation).__name__ == "TypeAliasType":
            return str(annotation.__name__)
        return self._held_as(annotation, scope)

    def _held_as(self, annotation: object, scope: Scope) -> str | None:
        if typing.get_origin(annotation) is None:
            return None
        for names in (scope, *self._scopes):
            for name, value in names.items():
                if typing.get_origin(value) is not None and value == annotation:
                    return name
        return None


def _value_of(alias: Any, arguments: tuple[object, ...]) -> object:
    """What a `type` statement stands for, with these arguments in place of its parameters."""
    try:
        value, given = alias.__value__, dict(zip(alias.__type_params__, arguments, strict=False))
        return value[tuple(given[each] for each in value.__parameters__)] if given else value
    except Exception as error:
        raise UnreadableAnnotation(f"the alias {alias.__name__} raises {error!r}") from None


def _annotated(members: list[Member], metadata: Sequence[object]) -> list[Member]:
    """The members with any bounds applied to their collections, and followed by any marks for their field."""
    metadata = [each() if each is Binds or each is Index else each for each in metadata]
    if any(isinstance(each, Items) for each in metadata) and all(member[0] != "collection" for member in members):
        raise UnreadableAnnotation("Items belongs directly on a list, a set, a dict or a tuple[X, ...]")
    bounds = bounds_in(metadata)
    members = [(*each[:3], both(each[3], bounds)) if each[0] == "collection" else each for each in members]
    return members + [("mark", each) for each in metadata if isinstance(each, Binds | Index)]


def _require_unmarked(members: list[Member]) -> None:
    for member in members:
        if member[0] == "mark":
            name = type(member[1]).__name__
            raise UnreadableAnnotation(f"{name} belongs on a whole field of a constructor, outside any list or union")
