"""A language: its grammar, its checker and its semantics."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tcverify.errors import UsageError
from tcverify.external.command import Command

_FUNCTIONS = (
    "typecheck",
    "evaluate",
    "step",
    "is_value",
    "has_type",
    "conforms",
    "same_type",
    "show",
    "parse",
    "elaborate",
    "error_kind",
)


class IllTyped(Exception):
    """Raised by a checker to reject a program."""


class Stuck(Exception):
    """Raised by an evaluator when no rule applies."""


def require_bound(name: str, value: object, least: int = 1) -> None:
    """Complain unless `value` is None or a whole number of at least `least`."""
    if value is not None and (type(value) is not int or value < least):
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}")


@dataclass(frozen=True, eq=False)
class Language:
    """Everything tcverify needs to know about a language. docs/languages.md describes each keyword.

    `dataclasses.replace(language, typecheck=...)` makes a variant.
    """

    grammar: object
    typecheck: Callable[[Any], object]
    evaluate: Callable[[Any], object] | None = None
    step: Callable[[Any], object] | None = field(default=None, kw_only=True)
    is_value: Callable[[Any], object] | None = field(default=None, kw_only=True)
    rejects: tuple[type[BaseException], ...] = field(default=(IllTyped,), kw_only=True)
    allowed: tuple[type[BaseException], ...] = field(default=(), kw_only=True)
    has_type: Callable[[Any, Any], object] | None = field(default=None, kw_only=True)
    conforms: Callable[[Any, Any], object] = field(default=operator.eq, kw_only=True)
    same_type: Callable[[Any, Any], object] = field(default=operator.eq, kw_only=True)
    depth: int | None = field(default=None, kw_only=True)
    size: int | None = field(default=None, kw_only=True)
    fuel: int | None = field(default=None, kw_only=True)
    width: int | None = field(default=None, kw_only=True)
    limits: Mapping[Any, int] = field(default_factory=dict, kw_only=True)
    domains: Mapping[type, Sequence[object]] = field(default_factory=dict, kw_only=True)
    show: Callable[[Any], str] | None = field(default=None, kw_only=True)
    about: str = field(default="", kw_only=True)
    examples: Sequence[object] = field(default=(), kw_only=True)
    parse: Callable[[str], object] | None = field(default=None, kw_only=True)
    elaborate: Callable[[Any, Any], object] | None = field(default=None, kw_only=True)
    error_kind: Callable[[Any], object] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name, default in (("conforms", operator.eq), ("same_type", operator.eq), ("limits", {}), ("examples", ())):
            if getattr(self, name) is None:
                object.__setattr__(self, name, default)
        for name in _FUNCTIONS:
            value = getattr(self, name)
            if isinstance(value, Command) and name not in ("typecheck", "evaluate"):
                raise UsageError(f"Language: a Command can stand for typecheck or for evaluate, but not for {name}")
            if not callable(value) and (value is not None or name == "typecheck"):
                raise UsageError(f"Language: {name} must be a function, not {value!r}")
        if self.step and self.evaluate:
            raise UsageError("Language: give either evaluate or step, not both")
        if self.step and not self.is_value:
            raise UsageError("Language: step needs is_value, to tell a finished program from a stuck one")
        for name in ("rejects", "allowed"):
            object.__setattr__(self, name, _exception_classes(name, getattr(self, name)))
        if isinstance(self.examples, str | bytes | Mapping) or not isinstance(self.examples, Iterable):
            raise UsageError(f"Language: examples must be a list of programs, not {self.examples!r}")
        object.__setattr__(self, "examples", tuple(self.examples))
        for name in ("depth", "size", "fuel"):
            require_bound(f"Language: {name}", getattr(self, name))
        require_bound("Language: width", self.width, least=0)
        for name in ("limits", "domains"):
            if not isinstance(getattr(self, name), Mapping):
                raise UsageError(f"Language: {name} must be a dict, not {getattr(self, name)!r}")
        if self.commands:
            from tcverify.model.consulting import adaptations

            for name, value in adaptations(self).items():
                object.__setattr__(self, name, value)

    @property
    def commands(self) -> list[Command]:
        """Those of the checker and the evaluator that are other programs."""
        return [each for each in (self.typecheck, self.evaluate) if isinstance(each, Command)]

    def require_python(self, purpose: str, *names: str) -> None:
        """Refuse to go on if one of these functions is a command. `purpose` says what needs their source."""
        for name in names:
            if isinstance(command := getattr(self, name), Command):
                raise UsageError(f"{purpose} Python source, and {name} is the command `{command}`. Try check or diff")


def _exception_classes(name: str, given: object) -> tuple[type[BaseException], ...]:
    classes = tuple(given) if isinstance(given, tuple | list | set | frozenset) else (given,)
    for cls in classes:
        if not (isinstance(cls, type) and issubclass(cls, BaseException)):
            raise UsageError(f"Language: {name} must hold exception classes, not {cls!r}")
    return classes
