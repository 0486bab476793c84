"""Everything that relies on how CPython is built and not on the language, each with its reason.

Another implementation of Python, or a new release of this one, can break only this module. tests/test_cpython.py has a
test for each function, and .ci/run runs it on the oldest and the newest release that we support.
"""

from __future__ import annotations

import dis
import functools
import gc
import re
import sys
from collections.abc import Container, Iterator, Mapping
from enum import Enum, auto
from itertools import islice
from types import CodeType, FrameType, FunctionType, GeneratorType, TracebackType
from typing import NamedTuple

#: The class of what `functools.cache` and `lru_cache` return. It has no public name.
CachedFunction = functools._lru_cache_wrapper

_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9
_WRITES = [dis.opmap[f"{verb}_{noun}"] for verb in ("STORE", "DELETE") for noun in ("ATTR", "GLOBAL", "DEREF")]
_A_WRITE = re.compile(b"[%s]" % re.escape(bytes(_WRITES)))
_PLUMBING = (
    *("RESUME", "COPY_FREE_VARS", "NOP", "PUSH_NULL", "POP_TOP", "PRECALL", "KW_NAMES", "CALL", "CALL_KW"),
    *("LOAD_CONST", "LOAD_SMALL_INT", "STORE_ATTR", "RETURN_VALUE", "RETURN_CONST"),
)


# Code objects. A function may have no source, so its bytecode is the only sure account of what it does.


class _Original:
    __slots__ = ("code",)

    def __init__(self, code: CodeType) -> None:
        self.code = code


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Every code object defined inside `code`, at any depth."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_code(constant)


def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that the code mentions, apart from those of the code nested in it."""
    return code.co_names


def standing_in(fresh: CodeType, original: CodeType, scaffold: str, constants: dict[str, object]) -> CodeType:
    """Recompiled code, made to stand in for the original, which `as_written` can recover.

    Each string among its constants that is a key of `constants` becomes that object. That is how added statements
    reach their counters with no name in the user's namespaces. `scaffold` is the qualified name that it was given.
    """

    def linked(code: CodeType) -> CodeType:
        qualname = code.co_qualname.replace(scaffold, original.co_qualname, 1)
        return code.replace(co_consts=tuple(map(link, code.co_consts)), co_qualname=qualname)

    def link(constant: object) -> object:
        if isinstance(constant, str):
            return constants.get(constant, constant.replace(scaffold, original.co_qualname, 1))
        return linked(constant) if isinstance(constant, CodeType) else constant

    fresh = linked(fresh)
    return fresh.replace(co_name=original.co_name, co_consts=(*fresh.co_consts, _Original(original)))


def posing_as(template: CodeType, original: CodeType, constant: object) -> CodeType:
    """A template's code with the names and the place of `original`, and with `constant` in place of its `...`.

    It must have as many parameters of each kind, and free variables, and no other variables. This takes a hundredth
    of the time of compiling.
    """
    return template.replace(
        co_consts=(*[constant if each is ... else each for each in template.co_consts], _Original(original)),
        co_varnames=original.co_varnames[: template.co_nlocals],
        co_freevars=original.co_freevars,
        co_filename=original.co_filename,
        co_firstlineno=original.co_firstlineno,
        co_name=original.co_name,
        co_qualname=original.co_qualname,
    )


def as_written(code: CodeType) -> CodeType:
    """The code without what a search has added to it."""
    last = code.co_consts[-1] if code.co_consts else None
    return last.code if isinstance(last, _Original) else code


def operations(code: CodeType) -> list[object]:
    """What the code does, to tell whether some source is still its own. The details of calling are left out: they
    vary when a notebook compiles a cell in pieces."""

    def operation(instruction: dis.Instruction) -> object:
        name, argument = instruction.opname.replace("LOAD_METHOD", "LOAD_ATTR"), instruction.argval
        if isinstance(argument, CodeType):
            return operations(argument)
        if instruction.opcode in dis.hasjrel:
            return name
        return name, argument if isinstance(argument, frozenset) else repr(argument)

    skipped = "PUSH_NULL", "EXTENDED_ARG", "NOP"
    return [operation(each) for each in dis.get_instructions(code) if each.opname not in skipped]


class Target(Enum):
    GLOBAL = auto()
    CELL = auto()
    OWN_ATTRIBUTE = auto()  # of `self`
    ATTRIBUTE = auto()


def writes(code: CodeType) -> Iterator[tuple[Target, str]]:
    """What the code assigns or deletes, other than its locals, so that just that state is put back."""
    code = as_written(code)
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]  # `dis` would take fifty times as long
    variable = code._varname_from_oparg  # type: ignore[attr-defined]

    def argument(at: int) -> int:
        return arguments[at] | (argument(at - 1) << 8 if at and opcodes[at - 1] == dis.EXTENDED_ARG else 0)

    for write in _A_WRITE.finditer(opcodes):
        at = write.start()
        opname, before = dis.opname[opcodes[at]], dis.opname[opcodes[at - 1]]
        if opname.endswith("DEREF"):
            yield Target.CELL, variable(argument(at))
        elif opname.endswith("GLOBAL"):
            yield Target.GLOBAL, code.co_names[argument(at)]
        else:
            # Later releases have several instructions that load a local, and some name two, in four bits each.
            local = argument(at - 1) & 15 if before.count("_FAST") == 2 else argument(at - 1)
            of_self = "LOAD_FAST" in before and variable(local) == "self"
            yield Target.OWN_ATTRIBUTE if of_self else Target.ATTRIBUTE, code.co_names[argument(at)]


def only_stores_arguments(init: FunctionType) -> bool:
    """Whether a constructor is only `self.name = argument` and `super().__init__(...)`, and so can run late."""
    return all(
        each.opname in _PLUMBING
        or each.opname.startswith("LOAD_FAST")
        or (each.opname.startswith("LOAD_") and each.argval in ("super", "__class__", "__init__"))
        for each in dis.get_instructions(as_written(init.__code__))
    )


def is_generated(function: object) -> bool:
    """Whether `dataclasses` wrote the function. It leaves no other mark."""
    return type(function) is FunctionType and "__create_fn__" in function.__code__.co_qualname


def is_derived_ordering(function: FunctionType) -> bool:
    """Whether `functools.total_ordering` supplied the method. Only its private name says so."""
    code = function.__code__
    return code.co_filename == functools.__file__ and bool(re.fullmatch(r"_[lg][te]_from_[lg][te]", code.co_name))


# Frames. Nothing else tells these cases apart.


def is_returning(frame: FrameType) -> bool:
    """For a tracer's "return" event, which is also sent when an exception leaves the frame."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN_")


