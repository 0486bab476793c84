"""Programs as lists of statements, and what a search needs to know of each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from tcverify.checkers.description import SourceLanguage
from tcverify.checkers.templating import REST, follow
from tcverify.errors import UsageError
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, build, subtrees

Renaming: TypeAlias = tuple[tuple[str, str], ...]

_MOST_CACHED = 4_096


class Statement(NamedTuple):
    tree: Tree
    text: str
    rules: tuple[Rule, ...]
    #: The names of its constructors, other than the plain ones.
    features: frozenset[str]
    introduces: tuple[str, ...]
    mentions: tuple[str, ...]

    @property
    def plainness(self) -> tuple[int, int]:
        return len(self.features), len(self.text)


class Program(NamedTuple):
    statements: tuple[Statement, ...] = ()
    #: The text, with `REST` where a further statement would go.
    body: str = REST
    names: tuple[str, ...] = ()
    features: frozenset[str] = frozenset()
    size: int = 0

    def then(self, last: Statement) -> Program:
        statements, body = (*self.statements, last), follow(self.body, last.text)
        names, size = self.names + last.introduces, self.size + sum(rule.weight for rule in last.rules)
        return Program(statements, body, names, self.features | last.features, size)

    @classmethod
    def of(cls, statements: Iterable[Statement]) -> Program:
        program = cls()
        for statement in statements:
            program = program.then(statement)
        return program


class Openings:
    """The plainest first statements that have been seen to give a variable each type, each value, and each pair."""

    def __init__(self) -> None:
        self._plainest: dict[tuple[str | None, str | None], Statement] = {}

    def add(self, statement: Statement, believed: str | None, value: str) -> None:
        for key in ((believed, value), (None, value), (believed, None)):
            if statement.plainness < self._plainest.setdefault(key, statement).plainness:
                self._plainest[key] = statement

    def like(self, believed: str | None, value: str) -> list[Statement]:
        keys = (believed, value), (None, value), (believed, None)
        return [self._plainest[key] for key in keys if key in self._plainest]

    def plainest(self, count: int) -> list[Statement]:
        """Each gives a different value."""
        by_value = [each for (believed, _), each in self._plainest.items() if believed is None]
        return sorted(by_value, key=lambda each: each.plainness)[:count]


class Statements:
    """A language's grammar, compiled. `syntax` is that of whole programs."""

    def __init__(self, source: SourceLanguage, width: int) -> None:
        one = compile_grammar(source.grammar)
        self.sort, self.width, self._plain = one.start, width, frozenset(source.plain)
        lists = [Rule("sequence", tuple, (self.sort,) * length) for length in range(width + 1)]
        self.syntax = Syntax(Sort("program", lists, items=(tuple, self.sort)), width, {}, {})
        #: The atoms that introduce and that mention each variable.
        self.new, self.old = (_atoms(one, name) for name in ("new", "old"))
        if list(self.new) != list(self.old):
            raise UsageError("SourceLanguage: the nonterminals new and old must list the same names")
        self.introducing, self.mentioning = frozenset(self.new.values()), frozenset(self.old.values())
        self._recent = lru_cache(_MOST_CACHED)(self._with_names)

    def features_of(self, rules: Iterable[Rule]) -> frozenset[str]:
        return frozenset(rule.make.__name__ for rule in rules if rule.kind == "node") - self._plain

    def statement(self, tree: Tree) -> Statement:
        try:
            text = build(tree)
        except Exception as error:
            raise UsageError(f"building {to_sexpr(tree, self.sort)} raised {type(error).__name__}: {error}") from None
        if not isinstance(text, str) or text.count(REST) > 1:
            problem = f"must be text with at most one {REST}, and is {text!r}"
            raise UsageError(f"the statement {to_sexpr(tree, self.sort)} {problem}")
        rules = tuple(node.rule for node in subtrees(tree))
        introduces = tuple(dict.fromkeys(rule.make for rule in rules if rule in self.introducing))
        mentions = tuple(dict.fromkeys(rule.make for rule in rules if rule in self.mentioning))
        return Statement(tree, text, rules, self.features_of(rules), introduces, mentions)

    def program(self, trees: Iterable[Tree]) -> Program | None:
        """With its variables named in order. A mention of one that is not there becomes one of the latest, if any."""
        program, names = Program(), dict[str, str]()
        for tree in trees:
            statement = self._recent(tree, (), ())
            unused = list(self.new)[len(program.names) :]
            if (statement.mentions and not names) or len(statement.introduces) > len(unused):
                return None
            old = tuple((name, names.get(name, program.names[-1])) for name in statement.mentions)
            new = tuple(zip(statement.introduces, unused, strict=False))
            if any(before != after for before, after in old + new):
                statement = self._recent(tree, old, new)
            names.update(new)
            program = program.then(statement)
        return program if program.statements else None

    def _with_names(self, tree: Tree, old: Renaming, new: Renaming) -> Statement:
        atoms = {self.old[before]: self.old[after] for before, after in old}
        atoms |= {self.new[before]: self.new[after] for before, after in new}
        return self.statement(_renamed(tree, atoms) if atoms else tree)

    def introducing_as(self, statement: Statement, name: str) -> Tree:
        return _renamed(statement.tree, {self.new[each]: self.new[name] for each in statement.introduces})

    def tree(self, program: Program) -> Tree:
        trees = tuple(statement.tree for statement in program.statements)
        rules = self.syntax.start.rules
        rule = rules[len(trees)] if len(trees) < len(rules) else Rule("sequence", tuple, (self.sort,) * len(trees))
        return Tree(rule, trees)


def _renamed(tree: Tree, atoms: Mapping[Rule, Rule]) -> Tree:
    return Tree(atoms.get(tree.rule, tree.rule), tuple(_renamed(child, atoms) for child in tree.children))


def _atoms(syntax: Syntax, name: str) -> dict[str, Rule]:
    rules = next((sort.rules for sort in syntax.sorts if sort.name == name), [])
    if not rules or not all(rule.kind == "atom" and isinstance(rule.make, str) for rule in rules):
        raise UsageError(f"SourceLanguage: the grammar must use a nonterminal {name}, which lists names of variables")
    return {rule.make: rule for rule in rules}
