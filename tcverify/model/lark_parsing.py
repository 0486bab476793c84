"""A `parse` for a language, from a Lark grammar. Lark is imported when the first text is parsed."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, get_args

if TYPE_CHECKING:
    from lark import Lark, UnexpectedInput

_COMMON = r"""
    NAME: /[a-z][A-Za-z0-9_]*/
    CLASS: /[A-Z][A-Za-z0-9_]*/
    NUMBER: /-?[0-9]+/
    %ignore /\s+/
"""
_END = "the end of the text"
_IN_WORDS = {"NAME": "a name", "CLASS": "a class", "NUMBER": "a number", "$END": _END}


def lark_parser(grammar: str, *constructors: object, **builders: Callable[..., object]) -> Callable[[str], Any]:
    """A function from a text to what the rule `start` of an LALR grammar makes of it. It raises `SyntaxError`.

    A rule, or an alternative marked `-> name`, gives its parts to the builder of that name. Each of `constructors`
    is a class or a union of classes, and is named as in s-expressions: `IsZero` is `iszero`, and `True_` is `true`.
    `tuple` collects its parts. The terminals NAME, CLASS and NUMBER are predefined, and white space is ignored.
    """
    classes: list[Any] = [cls for each in constructors for cls in get_args(each) or [each]]
    named = {cls.__name__.strip("_").lower(): cls for cls in classes} | {"tuple": lambda *parts: parts} | builders

    @cache
    def compiled() -> Lark:
        from lark import Lark

        actions: Any = SimpleNamespace(**{name: partial(_build, builder) for name, builder in named.items()})
        return Lark(grammar + _COMMON, parser="lalr", transformer=actions)

    def parse(text: str) -> Any:
        from lark import UnexpectedInput

        try:
            return compiled().parse(text)
        except UnexpectedInput as error:
            raise SyntaxError(_complaint(error, compiled(), text)) from None

    return parse


def _build(builder: Callable[..., object], parts: list[object]) -> object:
    """Lark's tokens are a subclass of `str`, and a program should hold plain strings."""
    return builder(*[str(part) if isinstance(part, str) else part for part in parts])


def _complaint(error: UnexpectedInput, lark: Lark, text: str) -> str:
    from lark import UnexpectedCharacters, UnexpectedToken

    assert isinstance(error, UnexpectedCharacters | UnexpectedToken)
    terminals = [name for name in error.interactive_parser.accepts() if not name.startswith("_") or "ANON" in name]
    *others, last = sorted(_IN_WORDS.get(name) or f"`{lark.get_terminal(name).pattern.value}`" for name in terminals)
    expected = f"{', '.join(others)} or {last}" if others else last
    found = (
        re.findall(r"\w+|.", text[error.pos_in_stream :])[0] if isinstance(error, UnexpectedCharacters) else error.token
    )
    if not found:
        return f"expected {expected}, not {_END}"
    return f"line {error.line}, column {error.column}: expected {expected}, not `{found[:40]}`"
