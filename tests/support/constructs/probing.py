"""Comparing one function on CPython and in the interpreter, with no grammar, no solver and no other process.

The function takes `i` and `flag`. It is interpreted once for all their values, and the result is read for each.
"""

import contextlib
import enum
import functools
import gc
import io
import itertools
import linecache
import sys
import warnings
from typing import NamedTuple

from constructs import actors, suspenders
from tcverify.interpreter import scalars, tables
from tcverify.interpreter.interning import Pool
from tcverify.interpreter.kinds import DICT, LIST, SCALAR, SET, TUPLE
from tcverify.interpreter.machine import Machine
from tcverify.interpreter.signals import SHARED, Assumptions, Restart, Unsupported
from tcverify.interpreter.thread import held
from tcverify.interpreter.values import Box, Const, Lazy, Merge, Ref
from tcverify.logic.circuit import Circuit
from tcverify.model.source import Sources, register_source

INPUTS = tuple(itertools.product((0, 1, 2), (False, True)))


class Report(NamedTuple):
    #: For each input on which the two differ: what CPython did, and what the interpreter did.
    differences: dict
    #: For each input that was refused: the construct.
    refusals: dict


class Prober:
    """Parses the sources that functions have in common only once."""

    def __init__(self):
        self._sources = Sources()
        find = self._sources.definition
        remembered = functools.cache(lambda code, file: find(code))  # code from two files can be equal
        self._sources.definition = lambda code: remembered(code, code.co_filename)
        self._numbers = itertools.count()

    def compare(self, text):
        """Of the function `case` that `text` defines, with the names of `actors` and `suspenders` in scope."""
        name, names = f"<probe {id(self)} {next(self._numbers)}>", vars(actors) | vars(suspenders)
        register_source(name, text)
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(10_000)
        try:
            with warnings.catch_warnings(action="ignore"), _collecting_only_on_request():
                exec(compile(text, name, "exec", dont_inherit=True), names)
                expected = [_on_cpython(names["case"], arguments) for arguments in INPUTS]
            found = self._interpreted(names["case"])
        finally:
            sys.setrecursionlimit(limit)
            del linecache.cache[name]
        rows = list(zip(INPUTS, expected, found, strict=True))
        return Report(
            {arguments: (theirs, ours) for arguments, theirs, ours in rows if ours[0] != "refused" and ours != theirs},
            {arguments: ours[1] for arguments, _, ours in rows if ours[0] == "refused"},
        )

    def _interpreted(self, function):
        assumptions = Assumptions(self._sources, {id(actors.log): SHARED})
        while True:
            with contextlib.suppress(Restart):
                return _interpret(function, assumptions)


@contextlib.contextmanager
def _collecting_only_on_request():
    """Also silences what a generator raises while it is being collected."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        sys.unraisablehook = hook


def _on_cpython(function, arguments):
    sink = io.StringIO()
    actors.heard.handlers[0].setStream(sink)
    try:
        with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
            outcome = "gives", _plain(function(*arguments))
    except BaseException as error:
        outcome = "raises", type(error).__name__
    heard = _plain(actors.log)
    gc.collect(0)  # a generator that is left in a cycle must not be heard in a later run
    actors.log.clear()
    return *outcome, heard


def _plain(python):
    """Text that tells 1 from True and a list from a tuple, and ignores the order of a set."""
    if isinstance(python, dict):
        return _shown(type(python), [f"{_plain(key)}: {_plain(value)}" for key, value in python.items()])
    if isinstance(python, set | frozenset):
        return _shown(type(python), sorted(map(_plain, python)))
    if isinstance(python, list | tuple):
        return _shown(type(python), map(_plain, python))
    if python is None or isinstance(python, int | float | str | range | enum.Enum):
        return repr(python)
    return type(python).__name__


def _shown(cls, parts):
    return f"{cls.__name__}({', '.join(parts)})"


def _interpret(function, assumptions):
    circuit = Circuit()
    pool = Pool(circuit, assumptions)
    machine = Machine(pool, fuel=64)
    numbers, flag = circuit.one_hot(3, 1), circuit.fresh()
    for place, (number, is_set) in enumerate(INPUTS):
        circuit.sample(numbers[number], 1 << place)
        if is_set:
            circuit.sample(flag, 1 << place)
    arguments = [pool.merge([(guard, pool.const(n)) for n, guard in enumerate(numbers)]), pool.boolean(flag)]
    summary = machine.call(function, arguments, samples=(1 << len(INPUTS)) - 1)
    return [_Reader(machine, 1 << place).outcome(summary) for place in range(len(INPUTS))]


class _Reader:
    """Reads symbolic values for one input, as `_plain` shows Python's."""

    def __init__(self, machine, bit):
        self.pool, self.log, self.bit, self.heap = machine.pool, machine.lifter.lift(actors.log), bit, {}

    def holds(self, guard):
        return self.pool.circuit.signature(guard) & self.bit

    def outcome(self, summary):
        endings = {"gives": summary.returns, "raises": summary.raises, **summary.aborts}
        (ending,) = [name for name, guard in endings.items() if self.holds(guard)]
        try:
            if ending == "gives":
                self.heap = summary.writes
                return ending, self.plain(summary.value), self.plain(self.log)
            if ending == "raises":
                self.heap = summary.error_writes
                return ending, self.leaf(summary.error).kind.name, self.plain(self.log)
        except Unsupported as error:
            return "refused", str(error)
        return ("refused", ending[2]) if isinstance(ending, tuple) else (ending,)

    def leaf(self, value):
        while type(value) is Merge:
            (value,) = [part for guard, part in value.parts if self.holds(guard)]
        return value

    def plain(self, value):
        pool, value = self.pool, self.leaf(value)
        kind = value.kind
        if type(value) is Lazy:
            (value,) = [each for each, guard in scalars.constants(pool, value).items() if self.holds(guard)]
        if type(value) is Const:
            return _plain(value.python) if kind.family is SCALAR else kind.name
        if kind.family is TUPLE:
            return _shown(kind.cls, map(self.plain, value.items))
        if kind.family not in (LIST, DICT, SET):
            return kind.name
        assert type(value) in (Box, Ref)
        content = value.content if type(value) is Box else held(pool, self.heap, value.body)
        if kind.family is LIST:
            return _shown(list, map(self.plain, self.leaf(content).items))
        if kind.family is SET:
            return _shown(kind.cls, sorted(map(self.plain, self.leaf(tables.elements(pool, content)).items)))
        keys = self.leaf(tables.keys(pool, content)).items
        entries = [f"{self.plain(key)}: {self.plain(tables.get(pool, content, key))}" for key in keys]
        return _shown(kind.apparent, entries)
