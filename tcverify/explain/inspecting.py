"""Looking inside the user's objects: their fields, unification variables, and environments."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping

TYPE_FIELD = re.compile(r"(has_|inferred_|static_|result_)?(ty|typ|tpe|type_?)", re.I)
_VARIABLE = re.compile(r"Var(iable)?$|^t?y?var$|(?i:meta|unknown|existential)")
_LINK = re.compile(r"_*(link|ref|instance|solution|forward(ed)?|target|resolved|binding|contents|parent)")
_DEEPEST = 12


def attributes(value: object) -> dict[str, object]:
    if isinstance(value, enum.Enum):
        return {}
    names = getattr(type(value), "_fields", None) or getattr(type(value), "__slots__", None)
    if isinstance(names, tuple | list):
        return {name: getattr(value, name, None) for name in names if not name.startswith("__")}
    return dict(getattr(value, "__dict__", {}))


def snapshot(value: object) -> object:
    """A container as it is now. Its items are shared, so that unification still reaches them."""
    return type(value)(value) if type(value) in (dict, list, set) else value  # type: ignore[call-arg]


def scopes(environment: object, depth: int = 0) -> object:
    """Dicts and lists of scopes as they are now; an object without `__str__` stands for the ones that it holds."""
    if isinstance(environment, Mapping):
        return dict(environment)
    if type(environment) is list or type(environment) is tuple:
        return [scopes(item, depth + 1) if isinstance(item, Mapping | list) else item for item in environment]
    if depth < _DEEPEST and type(environment).__str__ is object.__str__:
        parts = list(attributes(environment).values())
        outer = [part for part in parts if type(part) is type(environment)]
        tables = [part for part in parts if isinstance(part, Mapping | list)]
        if tables:
            return [scopes(part, depth + 1) for part in (*outer, *tables)]
        if len(parts) == 3 and type(parts[0]) is str and (outer or parts[2] is None):  # a link in a chain of bindings
            return [scopes(parts[2], depth + 1), (parts[0], parts[1])]
    return snapshot(environment)


def is_variable(value: object) -> bool:
    """Whether it is a unification variable, going by the name of its class or the tag of its tuple."""
    match value:
        case tuple([str(tag), str() | int()]) if type(value) is tuple:
            return bool(_VARIABLE.search(tag))
    return bool(_VARIABLE.search(type(value).__name__))


def link_of(variable: object) -> object:
    """What a unification variable has been bound to in place, or None."""
    return next((link for link in links(variable) if link is not variable), None)


def links(variable: object) -> list[object]:
    """The attributes that may hold a unification variable's solution. A variable of the program has a `value` too."""
    if not is_variable(variable):
        return []
    is_meta = type(variable).__name__.startswith(("T", "Meta"))
    fields = attributes(variable).items()
    return [
        part
        for name, part in fields
        if type(part) is not int and (_LINK.fullmatch(name) or (is_meta and name == "value"))
    ]
