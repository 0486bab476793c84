"""A program as a Python expression that rebuilds it, in the module that defines its constructors."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import enum
import functools
import keyword
import math
import sys
from types import BuiltinMethodType, FunctionType, MethodType

from tcverify.cpython import as_written
from tcverify.model.source import Sources
from tcverify.model.syntax import Tree, build, counted_collection


def to_python(tree: Tree) -> str:
    return _Writer().tree(tree)


class _Writer:
    def __init__(self) -> None:
        self._sources = Sources()
        #: The functions being written out, which may hold themselves.
        self._open: list[FunctionType] = []

    def tree(self, tree: Tree) -> str:
        rule = tree.rule
        if rule.kind == "atom":
            return self.value(rule.make)
        if rule.kind == "sequence" and rule.make is dict:
            return f"{{{', '.join(': '.join(map(self.tree, pair.children)) for pair in tree.children)}}}"
        parts = [self.tree(child) for child in tree.children]
        if rule.make is counted_collection:
            return parts[0]
        if rule.kind == "sequence":
            return _display(rule.make, parts)
        if rule.by_keyword:
            parts = [f"{name}={part}" for name, part in zip(rule.field_names, parts, strict=True)]
        make = self.value(rule.make)
        if make == "<lambda>":  # it has no source, as at a prompt, so only what it makes can be written
            with contextlib.suppress(Exception):
                return self.value(build(tree))
        return f"{make}({', '.join(parts)})"

    def value(self, value: object) -> str:
        """A literal or a constructor."""
        if isinstance(value, enum.Enum):
            cls, name = self.value(type(value)), str(value.name)
            is_attribute = name.isidentifier() and not keyword.iskeyword(name)  # a combination of flags is not
            return f"{cls}.{name}" if is_attribute else f"{cls}({self.value(value.value)})"
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if type(value) is list or type(value) is tuple:
            return _display(type(value), [self.value(item) for item in value])
        if isinstance(value, functools.partial):
            arguments = [*map(self.value, (value.func, *value.args)), *self._keywords(value.keywords)]
            return f"__import__('functools').partial({', '.join(arguments)})"
        if isinstance(value, ast.AST):
            return f"{self.value(type(value))}({', '.join(self._keywords(dict(ast.iter_fields(value))))})"
        if isinstance(value, MethodType) or (isinstance(value, BuiltinMethodType) and type(value.__self__) is str):
            return f"{self.value(value.__self__)}.{value.__name__}"
        if callable(value) and hasattr(value, "__qualname__"):
            return self._callable(value)
        if dataclasses.is_dataclass(value) and type(value).__eq__ is not object.__eq__:
            fields = {each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.init}
            return f"{self.value(type(value))}({', '.join(self._keywords(fields))})"
        return _global_name(value, type(value).__module__) or repr(value)

    def _keywords(self, values: dict[str, object]) -> list[str]:
        return [f"{name}={self.value(value)}" for name, value in values.items()]

    def _callable(self, function: object) -> str:
        module, name = str(getattr(function, "__module__", "")), str(getattr(function, "__name__", ""))
        path = str(getattr(function, "__qualname__", ""))
        if function is type(None):
            return "type(None)"
        if module.lstrip("_") in sys.stdlib_module_names and module not in ("builtins", "types", "abc"):
            return f"__import__('{module.lstrip('_')}').{path}"
        if "<" not in path and path.rpartition(".")[2] == name and "." in path:
            return path
        inline = isinstance(function, FunctionType) and "<" in path and function not in self._open
        return _global_name(function, module) or (self._inline(function) if inline else None) or name  # type: ignore[arg-type]

    def _inline(self, function: FunctionType) -> str | None:
        """A function that has no name outside, as a lambda inside another that supplies what it closes over."""
        match self._sources.definition(as_written(function.__code__)):
            case ast.Lambda(args=parameters, body=body):
                pass
            case ast.FunctionDef(args=parameters, body=[ast.Return(ast.expr() as body)]):
                pass
            case _:
                return None
        self._open.append(function)
        names = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
        defaults = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
        listed = [f"{name}={self.value(defaults[name])}" if name in defaults else name for name in names]
        listed += [f"*{parameters.vararg.arg}"] if parameters.vararg else []
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        closed = self._keywords({name: cell.cell_contents for name, cell in cells} | (function.__kwdefaults__ or {}))
        self._open.pop()
        text = f"(lambda {', '.join(listed)}: {ast.unparse(body)})".replace("lambda :", "lambda:")
        return f"(lambda {', '.join(closed)}: {text})()" if closed else text


def _display(cls: type, parts: list[str]) -> str:
    if cls is list:
        return f"[{', '.join(parts)}]"
    if cls is set or cls is frozenset:
        members = f"{{{', '.join(parts)}}}" if parts else ""
        return members if cls is set and parts else f"{cls.__name__}({members})"
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


def _global_name(value: object, module: str) -> str | None:
    """What a module calls the object: its own name for preference."""
    if module == "builtins" and not callable(value):
        return None
    scope = getattr(value, "__globals__", None) or getattr(sys.modules.get(module), "__dict__", {})
    own = getattr(value, "__name__", None)
    return own if scope.get(own) is value else next((name for name, held in scope.items() if held is value), None)
