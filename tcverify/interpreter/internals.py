"""The interpreter's own objects. Each is a `Record`, unless it says otherwise, whose items are listed here."""

from __future__ import annotations

import functools
import types

from tcverify.interpreter.kinds import Internal


class Closure(Internal):
    """A function made during the run: its `Code`, its defaults, its keyword defaults, its captured variables."""

    poses_as = types.FunctionType


class Method(Internal):
    """A function and the object that it is bound to."""

    poses_as = types.MethodType


class Partial(Internal):
    """A function, a tuple of arguments, and a record of keyword arguments."""

    poses_as = functools.partial


class Super(Internal):
    """A class, and the object whose attributes are looked up after that class."""

    poses_as = super


class Slice(Internal):
    """Start, stop and step."""

    poses_as = slice


class Keys(Internal):
    """A dict."""

    poses_as: type = type({}.keys())


class Values(Internal):
    """A dict."""

    poses_as: type = type({}.values())


class Items(Internal):
    """A dict."""

    poses_as: type = type({}.items())


class Hash(Internal):
    """The value that was hashed. Equal values have equal hashes; nothing else is known about the number."""

    poses_as = int


class Mixed(Internal):
    """Inside a `Hash`: an operation on hashes, and its operands. Two that differ may be the same number."""


class Traceback(Internal):
    """What `__exit__` is given beside an exception. It has no items."""

    poses_as = types.TracebackType


class Resumed(Internal):
    """An iterator, for a loop that must not call its `__iter__` again."""


class Variable(Internal):
    """A `Ref` to a variable that a closure shares with the call that made it."""


class Watched(Internal):
    """A loop over a mutable dict or set: what is iterated, the container, and its content at the start."""


class StrictZip(Internal):
    """What a strict `zip` yields, and whether it then raises ValueError."""
