"""Tuples, lists, dicts, sets and iterators."""

import copy
import itertools
from collections import defaultdict

from constructs.common import Leaf, Mixed, Name, Names, Pair, Row, Signed, Small, Term, Var

GROUPS = defaultdict(list, x=[0])


def indexing(row: Row, i: Signed):
    return row[i:], row[:i], list(row)[::-1], row[i], row[::i]


def bad_index(value: Mixed):
    return [5, 6][value]


def sequence_operators(row: Row, n: Small):
    return row + (n,), [n] * n, 2 * row, row < (1, n), [*row] >= [n], n in row, row == list(row), row.count(n)


def list_methods(row: Row, n: Small):
    items = list(row)
    items.insert(n, 7)
    items.extend(row)
    items.reverse()
    last, twin = items.pop(), items.copy()
    items.remove(n)
    twin.clear()
    return items, last, twin, items.index(n), items.pop(n)


def index_from_a_position(row: Row, n: Small):
    return (*row, 1).index(1, n), [*row].index(1, -1, n)


def list_assignment(row: Row, i: Signed):
    items = [*row, 5]
    items[i:] = row
    items[i] = 9
    del items[0]
    items += "ab"
    items *= 2
    return items


def sorting(row: Row, flag: bool):
    pairs = [(1, "a"), *zip(row, "bc")]
    items = list(row)
    items.sort(reverse=flag)
    return sorted(pairs, key=lambda pair: pair[0], reverse=flag), items, sorted(set(row))


def sorting_fails(a: Mixed, b: Mixed):
    return sorted([a, b])


def folds(row: Row):
    return sum(row), sum([[each] for each in row], []), any(row), all(row), min(row, default=None), max(row, key=bool)


