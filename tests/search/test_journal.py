"""In a large project only what a run has changed is put back, however the run went about changing it."""

from __future__ import annotations

import collections
import contextlib
import copy
import importlib
import inspect
import textwrap
from dataclasses import dataclass

import pytest
from native_support import PATIENCE, job_for

from tcverify import Language
from tcverify.cpython import as_written
from tcverify.errors import InternalError
from tcverify.model.outcomes import Ending
from tcverify.model.reading import read_program
from tcverify.runtime.effects import WRITERS
from tcverify.runtime.journal import FIRST_AUDIT
from tcverify.runtime.pool import isolated
from tcverify.runtime.snapshot import Snapshot
from tcverify.search.runner import Runner

PROJECT = """
import bisect, collections, copy, dataclasses, enum, functools, heapq, logging, operator, random, sys, types
import other

TABLE = {{f"f{{n}}": [n] for n in range(300)}}
stack, names, grid = [1, 2], {{"a"}}, {{"rows": [[0], [0]]}}
uses = collections.defaultdict(int)
base = {{"x": 1}}
scope = collections.ChainMap(base)
total = 0

class Symbol:
    made = 0
    def __init__(self, name):
        self.name, self.uses = name, []

class Slotted:
    __slots__ = ("used",)

@dataclasses.dataclass(frozen=True)
class Frozen:
    n: int

class Stack(list):
    def push(self, item):
        super().append(item)

symbol, slotted, frozen, own = Symbol("s"), Slotted(), Frozen(1), Stack()
{setup}

def state():
    return repr([
        TABLE, stack, sorted(names), grid, uses, base, total, Symbol.made, vars(symbol), getattr(slotted, "used", 0),
        vars(frozen), own, other.level, other.seen, {also}
    ])

def change():
    global total
{change}

FIRST = state()

def check(program):
    assert state() == FIRST
    if program.n:
        change()
        assert (state() != FIRST) == {lasts}
"""
OTHER = "level, seen = 0, []\ndef bump():\n    global level\n    level += 1\n"


@dataclass
class N:
    n: int


@dataclass
class Case:
    change: str
    setup: str = ""
    also: str = ""
    lasts: bool = True


