"""How to run a checker or an evaluator that is another program."""

from __future__ import annotations

import math
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from tcverify.errors import UsageError

FILE = "{file}"
SEXPR, TEXT = "sexpr", "text"
#: Starting up may take this many times `seconds`.
START_UP = 3


@dataclass(frozen=True, slots=True)
class Command:
    """A program that stands for `typecheck` or for `evaluate`. docs/other-languages.md describes each keyword.

    It is only a description. Each search starts processes of its own.
    """

    words: Sequence[str]
    _: KW_ONLY
    input: str = SEXPR
    accepts: str | None = None
    rejects: str | None = None
    suffix: str = ""
    folder: str | os.PathLike[str] | None = None
    #: The CPU time for one program, and likewise the time that it may spend asleep.
    seconds: float = 2.0
    #: The resident memory of the process and all that it starts.
    megabytes: float = 1024

    def __post_init__(self) -> None:
        object.__setattr__(self, "words", _words(self.words))
        if self.input not in (SEXPR, TEXT):
            raise UsageError(f'Command: input must be "{SEXPR}" or "{TEXT}", not {self.input!r}')
        for name in ("accepts", "rejects", "suffix"):
            if getattr(self, name) and not self.takes_a_file:
                raise UsageError(f"Command: {name} is for a command that is run on a file; put {FILE} among its words")
        for name in ("accepts", "rejects"):
            _require_pattern(name, getattr(self, name))
        if not isinstance(self.suffix, str) or not re.fullmatch(r"[\w.-]*", self.suffix):
            raise UsageError(f'Command: suffix must be the end of a file\'s name, such as ".ml", not {self.suffix!r}')
        for name in ("seconds", "megabytes"):
            value = getattr(self, name)
            if type(value) not in (int, float) or not 0 < value < math.inf:
                raise UsageError(f"Command: {name} must be a number above 0, not {value!r}")
        if not isinstance(self.folder, str | os.PathLike | None):
            raise UsageError(f"Command: folder must be a path, not {self.folder!r}")
        object.__setattr__(self, "folder", os.path.abspath(self.folder or _usual_folder(self.words)))

    @property
    def takes_a_file(self) -> bool:
        return any(FILE in word for word in self.words)

    def __call__(self, program: object) -> object:
        """A `Language` holds a subclass, which knows how to write its programs."""
        raise UsageError("a Command cannot be called; give it to a Language as its typecheck or its evaluate")

    def __str__(self) -> str:
        return " ".join(word if word == FILE else shlex.quote(word) for word in self.words)


def split_words(line: str) -> list[str]:
    """The words of a command as it is typed. Quotes group, and nothing is expanded."""
    try:
        return shlex.split(line)
    except ValueError as error:
        raise UsageError(f"cannot read the command {line!r}: {str(error).lower()}") from None


def _words(given: object) -> tuple[str, ...]:
    example = 'as in ["node", "check.js"]'
    if not isinstance(given, list | tuple) or not all(isinstance(word, str | os.PathLike) for word in given):
        raise UsageError(f"Command: give a list of words, {example}, not {given!r}")
    words = tuple(map(os.fsdecode, given))
    if not words or not words[0]:
        raise UsageError(f"Command: the first word must name a program, {example}")
    if any("\0" in word for word in words):
        raise UsageError("Command: a word cannot hold a null character")
    return words


def _require_pattern(name: str, pattern: object) -> None:
    if pattern is None:
        return
    if not isinstance(pattern, str):
        raise UsageError(f"Command: {name} must be a regular expression in a string, not {pattern!r}")
    try:
        re.compile(pattern)
    except re.error as error:
        raise UsageError(f"Command: {name} is not a regular expression: {error}") from None


def _usual_folder(words: Sequence[str]) -> str:
    """The current folder, unless the words name a file that is only beside the code that is making the command."""
    frame = sys._getframe(3)  # past `__post_init__` and `__init__`
    beside = os.path.dirname(frame.f_globals.get("__file__") or "")
    is_only_beside = any(os.path.isfile(os.path.join(beside, word)) and not os.path.exists(word) for word in words)
    return beside if is_only_beside else os.curdir
