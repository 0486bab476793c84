"""What this engine needs of CPython's frames."""

from __future__ import annotations

import sys
from collections.abc import Container, Iterator, Mapping
from itertools import islice
from types import CodeType
from typing import NamedTuple


class ActiveCall(NamedTuple):
    code: CodeType
    #: Which instruction is running, and its first and last line and column.
    offset: int
    span: tuple[int | None, int | None, int | None, int | None]
    variables: Mapping[str, object]


def active_calls(codes: Container[int]) -> Iterator[ActiveCall]:
    """The calls in progress, innermost first, of the code objects whose `id` is given."""
    frame = sys._getframe().f_back
    while frame is not None:
        if id(frame.f_code) in codes:
            span = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
            yield ActiveCall(frame.f_code, frame.f_lasti, span, frame.f_locals)
        frame = frame.f_back
