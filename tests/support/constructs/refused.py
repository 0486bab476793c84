"""Python that the symbolic engine cannot model. Each case meets it only if `reached`, on the line that says why."""

import collections
import contextlib
import copy
import functools
import random
import re
from typing import Protocol, runtime_checkable

from constructs.common import Pair
from tcverify import assume


class Env(dict): ...


class Watched:
    def __setattr__(self, name, value): ...


class Changing:
    def __init__(self, n):
        self.n = n

    def __eq__(self, other):
        return True

    def __hash__(self):
        return self.n


class Loud:
    def __repr__(self):
        return "loud"


@runtime_checkable
class Named(Protocol):
    name: str


def numbers(log):
    try:
        yield 1  # abandoning: a generator that is left unfinished
    finally:
        log.append("closed")


def two_numbers():
    with contextlib.suppress(KeyError):
        yield 1  # abandoning_before_a_discard: a generator that is left unfinished
        yield 2


def supply():
    yield 1


SUPPLY = supply()


@contextlib.contextmanager
def twice():
    yield
    yield


class Closable:
    def __iter__(self):
        return self

    def __next__(self):
        raise StopIteration

    def close(self): ...


def delegating():
    yield from Closable()  # delegating_to_an_object: may have send, throw or close


async def later():  # awaiting: `async def`
    return 1


@functools.cache
def cached(n):
    return n


def abandoning(reached: bool):
    log = []
    return (any if reached else list)(numbers(log)), log


def abandoning_before_a_discard(reached: bool):
    assume(not (reached and next(two_numbers())))


def generators_from_before_the_run(reached: bool):
    return reached and next(SUPPLY, 1)  # generators_from_before_the_run: generator


def delegating_to_an_object(reached: bool):
    return reached and next(delegating(), 1)


def yielding_twice(reached: bool):
    if reached:
        with twice():  # yielding_twice: a second `yield`
            pass


def awaiting(reached: bool):
    return reached and later().close()


def with_statement(reached: bool):
    if reached:
        with contextlib.ExitStack():  # with_statement: ExitStack
            return 1


def local_class(reached: bool):
    if reached:

        class Local: ...  # local_class: a class defined inside a function


def exception_groups(reached: bool):
    if reached:
        try:  # exception_groups: `except*`
            pass
        except* KeyError:
            pass


def a_handler_cannot_hide_a_refusal(reached: bool):
    try:
        return reached and id(reached) > 0  # a_handler_cannot_hide_a_refusal: a call of id
    except BaseException:
        return 0


def libraries(reached: bool):
    return reached and bool(re.match("x", "x"))  # libraries: re.match


def randomness(reached: bool):
    return reached and random.randrange(1)  # randomness: randrange


def evaluation(reached: bool):
    return reached and eval("1")  # evaluation: eval


def caches(reached: bool):
    return reached and cached(1)  # caches: cached


def other_containers(reached: bool):
    return reached and len(collections.deque())  # other_containers: collections.deque


def container_subclasses(reached: bool):
    return reached and len(Env())  # container_subclasses: Env


def attribute_hooks(reached: bool):
    return reached and bool(Watched())  # attribute_hooks: Watched


def protocols(reached: bool):
    return reached and isinstance(1, Named)  # protocols: Named


def identity_of_text(reached: bool):
    text = "long text"
    return reached and text is text  # identity_of_text: `is` on a str


def classes_of_iterators(reached: bool):
    return reached and isinstance(map(str, ()), map)  # classes_of_iterators: the type of an iterator


def numeric_hashes(reached: bool):
    return reached and hash(1) == 1  # numeric_hashes: hash


def keys_that_change(reached: bool):
    key = Changing(1)
    keys = {key}
    key.n = 2
    return reached and key in keys  # keys_that_change: a key whose hash depends on something that changes


def text_of_a_set(reached: bool):
    return reached and len(str({1, 2}))  # text_of_a_set: text


def text_of_a_cycle(reached: bool):
    row = [Loud()]
    row.append(row)
    return reached and len(str(row))  # text_of_a_cycle: holds itself


def inside_a_deep_copy(reached: bool):
    return reached and copy.deepcopy([[]])[0].append(1)  # inside_a_deep_copy: a deep copy


def live_attribute_dicts(reached: bool):
    return reached and vars(Pair(1, 2)).clear()  # live_attribute_dicts: vars()
