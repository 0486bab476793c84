"""What `Annotated` can say of a field that its type cannot: bounds on a collection, and de Bruijn scopes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from tcverify.errors import UsageError
from tcverify.model.definition import require_bound


@dataclass(frozen=True, kw_only=True)
class Items:
    """How many items a list, a set or a dict has, and whether two may be alike: `Annotated[list[str], Items(min=1)]`.

    `distinct_by` compares only one field of each item, given by its position or its name.
    """

    min: int = 0
    max: int | None = None
    distinct: bool = False
    distinct_by: int | str | None = None

    def __post_init__(self) -> None:
        require_bound("Items: min", self.min, least=0)
        require_bound("Items: max", self.max, least=0)
        if self.min is None:
            object.__setattr__(self, "min", 0)
        if self.max is not None and self.max < self.min:
            raise UsageError(f"Items: no length is at least {self.min} and at most {self.max}")
        if type(self.distinct) is not bool:
            raise UsageError(f"Items: distinct is True or False; for one field, give distinct_by={self.distinct!r}")
        if self.distinct_by is not None:
            if type(self.distinct_by) not in (int, str):
                raise UsageError(f"Items: distinct_by must be a field's position or name, not {self.distinct_by!r}")
            object.__setattr__(self, "distinct", True)


@dataclass(frozen=True)
class Binds:
    """This field is under one more binder than its node: `body: Annotated[Term, Binds()]`. Repeat it for several."""

    kind: str = ""

    def __post_init__(self) -> None:
        _require_kind(self)


@dataclass(frozen=True)
class Index:
    """This field is a de Bruijn index, counted from 0, of an enclosing `Binds` of the same kind.

    It counts only the binders of that kind or, if `shared`, all of them.
    """

    kind: str = ""
    shared: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        _require_kind(self)


def _require_kind(marker: Binds | Index) -> None:
    if type(marker.kind) is not str:
        raise UsageError(f"{type(marker).__name__}: the kind must be a word, such as 'type', not {marker.kind!r}")


def both(first: Items, second: Items) -> Items:
    """The bounds that hold where these two do."""
    longest = [each.max for each in (first, second) if each.max is not None]
    return Items(
        min=max(first.min, second.min),
        max=min(longest, default=None),
        distinct=first.distinct or second.distinct,
        distinct_by=second.distinct_by if first.distinct_by is None else first.distinct_by,
    )


def bounds_in(metadata: Iterable[object]) -> Items:
    """Ours, and the `min_length` and `max_length` of annotated-types, pydantic and msgspec, which are not imported."""
    bounds = Items()
    for each in metadata:
        least, most = getattr(each, "min_length", None), getattr(each, "max_length", None)
        if isinstance(each, Items):
            bounds = both(bounds, each)
        elif type(least) is int or type(most) is int:
            bounds = both(bounds, Items(min=least or 0, max=most))
        elif isinstance(nested := getattr(each, "metadata", None), list):
            bounds = both(bounds, bounds_in(nested))
    return bounds
