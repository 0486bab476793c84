"""Every operation that compiled code uses, and every function of Python's that has a model."""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import functools
import inspect
import itertools
import logging
import math
import operator
import sys
import types
import typing
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from tcverify.interpreter import prelude, resuming, tables
from tcverify.interpreter.equality import equal
from tcverify.interpreter.internals import Items, Keys, Values
from tcverify.interpreter.kinds import UNBOUNDED
from tcverify.interpreter.semantics import (
    attributes,
    classes,
    comparison,
    containers,
    control,
    copying,
    iteration,
    lists,
    native,
    operators,
    output,
    sets,
    suspension,
)
from tcverify.interpreter.semantics import strings as text
from tcverify.interpreter.thread import Thread
from tcverify.interpreter.values import Value
from tcverify.logic.circuit import TRUE
from tcverify.model import hints
from tcverify.model.renaming import fields_of

_Model = Callable[..., object]

OPERATIONS: Mapping[str, _Model] = MappingProxyType({
    "add_keywords": containers.add_keywords, "append_row": iteration.append_row, "attribute": attributes.attribute,
    "binary": operators.binary, "bound": control.bound, "catches": classes.catches, "closure": control.closure,
    "concatenate": text.concatenate, "defined": control.defined, "delete_subscript": containers.delete_subscript,
    "distinct_key": containers.distinct_key, "equal": comparison.equals, "extend_row": iteration.extend_row,
    "first_turn": iteration.first_turn, "for_turn": iteration.for_turn, "format": text.format_,
    "in": containers.contains, "in_place": operators.in_place, "is": comparison.is_, "is_not": comparison.is_not,
    "item": iteration.item, "iterate": iteration.iterate, "match_attribute": attributes.match_attribute,
    "match_class": classes.match_class, "match_items": iteration.match_items, "match_mapping": classes.match_mapping,
    "match_sequence": classes.match_sequence, "new_dict": containers.new_dict, "new_list": lists.new_list,
    "new_set": sets.new_set, "new_variable": control.new_variable, "next": iteration.next_item,
    "not": comparison.not_, "not_in": containers.lacks, "order": operators.order, "put_table": containers.put_table,
    "raise": control.raise_, "read_slot": control.read_slot, "read_variable": control.read_variable,
    "refuse": control.refuse, "row": iteration.row, "set_attribute": attributes.set_attribute,
    "set_subscript": containers.set_subscript, "slice": containers.slice_, "subscript": containers.subscript,
    "table": containers.table, "text": text.text, "truth": comparison.truth, "unary": operators.unary,
    "unbind": lambda t: t.pool.missing, "unequal": comparison.differs, "unpack": iteration.unpack,
    "update_table": containers.update_table, "while_turn": iteration.while_turn,
    "without_keys": containers.without_keys, "write_slot": control.write_slot,
    "add_to_sum": operators.add_to_sum, "new_frozenset": sets.new_frozenset, "unite_table": sets.unite_table,
    "merge_tables": containers.merge_tables,
    "write_variable": control.write_variable, "delete_attribute": attributes.delete_attribute,
    "continuation": suspension.continuation, "receive": suspension.receive, "source_of": suspension.source_of,
    "manager_method": suspension.manager_method, "traceback": suspension.traceback, "has_run": suspension.has_run,
})  # fmt: skip

