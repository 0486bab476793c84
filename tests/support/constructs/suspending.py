"""Generators and `with`, as checkers use them."""

from contextlib import contextmanager, suppress
from types import GeneratorType

from constructs.common import Leaf, Names, Pair, Row, Small, Term, Var


def variables(term):
    match term:
        case Var(name):
            yield name
        case Pair(left, right):
            yield from variables(left)
            yield from variables(right)


def free(term, bound=()):
    match term:
        case Var(name) if name not in bound:
            yield name
        case Pair(Var(name), body):
            yield from (each for each in free(body, bound) if each != name)
        case Pair(left, right):
            for side in (left, right):
                for name in free(side, bound):  # noqa: UP028
                    yield name


def constraints(term, supply):
    if isinstance(term, Leaf):
        return "unit"
    if isinstance(term, Var):
        return term.name
    left = yield from constraints(term.left, supply)
    right = yield from constraints(term.right, supply)
    result = next(supply)
    yield left, (right, result)
    return result


def fresh_names():
    n = 0
    while True:
        yield f"t{n}"
        n += 1


def visit(term, log):
    log.append(type(term).__name__)
    if isinstance(term, Pair):
        yield from visit(term.left, log)
        yield from visit(term.right, log)
    elif term == Var("y"):
        raise KeyError(term)
    else:
        yield term


def size(term):
    if term == Var("y"):
        raise KeyError(term)
    if not isinstance(term, Pair):
        return 1
    try:
        left = yield size(term.left)
    except KeyError:
        left = 10
    return left + (yield size(term.right))


def trampoline(task):
    stack, value, error = [task], None, None
    while stack:
        try:
            value = stack[-1].send(value) if error is None else stack[-1].throw(error)
            error = None
        except StopIteration as stop:
            stack.pop()
            value, error = stop.value, None
        except KeyError as caught:
            stack.pop()
            error = caught
        if error is None and isinstance(value, GeneratorType):
            stack.append(value)
            value = None
    return isinstance(value, int) and value


class Located(Exception):
    def __init__(self):
        self.path = []


class Scopes:
    def __init__(self):
        self.frames, self.supply = [{}], fresh_names()

    def __enter__(self):
        self.frames.append({})
        return self.frames[-1]

    def __exit__(self, *details):
        self.frames.pop()

    @contextmanager
    def binding(self, name):
        with self as frame:
            frame[name] = next(self.supply)
            yield

    def resolve(self, term):
        match term:
            case Var(name):
                for frame in reversed(self.frames):
                    with suppress(KeyError):
                        return frame[name]
                raise Located
            case Pair(Var(name), body):
                with self.binding(name), inside("body"):
                    return self.resolve(body)
            case Pair(left, right):
                with inside("pair"):
                    return self.resolve(left), self.resolve(right)


@contextmanager
def inside(step):
    try:
        yield
    except Located as error:
        error.path.append(step)
        raise


def recursion_by_yield_from(term: Term):
    return list(variables(term)), set(variables(term)), "y" in variables(term)


def recursion_by_loops(term: Term):
    return list(free(term)), next(free(term), None)


def generators_side_by_side(term: Term, names: Names):
    return [a == b for a, b in zip(variables(term), names, strict=False)]


def results_and_a_supply_of_names(term: Term):
    supply = fresh_names()
    return list(constraints(term, supply)), next(supply)


def effects_and_errors_midway(term: Term):
    log = []
    try:
        for leaf in visit(term, log):
            log.append("consumer")
            if leaf == Var("x"):
                break
    except KeyError:
        log.append("error")
    return log


def a_trampoline(term: Term):
    return trampoline(size(term))


def scopes_and_the_context_of_an_error(term: Term):
    scopes = Scopes()
    try:
        return scopes.resolve(term), len(scopes.frames)
    except Located as error:
        return error.path, len(scopes.frames)


def a_cleanup_in_a_generator_that_is_finished(row: Row, bad: Small):
    log = []

    def items():
        try:
            for n in row:
                yield 6 // (n - bad)
        finally:
            log.append("cleanup")

    with suppress(ZeroDivisionError):
        log.extend(items())
    return log
