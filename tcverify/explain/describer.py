"""The user's terms, types, values and environments as short text. It calls their code, so it runs in a worker."""

from __future__ import annotations

import ast
import enum
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from tcverify.explain.transcript import Bindings, NodePath
from tcverify.model.printing import as_source, to_sexpr
from tcverify.model.syntax import Dialect, Rule, Sort, Syntax, Tree, counted_collection, size_of

DECLARATIONS = re.compile(r"table|classes|decl|defs|^ct$|^sigs?$|signatures|^funs$|functions|cache|memo", re.I)
TYPE_FIELD = re.compile(r"(has_|inferred_|static_|result_)?(ty|typ|tpe|type_?)", re.I)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_ENVIRONMENT = re.compile(r"env|ctx|context|gamma|Γ|scope|symb|locals|variables|bindings|store|state|frame", re.I)
_TYPE_SORT = re.compile(r"type|^ty$", re.I)
_TYPE_CLASS = re.compile(r"Type$|^Ty$")
_POSITION = re.compile(r"_*(info|fi|pos|position|loc|location|span|line|lineno|col|column)")
_VARIABLE = re.compile(r"Var(iable)?$|^t?y?var$|(?i:meta|unknown|existential)")
_LINK = re.compile(r"_*(link|ref|instance|solution|forward(ed)?|target|resolved|binding|contents|parent)")
_DEEPEST, _MOST_ITEMS, _MOST_PARTS, _MOST_ADOPTED = 12, 12, 200, 2000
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


class _Node(NamedTuple):
    """An object of the program, which is held so that its id stays its own."""

    made: object
    path: NodePath
    #: None for a node that the checker made of the one at `path`.
    tree: Tree | None