#: Built-ins that the prelude defines.
STAND_INS: Mapping[object, object] = MappingProxyType({
    any: prelude.any_, all: prelude.all_, sum: prelude.sum_, sorted: prelude.sorted_, next: prelude.next_,
    zip: prelude.Zip, enumerate: prelude.Enumerate, map: prelude.Map, filter: prelude.Filter,
    dict.fromkeys: prelude.fromkeys, functools.reduce: prelude.reduce, itertools.count: prelude.Count,
    itertools.chain: prelude.chain, itertools.chain.from_iterable: prelude.Chain, itertools.product: prelude.product,
    input: prelude.input_, sys.exit: prelude.exit_, typing.assert_never: prelude.assert_never,
    itertools.zip_longest: prelude.ZipLongest, itertools.pairwise: prelude.Pairwise,
    operator.itemgetter: prelude.itemgetter, operator.attrgetter: prelude.attrgetter,
    inspect.isgenerator: resuming.is_generator, BaseException.add_note: resuming.add_note,
    contextlib.contextmanager: resuming.contextmanager, contextlib.suppress: resuming.Suppress,
    contextlib.nullcontext: resuming.NullContext, contextlib.closing: resuming.Closing,
    contextlib.AbstractContextManager.__enter__: resuming.enter_as_itself,
})  # fmt: skip


def _natively(function: Any) -> _Model:
    """For a function that reads nothing but scalars and classes, and changes nothing."""

    def model(t: Thread, /, *arguments: Value, **keywords: Value) -> Value:
        pool = t.pool
        is_open = function is int and len(arguments) == 1 and not keywords and arguments[0].flags & UNBOUNDED
        if is_open and t.kind(arguments[0]) is pool.int:
            return t.narrowed(arguments[0])
        return native.apply(t, function, *arguments, **keywords)

    return model


def _with_operation(model: _Model, name: str) -> _Model:
    return lambda t, *operands: model(t, t.pool.const(name), *operands)


def _set_methods(cls: Any) -> dict[object, _Model]:
    algebra = {"union": "or", "intersection": "and", "difference": "sub", "symmetric_difference": "xor"}
    relations = {"issubset": "le", "issuperset": "ge", "isdisjoint": "disjoint"}
    methods = {name: sets.set_algebra(operation, in_place=False) for name, operation in algebra.items()}
    methods |= {name: sets.set_relation(relation) for name, relation in relations.items()}
    if cls is set:
        for name, operation in algebra.items():
            methods["update" if name == "union" else f"{name}_update"] = sets.set_algebra(operation, in_place=True)
    return {getattr(cls, name): model for name, model in {**methods, "copy": containers.copy}.items()}


_SCALAR_METHODS = [m for c in (str, int, float) for m in vars(c).values() if type(m) is types.MethodDescriptorType]
_PURE = [int, float, range, chr, ord, divmod, pow, round, bin, hex, issubclass, math.gcd, math.floor, math.ceil]
_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift", "pow"

