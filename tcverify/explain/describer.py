"""The user's terms, types, values and environments as short text. It calls their code, so it runs in a worker."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from tcverify.model.syntax import Rule, Syntax

Context = tuple[tuple[str, str], ...]

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_ENVIRONMENT = re.compile(r"env|ctx|context|gamma|Γ|scope|symb|locals|variables|bindings|store|state|frame", re.I)
_DECLARATIONS = re.compile(r"table|classes|decl|defs|^ct$|cache|memo", re.I)
_DEEPEST, _MOST_ITEMS, _MOST_PARTS = 12, 12, 200
_LONGEST_TERM, _LONGEST_VALUE = 60, 100


def shorten(text: str, most: int) -> str:
    """One line of at most `most` characters. What is most deeply bracketed goes first."""
    text = " ".join(text[: 200 * most].split())
    if len(text) > most:
        depths, depth = [], 0
        for character in text:
            if character in "([{":
                depth += 1
            depths.append(depth)
            if character in ")]}":
                depth -= 1
        for deepest in range(min(max(depths), 12) - 1, 0, -1):
            runs = groupby(zip(text, depths, strict=True), key=lambda pair: pair[1] > deepest)
            brief = "".join(
                _elided("".join(c for c, _ in run)) if deep else "".join(c for c, _ in run) for deep, run in runs
            )
            if len(brief) <= most:
                return brief
    return text if len(text) <= most else text[: most - 1] + "…"


def _elided(bracketed: str) -> str:
    return bracketed if len(bracketed) <= 7 else f"{bracketed[0]}…{bracketed[-1]}"


def attempt(function: Callable[..., object], value: object) -> str | None:
    """The text that a function of the user's gives, if it gives any."""
    try:
        text = function(value)
    except BaseException:
        return None
    return _ADDRESS.sub("", text) if isinstance(text, str) and text.strip() else None


