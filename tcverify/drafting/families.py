"""Guessing which of a project's classes are syntax, and sorting those into nonterminals."""

from __future__ import annotations

import ast
import enum
import inspect
import re
import typing
from collections.abc import Sequence

from tcverify.drafting.entries import CHECKER, EVALUATOR
from tcverify.drafting.project import Project, nodes_in
from tcverify.model.constructors import BadConstructor, parameters_of

_MACHINERY = re.compile(
    rf"(parser|lexer|token|visitor|printer|env(ironment)?|context|symbol_?table)$|^(type)?scope$"
    rf"|({CHECKER.owner}|{EVALUATOR.owner}).*(er|or|ence|ate)$|^(machine|typeof)$",
    re.I,
)
_TYPE = re.compile(r"^(Ty|T|Type)[A-Z_]|(Type|Ty|Typ|Scheme)$|[a-z]T$|^(Arrow|Forall)$")
_VALUE = re.compile(r"^V[A-Z]|[a-z](V|Val|Value)$|^Val(ue)?$|Closure|Thunk")
_STATEMENT = re.compile(r"stmt|statement|command|^(assign|while|return|print|skip)", re.I)
_PROGRAM = re.compile(r"prog(ram)?|module", re.I)
TERM, TYPE, STATEMENT, PROGRAM = "term", "type", "statement", "program"


def fields_of(cls: type) -> list[inspect.Parameter] | None:
    """The constructor's parameters, or None if they cannot be told."""
    try:
        return parameters_of(cls)
    except BadConstructor:
        return None


class Families:
    """`members` has the classes of terms, types, statements and programs, and of each helper such as a parameter."""

    def __init__(self, project: Project, checking: Sequence[ast.AST], running: Sequence[ast.AST]) -> None:
        self._project, self._classes = project, project.classes()
        self._checked, self._run = _mentioned(checking), _mentioned(running)
        calls = [node.func for node in nodes_in(checking) if isinstance(node, ast.Call)]
        self._built = _mentioned(calls)
        self._unions = {name: held for _, name, held in project.members() if len(union_members(held)) > 1}
        self.members: dict[str, list[type]] = {}
        #: The classes whose constructors cannot be read.
        self.unreadable: list[type] = []
        for cls in self._classes:
            if self._is_data(cls) and (family := self._family(cls)):
                (self.unreadable if fields_of(cls) is None else self.members.setdefault(family, [])).append(cls)

    def family_named(self, name: str) -> str | None:
        """The nonterminal that a class or a union means, going by its name in an annotation."""
        meant = union_members(self._unions.get(name)) or [cls for cls in self._classes if cls.__name__ == name]
        counts = {key: sum(issubclass(cls, tuple(meant)) for cls in each) for key, each in self.members.items()}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None

    def whole(self, family: str) -> object | None:
        """The class or the union that stands for a family, if the project has one."""
        members = self.members[family]
        unions = [union for union in self._unions.values() if set(members) <= set(union_members(union))]
        bases = [base for base in members[0].__mro__ if base in self._classes]
        bases = [base for base in bases if all(issubclass(cls, base) for cls in members)]
        return min(unions, key=lambda union: len(union_members(union))) if unions else next(iter(bases), None)

    def _is_data(self, cls: type) -> bool:
        if issubclass(cls, BaseException | enum.Enum) or inspect.isabstract(cls):
            return False
        is_base = any(other is not cls and issubclass(other, cls) for other in self._classes)
        has_own_fields = any(each.default is each.empty for each in fields_of(cls) or ())
        is_tool = any(_MACHINERY.search(base.__name__) for base in cls.__mro__)
        is_tool = is_tool or any(name.startswith("visit") for name in dir(cls))
        is_own_arm = has_own_fields and cls.__name__ in self._checked and not self._has_bare_children(cls)
        return not is_tool and (not is_base or is_own_arm)

    def _has_bare_children(self, cls: type) -> bool:
        """Whether it only lends its fields, as `Binary` does to `Add` and `Sub`."""
        return all(fields_of(sub) == fields_of(cls) for sub in self._classes if issubclass(sub, cls))

    def _family(self, cls: type) -> str | None:
        name = cls.__name__
        groups = [base.__name__ for base in cls.__mro__[1:] if base in self._classes]
        groups += [alias for alias, union in self._unions.items() if cls in union_members(union)]
        if any(re.search("expr|term|^exp$|^tm$", group, re.I) and not _TYPE.search(group) for group in groups):
            return TERM
        if any(_TYPE.search(group) or group.lower() in ("t", "ty", "typ") for group in groups):
            return TYPE
        if any(_STATEMENT.search(group) for group in groups):
            return STATEMENT
        if _PROGRAM.fullmatch(name):
            return PROGRAM
        if any(_VALUE.search(group) for group in groups) or (_VALUE.search(name) and name not in self._checked):
            return None
        if _TYPE.search(name) or (name in self._built and name not in self._run and not _has_arm(cls)):
            return TYPE
        if name in self._checked or _has_arm(cls):
            return TERM
        return name.lower()


def union_members(annotation: object) -> list[type]:
    """The classes of a union, or of a `type` statement for one."""
    if type(annotation).__name__ == "TypeAliasType":
        try:
            annotation = annotation.__value__  # type: ignore[attr-defined]
        except Exception:
            return []
    if "Union" not in str(typing.get_origin(annotation)):
        return []
    return [each for each in typing.get_args(annotation) if isinstance(each, type) and each.__module__ != "builtins"]


def _has_arm(cls: type) -> bool:
    """Whether the class has its own method for being checked."""
    words = [name.lower().replace("_", "") for name in dir(cls) if callable(getattr(cls, name, None))]
    return any(re.fullmatch("|".join((*CHECKER.names, "accept")), word) for word in words)


def _mentioned(trees: Sequence[ast.AST]) -> set[str]:
    """The names that code uses, with `Add` for a method called `visit_Add` or `visit_add`, and its strings."""
    names = set()
    for node in nodes_in(trees):
        if isinstance(node, ast.FunctionDef):
            rest = re.sub(r"^(visit|[a-z]+_)_?", "", node.name)
            names |= {rest, rest.title().replace("_", "")}
        elif isinstance(node, ast.Name | ast.Attribute | ast.Constant):
            names.add(node.id if isinstance(node, ast.Name) else getattr(node, "attr", None) or str(node.value))
    return names
