"""Text. Most of it is for error messages that nobody reads, so it is put together only on demand.

Making a message can itself raise, and that is a crash to be found. So a value is left unprinted only after each
`__str__` and `__repr__` that printing would run has been seen to return a string and do nothing else.
"""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Callable
from typing import Any

from tcverify.interpreter import prelude, scalars, sequences
from tcverify.interpreter.internals import Closure, Hash, Items
from tcverify.interpreter.kinds import (
    DICT,
    HAS_REF,
    INSTANCE,
    LIST,
    OPAQUE,
    RISKY_TEXT,
    SCALAR,
    SET,
    TUPLE,
    UNHASHABLE,
    Kind,
    is_generated,
)
from tcverify.interpreter.semantics import native
from tcverify.interpreter.semantics.attributes import stored
from tcverify.interpreter.semantics.comparison import fields_of, truth
from tcverify.interpreter.semantics.containers import view
from tcverify.interpreter.semantics.iteration import VIEWS, all_items, listed, part
from tcverify.interpreter.semantics.storage import content
from tcverify.interpreter.signals import Unsupported
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Cell, Const, Merge, Record, Table, Value
from tcverify.logic.circuit import TRUE

_Converter = Callable[[object], str]


def _printer(kind: Kind, converter: _Converter) -> Any:
    """The user's method that `str` or `repr` would call, or None."""
    own = converter is str and kind.member("__str__") is not object.__str__
    return kind.method("__str__" if own else "__repr__")


def _is_harmless(t: Thread, value: Value, converter: _Converter, seen: set[Value] | None = None) -> bool:
    """Whether printing the value surely raises nothing and changes nothing. `seen` holds what refers to the heap."""
    if value.flags & HAS_REF:  # the answer holds only for this heap, and the thread's summary records what it read
        seen = set() if seen is None else seen
        if value in seen:
            return True
        seen.add(value)
        return _probe(t, value, converter, seen)
    if not value.flags & RISKY_TEXT:
        return True
    cache = t.pool.cache
    key = _is_harmless, converter, (value.node.shape, value.mask) if type(value) is Cell else value
    if key not in cache:
        cache[key] = False  # a method that prints its own object
        cache[key] = _probe(t, value, converter, seen)
    return cache[key]


def _probe(t: Thread, value: Value, converter: _Converter, seen: set[Value] | None) -> bool:
    pool = t.pool
    if type(value) is Merge:
        return all(_is_harmless(t, each, converter, seen) for _, each in value.parts)
    kinds = pool.kinds(value.mask)
    if len(kinds) > 1:
        return all(_is_harmless(t, pool.narrow(value, kind.bit), converter, seen) for kind in kinds)
    kind = kinds[0]
    if method := _printer(kind, converter):
        if value.flags & HAS_REF:
            return False
        summary = t.host.try_call(method, value)
        quiet = not (summary.reads or summary.marks or summary.aborts)
        return quiet and summary.returns == TRUE and summary.value.mask == pool.str.bit
    if kind is pool.int or _is_foreign(kind):
        return False
    inside = _printed_parts(t, value, kind)
    if kind.family is INSTANCE and any(each.mask & pool.missing.mask for each in inside):
        return False
    if kind.bit & pool.exceptions and value.flags & HAS_REF:  # it may print its argument with either converter
        return False
    converters = (str, repr) if kind.bit & pool.exceptions or kind.family is TUPLE else (repr,)
    return all(_is_harmless(t, each, how, seen) for each in inside for how in converters)


def _is_foreign(kind: Kind) -> bool:
    """Whether printing an instance runs code that we cannot follow."""
    return kind.family is OPAQUE or kind.has_foreign("__str__") or kind.has_foreign("__repr__")


def _printed_parts(t: Thread, value: Value, kind: Kind) -> list[Value]:
    """What Python's own `repr` prints inside a value. An attribute that the instance does not hold is `missing`."""
    if kind.family is INSTANCE:
        names = [*(kind.shown or ()), *(["args"] if kind.bit & t.pool.exceptions else [])]
        return [stored(t, value, kind.bit, name) for name in names]
    if kind.family in (LIST, DICT, SET):
        return [content(t, value)]
    if type(value) is Cell:
        return [t.pool.records(value, -1)]
    if type(value) is Table:
        return [each for each in (value.parent, value.key, value.value) if each]
    return list(value.items) if type(value) is Record and kind.cls not in (Closure, Hash) else []


