"""Languages whose soundness turns on the integers, and some that are outside the provable fragment."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tcverify import IllTyped, Language, Stuck, assume, sometimes


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Inc:
    arg: Term


@dataclass(frozen=True)
class Square:
    arg: Term


Term = Zero | Inc | Square


def nat(term):
    if not isinstance(term, Zero):
        nat(term.arg)
    return "nat"


def evaluator(is_stuck, step=1, square=lambda n: n + n):
    def evaluate(term):
        if isinstance(term, Zero):
            return 0
        n = evaluate(term.arg)
        sometimes(n > 0, "positive")
        sometimes(n < 0, "negative")
        if is_stuck(n):
            raise Stuck(n)
        return n + step if isinstance(term, Inc) else square(n)

    return evaluate


language = Language(Term, nat, evaluator(lambda n: n < 0), depth=4)
even = replace(language, evaluate=evaluator(lambda n: n % 2 == 1, 2, lambda n: n * n))
deep_bug = replace(language, evaluate=evaluator(lambda n: n == 1000))


def anything(type_, value):
    return True


def is_natural(type_, value):
    return value >= 0


def is_even(type_, value):
    return value % 2 == 0


def saturating(term):
    n = 0 if isinstance(term, Zero) else saturating(term.arg)
    if n > 10:
        raise Stuck(n)
    return n + 1 if n < 10 else n


def depth(term):
    return 0 if isinstance(term, Zero) else depth(term.arg) + 1


saturates = replace(language, evaluate=saturating)
sized = Language(Term, depth, depth, has_type=lambda value, type_: value == type_)
even_by_type = replace(even, has_type=lambda value, type_: value % 2 == 0)
not_kept = replace(deep_bug, has_type=lambda value, type_: value < 1000)


def reject(term):
    raise IllTyped


def only_zero(term):
    assume(isinstance(term, Zero))
    return "nat"


def peeking(term):
    if isinstance(term, Square) and isinstance(term.arg, Square):
        return 0
    return 0 if isinstance(term, Zero) else peeking(term.arg)


def nesting(term):
    return () if isinstance(term, Zero) else (nesting(term.arg),)


def nested_type(term):
    return "nil" if isinstance(term, Zero) else ("box", nested_type(term.arg))


def is_nested(value, type_):
    return value == () if type_ == "nil" else len(value) == 1 and is_nested(value[0], type_[1])


def looping(term):
    n = 0 if isinstance(term, Zero) else looping(term.arg) + 1
    count = 0
    while count < n:
        count += 1
    if count == 50:
        raise Stuck
    return n


visits = []


def remembering(term):
    visits.append(1)
    if len(visits) == 50:
        raise Stuck
    return 0 if isinstance(term, Zero) else remembering(term.arg)


def same_node(term):
    if isinstance(term, Zero):
        return term
    if same_node(term.arg) is term.arg:
        raise Stuck
    return Zero()


def text(term):
    if isinstance(term, Zero):
        return ""
    if isinstance(term, Inc):
        return text(term.arg) + "i"
    if len(text(term.arg)) == 50:
        raise Stuck
    return "s"


rejects_all = replace(language, typecheck=reject)
assumes = replace(language, typecheck=only_zero, evaluate=evaluator(lambda n: True))
peeks = replace(language, evaluate=peeking)
nests = replace(language, evaluate=nesting)
nests_by_type = Language(Term, nested_type, nesting, has_type=is_nested)
loops = replace(language, evaluate=looping)
remembers = replace(language, evaluate=remembering)
compares_nodes = replace(language, evaluate=same_node)
measures_text = replace(language, evaluate=text)
small_step = Language(Term, nat, step=lambda term: term.arg, is_value=lambda term: isinstance(term, Zero), depth=3)


@dataclass(frozen=True)
class Sum:
    terms: list[Sum]


def total(term):
    if len(term.terms) > 3:
        raise Stuck
    return sum(total(each) for each in term.terms)


lists = Language(Sum, lambda term: "nat", total, depth=2)


@dataclass(frozen=True)
class Literal:
    n: int


def literal(term):
    if term.n == 77:
        raise Stuck("unlucky")
    return term.n


literals = Language(Literal, lambda term: "int", literal, depth=1)
few_literals = replace(literals, domains={int: [1, 2]})


def spelling(term):
    n = 0 if isinstance(term, Zero) else spelling(term.arg) + 1
    if str(n) == "50":
        raise Stuck
    return n


def floating(term):
    n = 0 if isinstance(term, Zero) else floating(term.arg) + 1
    if n == 50.0:
        raise Stuck
    return n


def catching(term):
    if isinstance(term, Zero):
        raise LookupError(0)
    try:
        return catching(term.arg)
    except LookupError as error:
        if error.args[0] == 50:
            raise Stuck from None
        raise LookupError(error.args[0] + 1) from None


def unvisited(term):
    """It never looks below a square."""
    if isinstance(term, Inc):
        unvisited(term.arg)
    return "nat"


def crashing(term):
    return 0 if isinstance(term, Zero) else [crashing(term.arg) + 1][crashing(term.arg) == 50]


def ordered(term, scope):
    if isinstance(term, Zero):
        if list(scope) == ["square", "inc"]:
            raise Stuck
        return 0
    return ordered(term.arg, {**scope, "inc" if isinstance(term, Inc) else "square": 0})


def inner(program):
    def go(term):
        return 0 if isinstance(term, Zero) else more(term)

    def more(term):
        return int(go(term.arg)) // 2 + 1

    return go(program)


def rebinding(program):
    def go(term):
        return 0 if isinstance(term, Zero) else go(term.arg)

    first = go
    first(program)
    go = reject
    return first(program)


def concatenating(term):
    if isinstance(term, Zero):
        return "0"
    below = concatenating(term.arg)
    if len(below) < 0:
        raise Stuck
    return below + "+" if isinstance(term, Inc) or below == "0" else str(len(below))


strings = replace(language, evaluate=concatenating, has_type=lambda value, type_: isinstance(value, str))
inner_functions = replace(language, evaluate=inner)
rebinds = replace(language, evaluate=rebinding)
spells = replace(language, evaluate=spelling)
floats = replace(language, evaluate=floating)
catches = replace(language, evaluate=catching, allowed=(LookupError,))
skips_a_child = replace(deep_bug, typecheck=unvisited)
crashes = replace(language, typecheck=crashing, evaluate=nat)
orders_keys = replace(language, evaluate=lambda term: ordered(term, {}))
