"""What a system can be fed: its inputs as a grammar, as a list, and as text."""

from __future__ import annotations

import json
import re
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from tcverify.errors import UsageError
from tcverify.model.annotations import AnnotationReader, Member, Scope
from tcverify.model.grammar import DEFAULT_WIDTH, compile_grammar
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import read_program
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import HASHED, Rule, Sort, Syntax, Tree, build
from tcverify.model.transition_system import System

#: A longer range is not listed: a few of its numbers stand for it.
LONGEST_RANGE = 4096
#: How many nodes larger than the smallest an input may be, if the grammar is recursive and no size is given.
_SPARE_NODES = 2


class Reader(AnnotationReader):
    """Also reads a `range`, a list of values, and `Annotated[int, range(...)]`."""

    def __init__(self, width: int, domains: Mapping[type, Sequence[object]]) -> None:
        super().__init__(width, domains)
        #: The ranges that each sort admits, and the rules that list them or stand for them.
        self.ranges: dict[Sort, list[range]] = {}
        self.stand_ins: set[Rule] = set()
        #: The sorts that admit any `int`.
        self.integers: list[Sort] = []

    def _members(self, annotation: Any, scope: Scope, opened: tuple[object, ...]) -> list[Member]:
        if typing.get_origin(annotation) is Annotated:
            annotation = next((each for each in annotation.__metadata__ if isinstance(each, range)), annotation)
        if isinstance(annotation, range | list | tuple) and not annotation:
            raise UsageError(f"cannot read the grammar: {annotation!r} is empty")
        if isinstance(annotation, range):
            return [("range", annotation if annotation.step > 0 else annotation[::-1])]
        if isinstance(annotation, list | tuple):
            return [("value", Rule("atom", value)) for value in annotation]
        return super()._members(annotation, scope, opened)

    def _rules_of(self, member: Member, sort: Sort, scope: Scope) -> Sequence[Rule | Sort]:
        if member[0] == "value":
            return [member[1]]
        if member[0] != "range":
            if member == ("domain", int):
                self.integers.append(sort)
            return super()._rules_of(member, sort, scope)
        numbers = member[1]
        self.ranges.setdefault(sort, []).append(numbers)
        if numbers[LONGEST_RANGE:]:
            sort.open_to += (int,)
            middle = (numbers[-1] - numbers[0]) // numbers.step // 2
            edges = [numbers[index] for index in (0, 1, middle, middle + 1, -2, -1)]
            numbers = sorted({*edges, *(n for n in (-1, 0, 1) if n in numbers)})
        rules = [Rule("atom", number) for number in numbers]
        self.stand_ins.update(rules)
        return rules


