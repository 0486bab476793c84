"""TypeScript, as the bundled description of tsc uses it. Its programs run under Node."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from tcverify import Command, SourceLanguage

from .grammar import GRAMMAR
from .misusing import uses

_HERE = Path(__file__).parent
#: What the default libraries lack before TypeScript 6.
_SINCE_ES5 = re.compile(r"\b(assign|values|entries|includes|Map|Symbol)\b")


def layouts(definitions: Sequence[str], statements: str) -> list[str]:
    """At the top level, or else in a function; and if need be, with a newer library."""
    bodies = statements, f"function main(): void {{\n{textwrap.indent(statements, '    ')}\n}}\n\nmain();"
    heads = ["", '/// <reference lib="es2017" />'] if _SINCE_ES5.search(statements) else [""]
    return ["\n\n".join(filter(None, [head, *definitions, body])) + "\n" for body in bodies for head in heads]


def _read_prelude() -> dict[str, str]:
    definitions = (_HERE / "prelude.txt").read_text("utf-8").strip().split("\n\n")
    return {re.findall(r"\w+", text)[1]: text for text in definitions}


TYPESCRIPT = SourceLanguage(
    grammar=GRAMMAR,
    plain=["plain"],
    prelude=_read_prelude(),
    suffix=".ts",
    wrapper="function $name(): void {\n    $rest\n}",
    layouts=layouts,
    planted='let x: number = "a";',
    reveal="$path satisfies never;",
    gradual=r"\b(any|Function)\b",
    observe=lambda names: f"observe({{ {', '.join(names)} }});",
    uses=uses,
    runner=Command(["node", str(_HERE / "runner.cjs")], input="text", megabytes=512),
    execute=Command(
        ["node", str(_HERE / "execute.cjs"), "{file}", "{checker}"],
        suffix=".ts",
        rejects=r"^(?P<kind>TypeError: .*)",
        seconds=10,
    ),
)
