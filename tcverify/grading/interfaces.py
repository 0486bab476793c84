"""How a student's checker is called: other interfaces that a rubric allows, and what to say of those it does not."""

from __future__ import annotations

import builtins
import inspect
import os
import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tcverify.equivalence.contrasting import Disagreement
from tcverify.equivalence.namespaces import Namespace
from tcverify.equivalence.students import Student, load_student
from tcverify.errors import UsageError
from tcverify.grading.rubric import Rubric
from tcverify.model.consulting import Rejection
from tcverify.model.definition import IllTyped, Language
from tcverify.model.outcomes import Fault
from tcverify.model.source import signature_of
from tcverify.model.syntax import Syntax, constructors_in
from tcverify.runtime.loading import load_module, split_reference

Checker = Callable[..., object]

_REFUSALS = {"None": None, "False": False}
_CONTEXT = re.compile("env|ctx|context|gamma|scope|table", re.IGNORECASE)


class Hint(NamedTuple):
    for_the_student: str = ""
    for_the_instructor: str = ""


class NeedsContext(UsageError):
    """The checker takes a context, and the rubric gives none."""

    advice = "some checkers take a context too. To allow that, put context = {} or context = [] in the rubric"


@dataclass(frozen=True)
class Function:
    """A checker in Python, once it is loaded."""

    student: Student
    #: Python that imports it, and then its call, with {} for the program.
    loading: str
    call: str

    def replay(self, finding: Disagreement) -> str:
        """A command for the student's own folder. It needs neither the reference nor tcverify."""
        makers = (self.student.constructors.get(rule.make, rule.make) for rule in constructors_in(finding.tree))
        modules = sorted({getattr(make, "__module__", "") for make in makers} - {"builtins", "functools"})
        imports = [f"from {name} import *" for name in modules if _is_importable(name)]
        call = f"print({self.call.replace('{}', finding.python, 1)})"
        script = "; ".join(dict.fromkeys([*imports, self.loading, call]))
        return "python3 -c " + (shlex.quote(script) if re.search(r'["$`\\!]', script) else f'"{script}"')


def load_function(entry: str, reference: Language, syntax: Syntax, rubric: Rubric) -> Function:
    """Raises `UsageError` for a fault of the submission's."""
    written: list[Checker] = []

    def adapt(typecheck: Checker) -> Checker:
        written.append(typecheck)
        return _raising(_given_a_context(typecheck, rubric.context), rubric.rejects)

    student = load_student(entry, reference, syntax, adapt=adapt)
    target = split_reference(entry)[0]
    module = load_module(target)
    known = vars(builtins) | Namespace([module]).names
    named = [known.get(name) for name in rubric.rejects]
    rejects = [cls for cls in named if isinstance(cls, type) and issubclass(cls, BaseException)]
    student = replace(student, rejects=tuple(dict.fromkeys([*student.rejects, *rejects, *_if_returning(rubric)])))

    held = student.language or next(iter(written), student.typecheck)
    name = next((name for name, value in vars(module).items() if value is held), "typecheck")
    arguments = ["{}"]
    if written and rubric.context and (place := _place_of_context(written[0])) is not None:
        arguments.insert(place, f"{rubric.context.__name__}()")
    call = f"{name}{'.typecheck' if student.language else ''}({', '.join(arguments)})"
    if _is_importable(module.__name__):
        return Function(student, f"from {module.__name__} import {name}", call)
    return Function(student, f"import runpy; globals().update(runpy.run_path({os.path.basename(target)!r}))", call)


def _is_importable(module: str) -> bool:
    return module in sys.modules and all(part.isidentifier() for part in module.split("."))


def _if_returning(rubric: Rubric) -> list[type[BaseException]]:
    return [] if _REFUSALS.keys().isdisjoint(rubric.rejects) else [IllTyped]


def _required(typecheck: Checker) -> list[str]:
    try:
        parameters = signature_of(typecheck, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return []
    positional = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    return [each.name for each in parameters if each.kind in positional and each.default is each.empty]


def _place_of_context(typecheck: Checker) -> int | None:
    """Of a checker that needs two arguments: the second, unless the name of the first says that it is the context."""
    names = _required(typecheck)
    if len(names) != 2:
        return None
    return 0 if _CONTEXT.search(names[0]) and not _CONTEXT.search(names[1]) else 1


def _given_a_context(typecheck: Checker, context: type | None) -> Checker:
    place = _place_of_context(typecheck)
    if place is None:
        return typecheck
    if context is None:
        name, parameters = getattr(typecheck, "__name__", "typecheck"), ", ".join(_required(typecheck))
        raise NeedsContext(
            f"the student's {name} must take the program as its only argument, but is {name}({parameters}). It is "
            f"called as {name}(program): make the empty context there, and pass it to a helper"
        )

    def context_first(program: object) -> object:
        return typecheck(context(), program)

    def context_last(program: object) -> object:
        return typecheck(program, context())

    return context_first if place == 0 else context_last


def _raising(typecheck: Checker, rejects: tuple[str, ...]) -> Checker:
    refusals = tuple(value for name, value in _REFUSALS.items() if name in rejects)

    def rejecting(program: object) -> object:
        type_ = typecheck(program)
        for refusal in refusals:
            if type_ is refusal:
                raise IllTyped(f"it returns {refusal}")
        return type_

    return rejecting if refusals and len(_required(typecheck)) <= 1 else typecheck


def hint_for(finding: Disagreement, reference: Language, rubric: Rubric) -> Hint:
    """What was expected, if it looks as though the checker meant to reject the program."""
    theirs, ours = finding.explanation.typing, finding.reference.typing
    if theirs is None or ours is None or ours.failure is None or rubric.command:
        return Hint()
    own = [cls for cls in reference.rejects if cls is not Rejection]
    expected = f"To reject a program, raise {' or '.join(cls.__name__ for cls in own)}."

    def advice(way: str, name: str) -> str:
        return f'some checkers reject by {way} {name}. To allow that, put rejects = ["{name}"] in the rubric'

    if finding.kind == Fault.CHECKER_CRASH and (failure := theirs.failure):
        name = failure.exception
        is_meant = (
            failure.place and failure.place.text.startswith(("raise", "assert")) and name != "NotImplementedError"
        )
        return Hint(f"{expected} Raising {name} counts as a crash.", advice("raising", name) if is_meant else "")
    if finding.kind == Fault.ACCEPTS_TOO_MUCH and (theirs.result_class == "NoneType" or theirs.result == "False"):
        name = "None" if theirs.result_class == "NoneType" else "False"
        return Hint(f"{expected} Returning {name} counts as accepting it.", advice("returning", name))
    return Hint()
