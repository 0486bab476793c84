"""Three bugs for each of five languages, each as text to replace in the language's file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases" / "blame"

BUGS: dict[Path, dict[str, tuple[str, str]]] = {
    ROOT / "languages" / "stlc.py": {
        "unbound names crash": ("if name not in context:", "if name is None:"),
        "any argument": ("expect(argument, function.param)", "expect(argument, argument)"),
        "any branches": ("expect(self.type_of(otherwise, context), result)", "self.type_of(otherwise, context)"),
    },
    ROOT / "languages" / "tapl.py": {
        "first for second": (
            "return product.first if isinstance(term, Fst) else product.second",
            "return product.first",
        ),
        "left for right": ("{**context, case.right_name: sum_.right}", "{**context, case.right_name: sum_.left}"),
        "any records": ("return all(label in sub and", "return all(label not in sub or"),
    },
    CASES / "visitor.py": {
        "length is text": ('"text")\n        return "number"', '"text")\n        return "text"'),
        "scopes leak": ("self.scopes.pop()", "self.scopes.copy()"),
        "any branches": ("self.require(node.other, result)", "node.other.accept(self)"),
    },
    CASES / "small_steps.py": {
        "negate anything": ('if type_of(term[1]) != "bool":', "if type_of(term[1]) is None:"),
        "any branches": ("if then != otherwise:", "if then != otherwise and then == 'nat':"),
        "unwrap to a number": ("return option[1]", 'return "nat"'),
    },
    CASES / "statements.py": {
        "any right operand": ("left is not int or right is not int", "left is not int or right is None"),
        "any assignment": (
            "if types.get(statement.name) is not found:",
            "if statement.name not in types or not found:",
        ),
        "blocks leak": ("check_block(statement.body, dict(types))", "check_block(statement.body, types)"),
    },
}


def with_bugs(path: Path, names: Iterable[str]) -> str:
    source = path.read_text(encoding="utf-8")
    for name in names:
        old, new = BUGS[path][name]
        assert old in source, f"{path.name} no longer has the place for: {name}"
        source = source.replace(old, new, 1)
    return source


def line_of(path: Path, name: str) -> int:
    """The last line that the bug changes."""
    source, (old, _) = path.read_text(encoding="utf-8"), BUGS[path][name]
    return source.count("\n", 0, source.index(old) + len(old)) + 1
