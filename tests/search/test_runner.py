"""Fuel, signals, and the state that each run starts from."""

from __future__ import annotations

import asyncio
import collections
import contextlib
import functools
import itertools
import sys
from dataclasses import dataclass, field, replace

import pytest
from native_support import job_for, labels_of, outcomes_of

from tcverify import Grammar, Language, Stuck, assume, sometimes
from tcverify.model.outcomes import Ending
from tcverify.runtime.pool import isolated


@pytest.fixture(autouse=True, params=[sys.maxsize, -1], ids=["small", "large"])
def size_of_project(request, monkeypatch):
    """A small project has all its state looked over before each run, and a large one keeps a journal."""
    monkeypatch.setattr("tcverify.search.runner.SMALL_STATE", request.param)


@dataclass
class N:
    n: int


def evaluating(evaluate, fuel=5, **keywords):
    return job_for(Language(N, lambda program: None, lambda program: evaluate(program.n), **keywords), fuel=fuel)


def recursion(n):
    return n if n == 1 else recursion(n - 1)


def ping(n):
    return n if n == 1 else pong(n)


def pong(n):
    return ping(n - 1)


def loop(n):
    for _ in range(3):  # each execution of the inner loop has fuel of its own
        left = n
        while left:
            left -= 1


def nested(n):
    def inner(k):
        return k if k == 1 else inner(k - 1)

    return inner(n)


def make_closure():
    def closure(n):
        return n if n == 1 else closure(n - 1)

    return closure


