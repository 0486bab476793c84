"""Relational queries and their schemas."""

from __future__ import annotations
from dataclasses import dataclass
from functools import singledispatch
from typing import Literal
from tcverify import Language

Col = Literal["id", "name"]


class QueryError(Exception):
    pass


TABLE = [{"id": 1, "name": "ann"}]


@dataclass(frozen=True)
class Column:
    name: Col


@dataclass(frozen=True)
class Upper:
    arg: Scalar


@dataclass(frozen=True)
class Negate:
    arg: Scalar


Scalar = Column | Upper | Negate


@dataclass(frozen=True)
class Scan:
    pass


@dataclass(frozen=True)
class Where:
    source: Query
    left: Scalar
    right: Scalar


@dataclass(frozen=True)
class Without:
    source: Query
    column: Col


@dataclass(frozen=True)
class Extend:
    source: Query
    column: Col
    value: Scalar


@dataclass(frozen=True)
class Union:
    first: Query
    second: Query


Query = Scan | Where | Without | Extend | Union


def scalar_type(e, schema):
    if isinstance(e, Column):
        if e.name not in schema:
            raise QueryError("no such column")
        return schema[e.name]
    if isinstance(e, Upper):
        if scalar_type(e.arg, schema) != "text":
            raise QueryError("upper")
        return "text"
    if isinstance(e, Negate):
        if scalar_type(e.arg, schema) != "integer":
            raise QueryError("negate")
        return "integer"


def compatible(a, b):
    return a.keys() == b.keys() and all(a[k] == b[k] for k in a)


@singledispatch
def schema_of(q):
    return {"id": "integer", "name": "text"}


@schema_of.register
def _(q: Where):
    schema = schema_of(q.source)
    if scalar_type(q.left, schema) != scalar_type(q.right, schema):
        raise QueryError("incomparable")
    return schema


@schema_of.register
def _(q: Without):
    return {k: t for k, t in schema_of(q.source).items() if k != q.column}


@schema_of.register
def _(q: Extend):
    schema = schema_of(q.source)
    return {**schema, q.column: scalar_type(q.value, schema)}


@schema_of.register
def _(q: Union):
    a, b = schema_of(q.first), schema_of(q.second)
    if not compatible(a, b):
        raise QueryError("schemas differ")
    return a


def value(e, row):
    if isinstance(e, Column):
        return row[e.name]
    if isinstance(e, Upper):
        return value(e.arg, row).upper()
    return -value(e.arg, row)


def rows(q):
    if isinstance(q, Scan):
        return TABLE
    if isinstance(q, Where):
        return [r for r in rows(q.source) if value(q.left, r) <= value(q.right, r)]
    if isinstance(q, Without):
        return [{k: v for k, v in r.items() if k != q.column} for r in rows(q.source)]
    if isinstance(q, Extend):
        return [{**r, q.column: value(q.value, r)} for r in rows(q.source)]
    return rows(q.first) + rows(q.second)


language = Language(grammar=Query, typecheck=schema_of, evaluate=rows, rejects=(QueryError,))
