"""Functions, closures, statements and patterns."""

import functools
import operator
import sys
from typing import assert_never, cast

from constructs.common import Leaf, Mixed, Name, Names, Pair, Row, Signed, Small, Term, Var
from tcverify import assume

LIMIT = 1
TABLE = {"x": (1, 2), "y": ()}


def signature(a, b=5, /, c=6, *rest, d=7, **more):
    return a, b, c, rest, d, more


def size(term):
    match term:
        case Pair(left, right):
            return 1 + size(left) + size(right)
    return 1


def noted(log, value):
    log.append(value)
    return value


def doubled(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return 2 * function(*arguments, **keywords)

    return wrapper


@doubled
def successor(n):
    return n + 1


def spread_arguments(row: Row, name: Name):
    return signature(*row, *row, **{name: 1}), signature(1, d=row, c=name)


def keyword_clashes(n: Small, flag: bool):
    return signature(1, 2, *[3] * flag, **{["a", "c", "d"][n]: 0}, **({"e": 1} if flag else {}))


def wrong_arity(row: Row):
    return (lambda a, b=0, *, c=1: (a, b, c))(*row, *row[1:])


def constants_and_imports(name: Name):
    import math

    from constructs import common

    return TABLE[name], LIMIT, common.Var(name), math.gcd(4, len(TABLE[name]))


def recursion(term: Term):
    return size(term)


def decorators(n: Small):
    @doubled
    def inner(k):
        return k + n

    return successor(n), inner(1)


def falling_off(n: Small):
    if n:
        return n


def chosen_function(n: Small, k: Small):
    return [abs, lambda a: a + k, None][n](k - 1)


def partials(n: Small):
    return functools.partial(signature, n, d=1)(2, d=n), functools.reduce(operator.add, range(n))


def late_binding(row: Row):
    late, early = [lambda: each for each in row], [lambda each=each: each for each in row]
    more = []
    for item in row:
        more.append(lambda: item)
    return [function() for function in late + early + more]


def rebinding_after_capture(n: Small):
    get = lambda: n
    if n == 1:
        n = 7
    return get()


def nonlocal_counters(n: Small):
    def counter():
        count = 0

        def bump():
            nonlocal count
            count += 1
            return count

        return bump

    first, second = counter(), counter()
    return [first() for _ in range(n)], second(), first()


def mutual_local_recursion(n: Small):
    def even(k):
        return k == 0 or odd(k - 1)

    def odd(k):
        return k != 0 and even(k - 1)

    return even(n + 3)


def unbound_locals(n: Small):
    if n:
        value = n
    if n == 2:
        del value
    return value


def undefined_global(flag: bool):
    return nowhere if flag else 0


def local_shadows_global(flag: bool):
    if flag:
        LIMIT = 2
    return LIMIT


def evaluation_order(n: Small):
    log, table = [], {}
    table[noted(log, "key")] = noted(log, "value")
    {noted(log, 1): noted(log, 2)}
    noted(log, 0) < noted(log, n) < noted(log, 2)
    (noted(log, n) and noted(log, "and")) or noted(log, "or")
    table[noted(log, "key")] += noted(log, "more")
    return log


def swapping(n: Small):
    row, i = [0, 1, 2], n
    i, row[i] = 2 - n, 9
    a = row[0] = b = i
    a, b = b + 1, a
    return row, a, b, n + (n := 5) + n


def walrus_in_comprehension(row: Row):
    return [last := each + 1 for each in row], last


def comprehension_scope(row: Row):
    each = "outer"
    return [(each, other) for each in row if each for other in range(each)], each


def short_circuits(a: Mixed, b: Mixed):
    return a and b, a or b, not a, (a if b else b)


def unpacking(row: Row):
    (a, b), *rest, c = (1, 2), *row
    return a, b, rest, c


def unpacking_fails(row: Row, flag: bool):
    a, b = row if flag else None
    return b, a


def loops_with_else(row: Row):
    log = []
    for each in row:
        if each == 0:
            continue
        if each == 2:
            break
        log.append(each)
    else:
        log.append("else")
    return log, each


def nested_while(n: Small, k: Small):
    total = 0
    while n:
        n -= 1
        j = 0
        while True:
            j += 1
            if j > k:
                break
            total += j
        if total > 3:
            break
    else:
        total = -total
    return total


def handlers(n: Signed):
    log = []
    try:
        try:
            log.append([1, 2][n] // n)
        except (KeyError, ZeroDivisionError):
            log.append("inner")
            raise
        else:
            log.append("else")
            {1: 0}[n]
        finally:
            log.append("finally")
    except LookupError as error:
        log.append(type(error).__name__)
    except:
        log.append("bare")
    return log


def finally_overrides(n: Small):
    for turn in range(3):
        try:
            if turn == n:
                return "body"
            raise ValueError
        finally:
            if turn == 0:
                continue
            if n == 2:
                break
    return turn


def finally_sees_the_returned_list(n: Small):
    row = [n]
    try:
        return row, n
    finally:
        row.append(1)
        n = 9


def exception_name_is_unbound(flag: bool):
    error = 0
    try:
        assert flag, "message"
    except AssertionError as error:
        pass
    return error


def exception_contents(n: Small):
    try:
        raise [ValueError(n, "two"), KeyError, 3][n] from None
    except (ValueError, KeyError) as error:
        return error.args, str(error), repr(error)


def bad_except_clause(flag: bool):
    try:
        return 1 // flag
    except 3:
        return 0


def exiting(n: Small):
    try:
        return [sys.exit, input, str][n]("why")
    except Exception:
        return "caught"


def discarding(n: Small):
    try:
        assume(n != 1)
    except BaseException:
        return "caught"
    return n


def typing_helpers(n: Small):
    return cast(list[int], n) if n else assert_never(n)


def class_patterns(term: Term):
    match term:
        case Pair(Var(a), Var(name=b)) if a == b:
            return "same", a
        case Pair(Leaf() as leaf, other) | Pair(other, Leaf() as leaf):
            return leaf, other
        case Var("x"):
            return "x"
        case Var() | Leaf():
            return a


def literal_patterns(value: Mixed):
    match value:
        case True:
            return "true"
        case 1 | "x":
            return "one"
        case None:
            return "none"
        case bool(b) | int(b) | str(b):
            return b


def sequence_patterns(row: Row, n: Small):
    match [row, list(row), "ab"][n]:
        case []:
            return "empty"
        case [0, *rest]:
            return rest
        case (*_, 1) as whole:
            return whole
        case [a, b]:
            return b, a
        case _:
            return "other"


def mapping_patterns(names: Names):
    match {name: i for i, name in enumerate(names)}:
        case {"x": 0, **rest}:
            return rest
        case {"y": y}:
            return y
        case {}:
            return "any"


def failed_guard_keeps_bindings(n: Small):
    match n, n:
        case (a, 1) if a > 5:
            pass
        case (b, 2):
            a = -b
    return a


def too_many_subpatterns(term: Term):
    match term:
        case Var(a, b):
            return a
        case Pair(absent=a):
            return a
    return 0
