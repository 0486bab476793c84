"""Named tuples with no annotations, the context first, and small steps that end in an exception."""

from collections import namedtuple

TyUnit = namedtuple("TyUnit", [])
TyRecord = namedtuple("TyRecord", ["fields"])
TmUnit = namedtuple("TmUnit", ["info"])
TmRecord = namedtuple("TmRecord", ["info", "fields"])
TmProj = namedtuple("TmProj", ["info", "term", "label"])
TmAscribe = namedtuple("TmAscribe", ["info", "term", "ty"])


class NoRuleApplies(Exception):
    pass


def isval(t):
    return type(t) is TmUnit or (type(t) is TmRecord and all(isval(field) for _, field in t.fields))


def eval1(ctx, t):
    if type(t) is TmAscribe:
        return t.term
    if type(t) is TmProj and not isval(t.term):
        return t._replace(term=eval1(ctx, t.term))
    if type(t) is TmProj and type(t.term) is TmRecord and t.label in dict(t.term.fields):
        return dict(t.term.fields)[t.label]
    if type(t) is TmRecord:
        for n, (label, field) in enumerate(t.fields):
            if not isval(field):
                return TmRecord(t.info, [*t.fields[:n], (label, eval1(ctx, field)), *t.fields[n + 1 :]])
    raise NoRuleApplies


def evaluate(ctx, t):
    try:
        return evaluate(ctx, eval1(ctx, t))
    except NoRuleApplies:
        return t


def subtype(s, t):
    if type(s) is TyRecord and type(t) is TyRecord:
        return all(subtype(dict(s.fields)[label], ty) for label, ty in t.fields if label in dict(s.fields))  # the bug
    return type(s) is type(t)


def typeof(ctx, t):
    if type(t) is TmUnit:
        return TyUnit()
    if type(t) is TmRecord:
        return TyRecord([(label, typeof(ctx, field)) for label, field in t.fields])
    inner = typeof(ctx, t.term)
    if type(t) is TmAscribe and subtype(inner, t.ty):
        return t.ty
    if type(t) is TmProj and type(inner) is TyRecord and t.label in dict(inner.fields):
        return dict(inner.fields)[t.label]
    raise RuntimeError(t.info, "ill typed")