class Describer:
    """Prefers the language's own `show` and `__str__`, and never prints an address or depends on a hash."""

    def __init__(self, syntax: Syntax, show: Callable[..., str] | None) -> None:
        self._syntax, self._show = syntax, show
        #: By id: the nodes of the program, its lists of nodes, and the text of a node where `show` has given it.
        self.nodes: dict[int, _Node] = {}
        self.blocks: dict[int, object] = {}
        self.written: dict[int, str] = {}
        self._parts_left = 0
        self._rules = {rule.make: rule for rule in syntax.constructors if isinstance(rule.make, type)}
        self._tags = {(rule.name, len(rule.fields)) for rule in syntax.constructors if not isinstance(rule.make, type)}
        #: The classes that several builders make, so that the class does not tell which one did.
        self._ambiguous: set[type] = set()
        self._types: set[Rule] = set()
        self._type_classes: set[type] = set()
        self._note_types(lambda sort: bool(_TYPE_SORT.search(sort.name)) and " | " not in sort.name)
        #: By id, the unsolved variables that have no text of their own, each with its number.
        self._unknowns: dict[int, tuple[int, object]] = {}

    def build(self, tree: Tree, dialect: Dialect, path: NodePath = ()) -> object:
        """A copy of the program, whose nodes are then known."""
        rule = tree.rule
        if rule.kind == "atom":
            return dialect.get(rule, rule.make)
        children = [self.build(child, dialect, (*path, index)) for index, child in enumerate(tree.children)]
        made = rule.apply(children, dialect.get(rule))
        if rule.kind == "sequence" and size_of(tree):
            self.blocks[id(made)] = made
        elif rule.kind == "node" and rule.make is not counted_collection and not isinstance(made, str | int | None):
            self.nodes[id(made)] = _Node(made, path, tree)
            if type(made).__module__ != "builtins" and self._rules.setdefault(type(made), rule) is not rule:
                self._ambiguous.add(type(made))
        return made

    def adopt(self, term: object, path: NodePath | None = None) -> None:
        """Take the classes of an elaborated or a parsed term as those of nodes. It stands for the node at `path`."""
        if path is not None and type(term).__module__ != "builtins":
            self.nodes.setdefault(id(term), _Node(term, path, None))
        parts = [term]
        for part in parts:
            is_type = self.is_type(part) or any(_TYPE_CLASS.search(cls.__name__) for cls in type(part).__mro__[1:])
            if len(parts) > _MOST_ADOPTED or is_type or isinstance(part, enum.Enum | ast.AST) or callable(part):
                continue
            fields = attributes(part)
            parts += part if type(part) is list or type(part) is tuple else fields.values()
            if type(part).__module__ != "builtins" and not isinstance(part, Mapping):
                self._adopt_class(type(part), tuple(fields))

    def _adopt_class(self, cls: type, fields: tuple[str, ...]) -> Rule:
        if cls not in self._rules:
            self._rules[cls] = Rule("node", cls, (self._syntax.start,) * len(fields), cls.__name__.lower(), fields)
        return self._rules[cls]

    def note_type(self, type_: object) -> None:
        """Something that the checker gave as a type, so that its like are types too."""
        if rule := self.rule_of(type_):
            self._note_types(lambda sort: rule in sort.rules)
            self._types |= set() if rule in self._syntax.constructors else {rule}
        elif type(type_).__module__ != "builtins":
            self._type_classes.add(type(type_))

    def _note_types(self, is_type: Callable[[Sort], bool]) -> None:
        """Annotations are nodes too, but a call about one, such as a subtype test, is no step of a derivation."""
        rules = {rule for sort in self._syntax.sorts if is_type(sort) for rule in sort.rules}
        self._types |= rules - set(self._syntax.start.rules)

    def rule_of(self, value: object) -> Rule | None:
        node = self.nodes.get(id(value))
        if node and node.tree:
            return node.tree.rule
        if isinstance(value, ast.mod | ast.stmt | ast.expr):
            return self._adopt_class(type(value), ())
        return self._rules.get(type(value))

    def path_of(self, value: object) -> NodePath | None:
        return self.nodes[id(value)].path if id(value) in self.nodes else None

    def is_term(self, value: object) -> bool:
        rule = self.rule_of(value)
        return rule is not None and rule not in self._types

    def is_type(self, value: object) -> bool:
        return self.rule_of(value) in self._types or (type(value) in self._type_classes and not self.rule_of(value))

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
        return (
            self.term(value, most or _LONGEST_TERM)
            if self.is_term(value)
            else self.value(value, most or _LONGEST_VALUE)
        )

    def environment(self, arguments: Mapping[str, object], outer: Mapping[str, object]) -> tuple[str, object]:
        """The variable that holds the environment, and a snapshot of it. `outer` has those that are no arguments."""
        variables = {
            name: v for name, v in (*arguments.items(), *outer.items()) if not self.rule_of(v) and not callable(v)
        }
        named = [name for name in variables if _ENVIRONMENT.search(name) and id(variables[name]) not in self.blocks]
        named.sort(key=lambda name: (name not in arguments, isinstance(variables[name], set | frozenset)))
        tables = [name for name, v in arguments.items() if isinstance(v, Mapping) and not DECLARATIONS.search(name)]
        name = next((name for name in (*named, *tables) if name in variables), "")
        return name, scopes(variables.get(name), 0)

    def context(self, environment: object) -> Bindings:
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
        if text := (cls.__str__ is not object.__str__ and attempt(str, value)):
            return text
        if _has_own_repr(cls) and (text := attempt(repr, value)):
            return text
        if id(value) in self.written:
            return self.written[id(value)]
        if text := self._node_text(value, depth):
            return text
        if _links(value):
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
        head, fields = cls.__name__, _contents(value)
        if type(fields.get("name")) is str and isinstance(
            arguments := fields.get("args", fields.get("types")), list | tuple
        ):
            head = str(fields.pop("name"))  # a type operator
            fields = dict(
                enumerate([*(v for v in fields.values() if v is not None and v is not arguments), *arguments])
            )
        parts = [
            (f"{name}=" if type(part) is bool and name != "value" else "") + self._text(part, depth + 2)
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
            fields = fields if rule.field_names else [*contents.values()][: len(rule.fields)]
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
        return (
            type(value) is tuple and bool(value) and type(value[0]) is str and (value[0], len(value) - 1) in self._tags
        )

    def _unknown(self, variable: object) -> str:
        number, _ = self._unknowns.setdefault(id(variable), (len(self._unknowns), variable))
        return f"?{chr(ord('a') + number % 26)}{number // 26 or ''}"


def is_variable(value: object) -> bool:
    """Whether it is a unification variable, going by the name of its class or the tag of its tuple."""
    is_tagged = type(value) is tuple and len(value) == 2 and type(value[0]) is str and type(value[1]) in (str, int)
    return bool(_VARIABLE.search(value[0] if is_tagged else type(value).__name__))  # type: ignore[index]


def link_of(variable: object) -> object:
    """What a unification variable has been bound to in place, or None."""
    return next((link for link in _links(variable) if link is not variable), None)


def _links(variable: object) -> list[object]:
    """The attributes that may hold a unification variable's solution. A variable of the program has a `value` too."""
    if not is_variable(variable):
        return []
    is_meta = type(variable).__name__.startswith(("T", "Meta"))
    fields = attributes(variable).items()
    return [
        part
        for name, part in fields
        if type(part) is not int and (_LINK.fullmatch(name) or (is_meta and name == "value"))
    ]


def _has_own_repr(cls: type) -> bool:
    """Whether someone wrote the class's `__repr__`, unlike that of a dataclass or a named tuple."""
    code = getattr(getattr(cls.__repr__, "__wrapped__", cls.__repr__), "__code__", None)
    return code is not None and code.co_filename != "<string>" and not issubclass(cls, tuple | Mapping)


def attributes(value: object) -> dict[str, object]:
    if isinstance(value, enum.Enum):
        return {}
    names = getattr(type(value), "_fields", None) or getattr(type(value), "__slots__", None)
    if isinstance(names, tuple | list):
        return {name: getattr(value, name, None) for name in names if not name.startswith("__")}
    return dict(getattr(value, "__dict__", {}))


def _contents(value: object) -> dict[Any, object]:
    """Its attributes, less those that say where in the source it was."""
    return {name: part for name, part in attributes(value).items() if not _POSITION.fullmatch(name)}


def snapshot(value: object) -> object:
    """A container as it is now. Its items are shared, so that unification still reaches them."""
    return type(value)(value) if type(value) in (dict, list, set) else value  # type: ignore[call-arg]


def scopes(environment: object, depth: int) -> object:
    """Dicts and lists of scopes as they are now; an object without `__str__` stands for the ones that it holds."""
    if isinstance(environment, Mapping):
        return dict(environment)
    if type(environment) is list or type(environment) is tuple:
        return [scopes(item, depth + 1) if isinstance(item, Mapping | list) else item for item in environment]
    if depth < _DEEPEST and type(environment).__str__ is object.__str__:
        parts = list(attributes(environment).values())
        outer = [part for part in parts if type(part) is type(environment)]
        tables = [part for part in parts if isinstance(part, Mapping | list)]
        if tables:
            return [scopes(part, depth + 1) for part in (*outer, *tables)]
        if len(parts) == 3 and type(parts[0]) is str and (outer or parts[2] is None):  # a link in a chain of bindings
            return [scopes(parts[2], depth + 1), (parts[0], parts[1])]
    return snapshot(environment)
