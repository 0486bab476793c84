"""A script that runs one generated program for each line of its input, and says which values it ended with."""

import json
import re
import runpy
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from types import FunctionType
from typing import Any

_SECONDS, _DEPTH, _MOST_SIGHTS = 0.05, 2, 16
_WRONG = (TypeError, AttributeError)
#: The parts of the prelude that a program may write to.
_WRITABLE = (type, FunctionType, Enum)
_ESCAPE = re.compile(r"\\(.)")
#: The classes that a program defines for itself have one member, `m`. It is tried in each of these ways.
_CALLS: dict[str, Callable[[Any], object]] = {"()": lambda m: m(), "(0)": lambda m: m(0), "(a=0)": lambda m: m(a=0)}


class OutOfTime(BaseException):
    pass


class Failed:
    """In the place of a value, where getting it goes wrong."""


def describe(value: object) -> str:
    if value is Failed:
        return "an error"
    if type(value) in (type(None), bool, int, float, str, bytes) and len(text := repr(value)) <= 5:
        return text
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, type):
        return f"the class {value.__name__}"
    name = type(value).__name__
    return f"{'an' if name[0] in 'AEIOaeio' else 'a'} {name}"


def attempt(get: Callable[..., object], *arguments: object) -> object:
    try:
        return get(*arguments)
    except _WRONG:
        return Failed


def parts(path: str, value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, list | tuple):
        yield from ((f"{path}[{index}]", value[index]) for index in (0, 1, -1)[: len(value)])
    elif isinstance(value, dict):
        yield from ((f"{path}[{json.dumps(key)}]", value[key]) for key in list(value)[:3] if type(key) in (int, str))
    elif isinstance(value, set | frozenset) and value:
        # A set's own order differs from one process to the next.
        yield from ((f"{pick.__name__}({path}, key=repr)", pick(value, key=repr)) for pick in (min, max)[: len(value)])
    elif isinstance(value, FunctionType) and value.__name__ == "<lambda>":
        yield f"{path}()", attempt(value)
    elif "<locals>" in type(value).__qualname__:
        yield f"{path}.m", (member := attempt(getattr, value, "m"))
        if member is not Failed and callable(member):
            yield from ((f"{path}.m{text}", attempt(call, member)) for text, call in _CALLS.items())
    elif "item" in getattr(value, "__dict__", ()):
        yield f"{path}.item", value.item


class Runner:
    def __init__(self) -> None:
        prelude = runpy.run_path(str(Path(__file__).with_name("definitions.py")))["read_prelude"]()
        self._prelude = compile("\n".join(prelude.values()), "prelude", "exec")
        self._reset()

    def _reset(self) -> None:
        self._scope: dict[str, Any] = {"__name__": "__main__"}
        exec(self._prelude, self._scope)
        own = [each for each in self._scope.values() if getattr(each, "__module__", None) == "__main__"]
        own += [member for each in own for member in getattr(each, "__members__", {}).values()]
        self._clean = [(each, type(each), dict(vars(each))) for each in own if isinstance(each, _WRITABLE)]

    def _observe(self, **variables: object) -> None:
        level = list(variables.items())
        for depth in range(_DEPTH + 1):
            for path, value in level:
                can_change = isinstance(value, list | dict | set) or type(value).__module__ == "__main__"
                number = self._objects.setdefault(id(value), (len(self._objects) + 1, value))[0] if can_change else 0
                self._sights.setdefault((path, describe(value)), number)
            level = [part for path, value in level for part in parts(path, value)] if depth < _DEPTH else []

    def answer(self, statements: str) -> str:
        self._sights: dict[tuple[str, str], int] = {}
        self._objects: dict[int, tuple[int, object]] = {}
        source = "def main():\n " + statements.replace("\n", "\n ") + "\nmain()"
        try:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
                exec(source, {**self._scope, "observe": self._observe})
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except (Exception, OutOfTime) as error:
            word = "stuck" if type(error) in _WRONG else "allowed"
            return f"{word} {type(error).__name__}: {' '.join(str(error).split())}"
        finally:
            if any(type(each) is not kind or vars(each) != members for each, kind, members in self._clean):
                self._reset()
        return "ok " + json.dumps([[*sight, number] for sight, number in self._sights.items()][:_MOST_SIGHTS])


def stop(*_: object) -> None:
    raise OutOfTime


def main() -> None:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, stop)
    runner = Runner()
    for line in sys.stdin:
        statements = _ESCAPE.sub(lambda found: "\n" if found[1] == "n" else found[1], line.rstrip("\n"))
        print(re.sub(r" at 0x\w+", "", runner.answer(statements)), flush=True)


if __name__ == "__main__":
    main()
