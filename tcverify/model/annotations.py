"""Reading a grammar from the annotations of the user's classes."""

from __future__ import annotations

import abc
import collections.abc
import dataclasses
import enum
import inspect
import re
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from tcverify.errors import UsageError
from tcverify.model.source import signature_of, source_of
from tcverify.model.syntax import Rule, Sort

#: The names that an annotation can see.
Scope: TypeAlias = dict[str, Any]
#: One alternative of an annotation: a word for its kind, such as "class" or "atom", and what that kind needs.
Member: TypeAlias = tuple[Any, ...]

_DEFAULT_DOMAINS = ((str, ("x", "y")), (int, (0, 1)), (float, (0.0, 0.5)))
_READABLE = "a class, a union, Literal[...], an Enum, bool, str, int, float, X | None, tuple[X, ...] or list[X]"


def constructor_name(make: object) -> str:
    """`IsZero` is written `iszero`, and `True_` is written `true`."""
    name = re.sub(r"\W", "", getattr(make, "__name__", "node"))
    return name.strip("_").lower() or "node"


class _Unreadable(Exception):
    """An annotation that describes no finite set of values."""


class AnnotationReader:
    """Turns annotations into sorts. Positions that admit the same things get the same sort."""

    def __init__(self, width: int, domains: Mapping[type, Sequence[object]]) -> None:
        self.domains_used: dict[str, list[object]] = {}
        #: What the classes allow and the grammar leaves out, as sentences.
        self.omissions: list[str] = []
        self._width = width
        self._domains: dict[type, Sequence[object]] = {**dict(_DEFAULT_DOMAINS), **domains}
        for cls, values in self._domains.items():
            if not isinstance(cls, type) or isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise UsageError(f"domains must map a class to a list of its values, not {cls!r} to {values!r}")
        self._sorts: dict[frozenset[Member], Sort] = {}
        self._rules: dict[Member, Rule] = {}
        self._seen: Scope = {}  # the classes met so far, for those defined inside a function
        self._scopes: list[Scope] = []
        self._stood_for: dict[type, str] = {}  # the classes that were passed over for others, with the reason

    def start(self, grammar: object) -> Sort:
        try:
            start = self._sort(grammar, {})
        except _Unreadable as error:
            raise UsageError(f"cannot read the grammar: {error}. Give a class, a union or a Grammar") from None
        for cls, reason in self._stood_for.items():
            if ("class", cls) not in self._rules:
                self.omissions.append(f"no program holds a plain {cls.__name__}: {reason}")
        return start

    def nonterminal(self, key: object) -> Sort:
        """The sort that a key of `limits` means: a class or a union of the grammar, or the name of one."""
        known = list(self._rules.values())
        try:
            scope = {name: value for scope in self._scopes for name, value in scope.items()}
            sort = self._sort(key, scope)
            if any(rule.kind == "node" and rule in known for rule in sort.rules):
                return sort
        except _Unreadable:
            pass
        raise UsageError(f"a limit is given for {getattr(key, '__name__', key)}, which is not in the grammar")

    def _sort(self, annotation: object, scope: Scope) -> Sort:
        members = list(dict.fromkeys(self._members(annotation, scope, ())))
        listed = [member[1] for member in members if member[0] == "class"]
        name = listed[0].__name__ if len(members) == len(listed) == 1 else None
        members = list(dict.fromkeys(each for member in members for each in self._concrete(member, listed)))
        key = frozenset(members)
        if key in self._sorts:
            return self._sorts[key]
        sort = self._sorts[key] = Sort(name or "")
        self._seen.update({member[1].__name__: member[1] for member in members if member[0] == "class"})
        try:
            for member in members:
                sort.rules = list(dict.fromkeys([*sort.rules, *self._rules_of(member, sort, scope)]))
        except _Unreadable:
            del self._sorts[key]
            raise
        sort.name = name or self._alias(annotation, scope) or " | ".join(map(repr, sort.rules))
        return sort

    def _members(self, annotation: Any, scope: Scope, opened: tuple[object, ...]) -> list[Member]:
        """The alternatives of an annotation, with unions, aliases and quoted names opened."""
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        inner: Sequence[object]
        if isinstance(annotation, str | typing.ForwardRef):
            inner = [self._resolve(annotation, scope)]
        elif type(annotation).__name__ == "TypeAliasType":
            try:
                inner = [annotation.__value__]
            except Exception as error:
                raise _Unreadable(f"the alias {annotation.__name__} raises {error!r}") from None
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
        return [member for each in inner for member in self._members(each, scope, (*opened, annotation))]

    def _plain_members(self, annotation: Any, origin: object, arguments: tuple[object, ...]) -> list[Member]:
        if annotation is None or annotation is type(None):
            return [("atom", type(None), None)]
        if origin is typing.Literal:
            return [("atom", type(value), value) for value in arguments]
        if origin in (list, collections.abc.Sequence) and arguments:
            return [("list", list if origin is list else tuple, arguments[0])]
        if origin is tuple and arguments[1:] == (...,):
            return [("list", tuple, arguments[0])]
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
        raise _Unreadable(f"{getattr(annotation, '__name__', annotation)} is not {_READABLE}")

    def _resolve(self, name: str | typing.ForwardRef, scope: Scope) -> object:
        text = name if isinstance(name, str) else name.__forward_arg__
        names = {**vars(typing), **self._seen}
        for other in (*reversed(self._scopes), scope):
            names.update(other)
        names.update({name: cls for name, cls in self._seen.items() if "<locals>" in cls.__qualname__})
        try:
            return eval(text, names)
        except Exception as error:
            raise _Unreadable(f"{text!r} raises {type(error).__name__}: {error}") from None

    def _rules_of(self, member: Member, sort: Sort, scope: Scope) -> list[Rule]:
        match member:
            case ("atom", _, value):
                return [self._rules.setdefault(member, Rule("atom", value))]
            case ("domain", cls):
                sort.open_to += (cls,)
                values = self.domains_used[cls.__name__] = list(self._domains[cls])
                return [self._rules.setdefault(("atom", type(v), v), Rule("atom", v)) for v in values]
            case ("list", cls, item):
                sort.items = cls, self._sort(item, scope)
                return [Rule("sequence", cls, (sort.items[1],) * n) for n in range(self._width + 1)]
            case ("tuple", items):
                return [Rule("sequence", tuple, tuple(self._sort(item, scope) for item in items))]
        return [self._rules.get(member) or self._constructor(member[1])]

    def _constructor(self, cls: type) -> Rule:
        rule = self._rules["class", cls] = Rule("node", cls, name=constructor_name(cls))
        scope = _scope_of(cls)
        if not any(scope is other for other in self._scopes):
            self._scopes.append(scope)
        fields: dict[str, Sort] = {}
        for name, annotation, optional, keyword_only in _parameters(cls):
            try:
                if annotation is inspect.Parameter.empty:
                    raise _Unreadable("it has none; annotate it, or describe the class with a Grammar")
                fields[name] = self._sort(annotation, scope)
                rule.by_keyword |= keyword_only
            except _Unreadable as error:
                # Only a field that says nothing of its values is left at its default: it is the checker's scratch.
                if not optional or annotation not in (inspect.Parameter.empty, Any, object, "Any", "object"):
                    where = f"{cls.__name__}.{name}"
                    advice = " If the checker fills it in, declare it with field(init=False)." if optional else ""
                    raise UsageError(f"cannot read the annotation of {where}: {error}.{advice}") from None
                rule.by_keyword = True
                advice = "Annotate it with the values that it can have"
                self.omissions.append(f"{cls.__name__}.{name} is never varied: it keeps its default. {advice}")
        rule.fields, rule.field_names = tuple(fields.values()), tuple(fields)
        return rule

    def _concrete(self, member: Member, listed: list[type]) -> list[Member]:
        """A base class stands for its subclasses, and for itself too if it has fields of its own."""
        if member[0] != "class":
            return [member]
        cls = member[1]
        subclasses = self._subclasses(cls)
        if not subclasses or any(sub in listed for sub in subclasses):
            return [member]
        below = [each for sub in subclasses for each in self._concrete(("class", sub), [])]
        if not inspect.isabstract(cls) and any(not optional for _, _, optional, _ in _parameters(cls)):
            return (
                [member] if len(listed) > 1 else [member, *below]
            )  # a union spells out the constructors that it means
        declared_abstract = inspect.isabstract(cls) or abc.ABC in cls.__bases__
        if not declared_abstract and (len(listed) > 1 or _is_instantiated(cls)):
            advice = "To search it too, list it in a union beside them; if it is abstract, derive it from abc.ABC"
            self._stood_for[cls] = f"it stands for its subclasses. {advice}"
        return below

    def _subclasses(self, cls: type) -> list[type]:
        """Those that are still in use. Classes from one factory share a qualified name, and all are."""
        everyone: list[type] = type.__subclasses__(cls)
        kept = []
        for index, sub in enumerate(everyone):
            later = [other for other in everyone[index + 1 :] if _names(other) == _names(sub)]
            if any(_is_slotted_copy(other, sub) for other in later):
                continue
            if later and "<locals>" not in sub.__qualname__ and not any(v is sub for v in _scope_of(sub).values()):
                self._stood_for[sub] = "of the classes of that name, only the latest is searched"  # as in a notebook
                continue
            kept.append(sub)
        return kept

    def _alias(self, annotation: Any, scope: Scope) -> str | None:
        """The name that the user gave a union."""
        if isinstance(annotation, str | typing.ForwardRef):
            text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
            if text.isidentifier():
                return text
        if type(annotation).__name__ == "TypeAliasType":
            return str(annotation.__name__)
        for names in (scope, *self._scopes):
            for name, value in names.items():
                if typing.get_origin(value) is not None and value == annotation:
                    return name
        return None


