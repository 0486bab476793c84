"""What a reference's checker returns, so that starter code can declare it. Nothing of its rules is looked at."""

from __future__ import annotations

import contextlib
import operator
from functools import reduce
from itertools import islice
from random import Random
from typing import get_type_hints

from tcverify.errors import UsageError
from tcverify.external.command import Command
from tcverify.model.definition import Language
from tcverify.model.examples import tree_of
from tcverify.model.grammar import compile_grammar
from tcverify.model.sampling import Sampler
from tcverify.model.space import UNBOUNDED, Space
from tcverify.model.syntax import Syntax, build
from tcverify.model.type_texts import write_value
from tcverify.model.wellformed import is_program

_SAMPLES, _EXAMPLES = 500, 4
#: How much larger than the smallest program a sample may be.
_SPARE_NODES = 6
#: Where unification leaves what a variable stands for. An s-expression could not say which variable is meant.
_LINKS = frozenset({"link", "instance", "ref"})


def sample_types(language: Language, syntax: Syntax) -> list[object]:
    """The types of the smallest programs and of some larger ones, the same on every run."""
    if isinstance(language.typecheck, Command):
        return []
    space = Space(syntax)
    sampler = Sampler(space, Random(0))
    larger = (sampler.tree(syntax.start, UNBOUNDED, 1 + n % _SPARE_NODES) for n in range(_SAMPLES))
    smallest = space.smallest(size=space.least_size(syntax.start) + _SPARE_NODES, one_literal=True)
    found = []
    for tree in (*islice(smallest, _SAMPLES), *larger):
        with contextlib.suppress(Exception, *language.rejects):
            if is_program(tree, syntax):
                found.append(language.typecheck(build(tree)))
    return found


def examples_of(samples: list[object], syntax: Syntax) -> list[str]:
    """A few types as text that agrees with them: their own `str` if they have one, or else their s-expressions."""
    given = [each for each in samples if each is not None]
    texts = [write_value(each, syntax) if type(each).__str__ is object.__str__ else str(each) for each in given]
    return list(dict.fromkeys(texts))[:_EXAMPLES]


def grammar_of_types(language: Language, syntax: Syntax, samples: list[object]) -> Syntax | None:
    """The first grammar that can make every sample. With none, a checker gives its types as text."""
    if all(each is None or type(each) is str for each in samples) and samples:
        return None
    returned, declared, candidates = list(dict.fromkeys(map(type, samples))), [], []
    with contextlib.suppress(Exception):  # there is no annotation, or it names what is not defined
        declared.append(get_type_hints(language.typecheck)["return"])
    for classes in (declared, [*declared, *_with_bases(returned, syntax)], [*declared, *returned], returned):
        with contextlib.suppress(TypeError, UsageError):  # there are none, or they describe no grammar
            candidates.append(compile_grammar(reduce(operator.or_, classes), syntax.width, domains=language.domains))
    holders = [
        sort for sort in syntax.sorts if any(rule.make in returned for rule in sort.rules if rule.kind == "node")
    ]
    candidates += [Syntax(sort, syntax.width, {}, {}) for sort in holders]
    return next((each for each in candidates if _makes(each, samples) and not _has_variables(each)), None)


def _with_bases(returned: list[type], syntax: Syntax) -> list[type]:
    """A base class that only types have stands for all its subclasses, and so for those that were not met."""
    of_terms = {base for rule in syntax.start.rules for base in getattr(rule.make, "__mro__", ())}
    classes = []
    for cls in returned:
        base = cls.__mro__[1]
        classes.append(base if base.__module__ == cls.__module__ and base not in {object, *of_terms} else cls)
    return classes


def _makes(types: Syntax, samples: list[object]) -> bool:
    try:
        for sample in samples:
            tree_of(sample, types.start)
    except UsageError:
        return False
    return any(rule.make is not None for rule in types.start.rules)


def _has_variables(types: Syntax) -> bool:
    cells = [rule for rule in types.constructors if getattr(rule.make, "__eq__", None) is object.__eq__]
    return any(not _LINKS.isdisjoint(rule.field_names) for rule in cells)
