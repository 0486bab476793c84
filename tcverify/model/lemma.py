"""A lemma: a function that should hold of all its arguments, whose annotations are their grammars."""

from __future__ import annotations

import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import GenericAlias, SimpleNamespace
from typing import Any

from tcverify.errors import UsageError
from tcverify.model.definition import Language
from tcverify.model.grammar import compile_grammar
from tcverify.model.productions import Scoped
from tcverify.model.source import signature_of
from tcverify.model.syntax import Sort, Syntax, Tree


@dataclass(frozen=True)
class Lemma:
    """To a search, a lemma's one argument is the program. Several are a tuple, which adds nothing to size or depth."""

    function: Callable[..., object]
    name: str
    #: The parameters that are varied, each with its annotation.
    parameters: Mapping[str, object]
    #: How many of them, from the first, are passed by position.
    positional: int
    #: The globals of the function.
    scope: Mapping[str, object]

    @property
    def grammar(self) -> object:
        first, *others = self.parameters.values()
        return Scoped(GenericAlias(tuple, (first, *others)) if others else first, _plain(self.function))

    @property
    def about(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join((_plain(self.function).__doc__ or "").strip().split("\n\n")[0].split())

    def guarantee(self) -> Callable[[Any], object]:
        """The lemma as a function of the program. It is run natively and symbolically."""
        function, count, named = self.function, self.positional, tuple(self.parameters)[self.positional :]

        def by_position(arguments: tuple[object, ...]) -> object:
            return function(*arguments)

        def by_name(arguments: tuple[object, ...]) -> object:
            return function(*arguments[:count], **{name: arguments[count + n] for n, name in enumerate(named)})

        if len(self.parameters) == 1:
            return (lambda argument: by_name((argument,))) if named else function
        return by_name if named else by_position

    def call(self, arguments: Mapping[str, object]) -> object:
        values = tuple(arguments.values())
        return self.guarantee()(values if len(values) > 1 else values[0])

    def split(self, tree: Tree, syntax: Syntax) -> dict[str, tuple[Tree, Sort]]:
        """Each argument's part of a program, with its sort."""
        parts = tree.fields() if len(self.parameters) > 1 else [(tree, syntax.start)]
        return dict(zip(self.parameters, parts, strict=True))

    def printer(self, syntax: Syntax) -> Callable[[object], str | None]:
        """Gives a program's text, by the `show` of a language that stands beside the lemma or beside its classes."""
        modules = dict.fromkeys(sys.modules.get(getattr(rule.make, "__module__", "")) for rule in syntax.constructors)
        scopes = [self.scope, *(vars(module) for module in modules if module)]
        languages = [each for scope in scopes for each in scope.values() if isinstance(each, Language) and each.show]
        printers = [(_classes_of(language.grammar), language.show) for language in languages]
        return lambda value: next((show(value) for kinds, show in printers if show and isinstance(value, kinds)), None)

    def require_readable(self, width: int | None, domains: Mapping[type, Any]) -> None:
        """Name the parameter whose annotation is no grammar, if there is one."""
        for name, annotation in self.parameters.items():
            try:
                compile_grammar(Scoped(annotation, _plain(self.function)), width, domains=domains)
            except UsageError as error:
                raise UsageError(f"the parameter {name} of {self.name}: {error}") from None


def read_lemma(function: Callable[..., object]) -> Lemma:
    """A parameter keeps its default if it has no annotation, or if a `partial` has given it a value."""
    plain = _plain(function)
    name = getattr(plain, "__name__", type(plain).__name__)
    if isinstance(function, type):
        raise UsageError(f"{name} is a class. A lemma is a function whose parameters have annotations")
    try:
        signature = signature_of(function)
    except (TypeError, ValueError):
        raise UsageError(f"cannot read the parameters of {name}") from None
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    scope = getattr(plain, "__globals__", None) or getattr(type(plain).__call__, "__globals__", {})
    parameters, positional = {}, 0
    for number, each in enumerate(signature.parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise UsageError(f"{name} takes *{each.name}; give each of a lemma's arguments a parameter of its own")
        if each.annotation is each.empty and each.default is each.empty:
            raise UsageError(f"the parameter {each.name} of {name} has no annotation, such as `{each.name}: Term`")
        if each.annotation is not each.empty and each.name not in fixed:
            positional += number == positional and each.kind is not each.KEYWORD_ONLY
            parameters[each.name] = _resolved(each, name, scope)
    if not parameters:
        raise UsageError(f"{name} has no annotated parameter, so there is nothing to search for")
    return Lemma(function, name, parameters, positional, scope)


def _plain(function: Any) -> Any:
    """The function behind decorators and partials."""
    function = inspect.unwrap(function)
    return _plain(function.func) if isinstance(function, functools.partial) else function


def _resolved(parameter: inspect.Parameter, lemma: str, scope: dict[str, Any]) -> object:
    holder = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
    try:
        return typing.get_type_hints(holder, scope, {}, include_extras=True)[parameter.name]
    except Exception as error:
        cause = f"{parameter.annotation!r} raises {type(error).__name__}: {error}"
        raise UsageError(f"cannot read the annotation of {parameter.name} in {lemma}: {cause}") from None


def _classes_of(grammar: object) -> tuple[type, ...]:
    """Those of a language's whole programs."""
    try:
        rules = compile_grammar(grammar).start.rules
    except UsageError:
        return ()
    return tuple(rule.make for rule in rules if rule.kind == "node" and isinstance(rule.make, type))
