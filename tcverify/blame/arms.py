"""Dividing the user's functions into what can be blamed: each arm of a dispatch, and each function that has none."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from inspect import CO_VARARGS
from types import CodeType
from typing import NamedTuple

from tcverify.cpython import as_written
from tcverify.model.source import Definition, Sources, is_user_file, source_of

#: These build or print an object, and decide nothing.
_BYSTANDERS = frozenset({"__init__", "__post_init__", "__new__", "__str__", "__repr__", "__format__", "__hash__"})
#: A function of no more lines is blamed whole, unless it has three arms. An arm of more lines is divided again.
_SHORT_FUNCTION, _LONG_ARM = 10, 24
_LONGEST_CASE = 40


class Arm(NamedTuple):
    """One arm of a `match` or of a chain of `if`s; or, with no `case`, a function."""

    file: str
    line: int
    end_line: int
    function: str
    case: str
    #: It binds a name that it never reads, as is left when a premise is forgotten.
    ignores: bool = False
    #: It does nothing but call one other function; or it is what all the arms of a function share.
    delegates: bool = False
    #: How many calls, tests and returns it has.
    decisions: int = 0

    @property
    def name(self) -> str:
        """It has no line and no path, so it outlasts edits elsewhere."""
        return f"{self.function}, case {self.case}" if self.case else self.function


class Spot(NamedTuple):
    """What a line belongs to."""

    arm: Arm
    #: A test is also run on the way to later arms.
    is_test: bool
    #: The variable that the dispatch is on, if it is on one.
    subject: str


@dataclass
class Division:
    """One function, divided into arms line by line."""

    whole: Arm
    definition: Definition
    parameters: tuple[str, ...]
    #: The line of its `def`, where the statements that count fuel are.
    heading: int
    spots: dict[int, Spot] = field(default_factory=dict)

    def statement_at(self, line: int, arm: Arm) -> str:
        """As in "return 2", for the arm's second. Comments, names, layout and most new lines leave it as it is."""
        kinds = [kind for first, kind in self._statements if arm.line <= first <= line] or ["return"]
        return f"{kinds[-1]} {kinds.count(kinds[-1])}"

    @cached_property
    def discarded(self) -> set[tuple[int, str]]:
        """The calls that are statements, so that their results are lost: each by its line and its function's name."""
        calls = [node.value for node in ast.walk(self.definition) if isinstance(node, ast.Expr)]
        return {(call.lineno, _callee(call)) for call in calls if isinstance(call, ast.Call)}

    def is_after_a_loop(self, line: int, arm: Arm) -> bool:
        """Whether the arm is in a loop that ends before the line."""
        return any(first < arm.line <= last < line for first, last in self._loops)

    @cached_property
    def _loops(self) -> list[tuple[int, int]]:
        loops = [node for node in ast.walk(self.definition) if isinstance(node, ast.For | ast.While)]
        return [(loop.lineno, loop.end_lineno or 0) for loop in loops]

    @cached_property
    def _statements(self) -> list[tuple[int, str]]:
        nodes = sorted((node for node in ast.walk(self.definition) if isinstance(node, ast.stmt)), key=_position)
        return [(node.lineno, type(node).__name__.lower()) for node in nodes]