class Describer:
    """Prefers the language's own `show` and `__str__`, and never prints an address or depends on a hash."""

    def __init__(self, syntax: Syntax, show: Callable[..., str] | None) -> None:
        self._show = show
        #: By the id of a node of the program: its text, where that is known.
        self.written: dict[int, str] = {}
        self._parts_left = 0
        self._rules = {rule.make: rule for rule in syntax.constructors if isinstance(rule.make, type)}

    def learn(self, node: object, rule: Rule) -> None:
        """Note the class of what a constructor made, which matters if the constructor is a function."""
        if type(node).__module__ != "builtins":
            self._rules.setdefault(type(node), rule)

    def rule_of(self, value: object) -> Rule | None:
        return self._rules.get(type(value))

    def term(self, node: object, most: int = _LONGEST_TERM) -> str:
        text = self.written.get(id(node)) or (attempt(self._show, node) if self._show else None)
        uninformative = not self.rule_of(node) and (text or "").lower() == type(node).__name__.lower()
        return shorten(text, most) if text and not uninformative else self.value(node, most)

    def value(self, value: object, most: int = _LONGEST_VALUE) -> str:
        self._parts_left = _MOST_PARTS  # values may be cyclic, or share parts
        return shorten(self._text(value, 0), most)

    def environment(self, arguments: Mapping[str, object]) -> object:
        """The environment among a call's arguments or the attributes of its `self`, copied if it can change."""
        holder = arguments.get("self")
        attributes = {} if self.rule_of(holder) else _attributes(holder)
        named = [v for name, v in (*arguments.items(), *attributes.items()) if _ENVIRONMENT.search(name)]
        tables = [v for name, v in arguments.items() if isinstance(v, Mapping) and not _DECLARATIONS.search(name)]
        for found in (*named, *tables):
            if not self.rule_of(found) and not callable(found):
                return _copy(found, 0)
        return None

    def context(self, environment: object) -> Context:
        if isinstance(environment, Mapping):
            entries = [(self.value(name, 24), self.value(value, 60)) for name, value in environment.items()]
        elif isinstance(environment, tuple | list) and len(environment) == 2 and isinstance(environment[0], str):
            entries = [(environment[0], self.value(environment[1], 60))]
        elif isinstance(environment, tuple | list):
            entries = [entry for item in environment for entry in self.context(item)]
        else:
            entries = [] if environment is None else [("", self.value(environment))]
        return (("", "…"), *entries[-_MOST_ITEMS:]) if len(entries) > _MOST_ITEMS else tuple(entries)

    def _field(self, part: object, depth: int) -> str:
        if type(part) is tuple or type(part) is list:
            return f"[{' '.join(self._field(item, depth + 1) for item in part)}]"
        return str(part).lower() if part is None or type(part) is bool else self._text(part, depth)

    def _text(self, value: object, depth: int) -> str:
        cls = type(value)
        self._parts_left -= 1
        if depth > _DEEPEST or self._parts_left < 0:
            return "…"

        def each(items: Iterable[object]) -> list[str]:
            items = list(items)
            texts = [self._text(item, depth + 1) for item in items[:_MOST_ITEMS]]
            return [*texts, "…"] if len(items) > _MOST_ITEMS else texts

        if isinstance(value, enum.Enum):
            own = cls.__str__ not in (enum.Enum.__str__, int.__repr__) and attempt(str, value)
            return own or str(value.name)
        if isinstance(value, type) or cls.__name__ in ("function", "method"):
            return value.__name__ if isinstance(value, type) else "<function>"
        if text := (cls.__str__ is not object.__str__ and attempt(str, value)):
            return text
        if _has_own_repr(cls) and (text := attempt(repr, value)):
            return text
        if id(value) in self.written:
            return self.written[id(value)]
        if rule := self.rule_of(value):
            fields = [getattr(value, name, None) for name in rule.field_names] or _attributes(value).values()
            parts = [self._field(part, depth + 1) for part in list(fields)[: len(rule.fields)]]
            return f"({rule.name} {' '.join(parts)})" if parts else rule.name
        if isinstance(value, Mapping):
            return f"{{{', '.join(map(': '.join, zip(each(value), each(value.values()), strict=True)))}}}"
        if isinstance(value, set | frozenset):
            return f"{{{', '.join(sorted(self._text(item, depth + 1) for item in value))}}}"
        if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
            return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(each(value)))
        if cls.__module__ == "builtins":
            return attempt(repr, value) or cls.__name__
        parts = [self._text(part, depth + 2) for part in _attributes(value).values()]
        return f"{cls.__name__}({', '.join(parts)})" if parts else cls.__name__


def _has_own_repr(cls: type) -> bool:
    """Whether someone wrote the class's `__repr__`, unlike that of a dataclass or a named tuple."""
    code = getattr(getattr(cls.__repr__, "__wrapped__", cls.__repr__), "__code__", None)
    return code is not None and code.co_filename != "<string>" and not issubclass(cls, tuple | Mapping)


def _attributes(value: object) -> dict[str, object]:
    names = getattr(type(value), "_fields", None) or getattr(type(value), "__slots__", None)
    if isinstance(names, tuple | list):
        return {name: getattr(value, name, None) for name in names if not name.startswith("__")}
    return dict(getattr(value, "__dict__", {}))


def _copy(environment: object, depth: int) -> object:
    """Dicts and lists of scopes as they are now; an object without `__str__` stands for the ones that it holds."""
    if isinstance(environment, Mapping):
        return dict(environment)
    if type(environment) is list or type(environment) is tuple:
        return [_copy(item, depth + 1) if isinstance(item, Mapping | list) else item for item in environment]
    if depth < _DEEPEST and type(environment).__str__ is object.__str__:
        parts = _attributes(environment).values()
        outer = [part for part in parts if type(part) is type(environment)]
        tables = [part for part in parts if isinstance(part, Mapping | list)]
        if tables:
            return [_copy(part, depth + 1) for part in (*outer, *tables)]
    return environment
