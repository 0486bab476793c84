"""Where the contents of lists, dicts and sets are kept."""

from __future__ import annotations

from tcverify.interpreter import tables
from tcverify.interpreter.kinds import HAS_LOCAL, SET
from tcverify.interpreter.signals import LOCAL, SHARED, VALUE
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Box, Merge, Ref, Value
from tcverify.logic.circuit import Guard


def new_container(t: Thread, cls: type, content: Value) -> Value:
    """A new list, dict, set or frozenset, as mutable as the line that makes it has turned out to need."""
    kind = t.pool.kind(cls)
    origin = t.origin(), kind.apparent
    level = t.pool.assumptions.level(origin)
    if kind.family is SET:
        content = tables.laid_out(t.pool, content, origin)
    if level == VALUE:
        return t.pool.box(kind, content, origin)
    ref = Ref(kind, origin, local=level == LOCAL)
    if level == LOCAL:
        t.own = {**t.own, ref: content}
    else:
        t.write(ref.body, content)
    return ref


def _content(t: Thread, leaf: Value) -> Value:
    if type(leaf) is Box:
        return leaf.content
    if type(leaf) is Merge:
        return t.pool.each(leaf, lambda part: _content(t, part))
    assert type(leaf) is Ref
    return t.own.get(leaf, t.pool.nothing) if leaf.flags & HAS_LOCAL else t.read(leaf.body)


def content(t: Thread, container: Value) -> Value:
    """The sequence or the table that a container holds now. All that it may be must be of one family."""
    if type(container) is Box:
        return container.content
    return _content(t, t.narrowed(container))


def _writable(t: Thread, container: Value) -> dict[Value, Guard]:
    """The objects that a container may be, after promoting any that cannot yet be changed."""
    pool = t.pool
    leaves = pool.leaves(t.narrowed(container))
    for leaf in leaves:
        if type(leaf) is Box or leaf in t.escaped:
            assert isinstance(leaf, Box | Ref)
            level = min(pool.assumptions.level(leaf.origin) + 1, SHARED)
            what = f"changing a {leaf.kind} that belongs to the program, to a deep copy or to vars()"
            pool.assumptions.promote([leaf.origin], level, what)
    return leaves


def is_private(t: Thread, container: Value, *operands: Value) -> bool:
    """Whether nobody could see the container half changed: neither code that the operands run, nor a handler."""
    for operand in operands:
        t.escape(operand)
    is_local = all(leaf.flags & HAS_LOCAL for leaf in _writable(t, container))
    return is_local and t.frame.code.instructions[t.pc].handler is None


def store(t: Thread, container: Value, new: Value) -> Value:
    """Replace the content of a container. Gives None, as the methods that do so mostly do."""
    pool, leaves = t.pool, _writable(t, container)
    for leaf, guard in leaves.items():
        assert type(leaf) is Ref
        old = _content(t, leaf)
        if old is pool.nothing:  # no program has this container here
            continue
        if leaf.flags & HAS_LOCAL:
            t.own = {**t.own, leaf: pool.choose(guard, new, old)}
        else:
            t.write(leaf.body, pool.choose(guard, new, old))
    return pool.none
