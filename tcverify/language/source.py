"""Finding the source of the user's functions."""

from __future__ import annotations

import ast
import inspect
import linecache
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_own_file(filename: str) -> bool:
    """Whether the file is part of tcverify, the bundled languages aside."""
    return filename.startswith(_PACKAGE) and not filename.startswith(_PACKAGE + "languages" + os.sep)


def is_user_file(filename: str) -> bool:
    """Whether the file belongs to a language, rather than to Python or to tcverify."""
    if filename.startswith("<"):
        return filename in linecache.cache
    installed = f"{os.sep}site-packages{os.sep}" in filename or f"{os.sep}dist-packages{os.sep}" in filename
    return not is_own_file(filename) and (installed or not filename.startswith(_STANDARD_LIBRARY))


def register_source(filename: str, text: str) -> None:
    """Make `text` the source of code compiled under `filename`, whatever is on disk there now or later."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    linecache.cache[filename] = (len(text), None, [line + "\n" for line in lines], filename)


def source_of(filename: str) -> str:
    """The text of a file, or "" if there is none."""
    return "".join(linecache.getlines(filename))


def blame(error: BaseException) -> tuple[str, str]:
    """An exception as one line, and the innermost file and line of the user's that it passed through."""
    import traceback

    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    places = [f"{file}:{line}" for file, line in frames if is_user_file(file)]
    return " ".join(traceback.format_exception_only(error)[0].split())[:200], places[-1] if places else ""


def signature_of(function: Callable[..., object], follow_wrapped: bool = True) -> inspect.Signature:
    """As `inspect.signature`, without evaluating a name that exists only for a static checker."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF)
    return inspect.signature(function, follow_wrapped=follow_wrapped)


@dataclass(frozen=True, eq=False)
class Original:
    """The last constant of code that we have recompiled: the code as the user wrote it."""

    code: CodeType


def as_written(code: CodeType) -> CodeType:
    """The code without the counters that a search adds to it."""
    last = code.co_consts[-1] if code.co_consts else None
    return last.code if isinstance(last, Original) else code


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Every code object defined inside `code`, at any depth."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_code(constant)


class Sources:
    """Parses each file once, and finds the definition that a code object was compiled from."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[list[Definition], list[CodeType]]] = {}

    def definition(self, code: CodeType) -> Definition | None:
        """The definition of `code`, or None if there is no source or it no longer matches what is running."""
        if code.co_filename not in self._files:
            self._files[code.co_filename] = _parse(code.co_filename)
        definitions, compiled = self._files[code.co_filename]
        place = code.co_name, code.co_firstlineno
        if not any((c.co_name, c.co_firstlineno) == place and _same_code(c, code) for c in compiled):
            return None
        found = [node for node in definitions if _place(node) == place]
        if len(found) > 1:  # lambdas that share a line: take the innermost whose body holds all the code
            found = [node for node in found if _holds(node, code)]
            found = [max(found, key=lambda node: node.col_offset)] if found else []
        return found[0] if found else None


def _parse(filename: str) -> tuple[list[Definition], list[CodeType]]:
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source_of(filename), filename)
            compiled = compile(module, filename, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return [], []
    kinds = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
    return [node for node in ast.walk(module) if isinstance(node, kinds)], list(nested_code(compiled))


def _place(node: Definition) -> tuple[str, int]:
    if isinstance(node, ast.Lambda):
        return "<lambda>", node.lineno
    return node.name, min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])


def _holds(node: Definition, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        return False
    start, end = (node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset)
    spans = [((line, left), (last, right)) for line, last, left, right in code.co_positions() if left or right]
    inside = [start <= first and last <= end for first, last in spans]
    return any(inside) and sum(not each for each in inside) <= 1  # the return spans the whole lambda


def _same_code(fresh: CodeType, running: CodeType) -> bool:
    if fresh == running:
        return True
    if any(name.startswith("@py") for code in (running, *nested_code(running)) for name in code.co_names):
        return "pytest" in sys.modules  # it rewrites assertions, and keeps their meaning
    return _operations(fresh) == _operations(running)


def _operations(code: CodeType) -> list[object]:
    """What the code does, apart from the details of calling, which vary when a notebook compiles it in pieces."""
    import dis

    def operation(instruction: dis.Instruction) -> object:
        name, argument = instruction.opname.replace("LOAD_METHOD", "LOAD_ATTR"), instruction.argval
        if isinstance(argument, CodeType):
            return _operations(argument)
        jumps = instruction.opcode in dis.hasjrel
        return name, None if jumps else argument if isinstance(argument, frozenset) else repr(argument)

    skipped = "PUSH_NULL", "EXTENDED_ARG", "NOP"
    return [operation(each) for each in dis.get_instructions(code) if each.opname not in skipped]
