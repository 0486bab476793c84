"""Brute force on plain CPython: the judge of every engine. It shares no search code with them."""

from functools import cache
from itertools import product

from tcverify.model.hints import Discarded
from tcverify.model.outcomes import Ending
from tcverify.model.syntax import Tree, build
from tcverify.model.wellformed import is_program


def all_trees(syntax, depth=None, size=None):
    """Every program within the bounds, of which at least one must be given."""
    size = 10**6 if size is None else size

    @cache
    def trees(sort, depth, room):
        found = []
        for rule in sort.rules:
            left = min(depth, rule.limit or depth) - rule.weight
            if left >= 0 and room >= rule.weight:
                rows = children(rule.fields, left, room - rule.weight)
                found += [(Tree(rule, tuple(row)), used + rule.weight) for row, used in rows]
        return found

    def children(sorts, depth, room):
        if size == 10**6:
            return [(row, 0) for row in product(*([t for t, _ in trees(s, depth, size)] for s in sorts))]
        if not sorts:
            return [((), 0)]
        return [
            ((first, *rest), used + more)
            for first, used in trees(sorts[0], depth, room)
            for rest, more in children(sorts[1:], depth, room - used)
        ]

    return [tree for tree, _ in trees(syntax.start, size if depth is None else depth, size)]


def label_of(question, tree):
    """How the run of one program ends. There is no fuel: only endless recursion is noticed."""
    if not is_program(tree, question.syntax):
        return Ending.SKIPPED
    try:
        program = build(tree)
    except Exception:
        return Ending.SKIPPED
    overflow = Ending.UNDECIDED
    try:
        label, carried = question.premise(program)
        if label != Ending.ADMITTED:
            return label
        overflow = question.overflow
        return question.conclusion(program if question.dialect is None else build(tree, question.dialect), carried)
    except Discarded:
        return Ending.SKIPPED
    except RecursionError:
        return overflow


def brute_force(question, depth=None, size=None):
    """The label of every program in the bounds that is not skipped."""
    labels = ((tree, label_of(question, tree)) for tree in all_trees(question.syntax, depth, size))
    return {tree: label for tree, label in labels if label != Ending.SKIPPED}
