"""Grammars as users give them, and their translation to a `Syntax`."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tcverify.errors import UsageError
from tcverify.model.annotations import AnnotationReader, constructor_name
from tcverify.model.source import signature_of
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Rule, Sort, Syntax

if TYPE_CHECKING:
    from networkx import DiGraph

DEFAULT_WIDTH = 3
#: The longest chain of nonterminals, each inside the last. Walks of a grammar recurse, some frames for each.
LONGEST_CHAIN = 300
_FRAMES_FOR_A_CHAIN = 20 * LONGEST_CHAIN


class Grammar:
    """A grammar for classes that have no annotations.

    Each keyword is a nonterminal with its alternatives. A tuple is a constructor followed by the nonterminals
    of its positional arguments, where `["term"]` means a list of terms. Anything else is a literal value.
    """

    def __init__(self, start: str, /, **nonterminals: Iterable[object]) -> None:
        self._start = start
        self._nonterminals: dict[str, list[object]] = {}
        for name, alternatives in nonterminals.items():
            if isinstance(alternatives, str) or not isinstance(alternatives, Iterable):
                raise UsageError(f"Grammar: {name} must be a list of alternatives, not {alternatives!r}")
            self._nonterminals[name] = list(alternatives)


def compile_grammar(
    grammar: Any,
    width: int | None = None,
    limits: Mapping[Any, int] | None = None,
    domains: Mapping[type, Sequence[object]] | None = None,
    annotations: AnnotationReader | None = None,
) -> Syntax:
    """Read a `Grammar`, a class or a union. Of two limits on one nonterminal, the later holds."""
    width = DEFAULT_WIDTH if width is None else width
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_FOR_A_CHAIN))
    annotations = annotations or AnnotationReader(width, domains or {})
    reader = _TableReader(grammar, width) if isinstance(grammar, Grammar) else annotations
    too_long = UsageError(f"the grammar has a chain of over {LONGEST_CHAIN} nonterminals, each inside the last")
    try:
        start = reader.start(grammar)
    except RecursionError:
        raise too_long from None
    if _longest_chain(start) > LONGEST_CHAIN:
        raise too_long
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
    _keep_names_apart(syntax)
    space = Space(syntax)
    if space.least_size(start) == UNBOUNDED:
        endless = ", ".join(sort.name for sort in _without_base_case(space))
        within = " within its limits" if caps else ""
        raise UsageError(f"the grammar has no finite program{within}: no alternative of {endless} is a base case")
    return syntax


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


class _TableReader:
    """Turns a `Grammar` into sorts."""

    def __init__(self, grammar: Grammar, width: int) -> None:
        self.domains_used: dict[str, list[object]] = {}
        self.omissions: list[str] = []
        self._width = width
        self._sorts = {name: Sort(name) for name in grammar._nonterminals}
        self._lists: dict[Sort, Sort] = {}
        for name, alternatives in grammar._nonterminals.items():
            sort = self._sorts[name]
            sort.rules = [self._rule(name, alternative) for alternative in alternatives]
            literals = {type(rule.make) for rule in sort.rules if rule.kind == "atom"}
            sort.open_to = tuple(cls for cls in (int, str) if cls in literals)

    def start(self, grammar: Grammar) -> Sort:
        start = self.nonterminal(grammar._start)
        used = Syntax(start, self._width, {}, {})
        built = [rule.make for rule in used.constructors]
        for sort in self._sorts.values():
            for rule in sort.rules:
                if rule.kind == "node" and rule.make not in built:
                    cause = f"nothing leads from {start.name} to {sort.name}"
                    self.omissions.append(f"no program holds a {rule.name}: {cause}")
        return start

    def nonterminal(self, name: object) -> Sort:
        if isinstance(name, list) and len(name) == 1:
            item = self.nonterminal(name[0])
            lengths = [Rule("sequence", list, (item,) * length) for length in range(self._width + 1)]
            return self._lists.setdefault(item, Sort(f"[{item.name}]", lengths, (list, item)))
        if not isinstance(name, str) or name not in self._sorts:
            raise UsageError(f"the grammar has no nonterminal {name!r}; it has {', '.join(self._sorts)}")
        return self._sorts[name]

    def _rule(self, owner: str, alternative: object) -> Rule:
        if type(alternative) is not tuple:
            return Rule("atom", alternative)
        if not alternative or not callable(alternative[0]) or isinstance(alternative[0], enum.Enum):
            raise UsageError(f"Grammar: the alternative {alternative!r} of {owner} must start with a constructor")
        make, *fields = alternative
        unused = _left_at_default(make, len(fields))
        if isinstance(make, type):  # a function's defaults are the user's way to fix an argument
            advice = "it keeps its default. Give it a nonterminal, if only with one value"
            self.omissions += [f"{make.__name__}.{name} is never varied: {advice}" for name in unused]
        return Rule("node", make, tuple(map(self.nonterminal, fields)), constructor_name(make))


def _left_at_default(make: Callable[..., object], count: int) -> list[str]:
    """The parameters that `count` positional arguments leave out. Complains if they do not fit."""
    try:
        signature = signature_of(make)
    except (TypeError, ValueError):
        return []
    try:
        given = signature.bind(*[None] * count).arguments
    except TypeError as error:
        name = getattr(make, "__name__", repr(make))
        raise UsageError(f"Grammar: {name} cannot be called with {count} arguments: {error}") from None
    return [name for name, each in signature.parameters.items() if name not in given and each.default is not each.empty]
