"""The reference's `error_kind` as data, for a student in Python who has only a saved suite."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tcverify.equivalence.disagreement import NO_KIND
from tcverify.report.result import Json

_READINGS: dict[str, Callable[[object], object]] = {
    "itself": lambda held: held,
    "name": lambda held: getattr(held, "name", None),
    "value": lambda held: getattr(held, "value", None),
    "first word": lambda held: next(iter(str(held).replace(":", " ").split()), None),
}
_FIRST_ARGUMENT = "args[0]"


def imitate(rejections: Sequence[tuple[BaseException, str | None]]) -> Json | None:
    """An attribute, or else a table of classes, that gives each of these its kind. None if there is neither."""
    if not any(kind for _, kind in rejections):
        return None
    first = rejections[0][0]
    for attribute in [*(name for name in dir(first) if not name.startswith("_")), _FIRST_ARGUMENT]:
        for reading in _READINGS:
            recipe = {"attribute": attribute, "reading": reading}
            if all(kind_by(recipe, error) == kind for error, kind in rejections):
                return recipe
    classes = {type(error).__name__: kind for error, kind in rejections}
    is_by_class = len(classes) > 1 and all(classes[type(error).__name__] == kind for error, kind in rejections)
    return {"classes": classes} if is_by_class else None


def kind_by(recipe: Json, error: BaseException) -> str | None:
    if "classes" in recipe:
        names = [cls.__name__ for cls in type(error).__mro__ if cls.__name__ in recipe["classes"]]
        return recipe["classes"][names[0]] if names else NO_KIND
    try:
        held = error.args[0] if recipe["attribute"] == _FIRST_ARGUMENT else getattr(error, recipe["attribute"])
        kind = _READINGS[recipe["reading"]](held)
    except Exception:
        return NO_KIND
    return NO_KIND if kind is None else str(kind)
