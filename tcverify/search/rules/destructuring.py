"""The hooks for the patterns of a `match`. Each gives the parts of the subject, or None if it has another form."""

from __future__ import annotations

import collections.abc
from itertools import repeat

from tcverify.runtime.survey import ABSENT
from tcverify.search.rules.chains import Reversed, Row
from tcverify.search.rules.operations import Operations
from tcverify.search.rules.raising import fail, native
from tcverify.search.rules.terms import Variable
from tcverify.search.rules.world import Object, Proxy, Token, Unmodelled, class_of, force

_MATCH_THEMSELVES = bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple


class Destructuring(Operations):
    def match_class(self, subject: Object, cls: type, count: int, *names: str) -> Object:
        if type(subject) is Variable and subject.value is not subject:
            subject = subject.value
        if isinstance(subject, Token):
            subject = subject.force()
            if isinstance(subject, Proxy):
                if not issubclass(subject.cls, cls):
                    return None
                if names or count > 1:
                    raise Unmodelled(f"matches the attributes of an unknown {subject.cls.__name__}")
                return (subject,)
        if not isinstance(subject, cls):
            return None
        if not (count or names):
            return ()
        if count:
            positional = getattr(cls, "__match_args__", None)
            if positional is None and count == 1 and issubclass(cls, _MATCH_THEMSELVES) and not names:
                return (subject,)
            if positional is None or count > len(positional) or not set(names).isdisjoint(positional[:count]):
                fail(TypeError(f"{cls.__name__}() does not accept these sub-patterns"))
            names = (*positional[:count], *names)
        try:
            return native(list, map(getattr, repeat(subject), names))
        except AttributeError:
            self.world.require_faithful()
            return None

    def match_sequence(self, subject: Object, count: int, star: int | None) -> Object:
        subject = force(subject)
        if type(subject) is Row:
            rest, before = subject.copy(list), count if star is None else star
            from_end = star is None and not subject.opens_at(False)
            first = [rest.take(from_end) for _ in self.each(range(before))]
            last = [rest.take(True) for _ in self.each(range(count - before - 1))]
            if any(item is ABSENT for item in first + last) or (star is None and rest):
                return None
            return (first[::-1] if from_end else first) if star is None else [*first, rest, *reversed(last)]
        if not isinstance(subject, tuple | list):
            if isinstance(subject, collections.abc.Sequence | Reversed) and not isinstance(subject, str | bytes):
                raise Unmodelled(f"matches a {type(subject).__name__} as a sequence")
            return None
        if star is None:
            return subject if len(subject) == count else None
        after = len(subject) - (count - star - 1)
        return None if after < star else [*subject[:star], list(subject[star:after]), *subject[after:]]

    def match_mapping(self, subject: Object, *keys: Object) -> Object:
        subject = force(subject)
        if not issubclass(class_of(subject), collections.abc.Mapping):
            return None
        entries = self.keywords(subject)
        if not all(key in entries for key in keys):
            return None
        return [*(entries[key] for key in keys), {key: each for key, each in entries.items() if key not in keys}]
