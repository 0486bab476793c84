"""Telling an exception that CPython would raise too from one that only the engine's tokens and models cause.

The first kind is a rejection, an allowed error or an alarm. The second must end the run with a refusal: taken for a
rejection, it would leave a rule untested. They are told apart by the frame that raised. An exception counts as the
program's own only if that is the user's code, or one of the two functions here.
"""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Container
from typing import Any, NoReturn

_ENGINE = os.path.dirname(__file__)


def native(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Make a call that the program makes too, with no token in any place that `function` reads."""
    return function(*args, **kwargs)


def fail(error: BaseException) -> NoReturn:
    """Raise what Python would, in a model."""
    raise error


def is_faithful(error: BaseException, users: Container[int]) -> bool:
    """`users` has the `id` of each rewritten code object. Frames of Python's library count as their caller."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        code = frame.f_code
        if id(code) in users or code is native.__code__ or code is fail.__code__:
            return True
        if os.path.dirname(code.co_filename) == _ENGINE:
            return False
    return False
