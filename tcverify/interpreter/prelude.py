"""The built-ins that call back into user code, written in the Python that the interpreter accepts.

Hardly anything here runs on CPython. The first few functions are the interpreter's primitives: `catalogue`
gives them meaning.
"""

from __future__ import annotations

import itertools
import sys
import types
from collections import abc
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set, Sized
from typing import Any, ClassVar, NamedTuple, NoReturn, Protocol, Self, TypeAlias, TypeVar

from tcverify.interpreter.kinds import StandIn

_T = TypeVar("_T")
_K = TypeVar("_K")


class _Ordered(Protocol):
    def __lt__(self, other: Self, /) -> object: ...
    def __le__(self, other: Self, /) -> object: ...


_SortKey: TypeAlias = "Callable[[object], _Ordered] | None"


def _subset_stops_early() -> bool:
    """Whether `issubset` leaves the rest of an iterator unread once it has seen enough. This runs on CPython."""
    rest = iter((0, 1))
    return {0}.issubset(rest) and any(rest)


_SUBSET_STOPS_EARLY = _subset_stops_early()


def primitive(*arguments: object) -> object:
    raise NotImplementedError


def new_primitive(name: str) -> Callable[..., Any]:
    return types.FunctionType(primitive.__code__, globals(), name)


allocate = new_primitive("allocate")  # (cls, arguments): an instance in the heap, with no attributes yet
initializer = new_primitive("initializer")  # (cls): its __init__
seal = new_primitive("seal")  # (instance): the finished instance, as a value unless its class is promoted
refuse: Callable[[str], NoReturn] = new_primitive("refuse")  # (what)
finished = new_primitive("finished")  # (): the value that ends an iteration
same = new_primitive("same")  # (a, b): `a is b or a == b`, as containers compare their items
compare = new_primitive("compare")  # (a, b, name): `a == b` or `a != b`, once the classes are told apart
listed = new_primitive("listed")  # (iterable): its items, taken as `dict` takes those of a pair
describe = new_primitive("describe")  # (value, converter): `str` or `repr`, once the classes are told apart
stored_keys = new_primitive("stored_keys")  # (table): its keys, in any order
# Raises one of Python's own errors, whose message is not ours to know.
fail: Callable[[type[Exception]], NoReturn] = new_primitive("fail")
key_hash = new_primitive("key_hash")  # (key): its hash, which is refused unless it will stay as it is
collide = new_primitive("collide")  # (a, b): whether two hashes are the same number
resumed = new_primitive("resumed")  # (iterator): for a loop that goes on with it, and does not call `__iter__`
removals = new_primitive("removals")  # (dict, set or view): how many keys have been deleted from it
add_to_sum = new_primitive("add_to_sum")  # (total, item)
are_plain = new_primitive("are_plain")  # (ranks): whether any algorithm would sort them alike
timsort = new_primitive("timsort")  # (pairs): sorted by their first items, with the comparisons that CPython makes
common_elements = new_primitive("common_elements")  # (set, iterable): their intersection
wrapper = new_primitive("wrapper")  # (function): the decorator that `wraps` gives
# As `zip`, `enumerate` and `reversed`, where the result is used up at once and so need not be an iterator.
zip_now, enumerate_now, reversed_now = map(new_primitive, ("zip", "enumerate", "reversed"))


alike = new_primitive("alike")  # (a, b): whether they are the same in structure, with no call of `__eq__`
is_iterator = new_primitive("is_iterator")  # (value): whether its class has `__next__`


def construct(cls: type[_T], arguments: Sequence[object], keywords: Mapping[str, object]) -> _T:
    instance = allocate(cls, arguments)
    if initializer(cls)(instance, *arguments, **keywords) is not None:
        fail(TypeError)
    return seal(instance)


def comparison(a: object, b: object, name: str) -> object:
    return compare(a, b, name)


def description(value: object, converter: Callable[[object], str]) -> str:
    return describe(value, converter)


