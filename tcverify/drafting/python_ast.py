"""A grammar for a checker of Python's own syntax trees: those of a few forms that its source mentions."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from tcverify.drafting.guessing import Guessed
from tcverify.drafting.project import nodes_in

_FORMS = {
    "statement": [
        '(assign, "name", "expression")',
        '(ast.Expr, "expression")',
        '(ast.If, "expression", "block", ["statement"])',
        '(ast.While, "expression", "block", [])',
    ],
    "expression": [
        "(ast.Constant, int | bool)",
        '(ast.Name, "name", ast.Load())',
        '(ast.UnaryOp, "unary", "expression")',
        '(ast.BinOp, "expression", "binary", "expression")',
        '(ast.BoolOp, "connective", ["expression", Items(min=2, max=2)])',
        '(ast.Compare, "expression", ["comparison", Items(min=1, max=1)], ["expression", Items(min=1, max=1)])',
        '(ast.IfExp, "expression", "expression", "expression")',
        '(ast.Tuple, ["expression"], ast.Load())',
        '(ast.List, ["expression"], ast.Load())',
        '(ast.Subscript, "expression", "expression", ast.Load())',
    ],
    "unary": ["ast.USub()", "ast.Not()"],
    "binary": ["ast.Add()", "ast.Sub()", "ast.Mult()", "ast.FloorDiv()"],
    "connective": ["ast.And()", "ast.Or()"],
    "comparison": ["ast.Eq()", "ast.Lt()", "ast.Is()"],
}
_ASSIGN = "def assign(name, value):\n    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=1)\n\n\n"


def python_grammar(checking: Sequence[ast.AST]) -> Guessed | None:
    """None unless the checker handles expressions of Python's."""
    words = {getattr(node, "attr", "") or getattr(node, "id", "") for node in nodes_in(checking)}
    words |= {node.name.removeprefix("visit_") for node in nodes_in(checking) if isinstance(node, ast.FunctionDef)}
    known = {word for word in words if isinstance(getattr(ast, word, None), type)}
    if "Constant" not in known:
        return None
    table = {name: [form for form in forms if _class_of(form) in known] for name, forms in _FORMS.items()}
    table = {name: forms or ([] if name == "statement" else _FORMS[name][:1]) for name, forms in table.items()}
    start = "module" if table["statement"] else "expression"
    table |= {
        "module": ['(ast.Module, "block", [])'],
        "block": ['(["statement", Items(min=1)],)'],
        "name": ['"x"', '"y"'],
    }
    reached = [start]
    for name in reached:
        reached += [each for each in table if each not in reached and f'"{each}"' in " ".join(table[name])]
    rows = [f"    {name}=[\n" + "".join(f"        {form},\n" for form in table[name]) + "    ]," for name in reached]
    text = "\n".join(["GRAMMAR = Grammar(", f'    "{start}",', *rows, ")"])
    abstract = "Module", "AST", "Load", "Store", "Expression", "NodeVisitor"
    left = sorted(name for name in known if name[0].isupper() and name not in abstract and f"ast.{name}" not in text)
    left = [name for name in left if name != "Assign" or "assign" not in text]
    doubts = ["programs are Python's own syntax trees, in those common forms that the checker mentions"]
    return Guessed(
        (_ASSIGN if "assign" in text else "") + text,
        "GRAMMAR",
        [],
        doubts,
        left,
        subjects=["program", "ast.unparse(program)"],
    )


def _class_of(form: str) -> str:
    return re.findall(r"ast\.(\w+)", form.replace("(assign", "ast.Assign"))[0]