def began_at_raise(traceback: TracebackType) -> bool:
    """Whether an exception came from a `raise` statement, and not from an operation on the same line."""
    while traceback.tb_next:
        traceback = traceback.tb_next
    return dis.opname[traceback.tb_frame.f_code.co_code[traceback.tb_lasti]] == "RAISE_VARARGS"


class ActiveCall(NamedTuple):
    code: CodeType
    #: Which instruction is running, and its first and last line and column.
    offset: int
    span: tuple[int | None, int | None, int | None, int | None]
    variables: Mapping[str, object]


def active_calls(codes: Container[int]) -> Iterator[ActiveCall]:
    """The calls in progress, innermost first, of the code objects whose `id` is given. Together they are the state of
    a run, by which a loop is seen to repeat; and they show which function is looking at a subterm."""
    frame = sys._getframe().f_back
    while frame is not None:
        if id(frame.f_code) in codes:
            span = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
            yield ActiveCall(frame.f_code, frame.f_lasti, span, frame.f_locals)
        frame = frame.f_back


def source_of_generator(generator: GeneratorType[object, object, object]) -> object:
    """The iterator that a generator expression draws on, if it closes over nothing else; otherwise None."""
    frame = generator.gi_frame
    return frame.f_locals.get(".0") if frame and not generator.gi_code.co_freevars else None


def regenerate(generator: GeneratorType[object, object, object], source: object) -> object:
    """The same generator expression, drawing on another iterator. Generators cannot be copied."""
    assert generator.gi_frame is not None
    return FunctionType(generator.gi_code, generator.gi_frame.f_globals)(source)


# Objects whose insides Python does not show.


def held_by(wrapper: object) -> list[object]:
    """What a built-in wrapper holds, such as a `map` or a generator: the user's functions may be there."""
    return gc.get_referents(wrapper)


def table_of(cached: CachedFunction[object]) -> dict[object, object] | None:
    """The entries of a cache that has no limit. Those made on import must outlive the clearing of the rest."""
    tables = [held for held in gc.get_referents(cached) if type(held) is dict and held is not vars(cached)]
    return tables[0] if cached.cache_info().maxsize is None and len(tables) == 1 else None


def kept_by(cached: CachedFunction[object]) -> list[object]:
    """The arguments and the results that a cache holds, without the table and the links that it keeps them in."""
    if (table := table_of(cached)) is not None:
        return [*table, *table.values()]

    def is_its_own(held: object) -> bool:
        if type(held) is dict:
            return held is vars(cached) or any(type(each).__name__ == "_lru_list_elem" for each in held.values())
        return isinstance(held, type) and held.__module__ == "functools"

    return [held for held in gc.get_referents(cached) if not is_its_own(held)]


def replace_dict_descriptor(cls: type, descriptor: object) -> None:
    """Hook `vars(instance)`, which `setattr` on the class cannot. Any later `setattr` on it clears CPython's caches."""
    gc.get_referents(vars(cls))[0]["__dict__"] = descriptor


# Classes.


def has_dict(cls: type) -> bool:
    """Whether instances have a `__dict__`, known without making one."""
    return cls.__dictoffset__ != 0


def is_written_in_python(cls: type) -> bool:
    """Whether a `class` statement could have made it, so that all that it does is in its methods."""
    return cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
