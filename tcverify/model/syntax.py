"""A grammar in the one form that every engine reads, and programs as trees over it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from tcverify.model.markers import Index, Items

#: The collections that hash their keys.
HASHED = dict, set, frozenset
#: Other constructors to build a program with, for a checker that has its own copy of the classes.
Dialect: TypeAlias = Mapping["Rule", object]


@dataclass(eq=False, repr=False)
class Sort:
    """A nonterminal: what may stand at one position."""

    name: str
    rules: list[Rule] = field(default_factory=list)
    #: Where this is a list, a set or a dict: its class and the sort of its items, which for a dict are pairs.
    #: `rules` has one rule for each length.
    items: tuple[type, Sort] | None = None
    #: Classes of which a written program may use any value, though searches keep to those in `rules`.
    open_to: tuple[type, ...] = ()
    #: For `printing`: the leaves, by the word that each would be written as.
    leaves: dict[str, list[Rule]] | None = None
    #: Where a sketch fixes this position, the sort that it has in the whole grammar.
    origin: Sort | None = None
    #: What its sequences must satisfy, whatever rule makes them. See `wellformed`.
    bounds: Items | None = None

    def __repr__(self) -> str:
        return f"<sort {self.name}>"


@dataclass(eq=False, repr=False)
class Rule:
    """One way to fill a position.

    A "node" calls `make` on its children, and alone counts towards size and depth. An "atom" is the literal
    `make`. A "sequence" holds its children in a `make`, which is `tuple`, `list` or one of `HASHED`.
    """

    kind: Literal["node", "atom", "sequence"]
    make: Any
    fields: tuple[Sort, ...] = ()
    #: A node's name in s-expressions.
    name: str = ""
    #: The names of a node's fields, where they are known.
    field_names: tuple[str, ...] = ()
    #: Whether the fields are passed by name instead of by position.
    by_keyword: bool = False
    #: The deepest that a subtree with this root may be.
    limit: int | None = None
    #: By a field's position: the kinds of binder that it is under, innermost first; and whether it is an index.
    binds: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    indices: Mapping[int, Index] = field(default_factory=dict)
    #: By a field's position: the s-expression that it has where the short form leaves it out.
    implied: Mapping[int, str] = field(default_factory=dict)
    #: The fields that say where a node came from in its source, and not what it is.
    positions: frozenset[int] = frozenset()

    @property
    def weight(self) -> int:
        return 1 if self.kind == "node" else 0

    def field_label(self, number: int) -> str:
        """For a message: `Lam.body`, or where the fields have no names, `field 2 of Lam`."""
        name = getattr(self.make, "__name__", self.name)
        return f"{name}.{self.field_names[number]}" if self.field_names else f"field {number + 1} of {name}"

    def apply(self, children: Sequence[object], make: Any = None) -> object:
        """The user's object for a node or a sequence, given those of its children."""
        make = make or self.make
        if self.kind == "sequence":
            return make(children)
        return make(**dict(zip(self.field_names, children, strict=True))) if self.by_keyword else make(*children)

    def __repr__(self) -> str:
        return self.name if self.kind == "node" else repr(self.make) if self.kind == "atom" else "[]"


def counted_collection(collection: object) -> object:
    """The constructor of the node that stands above a collection which counts towards size. See `lowering`."""
    return collection


counted_collection.__name__ = "nested collection"  # so that no function of a student's is taken for it


class Tree(NamedTuple):
    """A program apart from the user's classes. It has one child for each of the rule's fields."""

    rule: Rule
    children: tuple[Tree, ...] = ()

    def fields(self) -> Iterator[tuple[Tree, Sort]]:
        """Each child, with the sort of its position."""
        return zip(self.children, self.rule.fields, strict=True)


