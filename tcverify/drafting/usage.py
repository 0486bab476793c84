"""What a project's source does with the fields of its classes, which is all there is to go on without annotations."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tcverify.drafting.project import nodes_in


@dataclass
class Use:
    #: The strings that it is compared with or made from.
    words: list[str] = field(default_factory=list)
    is_dict: bool = False
    #: If it is looped over: the names that each item is unpacked to.
    items: list[str] | None = None
    is_optional: bool = False
    #: It is given to the checker or to the evaluator.
    is_term: bool = False
    #: It is looked up in something.
    is_key: bool = False
    #: The built-in classes that it is tested for.
    classes: list[str] = field(default_factory=list)

    def add(self, other: Use) -> None:
        self.words = list(dict.fromkeys([*self.words, *other.words]))
        self.classes = list(dict.fromkeys([*self.classes, *other.classes]))
        if other.items is not None and len(other.items) >= len(self.items or ()):
            self.items = other.items
        self.is_dict |= other.is_dict
        self.is_optional |= other.is_optional
        self.is_term |= other.is_term
        self.is_key |= other.is_key


class Usage:
    """A use of `x.name` counts for each class with such a field, unless it is in the arm for one class."""

    def __init__(self, trees: Iterable[ast.AST], fields: Mapping[str, Sequence[str]], recursive: set[str]) -> None:
        """`fields` is by the name of a class, and `recursive` has the names of the functions that take terms."""
        self._fields, self._recursive = fields, recursive
        self._uses = {(cls, name): Use() for cls, names in fields.items() for name in names}
        trees = list(trees)
        self._tables = {
            target.id: node.value
            for node in nodes_in(trees)
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name) and _words(node.value, {})
        }
        for tree in trees:
            self._walk(tree, [], {})

    def of(self, cls: str, name: str) -> Use:
        return self._uses[cls, name]

    def _walk(self, node: ast.AST, arm: list[str], bound: dict[str, list[Use]]) -> None:
        """`arm` has the classes that the code is about, and `bound` the fields that each variable holds."""
        match node:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                named = [
                    cls for cls in self._fields if name.lower().replace("_", "") in (cls.lower(), f"visit{cls.lower()}")
                ]
                arm, bound = named or arm, {}
            case ast.If(test=test, body=body, orelse=rest) if tested := self._tested(test):
                for each in (test, *body):
                    self._walk(each, tested, bound)
                for each in rest:
                    self._walk(each, arm, bound)
                return
            case ast.match_case(pattern=pattern):
                arm, bound = self._tested(pattern) or arm, dict(bound)
            case ast.MatchClass(cls=cls, patterns=patterns, kwd_attrs=keywords, kwd_patterns=others):
                self._bind(_last_name(cls), patterns, list(zip(keywords, others, strict=True)), bound)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                bound[name] = self._held(value, arm, bound)
        for expression, note in self._notes(node):
            for use in self._held(expression, arm, bound):
                use.add(note)
        if isinstance(node, ast.Call):
            for name, argument in zip(self._fields.get(_last_name(node.func), ()), node.args, strict=False):
                if isinstance(argument, ast.Constant):
                    self.of(_last_name(node.func), name).add(Use(_words(argument, {})))
        for child in ast.iter_child_nodes(node):
            self._walk(child, arm, bound)

    def _notes(self, node: ast.AST) -> Iterator[tuple[ast.AST, Use]]:
        """The expressions that a node uses, and how."""
        match node:
            case ast.Compare(left=left, comparators=[ast.Constant(value=None)]):
                yield left, Use(is_optional=True)
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[right]):
                yield left, Use(_words(right, self._tables), is_key=True)
            case ast.Compare(left=left, comparators=[right]):
                yield left, Use(_words(right, {}))
            case ast.Subscript(value=table, slice=key) | ast.Call(ast.Attribute(table, "get" | "lookup"), [key, *_]):
                yield key, Use(_words(table, self._tables), is_key=True)
            case ast.Match(subject=subject, cases=cases):
                yield subject, Use([word for case in cases for word in _words(case.pattern, {})])
            case ast.Call(func=ast.Attribute(value=table, attr="items" | "keys" | "values")):
                yield table, Use(is_dict=True)
            case ast.Call(func=ast.Name(id="isinstance"), args=[value, classes]):
                names = [each.id for each in ast.walk(classes) if isinstance(each, ast.Name)]
                yield value, Use(classes=[name for name in names if name in ("int", "bool", "float", "str")])
            case ast.Call(func=ast.Name(id="zip" | "len" | "enumerate" | "reversed"), args=arguments):
                yield from ((each, Use(items=[])) for each in arguments)
            case ast.Call(func=function, args=arguments) if _last_name(function) in self._recursive:
                yield from ((each, Use(is_term=True)) for each in (*arguments, getattr(function, "value", function)))
            case ast.For(target=target, iter=items) | ast.comprehension(target=target, iter=items):
                yield items, Use(items=[ast.unparse(each) for each in getattr(target, "elts", [target])])

    def _held(self, node: ast.AST, arm: list[str], bound: dict[str, list[Use]]) -> list[Use]:
        if isinstance(node, ast.Attribute):
            owners = [cls for cls, names in self._fields.items() if node.attr in names]
            return [self.of(cls, node.attr) for cls in [cls for cls in owners if cls in arm] or owners]
        return bound.get(node.id, []) if isinstance(node, ast.Name) else []

    def _tested(self, test: ast.AST) -> list[str]:
        return [name for name in map(_last_name, ast.walk(test)) if name in self._fields]

    def _bind(
        self, cls: str, patterns: list[ast.pattern], named: list[tuple[str, ast.pattern]], bound: dict[str, list[Use]]
    ) -> None:
        for name, pattern in (*zip(self._fields.get(cls, ()), patterns, strict=False), *named):
            if use := self._uses.get((cls, name)):
                use.add(Use(_words(pattern, {})))
                if isinstance(pattern, ast.MatchAs) and pattern.name:
                    bound[pattern.name] = [use]


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _words(node: ast.AST | None, tables: Mapping[str, ast.AST]) -> list[str]:
    """The strings that a literal, a pattern or a constant table is or has."""
    match node:
        case ast.Constant(value=str(word)):
            return [word]
        case ast.MatchValue(value=inner) | ast.MatchAs(pattern=inner):
            return _words(inner, {})
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return _words(tables.get(name), {})
        case (
            ast.Tuple(elts=parts)
            | ast.List(elts=parts)
            | ast.Set(elts=parts)
            | ast.Dict(keys=parts)
            | ast.MatchOr(patterns=parts)
        ):
            return [word for part in parts for word in _words(part, {})]
    return []