def joined(items: Iterable[object], labels: Iterable[str]) -> str:
    return ", ".join([f"{label}{item!r}" for item, label in zip(items, labels, strict=True)])


def joined_items(items: Iterable[object]) -> str:
    return "[" + ", ".join([repr(item) for item in items]) + "]"


def joined_fields(instance: object, title: str, names: Sequence[str]) -> str:
    return title + "(" + ", ".join([f"{name}={getattr(instance, name)!r}" for name in names]) + ")"


def logged(*values: object) -> None:
    """All that a handler may do with a message's parts. It reports what they raise, and carries on."""
    for value in values:
        for converter in (str, repr):
            try:  # noqa: SIM105
                converter(value)
            except Exception:
                pass


def input_(prompt: object = "", /) -> None:
    str(prompt)
    fail(EOFError)


def exit_(code: object = None, /) -> None:
    if isinstance(code, tuple | SystemExit):
        refuse("sys.exit() of a tuple or an exception")
    raise SystemExit() if code is None else SystemExit(code)


def assert_never(value: object, /) -> None:
    repr(value)
    fail(AssertionError)


def length(sized: Sized) -> int:
    return len(sized)


def hashed(value: object) -> int:
    return hash(value)


def equal(a: object, b: object) -> bool:
    return bool(a == b)


def equal_field_tuples(a: object, b: object, names: Sequence[str]) -> bool:
    return same_tuples([getattr(a, name) for name in names], [getattr(b, name) for name in names])


def equal_fields(a: object, b: object, names: Sequence[str]) -> object:
    for name in names[:-1]:
        if not (result := getattr(a, name) == getattr(b, name)):
            return result
    return getattr(a, names[-1]) == getattr(b, names[-1]) if names else True


def same_tuples(a: Sequence[object], b: Sequence[object]) -> bool:
    return all(same(x, y) for x, y in zip(a, b, strict=False)) and len(a) == len(b)


def same_lists(a: Sequence[object], b: Sequence[object]) -> bool:
    return len(a) == len(b) and same_tuples(a, b)


def same_dicts(a: Mapping[_K, object], b: Mapping[_K, object]) -> bool:
    return len(a) == len(b) and all(key in b and same(value, b[key]) for key, value in a.items())


def stored_key(table: Collection[object], key: object, either_way: bool) -> object:
    """The key that the table already has for `key`, or `finished()`, when classes have their own idea of equality.

    CPython compares only keys whose hashes are the same number. Those can be hard to work out, so we compare the
    keys first, and look at the hashes only if that makes a difference.
    """
    fingerprint, found, failure = key_hash(key) if either_way else hash(key), finished(), None
    for stored in stored_keys(table):
        theirs, error = key_hash(stored), None
        try:
            matches = same(stored, key)
            if either_way and matches != same(key, stored):
                refuse("keys whose `==` depends on which is on the left")
        except BaseException as caught:
            matches, error = False, caught
        if (matches or error is not None) and collide(theirs, fingerprint):
            if found is not finished():  # which of them CPython meets first depends on its layout
                refuse("a key that is equal to several others")
            if either_way and error is not None:
                refuse("an `__eq__` that raises for the keys of two containers")
            found, failure = stored, error
    if failure is not None:
        raise failure
    return found


def hash_items(items: Iterable[object]) -> int:
    return hash(tuple([hash(item) for item in items]))


def contains(items: Iterable[object], wanted: object) -> bool:
    return any(same(item, wanted) for item in items)


def count(items: Iterable[object], wanted: object) -> int:
    return len([item for item in items if same(item, wanted)])


def index(items: Iterable[object], wanted: object, start: int = 0, stop: int | None = None) -> int:
    for position, item in tuple(enumerate(items))[start:stop]:
        if same(item, wanted):
            return position
    fail(ValueError)


def has_entry(table: Mapping[object, object], entry: object) -> bool:
    return isinstance(entry, tuple) and len(entry) == 2 and entry[0] in table and same(table[entry[0]], entry[1])