def traced(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


@traced
def decorated(n):
    return n if n == 1 else decorated(n - 1)


@functools.singledispatch
def dispatched(n):
    raise NotImplementedError


@dispatched.register(int)
def _(n):
    return n if n == 1 else dispatched(n - 1)


class Base:
    def down(self, n):
        return self.__private(n)

    def __private(self, n):
        return n if n == 1 else self.down(n - 1)


class Derived(Base):
    def down(self, n, *, step=0):
        """Docstrings survive."""
        assert Derived.down.__doc__ and type(self) is Derived
        return super().down(n - step)


def generator(n):
    def turns():
        k = 0
        while k < n:
            k += 1
            yield k

    return list(turns())


def coroutine(n):
    async def turns():
        k = n
        while k:
            k -= 1

    asyncio.run(turns())


COUNTED = [recursion, ping, loop, nested, make_closure(), decorated, dispatched, Derived().down, generator, coroutine]


@pytest.mark.parametrize("function", COUNTED, ids=lambda function: function.__name__)
def test_fuel_is_the_most_active_calls_or_turns(function):
    assert labels_of(evaluating(function), "(n 5)", "(n 6)", "(n 5)") == [Ending.FINE, Ending.OUT_OF_FUEL, Ending.FINE]


def test_for_loops_lambdas_and_finished_calls_are_not_charged():
    down = lambda n: n and down(n - 1)  # noqa: E731

    def busy(n):
        return [recursion(5) for _ in range(n)], down(n)

    assert labels_of(evaluating(busy), "(n 100)") == [Ending.FINE]


def test_each_stage_has_its_own_fuel_and_its_own_label():
    language = Language(N, lambda program: recursion(program.n), lambda program: recursion(program.n + 1))
    assert labels_of(job_for(language, fuel=5), "(n 4)", "(n 5)", "(n 6)") == [
        Ending.FINE,
        Ending.OUT_OF_FUEL,
        Ending.UNDECIDED,
    ]


def endless_for(n):
    for _ in itertools.count():
        pass


def exponential(n, depth=0):
    return depth == 4 or [exponential(n, depth + 1) for _ in range(1000)]


def without_source():
    names = {}
    exec("def spin(n):\n    return spin(n)", names)
    return names["spin"]


ENDLESS = [endless_for, exponential, lambda n: any(k < 0 for k in itertools.count()), without_source()]


@pytest.mark.parametrize("function", ENDLESS, ids=["for", "exponential", "comprehension", "no source"])
def test_what_fuel_does_not_count_still_ends(function):
    assert labels_of(evaluating(function), "(n 0)") == [Ending.OUT_OF_FUEL]


def bare_except(action):
    try:
        action()
    except:  # noqa: E722
        return None


def finally_return(action):
    try:
        action()
    finally:
        return None  # noqa: B012


def suppressed(action):
    with contextlib.suppress(BaseException):
        action()


def retried(action):
    while True:
        with contextlib.suppress(BaseException):
            return action()


def converted(action):
    try:
        action()
    except BaseException:
        raise Stuck from None


def exhaust_memory():
    raise MemoryError


@pytest.mark.parametrize("catch", [bare_except, finally_return, suppressed, retried, converted])
def test_signals_cannot_be_caught(catch):
    spin = without_source()
    actions = [lambda: recursion(0), lambda: spin(0), exhaust_memory, lambda: assume(False), lambda: None]
    labels = labels_of(evaluating(lambda n: catch(actions[n])), *(f"(n {n})" for n in range(5)))
    assert labels == [Ending.OUT_OF_FUEL, Ending.OUT_OF_FUEL, Ending.OUT_OF_FUEL, Ending.SKIPPED, Ending.FINE]


def test_a_module_imported_inside_a_function_has_fuel_and_fresh_state(tmp_path, monkeypatch):
    text = "seen = []\ndef go(n):\n    assert not seen\n    seen.append(n)\n    while n:\n        n -= 1\n"
    (tmp_path / "imported_late.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)

    def late(n):
        import imported_late

        imported_late.go(n)

    assert labels_of(evaluating(late), "(n 6)", "(n 5)", "(n 5)") == [Ending.OUT_OF_FUEL, Ending.FINE, Ending.FINE]


def test_line_numbers_and_names_are_kept():
    def where(n):
        class Local: ...

        return sys._getframe().f_lineno, sys._getframe().f_code.co_qualname, Local.__qualname__

    expected = where(0)

    def compare(n):
        assert where(n) == expected

    assert labels_of(evaluating(compare), "(n 0)") == [Ending.FINE]


counter = 0
table = {"nested": [[]], "set": set(), "queue": collections.deque(), "ordered": collections.OrderedDict(a=1, b=2)}
stacks = [1], []
names = map("t{}".format, itertools.count())


class Supply:
    made = 0

    def __init__(self):
        self.used = 0

    def fresh(self):
        self.used += 1
        return self.used


class Slotted:
    __slots__ = ("used",)


@dataclass(frozen=True)
class Frozen:
    log: list = field(default_factory=list)


slotted, frozen = Slotted(), Frozen()


def in_global():
    global counter
    counter += 1
    return counter


def in_containers():
    table["nested"][0].append(0)
    table["set"].add(len(table["set"]))
    table["queue"].append(0)
    first, _ = table["ordered"].popitem(last=False)
    return len(table["nested"][0]) * len(table["set"]) * len(table["queue"]) * (first == "a")


def moved_between_lists():
    stacks[1].append(stacks[0].pop())
    return 1


def in_class():
    Supply.made += 1
    return Supply.made


def in_new_class_attribute():
    Supply.added = getattr(Supply, "added", 0) + 1
    return Supply.added


def in_function_attribute():
    in_function_attribute.calls = getattr(in_function_attribute, "calls", 0) + 1
    return in_function_attribute.calls


def in_slot():
    slotted.used = getattr(slotted, "used", 0) + 1
    return slotted.used


def in_frozen():
    frozen.log.append(0)
    return len(frozen.log)


def in_default(seen=[]):  # noqa: B006
    seen.append(0)
    return len(seen)


def in_count():
    return 1 if next(names) == "t0" else 2


next_number = itertools.count(1).__next__
spelt = (f"t{n}" for n in itertools.count(0, 2))
supplies = {"types": functools.partial(next, itertools.count(1))}


def in_bound_count():
    return next_number()


def in_generator():
    return 1 if (next(spelt), next(spelt)) == ("t0", "t2") else 2


def in_partial():
    return supplies["types"]()


def in_default_count(numbers=itertools.count(1)):
    return next(numbers)


@functools.lru_cache
def cached():
    return None


def in_cache():
    cached()
    return cached.cache_info().hits + 1


def make_cell():
    used = 0

    def in_cell():
        nonlocal used
        used += 1
        return used

    return in_cell


STATEFUL = [
    *(in_global, in_containers, moved_between_lists, in_class, in_new_class_attribute, in_function_attribute),
    *(in_slot, in_frozen, in_default, in_count, in_cache, make_cell(), Supply().fresh),
    *(in_bound_count, in_generator, in_partial, in_default_count),
]


@pytest.mark.parametrize("bump", STATEFUL, ids=lambda function: function.__name__)
def test_every_run_starts_from_the_same_state(bump):
    def first_time(n):
        assert bump() == 1

    assert labels_of(evaluating(first_time), *["(n 0)"] * 3) == [Ending.FINE] * 3


@functools.cache
def interned(name):
    return [name]


INT = interned("int")


def test_what_a_cache_interned_on_import_stays_interned():
    def same(n):
        assert interned("int") is INT

    assert labels_of(evaluating(same), "(n 0)", "(n 0)") == [Ending.FINE, Ending.FINE]


def test_the_conclusion_sees_what_the_premise_wrote_unless_it_has_a_dialect():
    def annotate(program):
        assert not hasattr(program, "type")
        program.type = "int"

    job = job_for(Language(N, annotate, lambda program: program.type))
    assert labels_of(job, "(n 0)", "(n 0)") == [Ending.FINE, Ending.FINE]
    assert labels_of(replace(job, question=replace(job.question, dialect={})), "(n 0)") == ["crash"]


def test_a_constructor_that_raises_skips_the_program():
    language = Language(Grammar("t", t=[(lambda n: 1 // n, "n")], n=[0, 1]), str, str)
    assert labels_of(job_for(language), "(lambda 0)", "(lambda 1)") == [Ending.SKIPPED, Ending.FINE]


def test_marks_are_those_of_one_admitted_run():
    def check(program):
        sometimes(program.n > 0, "positive")
        assume(program.n < 2)

    outcomes = outcomes_of(job_for(Language(N, check, str)), "(n 1)", "(n 0)", "(n 2)")
    assert [(o.admitted, set(o.marks)) for o in outcomes] == [(True, {"positive"}), (True, set()), (False, set())]


def test_the_parent_keeps_its_own_code():
    code = recursion.__code__
    labels_of(evaluating(recursion), "(n 1)")
    assert recursion.__code__ is code and isolated(lambda: recursion(100), 60) == 1
