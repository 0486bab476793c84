"""Narrowing a grammar to the programs of one form. The result is a grammar like any other, so every engine takes it."""

from __future__ import annotations

from dataclasses import replace
from itertools import count

from tcverify.errors import UsageError
from tcverify.model.lowering import settle_collections
from tcverify.model.printing import node_text, to_sexpr
from tcverify.model.reading import Form, Unreadable, head_of, parse, read_program
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Syntax, Tree

HOLE = "?"


def narrow(syntax: Syntax, sketch: str) -> Syntax:
    """The programs that `sketch` stands for. A name that only the sketch has is added to `syntax`, for its holes."""
    try:
        form = parse(sketch)
        _adopt_names(form, syntax.start, syntax)
        settle_collections(syntax)
        whole = Syntax(syntax.start, syntax.width, syntax.limits, syntax.domains)
        start, _, text = _narrowed(form, whole.start, Space(whole))
    except Unreadable as error:
        raise UsageError(f"cannot read the sketch: {error.problem}") from None
    part = Syntax(start, syntax.width, syntax.limits, syntax.domains)
    part.omissions, part.warnings, part.sketch, part.whole = syntax.omissions, syntax.warnings, text, whole
    return part


def within(tree: Tree, syntax: Syntax) -> Tree | None:
    """A program of the whole grammar as one of `syntax`, or None if that leaves it out."""
    if syntax.whole is None:
        return tree
    text = to_sexpr(tree, syntax.whole.start)
    try:
        found = read_program(text, syntax)
    except Unreadable:
        return None
    return found if to_sexpr(found, syntax.start) == text else None


def _narrowed(form: Form, sort: Sort, space: Space) -> tuple[Sort, int, str]:
    """The sort of the trees that `form` stands for, their least depth, and the form as it is printed.

    The sketch's own nodes may be deeper than a limit allows. Its holes then get no more depth than they need.
    """
    if form == HOLE:
        if space.least_size(sort) == UNBOUNDED:
            raise Unreadable(f"there is no finite {sort.name} to put for {HOLE}")
        return sort, next(depth for depth in count() if space.least_size(sort, depth) < UNBOUNDED), HOLE
    rule, parts = head_of(form, sort)
    below = [_narrowed(part, field, space) for part, field in zip(parts, rule.fields, strict=True)]
    depth = rule.weight + max((least for _, least, _ in below), default=0)
    fixed = replace(rule, fields=tuple(field for field, _, _ in below), limit=rule.limit and max(rule.limit, depth))
    words = [text for _, _, text in below]
    if rule.kind == "sequence":
        text = f"[{' '.join(words)}]"
    else:
        text = node_text(rule, words, sort) if words else to_sexpr(Tree(rule), sort)
    return Sort(sort.name, [fixed], origin=sort, bounds=sort.bounds), depth, f'"{HOLE}"' if text == HOLE else text


def _adopt_names(form: Form, sort: Sort, syntax: Syntax) -> None:
    """In `(let r ? ?)`, the body may use `r`."""
    if form == HOLE:
        return
    rule, parts = head_of(form, sort)
    if rule.kind == "atom" and type(rule.make) is str and rule not in sort.rules:
        names = _names(sort)
        for each in syntax.sorts:
            if str in each.open_to and _names(each) == names:
                each.rules, each.leaves = [*each.rules, Rule("atom", rule.make)], None
        if syntax.domains.get("str") == names:
            syntax.domains["str"] = [*names, rule.make]
    for part, field in zip(parts, rule.fields, strict=True):
        _adopt_names(part, field, syntax)


def _names(sort: Sort) -> list[object]:
    return [rule.make for rule in sort.rules if rule.kind == "atom" and type(rule.make) is str]
