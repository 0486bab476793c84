"""Reading a program from the Python expression that `rebuilding` writes. The text is parsed, and never run."""

from __future__ import annotations

import ast
import re
import warnings
from functools import cache

from tcverify.model.examples import abridged, tree_of
from tcverify.model.reading import Unreadable, counted, implied_tree, nearest, sequence_rule
from tcverify.model.rebuilding import to_python
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, counted_collection

_CALL = re.compile(r"[\s(\[{]*([^\W\d][\w.]*)\(")


def read_python(text: str, syntax: Syntax) -> Tree:
    """Fields may be given by position or by name, so the `repr` of a dataclass reads too."""
    try:
        return _Reader().tree(_expression(text), syntax.start)
    except SyntaxError as error:
        raise Unreadable(f"as Python, {error.msg}") from None
    except ValueError as error:
        raise Unreadable(f"as Python, {error}") from None
    except (RecursionError, MemoryError):
        raise Unreadable("it is nested too deeply") from None


def looks_like_python(text: str, syntax: Syntax, by_any_name: bool) -> bool:
    """Whether it starts with a call: of one of the grammar's constructors, unless any name will do."""
    call = _CALL.match(text)
    names = {"__import__", *(getattr(rule.make, "__name__", None) for rule in syntax.constructors)}
    return call is not None and (by_any_name or call[1].rpartition(".")[2] in names)


def _expression(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.strip(), mode="eval").body


def _spelling(rule: Rule) -> str:
    """A literal or a constructor, as `ast.unparse` would give it."""
    text = to_python(Tree(Rule("atom", rule.make)))
    try:
        return ast.unparse(_expression(text))
    except SyntaxError:
        return text


class _Reader:
    def __init__(self) -> None:
        self._spelling = cache(_spelling)
        #: A class may have several rules. Without this, trying each would take time exponential in the depth.
        self._outcomes: dict[tuple[ast.expr, Sort], Tree | Unreadable] = {}

    def tree(self, node: ast.expr, sort: Sort) -> Tree:
        if (node, sort) not in self._outcomes:
            self._outcomes[node, sort] = self._attempt(node, sort)
        outcome = self._outcomes[node, sort]
        if isinstance(outcome, Unreadable):
            raise outcome
        return outcome

    def _attempt(self, node: ast.expr, sort: Sort) -> Tree | Unreadable:
        failure = None
        for rule in self._candidates(node, sort):
            try:
                return Tree(rule, tuple(map(self.tree, _parts(node, rule), rule.fields)))
            except Unreadable as error:
                failure = failure or error
        return self._literal(node, sort) or failure or self._unexpected(node, sort)

    def _candidates(self, node: ast.expr, sort: Sort) -> list[Rule]:
        if (items := _items(node)) is not None:
            rules = [rule for rule in sort.rules if rule.kind == "sequence" and len(rule.fields) == len(items)]
            rules = rules or list(filter(None, [sequence_rule(sort, len(items))]))
            rules.sort(key=lambda rule: rule.make.__name__ != type(node).__name__.lower())
            return rules + [rule for rule in sort.rules if rule.make is counted_collection]
        if not isinstance(node, ast.Call):
            return []
        callee = ast.unparse(node.func)
        names = callee, callee.rpartition(".")[2]  # the module may be named
        return [rule for rule in sort.rules if rule.kind == "node" and self._spelling(rule) in names]

    def _literal(self, node: ast.expr, sort: Sort) -> Tree | None:
        atoms = [rule for rule in sort.rules if rule.kind == "atom"]
        text = ast.unparse(node) if atoms else None
        if known := [rule for rule in atoms if self._spelling(rule) == text]:
            return Tree(known[0])
        match node:
            case ast.Constant(value):
                pass
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                value = -number
            case _:
                return None
        return tree_of(value, sort) if type(value) in sort.open_to else None

    def _unexpected(self, node: ast.expr, sort: Sort) -> Unreadable:
        rules = [rule for rule in sort.rules if rule.kind != "sequence" and rule.make is not counted_collection]
        calls = {"atom": "", "node": "(...)"}
        words = list(dict.fromkeys(abridged(self._spelling(r)) + calls[r.kind] for r in rules))
        found = abridged(ast.unparse(node.func) + "(...)" if isinstance(node, ast.Call) else ast.unparse(node))
        expected = f"one of {', '.join(words)}" if words else sort.name
        return Unreadable(f"expected {expected}, not {found}.{nearest(found, words)}")


def _items(node: ast.expr) -> list[ast.expr] | None:
    """Those of a collection. A dict's are pairs."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return items
        case ast.Dict(keys, values) if all(keys):
            return [ast.Tuple([key, value]) for key, value in zip(keys, values, strict=True) if key]
        case ast.Call(ast.Name("set" | "frozenset"), [] | [ast.Set()] as arguments, []):
            return _items(arguments[0]) if arguments else []
    return None


def _parts(node: ast.expr, rule: Rule) -> list[ast.expr]:
    """The expression for each of the rule's fields."""
    if rule.make is counted_collection:
        return [node]
    if rule.kind == "sequence":
        return _items(node) or []
    assert isinstance(node, ast.Call)
    named = {keyword.arg or "**": keyword.value for keyword in node.keywords}
    rest = rule.field_names[len(node.args) :]
    omitted = [n for n in rule.implied if rule.field_names and rule.field_names[n] in rest]
    known = {rule.field_names[n]: _expression(to_python(implied_tree(rule, n))) for n in omitted} | named
    if len(node.args) + len(known) == len(rule.fields) and known.keys() == set(rest):
        return [*node.args, *(known[name] for name in rest)]
    name = abridged(ast.unparse(node.func))
    shape = f"{name}({', '.join(rule.field_names or [field.name for field in rule.fields])})"
    strangers = [keyword for keyword in named if keyword not in rest]
    has = f"{strangers[0]}=" if strangers else len(node.args) + len(named)
    raise Unreadable(f"{name} takes {counted(len(rule.fields), 'argument')}, as in {shape}, but has {has}")
