"""Compiling calls. A built-in that uses up a generator expression on the spot becomes a loop, in step with it."""

from __future__ import annotations

import ast
import itertools
import sys

from tcverify.interpreter import prelude, resuming
from tcverify.interpreter.compiler.code import Label
from tcverify.interpreter.compiler.comprehensions import ITEM, Comprehensions
from tcverify.interpreter.signals import Unsupported
from tcverify.model.source import is_own_file

#: Built-ins that drain their first argument before they do anything else.
_DRAINS = tuple, list, sorted
#: Those that go through it once, and do not keep it.
_FOLDS = set, frozenset, dict, sum, min, max
_USED_AT_ONCE = ((zip, prelude.zip_now), (enumerate, prelude.enumerate_now), (reversed, prelude.reversed_now))


def _is_one_of(python: object, *candidates: object) -> bool:
    return any(python is each for each in candidates)


class Calls(Comprehensions):
    first_parameter: str | None = None

    def _Call(self, node: ast.Call, used_at_once: bool = False) -> int:
        result = self.applied(node, used_at_once)
        is_a_stage = is_own_file(self.home.file) and self.home.file not in (prelude.__file__, resuming.__file__)
        return self.compute("has_run", result) if is_a_stage and not used_at_once else result

    def applied(self, node: ast.Call, used_at_once: bool) -> int:
        function, arguments = self.expression(node.func), node.args
        callee = self.known(function)
        if callee is super and not arguments and not node.keywords:
            return self.bare_super(function)
        eager = next((now for lazy, now in _USED_AT_ONCE if callee is lazy and used_at_once), None)
        function = self.constant(eager) if eager else function
        if any(isinstance(each, ast.Starred) for each in arguments) or any(not k.arg for k in node.keywords):
            return self.spread_call(function, node)
        names = tuple(keyword.arg or "" for keyword in node.keywords)
        match node.func:
            case ast.Attribute(ast.Constant(str()), "join"):
                drains = len(arguments) == 1
            case _:
                drains = len(arguments) == 1 and _is_one_of(callee, *_DRAINS)
        if arguments and isinstance(generator := arguments[0], ast.GeneratorExp):
            if drains:
                first = self.begin(generator)
                named = [self.expression(keyword.value) for keyword in node.keywords]
                return self.call(function, self.gathered(generator, first), *named, keywords=names)
            if (result := self.folded(callee, generator, node)) is not None:
                return result
        if drains or (len(arguments) == 1 and _is_one_of(callee, *_FOLDS)):
            values = [self.iterated(arguments[0])]
        else:
            values = [self.expression(each) for each in arguments]
        values += [self.expression(keyword.value) for keyword in node.keywords]
        return self.call(function, *values, keywords=names)

    def bare_super(self, function: int) -> int:
        """A generator expression, and before Python 3.12 any comprehension, is a function with no `self`."""
        hidden = self.in_generator or (len(self.scopes) > 1 and sys.version_info < (3, 12))
        if hidden or self.first_parameter in (None, ITEM) or "__class__" not in self.home.cells:
            raise Unsupported("super() with no arguments in this place")
        return self.call(function, self.load("__class__"), self.load(self.first_parameter))

    def spread_call(self, function: int, node: ast.Call) -> int:
        match node.args:
            case [ast.Starred(only)] if node.keywords:  # it is not iterated until the keywords have been evaluated
                iterable = self.expression(only)
                named = self.keyword_table(node.keywords)
                positional = self.compute("extend_row", self.compute("row"), iterable)
            case _:
                positional = self.row(node.args)
                named = self.keyword_table(node.keywords)
        return self.call(function, positional, named, keywords=None)

    def keyword_table(self, keywords: list[ast.keyword]) -> int:
        table = self.compute("table")
        for spread, group in itertools.groupby(keywords, lambda keyword: keyword.arg is None):
            if spread:
                for keyword in group:
                    table = self.compute("add_keywords", table, self.expression(keyword.value))
            else:
                run = self.compute("table")
                for keyword in group:
                    run = self.compute("put_table", run, self.constant(keyword.arg), self.expression(keyword.value))
                table = self.compute("add_keywords", table, self.compute("new_dict", run))
        return table

    def folded(self, callee: object, node: ast.GeneratorExp, call: ast.Call) -> int | None:
        """The result of a built-in whose first argument is `node`, or None if the call is not of a form for this."""
        more, names = call.args[1:], [keyword.arg for keyword in call.keywords]
        if callee is next and len(more) <= 1 and not names:
            return self.first(node, more)
        if _is_one_of(callee, min, max) and not more and names in ([], ["default"]):
            return self.extreme(node, "gt" if callee is max else "lt", [keyword.value for keyword in call.keywords])
        if more or names:
            return None
        if _is_one_of(callee, any, all):
            return self.decided(node, decisive=callee is any)
        if _is_one_of(callee, set, frozenset):
            return self.compute("new_set" if callee is set else "new_frozenset", self.members(node))
        if callee is dict:
            return self.mapping(node)
        if callee is sum:
            total = self.move(self.constant(0))
            self.feed(node, self.begin(node), lambda element: self.compute("add_to_sum", total, element, into=total))
            return total
        return None

    def first(self, node: ast.GeneratorExp, default: list[ast.expr]) -> int:
        result, done, iterator = self.temporary(), Label(), self.begin(node)
        for each in default:
            self.move(self.expression(each), result)

        def take(element: int) -> None:
            self.move(element, result)
            self.jump(done)

        self.feed(node, iterator, take)
        if not default:
            self.compute("raise", self.constant(StopIteration), into=result)
        self.place(done)
        return result

    def decided(self, node: ast.GeneratorExp, decisive: bool) -> int:
        """`any` or `all`, which stop at the first element whose truth is `decisive`."""
        result, done = self.move(self.constant(decisive)), Label()
        self.comprehension(node, self.begin(node), lambda: self.condition(node.elt, done, sense=decisive))
        self.move(self.constant(not decisive), result)
        self.place(done)
        return result

    def extreme(self, node: ast.GeneratorExp, better: str, default: list[ast.expr]) -> int:
        best, found, iterator = self.move(self.constant(None)), self.move(self.constant(False)), self.begin(node)
        for each in default:
            self.move(self.expression(each), best)

        def take(element: int) -> None:
            replace, keep = Label(), Label()
            self.branch(replace, "truth", found)
            self.branch(keep, "truth", self.compute("order", self.constant(better), element, best))
            self.place(replace)
            self.move(element, best)
            self.move(self.constant(True), found)
            self.place(keep)

        self.feed(node, iterator, take)
        if not default:
            done = Label()
            self.branch(done, "truth", found, sense=True)
            self.call(self.constant(prelude.fail), self.constant(ValueError))
            self.place(done)
        return best

    def mapping(self, node: ast.GeneratorExp) -> int:
        table = self.compute("table")

        def take(element: int) -> None:
            pair = self.compute(
                "unpack", self.call(self.constant(prelude.listed), element), self.constant(2), self.constant(None)
            )
            key, value = (self.compute("item", pair, self.constant(index)) for index in range(2))
            self.compute("put_table", table, key, value, into=table)

        self.feed(node, self.begin(node), take)
        return self.compute("new_dict", table)
