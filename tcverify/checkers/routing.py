"""Telling a `BatchChecker` from a `Language`, without importing what searches one."""

from __future__ import annotations

import os
from pathlib import Path

from tcverify.model.definition import Language
from tcverify.report.result import Result
from tcverify.runtime.loading import named_object
from tcverify.search.options import Options


def check_if_batched(
    given: object, options: Options, completeness: bool, out: str | os.PathLike[str] | None
) -> Result | None:
    """The result of `check`, unless `given` is or names something else. The findings' files are written in `out`."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    checker = given if name is None else named_object(name, "language", options.timeout)
    if isinstance(checker, Language):  # the usual case need not wait for this import
        return None
    from tcverify.checkers.description import BatchChecker

    if not isinstance(checker, BatchChecker):
        return None
    from tcverify.checkers.checking import check

    result = check(checker, name, options, completeness)
    if out is not None:
        result.write_sources(Path(out))
    return result
