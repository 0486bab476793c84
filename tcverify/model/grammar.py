"""Grammars as users give them, and their translation to a `Syntax`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tcverify.errors import UsageError
from tcverify.model.annotations import AnnotationReader
from tcverify.model.implied import imply_fields
from tcverify.model.lowering import settle_collections
from tcverify.model.productions import Grammar, MixedReader, TableReader
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Sort, Syntax

if TYPE_CHECKING:
    from networkx import DiGraph

__all__ = ["DEFAULT_WIDTH", "LONGEST_CHAIN", "Grammar", "compile_grammar"]

DEFAULT_WIDTH = 3
#: The longest chain of nonterminals, each inside the last. Walks of a grammar recurse, some frames for each.
LONGEST_CHAIN = 300
_FRAMES_FOR_A_CHAIN = 20 * LONGEST_CHAIN


def compile_grammar(
    grammar: Any,
    width: int | None = None,
    limits: Mapping[Any, int] | None = None,
    domains: Mapping[Any, Sequence[object]] | None = None,
    annotations: AnnotationReader | None = None,
) -> Syntax:
    """Read a `Grammar`, a class or a union. Of two limits on one nonterminal, the later holds."""
    width = DEFAULT_WIDTH if width is None else width
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_FOR_A_CHAIN))
    annotations = annotations or MixedReader(width, domains or {})
    reader = TableReader(grammar, width, domains or {}) if isinstance(grammar, Grammar) else annotations
    too_long = UsageError(f"the grammar has a chain of over {LONGEST_CHAIN} nonterminals, each inside the last")
    try:
        start = reader.start(grammar)
    except RecursionError:
        raise too_long from None
    if _longest_chain(start) > LONGEST_CHAIN:
        raise too_long
    settle_collections(Syntax(start, width, {}, {}))
    caps: dict[str, tuple[Sort, int]] = {}
    for key, depth in (limits or {}).items():
        sort = reader.nonterminal(key)
        if type(depth) is not int or depth < 1:
            raise UsageError(f"the limit for {sort.name} must be a whole number of at least 1, not {depth!r}")
        caps[sort.name] = sort, depth
    for sort, depth in caps.values():
        for rule in sort.rules:
            rule.limit = min(depth, rule.limit or depth)
    syntax = Syntax(start, width, {name: depth for name, (_, depth) in caps.items()}, reader.domains_used)
    syntax.omissions = list(dict.fromkeys(reader.omissions))
    syntax.warnings = list(dict.fromkeys(reader.warnings))
    _keep_names_apart(syntax)
    _require_binders(syntax)
    space = Space(syntax)
    if space.least_size(start) == UNBOUNDED:
        endless, within = _without_base_case(space), " within its limits" if caps else ""
        problem = f"no alternative of {', '.join(sort.name for sort in endless)} is a base case"
        raise UsageError(f"the grammar has no finite program{within}: {problem}{syntax.reached_by(endless[0])}")
    imply_fields(syntax, reader.parameters)
    return syntax


def _require_binders(syntax: Syntax) -> None:
    """An index that nothing binds would keep its constructor out of every program."""
    kinds = {kind for rule in syntax.rules for each in rule.binds.values() for kind in each}
    for sort in syntax.sorts:
        for rule in sort.rules:
            for number, index in rule.indices.items():
                where, kind = rule.field_label(number), repr(index.kind) if index.kind else ""
                if index.kind not in kinds:
                    problem = f"is an Index({kind}), but no field is marked Binds({kind})"
                    raise UsageError(f"{where}{syntax.reached_by(sort)} {problem}")
                if all(type(each.make) is not int for each in rule.fields[number].rules):
                    raise UsageError(f"{where}{syntax.reached_by(sort)} is an Index({kind}), but is never an int")


def _graph(sorts: Iterable[Sort]) -> DiGraph:
    """Each sort leads to those of its fields. Only a grammar with something amiss pays for the import."""
    from networkx import DiGraph

    return DiGraph({sort: [child for rule in sort.rules for child in rule.fields] for sort in sorts})


def _without_base_case(space: Space) -> list[Sort]:
    """The sorts that have no finite tree because of a cycle among themselves, and not just by leading to one."""
    from networkx import attracting_components

    endless = [sort for sort in space.syntax.sorts if space.least_size(sort) == UNBOUNDED]
    cycles = set[Sort]().union(*attracting_components(_graph(endless).subgraph(endless)))
    return [sort for sort in endless if sort in cycles]


def _longest_chain(start: Sort) -> int:
    """How many steps it takes to get from `start` to the furthest sort."""
    seen, level, steps = {start}, {start}, 0
    while level := {child for sort in level for rule in sort.rules for child in rule.fields} - seen:
        seen |= level
        steps += 1
    return steps


def _keep_names_apart(syntax: Syntax) -> None:
    """Number the constructors that could not be told apart at some position by name and number of fields."""
    for sort in syntax.sorts:
        taken: set[tuple[str, int]] = set()
        for rule in sort.rules:
            if rule.kind == "node":
                stem, count = rule.name, 1
                while (rule.name, len(rule.fields)) in taken:
                    count += 1
                    rule.name = f"{stem}-{count}"
                taken.add((rule.name, len(rule.fields)))
