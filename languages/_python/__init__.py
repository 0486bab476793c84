"""Python, as the bundled descriptions of mypy, pyright, ty and pyrefly share it."""

import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from tcverify import Command, SourceLanguage

from .definitions import read_prelude
from .grammar import GRAMMAR

#: Between them, these need something of every class in the grammar that some other class lacks.
_OPERATIONS = ["$path + 1", "$path.upper()", "len($path)", "$path()", "$path.hex()"]
_OPERATIONS += [f"$path.{name}" for name in ("a", "b", "item", "append", "keys", "add", "name", "denominator", "count")]
_CLASSES = {"int", "str", "float", "bool", "bytes", "list", "tuple", "dict", "set", "frozenset", "A", "B", "C", "Box"}
_SCALARS = {"None": "None", "True|False": "bool", r"-?\d+": "int", r"-?[\d.]+": "float", "'.*": "str", "b'.*": "bytes"}


def uses(believed: str, value: str) -> list[str]:
    """Empty if the type plainly names the value's class. The last resort is a branch that the type rules out."""
    if value == "an error":
        return ["$path"]
    if value.startswith("the class "):
        return _OPERATIONS
    name = next((name for form, name in _SCALARS.items() if re.fullmatch(form, value)), value.rpartition(" ")[2])
    outline = believed
    while (shorter := re.sub(r"\[[^][]*\]", "", outline)) != outline:
        outline = shorter
    if "->" not in outline and (name in outline.split(" | ") or outline == "object"):
        return []
    if believed.rstrip("?").replace('"', "'") == f"Literal[{value}]":
        return []
    tests = ["$path is None"] if value == "None" else [f"isinstance($path, {name})"] if name in _CLASSES else []
    tests += [f"$path == {value}"] if "Literal" in believed and name in ("int", "str", "bool") else []
    tests += [f"not isinstance($path, {outline})"] if re.fullmatch(r"Sub( \| None)?", outline) else []
    unless_none = [f"if $path is not None:\n    {each}" for each in _OPERATIONS[:3]] if "None" in outline else []
    return [*_OPERATIONS, *unless_none, *(f"if {test}:\n    $path.missing" for test in tests)]


def layouts(definitions: Sequence[str], statements: str) -> list[str]:
    """At the top level, or else in a function."""
    statements = re.sub(r"\bnot (\S+) is (not )?", lambda test: f"{test[1]} is {'' if test[2] else 'not '}", statements)
    imports: dict[str, list[str]] = {}
    others = []
    for text in definitions:
        if text.startswith("from "):
            start, _, name = text.rpartition(" ")
            imports.setdefault(start, []).append(name)
        else:
            others.append(text)
    head = "\n".join(f"{start} {', '.join(names)}" for start, names in imports.items())
    bodies = statements, f"def main() -> None:\n{textwrap.indent(statements, '    ')}\n\nmain()"
    return ["\n\n".join(filter(None, [head, *others, body])) + "\n" for body in bodies]


_PYTHON = [sys.executable, "-I", "-S"]

PYTHON = SourceLanguage(
    grammar=GRAMMAR,
    plain=["plain"],
    prelude=read_prelude(),
    suffix=".py",
    wrapper="def $name() -> None:\n    $rest",
    filler="pass",
    layouts=layouts,
    planted='x: int = "a"',
    reveal="reveal_type($path)",
    gradual=r"\b(Any|Unknown|Todo|Divergent)\b|\(\.\.\.\)",
    observe=lambda names: f"observe({', '.join(f'{name}={name}' for name in names)})",
    uses=uses,
    runner=Command([*_PYTHON, str(Path(__file__).with_name("runner.py"))], input="text", megabytes=256),
    execute=Command(
        [*_PYTHON, "{file}"], suffix=".py", rejects=r"^(?P<kind>(TypeError|AttributeError): .*)", megabytes=256
    ),
    checkers=["mypy", "pyright", "ty", "pyrefly"],
)
