"""Comparing what a function returns or raises on CPython with what it does in the symbolic engine."""

import ast
from dataclasses import make_dataclass, replace
from typing import get_type_hints

from oracle import all_trees
from symbolic_support import differences, on_cpython

from tcverify.model.grammar import compile_grammar
from tcverify.model.hints import SIGNALS
from tcverify.search.question import Bounds, Job, Question


def encoded(value):
    """Nested tuples of text, which tell 1 from True and a list from a tuple, and ignore the order of a set."""
    if isinstance(value, dict):
        return "dict", *[(encoded(key), encoded(item)) for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return type(value).__name__, len(value), *[each for each in (0, 1, 2, "x", "y") if each in value]
    if isinstance(value, list | tuple):
        return type(value).__name__, *[encoded(item) for item in value]
    return repr(value)


def labelling(function, name_of):
    def premise(program):
        try:
            result = function(program)
        except SIGNALS:
            raise
        except BaseException as error:
            return name_of(("raises", type(error).__name__)), None
        return name_of(("gives", encoded(result))), None

    return premise


class Comparison:
    """A program's label is the text of its outcome. The engine has to find it among those that CPython gave."""

    def __init__(self, function, grammar, depth=3, fuel=64, metered=True):
        syntax = compile_grammar(grammar, width=2)
        question = Question(syntax, labelling(function, repr), lambda program, carried: "", ())
        job = Job(question, Bounds(depth, None, fuel))
        self.expected = on_cpython(job, all_trees(syntax, depth), metered)
        self.labels = set(self.expected.values())
        known = {ast.literal_eval(label): label for label in sorted(self.labels) if label.startswith("(")}
        premise = labelling(function, lambda outcome: known.get(outcome, "something else"))
        self.job = replace(job, question=replace(question, premise=premise))

    @classmethod
    def of_case(cls, case, **options):
        parameters = get_type_hints(case)
        names, grammar = tuple(parameters), make_dataclass("Arguments", parameters.items())
        return cls(lambda program: case(*[getattr(program, name) for name in names]), grammar, **options)

    def differences(self, solver=None):
        return differences(self.job, self.expected, solver)


def cases_in(module):
    """The module's own functions whose parameters are annotated."""
    own = [each for each in vars(module).values() if getattr(each, "__module__", None) == module.__name__]
    return [each for each in own if not isinstance(each, type) and getattr(each, "__annotations__", None)]
