"""Reading a program from its s-expression."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable
from typing import TypeAlias

from tcverify.errors import UsageError
from tcverify.model.printing import FLOAT, sole_collection, spell
from tcverify.model.syntax import Rule, Sort, Syntax, Tree
from tcverify.model.wellformed import flaw_in, wrong_length

MAX_CHARACTERS = 100_000
MAX_NESTING = 100

_TOKEN = re.compile(r""";[^\r\n]*|[()\[\]]|"(?:[^"\\]|\\.)*"|[^\s()\[\]";]+|\"""")
Form: TypeAlias = "str | tuple[str, list[Form]]"  # a token, or an opening bracket with what it holds


class Unreadable(UsageError):
    """Text that is not a program of the grammar. `problem` says why, of any such text."""

    def __init__(self, problem: str, message: str | None = None) -> None:
        super().__init__(problem, message)
        self.problem, self._message = problem, message

    def __str__(self) -> str:
        return self._message or f"cannot read the program: {self.problem}"


def read_program(text: str, syntax: Syntax) -> Tree:
    """The tree that `text` spells. Lists may be longer than the width, and names outside the searched set."""
    return well_formed(_tree(parse(text), syntax.start), syntax)


def well_formed(tree: Tree, syntax: Syntax) -> Tree:
    """The tree, unless it repeats a key or has an index out of scope."""
    if syntax.has_conditions and (flaw := flaw_in(tree, syntax.start)):
        raise Unreadable(flaw)
    return tree


def implied_tree(rule: Rule, number: int) -> Tree:
    """The value of a field that the short form leaves out."""
    return _tree(parse(rule.implied[number]), rule.fields[number])


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest of `known`, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {close[0]}?" if close else ""


def counted(number: int, noun: str) -> str:
    """As in "1 input" and "1,024 inputs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def tokens_of(text: str) -> list[str]:
    """The brackets, words and strings in `text`, without its comments."""
    return [token for token in _TOKEN.findall(text) if not token.startswith(";")]


def parse(text: str) -> Form:
    if len(text) > MAX_CHARACTERS:
        excess = f"has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
        raise Unreadable(f"it {excess}", f"the program {excess}")
    stack: list[tuple[str, list[Form]]] = [("", [])]
    for token in tokens_of(text.lstrip("\ufeff")):
        if token in ("(", "["):
            if len(stack) > MAX_NESTING:
                excess = f"is nested too deeply; the limit is {MAX_NESTING} levels"
                raise Unreadable(f"it {excess}", f"the program {excess}")
            stack.append((token, []))
        elif token in (")", "]"):
            if stack[-1][0] + token not in ("()", "[]"):
                raise Unreadable(f"{token} closes nothing")
            form = stack.pop()
            stack[-1][1].append(form)
        elif token == '"':
            raise Unreadable("a string is never closed")
        else:
            stack[-1][1].append(token)
    if len(stack) > 1:
        raise Unreadable(f"a {stack[-1][0]} is never closed")
    forms = stack[0][1]
    if len(forms) != 1:
        problem = "it is empty" if not forms else "there is more than one; are the outer parentheses missing?"
        raise Unreadable(problem)
    return forms[0]


def _tree(form: Form, sort: Sort) -> Tree:
    rule, parts = head_of(form, sort)
    return Tree(rule, tuple(map(_tree, parts, rule.fields)))


def head_of(form: Form, sort: Sort) -> tuple[Rule, list[Form]]:
    """The rule at the root of `form`, and the form of each of its fields."""
    if isinstance(form, str):
        literal = _literal(form, sort)
        return (literal.rule, []) if literal else _node(form, [], sort)
    bracket, parts = form
    if bracket == "[":
        if node := sole_collection(sort):
            return node, [form]
        if flaw := wrong_length(len(parts), sort):
            raise Unreadable(flaw)
        rule = sequence_rule(sort, len(parts))
        if rule is None:
            raise Unreadable(f"expected {sort.name}, not a list of {len(parts)}")
        return rule, parts
    if not parts or not isinstance(parts[0], str):
        raise Unreadable("a constructor's name must follow (")
    return _node(parts[0], parts[1:], sort)


def sequence_rule(sort: Sort, length: int) -> Rule | None:
    """The grammar's rule for a list of this length or, if it is longer than the width, one made for the occasion."""
    rule = next((r for r in sort.rules if r.kind == "sequence" and len(r.fields) == length), None)
    return Rule("sequence", sort.items[0], (sort.items[1],) * length) if rule is None and sort.items else rule


def _node(word: str, parts: list[Form], sort: Sort) -> tuple[Rule, list[Form]]:
    name = unicodedata.normalize("NFKC", word).strip("_").lower()
    named = [rule for rule in sort.rules if rule.name == name and rule.kind == "node"]
    for rule in named:
        if len(rule.fields) == len(parts):
            return rule, parts
        if len(rule.fields) - len(rule.implied) == len(parts):
            given = iter(parts)
            return rule, [parse(rule.implied[n]) if n in rule.implied else next(given) for n in range(len(rule.fields))]
    if named:
        rule = named[0]
        fields = [
            name for n, name in enumerate(rule.field_names or [f.name for f in rule.fields]) if n not in rule.implied
        ]
        shape = " ".join([rule.name, *fields])
        raise Unreadable(f"{rule.name} takes {counted(len(fields), 'argument')}, as in ({shape}), but has {len(parts)}")
    words = [r.name if r.kind == "node" else spell(r.make, sort) for r in sort.rules if r.kind != "sequence"]
    expected = f"one of {', '.join(words)}" if words else "a list in [...]"
    raise Unreadable(f"expected {expected}, not {word[:40]}.{nearest(word[:40], words)}")


def _literal(token: str, sort: Sort) -> Tree | None:
    atoms = [rule for rule in sort.rules if rule.kind == "atom"]
    for rule in atoms:
        if spell(rule.make, sort) == token:
            return Tree(rule)
    if any(rule.kind == "node" and not rule.fields and rule.name == token.lower() for rule in sort.rules):
        return None
    for rule in atoms:
        if type(rule.make) is not str and spell(rule.make, sort).lower() == token.lower():
            return Tree(rule)
    value: int | float | str = token
    if int in sort.open_to and re.fullmatch(r"[-+]?\d{1,1000}", token):
        value = int(token)
    elif float in sort.open_to and FLOAT.fullmatch(token):
        value = float(token)
    elif token.startswith('"'):
        try:
            value = json.loads(token)
        except ValueError:
            raise Unreadable(f"bad escape in {token[:40]}") from None
    for rule in atoms:
        if type(rule.make) is type(value) and rule.make == value:
            return Tree(rule)
    return Tree(Rule("atom", value)) if type(value) in sort.open_to else None
