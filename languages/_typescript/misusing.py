"""Statements that a type permits and that may go wrong on a value. The values are as runner.cjs describes them."""

import re

_MEMBERS = ("p", "q", "m")
_NULLISH = ("undefined", "null")
_LITERAL = r'-?[\d.]+|"[^"]*"|true|false'
#: For each kind, a pattern for its values and for the outlines of its types.
_KINDS = {
    "undefined": r"undefined|void",
    "null": r"null",
    "number": r"number|-?[\d.]+|NaN|-?Infinity|Color(\.\w+)?",
    "string": r'(a )?string|".*"|`.*`',
    "boolean": r"boolean|true|false",
    "symbol": r"(a )?symbol",
    "function": r"a function.*|.*=>.*|\(\)",
    "array": r"an array.*|.*\[\]|(Readonly)?Array<>",
}
#: What only that kind of value can do.
_OPERATIONS = {
    "number": [".toFixed()"],
    "string": [".toUpperCase()"],
    "array": [".join()"],
    "function": ["()", "(0)", '("a")'],
}


def uses(believed: str, value: str) -> list[str]:
    """There are none if the type plainly admits the value. The last resort is a branch that the type rules out."""
    if value == "an error":
        return ["$path;"]
    if not believed:
        return ["impossible($path);"]
    outline, kind = _outline(believed), _kind(value)
    members = [outline] if "=>" in outline else outline.split(" | ")
    kinds = [_kind(member) for member in members]
    if believed == "unknown" or value in members or kind in members:
        return []
    if kind in _NULLISH:
        return [] if kind in kinds else ["$path.toString();", _ruled_out(f"v === {value}")]
    if all(re.fullmatch(_LITERAL, member) for member in members) and kind in kinds:
        return [_ruled_out(" && ".join(f"v !== {member}" for member in members))]
    if kind in kinds:
        return _missing_parts(believed, value)
    operations = [each for other in dict.fromkeys(kinds) for each in _OPERATIONS.get(other, [])]
    if any(each in _NULLISH for each in kinds):
        operations = ["?." + each.removeprefix(".") for each in operations]
    found = [*(f"$path{each};" for each in operations), *_missing_parts(believed, value)]
    if "object" in kinds and believed != "object":  # a value of any kind may have its members
        return found
    return [*found, _ruled_out(f'typeof v === "{"object" if kind == "array" else kind}"')]


def _outline(type_: str) -> str:
    """With nothing left inside its brackets."""
    depth, kept = 0, ""
    for token in re.findall(r"=>|.", type_):
        depth -= token in ")]}>"
        kept += "" if depth else token
        depth += token in "([{<"
    return kept


def _kind(text: str) -> str:
    return next((kind for kind, form in _KINDS.items() if re.fullmatch(form, text)), "object")


def _missing_parts(believed: str, value: str) -> list[str]:
    """An index signature promises no member in particular, nor an array's type any item."""
    if value.startswith("an array of ") and _outline(believed) in ("[]", "readonly []"):
        return [] if "..." in believed and value != "an array of 0" else [f"$path[{value.split()[-1]}].toString();"]
    if re.search(r"\[\w+: (string|number)\]|Record<(string|number)", believed):
        return []
    present = value.partition(" with ")[2].split(", ")
    promised = [each for each in _MEMBERS if re.search(rf"\b{each}[:(]|\b[A-Z]", believed)]
    return [f"$path.{each}.toString();" for each in promised if each not in present]


def _ruled_out(test: str) -> str:
    return f"{{\n    const v = $path;\n    if ({test}) impossible(v);\n}}"