def _callee(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _position(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


class _Branch(NamedTuple):
    #: A pattern or a test, and the statements that it guards.
    head: ast.pattern | ast.expr | None
    body: Sequence[ast.stmt]
    subject: str = ""

    @property
    def lines(self) -> range:
        return range((self.head or self.body[0]).lineno, (self.body[-1].end_lineno or 0) + 1)


class ArmFinder:
    """The divisions of the user's functions, each made when it is first needed."""

    def __init__(self) -> None:
        self._files: dict[str, dict[tuple[str, int], list[Definition]]] = {}
        #: By the id of a code object, which is kept so that the id stays its own.
        self._divisions: dict[int, tuple[Division | None, CodeType]] = {}

    def division(self, code: CodeType) -> Division | None:
        """None for code that is not the user's, has no source, or is only a part of another function."""
        if id(code) not in self._divisions:
            self._divisions[id(code)] = self._divide(as_written(code)), code
        return self._divisions[id(code)][0]

    def _divide(self, code: CodeType) -> Division | None:
        file, is_inner_lambda = code.co_filename, code.co_qualname.endswith("<locals>.<lambda>")
        if not is_user_file(file) or code.co_name in _BYSTANDERS or is_inner_lambda:
            return None
        if file not in self._files:
            self._files[file] = _definitions(file)
        namesakes = self._files[file].get((code.co_name, code.co_firstlineno), [])
        node = Sources().definition(code) if len(namesakes) > 1 else next(iter(namesakes), None)
        if node is None:
            return None
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & CO_VARARGS)
        name = _function_name(node, code)
        body = [ast.copy_location(ast.Return(node.body), node.body)] if isinstance(node, ast.Lambda) else node.body
        branches = _branches(body)
        last = node.end_lineno or node.lineno
        if len(branches) < (2 if last - node.lineno >= _SHORT_FUNCTION else 3) or _are_a_detail(branches, body):
            branches = []
        ignores, delegates = _ignores([node.args, *body]), bool(branches) or _delegates(body)
        whole = Arm(file, node.lineno, last, name, "", ignores, delegates, 0 if branches else _decisions(body))
        heading = 0 if body[0].lineno == node.lineno else node.lineno
        division = Division(whole, node, code.co_varnames[:count], heading)
        _add_arms(division, branches, "")
        return division


def parsed(file: str) -> ast.Module:
    """A file that has no source, or no longer parses, is empty."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source_of(file))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _definitions(file: str) -> dict[tuple[str, int], list[Definition]]:
    """By name and first line, which only lambdas can share."""
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(parsed(file)):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found[node.name, min(each.lineno for each in (node, *node.decorator_list))] = [node]
    return found


def _function_name(node: Definition, code: CodeType) -> str:
    """A lambda is known by its text, and a function that is registered as `_` by what it is registered for."""
    if isinstance(node, ast.Lambda):
        return _abridged(ast.unparse(node))
    name = code.co_qualname.replace(".<locals>", "")
    if node.name == "_":
        hints = [*(each.annotation for each in node.args.args if each.annotation), *node.decorator_list]
        return f"{name}({', '.join(map(ast.unparse, hints[:1]))})"
    return name


def _add_arms(division: Division, branches: list[_Branch], outer: str) -> None:
    seen = Counter[str]()
    for branch in branches:
        head, body, lines = branch.head, branch.body, branch.lines
        case = outer + ("_" if head is None else _abridged(_label(head)))
        seen[case] += 1
        case += f" ({seen[case]})" if seen[case] > 1 else ""
        ignores = _ignores([head, *body] if head else body)
        arm = Arm(
            division.whole.file,
            lines[0],
            lines[-1],
            division.whole.function,
            case,
            ignores,
            _delegates(body),
            _decisions(body),
        )
        for line in lines:
            is_test = head is not None and line <= max(head.end_lineno or 0, body[0].lineno - 1)
            division.spots[line] = Spot(arm, is_test, branch.subject)
        if len(lines) > _LONG_ARM and len(inner := [each for each in _branches(body) if each.head]) > 1:
            _add_arms(division, inner, f"{case}, ")


def _are_a_detail(branches: list[_Branch], body: Sequence[ast.stmt]) -> bool:
    """Whether a short function decides more outside its arms than in them."""
    is_short = (body[-1].end_lineno or 0) - body[0].lineno < _LONG_ARM
    return is_short and len(branches) < 4 and 2 * sum(_decisions(each.body) for each in branches) < _decisions(body)


def _branches(block: Sequence[ast.stmt]) -> list[_Branch]:
    """The arms of the dispatches among some statements. Whatever follows the last is an arm too."""
    found: list[_Branch] = []
    rest: list[ast.stmt] = []
    for statement in block:
        own = list(_dispatched(statement))
        found += own
        rest = [] if own else [*rest, statement]
    is_open = all(isinstance(branch.body[-1], ast.Return | ast.Raise | ast.If) for branch in found)
    return [*found, _Branch(None, rest)] if found and rest and is_open else found


def _dispatched(statement: ast.stmt) -> Iterator[_Branch]:
    match statement:
        case ast.Match(subject=subject, cases=cases):
            yield from (_Branch(case.pattern, case.body, _variable(subject)) for case in cases)
        case ast.If(test=test, body=body, orelse=otherwise) if (tested := _tested(test)) is not None:
            if otherwise or not isinstance(body[0], ast.Raise) or not isinstance(test, ast.BoolOp):
                yield _Branch(test, body, _variable(tested))
            if otherwise:
                yield from _branches(otherwise) or [_Branch(None, otherwise, _variable(tested))]
        case ast.If(body=body, orelse=[ast.If() as following]):
            yield from _dispatched(following)
        case ast.For(body=body) | ast.While(body=body) | ast.With(body=body) | ast.Try(body=body):
            inner = _branches(body)
            yield from inner if len(inner) > 1 else ()


def _tested(test: ast.expr) -> ast.expr | None:
    """What a test asks the class or the tag of, if it does."""
    match test:
        case ast.Call(func=ast.Name(id="isinstance"), args=[subject, _]):
            return subject
        case ast.Call(func=ast.Attribute(value=subject, attr=name), args=[]) if name.startswith("is"):
            return subject
        case ast.Compare(left=subject, ops=[ast.Eq() | ast.Is() | ast.In()], comparators=[tag]) if _is_tag(tag):
            return subject
        case ast.BoolOp(values=[first, *_]):
            return _tested(first)
    return None


def _is_tag(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=value):
            return value is not None
        case ast.Tuple(elts=tags) | ast.List(elts=tags) | ast.Set(elts=tags):
            return all(map(_is_tag, tags))
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Call(func=ast.Name(id=name), args=[]):
            return name[:1].isupper()
    return False


def _variable(subject: ast.expr) -> str:
    match subject:
        case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.Call(args=[inner]):
            return _variable(inner)
    return subject.id if isinstance(subject, ast.Name) else ""


def _label(head: ast.AST) -> str:
    """A pattern or a test, less the names that it binds or reads: `If`, `Succ | Pred` or `Arrow, Arrow`."""
    match head:
        case ast.MatchClass(cls=cls, patterns=patterns, kwd_patterns=named):
            fixed = [label for label in map(_label, [*patterns, *named]) if label != "_"]
            return ast.unparse(cls) + (f"({', '.join(fixed)})" if fixed else "")
        case ast.MatchOr(patterns=parts) | ast.Tuple(elts=parts) | ast.BoolOp(op=ast.Or(), values=parts):
            return " | ".join(map(_label, parts))
        case ast.MatchSequence(patterns=[ast.MatchValue() as tag, *_]):
            return _label(tag)
        case ast.MatchSequence(patterns=parts) | ast.BoolOp(values=parts):
            return ", ".join(map(_label, parts))
        case ast.MatchAs(pattern=pattern):
            return _label(pattern) if pattern else "_"
        case ast.Call(func=ast.Name(id="isinstance"), args=[_, tag]):
            return _label(tag)
        case ast.Compare(ops=[ast.Eq() | ast.Is() | ast.In()], comparators=[tag]) if _is_tag(tag):
            return _label(tag)
    return ast.unparse(head)


def _abridged(text: str) -> str:
    return text if len(text) <= _LONGEST_CASE else text[: _LONGEST_CASE - 1] + "…"


def _ignores(parts: Sequence[ast.AST]) -> bool:
    bound, read = set[str](), {"self", "cls"}
    for node in (node for part in parts for node in ast.walk(part)):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                read.add(name)
            case ast.Name(id=name) | ast.arg(arg=name) | ast.MatchAs(name=str(name)):
                bound.add(name)
    return any(not name.startswith("_") for name in bound - read)


def _decisions(body: Sequence[ast.stmt]) -> int:
    kinds = ast.Call, ast.Compare, ast.BoolOp, ast.BinOp, ast.Return, ast.Dict, ast.AugAssign
    return sum(isinstance(node, kinds) for statement in body for node in ast.walk(statement))


def _delegates(body: Sequence[ast.stmt]) -> bool:
    match [each for each in body if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))]:
        case [ast.Return(value=ast.Call(args=[_, *_] as arguments) as call)]:
            return not _callee(call)[:1].isupper() and all(isinstance(each, ast.Name) for each in arguments)
    return False