def _scope_of(cls: type) -> Scope:
    """The globals of the class's module, even if another module has since taken its name."""
    names = getattr(vars(cls).get("__init__"), "__globals__", None)
    if names is not None and names.get("__name__") == cls.__module__:
        return dict(names)
    return dict(getattr(sys.modules.get(cls.__module__), "__dict__", {}))


def _parameters(cls: type) -> list[tuple[str, object, bool, bool]]:
    """The constructor's parameters: name, annotation, whether it has a default, whether it is keyword-only."""
    if cls.__init__ is object.__init__ and cls.__new__ is object.__new__:  # type: ignore[misc]
        if not all(hasattr(cls, name) for name in _declared(cls)):
            raise UsageError(f"{cls.__name__} has fields but no constructor; is @dataclass missing?")
        return []
    try:
        parameters = signature_of(cls).parameters.values()
    except (TypeError, ValueError):
        raise UsageError(f"cannot read the constructor of {cls.__name__}; describe it with a Grammar") from None
    declared = {name: value for base in reversed(cls.__mro__) for name, value in _declared(base).items()}
    found = []
    for p in parameters:
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            raise UsageError(f"the constructor of {cls.__name__} takes *{p.name}; describe it with a Grammar")
        annotation = declared.get(p.name, p.empty) if p.annotation is p.empty else p.annotation
        if isinstance(annotation, dataclasses.InitVar):
            annotation = annotation.type
        found.append((p.name, annotation, p.default is not p.empty, p.kind is p.KEYWORD_ONLY))
    return found


def _declared(cls: type) -> Scope:
    """A class's own annotations, without evaluating a name that exists only for a static checker."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(cls)


def _names(cls: type) -> tuple[str, str, str]:
    return cls.__module__, cls.__qualname__, cls.__name__


def _is_slotted_copy(copy: type, original: type) -> bool:
    """`dataclass(slots=True)` replaces a class, and leaves the first among its base's subclasses."""
    return "__slots__" in vars(copy) and "__slots__" not in vars(original)


def _is_instantiated(cls: type) -> bool:
    """Whether the class's own module seems to make an instance of it."""
    source = source_of(_scope_of(cls).get("__file__") or "")
    return bool(re.search(rf"(?<!class )(?<!case )\b{re.escape(cls.__name__)}\(\)", source))