def folds_stop_early(row: Row):
    return any(1 // each for each in row), all(map(lambda each: 1 // (2 - each), row)), next(k for k in row if k)


def a_fold_fails_before_its_generator(row: Row, n: Small):
    values = {0: 1, 1: [0]}
    if n == 0:
        return sum(values[each] for each in row)
    return set(values[each] for each in row) if n == 1 else max(values[each] for each in (0, *row))


def stop_iteration_in_a_generator(row: Row, n: Small):
    source = iter(row)
    if n == 0:
        return tuple(next(source) for _ in "ab")
    return all(next(source) for _ in "ab") if n == 1 else [next(source) for _ in "ab"]


def zipping(row: Row, names: Names):
    return list(zip(row, names)), dict(zip(names, row)), [pair for pair in enumerate(zip(row, names, strict=True), 1)]


def unzipping(row: Row):
    first, second = zip(*[(each, -each) for each in row])
    return first, second


def iterators_are_used_up(row: Row, n: Small):
    source = [zip(row, row), map(str, row), (each for each in row if each)][n]
    return next(source, "none"), list(source), list(source)


def more_iterators(row: Row, n: Small):
    source = [filter(None, row), enumerate(row), reversed(row)][n]
    return 1 in source, tuple(source), bool(source)


def a_shared_iterator(row: Row):
    source = iter([*row, 7, 8])
    return list(zip(source, source)), list(source)


def generators_are_lazy(row: Row):
    scale = 1
    scaled = (each * scale + k for each in row for k in range(each))
    scale, row = 10, ()
    return list(scaled)


def a_generator_that_runs_itself(row: Row):
    source = (each and next(source) for each in row)
    return hasattr(source, "source"), list(source)


def itertools_functions(row: Row, flag: bool):
    names = "x" * flag
    chained = list(itertools.chain(row, names)), list(itertools.chain.from_iterable([row, names]))
    pairs = list(itertools.zip_longest(row, names, fillvalue=9)), list(itertools.pairwise(row))
    return chained, pairs, list(itertools.product(row, names))


def searching_a_count(row: Row):
    return next(n for n in itertools.count() if n not in row)


def changing_a_list_in_its_loop(row: Row):
    items, seen = list(row), []
    for i, each in enumerate(items):
        seen.append(each)
        if each == 2:
            items.append(1)
        elif each == 0:
            del items[i]
    return seen, items


def dict_order(names: Names, name: Name):
    table = {each: i for i, each in enumerate(names)}
    table["z"] = table.pop(name, None)
    table[name] = 5
    return table, list(table), list(table.values()), list(reversed(table)), table.popitem(), len(table)


def dict_methods(names: Names, name: Name):
    table = dict.fromkeys(names, 0)
    first = table.setdefault(name, 1), table.get("x"), table.get("y", 2)
    table.update({"y": 3}, z=4)
    table |= [("w", 5)]
    del table["x"]
    return first, table, {"z": 0} | table, dict(table, y=0), {**table, "y": 1}, table.copy() == table


def dict_equality(a: Names, b: Names):
    first, second = dict(zip(a, "12")), dict(zip(b, "21"))
    return first == second, first.keys() == second.keys(), first.keys() <= second.keys(), first.keys() - second


def views_follow_their_dict(name: Name):
    table = {"x": 1}
    keys, items = table.keys(), table.items()
    table[name] = 2
    return list(keys), list(items), "y" in keys, 1 in table.values(), ("x", 1) in items, len(items)


def changing_a_dict_in_its_loop(name: Name):
    table = {"x": 1, "z": 2}
    for key, value in table.items():
        table[name] = table["z"] = value + 1
    return table


def terms_as_keys(term: Term):
    table = {Leaf(): 0, Pair(Var("x"), Leaf()): 1, (term, 1): 2}
    table[term] = 3
    return table, term in {Var("y")}, frozenset([term]) in {frozenset([Leaf()])}


def unhashable_keys(n: Small):
    return [(1,), (1, []), Pair({}, Leaf())][n] in {(1,): 0}


def missing_key(name: Name):
    try:
        return {"x": 1}[name]
    except KeyError as error:
        return error.args, str(error)


def set_operators(a: Names, b: Names):
    first, second = set(a), frozenset(b)
    return first | second, second & first, first - second, first ^ second, first <= second, first > second


def set_methods(row: Row, n: Small):
    items = {each for each in row}
    facts = items.union([n], [0]), items.intersection([n]), items.issubset([0, 1]), items.isdisjoint([n])
    twin = items.copy()
    twin.update([n])
    twin.difference_update([0])
    twin.symmetric_difference_update([1])
    twin -= {2}
    items.add(1)
    items.discard(0)
    items.remove(n)
    return facts, twin, items, items == {1}


def a_loop_over_a_set(row: Row):
    total = 0
    for each in {*row, 1}:
        total += each
    return total


def emptying_a_set(row: Row):
    items, total = set(row), 0
    while items:
        total += items.pop()
    return total, items.pop() if total == 3 else None


def default_dicts(names: Names):
    counts, groups, nested = defaultdict(int), defaultdict(list), defaultdict(lambda: len(names))
    for i, name in enumerate(names):
        counts[name] += 1
        groups[name].append(i)
    facts = counts.get("z"), "z" in counts, nested["z"], nested.copy()["w"], (counts | {})["q"], counts == {"x": 1}
    return counts, groups, dict(nested), facts, type(counts) is defaultdict, defaultdict()["x"] if not names else 0


def a_global_default_dict(name: Name):
    GROUPS[name].append(1)
    return GROUPS


def copies(n: Small):
    inner = [n]
    outer = {"k": inner}
    shallow = copy.copy(outer)
    shallow["k"].append(1)
    shallow["new"] = 0
    return outer, shallow


def deep_copies(term: Term):
    context = {"x": Pair(term, term)}
    twin = copy.deepcopy(context)
    twin["y"] = term
    return context, twin, twin["x"] == context["x"]


def equal_keys_keep_the_first(a: Mixed, b: Mixed):
    table = {a: 0}
    table.update({b: 1, (a,): 2})
    table[b,] = 3
    del table[a]
    table[b] = 4
    return table, {**{b: 0}, **{a: 1}}, [repr(each) for each in {a} | {b} if each == 1]


def a_deleted_key_goes_to_the_back(names: Names, name: Name):
    table = {"x": 0, "y": 1}
    for each in names:
        table[each] = table.pop(each) + 2
    other = dict(table)
    del other[name]
    return table, {name: 9, **other}, {**other, name: 9}, bool(other), len(other), list(other | table)


def nested_containers(names: Names, name: Name):
    graph = {"x": {"y"}, "y": set()}
    for each in names:
        graph[each].add(each)
    seen, pending = set(), [name]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += sorted(graph[node])
    return seen, graph


def misused_containers(n: Small, value: Mixed):
    container = [(1,), [1], {1: 1}][n]
    uses = [lambda: container + value, lambda: len(value), lambda: 1 in value, lambda: container.get(value)]
    uses += [lambda: container[value], lambda: container < value, lambda: dict(value), lambda: {*value}]
    outcomes = []
    for use in uses:
        try:
            outcomes.append(use())
        except Exception as error:
            outcomes.append(type(error).__name__)
    return outcomes