class Syntax:
    """A whole grammar, with its width, limits and sets of literals applied."""

    def __init__(self, start: Sort, width: int, limits: dict[str, int], domains: dict[str, list[object]]) -> None:
        self.start = start
        self.width = width
        #: For reports: the depth caps by nonterminal, and the values that stand for a bare `str` or `int`.
        self.limits = limits
        self.domains = domains
        #: What the user's classes allow and the grammar leaves out, as sentences.
        self.omissions: list[str] = []
        #: What looks like a slip in the grammar, and so may explain a finding as well as a pass.
        self.warnings: list[str] = []
        #: The form that every program has, if the grammar was narrowed to a sketch.
        self.sketch: str | None = None
        #: The grammar that this is a part of, if it was narrowed or restricted.
        self.whole: Syntax | None = None
        self.sorts = sorts_below(start)
        self.rules = list(dict.fromkeys(rule for sort in self.sorts for rule in sort.rules))
        self.constructors = [rule for rule in self.rules if rule.kind == "node"]
        #: Whether some trees are no programs. See `wellformed`.
        self.has_conditions = any(sort.bounds for sort in self.sorts) or any(rule.indices for rule in self.rules)

    def reached_by(self, wanted: Sort) -> str:
        """For a message: the fields that lead to a sort, as in " (reached by Let.body → Lam.type)"."""
        paths: dict[Sort, tuple[str, ...]] = {self.start: ()}
        for sort in self.sorts:
            for rule in sort.rules:
                for number, child in enumerate(rule.fields):
                    is_step = rule.kind == "node" and rule.make is not counted_collection
                    paths.setdefault(child, (*paths[sort], rule.field_label(number)) if is_step else paths[sort])
            if sort.items:
                paths.setdefault(sort.items[1], paths[sort])
        return reached_by(paths.get(wanted, ()))

    def restricted(self, keep: Callable[[Rule], bool]) -> Syntax:
        """The same grammar with only the constructors that `keep` accepts."""
        sorts = {sort: Sort(sort.name, open_to=sort.open_to, bounds=sort.bounds) for sort in self.sorts}
        rules = {
            rule: Rule(**{**vars(rule), "fields": tuple(sorts[child] for child in rule.fields)})
            for rule in self.rules
            if rule.kind != "node" or keep(rule)
        }
        for old, new in sorts.items():
            new.rules = [rules[rule] for rule in old.rules if rule in rules]
            new.items = (old.items[0], sorts[old.items[1]]) if old.items else None
        part = Syntax(sorts[self.start], self.width, self.limits, self.domains)
        part.omissions, part.warnings, part.whole = self.omissions, self.warnings, self.whole or self
        return part


def reached_by(path: Sequence[str]) -> str:
    steps = path if len(path) <= 8 else [*path[:4], "…", *path[-3:]]
    return f" (reached by {' → '.join(steps)})" if path else ""


def sorts_below(start: Sort) -> list[Sort]:
    """The sort and all that it leads to, nearest first."""
    sorts, seen = [start], {start}
    for sort in sorts:
        below = [child for rule in sort.rules for child in rule.fields]
        below += [sort.items[1]] if sort.items else []
        sorts += [child for child in dict.fromkeys(below) if child not in seen]
        seen.update(below)
    return sorts


def sorts_inside(sort: Sort) -> set[Sort]:
    """Those that may occur below the root of a tree of this one, which is among them if it is recursive."""
    sorts = sorts_below(sort)
    return {field for each in sorts for rule in each.rules for field in rule.fields}


def build(tree: Tree, dialect: Dialect | None = None) -> object:
    """A fresh copy of the program, made of the user's own objects."""
    rule, children = tree
    if rule.kind == "atom":
        return dialect.get(rule, rule.make) if dialect else rule.make
    if dialect or rule.by_keyword:
        return rule.apply([build(child, dialect) for child in children], dialect.get(rule) if dialect else None)
    parts = [child.rule.make if child.rule.kind == "atom" else build(child) for child in children]
    return rule.make(*parts) if rule.kind == "node" else rule.make(parts)


def size_of(tree: Tree) -> int:
    return tree.rule.weight + sum(map(size_of, tree.children))


def depth_of(tree: Tree) -> int:
    return tree.rule.weight + max(map(depth_of, tree.children), default=0)


def subtrees(tree: Tree) -> Iterator[Tree]:
    """The tree and all below it, parents first."""
    yield tree
    for child in tree.children:
        yield from subtrees(child)


def is_of_sort(tree: Tree, sort: Sort) -> bool:
    """Whether the grammar's own rules make it: it has no list longer than the width, and no other literal."""
    return tree.rule in sort.rules and all(is_of_sort(child, field) for child, field in tree.fields())


def constructors_in(tree: Tree) -> set[Rule]:
    return {node.rule for node in subtrees(tree) if node.rule.kind == "node"}
