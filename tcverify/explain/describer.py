"""The user's terms, types, values and environments as short text. It calls their code, so it runs in a worker."""

from __future__ import annotations

import ast
import enum
import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby

from tcverify.explain.inspecting import TYPE_FIELD, attributes, is_variable, link_of, links
from tcverify.explain.inventory import Inventory
from tcverify.explain.transcript import Bindings
from tcverify.model.printing import as_source, to_sexpr
from tcverify.model.syntax import Syntax

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_POSITION = re.compile(r"_*(info|fi|pos|position|loc|location|span|line|lineno|col|column)")
_SEPARATOR = re.compile(r"""[\s()\[\]";#\\]""")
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


class Describer(Inventory):
    """Prefers the language's own `show` and `__str__`, and never prints an address or depends on a hash."""

    def __init__(self, syntax: Syntax, show: Callable[..., str] | None) -> None:
        super().__init__(syntax)
        self._show = show
        #: By the id of a node of the program: its text, where `show` has given it.
        self.written: dict[int, str] = {}
        self._parts_left = 0
        built = [rule for rule in syntax.constructors if not isinstance(rule.make, type)]
        self._tags = {(rule.name, len(rule.fields)) for rule in built}
        #: By id, the unsolved variables that have no text of their own, each with its number.
        self._unknowns: dict[int, tuple[int, object]] = {}

    def term(self, node: object, most: int = _LONGEST_TERM) -> str:
        text = self.written.get(id(node)) or (attempt(self._show, node) if self._show else None)
        rule = self.rule_of(node)
        is_bare = (text or "").lower() in (type(node).__name__.lower(), rule and rule.name)
        says_too_little = is_bare and (not rule or bool(_contents(node)))
        return shorten(text, most) if text and not says_too_little else self.value(node, most)

    def value(self, value: object, most: int = _LONGEST_VALUE) -> str:
        self._parts_left = _MOST_PARTS  # values may be cyclic, or share parts
        return shorten(self._text(value, 0), most)

    def result(self, value: object, most: int | None = None) -> str:
        """What a function returned, which may be a term."""
        if self.is_term(value):
            return self.term(value, most or _LONGEST_TERM)
        return self.value(value, most or _LONGEST_VALUE)

    def outcome(self, value: object, most: int | None = None) -> str:
        """What a run gave. A string is quoted, as one that stands for a type is not."""
        if type(value) is str and not self.is_term(value):
            return shorten(repr(value), most or _LONGEST_VALUE)
        if type(value) is list and any(type(item) is str for item in value) and not self.is_term(value):
            items = [self.outcome(item) if type(item) is str else self.value(item) for item in value[:_MOST_ITEMS]]
            return shorten(f"[{', '.join(items)}{', …' if value[_MOST_ITEMS:] else ''}]", most or _LONGEST_VALUE)
        return self.result(value, most)

    def context(self, environment: object, of_a_run: bool = False) -> Bindings:
        def bound(value: object) -> str:
            return self.outcome(value, 60) if of_a_run and type(value) is str else self.value(value, 60)

        if isinstance(environment, Mapping):
            entries = [(self.value(name, 24), bound(value)) for name, value in environment.items()]
        elif isinstance(environment, tuple | list) and len(environment) == 2 and isinstance(environment[0], str):
            entries = [(environment[0], bound(environment[1]))]
        elif isinstance(environment, tuple | list):
            entries = [entry for item in environment for entry in self.context(item, of_a_run)]
        else:
            entries = [] if environment is None else [("", self.value(environment))]
        return (("", "…"), *entries[-_MOST_ITEMS:]) if len(entries) > _MOST_ITEMS else tuple(entries)

    def _field(self, part: object, depth: int) -> str:
        if type(part) is dict:
            entries = [f"[{self._field(key, depth + 1)} {self._field(item, depth + 1)}]" for key, item in part.items()]
            return f"[{' '.join(entries)}]"
        if type(part) is str and (not part or _SEPARATOR.search(part)):
            return json.dumps(part, ensure_ascii=False)
        if (type(part) is tuple or type(part) is list) and not (self.rule_of(part) or self._is_tagged(part)):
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
        if isinstance(value, ast.AST) and (text := attempt(as_source, value)):
            return text
        if cls.__str__ is not object.__str__ and (text := attempt(str, value)):
            return text
        if _has_own_repr(cls) and (text := attempt(repr, value)):
            return text
        if id(value) in self.written:
            return self.written[id(value)]
        if text := self._node_text(value, depth):
            return text
        if links(value):
            return self._unknown(value) if link_of(value) is None else self._text(link_of(value), depth + 1)
        if is_variable(value) and [*map(type, attributes(value).values())] == [int]:
            return "?{}".format(*attributes(value).values())
        if isinstance(value, Mapping):
            return f"{{{', '.join(map(': '.join, zip(each(value), each(value.values()), strict=True)))}}}"
        if isinstance(value, set | frozenset):
            return f"{{{', '.join(sorted(self._text(item, depth + 1) for item in value))}}}"
        if isinstance(value, list | tuple | deque) and not hasattr(value, "_fields"):
            return ("({})" if isinstance(value, tuple) else "[{}]").format(", ".join(each(value)))
        if cls.__module__ == "builtins":
            return attempt(repr, value) or cls.__name__
        return self._object_text(value, depth)

    def _object_text(self, value: object, depth: int) -> str:
        head, fields = type(value).__name__, _contents(value) if self.rule_of(value) else attributes(value)
        operands = fields.get("args", fields.get("types"))
        if type(fields.get("name")) is str and isinstance(operands, list | tuple):  # a type operator
            head = str(fields.pop("name"))
            others = [part for part in fields.values() if part is not None and part is not operands]
            parts = [self._text(part, depth + 2) for part in (*others, *operands)]
        else:
            parts = [
                f"{name}={part}" if type(part) is bool and name != "value" else self._text(part, depth + 2)
                for name, part in fields.items()
            ]
        return f"{head}({', '.join(parts)})" if parts else head

    def _node_text(self, value: object, depth: int) -> str | None:
        """A node as an s-expression, unless it was made in the run and its builder's parameters do not describe it."""
        rule, node, contents = self.rule_of(value), self.nodes.get(id(value)), _contents(value)
        if isinstance(value, tuple) and self._is_tagged(value):
            return self._sexpr(value[0], value[1:], depth)
        if rule is None:
            return None
        if isinstance(rule.make, type):
            hidden = {*rule.implied, *rule.positions}
            names = [name for number, name in enumerate(rule.field_names) if number not in hidden]
            fields = [getattr(value, name, None) for name in names]
            fields = fields if rule.field_names else [*attributes(value).values()][: len(rule.fields)]
        elif node and node.tree and self.is_term(value):
            return to_sexpr(node.tree, self._syntax.start)
        else:
            if len(contents) > len(rule.fields):  # the checker may have written a type on it
                contents = {name: part for name, part in contents.items() if not TYPE_FIELD.fullmatch(name)}
            if type(value) in self._ambiguous or type(value) not in self._rules or len(contents) != len(rule.fields):
                return None
            fields = [*contents.values()]
        return self._sexpr(rule.name, fields, depth)

    def _sexpr(self, head: str, fields: Iterable[object], depth: int) -> str:
        parts = [self._field(part, depth + 1) for part in fields]
        return f"({head} {' '.join(parts)})" if parts else head

    def _is_tagged(self, value: object) -> bool:
        """Whether it is a tuple that begins with the name of a constructor, and has as many fields."""
        if type(value) is not tuple or not value or type(value[0]) is not str:
            return False
        return any((tag, len(value) - 1) in self._tags for tag in (value[0], value[0].lower()))

    def _unknown(self, variable: object) -> str:
        number, _ = self._unknowns.setdefault(id(variable), (len(self._unknowns), variable))
        return f"?{chr(ord('a') + number % 26)}{number // 26 or ''}"


def _has_own_repr(cls: type) -> bool:
    """Whether someone wrote the class's `__repr__`, unlike that of a dataclass or a named tuple."""
    code = getattr(getattr(cls.__repr__, "__wrapped__", cls.__repr__), "__code__", None)
    return code is not None and code.co_filename != "<string>" and not issubclass(cls, tuple | Mapping)


def _contents(value: object) -> dict[str, object]:
    """A node's attributes, less those that say where in the source it was."""
    return {name: part for name, part in attributes(value).items() if not _POSITION.fullmatch(name)}
