"""Bugs for cases/blame/tiny.py, each as text to replace."""

from pathlib import Path

TINY = Path(__file__).parents[1] / "cases" / "blame" / "tiny.py"
BUGS = {
    "neg": ('expect(type_of(negated), "int")', "type_of(negated)"),
    "not": ('expect(type_of(denied), "bool")', "type_of(denied)"),
    "left": ('expect(type_of(left), "int")', "type_of(left)"),
    "right": ('expect(type_of(right), "int")', "type_of(right)"),
    "test": ('expect(type_of(test), "bool")', "type_of(test)"),
    "branches": ("expect(type_of(otherwise), type_of(then))", "type_of(otherwise)"),
    "odd is int": ('"int")\n            return "bool"', '"int")\n            return "int"'),
    "yes is int": ('case Yes():\n            return "bool"', 'case Yes():\n            return "int"'),
    "expect": ("if found != wanted:", "if found is wanted is None:"),
    "one crashes": ('case One():\n            return "int"', "case One():\n            return term.type"),
    "neg is not run": ("return -only(int, operand)", "return -only(int, argument)"),
}


def tiny(*names):
    source = TINY.read_text(encoding="utf-8")
    for name in names:
        assert source.count(BUGS[name][0]) == 1
        source = source.replace(*BUGS[name])
    return source


def causes(findings):
    return sorted(finding["blame"][0]["rule"].removeprefix("type_of, case ") for finding in findings)
