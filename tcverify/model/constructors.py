"""What the user's classes say of themselves: their parameters, their subclasses, and the names that they can see."""

from __future__ import annotations

import dataclasses
import inspect
import re
import sys
from collections.abc import Sequence
from inspect import Parameter
from types import ModuleType
from typing import Any, TypeAlias

from tcverify.model.source import is_user_file, signature_of, source_of

#: The names that an annotation can see.
Scope: TypeAlias = dict[str, Any]


class BadConstructor(Exception):
    """A class that does not say what it is made from."""


def constructor_name(make: object) -> str:
    """`IsZero` is written `iszero`, and `True_` is written `true`."""
    name = re.sub(r"\W", "", getattr(make, "__name__", "node"))
    return name.strip("_").lower() or "node"


def scope_of(cls: type) -> Scope:
    """The globals of the class's module, even if another module has since taken its name."""
    names = getattr(vars(cls).get("__init__"), "__globals__", None)
    if names is not None and names.get("__name__") == cls.__module__:
        return dict(names)
    return dict(getattr(sys.modules.get(cls.__module__), "__dict__", {}))


def parameters_of(cls: type) -> list[Parameter]:
    if cls.__init__ is object.__init__ and cls.__new__ is object.__new__:  # type: ignore[misc]
        if not all(hasattr(cls, name) for name in _declared(cls)):
            raise BadConstructor(f"{cls.__name__} has fields but no constructor; is @dataclass missing?")
        return []
    try:
        parameters = signature_of(cls).parameters.values()
    except (TypeError, ValueError):
        raise BadConstructor(f"cannot read the constructor of {cls.__name__}; describe it with a Grammar") from None
    declared = {name: value for base in reversed(cls.__mro__) for name, value in _declared(base).items()}
    found = []
    for p in parameters:
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            raise BadConstructor(f"the constructor of {cls.__name__} takes *{p.name}; describe it with a Grammar")
        annotation = declared.get(p.name, p.empty) if p.annotation is p.empty else p.annotation
        if isinstance(annotation, dataclasses.InitVar):
            annotation = annotation.type
        found.append(p.replace(annotation=annotation))
    return found


def subclasses_of(cls: type) -> tuple[list[type], list[type]]:
    """Those that are still in use, and those that a later class of the same name has replaced, as in a notebook.

    Classes from one factory share a qualified name, and all are in use.
    """
    everyone: list[type] = type.__subclasses__(cls)
    kept: list[type] = []
    replaced: list[type] = []
    for index, sub in enumerate(everyone):
        later = [other for other in everyone[index + 1 :] if _names(other) == _names(sub)]
        if any(_is_slotted_copy(other, sub) for other in later):
            continue
        if later and "<locals>" not in sub.__qualname__ and not any(v is sub for v in scope_of(sub).values()):
            replaced.append(sub)
        else:
            kept.append(sub)
    return kept, replaced


def homes_of(aliases: Sequence[object], name: str) -> list[Scope]:
    """The globals of the user's modules that define `name` and hold one of the aliases, the latest of each file.

    An alias does not record where it was written, and yet the names that it quotes mean what they do there.
    """
    homes = {}
    for module in list(sys.modules.values()):
        names = vars(module) if type(module) is ModuleType else {}
        file = names.get("__file__")
        is_candidate = name in names and (file is None or is_user_file(file))
        if is_candidate and any(held is alias for held in list(names.values()) for alias in aliases):
            homes[file] = dict(names)
    return list(homes.values())


def _declared(cls: type) -> Scope:
    """A class's own annotations, without evaluating a name that exists only for a static checker."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(cls)


def _names(cls: type) -> tuple[str, str, str]:
    return cls.__module__, cls.__qualname__, cls.__name__


def _is_slotted_copy(copy: type, original: type) -> bool:
    """`dataclass(slots=True)` replaces a class, and leaves the first among its base's subclasses."""
    return "__slots__" in vars(copy) and "__slots__" not in vars(original)


def is_instantiated(cls: type) -> bool:
    """Whether the class's own module seems to make an instance of it."""
    source = source_of(scope_of(cls).get("__file__") or "")
    return bool(re.search(rf"(?<!class )(?<!case )\b{re.escape(cls.__name__)}\(\)", source))
