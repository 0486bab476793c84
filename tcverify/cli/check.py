"""`tcverify check`."""

from typing import Annotated

from typer import Option

from tcverify.adequacy.appraisal import check
from tcverify.checkers.routing import check_if_batched
from tcverify.cli.searching import LanguageArgument, searching
from tcverify.report.result import Result
from tcverify.search.options import Options


@searching()
def command(
    language: LanguageArgument,
    options: Options,
    out: str,
    completeness: Annotated[
        bool, Option("--completeness", help="Look instead for a program that runs safely but is rejected.")
    ] = False,
) -> Result:
    """Find a well-typed program that goes wrong.

    Exits 0 if the bounds hold none, 1 with a counterexample, 2 on bad input, and 3 if the search was inconclusive.
    """
    return check_if_batched(language, options, completeness, out) or check(language, options, completeness)
