"""A state machine, whose inputs are the program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tcverify.errors import UsageError
from tcverify.model.definition import require_bound
from tcverify.model.source import signature_of

_FUNCTIONS = "step", "error", "goal", "invariant", "show", "read", "write", "choices", "narrate", "review"


@dataclass(frozen=True, eq=False)
class System:
    """Everything tcverify needs to know about a state machine. docs/reach.md describes each keyword.

    `dataclasses.replace(system, step=...)` makes a variant.
    """

    initial: object
    inputs: object
    step: Callable[[Any, Any], object]
    _: KW_ONLY
    error: Callable[[Any], object] | None = None
    goal: Callable[[Any], object] | None = None
    invariant: Callable[[Any], object] | None = None
    depth: int | None = None
    size: int | None = None
    fuel: int | None = None
    width: int | None = None
    limits: Mapping[Any, int] = field(default_factory=dict)
    domains: Mapping[type, Sequence[object]] = field(default_factory=dict)
    about: str = ""
    show: Callable[[Any], str] | None = None
    read: Callable[[str], object] | None = None
    write: Callable[[Any], str] | None = None
    choices: Callable[[Any], Iterable[object]] | None = None
    intro: str = ""
    narrate: Callable[[Any, Any], str] | None = None
    review: Callable[[list[Any]], str] | None = None

    def __post_init__(self) -> None:
        for name in _FUNCTIONS:
            value = getattr(self, name)
            if not callable(value) and (value is not None or name == "step"):
                raise UsageError(f"System: {name} must be a function, not {value!r}")
            if value is not None:
                require_arity(f"System: {name}", value, 2 if name in ("step", "narrate") else 1)
        if self.error and self.goal:
            raise UsageError("System: give either error or goal, not both")
        if bool(self.read) != bool(self.write) or (self.choices and not self.write):
            raise UsageError("System: read and write go together, and choices needs them")
        for name in ("depth", "size", "fuel"):
            require_bound(f"System: {name}", getattr(self, name))
        require_bound("System: width", self.width, least=0)
        for name in ("limits", "domains"):
            if not isinstance(getattr(self, name), Mapping):
                raise UsageError(f"System: {name} must be a dict, not {getattr(self, name)!r}")

    @property
    def target(self) -> Callable[[Any], object] | None:
        """The predicate that a trace is to make true."""
        return self.error or self.goal


def require_arity(name: str, function: Callable[..., object], count: int) -> None:
    """Complain of a function that cannot take `count` arguments, which would otherwise read as a crash."""
    try:
        signature_of(function).bind(*[None] * count)
    except ValueError:
        return
    except TypeError as error:
        wanted = "a state and an input" if count == 2 else "one argument"
        raise UsageError(f"{name} must take {wanted}: {error}") from None