def text(t: Thread, value: Value, converter: Value) -> Value:
    """`str(value)`, `repr(value)` or `ascii(value)`."""
    pool, how = t.pool, t.constant(converter)
    value = t.snapshot(value)
    if how is str and value.mask == pool.str.bit:
        return value
    if type(value) is Const and value.kind.family is SCALAR and not value.flags:
        return pool.const(how(value.python))
    # CPython can print only what can be rebuilt for it. The rest is printed here, if this text is ever read.
    if value.flags & (HAS_REF | UNHASHABLE):
        origin = f"the text at {t.site()} {t.origin()}"
        if not pool.assumptions.level(origin) and _is_harmless(t, value, how):
            return pool.lazy(pool.str, None, pool.const(origin))
    elif _is_harmless(t, value, how):
        return pool.lazy(pool.str, how, value)
    if how is ascii:
        raise Unsupported("ascii() of this object")
    return t.call(prelude.description, value, converter)


def _returned_text(t: Thread, result: Value) -> Value:
    """What a special method gave, which must be a string."""
    for kind in t.pool.kinds(result.mask & ~t.pool.str.bit):
        if issubclass(kind.cls, str):
            t.refuse_if(t.has_class(result, kind.bit), f"a {kind} given as an object's text")
    t.fail_if(-t.has_class(result, t.pool.str.bit), TypeError)
    return t.pool.narrow(result, t.pool.str.bit)


def describe(t: Thread, value: Value, converter: Value) -> Value:
    pool, kind, how = t.pool, t.kind(value), t.constant(converter)
    value = t.narrowed(value)
    if method := _printer(kind, how):
        return _returned_text(t, t.call(method, value))
    if _is_foreign(kind) and value.flags & RISKY_TEXT:
        raise Unsupported(f"printing a {kind}")
    if kind is pool.int and value.flags & RISKY_TEXT:
        t.refuse_if(scalars.too_long(pool, value), "printing an integer that may be too long to print")
    if kind.family is SCALAR:
        return pool.lazy(pool.str, how, value)
    names: tuple[str, ...] = getattr(kind.cls, "_fields", ()) if kind.family is TUPLE else ()
    if kind.bit & pool.exceptions and (how is str or not is_generated(kind.member("__repr__"))):
        items = t.items(part(t, fields_of(t, value, ("args",)), 0))
        keeps_message = issubclass(kind.cls, SyntaxError | ImportError)  # apart from `args`, in its `__init__`
        if how is str and keeps_message and (len(items) != 1 or kind.method("__init__") or value.flags & HAS_REF):
            raise Unsupported(f"printing this {kind}")
        if how is str:
            shown = items[0] if len(items) == 1 else pool.row(items) if items else pool.const("")
            return repr_(t, shown) if len(items) == 1 and issubclass(kind.cls, KeyError) else str_(t, shown)
    elif kind.shown is not None:
        return t.call(
            prelude.joined_fields, value, pool.const(kind.cls.__qualname__), pool.row(map(pool.const, kind.shown))
        )
    elif kind.family is LIST:
        return t.call(prelude.joined_items, value)
    elif kind.family is TUPLE:
        items = t.items(all_items(t, value))
    elif kind.cls is dict:
        return t.call(prelude.joined_entries, value)
    elif kind.family in (DICT, SET) or kind.cls in VIEWS:
        printed = view(Items)(t, value) if kind.family is DICT else value
        t.call(prelude.joined_items, all_items(t, printed))
        return pool.lazy(pool.str, None)
    else:
        if not _is_harmless(t, value, how):
            raise Unsupported(f"printing this {kind}")
        return pool.lazy(pool.str, None)
    labels = [f"{name}=" for name in names] or [""] * len(items)
    inside = t.call(prelude.joined, pool.row(items), pool.row(map(pool.const, labels)))
    opening = "(" if kind.cls is tuple else f"{kind.name}("
    closing = ",)" if kind.cls is tuple and len(items) == 1 else ")"
    return concatenate(t, pool.const(opening), inside, pool.const(closing))


def _joined(*pieces: str) -> str:
    return "".join(pieces)


def concatenate(t: Thread, *pieces: Value) -> Value:
    if len(pieces) == 1:
        return pieces[0]
    if all(type(piece) is Const for piece in pieces):
        return t.pool.const(_joined(*map(t.constant, pieces)))
    return t.pool.lazy(t.pool.str, _joined, *pieces)


def format_(t: Thread, value: Value, specification: Value | None = None, /) -> Value:
    pool = t.pool
    specification = specification or pool.const("")
    t.fail_if(-t.has_class(specification, _strings(t, specification)), TypeError)
    custom = value.flags & RISKY_TEXT and any(kind.method("__format__") for kind in pool.kinds(t.mask(value)))
    if custom and (method := t.kind(value).method("__format__")):
        return _returned_text(t, t.call(method, value, specification))
    if value.flags & RISKY_TEXT and any(kind.has_foreign("__format__") for kind in pool.kinds(t.mask(value))):
        raise Unsupported("formatting an object of a library")
    if specification is pool.const(""):
        return text(t, value, pool.const(str))
    if t.kind(value).family in (SCALAR, OPAQUE) or t.kind(specification) is not pool.str:
        return _natively(t, format, value, specification)
    if t.kind(value).cls is Hash:
        raise Unsupported("this use of a hash")
    t.fail_if(truth(t, specification), TypeError)
    return str_(t, value)