class Inputs:
    """The inputs of one system, within a size, a width and limits."""

    def __init__(
        self,
        system: System,
        size: int | None = None,
        width: int | None = None,
        limits: Mapping[Any, int] | None = None,
        domains: Mapping[type, Sequence[object]] | None = None,
    ) -> None:
        self._system = system
        width = next(each for each in (width, system.width, DEFAULT_WIDTH) if each is not None)
        self._domains = {**system.domains, **(domains or {})}
        reader = Reader(width, self._domains)
        self.syntax = compile_grammar(system.inputs, width, {**system.limits, **(limits or {})}, annotations=reader)
        lists = [sort for sort in self.syntax.sorts if sort.items and sort.items[0] not in HASHED]
        if any(sort.bounds and sort.bounds.distinct for sort in lists) or any(r.indices for r in self.syntax.rules):
            raise UsageError("a system's inputs cannot have distinct items or an Index; call assume() in its step")
        self.ranges, self.stand_ins = reader.ranges, reader.stand_ins
        #: The sorts of a bare `int`, for which the user has chosen no values.
        self.any_integer = [] if int in self._domains else reader.integers
        self.space, start = Space(self.syntax), self.syntax.start
        least, largest = self.space.least_size(start), self.space.extent()[1]
        size = size or system.size or (least + _SPARE_NODES if largest == UNBOUNDED else largest)
        if size < least:
            raise UsageError(f"no input fits in size {size}: the smallest has size {least}")
        #: The most nodes in an input, if that leaves some out.
        self.size = size if size < largest else None
        #: Whether the grammar has only a few of the numbers of some range.
        self.sampled = any(each[LONGEST_RANGE:] for ranges in self.ranges.values() for each in ranges)
        _require_distinct(start)

    @property
    def why_unlisted(self) -> str | None:
        """What the grammar leaves out, apart from integers, if anything."""
        if self.size is not None or self.syntax.limits:
            return "inputs of any size"
        if any(sort.items for sort in self.syntax.sorts):
            return "inputs that hold lists of any length"
        return "inputs that hold any str" if "str" in self.syntax.domains and str not in self._domains else None

    @property
    def bounded(self) -> bool:
        """Whether a size, a width, a limit or a default set of literals leaves some inputs out."""
        return bool(self.why_unlisted or self.any_integer)

    def trees(self) -> Iterator[Tree]:
        """Every input of the grammar."""
        return self.space.trees() if self.size is None else self.space.trees(size=self.size)

    def text(self, tree: Tree) -> str:
        """An input as `tree` reads it back."""
        return self._system.write(build(tree)) if self._system.write else to_sexpr(tree, self.syntax.start)

    def tree(self, text: str) -> Tree:
        """The input that `text` spells. A system's own `read` is called only when the tree is built."""
        if self._system.read:
            return Tree(Rule("node", self._system.read, name="read"), (Tree(Rule("atom", text)),))
        return self._read(text, self.syntax.start)

    def program(self, trace: Sequence[str]) -> str:
        """A whole trace, as `split` reads it back."""
        quoted = [json.dumps(text, ensure_ascii=False) for text in trace] if self._system.read else trace
        return f"[{' '.join(quoted)}]"

    def split(self, text: str) -> list[str]:
        """The inputs in a text: a list in brackets, or one after another."""
        text = text.lstrip("\ufeff").strip()
        if self._system.read and not text.startswith('["') and text != "[]":
            return [part.strip() for part in re.split(r"[,\r\n]", text) if part.strip()]
        if self._system.read:
            text = " ".join(text.splitlines())  # a page may have broken a line inside the quotes
        item = Sort("text", open_to=(str,)) if self._system.read else self.syntax.start
        listed = Sort("a list of inputs", items=(list, item))
        try:
            trace = self._read(text, listed)
        except UsageError:
            if self._system.read or (text.startswith("[") and all(rule.kind != "sequence" for rule in item.rules)):
                raise
            trace = self._read(f"[{text}\n]", listed)
        return [tree.rule.make if self._system.read else to_sexpr(tree, item) for tree in trace.children]

    def _read(self, text: str, sort: Sort) -> Tree:
        def check(tree: Tree, position: Sort) -> None:
            rule, ranges = tree.rule, self.ranges.get(position)
            unlisted = ranges and rule.kind == "atom" and type(rule.make) is int and rule not in position.rules
            if unlisted and not any(rule.make in each for each in ranges or ()):
                raise UsageError(f"cannot read the input: {rule.make} is not in {' or '.join(map(str, ranges or ()))}")
            for child, field in tree.fields():
                check(child, field)

        try:
            tree = read_program(text, Syntax(sort, 0, {}, {}))
        except UsageError as error:
            message = re.sub(r"(one of (?:[^ ]+, ){8})(?:[^ ]+, )+([^ ]+, not)", r"\1..., \2", str(error))
            raise UsageError(message.replace("the program", "the input")) from None
        check(tree, sort)
        return tree


def _require_distinct(start: Sort) -> None:
    """A trace is handed on as text, so two values may not be written alike."""
    written: dict[str, object] = {}
    for rule in start.rules:
        if rule.kind == "atom":
            text = to_sexpr(Tree(rule), Sort(""))
            other = written.setdefault(f"{type(rule.make)} {text}", rule.make)
            if other is not rule.make and other != rule.make:
                raise UsageError(f"two of the inputs are both written {text}; give their class a __repr__")
