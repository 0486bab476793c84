"""Reading programs in any form that a report prints: an s-expression, Python, or the language's own syntax."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from tcverify.errors import Stopped, UsageError
from tcverify.model.definition import Language
from tcverify.model.examples import tree_of
from tcverify.model.printing import to_sexpr
from tcverify.model.reading import MAX_CHARACTERS, MAX_NESTING, Unreadable, read_program, tokens_of
from tcverify.model.source import blame
from tcverify.model.syntax import Syntax, Tree
from tcverify.runtime.pool import isolated

_TOO_DEEP = f"is nested too deeply; the limit is {MAX_NESTING} levels"
_LONGEST_COMPLAINT = 400
#: How parsers say that the text stops short.
_ENDS_EARLY = re.compile(r"not the end of the text|unexpected (end|eof)|\$END|never closed", re.IGNORECASE)
#: What Python raises for a slip in a parser. Its other exceptions are how the parser refuses a text.
_SLIPS = NameError, AttributeError, TypeError, LookupError, ArithmeticError, ImportError, OSError, StopIteration


class _Parsed(NamedTuple):
    sexpr: str
    #: What `show` makes of the program, if it makes anything.
    shown: str | None


class Reader:
    """The user's `parse` runs in a worker, for at most `timeout` seconds a text."""

    def __init__(self, language: Language, syntax: Syntax, timeout: float | None) -> None:
        self._language, self._syntax, self._timeout = language, syntax, timeout
        self._parsed: dict[str, _Parsed | Unreadable] = {}

    def read(self, text: str) -> Tree:
        """Of the forms that read, the first wins. If none does, the error is that of the form it looks like."""
        text = text.lstrip("\ufeff")
        try:
            tree = read_program(text, self._syntax)
        except Unreadable as error:
            if len(text) > MAX_CHARACTERS or not text.strip():
                raise
            return self._in_another_form(text, error)
        shown = self._as_shown(text) if ";" in text else None  # what looks like a comment may be part of the program
        return tree if shown is None else self._within_limits(shown.sexpr)

    def read_any(self, program: object) -> Tree:
        """A text, or a program made of the user's objects."""
        if isinstance(program, str):
            return self.read(program)
        return self._within_limits(_sexpr_of(program, self._syntax))

    def split(self, text: str) -> list[str]:
        """The programs in a file. Each ends with the line on which its brackets close, unless the whole is one."""
        pieces = list(_pieces(text, _opened_in_sexpr))
        if self._language.parse is None or all(_reads(read_program, each, self._syntax) for each in pieces):
            return pieces or [""]
        pieces, whole = list(_pieces(text, _opened)), self._parse(text)
        if isinstance(whole, Unreadable):
            is_several = self._looks_like_sexpr(pieces[0]) or _reads(self.read, pieces[0])
        else:  # juxtaposition may have joined the lines
            is_one_line = whole.shown is not None and "\n" not in whole.shown.strip()
            is_several = is_one_line and len(pieces) > 1 and all(_reads(self.read, each) for each in pieces)
        return pieces if is_several else [text]

    def is_unfinished(self, text: str) -> bool:
        """Whether a prompt should ask for another line."""
        if self._language.parse is None:
            return _opened_in_sexpr(text) > 0
        try:
            self.read(text)
        except Unreadable as error:
            if self._looks_like_sexpr(text):
                return _opened_in_sexpr(text) > 0
            return not text.endswith("\n") and _ENDS_EARLY.search(error.problem) is not None
        return False

    def _in_another_form(self, text: str, as_sexpr: Unreadable) -> Tree:
        from tcverify.model.python_form import looks_like_python, read_python

        if max(_depths(text)) > MAX_NESTING:
            raise Unreadable(f"it {_TOO_DEEP}", f"the program {_TOO_DEEP}")
        try:
            tree = read_python(text, self._syntax)
        except Unreadable as error:
            as_python = error
        else:
            return self._within_limits(to_sexpr(tree, self._syntax.start))
        parsed = self._parse(text) if self._language.parse else None
        if isinstance(parsed, _Parsed):
            return self._within_limits(parsed.sexpr)
        is_sexpr = self._looks_like_sexpr(text)
        if not is_sexpr and looks_like_python(text, self._syntax, by_any_name=parsed is None):
            raise as_python
        raise as_sexpr if is_sexpr or parsed is None else parsed

    def _within_limits(self, sexpr: str) -> Tree:
        """Reports replay a program by its s-expression, so the limits on those hold for every form."""
        if len(sexpr) > MAX_CHARACTERS:
            raise Unreadable(f"its s-expression has {len(sexpr):,} characters; the limit is {MAX_CHARACTERS:,}")
        return read_program(sexpr, self._syntax)

    def _looks_like_sexpr(self, text: str) -> bool:
        """It is a list of plain words; or it opens with a bracket, and its words or heads are mostly constructors."""
        tokens, known = tokens_of(text), {rule.name for rule in self._syntax.constructors}
        heads = [token for before, token in zip(["", *tokens], tokens, strict=False) if before == "("]
        words = [token for token in tokens if token not in "()[]"]
        is_known = any(2 * sum(word in known for word in each) >= len(each) > 0 for each in (heads, words))
        is_plain = all(map(str.isidentifier, words)) and 0 not in _depths(text.rstrip().removesuffix(")"))[1:]
        return not tokens or (tokens[0] in "([" and (is_known or is_plain))

    def _as_shown(self, text: str) -> _Parsed | None:
        """The program that `show` prints as just this text, if there is one."""
        parsed = self._parse(text) if self._language.parse and self._language.show else None
        return parsed if isinstance(parsed, _Parsed) and (parsed.shown or "").split() == text.split() else None

    def _parse(self, text: str) -> _Parsed | Unreadable:
        language, syntax = self._language, self._syntax
        if text not in self._parsed:
            try:
                self._parsed[text] = isolated(lambda: _parse(language, syntax, text), self._timeout)
            except Unreadable as error:
                self._parsed[text] = error
            except Stopped as stop:
                raise UsageError(f"cannot read the program: the language's parse {stop}") from None
        return self._parsed[text]