def _strings(t: Thread, value: Value) -> int:
    """The mask of those of a value's classes that are strings."""
    return sum(kind.bit for kind in t.pool.kinds(value.mask) if issubclass(kind.cls, str))


def _natively(t: Thread, function: Callable[..., str], /, *values: Value, **named: Value) -> Value:
    """Leave the formatting to CPython, unless that would run code of the user's that we need to follow."""
    for value in map(t.snapshot, (*values, *named.values())):
        if not (_is_harmless(t, value, str) and _is_harmless(t, value, repr)):
            raise Unsupported("this way of formatting an object with special methods")
    return native.apply(t, function, *values, **named)


def str_(t: Thread, value: Value | None = None, /) -> Value:
    return t.pool.const("") if value is None else text(t, value, t.pool.const(str))


def repr_(t: Thread, value: Value, /) -> Value:
    return text(t, value, t.pool.const(repr))


def join(t: Thread, separator: Value, iterable: Value, /) -> Value:
    pool, items = t.pool, listed(t, iterable)
    circuit, strings = pool.circuit, sum(kind.bit for kind in pool.kinds(-1) if issubclass(kind.cls, str))
    every = sequences.rows(pool, items)
    wrong = [circuit.both(guard, -pool.test(each, strings)) for guard, row in every for each in row]
    t.fail_if(circuit.any_of(wrong), TypeError)
    texts = sequences.transform(pool, items, lambda row: [pool.narrow(each, strings) for each in row])
    return pool.lazy(pool.str, str.join, separator, texts)


def percent(t: Thread, template: Value, arguments: Value) -> Value:
    """`template % arguments`."""
    pool, pieces = t.pool, re.split(r"(%%|%[-+ #.\d]*[a-z])", t.constant(template))
    values = list(t.items(t.narrowed(arguments)) if t.kind(arguments).family is TUPLE else (arguments,))
    if "%" in "".join(pieces[::2]) or len(values) != sum(piece != "%%" for piece in pieces[1::2]):
        return _natively(t, str.__mod__, template, arguments)
    made: list[Value] = []
    for piece in pieces:
        if piece in ("%s", "%r"):
            made.append(text(t, values.pop(0), pool.const(str if piece == "%s" else repr)))
        elif piece.startswith("%") and piece != "%%":
            made.append(_natively(t, str.__mod__, pool.const(piece), pool.row([t.snapshot(values.pop(0))])))
        else:
            made.append(pool.const(piece % ()))
    return concatenate(t, *made)


def _computes(t: Thread, paths: list[str]) -> bool:
    """Whether following a path such as `0.left.name` could run code, or read what has changed."""
    names = [name for path in paths for name in re.findall(r"\.(\w+)", path)]
    kinds = [kind for kind in t.pool.kinds(-1) if kind.family in (INSTANCE, TUPLE, SCALAR)]
    hooks = (kind.method("__getattr__") or isinstance(kind.member(name), property) for kind in kinds for name in names)
    return any(hooks) or any(t.pool.assumptions.level(("class", name)) for name in names)


def format_method(t: Thread, template: Value, /, *values: Value, **named: Value) -> Value:
    """`template.format(...)`."""
    pool = t.pool
    try:
        fields = list(string.Formatter().parse(t.constant(template)))
    except ValueError:
        return _natively(t, str.format, template, *values, **named)
    paths = [name for _, name, _, _ in fields if name and re.search(r"[.\[]", name)]
    if paths and any(each.flags & HAS_REF or _computes(t, paths) for each in (*values, *named.values())):
        raise Unsupported("a field of format() that looks inside this argument")
    given = {**{str(i): value for i, value in enumerate(values)}, **named}
    automatic = not any(name and name[0].isdigit() for _, name, _, _ in fields)
    numbers = map(str, itertools.count())
    keys = [next(numbers) if name == "" and automatic else name for _, name, _, _ in fields]
    simple = all("{" not in (specification or "") and how in (None, "r", "s") for _, _, specification, how in fields)
    if not simple or any(key is not None and key not in given for key in keys):
        return _natively(t, str.format, template, *values, **named)
    pieces: list[Value] = [pool.const("")]
    for key, (literal, _, specification, how) in zip(keys, fields, strict=True):
        pieces.append(pool.const(literal))
        if key is not None:
            value = text(t, given[key], pool.const(repr if how == "r" else str)) if how else given[key]
            pieces.append(format_(t, value, pool.const(specification)))
    return concatenate(t, *pieces)