NOTED = {
    "method": Case("stack.append(3)"),
    "alias": Case("rows = grid['rows']; first = rows[0]; first[0] = 1"),
    "argument": Case("(lambda items: items.reverse())(stack)"),
    "method kept for later": Case("push = stack.append; push(3)"),
    "method given to map": Case("list(map(names.add, 'xy'))"),
    "slice": Case("stack[:1] = [7, 8]"),
    "del": Case("del stack[0]"),
    "in place": Case("items = stack; items += [3]"),
    "in place, by a number": Case("items = stack; items *= 2"),
    "in place, in an attribute": Case("symbol.uses += [1]"),
    "in place, in an item": Case("TABLE['f7'] += [1]"),
    "in place, in a tuple": Case("try:\n    pair[0] += [1]\nexcept TypeError:\n    pass", "pair = (stack,)"),
    "target of a loop": Case("for symbol.name in 'ab': pass"),
    "target of a comprehension": Case("[0 for base['y'] in 'ab']"),
    "unpacking": Case("stack[0], stack[1] = stack[1], stack[0]"),
    "changed back": Case("stack.append(3); stack.pop()", lasts=False),
    "key changed back": Case("TABLE['new'] = 1; del TABLE['new']", lasts=False),
    "key moved to the end": Case("TABLE['f0'] = TABLE.pop('f0')"),
    "keys of a large table": Case("TABLE['f1'] = TABLE['new'] = 0; TABLE.setdefault(3, 4); TABLE.pop('none', 0)"),
    "key of another type": Case("TABLE['f1'] = TABLE[1, 2] = 0"),
    "key, and then the whole": Case("TABLE['new'] = 0; TABLE.clear(); TABLE['f1'] = 0"),
    "entry of a large table": Case("TABLE['f299'].clear()"),
    "heapq": Case("heapq.heappush(stack, 0)"),
    "bisect": Case("bisect.insort(stack, 0)"),
    "memo of deepcopy": Case("copy.deepcopy([[]], base)"),
    "defaultdict that is read": Case("uses['x']"),
    "ChainMap": Case("scope['y'] = 2"),
    "new ChainMap": Case("collections.ChainMap(collections.ChainMap(base)).update(y=2)"),
    "super": Case("own.push(1)"),
    "__init__ again": Case("frozen.__init__(2)"),
    "object.__setattr__": Case("object.__setattr__(frozen, 'n', 2)"),
    "setattr": Case("setattr(slotted, 'used', 1)"),
    "vars": Case("vars(symbol)['name'] = 't'"),
    "__dict__": Case("frozen.__dict__.update(n=2)"),
    "class": Case("type(symbol).made += 1"),
    "global": Case("total += 1"),
    "global of another module": Case("other.level += 1; other.seen.append(1)"),
    "function of another module": Case("other.bump()"),
    "closure": Case(
        "bump()",
        "def make(n=0):\n    def bump():\n        nonlocal n\n        n += 1\n    return bump, lambda: n\n"
        "bump, peek = make()",
        "peek()",
    ),
    "cache": Case("same(1)", "same = functools.cache(lambda n: n)", "same.cache_info().currsize"),
    "filled cache": Case("same(1)", "same = functools.cache(lambda n: n)\nsame(0)", "same.cache_info().currsize"),
    "cleared cache": Case(
        "same.cache_clear()", "same = functools.cache(lambda n: n)\nsame(0)", "same.cache_info().currsize"
    ),
    "closure in a cache": Case(
        "pusher(1)()", "@functools.lru_cache\ndef pusher(n):\n    return lambda: stack.append(n)\npusher(1)"
    ),
    "cached_property": Case(
        "lazy.size",
        "class Lazy:\n    @functools.cached_property\n    def size(self):\n        return 1\nlazy = Lazy()",
        "vars(lazy)",
    ),
    "generator": Case("list(pushing())", "def pushing():\n    yield stack.append(3)"),
    "class in a function": Case("class Local:\n    def go(self, n=stack.pop()):\n        names.clear()\nLocal().go()"),
    "singledispatch": Case("go(1)", "@functools.singledispatch\ndef go(n):\n    stack.clear()"),
    "enum and namedtuple": Case(
        "stack.append(Pair(Kind(1), 2)._replace(b=3))",
        "Pair = collections.namedtuple('Pair', 'a b')\nclass Kind(enum.Enum):\n    A = 1",
    ),
}
EXPOSED = {
    "library function": Case("random.Random(1).shuffle(TABLE['f1']); operator.setitem(stack, 0, 9)"),
    "library function in a table": Case("OPS['push'](stack, 0)", "OPS = {'push': heapq.heappush}"),
    "library function in a default": Case("go()", "def go(push=heapq.heappush):\n    push(stack, 0)"),
    "library function in a class": Case("Queue.push(stack, 0)", "class Queue:\n    push = heapq.heappush"),
    "library function, passed on": Case("list(map(heapq.heappop, [stack]))"),
    "imported in the function": Case("from heapq import heappop as take\ntake(stack)"),
    "partial": Case("push(0)", "push = functools.partial(heapq.heappush, stack)"),
    "bound method": Case("push(0)", "push = stack.append"),
    "unbound method": Case("type(stack).append(stack, 0)"),
    "computed method": Case("getattr(stack, 'app' + 'end')(0)"),
    "method from a class's dict": Case("vars(list)['append'](stack, 0)"),
    "method from a pattern": Case("match stack:\n    case list(append=push): push(0)"),
    "methodcaller": Case("operator.methodcaller('clear')(stack)"),
    "UserDict": Case("wrapped['y'] = 1", "wrapped = collections.UserDict()\nwrapped.data = base"),
    "shared __dict__": Case("fresh = Symbol('t'); fresh.__dict__ = base; fresh.y = 1"),
    "interned dataclass": Case(
        "One(2)",
        "@dataclasses.dataclass\nclass One:\n    n: int\n    def __new__(cls, n):\n        return ONE\n"
        "ONE = object.__new__(One)\nONE.n = 1",
        "ONE",
    ),
    "globals": Case("globals()['total'] = 5"),
    "exec": Case("exec('stack.append(0)')"),
    "no source": Case("go()", "exec('def go():\\n    stack.append(0)')"),
    "running generator": Case("next(pushes)", "pushes = (stack.append(0) for _ in range(99))"),
    "handler of a logger": Case(
        "log.error('no')",
        "class Keep(logging.Handler):\n    def emit(self, record):\n        stack.append(0)\n"
        "log = logging.Logger('checker')\nlog.addHandler(Keep())",
    ),
    "module imported after its global changed": Case("other.bump(); import other as again; again.seen.append(1)"),
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Runs `look(module, runner, run)` in a worker. `run(1)` makes the change; every run first checks the state."""

    def load(case, look):
        change = textwrap.indent(case.change, "    ")
        (tmp_path / "large.py").write_text(PROJECT.format(**{**vars(case), "change": change}))
        (tmp_path / "other.py").write_text(OTHER)
        monkeypatch.syspath_prepend(tmp_path)

        def work():
            module = importlib.import_module("large")
            question = job_for(Language(N, module.check, lambda program: None)).question
            runner = Runner(question, 64)
            return look(module, runner, lambda n: runner.run(read_program(f"(n {n})", question.syntax)).label)

        return isolated(work, PATIENCE)

    return load


def labels_and_full_looks(module, runner, run):
    looks, restore = [], Snapshot.restore
    Snapshot.restore = lambda snapshot: looks.append(restore(snapshot))
    return [run(n) for n in (0, 0, 0, 1, 0, 1, 1, 0, 0)], len(looks)


@pytest.mark.parametrize("case", NOTED.values(), ids=NOTED)
def test_a_change_is_undone_with_no_look_at_the_rest(project, case):
    assert project(case, labels_and_full_looks) == ([Ending.FINE] * 9, 0)


@pytest.mark.parametrize("case", EXPOSED.values(), ids=EXPOSED)
def test_a_change_by_code_without_barriers_is_undone(project, case):
    assert project(case, labels_and_full_looks)[0] == [Ending.FINE] * 9


def test_only_the_runs_that_reach_opaque_code_pay_for_it(project):
    assert project(EXPOSED["library function"], labels_and_full_looks)[1] == 3


def test_any_code_may_run_after_an_explicit_restore(project):
    def look(module, runner, run):
        runner.restore()
        module.stack.append(3)
        return run(0)

    assert project(NOTED["method"], look) == Ending.FINE


def test_a_project_that_an_import_makes_large_starts_a_journal(project):
    def look(module, runner, run):
        def late(program):
            from large import check

            check(program)

        question = job_for(Language(N, late, lambda program: None)).question
        runner = Runner(question, 64)

        def run(n):
            return runner.run(read_program(f"(n {n})", question.syntax)).label

        return [run(1), run(1), run(0), run(0)], labels_and_full_looks(module, runner, run)

    assert project(NOTED["method"], look) == ([Ending.FINE] * 4, ([Ending.FINE] * 9, 0))


def test_a_change_that_no_barrier_saw_is_an_error(project):
    def look(module, runner, run):
        module.unread.append(0)
        tree = read_program("(n 0)", runner.question.syntax)
        module.check.__code__ = (lambda program: None).__code__
        for _ in range(2 * FIRST_AUDIT):
            runner.run(tree)

    with pytest.raises(InternalError, match="changed a list"):
        project(Case("unread.clear()", "unread = []"), look)


def test_a_function_is_recompiled_only_when_called_and_keeps_its_signature(project):
    setup = (
        "def odd(a, /, b=2, *rest, c, d=4, **others):\n    return a, b, rest, c, d, others\n"
        "def turns(n):\n    return (yield n)\n"
    )

    def look(module, runner, run):
        stub = module.odd.__code__
        before = str(inspect.signature(module.odd)), inspect.isgeneratorfunction(module.turns)
        run(0)
        unchanged = module.odd.__code__ is stub
        answers = [module.odd(1, 5, 6, c=3, a=7), module.odd(1, c=3), list(module.turns(1))]
        return before, unchanged, answers, module.odd.__code__ not in (stub, as_written(stub))

    assert project(Case("odd, turns", setup), look) == (
        ("(a, /, b=2, *rest, c, d=4, **others)", True),
        True,
        [(1, 5, (6,), 3, 4, {"a": 7}), (1, 2, (), 3, 4, {}), [1]],
        True,
    )


def test_barriers_keep_the_order_of_evaluation(project):
    setup = """
class Noisy:
    def __init__(self):
        self.said, self.__items = [], [[0], [1]]
    def say(self, word, value):
        self.said.append(word)
        return value
    def __getitem__(self, key):
        return self.say(f"get {key}", self.__items[key])
    def __setitem__(self, key, value):
        self.__items[key] = self.say(f"set {key}", value)
    def go(self):
        self.say("owner", self)[self.say("key", 0)] += self.say("value", [2])
        self[1:] += [[3]]
        self.say("owner", self).__items += self.say("value", [[4]])
        TABLE[self.say("key", "new")] = self.say("value", 5)
        try:
            TABLE.pop(self.say("key", "none"))
        except KeyError as error:
            self.say(repr(error), None)
        return self.said, self.__items, TABLE.pop("new")
PLAIN = Noisy().go()
"""

    def look(module, runner, run):
        return module.Noisy().go(), module.PLAIN

    with_barriers, plain = project(Case("Noisy", setup), look)
    assert with_barriers == plain and plain[1:] == ([[0, 2], [1], [3], [4]], 5)


SAMPLES = [[2, 1], {1: 2, 3: 4}, {1, 2}, collections.deque([2, 1]), collections.Counter([1, 2])]


@pytest.mark.parametrize("sample", [*SAMPLES, collections.OrderedDict({1: 2, 3: 4})], ids=lambda each: type(each))
def test_every_method_that_changes_a_container_is_known(sample):
    changing = set()
    for name in dir(sample):
        for arguments in [(), (0,), (1,), (2,), (0, 5), (1, 5), ([1, 7],), ({1: 7},), ({1, 7},)]:
            container = copy.copy(sample)
            with contextlib.suppress(Exception):
                getattr(container, name)(*arguments)
            if repr(container) != repr(sample):
                changing.add(name)
    assert "clear" in changing and changing <= WRITERS
