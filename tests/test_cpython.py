"""Each thing that we take for granted about CPython."""

import functools
import itertools
import sys
from dataclasses import dataclass

import pytest

from tcverify import cpython
from tcverify.cpython import Target

total = 0


def outer(self, other):
    global total
    count = total = 0

    def inner():
        nonlocal count
        count += 1

    self.mine = other
    other.theirs = self.mine
    return inner


def test_nested_code_and_writes():
    [inner] = [code for code in cpython.nested_code(outer.__code__) if code.co_name == "inner"]
    assert list(cpython.writes(inner)) == [(Target.CELL, "count")]
    expected = {(Target.GLOBAL, "total"), (Target.OWN_ATTRIBUTE, "mine"), (Target.ATTRIBUTE, "theirs")}
    assert set(cpython.writes(outer.__code__)) == {*expected, (Target.CELL, "count")}


def test_code_that_stands_in_reaches_its_constants_and_keeps_the_original():
    def scaffold():
        return "mark"

    marked = object()
    scaffold.__code__ = cpython.standing_in(scaffold.__code__, outer.__code__, scaffold.__qualname__, {"mark": marked})
    assert (scaffold() is marked, scaffold.__code__.co_qualname) == (True, "outer")
    assert cpython.as_written(scaffold.__code__) is cpython.as_written(outer.__code__) is outer.__code__


def test_operations_ignore_layout_and_nothing_else():
    first, same, other = (compile(text, "", "eval") for text in ("f(x) + 1", "(f(x)\n + 1)", "f(x) + 1.0"))
    assert cpython.operations(first) == cpython.operations(same) != cpython.operations(other)


@dataclass
class Point:
    x: int


class Computes:
    __slots__ = ("x",)

    def __init__(self, x):
        self.x = x + 1


def test_constructors_are_told_apart():
    class Plain:
        def __init__(self, x):
            self.x = x

    assert cpython.only_stores_arguments(Plain.__init__)
    assert not cpython.only_stores_arguments(Computes.__init__)
    assert [cpython.is_generated(each.__init__) for each in (Point, Plain, object)] == [True, False, False]


def test_classes_are_told_apart():
    assert [cpython.has_dict(each) for each in (Point, Computes, int)] == [True, False, False]
    assert [cpython.is_written_in_python(each) for each in (Point, int, itertools.count)] == [True, False, False]


def fails(how):
    if how == "by raising":
        raise KeyError
    return {"not": 0}[how]


def test_a_return_is_told_from_an_exception():
    seen = []

    def trace(frame, event, _):
        if event == "return":
            seen.append(cpython.is_returning(frame))
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        fails("not")
        fails("by raising")
    except KeyError:
        pass
    finally:
        sys.settrace(before)
    assert seen == [True, False]


@pytest.mark.parametrize("how", ["by raising", "by a lookup"])
def test_a_raise_is_told_from_a_failed_operation(how):
    with pytest.raises(KeyError) as caught:
        fails(how)
    assert cpython.began_at_raise(caught.tb) == (how == "by raising")


def test_a_generator_expression_is_made_again():
    source = iter([1, 2])
    doubled = (2 * n for n in source)
    assert cpython.source_of_generator(doubled) is source
    assert list(cpython.regenerate(doubled, iter([5]))) == [10]
    assert cpython.source_of_generator(n for n in [1] if source) is None


def test_wrappers_and_caches_show_what_they_hold():
    cached = functools.cache(str)
    cached(1)
    assert fails in cpython.held_by(map(fails, []))
    assert isinstance(cached, cpython.CachedFunction)
    assert list(cpython.table_of(cached).values()) == ["1"]
    assert cpython.table_of(functools.lru_cache(2)(str)) is None


def test_vars_can_be_hooked():
    class Hooked:
        pass

    cpython.replace_dict_descriptor(Hooked, property(lambda self: {"hooked": True}))
    Hooked.changed = True
    assert vars(Hooked()) == {"hooked": True}


def test_the_names_that_code_mentions():
    def function(local):
        return len(local.field), lambda: print

    assert set(cpython.names_in(function.__code__)) == {"len", "field"}


def test_a_derived_ordering_is_told_from_a_written_one():
    @functools.total_ordering
    class Rank:
        def __lt__(self, other):
            return False

    assert all(map(cpython.is_derived_ordering, (Rank.__le__, Rank.__gt__, Rank.__ge__)))
    assert not cpython.is_derived_ordering(Rank.__lt__)
    assert not cpython.is_derived_ordering(functools.total_ordering)


def test_active_calls_give_the_place_and_the_variables_of_each_chosen_function():
    def look():
        return [(call.code, call.span, dict(call.variables)) for call in cpython.active_calls({id(chosen.__code__)})]

    def chosen(look, count):
        return look() if count == 0 else chosen(look, count - 1)

    inner, outer = chosen(look, 1)
    assert (inner[0], inner[2]["count"], outer[2]["count"]) == (chosen.__code__, 0, 1)
    assert inner[1][2:] == (15, 21)
    assert outer[1][0] == chosen.__code__.co_firstlineno + 1


def test_a_template_poses_as_other_code():
    def template(first):
        return first, (...).real

    def posed(name):
        return None

    original = posed.__code__
    posed.__code__ = cpython.posing_as(template.__code__, original, 7)
    assert posed(name=1) == (1, 7)
    assert (posed.__code__.co_qualname, cpython.as_written(posed.__code__)) == (original.co_qualname, original)


def test_writes_are_read_past_the_first_256_names():
    names = [f"a{n}" for n in range(300)]
    scope = {}
    exec("def f(self, other):\n" + "".join(f" other.{name} = 0\n" for name in names), scope)
    assert list(cpython.writes(scope["f"].__code__)) == [(Target.ATTRIBUTE, name) for name in names]


def test_a_cache_shows_what_it_keeps_and_not_its_table():
    for limit in (None, 8):
        cached = functools.lru_cache(limit)(lambda n: {"n": n})
        result = cached(1)
        assert [each for each in cpython.kept_by(cached) if type(each) is dict] == [result]