FUNCTIONS: Mapping[object, _Model] = MappingProxyType({
    **{function: _natively(function) for function in (*_PURE, *_SCALAR_METHODS, fields_of)},
    **{getattr(operator, f"__{name}__"): _with_operation(operators.binary, name) for name in _ARITHMETIC},
    **{getattr(operator, name): _with_operation(operators.order, name) for name in ("lt", "le", "gt", "ge")},
    **_set_methods(set), **_set_methods(frozenset),
    abs: _with_operation(operators.unary, "abs"), bool: comparison.bool_, callable: classes.callable_,
    dict: containers.dict_, format: text.format_, frozenset: sets.frozenset_, getattr: attributes.getattr_,
    hasattr: attributes.hasattr_, hash: comparison.hash_,
    isinstance: classes.isinstance_, iter: iteration.iter_, len: containers.len_, list: lists.list_,
    max: operators.extreme(max), min: operators.extreme(min), print: output.print_, repr: text.repr_,
    reversed: iteration.reversed_, set: sets.set_, setattr: attributes.set_attribute, str: text.str_,
    super: control.super_, tuple: iteration.tuple_, type: classes.type_,
    object.__init__: control.initialise_object, object.__setattr__: attributes.force_attribute,
    str.format: text.format_method, str.join: text.join,
    tuple.count: lists.count, tuple.index: lists.index_,
    list.append: lists.append, list.clear: containers.clear, list.copy: containers.copy,
    list.count: lists.count, list.extend: lists.extend, list.index: lists.index_,
    list.insert: lists.insert, list.pop: lists.list_pop, list.remove: lists.list_remove,
    list.reverse: lists.reverse, list.sort: lists.sort,
    dict.clear: containers.clear, dict.copy: containers.copy, dict.get: containers.dict_get,
    dict.items: containers.view(Items), dict.keys: containers.view(Keys), dict.values: containers.view(Values),
    dict.pop: containers.dict_pop, dict.popitem: containers.popitem, dict.setdefault: containers.setdefault,
    dict.update: containers.dict_update, dict.__getitem__: containers.subscript,
    set.add: sets.add, set.clear: containers.clear, set.discard: sets.discard,
    set.remove: sets.set_remove, set.pop: sets.set_pop,
    collections.defaultdict: containers.defaultdict_, collections.defaultdict.copy: containers.copy,
    vars: attributes.vars_, delattr: attributes.delete_attribute, typing.get_args: _natively(typing.get_args),
    dataclasses.fields: classes.fields, dataclasses.is_dataclass: classes.is_dataclass,
    functools.wraps: control.wraps,
    prelude.wrapper: control.wrapper, logging.getLogger: output.get_logger,
    copy.copy: copying.shallow, copy.deepcopy: copying.deep, dataclasses.replace: copying.replace,
    functools.partial: control.partial, operator.eq: comparison.equals, operator.ne: comparison.differs,
    operator.is_: comparison.is_, operator.is_not: comparison.is_not, operator.not_: comparison.not_,
    operator.neg: _with_operation(operators.unary, "neg"), operator.getitem: containers.subscript,
    typing.cast: lambda t, _, value, /: value,
    hints.assume: control.assume, hints.sometimes: control.sometimes, hints.sometimes_each: control.ignore,
    prelude.allocate: attributes.allocate, prelude.seal: attributes.seal, prelude.refuse: control.refuse,
    prelude.initializer: lambda t, cls: t.pool.const(t.pool.kind(t.constant(cls)).member("__init__")),
    prelude.finished: lambda t: t.pool.missing, prelude.same: comparison.same, prelude.compare: comparison.compare,
    prelude.listed: iteration.listed, prelude.describe: text.describe,
    prelude.stored_keys: lambda t, table: tables.elements(t.pool, table),
    prelude.zip_now: iteration.zip_now, prelude.enumerate_now: iteration.enumerate_now,
    prelude.reversed_now: iteration.reversed_now, prelude.resumed: iteration.resumed,
    prelude.removals: iteration.removals, prelude.fail: control.fail, prelude.key_hash: comparison.key_hash,
    prelude.collide: comparison.collide, prelude.add_to_sum: operators.add_to_sum,
    prelude.are_plain: lists.are_plain, prelude.timsort: lists.timsort, prelude.common_elements: sets.common_elements,
    prelude.is_iterator: iteration.is_iterator, prelude.alike: lambda t, a, b: t.pool.boolean(equal(t.pool, a, b)),
    resuming.coalesced: suspension.coalesced, resuming.tally: suspension.tally,
    **output.LOGGING,
})  # fmt: skip


def model_of(function: object) -> _Model | None:
    """The model of one of Python's functions or classes."""
    if type(function).__hash__ is not None and function in FUNCTIONS:
        return FUNCTIONS[function]
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", None)
    if name == "__init__" and issubclass(getattr(function, "__objclass__", object), BaseException):
        return control.initialise_exception
    if name == "_replace" and module == "collections":
        return copying.replace_in_tuple
    if name == "_asdict" and module == "collections":
        return lambda t, row: t.call(prelude.as_dict, row)
    if type(function).__name__ == "Quitter":
        return lambda t, code=None: t.fail_if(TRUE, SystemExit, t.escape(code or t.pool.none))
    if isinstance(function, typing.NewType):
        return lambda t, value, /: value
    return None
