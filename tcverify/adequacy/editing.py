"""The user's functions as source, and edits to it. No file is touched, and no line moves."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from tcverify.cpython import nested_code
from tcverify.model.source import Sources, is_user_file, source_of
from tcverify.runtime.survey import Survey
from tcverify.search.question import Job, Question

_PRINTERS = "__str__", "__repr__", "__format__"
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda


class Edit(NamedTuple):
    """Text for a span. Its ends are a line and a column in bytes, as in the AST."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str


#: What is done, the node that it is done to, and the text that takes its place.
Change: TypeAlias = tuple[str, ast.AST, str]


def span(node: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def edited(source: str, edits: Iterable[Edit]) -> str:
    """Edits must not overlap. Of two insertions at one place, the earlier comes first."""
    data, starts = source.encode(), [0, 0]
    for line in data.split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)
    parts, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        parts += [data[done : starts[edit.start[0]] + edit.start[1]], edit.text.encode()]
        done = starts[edit.end[0]] + edit.end[1]
    return b"".join([*parts, data[done:]]).decode()


@dataclass(eq=False)
class Definition:
    """A `def` of the user's, with the globals that it sees."""

    file: str
    node: ast.FunctionDef
    name: str
    scope: dict[str, object]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(own_nodes(self.node))

    @cached_property
    def returned(self) -> list[ast.expr]:
        return [node.value for node in self.nodes if isinstance(node, ast.Return) and node.value]

    @property
    def parameters(self) -> list[str]:
        return [each.arg for each in self.node.args.args if each.arg not in ("self", "cls")]

    @property
    def is_recursive(self) -> bool:
        return any(called_name(node) == self.node.name for node in self.nodes)

    def resolve(self, expression: ast.expr | None) -> object:
        """What a global name, or a dotted path from one, stands for; None for anything else."""
        if isinstance(expression, ast.Attribute):
            owner = self.resolve(expression.value)
            return getattr(owner, expression.attr, None) if isinstance(owner, type | type(ast)) else None
        return self.scope.get(expression.id) if isinstance(expression, ast.Name) else None


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All inside a node, apart from inner definitions, f-strings and what a `raise` builds."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*_SCOPES, ast.JoinedStr)):
            yield child
            if not isinstance(child, ast.Raise):
                yield from own_nodes(child)


def called_name(node: ast.AST | None) -> str | None:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", None)


class Code:
    """The user's functions that a question may reach, in any of their modules."""

    def __init__(self, question: Question) -> None:
        roots = [question.premise, question.conclusion, *(rule.make for rule in question.syntax.constructors)]
        self._functions = [f for f in Survey().walk(roots).functions if is_user_file(f.__code__.co_filename)]
        sources, found = Sources(), {}
        for function in self._functions:
            code = function.__code__
            if (outer := sources.definition(code)) is not None and code.co_name not in _PRINTERS:
                for node in ast.walk(outer):
                    if isinstance(node, ast.FunctionDef):
                        name = code.co_qualname.rpartition(">.")[2] if node is outer else node.name
                        found[code.co_filename, node.lineno] = Definition(
                            code.co_filename, node, name, function.__globals__
                        )
        self.definitions = [found[place] for place in sorted(found)]
        self._by_name: dict[str | None, list[Definition]] = {}
        for definition in self.definitions:
            self._by_name.setdefault(definition.node.name, []).append(definition)

    def named(self, name: str | None) -> list[Definition]:
        return self._by_name.get(name, [])

    def with_callees(self, definitions: Iterable[Definition]) -> set[Definition]:
        """Those, and whatever they call by a name that only one function has."""
        found = list(definitions)
        for definition in found:
            callees = (self.named(called_name(node)) for node in definition.nodes if isinstance(node, ast.Call))
            found += {each[0] for each in callees if len(each) == 1}.difference(found)
        return set(found)

    def dead_end(self, block: Sequence[ast.stmt], within: Definition, patience: int = 3) -> type | None:
        """The exception that the statements must end with, or `BaseException` if its class is not plain to see."""
        exits = ast.Return, ast.Break, ast.Continue
        if not block or any(isinstance(node, exits) for node in own_nodes(ast.Module(list(block[:-1]), []))):
            return None
        match block[-1]:
            case ast.Raise(exc=raised):
                cls = within.resolve(raised.func if isinstance(raised, ast.Call) else raised)
                return cls if isinstance(cls, type) else BaseException
            case ast.Assert(test=ast.Constant(value=False | 0)):
                return AssertionError
            case ast.If(body=body, orelse=otherwise):
                return self.dead_end(otherwise, within, patience) and self.dead_end(body, within, patience)
            case ast.Expr(value=ast.Call() as call) | ast.Return(value=ast.Call() as call):
                if called_name(call) == "assert_never":
                    return AssertionError
                callees = self.named(called_name(call)) if patience else []
                ends = [self.dead_end(callee.node.body, callee, patience - 1) for callee in callees]
                return ends[0] if ends and all(ends) else None
        return None

    def compiles(self, file: str, text: str) -> bool:
        """Whether the file's functions could run as this text has them."""
        try:
            with warnings.catch_warnings(action="ignore"):
                module = compile(text, file, "exec", dont_inherit=True)
        except SyntaxError:
            return False
        free = {(code.co_qualname, code.co_firstlineno): code.co_freevars for code in nested_code(module)}
        codes = [function.__code__ for function in self._functions if function.__code__.co_filename == file]
        defined = [code for code in codes if code.co_name != "<lambda>"]
        return all(
            free.get((each.co_qualname, each.co_firstlineno), each.co_freevars) == each.co_freevars for each in defined
        )


def with_edits(job: Job, edits: Mapping[str, Sequence[Edit]]) -> Job:
    texts = {file: edited(source_of(file), changes).removesuffix("\n") for file, changes in edits.items()}
    return replace(job, question=replace(job.question, edits=texts))
