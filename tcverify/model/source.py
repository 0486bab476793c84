"""Finding the source of the user's functions."""

from __future__ import annotations

import ast
import inspect
import linecache
import os
import sys
from collections.abc import Callable
from types import CodeType
from typing import TypeAlias

from tcverify.cpython import names_in, nested_code, operations

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_EDITED = " (edited)"
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_own_file(filename: str) -> bool:
    """Whether the file is part of tcverify, the bundled languages aside."""
    return filename.startswith(_PACKAGE) and not filename.startswith(_PACKAGE + "languages" + os.sep)


def is_user_file(filename: str) -> bool:
    """Whether the file belongs to a language, rather than to Python or to tcverify."""
    if filename.startswith("<"):
        return filename in linecache.cache
    return not is_own_file(filename) and (is_installed(filename) or not filename.startswith(_STANDARD_LIBRARY))


def is_installed(filename: str) -> bool:
    return f"{os.sep}site-packages{os.sep}" in filename or f"{os.sep}dist-packages{os.sep}" in filename


def register_source(filename: str, text: str) -> None:
    """Make `text` the source of code compiled under `filename`, whatever is on disk there now or later."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    linecache.cache[filename] = (len(text), None, [line + "\n" for line in lines], filename)


def register_edit(filename: str, text: str) -> None:
    """Have every engine in this process, which must be a worker, run the file's functions as if this were its text.

    An edit may move no line, and may add or remove no definition and no free variable.
    """
    register_source(filename + _EDITED, text)


def is_edited(code: CodeType) -> bool:
    """Whether an edit is in force on one of the code's lines."""
    if code.co_filename + _EDITED not in linecache.cache:
        return False
    last = max(line or 0 for each in (code, *nested_code(code)) for _, _, line in each.co_lines())
    before, after = (linecache.getlines(name) for name in (code.co_filename, code.co_filename + _EDITED))
    return before[code.co_firstlineno - 1 : last] != after[code.co_firstlineno - 1 : last]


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


class Sources:
    """Parses each file once, and finds the definition that a code object was compiled from."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[list[Definition], list[CodeType]]] = {}

    def definition(self, code: CodeType) -> Definition | None:
        """The definition of `code`, or None if there is no source or it no longer matches what is running."""
        definitions, compiled = self._parsed(code.co_filename)
        place = code.co_name, code.co_firstlineno
        if not any((c.co_name, c.co_firstlineno) == place and _same_code(c, code) for c in compiled):
            return None
        found = namesakes = [node for node in definitions if _place(node) == place]
        if len(found) > 1:  # lambdas that share a line: take the innermost whose body holds all the code
            found = [node for node in found if _holds(node, code)]
            found = [max(found, key=lambda node: node.col_offset)] if found else []
        if not found or code.co_filename + _EDITED not in linecache.cache:
            return found[0] if found else None
        edited = [node for node in self._parsed(code.co_filename + _EDITED)[0] if _place(node) == place]
        return edited[namesakes.index(found[0])] if len(edited) == len(namesakes) else found[0]

    def _parsed(self, filename: str) -> tuple[list[Definition], list[CodeType]]:
        if filename not in self._files:
            self._files[filename] = _parse(filename)
        return self._files[filename]


def _parse(filename: str) -> tuple[list[Definition], list[CodeType]]:
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source_of(filename), filename)
            compiled = compile(module, filename, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return [], []
    kinds = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
    definitions = [node for node in ast.walk(module) if isinstance(node, kinds)]
    return sorted(definitions, key=lambda node: (node.lineno, node.col_offset)), list(nested_code(compiled))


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
    if any(name.startswith("@py") for code in (running, *nested_code(running)) for name in names_in(code)):
        return "pytest" in sys.modules  # it rewrites assertions, and keeps their meaning
    return operations(fresh) == operations(running)


def code_of(function: object) -> CodeType | None:
    """The code of a function, a method or a partial."""
    while hasattr(function, "func"):
        function = function.func
    return getattr(function, "__code__", None)
