"""Programs as lists of statements, and what a search needs to know of each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tcverify.checkers.description import SourceLanguage
from tcverify.checkers.templating import REST, follow
from tcverify.errors import UsageError
from tcverify.model.grammar import compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.syntax import Rule, Sort, Syntax, Tree, build, subtrees


class Statement(NamedTuple):
    tree: Tree
    text: str
    rules: tuple[Rule, ...]
    #: The names of its constructors, other than the plain ones.
    features: frozenset[str]
    introduces: tuple[str, ...]
    mentions: tuple[str, ...]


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

    def statement(self, tree: Tree) -> Statement:
        try:
            text = build(tree)
        except Exception as error:
            raise UsageError(f"building {to_sexpr(tree, self.sort)} raised {type(error).__name__}: {error}") from None
        if not isinstance(text, str) or text.count(REST) > 1:
            problem = f"must be text with at most one {REST}, and is {text!r}"
            raise UsageError(f"the statement {to_sexpr(tree, self.sort)} {problem}")
        rules = tuple(node.rule for node in subtrees(tree))
        features = frozenset(rule.make.__name__ for rule in rules if rule.kind == "node") - self._plain
        introduces = tuple(dict.fromkeys(rule.make for rule in rules if rule in self.introducing))
        mentions = tuple(dict.fromkeys(rule.make for rule in rules if rule in self.mentioning))
        return Statement(tree, text, rules, features, introduces, mentions)

    def program(self, trees: Iterable[Tree]) -> Program | None:
        """With its variables named in order. None if it mentions one that it has not introduced."""
        program, names, unused = Program(), dict[str, str](), iter(self.new)
        for tree in trees:
            rules = [node.rule for node in subtrees(tree)]
            introduced = [rule.make for rule in rules if rule in self.introducing]
            if any(rule in self.mentioning and rule.make not in names for rule in rules) or names.keys() & introduced:
                return None
            names.update((name, next(unused)) for name in dict.fromkeys(introduced))
            program = program.then(self.statement(self.renamed(tree, names)))
        return program if program.statements else None

    def renamed(self, tree: Tree, names: Mapping[str, str]) -> Tree:
        rule = tree.rule
        if rule in self.introducing or rule in self.mentioning:
            return Tree((self.new if rule in self.introducing else self.old)[names.get(rule.make, rule.make)])
        return Tree(rule, tuple(self.renamed(child, names) for child in tree.children))

    def tree(self, program: Program) -> Tree:
        trees = tuple(statement.tree for statement in program.statements)
        rules = self.syntax.start.rules
        rule = rules[len(trees)] if len(trees) < len(rules) else Rule("sequence", tuple, (self.sort,) * len(trees))
        return Tree(rule, trees)


def _atoms(syntax: Syntax, name: str) -> dict[str, Rule]:
    rules = next((sort.rules for sort in syntax.sorts if sort.name == name), [])
    if not rules or not all(rule.kind == "atom" and isinstance(rule.make, str) for rule in rules):
        raise UsageError(f"SourceLanguage: the grammar must use a nonterminal {name}, which lists names of variables")
    return {rule.make: rule for rule in rules}
