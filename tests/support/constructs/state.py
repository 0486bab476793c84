"""Mutation, aliasing and identity."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from constructs.common import Leaf, Name, Names, Pair, Row, Small, Term, Var

COUNT = 0
SEEN = []
SUPPLY = itertools.count(1)
SENTINEL = object()
UNIT = Leaf()


class Box:
    made = 0

    def __init__(self, content=None):
        self.content = content


class Numbered:
    following = 0

    def __init__(self):
        self.number = Numbered.following
        Numbered.following += 1
        SEEN.append(self)


@dataclass
class Scope:
    parent: Scope | None = None
    names: dict = field(default_factory=dict)

    def find(self, name):
        return self.names[name] if name in self.names else self.parent.find(name)


@dataclass
class Tip:
    name: Name


@dataclass
class Fork:
    left: Tip | Fork
    right: Tip | Fork


class Holder:
    def __init__(self, make, argument=None, pass_self=False):
        self.held = make(self if pass_self else argument) if callable(make) else make


SHARED = Box(0)


def push(row, value):
    row.append(value)
    return row


def new_row():
    return []


def remembering(value, memory=[]):
    memory.append(value)
    return len(memory)


def fresh():
    global COUNT
    COUNT += 1
    return f"t{COUNT}"


def fresh_by_attribute():
    fresh_by_attribute.count += 1
    return fresh_by_attribute.count


fresh_by_attribute.count = 0


def bind_all(term, context):
    match term:
        case Var(name):
            context[name] = context.get(name, 0) + 1
        case Pair(left, right):
            bind_all(right, context)
            bind_all(left, context)
        case _:
            raise LookupError


def root(variable):
    while variable.content is not None:
        variable = variable.content
    return variable


def aliases(n: Small):
    a, b = [0], [0]
    c = a if n else b
    c.append(n)
    c += [5]
    b = b + [6]
    return a, b, c, a is c, a == b


def mutation_across_calls(row: Row):
    items = []
    for each in row:
        same = push(items, each)
    return items, same is items


def equal_calls_make_distinct_objects(n: Small):
    rows = [new_row(), new_row(), new_row()]
    rows[n].append(1)
    return rows, rows[0] is rows[n]


def repeated_rows_are_one_object(n: Small):
    rows = [[]] * 3
    rows[n].append(n)
    return rows, dict.fromkeys("ab", rows[0])


def mutation_after_escape(n: Small):
    row = [0]
    holders = (row,), Box(row), {"k": row}, lambda: row, row.copy()
    if n:
        row.append(n)
    return holders[0], holders[1].content, holders[2], holders[3](), holders[4]


def results_of_built_ins_are_aliases(n: Small):
    a, b = [n], [1]
    a.append(0)
    chosen = max(a, b), {}.get(0, a), sorted([a, b])[0], next(iter([a])), getattr(n, "absent", a)
    a.append(7)
    return chosen


def only_max_lets_the_list_out(n: Small):
    a = [n]
    largest = max(a, [1])
    a.append(7)
    return largest


def a_bound_method_keeps_its_list(row: Row):
    items = []
    add = items.append
    list(map(add, row))
    add(9)
    return items


def writes_survive_an_exception(term: Term):
    context = {}
    try:
        bind_all(term, context)
    except LookupError:
        context["failed"] = True
    return context


def copied_then_extended(names: Names):
    def extend(context, name):
        context = dict(context)
        context[name] = len(context)
        return context

    contexts = [{}]
    for name in names:
        contexts.append(extend(contexts[-1], name))
    return contexts


def mutable_default(n: Small):
    return [remembering(0) for _ in range(n)], remembering(0, []), remembering(0)


def global_counter(n: Small):
    names = [fresh() for _ in range(n)]
    return names, fresh() == "t2", COUNT


def other_counters(n: Small):
    return [(next(SUPPLY), fresh_by_attribute()) for _ in range(n)], next(SUPPLY), fresh_by_attribute.count


def a_constructor_with_effects(n: Small):
    made = [Numbered() for _ in range(n)]
    return [each.number for each in SEEN], Numbered().following, made == SEEN[:n]


def class_and_instance_attributes(n: Small):
    a, b = Box(), Box()
    if n:
        a.made += 5
    if n != 1:
        Box.made += 1
    return a.made, b.made, Box.made


def an_object_made_at_import(n: Small):
    alias = SHARED if n else Box(1)
    alias.content += n + 1
    return SHARED.content, alias is SHARED


def attributes_come_and_go(n: Small):
    box = Box()
    if n:
        setattr(box, f"extra{n}", n)
    if n == 2:
        del box.content
    return hasattr(box, "extra1"), getattr(box, "extra2", None), box.content


def deleting_a_missing_attribute(flag: bool):
    box = Box()
    if flag:
        box.extra = 1
    del box.extra


def chained_scopes(names: Names, name: Name):
    outer = Scope()
    inner = Scope(outer)
    for scope, each in zip((outer, inner), names):
        scope.names[each] = scope is outer
    return inner.find(name), inner == Scope(outer)


def union_find(a: Small, b: Small, c: Small):
    variables = [Box() for _ in range(3)]
    for i, j in ((a, b), (b, c)):
        left, right = root(variables[i]), root(variables[j])
        if left is not right:
            left.content = right
    return [variables.index(root(each)) for each in variables], len({root(each) for each in variables})


def a_cycle(flag: bool):
    context = {}
    context["self"] = Box(context if flag else {})
    return "self" in context["self"].content


def singletons(n: Small):
    value = [UNIT, Leaf(), SENTINEL][n]
    return value is UNIT, value == UNIT, value is value, value is Leaf(), value is SENTINEL, Box() == Box()


def identity_of_nodes(term: Term):
    return term is UNIT, isinstance(term, Pair) and (term.left is term.right, term.left is term.left)


def writes_on_nodes(tree: Tip | Fork):
    def annotate(node, depth):
        node.depth = depth
        if isinstance(node, Fork):
            annotate(node.left, depth + 1)

    annotate(tree, 0)
    return (tree.left.depth, hasattr(tree.right, "depth")) if isinstance(tree, Fork) else tree.depth


def rewriting_nodes(tree: Tip | Fork):
    if isinstance(tree, Fork):
        tree.left, tree.right = tree.right, tree.left
        tree.left.name = "x"
    return tree, tree == Fork(Tip("x"), Tip("y"))


def frozen_nodes(term: Term):
    if isinstance(term, Var):
        object.__setattr__(term, "name", "z")
        return term == Var("z"), term in {Var("z")}
    term.note = 1


def constructors_in_a_recursion(term: Term):
    class_of = {Var: Box, Leaf: Scope}

    def built(node):
        return Holder(node) if isinstance(node, Pair) else class_of[type(node)]()

    def left(node):
        return Holder(built, node.left) if isinstance(node, Pair) else Numbered()

    return type(Holder(left, term).held).__name__, type(built(term)).__name__


def a_constructor_that_fails_half_way(n: Small):
    registry = []
    try:
        Holder(lambda holder: registry.append(holder) or 1 // n, None, pass_self=True)
    except ZeroDivisionError:
        pass
    return [hasattr(each, "held") for each in registry]


def an_exception_carries_a_list(n: Small):
    row = [n]
    try:
        raise ValueError(row)
    except ValueError as error:
        row.append(1)
        error.args[0].append(2)
        error.note = n
        return row, error.note


def one_exception_raised_twice(n: Small):
    error, caught = KeyError(n), []
    for each in (error, KeyError(n), error)[n:]:
        try:
            raise each
        except KeyError as found:
            caught.append(found is error)
    return caught


def a_remembered_call_sees_new_state(n: Small):
    def read():
        return SHARED.content, COUNT, len(SEEN)

    before = read()
    SHARED.content = n
    middle = read()
    fresh() if n else SEEN.append(0)
    return before, middle, read()


def a_stack_of_scopes(names: Names, name: Name):
    scopes = [{}]
    for i, each in enumerate(names):
        scopes[-1][each] = i
        scopes.append({})
    found = next((scope[name] for scope in reversed(scopes) if name in scope), None)
    scopes.pop()
    return found, scopes


def keyword_dicts_are_copies(n: Small):
    def changed(**given):
        given["k"] += 1
        return given

    original = {"k": n}
    return changed(**original), changed(**original), original


def a_list_in_a_tuple(n: Small):
    pair = ([n],)
    try:
        pair[0] += [1]
    except TypeError:
        return pair
