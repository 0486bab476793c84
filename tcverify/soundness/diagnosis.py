"""A closer look at one run on CPython, for what makes a pass say less than it seems to."""

from __future__ import annotations

from collections.abc import Callable
from types import AsyncGeneratorType, CoroutineType, GeneratorType

from tcverify.cpython import began_at_raise
from tcverify.model.definition import Language
from tcverify.model.hints import SIGNALS
from tcverify.model.outcomes import Ending, Label
from tcverify.model.source import blame
from tcverify.search.question import Observation, Symptom

_SUSPENDED = GeneratorType, CoroutineType, AsyncGeneratorType, map, filter
#: What Python raises for a slip in a checker. A checker may mean one, as when `env[name]` rejects an unbound name.
_SLIPS = NameError, AttributeError, TypeError, LookupError, ValueError, ArithmeticError, ImportError
#: Naming these in `rejects` or `allowed` means only those that the user's code raises itself.
_NEVER_MEANT = NameError, TypeError


def swallowed_slips(language: Language) -> tuple[type[BaseException], ...]:
    """The commonest slips that `rejects` covers without naming. Engines look for them in every program."""
    rejects = language.rejects
    return tuple(cls for cls in (NameError, AttributeError) if issubclass(cls, rejects) and cls not in rejects)


def diagnosis(
    language: Language, rejected: tuple[Label, ...] = (Ending.SKIPPED, Ending.SWALLOWED)
) -> Callable[..., Observation | None]:
    """A `Question.diagnose` for a language. `rejected` are the labels that a program may have if it is."""
    may_swallow = any(issubclass(a, b) or issubclass(b, a) for a in _SLIPS for b in language.rejects if _is_builtin(b))

    def diagnose(build: Callable[[], object], label: Label) -> Observation | None:
        runs = label in (Ending.FINE, Ending.ALLOWED) and language.evaluate is not None
        if not runs and not (may_swallow and label in rejected):
            return None
        program = build()
        try:
            type_ = language.typecheck(program)
        except SIGNALS:
            raise
        except BaseException as error:
            return Observation(Symptom.SLIP, *blame(error)) if _is_slip(error, language.rejects) else None
        if not runs or language.evaluate is None:
            return None
        try:
            value = language.evaluate(program if language.elaborate is None else language.elaborate(program, type_))
        except SIGNALS:
            raise
        except BaseException as error:
            symptom = Symptom.ALLOWED_SLIP if _is_slip(error, language.allowed) else Symptom.ALLOWED_ERROR
            return Observation(symptom, *blame(error))
        return _suspension(value)

    return diagnose


def diagnosis_of_a_guarantee(guarantee: Callable[..., object]) -> Callable[..., Observation | None]:
    """A generator is not `False`, so a guarantee that forgets its `all` would hold of everything."""
    return lambda build, label: _suspension(guarantee(build())) if label == Ending.FINE else None


def _suspension(value: object) -> Observation | None:
    return Observation(Symptom.SUSPENDED, type(value).__name__) if isinstance(value, _SUSPENDED) else None


def _is_builtin(cls: type) -> bool:
    return cls.__module__ == "builtins"


def _is_slip(error: BaseException, tolerated: tuple[type[BaseException], ...]) -> bool:
    if not (isinstance(error, _SLIPS) and isinstance(error, tolerated) and _is_builtin(type(error))):
        return False
    named = any(isinstance(error, cls) and issubclass(cls, _SLIPS) for cls in tolerated)
    on_purpose = error.__traceback__ is not None and began_at_raise(error.__traceback__)
    return (isinstance(error, _NEVER_MEANT) or not named) and not on_purpose