def supply(table: dict[_K, _T], key: _K, factory: Callable[[], _T]) -> _T:
    """What a `defaultdict` does about a missing key."""
    table[key] = value = factory()
    return value


def joined_entries(table: Mapping[_K, object]) -> str:
    return "{" + ", ".join([f"{key!r}: {value!r}" for key, value in table.items()]) + "}"


def as_dict(row: NamedTuple) -> dict[str, object]:
    return dict(zip(row._fields, row, strict=False))


def itemgetter(key: _K, /, *more: _K) -> Callable[[Mapping[_K, object]], object]:
    return lambda target: tuple([target[each] for each in (key, *more)]) if more else target[key]


def attrgetter(path: str, /, *more: str) -> Callable[[object], object]:
    if not all(isinstance(each, str) for each in (path, *more)):
        fail(TypeError)

    def get(target: object) -> object:
        found = tuple([reduce(getattr, each.split("."), target) for each in (path, *more)])
        return found if more else found[0]

    return get


def collect(iterable: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(item for item in iterable)


def take(iterable: Iterable[_T], most: int) -> tuple[_T, ...]:
    items: tuple[_T, ...] = ()
    for item in iterable:
        items = (*items, item)
        if len(items) == most:
            break
    return items


def take_all(iterable: Iterable[_T], before: int) -> tuple[_T, ...]:
    """For unpacking with a star, which calls `__iter__` again for the items after the first few."""
    iterator = iter(iterable)
    items = take(resumed(iterator), before) if before else ()
    return items if len(items) < before else (*items, *iterator)


def extend(target: list[_T], iterable: Iterable[_T]) -> None:
    for item in iterable:
        target.append(item)


def update(target: dict[object, object], pairs: Iterable[object], /, **named: object) -> None:
    for pair in pairs:
        key, value = listed(pair)
        target[key] = value
    for key, value in named.items():
        target[key] = value


def add_all(target: set[_T], *iterables: Iterable[_T]) -> None:
    for iterable in iterables:
        for item in iterable:
            target.add(item)


def discard_all(target: set[_T], *iterables: Iterable[_T]) -> None:
    for iterable in iterables:
        for item in tuple(iterable) if isinstance(iterable, set) else iterable:
            if isinstance(item, set):
                fail(TypeError)
            target.discard(item)


def keep_all(target: set[_T], *iterables: Iterable[object]) -> None:
    kept = target
    for iterable in iterables:
        kept = common_elements(kept, iterable)
    replace_all(target, kept)


def toggle_all(target: set[_T], iterable: Iterable[_T]) -> None:
    others = set(iterable)
    replace_all(target, frozenset(target) ^ frozenset(others))


def replace_all(target: set[_T], elements: Iterable[_T]) -> None:
    elements = tuple(elements)
    target.clear()
    add_all(target, elements)


def combined(change: Callable[..., None], target: Set[_T], *iterables: Iterable[_T]) -> set[_T]:
    """A copy of a set, changed by iterables that may themselves change the set."""
    result = set(target)
    before = frozenset(target)
    change(result, *iterables)
    if before != target:
        refuse("changing a set while it is combined with an iterator")
    return result


def holds(elements: Set[object], item: object) -> bool:
    """As `in`, which alone lets the item be a set."""
    if isinstance(item, set):
        fail(TypeError)
    return item in elements


def intersection(elements: Set[object], iterable: Iterable[_T]) -> frozenset[_T]:
    found: frozenset[_T] = frozenset()
    for item in iterable:
        if holds(elements, item):
            found |= {item}
            if len(found) == len(elements):
                break
    return found


def is_subset(elements: Set[object], iterable: Iterable[object]) -> bool:
    if _SUBSET_STOPS_EARLY:
        return len(intersection(elements, iterable)) == len(elements)
    return elements <= set_of(iterable)


def is_superset(elements: Set[object], iterable: Iterable[object]) -> bool:
    return all(holds(elements, item) for item in iterable)


def is_disjoint(elements: Set[object], iterable: Iterable[object]) -> bool:
    return not any(holds(elements, item) for item in iterable)


def set_of(iterable: Iterable[_T]) -> set[_T]:
    return {item for item in iterable}  # noqa: C416, RUF100


def dict_of(pairs: Iterable[object]) -> dict[object, object]:
    return {key: value for pair in pairs for key, value in (listed(pair),)}


def fromkeys(keys: Iterable[_K], value: object = None, /) -> dict[_K, object]:
    return {key: value for key in keys}


def any_(iterable: Iterable[object], /) -> bool:
    return any(item for item in iterable)


def all_(iterable: Iterable[object], /) -> bool:
    return all(item for item in iterable)


def sum_(iterable: Iterable[object], /, start: object = 0) -> object:
    if isinstance(start, str | bytes):
        iter(iterable)
        fail(TypeError)
    for item in iterable:
        start = add_to_sum(start, item)
    return start


def extreme(
    greatest: bool, /, *arguments: Any, key: Callable[[object], Any] | None = None, **options: object
) -> object:
    allowed = ("default",) if len(arguments) == 1 else ()
    if not arguments or any(name not in allowed for name in options):
        fail(TypeError)
    found, best, best_rank = False, None, None
    for item in arguments[0] if len(arguments) == 1 else arguments:
        rank = item if key is None else key(item)
        if not found or (rank > best_rank if greatest else rank < best_rank):
            found, best, best_rank = True, item, rank
    if not found and not options:
        fail(ValueError)
    return best if found else options["default"]


def precedes(a: tuple[_Ordered, object], b: tuple[_Ordered, object]) -> bool:
    return bool(a[0] < b[0])


def ranked(items: Iterable[_T], key: _SortKey, reverse: object) -> tuple[tuple[Any, _T], ...]:
    if not isinstance(reverse, int):
        refuse("sorting with a `reverse` that is not a bool")
    return tuple([(item if key is None else key(item), item) for item in items])


def in_order(entries: Sequence[tuple[_Ordered, _T]], reverse: object) -> Sequence[_T]:
    entries = entries[::-1] if reverse else entries
    done: tuple[tuple[_Ordered, _T], ...] = ()
    if are_plain(tuple([rank for rank, _ in entries])):
        for entry in entries:
            place = len([other for other in done if not entry[0] < other[0]])
            done = (*done[:place], entry, *done[place:])
    else:
        done = timsort(entries)
    return [item for _, item in (done[::-1] if reverse else done)]


def sorted_(iterable: Iterable[_T], /, **options: Any) -> Sequence[_T]:
    items = tuple(iterable)
    key, reverse = sorting_options(**options)
    return in_order(ranked(items, key, reverse), reverse)


def sorting_options(*, key: _SortKey = None, reverse: object = False) -> tuple[_SortKey, object]:
    return key, reverse


def sort(target: list[_T], /, *, key: _SortKey = None, reverse: object = False) -> None:
    """A list is empty while it is being sorted."""
    items: Sequence[_T] = tuple(target)
    target.clear()
    try:
        entries = ranked(items, key, reverse)
        try:
            items = in_order(entries, reverse)
        except BaseException:
            if len(items) > 2:
                refuse("a list that is left partly sorted")
            raise
        if target:
            fail(ValueError)
    finally:
        target[:] = items


def reduce(function: Callable[..., object], iterable: Iterable[object], /, *initial: object, **named: object) -> object:
    if named:
        refuse("reduce() with a keyword")
    if len(initial) > 1:
        fail(TypeError)
    found, result = bool(initial), initial[0] if initial else None
    for item in iterable:
        found, result = True, function(result, item) if found else item
    if not found:
        fail(TypeError)
    return result


def pull(iterator: abc.Iterator[object]) -> object:
    try:
        return iterator.__next__()
    except StopIteration:
        return finished()


def next_(iterator: abc.Iterator[_T], /, *default: _T) -> _T:
    if not is_iterator(iterator) or len(default) > 1:
        fail(TypeError)
    try:
        return iterator.__next__()
    except StopIteration:
        if default:
            return default[0]
        raise


def attribute_or(target: object, name: str, default: object) -> object:
    try:
        return getattr(target, name)
    except AttributeError:
        return default


class Iterator(StandIn):
    public: ClassVar[tuple[str, ...]] = "__iter__", "__next__"

    def __iter__(self) -> Self:
        return self


class Indexed(Iterator):
    """Over a sequence, which may change on the way."""

    def __init__(self, items: Sequence[object], start: int, step: int) -> None:
        self.items, self.position, self.step = items, start, step

    def __next__(self) -> object:
        position = self.position
        if not 0 <= position < len(self.items):
            self.items = ()
            raise StopIteration
        self.position = position + self.step
        return self.items[position]


class Unchanged(Iterator):
    """Over a dict or a set, which may not."""

    def __init__(self, source: Collection[object], step: int = 1) -> None:
        self.source, self.items, self.position, self.step = source, tuple(source), 0, step
        self.removals, self.broken = removals(source), False

    def __next__(self) -> object:
        position = self.position
        if position > len(self.items):
            raise StopIteration
        if self.broken or len(self.source) != len(self.items):
            self.broken = True
            fail(RuntimeError)
        if removals(self.source) != self.removals or not alike(tuple(self.source), self.items):
            refuse("changing a dict or a set while an iterator is part-way through it")
        self.position = position + 1
        if position == len(self.items):
            raise StopIteration
        return self.items[:: self.step][position]


class Count(Iterator):
    def __init__(self, start: float = 0, step: float = 1) -> None:
        if type(start) not in (int, float) or type(step) not in (int, float):
            refuse("count() of anything but ints and floats")
        self.value, self.step = start, step

    @staticmethod
    def like(counter: itertools.count[int]) -> Count | None:
        """A stand-in for a counter of integers that exists before the run. This runs on CPython."""
        numbers = repr(counter).removeprefix("count(").removesuffix(")").split(", ")
        return Count(*map(int, numbers)) if all(each.lstrip("-").isdigit() for each in numbers) else None

    def __next__(self) -> object:
        value = self.value
        self.value = value + self.step
        return value


class Zip(Iterator):
    def __init__(self, *iterables: Iterable[object], strict: object = False) -> None:
        self.strict = bool(strict)
        self.sources = tuple([iter(each) for each in iterables])

    def __next__(self) -> tuple[object, ...]:
        row: tuple[object, ...] = ()
        for source in self.sources:
            item = pull(source) if self.strict else source.__next__()  # a StopIteration may have a value
            if item is finished():
                if row or any(pull(other) is not finished() for other in self.sources[1:]):
                    fail(ValueError)
                raise StopIteration
            row = (*row, item)
        if not row:
            raise StopIteration
        return row


class Enumerate(Iterator):
    def __init__(self, iterable: Iterable[object], start: int = 0) -> None:
        if not isinstance(start, int):
            fail(TypeError)
        self.source, self.position = iter(iterable), start + 0

    def __next__(self) -> object:
        item = self.source.__next__()
        self.position += 1
        return self.position - 1, item


class Map(Iterator):
    def __init__(
        self, function: Callable[..., object], first: Iterable[object], /, *others: Iterable[object], **named: object
    ) -> None:
        if named:
            refuse("map() with a keyword")
        self.function, self.source = function, Zip(first, *others)

    def __next__(self) -> object:
        return self.function(*self.source.__next__())


class Filter(Iterator):
    def __init__(self, test: Callable[[object], object] | None, iterable: Iterable[object], /) -> None:
        self.test, self.source = test, iter(iterable)

    def __next__(self) -> object:
        for _ in range(sys.maxsize):  # not over the source, whose StopIteration may have a value
            item = self.source.__next__()
            if item if self.test is None else self.test(item):
                break
        return item


class Generator(Iterator):
    """A generator expression. `expand` gives what one item of its first `for` leads to."""

    poses_as = types.GeneratorType

    def __init__(self, iterable: Iterable[object], expand: Callable[[object], Any]) -> None:
        self.source: abc.Iterator[object] | None = iter(iterable)
        self.expand = expand
        self.inner: abc.Iterator[object] | None = None
        self.running = False

    def __next__(self) -> object:
        if self.running:
            fail(ValueError)
        self.running = True
        try:
            return self.advance()
        finally:
            self.running = False

    def advance(self) -> object:
        source, self.source = self.source, None  # an exception ends a generator for good
        if source is None:
            raise StopIteration
        inner, self.inner = self.inner, None
        if inner is not None and (value := pull(inner)) is not finished():
            self.source, self.inner = source, inner
            return value
        for item in resumed(source):
            try:
                found = self.expand(item)
            except StopIteration:
                fail(RuntimeError)
            nested = isinstance(found, Generator)
            for value in found:
                self.source, self.inner = source, found if nested else None
                return value
        raise StopIteration


def chain(*iterables: Iterable[object]) -> Chain:
    return Chain(iterables)


class Chain(Iterator):
    def __init__(self, iterables: Iterable[Iterable[object]], /) -> None:
        self.sources: abc.Iterator[Iterable[object]] | None = iter(iterables)
        self.active: abc.Iterator[object] | None = None

    def __next__(self) -> object:
        if self.active is not None and (item := pull(self.active)) is not finished():
            return item
        sources, self.sources, self.active = self.sources, None, None  # only an error of theirs ends the chain
        for iterable in () if sources is None else resumed(sources):
            self.active, self.sources = iter(iterable), sources
            if (item := pull(self.active)) is not finished():
                return item
            self.sources = self.active = None
        raise StopIteration


def product(*iterables: Iterable[_T], repeat: int = 1) -> abc.Iterator[tuple[_T, ...]]:
    if not isinstance(repeat, int):
        fail(TypeError)
    if repeat < 0:
        fail(ValueError)
    rows: list[tuple[_T, ...]] = [()]
    for items in [tuple(each) for each in iterables if repeat] * repeat:
        rows = [(*row, item) for row in rows for item in items]
    return iter(rows)


class ZipLongest(Iterator):
    def __init__(self, *iterables: Iterable[object], fillvalue: object = None) -> None:
        self.sources: tuple[abc.Iterator[object] | None, ...] = tuple(iter(each) for each in iterables)
        self.filler = fillvalue

    def __next__(self) -> object:
        sources, self.sources = self.sources, ()  # an exception ends it for good
        row = [finished() if source is None else pull(source) for source in sources]
        self.sources = tuple(None if item is finished() else sources[i] for i, item in enumerate(row))
        if all(item is finished() for item in row):
            raise StopIteration
        return tuple(self.filler if item is finished() else item for item in row)


class Pairwise(Iterator):
    def __init__(self, iterable: Iterable[object], /) -> None:
        self.source = iter(iterable)
        self.pair: tuple[object, ...] = ()

    def __next__(self) -> object:
        source, self.source = self.source, iter(())  # it ends for good with its source, or with an exception
        self.pair = self.pair[1] if self.pair else source.__next__(), source.__next__()
        self.source = source
        return self.pair


def ordered(operation: str, a: Sequence[_Ordered], b: Sequence[_Ordered]) -> object:
    """Lexicographic order: by the first items that differ, or else by length."""
    pairs = [(len(a), len(b))]
    x, y = next((pair for pair in zip(a, b, strict=False) if not same(*pair)), None) or pairs[0]
    return x < y if operation == "lt" else x <= y if operation == "le" else x > y if operation == "gt" else x >= y
