"""A suite's programs as data, from which they are built again with a student's classes of the same names.

Each constructor and literal has a recipe: a JSON object with one of the keys that `_Cook` reads. A recipe holds no
code, and can name only what the student's own files define, a class of Python's `ast`, or a built-in type.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

from tcverify.conformance.cases import name_of
from tcverify.cpython import is_written_in_python
from tcverify.equivalence.namespaces import Namespace
from tcverify.errors import UsageError
from tcverify.model.renaming import fields_of
from tcverify.model.source import is_user_file
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, build, subtrees
from tcverify.report.result import Json

_COLLECTIONS: dict[str, Any] = {cls.__name__: cls for cls in (tuple, list, set, frozenset, dict)}
_BUILT_IN = {cls.__name__: cls for cls in (int, bool, str, float, object, type(None))} | _COLLECTIONS
#: How many nodes a function's recipe is tried on.
_SAMPLES = 40


class _Field(NamedTuple):
    """Stands for an argument, to see where a function puts it."""

    number: int


class _NoRecipe(Exception):
    """The value is not plain data."""


def draw(trees: Sequence[Tree], reference: Namespace) -> Json:
    """Each program as the numbers of its rules, parents first. It calls the user's code, so it runs in a worker."""
    numbers: dict[object, int] = {}
    nodes: list[list[Tree]] = []
    programs = []
    for tree in trees:
        row = []
        for node in subtrees(tree):
            key = (node.rule.make, len(node.children)) if node.rule.kind == "sequence" else node.rule
            row.append(numbers.setdefault(key, len(numbers)))
            nodes += [[]] if row[-1] == len(nodes) else []
            nodes[row[-1]].append(node)
        programs.append(row)
    writer = _Writer(reference)
    return {"rules": [writer.rule(alike[:: len(alike) // _SAMPLES + 1]) for alike in nodes], "programs": programs}


class _Writer:
    def __init__(self, reference: Namespace) -> None:
        self._globals = {id(held): name for name, held in sorted(reference.names.items(), reverse=True)}

    def rule(self, samples: list[Tree]) -> Json:
        rule, recipe = samples[0].rule, None
        fields = [{"field": number} for number in range(len(rule.fields))]
        with suppress(Exception):  # it has no recipe, and a student must have a function of its name
            if rule.kind == "atom":
                recipe = self._recipe(rule.make)
            elif rule.kind == "sequence":
                recipe = {"collection": rule.make.__name__, "of": fields}
            elif isinstance(rule.make, type):
                recipe = self._call(rule.make, fields, rule.field_names, rule.by_keyword)
            else:
                recipe = self._recipe_of_function(rule, samples)
        if recipe is None:
            recipe = {"call": name_of(rule), "of": fields, "names": rule.field_names, "by_keyword": rule.by_keyword}
        return {"kind": rule.kind, "name": rule.name, "arity": len(fields), "recipe": recipe}

    def _recipe_of_function(self, rule: Rule, samples: list[Tree]) -> Json | None:
        """What it makes of stand-ins, if it makes the same of real arguments."""
        recipe = self._recipe(rule.apply([_Field(number) for number in range(len(rule.fields))]))
        for node in samples:
            if _filled(recipe, [self._recipe(build(child)) for child in node.children]) != self._recipe(build(node)):
                return None
        return recipe

    def _call(self, cls: type, parts: list[Any], names: Sequence[str], by_keyword: bool) -> Json:
        key = "ast" if getattr(ast, cls.__name__, None) is cls else "call"
        return {key: cls.__name__, "of": parts, "names": list(names), "by_keyword": by_keyword}

    def _recipe(self, value: Any) -> Json:
        cls = type(value)
        if cls is _Field:
            return {"field": value.number}
        if value is None or cls in (bool, int, float, str):
            return {"value": value}
        if cls in _COLLECTIONS.values():
            items = [*map(self._recipe, value.items() if cls is dict else value)]
            return {"collection": cls.__name__, "of": sorted(items, key=repr) if cls in (set, frozenset) else items}
        if isinstance(value, enum.Enum):
            return {"enum": cls.__name__, "member": value.name}
        if isinstance(value, type):
            return {"built_in" if value in _BUILT_IN.values() else "global": value.__name__}
        if cls.__eq__ is object.__eq__ and id(value) in self._globals:
            return {"global": self._globals[id(value)]}
        if isinstance(value, ast.AST):
            names = [name for name in value._fields if hasattr(value, name)]
        elif dataclasses.is_dataclass(cls):
            names = [each.name for each in dataclasses.fields(cls) if each.init]
        elif is_written_in_python(cls):
            names = list(fields_of(cls))
        else:
            raise _NoRecipe
        by_keyword = isinstance(value, ast.AST) or any(
            f.kw_only for f in getattr(cls, "__dataclass_fields__", {}).values()
        )
        return self._call(cls, [self._recipe(getattr(value, name)) for name in names], names, by_keyword)


def _filled(recipe: Json, fields: list[Json]) -> Json:
    if "field" in recipe:
        return fields[recipe["field"]]
    return recipe | {"of": [_filled(part, fields) for part in recipe["of"]]} if "of" in recipe else recipe


class Rebuilt(NamedTuple):
    #: It has one sort, which every rule is of.
    syntax: Syntax
    trees: list[Tree]
    #: The classes that the student lacks. Plain dataclasses stand in for them.
    missing: list[str]


def rebuild(blueprint: Json, student: Namespace | None) -> Rebuilt:
    """With no student, the trees are good only for drawing."""
    cook, sort = _Cook(student), Sort("program", open_to=(int, str))
    for each in blueprint["rules"]:
        recipe, fields = each["recipe"], (sort,) * each["arity"]
        if each["kind"] == "atom":
            sort.rules.append(Rule("atom", cook.literal(recipe)))
        elif each["kind"] == "sequence":
            sort.rules.append(Rule("sequence", _COLLECTIONS[recipe["collection"]], fields))
        elif "names" in recipe and recipe["of"] == [{"field": number} for number in range(len(fields))]:
            make, names = cook.constructor(recipe), tuple(recipe["names"])
            sort.rules.append(Rule("node", make, fields, each["name"], names, recipe["by_keyword"]))
        else:
            sort.rules.append(Rule("node", cook.function(recipe), fields, each["name"]))

    def tree(numbers: Iterator[int]) -> Tree:
        rule = sort.rules[next(numbers)]
        return Tree(rule, tuple([tree(numbers) for _ in rule.fields]))

    trees = [tree(iter(row)) for row in blueprint["programs"]]
    return Rebuilt(Syntax(sort, 0, {}, {}), trees, sorted(cook.stand_ins) if student else [])


class _Cook:
    def __init__(self, student: Namespace | None) -> None:
        self._student = student
        self.stand_ins: dict[str, type] = {}

    def constructor(self, recipe: Json) -> Callable[..., object]:
        if "ast" in recipe and issubclass(cls := getattr(ast, recipe["ast"]), ast.AST):
            return cls
        name = recipe["call"]
        if self._student and _is_the_students(held := self._student.names.get(name)):
            return held  # type: ignore[return-value]
        if name not in self.stand_ins:
            names = recipe["names"] or [f"field{number}" for number in range(len(recipe["of"]))]
            self.stand_ins[name] = dataclasses.make_dataclass(name, names, frozen=True)
        return self.stand_ins[name]

    def literal(self, recipe: Json) -> object:
        if self._student is None:
            return next(iter(recipe.values())) if "enum" not in recipe else recipe["member"].lower()
        try:
            return self.function(recipe)()
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f"the student's {recipe.get('call')} cannot be built as the suite's is: {error}") from None

    def function(self, recipe: Json) -> Callable[..., object]:
        """From the values of a node's fields to the node."""
        if "field" in recipe:
            return partial(_field, recipe["field"])
        if "of" not in recipe:
            return partial(_constant, self._constant(recipe))
        parts = [self.function(part) for part in recipe["of"]]
        if "collection" in recipe:
            return partial(_collection, _COLLECTIONS[recipe["collection"]], parts)
        return partial(_instance, self.constructor(recipe), recipe["names"] if recipe["by_keyword"] else None, parts)

    def _constant(self, recipe: Json) -> object:
        if "value" in recipe:
            return recipe["value"]
        if "built_in" in recipe:
            return _BUILT_IN[recipe["built_in"]]
        name = recipe.get("global") or recipe["enum"]
        if self._student is None:
            return name
        held = self._student.names.get(name)
        if "enum" in recipe:
            name, held = f"{name}.{recipe['member']}", getattr(held, "__members__", {}).get(recipe["member"])
        if held is None:
            raise UsageError(f"the suite's programs hold {name}, which the student's code neither defines nor imports")
        return held


def _is_the_students(held: object) -> bool:
    if isinstance(held, FunctionType):
        return is_user_file(held.__code__.co_filename)
    return isinstance(held, type) and is_written_in_python(held) and _is_in_a_users_module(held)


def _is_in_a_users_module(cls: type) -> bool:
    """A class that `make_dataclass` or `abc` made may say that it is theirs."""
    module = cls.__module__.partition(".")[0]
    return module in ("types", "abc") or module not in sys.stdlib_module_names or dataclasses.is_dataclass(cls)


def _field(number: int, *fields: object) -> object:
    return fields[number]


def _constant(value: object, *fields: object) -> object:
    return value


def _collection(cls: Callable[..., object], parts: list[Callable[..., object]], *fields: object) -> object:
    return cls([part(*fields) for part in parts])


def _instance(
    make: Callable[..., object], names: list[str] | None, parts: list[Callable[..., object]], *fields: object
) -> object:
    values = [part(*fields) for part in parts]
    return make(*values) if names is None else make(**dict(zip(names, values, strict=True)))