def _parse(language: Language, syntax: Syntax, text: str) -> _Parsed:
    assert language.parse is not None
    try:
        program = language.parse(text)
    except RecursionError:
        raise Unreadable(f"the language's parse recurses forever, or the program {_TOO_DEEP}") from None
    except BaseException as error:
        raise Unreadable(_complaint(error)) from None
    sexpr, shown = _sexpr_of(program, syntax, "what the language's parse returned is not a program: "), None
    with suppress(Exception):
        shown = str(language.show(program)) if language.show else None
    return _Parsed(sexpr, shown)


def _sexpr_of(program: object, syntax: Syntax, preface: str = "") -> str:
    try:
        return to_sexpr(tree_of(program, syntax.start), syntax.start)
    except RecursionError:
        raise Unreadable(f"it {_TOO_DEEP}") from None
    except Unreadable as error:
        raise Unreadable(preface + error.problem) from None


def _complaint(error: BaseException) -> str:
    what, where = blame(error)
    message = " ".join(str(error).split())[:_LONGEST_COMPLAINT]
    is_slip = type(error).__module__ == "builtins" and isinstance(error, _SLIPS)
    if message and isinstance(error, Exception) and not is_slip:
        return message
    return f"the language's parse raised {what}" + (f" ({where})" if where else "")


def _reads(read: Callable[..., Tree], *arguments: object) -> bool:
    try:
        read(*arguments)
    except Unreadable:
        return False
    return True


def _pieces(text: str, opened_in: Callable[[str], int]) -> Iterator[str]:
    held, depth = [], 0
    for line in filter(tokens_of, text.splitlines()):
        held.append(line)
        depth += opened_in(line)
        if depth <= 0:
            yield "\n".join(held)
            held, depth = [], 0
    if held:
        yield "\n".join(held)


def _depths(text: str) -> list[int]:
    """How many brackets are open at the start, and after each bracket."""
    return list(accumulate((1 if each in "([{" else -1 for each in re.findall(r"[][(){}]", text)), initial=0))


def _opened(text: str) -> int:
    """How many more brackets the text opens than it closes."""
    return _depths(text)[-1]


def _opened_in_sexpr(text: str) -> int:
    """The same, outside an s-expression's strings and comments."""
    tokens = tokens_of(text)
    return sum(map(tokens.count, "([")) - sum(map(tokens.count, ")]"))
