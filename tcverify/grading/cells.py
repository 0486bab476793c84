"""A Jupyter notebook as a Python module that defines what running its cells in order would."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Collection

from tcverify.files import decode
from tcverify.grading.unpacking import Unmarkable

#: Cell magics whose body is Python.
_AROUND_PYTHON = "time", "timeit", "capture", "prun", "writefile", "file"
_MAGIC = re.compile(r"^([ \t]*)(?:(?:\w+ *= *)?[%!](?![= ])|! |\?|[\w.]+\?\??$).*", re.MULTILINE)


def notebook_code(data: bytes, name: str, checkers: Collection[str]) -> tuple[bytes, list[str]]:
    """The module, and a note for each cell that is left out. `checkers` are the names that a checker may have."""
    try:
        cells = json.loads(decode(data))["cells"]
        sources = {n: "".join(cell["source"]) for n, cell in enumerate(cells, 1) if cell["cell_type"] == "code"}
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Unmarkable(f"{name} is damaged, or is not a notebook") from None
    futures, parts, notes = [], [], []
    for number, source in sources.items():
        try:
            text, statements = _parsed(source.replace("\r\n", "\n").replace("\r", "\n"))
            kept = [_statement(each, text, checkers) for each in statements if not _is_future(each)]
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else "it cannot be parsed"
            notes.append(f"cell {number} of {name} was left out: {cause}")
        else:
            futures += [ast.unparse(each) for each in statements if _is_future(each)]
            parts += [f"\n# Cell {number}", *kept]
    return "\n".join([*futures, *parts, ""]).encode(errors="replace"), notes


def _parsed(source: str) -> tuple[str, list[ast.stmt]]:
    """Magics are looked for only in a cell that is not Python as it stands, since a line may start with `%`."""
    if magic := re.match(r"\s*%%(\w+).*", source):
        source = source[magic.end() :] if magic[1] in _AROUND_PYTHON else ""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(source, "cell", "exec", dont_inherit=True)
        except SyntaxError:
            source = _MAGIC.sub(r"\1pass", source)
            compile(source, "cell", "exec", dont_inherit=True)
        return source, ast.parse(source).body


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _statement(statement: ast.stmt, text: str, checkers: Collection[str]) -> str:
    """Definitions stay as written. Anything else may fail, as a trial of the checker does, without ending the rest."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        first = min(each.lineno for each in (statement, *statement.decorator_list))
        return "\n".join(text.split("\n")[first - 1 : statement.end_lineno])
    code = ast.unparse(statement)
    if isinstance(statement, ast.Assign | ast.AnnAssign) and re.split("[ :]", code)[0] in checkers:
        return code
    guard = ast.Try([statement], [ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])], [], [])
    return ast.unparse(guard)
